"""Arrays of evenly spaced integers, dates or timestamps."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.coercion import cast_to, common_type
from sparksql.catalyst.expressions import Expression, Mode
from sparksql.catalyst.function import CallSite
from sparksql.columnar.values import from_numbers
from sparksql.errors import error
from sparksql.functions.arguments import types_differ
from sparksql.functions.entries import primitive, rewrite
from sparksql.functions.families.arithmetic.calendar_intervals import MOVE, from_parts
from sparksql.functions.families.collections.lists import Lists, checked_offsets, counting
from sparksql.functions.families.datetimes.calendar import DAY
from sparksql.functions.families.datetimes.shifts import moved
from sparksql.functions.signature import ANY, optional
from sparksql.functions.vectors import Integers, integers, pick

_MOST_ELEMENTS = (1 << 31) - 16
_SHORTEST_MONTH = 28
_LARGEST_CLOCK_CHANGE = DAY


def _counts(first: Integers, last: Integers, steps: Integers, slack: int = 0) -> Integers:
    astray = (first != last) & ((steps == 0) | ((steps > 0) != (last > first)))
    if astray.any():
        raise error("INVALID_SEQUENCE", problem="the step does not lead from the start to the stop")
    distance = (np.maximum(first, last) - np.minimum(first, last)).view(np.uint64) + slack
    strides = distance // np.maximum(np.abs(steps).view(np.uint64), 1) * (first != last)
    if strides.max() >= _MOST_ELEMENTS:
        raise error("COLLECTION_SIZE_LIMIT_EXCEEDED.PARAMETER", count=int(strides.max()) + 1, most=_MOST_ELEMENTS)
    return strides.astype(np.int64) + 1


@primitive("sequence", fails=True)
def stepped(start: pa.Array, stop: pa.Array, *given: pa.Array, zone: str, data_type: t.ArrayType) -> pa.Array:
    first, last, element_type = integers(start), integers(stop), data_type.elementType
    of_timestamps, of_dates = pa.types.is_timestamp(start.type), element_type == t.DATE
    steps = integers(given[0]) if given else np.where(first <= last, 1, -1) * (DAY if of_timestamps else 1)
    by_months = bool(given) and (of_timestamps or of_dates) and not pa.types.is_duration(given[0].type)
    unit = DAY if of_dates and given else 1  # dates are stepped through in microseconds
    if unit == DAY and not by_months and (np.abs(steps) < DAY).any():
        raise error("INVALID_SEQUENCE", problem="a step between dates must be a day or more")
    # Months and days differ in length, so too many elements are made, and those past the stop are dropped.
    slack = _LARGEST_CLOCK_CHANGE if element_type == t.TIMESTAMP and (by_months or np.abs(steps).min() >= DAY) else 0
    counts = _counts(first * unit, last * unit, steps * (_SHORTEST_MONTH * DAY if by_months else 1), slack)
    offsets, rows = checked_offsets(counts), np.repeat(np.arange(len(counts)), counts)
    amounts = counting(counts) * steps[rows]
    if by_months or slack:
        elements = moved(pick(start, rows), amounts, by_months, element_type, zone)
    else:
        elements = from_numbers(first[rows] + amounts // unit, start.type)
    within = np.where(steps[rows] > 0, integers(elements) <= last[rows], integers(elements) >= last[rows])
    return Lists(offsets, elements).filtered(within).array()


@primitive("sequence_by_calendar", fails=True)
def stepped_by_calendar(
    start: pa.Array, stop: pa.Array, step: pa.Array, *, zone: str, data_type: t.ArrayType
) -> pa.Array:
    """Timestamps, by an INTERVAL without units."""
    first, last, parts = integers(start), integers(stop), list(map(integers, step.flatten()))
    shortest = (parts[0] * _SHORTEST_MONTH + parts[1]) * DAY + parts[2]
    counts = _counts(first, last, shortest, _LARGEST_CLOCK_CHANGE if np.abs(shortest).min() >= DAY else 0)
    offsets, rows = checked_offsets(counts), np.repeat(np.arange(len(counts)), counts)
    amounts = from_parts([counting(counts) * part[rows] for part in parts], rows < 0, Mode.ANSI)
    assert MOVE.kernel is not None
    elements = MOVE.kernel(
        pick(start, rows), amounts, sign=1, mode=Mode.ANSI, zone=zone, data_type=data_type.elementType
    )
    within = np.where(shortest[rows] > 0, integers(elements) <= last[rows], integers(elements) >= last[rows])
    return Lists(offsets, elements).filtered(within).array()


@rewrite(
    "sequence",
    args={"start": ANY, "stop": ANY, "step": optional(ANY)},
    examples={
        "sequence(5, 1, -2)": [5, 3, 1],
        "string(sequence(DATE '2024-01-31', DATE '2024-03-01', INTERVAL 1 MONTH))": "[2024-01-31, 2024-02-29]",
    },
)
def sequence(site: CallSite, *args: Expression) -> Expression:
    """The integers, dates or timestamps from `start` to `stop`. The step is 1 or one day, up or down, unless given."""
    data_types = [arg.data_type for arg in args]
    by_interval = len(args) == 3 and isinstance(data_types[2], t.AnsiIntervalType | t.CalendarIntervalType)
    common = common_type(data_types[: 2 if by_interval else 3], site.ansi)
    moments = isinstance(common, t.DatetimeType) and (by_interval or len(args) == 2)
    if common is None or not (moments or (isinstance(common, t.IntegralType) and not by_interval)):
        raise types_differ("SEQUENCE_WRONG_INPUT_TYPES", "sequence", data_types, site)
    if by_interval and data_types[2] == t.CALENDAR_INTERVAL:
        timestamp = t.TIMESTAMP_NTZ if common == t.DATE else common
        ends = [cast_to(arg, timestamp, site) for arg in args[:2]]
        timestamps = stepped_by_calendar.call(site, [*ends, args[2]], t.ArrayType(timestamp, False))
        return cast_to(timestamps, t.ArrayType(common, False), site)
    bound = [arg if isinstance(arg.data_type, t.AnsiIntervalType) else cast_to(arg, common, site) for arg in args]
    return stepped.call(site, bound, t.ArrayType(common, False))
