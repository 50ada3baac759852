"""Conditions of resolving and running operators, casts and functions."""

from sparksql.errors import exceptions as e
from sparksql.errors.catalog import Condition

CONDITIONS = {
    "UNRESOLVED_ROUTINE": Condition(
        e.AnalysisException, "42883", "sparksql has no function named `{name}`. The nearest names: {near}."
    ),
    "WRONG_NUM_ARGS.WITHOUT_SUGGESTION": Condition(
        e.AnalysisException, "42605", "`{function}` takes {expected} arguments, but was given {actual}."
    ),
    "DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE": Condition(
        e.AnalysisException,
        "42K09",
        "Argument {position} of `{function}` must be {expected}, but {argument} has the type {actual}.",
    ),
    "INVALID_SQL_SYNTAX.FUNCTION_WITH_UNSUPPORTED_SYNTAX": Condition(
        e.AnalysisException, "42000", "`{name}` does not take {syntax}."
    ),
}
