"""Arithmetic on times of day, which never wraps around midnight."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.coercion import can_cast_implicitly, cast_to
from sparksql.catalyst.expressions import Expression, Mode
from sparksql.catalyst.function import CallSite
from sparksql.catalyst.time_of_day import DAY_NANOS
from sparksql.columnar.values import from_numbers
from sparksql.errors import error
from sparksql.functions.entries import primitive
from sparksql.functions.families.arithmetic.numeric import rejecting
from sparksql.functions.families.arithmetic.temporal import DAY_MICROS, swaps_operands
from sparksql.functions.families.casts.rules import require_time_type
from sparksql.functions.vectors import integers, truncated_division

_STEP = t.DayTimeIntervalType
_DIFFERENCE = _STEP(_STEP.HOUR, _STEP.SECOND)


@primitive("move_time", gives_null=True)
def _moved(times: pa.Array, steps: pa.Array, *, sign: int, mode: Mode) -> pa.Array:
    nanos = integers(times) + sign * 1000 * np.clip(integers(steps), -DAY_MICROS, DAY_MICROS)
    outside = (nanos < 0) | (nanos >= DAY_NANOS)
    return rejecting(nanos, outside, times.type, mode, lambda: error("DATETIME_OVERFLOW"))


@primitive("subtract_times", gives_null=True)
def _between(left: pa.Array, right: pa.Array) -> pa.Array:
    return from_numbers(truncated_division(integers(left) - integers(right), 1000), pa.duration("us"))


def resolve(symbol: str, left: Expression, right: Expression, site: CallSite, mode: Mode) -> Expression | None:
    """The operation, or None if it is not one on times."""
    if swaps_operands(symbol, left.data_type, right.data_type) or (symbol == "+" and left.data_type == t.NULL):
        left, right = right, left
    one, other = left.data_type, right.data_type
    if symbol not in "+-" or t.TimeType not in (type(one), type(other)):
        return None
    require_time_type(site)
    if isinstance(one, t.TimeType) and (isinstance(other, _STEP) or (symbol, other) == ("+", t.NULL)):
        step = other if isinstance(other, _STEP) else _STEP()
        precision = max(one.precision, t.TIME.precision if step.endField == _STEP.SECOND else 0)
        sign, mode = 1 if symbol == "+" else -1, Mode.TRY if mode is Mode.TRY else Mode.ANSI
        return _moved.call(site, [left, cast_to(right, step, site)], t.TimeType(precision), sign=sign, mode=mode)
    if symbol == "-" and all(can_cast_implicitly(side, t.TIME, site.ansi) for side in (one, other)):
        sides = [
            side if isinstance(side.data_type, t.TimeType) else cast_to(side, t.TIME, site) for side in (left, right)
        ]
        return _between.call(site, sides, _DIFFERENCE)
    return None
