"""The map side of a shuffle. A piece is a list of keys and a list of values, which pickle faster than pairs."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, TypeAlias

from sparksql.core.task import TaskContext
from sparksql.rdd.batches import in_batches
from sparksql.rdd.hashing import Partitioner

Pieces: TypeAlias = Iterator[tuple[int, Any]]

_PIECE_BYTES, _MOST_BUFFERED_BYTES = 1 << 19, 32 << 20


class Columns(NamedTuple):
    keys: list[Any]
    values: list[Any]
    size: int


class AlreadySplit(NamedTuple):
    """The core's partitioner for a stage whose last step gives each piece with its partition."""

    num_partitions: int

    def split(self, items: Pieces, task: TaskContext) -> Pieces:
        return items


def pairs_in(piece: tuple[list[Any], list[Any]]) -> Iterator[tuple[Any, Any]]:
    return zip(*piece)


def as_columns(pairs: Iterable[Any]) -> Iterator[Columns]:
    for batch, size in in_batches(pairs):
        yield Columns([key for key, _ in batch], [value for _, value in batch], size)


def deal(items: list[Any], numbers: Iterable[int], buckets: list[list[Any]]) -> None:
    """Appends each item to the bucket of its number."""
    deque(map(list.append, map(buckets.__getitem__, numbers), items), maxlen=0)


def scatter(
    batches: Iterable[Columns], count: int, numbers_of: Callable[[list[Any]], Iterable[int]], task: TaskContext
) -> Pieces:
    limit = min(_PIECE_BYTES * count, _MOST_BUFFERED_BYTES, task.memory.limit // 4)
    remaining, is_done = iter(batches), False
    while not is_done:
        keys: list[list[Any]] = [[] for _ in range(count)]
        values: list[list[Any]] = [[] for _ in range(count)]
        buffered, is_done = 0, True
        for batch in remaining:
            numbers = list(numbers_of(batch.keys))
            deal(batch.keys, numbers, keys)
            deal(batch.values, numbers, values)
            buffered += batch.size
            if buffered >= limit:
                is_done = False
                break
        yield from ((number, piece) for number, piece in enumerate(zip(keys, values)) if piece[0])


def by_key(partitioner: Partitioner, pairs: Iterator[Any], partition: int, task: TaskContext) -> Pieces:
    return scatter(as_columns(pairs), partitioner.numPartitions, partitioner.numbers, task)


def in_turn(count: int, records: Iterator[Any], partition: int, task: TaskContext) -> Pieces:
    """Deals records out one by one, like cards."""
    turn = partition
    for batch, _ in in_batches(records):
        for offset in range(min(count, len(batch))):
            yield (turn + offset) % count, batch[offset::count]
        turn += len(batch)
