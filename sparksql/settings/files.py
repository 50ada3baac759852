"""Settings for reading and writing files. Where an option of a reader or writer does the same, the option wins."""

from sparksql.settings.base import BOOLEAN, INTEGER, SIZE, TEXT, Setting, one_of

MAX_PARTITION_BYTES = Setting(
    "spark.sql.files.maxPartitionBytes", SIZE, "128m", "The most bytes of files that one task reads."
)
IGNORE_MISSING_FILES = Setting(
    "spark.sql.files.ignoreMissingFiles", BOOLEAN, "false", "Pass over files that were removed after they were listed."
)
IGNORE_CORRUPT_FILES = Setting(
    "spark.sql.files.ignoreCorruptFiles", BOOLEAN, "false", "Pass over what cannot be read of a damaged file."
)
MAX_RECORDS_PER_FILE = Setting(
    "spark.sql.files.maxRecordsPerFile", INTEGER, "0", "The most rows written to one file; 0 is no limit."
)
INFER_PARTITION_TYPES = Setting(
    "spark.sql.sources.partitionColumnTypeInference.enabled",
    BOOLEAN,
    "true",
    "Infer the types of partition columns from the names of their folders. Otherwise they are strings.",
)
PARTITION_OVERWRITE_MODE = Setting(
    "spark.sql.sources.partitionOverwriteMode",
    one_of("STATIC", "DYNAMIC"),
    "STATIC",
    "Whether a partitioned overwrite replaces everything, or only the partitions that get new rows.",
)
PARQUET_COMPRESSION = Setting(
    "spark.sql.parquet.compression.codec", TEXT, "snappy", "How written Parquet files are compressed."
)
PARQUET_TIMESTAMP_TYPE = Setting(
    "spark.sql.parquet.outputTimestampType",
    one_of("INT96", "TIMESTAMP_MICROS", "TIMESTAMP_MILLIS"),
    "TIMESTAMP_MICROS",
    "How TIMESTAMP columns are stored in written Parquet files.",
)
PARQUET_MERGE_SCHEMA = Setting(
    "spark.sql.parquet.mergeSchema", BOOLEAN, "false", "Take the columns of all Parquet files, not only the first's."
)
PARQUET_BINARY_AS_STRING = Setting(
    "spark.sql.parquet.binaryAsString", BOOLEAN, "false", "Read Parquet's binary columns as strings."
)
PARQUET_NANOS_AS_LONG = Setting(
    "spark.sql.legacy.parquet.nanosAsLong",
    BOOLEAN,
    "false",
    "Read Parquet's nanosecond timestamps as BIGINT. Otherwise they are cut to microseconds.",
)
SPARK_DEFAULTS = Setting(
    "sparksql.read.sparkDefaults",
    BOOLEAN,
    "false",
    "Read files exactly as Spark does, also where it would silently leave out or garble data.",
)
INFER_FROM_ALL_FOLDERS = Setting(
    "sparksql.files.inferFromAllFolders",
    BOOLEAN,
    "false",
    "Infer the types of nested partition columns from all folders, not only from those in the first outer folder.",
)
SCAN_CACHE = Setting(
    "sparksql.scanCache.enabled",
    BOOLEAN,
    "true",
    "Keep Parquet columns that are read a second time decoded, in up to half of the memory budget.",
)
MEMORY_MAP = Setting(
    "sparksql.files.memoryMap",
    BOOLEAN,
    "true",
    "Map large files into memory, where the system can keep other processes from cutting them during a read.",
)
