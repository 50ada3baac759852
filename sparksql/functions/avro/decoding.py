"""From the bare values that `wire` reads to columns, and from a writer's schema to a reader's."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.columnar.arrays import arrow_type, from_numpy
from sparksql.columnar.values import (
    from_fields,
    from_internal_values,
    from_list_parts,
    from_numbers,
    is_valid,
    list_parts,
    numbers,
)
from sparksql.functions.avro.shapes import Shape, invalid
from sparksql.functions.avro.wire import Malformed, is_wrapped

_BARE_TYPES = {
    "null": pa.null(),
    "boolean": pa.bool_(),
    "int": pa.int32(),
    "enum": pa.int32(),
    "long": pa.int64(),
    "float": pa.float32(),
    "double": pa.float64(),
}
_PROMOTIONS = {
    *[(t.INT, wide) for wide in (t.LONG, t.FLOAT, t.DOUBLE)],
    *[(t.LONG, t.FLOAT), (t.LONG, t.DOUBLE), (t.FLOAT, t.DOUBLE), (t.STRING, t.BINARY), (t.BINARY, t.STRING)],
}
_DECIMAL_BYTES = 16


def column_of(values: Sequence[Any], shape: Shape) -> pa.Array:
    """A plain array of the shape's type."""
    with _checking():
        return _decoded(pa.array(values, _bare_type(shape)), shape)


def fields_of(records: Sequence[Any], shape: Shape, places: Sequence[int]) -> list[pa.Array]:
    """Plain arrays of some fields."""
    children = [shape.children[place] for place in places]
    form = pa.struct([(f"f{place}", _bare_type(child)) for place, child in zip(places, children)])
    with _checking():
        return list(map(_decoded, pa.array(records, form).flatten(), children))


@contextlib.contextmanager
def _checking() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowInvalid, pa.ArrowIndexError, OverflowError) as failure:
        raise Malformed(f"a value lies outside its type: {failure}") from None


def _bare_type(shape: Shape) -> pa.DataType:
    if shape.kind == "union" and not is_wrapped(shape):
        return _bare_type(shape.members[0]) if shape.members else pa.null()
    parts = list(map(_bare_type, shape.members if shape.kind == "union" else shape.children))
    if shape.kind in ("record", "union"):
        return pa.struct([(f"f{place}", part) for place, part in enumerate(parts)])
    if shape.kind in ("array", "map"):
        return pa.list_(parts[0] if shape.kind == "array" else pa.struct([("k", pa.binary()), ("v", parts[0])]))
    return _BARE_TYPES.get(shape.kind, pa.binary())


def _decoded(array: pa.Array, shape: Shape) -> pa.Array:
    if shape.kind == "union" and not is_wrapped(shape):
        return _decoded(array, shape.members[0]) if shape.members else array
    form, valid = arrow_type(shape.data_type), is_valid(array)
    if shape.kind in ("record", "union"):
        parts = list(map(_decoded, array.flatten(), shape.members if shape.kind == "union" else shape.children))
        return _assembled(parts, valid, shape)
    if shape.kind in ("array", "map"):
        offsets, items = list_parts(array)
        keys = [items.field(0).view(pa.string())] if shape.kind == "map" else []
        return from_list_parts(
            offsets, [*keys, _decoded(items.field(1) if keys else items, shape.children[0])], valid, form
        )
    if shape.kind == "enum":
        return from_internal_values(shape.details["symbols"], t.STRING).take(array)
    if isinstance(shape.data_type, t.DecimalType):
        return _decimals(array, form)
    if shape.unit > 1:
        if (np.abs(numbers(array)[valid] // shape.unit) >= (1 << 63) // shape.unit**2).any():
            raise OverflowError("it is too far from 1970")
        return from_numbers(numbers(array) * shape.unit, form, valid)
    return array.view(form)


def _assembled(parts: list[pa.Array], valid: Any, shape: Shape) -> pa.Array:
    """A record from its fields, or a union from its members."""
    form = arrow_type(shape.data_type)
    if pa.types.is_struct(form):
        return from_fields(parts, valid, form)
    return pc.coalesce(*[part.cast(form) for part in parts])


def _decimals(array: pa.Array, form: pa.DataType) -> pa.Array:
    """From big-endian integers of any length."""
    offsets = np.frombuffer(array.buffers()[1], np.int32, len(array) + 1, 4 * array.offset)
    data = np.append(np.frombuffer(array.buffers()[2] or b"", np.uint8), np.uint8(0))
    lengths, digits = np.diff(offsets), np.empty((len(array), _DECIMAL_BYTES), np.uint8)
    signs = np.where(lengths > 0, data[offsets[:-1]] >> 7, 0).astype(np.uint8) * np.uint8(255)
    for place in range(max(_DECIMAL_BYTES, lengths.max(initial=0))):
        byte = np.where(place < lengths, data[np.maximum(offsets[1:] - 1 - place, 0)], signs)
        if place < _DECIMAL_BYTES:
            digits[:, place] = byte
        elif (byte != signs).any():
            raise OverflowError("a decimal has too many digits")
    validity = array.is_valid().buffers()[1]
    decimals = pa.Array.from_buffers(form, len(array), [validity, pa.py_buffer(digits)])
    decimals.validate(full=True)
    return decimals


def resolved(array: pa.Array, written: Shape, wanted: Shape) -> pa.Array:
    """A column of one schema as one of another, by Avro's rules: aliases, defaults and wider numbers."""
    if written.kind == "union" and len(written.members) == 1:
        return resolved(array, written.members[0], wanted)
    if wanted.kind == "union" and len(wanted.members) == 1:
        return resolved(array, written, wanted.members[0])
    form, valid = arrow_type(wanted.data_type), is_valid(array)
    if written.data_type == t.NULL:
        return pa.nulls(len(array), form)
    if written.kind == wanted.kind == "record":
        fields = [_resolved_field(array, written, *pair) for pair in zip(wanted.details["fields"], wanted.children)]
        return from_fields(fields, valid, form)
    if written.kind == wanted.kind and written.kind in ("array", "map"):
        offsets, items = list_parts(array)
        *keys, values = items.flatten() if written.kind == "map" else [items]
        return from_list_parts(offsets, [*keys, resolved(values, written.children[0], wanted.children[0])], valid, form)
    if wanted.kind == "union" and isinstance(wanted.data_type, t.StructType):
        return _resolved_union(array, written, wanted)
    if written.kind == wanted.kind == "enum":
        return _resolved_symbols(array, wanted)
    if written.data_type == wanted.data_type:
        return array
    if (written.data_type, wanted.data_type) in _PROMOTIONS:
        return array.view(form) if isinstance(wanted.data_type, t.BYTES_TYPES) else array.cast(form, safe=False)
    raise invalid(f"data of the type {written.data_type.sql} cannot be read as {wanted.data_type.sql}")


def _resolved_field(array: pa.Array, written: Shape, field: dict[str, Any], wanted: Shape) -> pa.Array:
    names = written.data_type.names
    for name in (field["name"], *field.get("aliases", ())):
        if name in names:
            place = names.index(name)
            return resolved(pc.struct_field(array, [place]), written.children[place], wanted)
    if "default" not in field:
        raise invalid(f"the data lacks the field {field['name']}, which has no default")
    try:
        default = column_of([_bare_default(field["default"], wanted)], wanted)
    except (Malformed, ValueError, TypeError, KeyError, AttributeError):
        raise invalid(f"the default of the field {field['name']} is not of its type") from None
    return default.take(from_numpy(np.zeros(len(array), np.int32)))


def _resolved_union(array: pa.Array, written: Shape, wanted: Shape) -> pa.Array:
    """Each written member goes to the wanted one of its kind and name."""

    def key(shape: Shape) -> tuple[str, str]:
        return shape.kind, str(shape.details.get("name")).rpartition(".")[2]

    is_several = written.kind == "union" and isinstance(written.data_type, t.StructType)
    sources = zip(written.members, array.flatten()) if is_several else [(written, array)]
    by_key = {key(member): (part, member) for member, part in sources}
    parts = [
        resolved(*by_key.pop(key(own)), own) if key(own) in by_key else pa.nulls(len(array), arrow_type(own.data_type))
        for own in wanted.members
    ]
    if any(part.null_count < len(part) for part, _ in by_key.values()):
        raise invalid("the data holds a member of a union that it lacks")
    return _assembled(parts, is_valid(array), wanted)


def _resolved_symbols(array: pa.Array, wanted: Shape) -> pa.Array:
    coded, known = pc.dictionary_encode(array), set(wanted.details["symbols"])
    symbols = [own if own in known else wanted.details.get("default") for own in coded.dictionary.to_pylist()]
    if None in symbols:
        raise invalid(f"the data holds a symbol that the enum {wanted.details['name']} lacks")
    return from_internal_values(symbols, t.STRING).take(coded.indices)


def _bare_default(value: Any, shape: Shape) -> Any:
    if value is None:
        return None
    if shape.kind == "union":
        member = _bare_default(value, shape.members[0])
        return {"f0": member} if is_wrapped(shape) else member
    if shape.kind == "record":
        fields = enumerate(zip(shape.details["fields"], shape.children))
        return {f"f{n}": _bare_default(value.get(f["name"], f.get("default")), child) for n, (f, child) in fields}
    if shape.kind == "array":
        return [_bare_default(item, shape.children[0]) for item in value]
    if shape.kind == "map":
        return [{"k": key.encode(), "v": _bare_default(item, shape.children[0])} for key, item in value.items()]
    if shape.kind == "enum":
        return shape.details["symbols"].index(value)
    return value.encode("utf-8" if shape.kind == "string" else "latin-1") if isinstance(value, str) else value
