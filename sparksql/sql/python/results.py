"""The Python values that a function returns, as a column of its declared type.

Spark has two sets of rules. With Arrow, a value of another type is converted if Arrow can do that, and is an error
otherwise. Without, it becomes NULL, and an integer that is too large wraps around.
"""

from __future__ import annotations

import array
import datetime
import decimal
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from types import NoneType
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Mode
from sparksql.columnar.arrays import arrow_type, from_numpy, plain
from sparksql.columnar.values import Numbers, from_fields, from_list_parts, from_numbers, is_valid, numbers, only_where
from sparksql.errors import PySparkException, error
from sparksql.functions.families.casts import cast_array
from sparksql.functions.vectors import offsets_of
from sparksql.sql.arguments import option_text
from sparksql.sql.conversion.from_python import to_column
from sparksql.sql.conversion.inference import by_position

Fix: TypeAlias = Callable[[Any], Any]

_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
_LONGEST_CLOCK_CHANGE = 3 * 3_600_000_000
_NATURAL_CLASSES: dict[type[t.DataType], type] = {
    t.BooleanType: bool,
    **dict.fromkeys((t.ByteType, t.ShortType, t.IntegerType, t.LongType), int),
    **dict.fromkeys(t.FLOATING_TYPES, float),
    t.StringType: str,
    t.BinaryType: bytes,
    t.DateType: datetime.date,
    t.DayTimeIntervalType: datetime.timedelta,
}
_BOXES = (np.generic, np.ndarray, pa.Scalar, pa.Array)
_MISSING = ("NaTType", "NAType")
_LEFT_TO_ARROW = (t.BooleanType, t.IntegralType, *t.FLOATING_TYPES, t.DateType, t.DayTimeIntervalType)


@dataclass(frozen=True)
class Results:
    """With a `zone` they come from pandas, where NaN is NULL and a time without a zone is in that one."""

    uses_arrow: bool = True
    is_safe: bool = True
    zone: str | None = None

    def column(self, values: Sequence[Any], data_type: t.DataType, name: str) -> pa.Array:
        if isinstance(data_type, t.UserDefinedType):
            stored = [None if self._is_null(value) else data_type.serialize(value) for value in values]
            return self.column(stored, data_type.sqlType(), name)
        classes = set(map(type, values))
        # NumPy's text is not Python's.
        is_spelled = isinstance(data_type, t.StringType) and self.uses_arrow and self.zone is None
        boxes = pa.Scalar if is_spelled else _BOXES
        if any(issubclass(cls, boxes) for cls in classes):
            values = [_unboxed(value) if isinstance(value, boxes) else value for value in values]
            classes = set(map(type, values))
        if self.zone is not None and any(cls is float or cls.__name__ in _MISSING for cls in classes):
            values = [None if _is_missing(value) else value for value in values]
            classes = set(map(type, values))
        if isinstance(data_type, t.CONTAINER_TYPES):
            return self._containers(values, classes, data_type, name)
        natural = _NATURAL_CLASSES.get(type(data_type))
        if classes <= {natural, NoneType}:
            if natural not in (int, float, str):
                return to_column(values, data_type, True, name)
            if (made := _quickly(values, NoneType in classes, data_type)) is not None:
                return made
        if isinstance(data_type, _LEFT_TO_ARROW) and self.uses_arrow:
            return self._by_arrow(values, data_type)
        if classes - {NoneType} == {float} and isinstance(data_type, t.StringType) and not self.uses_arrow:
            return _double_texts(values)
        if fix := self._leaf(data_type) if self.uses_arrow else _pickled_leaf(data_type):
            values = [None if value is None else fix(value) for value in values]
        return to_column(values, data_type, True, name)

    def _is_null(self, value: Any) -> bool:
        return value is None or (self.zone is not None and _is_missing(value))

    def _by_arrow(self, values: Sequence[Any], data_type: t.DataType) -> pa.Array:
        form = arrow_type(data_type)
        try:
            return pa.array(values, form)
        except pa.ArrowInvalid:
            return pa.array(values).cast(form, safe=self.is_safe)

    def _containers(
        self, values: Sequence[Any], classes: set[type], data_type: t.ArrayType | t.MapType | t.StructType, name: str
    ) -> pa.Array:
        if isinstance(data_type, t.StructType):
            return self._structs(values, classes, data_type, name)
        taken: tuple[type, ...] = (list, tuple, array.array)
        taken += (set, frozenset) if self.uses_arrow else (bytes, bytearray)
        if isinstance(data_type, t.MapType):
            taken = (dict,)
            if self.uses_arrow and list in classes:  # pairs, as Arrow gives a map
                values = [dict(value) if isinstance(value, list) else value for value in values]
        valid = np.ones(len(values), np.bool_)
        if not all(issubclass(cls, taken) for cls in classes):
            if self.uses_arrow and (others := [v for v in values if v is not None and not isinstance(v, taken)]):
                raise wrong_result(name, f"a {taken[0].__name__}", others[0])
            valid = np.array([isinstance(value, taken) for value in values], np.bool_)
            values = [value if isinstance(value, taken) else {} for value in values]
        offsets, elements = offsets_of(np.fromiter(map(len, values), np.int64, len(values))), list(chain(*values))
        if isinstance(data_type, t.ArrayType):
            parts = [self.column(elements, data_type.elementType, f"{name}.element")]
        else:
            parts = [self.column(elements, data_type.keyType, f"{name}.key")]
            parts.append(self.column(list(chain(*map(dict.values, values))), data_type.valueType, f"{name}.value"))
            if parts[0].null_count:
                raise error("FIELD_NOT_NULLABLE_WITH_NAME", field=f"{name}.key")
        return from_list_parts(offsets, parts, valid, arrow_type(data_type))

    def _structs(self, values: Sequence[Any], classes: set[type], struct: t.StructType, name: str) -> pa.Array:
        names, valid = struct.names, None
        if not all(issubclass(cls, tuple | list) for cls in classes):
            valid = np.array([value is not None for value in values], np.bool_)
            records = [in_order(value, names) for value in values]
            if None in records:
                raise wrong_result(name, "a tuple or dict for a struct", values[records.index(None)])
            values = records
        columns = by_position(values, len(names), name)
        fields = [self.column(part, f.dataType, f"{name}.{f.name}") for part, f in zip(columns, struct)]
        return from_fields(fields, np.ones(len(values), np.bool_) if valid is None else valid, arrow_type(struct))

    def _leaf(self, data_type: t.DataType) -> Fix | None:
        if isinstance(data_type, t.DecimalType):
            context = decimal.Context(decimal.MAX_PREC, decimal.ROUND_HALF_EVEN)
            unit = decimal.Decimal(1).scaleb(-data_type.scale)
            return lambda value: context.quantize(value, unit) if isinstance(value, decimal.Decimal) else value
        return self._in_zone if data_type == t.TIMESTAMP and self.zone is not None else None

    def _in_zone(self, value: Any) -> Any:
        if not isinstance(value, datetime.datetime) or value.tzinfo is not None:
            return value
        local = to_column([value], t.TIMESTAMP_NTZ, True, "")
        instant = instants(local, self.zone)
        return _EPOCH + datetime.timedelta(microseconds=int(numbers(instant)[0]))


def instants(local: pa.Array, zone: str | None) -> pa.Array:
    """As pandas does for Spark, it takes a time that a clock shows twice for the later moment."""

    def shown(micros: Numbers) -> Numbers:
        moments = from_numbers(micros, arrow_type(t.TIMESTAMP))
        return numbers(cast_array(moments, t.TIMESTAMP, t.TIMESTAMP_NTZ, Mode.ANSI, zone))

    valid = is_valid(local)
    earlier = numbers(cast_array(local, t.TIMESTAMP_NTZ, t.TIMESTAMP, Mode.ANSI, zone)) * valid
    wanted, afterwards = numbers(local) * valid, earlier + _LONGEST_CLOCK_CHANGE
    later = wanted - (shown(afterwards) - afterwards)
    return from_numbers(np.where(shown(later) == wanted, later, earlier), arrow_type(t.TIMESTAMP), valid)


def wrong_result(name: str, expected: str, value: object) -> PySparkException:
    return error("UDF_RETURN_TYPE", name=name, expected=expected, actual=type(value).__name__)


def in_order(record: Any, names: Sequence[str]) -> Sequence[Any] | None:
    """The fields of a tuple, list, dict or object, or NULLs for None. None for anything else."""
    if isinstance(record, tuple | list):
        return record
    fields = record if isinstance(record, dict) else {} if record is None else getattr(record, "__dict__", None)
    return None if fields is None else tuple(map(fields.get, names))


def _quickly(values: Sequence[Any], has_nulls: bool, data_type: t.DataType) -> pa.Array | None:
    """For integers, floats or strings. None if one of them does not fit."""
    valid = np.array([value is not None for value in values], np.bool_) if has_nulls else None
    blank = "" if isinstance(data_type, t.StringType) else 0
    filled: Sequence[Any] = [blank if value is None else value for value in values] if has_nulls else values
    is_whole = isinstance(data_type, t.IntegralType)
    try:
        if isinstance(data_type, t.StringType):
            return _texts(filled) if valid is None else only_where(_texts(filled), valid)
        wide = from_numpy(np.fromiter(filled, np.int64 if is_whole else np.float64, len(values)), valid)
        return wide.cast(arrow_type(data_type), safe=is_whole)
    except (OverflowError, UnicodeEncodeError, pa.ArrowInvalid):
        return None


def _texts(values: Sequence[str]) -> pa.Array:
    """Encodes them all at once, and finds each one's first byte by counting characters."""
    joined = "".join(values)
    data, offsets = joined.encode(), offsets_of(np.fromiter(map(len, values), np.int64, len(values)))
    if len(data) != len(joined):
        offsets = np.append(np.flatnonzero(np.frombuffer(data, np.uint8) & 0xC0 != 0x80), len(data))[offsets]
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_string(), len(values), buffers).cast(pa.string())


def _unboxed(value: Any) -> Any:
    if isinstance(value, pa.Scalar):
        return value.as_py()
    if isinstance(value, pa.Array):
        return value.to_pylist()
    return (value.astype(f"{value.dtype.kind}8[us]") if value.dtype.kind in "Mm" else value).tolist()


def _is_missing(value: Any) -> bool:
    return value != value if isinstance(value, float) else type(value).__name__ in _MISSING


def _pickled_leaf(data_type: t.DataType) -> Fix | None:
    if isinstance(data_type, t.IntegralType):
        half = 1 << data_type.bits - 1

        def wrapped(value: Any) -> int | None:
            is_long = isinstance(value, int) and not isinstance(value, bool) and -(1 << 63) <= value < 1 << 63
            return (value + half) % (2 * half) - half if is_long else None

        return wrapped
    if isinstance(data_type, t.StringType):
        return _java_text
    if data_type == t.BINARY:
        return lambda v: v.encode() if isinstance(v, str) else v if isinstance(v, bytes | bytearray) else None
    if isinstance(data_type, t.BooleanType | t.NumericType):
        natural = _NATURAL_CLASSES.get(type(data_type), decimal.Decimal)
        return lambda value: value if isinstance(value, natural) else None
    return (lambda value: None) if data_type == t.NULL else None


def _double_texts(values: Sequence[Any]) -> pa.Array:
    return plain(cast_array(to_column(values, t.DOUBLE, True, ""), t.DOUBLE, t.STRING, Mode.ANSI, None), t.STRING)


def _java_text(value: Any) -> str:
    if isinstance(value, float):
        return _double_texts([value])[0].as_py()
    if isinstance(value, list):
        return f"[{', '.join(map(_java_text, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{_java_text(key)}={_java_text(item)}' for key, item in value.items())}}}"
    return "null" if value is None else option_text(value)
