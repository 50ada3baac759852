import pytest

from sparksql.cli.main import main
from sparksql.sql import SparkSession


@pytest.fixture
def run(spark, monkeypatch, capsys):
    """Runs the command in this process, and leaves the tests' runtime running."""

    def session(builder):
        builder._apply_to(spark)
        return spark

    monkeypatch.setattr(SparkSession.Builder, "getOrCreate", session)
    monkeypatch.setattr(SparkSession, "stop", lambda _: None)
    return lambda *arguments: (main(list(map(str, arguments))), *capsys.readouterr())
