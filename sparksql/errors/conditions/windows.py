"""Conditions of window functions."""

from sparksql.errors import exceptions as e
from sparksql.errors.catalog import Condition

_FRAME_FAULTS = {
    "RANGE_FRAME_INVALID_TYPE": "has an offset of type {type}, which cannot be added to a sort key of type {key}",
    "RANGE_FRAME_MULTI_ORDER": "has an offset, so its window must be ordered by just one key",
    "RANGE_FRAME_WITHOUT_ORDER": "needs an ORDER BY in its window",
    "SPECIFIED_WINDOW_FRAME_DIFF_TYPES": "has offsets of two different types",
    "SPECIFIED_WINDOW_FRAME_INVALID_BOUND": "is unbounded at the wrong end",
    "SPECIFIED_WINDOW_FRAME_UNACCEPTED_TYPE": "has an offset of type {type}, where it needs {expected}",
    "SPECIFIED_WINDOW_FRAME_WITHOUT_FOLDABLE": "has an offset that is not a constant",
    "SPECIFIED_WINDOW_FRAME_WRONG_COMPARISON": "starts after it ends",
}
_SYNTAX_FAULTS = {
    "INVALID_WINDOW_FRAME_BOUND": "The offset of a frame must be a constant, with no column or function in it.",
    "INVALID_WINDOW_REFERENCE": "The window {name} is itself only another name for a window.",
    "REPETITIVE_WINDOW_DEFINITION": "The WINDOW clause defines {name} twice.",
    "UNRESOLVED_WINDOW_REFERENCE": "This WINDOW clause defines no window named {name}.",
}
_ANALYSIS_FAULTS = {
    "DISTINCT_WINDOW_FUNCTION_UNSUPPORTED": (
        "0A000",
        "{name} cannot take DISTINCT over a window. To count distinct values, use size(collect_set(...) OVER ...).",
    ),
    "EXPRESSION_TYPE_IS_NOT_ORDERABLE": ("42822", "A window cannot be partitioned by a value of type {type}."),
    "INVALID_AGGREGATE_FILTER.CONTAINS_WINDOW_FUNCTION": ("42903", "The FILTER of {call} holds a window function."),
    "INVALID_BOUNDARY.END": ("22003", "A frame cannot end {value} rows from the current one."),
    "INVALID_BOUNDARY.START": ("22003", "A frame cannot start {value} rows from the current one."),
    "INVALID_WINDOW_SPEC_FOR_AGGREGATION_FUNC": ("42601", "The window of {name} can have no ORDER BY and no frame."),
    "MISSING_WINDOW_SPECIFICATION": ("42P20", "No WINDOW clause defines the window {name}."),
    "QUALIFY_AGGREGATE_NOT_ALLOWED": (
        "42903",
        "QUALIFY cannot hold the aggregate {call}. Give it an alias in the select list, and use that.",
    ),
    "QUALIFY_REQUIRES_WINDOW_FUNCTION": ("42903", "QUALIFY needs a window function, in it or in the select list."),
    "UNSUPPORTED_EXPR_FOR_WINDOW": (
        "42P20",
        "{call} is neither an aggregate nor a window function, so it takes no OVER.",
    ),
    "UNSUPPORTED_FEATURE.LATERAL_COLUMN_ALIAS_IN_AGGREGATE_WITH_WINDOW_AND_HAVING": (
        "0A000",
        "A select list with a window function and HAVING cannot use its own aliases.",
    ),
    "UNSUPPORTED_FEATURE.LATERAL_COLUMN_ALIAS_IN_WINDOW": (
        "0A000",
        "A window function cannot use an alias from its own select list.",
    ),
    "WINDOW_FUNCTION_FRAME_NOT_ORDERED": ("42601", "{name} needs an ORDER BY in its window."),
    "WINDOW_FUNCTION_INSIDE_AGGREGATE": (None, "{call} holds a window function. Compute that in a subquery."),
    "WINDOW_FUNCTION_NOT_ALLOWED_IN_CLAUSE": (
        "42601",
        "{clause} cannot hold a window function. Use QUALIFY, or compute it as a column first.",
    ),
    "WINDOW_FUNCTION_TAKES_NO_FRAME": (None, "The window of {name} cannot have a frame."),
    "WINDOW_FUNCTION_TAKES_ONE_FRAME": (None, "The only frame that {name} takes is {frame}."),
    "WINDOW_FUNCTION_WITHOUT_OVER_CLAUSE": ("42601", "{name} is a window function, and needs OVER."),
}

CONDITIONS = {
    **{
        f"DATATYPE_MISMATCH.{name}": Condition(e.AnalysisException, "42K09", f"The frame {{frame}} {text}.")
        for name, text in _FRAME_FAULTS.items()
    },
    **{
        f"INVALID_SQL_SYNTAX.{name}": Condition(e.ParseException, "42000", text)
        for name, text in _SYNTAX_FAULTS.items()
    },
    **{name: Condition(e.AnalysisException, state, text) for name, (state, text) in _ANALYSIS_FAULTS.items()},
}
