"""The fixtures that `pytest --sparksql` adds."""

from collections.abc import Iterator

import pytest

from sparksql.sql import SparkSession


@pytest.fixture(scope="session")
def spark(tmp_path_factory: pytest.TempPathFactory) -> Iterator[SparkSession]:
    """A session for the whole run, whose tables lie in a temporary folder."""
    builder = SparkSession.builder
    if SparkSession.getActiveSession() is None:
        builder.config("spark.sql.warehouse.dir", str(tmp_path_factory.mktemp("warehouse")))
    with builder.getOrCreate() as session:
        yield session
