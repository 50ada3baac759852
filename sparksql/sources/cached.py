"""The rows of a query, kept as compressed batches in the block store."""

from __future__ import annotations

import functools
import itertools
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.catalyst.plans import Scan
from sparksql.catalyst.relation import ColumnStatistics, Statistics
from sparksql.columnar.arrays import SCAN_ROWS, concat_batches, make_batch
from sparksql.columnar.compression import INTEGER_LIKE, ColumnEncoder, integer_values
from sparksql.columnar.sketch import DistinctSketch, fingerprints
from sparksql.columnar.values import EXACT, is_true, is_valid, numbers
from sparksql.core.codecs import ARROW
from sparksql.core.rdd import BaseRDD, CachedRDD, NarrowDependency
from sparksql.core.remote import portable
from sparksql.core.runtime import Runtime
from sparksql.core.task import TaskContext
from sparksql.sources.base import ScanContext, Source
from sparksql.sources.pruning import Bounds, chunks_to_read, summary
from sparksql.sources.splits import row_edges

_MOST_BATCH_ROWS = SCAN_ROWS * 5 // 4
_MOST_BATCH_BYTES = 64 << 20
_MOST_BOUND_BYTES = 1 << 10


class _Slice(NamedTuple):
    """Rows of the batch at `place` in a cached partition."""

    partition: int
    place: int
    start: int
    rows: int


class _Partition(NamedTuple):
    """What a task found in the batches that it cached. All but `rows` are by column."""

    rows: list[int]
    bounds: list[list[Bounds]]
    sketches: list[DistinctSketch]
    sizes: list[int]


class _Contents(NamedTuple):
    rdd: CachedRDD[pa.RecordBatch]
    batches: list[_Slice]
    rows: int
    bounds: list[list[Bounds]]
    statistics: list[ColumnStatistics]


class CachedSource(Source):
    """Keeps each partition of `compute()` when a scan first reads it. `estimate` serves until all are kept.

    From then on scans skip batches, and share the rest out evenly and in order unless they are to `keep_partitions`.
    A steady scan sees neither change. The blocks are freed once neither this source nor a scan of it needs them.
    """

    def __init__(
        self,
        name: str,
        schema: t.StructType,
        runtime: Runtime,
        compute: Callable[[], BaseRDD[pa.RecordBatch]],
        estimate: Callable[[], Statistics],
        keep_partitions: bool = False,
    ) -> None:
        self._name, self._schema, self._runtime, self._keep_partitions = name, schema, runtime, keep_partitions
        self._compute, self._estimate = compute, functools.cache(estimate)
        self._data_types = [field.dataType for field in schema]
        self._rdd: CachedRDD[pa.RecordBatch] | None = None
        self._contents: _Contents | None = None
        self._lock = threading.Lock()

    @property
    def schema(self) -> t.StructType:
        return self._schema

    @property
    def is_columnar(self) -> bool:
        return self._contents_if_kept() is not None  # until then, two scans would each compute a partition

    def describe(self) -> str:
        return f"cached {self._name}"

    def release(self) -> None:
        with self._lock:
            self._rdd = self._contents = None

    def statistics(self, scan: Scan) -> Statistics:
        pairs = zip(scan.columns, scan.ordinals)
        if not scan.is_steady and (contents := self._contents_if_kept()):
            return Statistics(contents.rows, {column.id: contents.statistics[ordinal] for column, ordinal in pairs})
        rows, by_ordinal = self._estimate()
        return Statistics(rows, {column.id: by_ordinal[ordinal] for column, ordinal in pairs if ordinal in by_ordinal})

    def materialise(self) -> _Contents:
        """Computes the partitions that are not kept yet."""
        if contents := self._contents:
            return contents
        contents = self._survey(self._cached_rdd())
        with self._lock:
            if self._rdd is contents.rdd:
                self._contents = contents
        return contents

    def _contents_if_kept(self) -> _Contents | None:
        rdd = self._rdd
        return self._contents or (self.materialise() if rdd and rdd.is_stored(self._runtime.blocks) else None)

    def _cached_rdd(self) -> CachedRDD[pa.RecordBatch]:
        with self._lock:
            if self._rdd is None:
                compress = functools.partial(_compressed, self._data_types, list(map(ColumnEncoder, self._data_types)))
                keep = CachedRDD if self._runtime.cluster is None else self._runtime.cluster.cached
                self._rdd = keep(self._compute().map_partitions("Compress", compress), ARROW)
                self._rdd.name = f"Cached {self._name}"
                self._runtime.cached[self._rdd.id] = self._rdd
            return self._rdd

    def _survey(self, rdd: CachedRDD[pa.RecordBatch]) -> _Contents:
        data_types = self._data_types
        partitions = self._runtime.run_job(rdd, portable(lambda batches, _: _survey_partition(batches, data_types)))
        batches = [
            _Slice(number, place, 0, rows)
            for number, partition in enumerate(partitions)
            for place, rows in enumerate(partition.rows)
        ]
        rows, bounds, statistics = sum(batch.rows for batch in batches), [], []
        for ordinal, data_type in enumerate(data_types):
            bounds.append([chunk for partition in partitions for chunk in partition.bounds[ordinal]])
            sketch = DistinctSketch()
            for partition in partitions:
                sketch.merge(partition.sketches[ordinal])
            width = sum(partition.sizes[ordinal] for partition in partitions) / max(1, rows)
            known = summary(bounds[-1], data_type)
            statistics.append(known._replace(distinct=min(sketch.estimate, rows) or None, width=width))
        return _Contents(rdd, batches, rows, bounds, statistics)

    def read(self, scan: Scan, context: ScanContext) -> BaseRDD[pa.RecordBatch]:
        name, ordinals, contents = f"Scan {self.describe()}", list(scan.ordinals), self._contents_if_kept()
        # On a cluster a lost partition may come back in other batches, so it is read whole.
        if contents is None or self._runtime.cluster is not None:
            return self._cached_rdd().map_partitions(name, lambda batches, *_: (b.select(ordinals) for b in batches))
        bounds = {column.id: contents.bounds[ordinal] for column, ordinal in zip(scan.columns, scan.ordinals)}
        chosen = [contents.batches[batch] for batch in chunks_to_read(scan.filters, len(contents.batches), bounds.get)]
        context.metrics[context.scan_id, "batches_read"] += len(chosen)
        context.metrics[context.scan_id, "batches_skipped"] += len(contents.batches) - len(chosen)
        if self._keep_partitions or scan.is_steady:
            splits: list[list[_Slice]] = [[] for _ in range(contents.rdd.num_partitions)]
            for batch in chosen:
                splits[batch.partition].append(batch)
        else:
            splits = _shared_out(chosen, context.runtime.parallelism)
        return CachedScanRDD(name, contents.rdd, splits, ordinals)


def _shared_out(batches: Sequence[_Slice], cores: int) -> list[list[_Slice]]:
    """Runs with equally many rows. A batch that lies across two of them is cut."""
    edges = row_edges(sum([batch.rows for batch in batches]), cores)
    splits: list[list[_Slice]] = [[]]
    done = 0
    for batch in batches:
        while len(splits) < len(edges) - 1 and (room := edges[len(splits)] - done) < batch.rows:
            if room:
                splits[-1].append(batch._replace(rows=room))
                batch, done = batch._replace(start=batch.start + room, rows=batch.rows - room), done + room
            splits.append([])
        splits[-1].append(batch)
        done += batch.rows
    return splits


class _SliceDependency(NarrowDependency):
    def __init__(self, rdd: BaseRDD[Any], splits: Sequence[Sequence[_Slice]]) -> None:
        super().__init__(rdd)
        self._splits = splits

    def parents(self, partition: int) -> Sequence[int]:
        return list(dict.fromkeys(part.partition for part in self._splits[partition]))


class CachedScanRDD(BaseRDD[pa.RecordBatch]):
    def __init__(
        self, name: str, cached: CachedRDD[pa.RecordBatch], splits: Sequence[Sequence[_Slice]], ordinals: list[int]
    ) -> None:
        super().__init__(name, len(splits), [_SliceDependency(cached, splits)])
        self._cached, self._splits, self._ordinals = cached, splits, ordinals

    def compute(self, partition: int, task: TaskContext) -> Iterator[pa.RecordBatch]:
        for number, parts in itertools.groupby(self._splits[partition], key=lambda part: part.partition):
            block = self._cached.block(number, task)
            for part in parts:
                task.check_killed()
                batch = block.item(part.place).select(self._ordinals)
                yield batch if part.rows == batch.num_rows else batch.slice(part.start, part.rows)


def _compressed(
    data_types: Sequence[t.DataType],
    encoders: Sequence[ColumnEncoder],
    batches: Iterator[pa.RecordBatch],
    partition: int,
    task: TaskContext,
) -> Iterator[pa.RecordBatch]:
    for batch in _evenly_sized(batches, data_types):
        task.check_killed()
        yield make_batch(list(map(ColumnEncoder.encode, encoders, batch.columns)), batch.num_rows)


def _evenly_sized(batches: Iterator[pa.RecordBatch], data_types: Sequence[t.DataType]) -> Iterator[pa.RecordBatch]:
    """Joins small batches and cuts large ones."""
    waiting: list[pa.RecordBatch] = []
    rows = size = 0
    for batch in filter(len, batches):
        step = -(-batch.num_rows // -(-batch.num_rows // _MOST_BATCH_ROWS))
        for start in range(0, batch.num_rows, step):
            part = batch.slice(start, min(step, batch.num_rows - start))
            if waiting and (rows + part.num_rows > _MOST_BATCH_ROWS or size > _MOST_BATCH_BYTES):
                yield concat_batches(waiting, data_types)
                waiting, rows, size = [], 0, 0
            waiting.append(part)
            rows, size = rows + part.num_rows, size + part.nbytes
    if waiting:
        yield concat_batches(waiting, data_types)


def _survey_partition(batches: Iterator[pa.RecordBatch], data_types: Sequence[t.DataType]) -> _Partition:
    found = _Partition([], [[] for _ in data_types], [DistinctSketch() for _ in data_types], [0] * len(data_types))
    for batch in batches:
        found.rows.append(batch.num_rows)
        for ordinal, (column, data_type) in enumerate(zip(batch.columns, data_types)):
            found.bounds[ordinal].append(survey_column(column, data_type, found.sketches[ordinal]))
            found.sizes[ordinal] += _plain_size(column)
    return found


def _plain_size(column: pa.Array) -> int:
    """Strings leave their dictionary once an operator stores them."""
    if pa.types.is_dictionary(column.type):
        return len(column) * column.dictionary.nbytes // len(column.dictionary)
    return column.nbytes


def survey_column(column: pa.Array, data_type: t.DataType, sketch: DistinctSketch) -> Bounds:
    """The exact bounds of an encoder's result. Its values go into the sketch."""
    bounds = Bounds(len(column), column.null_count)
    if bounds.nulls == bounds.rows or isinstance(data_type, t.NESTED_TYPES):
        return bounds
    if isinstance(data_type, t.BYTES_TYPES):
        strings = column.dictionary if pa.types.is_dictionary(column.type) else column.drop_null()
        sketch.add(fingerprints(strings))
        low, high = (bound.as_buffer().to_pybytes() for bound in pc.min_max(strings).values())
        return bounds._replace(low=low, high=high) if max(len(low), len(high)) <= _MOST_BOUND_BYTES else bounds
    if isinstance(data_type, t.FLOATING_TYPES):
        floats = numbers(column)[is_valid(column)]
        sketch.add(floats.view(f"i{floats.itemsize}"))
        ordered = floats[~np.isnan(floats)]
        if not len(ordered):
            return bounds
        return Bounds(bounds.rows, bounds.nulls, ordered.min().item(), ordered.max().item(), len(ordered) < len(floats))
    values = integer_values(column) if isinstance(data_type, INTEGER_LIKE) else is_true(column)[is_valid(column)]
    if values is None:
        sketch.add(fingerprints(column.drop_null().view(pa.binary(16)).cast(pa.binary())))
        low, high = (int(EXACT.scaleb(bound.as_py(), column.type.scale)) for bound in pc.min_max(column).values())
        return bounds._replace(low=low, high=high)
    sketch.add(values)
    return bounds._replace(low=values.min().item(), high=values.max().item())
