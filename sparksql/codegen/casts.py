"""The casts that have emitters: those among numbers and booleans, and those among dates and timestamps."""

from __future__ import annotations

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Cast, Mode
from sparksql.codegen import numbers
from sparksql.codegen.datum import Datum, Span, exact, null_of, register_of
from sparksql.codegen.ir import F64, I32, I64, integer
from sparksql.codegen.moments import convert_moment
from sparksql.codegen.numbers import Site, scale_of
from sparksql.columnar.zones import fixed_offset

_EXACT_DOUBLE_DIGITS = 15


def _zone_offset(cast: Cast) -> int | None:
    return fixed_offset(cast.zone) if cast.zone and t.TIMESTAMP in (cast.child.data_type, cast.data_type) else 0


def cast_options(cast: Cast) -> tuple[tuple[str, object], ...]:
    return ("mode", cast.mode), ("offset", _zone_offset(cast))


def has_cast_emitter(cast: Cast) -> bool:
    source, target = cast.child.data_type, cast.data_type
    if source == t.NULL:
        return True
    if isinstance(source, t.DatetimeType) and isinstance(target, t.DatetimeType):
        return source == target or _zone_offset(cast) is not None
    if not all(isinstance(side, t.NumericType | t.BooleanType) for side in (source, target)):
        return False
    if isinstance(source, t.DecimalType) and isinstance(target, t.FLOATING_TYPES):
        # One division of two exact doubles is rounded correctly; anything more is not.
        return target == t.DOUBLE and source.precision <= _EXACT_DOUBLE_DIGITS
    return not (isinstance(source, t.FLOATING_TYPES) and isinstance(target, t.DecimalType))


def emit_cast(site: Site, datum: Datum) -> Datum:
    source, target = datum.type, site.type
    if source == t.NULL:
        return null_of(site.code, target)
    if isinstance(source, t.DatetimeType):
        return datum if source == target else convert_moment(site, datum)
    if target == t.BOOLEAN:
        return Datum(target, datum.value.ne(0), datum.null)
    if isinstance(target, t.FLOATING_TYPES):
        value = datum.value.to(register_of(target))
        return Datum(target, value / 10.0 ** scale_of(source) if scale_of(source) else value, datum.null)
    if isinstance(source, t.FLOATING_TYPES):
        return _truncate_float(site, datum)
    if source == t.BOOLEAN:
        datum = exact(t.BYTE, datum.value, datum.null, Span(0, 1))
    if isinstance(target, t.DecimalType):
        return numbers.fit_decimal(site, numbers.shift_point(datum, target.scale - scale_of(source)))
    if scale_of(source):
        datum, _ = numbers.divide(datum, numbers.constant(site.code, 10 ** scale_of(source)))
    return numbers.fit(site, datum, "CAST_OVERFLOW", source=source.sql, target=target.sql)


def _truncate_float(site: Site, datum: Datum) -> Datum:
    assert isinstance(site.type, t.IntegralType)
    allowed, value = Span.of_type(site.type), datum.value.to(F64)
    # As in Java, the narrow types saturate as an int and then wrap around.
    whole = value.to(I64 if site.type.bits == 64 else I32).to(integer(site.type.bits))
    result = exact(site.type, whole, datum.null, allowed)
    if site.options["mode"] is Mode.LEGACY:
        return result
    if site.type.bits == 64:
        valid = (value >= allowed.low) & (value <= allowed.high)
    else:
        valid = (value > allowed.low - 1) & (value < allowed.high + 1)
    return numbers.reject(site, result, ~valid, "CAST_OVERFLOW", source=datum.type.sql, target=site.type.sql)
