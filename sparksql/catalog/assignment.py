"""Store assignment: how the values of a query become those of a table's columns."""

from __future__ import annotations

from collections.abc import Sequence

from sparksql.catalog.names import folded
from sparksql.catalog.views import loses_nothing
from sparksql.catalyst import types as t
from sparksql.catalyst import unresolved as u
from sparksql.catalyst.coercion import cast_always_succeeds, cast_to, new_cast, paired_parts
from sparksql.catalyst.expressions import Coalesce, Expression, Literal, Mode
from sparksql.catalyst.function import CallSite
from sparksql.catalyst.lambdas import UnresolvedLambda
from sparksql.errors import error
from sparksql.functions.families.storing import fitted, overflow_in_insert
from sparksql.functions.registry import BUILT_IN
from sparksql.settings import Settings, catalog, language

_FAMILIES = (t.NumericType, t.DatetimeType, t.TimeType, t.YearMonthIntervalType, t.DayTimeIntervalType)


def assigned(value: Expression, field: t.StructField, settings: Settings) -> Expression:
    """A resolved value as the column stores it. Unless the policy is LEGACY, one that does not fit is an error."""
    policy, source = settings[catalog.STORE_ASSIGNMENT], value.data_type
    target, site = t.without_lengths(field.dataType).toNullable(), CallSite(settings)
    if policy == "LEGACY":
        value = BUILT_IN.cast(value, target, CallSite(settings.updated({language.ANSI.key: "false"})))
        return fitted(value, field.dataType, site)
    _check(source, target, field.name, is_strict=policy == "STRICT")
    is_exact = isinstance(target, t.IntegralType) or not isinstance(source, t.FLOATING_TYPES)
    if isinstance(target, t.NumericType) and is_exact and not cast_always_succeeds(source, target):
        if isinstance(value, Literal) and isinstance(widened := cast_to(value, target, site), Literal):
            return widened
        failure = overflow_in_insert.call(site, [value], target, column=field.name, source=source.sql)
        return Coalesce((new_cast(value, target, site, Mode.TRY), failure))
    return fitted(cast_to(value, target, site, Mode.ANSI), field.dataType, site)


def _check(source: t.DataType, target: t.DataType, column: str, is_strict: bool) -> None:
    if (parts := paired_parts(source, target)) is not None:
        for part in parts:
            _check(*part, column, is_strict)
    elif isinstance(source, t.StructType) and isinstance(target, t.StructType):
        detail = "STRUCT_MISSING_FIELDS" if len(source) < len(target) else "EXTRA_STRUCT_FIELDS"
        raise error(f"INCOMPATIBLE_DATA_FOR_TABLE.{detail}", column=column)
    elif source not in (target, t.NULL) and not (loses_nothing if is_strict else _are_akin)(source, target):
        raise error(
            "INCOMPATIBLE_DATA_FOR_TABLE.CANNOT_SAFELY_CAST", column=column, source=source.sql, target=target.sql
        )


def _are_akin(source: t.DataType, target: t.DataType) -> bool:
    if isinstance(target, t.StringType):
        return isinstance(source, t.AtomicType)
    return any(isinstance(source, family) and isinstance(target, family) for family in _FAMILIES)


def matched_by_name(
    value: Expression, source: t.DataType, field: t.StructField, settings: Settings, fills: bool = False
) -> Expression:
    """An unresolved value, with the fields of each struct in it put in the column's order. `fills` adds NULL ones."""

    def call(name: str, *args: Expression) -> Expression:
        return u.UnresolvedFunction(name, args)

    def arranged(value: Expression, source: t.DataType, target: t.DataType, depth: int) -> Expression:
        name = f"part{depth}"
        part = u.UnresolvedAttribute((name,))
        if isinstance(source, t.ArrayType) and isinstance(target, t.ArrayType):
            body = arranged(part, source.elementType, target.elementType, depth + 1)
            return value if body is part else call("transform", value, UnresolvedLambda((name,), body))
        if isinstance(source, t.MapType) and isinstance(target, t.MapType):
            for function, pair in zip(("transform_keys", "transform_values"), paired_parts(source, target) or ()):
                names = (name, "other") if function == "transform_keys" else ("other", name)
                body = arranged(part, *pair, depth + 1)
                value = value if body is part else call(function, value, UnresolvedLambda(names, body))
            return value
        if not (isinstance(source, t.StructType) and isinstance(target, t.StructType)):
            return value
        known = {folded(name, settings) for name in source.names}
        absent = [t.StructField(name, t.NULL) for name in target.names if fills and folded(name, settings) not in known]
        given = _fields_in_order(t.StructType([*source, *absent]), target.names, field.name, settings)
        parts = [
            Literal(None, t.NULL) if each in absent else u.UnresolvedExtract(value, Literal(each.name, t.STRING))
            for each in given
        ]
        members = [arranged(p, a.dataType, b.dataType, depth) for p, a, b in zip(parts, given, target.fields)]
        if given == source.fields and all(new is old for new, old in zip(members, parts)):
            return value
        pairs = [item for name, member in zip(target.names, members) for item in (Literal(name, t.STRING), member)]
        return call("when", call("isnotnull", value), call("named_struct", *pairs))

    return arranged(value, source, field.dataType, 0)


def _fields_in_order(
    source: t.StructType, names: Sequence[str], column: str, settings: Settings
) -> list[t.StructField]:
    given = {folded(field.name, settings): field for field in source}
    for name in names:
        if folded(name, settings) not in given:
            raise error("INCOMPATIBLE_DATA_FOR_TABLE.CANNOT_FIND_DATA", column=f"{column}.{name}")
    if len(source) > len(names):
        raise error("INCOMPATIBLE_DATA_FOR_TABLE.EXTRA_STRUCT_FIELDS", column=column)
    return [given[folded(name, settings)] for name in names]
