"""Plain Arrow columns as the Python values that PySpark's `collect` gives."""

from __future__ import annotations

import datetime
import decimal
import time
from collections.abc import Iterable, Sequence
from itertools import chain, repeat
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.collector import collector_paused
from sparksql.columnar.values import is_valid, list_parts, numbers
from sparksql.errors import error
from sparksql.sql.conversion.variant import VariantVal
from sparksql.sql.row import Row, named_rows

_MANY_ROWS = 10_000
_MICROS_A_DAY = 86_400_000_000
_FIRST_DAY, _LAST_DAY = -719_162, 2_932_896  # of the years 1 to 9999


class ColumnReader:
    """Gives one Python object per value. Subclasses say what the leaves and the containers become."""

    null: Any = None

    def read(self, array: pa.Array | pa.ChunkedArray, data_type: t.DataType) -> list[Any]:
        if isinstance(array, pa.ChunkedArray):
            return list(chain.from_iterable(self.read(chunk, data_type) for chunk in array.chunks))
        if array.null_count == len(array):
            return [self.null] * len(array)
        if isinstance(data_type, t.OpaqueType):
            values = self.opaque(array, data_type)
        elif isinstance(data_type, t.StructType):
            fields = [self.read(part, field.dataType) for part, field in zip(array.flatten(), data_type)]
            values = self.structs(data_type.names, zip(*fields) if fields else repeat((), len(array)))
        elif isinstance(data_type, t.ArrayType):
            elements, spans = _elements(array)
            values = self.arrays(map(self.read(elements, data_type.elementType).__getitem__, spans))
        elif isinstance(data_type, t.MapType):
            entries, spans = _elements(array)
            keys, items = entries.flatten()
            pairs = list(zip(self.read(keys, data_type.keyType), self.read(items, data_type.valueType)))
            values = self.maps(map(pairs.__getitem__, spans))
        else:
            values = self.leaves(array, data_type)
        if array.null_count and (self.null is not None or not self.reads_nulls(data_type)):
            for position in np.flatnonzero(~is_valid(array)).tolist():
                values[position] = self.null
        return values

    def reads_nulls(self, data_type: t.DataType) -> bool:
        """Whether `leaves` gives None for a NULL of this type."""
        return not isinstance(
            data_type, (*t.NESTED_TYPES, t.DecimalType, t.DatetimeType, t.TimeType, t.AnsiIntervalType)
        )

    def opaque(self, array: pa.Array, data_type: t.OpaqueType) -> list[Any]:
        if isinstance(data_type, t.UserDefinedType):
            stored = ColumnReader().read(array, data_type.sqlType())
            return [None if datum is None else data_type.deserialize(datum) for datum in stored]
        if data_type != t.VARIANT:
            raise error("NOT_IMPLEMENTED", problem="Python has no INTERVAL without units. Cast it to STRING.")
        return list(map(VariantVal, *[part.to_pylist() for part in array.flatten()]))

    def structs(self, names: Sequence[str], rows: Iterable[tuple[Any, ...]]) -> list[Any]:
        return named_rows(names, rows)

    def arrays(self, arrays: Iterable[list[Any]]) -> list[Any]:
        return list(arrays)

    def maps(self, maps: Iterable[list[tuple[Any, Any]]]) -> list[Any]:
        return list(map(dict, maps))

    def leaves(self, array: pa.Array, data_type: t.DataType) -> list[Any]:
        if isinstance(data_type, t.DecimalType):
            texts = array.cast(pa.string()).to_pylist()
            return list(map(decimal.Decimal, [text or "0" for text in texts] if array.null_count else texts))
        if isinstance(data_type, t.YearMonthIntervalType):
            raise error("NOT_IMPLEMENTED", problem="Python has no year-month interval. Cast it to STRING or INT.")
        if isinstance(data_type, t.DayTimeIntervalType):
            # NumPy keeps the smallest integer for "not a time".
            micros = _integers(array)
            is_extreme = micros.min() == np.iinfo(np.int64).min
            return array.to_pylist() if is_extreme else micros.view("timedelta64[us]").tolist()
        if isinstance(data_type, t.TimeType):
            return list(map(datetime.datetime.time, _datetimes(_integers(array) // 1000, is_instant=False)))
        if data_type == t.DATE:
            days = _integers(array)
            _check_years(days, 1)
            return _date_objects(days).tolist()
        if isinstance(data_type, t.DatetimeType):
            return _datetimes(_integers(array), is_instant=data_type == t.TIMESTAMP)
        try:
            return array.to_pylist()
        except UnicodeDecodeError:  # a cast from BINARY can leave any bytes in a string
            return [
                None if raw is None else raw.decode(errors="replace") for raw in array.view(pa.binary()).to_pylist()
            ]


def table_rows(table: pa.Table | pa.RecordBatch, schema: t.StructType) -> list[Row]:
    reader = ColumnReader()
    with collector_paused(table.num_rows >= _MANY_ROWS):
        columns = [reader.read(column, field.dataType) for column, field in zip(table.columns, schema)]
        return named_rows(schema.names, zip(*columns) if columns else repeat((), table.num_rows))


def _elements(array: pa.Array) -> tuple[pa.Array, Iterable[slice]]:
    offsets, elements = list_parts(array)
    bounds = offsets.tolist()
    return elements, map(slice, bounds, bounds[1:])


def _integers(array: pa.Array) -> npt.NDArray[Any]:
    return numbers(array) * is_valid(array) if array.null_count else numbers(array)


def _date_objects(days: npt.NDArray[Any]) -> npt.NDArray[np.object_]:
    """Where days repeat, each is made once."""
    first, last = int(days.min()), int(days.max())
    if 2 * (last - first) >= len(days):
        return days.astype("datetime64[D]").astype(object)
    return np.arange(first, last + 1).astype("datetime64[D]").astype(object)[days - first]


def _check_years(values: npt.NDArray[Any], per_day: int) -> None:
    if values.min() // per_day < _FIRST_DAY or values.max() // per_day > _LAST_DAY:
        allowed = "the years 1 to 9999 in Python; cast it to STRING"
        raise error("VALUE_NOT_ALLOWED", name="a collected date", value="so early or late", allowed=allowed)


def machine_is_on_utc() -> bool:
    return time.tzname == ("UTC", "UTC") and time.timezone == 0


def _datetimes(micros: npt.NDArray[np.int64], is_instant: bool) -> list[Any]:
    """An instant becomes the wall-clock time of this machine, whatever the session's zone."""
    _check_years(micros, _MICROS_A_DAY)
    if not is_instant or machine_is_on_utc():
        return micros.view("datetime64[us]").tolist()
    seconds, fractions = np.divmod(micros, 1_000_000)
    moments = list(map(datetime.datetime.fromtimestamp, seconds.tolist()))
    if not fractions.any():
        return moments
    return [moment.replace(microsecond=fraction) for moment, fraction in zip(moments, fractions.tolist())]
