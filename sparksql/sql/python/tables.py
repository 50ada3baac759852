"""The bodies of table functions."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise, repeat
from typing import Any

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.python import Argument
from sparksql.columnar.arrays import from_numpy, make_batch
from sparksql.core.lending import Shipped
from sparksql.errors import error
from sparksql.sql.conversion.to_python import ColumnReader
from sparksql.sql.python.forms import ArrowForm, checked, empty_batch
from sparksql.sql.python.maps import KeyChanges
from sparksql.sql.python.results import Results, in_order
from sparksql.sql.python.values import with_keywords


class SkipRestOfInputTableException(Exception):
    """Raised by `eval`, it skips the rest of the instance's rows. `terminate` is still called."""


class _Instance:
    """One object of the user's class, which serves one partition or one value of the keys."""

    def __init__(self, table: RowTable) -> None:
        handler = table.code.load()
        wants_analysis = table.analysis is not None and inspect.signature(handler).parameters
        self._object = handler(table.analysis.load()) if table.analysis and wants_analysis else handler()
        self._eval = with_keywords(self._object.eval, [arg.keyword for arg in table.arguments if arg.keyword])
        self._name, self._skips = table.name, False

    def _outputs(self, method: Callable[..., Any], args: Iterable[Any]) -> Iterable[Any]:
        outputs = method(*args)
        if outputs is not None and (not isinstance(outputs, Iterable) or hasattr(outputs, "num_rows")):
            raise error("UDTF_RETURN_NOT_ITERABLE", name=self._name, type=type(outputs).__name__)
        return () if outputs is None else outputs

    def eval(self, args: Iterable[Any]) -> Iterator[Any]:
        if not self._skips:
            try:
                yield from self._outputs(self._eval, args)
            except SkipRestOfInputTableException:
                self._skips = True

    def terminate(self) -> Iterable[Any]:
        return self._outputs(self._object.terminate, ()) if hasattr(self._object, "terminate") else ()

    def cleanup(self) -> None:
        if hasattr(self._object, "cleanup"):
            self._object.cleanup()


@dataclass(frozen=True)
class RowTable:
    """Its batches have one column: a struct of the arguments and then the keys that divide its table."""

    code: Shipped
    name: str
    form: ArrowForm
    uses_arrow: bool
    result: t.StructType
    analysis: Shipped | None
    arguments: tuple[Argument, ...]
    key_types: tuple[t.DataType, ...]

    def __str__(self) -> str:
        return self.name

    def __call__(self, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        changes, count, rows = KeyChanges(self.key_types), len(self.arguments), 0
        instances: list[_Instance] = []  # the present one

        def outputs(parts: list[pa.Array], rows: int) -> Iterator[tuple[int, Any]]:
            opens = changes.opens(parts[count : count + len(self.key_types)], rows)
            for place, args in self._calls(parts[:count], opens):
                if opens[place]:
                    yield from ending(place)
                    instances.append(_Instance(self))
                yield from zip(repeat(place), instances[0].eval(args))

        def ending(place: int) -> Iterator[tuple[int, Any]]:
            if instances:
                yield from zip(repeat(place), instances[0].terminate())
                instances.pop().cleanup()

        try:
            for batch in batches:
                rows = batch.num_rows
                yield from self._batches(outputs(batch.column(0).flatten(), rows))
            if instances:
                yield from self._batches(ending(rows - 1))
        finally:
            if instances:
                instances.pop().cleanup()

    def _calls(self, columns: list[pa.Array], opens: Any) -> Iterator[tuple[int, Iterable[Any]]]:
        """The arguments of each call, with the place of its first row."""
        reader, step = ColumnReader(), self.form.batch_rows
        for start in range(0, len(opens), step):
            args = [reader.read(c[start : start + step], arg.data_type) for c, arg in zip(columns, self.arguments)]
            yield from enumerate(zip(*args) if args else repeat((), min(step, len(opens) - start)), start)

    def _batches(self, outputs: Iterator[tuple[int, Any]]) -> Iterator[pa.RecordBatch]:
        """At least one."""
        places: list[int] = []
        rows: list[tuple[Any, ...]] = []
        width = len(self.result)
        for place, row in outputs:
            places.append(place)
            rows.append(row if type(row) is tuple and len(row) == width else self._as_tuple(row))
            if len(rows) == self.form.batch_rows:
                yield self._batch(rows, places)
                places, rows = [], []
        yield self._batch(rows, places)

    def _as_tuple(self, row: Any) -> tuple[Any, ...]:
        fields = in_order(row, self.result.names)
        if fields is None:
            raise error("UDTF_INVALID_OUTPUT_ROW_TYPE", name=self.name, type=type(row).__name__)
        if len(fields) != len(self.result):
            raise error("UDTF_RETURN_SCHEMA_MISMATCH", name=self.name, expected=len(self.result), actual=len(fields))
        return tuple(fields)

    def _batch(self, rows: list[tuple[Any, ...]], places: list[int]) -> pa.RecordBatch:
        results = Results(self.uses_arrow, self.form.is_safe)
        columns = [results.column(values, f.dataType, f.name) for values, f in zip(zip(*rows), self.result)]
        return self._placed(make_batch(columns, len(rows)) if rows else empty_batch(self.result), np.array(places))

    def _placed(self, batch: pa.RecordBatch, places: Any) -> pa.RecordBatch:
        return make_batch([*checked(batch, self.result).columns, from_numpy(places.astype(np.int64))], batch.num_rows)


class BatchTable(RowTable):
    """Its `eval` takes Arrow arrays, and a record batch for a table."""

    def _calls(self, columns: list[pa.Array], opens: Any) -> Iterator[tuple[int, Iterable[Any]]]:
        starts = np.union1d(np.flatnonzero(opens), np.arange(0, len(opens), self.form.batch_rows)).tolist()
        for start, stop in pairwise([*starts, len(opens)]):
            typed = zip([column[start:stop] for column in columns], self.arguments)
            yield start, [pa.RecordBatch.from_struct_array(part) if arg.is_table else part for part, arg in typed]

    def _batches(self, outputs: Iterator[tuple[int, Any]]) -> Iterator[pa.RecordBatch]:
        for place, table in outputs:
            batch = self.form.batch(table, self.result, self.name, is_group=True)
            yield self._placed(batch, np.full(batch.num_rows, place))
        yield self._placed(empty_batch(self.result), np.empty(0))
