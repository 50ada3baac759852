"""Settings of streams."""

from sparksql.settings.base import BOOLEAN, COUNT, TEXT, Setting, one_of

CHECKPOINTS = Setting(
    "spark.sql.streaming.checkpointLocation",
    TEXT,
    "",
    "The folder in which a stream without the option `checkpointLocation` keeps its checkpoint, under its name.",
)
INFERS_SCHEMA = Setting(
    "spark.sql.streaming.schemaInference", BOOLEAN, "false", "A stream of files may take its schema from those files."
)
WATERMARK_POLICY = Setting(
    "spark.sql.streaming.multipleWatermarkPolicy",
    one_of("min", "max"),
    "min",
    "Whether a stream with several watermarks follows the slowest or the fastest.",
)
RECENT_PROGRESS = Setting(
    "spark.sql.streaming.numRecentProgressUpdates", COUNT, "100", "The most progress reports that a stream keeps."
)
