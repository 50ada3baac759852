"""Small operations on streams of batches."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

import pyarrow as pa

from sparksql.catalyst.expressions import Attribute
from sparksql.catalyst.types import BYTES_TYPES, NESTED_TYPES, DataType
from sparksql.columnar.arrays import BATCH_ROWS, concat_batches, plain_batch
from sparksql.execution.physical import Batches

SMALL_BATCH_ROWS = BATCH_ROWS // 16
_MOST_MERGED_ROW_BYTES = 128
_MOST_BATCH_BYTES = 256 << 20


def by_id(columns: Sequence[Attribute], batch: pa.RecordBatch) -> dict[int, pa.Array]:
    return dict(zip([column.id for column in columns], batch.columns))


def most_batch_bytes(data_types: Sequence[DataType]) -> float:
    """Strings have a form with wide offsets, but arrays and maps, and the strings inside them, do not."""
    return 1 << 30 if any(isinstance(data_type, NESTED_TYPES) for data_type in data_types) else math.inf


def merge_small(
    batches: Iterable[pa.RecordBatch], data_types: Sequence[DataType], least_rows: int = SMALL_BATCH_ROWS
) -> Batches:
    """Joins neighbouring small batches, each of which would cost as much Python as a large one."""
    waiting: list[pa.RecordBatch] = []
    rows = size = 0
    # Arrow is slow to measure a slice, so it is asked only if rows can be of any size.
    is_fixed = not any(isinstance(data_type, (*BYTES_TYPES, *NESTED_TYPES)) for data_type in data_types)
    for batch in batches:
        is_large = batch.num_rows >= least_rows
        if waiting and (is_large or rows >= least_rows or size >= least_rows * _MOST_MERGED_ROW_BYTES):
            yield concat_batches(waiting, data_types)
            waiting, rows, size = [], 0, 0
        if is_large:
            yield batch
        elif batch.num_rows:
            waiting.append(batch)
            rows += batch.num_rows
            size += 8 * len(data_types) * batch.num_rows if is_fixed else batch.nbytes
    if waiting:
        yield concat_batches(waiting, data_types)


def plain_batches(batches: Batches, data_types: Sequence[DataType]) -> Batches:
    return (plain_batch(batch, data_types) for batch in batches if batch.num_rows)


def drain(held: list[pa.RecordBatch]) -> Batches:
    """Lets go of each batch as it gives it."""
    held.reverse()
    while held:
        yield held.pop()


def split_large(batch: pa.RecordBatch) -> Batches:
    """Into batches of the usual rows, or fewer if they are wide."""
    pending = [slice_rows(batch, start, BATCH_ROWS) for start in reversed(range(0, batch.num_rows, BATCH_ROWS))]
    is_large = batch.get_total_buffer_size() > _MOST_BATCH_BYTES
    while pending:
        piece = pending.pop()
        if is_large and piece.num_rows > 1 and _own_bytes(piece) > _MOST_BATCH_BYTES:
            pending += [piece.slice(piece.num_rows // 2), piece.slice(0, piece.num_rows // 2)]
        else:
            yield piece


def _own_bytes(batch: pa.RecordBatch) -> int:
    return sum([column.nbytes for column in batch.columns if not pa.types.is_dictionary(column.type)])


def slice_rows(batch: pa.RecordBatch, start: int, count: int) -> pa.RecordBatch:
    # Arrow does not clip the count of a batch with no columns.
    return batch.slice(start, min(count, batch.num_rows - start))
