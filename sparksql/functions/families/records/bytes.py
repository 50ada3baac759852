"""Arrays of strings as their bytes."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from sparksql.columnar.arrays import from_numpy
from sparksql.columnar.values import Mask, Numbers


def bytes_of(texts: pa.Array) -> tuple[Numbers, Numbers]:
    """Offsets from zero, and the bytes of all the strings. Nothing is promised of those under a NULL."""
    _, offsets, data = texts.buffers()
    if not len(texts) or data is None:
        return np.zeros(len(texts) + 1, np.int32), np.empty(0, np.uint8)
    edges = np.frombuffer(offsets, np.int32, len(texts) + 1, 4 * texts.offset)
    return edges - edges[0] if edges[0] else edges, np.frombuffer(data, np.uint8)[edges[0] : edges[-1]]


def has_any_byte(texts: pa.Array, wanted: bytes) -> Mask:
    """Quick where few strings have one."""
    offsets, data = bytes_of(texts)
    found = np.zeros(len(texts), np.bool_)
    for byte in set(wanted):
        found[np.searchsorted(offsets, np.flatnonzero(data == byte).astype(np.int32), "right") - 1] = True
    return found


def pieces_of(data: bytes, starts: Numbers, stops: Numbers) -> pa.Array:
    """Strings from ranges of the bytes, which are in order and do not overlap."""
    edges = np.zeros(2 * len(starts) + 1, np.int32)
    edges[1::2], edges[2::2] = starts, stops
    with_gaps = pa.Array.from_buffers(pa.string(), len(edges) - 1, [None, pa.py_buffer(edges), pa.py_buffer(data)])
    return with_gaps.take(from_numpy(np.arange(1, len(edges), 2, dtype=np.int32)))
