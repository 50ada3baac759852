"""Conditions of generators, lateral joins, pivots, samples, hints, recursion and pipe syntax."""

from sparksql.errors import exceptions as e
from sparksql.errors.catalog import Condition

_OF_ANALYSIS = {
    "UNSUPPORTED_GENERATOR.NESTED_IN_EXPRESSIONS": ("42K0E", "`{name}` gives rows, so it cannot be part of a value."),
    "UNSUPPORTED_GENERATOR.OUTSIDE_SELECT": ("42K0E", "`{name}` gives rows, so it cannot stand in {clause}."),
    "UNSUPPORTED_GENERATOR.MULTI_GENERATOR": ("42K0E", "A select list that aggregates can have only one generator."),
    "UNSUPPORTED_GENERATOR.NOT_GENERATOR": ("42K0E", "LATERAL VIEW needs a function that gives rows, not `{name}`."),
    "UDTF_ALIAS_NUMBER_MISMATCH": ("42802", "{given} names were given for the columns {columns} of `{name}`."),
    "MULTI_ALIAS_WITHOUT_GENERATOR": ("42K0E", "Only a generator such as `explode` takes a list of names."),
    "DATATYPE_MISMATCH.STACK_COLUMN_DIFF_TYPES": ("42K09", "Column {column} of `stack` mixes the types {types}."),
    "UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.NON_DETERMINISTIC_LATERAL_SUBQUERIES": (
        "0A000",
        "A lateral subquery or its join condition cannot change from run to run, unless the left side is one row.",
    ),
    "UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.UNSUPPORTED_CORRELATED_REFERENCE_DATA_TYPE": (
        "0A000",
        "This subquery cannot look its own columns up in a map of the query around it. Use a join.",
    ),
    "INCOMPARABLE_PIVOT_COLUMN": ("42818", "The pivot column is {type}, whose values cannot be compared."),
    "NON_LITERAL_PIVOT_VALUES": ("42K08", "The pivot value {value} is not a constant."),
    "PIVOT_VALUE_DATA_TYPE_MISMATCH": ("42K09", "The pivot value {value} cannot be cast to {type}."),
    "PIVOT_WITHOUT_AGGREGATE": ("42803", "{value} reads a column outside an aggregate, which PIVOT does not allow."),
    "TOO_MANY_PIVOT_VALUES": (
        "54000",
        "The pivot column has more than {limit} distinct values. List those you want, or raise {setting}.",
    ),
    "UNPIVOT_REQUIRES_ATTRIBUTES": ("42K0A", "To unpivot {value}, which is no plain column, list both ids and values."),
    "UNPIVOT_REQUIRES_VALUE_COLUMNS": ("42K0A", "There is no column to unpivot."),
    "UNPIVOT_VALUE_DATA_TYPE_MISMATCH": ("42K09", "The columns to unpivot have no common type: {types}."),
    "UNPIVOT_VALUE_SIZE_MISMATCH": ("428C4", "Each set of columns to unpivot must have {count}, one for each name."),
    "INVALID_HINT_PARAMETER": ("42000", "The hint {hint} takes {expected}."),
    "INVALID_RECURSIVE_CTE": (
        "42836",
        "{name} can read itself only after a UNION ALL, and the query before that must not.",
    ),
    "UNION_NOT_SUPPORTED_IN_RECURSIVE_CTE": ("42836", "The recursive query {name} needs UNION ALL, not UNION."),
    "INVALID_RECURSIVE_REFERENCE.PLACE": (
        "42836",
        "{name} cannot read itself under an aggregate, a window or a sort, on the optional side of an outer join, "
        "or on the right of a semi or anti join.",
    ),
    "CANNOT_MERGE_INCOMPATIBLE_DATA_TYPE": (
        "42825",
        "A column starts as {left}, which cannot hold the {right} of later levels. Cast it in the first query.",
    ),
    "PIPE_OPERATOR_CONTAINS_AGGREGATE_FUNCTION": ("0A000", "|> {operator} cannot aggregate. Use |> AGGREGATE."),
    "PIPE_OPERATOR_AGGREGATE_EXPRESSION_CONTAINS_NO_AGGREGATE_FUNCTION": (
        "0A000",
        "Each item of |> AGGREGATE needs an aggregate. List keys after GROUP BY alone.",
    ),
}

_OF_PARSING = {
    "INVALID_LATERAL_JOIN_TYPE": ("42613", "A lateral join can be INNER, CROSS or LEFT, but not {kind}."),
    "UNSUPPORTED_FEATURE.LATERAL_JOIN_USING": ("0A000", "A lateral join takes ON, not USING."),
    "INVALID_SQL_SYNTAX.LATERAL_WITHOUT_SUBQUERY_OR_TABLE_VALUED_FUNC": (
        "42000",
        "LATERAL goes before a subquery or a table function.",
    ),
    "INVALID_TABLESAMPLE_FRACTION": ("22023", "A sample takes from 0 to 100 percent of the rows, not {percent}."),
    "INVALID_SQL_SYNTAX.TABLESAMPLE_SIZE": ("42000", "TABLESAMPLE takes `n PERCENT`, `n ROWS` or `BUCKET n OUT OF m`."),
    "INVALID_SQL_SYNTAX.RECURSION_LEVEL_WITHOUT_RECURSIVE": ("42000", "MAX RECURSION LEVEL needs WITH RECURSIVE."),
    "INVALID_SQL_SYNTAX.PIPE_OPERATOR": ("42000", "|> {operator} takes {expected}."),
    "MULTIPLE_QUERY_RESULT_CLAUSES_WITH_PIPE_OPERATORS": ("42000", "Each of these clauses needs a |> of its own."),
    "UNSUPPORTED_FEATURE.PIPE_OPERATOR_AGGREGATE_UNSUPPORTED_CASE": ("0A000", "|> AGGREGATE cannot group by {kind}."),
}

CONDITIONS = {
    **{name: Condition(e.AnalysisException, *rest) for name, rest in _OF_ANALYSIS.items()},
    **{name: Condition(e.ParseException, *rest) for name, rest in _OF_PARSING.items()},
    "UNSUPPORTED_FEATURE.PIVOT_AFTER_GROUP_BY": Condition(
        e.UnsupportedOperationException, "0A000", "`pivot` can follow only `groupBy`, and only once."
    ),
    "RECURSION_LEVEL_LIMIT_EXCEEDED": Condition(
        e.SparkException,
        "42836",
        "The recursion goes on after {limit} levels. If it does end, raise {setting} or give MAX RECURSION LEVEL.",
    ),
    "RECURSION_ROW_LIMIT_EXCEEDED": Condition(
        e.SparkException,
        "42836",
        "The recursion has given more than {limit} rows. If it does end, raise {setting} or add LIMIT ALL.",
    ),
}
