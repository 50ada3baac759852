"""A statement's rows while they wait to be fetched: in blocks, which go to disk when the memory budget runs out."""

from __future__ import annotations

import bisect
import itertools
import weakref
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import pyarrow as pa

from sparksql.catalog.names import GLOBAL_TEMP, SESSION
from sparksql.catalyst.ids import canonical
from sparksql.catalyst.plans import Limit
from sparksql.catalyst.types import StructType
from sparksql.columnar.arrays import make_batch, plain_batch
from sparksql.columnar.values import from_internal_values
from sparksql.core.blocks import Block, BlockStore
from sparksql.core.codecs import ARROW
from sparksql.core.task import TaskContext
from sparksql.errors import error
from sparksql.execution.batches import merge_small
from sparksql.server.parameters import Parameters
from sparksql.settings import language, server
from sparksql.sql import SparkSession

PAGE_BYTES = 8 << 20

_next_number = itertools.count().__next__


class Result:
    """Rows that can be read from any position. A command has no columns. Its blocks go when it does."""

    def __init__(self, session: SparkSession, schema: StructType) -> None:
        self.schema, self.data_types = schema, [field.dataType for field in schema]
        self.time_zone: str = session._settings[language.TIME_ZONE]
        self._store = session._application.runtime.blocks
        self._places: list[tuple[Block, int]] = []
        self._starts = [0]
        self._at_hand: tuple[int, pa.RecordBatch, int] | None = None  # a place, its batch, and the rows of a page
        self._keys: list[Hashable] = []
        self.free = weakref.finalize(self, _remove, self._store, self._keys)

    @property
    def rows(self) -> int:
        return self._starts[-1]

    def keep(self, block: Block) -> None:
        """From any thread. A stored block gives way to running queries."""
        key = ("result", _next_number())
        self._store.put(key, block)
        self._keys.append(key)
        if not self.free.alive:
            self._store.remove(key)

    def append(self, block: Block, batch_rows: Sequence[int]) -> None:
        for place, rows in enumerate(batch_rows):
            self._places.append((block, place))
            self._starts.append(self.rows + rows)

    def read(self, start: int, most_rows: int) -> pa.RecordBatch:
        """At least one row from `start`, which lies before the end, and about `PAGE_BYTES` at most."""
        index = bisect.bisect(self._starts, start) - 1
        if self._at_hand is None or self._at_hand[0] != index:
            block, place = self._places[index]
            batch = block.item(place)
            self._at_hand = index, batch, max(1, PAGE_BYTES // max(1, _row_bytes(batch)))
        _, batch, page_rows = self._at_hand
        rows = min(most_rows, page_rows, self._starts[index + 1] - start)
        if start + rows == self._starts[index + 1]:
            self._at_hand = None
        return plain_batch(batch.slice(start - self._starts[index], rows), self.data_types)


def _remove(store: BlockStore, keys: list[Hashable]) -> None:
    for key in keys:
        store.remove(key)


def _row_bytes(batch: pa.RecordBatch) -> int:
    """On average, once the columns are plain."""
    values = [column.dictionary if isinstance(column, pa.DictionaryArray) else column for column in batch.columns]
    return sum(array.nbytes // max(1, len(array)) for array in values)


def result_of_rows(session: SparkSession, schema: StructType, rows: Sequence[Sequence[Any]]) -> Result:
    result = Result(session, schema)
    if rows:
        block = session._application.runtime.blocks.new_block(ARROW)
        block.add(make_batch(list(map(from_internal_values, zip(*rows), result.data_types)), len(rows)))
        result.append(block, [len(rows)])
    return result


def run_statement(
    session: SparkSession,
    text: str,
    parameters: Parameters,
    group: str,
    most_bytes: int | None = None,
    most_rows: int | None = None,
) -> Result:
    """Runs it to the end, so that no client sees a part of the rows of a query that fails."""
    with session._application.runtime.job_group(group, text):
        frame = session.sql(text, parameters)
        result = Result(session, frame._plan.schema)
        if not result.data_types:
            return result
        sizes: dict[int, int] = {}

        def hold(batches: Iterator[pa.RecordBatch], task: TaskContext) -> tuple[Block, list[int]]:
            block, batch_rows = task.blocks.new_block(ARROW), []
            for batch in merge_small(batches, result.data_types):
                block.add(batch)
                batch_rows.append(batch.num_rows)
                sizes[task.partition] = block.bucket_bytes[0]
                if most_bytes is not None and sum(sizes.copy().values()) > most_bytes:
                    key = server.MAX_RESULT_SIZE.key
                    raise error("SERVER_LIMIT_EXCEEDED", what="the bytes of a result", most=most_bytes, key=key)
            result.keep(block)
            return block, batch_rows

        try:
            with frame._execution(None if most_rows is None else Limit(most_rows, frame._plan)) as query:
                for block, batch_rows in query.run(hold):
                    result.append(block, batch_rows)
        except BaseException:
            result.free()
            raise
        return result


def end_session(session: SparkSession) -> None:
    """Frees the cached data of its temporary views, unless a shared view stands for the same rows."""
    catalog, cache = session.catalog, session._application.cache
    own = [catalog._plan_if_valid(name) for name in session._views.names_in(SESSION)]
    if cached := [plan for plan in own if plan is not None and cache.is_cached(plan)]:
        databases = [*session._views.warehouse.store.databases(), GLOBAL_TEMP]
        names = [name for base in databases for name in session._views.names_in(base) if name.database]
        shared = [canonical(plan) for plan in map(catalog._plan_if_valid, names) if plan is not None]
        for plan in cached:
            if canonical(plan) not in shared:
                cache.uncache(plan)
