"""Conditions of SQL text: its grammar, literals and types."""

from sparksql.errors import exceptions as e
from sparksql.errors.catalog import Condition


def _parsing(sql_state: str, template: str) -> Condition:
    return Condition(e.ParseException, sql_state, template)


def _interval_amount(template: str) -> Condition:
    return Condition(e.IllegalArgumentException, "22006", template)


CONDITIONS = {
    "PARSE_SYNTAX_ERROR": _parsing("42601", "Syntax error at or near {near}."),
    "PARSE_EMPTY_STATEMENT": _parsing("42617", "The text holds no statement."),
    "UNCLOSED_BRACKETED_COMMENT": _parsing("42601", "This comment has no closing */. Comments nest."),
    "FAILED_TO_PARSE_TOO_COMPLEX": _parsing("54001", "The statement exceeds the limit of {limit} {things}."),
    "INVALID_IDENTIFIER": _parsing(
        "42602", "A bare name may hold only ASCII letters, digits and underscores. Write `{name}` in backticks."
    ),
    "TRAILING_COMMA_IN_SELECT": Condition(e.AnalysisException, "42601", "Remove the comma before FROM."),
    "SYNTAX_DISCONTINUED.BANG_EQUALS_NOT": _parsing("42601", "Write NOT here in place of '!'."),
    "INCOMPATIBLE_JOIN_TYPES": _parsing("42613", "A join cannot be both {first} and {second}."),
    "INVALID_ESC": _parsing("42604", "ESCAPE takes exactly one character, not '{escape}'."),
    "INVALID_SQL_SYNTAX.EMPTY_IN_PREDICATE": _parsing("42000", "IN needs at least one value."),
    "INVALID_SQL_SYNTAX.EMPTY_QUANTIFIED_PATTERN": _parsing("42000", "ANY, SOME and ALL need at least one pattern."),
    "INVALID_SQL_SYNTAX.EMPTY_GROUPING_SET": _parsing("42000", "Each element of {kind} needs at least one key."),
    "UNSUPPORTED_FEATURE.COMBINATION_QUERY_RESULT_CLAUSES": _parsing(
        "0A000", "Of ORDER BY, CLUSTER BY, DISTRIBUTE BY and SORT BY, only the last two go together."
    ),
    # Types
    "UNSUPPORTED_DATATYPE": _parsing("0A000", "There is no data type {type}."),
    "DATATYPE_MISSING_SIZE": _parsing("42K01", "{type} needs a length, as in {type}(10). STRING needs none."),
    "INCOMPLETE_TYPE_DEFINITION.ARRAY": _parsing("42K01", "ARRAY needs the type of its elements, as in ARRAY<INT>."),
    "INCOMPLETE_TYPE_DEFINITION.MAP": _parsing("42K01", "MAP needs two types, as in MAP<STRING, INT>."),
    "INCOMPLETE_TYPE_DEFINITION.STRUCT": _parsing("42K01", "STRUCT needs its fields, as in STRUCT<a: INT>."),
    "DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION": Condition(
        e.ArithmeticException, "22003", "A decimal has at most 38 digits, and this one needs {precision}."
    ),
    "DECIMAL_SCALE_EXCEEDS_PRECISION": _parsing(
        "22003", "A decimal of {precision} digits cannot have {scale} after the point."
    ),
    # Literals
    "INVALID_NUMERIC_LITERAL_RANGE": _parsing("22003", "This number does not fit {type}."),
    "INVALID_TYPED_LITERAL": _parsing("42604", "'{value}' is not a valid {type} literal."),
    "UNSUPPORTED_TYPED_LITERAL": _parsing(
        "0A000",
        "{type} cannot stand before a string. DATE, TIMESTAMP, TIMESTAMP_LTZ, TIMESTAMP_NTZ, INTERVAL and X can.",
    ),
    "INVALID_INTERVAL_FORMAT.ARITHMETIC_EXCEPTION": _interval_amount("This interval is too long."),
    "INVALID_INTERVAL_FORMAT.INVALID_FRACTION": _interval_amount("Only seconds can have a fraction, not {unit}."),
    "INVALID_INTERVAL_FORMAT.INVALID_PRECISION": _interval_amount("Seconds take at most nine digits after the point."),
    "INVALID_INTERVAL_FORMAT.INVALID_UNIT": _interval_amount("{unit} is not a unit of intervals."),
    "INVALID_INTERVAL_FORMAT.INVALID_VALUE": _interval_amount("'{amount}' is not a number of units."),
    "INVALID_INTERVAL_FORMAT.INTERVAL_PARSING": _parsing("22006", "A field of '{text}' is out of range for {type}."),
    "INVALID_INTERVAL_FORMAT.MIXED_UNITS": _parsing(
        "22006", "An interval cannot mix years or months with other units."
    ),
    "INVALID_INTERVAL_FORMAT.RANGE_OF_UNITS": _parsing(
        "22006", "A range of units takes one string and nothing more, as in INTERVAL '1-6' YEAR TO MONTH."
    ),
    "INVALID_INTERVAL_FORMAT.UNSUPPORTED_FROM_TO_EXPRESSION": _parsing(
        "22006", "There is no interval from {first} to {last}."
    ),
    "INVALID_INTERVAL_FORMAT.TIMEZONE_INTERVAL_OUT_OF_RANGE": _parsing(
        "22006", "The offset of a time zone is a whole number of seconds, and at most 18 hours."
    ),
    # Commands
    "INVALID_STATEMENT_OR_CLAUSE": _parsing("42601", "Spark SQL has no {words} statement."),
    "INVALID_SET_SYNTAX": _parsing(
        "42000", "Write SET, SET key or SET key=value. Put backticks around a key with unusual characters."
    ),
    "INVALID_RESET_COMMAND_FORMAT": _parsing(
        "42000", "Write RESET or RESET key. Put backticks around a key with unusual characters."
    ),
    "DUPLICATE_KEY": _parsing("23505", "The option {key} is given twice."),
    "CREATE_VIEW_WITH_IF_NOT_EXISTS_AND_REPLACE": _parsing("42601", "Choose either OR REPLACE or IF NOT EXISTS."),
    "INVALID_SQL_SYNTAX.TEMP_VIEW_WITH_IF_NOT_EXISTS": _parsing(
        "42000", "A temporary view cannot be created with IF NOT EXISTS."
    ),
}
