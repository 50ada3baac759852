"""What the kernels of the function families share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.columnar.arrays import from_numpy
from sparksql.columnar.values import Mask, from_internal_values, internal_values, is_valid, numbers, spread

Integers: TypeAlias = npt.NDArray[np.int64]


def integers(array: pa.Array) -> Integers:
    """The internal values of an integer, date, timestamp or interval array, with 0 for NULL."""
    values = numbers(array).astype(np.int64, copy=False)
    return values * is_valid(array) if array.null_count else values


def unscaled(array: pa.Array) -> Integers:
    """The digits of decimals that have at most 18, as integers."""
    return np.frombuffer(array.buffers()[1], np.int64, 2 * len(array), 16 * array.offset)[::2]


def pick(array: pa.Array, positions: npt.NDArray[Any], valid: Mask | None = None) -> pa.Array:
    """The values at `positions`, and NULL in the rows that are not `valid`."""
    return array.take(from_numpy(positions, valid))


def offsets_of(lengths: npt.NDArray[Any]) -> Integers:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def truncated_division(dividend: Integers, divisor: int) -> Integers:
    """Rounds towards zero, where NumPy rounds down. The divisor is positive."""
    return (dividend + (dividend < 0) * (divisor - 1)) // divisor


def are_constant(*args: pa.Array | pa.Scalar) -> bool:
    return all(isinstance(arg, pa.Scalar) for arg in args)


def broadcast(*args: pa.Array | pa.Scalar) -> list[pa.Array]:
    """The arguments of a kernel that takes scalars, all as arrays."""
    rows = next(len(arg) for arg in args if isinstance(arg, pa.Array))
    return [arg if isinstance(arg, pa.Array) else pa.repeat(arg, rows) for arg in args]


def per_row(function: Callable[..., Any], data_type: t.DataType, *args: pa.Array | pa.Scalar) -> pa.Array:
    """Calls a Python function on each row that has no NULL. It is for what cannot be vectorised."""
    arrays = broadcast(*args)
    columns = [internal_values(array, t.STRING) if array.type == pa.string() else array.to_pylist() for array in arrays]
    if any(array.null_count for array in arrays):
        return from_internal_values([None if None in row else function(*row) for row in zip(*columns)], data_type)
    return from_internal_values(list(map(function, *columns)), data_type)


def patched(
    usual: pa.Array, rare: Mask, function: Callable[..., Any], data_type: t.DataType, *args: pa.Array
) -> pa.Array:
    """A vectorised result, with the `rare` rows that it gets wrong computed by `per_row`."""
    if not rare.any():
        return usual
    chosen = from_numpy(rare)
    exact = per_row(function, data_type, *[arg.filter(chosen) for arg in args])
    return pc.if_else(chosen, spread(exact, rare), usual)
