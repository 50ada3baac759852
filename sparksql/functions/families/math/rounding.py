"""Rounding to a number of decimal digits."""

from __future__ import annotations

import decimal
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.coercion import as_decimal, cast_to
from sparksql.catalyst.expressions import Call, Expression, Literal, Mode, int_literal
from sparksql.catalyst.function import CallSite
from sparksql.columnar.arrays import from_numpy
from sparksql.columnar.values import EXACT, from_numbers, numbers
from sparksql.errors import error
from sparksql.functions.arguments import Args, constant
from sparksql.functions.entries import Primitive, primitive, rewrite
from sparksql.functions.evaluator import evaluate_constant
from sparksql.functions.signature import ANY, NUMERIC, TypeClass, optional
from sparksql.functions.vectors import integers, patched

ROUND_ARGS: Args = {"col": NUMERIC, "scale": optional(t.INT, int_literal(0))}
NUMBER_OR_TEXT = TypeClass(NUMERIC.name, lambda found: NUMERIC.accepts(found) or found in (t.STRING, t.NULL))
DIRECTED_ARGS: Args = {"col": NUMBER_OR_TEXT, "scale": optional(ANY)}

_EXACT_POWERS = 22  # doubles hold the powers of ten up to this one
_DOUBLE_DIGITS = 400  # more than a double has on either side of the point
_AS_DECIMAL: dict[t.DataType, t.DecimalType] = {t.FLOAT: t.DecimalType(14, 7), t.DOUBLE: t.DecimalType(30, 15)}


def _may_need_39_digits(call: Call) -> bool:
    source, digits = as_decimal(call.args[0].data_type), dict(call.options)["digits"]
    assert isinstance(digits, int)
    return digits < 0 and max(source.precision - source.scale, -digits) >= t.MAX_PRECISION


decimal_round = Primitive("decimal_round", gives_null=True, fails=_may_need_39_digits)


def _round_decimal(site: CallSite, col: Expression, digits: int, rounding: str, room: int = 1) -> Expression:
    source = as_decimal(col.data_type)
    digits = max(min(digits, source.scale), -t.MAX_PRECISION)
    scale = max(digits, 0)
    whole = max(source.precision - source.scale, -digits) + room
    target = t.DecimalType(min(whole + scale, t.MAX_PRECISION), scale)
    # An overflow is an error even with ANSI mode off.
    return decimal_round.call(site, [col], target, digits=digits, rounding=rounding, mode=Mode.ANSI)


@primitive("integer_round", gives_null=True)
def integer_round(col: pa.Array, *, digits: int, rounding: str, mode: Mode, data_type: t.IntegralType) -> pa.Array:
    if digits < -19:
        return from_numbers(np.zeros(len(col), np.int64), col.type)
    values, unit = integers(col), np.uint64(10**-digits)
    units, rest = np.divmod(np.abs(values).view(np.uint64), unit)
    tie_goes_up = True if rounding == "half_up" else units % 2 == 1
    magnitude = (units + ((rest > unit // 2) | ((rest == unit // 2) & tie_goes_up))) * unit
    if mode is Mode.ANSI and magnitude.max() >= 1 << (data_type.bits - 1):
        raise error("ARITHMETIC_OVERFLOW", type=data_type.sql)
    return from_numbers(magnitude.view(np.int64) * np.sign(values), col.type)


@primitive("float_round", gives_null=True)
def float_round(col: pa.Array, *, digits: int, rounding: str) -> pa.Array:
    """Rounds the shortest decimal text of each double, so 2.675 goes up although its double is a little less."""

    def exactly(value: float) -> float:
        written, step = decimal.Decimal(repr(value)), EXACT.scaleb(1, -digits)
        if -int(written.as_tuple().exponent) <= digits:
            return value + 0.0
        return float(written.quantize(step, f"ROUND_{rounding.upper()}", EXACT)) + 0.0

    values = numbers(col).astype(np.float64, copy=False)
    size, power = np.abs(values), 10.0 ** min(abs(digits), _EXACT_POWERS)
    to_units, from_units = (np.multiply, np.divide) if digits >= 0 else (np.divide, np.multiply)
    units = np.floor(to_units(size, power))
    # A tie has at most 15 digits here, so it is the text of the one double nearest to it.
    tie = from_units(units + 0.5, power)
    units += size >= tie if rounding == "half_up" else (size > tie) | ((size == tie) & (units % 2 == 1))
    rounded = from_numpy(np.copysign(from_units(units, power), values) + 0.0)
    rare = np.isfinite(values) & ((units >= 1e14) | (abs(digits) > _EXACT_POWERS))
    return from_numbers(numbers(patched(rounded, rare, exactly, t.DOUBLE, from_numpy(values))), col.type)


def _to_nearest(site: CallSite, name: str, col: Expression, scale: Expression, rounding: str) -> Expression:
    digits, data_type = constant(name, "scale", scale, site), col.data_type
    if digits is None:
        return Literal(None, _to_nearest(site, name, col, int_literal(0), rounding).data_type)
    if isinstance(data_type, t.DecimalType):
        return _round_decimal(site, col, digits, rounding)
    if isinstance(data_type, t.IntegralType):
        return col if digits >= 0 else integer_round.call(site, [col], data_type, digits=digits, rounding=rounding)
    digits = max(min(digits, _DOUBLE_DIGITS), -_DOUBLE_DIGITS)
    return float_round.call(site, [col], data_type, digits=digits, rounding=rounding)


@rewrite("round", args=ROUND_ARGS, examples={"round(2.675D, 2)": 2.68, "round(250, -2)": 300})
def round_half_up(site: CallSite, col: Expression, scale: Expression) -> Expression:
    """Rounds to `scale` digits after the point. Halves go away from zero."""
    return _to_nearest(site, "round", col, scale, "half_up")


@rewrite("bround", args=ROUND_ARGS, examples={"bround(2.5D)": 2.0, "bround(250, -2)": 200})
def round_half_even(site: CallSite, col: Expression, scale: Expression) -> Expression:
    """Rounds to `scale` digits after the point. Halves go to the even neighbour."""
    return _to_nearest(site, "bround", col, scale, "half_even")


@primitive("round_to_long", gives_null=True)
def round_to_long(col: pa.Array, *, rounding: str, mode: Mode) -> pa.Array:
    whole = (np.ceil if rounding == "ceiling" else np.floor)(numbers(col))
    too_large = whole >= 2.0**63
    if mode is Mode.ANSI and (too_large | (whole < -(2.0**63))).any():
        raise error("ARITHMETIC_OVERFLOW", type=t.LONG.sql)
    within = np.where(np.isnan(whole), 0, np.maximum(whole, -(2.0**63))).astype(np.int64)
    return from_numpy(np.where(too_large, np.iinfo(np.int64).max, within))


def _directed(site: CallSite, name: str, col: Expression, scale: Expression | None, rounding: str) -> Expression:
    data_type = col.data_type
    if scale is None:
        if isinstance(data_type, t.DecimalType):
            return _round_decimal(site, col, 0, rounding, room=min(data_type.scale, 1))
        if isinstance(data_type, t.IntegralType):
            return cast_to(col, t.LONG, site)
        return round_to_long.call(site, [cast_to(col, t.DOUBLE, site)], t.LONG, rounding=rounding)
    digits = evaluate_constant(scale).value if scale.foldable and scale.data_type == t.INT else None
    if digits is None:
        raise error("NON_FOLDABLE_ARGUMENT", at=site.origin, function=name, parameter="scale", type=t.INT.sql)
    if isinstance(data_type, t.IntegralType | t.DecimalType):
        exact = as_decimal(data_type)
    else:
        exact = _AS_DECIMAL.get(data_type, t.DecimalType(38, 18))
    return _round_decimal(site, cast_to(col, exact, site), digits, rounding)


def _title(name: str) -> Callable[[Sequence[str]], str]:
    return lambda args: f"{name.upper() if len(args) == 1 else name}({', '.join(args)})"


@rewrite("ceiling", args=DIRECTED_ARGS, examples={"ceiling(-1.5D)": -1})
@rewrite("ceil", args=DIRECTED_ARGS, display=_title("ceil"), examples={"ceil(1.2D)": 2})
def ceil(site: CallSite, col: Expression, scale: Expression | None = None) -> Expression:
    """Rounds up to a whole number, or to a decimal with `scale` digits after the point."""
    return _directed(site, "ceil", col, scale, "ceiling")


@rewrite("floor", args=DIRECTED_ARGS, display=_title("floor"), examples={"floor(-1.2D)": -2})
def floor(site: CallSite, col: Expression, scale: Expression | None = None) -> Expression:
    """Rounds down to a whole number, or to a decimal with `scale` digits after the point."""
    return _directed(site, "floor", col, scale, "floor")
