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
from types import NoneType
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Mode
from sparksql.columnar.arrays import arrow_type, from_numpy, plain
from sparksql.columnar.values import numbers
from sparksql.functions.families.casts import cast_array
from sparksql.sql.arguments import option_text
from sparksql.sql.conversion.from_python import to_column

Fix: TypeAlias = Callable[[Any], Any]

_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
_NATURAL_CLASSES: dict[type[t.DataType], type] = {
    t.BooleanType: bool,
    **dict.fromkeys((t.ByteType, t.ShortType, t.IntegerType, t.LongType), int),
    **dict.fromkeys(t.FLOATING_TYPES, float),
    t.StringType: str,
    t.BinaryType: bytes,
    t.DateType: datetime.date,
    t.DayTimeIntervalType: datetime.timedelta,
}
_LEFT_TO_ARROW = (t.BooleanType, t.IntegralType, *t.FLOATING_TYPES, t.DateType, t.DayTimeIntervalType)


@dataclass(frozen=True)
class Results:
    """With a `zone` they come from pandas, where NaN is NULL and a time without a zone is in that one."""

    uses_arrow: bool = True
    is_safe: bool = True
    zone: str | None = None

    def column(self, values: Sequence[Any], data_type: t.DataType, name: str) -> pa.Array:
        classes = set(map(type, values))
        natural = _NATURAL_CLASSES.get(type(data_type))
        if self.zone is None and classes <= {natural, NoneType}:
            if natural not in (int, float):
                return to_column(values, data_type, True, name)
            if (made := _numbers(values, NoneType in classes, data_type)) is not None:
                return made
        if self.zone is None and isinstance(data_type, _LEFT_TO_ARROW) and self.uses_arrow:
            return self._by_arrow(values, data_type)
        if classes - {NoneType} == {float} and data_type == t.STRING and not self.uses_arrow:
            return _double_texts(values)
        return to_column(list(map(self._fix(data_type), values)), data_type, True, name)

    def _by_arrow(self, values: Sequence[Any], data_type: t.DataType) -> pa.Array:
        form = arrow_type(data_type)
        try:
            return pa.array(values, form)
        except pa.ArrowInvalid:
            return pa.array(values).cast(form, safe=self.is_safe)

    def _fix(self, data_type: t.DataType) -> Fix:
        """Makes a value one that `createDataFrame` takes, or leaves it to be refused there."""
        fix = self._container(data_type) or (self._leaf(data_type) if self.uses_arrow else _pickled_leaf(data_type))
        from_pandas = self.zone is not None

        def fixed(value: Any) -> Any:
            if isinstance(value, np.generic | np.ndarray | pa.Scalar):
                value = _unboxed(value)
            return None if value is None or (from_pandas and _is_missing(value)) else fix(value)

        return fixed

    def _container(self, data_type: t.DataType) -> Fix | None:
        uses_arrow = self.uses_arrow
        if isinstance(data_type, t.ArrayType):
            element = self._fix(data_type.elementType)
            lists = (list, tuple, array.array, *(() if uses_arrow else (bytes, bytearray)))
            return lambda value: (
                list(map(element, value)) if isinstance(value, lists) else value if uses_arrow else None
            )
        if isinstance(data_type, t.MapType):
            key, item = self._fix(data_type.keyType), self._fix(data_type.valueType)

            def entries(value: Any) -> Any:
                pairs = value.items() if isinstance(value, dict) else value if isinstance(value, list) else None
                if pairs is None or not (uses_arrow or isinstance(value, dict)):
                    return value if uses_arrow else None
                return {key(one): item(other) for one, other in pairs}

            return entries
        if not isinstance(data_type, t.StructType):
            return None
        names, fixes = data_type.names, [self._fix(field.dataType) for field in data_type]

        def fields(value: Any) -> Any:
            if not isinstance(value, tuple | list) and (isinstance(value, dict) or hasattr(value, "__dict__")):
                value = list(map((value if isinstance(value, dict) else vars(value)).get, names))
            fits = isinstance(value, tuple | list) and len(value) == len(fixes)
            return [fix(part) for fix, part in zip(fixes, value)] if fits else value

        return fields

    def _leaf(self, data_type: t.DataType) -> Fix:
        if isinstance(data_type, _LEFT_TO_ARROW):
            natural = _NATURAL_CLASSES[type(data_type)]

            def converted(value: Any) -> Any:
                if type(value) is natural:
                    return value
                is_widened = type(value) is int and natural is float
                return float(value) if is_widened else self._by_arrow([value], data_type)[0].as_py()

            return converted
        if isinstance(data_type, t.DecimalType):
            context = decimal.Context(decimal.MAX_PREC, decimal.ROUND_HALF_EVEN)
            unit = decimal.Decimal(1).scaleb(-data_type.scale)
            return lambda value: context.quantize(value, unit) if isinstance(value, decimal.Decimal) else value
        return self._in_zone if data_type == t.TIMESTAMP and self.zone is not None else lambda value: value

    def _in_zone(self, value: Any) -> Any:
        if not isinstance(value, datetime.datetime) or value.tzinfo is not None:
            return value
        local = to_column([value], t.TIMESTAMP_NTZ, True, "")
        instant = cast_array(local, t.TIMESTAMP_NTZ, t.TIMESTAMP, Mode.ANSI, self.zone)
        return _EPOCH + datetime.timedelta(microseconds=int(numbers(instant)[0]))


def _numbers(values: Sequence[Any], has_nulls: bool, data_type: t.DataType) -> pa.Array | None:
    """None if an integer does not fit."""
    valid = np.array([value is not None for value in values]) if has_nulls else None
    filled = [0 if value is None else value for value in values] if has_nulls else values
    is_whole = isinstance(data_type, t.IntegralType)
    try:
        wide = from_numpy(np.fromiter(filled, np.int64 if is_whole else np.float64, len(values)), valid)
        return wide.cast(arrow_type(data_type), safe=is_whole)
    except (OverflowError, pa.ArrowInvalid):
        return None


def _unboxed(value: Any) -> Any:
    if isinstance(value, pa.Scalar):
        return value.as_py()
    return (value.astype(f"{value.dtype.kind}8[us]") if value.dtype.kind in "Mm" else value).tolist()


def _is_missing(value: Any) -> bool:
    return value != value if isinstance(value, float) else type(value).__name__ in ("NaTType", "NAType")


def _pickled_leaf(data_type: t.DataType) -> Fix:
    if isinstance(data_type, t.IntegralType):
        half = 1 << data_type.bits - 1

        def wrapped(value: Any) -> int | None:
            is_long = isinstance(value, int) and not isinstance(value, bool) and -(1 << 63) <= value < 1 << 63
            return (value + half) % (2 * half) - half if is_long else None

        return wrapped
    if data_type == t.STRING:
        return _java_text
    if data_type == t.BINARY:
        return lambda v: v.encode() if isinstance(v, str) else v if isinstance(v, bytes | bytearray) else None
    if isinstance(data_type, t.BooleanType | t.NumericType):
        natural = _NATURAL_CLASSES.get(type(data_type), decimal.Decimal)
        return lambda value: value if isinstance(value, natural) else None
    return (lambda value: None) if data_type == t.NULL else (lambda value: value)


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
