"""Conditions of time windows and counters."""

from sparksql.errors import exceptions as e
from sparksql.errors.catalog import Condition

CONDITIONS = {
    "CANNOT_PARSE_INTERVAL": Condition(e.AnalysisException, "22006", "{text!r} is no duration such as '5 minutes'."),
    "COUNTER_DIFF_NEGATIVE_COUNTER_VALUE": Condition(
        e.SparkRuntimeException, "22003", "counter_diff found a counter below 0."
    ),
    "COUNTER_DIFF_START_TIME_DECREASED": Condition(
        e.SparkRuntimeException, "22023", "counter_diff found a start time before that of the previous row."
    ),
    "DATATYPE_MISMATCH.PARAMETER_CONSTRAINT_VIOLATION": Condition(e.AnalysisException, "42K09", "{problem}."),
    "INVALID_TIME_WINDOW": Condition(e.AnalysisException, "42K09", "{problem}."),
    "PARTITION_TRANSFORM_EXPRESSION_NOT_IN_PARTITIONED_BY": Condition(
        e.AnalysisException, "42S23", "{name} says how a table is partitioned, and has no value in a query."
    ),
    "TIME_WINDOW_IN_MONTHS": Condition(
        e.IllegalArgumentException, "42K09", "A window cannot last {text!r}, since months differ in length. Use days."
    ),
}
