import contextlib

import pytest

from sparksql.errors import PySparkException


@pytest.fixture
def fails():
    @contextlib.contextmanager
    def with_condition(condition, match=None):
        with pytest.raises(PySparkException, match=match) as caught:
            yield caught
        assert caught.value.getCondition() == condition, caught.value

    return with_condition


@pytest.fixture
def rows(spark):
    """Of a DataFrame or a query, sorted."""
    return lambda given: sorted(map(tuple, (spark.sql(given) if isinstance(given, str) else given).collect()), key=repr)
