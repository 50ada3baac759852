"""Conditions of aggregate functions."""

from sparksql.errors import exceptions as e
from sparksql.errors.catalog import Condition

CONDITIONS = {
    "INVALID_WITHIN_GROUP_EXPRESSION.DISTINCT_UNSUPPORTED": Condition(
        e.AnalysisException, "42K0K", "`{function}` does not take DISTINCT."
    ),
    "INVALID_WITHIN_GROUP_EXPRESSION.WITHIN_GROUP_MISSING": Condition(
        e.AnalysisException,
        "42K0K",
        "`{function}` takes its values from WITHIN GROUP (ORDER BY ...), which is missing.",
    ),
    "INVALID_WITHIN_GROUP_EXPRESSION.WRONG_NUM_ORDERINGS": Condition(
        e.AnalysisException,
        "42K0K",
        "With these arguments, the number of keys in WITHIN GROUP of `{function}` must be {count}.",
    ),
    "INVALID_WITHIN_GROUP_EXPRESSION.MISMATCH_WITH_DISTINCT_INPUT": Condition(
        e.AnalysisException, "42K0K", "With DISTINCT, WITHIN GROUP can order only by the values that are joined."
    ),
    "INVALID_WITHIN_GROUP_EXPRESSION.MISMATCH_WITH_DISTINCT_INPUT_UNSAFE_CAST": Condition(
        e.AnalysisException, "42K0K", "With DISTINCT, WITHIN GROUP cannot order by a {type}. Order by its text instead."
    ),
    "DATATYPE_MISMATCH.UNSUPPORTED_INPUT_TYPE": Condition(
        e.AnalysisException, "42K09", "`{function}` does not take values of type {type}."
    ),
    "NEGATIVE_VALUES_IN_FREQUENCY_EXPRESSION": Condition(
        e.IllegalArgumentException, "22003", "A frequency cannot be negative, but one is {value}."
    ),
    "DEVIATION_NOT_A_LITERAL": Condition(
        e.AnalysisException, "42K08", "`rsd` of `approx_count_distinct` must be a literal fraction, such as 0.05."
    ),
    "INVALID_BITMAP_POSITION": Condition(
        e.ArrayIndexOutOfBoundsException, "22003", "A bitmap of {bits} bits has no position {position}."
    ),
    "VECTOR_DIMENSION_MISMATCH": Condition(
        e.SparkRuntimeException, "22000", "Vectors must have one length, but these have {left} and {right} elements."
    ),
    "UNRECOGNIZED_STATISTIC": Condition(
        e.IllegalArgumentException,
        "42704",
        "'{name}' is not a statistic. Give count, count_distinct, approx_count_distinct, mean, stddev, min, max, or a"
        " percentile from 0% to 100%.",
    ),
    "COLUMN_NOT_NUMERIC": Condition(
        e.IllegalArgumentException, "42K09", "The column `{name}` must be numeric, but is {type}."
    ),
    "APPROX_TOP_K_NULL_ARG": Condition(e.SparkRuntimeException, "22004", "`{name}` of `approx_top_k` cannot be NULL."),
    "APPROX_TOP_K_NON_POSITIVE_ARG": Condition(
        e.SparkRuntimeException, "22023", "`{name}` of `approx_top_k` must be positive."
    ),
    "APPROX_TOP_K_MAX_ITEMS_TRACKED_EXCEEDS_LIMIT": Condition(
        e.SparkRuntimeException, "22023", "`maxItemsTracked` of `approx_top_k` can be {limit} at most."
    ),
    "APPROX_TOP_K_MAX_ITEMS_TRACKED_LESS_THAN_K": Condition(
        e.SparkRuntimeException, "22023", "`maxItemsTracked` of `approx_top_k` cannot be less than `k`."
    ),
}
