"""Conditions of the functions of numbers, strings, dates and collections."""

from sparksql.errors import exceptions as e
from sparksql.errors.catalog import Condition

CONDITIONS = {
    "INVALID_FORMAT.ESC_AT_THE_END": Condition(
        e.AnalysisException, "42601", "The pattern '{format}' ends with its escape character."
    ),
    "INVALID_FORMAT.ESC_IN_THE_MIDDLE": Condition(
        e.AnalysisException, "42601", "The pattern '{format}' escapes '{char}'. Only %, _ and the escape itself can be."
    ),
    "INVALID_ESCAPE_CHAR": Condition(
        e.AnalysisException, "42604", "The escape of a LIKE pattern must be a literal of one character."
    ),
    "INVALID_EXTRACT_FIELD": Condition(e.AnalysisException, "42601", "A value of type {type} has no field `{field}`."),
}
