"""Records in lists, which is how they are measured, pickled and set aside."""

from __future__ import annotations

import pickle
import sys
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

from sparksql.core.blocks import Block
from sparksql.core.pickling import dumps
from sparksql.core.task import TaskContext

ATOMS = frozenset({int, float, str, bytes, bool, complex, type(None), range})

_FIRST_RECORDS, _MOST_RECORDS, _TARGET_BYTES = 16, 1024, 1 << 20
_SAMPLES_BY_LEVEL = (8, 6, 4, 2, 2)


class Batch(NamedTuple):
    records: list[Any]
    size: int  # about how many bytes it takes in memory


def size_of(value: Any, level: int = 0) -> int:
    """An estimate, from a few of a collection's elements."""
    size = sys.getsizeof(value, 0)
    if type(value) in ATOMS or level == len(_SAMPLES_BY_LEVEL):
        return size
    count = _SAMPLES_BY_LEVEL[level]
    if type(value) is list:
        sample = value[:: len(value) // count + 1]
    elif isinstance(value, tuple | list | dict | set | frozenset):
        sample = list(islice(value.items() if isinstance(value, dict) else value, count))
    elif hasattr(type(value), "nbytes") and isinstance(value.nbytes, int):
        return max(size, value.nbytes)
    else:
        return size + size_of(getattr(value, "__dict__", None), level + 1)
    return size + sum([size_of(item, level + 1) for item in sample]) * len(value) // max(len(sample), 1)


def in_batches(records: Iterable[Any]) -> Iterator[Batch]:
    """Lists of about a megabyte, however large each record is."""
    remaining, count = iter(records), _FIRST_RECORDS
    while batch := list(islice(remaining, count)):
        size = size_of(batch)
        count = max(1, min(_MOST_RECORDS, count * 16, _TARGET_BYTES * len(batch) // size))
        yield Batch(batch, size)


def records_of(batches: Iterable[Batch]) -> Iterator[Any]:
    return chain.from_iterable(batch.records for batch in batches)


class PickleCodec:
    """For anything. To be held in a block, an item must know its `size`."""

    def size(self, item: Any) -> int:
        return item.size

    def encode(self, item: Any) -> bytes:
        return dumps(item)

    def decode(self, data: bytes) -> Any:
        return pickle.loads(data)


PICKLE = PickleCodec()


def set_aside(records: Iterable[Any], task: TaskContext) -> Block:
    """Batches that go to disk when the budget runs out."""
    block = task.blocks.new_block(PICKLE)
    for batch in in_batches(records):
        block.add(batch)
    return block


def pickled_batches(records: Iterable[Any], task: TaskContext) -> Iterator[bytes]:
    yield from (dumps(batch.records) for batch in in_batches(records))
    task.check_killed()  # or half a partition could be stored as the whole


def pickled_result(records: Iterable[Any], task: TaskContext) -> list[bytes]:
    return list(pickled_batches(records, task))


def unpickled(pieces: Iterable[bytes]) -> Iterator[Any]:
    return chain.from_iterable(pickle.loads(piece) for piece in pieces)
