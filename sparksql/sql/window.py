"""The windows that `Column.over` takes."""

from __future__ import annotations

import math
from collections.abc import Sequence

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Literal, SortOrder
from sparksql.catalyst.windows import FrameBound, WindowDefinition
from sparksql.errors import error
from sparksql.sql.arguments import expect
from sparksql.sql.column import ColumnOrName, columns_of

_LEAST_LONG, _MOST_LONG = -(1 << 63), (1 << 63) - 1
_INTS = range(-(1 << 31), 1 << 31)


class WindowSpec:
    """A partitioning, an order and a frame. Each method gives a new one with that part replaced."""

    def __init__(self, definition: WindowDefinition) -> None:
        self._definition = definition

    def partitionBy(self, *cols: ColumnOrName | Sequence[ColumnOrName]) -> WindowSpec:
        return WindowSpec(self._definition.replace(keys=columns_of(cols)))

    def orderBy(self, *cols: ColumnOrName | Sequence[ColumnOrName]) -> WindowSpec:
        orders = tuple([key if isinstance(key, SortOrder) else SortOrder(key) for key in columns_of(cols)])
        return WindowSpec(self._definition.replace(orders=orders))

    def rowsBetween(self, start: int, end: int) -> WindowSpec:
        """The rows from `start` to `end` places after the current one. Both ends are included."""
        return self._between(start, end, by_range=False)

    def rangeBetween(self, start: int, end: int) -> WindowSpec:
        """The rows whose sort key is from `start` to `end` beyond the current one's. Both ends are included."""
        return self._between(start, end, by_range=True)

    def _between(self, start: int, end: int, by_range: bool) -> WindowSpec:
        for name, offset in (("start", start), ("end", end)):
            if offset not in (-math.inf, math.inf):
                expect(name, offset, int)
        lower = FrameBound("PRECEDING") if start <= -_MOST_LONG else _bound("START", start, by_range)
        upper = FrameBound("FOLLOWING") if end >= _MOST_LONG else _bound("END", end, by_range)
        return WindowSpec(self._definition.replace(bounds=(lower, upper), by_range=by_range))


def _bound(which: str, offset: int, by_range: bool) -> FrameBound:
    if not (_LEAST_LONG <= offset <= _MOST_LONG if by_range else offset in _INTS):
        raise error(f"INVALID_BOUNDARY.{which}", value=offset)
    return (
        FrameBound("FOLLOWING", Literal(offset, t.LONG if by_range else t.INT)) if offset else FrameBound("CURRENT ROW")
    )


class Window:
    """Starts a `WindowSpec`. Without a frame, an ordered window ends with the current row's ties."""

    unboundedPreceding, currentRow, unboundedFollowing = _LEAST_LONG, 0, _MOST_LONG

    _EVERY_ROW = WindowSpec(WindowDefinition())
    partitionBy, orderBy = _EVERY_ROW.partitionBy, _EVERY_ROW.orderBy
    rowsBetween, rangeBetween = _EVERY_ROW.rowsBetween, _EVERY_ROW.rangeBetween
