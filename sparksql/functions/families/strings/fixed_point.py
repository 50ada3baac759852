"""Numbers as text with a fixed count of decimals, for the rows in which no rule of rounding can matter."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.columnar.arrays import from_numpy
from sparksql.columnar.values import Mask, is_valid, numbers
from sparksql.functions.families.casts.to_text import concatenated
from sparksql.functions.vectors import Integers, integers

MOST_DECIMALS = 15
_LARGEST_SCALED = 1e14
_RELATIVE_ERROR = 2e-15  # of converting and scaling


def _scaled(values: pa.Array, decimals: int) -> tuple[Integers, Mask, Mask]:
    """The digits, which rows are negative, and which are in doubt."""
    if pa.types.is_integer(values.type) and not decimals:
        whole = integers(values)
        return np.abs(whole), whole < 0, np.abs(whole) < 0
    doubles = numbers(values.cast(pa.float64(), safe=False))
    sizes = np.abs(doubles) * 10.0**decimals
    nearest = np.rint(sizes)
    is_clear = (sizes < _LARGEST_SCALED) & (0.5 - np.abs(sizes - nearest) > sizes * _RELATIVE_ERROR)
    return np.where(is_clear, nearest, 0).astype(np.int64), np.signbit(doubles), ~is_clear


def fixed_point(values: pa.Array, decimals: int, grouped: bool, zeros_to: int = 0) -> tuple[pa.Array, Mask]:
    """The texts, and the rows for which they are not right. `zeros_to` is a width to fill with leading zeros."""
    digits, negative, doubtful = _scaled(values, decimals)
    texts, tail = from_numpy(digits).cast(pa.string()), decimals + bool(decimals)
    if decimals:
        texts = pc.binary_replace_slice(pc.ascii_lpad(texts, tail, "0"), -decimals, -decimals, ".")
    if grouped:
        for group in range((len(str(digits.max() // 10**decimals)) - 1) // 3):
            place = -(tail + 4 * group + 3)
            texts = pc.binary_replace_slice(texts, place, place, ",")
        texts = pc.ascii_ltrim(texts, ",")
    filled = pc.ascii_lpad(texts, zeros_to, "0") if zeros_to else texts
    if negative.any():
        filled = pc.if_else(
            from_numpy(negative), concatenated("-", pc.ascii_lpad(texts, max(zeros_to - 1, 0), "0")), filled
        )
    return filled, doubtful | ~is_valid(values)
