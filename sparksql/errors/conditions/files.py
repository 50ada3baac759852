"""Conditions of reading and writing files, and of taking in Arrow data."""

from sparksql.errors import exceptions as e
from sparksql.errors.catalog import Condition

CONDITIONS = {
    "UNSUPPORTED_ARROWTYPE": Condition(e.UnsupportedOperationException, "0A000", "No SQL type holds Arrow's {type}."),
    "CANNOT_CONVERT_ARROW_DATA": Condition(
        e.PySparkValueError, "22000", "Arrow data of type {source} does not convert to {target}: {cause}."
    ),
    "DATA_SOURCE_NOT_FOUND": Condition(
        e.SparkException,
        "42K02",
        "There is no format '{format}'. {lacking}Use one of {known}, or add it as a Python data source, with "
        "spark.dataSource.register.",
    ),
    "INVALID_FILE_OPTION": Condition(
        e.IllegalArgumentException, "22023", "The option {option} cannot be '{value}': it takes {expected}."
    ),
    "INVALID_PATH": Condition(e.IllegalArgumentException, "42K03", "The path {path} is not valid: {problem}."),
    "PATH_NOT_FOUND": Condition(e.AnalysisException, "42K03", "There is nothing at {path}."),
    "UNABLE_TO_INFER_SCHEMA": Condition(
        e.AnalysisException,
        "42KD9",
        "There is no {format} file in {paths} to take a schema from. Empty files, names that start with _ or . and "
        "folders not named key=value are passed over; the option recursiveFileLookup reads such folders.",
    ),
    "CANNOT_MERGE_SCHEMAS": Condition(
        e.SparkException, "42KD9", "The file {path} has {actual} where the files before it have {expected}."
    ),
    "PARQUET_TYPE_ILLEGAL": Condition(
        e.AnalysisException,
        "42846",
        "No SQL type holds the column `{column}` of {path}, which is {type}. Give a schema that leaves it out.",
    ),
    "FAILED_READ_FILE.FILE_NOT_EXIST": Condition(
        e.SparkException,
        "KD001",
        "{path} was removed after it was listed. To see the files that are there now, read the path again.",
    ),
    "FAILED_READ_FILE.CANNOT_READ_FILE_FOOTER": Condition(
        e.SparkException, "KD001", "Cannot read {path} as Parquet: {cause}."
    ),
    "FAILED_READ_FILE.NO_HINT": Condition(e.SparkException, "KD001", "Cannot read {path}: {cause}."),
    "FAILED_READ_FILE.PARQUET_COLUMN_DATA_TYPE_MISMATCH": Condition(
        e.SparkException, "KD001", "The column `{column}` of {path} holds {actual}, which cannot be read as {expected}."
    ),
    "CONFLICTING_DIRECTORY_STRUCTURES": Condition(
        e.SparkRuntimeException,
        "KD009",
        "{path} is not in a partition folder of {base}. Read the two separately or, if they are partitions of one "
        "table, set the option basePath to its folder.",
    ),
    "CONFLICTING_PARTITION_COLUMN_NAMES": Condition(
        e.SparkRuntimeException, "KD009", "{path} does not follow the partition columns of the other files: {columns}."
    ),
    "EMPTY_PARTITION_COLUMN_NAME": Condition(e.SparkRuntimeException, "KD009", "The folder {path} names no column."),
    "EMPTY_PARTITION_COLUMN_VALUE": Condition(e.SparkRuntimeException, "KD009", "The folder {path} names no value."),
    "INVALID_PARTITION_VALUE": Condition(
        e.SparkRuntimeException, "42846", "The value of `{column}` in {path} is not of type {type}. {advice}"
    ),
    "PATH_ALREADY_EXISTS": Condition(
        e.AnalysisException, "42K04", "{path} exists already. Use the mode overwrite, append or ignore."
    ),
    "CODEC_NOT_AVAILABLE.WITH_AVAILABLE_CODECS_SUGGESTION": Condition(
        e.IllegalArgumentException, "56038", "There is no compression '{codec}'. Use {known}."
    ),
    "EMPTY_SCHEMA_NOT_SUPPORTED_FOR_DATASOURCE": Condition(
        e.AnalysisException, "0A000", "{format} cannot hold a table with no columns, or a struct with no fields."
    ),
    "PARTITION_COLUMN_NOT_FOUND_IN_SCHEMA": Condition(
        e.AnalysisException, "42000", "The partition column `{column}` is not in {schema}."
    ),
    "ALL_PARTITION_COLUMNS_NOT_ALLOWED": Condition(
        e.AnalysisException, "KD005", "If all columns are partition columns, none is left for the files."
    ),
    "INVALID_PARTITION_COLUMN_DATA_TYPE": Condition(
        e.AnalysisException, "0A000", "The column `{column}` is of type {type}, which cannot name a partition folder."
    ),
    "TASK_WRITE_FAILED": Condition(e.SparkException, "58030", "Cannot write to {path}, which is unchanged: {cause}."),
}
