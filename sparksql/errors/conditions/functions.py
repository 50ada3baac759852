"""Conditions of resolving and running operators, casts and functions."""

from sparksql.errors import exceptions as e
from sparksql.errors.catalog import Condition

CONDITIONS = {
    "INVALID_PARAMETER_VALUE.LONG": Condition(
        e.AnalysisException, "22023", "The {parameter} of `{function}` must be an INT or BIGINT literal."
    ),
    "SEED_EXPRESSION_IS_UNFOLDABLE": Condition(
        e.AnalysisException, "42K08", "The seed of `{function}` must be a constant."
    ),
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
    "DATATYPE_MISMATCH.DATA_DIFF_TYPES": Condition(
        e.AnalysisException, "42K09", "The values of `{function}` have no type in common: {types}."
    ),
    "DATATYPE_MISMATCH.INVALID_ORDERING_TYPE": Condition(
        e.AnalysisException, "42K09", "`{function}` cannot compare values of type {type}."
    ),
    "DATATYPE_MISMATCH.BINARY_OP_WRONG_TYPE": Condition(
        e.AnalysisException, "42K09", "`{operator}` does not take operands of type {type}."
    ),
    "DATATYPE_MISMATCH.BINARY_OP_DIFF_TYPES": Condition(
        e.AnalysisException, "42K09", "`{operator}` cannot combine {left} and {right}."
    ),
    "DATATYPE_MISMATCH.CAST_WITHOUT_SUGGESTION": Condition(
        e.AnalysisException, "42K09", "{source} cannot be cast to {target}."
    ),
    "DATATYPE_MISMATCH.CAST_WITH_CONF_SUGGESTION": Condition(
        e.AnalysisException, "42K09", "{source} can be cast to {target} only if spark.sql.ansi.enabled is false."
    ),
    "DATATYPE_MISMATCH.CAST_WITH_FUNC_SUGGESTION": Condition(
        e.AnalysisException, "42K09", "{source} cannot be cast to {target}. Use `{function}`."
    ),
    "FIELD_NOT_FOUND": Condition(
        e.AnalysisException, "42704", "The struct has no field `{name}`. Its fields: {fields}."
    ),
    "AMBIGUOUS_REFERENCE_TO_FIELDS": Condition(
        e.AnalysisException, "42000", "The struct has {count} fields named `{name}`."
    ),
    "INVALID_EXTRACT_BASE_FIELD_TYPE": Condition(
        e.AnalysisException, "42000", "{base} has the type {type}. Only a struct, an array or a map has parts."
    ),
    "INVALID_EXTRACT_FIELD_TYPE": Condition(
        e.AnalysisException, "42000", "A struct's field is chosen by a string literal, not by {key}."
    ),
    "INVALID_ARRAY_INDEX": Condition(
        e.ArrayIndexOutOfBoundsException,
        "22003",
        "An array of {size} elements has no index {index}. Use `get` to have NULL instead.",
    ),
    "INVALID_PARAMETER_VALUE.BIT_POSITION_RANGE": Condition(
        e.IllegalArgumentException, "22023", "A value of {bits} bits has no bit {position}."
    ),
    "INVALID_TIMEZONE": Condition(
        e.DateTimeException,
        "22009",
        "'{zone}' is not a time zone. Give a region such as Europe/Paris, or an offset such as +01:00.",
    ),
    "EXPRESSION_EVALUATION_FAILED": Condition(
        e.SparkRuntimeException, "22000", "{expression} could not be computed: {cause}"
    ),
    "CAST_INVALID_INPUT": Condition(
        e.NumberFormatException,
        "22018",
        "The {source} value {value} is not a valid {target}. Correct it, or use try_cast to get NULL instead.",
    ),
    "NUMERIC_OUT_OF_SUPPORTED_RANGE": Condition(
        e.ArithmeticException, "22003", "{value} has more than the 38 digits that a decimal holds."
    ),
    "INVALID_INTERVAL_FORMAT.UNMATCHED_FORMAT_STRING": Condition(
        e.IllegalArgumentException, "22006", "'{text}' is not a valid {type}."
    ),
    "INVALID_INTERVAL_FORMAT.UNMATCHED_FORMAT_STRING_WITH_NOTICE": Condition(
        e.IllegalArgumentException, "22006", "'{text}' is not a valid {type}."
    ),
}
