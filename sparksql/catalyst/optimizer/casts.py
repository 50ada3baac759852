"""Rules that remove casts, so that sources and statistics see bare columns."""

from __future__ import annotations

import math
from decimal import Decimal
from typing import NamedTuple

from sparksql.catalyst import expressions as e
from sparksql.catalyst import types as t
from sparksql.catalyst.coercion import as_decimal, cast_always_succeeds
from sparksql.catalyst.optimizer.rules import Context, rule

_MICROSECONDS_A_DAY = 86_400_000_000
_NAMES_OF_UTC = ("UTC", "Etc/UTC", "GMT", "Etc/GMT", "Z", "+00:00")


class _Grid(NamedTuple):
    """The values of a type as whole numbers below `bound`. After a cast, n is `n * step / divisor`."""

    data_type: t.DataType
    bound: int
    step: int = 1
    divisor: int = 1

    def floor(self, literal: e.Literal) -> tuple[e.Literal | None, bool]:
        """The last value that is not above the literal, if the type's range holds it, and whether they are equal."""
        numerator, denominator = literal.value.as_integer_ratio()
        whole, rest = divmod(numerator * self.divisor, denominator * self.step)
        lowest = 1 - self.bound if isinstance(self.data_type, t.DecimalType) else -self.bound
        if not lowest <= whole < self.bound:
            return None, False
        if isinstance(self.data_type, t.DecimalType):
            return e.Literal(Decimal(f"{whole}e-{self.data_type.scale}"), self.data_type), rest == 0
        return e.Literal(whole, self.data_type), rest == 0


def _grid(cast: e.Cast) -> _Grid | None:
    """None unless the cast keeps every value exactly."""
    source, target = cast.child.data_type, cast.data_type
    keeps_clock = target == t.TIMESTAMP_NTZ or (target == t.TIMESTAMP and cast.zone in _NAMES_OF_UTC)
    if source == t.DATE and keeps_clock:
        return _Grid(source, 1 << 31, step=_MICROSECONDS_A_DAY)
    if source == t.TIMESTAMP_NTZ and keeps_clock:
        return _Grid(source, 1 << 63)
    if not isinstance(source, t.IntegralType | t.DecimalType) or not cast_always_succeeds(source, target):
        return None
    if isinstance(target, t.DecimalType):
        is_exact = target.scale >= as_decimal(source).scale >= 0
    else:
        is_exact = isinstance(target, t.IntegralType) or (target == t.DOUBLE and source in (t.BYTE, t.SHORT, t.INT))
    if not is_exact:
        return None
    if isinstance(source, t.DecimalType):
        return _Grid(source, 10**source.precision, divisor=10**source.scale)
    return _Grid(source, 1 << source.bits - 1)


@rule(e.Cast)
def remove_idle_casts(node: e.Cast, context: Context) -> e.Expression:
    return node.child if node.child.data_type == node.data_type else node


@rule(e.Comparison, e.In)
def unwrap_compared_casts(node: e.Comparison | e.In, context: Context) -> e.Expression:
    """`CAST(n AS DECIMAL) >= 2.5` is `n > 2`. A BIGINT cast to DOUBLE stays, as neighbours round to one value."""
    cast = node.children[0]
    if not isinstance(cast, e.Cast) or (grid := _grid(cast)) is None:
        return node
    floors = []
    for other in node.children[1:]:
        if not isinstance(other, e.Literal) or other.value is None or not math.isfinite(other.value):
            return node
        floors.append(grid.floor(other))
    if isinstance(node, e.In):
        candidates = tuple([floor for floor, is_equal in floors if floor and is_equal])
        return e.In(cast.child, candidates) if candidates else node
    floor, is_equal = floors[0]
    if floor is None or (not is_equal and node.operator in ("=", "<=>")):
        return node
    return e.Comparison(node.operator if is_equal else "<=" if "<" in node.operator else ">", cast.child, floor)
