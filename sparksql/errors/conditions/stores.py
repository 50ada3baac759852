"""Remote stores, and commits."""

from sparksql.errors import exceptions as e
from sparksql.errors.catalog import Condition

CONDITIONS = {
    "INVALID_STORE_SETTING": Condition(e.IllegalArgumentException, "22022", "{setting} {problem}."),
    "UNSUPPORTED_DATA_SOURCE_SAVE_MODE": Condition(
        e.AnalysisException,
        "0A000",
        "The format {format} cannot be written in the mode {mode}. Use append or overwrite.",
    ),
    "WRITE_OUTCOME_UNKNOWN": Condition(
        e.SparkException,
        "40003",
        "A write to {path} broke off at its last step: {cause}. The path holds either the old data or the new.",
    ),
}
