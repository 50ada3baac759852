"""Strings whose bytes are not UTF-8, read as Java reads them: with U+FFFD for each malformed sequence."""

from __future__ import annotations

import re

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.columnar.values import is_utf8
from sparksql.functions.vectors import per_row

_LEAST_SCANNED_ROWS = 1024


def repaired_text(text: str) -> str:
    if text.isascii():
        return text
    # An encoded surrogate is one malformed sequence to Java, and one for each byte to Python.
    data = re.sub(rb"\xed[\xa0-\xbf][\x80-\xbf]?", b"\xff", text.encode(errors="surrogateescape"))
    return data.decode(errors="replace")


def is_ascii(col: pa.Array) -> bool:
    """Several times quicker than validating, which goes row by row."""
    if len(col) < _LEAST_SCANNED_ROWS or col.type != pa.string():
        return False
    _, offsets, data = col.buffers()
    start, stop = np.frombuffer(offsets, np.int32)[[col.offset, col.offset + len(col)]]
    return int(np.frombuffer(data or b"", np.uint8)[start:stop].max(initial=0)) < 0x80


def repaired(col: pa.Array) -> pa.Array:
    return col if is_ascii(col) or is_utf8(col) else per_row(repaired_text, t.STRING, col)
