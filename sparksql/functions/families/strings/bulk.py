"""Conversions of bytes that run as machine code for a large batch, and value by value for a small one."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.columnar.arrays import arrow_type
from sparksql.functions.families.strings.text import Text, from_bytes
from sparksql.functions.vectors import patched, per_row

LEAST_COMPILED_ROWS = 1000
_SPARE_BYTES = 128  # the code may use these after the last result


def transcoded(
    name: str, each: Callable[[Any], Any], data_type: t.DataType, col: pa.Array, per_byte: int = 1, per_value: int = 0
) -> pa.Array:
    """`each` converts one value, as the transcoder `name` does. The last two arguments bound a result's size."""
    if len(col) < LEAST_COMPILED_ROWS:
        return per_row(each, data_type, col)
    from sparksql.functions.compiled import digests, transcoding  # noqa: F401  (it declares transcoders)

    text, rows = Text(col), len(col)
    out = np.empty(per_byte * len(text.data) + per_value * rows + _SPARE_BYTES, np.uint8)
    ends, left = np.zeros(rows + 1, np.int64), np.empty(rows, np.bool_)
    sources, results = (
        [array.ctypes.data for array in arrays] for arrays in ((text.data, text.offsets), (out, ends, left))
    )
    transcoding.TRANSCODERS[name](*sources, rows, *results)
    return patched(from_bytes(ends, out[: ends[-1]], arrow_type(data_type)), left, each, data_type, col)
