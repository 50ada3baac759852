"""JSON and XML files."""

from sparksql.errors import exceptions as e
from sparksql.errors.catalog import Condition

CONDITIONS = {
    "INVALID_JSON_SCHEMA_MAP_TYPE": Condition(
        e.AnalysisException, "22032", "The keys of a JSON object are strings, so it cannot be read as {type}."
    ),
    "INVALID_SINGLE_VARIANT_COLUMN": Condition(
        e.AnalysisException, "42613", "With singleVariantColumn the schema must be `{column}` VARIANT, not {schema}."
    ),
    "XML_ROW_TAG_NOT_FOUND": Condition(
        e.AnalysisException,
        "42KD9",
        "No file has a <{tag}> with content. Check the option rowTag, or give a schema.",
    ),
    "XML_ROW_TAG_MISSING": Condition(
        e.AnalysisException, "42KDF", "XML files need the option rowTag, which names the element of each row."
    ),
}
