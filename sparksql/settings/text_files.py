"""Settings for reading CSV, JSON and XML."""

from sparksql.settings.base import BOOLEAN, TEXT, Setting

CORRUPT_RECORD_COLUMN = Setting(
    "spark.sql.columnNameOfCorruptRecord", TEXT, "_corrupt_record", "The column that gets a file's malformed records."
)
CSV_COLUMN_PRUNING = Setting(
    "spark.sql.csv.parser.columnPruning.enabled",
    BOOLEAN,
    "true",
    "Under a `mode`, count the fields of a CSV record only if the query reads all columns.",
)
