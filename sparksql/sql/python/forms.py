"""The forms in which a vectorised function takes and gives data. This one is Arrow's own."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.columnar.arrays import BATCH_ROWS, arrow_type, concat_batches, make_batch, plain, plain_batch
from sparksql.columnar.types import conform
from sparksql.columnar.values import list_parts
from sparksql.errors import error
from sparksql.execution.batches import slice_rows
from sparksql.settings import Settings, language, user_functions
from sparksql.sql.python.results import Results, wrong_result


def iterated(results: Any, name: str) -> Iterator[Any]:
    """A single table is iterable too, but that is never what was meant."""
    if not isinstance(results, Iterable) or hasattr(results, "shape"):
        raise wrong_result(name, "an iterator", results)
    return iter(results)


@dataclass(frozen=True)
class ArrowForm:
    """A *vector* holds one column and a *table* several. The columns that its methods are given are plain."""

    zone: str
    is_safe: bool
    batch_rows: int

    @classmethod
    def of(cls, settings: Settings) -> Self:
        rows = settings[user_functions.BATCH_ROWS]
        return cls(
            settings[language.TIME_ZONE], settings[user_functions.SAFE_CONVERSION], rows if rows > 0 else BATCH_ROWS
        )

    @property
    def results(self) -> Results:
        return Results(is_safe=self.is_safe)

    def portions(self, batches: Iterable[pa.RecordBatch], data_types: Sequence[t.DataType]) -> Iterator[pa.RecordBatch]:
        """Plain batches of the size that the user has asked for."""
        for batch in batches:
            for start in range(0, batch.num_rows, self.batch_rows):
                yield plain_batch(slice_rows(batch, start, self.batch_rows), data_types)

    def vector(self, array: pa.Array, data_type: t.DataType, name: str) -> Any:
        return array

    def vectors(self, array: pa.Array, data_type: t.DataType, bounds: Sequence[int]) -> Iterator[Any]:
        """One for each run of rows between two bounds."""
        return (array[start:stop] for start, stop in pairwise(bounds))

    def scalars(self, array: pa.Array, data_type: t.DataType) -> Iterable[Any]:
        return array

    def table(self, batch: pa.RecordBatch, schema: t.StructType) -> Any:
        return batch.rename_columns(schema.names) if len(schema) else batch

    def tables(self, batch: pa.RecordBatch, schema: t.StructType, bounds: Sequence[int]) -> Iterator[Any]:
        whole = pa.Table.from_batches([self.table(batch, schema)])
        return (whole.slice(start, stop - start) for start, stop in pairwise(bounds))

    def parts(self, table: Any) -> Iterator[Any]:
        """A group, for a function that takes it in batches."""
        return iter(table.to_batches(self.batch_rows))

    def column(self, vector: Any, data_type: t.DataType, name: str) -> pa.Array:
        if not isinstance(vector, pa.Array | pa.ChunkedArray):
            raise wrong_result(name, "a pyarrow.Array", vector)
        form = arrow_type(data_type)
        if vector.type != form:
            if not pa.types.is_nested(form) and not self.is_safe:
                vector = vector.cast(form, safe=False)
            elif pa.types.is_struct(vector.type) and isinstance(data_type, t.StructType) and len(data_type):
                return self._struct(vector, data_type, name)
            elif pa.types.is_nested(form) and _field_names(vector.type) == _field_names(form) != []:
                vector = vector.cast(form)  # which matches fields by name
        return plain(conform(vector, data_type), data_type)

    def _struct(self, vector: Any, struct: t.StructType, name: str) -> pa.Array:
        vector = vector.combine_chunks() if isinstance(vector, pa.ChunkedArray) else vector
        names, parts = [field.name for field in vector.type], vector.flatten()
        places = places_of(names, struct, by_name=sorted(names) == sorted(struct.names))
        fields = [self.column(parts[place], field.dataType, name) for place, field in zip(places, struct)]
        return pa.StructArray.from_arrays(fields, fields=list(arrow_type(struct)), mask=vector.is_null())

    def batch(self, table: Any, schema: t.StructType, name: str, is_group: bool = False) -> pa.RecordBatch:
        """The columns of a group's result go by name, and others by position."""
        if not isinstance(table, pa.Table | pa.RecordBatch):
            raise wrong_result(name, "a pyarrow.Table or RecordBatch", table)
        if not table.num_rows and not table.num_columns:
            return empty_batch(schema)
        places = places_of(table.schema.names, schema, by_name=is_group)
        columns = [self.column(table.column(place), field.dataType, name) for place, field in zip(places, schema)]
        return make_batch(columns, table.num_rows)

    def gathered(self, tables: Iterable[Any], schema: t.StructType, name: str) -> Iterator[pa.RecordBatch]:
        """The results of many groups, as few batches."""
        batches: list[pa.RecordBatch] = []
        rows = 0
        for table in tables:
            batches.append(self.batch(table, schema, name, is_group=True))
            rows += batches[-1].num_rows
            if rows >= self.batch_rows:
                yield concat_batches(batches, [field.dataType for field in schema])
                batches, rows = [], 0
        if rows:
            yield concat_batches(batches, [field.dataType for field in schema])


def empty_batch(schema: t.StructType) -> pa.RecordBatch:
    return make_batch([pa.nulls(0, arrow_type(field.dataType)) for field in schema], 0)


def places_of(names: Sequence[Any], schema: t.StructType, by_name: bool) -> Sequence[int]:
    """Where each of the schema's fields is among a result's columns."""
    if not by_name or list(names) == schema.names:
        if len(names) != len(schema):
            raise error("RESULT_COLUMN_SCHEMA_MISMATCH", expected=len(schema), actual=len(names))
        return range(len(schema))
    if set(names) != set(schema.names):
        raise error("RESULT_COLUMN_NAMES_MISMATCH", expected=schema.names, actual=list(names))
    return [names.index(name) for name in schema.names]


def _field_names(form: pa.DataType) -> list[Any]:
    """Of all structs in a type, whatever their order."""
    fields = [form.field(place) for place in range(form.num_fields)]
    if pa.types.is_struct(form):
        return sorted((field.name, _field_names(field.type)) for field in fields)
    return [name for field in fields for name in _field_names(field.type)]


def checked(batch: pa.RecordBatch, fields: Iterable[t.StructField]) -> pa.RecordBatch:
    """The rest of the query relies on what a type says about NULLs."""
    for column, field in zip(batch.columns, fields):
        check_nulls(column, field.dataType, field.nullable, field.name)
    return batch


def check_nulls(array: pa.Array, data_type: t.DataType, nullable: bool, name: str) -> None:
    if array.null_count and not nullable:
        raise error("FIELD_NOT_NULLABLE_WITH_NAME", field=name)
    if isinstance(data_type, t.StructType):
        for part, field in zip(array.drop_null().flatten(), data_type):
            check_nulls(part, field.dataType, field.nullable, f"{name}.{field.name}")
    elif isinstance(data_type, t.ArrayType):
        check_nulls(array.flatten(), data_type.elementType, data_type.containsNull, f"{name}.element")
    elif isinstance(data_type, t.MapType):
        items = list_parts(array.drop_null())[1].flatten()[1]
        check_nulls(items, data_type.valueType, data_type.valueContainsNull, f"{name}.value")
