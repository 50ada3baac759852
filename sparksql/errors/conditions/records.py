"""Conditions of the functions that read and write text in a format: JSON, CSV, XML, URLs and numbers."""

from sparksql.errors import exceptions as e
from sparksql.errors.catalog import Condition

_BAD_NUMBER_FORMAT = Condition(e.AnalysisException, "42601", "The number format '{format}' {problem}.")
_NUMBER_FORMAT_FAULTS = """
    CONT_THOUSANDS_SEPS CUR_MUST_BEFORE_DEC CUR_MUST_BEFORE_DIGIT EMPTY THOUSANDS_SEPS_MUST_BEFORE_DEC
    UNEXPECTED_TOKEN WRONG_NUM_DIGIT WRONG_NUM_TOKEN
"""
_BAD_SEPARATOR = Condition(
    e.IllegalArgumentException, "42602", "In the separator '{separator}', a backslash of its own must be doubled."
)

CONDITIONS = {
    "INVALID_OPTIONS.NON_MAP_FUNCTION": Condition(
        e.AnalysisException, "42K06", "Options must be a constant map, as in map('name', 'value')."
    ),
    "INVALID_OPTIONS.NON_STRING_TYPE": Condition(
        e.AnalysisException, "42K06", "The names and values of options must be strings, but these are a {type}."
    ),
    "INVALID_SCHEMA.NON_STRING_LITERAL": Condition(
        e.AnalysisException, "42K07", "A schema must be a constant string that is not NULL."
    ),
    "INVALID_SCHEMA.NON_STRUCT_TYPE": Condition(
        e.AnalysisException, "42K07", "The schema must be a list of fields, but is {type}."
    ),
    "INVALID_SCHEMA.PARSE_ERROR": Condition(e.AnalysisException, "42K07", "{schema} is not the JSON form of a type."),
    "PARSE_MODE_UNSUPPORTED": Condition(
        e.AnalysisException, "42601", "`{function}` cannot drop rows. Use the mode PERMISSIVE or FAILFAST."
    ),
    "INVALID_CORRUPT_RECORD_TYPE": Condition(
        e.AnalysisException, "42804", "`{column}` receives malformed records, so it must be a STRING and not {type}."
    ),
    "MALFORMED_RECORD_IN_PARSING.WITHOUT_SUGGESTION": Condition(
        e.SparkException, "22023", "This record is malformed, or does not fit the schema: {record}"
    ),
    "DATATYPE_MISMATCH.NON_STRING_TYPE": Condition(
        e.AnalysisException, "42K09", "All arguments of `{function}` must be strings."
    ),
    "DATATYPE_MISMATCH.INVALID_JSON_SCHEMA": Condition(
        e.AnalysisException, "42K09", "A JSON document must be a struct, an array or a map, not {type}."
    ),
    "DATATYPE_MISMATCH.INVALID_JSON_MAP_KEY_TYPE": Condition(
        e.AnalysisException, "42K09", "The keys of a JSON object are strings, so it cannot be read as {type}."
    ),
    **{f"INVALID_FORMAT.{fault}": _BAD_NUMBER_FORMAT for fault in _NUMBER_FORMAT_FAULTS.split()},
    "INVALID_FORMAT.MISMATCH_INPUT": Condition(
        e.IllegalArgumentException, "42601", "'{text}' does not fit '{format}'. Use try_to_number to get NULL instead."
    ),
    "INVALID_PARAMETER_VALUE.NULL": Condition(
        e.AnalysisException, "22023", "`{parameter}` of `{function}` cannot be NULL."
    ),
    "INVALID_PARAMETER_VALUE.BINARY_FORMAT": Condition(
        e.AnalysisException, "22023", "Bytes are written as hex, base64 or utf-8, but not as '{format}'."
    ),
    "CONVERSION_INVALID_INPUT": Condition(
        e.IllegalArgumentException, "22018", "'{text}' is not valid {format}. Use try_to_binary to get NULL instead."
    ),
    "DATATYPE_MISMATCH.INVALID_ARG_VALUE": Condition(e.AnalysisException, "42K09", "'{value}' is not {allowed}."),
    "DATATYPE_MISMATCH.INPUT_SIZE_NOT_ONE": Condition(
        e.AnalysisException, "42K09", "`{parameter}` must be one character."
    ),
    "INVALID_UTF8_STRING": Condition(e.IllegalArgumentException, "22029", "These bytes are not UTF-8: {bytes}"),
    "INVALID_URL": Condition(
        e.IllegalArgumentException, "22P02", "'{url}' is not a URL. Use try_parse_url to get NULL instead."
    ),
    "INVALID_DELIMITER_VALUE.EMPTY_STRING": Condition(
        e.IllegalArgumentException, "42602", "The separator of fields cannot be empty."
    ),
    "INVALID_DELIMITER_VALUE.SINGLE_BACKSLASH": _BAD_SEPARATOR,
    "INVALID_DELIMITER_VALUE.UNSUPPORTED_SPECIAL_CHARACTER": _BAD_SEPARATOR,
    "INVALID_PARAMETER_VALUE.HMAC_ALGORITHM": Condition(
        e.SparkRuntimeException, "22023", "'{algorithm}' is not MD5, SHA-1, SHA-224, SHA-256, SHA-384 or SHA-512."
    ),
    "INVALID_PARAMETER_VALUE.HMAC_CRYPTO_ERROR": Condition(
        e.SparkRuntimeException, "22023", "The key of an HMAC cannot be empty."
    ),
    "INVALID_XPATH": Condition(e.SparkRuntimeException, "22023", "The XPath is not valid: {problem}."),
    "NOT_WRITABLE_AS_XML": Condition(e.SparkRuntimeException, "22023", "{what} is not allowed in XML."),
    "DATATYPE_MISMATCH.INVALID_XML_SCHEMA": Condition(
        e.AnalysisException, "42K09", "An XML element is read as a struct, not as {type}."
    ),
    "MALFORMED_XML": Condition(e.SparkRuntimeException, "22023", "This is not an XML document: {text}"),
    "USER_RAISED_EXCEPTION": Condition(e.SparkRuntimeException, "P0001", "{errorMessage}"),
}
