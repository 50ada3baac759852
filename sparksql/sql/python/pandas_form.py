"""Data as pandas series and frames. Only a worker process imports pandas."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.columnar.arrays import arrow_type, from_numpy, make_batch, plain
from sparksql.columnar.types import conform
from sparksql.columnar.values import from_fields, is_valid, numbers
from sparksql.errors import error
from sparksql.settings import Settings, language
from sparksql.sql.conversion.frames import to_pandas
from sparksql.sql.python.forms import ArrowForm, empty_batch, places_of
from sparksql.sql.python.results import Results, instants, wrong_result

_CHANGED_BY_NULLS = (t.IntegralType, t.BooleanType)  # into floats and objects
_READ_BY_ARROW = (t.ArrayType, t.IntegralType, *t.FLOATING_TYPES, t.BooleanType, *t.BYTES_TYPES, t.DateType)
_MOST_GATHERED = 1000


class PandasForm(ArrowForm):
    @property
    def results(self) -> Results:
        return Results(is_safe=self.is_safe, zone=self.zone)

    def table(self, batch: pa.RecordBatch, schema: t.StructType) -> Any:
        frame = to_pandas(pa.Table.from_batches([batch]), schema, Settings({language.TIME_ZONE.key: self.zone}))
        for place, field in enumerate(schema):
            if field.dataType in (t.TIMESTAMP, t.TIMESTAMP_NTZ):
                with contextlib.suppress(ValueError):  # years beyond the range of nanoseconds
                    frame.isetitem(place, frame.iloc[:, place].astype("datetime64[ns]"))
        return frame

    def _series(self, array: pa.Array, data_type: t.DataType, name: str = "_0") -> Any:
        return self.table(make_batch([array], len(array)), t.StructType([t.StructField(name, data_type)])).iloc[:, 0]

    def vector(self, array: pa.Array, data_type: t.DataType, name: str) -> Any:
        if isinstance(data_type, t.StructType):
            return self.table(make_batch(array.flatten(), len(array)), data_type)
        return self._series(array, data_type, name)

    def vectors(self, array: pa.Array, data_type: t.DataType, bounds: Sequence[int]) -> Iterator[Any]:
        batch = make_batch([array], len(array))
        return _runs(batch, [data_type], bounds, lambda part: self._series(part.column(0), data_type))

    def scalars(self, array: pa.Array, data_type: t.DataType) -> Iterable[Any]:
        present = iter(self._series(array.drop_null(), data_type).array)
        null = self._series(pa.nulls(1, array.type), data_type).iloc[0] if array.null_count else None
        return [next(present) if valid else null for valid in is_valid(array).tolist()]

    def tables(self, batch: pa.RecordBatch, schema: t.StructType, bounds: Sequence[int]) -> Iterator[Any]:
        return _runs(batch, [field.dataType for field in schema], bounds, lambda part: self.table(part, schema))

    def parts(self, table: Any) -> Iterator[Any]:
        starts = range(0, len(table), self.batch_rows)
        return (table.iloc[start : start + self.batch_rows].reset_index(drop=True) for start in starts)

    def column(self, vector: Any, data_type: t.DataType, name: str) -> pa.Array:
        import pandas as pd

        if isinstance(vector, pd.DataFrame) and isinstance(data_type, t.StructType):
            return from_fields(self.batch(vector, data_type, name).columns, None, arrow_type(data_type))
        if not isinstance(vector, pd.Series):
            is_struct = isinstance(data_type, t.StructType)
            raise wrong_result(name, "a pandas.DataFrame" if is_struct else "a pandas.Series", vector)
        if isinstance(vector.dtype, pd.CategoricalDtype):
            vector = vector.astype(object)
        if vector.dtype.kind in "iufb" or all(isinstance(part, _READ_BY_ARROW) for part in t.parts_of(data_type)):
            return self._read(vector, data_type, name)
        if vector.dtype.kind not in "Mm":
            return self.results.column(vector.tolist(), data_type, name)
        array = pa.array(vector, from_pandas=True)
        if data_type == t.TIMESTAMP and pa.types.is_timestamp(array.type) and array.type.tz is None:
            return instants(conform(array, t.TIMESTAMP_NTZ), self.zone)
        return plain(conform(array, data_type), data_type)

    def _read(self, series: Any, data_type: t.DataType, name: str) -> pa.Array:
        form = arrow_type(data_type)
        try:
            try:
                array = pa.array(series, form, from_pandas=True, safe=self.is_safe)
            except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
                array = pa.array(series, from_pandas=True).cast(form, safe=self.is_safe)
        except (pa.ArrowException, OverflowError) as failure:
            if series.isna().all():
                return pa.nulls(len(series), form)
            source = f"{series.dtype} in `{name}`"
            raise error("CANNOT_CONVERT_ARROW_DATA", source=source, target=data_type.sql, cause=failure) from None
        return plain(conform(array, data_type), data_type)

    def batch(self, table: Any, schema: t.StructType, name: str, is_group: bool = False) -> pa.RecordBatch:
        """Columns go by name if they have names. Only a group's result must have no others."""
        names = _names_of(table, name)
        if not names and not len(table):
            return empty_batch(schema)
        by_name = any(isinstance(label, str) for label in names)
        if by_name and not is_group and set(names) > set(schema.names):
            table, names = table[schema.names], schema.names
        places, series = places_of(names, schema, by_name), [each for _, each in table.items()]
        return make_batch([self.column(series[p], f.dataType, f.name) for p, f in zip(places, schema)], len(table))

    def gathered(self, tables: Iterable[Any], schema: t.StructType, name: str) -> Iterator[pa.RecordBatch]:
        return super().gathered(self._joined(tables, name), schema, name)

    def _joined(self, tables: Iterable[Any], name: str) -> Iterator[Any]:
        """Joining frames costs less than converting each. It changes no value as long as their types agree."""
        import pandas as pd

        frames: list[Any] = []
        shape, rows = None, 0
        for table in tables:
            own = _names_of(table, name), table.dtypes.tolist()
            if frames and (own != shape or rows >= self.batch_rows or len(frames) >= _MOST_GATHERED):
                yield pd.concat(frames, ignore_index=True) if len(frames) > 1 else frames[0]
                frames, rows = [], 0
            frames.append(table.copy())  # the function may go on to change it
            shape, rows = own, rows + len(table)
        if frames:
            yield pd.concat(frames, ignore_index=True)


def _names_of(table: Any, function: str) -> list[Any]:
    import pandas as pd

    if not isinstance(table, pd.DataFrame):
        raise wrong_result(function, "a pandas.DataFrame", table)
    return table.columns.tolist()


def _runs(
    batch: pa.RecordBatch,
    data_types: Sequence[t.DataType],
    bounds: Sequence[int],
    convert: Callable[[pa.RecordBatch], Any],
) -> Iterator[Any]:
    """Converts many runs of rows at once and cuts the result, which is far quicker than converting each.

    A NULL changes the type of an integer column, so only runs with NULLs in the same columns are converted together.
    """
    import pandas as pd

    edges = np.array(bounds)
    sizes, kinds = np.diff(edges), np.zeros(len(edges) - 1, np.int64)
    for column, data_type in zip(batch.columns, data_types):
        if isinstance(data_type, _CHANGED_BY_NULLS) and column.null_count:
            nulls = np.concatenate([[0], np.cumsum(~is_valid(column))])
            kinds = np.unique(2 * kinds + (np.diff(nulls[edges]) > 0), return_inverse=True)[1]
        elif isinstance(data_type, t.CONTAINER_TYPES) and _holds_nulls(column):
            yield from (convert(batch.slice(start, stop - start)) for start, stop in pairwise(bounds))
            return
    if kinds.any():
        order = np.argsort(np.repeat(kinds, sizes), kind="stable")
        batch = batch.take(from_numpy(order + edges[0]))
    else:
        batch = batch.slice(edges[0])
    totals = np.bincount(kinds, sizes).astype(np.int64).tolist()
    firsts = np.cumsum([0, *totals]).tolist()
    wholes = [convert(batch.slice(first, total)) for first, total in zip(firsts, totals)]
    taken = [0] * len(wholes)
    for kind, size in zip(kinds.tolist(), sizes.tolist()):
        piece = wholes[kind].iloc[taken[kind] : taken[kind] + size].copy()
        piece.index = pd.RangeIndex(size)
        taken[kind] += size
        yield piece


def _holds_nulls(array: pa.Array) -> bool:
    """Whether an integer or a boolean inside a nested column is NULL."""
    if pa.types.is_struct(array.type):
        return any(map(_holds_nulls, array.flatten()))
    if pa.types.is_nested(array.type):
        first, last = numbers(array.offsets)[[0, -1]] if len(array) else (0, 0)
        return _holds_nulls(array.values[first:last])
    return array.null_count > 0 and (pa.types.is_integer(array.type) or pa.types.is_boolean(array.type))
