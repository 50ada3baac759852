"""Between Arrow arrays and Python or NumPy values in internal form (see `Literal`), without importing pandas.

A string's bytes need not be valid UTF-8. In Python, those that are not stand as lone surrogates.
"""

from __future__ import annotations

import decimal
import functools
import itertools
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Literal
from sparksql.columnar.arrays import INTEGER_OF_WIDTH, arrow_type, from_numpy, numpy_view, plain

Mask: TypeAlias = npt.NDArray[np.bool_]
Numbers: TypeAlias = npt.NDArray[Any]

EXACT = decimal.Context(prec=200, rounding=decimal.ROUND_HALF_UP, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX)


def _numpy_type(form: pa.DataType) -> str:
    return f"{'f' if pa.types.is_floating(form) else 'i'}{form.byte_width}"


def _bits(buffer: pa.Buffer, offset: int, count: int) -> Mask:
    skipped = offset & 7
    packed = np.frombuffer(buffer, np.uint8, offset=offset >> 3)
    return np.unpackbits(packed, count=skipped + count, bitorder="little")[skipped:].view(np.bool_)


def _bitmap(mask: Mask | None) -> pa.Buffer | None:
    return None if mask is None or mask.all() else pa.py_buffer(np.packbits(mask, bitorder="little"))


def numbers(array: pa.Array) -> Numbers:
    """The values of an array of integers, floats, dates, timestamps or intervals. Those under a NULL are arbitrary."""
    return numpy_view(array, _numpy_type(array.type))


def from_numbers(values: Numbers, form: pa.DataType, valid: Mask | None = None) -> pa.Array:
    """The reverse of `numbers`. Integers too wide for `form` wrap around."""
    data = np.ascontiguousarray(values, _numpy_type(form))
    return pa.Array.from_buffers(form, len(data), [_bitmap(valid), pa.py_buffer(data)])


def is_valid(array: pa.Array) -> Mask:
    if array.null_count in (0, len(array)):
        return np.full(len(array), not array.null_count)
    return _bits(array.buffers()[0], array.offset, len(array))


def is_true(array: pa.Array) -> Mask:
    """Of a boolean array. NULL is not true."""
    if array.null_count == len(array):
        return np.zeros(len(array), np.bool_)
    bits = _bits(array.buffers()[1], array.offset, len(array))
    return bits & is_valid(array) if array.null_count else bits


def only_where(array: pa.Array, keep: Mask) -> pa.Array:
    """The array with NULL in the other rows."""
    if keep.all():
        return array
    if array.offset or array.type.num_buffers < 2 or array.type.num_fields or pa.types.is_dictionary(array.type):
        return array.take(from_numpy(np.arange(len(array)), keep))
    return pa.Array.from_buffers(array.type, len(array), [_bitmap(keep & is_valid(array)), *array.buffers()[1:]])


def spread(array: pa.Array, rows: Mask) -> pa.Array:
    """The reverse of a filter: the values go to the chosen rows, and the others are NULL."""
    return array.take(from_numpy(np.cumsum(rows) - 1, rows))


def list_parts(array: pa.Array) -> tuple[Numbers, pa.Array]:
    """A list or map array as offsets from zero and elements, with nothing under a NULL. A map's are structs."""
    if pa.types.is_map(array.type):
        # Arrow's `view` would give a field of the NULL type the length of the maps instead of that of their entries.
        form, buffers = pa.list_(array.type.field(0)), array.buffers()[:2]
        array = pa.Array.from_buffers(form, len(array), buffers, offset=array.offset, children=[array.values])
    offsets = numbers(array.offsets) if len(array) else np.zeros(1, np.int32)
    if array.null_count and (lengths := np.diff(offsets))[~(valid := is_valid(array))].any():
        return np.concatenate(([0], np.cumsum(lengths * valid))), array.flatten()
    return np.subtract(offsets, offsets[0], dtype=np.int64), array.values[int(offsets[0]) : int(offsets[-1])]


def list_bounds(array: pa.Array) -> tuple[Numbers, Numbers]:
    """Where each row of a list or a list view starts in `array.values`, and its length."""
    offsets = numbers(array.offsets)
    return (offsets, numbers(array.sizes)) if isinstance(array, pa.ListViewArray) else (offsets[:-1], np.diff(offsets))


def from_list_parts(offsets: Numbers, elements: Sequence[pa.Array], valid: Mask, form: pa.DataType) -> pa.Array:
    """A list array from one array of elements, or a map array from its keys and values."""
    if not len(elements[0]):
        child = pa.nulls(0, form.field(0).type)
    else:
        child = from_fields(elements, None, form.field(0).type) if pa.types.is_map(form) else elements[0]
    buffers = [_bitmap(valid), pa.py_buffer(narrow_offsets(offsets))]
    return pa.Array.from_buffers(form, len(valid), buffers, children=[child])


def from_fields(fields: Sequence[pa.Array], valid: Mask | None, form: pa.DataType) -> pa.Array:
    """A struct array. With no fields, `valid` gives its length."""
    rows = len(fields[0] if valid is None else valid)
    return pa.Array.from_buffers(form, rows, [_bitmap(valid)], children=list(fields)) if rows else pa.nulls(0, form)


def narrow_offsets(offsets: Numbers) -> Numbers:
    if offsets[-1] >= 1 << 31:
        raise pa.ArrowCapacityError("the values of one batch exceed 2 GiB")
    return offsets.astype(np.int32)


def _offsets_of(values: Sequence[Sequence[Any]]) -> Numbers:
    return np.fromiter(itertools.accumulate(map(len, values), initial=0), np.int64, len(values) + 1)


def from_internal_values(values: Sequence[Any], data_type: t.DataType) -> pa.Array:
    """A plain array."""
    if isinstance(data_type, t.OpaqueType):
        return from_internal_values(values, data_type.sqlType())
    form, rows = arrow_type(data_type), len(values)
    if data_type == t.NULL:
        return pa.nulls(rows)
    valid = np.array([value is not None for value in values], np.bool_)
    if isinstance(data_type, t.BYTES_TYPES):
        if isinstance(data_type, t.StringType):
            values = [value and value.encode(errors="surrogateescape") for value in values]
        pieces = [value or b"" for value in values]
        offsets, data = narrow_offsets(_offsets_of(pieces)), b"".join(pieces)
        return pa.Array.from_buffers(form, rows, [_bitmap(valid), pa.py_buffer(offsets), pa.py_buffer(data)])
    if isinstance(data_type, t.DecimalType):
        unscaled = [int(EXACT.scaleb(value or 0, data_type.scale)) for value in values]
        words = np.frombuffer(b"".join([value.to_bytes(16, "little", signed=True) for value in unscaled]), np.int64)
        return pa.Array.from_buffers(form, rows, [_bitmap(valid), pa.py_buffer(words.copy())])
    if isinstance(data_type, t.StructType):
        fields = [
            from_internal_values([None if value is None else value[place] for value in values], field.dataType)
            for place, field in enumerate(data_type.fields)
        ]
        return from_fields(fields, valid, form)
    if isinstance(data_type, t.ArrayType | t.MapType):
        lists = [value or () for value in values]
        flat = list(itertools.chain.from_iterable(lists))
        if isinstance(data_type, t.ArrayType):
            elements = [from_internal_values(flat, data_type.elementType)]
        else:
            sides = enumerate((data_type.keyType, data_type.valueType))
            elements = [from_internal_values([pair[side] for pair in flat], kind) for side, kind in sides]
        return from_list_parts(_offsets_of(lists), elements, valid, form)
    filled = [0 if value is None else value for value in values]
    if data_type == t.BOOLEAN:
        return from_numpy(np.array(filled, np.bool_), None if valid.all() else valid)
    return from_numbers(np.array(filled, _numpy_type(form)), form, valid)


def internal_values(array: pa.Array, data_type: t.DataType) -> list[Any]:
    """The values of a plain or encoded array."""
    if data_type == t.NULL:
        return [None] * len(array)
    if isinstance(data_type, t.OpaqueType):
        return internal_values(array, data_type.sqlType())
    array = plain(array, data_type)
    if isinstance(data_type, t.StringType):
        try:
            return array.to_pylist()
        except UnicodeDecodeError:
            raw = array.view(pa.binary()).to_pylist()
            return [None if value is None else value.decode(errors="surrogateescape") for value in raw]
    if isinstance(data_type, t.DatetimeType | t.TimeType | t.DayTimeIntervalType):
        return array.view(INTEGER_OF_WIDTH[array.type.bit_width]).to_pylist()
    if isinstance(data_type, t.StructType):
        found = _tuples(array, [field.dataType for field in data_type.fields])
    elif isinstance(data_type, t.ArrayType | t.MapType):
        offsets, elements = list_parts(array)
        if isinstance(data_type, t.ArrayType):
            flat = internal_values(elements, data_type.elementType)
        else:
            flat = _tuples(elements, [data_type.keyType, data_type.valueType])
        found = [tuple(flat[start:stop]) for start, stop in itertools.pairwise(offsets.tolist())]
    else:
        return array.to_pylist()
    return [value if valid else None for value, valid in zip(found, is_valid(array).tolist())]


def _tuples(structs: pa.Array, data_types: Sequence[t.DataType]) -> list[tuple[Any, ...]]:
    if not data_types:
        return [()] * len(structs)
    return list(zip(*map(internal_values, structs.flatten(), data_types)))


@functools.lru_cache(maxsize=1024)
def _one_row(literal: Literal) -> pa.Array:
    return from_internal_values([literal.value], literal.data_type)


def to_scalar(literal: Literal) -> pa.Scalar:
    return _one_row(literal)[0]


def scalar_of(value: Any, data_type: t.DataType) -> pa.Scalar:
    """What to give `pyarrow.compute` in place of a Python value."""
    return to_scalar(Literal(value, data_type))


def repeat(literal: Literal, rows: int) -> pa.Array:
    """A plain array that holds one value in every row."""
    one = _one_row(literal)
    if rows == 1:
        return one
    if literal.value is None or isinstance(literal.data_type, t.NESTED_TYPES):
        return one.take(from_numpy(np.zeros(rows, np.int32)))
    return pa.repeat(one[0], rows)


def is_utf8(texts: pa.Array) -> bool:
    """A cast from BINARY can leave any bytes in a string."""
    try:
        texts.validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True
