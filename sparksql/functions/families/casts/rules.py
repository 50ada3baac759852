"""Which explicit casts are allowed, and the functions that are short for one."""

from __future__ import annotations

from typing import Any

from sparksql.catalyst import types as t
from sparksql.catalyst.coercion import cast_always_succeeds, cast_to, new_cast, paired_parts
from sparksql.catalyst.expressions import Expression, Literal, Mode
from sparksql.catalyst.function import CallSite
from sparksql.errors import error
from sparksql.functions.entries import ENTRIES, rewrite
from sparksql.functions.signature import ANY
from sparksql.settings.language import TIME_TYPE

_EXACT = (t.IntegralType, t.DecimalType)
_NUMBER_OR_BOOLEAN = (t.NumericType, t.BooleanType)
_HELD_IN_VARIANTS = (*_NUMBER_OR_BOOLEAN, *t.BYTES_TYPES, t.DatetimeType, t.VariantType, t.ArrayType, t.StructType)
_ALLOWED = (
    (t.NullType, t.DataType),
    (t.DataType, t.StringType),
    (t.StringType, t.AtomicType),
    (_NUMBER_OR_BOOLEAN, _NUMBER_OR_BOOLEAN),
    (t.DatetimeType, t.DatetimeType),
    (t.NumericType, t.TimestampType),
    (t.TimestampType, t.NumericType),
    (_EXACT, t.AnsiIntervalType),
    (t.AnsiIntervalType, _EXACT),
    (t.StringType, t.CalendarIntervalType),
    ((t.TimeType, t.TimestampType, t.TimestampNTZType), t.TimeType),
    (t.TimeType, _EXACT),
    (t.YearMonthIntervalType, t.YearMonthIntervalType),
    (t.DayTimeIntervalType, t.DayTimeIntervalType),
)
_ALLOWED_WITH_ANSI_OFF = (
    *_ALLOWED,
    (t.IntegralType, t.BinaryType),
    (t.BooleanType, t.TimestampType),
    ((t.DateType, t.TimestampType), _NUMBER_OR_BOOLEAN),
)


def _nullable_parts(data_type: t.DataType) -> list[bool]:
    if isinstance(data_type, t.ArrayType):
        return [data_type.containsNull]
    if isinstance(data_type, t.MapType):
        return [False, data_type.valueContainsNull]
    assert isinstance(data_type, t.StructType)
    return [field.nullable for field in data_type.fields]


def can_hold_in_variant(data_type: t.DataType) -> bool:
    return all(
        part.keyType == t.STRING if isinstance(part, t.MapType) else isinstance(part, _HELD_IN_VARIANTS)
        for part in t.parts_of(data_type)
    )


def _can_cast_to_variant(source: t.DataType) -> bool:
    """An object has no order, so maps and structs need `to_variant_object`."""
    if isinstance(source, t.ArrayType):
        return _can_cast_to_variant(source.elementType)
    return source == t.NULL or (not isinstance(source, t.CONTAINER_TYPES) and can_hold_in_variant(source))


def require_time_type(site: CallSite) -> None:
    if not site.settings[TIME_TYPE]:
        raise error("UNSUPPORTED_TIME_TYPE", at=site.origin, problem=f"To use TIME, set {TIME_TYPE.key} to true.")


def can_cast(source: t.DataType, target: t.DataType, mode: Mode) -> bool:
    if t.VARIANT in (source, target):
        return can_hold_in_variant(target) if source == t.VARIANT else _can_cast_to_variant(source)
    if isinstance(source, t.UserDefinedType) and source.sqlType() == target:
        return True
    parts = paired_parts(source, target)
    if parts is None:
        allowed = _ALLOWED_WITH_ANSI_OFF if mode is Mode.LEGACY else _ALLOWED
        return source == target or any(isinstance(source, one) and isinstance(target, other) for one, other in allowed)
    for (part, new_part), has_nulls, takes_nulls in zip(parts, _nullable_parts(source), _nullable_parts(target)):
        wraps = mode is Mode.LEGACY and isinstance(part, t.IntegralType) and isinstance(new_part, t.IntegralType)
        keeps = wraps or isinstance(part, t.CONTAINER_TYPES) or cast_always_succeeds(part, new_part)
        gives_nulls = has_nulls or (mode is not Mode.ANSI and not keeps)
        if not can_cast(part, new_part, mode) or (gives_nulls and not takes_nulls):
            return False
    return True


def resolve_cast(child: Expression, target: t.DataType, site: CallSite, is_try: bool = False) -> Expression:
    source, target, mode = child.data_type, t.without_lengths(target), Mode.TRY if is_try else site.mode
    if t.holds(target, t.TimeType):
        require_time_type(site)
    if isinstance(source, t.TimeType) and target in (t.TIMESTAMP, t.TIMESTAMP_NTZ):
        today = ENTRIES["current_date"].build(site)
        return cast_to(ENTRIES["make_timestamp_ntz"].build(site, today, child), target, site)
    if source == t.VARIANT:
        target = target.toNullable()
    if can_cast(source, target, mode):
        if isinstance(child, Literal) and child.value is None:
            return Literal(None, target, origin=site.origin)
        # Even a cast to the same type stays: beside a decimal, a bare literal would count fewer digits.
        return new_cast(child, target, site, mode)
    names: dict[str, Any] = {"source": source.sql, "target": target.sql}
    if t.DATE in (source, target) and any(isinstance(side, t.NumericType) for side in (source, target)):
        function = "unix_date" if source == t.DATE else "date_from_unix_date"
        raise error("DATATYPE_MISMATCH.CAST_WITH_FUNC_SUGGESTION", at=site.origin, function=function, **names)
    suggestion = "WITH_CONF" if mode is Mode.ANSI and can_cast(source, target, Mode.LEGACY) else "WITHOUT"
    raise error(f"DATATYPE_MISMATCH.CAST_{suggestion}_SUGGESTION", at=site.origin, **names)


def _declare_shorthand(name: str, target: t.DataType, examples: dict[str, object]) -> None:
    def build(site: CallSite, col: Expression) -> Expression:
        return resolve_cast(col, target, site)

    build.__doc__ = f"Short for `CAST(col AS {target.sql})`."
    rewrite(name, args={"col": ANY}, display=lambda args: args[0], examples=examples)(build)


_declare_shorthand("boolean", t.BOOLEAN, {"boolean('yes')": True})
_declare_shorthand("tinyint", t.BYTE, {"tinyint('7')": 7})
_declare_shorthand("smallint", t.SHORT, {"smallint(' 300 ')": 300})
_declare_shorthand("int", t.INT, {"int(-2.9D)": -2})
_declare_shorthand("bigint", t.LONG, {"bigint(true)": 1})
_declare_shorthand("float", t.FLOAT, {"float('0.5')": 0.5})
_declare_shorthand("double", t.DOUBLE, {"double('1e3')": 1000.0})
_declare_shorthand("decimal", t.DecimalType(), {"string(decimal('2.5'))": "3"})
_declare_shorthand("string", t.STRING, {"string(1E7)": "1.0E7"})
_declare_shorthand("binary", t.BINARY, {"binary('ab')": b"ab"})
_declare_shorthand("date", t.DATE, {"string(date('2024-3-9'))": "2024-03-09"})
_declare_shorthand("timestamp", t.TIMESTAMP, {"string(timestamp('2024-03-09'))": "2024-03-09 00:00:00"})
_declare_shorthand("time", t.TIME, {"string(time('7:05 PM'))": "19:05:00"})
