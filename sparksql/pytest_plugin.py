"""`pytest --sparksql` runs a PySpark test suite on sparksql. Without the flag, this adds nothing but the option."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

from sparksql.alias import alias_pyspark
from sparksql.version import SPARK_VERSION, __version__

if TYPE_CHECKING:
    from sparksql.sql import SparkSession


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--sparksql", action="store_true", help="make `import pyspark` give sparksql")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """Runs before any `conftest.py`, which may import pyspark. Fixtures that are registered later win."""
    if not early_config.known_args_namespace.sparksql:
        return
    from sparksql.errors import PySparkException

    try:
        alias_pyspark()
    except PySparkException:
        advice = "a plugin has imported PySpark itself already. Turn that plugin off with `-p no:NAME`"
        raise pytest.UsageError(f"--sparksql comes too late: {advice}.") from None
    plugins = early_config.pluginmanager
    has_fixture = any(hasattr(plugin, "spark") for plugin in plugins.get_plugins())
    plugins.register(_Header())
    if not has_fixture:
        plugins.register(_Fixtures())


class _Header:
    def pytest_report_header(self) -> str:
        return f"pyspark: sparksql {__version__}, following Spark {SPARK_VERSION}"


class _Fixtures:
    @pytest.fixture(scope="session")
    def spark(self, tmp_path_factory: pytest.TempPathFactory) -> Iterator[SparkSession]:
        """A session for the whole run, whose tables lie in a temporary folder."""
        from sparksql.sql import SparkSession

        builder = SparkSession.builder
        if SparkSession.getActiveSession() is None:
            builder.config("spark.sql.warehouse.dir", str(tmp_path_factory.mktemp("warehouse")))
        with builder.getOrCreate() as session:
            yield session
