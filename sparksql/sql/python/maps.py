"""The bodies of functions that turn partitions or groups into other rows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.columnar.arrays import concat_batches, concat_columns, from_numpy, make_batch, plain_batch
from sparksql.columnar.runs import Runs
from sparksql.columnar.values import Mask, is_true
from sparksql.core.lending import Shipped
from sparksql.execution.batches import slice_rows
from sparksql.sql.python.forms import ArrowForm, checked, iterated


@dataclass(frozen=True)
class MapPartition:
    code: Shipped
    name: str
    form: ArrowForm
    result: t.StructType
    inputs: tuple[t.StructType, ...]

    def __str__(self) -> str:
        return self.name

    def __call__(self, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        (schema,) = self.inputs
        portions = self.form.portions(batches, [field.dataType for field in schema])
        tables = (self.form.table(batch, schema) for batch in portions)
        for table in iterated(self.code.load()(tables), self.name):
            yield checked(self.form.batch(table, self.result, self.name), self.result)


@dataclass(frozen=True)
class MapGroups:
    """Its batches have the keys and then each input's columns. With two inputs, a last one tells the first's rows."""

    mapping: MapPartition
    data_types: tuple[t.DataType, ...]
    keys: int
    takes_key: bool
    takes_batches: bool

    def __str__(self) -> str:
        return self.mapping.name

    def __call__(self, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        plain = (plain_batch(batch, self.data_types) for batch in batches)
        for block, opens in _whole_groups(plain, self.keys, self.data_types):
            for made in self.mapping.form.gathered(
                self._results(block, np.flatnonzero(opens)), self.mapping.result, self.mapping.name
            ):
                yield checked(made, self.mapping.result)

    def _results(self, block: pa.RecordBatch, starts: Any) -> Iterator[Any]:
        function, args = self.mapping.code.load(), self._groups(block, np.append(starts, block.num_rows))
        if self.takes_batches:
            args = [map(self.mapping.form.parts, tables) for tables in args]
        if self.takes_key:
            typed = zip(block.columns[: self.keys], self.data_types)
            keys = [
                self.mapping.form.scalars(column.take(from_numpy(starts)), data_type) for column, data_type in typed
            ]
            args.insert(0, zip(*keys) if keys else repeat(()))
        for group in zip(*args):
            if self.takes_batches:
                yield from iterated(function(*group), self.mapping.name)
            else:
                yield function(*group)

    def _groups(self, block: pa.RecordBatch, bounds: Any) -> list[Iterator[Any]]:
        groups, first = [], self.keys
        for side, schema in enumerate(self.mapping.inputs):
            rows, own = make_batch(block.columns[first : first + len(schema)], block.num_rows), bounds
            if len(self.mapping.inputs) > 1:
                chosen = is_true(block.columns[-1]) != bool(side)
                rows, own = rows.filter(from_numpy(chosen)), np.concatenate([[0], np.cumsum(chosen)])[bounds]
            groups.append(self.mapping.form.tables(rows, schema, own.tolist()))
            first += len(schema)
        return groups


class KeyChanges:
    """Follows sorted keys from batch to batch."""

    def __init__(self, data_types: Sequence[t.DataType]) -> None:
        self._data_types = data_types
        self._last: list[pa.Array] | None = None

    def opens(self, keys: Sequence[pa.Array], rows: int) -> Mask:
        """Marks the first row of each group."""
        before, self._last = self._last, [key[-1:] for key in keys]
        if before is None:
            return Runs.whole(rows).split(zip(keys, self._data_types)).opens
        joined = [
            (concat_columns(pair, data_type), data_type) for *pair, data_type in zip(before, keys, self._data_types)
        ]
        return Runs.whole(rows + 1).split(joined).opens[1:]


def _whole_groups(
    batches: Iterable[pa.RecordBatch], keys: int, data_types: Sequence[t.DataType]
) -> Iterator[tuple[pa.RecordBatch, Mask]]:
    changes = KeyChanges(data_types[:keys])
    held: list[pa.RecordBatch] = []
    marks: list[Mask] = []
    for batch in batches:
        opens = changes.opens(batch.columns[:keys], batch.num_rows)
        if held and opens.any():
            cut = int(np.flatnonzero(opens)[-1])
            yield concat_batches([*held, slice_rows(batch, 0, cut)], data_types), np.concatenate([*marks, opens[:cut]])
            held, marks, batch, opens = [], [], slice_rows(batch, cut, batch.num_rows), opens[cut:]
        held.append(batch)
        marks.append(opens)
    if held:
        yield concat_batches(held, data_types), np.concatenate(marks)
