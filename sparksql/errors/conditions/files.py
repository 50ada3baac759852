"""Conditions of reading and writing files, and of taking in Arrow data."""

from sparksql.errors import exceptions as e
from sparksql.errors.catalog import Condition

CONDITIONS = {
    "UNSUPPORTED_ARROWTYPE": Condition(e.UnsupportedOperationException, "0A000", "No SQL type holds Arrow's {type}."),
    "CANNOT_CONVERT_ARROW_DATA": Condition(
        e.PySparkValueError, "22000", "Arrow data of type {source} does not convert to {target}: {cause}."
    ),
}
