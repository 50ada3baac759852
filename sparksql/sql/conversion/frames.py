"""To and from pandas frames, NumPy arrays and users' Arrow tables."""

from __future__ import annotations

import decimal
import sys
from collections.abc import Sequence
from types import NoneType
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.coercion import cast_to, same_structure
from sparksql.catalyst.expressions import Attribute, Mode
from sparksql.catalyst.function import CallSite
from sparksql.columnar.arrays import make_batch, plain
from sparksql.columnar.types import conform, spark_type
from sparksql.errors import error
from sparksql.functions.evaluator import evaluate
from sparksql.functions.families.datetimes.construction import default_timestamp
from sparksql.settings import Settings
from sparksql.sql.conversion.from_python import plain_decimals, to_column
from sparksql.sql.conversion.inference import infer_schema
from sparksql.sql.conversion.to_python import ColumnReader

if TYPE_CHECKING:
    import pandas as pd


def _is_pandas(data: object) -> bool:
    return (pandas := sys.modules.get("pandas")) is not None and isinstance(data, pandas.DataFrame)


def is_columnar(data: object) -> bool:
    return isinstance(data, np.ndarray) or _is_pandas(data) or hasattr(type(data), "__arrow_c_stream__")


def from_columnar(data: Any, schema: t.StructType | None, settings: Settings) -> tuple[pa.Table, t.StructType]:
    """A table of plain or encoded columns, and its schema. Columns meet a given schema by position."""
    if not isinstance(data, pa.Table | np.ndarray) and not _is_pandas(data):
        data = _read_stream(data)
    fields, sources = _columns_of(data)
    if schema is not None and len(schema) != len(fields):
        raise error("AXIS_LENGTH_MISMATCH", expected=len(schema), actual=len(fields))
    columns, found = [], []
    for position, ((name, nullable), source) in enumerate(zip(fields, sources)):
        field = schema.fields[position] if schema is not None else None
        if not isinstance(source, pa.ChunkedArray):
            if (array := _from_series(source, field)) is None:
                field, array = _from_objects(source, name, field, settings)
                columns.append(array)
                found.append(field)
                continue
            source = pa.chunked_array([array])
        own_type = spark_type(source.type)
        field = field or t.StructField(
            name, _with_leaves(own_type, t.TIMESTAMP_NTZ, default_timestamp(CallSite(settings))), nullable
        )
        if source.null_count and not field.nullable:
            raise error("FIELD_NOT_NULLABLE_WITH_NAME", field=field.name)
        columns.append(_converted(source, own_type, field, settings))
        found.append(field)
    return pa.Table.from_batches([make_batch(columns, len(data))]), t.StructType(found)


def _read_stream(data: Any) -> pa.Table:
    """A stream of single values, such as a series, is one column."""
    values = pa.chunked_array(data)
    if not pa.types.is_struct(values.type):
        return pa.Table.from_arrays([values], ["value"])
    batches = [pa.RecordBatch.from_struct_array(chunk) for chunk in values.chunks]
    return pa.Table.from_batches(batches, pa.schema(list(values.type)))


def _columns_of(data: Any) -> tuple[list[tuple[str, bool]], Sequence[Any]]:
    if isinstance(data, pa.Table):
        return [(field.name, field.nullable) for field in data.schema], data.columns
    if not isinstance(data, np.ndarray):
        # Arrow would share the memory of a frame that the user may go on to change.
        return [(str(name), True) for name in data.columns], [series.copy() for _, series in data.items()]
    if data.ndim not in (1, 2):
        raise error("VALUE_NOT_ALLOWED", name="data", value=f"{data.ndim}-dimensional", allowed="1 or 2 dimensions")
    arrays = [data] if data.ndim == 1 else list(data.T)
    names = ["value"] if len(arrays) == 1 else [f"_{position + 1}" for position in range(len(arrays))]
    return [(name, True) for name in names], [pa.chunked_array([pa.array(array.copy())]) for array in arrays]


def _from_series(series: pd.Series, field: t.StructField | None) -> pa.Array | None:
    """None for Python objects that Arrow cannot read, or would read in another shape than asked."""
    if series.dtype == object and field is not None and isinstance(field.dataType, (*t.NESTED_TYPES, t.DecimalType)):
        return None
    if series.dtype == object and len(series) and isinstance(series.iloc[0], decimal.Decimal):
        values = series.tolist()
        if set(map(type, values)) <= {decimal.Decimal, NoneType} and (decimals := plain_decimals(values)) is not None:
            return decimals
    try:
        array = pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        return None
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def _from_objects(
    series: pd.Series, name: str, field: t.StructField | None, settings: Settings
) -> tuple[t.StructField, pa.Array]:
    """The way of plain rows."""
    values = [None if missing else value for value, missing in zip(series.tolist(), series.isna().tolist())]
    values = [value.tolist() if isinstance(value, np.ndarray) else value for value in values]
    field = field or infer_schema(list(zip(values)), [name], settings).fields[0]
    return field, to_column(values, field.dataType, field.nullable, field.name)


def _with_leaves(data_type: t.DataType, old: t.DataType, new: t.DataType) -> t.DataType:
    return t.with_leaves(data_type, lambda leaf: new if leaf == old else leaf)


def _cast(
    array: pa.Array, source: t.DataType, target: t.DataType, settings: Settings, mode: Mode | None = None
) -> pa.Array:
    column = Attribute("value", source, True, 0)
    [result] = evaluate([cast_to(column, target, CallSite(settings), mode)], {column.id: array}, len(array))
    return plain(result, target)


def _converted(array: pa.ChunkedArray, source: t.DataType, field: t.StructField, settings: Settings) -> pa.Array:
    target = field.dataType
    if t.holds(target, t.OpaqueType) and same_structure(t.storage_type(source), t.storage_type(target)):
        return conform(array, target)
    if source == t.STRING and isinstance(target, t.NumericType):
        return _cast(conform(array, source), source, target, settings, Mode.ANSI)
    if not _has_the_shape(source, target):
        # Arrow's casts would match fields by position, let NULLs through and spell numbers in their own way.
        return to_column(array.to_pylist(maps_as_pydicts="strict"), target, field.nullable, field.name)
    if any(isinstance(part, t.DatetimeType) for part in t.parts_of(source)):
        return _cast(conform(array, source), source, target, settings)  # Arrow would take a time with no zone for UTC
    return conform(array, target)


def _has_the_shape(source: t.DataType, target: t.DataType) -> bool:
    """Whether each value is one of `target`, but for the width of numbers and the kind of dates and times."""
    if isinstance(source, t.ArrayType) and isinstance(target, t.ArrayType):
        return source.containsNull <= target.containsNull and _has_the_shape(source.elementType, target.elementType)
    if isinstance(source, t.MapType) and isinstance(target, t.MapType):
        pairs = (source.keyType, target.keyType), (source.valueType, target.valueType)
        return source.valueContainsNull <= target.valueContainsNull and all(_has_the_shape(*pair) for pair in pairs)
    if isinstance(source, t.StructType) and isinstance(target, t.StructType):
        return source.names == target.names and all(
            one.nullable <= other.nullable and _has_the_shape(one.dataType, other.dataType)
            for one, other in zip(source, target)
        )
    families = (t.NumericType, t.DatetimeType, type(target))
    return any(isinstance(source, family) and isinstance(target, family) for family in families)


def _needs_own_objects(data_type: t.DataType) -> bool:
    """Arrow makes decimals slowly, and lacks the classes of the others."""
    return isinstance(data_type, t.DecimalType) or t.holds(data_type, t.OpaqueType) or t.holds(data_type, t.TimeType)


def to_pandas(table: pa.Table, schema: t.StructType, settings: Settings) -> pd.DataFrame:
    """Timestamps become wall-clock times of the session's zone."""
    try:
        import pandas as pd
    except ImportError:
        raise error("PACKAGE_NOT_INSTALLED", what="toPandas", extra="pandas") from None
    columns, objects = [], {}
    for position, (column, field) in enumerate(zip(table.columns, schema)):
        if _needs_own_objects(field.dataType):
            objects[str(position)] = np.fromiter(ColumnReader().read(column, field.dataType), object, len(column))
            columns.append(pa.nulls(len(column)))
            continue
        if any(isinstance(part, t.YearMonthIntervalType) for part in t.parts_of(field.dataType)):
            raise error("NOT_IMPLEMENTED", problem="pandas has no year-month interval. Cast it to STRING or INT.")
        local = _with_leaves(field.dataType, t.TIMESTAMP, t.TIMESTAMP_NTZ)
        if local != field.dataType:
            column = _cast(conform(column, field.dataType), field.dataType, local, settings)
        columns.append(column)
    if not columns:
        return pd.DataFrame(index=range(table.num_rows))
    positions = [str(position) for position in range(len(columns))]  # names may repeat
    frame = pa.Table.from_arrays(columns, names=positions).to_pandas(maps_as_pydicts="strict")
    for name, values in objects.items():
        frame[name] = values
    frame.columns = schema.names
    return frame
