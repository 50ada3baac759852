"""The types that Python values get when no schema is given."""

from __future__ import annotations

import array
import datetime
import decimal
from collections.abc import Sequence
from itertools import chain, compress, repeat
from operator import is_, itemgetter, methodcaller
from types import NoneType
from typing import Any

from sparksql.catalyst import types as t
from sparksql.errors import error, unsupported
from sparksql.settings import Settings, language
from sparksql.sql.conversion.variant import VariantVal

MOST_LEVELS = 100
_DEFAULTS = Settings()

ATOMIC_TYPES: dict[type, t.DataType] = {
    bool: t.BOOLEAN,
    int: t.LONG,
    float: t.DOUBLE,
    str: t.STRING,
    bytes: t.BINARY,
    bytearray: t.BINARY,
    decimal.Decimal: t.DecimalType(38, 18),
    datetime.date: t.DATE,
    datetime.datetime: t.TIMESTAMP,
    datetime.timedelta: t.DayTimeIntervalType(),
    datetime.time: t.TIME,
    VariantVal: t.VARIANT,
}
_ELEMENT_TYPES = dict(
    zip("bBhHiIlqfdu", [t.BYTE, *[t.SHORT] * 2, *[t.INT] * 2, *[t.LONG] * 3, t.FLOAT, t.DOUBLE, t.STRING])
)


def infer_schema(rows: Sequence[Any], names: Sequence[str], settings: Settings = _DEFAULTS) -> t.StructType:
    """`names` are those that the user gave, for the first columns."""
    if not rows:
        raise error("CANNOT_INFER_EMPTY_SCHEMA")
    for cls, found in _by_class(rows).items():
        if not issubclass(cls, tuple | list | dict) and not hasattr(found[0], "__dict__"):
            raise error("CANNOT_INFER_SCHEMA_FOR_TYPE", type=cls.__name__)
    schema = _infer_struct(rows, names, "", 0, settings)
    if len(names) > len(schema):
        raise error("AXIS_LENGTH_MISMATCH", expected=len(names), actual=len(schema))
    return schema


def _by_class(values: Sequence[Any]) -> dict[type, Sequence[Any]]:
    classes = dict.fromkeys(map(type, values))
    if len(classes) == 1:
        return dict.fromkeys(classes, values)
    return {cls: list(compress(values, map(is_, map(type, values), repeat(cls)))) for cls in classes}


def _infer(values: Sequence[Any], field: str, level: int, settings: Settings) -> t.DataType:
    if level > MOST_LEVELS:
        raise unsupported(f"values nested more than {MOST_LEVELS} levels deep")
    classes = [cls for cls in dict.fromkeys(map(type, values)) if cls is not NoneType]
    if not classes:
        raise error("CANNOT_DETERMINE_TYPE", field=field)
    if all(cls in ATOMIC_TYPES for cls in classes):
        found = list(dict.fromkeys(ATOMIC_TYPES[cls] for cls in classes))
        if len(found) > 1 and t.STRING not in found:
            raise error("CANNOT_MERGE_TYPE", field=field, one=found[0].sql, other=found[1].sql)
        if found == [t.TIMESTAMP] and settings[language.TIMESTAMP_TYPE] == "TIMESTAMP_NTZ":
            return t.TIMESTAMP if any(value and value.tzinfo for value in values) else t.TIMESTAMP_NTZ
        return found[0] if len(found) == 1 else t.STRING
    present = [value for value in values if value is not None]
    shapes = list(dict.fromkeys(_shape(found[0], field) for found in _by_class(present).values()))
    if len(shapes) > 1:
        raise error("CANNOT_MERGE_TYPE", field=field, one=shapes[0], other=shapes[1])
    if isinstance(shapes[0], t.UserDefinedType):
        return shapes[0]
    if shapes[0] == "MAP" and settings[language.DICTS_AS_STRUCTS]:
        keys = list(dict.fromkeys(chain.from_iterable(present)))
        rows = [tuple(map(record.get, keys)) for record in present]
        return _infer_struct(rows, keys, f"{field}.", level + 1, settings)
    if shapes[0] == "MAP":
        keys, items = list(chain.from_iterable(present)), list(chain.from_iterable(map(dict.values, present)))
        return t.MapType(_infer(keys, field, level + 1, settings), _infer(items, field, level + 1, settings))
    if shapes[0] == "STRUCT":
        return _infer_struct(present, (), f"{field}.", level + 1, settings)
    codes = {value.typecode for value in present} if classes == [array.array] else set()
    if len(codes) == 1 and codes <= _ELEMENT_TYPES.keys():
        return t.ArrayType(_ELEMENT_TYPES[codes.pop()], containsNull=False)
    return t.ArrayType(_infer(list(chain.from_iterable(present)), field, level + 1, settings))


def _shape(value: Any, field: str) -> str | t.UserDefinedType:
    if isinstance(udt := getattr(type(value), "__UDT__", None), t.UserDefinedType):
        return udt
    if type(value) in ATOMIC_TYPES:
        return ATOMIC_TYPES[type(value)].sql
    if isinstance(value, dict):
        return "MAP"
    if isinstance(value, list | array.array):
        return "ARRAY"
    if isinstance(value, tuple) or (hasattr(value, "__dict__") and not isinstance(value, tuple(ATOMIC_TYPES))):
        return "STRUCT"
    raise error("CANNOT_INFER_TYPE_FOR_FIELD", field=field, type=type(value).__name__)


def _infer_struct(
    records: Sequence[Any], names: Sequence[str], prefix: str, level: int, settings: Settings
) -> t.StructType:
    columns: dict[tuple[int, str], Sequence[Any]]
    if all(issubclass(cls, tuple | list) for cls in set(map(type, records))):
        titles = _titles(records[0], names)
        columns = dict(zip(enumerate(titles), by_position(records, len(titles), prefix.rstrip("."))))
    else:
        mappings = [_as_mapping(record, names) for record in records]
        # The keys of each record are sorted, and those that later records add come after.
        keys = dict.fromkeys(chain.from_iterable(map(sorted, dict.fromkeys(map(tuple, mappings)))))
        columns = {(0, key): list(map(methodcaller("get", key), mappings)) for key in keys}
    for _, title in columns:
        if not isinstance(title, str):
            raise error("NOT_EXPECTED_TYPE", name="a field's name", expected="str", actual=type(title).__name__)
    return t.StructType(
        [t.StructField(key, _infer(values, prefix + key, level, settings)) for (_, key), values in columns.items()]
    )


def _titles(record: Sequence[Any], names: Sequence[str]) -> list[str]:
    own = getattr(record, "__fields__", None) or getattr(record, "_fields", None) or names
    return [*own, *(f"_{position + 1}" for position in range(len(own), len(record)))][: len(record)]


def _as_mapping(record: Any, names: Sequence[str]) -> dict[str, Any]:
    if isinstance(record, dict):
        return record
    return dict(zip(_titles(record, names), record)) if isinstance(record, tuple | list) else vars(record)


def by_position(records: Sequence[Sequence[Any]], width: int, field: str) -> list[Sequence[Any]]:
    """The columns of tuples or lists that must each hold `width` values."""
    for length in set(map(len, records)) - {width}:
        owner = f"`{field}`" if field else "A row"
        raise error("FIELD_STRUCT_LENGTH_MISMATCH", owner=owner, expected=width, actual=length)
    if set(map(type, records)) - {tuple, list}:
        records = list(map(tuple, records))  # a Row's own indexing is slow
    return [list(map(itemgetter(position), records)) for position in range(width)]
