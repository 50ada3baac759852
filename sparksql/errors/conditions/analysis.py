"""Conditions of resolving names, and of the rules that a query must keep."""

from sparksql.errors import exceptions as e
from sparksql.errors.catalog import Condition

_SUBQUERY = "UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY"
_OTHER_FRAME = "The column {name} belongs to a DataFrame that this one is not made from, or has been left out since."

_NAMES = {
    "TABLE_OR_VIEW_NOT_FOUND": ("42P01", "There is no table or view named {name}.{suggestion}"),
    "UNRESOLVED_COLUMN.WITH_SUGGESTION": (
        "42703",
        "There is no column named {objectName} here. The nearest names: {proposal}.",
    ),
    "UNRESOLVED_COLUMN.WITHOUT_SUGGESTION": ("42703", "There is no column named {objectName} here, nor any other."),
    "UNRESOLVED_COLUMN_AMONG_FIELD_NAMES": ("42703", "There is no column named {name}. The nearest names: {near}."),
    "UNRESOLVED_USING_COLUMN_FOR_JOIN": (
        "42703",
        "The {side} side of the join has no column {name} to join on. The nearest names: {near}.",
    ),
    "AMBIGUOUS_REFERENCE": ("42704", "{name} could be any of {candidates}."),
    "AMBIGUOUS_COLUMN_REFERENCE": (
        "42702",
        "Both sides of a self-join have this DataFrame's column {name}. "
        "Name the sides with `alias`, and write the column as col('side.name').",
    ),
    "AMBIGUOUS_LATERAL_COLUMN_ALIAS": ("42702", "{count} earlier items of the select list are named {name}."),
    "MISSING_ATTRIBUTES.RESOLVED_ATTRIBUTE_MISSING_FROM_INPUT": ("XX000", _OTHER_FRAME),
    "MISSING_ATTRIBUTES.RESOLVED_ATTRIBUTE_APPEAR_IN_OPERATION": (
        "XX000",
        _OTHER_FRAME + " The column of that name here is another one; `col` finds it by name.",
    ),
    "COLUMN_ALREADY_EXISTS": ("42711", "Two columns are named {name}."),
    "DUPLICATED_CTE_NAMES": ("42602", "WITH defines {name} twice."),
    "UNBOUND_SQL_PARAMETER": ("42P02", "The parameter {name} was given no value."),
    "CANNOT_RESOLVE_STAR_EXPAND": ("42704", "{target} is neither a table nor a struct here. The columns: {columns}."),
    "INVALID_USAGE_OF_STAR_OR_REGEX": ("42000", "A star can stand only in a select list or as a function's argument."),
    "INVALID_USAGE_OF_STAR_WITH_TABLE_IDENTIFIER_IN_COUNT": (
        "42000",
        "Write count(*) in place of count({table}.*), or list the columns that must not be NULL.",
    ),
    "EXCEPT_OVERLAPPING_COLUMNS": ("42702", "The EXCEPT list names {name}, or a part of it, twice."),
    "EXCEPT_NESTED_COLUMN_INVALID_TYPE": ("428H2", "EXCEPT leaves out fields only of structs, but {name} is {type}."),
}

_GROUPING = {
    "MISSING_AGGREGATION": (
        "42803",
        "A group has no single value of {name}. Add it to GROUP BY, or put it inside an aggregate such as any_value.",
    ),
    "MISSING_GROUP_BY": ("42803", "The query aggregates all its rows, so they have no single {name}. Add a GROUP BY."),
    "NESTED_AGGREGATE_FUNCTION": ("42607", "{call} has an aggregate inside it. Compute that one in a subquery."),
    "AGGREGATE_FUNCTION_WITH_NONDETERMINISTIC_EXPRESSION": (
        "42845",
        "{call} aggregates a value that changes from run to run. Compute that value in a subquery.",
    ),
    "INVALID_AGGREGATE_FILTER.NOT_BOOLEAN": ("42903", "The filter of {call} is not a boolean."),
    "INVALID_AGGREGATE_FILTER.NON_DETERMINISTIC": ("42903", "The filter of {call} changes from run to run."),
    "INVALID_AGGREGATE_FILTER.CONTAINS_AGGREGATE": ("42903", "The filter of {call} holds an aggregate."),
    "INVALID_WHERE_CONDITION": ("42903", "WHERE tests single rows, so it cannot use {call}. Use HAVING for groups."),
    "GROUP_BY_AGGREGATE": ("42903", "GROUP BY cannot use {call}, which aggregates."),
    "GROUP_BY_POS_AGGREGATE": ("42903", "GROUP BY {position} points at an aggregate."),
    "GROUP_BY_POS_OUT_OF_RANGE": ("42805", "GROUP BY {position} points outside the select list, 1 to {count}."),
    "STAR_GROUP_BY_POS": ("0A000", "GROUP BY cannot use positions if the select list has a star."),
    "UNRESOLVED_ALL_IN_GROUP_BY": ("42803", "GROUP BY ALL finds no keys, as every item aggregates. List the keys."),
    "UNSUPPORTED_GROUPING_EXPRESSION": (
        "42K0E",
        "grouping and grouping_id work only on the result of GROUPING SETS, CUBE or ROLLUP.",
    ),
    "GROUPING_COLUMN_MISMATCH": ("42803", "The argument of grouping must be one of the keys: {keys}."),
    "GROUPING_ID_COLUMN_MISMATCH": ("42803", "grouping_id takes no arguments, or all the keys in order: {keys}."),
    "GROUPING_SIZE_LIMIT_EXCEEDED": ("54000", "Grouping sets can have at most {limit} keys."),
    "UNSUPPORTED_FEATURE.LATERAL_COLUMN_ALIAS_IN_AGGREGATE_FUNC": (
        "0A000",
        "The item {name} aggregates the alias of another item. Repeat that item's expression instead.",
    ),
    "UNSUPPORTED_FEATURE.LATERAL_COLUMN_ALIAS_IN_GROUP_BY": (
        "0A000",
        "The item {name} uses the alias of another item, so it cannot be a key of GROUP BY.",
    ),
}

_OPERATORS = {
    "QUERY_TOO_COMPLEX": ("54001", "The query {limit}, which is sparksql's limit."),
    "UNSUPPORTED_EXPR_FOR_OPERATOR": ("42K0E", "There is no place in {clause} for {expression}."),
    "DATATYPE_MISMATCH.FILTER_NOT_BOOLEAN": ("42K09", "A filter must be a boolean, but {filter} has the type {type}."),
    "JOIN_CONDITION_IS_NOT_BOOLEAN_TYPE": (
        "42K0E",
        "A join condition must be a boolean, but {filter} has the type {type}.",
    ),
    "INVALID_NON_DETERMINISTIC_EXPRESSIONS": ("42K0E", "{clause} cannot use a value that changes from run to run."),
    "ORDER_BY_POS_OUT_OF_RANGE": ("42805", "ORDER BY {position} points outside the select list, 1 to {count}."),
    "INVALID_LIMIT_LIKE_EXPRESSION.IS_UNFOLDABLE": ("42K0E", "{clause} must be a constant, but is {value}."),
    "INVALID_LIMIT_LIKE_EXPRESSION.DATA_TYPE": ("42K0E", "{clause} must be an INT, but {value} has the type {type}."),
    "INVALID_LIMIT_LIKE_EXPRESSION.IS_NULL": ("42K0E", "{clause} cannot be NULL."),
    "INVALID_LIMIT_LIKE_EXPRESSION.IS_NEGATIVE": ("42K0E", "{clause} cannot be negative, but is {value}."),
    "SUM_OF_LIMIT_AND_OFFSET_EXCEEDS_MAX_INT": ("22003", "LIMIT {limit} plus OFFSET {offset} does not fit an INT."),
    "NUM_COLUMNS_MISMATCH": (
        "42826",
        "The inputs of {operator} must be equally wide, but the first has {expected} columns and input {input} has "
        "{actual}.",
    ),
    "INCOMPATIBLE_COLUMN_TYPE": (
        "42825",
        "Column {position} of {operator} has the type {right} in input {input}, which does not go with {left}.",
    ),
    "UNSUPPORTED_FEATURE.SET_OPERATION_ON_MAP_TYPE": (
        "0A000",
        "Rows with maps cannot be compared for DISTINCT or a set operation, and {name} has the type {type}.",
    ),
    "ASSIGNMENT_ARITY_MISMATCH": ("42802", "{expected} names were given for {actual} columns."),
    "NUM_TABLE_VALUE_ALIASES_MISMATCH": ("42826", "{expected} names were given for a function's {actual} columns."),
    "INVALID_INLINE_TABLE.NUM_COLUMNS_MISMATCH": ("42000", "A row of VALUES has {actual} columns, not {expected}."),
    "INVALID_INLINE_TABLE.INCOMPATIBLE_TYPES_IN_INLINE_TABLE": (
        "42000",
        "Column {position} of VALUES mixes types that do not go together: {types}.",
    ),
    "INVALID_INLINE_TABLE.CANNOT_EVALUATE_EXPRESSION_IN_INLINE_TABLE": (
        "42000",
        "VALUES takes only constants, and {value} is not one.",
    ),
    "UNRESOLVABLE_TABLE_VALUED_FUNCTION": ("42883", "sparksql has no table function named {name}."),
    "UNEXPECTED_INPUT_TYPE": ("42K09", "Argument {position} of `{function}` must be {expected}, but is {value}."),
    "FAILED_FUNCTION_CALL": ("38000", "`{function}` cannot be called like this: {problem}."),
}

_SUBQUERIES = {
    "INVALID_SUBQUERY_EXPRESSION.SCALAR_SUBQUERY_RETURN_MORE_THAN_ONE_OUTPUT_COLUMN": (
        "42823",
        "A subquery that stands for one value must have one column, but has {count}.",
    ),
    "DATATYPE_MISMATCH.IN_SUBQUERY_LENGTH_MISMATCH": (
        "42K09",
        "IN has {left} values on its left, but its subquery has {right} columns.",
    ),
    "DATATYPE_MISMATCH.IN_SUBQUERY_DATA_TYPE_MISMATCH": (
        "42K09",
        "IN cannot compare a value of type {left} with its subquery's column of type {right}.",
    ),
    "SCALAR_SUBQUERY_IS_IN_GROUP_BY_OR_AGGREGATE_FUNCTION": (
        "0A000",
        "The subquery reads columns that are not keys. Add it to GROUP BY, or put it inside an aggregate.",
    ),
    f"{_SUBQUERY}.AGGREGATE_FUNCTION_MIXED_OUTER_LOCAL_REFERENCES": (
        "0A000",
        "{call} reads columns of both the subquery and the query around it.",
    ),
    f"{_SUBQUERY}.CORRELATED_REFERENCE": (
        "0A000",
        "A subquery cannot use the outer query's columns like this in {clause}.",
    ),
    f"{_SUBQUERY}.CORRELATED_COLUMN_NOT_FOUND": ("0A000", "The subquery reads an outer column that is not a key."),
    f"{_SUBQUERY}.UNSUPPORTED_IN_EXISTS_SUBQUERY": ("0A000", "{clause} cannot use IN or EXISTS with a subquery."),
    f"{_SUBQUERY}.UNSUPPORTED_CORRELATED_SCALAR_SUBQUERY": (
        "0A000",
        "A subquery in {clause} cannot read the outer query's columns. Put it in the select list.",
    ),
    f"{_SUBQUERY}.SCALAR_SUBQUERY_IN_VALUES": ("0A000", "VALUES cannot hold a subquery."),
}

CONDITIONS = {
    name: Condition(e.AnalysisException, sql_state, template)
    for name, (sql_state, template) in (_NAMES | _GROUPING | _OPERATORS | _SUBQUERIES).items()
}
