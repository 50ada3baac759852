"""The slow way, for the values that a vectorised conversion leaves over."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst.types import DataType
from sparksql.columnar.arrays import from_numpy
from sparksql.columnar.values import Mask, from_internal_values, internal_values, spread


def convert_each(array: pa.Array, source: DataType, target: DataType, convert: Callable[[Any], Any]) -> pa.Array:
    """Applies `convert` once to each distinct value but NULL, in internal form."""
    coded = array.dictionary_encode()
    results = [convert(value) for value in internal_values(coded.dictionary, source)]
    return from_internal_values(results, target).take(coded.indices)


def patched(result: pa.Array, rows: Mask, array: pa.Array, convert: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """`result`, but for the chosen rows, which `convert` computes from `array`."""
    if not rows.any():
        return result
    if rows.all():
        return convert(array)
    chosen = from_numpy(rows)
    return pc.if_else(chosen, spread(convert(array.filter(chosen)), rows), result)
