import os

import pytest


def pytest_configure(config):
    # Compiled code is kept between runs, but not in the user's own cache.
    if hasattr(config, "cache"):
        os.environ["SPARKSQL_CACHE_DIR"] = str(config.cache.mkdir("compiled"))


@pytest.fixture
def spark():
    """A session with its own settings and temporary views, on a runtime that the tests share."""
    from sparksql.sql import SparkSession

    settings = {"spark.sql.planChangeValidation": "true", "spark.sql.session.timeZone": "UTC"}
    session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate().newSession()
    for key, value in settings.items():
        session.conf.set(key, value)
    yield session
    session.catalog.clearCache()
