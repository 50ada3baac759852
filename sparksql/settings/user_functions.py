"""Settings of functions that are written in Python."""

from sparksql.settings.base import BOOLEAN, INTEGER, Setting

UDF_USES_ARROW = Setting(
    "spark.sql.execution.pythonUDF.arrow.enabled",
    BOOLEAN,
    "true",
    "The default of `useArrow` in `udf`. With it, a result of another type is converted; without, it is NULL.",
)
UDTF_USES_ARROW = Setting(
    "spark.sql.execution.pythonUDTF.arrow.enabled", BOOLEAN, "true", "The default of `useArrow` in `udtf`."
)
BATCH_ROWS = Setting(
    "spark.sql.execution.arrow.maxRecordsPerBatch",
    INTEGER,
    "10000",
    "The most rows in a batch that a pandas or Arrow function gets, unless it takes whole groups. 0 sets no limit.",
)
SAFE_CONVERSION = Setting(
    "spark.sql.execution.pandas.convertToArrowArraySafely",
    BOOLEAN,
    "true",
    "Whether it is an error if a function's result overflows its type or loses its fraction.",
)
