"""Settings for reading and writing files."""

from sparksql.settings.base import SIZE, Setting

MAX_PARTITION_BYTES = Setting(
    "spark.sql.files.maxPartitionBytes", SIZE, "128m", "The most bytes of files that one task reads."
)
