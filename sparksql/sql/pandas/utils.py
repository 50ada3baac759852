"""The checks with which PySpark programs begin."""

from sparksql.sql.udf import require_pandas


def require_minimum_pandas_version() -> None:
    require_pandas("require_minimum_pandas_version")


def require_minimum_pyarrow_version() -> None:
    """Always passes, since sparksql itself requires a later release than PySpark does."""


require_minimum_numpy_version = require_minimum_pyarrow_version
