"""Databases, and data sources that are written in Python."""

from sparksql.errors import exceptions as e
from sparksql.errors.catalog import Condition

CONDITIONS = {
    "DATA_SOURCE_ALREADY_EXISTS": Condition(
        e.AnalysisException, "42710", "'{name}' is a built-in format, so give the data source another name."
    ),
    "DATA_SOURCE_EXTRANEOUS_FILTERS": Condition(
        e.PySparkValueError, None, "{name}.pushFilters() returned filters that it was not given: {filters}."
    ),
    "DATA_SOURCE_INVALID_RETURN_TYPE": Condition(
        e.PythonException, None, "{name}.read() must yield tuples, lists, Rows or record batches, not {type}."
    ),
    "DATA_SOURCE_RETURN_SCHEMA_MISMATCH": Condition(
        e.PythonException, None, "The schema of {name} has {expected}, but read() gave {actual}."
    ),
    "DATA_SOURCE_TYPE_MISMATCH": Condition(e.PySparkTypeError, None, "{what} must be {expected}, not {actual}."),
    "DATABASE_NOT_ALLOWED": Condition(e.AnalysisException, "42501", "This server's clients may not use {what}."),
    "FAILED_JDBC.CONNECTION": Condition(e.SparkException, "HV000", "Could not connect to {url}: {cause}"),
    "FAILED_JDBC.UNCLASSIFIED": Condition(e.SparkException, "HV000", "{url} answered: {cause}"),
    "INVALID_JDBC_OPTIONS": Condition(e.IllegalArgumentException, "22023", "{problem}."),
    "INVALID_JDBC_VALUE": Condition(e.SparkException, "22000", "The column `{column}` {problem}."),
    "PYTHON_DATA_SOURCE_ERROR": Condition(
        e.AnalysisException, "38000", "The data source {name} failed in {step}: {cause}"
    ),
    "UNRECOGNIZED_SQL_TYPE": Condition(
        e.AnalysisException, "42704", "{database} has no type for the column `{column}`, which is a {type}."
    ),
}
