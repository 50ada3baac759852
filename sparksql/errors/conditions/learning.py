"""Conditions of machine learning."""

from sparksql.errors import exceptions as e
from sparksql.errors.catalog import Condition

CONDITIONS = {
    "CANNOT_LOAD_MODEL": Condition(e.IllegalArgumentException, "22000", "{path} cannot be loaded: {problem}."),
    "CANNOT_SAVE_MODEL": Condition(e.IllegalArgumentException, "22000", "Nothing was saved to {path}: {problem}."),
    "INVALID_ML_COLUMN": Condition(e.IllegalArgumentException, "42K09", "The column `{column}` {problem}."),
    "INVALID_ML_DATA": Condition(e.IllegalArgumentException, "22023", "These rows cannot be used: {problem}."),
    "INVALID_ML_PARAM": Condition(e.IllegalArgumentException, "22023", "The param `{name}` {problem}."),
    "INVALID_ML_PARAM_TYPE": Condition(e.PySparkTypeError, "42K09", "The param `{name}` {problem}."),
    "INVALID_VECTOR": Condition(e.PySparkValueError, "22023", "This is no valid vector or matrix: {problem}."),
    "MODEL_HAS_NO_SUMMARY": Condition(
        e.PySparkRuntimeError, None, "This model has no summary of its training, since saving does not keep one."
    ),
    "VECTOR_SIZES_DIFFER": Condition(e.PySparkAssertionError, "22023", "The sizes {one} and {other} must be equal."),
}
