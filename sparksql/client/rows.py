"""Batches as tuples of the values that `DataFrame.collect` gives."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.sql.conversion.to_python import ColumnReader


class _Reader(ColumnReader):
    def leaves(self, array: pa.Array, data_type: t.DataType) -> list[Any]:
        """Python has no year-month interval, so it comes as a number of months."""
        return super().leaves(array, t.INT if isinstance(data_type, t.YearMonthIntervalType) else data_type)


def python_rows(batch: pa.RecordBatch, schema: t.StructType) -> Iterator[tuple[Any, ...]]:
    return zip(*[_Reader().read(column, field.dataType) for column, field in zip(batch.columns, schema)])
