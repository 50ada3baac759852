"""`df.to(schema)`: matches columns and fields by name, and converts them as an insert into a table would."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from sparksql.catalyst import types as t
from sparksql.catalyst.analysis.scope import nearest, quoted
from sparksql.errors import error
from sparksql.sql.column import Column, call
from sparksql.sql.functions.lambdas import lambda_from

_Nulls = tuple[bool, bool]  # whether a value is nullable, and whether it may be


def _is_assignable(source: t.DataType, target: t.DataType) -> bool:
    if isinstance(target, t.StringType) and isinstance(source, t.AtomicType):
        return True
    kinds = (t.NumericType, t.DatetimeType, t.DayTimeIntervalType, t.YearMonthIntervalType)
    return source in (t.NULL, target) or any(isinstance(source, kind) and isinstance(target, kind) for kind in kinds)


class Conformer:
    """`fold` gives the form in which names are compared."""

    def __init__(self, fold: Callable[[str], str]) -> None:
        self._fold = fold

    def fields(
        self, given: Sequence[tuple[t.StructField, Column]], wanted: t.StructType, path: tuple[str, ...] = ()
    ) -> list[Column]:
        values = []
        for field in wanted:
            name = (*path, field.name)
            found = [pair for pair in given if self._fold(pair[0].name) == self._fold(field.name)]
            if len(found) > 1:
                raise error("AMBIGUOUS_COLUMN_OR_FIELD", name=quoted(name), count=len(found))
            if not found and not field.nullable:
                proposal = nearest([field.name], [(own.name,) for own, _ in given])
                raise error("UNRESOLVED_COLUMN.WITH_SUGGESTION", objectName=quoted(name), proposal=proposal)
            own, value = found[0] if found else (t.StructField("", t.NULL), call("coalesce", None))
            values.append(self._value(value, own.dataType, field.dataType, name, (own.nullable, field.nullable)))
        return values

    def _value(
        self, value: Column, source: t.DataType, target: t.DataType, path: tuple[str, ...], nulls: _Nulls
    ) -> Column:
        is_nullable, may_be_null = nulls
        if is_nullable and not may_be_null:
            raise error("NULLABLE_COLUMN_OR_FIELD", name=quoted(path))
        if source == target:
            return value
        if isinstance(source, t.StructType) and isinstance(target, t.StructType):
            fields = self.fields([(field, value[field.name]) for field in source], target, path)
            struct = call("named_struct", *[part for pair in zip(target.names, fields) for part in pair])
            return call("when", value.isNotNull(), struct) if is_nullable else struct
        if isinstance(source, t.ArrayType) and isinstance(target, t.ArrayType):
            nulls = source.containsNull, target.containsNull
            return self._elements(value, source.elementType, target.elementType, (*path, "element"), nulls)
        if isinstance(source, t.MapType) and isinstance(target, t.MapType):
            nulls = source.valueContainsNull, target.valueContainsNull
            keys = self._elements(
                call("map_keys", value), source.keyType, target.keyType, (*path, "key"), (False, False)
            )
            held = self._elements(
                call("map_values", value), source.valueType, target.valueType, (*path, "value"), nulls
            )
            return call("map_from_arrays", keys, held)
        if not _is_assignable(source, target):
            raise error("INVALID_COLUMN_OR_FIELD_DATA_TYPE", name=quoted(path), source=source.sql, target=target.sql)
        return value.cast(target)

    def _elements(
        self, array: Column, source: t.DataType, target: t.DataType, path: tuple[str, ...], nulls: _Nulls
    ) -> Column:
        change = lambda_from(lambda element: self._value(element, source, target, path, nulls))
        return call("transform", array, Column(change))
