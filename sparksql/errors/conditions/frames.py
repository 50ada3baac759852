"""Conditions of DataFrame methods, observations, plots and test assertions."""

from sparksql.errors import exceptions as e
from sparksql.errors.catalog import Condition

_RESHAPING = {
    "DATATYPE_MISMATCH.CANNOT_DROP_ALL_FIELDS": Condition(
        e.AnalysisException, "42K09", "`dropFields` must leave the struct at least one field."
    ),
    "TRANSPOSE_INVALID_INDEX_COLUMN": Condition(
        e.AnalysisException, "42804", "The index of `transpose` must be a column that is not nested."
    ),
    "TRANSPOSE_NO_LEAST_COMMON_TYPE": Condition(
        e.AnalysisException, "42K09", "`transpose` needs one type for all columns but the index, which are {types}."
    ),
    "TRANSPOSE_EXCEED_ROW_LIMIT": Condition(
        e.AnalysisException, "54006", "`transpose` takes at most {limit} rows. The setting {setting} raises the limit."
    ),
    "ZIP_PLANS_NOT_MERGEABLE": Condition(
        e.AnalysisException, "42K03", "`zip` needs two DataFrames that only select from the same rows. Use a join."
    ),
    "NULLABLE_COLUMN_OR_FIELD": Condition(e.AnalysisException, "42000", "{name} is nullable, but must not be."),
    "AMBIGUOUS_COLUMN_OR_FIELD": Condition(e.AnalysisException, "42702", "{count} columns or fields match {name}."),
    "INVALID_COLUMN_OR_FIELD_DATA_TYPE": Condition(
        e.AnalysisException, "42000", "{name} is {source}, which becomes {target} only by a cast."
    ),
    "NEAREST_BY_JOIN.NUM_RESULTS_OUT_OF_RANGE": Condition(
        e.AnalysisException, "42604", "`numResults` must be from 1 to {most}, not {value}."
    ),
    "NEAREST_BY_JOIN.UNSUPPORTED_MODE": Condition(
        e.AnalysisException, "42604", "`mode` is approx or exact, not '{value}'."
    ),
    "NEAREST_BY_JOIN.UNSUPPORTED_DIRECTION": Condition(
        e.AnalysisException, "42604", "`direction` is distance or similarity, not '{value}'."
    ),
    "NEAREST_BY_JOIN.UNSUPPORTED_JOIN_TYPE": Condition(
        e.AnalysisException, "42604", "`joinType` is inner or leftouter, not '{value}'."
    ),
    "VALUE_NOT_POSITIVE": Condition(e.PySparkValueError, None, "`{name}` must be above zero, not {value}."),
}

_OBSERVING = {
    "VALUE_NOT_NON_EMPTY_STR": Condition(e.PySparkValueError, None, "`{name}` cannot be empty."),
    "NO_OBSERVE_BEFORE_GET": Condition(e.PySparkAssertionError, None, "Give the Observation to `df.observe` first."),
    "REUSE_OBSERVATION": Condition(e.PySparkAssertionError, None, "This Observation is in use. Make a new one."),
    **{
        f"INVALID_OBSERVED_METRICS.{detail}": Condition(e.AnalysisException, "42K0E", f"A metric cannot {fault}.")
        for detail, fault in {
            "AGGREGATE_EXPRESSION_WITH_DISTINCT_UNSUPPORTED": "use DISTINCT",
            "NESTED_AGGREGATES_UNSUPPORTED": "have one aggregate inside another",
            "NON_AGGREGATE_FUNC_ARG_IS_ATTRIBUTE": "read a column outside an aggregate",
            "WINDOW_EXPRESSIONS_UNSUPPORTED": "use a window",
        }.items()
    },
}

_ELSEWHERE = {
    "JVM_ATTRIBUTE_NOT_SUPPORTED": Condition(
        e.PySparkAttributeError, None, "sparksql has no JVM, and so no `{name}`. {advice}"
    ),
    "ONLY_SUPPORTED_WITH_SPARK_CONNECT": Condition(
        e.PySparkRuntimeError, "0A000", "`{name}` belongs to Spark Connect. sparksql runs in this process."
    ),
}

_TESTING = {
    "DIFFERENT_SCHEMA": Condition(e.PySparkAssertionError, None, "The schemas differ (- actual, + expected):\n{diff}"),
    "DIFFERENT_ROWS": Condition(
        e.PySparkAssertionError, None, "{count} of {total} rows differ (- actual, + expected):\n{diff}"
    ),
    "INVALID_TYPE_DF_EQUALITY_ARG": Condition(
        e.PySparkAssertionError, None, "`{name}` must be a DataFrame or a list of rows, not {actual}."
    ),
}

_PLOTS = {
    "UNSUPPORTED_PLOT_BACKEND": Condition(e.PySparkValueError, None, "Plots are drawn by plotly, not by {backend}."),
    "UNSUPPORTED_PLOT_KIND": Condition(e.PySparkValueError, None, "There is no plot '{kind}'. Use one of {known}."),
    "PLOT_INVALID_TYPE_COLUMN": Condition(e.PySparkTypeError, None, "`{name}` is not a numeric column."),
}

CONDITIONS = _RESHAPING | _OBSERVING | _ELSEWHERE | _TESTING | _PLOTS
