"""Compares DataFrames and schemas, and says how they differ."""

from __future__ import annotations

import difflib
import itertools
import math
import sys
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from sparksql.catalyst import types as t
from sparksql.errors import PySparkAssertionError, error
from sparksql.sql import Column, DataFrame, Row, SparkSession
from sparksql.sql.arguments import expect
from sparksql.sql.column import call

__tracebackhide__ = True  # pytest then points at the user's line

_Pair = tuple[Any, Any]  # an actual and an expected row, of which one may be None


def _without_nullability(data_type: t.DataType) -> object:
    if isinstance(data_type, t.StructType):
        return [(field.name, _without_nullability(field.dataType)) for field in data_type]
    if isinstance(data_type, t.ArrayType):
        return "array", _without_nullability(data_type.elementType)
    if isinstance(data_type, t.MapType):
        return "map", _without_nullability(data_type.keyType), _without_nullability(data_type.valueType)
    return data_type if isinstance(data_type, t.DecimalType) else data_type.typeName()


def assertSchemaEqual(
    actual: t.StructType,
    expected: t.StructType,
    ignoreNullable: bool = True,
    ignoreColumnOrder: bool = False,
    ignoreColumnName: bool = False,
) -> None:
    """Raises a `PySparkAssertionError` that lists the fields which differ."""
    schemas = []
    for name, schema in (("actual", actual), ("expected", expected)):
        expect(name, schema, t.StructType)
        fields = sorted(schema, key=lambda field: field.name) if ignoreColumnOrder else schema.fields
        if ignoreColumnName:
            fields = [t.StructField(str(place), field.dataType, field.nullable) for place, field in enumerate(fields)]
        schemas.append(t.StructType(fields))
    one, other = map(_without_nullability, schemas) if ignoreNullable else schemas
    if one != other:
        lines = [[f"{field!r} {field.metadata or ''}".rstrip() for field in schema] for schema in schemas]
        raise error("DIFFERENT_SCHEMA", diff="\n".join(line.rstrip() for line in difflib.ndiff(lines[0], lines[1])))


class _Tolerance(NamedTuple):
    relative: float
    absolute: float

    def allows(self, one: Any, other: Any) -> bool:
        if type(one) is type(other) and isinstance(one, float | Decimal):
            if not (math.isfinite(one) and math.isfinite(other)):
                return one == other or (math.isnan(one) and math.isnan(other))
            return float(abs(one - other)) <= self.absolute + self.relative * float(abs(other))
        if any(isinstance(one, kind) and isinstance(other, kind) for kind in (list, tuple)):
            return len(one) == len(other) and all(map(self.allows, one, other))
        if isinstance(one, dict) and isinstance(other, dict):
            return one.keys() == other.keys() and all(self.allows(one[key], other[key]) for key in one)
        if hasattr(type(one), "toPython") and type(one) is type(other):  # variants
            return self.allows(one.toPython(), other.toPython())
        return bool(one == other)


def _exact_part(value: Any, numbers: list[float]) -> str:
    """Text that values share if only their numbers differ. Those are added to the list."""
    if isinstance(value, float | Decimal | int):
        numbers.append(math.inf if value != value else value)  # type: ignore[arg-type]
        return "#"
    if isinstance(value, dict):
        value = sorted(value.items(), key=lambda item: repr(item[0]))
    if isinstance(value, list | tuple):
        return f"[{','.join(_exact_part(item, numbers) for item in value)}]"
    if hasattr(type(value), "toPython"):
        return _exact_part(value.toPython(), numbers)
    return repr(bytes(value) if isinstance(value, bytearray) else value)


def _paired_in_any_order(actual: Sequence[Any], expected: Sequence[Any], tolerance: _Tolerance) -> list[_Pair]:
    """Equal rows find each other. Those that are left over are paired in their sorted order."""
    groups: dict[str, tuple[list[Any], list[Any]]] = defaultdict(lambda: ([], []))
    for side, rows in enumerate((actual, expected)):
        for row in rows:
            numbers: list[float] = []
            groups[_exact_part(row, numbers)][side].append((numbers, row))
    pairs: list[_Pair] = []
    strays: tuple[list[Any], list[Any]] = [], []
    for _, group in sorted(groups.items()):
        ours, theirs = (sorted(side, key=lambda entry: entry[0], reverse=True) for side in group)
        while ours and theirs:
            if tolerance.allows(ours[-1][1], theirs[-1][1]):
                pairs.append((ours.pop()[1], theirs.pop()[1]))
            elif ours[-1][0] < theirs[-1][0]:
                strays[0].append(ours.pop()[1])
            else:
                strays[1].append(theirs.pop()[1])
        for rest, found in zip((ours, theirs), strays):
            found += [row for _, row in reversed(rest)]
    return pairs + list(itertools.zip_longest(*[sorted(rows, key=str) for rows in strays]))


def _as_text(column: Column, data_type: t.DataType) -> Column:
    """A whole number reads the same whatever its type."""
    if not isinstance(data_type, t.NumericType | t.StringType):
        return column.cast(t.STRING)
    whole = column.try_cast(t.DOUBLE).try_cast(t.INT)
    return call("when", column.try_cast(t.DOUBLE) == whole, whole.cast(t.STRING), column.cast(t.STRING))


def _prepared(name: str, given: Any, by_name: bool, unnamed: bool, untyped: bool) -> DataFrame | list[Row]:
    if (pandas := sys.modules.get("pandas")) and isinstance(given, pandas.DataFrame):
        given = SparkSession.active().createDataFrame(given)
    if isinstance(given, list):
        return given
    if not isinstance(given, DataFrame):
        raise error("INVALID_TYPE_DF_EQUALITY_ARG", name=name, actual=type(given).__name__)
    if not (by_name or unnamed or untyped):
        return given
    fields = sorted(enumerate(given.schema), key=lambda pair: pair[1].name if by_name else "")
    return given.select(
        [
            (_as_text(given[old], field.dataType) if untyped else given[old]).alias(str(new) if unnamed else field.name)
            for new, (old, field) in enumerate(fields)
        ]
    )


def assertDataFrameEqual(
    actual: Any,
    expected: Any,
    checkRowOrder: bool = False,
    rtol: float = 1e-5,
    atol: float = 1e-8,
    ignoreNullable: bool = True,
    ignoreColumnOrder: bool = False,
    ignoreColumnName: bool = False,
    ignoreColumnType: bool = False,
    maxErrors: int | None = None,
    showOnlyDiff: bool = False,
    includeDiffRows: bool = False,
) -> None:
    """Takes DataFrames, pandas DataFrames or lists of rows. Numbers may differ by `atol + rtol * abs(expected)`.

    With `includeDiffRows`, the error's `data` lists the pairs of rows that differ.
    """
    if actual is None and expected is None:
        return
    sides = [
        _prepared(name, given, ignoreColumnOrder, ignoreColumnName, ignoreColumnType)
        for name, given in (("actual", actual), ("expected", expected))
    ]
    if isinstance(sides[0], DataFrame) and isinstance(sides[1], DataFrame):
        assertSchemaEqual(sides[0].schema, sides[1].schema, ignoreNullable)
    ours, theirs = (side if isinstance(side, list) else side.collect() for side in sides)
    tolerance = _Tolerance(rtol, atol)
    pairs = (
        list(itertools.zip_longest(ours, theirs)) if checkRowOrder else _paired_in_any_order(ours, theirs, tolerance)
    )
    lines, differing = [], []
    for pair in pairs:
        if tolerance.allows(*pair):
            lines += [] if showOnlyDiff else [f"  {pair[0]}"]
            continue
        differing.append(pair)
        if maxErrors is None or len(differing) <= maxErrors:
            lines += [f"{sign} {row}" for sign, row in zip("-+", pair) if row is not None]
    if differing:
        failure = error("DIFFERENT_ROWS", count=len(differing), total=len(pairs), diff="\n".join(lines))
        assert isinstance(failure, PySparkAssertionError)
        failure.data = differing[:maxErrors] if includeDiffRows else None
        raise failure
