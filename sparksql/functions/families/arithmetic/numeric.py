"""The primitives of arithmetic on numbers, and the types of decimal results."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.catalyst.coercion import as_decimal
from sparksql.catalyst.expressions import Call, Cast, Expression, Literal, Mode
from sparksql.catalyst.types import MAX_PRECISION, DecimalType
from sparksql.columnar.values import Mask, Numbers, from_numbers, numbers
from sparksql.errors import PySparkException, error
from sparksql.functions.entries import Primitive

_LEAST_KEPT_SCALE = 6


def wrapping(operation: np.ufunc, *operands: Numbers) -> tuple[Numbers, Mask]:
    """An integer operation's result as Java gives it, and where it overflowed."""
    result = operation(*operands)
    # Wrapping moves a result by a multiple of the type's range, far more than a double can be off.
    return result, np.abs(operation(*operands, dtype=np.float64) - result) > np.iinfo(result.dtype).max


def rejecting(
    values: Numbers, bad: Mask, form: pa.DataType, mode: Mode, problem: Callable[[], PySparkException]
) -> pa.Array:
    """The values as an array. The bad ones raise in ANSI mode, and are otherwise NULL."""
    if mode is Mode.ANSI and bad.any():
        raise problem()
    return from_numbers(values, form, ~bad)


def _risk(test: Callable[[Call], bool], modes: tuple[Mode, ...]) -> Callable[[Call], bool]:
    return lambda call: dict(call.options).get("mode") in modes and test(call)


def risky(test: Callable[[Call], bool], wraps: bool = False) -> dict[str, Any]:
    """The traits of a primitive that has bad inputs only where `test` holds."""
    null_modes = (Mode.TRY,) if wraps else (Mode.TRY, Mode.LEGACY)
    return {"fails": _risk(test, (Mode.ANSI,)), "gives_null": _risk(test, null_modes)}


def _is_integral(call: Call) -> bool:
    return isinstance(call.data_type, t.IntegralType)


def _divisor(call: Call) -> Any:
    """The divisor's value, or 0 if it is not known."""
    divisor: Expression = call.args[1]
    if isinstance(divisor, Cast) and divisor.data_type == t.DOUBLE and divisor.child.data_type != t.STRING:
        divisor = divisor.child
    return divisor.value if isinstance(divisor, Literal) else 0


def may_divide_by_zero(call: Call) -> bool:
    return bool(_divisor(call) == 0)


def _overflowing(name: str, operation: np.ufunc, unchecked: Any, checked: Any) -> Primitive:
    def kernel(*operands: Any, mode: Mode, data_type: t.DataType) -> pa.Array:
        if mode is Mode.LEGACY or not isinstance(data_type, t.IntegralType):
            return unchecked(*operands)
        if mode is Mode.TRY:
            values, overflowed = wrapping(operation, *map(_operand_numbers, operands))
            return from_numbers(values, operands[0].type, ~overflowed)
        try:
            return checked(*operands)
        except pa.ArrowInvalid:
            narrow = data_type.bits < 32 and len(operands) == 2
            raise error("BINARY_ARITHMETIC_OVERFLOW" if narrow else "ARITHMETIC_OVERFLOW", type=data_type.sql) from None

    return Primitive(name, kernel, takes_scalars=True, **risky(_is_integral, wraps=True))


def _operand_numbers(operand: Any) -> Numbers:
    return numbers(pa.repeat(operand, 1) if isinstance(operand, pa.Scalar) else operand)


ADD = _overflowing("add", np.add, pc.add, pc.add_checked)
SUBTRACT = _overflowing("subtract", np.subtract, pc.subtract, pc.subtract_checked)
MULTIPLY = _overflowing("multiply", np.multiply, pc.multiply, pc.multiply_checked)
NEGATIVE = _overflowing("negative", np.negative, pc.negate, pc.negate_checked)
ABS = _overflowing("abs", np.abs, pc.abs, pc.abs_checked)


def _divide(left: pa.Array, right: pa.Array, *, mode: Mode) -> pa.Array:
    divisors = numbers(right)
    return rejecting(numbers(left) / divisors, divisors == 0, left.type, mode, lambda: error("DIVIDE_BY_ZERO"))


def _remainder(left: pa.Array, right: pa.Array, *, mode: Mode) -> pa.Array:
    divisors = numbers(right)
    values = np.fmod(numbers(left), divisors)
    return rejecting(values, divisors == 0, left.type, mode, lambda: error("REMAINDER_BY_ZERO"))


def _integral_divide(left: pa.Array, right: pa.Array, *, mode: Mode) -> pa.Array:
    dividends, divisors = numbers(left), numbers(right)
    overflowed = (dividends == np.iinfo(np.int64).min) & (divisors == -1) & (mode is not Mode.LEGACY)
    if mode is Mode.ANSI and overflowed.any():
        raise error("ARITHMETIC_OVERFLOW", type=t.LONG.sql)
    values = np.where(divisors == -1, -dividends, (dividends - np.fmod(dividends, divisors)) // divisors)
    return rejecting(values, (divisors == 0) | overflowed, left.type, mode, lambda: error("DIVIDE_BY_ZERO"))


DIVIDE = Primitive("divide", _divide, right_first=True, **risky(may_divide_by_zero))
REMAINDER = Primitive("remainder", _remainder, right_first=True, **risky(may_divide_by_zero))
INTEGRAL_DIVIDE = Primitive(
    "integral_divide", _integral_divide, right_first=True, **risky(lambda call: _divisor(call) in (0, -1))
)


def _digits_needed(name: str, left: DecimalType, right: DecimalType) -> tuple[int, int]:
    """Before and after the point, for a result that loses nothing."""
    left_whole, right_whole = left.precision - left.scale, right.precision - right.scale
    if name == "decimal_multiply":
        return left_whole + right_whole + 1, left.scale + right.scale
    if name == "decimal_divide":
        return left_whole + right.scale, max(_LEAST_KEPT_SCALE, left.scale + right.precision + 1)
    whole = min(left_whole, right_whole) if name == "decimal_remainder" else max(left_whole, right_whole) + 1
    return whole, max(left.scale, right.scale)


def decimal_result_type(operation: Primitive, left: DecimalType, right: DecimalType, allow_loss: bool) -> DecimalType:
    whole, scale = _digits_needed(operation.name, left, right)
    if allow_loss and whole + scale > MAX_PRECISION:
        scale = max(MAX_PRECISION - whole, min(scale, _LEAST_KEPT_SCALE))
    elif not allow_loss and operation is DECIMAL_DIVIDE:
        whole, scale = min(whole, MAX_PRECISION), min(scale, MAX_PRECISION)
        if (excess := whole + scale - MAX_PRECISION) > 0:
            scale -= excess // 2 + 1
            whole = MAX_PRECISION - scale
    return DecimalType(min(whole + scale, MAX_PRECISION), min(scale, MAX_PRECISION))


def _may_overflow(call: Call) -> bool:
    whole, _ = _digits_needed(call.function.name, *(as_decimal(arg.data_type) for arg in call.args))
    result = as_decimal(call.data_type)
    return whole > result.precision - result.scale


def _may_divide_badly(call: Call) -> bool:
    return may_divide_by_zero(call) or _may_overflow(call)


def _integral_quotient_may_fail(call: Call) -> bool:
    whole, _ = _digits_needed("decimal_divide", *(as_decimal(arg.data_type) for arg in call.args))
    return may_divide_by_zero(call) or whole > MAX_PRECISION


# Arrow's decimal kernels refuse or truncate where Spark rounds, so these exist only as emitters.
DECIMAL_ADD = Primitive("decimal_add", **risky(_may_overflow))
DECIMAL_SUBTRACT = Primitive("decimal_subtract", **risky(_may_overflow))
DECIMAL_MULTIPLY = Primitive("decimal_multiply", **risky(_may_overflow))
DECIMAL_DIVIDE = Primitive("decimal_divide", right_first=True, **risky(_may_divide_badly))
DECIMAL_REMAINDER = Primitive("decimal_remainder", right_first=True, **risky(_may_divide_badly))
DECIMAL_INTEGRAL_DIVIDE = Primitive("decimal_integral_divide", right_first=True, **risky(_integral_quotient_may_fail))
