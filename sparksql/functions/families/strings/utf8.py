"""Strings whose bytes are not UTF-8, read as Java reads them: with U+FFFD for each malformed sequence."""

from __future__ import annotations

import re

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.columnar.values import is_utf8
from sparksql.functions.vectors import per_row


def repaired_text(text: str) -> str:
    if text.isascii():
        return text
    # An encoded surrogate is one malformed sequence to Java, and one for each byte to Python.
    data = re.sub(rb"\xed[\xa0-\xbf][\x80-\xbf]?", b"\xff", text.encode(errors="surrogateescape"))
    return data.decode(errors="replace")


def repaired(col: pa.Array) -> pa.Array:
    return col if is_utf8(col) else per_row(repaired_text, t.STRING, col)
