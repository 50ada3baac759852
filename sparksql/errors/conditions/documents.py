"""JSON and XML files."""

from sparksql.errors import exceptions as e
from sparksql.errors.catalog import Condition

CONDITIONS = {
    "INVALID_JSON_SCHEMA_MAP_TYPE": Condition(
        e.AnalysisException, "22032", "The keys of a JSON object are strings, so it cannot be read as {type}."
    ),
    "INVALID_JSON_RECORD_TYPE": Condition(e.SparkException, "22023", "No schema can be inferred: {cause}."),
    "XML_ROW_TAG_MISSING": Condition(
        e.AnalysisException, "42KDF", "XML files need the option rowTag, which names the element of each row."
    ),
}
