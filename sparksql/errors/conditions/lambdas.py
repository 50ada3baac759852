"""Conditions of lambdas and of the functions that take them."""

from sparksql.errors import exceptions as e
from sparksql.errors.catalog import Condition

CONDITIONS = {
    "INVALID_LAMBDA_FUNCTION_CALL.NON_HIGHER_ORDER_FUNCTION": Condition(
        e.AnalysisException, "42K0D", "`{function}` takes no lambda. Only functions such as `transform` do."
    ),
    "INVALID_LAMBDA_FUNCTION_CALL.PARAMETER_DOES_NOT_ACCEPT_LAMBDA_FUNCTION": Condition(
        e.AnalysisException, "42K0D", "A lambda stands where a value must. Only functions such as `transform` take one."
    ),
    "INVALID_LAMBDA_FUNCTION_CALL.DUPLICATE_ARG_NAMES": Condition(
        e.AnalysisException, "42K0D", "The parameters of a lambda need different names, but are: {names}."
    ),
    "INVALID_LAMBDA_FUNCTION_CALL.NUM_ARGS_MISMATCH": Condition(
        e.AnalysisException, "42K0D", "This lambda has {actual} parameters, but is given {expected} values."
    ),
    "LAMBDA_VARIABLE_OUT_OF_SCOPE": Condition(
        e.AnalysisException, "42K0D", "An aggregate or a window function cannot read the lambda's parameter {name}."
    ),
    "UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.HIGHER_ORDER_FUNCTION": Condition(
        e.AnalysisException,
        "0A000",
        "A function that takes a lambda cannot hold a subquery. Select the subquery's value as a column first.",
    ),
    "DATATYPE_MISMATCH.UNEXPECTED_RETURN_TYPE": Condition(
        e.AnalysisException, "42K09", "A comparator must give an INT, but this one gives {actual}."
    ),
    "DATATYPE_MISMATCH.MAP_ZIP_WITH_DIFF_TYPES": Condition(
        e.AnalysisException, "42K09", "`{function}` cannot combine keys of these types: {types}."
    ),
    "COMPARATOR_RETURNS_NULL": Condition(
        e.SparkException, "22004", "The comparator gave NULL. It must order every pair of elements, NULLs included."
    ),
    "HIGHER_ORDER_FUNCTION_SHOULD_RETURN_COLUMN": Condition(
        e.PySparkValueError, None, "The function `{name}` must return a Column, but returned a value of type {type}."
    ),
    "UNSUPPORTED_PARAM_TYPE_FOR_HIGHER_ORDER_FUNCTION": Condition(
        e.PySparkValueError, None, "The function `{name}` may have only positional parameters."
    ),
    "WRONG_NUM_ARGS_FOR_HIGHER_ORDER_FUNCTION": Condition(
        e.PySparkValueError, None, "The function `{name}` must have one to three parameters, but has {count}."
    ),
}
