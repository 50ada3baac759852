"""`value[key]` and `value.name`: the parts of structs, arrays and maps."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.catalyst.coercion import can_cast_implicitly, cast_to
from sparksql.catalyst.display import expression_text
from sparksql.catalyst.expressions import Call, Expression, Literal, Mode
from sparksql.catalyst.function import CallSite
from sparksql.columnar.arrays import arrow_type, from_numpy
from sparksql.columnar.values import from_list_parts, is_true, is_valid, list_bounds, list_parts, numbers
from sparksql.errors import error
from sparksql.functions.comparisons import compare
from sparksql.functions.entries import primitive
from sparksql.functions.signature import require_order, unexpected_type
from sparksql.settings import language


def _field_is_nullable(call: Call) -> bool:
    struct, position = call.args[0].data_type, dict(call.options)["position"]
    assert isinstance(struct, t.StructType) and isinstance(position, int)
    return struct.fields[position].nullable


@primitive("get_struct_field", gives_null=_field_is_nullable)
def GET_STRUCT_FIELD(structs: pa.Array, *, position: int) -> pa.Array:
    return pc.struct_field(structs, [position])


@primitive("get_array_struct_fields")
def GET_ARRAY_STRUCT_FIELDS(arrays: pa.Array, *, position: int, data_type: t.DataType) -> pa.Array:
    offsets, structs = list_parts(arrays)
    return from_list_parts(offsets, [pc.struct_field(structs, [position])], is_valid(arrays), arrow_type(data_type))


def _item_is_nullable(call: Call) -> bool:
    array = call.args[0].data_type
    return ("mode", Mode.ANSI) not in call.options or (isinstance(array, t.ArrayType) and array.containsNull)


@primitive("get_array_item", gives_null=_item_is_nullable, takes_views=True)
def GET_ARRAY_ITEM(arrays: pa.Array, indexes: pa.Array, *, mode: Mode) -> pa.Array:
    (starts, lengths), places = list_bounds(arrays), numbers(indexes)
    inside = (places >= 0) & (places < lengths)
    if mode is Mode.ANSI and not inside.all():
        row = np.argmin(inside)
        raise error("INVALID_ARRAY_INDEX", index=places[row], size=lengths[row])
    return arrays.values.take(from_numpy(starts + places, inside))


@primitive("get_map_value", gives_null=True)
def GET_MAP_VALUE(maps: pa.Array, sought: pa.Array, *, key_type: t.DataType) -> pa.Array:
    offsets, entries = list_parts(maps)
    keys, values = entries.flatten()
    rows = np.repeat(np.arange(len(maps)), np.diff(offsets))
    matches = np.flatnonzero(is_true(compare("=", keys, sought.take(from_numpy(rows)), key_type)))
    first_match = np.full(len(maps), len(keys))
    np.minimum.at(first_match, rows[matches], matches)
    return values.take(from_numpy(first_match, first_match < len(keys)))


def resolve_extract(child: Expression, key: Expression, site: CallSite) -> Expression:
    found = child.data_type
    name = key.value if isinstance(key, Literal) and key.data_type == t.STRING else None
    if isinstance(found, t.StructType):
        if name is None:
            raise error("INVALID_EXTRACT_FIELD_TYPE", at=site.origin, key=expression_text(key, ids=False))
        position = field_position(found, name, site)
        return GET_STRUCT_FIELD.call(site, [child], found.fields[position].dataType, position=position)
    if isinstance(found, t.ArrayType):
        if isinstance(found.elementType, t.StructType) and name is not None:
            position = field_position(found.elementType, name, site)
            field = found.elementType.fields[position]
            result = t.ArrayType(field.dataType, found.containsNull or field.nullable)
            return GET_ARRAY_STRUCT_FIELDS.call(site, [child], result, position=position)
        if not isinstance(key.data_type, t.IntegralType | t.NullType):
            raise unexpected_type("[]", 1, key, "an integer", site)
        return GET_ARRAY_ITEM.call(site, [child, cast_to(key, t.LONG, site)], found.elementType)
    if isinstance(found, t.MapType):
        require_order("[]", found.keyType, site)
        if not can_cast_implicitly(key.data_type, found.keyType, site.ansi):
            raise unexpected_type("[]", 1, key, found.keyType.sql, site)
        sought = cast_to(key, found.keyType, site)
        return GET_MAP_VALUE.call(site, [child, sought], found.valueType, key_type=found.keyType)
    if found == t.NULL:
        return Literal(None, t.NULL, origin=site.origin)
    base = expression_text(child, ids=False)
    raise error("INVALID_EXTRACT_BASE_FIELD_TYPE", at=site.origin, base=base, type=found.sql)


def field_position(struct: t.StructType, name: str, site: CallSite) -> int:
    fold = str if site.settings[language.CASE_SENSITIVE] else str.lower
    positions = [position for position, found in enumerate(struct.names) if fold(found) == fold(name)]
    if not positions:
        raise error("FIELD_NOT_FOUND", at=site.origin, name=name, fields=", ".join(struct.names))
    if len(positions) > 1:
        raise error("AMBIGUOUS_REFERENCE_TO_FIELDS", at=site.origin, name=name, count=len(positions))
    return positions[0]
