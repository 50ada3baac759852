"""Conditions of named arguments, session variables, IDENTIFIER and functions written in SQL."""

from sparksql.errors import exceptions as e
from sparksql.errors.catalog import Condition

_DEFINED = "USER_DEFINED_FUNCTIONS"

_OF_ANALYSIS = {
    "NAMED_PARAMETERS_NOT_SUPPORTED": ("4274K", "`{function}` takes its arguments only by position."),
    "UNEXPECTED_POSITIONAL_ARGUMENT": ("4274K", "After a named argument of `{function}`, all need names."),
    "UNRECOGNIZED_PARAMETER_NAME": ("4274K", "`{function}` has no parameter {name}. The nearest names: {near}."),
    "REQUIRED_PARAMETER_NOT_FOUND": ("4274K", "`{function}` needs a value for {name}."),
    "DUPLICATE_ROUTINE_PARAMETER_ASSIGNMENT.BOTH_POSITIONAL_AND_NAMED": (
        "4274K",
        "`{function}` is given {name} both by position and by name.",
    ),
    "DUPLICATE_ROUTINE_PARAMETER_ASSIGNMENT.DOUBLE_NAMED_ARGUMENT_REFERENCE": (
        "4274K",
        "`{function}` is given {name} twice.",
    ),
    "ROUTINE_NOT_FOUND": ("42883", "There is no function named `{name}`."),
    "ROUTINE_ALREADY_EXISTS": ("42723", "The function `{name}` exists already. Use CREATE OR REPLACE."),
    "NOT_A_TABLE_FUNCTION": ("42887", "{name} gives a value, not a table, so it cannot stand in FROM."),
    "NOT_A_SCALAR_FUNCTION": ("42887", "{name} gives a table, so it can stand only in FROM."),
    "UNSUPPORTED_SQL_UDF_USAGE": ("0A000", "The SQL function {name} cannot be called in {clause}. Select it first."),
    "CYCLIC_FUNCTION_REFERENCE": ("42887", "The function `{name}` would call itself."),
    "DUPLICATE_ROUTINE_PARAMETER_NAMES": ("42734", "Two parameters are named {name}."),
    "DUPLICATE_ROUTINE_RETURNS_COLUMNS": ("42711", "Two columns of the function's result are named {name}."),
    "INVALID_SQL_FUNCTION_DATA_ACCESS": ("42K0E", "`{name}` reads a table or view, so it is not CONTAINS SQL."),
    f"{_DEFINED}.CANNOT_CONTAIN_COMPLEX_FUNCTIONS": ("42601", "A function's body can use {call} only in a query."),
    f"{_DEFINED}.NOT_A_VALID_DEFAULT_EXPRESSION": ("42601", "The default of `{name}` cannot hold a subquery."),
    f"{_DEFINED}.NOT_A_VALID_DEFAULT_PARAMETER_POSITION": ("42601", "{name} needs a default, like the one before it."),
    f"{_DEFINED}.RETURN_COLUMN_COUNT_MISMATCH": ("42601", "RETURNS lists {expected} columns; the query has {actual}."),
    f"{_DEFINED}.SQL_TABLE_UDF_MISSING_COLUMN_NAMES": ("42601", "Name each column, in RETURNS TABLE or in the query."),
    f"{_DEFINED}.SQL_TABLE_UDF_BODY_MUST_BE_A_QUERY": ("42601", "A function that RETURNS TABLE must return a query."),
    "UNSUPPORTED_CHAR_OR_VARCHAR_AS_STRING": ("0A000", "CHAR and VARCHAR are only for tables. Use STRING."),
    "VARIABLE_ALREADY_EXISTS": ("42723", "The variable `{name}` exists already. Use DECLARE OR REPLACE."),
    "VARIABLE_NOT_FOUND": ("42883", "There is no variable named `{name}` to drop."),
    "UNRESOLVED_VARIABLE": ("42883", "`{name}` names no variable of this session."),
    "DUPLICATE_ASSIGNMENTS": ("42701", "The variable `{name}` is given two values."),
    "INVALID_DEFAULT_VALUE.SUBQUERY_EXPRESSION": ("42623", "A variable's default cannot hold a subquery. Use SET VAR."),
    "UNSUPPORTED_FEATURE.SET_VARIABLE_USING_SET": ("0A000", "`{name}` is a variable, so change it with SET VAR."),
    "NOT_A_CONSTANT_STRING.NOT_CONSTANT": ("42601", "IDENTIFIER takes a constant, a parameter or a variable."),
    "NOT_A_CONSTANT_STRING.WRONG_TYPE": ("42601", "IDENTIFIER takes a string, not {type}."),
    "NOT_A_CONSTANT_STRING.NULL": ("42601", "IDENTIFIER was given NULL."),
}

_OF_PARSING = {
    "DUPLICATE_CLAUSES": ("42614", "{clause} is given twice."),
    f"{_DEFINED}.NOT_NULL_ON_FUNCTION_PARAMETERS": ("42601", "A function's parameters and results may always be NULL."),
    "INVALID_SQL_SYNTAX.CREATE_FUNC_WITH_GENERATED_COLUMNS_AS_PARAMETERS": ("42000", "A parameter is never GENERATED."),
    "INVALID_SQL_SYNTAX.CREATE_FUNC_WITH_COLUMN_CONSTRAINTS": ("42000", "A parameter takes no constraint."),
    "INVALID_SQL_SYNTAX.CREATE_TEMP_FUNC_WITH_IF_NOT_EXISTS": ("42000", "TEMPORARY does not go with IF NOT EXISTS."),
    "INVALID_SQL_SYNTAX.CREATE_ROUTINE_WITH_IF_NOT_EXISTS_AND_REPLACE": (
        "42000",
        "OR REPLACE does not go with IF NOT EXISTS.",
    ),
    "INVALID_SQL_SYNTAX.VARIABLE_TYPE_OR_DEFAULT_REQUIRED": ("42000", "A variable needs a type or a default."),
}

CONDITIONS = {
    **{name: Condition(e.AnalysisException, *rest) for name, rest in _OF_ANALYSIS.items()},
    **{name: Condition(e.ParseException, *rest) for name, rest in _OF_PARSING.items()},
    "ROW_SUBQUERY_TOO_MANY_ROWS": Condition(e.SparkException, "21000", "The query of SET VAR gives more than one row."),
}
