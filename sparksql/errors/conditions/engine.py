"""Conditions of the engine as a whole: settings, jobs and operators."""

from sparksql.errors import exceptions as e
from sparksql.errors.catalog import Condition

CONDITIONS = {
    "INTERNAL_ERROR": Condition(e.SparkException, "XX000", "This is a bug in sparksql: {problem}"),
    "NOT_SUPPORTED_BY_SPARKSQL": Condition(
        e.UnsupportedOperationException, "0A000", "sparksql does not support {feature}."
    ),
    "INVALID_CONF_VALUE.TYPE_MISMATCH": Condition(
        e.IllegalArgumentException, "22022", "The setting {key} cannot be '{value}': it takes {expected}."
    ),
    "SPARK_JOB_CANCELLED": Condition(e.SparkException, "HY008", "The job was cancelled: {reason}."),
    "CANNOT_SPILL": Condition(
        e.SparkException,
        "53100",
        "Data that does not fit in memory could not be written to {folder}: {cause}. Make room there, or name another "
        "folder in spark.local.dir.",
    ),
    "RESULT_TOO_LARGE": Condition(
        e.SparkException,
        "54000",
        "The result would take more than {limit} MB in this process. Write it to files, go through it with "
        "toLocalIterator(), or raise spark.driver.maxResultSize.",
    ),
    "SCALAR_SUBQUERY_TOO_MANY_ROWS": Condition(
        e.SparkRuntimeException, "21000", "A subquery that stands for one value returned more than one row."
    ),
}
