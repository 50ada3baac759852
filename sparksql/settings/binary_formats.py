"""Settings for Parquet's calendars and layouts, and for ORC, Avro and binary files."""

from sparksql.settings.base import BOOLEAN, INTEGER, TEXT, Setting, one_of


def _rebase_mode(key: str, what: str) -> Setting[str]:
    description = f"The calendar of {what}: Gregorian (CORRECTED), Julian before 1582 (LEGACY), or an error in doubt."
    return Setting(f"spark.sql.{key}", one_of("CORRECTED", "LEGACY", "EXCEPTION"), "CORRECTED", description)


PARQUET_REBASE_IN_READ = _rebase_mode("parquet.datetimeRebaseModeInRead", "Parquet files that Spark did not write")
PARQUET_REBASE_IN_WRITE = _rebase_mode("parquet.datetimeRebaseModeInWrite", "written Parquet files")
INT96_REBASE_IN_READ = _rebase_mode("parquet.int96RebaseModeInRead", "INT96 timestamps that Spark did not write")
INT96_REBASE_IN_WRITE = _rebase_mode("parquet.int96RebaseModeInWrite", "written INT96 timestamps")
AVRO_REBASE_IN_READ = _rebase_mode("avro.datetimeRebaseModeInRead", "Avro files that Spark did not write")
AVRO_REBASE_IN_WRITE = _rebase_mode("avro.datetimeRebaseModeInWrite", "written Avro files")
PARQUET_LEGACY_FORMAT = Setting(
    "spark.sql.parquet.writeLegacyFormat",
    BOOLEAN,
    "false",
    "Write Parquet's decimals as bytes, which Hive and Impala expect, instead of as integers.",
)
PARQUET_INFER_NTZ = Setting(
    "spark.sql.parquet.inferTimestampNTZ.enabled",
    BOOLEAN,
    "true",
    "Read Parquet's timestamps without a zone as TIMESTAMP_NTZ. Otherwise they are TIMESTAMP.",
)
ORC_COMPRESSION = Setting("spark.sql.orc.compression.codec", TEXT, "zstd", "How written ORC files are compressed.")
ORC_MERGE_SCHEMA = Setting(
    "spark.sql.orc.mergeSchema", BOOLEAN, "false", "Take the columns of all ORC files, not only the first's."
)
AVRO_COMPRESSION = Setting("spark.sql.avro.compression.codec", TEXT, "snappy", "How written Avro files are compressed.")
BINARY_FILE_MOST_BYTES = Setting(
    "spark.sql.sources.binaryFile.maxLength",
    INTEGER,
    "2147483647",
    "The largest file whose content the format binaryFile reads.",
)
