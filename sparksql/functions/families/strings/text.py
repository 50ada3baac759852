"""The bytes of a string or binary array, addressed by character."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.functions.signature import either
from sparksql.functions.vectors import Flags, Integers, pick

STRING_OR_BINARY = either(t.STRING, t.BINARY)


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

    def ranges(self, starts: Integers, stops: Integers, valid: Flags) -> pa.Array:
        """One range of `data` per row. The ranges ascend and don't overlap."""
        bounds = np.zeros(2 * len(starts) + 1, np.int32)
        bounds[1::2], bounds[2::2] = starts, stops
        gaps_and_ranges = pa.Array.from_buffers(
            self.type, len(bounds) - 1, [None, pa.py_buffer(bounds), pa.py_buffer(self.data)]
        )
        return pick(gaps_and_ranges, np.arange(1, len(bounds), 2), valid)
