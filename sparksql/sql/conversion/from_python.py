"""Python values as plain Arrow columns and as literals, with PySpark's checks."""

from __future__ import annotations

import array
import datetime
import decimal
import re
import reprlib
from collections.abc import Callable, Sequence
from itertools import chain, repeat
from operator import attrgetter, is_not
from types import NoneType
from typing import Any

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Literal
from sparksql.columnar.arrays import arrow_type, make_batch
from sparksql.columnar.values import (
    from_fields,
    from_internal_values,
    from_list_parts,
    is_true,
    numbers,
    only_where,
    spread,
)
from sparksql.errors import PySparkException, error
from sparksql.sql.arguments import option_text
from sparksql.sql.conversion.inference import ATOMIC_TYPES, by_position
from sparksql.sql.conversion.to_python import machine_is_on_utc
from sparksql.sql.conversion.variant import VariantVal

_EPOCH = datetime.datetime(1970, 1, 1)
_EPOCH_UTC = _EPOCH.replace(tzinfo=datetime.UTC)
_EPOCH_DAY = _EPOCH.toordinal()
_FIRST_SAFE, _LAST_SAFE = datetime.datetime(1, 1, 4), datetime.datetime(9999, 12, 28)
_MICROSECOND = datetime.timedelta(microseconds=1)

_MANY_VALUES = 100_000  # enough to repay `pa.array` for importing pandas
_WIDEST: dict[t.DataType, type[t.DataType]] = {
    **dict.fromkeys((t.BYTE, t.SHORT, t.INT), t.LongType),
    t.TIMESTAMP_NTZ: t.TimestampType,
}

_TAKEN_CLASSES: dict[type[t.DataType], tuple[type, ...]] = {
    t.NullType: (),
    t.BooleanType: (bool,),
    **dict.fromkeys((t.ByteType, t.ShortType, t.IntegerType, t.LongType), (int,)),
    **dict.fromkeys(t.FLOATING_TYPES, (float,)),
    t.DecimalType: (decimal.Decimal,),
    t.StringType: (object,),
    t.BinaryType: (bytes, bytearray),
    t.DateType: (datetime.date,),
    **dict.fromkeys((t.TimestampType, t.TimestampNTZType), (datetime.datetime,)),
    t.DayTimeIntervalType: (datetime.timedelta,),
    t.TimeType: (datetime.time,),
    t.YearMonthIntervalType: (),
    t.CalendarIntervalType: (),
    t.VariantType: (VariantVal,),
    t.ArrayType: (list, tuple, array.array),
    t.MapType: (dict,),
}


def _instant(moment: datetime.datetime) -> int:
    """A time with no zone is on this machine's clock, whatever the session's zone."""
    if moment.utcoffset() is not None:
        return (moment - _EPOCH_UTC) // _MICROSECOND
    # `timestamp` looks a day to either side, which at the two ends lies outside Python's calendar.
    near = moment if _FIRST_SAFE <= moment <= _LAST_SAFE else min(max(moment, _FIRST_SAFE), _LAST_SAFE)
    whole_seconds = round(datetime.datetime.timestamp(near) - near.microsecond / 1_000_000)
    return whole_seconds * 1_000_000 + near.microsecond + (0 if near is moment else (moment - near) // _MICROSECOND)


TO_INTERNAL: dict[type[t.DataType], Callable[[Any], Any]] = {
    t.BinaryType: bytes,
    t.DateType: lambda day: day.toordinal() - _EPOCH_DAY,
    t.TimestampType: _instant,
    t.TimestampNTZType: lambda moment: (moment.replace(tzinfo=None) - _EPOCH) // _MICROSECOND,
    t.TimeType: lambda at: (((at.hour * 60 + at.minute) * 60 + at.second) * 1_000_000 + at.microsecond) * 1000,
    t.VariantType: lambda variant: (bytes(variant.value), bytes(variant.metadata)),
    t.DayTimeIntervalType: lambda span: span // _MICROSECOND,
}


def rows_to_table(rows: Sequence[Any], schema: t.StructType) -> pa.Table:
    return pa.Table.from_batches([make_batch(_fields(rows, schema, ""), len(rows))])


def to_column(values: Sequence[Any], data_type: t.DataType, nullable: bool, field: str) -> pa.Array:
    classes = set(map(type, values))
    has_nulls = NoneType in classes
    if has_nulls and not nullable:
        raise error("FIELD_NOT_NULLABLE_WITH_NAME", field=field)
    classes.discard(NoneType)
    if isinstance(data_type, t.StructType):
        return _structs(values, has_nulls, data_type, field)
    if isinstance(data_type, t.UserDefinedType):
        return _serialized(values, data_type, field)
    for cls in classes:
        if not issubclass(cls, _TAKEN_CLASSES[type(data_type)]) or (
            cls is bool and isinstance(data_type, t.NumericType)
        ):
            raise _unacceptable(next(value for value in values if type(value) is cls), data_type, field)
    if isinstance(data_type, t.ArrayType | t.MapType):
        return _collections(values, has_nulls, data_type, field)
    if isinstance(data_type, t.IntegralType) and classes:
        present = [value for value in values if value is not None] if has_nulls else values
        for extreme in (min(present), max(present)):
            if not _fits(extreme, data_type):
                raise error("VALUE_OUT_OF_BOUNDS", field=field, type=data_type.sql, value=extreme)
    if len(values) >= _MANY_VALUES and (quick := _by_arrow(values, classes, data_type)) is not None:
        return quick
    convert = TO_INTERNAL.get(type(data_type))
    if isinstance(data_type, t.DecimalType):
        convert = _decimal_rounder(data_type, nullable, field)
    elif isinstance(data_type, t.StringType) and classes - {str}:
        convert = option_text
    if convert is not None:
        values = [None if value is None else convert(value) for value in values]
    try:
        return from_internal_values(values, data_type)
    except UnicodeEncodeError:  # half a surrogate pair is no character
        return from_internal_values(
            [value and re.sub("[\ud800-\udfff]", "\ufffd", value) for value in values], data_type
        )


def _by_arrow(values: Sequence[Any], classes: set[type], data_type: t.DataType) -> pa.Array | None:
    """Arrow's own conversion, where it means the same. None leaves the values to the general way."""
    if len(classes) != 1 or type(ATOMIC_TYPES.get(next(iter(classes)))) not in (
        type(data_type),
        _WIDEST.get(data_type),
    ):
        return None
    if isinstance(data_type, t.DecimalType):
        exact = plain_decimals(values)
        if exact is None or exact.type.scale > data_type.scale:
            return None
        fits = exact.type.precision - exact.type.scale <= data_type.precision - data_type.scale
        return exact.cast(arrow_type(data_type)) if fits else None
    is_moment = data_type in (t.TIMESTAMP, t.TIMESTAMP_NTZ)
    if is_moment and any(map(attrgetter("tzinfo"), filter(None, values))):
        return None
    if data_type == t.TIMESTAMP and not machine_is_on_utc():
        return None
    try:
        found = pa.array(values, arrow_type(data_type), from_pandas=False)
    except (pa.ArrowException, UnicodeEncodeError, TypeError):
        return None
    return found if isinstance(found, pa.Array) else None


def plain_decimals(values: Sequence[decimal.Decimal | None]) -> pa.Array | None:
    """In the narrowest type that holds them, unless one has an exponent, is not finite or is too long."""
    import pyarrow.compute as pc

    texts = only_where(pa.array(list(map(str, values)), pa.string()), _presence(values))
    if not pc.all(pc.match_substring_regex(texts, r"^[-.0-9]+$")).as_py():
        return None
    digits = pc.ascii_ltrim(texts, "-").drop_null()
    lengths, points = numbers(pc.binary_length(digits)), numbers(pc.find_substring(digits, "."))
    scale = int(np.where(points < 0, 0, lengths - points - 1).max())
    precision = scale + int(np.where(points < 0, lengths, points - is_true(pc.starts_with(digits, "0."))).max())
    return texts.cast(pa.decimal128(precision, scale)) if precision <= t.MAX_PRECISION else None


def _serialized(values: Sequence[Any], udt: t.UserDefinedType, field: str) -> pa.Array:
    for value in values:
        if value is not None and getattr(value, "__UDT__", None) != udt:
            raise _unacceptable(value, udt, field)
    stored = [None if value is None else udt.serialize(value) for value in values]
    return to_column(stored, udt.sqlType(), True, field)


def _fits(value: int, data_type: t.IntegralType) -> bool:
    return -(1 << data_type.bits - 1) <= value < 1 << data_type.bits - 1


def _unacceptable(value: object, data_type: t.DataType, field: str) -> PySparkException:
    condition, shown = "FIELD_DATA_TYPE_UNACCEPTABLE_WITH_NAME", reprlib.repr(value)
    return error(condition, field=field or "row", type=data_type.sql, python_type=type(value).__name__, value=shown)


def _decimal_rounder(data_type: t.DecimalType, nullable: bool, field: str) -> Callable[[Any], Any]:
    context = decimal.Context(prec=data_type.precision, rounding=decimal.ROUND_HALF_UP)
    unit = decimal.Decimal((0, (1,), -data_type.scale))

    def rounded(value: decimal.Decimal) -> decimal.Decimal | None:
        if value.is_nan():
            if not nullable:
                raise error("FIELD_NOT_NULLABLE_WITH_NAME", field=field)
            return None
        try:
            return context.quantize(value, unit)
        except decimal.InvalidOperation:
            raise error("VALUE_OUT_OF_BOUNDS", field=field, type=data_type.sql, value=value) from None

    return rounded


def _presence(values: Sequence[Any]) -> Any:
    return np.fromiter(map(is_not, values, repeat(None)), np.bool_, len(values))


def _fields(records: Sequence[Any], struct: t.StructType, field: str) -> list[pa.Array]:
    names = struct.names

    def as_tuple(record: Any) -> Sequence[Any]:
        if isinstance(record, tuple | list):
            return record
        if not isinstance(record, dict) and not hasattr(record, "__dict__"):
            raise _unacceptable(record, struct, field)
        return tuple(map((record if isinstance(record, dict) else vars(record)).get, names))

    classes = set(map(type, records))
    if classes == {dict}:
        columns: list[Sequence[Any]] = [list(map(dict.get, records, repeat(name))) for name in names]
    else:
        is_positional = all(issubclass(cls, tuple | list) for cls in classes)
        columns = by_position(records if is_positional else list(map(as_tuple, records)), len(names), field)
    prefix = f"{field}." if field else ""
    return [to_column(values, f.dataType, f.nullable, prefix + f.name) for values, f in zip(columns, struct)]


def _structs(values: Sequence[Any], has_nulls: bool, struct: t.StructType, field: str) -> pa.Array:
    present = [value for value in values if value is not None] if has_nulls else values
    structs = from_fields(_fields(present, struct, field), np.ones(len(present), np.bool_), arrow_type(struct))
    return spread(structs, _presence(values)) if has_nulls else structs


def _collections(values: Sequence[Any], has_nulls: bool, data_type: t.ArrayType | t.MapType, field: str) -> pa.Array:
    filled = [{} if value is None else value for value in values] if has_nulls else values
    elements = list(chain.from_iterable(filled))
    if isinstance(data_type, t.ArrayType):
        parts = [to_column(elements, data_type.elementType, data_type.containsNull, f"{field}.element")]
    else:
        items = list(chain.from_iterable(map(dict.values, filled)))
        parts = [
            to_column(elements, data_type.keyType, False, f"{field}.key"),
            to_column(items, data_type.valueType, data_type.valueContainsNull, f"{field}.value"),
        ]
    offsets = np.cumsum(np.fromiter(chain([0], map(len, filled)), np.int64, len(filled) + 1))
    return from_list_parts(offsets, parts, _presence(values), arrow_type(data_type))


def to_literal(value: Any) -> Literal:
    """The constant that `lit` makes of a single value."""
    if value is None:
        return Literal(None, t.NULL)
    if isinstance(value, np.generic | np.ndarray):
        return _numpy_literal(value)
    if isinstance(value, decimal.Decimal):
        return _decimal_literal(value)
    cls = next((base for base in type(value).__mro__ if base in ATOMIC_TYPES), None)
    if cls is None:
        raise error("UNSUPPORTED_DATA_TYPE", type=type(value).__name__)
    data_type = ATOMIC_TYPES[cls]
    if cls is int:
        if not _fits(value, t.LONG):
            raise error("VALUE_OUT_OF_BOUNDS", field="lit", type=t.LONG.sql, value=value)
        data_type = t.INT if _fits(value, t.INT) else t.LONG
    convert = str.__str__ if cls is str else TO_INTERNAL.get(type(data_type), cls)
    return Literal(convert(value), data_type)


def _decimal_literal(value: decimal.Decimal) -> Literal:
    _, digits, exponent = value.as_tuple()
    if not isinstance(exponent, int) or max(len(digits) + max(exponent, 0), -exponent) > t.MAX_PRECISION:
        raise error("VALUE_OUT_OF_BOUNDS", field="lit", type=f"DECIMAL({t.MAX_PRECISION})", value=value)
    data_type = t.DecimalType(max(len(digits) + max(exponent, 0), -exponent), max(-exponent, 0))
    return Literal(_decimal_rounder(data_type, False, "lit")(value or abs(value)), data_type)


def _numpy_literal(value: Any) -> Literal:
    sized = {"i1": t.BYTE, "i2": t.SHORT, "i4": t.INT, "i8": t.LONG, "f4": t.FLOAT, "f8": t.DOUBLE}
    data_type = {"b": t.BOOLEAN, "U": t.STRING}.get(value.dtype.kind) or sized.get(value.dtype.str[1:])
    if value.ndim == 0:
        if value.dtype.kind in "Mm":
            value = value.astype(f"{value.dtype.kind}8[us]")
        return Literal(value.item(), data_type) if data_type else to_literal(value.item())
    if value.ndim > 1 or data_type is None:
        raise error("UNSUPPORTED_DATA_TYPE", type=f"{value.ndim}-dimensional array of {value.dtype}")
    return Literal(tuple(value.tolist()), t.ArrayType(data_type, containsNull=False))
