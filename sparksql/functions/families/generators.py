"""Functions that give rows. Each says which collection to take apart, and which parts become columns."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeAlias

from sparksql.catalyst import types as t
from sparksql.catalyst.coercion import cast_to, common_type
from sparksql.catalyst.expressions import Expression, Literal
from sparksql.catalyst.function import CallSite
from sparksql.catalyst.generators import ELEMENT, POSITION, GeneratorCall, rows_of
from sparksql.errors import error
from sparksql.functions.arguments import call_entry, constant
from sparksql.functions.entries import rewrite
from sparksql.functions.signature import ANY, TypeClass, repeated

_Columns: TypeAlias = dict[int, t.StructField]  # by the part of an element that each holds

_MOST_STACKED_ROWS = 100_000
_COLLECTION = TypeClass("an array or a map", lambda found: isinstance(found, t.ArrayType | t.MapType))
_STRUCTS = TypeClass(
    "an array of structs", lambda found: isinstance(found, t.ArrayType) and isinstance(found.elementType, t.StructType)
)


def _elements(collection: t.DataType) -> _Columns:
    if isinstance(collection, t.MapType):
        value = t.StructField("value", collection.valueType, collection.valueContainsNull)
        return {0: t.StructField("key", collection.keyType, False), 1: value}
    assert isinstance(collection, t.ArrayType)
    return {ELEMENT: t.StructField("col", collection.elementType, collection.containsNull)}


def _numbered_elements(collection: t.DataType) -> _Columns:
    return {POSITION: t.StructField("pos", t.INT, False), **_elements(collection)}


def _fields(structs: t.DataType) -> _Columns:
    assert isinstance(structs, t.ArrayType) and isinstance(structs.elementType, t.StructType)
    return {
        place: t.StructField(field.name, field.dataType, field.nullable or structs.containsNull)
        for place, field in enumerate(structs.elementType.fields)
    }


def _declare(
    name: str, args: dict[str, TypeClass], columns_of: Callable[[t.DataType], _Columns], doc: str, example: str
) -> None:
    for outer in (False, True):

        def build(site: CallSite, collection: Expression, outer: bool = outer) -> Expression:
            columns = columns_of(collection.data_type)
            return GeneratorCall(collection, tuple(columns.values()), tuple(columns), outer, origin=site.origin)

        build.__doc__ = doc + " An empty or NULL input gives one row of NULLs." * outer
        full_name = name + "_outer" * outer
        examples = {f"{full_name}({example})": 0}
        rewrite(full_name, args=args, examples=examples, is_generator=True, takes_names=True)(build)


_declare("explode", {"collection": _COLLECTION}, _elements, "One row per element of an array or map.", "array(0)")
_declare(
    "posexplode",
    {"collection": _COLLECTION},
    _numbered_elements,
    "One row per element of an array or map, with its position from 0.",
    "array('a')",
)
_declare("inline", {"input": _STRUCTS}, _fields, "One row per struct, with a column per field.", "array(struct(0))")


@rewrite(
    "stack",
    args={"n": TypeClass("INT", t.INT.__eq__), "cols": repeated(ANY)},
    examples={"stack(1, 'a', 'b')": "a"},
    is_generator=True,
)
def stack(site: CallSite, n: Expression, *values: Expression) -> Expression:
    """The values, laid out in `n` rows from left to right. NULLs fill what is left."""
    count = constant("stack", "n", n, site)
    if count is None or not 0 < count <= _MOST_STACKED_ROWS:
        allowed = f"from 1 to {_MOST_STACKED_ROWS:,}"
        raise error("DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE", at=site.origin, name="n", range=allowed, value=count)
    width = -(-len(values) // count)
    padded = [*values, *[Literal(None, t.NULL)] * (width * count - len(values))]
    columns = [_stacked(padded[place::width], place, site) for place in range(width)]
    fields = [t.StructField(f"col{place}", column[0].data_type) for place, column in enumerate(columns)]
    return rows_of(list(zip(*columns)), fields, lambda name, *args: call_entry(name, site, *args))


def _stacked(values: Sequence[Expression], place: int, site: CallSite) -> list[Expression]:
    names = dict.fromkeys(value.data_type.sql for value in values if value.data_type != t.NULL)
    common = common_type([value.data_type for value in values], site.ansi)
    if common is None or len({value.data_type.simpleString() for value in values} - {t.NULL.simpleString()}) > 1:
        raise error("DATATYPE_MISMATCH.STACK_COLUMN_DIFF_TYPES", at=site.origin, column=place, types=", ".join(names))
    return [cast_to(value, common, site) for value in values]
