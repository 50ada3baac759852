"""`toInternal` and `fromInternal` of the types, for programs that call them. The engine converts whole columns."""

from __future__ import annotations

import datetime
from collections.abc import Callable
from typing import Any

from sparksql.catalyst import types as t
from sparksql.errors import error
from sparksql.sql.conversion.from_python import TO_INTERNAL
from sparksql.sql.conversion.variant import VariantVal
from sparksql.sql.row import Row, named_row

_EPOCH = datetime.datetime(1970, 1, 1)


def _local_time(micros: int) -> datetime.datetime:
    seconds, fraction = divmod(micros, 1_000_000)
    return datetime.datetime.fromtimestamp(seconds).replace(microsecond=fraction)


_FROM_INTERNAL: dict[type[t.DataType], Callable[[Any], Any]] = {
    t.DateType: lambda days: _EPOCH.date() + datetime.timedelta(days),
    t.TimestampType: _local_time,
    t.TimestampNTZType: lambda micros: _EPOCH + datetime.timedelta(microseconds=micros),
    t.TimeType: lambda nanos: (_EPOCH + datetime.timedelta(microseconds=nanos // 1000)).time(),
    t.DayTimeIntervalType: lambda micros: datetime.timedelta(microseconds=micros),
    t.VariantType: lambda parts: VariantVal(parts["value"], parts["metadata"]),
}
_WITHOUT_PYTHON_FORM = (t.YearMonthIntervalType, t.CalendarIntervalType)


def _inside(data_type: t.DataType, value: Any, convert: Callable[[t.DataType, Any], Any]) -> Any:
    if isinstance(data_type, _WITHOUT_PYTHON_FORM):
        raise error("NOT_IMPLEMENTED", problem=f"Python has no value of the type {data_type.sql}.")
    if isinstance(data_type, t.ArrayType):
        return [convert(data_type.elementType, element) for element in value]
    if isinstance(data_type, t.MapType):
        return {convert(data_type.keyType, key): convert(data_type.valueType, item) for key, item in value.items()}
    assert isinstance(data_type, t.StructField)
    return convert(data_type.dataType, value)


class InternalForms:
    """Implements `sparksql.catalyst.types.ValueForms`."""

    def differ(self, data_type: t.DataType) -> bool:
        if isinstance(data_type, t.StructField):
            data_type = data_type.dataType
        kinds = (*_FROM_INTERNAL, *_WITHOUT_PYTHON_FORM, t.StructType, t.UserDefinedType)
        return any(isinstance(part, kinds) for part in t.parts_of(data_type))

    def to_internal(self, data_type: t.DataType, value: Any) -> Any:
        if value is None or not self.differ(data_type):
            return value
        if isinstance(data_type, t.UserDefinedType):
            return self.to_internal(data_type.sqlType(), data_type.serialize(value))
        if isinstance(data_type, t.VariantType):
            return {"value": value.value, "metadata": value.metadata}
        if isinstance(data_type, t.StructType):
            if not isinstance(value, tuple | list):
                value = map((value if isinstance(value, dict) else vars(value)).get, data_type.names)
            return tuple(map(self.to_internal, data_type, value))
        if type(data_type) in _FROM_INTERNAL:
            return TO_INTERNAL[type(data_type)](value)
        return _inside(data_type, value, self.to_internal)

    def from_internal(self, data_type: t.DataType, value: Any) -> Any:
        if value is None or not self.differ(data_type):
            return value
        if isinstance(data_type, t.UserDefinedType):
            return data_type.deserialize(self.from_internal(data_type.sqlType(), value))
        if isinstance(data_type, t.StructType):
            is_row = isinstance(value, Row)
            return value if is_row else named_row(data_type.names, map(self.from_internal, data_type, value))
        if type(data_type) in _FROM_INTERNAL:
            return _FROM_INTERNAL[type(data_type)](value)
        return _inside(data_type, value, self.from_internal)
