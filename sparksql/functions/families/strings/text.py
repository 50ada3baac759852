"""The bytes of a string or binary array, addressed by character."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.coercion import cast_to
from sparksql.catalyst.expressions import Expression
from sparksql.catalyst.function import CallSite
from sparksql.columnar.values import Mask, Numbers
from sparksql.functions.signature import either
from sparksql.functions.vectors import Integers, pick

STRING_OR_BINARY = either(t.STRING, t.BINARY)


def alike(args: Sequence[Expression], site: CallSite) -> list[Expression]:
    """Binary arguments stay so only if all are."""
    binary = all(arg.data_type == t.BINARY for arg in args)
    return [arg if binary else cast_to(arg, t.STRING, site) for arg in args]


def from_bytes(offsets: Numbers, data: Numbers, form: pa.DataType) -> pa.Array:
    if offsets[-1] >= 1 << 31:
        raise pa.ArrowCapacityError("the strings of one batch exceed 2 GiB")
    buffers = [None, pa.py_buffer(offsets.astype(np.int32, copy=False)), pa.py_buffer(np.ascontiguousarray(data))]
    return pa.Array.from_buffers(form, len(offsets) - 1, buffers)


class Text:
    """Row `i` holds `data[offsets[i] : offsets[i + 1]]`. A character of a binary value is a byte."""

    def __init__(self, array: pa.Array) -> None:
        self.type = array.type
        _, offsets, data = array.buffers()
        if len(array):
            bounds = np.frombuffer(offsets, np.int32, len(array) + 1, array.offset * 4).astype(np.int64)
        else:
            bounds = np.zeros(1, np.int64)
        self.data = np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]]
        self.offsets: Integers = bounds - bounds[0]

    @property
    def is_ascii(self) -> bool:
        return int(self.data.max(initial=0)) < 0x80

    def characters(self) -> tuple[Integers, Integers | None]:
        """The rows' offsets in characters, and where in `data` each character begins, unless each is one byte."""
        if self.type == pa.binary() or self.is_ascii:
            return self.offsets, None
        begins = np.append((self.data & 0xC0) != 0x80, True)
        begins[self.offsets] = True  # keeps malformed bytes within their own row
        starts = np.flatnonzero(begins)
        return np.searchsorted(starts, self.offsets), starts

    def rows_with(self, marked: Mask) -> Mask:
        """The rows that hold one of the marked bytes."""
        return np.diff(np.searchsorted(np.flatnonzero(marked), self.offsets)) > 0

    def ranges(self, starts: Integers, stops: Integers) -> pa.Array:
        """One range of `data` per row. The ranges ascend and don't overlap."""
        bounds = np.zeros(2 * len(starts) + 1, np.int32)
        bounds[1::2], bounds[2::2] = starts, stops
        return pick(from_bytes(bounds, self.data, self.type), np.arange(1, len(bounds), 2))

    def find_all(self, needles: Text) -> Integers:
        """Where in `data` each row's own needle begins, overlaps included. An empty needle is found nowhere."""
        sizes = np.diff(needles.offsets)
        if not len(needles.data):
            return np.empty(0, np.int64)
        first_bytes = needles.data.take(needles.offsets[:-1], mode="clip")
        found = np.flatnonzero(self.data == np.repeat(first_bytes, np.diff(self.offsets)))
        rows = np.repeat(np.arange(len(sizes)), np.diff(np.searchsorted(found, self.offsets)))
        matching = (sizes[rows] > 0) & (found + sizes[rows] <= self.offsets[rows + 1])
        pending, step = np.flatnonzero(matching), 1
        while len(pending := pending[sizes[rows[pending]] > step]):
            same = self.data[found[pending] + step] == needles.data[needles.offsets[rows[pending]] + step]
            matching[pending[~same]] = False
            pending, step = pending[same], step + 1
        return found[matching]
