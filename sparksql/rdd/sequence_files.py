"""Hadoop's SequenceFile, without compression, for pairs of plain values.

A file is a header that names the classes of its keys and values, and then records, each after its lengths. A sync mark
between records lets Hadoop start in the middle.
"""

from __future__ import annotations

import io
import os
import struct
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any, BinaryIO, NamedTuple

from sparksql.errors import error, unsupported
from sparksql.rdd.reading import opened

_START = b"SEQ\x06"
_PACKAGE = "org.apache.hadoop.io."
_SYNC = -1  # in the place of a record's length
_SYNC_BYTES = 16
_BYTES_BETWEEN_SYNCS = 100 << 10
_INT = struct.Struct(">i")


class _Writable(NamedTuple):
    python_type: type
    encode: Callable[[Any], bytes]
    decode: Callable[[bytes], Any]


def _number(python_type: type, code: str) -> _Writable:
    form = struct.Struct(f">{code}")
    return _Writable(python_type, form.pack, lambda data: form.unpack(data)[0])


def _text(text: str) -> bytes:
    """A length below 128 is one byte. A longer one follows a byte that counts its bytes down from 0x90."""
    data = text.encode()
    width = (len(data).bit_length() + 7) // 8
    return (bytes([len(data)]) if len(data) < 0x80 else bytes([0x90 - width]) + len(data).to_bytes(width)) + data


# A Python value takes the first class that holds it.
_WRITABLES = {
    "NullWritable": _Writable(type(None), lambda _: b"", lambda _: None),
    "BooleanWritable": _number(bool, "?"),
    "IntWritable": _number(int, "i"),
    "LongWritable": _number(int, "q"),
    "ShortWritable": _number(int, "h"),
    "ByteWritable": _number(int, "b"),
    "DoubleWritable": _number(float, "d"),
    "FloatWritable": _number(float, "f"),
    "Text": _Writable(str, _text, lambda data: data[1 if data[0] < 0x80 else 0x91 - data[0] :].decode()),
    "BytesWritable": _Writable(bytes, lambda data: _INT.pack(len(data)) + data, lambda data: data[_INT.size :]),
}


def _encoded(value: Any, name: str) -> bytes | None:
    kind, value = _WRITABLES[name], bytes(value) if isinstance(value, bytearray) else value
    try:
        return kind.encode(value) if type(value) is kind.python_type else None
    except struct.error:
        return None


def _class_for(value: Any) -> str:
    for name in _WRITABLES:
        if _encoded(value, name) is not None:
            return name
    raise unsupported(f"{value!r:.40} in a sequence file, which holds None, booleans, numbers, text and bytes")


def _pair(record: Any) -> Any:
    if not isinstance(record, tuple) or len(record) != 2:
        raise error("NOT_EXPECTED_TYPE", name="record", expected="a key and a value", actual=f"{record!r:.40}")
    return record


def encode(records: Iterator[Any]) -> Iterator[bytes]:
    """As in Spark, the first pair decides the classes."""
    first = [_pair(record) for _, record in zip(range(1), records)]
    names, sync = [_class_for(value) for value in (first[0] if first else (None, None))], os.urandom(_SYNC_BYTES)
    # Two flags for compression, and no metadata.
    pending = bytearray(b"".join([_START, *(_text(_PACKAGE + name) for name in names), bytes(2), _INT.pack(0), sync]))
    for record in chain(first, records):
        key, value = map(_encoded, _pair(record), names)
        if key is None or value is None:
            expected = f"a pair that fits {names[0]} and {names[1]}, as the first does"
            raise error("NOT_EXPECTED_TYPE", name="record", expected=expected, actual=f"{record!r:.40}")
        if len(pending) > _BYTES_BETWEEN_SYNCS:
            yield bytes(pending)
            pending = bytearray(_INT.pack(_SYNC) + sync)
        pending += _INT.pack(len(key) + len(value)) + _INT.pack(len(key)) + key + value
    yield bytes(pending)


def _pairs(stream: BinaryIO, size: int) -> Iterator[tuple[Any, Any]]:
    def exactly(count: int) -> bytes:
        if not 0 <= count <= size or len(data := stream.read(count)) < count:
            raise OSError("it is cut off or damaged")
        return data

    def text() -> str:
        length = exactly(1)[0]
        return exactly(length if length < 0x80 else int.from_bytes(exactly(0x90 - length))).decode()

    if stream.read(len(_START)) != _START:
        raise OSError("it is not a sequence file")
    names = [text().removeprefix(_PACKAGE), text().removeprefix(_PACKAGE)]
    if any(exactly(2)):
        raise unsupported("compressed sequence files")
    for name in set(names) - _WRITABLES.keys():
        raise unsupported(f"the Java class {name} in a sequence file")
    for _ in range(2 * int.from_bytes(exactly(_INT.size))):
        text()
    sync = exactly(_SYNC_BYTES)
    key, value = (_WRITABLES[name].decode for name in names)
    while head := stream.read(_INT.size):
        if (length := _INT.unpack(head)[0]) != _SYNC:
            key_length = int.from_bytes(exactly(_INT.size))
            yield key(exactly(key_length)), value(exactly(length - key_length))
        elif exactly(_SYNC_BYTES) != sync:
            raise OSError("it is damaged")


def read(path: str) -> Iterator[tuple[Any, Any]]:
    with opened(path) as file:
        stream = io.BufferedReader(file.data)
        try:
            yield from _pairs(stream, file.version.size)
        except (struct.error, UnicodeDecodeError, IndexError):
            raise OSError("it is cut off or damaged") from None
        stream.detach()
