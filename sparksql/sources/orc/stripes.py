"""Has Arrow decode the wanted streams of one stripe.

Arrow reads every field of a struct, in many small reads, and gives timestamps as nanoseconds on the writer's wall
clock, which repeats an hour each autumn and ends in 2262. So it gets a file of its own, made in memory, that holds only
the wanted streams. There a timestamp is a struct of its stored seconds and its fraction.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.orc

from sparksql.catalyst import types as t
from sparksql.columnar.arrays import arrow_type
from sparksql.columnar.types import conform
from sparksql.columnar.values import from_numbers, is_valid, numbers
from sparksql.columnar.zones import instant_micros
from sparksql.sources.evolution import with_leaf_arrays
from sparksql.sources.orc import tail as orc
from sparksql.sources.orc.protobuf import Message, encoded
from sparksql.sources.orc.tail import Column, Stripe, Tail
from sparksql.sources.rebasing import Rebase
from sparksql.storage import files

_DATA, _SECONDARY = 1, 5  # the kinds of streams that hold values end here
_DIRECT = encoded([(1, 0)])
_MICROS = 1_000_000
_YEAR_2015 = 1_420_070_400 * _MICROS  # from which ORC counts, on the writer's clock
# So many zeros, as one run of the first and of the second version of ORC's encoding.
_ZEROS = {False: (130, b"\x7f\0\0"), True: (512, b"\xc1\xff\0\0")}
_MOST_ZEROS = 1 << 34


class _Stream(NamedTuple):
    kind: int
    column: int
    source: range | bytes  # a range of the file's bytes


class StripeDecoder:
    """`root` is the part of the file's tree that is wanted."""

    def __init__(self, file: files.InputFile, tail: Tail, stripe: Stripe, root: Column, default_zone: str) -> None:
        self._file, self._tail, self._stripe, self._root = file, tail, stripe, root
        footer_start = stripe.offset + stripe.index_bytes + stripe.data_bytes
        footer = tail.postscript.message(file.read_at(footer_start, stripe.footer_bytes))
        self._zone, self._stored_encodings = footer.text(3) or default_zone, footer.parts(2)
        self._stored: dict[int, dict[int, range]] = {}
        position = stripe.offset
        for stream in footer.messages(1):
            place = range(position, position := position + stream.number(3))
            if stream.number(1) <= _SECONDARY:
                self._stored.setdefault(stream.number(2), {})[stream.number(1)] = place
        if position > footer_start:
            raise OSError("the footer of a stripe is damaged")
        self._types: list[bytes] = []
        self._encodings: list[bytes] = []
        self._streams: list[_Stream] = []
        self._add(root)
        self.bytes_read = sum([len(stream.source) for stream in self._streams if isinstance(stream.source, range)])

    def _new_column(self, kind: int, encoding: bytes, streams: dict[int, range | bytes]) -> int:
        number = len(self._types)
        self._types.append(encoded([(1, kind)]))
        self._encodings.append(encoding)
        self._streams += [_Stream(stream_kind, number, source) for stream_kind, source in streams.items()]
        return number

    def _add(self, column: Column) -> int:
        if column.id >= len(self._stored_encodings):
            raise OSError("the footer of a stripe is damaged")
        encoding = self._stored_encodings[column.id]
        streams: dict[int, range | bytes] = {**self._stored.get(column.id, {})}
        kind = {orc.CHAR: orc.STRING, orc.TIMESTAMP: orc.STRUCT, orc.INSTANT: orc.STRUCT}.get(column.kind, column.kind)
        if column.kind in (orc.TIMESTAMP, orc.INSTANT):
            seconds, fraction = streams.pop(_DATA, b""), streams.pop(_SECONDARY, b"")
            count, run = _ZEROS[Message(encoding).number(1) >= 2]
            zeros = self._tail.postscript.framed(run * (min(self._tail.value_count(column), _MOST_ZEROS) // count + 1))
            number = self._new_column(kind, _DIRECT, streams)
            children = [
                self._new_column(orc.LONG, encoding, {_DATA: seconds}),
                self._new_column(orc.INSTANT, encoding, {_DATA: zeros, _SECONDARY: fraction}),
            ]
        else:
            number = self._new_column(kind, encoding, streams)
            children = list(map(self._add, column.children))
        details: list[tuple[int, int | bytes]] = [(2, child) for child in children]
        if kind == orc.STRUCT:
            details += [(3, b"c%d" % child) for child in children]
        elif isinstance(column.data_type, t.DecimalType):
            details += [(5, column.data_type.precision), (6, column.data_type.scale)]
        self._types[number] += encoded(details)
        return number

    def _own_file(self) -> bytes:
        script, rows = self._tail.postscript, self._stripe.rows
        with self._file.reading():
            sources = [stream.source for stream in self._streams]
            data = [self._file.read_at(s.start, len(s)) if isinstance(s, range) else s for s in sources]
        streams = [encoded([(1, s.kind), (2, s.column), (3, len(own))]) for s, own in zip(self._streams, data)]
        fields = [*zip(itertools.repeat(1), streams), *zip(itertools.repeat(2), self._encodings), (3, b"GMT")]
        stripe_footer = script.framed(encoded(fields))
        stripe = encoded(enumerate((len(orc.MAGIC), 0, sum(map(len, data)), len(stripe_footer), rows), 1))
        types = zip(itertools.repeat(orc.TYPES), self._types)
        footer = script.framed(encoded([(orc.STRIPES, stripe), *types, (orc.ROWS, rows)]))
        return b"".join([orc.MAGIC, *data, stripe_footer, footer, script.following(len(footer), 0)])

    def batches(self, most_rows: int) -> Iterator[list[pa.Array]]:
        """Plain columns."""
        columns, remaining = self._root.children, self._stripe.rows
        for batch in pyarrow.orc.ORCFile(pa.BufferReader(self._own_file())).iter_batches(batch_size=most_rows):
            batch.validate()
            remaining -= batch.num_rows
            yield [self._finished(array, column) for array, column in zip(batch.columns, columns)]
        if remaining:
            raise OSError("a stripe does not hold as many rows as its footer says")

    def _finished(self, array: pa.Array, column: Column) -> pa.Array:
        leaves = _leaves(column)
        return with_leaf_arrays(
            array, column.data_type, arrow_type(column.data_type), lambda part, _: self._leaf(part, next(leaves))
        )

    def _leaf(self, array: pa.Array, column: Column) -> pa.Array:
        zone = self._zone if column.kind == orc.TIMESTAMP else "UTC"
        if column.data_type == t.TIMESTAMP:
            array = _timestamps(array, zone)
        elif pa.types.is_integer(array.type):
            array = array.view(arrow_type(column.data_type))
        array = conform(array, column.data_type)
        return Rebase("LEGACY", zone).apply(array, column.data_type) if self._tail.is_julian else array


def _leaves(column: Column) -> Iterator[Column]:
    if column.kind not in (orc.LIST, orc.MAP, orc.STRUCT):
        yield column
    for child in column.children:
        yield from _leaves(child)


def _timestamps(parts: pa.StructArray, zone: str) -> pa.Array:
    seconds, nanos = map(numbers, parts.flatten())
    whole = seconds * _MICROS + instant_micros(np.array([_YEAR_2015]), zone)[0]
    nanos = nanos - _YEAR_2015 * 1000
    # Before 1970, writers round the seconds towards zero if the fraction is a millisecond or more.
    whole -= ((whole < 0) & (nanos >= _MICROS)) * _MICROS
    return from_numbers(whole + nanos // 1000, arrow_type(t.TIMESTAMP), is_valid(parts))
