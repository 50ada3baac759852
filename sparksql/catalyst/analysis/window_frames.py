"""Checks the frame of a window, and works out its ends."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from sparksql.catalyst import types as t
from sparksql.catalyst.analysis.context import Analysis
from sparksql.catalyst.analysis.titles import Term
from sparksql.catalyst.expressions import Call, Comparison, Expression, Literal, SortOrder
from sparksql.catalyst.windows import FrameBound, WindowDefinition, WindowFrame
from sparksql.errors import AnalysisException, Origin, PySparkException, error


class ResolvedFrame(NamedTuple):
    frame: WindowFrame
    title: str
    lower: Expression | None = None
    upper: Expression | None = None


class _End(NamedTuple):
    title: str
    is_unbounded: bool = False
    offset: Expression | None = None  # towards later rows


def resolve_frame(
    analysis: Analysis, window: WindowDefinition, orders: Sequence[SortOrder], offsets: Sequence[Term]
) -> ResolvedFrame:
    """`offsets` are those of the window's bounds that have one."""
    at, remaining = window.origin, list(offsets)
    key_type = orders[0].data_type if window.by_range and len(orders) == 1 else None
    start, end = [
        _end(analysis, bound, None if bound.offset is None else remaining.pop(0), key_type) for bound in window.bounds
    ]
    title = f"{'RANGE' if window.by_range else 'ROWS'} BETWEEN {start.title} AND {end.title}"
    given = [each.offset for each in (start, end) if each.offset is not None]
    _check_offsets(analysis, given, window.by_range, title, at)
    if start.title == "UNBOUNDED FOLLOWING" or end.title == "UNBOUNDED PRECEDING":
        raise _mismatch("SPECIFIED_WINDOW_FRAME_INVALID_BOUND", title, at)
    if not window.by_range:
        return ResolvedFrame(WindowFrame(False, *[_rows(analysis, each, title, at) for each in (start, end)]), title)

    frame = WindowFrame(True, *[None if each.is_unbounded else 0 for each in (start, end)])
    if not orders and not frame.is_whole:
        raise _mismatch("RANGE_FRAME_WITHOUT_ORDER", title, at)
    if given and len(orders) > 1:
        raise _mismatch("RANGE_FRAME_MULTI_ORDER", title, at)
    if given and not _measures(given[0].data_type, orders[0].data_type):
        raise _mismatch("RANGE_FRAME_INVALID_TYPE", title, at, key=orders[0].data_type.sql, type=given[0].data_type.sql)
    limits = [None if each.offset is None else _shifted(analysis, orders[0], each.offset, at) for each in (start, end)]
    return ResolvedFrame(frame, title, *limits)


def _mismatch(fault: str, frame: str, at: Origin | None, **values: Any) -> PySparkException:
    return error(f"DATATYPE_MISMATCH.{fault}", at=at, frame=frame, **values)


def _end(analysis: Analysis, bound: FrameBound, written: Term | None, key_type: t.DataType | None) -> _End:
    if written is None:
        return _End(bound.side) if bound.side == "CURRENT ROW" else _End(f"UNBOUNDED {bound.side}", is_unbounded=True)
    offset, title = written.expression, f"{written.title} {bound.side}"
    if bound.side == "PRECEDING":
        offset = analysis.call("negative", offset, origin=offset.origin)
    if key_type is None or key_type == offset.data_type or isinstance(key_type, t.DatetimeType):
        return _End(title, offset=offset)
    try:
        offset = analysis.functions.cast(offset, key_type, analysis.at(offset.origin), False)
    except AnalysisException:
        return _End(title, offset=offset)  # the check of its type has the better message
    return _End(f"(- {written.title}) FOLLOWING" if bound.side == "PRECEDING" else title, offset=offset)


def _check_offsets(
    analysis: Analysis, offsets: Sequence[Expression], by_range: bool, title: str, at: Origin | None
) -> None:
    for offset in offsets:
        found = offset.data_type
        if not offset.foldable:
            raise _mismatch("SPECIFIED_WINDOW_FRAME_WITHOUT_FOLDABLE", title, at)
        if not (isinstance(found, t.NumericType | t.AnsiIntervalType) if by_range else found == t.INT):
            expected = "a number or an interval" if by_range else "INT"
            raise _mismatch("SPECIFIED_WINDOW_FRAME_UNACCEPTED_TYPE", title, at, type=found.sql, expected=expected)
    if len(offsets) == 2:
        if offsets[0].data_type != offsets[1].data_type:
            raise _mismatch("SPECIFIED_WINDOW_FRAME_DIFF_TYPES", title, at)
        if analysis.functions.evaluate(Comparison(">", *offsets)).value:
            raise _mismatch("SPECIFIED_WINDOW_FRAME_WRONG_COMPARISON", title, at)


def _rows(analysis: Analysis, end: _End, title: str, at: Origin | None) -> int | None:
    if end.offset is None:
        return None if end.is_unbounded else 0
    count: int | None = analysis.functions.evaluate(end.offset).value
    if count is None:
        raise _mismatch("SPECIFIED_WINDOW_FRAME_UNACCEPTED_TYPE", title, at, type="NULL", expected="INT")
    return count


def _measures(offset: t.DataType, key: t.DataType) -> bool:
    if key == t.DATE and isinstance(offset, t.DayTimeIntervalType):
        return offset.endField == offset.DAY
    if isinstance(key, t.DatetimeType):
        return isinstance(offset, t.AnsiIntervalType) or (key == t.DATE and offset == t.INT)
    return offset == key


def _shifted(analysis: Analysis, order: SortOrder, offset: Expression, at: Origin | None) -> Expression:
    """The value of the sort key at which the frame ends. A decimal keeps its scale, and gains a digit."""
    key, key_type = order.child, order.data_type
    step: Literal = analysis.functions.evaluate(offset if order.ascending else analysis.call("negative", offset))
    shifted = analysis.call("+", key, step, origin=at)
    if isinstance(key_type, t.DecimalType) and isinstance(shifted, Call):
        return shifted.replace(data_type=t.DecimalType(min(key_type.precision + 1, t.MAX_PRECISION), key_type.scale))
    return analysis.functions.cast(shifted, key_type, analysis.at(at), False)
