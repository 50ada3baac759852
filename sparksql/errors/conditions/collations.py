"""Conditions of collated strings."""

from sparksql.errors import exceptions as e
from sparksql.errors.catalog import Condition

_CHOOSE = "Choose one with COLLATE."

CONDITIONS = {
    "COLLATION_INVALID_NAME": Condition(
        e.SparkException, "42704", "There is no collation `{name}`. The choices are {known}."
    ),
    "COLLATION_MISMATCH.EXPLICIT": Condition(
        e.AnalysisException, "42P21", "The arguments of `{function}` ask for different collations: {names}."
    ),
    "INDETERMINATE_COLLATION_IN_EXPRESSION": Condition(
        e.AnalysisException, "42P22", f"These strings mix collations, which rules out {{use}}. {_CHOOSE}"
    ),
    "INDETERMINATE_COLLATION_IN_SCHEMA": Condition(
        e.AnalysisException, "42P22", f"The column `{{column}}` mixes collations, so it cannot be stored. {_CHOOSE}"
    ),
    "INVALID_BUCKET_COLUMN_DATA_TYPE": Condition(
        e.AnalysisException, "42601", "The column `{column}` is of type {type}, which cannot choose a bucket."
    ),
    "UNSUPPORTED_FEATURE.COLLATIONS_IN_MAP_KEYS": Condition(
        e.AnalysisException, "0A000", "The column `{column}` has a map with collated keys, which a table cannot hold."
    ),
}
