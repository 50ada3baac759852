"""The items of a shuffle as the bytes that are kept and sent."""

from __future__ import annotations

import itertools
import pickle
from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa

from sparksql.core.codecs import ARROW
from sparksql.core.pickling import dumps

_SMALL_BYTES = 64 << 10


class _Anything:
    """Batches as Arrow IPC, which never begins as a pickle does, and other items pickled. It measures only batches."""

    def size(self, item: Any) -> int:
        return item.nbytes if type(item) is pa.RecordBatch else 0

    def encode(self, item: Any) -> Any:
        return ARROW.encode(item) if type(item) is pa.RecordBatch else dumps(item)

    def decode(self, data: Any) -> Any:
        return pickle.loads(data) if bytes(data[:1]) == pickle.PROTO else ARROW.decode(data)


class _Encoded:
    def size(self, item: Any) -> int:
        return len(item)

    def encode(self, item: Any) -> Any:
        return item

    decode = encode


ANYTHING, ENCODED = _Anything(), _Encoded()


def worth_sending(pieces: Iterable[tuple[int, Any]], most_bytes: int) -> Iterator[tuple[int, Any]]:
    """Each bucket's rows in their order, but in fewer batches, since a small one costs as much to send as a large.

    About `most_bytes` wait at a time.
    """
    waiting: dict[int, list[pa.RecordBatch]] = {}
    size = 0
    for bucket, piece in pieces:
        is_batch = type(piece) is pa.RecordBatch
        if is_batch:
            piece = _without_large_dictionaries(piece)
        if is_batch and (own := piece.nbytes) < _SMALL_BYTES:
            waiting.setdefault(bucket, []).append(piece)
            size += own
        else:
            yield from _joined(bucket, waiting.pop(bucket, []))
            yield bucket, piece
        if size > most_bytes:
            while waiting:
                yield from _joined(*waiting.popitem())
            size = 0
    while waiting:
        yield from _joined(*waiting.popitem())


def _without_large_dictionaries(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Or each piece of a batch would carry the whole of them."""
    for place, kind in enumerate(batch.schema.types):
        if isinstance(kind, pa.DictionaryType) and len((column := batch.column(place)).dictionary) > len(column):
            batch = batch.set_column(place, batch.schema.field(place).name, column.dictionary_decode())
    return batch


def _joined(bucket: int, batches: list[pa.RecordBatch]) -> Iterator[tuple[int, pa.RecordBatch]]:
    for _, alike in itertools.groupby(batches, lambda batch: batch.schema):
        run = list(alike)
        try:
            run = [pa.concat_batches(run)] if len(run) > 1 else run
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):  # their dictionaries cannot be merged
            yield from zip(itertools.repeat(bucket), run)
        else:
            yield bucket, run[0]
