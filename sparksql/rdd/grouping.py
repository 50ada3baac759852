"""Combining, grouping and joining by key inside a task. What does not fit the budget is split by hash, on disk."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice, repeat
from typing import Any, NamedTuple, TypeAlias

from sparksql.core.blocks import Block
from sparksql.core.task import TaskContext
from sparksql.rdd.batches import PICKLE, Batch, in_batches, records_of, size_of
from sparksql.rdd.hashing import Partitioner
from sparksql.rdd.scatter import Columns, Pieces, deal, scatter

Pairs: TypeAlias = Iterable[Any]

_MEASURED_PAIRS, _MOST_UNMEASURED_BYTES = 4, 1 << 20
_SPILL_BUCKETS = 16
_MOST_SPILL_ROUNDS = 4  # records that stay together that long share one key, and no hash will part them
_TABLE_OVERHEAD = 2  # grouping takes about as much again as the records


class ResultIterable(tuple[Any, ...]):
    """The values of one key."""

    __slots__ = ()

    @property
    def data(self) -> list[Any]:
        return list(self)


class Combiner(NamedTuple):
    create: Callable[[Any], Any] | None  # None if a value stands for itself
    add: Callable[[Any, Any], Any]
    merge: Callable[[Any, Any], Any]


def _add_all(
    table: dict[Any, Any], pairs: Pairs, create: Callable[[Any], Any] | None, add: Callable[[Any, Any], Any]
) -> None:
    find, absent = table.get, object()
    for key, value in pairs:
        if (so_far := find(key, absent)) is not absent:
            table[key] = add(so_far, value)
        else:
            table[key] = value if create is None else create(value)


def _tables(
    pairs: Pairs, create: Callable[[Any], Any] | None, add: Callable[[Any, Any], Any], task: TaskContext
) -> Iterator[tuple[dict[Any, Any], bool]]:
    """Combines until the budget runs out, and then begins anew. Each table comes with whether it is the last."""
    table: dict[Any, Any] = {}
    remaining, consumed = iter(pairs), 0
    with task.memory.reservation() as reservation:
        # Only a few pairs are held, to be measured. The rest pass by one at a time, and so stay in the CPU's cache.
        while measured := list(islice(remaining, _MEASURED_PAIRS)):
            size = size_of(measured) // len(measured)
            count = min(_MOST_UNMEASURED_BYTES, task.memory.limit // 8) // size
            _add_all(table, measured, create, add)
            _add_all(table, islice(remaining, count), create, add)
            consumed += size * (len(measured) + count)
            # Recent keys are likely the frequent ones, whose values have grown most, so this errs on the safe side.
            recent = [(key, table.get(key)) for key, _ in measured]
            estimate = size_of(recent) * len(table) // len(recent)
            if not reservation.resize(min(estimate, consumed * _TABLE_OVERHEAD)):
                yield table, False
                table, consumed = {}, 0
        yield table, True


def combine_and_scatter(
    combiner: Combiner, partitioner: Partitioner, pairs: Pairs, partition: int, task: TaskContext
) -> Pieces:
    def columns() -> Iterator[Columns]:
        for table, _ in _tables(pairs, combiner.create, combiner.add, task):
            keys = iter(table)
            for values, size in in_batches(table.values()):
                some = list(islice(keys, len(values)))
                yield Columns(some, values, size + size_of(some))
            table.clear()

    return scatter(columns(), partitioner.numPartitions, partitioner.numbers, task)


def combine(combiner: Combiner, pairs: Pairs, partition: int, task: TaskContext) -> Pairs:
    """One pair for each key."""

    def parts() -> Iterator[Pairs]:
        tables = _tables(pairs, combiner.create, combiner.add, task)
        table, is_last = next(tables)
        if is_last:
            yield table.items()
            return
        partial_results = chain(_drained(table), chain.from_iterable(_drained(later) for later, _ in tables))
        for (part,) in _spilled([partial_results], 1, task, 0):
            merged: dict[Any, Any] = {}
            _add_all(merged, part, None, combiner.merge)
            yield merged.items()

    return chain.from_iterable(parts())


def _drained(table: dict[Any, Any]) -> Pairs:
    yield from table.items()
    table.clear()


def _parts(sides: Sequence[Pairs], held: int, task: TaskContext, level: int = 0) -> Iterator[Sequence[Pairs]]:
    """The sides, cut by key into parts in which the first `held` sides fit in memory together."""
    with task.memory.reservation() as reservation:
        sides, fits = list(sides), True
        for place in range(held):
            batches, kept = in_batches(sides[place]), list[Batch]()
            for batch in batches:
                kept.append(batch)
                if not (fits := reservation.grow(batch.size * _TABLE_OVERHEAD, force=level >= _MOST_SPILL_ROUNDS)):
                    break
            sides[place] = records_of(chain(_emptied(kept), batches))
            if not fits:
                break
        if fits:
            yield sides
            return
    yield from _spilled(sides, held, task, level)


def _emptied(batches: list[Batch]) -> Iterator[Batch]:
    batches.reverse()
    while batches:
        yield batches.pop()


def _spilled(sides: Sequence[Pairs], held: int, task: TaskContext, level: int) -> Iterator[Sequence[Pairs]]:
    blocks = [_split_to_disk(side, level, task) for side in sides]
    for bucket in range(_SPILL_BUCKETS):
        sizes = [block.bucket_bytes.get(bucket, 0) for block in blocks]
        if any(sizes):
            has_not_split = sizes[:held] == [sum(block.bucket_bytes.values()) for block in blocks[:held]]
            next_level = _MOST_SPILL_ROUNDS if has_not_split else level + 1
            yield from _parts([records_of(block.read(bucket)) for block in blocks], held, task, next_level)


def _split_to_disk(pairs: Pairs, level: int, task: TaskContext) -> Block:
    block = task.blocks.new_block(PICKLE)
    spread = Partitioner((1 << 61) - 1)
    for batch, size in in_batches(pairs):
        buckets: list[list[Any]] = [[] for _ in range(_SPILL_BUCKETS)]
        hashes = map(hash, zip(spread.numbers([key for key, _ in batch]), repeat(level)))
        deal(batch, [(number >> 24) % _SPILL_BUCKETS for number in hashes], buckets)
        for number, bucket in enumerate(buckets):
            if bucket:
                block.add(Batch(bucket, size * len(bucket) // len(batch)), number)
        block.spill()
    return block


def _grouped(pairs: Pairs) -> dict[Any, list[Any]]:
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    groups.default_factory = None
    return groups


def group(pairs: Pairs, partition: int, task: TaskContext) -> Pairs:
    tables = (_grouped(part) for (part,) in _parts([pairs], 1, task))
    return chain.from_iterable(zip(groups, map(ResultIterable, groups.values())) for groups in tables)


def cogroup(sides: Sequence[Pairs], task: TaskContext) -> Pairs:
    def in_memory(part: Sequence[Pairs]) -> Pairs:
        tables = list(map(_grouped, part))
        keys = list(dict.fromkeys(chain(*tables)))
        return zip(keys, zip(*[map(ResultIterable, map(table.get, keys, repeat(()))) for table in tables]))

    return chain.from_iterable(in_memory(part) for part in _parts(sides, len(sides), task))


def join(keeps_left: bool, keeps_right: bool, sides: Sequence[Pairs], task: TaskContext) -> Pairs:
    """Holds the right side in a table, and streams the left past it."""

    def in_memory(right: Pairs, left: Pairs) -> Pairs:
        listed = list(right)
        if not keeps_right and len(single := dict(listed)) == len(listed):
            if keeps_left:
                return ((key, (value, single.get(key))) for key, value in left)
            return ((key, (value, single[key])) for key, value in left if key in single)
        groups = _grouped(listed)
        missing = (None,) if keeps_left else ()
        if not keeps_right:
            return ((key, (value, other)) for key, value in left for other in groups.get(key, missing))
        return with_unmatched(left, groups, missing)

    def with_unmatched(left: Pairs, groups: dict[Any, list[Any]], missing: Sequence[None]) -> Pairs:
        unmatched = dict(groups)
        for key, value in left:
            unmatched.pop(key, None)
            for other in groups.get(key, missing):
                yield key, (value, other)
        yield from ((key, (None, other)) for key, others in unmatched.items() for other in others)

    return chain.from_iterable(in_memory(*part) for part in _parts(sides[::-1], 1, task))


def subtract(sides: Sequence[Pairs], task: TaskContext) -> Pairs:
    """The left side's pairs whose key the right side lacks."""
    for right, left in _parts(sides[::-1], 1, task):
        unwanted = {key for key, _ in right}
        yield from ((key, value) for key, value in left if key not in unwanted)
