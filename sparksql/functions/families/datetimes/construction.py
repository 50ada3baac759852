"""Dates, timestamps and intervals made from their fields."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from decimal import Decimal

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Expression, Literal, Mode, int_literal
from sparksql.catalyst.function import CallSite
from sparksql.columnar.arrays import arrow_type
from sparksql.columnar.values import Mask, from_numbers
from sparksql.columnar.zones import instant_micros
from sparksql.errors import error
from sparksql.functions.arguments import Args, unless_ansi
from sparksql.functions.entries import primitive, rewrite, scalar
from sparksql.functions.families.arithmetic.calendar_intervals import from_parts
from sparksql.functions.families.datetimes import calendar
from sparksql.functions.families.datetimes.calendar import DAY, HOUR, MINUTE, SECOND
from sparksql.functions.families.datetimes.times import TIME
from sparksql.functions.signature import ANY, Signature, TypeClass, optional
from sparksql.functions.vectors import Integers, integers, unscaled
from sparksql.settings import language

LOCAL_ARGS: Args = {**dict.fromkeys(("years", "months", "days", "hours", "mins"), t.INT), "secs": t.DecimalType(16, 6)}
ZONED_ARGS: Args = {**LOCAL_ARGS, "timezone": optional(t.STRING)}
COUNT = optional(t.INT, int_literal(0))
INTERVAL_SECONDS = t.DecimalType(18, 6)
SECONDS_COUNT = optional(INTERVAL_SECONDS, Literal(Decimal("0.000000"), INTERVAL_SECONDS))


def _require(valid: Mask, mode: Mode, *fields: pa.Array) -> None:
    if mode is Mode.ANSI and not valid.all():
        shown = ", ".join(str(field[int(np.argmin(valid))]) for field in fields)
        raise error("DATETIME_FIELD_OUT_OF_BOUNDS.WITHOUT_SUGGESTION", fields=shown)


@scalar(
    "make_date",
    args={"year": t.INT, "month": t.INT, "day": t.INT},
    returns=t.DATE,
    examples={"string(make_date(2024, 2, 29))": "2024-02-29"},
    gives_null=unless_ansi,
    fails=True,
)
def make_date(*fields: pa.Array, mode: Mode) -> pa.Array:
    """The date with these fields."""
    year, month, day = map(integers, fields)
    valid = calendar.is_date(year, month, day)
    _require(valid, mode, *fields)
    days = (calendar.first_day(year, month) + day - 1) * valid
    if (days != days.astype(np.int32)).any():
        raise error("ARITHMETIC_OVERFLOW", type=t.DATE.sql)
    return from_numbers(days, pa.date32(), valid)


@primitive("make_timestamp", uniform=frozenset({0}), gives_null=unless_ansi, fails=True)
def from_fields(zone_name: str, *fields: pa.Array, mode: Mode, data_type: t.DataType) -> pa.Array:
    (year, month, day, hour, minute), micros = map(integers, fields[:5]), unscaled(fields[5])
    if mode is Mode.ANSI and (past_leap_second := (micros > MINUTE) & (micros < MINUTE + SECOND)).any():
        raise error("INVALID_FRACTION_OF_SECOND", seconds=fields[5][int(np.argmax(past_leap_second))])
    valid = calendar.is_date(year, month, day) & (hour >= 0) & (hour < 24) & (minute >= 0) & (minute < 60)
    valid &= (micros >= 0) & (micros <= MINUTE)
    _require(valid, mode, *fields)
    days = (calendar.first_day(year, month) + day - 1) * valid
    local = calendar.micros_of(days, (hour * HOUR + minute * MINUTE + micros) * valid)
    return from_numbers(
        instant_micros(local, zone_name) if data_type == t.TIMESTAMP else local, arrow_type(data_type), valid
    )


def default_timestamp(site: CallSite) -> t.DataType:
    return t.TIMESTAMP_NTZ if site.settings[language.TIMESTAMP_TYPE] == "TIMESTAMP_NTZ" else t.TIMESTAMP


@primitive("date_at_time", uniform=frozenset({0}), fails=True)
def _at_time(zone_name: str, dates: pa.Array, times: pa.Array, *, data_type: t.DataType) -> pa.Array:
    local = calendar.micros_of(integers(dates), integers(times) // 1000)
    return from_numbers(instant_micros(local, zone_name) if data_type == t.TIMESTAMP else local, arrow_type(data_type))


def _from_date(function: str, site: CallSite, args: Sequence[Expression]) -> Expression:
    """Spark gives an instant here, whatever TIMESTAMP stands for."""
    is_local = function.endswith("ntz")
    declared: Args = {
        "date": TypeClass(t.DATE.sql, t.DATE.__eq__, for_null=t.DATE),
        "time": TIME if function.endswith("tz") else optional(TIME, Literal(0, t.TIME)),
        **({} if is_local else {"timezone": optional(t.STRING)}),
    }
    date, time, *zone = Signature(function, declared).bind(args, site)
    operands = [*(zone or [Literal(site.zone, t.STRING)]), date, time]
    return _at_time.call(site, operands, t.TIMESTAMP_NTZ if is_local else t.TIMESTAMP)


def _title(name: str, args: Sequence[str]) -> str:
    if len(args) <= 3 and name == "try_make_timestamp_ntz":
        return f"{name}({_title(name.removeprefix('try_'), args)})"
    if len(args) <= 3 and name.endswith("ltz"):
        name = "make_timestamp"
    return f"{name}({', '.join(args[:6] if name == 'try_make_timestamp' else args)})"


def _declare(name: str, target: t.DataType | None, doc: str, seconds: int, expected: str | None) -> None:
    declared = LOCAL_ARGS if target == t.TIMESTAMP_NTZ else ZONED_ARGS
    fields = Signature(name, declared)

    def build(site: CallSite, *args: Expression) -> Expression:
        if len(args) <= 3:
            return _from_date(name, site, args)
        args = tuple(fields.bind(args, site))
        zone = args[6] if len(args) > 6 else Literal(site.zone, t.STRING)
        mode = Mode.TRY if name.startswith("try_") else site.mode
        return from_fields.call(site, [zone, *args[:6]], target or default_timestamp(site), mode=mode)

    build.__doc__ = doc
    rewrite(
        name,
        args={**dict.fromkeys(declared, optional(ANY)), "years": ANY},
        display=functools.partial(_title, name),
        examples={f"string({name}(2024, 8, 17, 19, 5, {seconds}))": expected},
    )(build)


for _name, _target, _doc in (
    (
        "make_timestamp",
        None,
        "The timestamp with these fields, in `timezone` or the session's zone. It also takes a date and a time.",
    ),
    ("make_timestamp_ltz", t.TIMESTAMP, "Like `make_timestamp`, but always gives an instant."),
    ("make_timestamp_ntz", t.TIMESTAMP_NTZ, "The wall-clock time with these fields."),
):
    _declare(_name, _target, _doc, 42, "2024-08-17 19:05:42")
    _declare(f"try_{_name}", _target, f"Like `{_name}`, but a field out of range gives NULL.", 99, None)


def _interval(form: pa.DataType, *parts: tuple[Integers, int]) -> pa.Array:
    total = np.sum([counts * size for counts, size in parts], axis=0)
    estimate = np.sum([counts * float(size) for counts, size in parts], axis=0)
    if (np.abs(estimate - total.astype(f"i{form.byte_width}")) > 1 << 31).any():
        raise error("INTERVAL_ARITHMETIC_OVERFLOW.WITHOUT_SUGGESTION")
    return from_numbers(total, form)


@scalar(
    "make_ym_interval",
    args={"years": COUNT, "months": COUNT},
    returns=t.YearMonthIntervalType(),
    examples={"string(make_ym_interval(1, 14))": "INTERVAL '2-2' YEAR TO MONTH"},
    fails=True,
)
def make_ym_interval(years: pa.Array, months: pa.Array) -> pa.Array:
    """The interval of so many years and months."""
    return _interval(pa.int32(), (integers(years), 12), (integers(months), 1))


@scalar(
    "make_dt_interval",
    args={
        **dict.fromkeys(("days", "hours", "mins"), COUNT),
        "secs": SECONDS_COUNT,
    },
    returns=t.DayTimeIntervalType(),
    examples={"string(make_dt_interval(1, 25))": "INTERVAL '2 01:00:00' DAY TO SECOND"},
    fails=True,
)
def make_dt_interval(days: pa.Array, hours: pa.Array, mins: pa.Array, secs: pa.Array) -> pa.Array:
    """The interval of so many days, hours, minutes and seconds."""
    parts = (integers(days), DAY), (integers(hours), HOUR), (integers(mins), MINUTE), (unscaled(secs), 1)
    return _interval(pa.duration("us"), *parts)


@primitive("make_interval", gives_null=unless_ansi)
def _calendar_interval(*fields: pa.Array, mode: Mode) -> pa.Array:
    years, months, weeks, days, hours, mins = map(integers, fields[:6])
    parts = [12 * years + months, 7 * weeks + days, hours * HOUR + mins * MINUTE + unscaled(fields[6])]
    overflowed = np.any([count != count.astype(np.int32) for count in (12 * years, 7 * weeks, *parts[:2])], axis=0)
    overflowed |= np.abs(hours * float(HOUR) + mins * float(MINUTE) + unscaled(fields[6]) - parts[2]) > 1 << 31
    return from_parts(parts, overflowed, mode)


_CALENDAR_ARGS: Args = {
    **dict.fromkeys(("years", "months", "weeks", "days", "hours", "mins"), COUNT),
    "secs": SECONDS_COUNT,
}


@rewrite("make_interval", args=_CALENDAR_ARGS, examples={"string(make_interval(0, 14, 1))": "1 years 2 months 7 days"})
def make_interval(site: CallSite, *fields: Expression) -> Expression:
    """The INTERVAL without units that has these fields."""
    return _calendar_interval.call(site, fields, t.CALENDAR_INTERVAL)


@rewrite("try_make_interval", args=_CALENDAR_ARGS, examples={"try_make_interval(2147483647) IS NULL": True})
def try_make_interval(site: CallSite, *fields: Expression) -> Expression:
    """Like `make_interval`, but overflow gives NULL."""
    return _calendar_interval.call(site, fields, t.CALENDAR_INTERVAL, mode=Mode.TRY)
