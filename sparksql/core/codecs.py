"""How the items of an RDD are measured and written."""

from __future__ import annotations

import pickle
from typing import Any, Protocol

import pyarrow as pa


class Codec(Protocol):
    def size(self, item: Any) -> int:
        """About how many bytes the item takes in memory."""

    def encode(self, item: Any) -> Any:
        """A bytes-like object."""

    def decode(self, data: bytes) -> Any: ...


class ArrowCodec:
    """Record batches as Arrow IPC. Each carries its schema, since encodings differ from batch to batch."""

    def size(self, item: pa.RecordBatch) -> int:
        return item.nbytes

    def encode(self, item: pa.RecordBatch) -> pa.Buffer:
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, item.schema) as writer:
            writer.write_batch(item)
        return sink.getvalue()

    def decode(self, data: bytes) -> pa.RecordBatch:
        return pa.ipc.open_stream(data).read_next_batch()


ARROW = ArrowCodec()


def reduce_batch(batch: pa.RecordBatch) -> tuple[Any, ...]:
    """For a pickler, which left to itself would copy all that a slice is cut from."""
    return _batch, (pickle.PickleBuffer(memoryview(ARROW.encode(batch)).toreadonly()),)


def _batch(data: bytes) -> pa.RecordBatch:
    return ARROW.decode(data)
