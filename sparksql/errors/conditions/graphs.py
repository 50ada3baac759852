"""Conditions of graphs."""

from sparksql.errors import exceptions as e
from sparksql.errors.catalog import Condition

CONDITIONS = {
    "INVALID_GRAPH": Condition(e.PySparkValueError, "22023", "This graph cannot be used: {problem}."),
    "INVALID_MOTIF": Condition(e.PySparkValueError, "42601", "In the motif, `{term}` {problem}."),
}
