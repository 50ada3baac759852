"""Windows of time. A call gives the windows that hold a moment, and the analyzer repeats the row once for each."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Expression, Literal
from sparksql.catalyst.function import CallSite
from sparksql.catalyst.generators import ELEMENT, GeneratorCall
from sparksql.catalyst.parser.intervals import read_calendar_interval
from sparksql.columnar.arrays import arrow_type
from sparksql.columnar.values import from_fields, from_list_parts, from_numbers, is_valid
from sparksql.errors import error
from sparksql.functions.arguments import call_entry
from sparksql.functions.entries import primitive, rewrite
from sparksql.functions.families.casts import resolve_cast
from sparksql.functions.families.datetimes.calendar import DAY
from sparksql.functions.families.extraction import resolve_extract
from sparksql.functions.signature import ANY, TypeClass, either, optional
from sparksql.functions.vectors import Integers, integers, offsets_of

_MOST_OVERLAPPING = 100_000
_MOMENTS = (t.TIMESTAMP, t.TIMESTAMP_NTZ)


def _is_window(found: t.DataType) -> bool:
    fields = found.fields if isinstance(found, t.StructType) else []
    return [field.name for field in fields if field.dataType in _MOMENTS] == ["start", "end"]


_WINDOW = TypeClass("a window", _is_window)
_TIME = TypeClass("a timestamp or a window", lambda found: found in _MOMENTS or _is_window(found), (t.TIMESTAMP,))


def _listed(counts: Integers, starts: Integers, ends: Integers, data_type: t.DataType) -> pa.Array:
    form = arrow_type(data_type)
    bounds = [from_numbers(micros, form.value_type.field(0).type) for micros in (starts, ends)]
    windows = from_fields(bounds, None, form.value_type)
    return from_list_parts(offsets_of(counts), [windows], np.ones(len(counts), np.bool_), form)


@primitive("fixed_windows")
def _fixed_windows(moments: pa.Array, *, length: int, slide: int, offset: int, data_type: t.DataType) -> pa.Array:
    """The latest window comes first."""
    micros = integers(moments)
    elapsed = (micros - offset) % slide
    if length == slide:
        return _listed(np.ones(len(micros), np.int64), micros - elapsed, micros - elapsed + length, data_type)
    counts = -((elapsed - length) // slide)
    steps = np.arange(counts.sum()) - np.repeat(offsets_of(counts)[:-1], counts)
    starts = np.repeat(micros - elapsed, counts) - steps * slide
    return _listed(counts, starts, starts + length, data_type)


@primitive("lone_session")
def _lone_session(starts: pa.Array, ends: pa.Array, *, data_type: t.DataType) -> pa.Array:
    lasts = is_valid(starts) & is_valid(ends) & (integers(ends) > integers(starts))
    return _listed(lasts.astype(np.int64), integers(starts)[lasts], integers(ends)[lasts], data_type)


def _moment(site: CallSite, time: Expression) -> tuple[Expression, t.ArrayType]:
    """With the type of its windows."""
    time = window_time(site, time) if _is_window(time.data_type) else time
    return time, t.ArrayType(t.StructType([t.StructField(name, time.data_type) for name in ("start", "end")]), False)


def _one_row_each(name: str, windows: Expression, site: CallSite) -> GeneratorCall:
    assert isinstance(windows.data_type, t.ArrayType)
    column = t.StructField(name, windows.data_type.elementType, False)
    return GeneratorCall(windows, (column,), (ELEMENT,), origin=site.origin)


def _micros(duration: Expression, site: CallSite) -> int:
    if (
        not isinstance(duration, Literal)
        or duration.value is None
        or duration.data_type not in (t.STRING, t.INT, t.LONG)
    ):
        problem = "A window's durations must be constants: text such as '5 minutes', or numbers of microseconds"
        raise error("INVALID_TIME_WINDOW", at=site.origin, problem=problem)
    if isinstance(duration.value, int):
        return duration.value
    parts = read_calendar_interval(duration.value)
    if parts is None or abs(parts[1] * DAY + parts[2]) >> 63:
        raise error("CANNOT_PARSE_INTERVAL", at=site.origin, text=duration.value)
    if parts[0]:
        raise error("TIME_WINDOW_IN_MONTHS", at=site.origin, text=duration.value)
    return parts[1] * DAY + parts[2]


@rewrite(
    "window",
    args={"timeColumn": _TIME, "windowDuration": ANY, "slideDuration": optional(ANY), "startTime": optional(ANY)},
    examples={"string(window(TIMESTAMP '2024-08-17 19:22', '15 minutes').start)": "2024-08-17 19:15:00"},
)
def window(site: CallSite, time: Expression, *durations: Expression) -> Expression:
    """The `start` and `end` of the window that holds the moment, as a key to group by.

    A window starts every `slideDuration`, counted from `startTime` after the start of 1970 in UTC. A row is repeated
    for each window that holds it, and dropped if its time is NULL.
    """
    given = [_micros(duration, site) for duration in durations]
    length, slide, offset = *given, *(given[0], 0)[len(given) - 1 :]
    for name, value in (("windowDuration", length), ("slideDuration", slide)):
        if value <= 0:
            raise error("DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE", at=site.origin, name=name, range="above 0", value=value)
    if not abs(offset) < slide <= length:
        problem = "A window's slide must be longer than its start time, and no longer than the window"
        raise error("DATATYPE_MISMATCH.PARAMETER_CONSTRAINT_VIOLATION", at=site.origin, problem=problem)
    if length > slide * _MOST_OVERLAPPING:
        raise error("INVALID_TIME_WINDOW", at=site.origin, problem=f"At most {_MOST_OVERLAPPING:,} windows may overlap")
    time, listed = _moment(site, time)
    windows = _fixed_windows.call(site, [time], listed, length=length, slide=slide, offset=offset)
    return _one_row_each("window", windows, site)


@rewrite(
    "session_window",
    args={
        "timeColumn": _TIME,
        "gapDuration": either(t.STRING, t.CalendarIntervalType())._replace(fallbacks=(), for_null=t.STRING),
    },
    examples={"string(session_window(TIMESTAMP '2024-08-17 19:22', '5 minutes').end)": "2024-08-17 19:27:00"},
)
def session_window(site: CallSite, time: Expression, gap: Expression) -> Expression:
    """The `start` and `end` of the row's session, as a key to group by. A session ends after a gap with no row.

    Rows whose time is NULL, or whose gap is not above 0, are dropped.
    """
    time, listed = _moment(site, time)
    end = call_entry("+", site, time, resolve_cast(gap, t.CalendarIntervalType(), site, True))
    return _one_row_each("session_window", _lone_session.call(site, [time, end], listed), site)


@rewrite(
    "window_time",
    args={"windowColumn": _WINDOW},
    examples={"string(window_time(window(TIMESTAMP '2024-08-17 19:22', '1 hour')))": "2024-08-17 19:59:59.999999"},
)
def window_time(site: CallSite, bounds: Expression) -> Expression:
    """The last microsecond of a window."""
    end = resolve_extract(bounds, Literal("end", t.STRING), site)
    return call_entry("-", site, end, Literal(1, t.DayTimeIntervalType()))
