"""Whole numbers: their digits in other bases, factorials and histogram buckets."""

from __future__ import annotations

import math
import re
import string

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Mode
from sparksql.columnar.values import from_numbers, numbers
from sparksql.errors import error
from sparksql.functions.entries import scalar
from sparksql.functions.families.strings.text import from_bytes
from sparksql.functions.vectors import integers, per_row

_UNSIGNED = (1 << 64) - 1
_DIGITS = string.digits + string.ascii_uppercase
_SPELLED = {2: "b", 8: "o", 10: "d", 16: "X"}
_LARGEST_FACTORIAL = 20


@scalar("factorial", args={"col": t.INT}, returns=t.LONG, examples={"factorial(6)": 720}, gives_null=True)
def factorial(col: pa.Array) -> pa.Array:
    """The product of the numbers from 1 to `col`, or NULL outside 0 to 20."""
    values, table = integers(col), np.array([math.factorial(n) for n in range(_LARGEST_FACTORIAL + 1)])
    return from_numbers(table.take(values, mode="clip"), pa.int64(), (values >= 0) & (values <= _LARGEST_FACTORIAL))


@scalar("bin", args={"col": t.LONG}, returns=t.STRING, examples={"bin(10)": "1010"})
def binary_digits(col: pa.Array) -> pa.Array:
    """The digits in base 2. A negative number is written in 64-bit two's complement."""
    digits = np.unpackbits(integers(col).astype(">i8").view(np.uint8)) + np.uint8(ord("0"))
    padded = from_bytes(64 * np.arange(len(col) + 1), digits, pa.string())
    return pc.ascii_lpad(pc.ascii_ltrim(padded, "0"), 1, "0")


@scalar(
    "conv",
    args={"col": t.STRING, "fromBase": t.INT, "toBase": t.INT},
    returns=t.STRING,
    examples={"conv('777', 8, 16)": "1FF", "conv('-1', 10, -2)": "-1"},
    gives_null=True,
)
def conv(col: pa.Array, from_base: pa.Array, to_base: pa.Array, *, mode: Mode) -> pa.Array:
    """Writes a 64-bit number in another base, from 2 to 36. The result has a sign only if `toBase` is negative."""

    def convert(text: str, source: int, target: int) -> str | None:
        text = text.strip(" ")
        if not (text and 2 <= source <= 36 and 2 <= abs(target) <= 36):
            return None
        leading = re.match(f"(-?)0*([{_DIGITS[:source]}]{{0,65}})", text, re.IGNORECASE | re.ASCII)
        assert leading is not None
        negative, value = bool(leading[1]), int(leading[2] or "0", source)
        if value > _UNSIGNED and mode is Mode.ANSI:
            raise error("ARITHMETIC_OVERFLOW", type="64 bits")
        value = min(value, _UNSIGNED)
        if target > 0 and negative:
            value = _UNSIGNED if value >> 63 else -value & _UNSIGNED
        if target < 0 and value >> 63:
            negative, value = True, -value & _UNSIGNED
        base = abs(target)
        digits = format(value, _SPELLED[base]) if base in _SPELLED else np.base_repr(value, base)
        return "-" * (negative and target < 0) + digits

    return per_row(convert, t.STRING, col, from_base, to_base)


@scalar(
    "width_bucket",
    args={"v": t.DOUBLE, "min": t.DOUBLE, "max": t.DOUBLE, "numBucket": t.LONG},
    returns=t.LONG,
    examples={"width_bucket(35, 0, 100, 10)": 4},
    gives_null=True,
)
def width_bucket(v: pa.Array, first: pa.Array, last: pa.Array, count: pa.Array) -> pa.Array:
    """Which of equal buckets from `min` to `max` holds `v`: 0 before the first, `numBucket + 1` past the last."""
    value, start, end, buckets = numbers(v), numbers(first), numbers(last), numbers(count)
    valid = (buckets > 0) & (buckets < np.iinfo(np.int64).max) & ~np.isnan(value)
    valid &= np.isfinite(start) & np.isfinite(end) & (start != end)
    before, past = np.where(start < end, [value < start, value >= end], [value > start, value <= end])
    inside = np.nan_to_num(buckets * (value - start) / (end - start)).astype(np.int64) + 1
    return from_numbers(np.select([before, past], [0, buckets + 1], inside), pa.int64(), valid)
