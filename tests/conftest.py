import os
import uuid

import pytest


def pytest_configure(config):
    # Compiled code is kept between runs, but not in the user's own cache.
    if hasattr(config, "cache"):
        os.environ["SPARKSQL_CACHE_DIR"] = str(config.cache.mkdir("compiled"))


def use_warehouse(spark, folder):
    """Gives a running application another warehouse, which no setting can."""
    from sparksql.catalog.warehouse import Warehouse
    from sparksql.settings import Settings

    spark._application.catalog.warehouse = Warehouse(Settings({"spark.sql.warehouse.dir": str(folder)}))


@pytest.fixture
def spark(tmp_path_factory):
    """A session with its own settings, temporary views and warehouse, on a runtime that the tests share."""
    from sparksql.sql import SparkSession

    settings = {"spark.sql.planChangeValidation": "true", "spark.sql.session.timeZone": "UTC"}
    session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate().newSession()
    for key, value in settings.items():
        session.conf.set(key, value)
    use_warehouse(session, tmp_path_factory.getbasetemp() / f"warehouse-{uuid.uuid4().hex}")
    yield session
    session.catalog.clearCache()
