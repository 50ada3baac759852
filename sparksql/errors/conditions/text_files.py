"""Conditions of reading and writing lines of text, CSV among them."""

from sparksql.errors import exceptions as e
from sparksql.errors.catalog import Condition

CONDITIONS = {
    "UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE": Condition(
        e.AnalysisException, "0A000", "{format} files cannot hold the column `{column}` of type {type}."
    ),
    "FAILED_READ_FILE.MALFORMED_LINE": Condition(e.SparkException, "KD001", "Cannot read {path}: {cause}."),
    "MALFORMED_CSV_RECORD": Condition(e.SparkRuntimeException, "KD000", "This CSV text has {problem}: {record}"),
    "UNSUPPORTED_FEATURE.QUERY_ONLY_CORRUPT_RECORD_COLUMN": Condition(
        e.AnalysisException,
        "0A000",
        "A record is malformed only in the columns that a query reads, and this one reads none but the column for "
        "corrupt records. Cache the DataFrame first, or read other columns too.",
    ),
    "TEXT_DATA_SOURCE_MULTIPLE_COLUMNS": Condition(
        e.AnalysisException, "0A000", "A text file holds one column of strings, but there are {count} columns."
    ),
    "DATAFRAME_INPUT_NOT_SINGLE_COLUMN": Condition(
        e.AnalysisException, "42K09", "Records are read from a DataFrame of one column, but this has {count}."
    ),
    "DATAFRAME_INPUT_NOT_STRING_TYPE": Condition(
        e.AnalysisException, "42K09", "Records are read from a column of strings, but this is of type {type}."
    ),
}
