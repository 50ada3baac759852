"""Conditions of Parquet, ORC and Avro files, and of a file's hidden columns."""

from sparksql.errors import exceptions as e
from sparksql.errors.catalog import Condition

_ANCIENT = "dates before 1582-10-15 or timestamps before 1900, which Spark 2 and Hive store by the Julian calendar."
_CHOICE = "Set {setting} to LEGACY for that calendar, or to CORRECTED for the Gregorian one."

CONDITIONS = {
    "MULTI_SOURCES_UNSUPPORTED_FOR_EXPRESSION": Condition(
        e.AnalysisException, "42K0E", "Each row here comes from several files. Call {function}() before the join."
    ),
    "INCONSISTENT_BEHAVIOR_CROSS_VERSION.READ_ANCIENT_DATETIME": Condition(
        e.SparkUpgradeException, "42K0B", f"A file holds {_ANCIENT} {_CHOICE}"
    ),
    "INCONSISTENT_BEHAVIOR_CROSS_VERSION.WRITE_ANCIENT_DATETIME": Condition(
        e.SparkUpgradeException, "42K0B", f"The rows hold {_ANCIENT} {_CHOICE}"
    ),
    "FAILED_READ_FILE.COLUMN_DATA_TYPE_MISMATCH": Condition(
        e.SparkException, "KD001", "The column `{column}` of {path} holds {actual}, which cannot be read as {expected}."
    ),
    "AVRO_DATA_SOURCE_NOT_ENABLED": Condition(
        e.AnalysisException, "42K02", "Avro needs the package {package}. Run: pip install 'sparksql[avro]'"
    ),
    "INVALID_AVRO_SCHEMA": Condition(e.AnalysisException, "22KD3", "The Avro schema cannot be used: {problem}."),
    "AVRO_CANNOT_WRITE_NULL_FIELD": Condition(
        e.SparkRuntimeException, "22004", "`{name}` holds a NULL, which its Avro type does not allow."
    ),
    "AVRO_CANNOT_WRITE_VALUE": Condition(e.SparkRuntimeException, "22KD3", "`{name}` holds {problem}."),
    "MALFORMED_AVRO_MESSAGE": Condition(
        e.SparkException,
        "KD000",
        "A value is not Avro of the given schema: {cause}. With the mode PERMISSIVE, such a value gives NULLs.",
    ),
    "INVALID_BINARY_FILE_SCHEMA": Condition(
        e.IllegalArgumentException, "42K09", "Binary files always have the schema {schema}."
    ),
}
