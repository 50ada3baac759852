"""Conditions of times of day, calendar intervals and variants."""

from sparksql.errors import exceptions as e
from sparksql.errors.catalog import Condition

_PATHS = "A path is `$` and then steps such as `.name`, `['name']` or `[0]`."

CONDITIONS = {
    "UNSUPPORTED_TIME_TYPE": Condition(e.AnalysisException, "0A000", "{problem}"),
    "GROUP_EXPRESSION_TYPE_IS_NOT_ORDERABLE": Condition(
        e.AnalysisException, "42822", "Rows cannot be grouped by a value of type {type}. Cast it first."
    ),
    "UNSUPPORTED_TIME_PRECISION": Condition(
        e.SparkException, "0A001", "A TIME has 0 to 9 digits after the second, not {precision}."
    ),
    "INVALID_TIME_LITERAL_PRECISION": Condition(
        e.ParseException, "22023", "The time '{value}' has more than 9 digits after the second."
    ),
    "INVALID_TIMESTAMP_PRECISION": Condition(
        e.SparkException, "22023", "A timestamp has 6 digits after the second, not {precision}."
    ),
    "CANNOT_PARSE_TIME": Condition(
        e.DateTimeException, "22010", "'{text}' is not a time of day{form}. Use try_to_time to get NULL instead."
    ),
    "INVALID_PARAMETER_VALUE.TIME_UNIT": Condition(
        e.IllegalArgumentException, "22023", "A time's units are {units}, not '{unit}'."
    ),
    "INVALID_INTERVAL_WITH_MICROSECONDS_ADDITION": Condition(
        e.IllegalArgumentException, "22006", "A date moves only by months and days. Cast it to TIMESTAMP first."
    ),
    "COLUMN_IS_NOT_VARIANT_TYPE": Condition(
        e.AnalysisException, "42K09", "A path after `:` needs a VARIANT, not {type}. Use parse_json to make one."
    ),
    "DATATYPE_MISMATCH.HASH_VARIANT_TYPE": Condition(
        e.AnalysisException, "42K09", "`{function}` cannot hash a VARIANT, since equal ones may differ in their bytes."
    ),
    "UNSUPPORTED_FEATURE.SET_OPERATION_ON_VARIANT_TYPE": Condition(
        e.AnalysisException, "0A000", "Rows cannot be compared by the column {name}, of type {type}. Cast it first."
    ),
    "INVALID_VARIANT_CAST": Condition(
        e.SparkRuntimeException,
        "22023",
        "The variant {value} cannot become {type}. Use try_variant_get or TRY_CAST to get NULL instead.",
    ),
    "INVALID_VARIANT_GET_PATH": Condition(
        e.SparkRuntimeException, "22023", "`{function}` cannot follow the path '{path}'. " + _PATHS
    ),
    "INVALID_VARIANT_PATH": Condition(
        e.SparkRuntimeException, "22023", "`{function}` cannot change the place '{path}'. " + _PATHS
    ),
    "MALFORMED_VARIANT": Condition(e.SparkRuntimeException, "22023", "The bytes of a variant are damaged."),
    "UNKNOWN_PRIMITIVE_TYPE_IN_VARIANT": Condition(
        e.SparkRuntimeException, "22023", "A variant holds a value of the unknown type number {kind}."
    ),
    "VARIANT_DUPLICATE_KEY": Condition(
        e.SparkRuntimeException, "22023", "An object in a variant would have the key '{key}' twice."
    ),
    "VARIANT_PATH_TYPE_MISMATCH": Condition(
        e.SparkRuntimeException, "22023", "The path '{path}' needs {expected} where the variant has something else."
    ),
    "VARIANT_SIZE_LIMIT": Condition(e.SparkRuntimeException, "22023", "A variant may hold at most {limit}."),
}
