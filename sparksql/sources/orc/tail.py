"""The end of an ORC file: its types, its stripes and their statistics."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from sparksql.catalyst import types as t
from sparksql.catalyst.noted_types import NOTE_KEY, NOTED_TYPES, integer_for
from sparksql.errors import unsupported
from sparksql.sources.blocks import decompressed
from sparksql.sources.orc.protobuf import Message, encoded
from sparksql.sources.pruning import Bounds
from sparksql.sources.rebasing import FIRST_GREGORIAN_DAY
from sparksql.storage import files
from sparksql.storage.varints import signed

MAGIC = b"ORC"
LONG, STRING, TIMESTAMP, LIST, MAP, STRUCT, UNION, DECIMAL, DATE, VARCHAR, CHAR, INSTANT = 4, 7, *range(9, 19)
# Fields of the postscript, and of the footer.
_FOOTER_BYTES, _COMPRESSION, _BLOCK_BYTES, _STATISTICS_BYTES = 1, 2, 3, 5
STRIPES, TYPES, KEY_VALUES, ROWS, _TOTALS, _WRITER, _ENCRYPTION, CALENDAR = 3, 4, 5, 6, 7, 9, 10, 11
GREGORIAN, _JAVA = 2, 0

_CODECS = {1: "deflate", 2: "snappy", 4: "lz4_raw", 5: "zstd"}
_ATOMIC_TYPES = {
    **dict(enumerate((t.BOOLEAN, t.BYTE, t.SHORT, t.INT, t.LONG, t.FLOAT, t.DOUBLE, t.STRING, t.BINARY))),
    TIMESTAMP: t.TIMESTAMP,
    INSTANT: t.TIMESTAMP,
    DATE: t.DATE,
    VARCHAR: t.STRING,
    CHAR: t.STRING,
}
_MOST_POSTSCRIPT_BYTES = 256
_DEFAULT_BLOCK_BYTES = 256 << 10
_MOST_DEPTH = 100


class Column(NamedTuple):
    """A node of the file's tree of types."""

    id: int
    kind: int
    data_type: t.DataType
    children: tuple[Column, ...]


class Stripe(NamedTuple):
    offset: int
    index_bytes: int
    data_bytes: int
    footer_bytes: int
    rows: int


class Postscript:
    """The last bytes of a file, which say how the rest is compressed and where the footer is."""

    def __init__(self, end: bytes) -> None:
        length = end[-1] if end else 0
        if not end[-1 - length : -1].endswith(MAGIC):
            raise OSError("it is cut off, still being written, or not an ORC file")
        self._message = message = Message(end[-1 - length : -1])
        self.size, self.footer_bytes = length + 1, message.number(_FOOTER_BYTES)
        self.statistics_bytes = message.number(_STATISTICS_BYTES)
        self._block_bytes = message.number(_BLOCK_BYTES) or _DEFAULT_BLOCK_BYTES
        self._codec = _CODECS.get(message.number(_COMPRESSION))
        if message.number(_COMPRESSION) and self._codec is None:
            raise unsupported("ORC files that are compressed with LZO or Brotli")

    def message(self, stored: bytes) -> Message:
        if self._codec is None:
            return Message(stored)
        parts, position = [], 0
        while position < len(stored):
            size, is_original = divmod(int.from_bytes(stored[position : position + 3], "little"), 2)
            block = stored[position + 3 : (position := position + 3 + size)]
            parts.append(block if is_original else decompressed(block, self._codec))
        return Message(b"".join(parts))

    def framed(self, data: bytes) -> bytes:
        """The bytes as they stand, uncompressed, in a file with this postscript."""
        if self._codec is None:
            return data
        blocks = [data[start : start + self._block_bytes] for start in range(0, len(data), self._block_bytes)]
        return b"".join([(2 * len(block) + 1).to_bytes(3, "little") + block for block in blocks])

    def following(self, footer_bytes: int, statistics_bytes: int) -> bytes:
        """The postscript for another footer. Readers want the magic at its end."""
        changes = encoded([(_FOOTER_BYTES, footer_bytes), (_STATISTICS_BYTES, statistics_bytes), (8000, MAGIC)])
        return self._message.data + changes + bytes([len(self._message.data) + len(changes)])


class Tail:
    def __init__(self, file: files.InputFile) -> None:
        size = file.version.size
        self.postscript = script = Postscript(
            file.read_at(max(0, size - _MOST_POSTSCRIPT_BYTES), _MOST_POSTSCRIPT_BYTES)
        )
        self._footer_start = size - script.size - script.footer_bytes
        if self._footer_start < script.statistics_bytes:
            raise OSError("its footer is damaged")
        self.stored = file.read_at(self._footer_start, script.footer_bytes)
        self._footer = footer = script.message(self.stored)
        if footer.has(_ENCRYPTION):
            raise unsupported("ORC files with encrypted columns")
        self.rows = footer.number(ROWS)
        self.stripes = [Stripe(*map(stripe.number, range(1, 6))) for stripe in footer.messages(STRIPES)]
        if any(sum(s[:4]) > size for s in self.stripes) or sum(s.rows for s in self.stripes) != self.rows:
            raise OSError("its footer is damaged")
        self.root = _Types(footer.messages(TYPES)).column(0, 0)
        if self.root.kind != STRUCT:
            raise unsupported("ORC files whose rows are not structs")
        # Java's writers count by the Julian calendar unless they say otherwise. The others never do.
        self.is_julian = footer.number(CALENDAR) != GREGORIAN and footer.number(_WRITER) == _JAVA

    @property
    def schema(self) -> t.StructType:
        assert isinstance(self.root.data_type, t.StructType)
        return self.root.data_type

    def value_count(self, column: Column) -> int:
        totals = self._footer.parts(_TOTALS)
        return max(self.rows, Message(totals[column.id]).number(1) if column.id < len(totals) else 0)

    def bounds_in(self, file: files.InputFile) -> Callable[[Column], list[Bounds] | None]:
        """What gives a column's bounds in each stripe, for integers and dates."""
        size = self.postscript.statistics_bytes
        stripes = self.postscript.message(file.read_at(self._footer_start - size, size)).messages(1)

        def bounds_of(column: Column) -> list[Bounds] | None:
            is_ordered = isinstance(column.data_type, t.IntegralType | t.DateType)
            if not is_ordered or len(stripes) != len(self.stripes):
                return None
            return [_bounds(own.parts(1), column, stripe.rows) for own, stripe in zip(stripes, self.stripes)]

        return bounds_of


def _bounds(columns: list[bytes], column: Column, rows: int) -> Bounds:
    stated = Message(columns[column.id] if column.id < len(columns) else b"")
    for ends in stated.messages(7 if column.kind == DATE else 2):
        low, high = signed(ends.number(1)), signed(ends.number(2))
        if ends.has(1) and ends.has(2) and (column.kind != DATE or low >= FIRST_GREGORIAN_DAY):
            return Bounds(rows, None, low, high)
    return Bounds(rows)


class _Types:
    def __init__(self, messages: list[Message]) -> None:
        self._messages, self._next = messages, 0

    def column(self, number: int, depth: int) -> Column:
        if number != self._next or number >= len(self._messages):
            raise OSError("its types are damaged")
        if depth > _MOST_DEPTH:
            raise unsupported(f"ORC types that are nested more than {_MOST_DEPTH} deep")
        self._next += 1
        message = self._messages[number]
        children = tuple([self.column(child, depth + 1) for child in message.numbers(2)])
        return Column(number, message.number(1), _type_of(message, [c.data_type for c in children]), children)


def _type_of(message: Message, parts: list[t.DataType]) -> t.DataType:
    kind, names = message.number(1), [name.decode(errors="replace") for name in message.parts(3)]
    if kind == UNION:
        raise unsupported("ORC's union types")
    if kind == STRUCT and len(names) == len(parts):
        return t.StructType(list(map(t.StructField, names, parts)))
    if (kind, len(parts)) in ((LIST, 1), (MAP, 2)):
        return t.ArrayType(parts[0]) if kind == LIST else t.MapType(parts[0], parts[1])
    if kind == DECIMAL and not parts and message.number(6) <= message.number(5) <= t.MAX_PRECISION:
        return t.DecimalType(message.number(5), message.number(6)) if message.number(5) else t.DecimalType(38, 10)
    if kind not in _ATOMIC_TYPES or parts:
        raise OSError("its types are damaged")
    stored, noted = _ATOMIC_TYPES[kind], NOTED_TYPES.get(message.pairs(7).get(NOTE_KEY, ""))
    return noted if noted and stored == integer_for(noted) else stored


def key_value_fields(pairs: Iterable[tuple[str, str]]) -> list[tuple[int, bytes]]:
    return [(KEY_VALUES, encoded([(1, key.encode()), (2, value.encode())])) for key, value in pairs]
