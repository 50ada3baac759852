"""Dates and timestamps in generated code, which knows only zones whose offset never changes."""

from __future__ import annotations

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Mode
from sparksql.codegen.datum import Datum, Span, any_flag
from sparksql.codegen.ir import I64, Value, integer
from sparksql.codegen.numbers import Site, outside

DAY_MICROS = 86_400_000_000
_MOST_DAYS = Span.of_bits(64).high // DAY_MICROS


def floor_divide(value: Value, divisor: int) -> Value:
    sign = value.shift_keeping_sign(63)
    return ((value ^ sign) / divisor) ^ sign


def floor_remainder(value: Value, divisor: int) -> Value:
    return value - floor_divide(value, divisor) * divisor


def wrapped(data_type: t.DataType, value: Value, null: Value | None) -> Datum:
    """What does not fit the type wraps around."""
    span = Span.of_type(data_type)
    return Datum(data_type, value.to(integer(span.storage_bits)).to(I64), null, span)


def convert_moment(site: Site, moment: Datum) -> Datum:
    """A cast to another of the three types. The option `offset` is the zone's, in microseconds."""
    source, target, value, null = moment.type, site.type, moment.value, moment.null
    offset = site.options["offset"]
    if target == t.DATE:
        days = floor_divide(value, DAY_MICROS)
        if offset:  # added to the time of day, where it cannot overflow
            days = days + floor_divide(value - days * DAY_MICROS + offset, DAY_MICROS)
        return wrapped(target, days, null)
    if source == t.DATE and moment.span.magnitude > _MOST_DAYS:
        too_far = outside(value, moment.span, Span(-_MOST_DAYS, _MOST_DAYS))
        if site.options["mode"] is Mode.TRY:
            null = any_flag(null, too_far)
        else:
            site.fail_if(too_far & ~moment.is_null, "CAST_OVERFLOW", source=source.sql, target=target.sql)
    micros = value * DAY_MICROS if source == t.DATE else value
    return wrapped(target, micros - offset if target == t.TIMESTAMP else micros + offset, null)
