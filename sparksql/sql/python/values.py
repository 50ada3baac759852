"""The bodies of functions that give one value for each row or group."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, repeat
from typing import Any

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.python import ValueBody
from sparksql.columnar.arrays import concat_columns, make_batch
from sparksql.columnar.values import list_parts
from sparksql.core import lending
from sparksql.errors import PySparkException, error
from sparksql.sql.conversion.to_python import ColumnReader
from sparksql.sql.python.forms import ArrowForm, check_nulls, iterated
from sparksql.sql.python.results import Results


def with_keywords(function: Callable[..., Any], keywords: Sequence[str]) -> Callable[..., Any]:
    """A function that takes all arguments by position, and passes the last ones on by name."""
    if not keywords:
        return function
    return lambda *args: function(*args[: -len(keywords)], **dict(zip(keywords, args[-len(keywords) :])))


class _Values:
    def apply(self, columns: Sequence[pa.Array], rows: int) -> pa.Array:
        raise NotImplementedError

    def __call__(self, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        return map(self._batch, batches)

    def _batch(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        return make_batch([self.apply(batch.columns, batch.num_rows)], batch.num_rows)

    def evaluate(self, columns: Sequence[pa.Array], rows: int) -> pa.Array:
        return lending.call(self._batch, make_batch(columns, rows)).column(0)

    def after(self, inner: Sequence[tuple[ValueBody, int] | None]) -> ValueBody:
        return _Chain(self, tuple(inner))


@dataclass(frozen=True)
class _Chain(_Values):
    outer: ValueBody
    inner: tuple[tuple[ValueBody, int] | None, ...]

    def apply(self, columns: Sequence[pa.Array], rows: int) -> pa.Array:
        rest = iter(columns)
        args = [next(rest) if each is None else each[0].apply(list(islice(rest, each[1])), rows) for each in self.inner]
        return self.outer.apply(args, rows)


@dataclass(frozen=True)
class Function(_Values):
    """The user's function, as one call of it has bound it."""

    code: lending.Shipped
    name: str
    argument_types: tuple[t.DataType, ...]
    keywords: tuple[str, ...]
    data_type: t.DataType
    form: ArrowForm

    def _load(self) -> Callable[..., Any]:
        return with_keywords(self.code.load(), self.keywords)

    def _portions(self, columns: Sequence[pa.Array], rows: int) -> Iterator[pa.RecordBatch]:
        return self.form.portions([make_batch(columns, rows)], self.argument_types)

    def _vectors(self, batch: pa.RecordBatch) -> list[Any]:
        typed = enumerate(zip(batch.columns, self.argument_types))
        return [self.form.vector(column, data_type, f"_{place}") for place, (column, data_type) in typed]

    def _column(self, vector: Any) -> pa.Array:
        return self._checked(self.form.column(vector, self.data_type, self.name))

    def _checked(self, column: pa.Array) -> pa.Array:
        check_nulls(column, self.data_type, True, self.name)
        return column

    def _miscounted(self, expected: object, actual: int) -> PySparkException:
        return error("RESULT_ROWS_MISMATCH", name=self.name, expected=expected, actual=actual)


class PerRow(Function):
    uses_arrow = True

    def apply(self, columns: Sequence[pa.Array], rows: int) -> pa.Array:
        function, reader, pieces = self._load(), ColumnReader(), []
        results = Results(self.uses_arrow, self.form.is_safe)
        for batch in self._portions(columns, rows):
            args = [reader.read(*pair) for pair in zip(batch.columns, self.argument_types)]
            pieces.append(results.column(_each_row(function, args, batch.num_rows), self.data_type, self.name))
        return concat_columns(list(map(self._checked, pieces)), self.data_type)


class PerPickledRow(PerRow):
    uses_arrow = False


def _each_row(function: Callable[..., Any], args: Sequence[list[Any]], rows: int) -> list[Any]:
    """`map` would take the user's `StopIteration` for the end. Calls without a star are the quickest."""
    if len(args) == 1:
        return [function(one) for one in args[0]]
    if len(args) == 2:
        return [function(one, other) for one, other in zip(*args)]
    return [function(*row) for row in (zip(*args) if args else repeat((), rows))]


class PerBatch(Function):
    def apply(self, columns: Sequence[pa.Array], rows: int) -> pa.Array:
        function, pieces = self._load(), []
        for batch in self._portions(columns, rows):
            pieces.append(self._column(function(*self._vectors(batch))))
            if len(pieces[-1]) != batch.num_rows:
                raise self._miscounted(batch.num_rows, len(pieces[-1]))
        return concat_columns(pieces, self.data_type)


class PerPartition(Function):
    def apply(self, columns: Sequence[pa.Array], rows: int) -> pa.Array:
        return concat_columns([made.column(0) for made in self(iter([make_batch(columns, rows)]))], self.data_type)

    def __call__(self, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        portions, taken, given = self.form.portions(batches, self.argument_types), 0, 0

        def arguments() -> Iterator[Any]:
            nonlocal taken
            for batch in portions:
                taken += batch.num_rows
                yield _one_or_tuple(self._vectors(batch))

        for vector in iterated(self.code.load()(arguments()), self.name):
            column = self._column(vector)
            given += len(column)
            if given > taken:
                raise self._miscounted(taken, given)
            yield make_batch([column], len(column))
        if given < taken or next(portions, None) is not None:
            raise self._miscounted(taken if given < taken else "more", given)


def _one_or_tuple(vectors: Sequence[Any]) -> Any:
    return vectors[0] if len(vectors) == 1 else tuple(vectors)


class PerGroup(Function):
    def apply(self, columns: Sequence[pa.Array], rows: int) -> pa.Array:
        offsets, elements = list_parts(columns[0])
        bounds, function = offsets.tolist(), self._load()
        vectors = [self.form.vectors(*pair, bounds) for pair in zip(elements.flatten(), self.argument_types)]
        groups: Iterable[Sequence[Any]] = zip(*vectors) if vectors else repeat((), rows)
        results = [self._reduce(function, group) for group in groups]
        return self._checked(self.form.results.column(results, self.data_type, self.name))

    def _reduce(self, function: Callable[..., Any], vectors: Sequence[Any]) -> Any:
        return function(*vectors)


class PerGroupInBatches(PerGroup):
    def _reduce(self, function: Callable[..., Any], vectors: Sequence[Any]) -> Any:
        return self.code.load()(iter([_one_or_tuple(vectors)]))
