"""Conditions of EXECUTE IMMEDIATE and of scripts."""

from sparksql.errors import exceptions as e
from sparksql.errors.catalog import Condition

_VARIABLE, _HANDLER = "INVALID_VARIABLE_DECLARATION", "INVALID_HANDLER_DECLARATION"

_OF_ANALYSIS = {
    "EXEC_IMMEDIATE_DUPLICATE_ARGUMENT_ALIASES": ("42701", "Two values of USING are named `{name}`."),
    "INVALID_BOOLEAN_STATEMENT": ("22546", "A condition must be BOOLEAN, not {type}."),
    "INVALID_EXPR_TYPE_FOR_QUERY_EXECUTE_IMMEDIATE": ("42K09", "EXECUTE IMMEDIATE takes a STRING, not {type}."),
    "INVALID_STATEMENT_FOR_EXECUTE_INTO": ("07501", "With INTO, the statement must be a query."),
    "NULL_QUERY_STRING_EXECUTE_IMMEDIATE": ("22004", "The statement to execute is NULL."),
    "SQL_SCRIPT_IN_EXECUTE_IMMEDIATE": ("07501", "EXECUTE IMMEDIATE runs one statement, not a script."),
    "UNSUPPORTED_EXPR_FOR_PARAMETER": ("42K0E", "EXECUTE IMMEDIATE takes only constants and variables."),
    f"{_VARIABLE}.QUALIFIED_LOCAL_VARIABLE": ("42K0M", "Declare the variable `{name}` without a qualifier."),
    f"{_VARIABLE}.REPLACE_LOCAL_VARIABLE": ("42K0M", "A script cannot use DECLARE OR REPLACE."),
    "UNSUPPORTED_FEATURE.SQL_SCRIPTING_DROP_TEMPORARY_VARIABLE": (
        "0A000",
        "A script can drop a variable only through EXECUTE IMMEDIATE.",
    ),
}
_OF_PARSING = {
    "DUPLICATE_EXCEPTION_HANDLER.CONDITION": ("42734", "The block has two handlers for {name}."),
    "DUPLICATE_EXCEPTION_HANDLER.SQLSTATE": ("42734", "The block has two handlers for SQLSTATE {name}."),
    "END_LABEL_WITHOUT_BEGIN_LABEL": ("42K0L", "The label `{name}` ends a statement that has none."),
    f"{_HANDLER}.CONDITION_NOT_FOUND": ("42K0Q", "sparksql raises no condition named {name}."),
    f"{_HANDLER}.WRONG_PLACE_OF_DECLARATION": ("42K0Q", "Handlers come after a block's variables, before the rest."),
    "INVALID_LABEL_USAGE.DOES_NOT_EXIST": ("42K0L", "No statement around this one has the label `{name}`."),
    "INVALID_LABEL_USAGE.ITERATE_IN_COMPOUND": ("42K0L", "ITERATE needs a loop, and `{name}` is a block."),
    "INVALID_SQLSTATE": ("428B3", "'{name}' is not the SQLSTATE of an error."),
    f"{_VARIABLE}.NOT_ALLOWED_IN_SCOPE": ("42K0M", "A variable can be declared only directly after BEGIN."),
    f"{_VARIABLE}.ONLY_AT_BEGINNING": ("42K0M", "Variables come before a block's other statements."),
    "LABEL_OR_FOR_VARIABLE_ALREADY_EXISTS": ("42K0L", "A statement around this one is named `{name}` too."),
    "LABEL_OR_FOR_VARIABLE_NAME_FORBIDDEN": ("42K0L", "`{name}` is kept for the session's variables."),
    "LABELS_MISMATCH": ("42K0L", "The statement starts with the label `{first}` and ends with `{name}`."),
    "UNSUPPORTED_FEATURE.CLAUSE_WITH_PIPE_OPERATORS": ("0A000", "{clause} is no pipe operator. Put it after SELECT."),
}

CONDITIONS = {
    **{name: Condition(e.AnalysisException, *rest) for name, rest in _OF_ANALYSIS.items()},
    **{name: Condition(e.ParseException, *rest) for name, rest in _OF_PARSING.items()},
}
