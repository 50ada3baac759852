"""Conditions of the functions of numbers, strings, dates and collections."""

from sparksql.errors import exceptions as e
from sparksql.errors.catalog import Condition

_TYPES_DIFFER = Condition(e.AnalysisException, "42K09", "`{function}` cannot combine these types: {types}.")
_BAD_PATTERN = "The pattern '{pattern}' is not valid: {problem}."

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
    "INVALID_PARAMETER_VALUE.PATTERN": Condition(
        e.SparkRuntimeException, "22023", "The pattern '{pattern}' is not valid: {problem}."
    ),
    "INVALID_PARAMETER_VALUE.REGEX_GROUP_INDEX": Condition(
        e.SparkRuntimeException, "22023", "The regular expression has the groups 0 to {groups}, but no group {index}."
    ),
    "INVALID_REGEXP_REPLACE": Condition(
        e.SparkRuntimeException,
        "22023",
        "'{replacement}' cannot replace a match of '{pattern}'. Escape a $ or \\ that stands for itself.",
    ),
    "INVALID_PARAMETER_VALUE.OCCURRENCE": Condition(
        e.SparkRuntimeException, "22023", "Occurrences count from 1, so there is none numbered {occurrence}."
    ),
    "INVALID_PARAMETER_VALUE.CHARSET": Condition(
        e.IllegalArgumentException,
        "22023",
        "`{function}` does not know the character set '{charset}'. It knows {known}.",
    ),
    "MALFORMED_CHARACTER_CODING": Condition(
        e.SparkRuntimeException, "22000", "`{function}` met a value that is not valid in {charset}."
    ),
    "CANNOT_DECODE_URL": Condition(
        e.IllegalArgumentException, "22546", "In '{url}', a % is not followed by two hexadecimal digits."
    ),
    "MALFORMED_BASE64": Condition(e.IllegalArgumentException, "22023", "'{text}' does not end as Base64 must."),
    "INVALID_FORMAT_STRING": Condition(e.IllegalArgumentException, "22023", "The format cannot be filled: {problem}."),
    "INVALID_PARAMETER_VALUE.ZERO_INDEX": Condition(
        e.AnalysisException, "22023", "The arguments of a format count from 1, so %0$ names none."
    ),
    "NON_FOLDABLE_ARGUMENT": Condition(
        e.AnalysisException, "42K08", "`{parameter}` of `{function}` must be a constant of type {type}."
    ),
    "DATATYPE_MISMATCH.NON_FOLDABLE_INPUT": Condition(
        e.AnalysisException, "42K09", "`{parameter}` of `{function}` must be a constant."
    ),
    "DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE": Condition(
        e.AnalysisException, "42K09", "`{name}` must be {range}, but is {value}."
    ),
    "DATATYPE_MISMATCH.UNEXPECTED_NULL": Condition(e.AnalysisException, "42K09", "{what} cannot be NULL."),
    "DATATYPE_MISMATCH.NULL_TYPE": Condition(
        e.AnalysisException, "42K09", "`{function}` takes no bare NULL. Cast it to a type."
    ),
    "INVALID_EXTRACT_FIELD": Condition(e.AnalysisException, "42601", "A value of type {type} has no field `{field}`."),
    "SECOND_FUNCTION_ARGUMENT_NOT_INTEGER": Condition(
        e.AnalysisException, "22023", "The second argument of `{function}` must be an integer."
    ),
    "ILLEGAL_DAY_OF_WEEK": Condition(e.IllegalArgumentException, "22009", "'{name}' is not a day of the week."),
    "INVALID_PARAMETER_VALUE.DATETIME_UNIT": Condition(
        e.IllegalArgumentException,
        "22023",
        "`{function}` has no unit '{unit}'. Its units run from YEAR to MICROSECOND.",
    ),
    "DATETIME_OVERFLOW": Condition(e.ArithmeticException, "22008", "The result is out of range for its type."),
    "DATETIME_FIELD_OUT_OF_BOUNDS.WITHOUT_SUGGESTION": Condition(
        e.DateTimeException, "22023", "The calendar has no date or time with the fields {fields}."
    ),
    "INVALID_FRACTION_OF_SECOND": Condition(
        e.DateTimeException, "22023", "The seconds can be 60 at most, but are {seconds}."
    ),
    "INTERVAL_ARITHMETIC_OVERFLOW.WITHOUT_SUGGESTION": Condition(
        e.ArithmeticException, "22015", "The interval is too long."
    ),
    "CANNOT_PARSE_TIMESTAMP": Condition(
        e.DateTimeException,
        "22007",
        "'{text}' does not fit the pattern '{pattern}'. Use try_to_timestamp to get NULL instead.",
    ),
    "INCONSISTENT_BEHAVIOR_CROSS_VERSION.DATETIME_PATTERN_RECOGNITION": Condition(
        e.SparkUpgradeException, "42K0B", _BAD_PATTERN
    ),
    "INCONSISTENT_BEHAVIOR_CROSS_VERSION.DATETIME_WEEK_BASED_PATTERN": Condition(
        e.IllegalArgumentException, "42K0B", _BAD_PATTERN
    ),
    "INVALID_DATETIME_PATTERN.ILLEGAL_CHARACTER": Condition(e.IllegalArgumentException, "22007", _BAD_PATTERN),
    "INVALID_DATETIME_PATTERN.LENGTH": Condition(e.IllegalArgumentException, "22007", _BAD_PATTERN),
    "INVALID_DATETIME_PATTERN.WITH_SUGGESTION": Condition(e.SparkRuntimeException, "22007", _BAD_PATTERN),
    "DATATYPE_MISMATCH.ARRAY_FUNCTION_DIFF_TYPES": _TYPES_DIFFER,
    "DATATYPE_MISMATCH.BINARY_ARRAY_DIFF_TYPES": _TYPES_DIFFER,
    "DATATYPE_MISMATCH.MAP_FUNCTION_DIFF_TYPES": _TYPES_DIFFER,
    "DATATYPE_MISMATCH.MAP_CONCAT_DIFF_TYPES": _TYPES_DIFFER,
    "DATATYPE_MISMATCH.CREATE_MAP_KEY_DIFF_TYPES": _TYPES_DIFFER,
    "DATATYPE_MISMATCH.CREATE_MAP_VALUE_DIFF_TYPES": _TYPES_DIFFER,
    "DATATYPE_MISMATCH.SEQUENCE_WRONG_INPUT_TYPES": _TYPES_DIFFER,
    "DATATYPE_MISMATCH.CREATE_NAMED_STRUCT_WITHOUT_FOLDABLE_STRING": Condition(
        e.AnalysisException, "42K09", "The names given to `named_struct` must be constant strings."
    ),
    "DATATYPE_MISMATCH.INVALID_MAP_KEY_TYPE": Condition(
        e.AnalysisException, "42K09", "A map's keys cannot be of type {type}."
    ),
    "DATATYPE_MISMATCH.HASH_MAP_TYPE": Condition(
        e.AnalysisException,
        "42K09",
        "`{function}` takes no maps, since equal maps may list their entries in different orders.",
    ),
    "INVALID_INDEX_OF_ZERO": Condition(
        e.SparkRuntimeException, "22003", "There is no position 0. Positions count from 1, or from -1 at the end."
    ),
    "INVALID_ARRAY_INDEX_IN_ELEMENT_AT": Condition(
        e.ArrayIndexOutOfBoundsException,
        "22003",
        "An array of {size} elements has no position {index}. Use `try_element_at` to get NULL instead.",
    ),
    "INVALID_PARAMETER_VALUE.START": Condition(
        e.SparkRuntimeException, "22023", "A slice cannot start at 0. Positions count from 1, or from -1 at the end."
    ),
    "INVALID_PARAMETER_VALUE.LENGTH": Condition(
        e.SparkRuntimeException, "22023", "A slice cannot have the length {length}."
    ),
    "INVALID_SEQUENCE": Condition(e.IllegalArgumentException, "22023", "There is no such sequence: {problem}."),
    "COLLECTION_SIZE_LIMIT_EXCEEDED.PARAMETER": Condition(
        e.SparkRuntimeException, "54000", "An array can have {most} elements at most, but this one would have {count}."
    ),
    "INVALID_VECTOR_NORM_DEGREE": Condition(
        e.SparkRuntimeException, "22023", "A norm has the degree 1, 2 or infinity, but not {degree}."
    ),
    "NULL_MAP_KEY": Condition(e.SparkRuntimeException, "2200E", "A map's key cannot be NULL."),
    "DUPLICATED_MAP_KEY": Condition(e.SparkRuntimeException, "23505", "A map would have the key {key} twice."),
    "MAP_KEYS_AND_VALUES_DIFFER_IN_NUMBER": Condition(
        e.SparkRuntimeException, "22023", "A map needs as many values as keys."
    ),
}
