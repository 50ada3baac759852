"""Settings that change what a query means, or how it is optimized."""

from sparksql.settings.base import BOOLEAN, INTEGER, TEXT, Setting, one_of

ANSI = Setting(
    "spark.sql.ansi.enabled", BOOLEAN, "true", "Overflow, division by zero and invalid casts raise an error."
)
DECIMAL_PRECISION_LOSS = Setting(
    "spark.sql.decimalOperations.allowPrecisionLoss",
    BOOLEAN,
    "true",
    "A decimal result of more than 38 digits gives up digits after the point, not before it.",
)
CASE_SENSITIVE = Setting("spark.sql.caseSensitive", BOOLEAN, "false", "Names of columns and views are case-sensitive.")
GROUP_BY_ALIASES = Setting("spark.sql.groupByAliases", BOOLEAN, "true", "GROUP BY may use the select list's aliases.")
TIME_ZONE = Setting("spark.sql.session.timeZone", TEXT, "UTC", "The zone in which timestamps are read and shown.")
TIMESTAMP_TYPE = Setting(
    "spark.sql.timestampType", one_of("TIMESTAMP_LTZ", "TIMESTAMP_NTZ"), "TIMESTAMP_LTZ", "What TIMESTAMP stands for."
)
GROUP_BY_ORDINAL = Setting("spark.sql.groupByOrdinal", BOOLEAN, "true", "An integer in GROUP BY is a position.")
ORDER_BY_ORDINAL = Setting("spark.sql.orderByOrdinal", BOOLEAN, "true", "An integer in ORDER BY is a position.")
DOUBLE_QUOTED_NAMES = Setting(
    "spark.sql.ansi.doubleQuotedIdentifiers",
    BOOLEAN,
    "false",
    "In ANSI mode, double quotes enclose names, not strings.",
)
LITERAL_BACKSLASHES = Setting(
    "spark.sql.parser.escapedStringLiterals", BOOLEAN, "false", "A backslash in a string literal stands for itself."
)
SUBSTITUTE_VARIABLES = Setting(
    "spark.sql.variable.substitute", BOOLEAN, "true", "In SQL text, `${key}` stands for a value given with SET."
)
RECURSION_LEVELS = Setting(
    "spark.sql.cteRecursionLevelLimit", INTEGER, "100", "The most levels of a recursive query, or -1 for any number."
)
RECURSION_ROWS = Setting(
    "spark.sql.cteRecursionRowLimit", INTEGER, "1000000", "The most rows of a recursive query that has no LIMIT, or -1."
)
PIVOT_VALUES = Setting(
    "spark.sql.pivotMaxValues", INTEGER, "10000", "The most distinct values that `pivot` finds by itself."
)
EXCLUDED_RULES = Setting(
    "spark.sql.optimizer.excludedRules",
    TEXT,
    "",
    "Optimizer rules to leave out, separated by commas, or `*` for all that a query can run without.",
)
CHECK_PLANS = Setting(
    "spark.sql.planChangeValidation", BOOLEAN, "false", "Check the plan after each rule, and name a rule that broke it."
)
CONCAT_BINARY_AS_STRING = Setting(
    "spark.sql.function.concatBinaryAsString", BOOLEAN, "false", "`concat` of binary values gives a string."
)
BINARY_STYLE = Setting(
    "spark.sql.binaryOutputStyle",
    one_of("HEX_DISCRETE", "HEX", "BASE64", "BASIC", "UTF-8"),
    "HEX_DISCRETE",
    "How `show`, `to_csv` and `to_xml` write binary values.",
)
TIME_PARSER_POLICY = Setting(
    "spark.sql.legacy.timeParserPolicy",
    one_of("CORRECTED", "EXCEPTION", "LEGACY"),
    "CORRECTED",
    "Patterns are always read strictly. With LEGACY, text that does not fit one is an error and never NULL.",
)
TIME_TYPE = Setting("spark.sql.timeType.enabled", BOOLEAN, "false", "Allows casts to TIME, and its functions.")
LEGACY_INTERVALS = Setting(
    "spark.sql.legacy.interval.enabled",
    BOOLEAN,
    "false",
    "Interval literals, and differences of dates and timestamps, have the type INTERVAL without units.",
)
DICTS_AS_STRUCTS = Setting(
    "spark.sql.pyspark.inferNestedDictAsStruct.enabled",
    BOOLEAN,
    "false",
    "`createDataFrame` takes a dict inside a row for a struct, not a map.",
)
SINGLE_PIPE = Setting(
    "spark.sql.parser.singleCharacterPipeOperator.enabled", BOOLEAN, "true", "Before a pipe operator, `|` means `|>`."
)
HAVING_AS_WHERE = Setting(
    "spark.sql.legacy.parser.havingWithoutGroupByAsWhere", BOOLEAN, "false", "HAVING without GROUP BY means WHERE."
)
EQUAL_SET_OPERATORS = Setting(
    "spark.sql.legacy.setopsPrecedence.enabled", BOOLEAN, "false", "INTERSECT binds no tighter than UNION and EXCEPT."
)
