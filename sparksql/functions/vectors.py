"""What kernels share to compute on Arrow arrays with NumPy. Nothing here imports pandas."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from sparksql.columnar.arrays import from_numpy, numpy_view

Integers: TypeAlias = npt.NDArray[np.int64]
Flags: TypeAlias = npt.NDArray[np.bool_]


def _bits(array: pa.Array, buffer: int) -> Flags:
    if not len(array):
        return np.empty(0, np.bool_)
    first, skipped = divmod(array.offset, 8)
    packed = np.frombuffer(array.buffers()[buffer], np.uint8)[first:]
    return np.unpackbits(packed, count=skipped + len(array), bitorder="little")[skipped:].view(np.bool_)


def present(*arrays: pa.Array) -> Flags:
    """The rows in which no array is NULL."""
    rows = np.ones(len(arrays[0]), np.bool_)
    for array in arrays:
        if array.null_count:
            rows &= array.null_count < len(array) and _bits(array, 0)
    return rows


def is_true(array: pa.Array) -> Flags:
    return _bits(array, 1) & present(array) if array.null_count else _bits(array, 1)


def integers(array: pa.Array) -> Integers:
    """The internal values of an integer, date, timestamp or interval array, with 0 for NULL."""
    values = numpy_view(array, f"i{array.type.byte_width}").astype(np.int64, copy=False)
    return values * present(array) if array.null_count else values


def result(values: npt.NDArray[Any], arrow_type: pa.DataType, valid: Flags | None = None) -> pa.Array:
    """A fixed-width array of internal values. Integers that don't fit wrap around."""
    if not pa.types.is_boolean(arrow_type):
        values = values.astype(f"{'f' if pa.types.is_floating(arrow_type) else 'i'}{arrow_type.byte_width}", copy=False)
    return from_numpy(values, None if valid is None or valid.all() else valid).view(arrow_type)


def pick(array: pa.Array, positions: npt.NDArray[Any], valid: Flags | None = None) -> pa.Array:
    """The values at `positions`, and NULL in the rows that are not `valid`."""
    return array.take(result(positions, pa.int64(), valid))


def only_where(array: pa.Array, kept: Flags) -> pa.Array:
    """The array, with NULL in the other rows."""
    return array if kept.all() else pick(array, np.arange(len(array)), kept)


def broadcast(*args: pa.Array | pa.Scalar) -> list[pa.Array]:
    """The arguments of a kernel that takes scalars, all as arrays."""
    rows = next(len(arg) for arg in args if isinstance(arg, pa.Array))
    return [arg if isinstance(arg, pa.Array) else pa.repeat(arg, rows) for arg in args]


def text_scalar(text: str | bytes) -> pa.Scalar:
    data, kind = (text.encode(), pa.string()) if isinstance(text, str) else (text, pa.binary())
    offsets = pa.py_buffer(np.array([0, len(data)], np.int32))
    return pa.Array.from_buffers(kind, 1, [None, offsets, pa.py_buffer(data)])[0]


def offsets_of(lengths: npt.NDArray[Any]) -> Integers:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def truncated_division(dividend: Integers, divisor: int) -> Integers:
    """Rounds towards zero, where NumPy rounds down. The divisor is positive."""
    return (dividend + (dividend < 0) * (divisor - 1)) // divisor
