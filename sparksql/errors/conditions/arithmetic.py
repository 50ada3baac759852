"""Conditions that both kernels and generated code raise. Generated code can supply only constant values."""

from sparksql.errors import exceptions as e
from sparksql.errors.catalog import Condition

_WAY_OUT = "Use the try_ form to get NULL instead, or set spark.sql.ansi.enabled to false."

CONDITIONS = {
    "ARITHMETIC_OVERFLOW": Condition(e.ArithmeticException, "22003", "The result does not fit {type}. " + _WAY_OUT),
    "BINARY_ARITHMETIC_OVERFLOW": Condition(
        e.ArithmeticException, "22003", "The result does not fit {type}. " + _WAY_OUT
    ),
    "CAST_OVERFLOW": Condition(
        e.ArithmeticException, "22003", "A value of type {source} does not fit {target}. " + _WAY_OUT
    ),
    "DIVIDE_BY_ZERO": Condition(e.ArithmeticException, "22012", "Division by zero. " + _WAY_OUT),
    "REMAINDER_BY_ZERO": Condition(e.ArithmeticException, "22012", "Remainder of a division by zero. " + _WAY_OUT),
    "NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION": Condition(
        e.ArithmeticException, "22003", "A value has too many digits for {type}. " + _WAY_OUT
    ),
    "INTERVAL_ARITHMETIC_OVERFLOW.WITH_SUGGESTION": Condition(
        e.ArithmeticException, "22015", "The interval is too long. Use the try_ form to get NULL instead."
    ),
    "INTERVAL_DIVIDED_BY_ZERO": Condition(
        e.ArithmeticException, "22012", "An interval was divided by zero. Use try_divide to get NULL instead."
    ),
}
