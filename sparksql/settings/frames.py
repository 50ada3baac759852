"""Settings of DataFrame methods and functions, and of how a notebook shows a DataFrame."""

from sparksql.settings.base import BOOLEAN, COUNT, INTEGER, Setting, one_of

REGEX_COLUMN_NAMES = Setting(
    "spark.sql.parser.quotedRegexColumnNames",
    BOOLEAN,
    "false",
    "In a select list, a name in backticks is a regular expression that stands for the columns it matches.",
)
TRANSPOSE_ROWS = Setting("spark.sql.transposeMaxValues", INTEGER, "500", "The most rows that `transpose` takes.")
EAGER_DISPLAY = Setting(
    "spark.sql.repl.eagerEval.enabled", BOOLEAN, "false", "A notebook or prompt shows a DataFrame's first rows."
)
DISPLAYED_ROWS = Setting("spark.sql.repl.eagerEval.maxNumRows", INTEGER, "20", "The most rows that a notebook shows.")
DISPLAYED_CHARACTERS = Setting(
    "spark.sql.repl.eagerEval.truncate", INTEGER, "20", "The most characters of a value that a notebook shows, or 0."
)
PLOTTED_ROWS = Setting("spark.sql.pyspark.plotting.max_rows", COUNT, "1000", "The most rows that `df.plot` draws.")
DUPLICATE_MAP_KEYS = Setting(
    "spark.sql.mapKeyDedupPolicy",
    one_of("EXCEPTION", "LAST_WIN"),
    "EXCEPTION",
    "Whether a function that would give a map one key twice raises an error, or keeps the last value.",
)
