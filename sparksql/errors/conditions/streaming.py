"""Conditions of streams, and of Kafka."""

from sparksql.errors import exceptions as e
from sparksql.errors.catalog import Condition

_UNTOUCHED = "Nothing was changed. Restore the checkpoint, or give the query a new one, which reads its input again."

CONDITIONS = {
    "CALL_ON_STREAMING_DATASET_UNSUPPORTED": Condition(
        e.AnalysisException, "42KDE", "A streaming DataFrame has no end, so it cannot {action}. Use writeStream."
    ),
    "CONCURRENT_STREAM_LOG_UPDATE": Condition(
        e.SparkException, "40000", "Another process is running a stream on the checkpoint {path}."
    ),
    "EVENT_TIME_IS_NOT_ON_TIMESTAMP_TYPE": Condition(
        e.AnalysisException, "42K09", "A watermark needs a TIMESTAMP, and {column} is {type}."
    ),
    "EVENT_TIME_MUST_BE_TOP_LEVEL_COLUMN": Condition(
        e.AnalysisException, "42K09", "{column} lies inside a struct. Select it as a column before withWatermark."
    ),
    "INVALID_STREAM": Condition(e.AnalysisException, "42KDE", "{problem}."),
    "INVALID_STREAMING_CONTEXT_STATE": Condition(e.PySparkRuntimeError, "55000", "{problem}."),
    "KAFKA_DATA_LOSS": Condition(
        e.SparkException,
        "22000",
        "Kafka no longer has {what}. To go on without those records, set the option failOnDataLoss to false.",
    ),
    "KAFKA_FAILED": Condition(e.SparkException, "58030", "Kafka at {servers} could not {action}: {cause}."),
    "NON_TIME_WINDOW_NOT_SUPPORTED_IN_STREAMING": Condition(
        e.AnalysisException, "42KDE", "A stream cannot have window functions with OVER. Group by window() instead."
    ),
    "ONLY_ALLOW_SINGLE_TRIGGER": Condition(e.PySparkValueError, None, "Give exactly one kind of trigger."),
    "SOCKET_STREAM_FAILED": Condition(e.SparkException, "08006", "Could not read lines from {address}: {cause}."),
    "STREAM_FAILED": Condition(e.StreamingQueryException, "XXKST", "The stream {query} has failed: {cause}"),
    "STREAM_FILE_CHANGED": Condition(
        e.SparkException,
        "KD001",
        "{path} had {before} bytes when the stream took it, and now has {now}. A stream reads each path once: "
        "move the new rows to a file of another name, or set the option ignoreChanges to go on without them.",
    ),
    "STREAMING_CHECKPOINT_DAMAGED": Condition(
        e.SparkException, "58030", "The checkpoint is damaged: {path} {problem}. " + _UNTOUCHED
    ),
    "STREAMING_CHECKPOINT_MISMATCH": Condition(
        e.AnalysisException, "42K03", "The checkpoint {path} does not belong to this query: {problem}. " + _UNTOUCHED
    ),
    "STREAMING_NOT_ALLOWED": Condition(e.AnalysisException, "42501", "A confined user cannot {action}."),
    "STREAMING_OUTPUT_MODE.INVALID": Condition(
        e.IllegalArgumentException, "42KDE", "The output mode is append, update or complete, and not {mode!r}."
    ),
    "STREAMING_OUTPUT_MODE.UNSUPPORTED_DATASOURCE": Condition(
        e.AnalysisException, "42KDE", "The {format} sink cannot take the output mode {mode}."
    ),
    "STREAMING_OUTPUT_MODE.UNSUPPORTED_OPERATION": Condition(
        e.AnalysisException, "42KDE", "The output mode {mode} does not go with {operation}."
    ),
    "WRITE_STREAM_NOT_ALLOWED": Condition(
        e.AnalysisException, "42601", "Only a streaming DataFrame has writeStream. Use write, or start from readStream."
    ),
}
