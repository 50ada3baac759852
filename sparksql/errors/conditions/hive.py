"""Conditions of LOAD DATA, Hive's text files, functions that modules hold, and the Hive Metastore."""

from sparksql.errors import exceptions as e
from sparksql.errors.catalog import Condition

CONDITIONS = {
    "LOAD_DATA_PATH_NOT_EXISTS": Condition(e.AnalysisException, "42K03", "There is nothing to load at {path}."),
    "CANNOT_LOAD_DATA": Condition(e.AnalysisException, "42809", "Cannot load data into `{name}`: {problem}."),
    "CANNOT_WRITE_HIVE_TEXT": Condition(
        e.SparkRuntimeException,
        "22000",
        "A value of the column `{column}` would not read back, since it {problem}. {advice}, or set the SerDe property "
        "mode to PERMISSIVE to write it as Hive does.",
    ),
    "CANNOT_LOAD_FUNCTION_CLASS": Condition(
        e.AnalysisException,
        "46103",
        "Cannot load '{target}' as the function `{name}`: {problem}. Java classes do not run here. Name a Python "
        "function as 'module.callable', or write one in SQL with RETURN.",
    ),
    "PYTHON_FUNCTION_NOT_ALLOWED": Condition(
        e.AnalysisException, "42501", "A confined client cannot create a function from Python code."
    ),
    "HIVE_METASTORE_FAILED": Condition(e.AnalysisException, "58030", "The Hive Metastore at {uris} {problem}."),
}
