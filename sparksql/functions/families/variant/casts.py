"""Casts to and from VARIANT. A failed cast from one is an error whether or not ANSI mode is on."""

from __future__ import annotations

import uuid
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Mode
from sparksql.columnar.arrays import arrow_type, from_numpy
from sparksql.columnar.values import (
    Mask,
    from_fields,
    from_internal_values,
    from_list_parts,
    from_numbers,
    internal_values,
    is_valid,
    numbers,
    only_where,
    spread,
)
from sparksql.errors import error
from sparksql.functions.families.casts.kernels import cast_array
from sparksql.functions.families.casts.rules import can_cast
from sparksql.functions.families.casts.to_text import without_last_zeros
from sparksql.functions.families.variant.encoding import DECIMAL_DIGITS, INTEGER_WIDTHS, Kind, Tagged, Tree, decode
from sparksql.functions.families.variant.json_text import write_json
from sparksql.functions.families.variant.nodes import ABSENT, Nodes, from_trees
from sparksql.functions.families.variant.printing import variant_json
from sparksql.functions.vectors import pick

TAGGED_TYPES: dict[Kind, t.DataType] = {
    Kind.DATE: t.DATE,
    Kind.TIMESTAMP: t.TIMESTAMP,
    Kind.TIMESTAMP_NTZ: t.TIMESTAMP_NTZ,
    Kind.FLOAT: t.FLOAT,
}
_TAGS = {data_type: kind for kind, data_type in TAGGED_TYPES.items()}
_NUMBERS: dict[int, tuple[str, t.DataType]] = {
    **{kind: (f"<i{width}", t.LONG) for kind, width in INTEGER_WIDTHS.items()},
    **{kind: (form, TAGGED_TYPES[kind]) for kind, form in zip(TAGGED_TYPES, ("<i4", "<i8", "<i8", "<f4"))},
    Kind.DOUBLE: ("<f8", t.DOUBLE),
}
_LONGEST_SHOWN = 200


def tree_of(value: object, source: t.DataType) -> Tree:
    """From a value in internal form."""
    if isinstance(value, tuple):
        if source == t.VARIANT:
            return decode(*value)
        if isinstance(source, t.ArrayType):
            return [tree_of(element, source.elementType) for element in value]
        if isinstance(source, t.MapType):
            return {key: tree_of(item, source.valueType) for key, item in value}
        assert isinstance(source, t.StructType)
        fields = {field.name: tree_of(item, field.dataType) for field, item in zip(source, value)}
        if len(fields) < len(value):
            raise error("VARIANT_DUPLICATE_KEY", key=next(name for name in fields if source.names.count(name) > 1))
        return fields
    return Tagged(_TAGS[source], value) if value is not None and source in _TAGS else value


def to_variant(array: pa.Array, source: t.DataType) -> pa.Array:
    if source == t.VARIANT:
        return array
    trees = [tree_of(value, source) for value in internal_values(array.drop_null(), source)]
    return spread(from_trees(trees), is_valid(array))


def from_variant(variants: pa.Array, target: t.DataType, strict: bool, zone: str) -> pa.Array:
    return converted(Nodes.of(variants), target, strict, zone)


def converted(nodes: Nodes, target: t.DataType, strict: bool, zone: str) -> pa.Array:
    """What cannot be converted raises if `strict`, and is otherwise NULL."""
    if target == t.VARIANT:
        return nodes.variants()
    if not len(nodes):
        return pa.nulls(0, arrow_type(target))
    convert = _container if isinstance(target, t.CONTAINER_TYPES) else _atomic
    result = convert(nodes, target, strict, zone)
    if strict and (lost := (nodes.kinds > Kind.NULL) & ~is_valid(result)).any():
        (tree,) = nodes[np.arange(len(nodes)) == lost.argmax()].trees()
        raise error("INVALID_VARIANT_CAST", value=write_json(tree, zone)[:_LONGEST_SHOWN], type=target.sql)
    return result


def _container(nodes: Nodes, target: t.DataType, strict: bool, zone: str) -> pa.Array:
    form, fits = arrow_type(target), nodes.kinds == (Kind.ARRAY if isinstance(target, t.ArrayType) else Kind.OBJECT)
    if isinstance(target, t.StructType):
        return from_fields([converted(nodes.step(f.name), f.dataType, strict, zone) for f in target], fits, form)
    offsets, keys, parts = nodes.parts(fits)
    if isinstance(target, t.MapType):
        return from_list_parts(offsets, [keys, converted(parts, target.valueType, strict, zone)], fits, form)
    assert isinstance(target, t.ArrayType)
    return from_list_parts(offsets, [converted(parts, target.elementType, strict, zone)], fits, form)


def _atomic(nodes: Nodes, target: t.DataType, strict: bool, zone: str) -> pa.Array:
    """The values of each type are cast together, and then put back in their rows."""
    pieces, places, count = [pa.nulls(1, arrow_type(target))], np.zeros(len(nodes), np.int64), 1
    for rows, values, source in _by_type(nodes, target, zone):
        if can_cast(source, target, Mode.ANSI):
            pieces.append(_cast(values, source, target, zone))
            places[rows] = np.arange(count, count := count + len(values))
    return pieces[1] if len(pieces) == 2 and count > len(nodes) else pick(pa.concat_arrays(pieces), places)


def _cast(values: pa.Array, source: t.DataType, target: t.DataType, zone: str) -> pa.Array:
    result = cast_array(values, source, target, Mode.TRY, zone)
    if target == t.STRING and isinstance(source, t.DecimalType) and source.scale:
        return without_last_zeros(result)
    if target == t.TIMESTAMP and isinstance(source, t.NumericType):  # a plain cast stops at the ends of the range
        return only_where(result, ~np.isin(numbers(result), (-(1 << 63), (1 << 63) - 1)))
    return result


def _by_type(nodes: Nodes, target: t.DataType, zone: str) -> Iterator[tuple[Mask, pa.Array, t.DataType]]:
    for kind in (np.flatnonzero(np.bincount(nodes.kinds - ABSENT)) + ABSENT).tolist():
        if kind <= Kind.NULL:
            continue
        chosen = nodes[rows := nodes.kinds == kind]
        if kind in _NUMBERS:
            form, source = _NUMBERS[kind]
            yield rows, from_numbers(chosen.numbers(form), arrow_type(source)), source
        elif kind in (Kind.TRUE, Kind.FALSE):
            yield rows, from_numpy(np.full(len(chosen), kind == Kind.TRUE)), t.BOOLEAN
        elif kind in (Kind.TEXT, Kind.BINARY):
            source = t.STRING if kind == Kind.TEXT else t.BINARY
            yield rows, chosen.payloads().view(arrow_type(source)), source
        elif kind in DECIMAL_DIGITS:
            scales = np.full(len(nodes), -1)
            scales[rows] = chosen.numbers("u1")
            for scale in np.flatnonzero(np.bincount(scales[rows])).tolist():
                yield scales == scale, *_decimals(nodes[scales == scale], Kind(kind), scale)
        elif kind < Kind.OBJECT:  # a UUID, or a type that reading it will refuse
            texts = [str(uuid.UUID(bytes=tree.value)) for tree in chosen.trees()]
            yield rows, from_internal_values(texts, t.STRING), t.STRING
        elif target == t.STRING:
            yield rows, variant_json(chosen.variants(), zone), t.STRING


def _decimals(nodes: Nodes, kind: Kind, scale: int) -> tuple[pa.Array, t.DataType]:
    source = t.DecimalType(DECIMAL_DIGITS[kind], scale)
    if scale > source.precision:
        raise error("MALFORMED_VARIANT")
    low = nodes.numbers("<i4" if kind == Kind.DECIMAL4 else "<i8", 1).astype(np.int64)
    words = np.column_stack([low, nodes.numbers("<i8", 9) if kind == Kind.DECIMAL16 else low >> 63])
    return pa.Array.from_buffers(arrow_type(source), len(nodes), [None, pa.py_buffer(words)]), source
