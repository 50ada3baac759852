"""Settings for writing JSON."""

from sparksql.settings.base import BOOLEAN, Setting

JSON_OMITS_NULLS = Setting(
    "spark.sql.jsonGenerator.ignoreNullFields", BOOLEAN, "true", "JSON files and `to_json` leave out NULL fields."
)
