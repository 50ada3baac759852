"""Batches as tuples of the values that `DataFrame.collect` gives."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.sql.conversion.to_python import ColumnReader


class _Reader(ColumnReader):
    def opaque(self, array: pa.Array, data_type: t.OpaqueType) -> list[Any]:
        """Python has no interval without units, so it comes as a Row of its three parts."""
        is_interval = data_type == t.CALENDAR_INTERVAL
        return self.read(array, data_type.sqlType()) if is_interval else super().opaque(array, data_type)

    def leaves(self, array: pa.Array, data_type: t.DataType) -> list[Any]:
        """Python has no year-month interval, so it comes as a number of months."""
        return super().leaves(array, t.INT if isinstance(data_type, t.YearMonthIntervalType) else data_type)


def python_rows(batch: pa.RecordBatch, schema: t.StructType) -> Iterator[tuple[Any, ...]]:
    return zip(*[_Reader().read(column, field.dataType) for column, field in zip(batch.columns, schema)])
