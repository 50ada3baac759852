"""Timestamps as counts since 1970, and from one time zone to another."""

from __future__ import annotations

from decimal import Decimal

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.coercion import cast_to
from sparksql.catalyst.expressions import Call, Expression, Literal, Mode
from sparksql.catalyst.function import CallSite
from sparksql.columnar.arrays import arrow_type
from sparksql.columnar.values import EXACT, from_numbers
from sparksql.columnar.zones import find_zone, to_instant, to_wall_clock
from sparksql.errors import error
from sparksql.functions.entries import primitive, rewrite
from sparksql.functions.families.datetimes.calendar import SECOND
from sparksql.functions.signature import ANY, INTEGRAL, NUMERIC, Signature, TypeClass, optional
from sparksql.functions.vectors import integers, per_row

ONLY_TIMESTAMP = TypeClass(t.TIMESTAMP.sql, (t.TIMESTAMP, t.TIMESTAMP_NTZ).__contains__, for_null=t.TIMESTAMP)
ONLY_DATE = TypeClass(t.DATE.sql, t.DATE.__eq__, for_null=t.DATE)
ONLY_NUMBER = NUMERIC._replace(fallbacks=(), for_null=t.LONG)
ZONE_ARGS = {"timestamp": t.TIMESTAMP, "tz": t.STRING}
_CONVERSION = Signature("convert_timezone", {"sourceTz": t.STRING, "targetTz": t.STRING, "sourceTs": t.TIMESTAMP_NTZ})
_LARGEST = (1 << 63) - 1


@primitive("reinterpret")
def reinterpreted(col: pa.Array, *, data_type: t.DataType) -> pa.Array:
    return col.view(arrow_type(data_type))


@rewrite("unix_date", args={"col": ONLY_DATE}, examples={"unix_date(DATE '1970-02-01')": 31})
def unix_date(site: CallSite, col: Expression) -> Expression:
    """The number of days since 1970-01-01."""
    return reinterpreted.call(site, [col], t.INT)


@rewrite("date_from_unix_date", args={"days": t.INT}, examples={"string(date_from_unix_date(31))": "1970-02-01"})
def date_from_unix_date(site: CallSite, days: Expression) -> Expression:
    """The date that is so many days after 1970-01-01."""
    return reinterpreted.call(site, [days], t.DATE)


@primitive("units_since_epoch")
def units_since_epoch(col: pa.Array, *, size: int) -> pa.Array:
    return from_numbers(integers(col) // size, pa.int64())


@primitive("timestamp_of_units", fails=True)
def timestamp_of_units(col: pa.Array, *, size: int) -> pa.Array:
    def exactly(units: Decimal) -> int:
        micros = EXACT.multiply(units, size)
        if micros != int(micros) or abs(micros) > _LARGEST:
            raise error("DATETIME_OVERFLOW")
        return int(micros)

    if pa.types.is_decimal(col.type):
        return per_row(exactly, t.TIMESTAMP, col)
    units = integers(col)
    if units.max() > _LARGEST // size or units.min() < -((_LARGEST + 1) // size):
        raise error("DATETIME_OVERFLOW")
    return from_numbers(units * size, arrow_type(t.TIMESTAMP))


def _declare(unit: str, name: str, size: int, accepted: TypeClass) -> None:
    def to_count(site: CallSite, col: Expression) -> Expression:
        return units_since_epoch.call(site, [col], t.LONG, size=size)

    def from_count(site: CallSite, col: Expression) -> Expression:
        if isinstance(col.data_type, t.FLOATING_TYPES):
            return cast_to(col, t.TIMESTAMP, site, Mode.LEGACY)
        return timestamp_of_units.call(site, [col], t.TIMESTAMP, size=size)

    to_count.__doc__ = f"The whole {name} since the start of 1970 in UTC."
    from_count.__doc__ = f"The timestamp that is so many {name} after the start of 1970 in UTC."
    examples = {f"unix_{unit}(TIMESTAMP '1970-01-01 00:00:02Z')": 2 * SECOND // size}
    rewrite(f"unix_{unit}", args={"col": ONLY_TIMESTAMP}, examples=examples)(to_count)
    examples = {f"unix_micros(timestamp_{unit}(2))": 2 * size}
    rewrite(f"timestamp_{unit}", args={"col": accepted}, examples=examples)(from_count)


_declare("seconds", "seconds", SECOND, ONLY_NUMBER)
_declare("millis", "milliseconds", 1000, INTEGRAL)
_declare("micros", "microseconds", 1, INTEGRAL)


def _zone_may_be_unknown(call: Call) -> bool:
    return not all(isinstance(zone, Literal) and find_zone(zone.value or "UTC") for zone in call.args[1:])


@primitive("convert_timezone", uniform=frozenset({1, 2}), fails=_zone_may_be_unknown)
def rezoned(col: pa.Array, source: str, target: str) -> pa.Array:
    """Reads the internal value as a wall clock in one zone, and gives the other zone's."""
    return to_wall_clock(to_instant(col.view(arrow_type(t.TIMESTAMP_NTZ)), source), target).view(col.type)


@rewrite(
    "from_utc_timestamp",
    args=ZONE_ARGS,
    examples={"string(from_utc_timestamp('2024-08-17 12:00:00', 'Asia/Tokyo'))": "2024-08-17 21:00:00"},
)
def from_utc_timestamp(site: CallSite, timestamp: Expression, tz: Expression) -> Expression:
    """Moves a timestamp forward by the offset of `tz`, so that a time in UTC reads as the time there."""
    return rezoned.call(site, [timestamp, Literal("UTC", t.STRING), tz], t.TIMESTAMP)


@rewrite(
    "to_utc_timestamp",
    args=ZONE_ARGS,
    examples={"string(to_utc_timestamp('2024-08-17 12:00:00', 'Asia/Tokyo'))": "2024-08-17 03:00:00"},
)
def to_utc_timestamp(site: CallSite, timestamp: Expression, tz: Expression) -> Expression:
    """Moves a timestamp back by the offset of `tz`, so that a time there reads as the time in UTC."""
    return rezoned.call(site, [timestamp, tz, Literal("UTC", t.STRING)], t.TIMESTAMP)


@rewrite(
    "convert_timezone",
    args={"sourceTz": t.STRING, "targetTz": ANY, "sourceTs": optional(t.TIMESTAMP_NTZ)},
    display=lambda args: f"convert_timezone({', '.join(('current_timezone()', *args)[-3:])})",
    examples={"string(convert_timezone('CET', 'Asia/Tokyo', '2024-08-17 12:00:00'))": "2024-08-17 19:00:00"},
)
def convert_timezone(site: CallSite, *args: Expression) -> Expression:
    """A wall-clock time of one zone as that of another. If `sourceTz` is left out, it is the session's zone."""
    source, target, moment = _CONVERSION.bind((Literal(site.zone, t.STRING), *args)[-3:], site)
    return rezoned.call(site, [moment, source, target], t.TIMESTAMP_NTZ)
