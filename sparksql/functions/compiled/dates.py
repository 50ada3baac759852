"""Emitters for dates and timestamps, in the proleptic Gregorian calendar and in zones whose offset never changes."""

from __future__ import annotations

import functools

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Call, Literal
from sparksql.codegen.datum import Datum, Span, any_null
from sparksql.codegen.ir import I32, I64, Value
from sparksql.codegen.moments import floor_divide, floor_remainder, wrapped
from sparksql.codegen.numbers import Site, reject
from sparksql.columnar.zones import fixed_offset
from sparksql.functions.compiled.attach import emitter
from sparksql.functions.families.datetimes.calendar import DAY, HOUR, MINUTE, SECOND
from sparksql.functions.families.datetimes.shifts import MICROS_IN, MONTHS_IN, unit_named

_DAYS_PER_400_YEARS, _DAYS_PER_4_YEARS = 146_097, 1461
_CYCLES_AHEAD = 15_000  # makes every 32-bit date positive
_MARCH_OF_YEAR_ZERO = 719_468  # days before 1970
_SPANS = {"year": Span(-6_000_000, 6_000_000), "quarter": Span(1, 4), "month": Span(1, 12), "day": Span(1, 31)}
_WEEKDAYS = {"dayofweek": (4, 1), "weekday": (3, 0), "dayofweek_iso": (3, 1)}  # 1970-01-01's place; the first number
_CLOCK_FIELDS = {"hour": (HOUR, 24), "minute": (MINUTE, 60), "second": (SECOND, 60)}
_CALENDAR_UNITS = (*MONTHS_IN, "week")


def _calendar(days: Value) -> dict[str, Value]:
    """Counts years from March, which puts the leap day last, and in quarter days, which makes the periods whole."""
    quarters = (days + (_MARCH_OF_YEAR_ZERO + _CYCLES_AHEAD * _DAYS_PER_400_YEARS)) * 4 + 3
    century = quarters / _DAYS_PER_400_YEARS
    # The rest fits 32 bits, and the masks show LLVM that it has no sign. Both make the divisions much cheaper.
    quarters = ((quarters - century * _DAYS_PER_400_YEARS).to(I32) & 0x3FFFF) | 3
    year = quarters / _DAYS_PER_4_YEARS
    day_of_year = ((quarters - year * _DAYS_PER_4_YEARS) >> 2) & 0x1FF
    from_march = (day_of_year * 5 + 2) / 153
    next_year = from_march >= 10
    month = next_year.choose(from_march - 9, from_march + 3) & 0xF
    return {
        "year": century * 100 + year.to(I64) + next_year.to(I64) - 400 * _CYCLES_AHEAD,
        "quarter": ((month + 2) / 3).to(I64),
        "month": month.to(I64),
        "day": (day_of_year - (from_march * 153 + 2) / 5 + 1).to(I64),
    }


def _date_part(part: str, site: Site, date: Datum) -> Datum:
    return Datum(site.type, _calendar(date.value)[part], date.null, _SPANS[part])


def _day_of_week(shift: int, first: int, site: Site, date: Datum) -> Datum:
    return Datum(site.type, floor_remainder(date.value + shift, 7) + first, date.null, Span(first, first + 6))


def _with_offset(call: Call) -> Call | None:
    """The zone gives way to its offset. Only a TIMESTAMP has one."""
    options = dict(call.options)
    zone = options.pop("zone", None)
    offset = fixed_offset(str(zone)) if call.args[0].data_type == t.TIMESTAMP else 0
    return None if offset is None else call.replace(options=(*options.items(), ("offset", offset)))


def _clock_field(size: int, cycle: int, site: Site, moment: Datum) -> Datum:
    units = floor_divide(moment.value + site.options["offset"], size)
    return Datum(site.type, floor_remainder(units, cycle), moment.null, Span(0, cycle - 1))


for _name in _SPANS:
    emitter(_name)(functools.partial(_date_part, _name))
for _name, _numbering in _WEEKDAYS.items():
    emitter(_name)(functools.partial(_day_of_week, *_numbering))
for _name, _field in _CLOCK_FIELDS.items():
    emitter(_name, prepare=_with_offset)(functools.partial(_clock_field, *_field))


def _first_day_of(unit: str, days: Value) -> Value:
    if unit == "week":
        return days - floor_remainder(days + 3, 7)
    parts = _calendar(days)
    if unit == "month":
        return days - parts["day"] + 1
    months = parts["year"] * 12 + floor_divide(parts["month"] - 1, MONTHS_IN[unit]) * MONTHS_IN[unit] - 2
    year = floor_divide(months, 12)
    leap_days = floor_divide(year, 4) - floor_divide(year, 100) + floor_divide(year, 400)
    return year * 365 + leap_days + ((months - year * 12) * 153 + 2) / 5 - _MARCH_OF_YEAR_ZERO


def _with_unit(call: Call) -> Call | None:
    """A constant unit becomes an option."""
    of_date = call.data_type == t.DATE
    moment, name = call.args if of_date else call.args[::-1]
    unit = unit_named(name.value or "") if isinstance(name, Literal) else None
    if unit not in _CALENDAR_UNITS and (of_date or unit not in MICROS_IN):
        return None
    return _with_offset(call.replace(args=(moment,), options=(*call.options, ("unit", unit))))


@emitter("trunc", prepare=_with_unit)
def truncate_date(site: Site, date: Datum) -> Datum:
    return wrapped(site.type, _first_day_of(site.options["unit"], date.value), date.null)


@emitter("date_trunc", prepare=_with_unit)
def truncate_timestamp(site: Site, moment: Datum) -> Datum:
    unit, offset = site.options["unit"], site.options["offset"]
    if unit in _CALENDAR_UNITS:
        start = _first_day_of(unit, floor_divide(moment.value + offset, DAY)) * DAY
    else:
        start = floor_divide(moment.value + offset, MICROS_IN[unit]) * MICROS_IN[unit]
    return wrapped(site.type, start - offset, moment.null)


@emitter("move_date_by_days")
def move_by_days(site: Site, date: Datum, step: Datum) -> Datum:
    days = floor_divide(step.value, DAY) if isinstance(step.type, t.DayTimeIntervalType) else step.value
    return wrapped(site.type, date.value + days * site.options["sign"], any_null(date, step))


def _by_microseconds(call: Call) -> Call | None:
    return _with_offset(call) if isinstance(call.args[1].data_type, t.DayTimeIntervalType) else None


@emitter("move_by_interval", prepare=_by_microseconds)
def move_by_interval(site: Site, moment: Datum, step: Datum) -> Datum:
    moved, overflowed = moment.value.with_overflow("add", step.value * site.options["sign"])
    result = wrapped(site.type, moved, any_null(moment, step))
    return reject(site, result, overflowed, "ARITHMETIC_OVERFLOW", type=site.type.sql)


@emitter("datediff")
def days_between(site: Site, end: Datum, start: Datum) -> Datum:
    return wrapped(site.type, end.value - start.value, any_null(end, start))


@emitter("units_since_epoch")
def units_since_epoch(site: Site, moment: Datum) -> Datum:
    return wrapped(site.type, floor_divide(moment.value, site.options["size"]), moment.null)
