"""Dates, timestamps and intervals made from their fields."""

from __future__ import annotations

from decimal import Decimal

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.coercion import cast_to
from sparksql.catalyst.expressions import Expression, Literal, Mode, int_literal
from sparksql.catalyst.function import CallSite
from sparksql.columnar.arrays import arrow_type
from sparksql.columnar.values import Mask, from_numbers
from sparksql.columnar.zones import instant_micros
from sparksql.errors import error
from sparksql.functions.arguments import Args, unless_ansi
from sparksql.functions.entries import primitive, rewrite, scalar
from sparksql.functions.families.datetimes import calendar
from sparksql.functions.families.datetimes.calendar import DAY, HOUR, MINUTE, SECOND
from sparksql.functions.signature import ANY, Signature, optional, unexpected_type
from sparksql.functions.vectors import Integers, integers, unscaled
from sparksql.settings import language

LOCAL_ARGS: Args = {**dict.fromkeys(("years", "months", "days", "hours", "mins"), t.INT), "secs": t.DecimalType(16, 6)}
ZONED_ARGS: Args = {**LOCAL_ARGS, "timezone": optional(t.STRING)}
COUNT = optional(t.INT, int_literal(0))
INTERVAL_SECONDS = t.DecimalType(18, 6)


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


def _midnight(function: str, site: CallSite, date: Expression, *rest: Expression) -> Expression:
    """Spark gives an instant here, whatever TIMESTAMP stands for."""
    if date.data_type not in (t.DATE, t.NULL):
        raise unexpected_type(function, 0, date, t.DATE.sql, site)
    if not rest:
        return cast_to(cast_to(date, t.DATE, site), t.TIMESTAMP, site)
    if rest[0].data_type != t.NULL:
        raise unexpected_type(function, 1, rest[0], "TIME", site)
    return Literal(None, t.TIMESTAMP)


def _declare(name: str, target: t.DataType | None, doc: str, seconds: int, expected: str | None) -> None:
    declared, from_date = LOCAL_ARGS if target == t.TIMESTAMP_NTZ else ZONED_ARGS, target is None
    fields = Signature(name, declared)

    def build(site: CallSite, *args: Expression) -> Expression:
        data_type = default_timestamp(site) if target is None else target
        if from_date and len(args) <= 3:
            return _midnight(name, site, *args)
        args = tuple(fields.bind(args, site))
        zone = args[6] if len(args) > 6 else Literal(site.zone, t.STRING)
        mode = Mode.TRY if name.startswith("try_") else site.mode
        return from_fields.call(site, [zone, *args[:6]], data_type, mode=mode)

    build.__doc__ = doc
    rewrite(
        name,
        args={**dict.fromkeys(declared, optional(ANY)), "years": ANY} if from_date else declared,
        display=(lambda args: f"{name}({', '.join(args[:6])})") if name == "try_make_timestamp" else None,
        examples={f"string({name}(2024, 8, 17, 19, 5, {seconds}))": expected},
    )(build)


for _name, _target, _doc in (
    (
        "make_timestamp",
        None,
        "The timestamp with these fields, in `timezone` or the session's zone. A date gives its midnight.",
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
        "secs": optional(INTERVAL_SECONDS, Literal(Decimal("0.000000"), INTERVAL_SECONDS)),
    },
    returns=t.DayTimeIntervalType(),
    examples={"string(make_dt_interval(1, 25))": "INTERVAL '2 01:00:00' DAY TO SECOND"},
    fails=True,
)
def make_dt_interval(days: pa.Array, hours: pa.Array, mins: pa.Array, secs: pa.Array) -> pa.Array:
    """The interval of so many days, hours, minutes and seconds."""
    parts = (integers(days), DAY), (integers(hours), HOUR), (integers(mins), MINUTE), (unscaled(secs), 1)
    return _interval(pa.duration("us"), *parts)
