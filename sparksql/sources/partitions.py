"""The names of `key=value` folders, and the types and values that they spell."""

from __future__ import annotations

import datetime
import decimal
import functools
import os
import re
import urllib.parse
from collections.abc import Callable, Iterable, Mapping, Sequence

from sparksql.catalyst import types as t
from sparksql.catalyst.coercion import as_decimal
from sparksql.errors import error

NULL_VALUE = "__HIVE_DEFAULT_PARTITION__"

_NEEDS_ESCAPE = re.compile(r"""[\x00-\x1f"#%'*/:=?\\\x7f{\[\]^]""")
_INTEGER = re.compile(r"[+-]?\d{1,100}", re.ASCII)
_NUMBER = re.compile(r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d{1,9})?", re.ASCII)
_JAVA_DOUBLE = re.compile(rf" *(?:{_NUMBER.pattern}[dDfF]?|[+-]?(?:NaN|Infinity)) *", re.ASCII)
_DATE_OR_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d(?:\.\d)?)?", re.ASCII)


def folder_name(column: str, value: str | None) -> str:
    """An empty string is written as NULL, as Spark writes it."""
    name = f"{_escaped(column)}={_escaped(value) if value else NULL_VALUE}"
    return f"%2E{name[1:]}" if name.startswith(".") else name  # or readers would take it for hidden


def folder_tests(
    columns: Sequence[str], values: Mapping[str, str | None], folded: Callable[[str], str]
) -> list[Callable[[str], bool]]:
    """For each level down to the last column with a value, whether a folder's name fits the values."""
    wanted = {folded(column): value or NULL_VALUE for column, value in values.items()}
    names = list(map(folded, columns))

    def fits(column: str, folder: str) -> bool:
        name, _, value = map(unescaped, folder.partition("="))
        return folded(name) == column and wanted.get(column, value) == value

    depth = max([names.index(column) + 1 for column in wanted], default=0)
    return [functools.partial(fits, column) for column in names[:depth]]


def _escaped(text: str) -> str:
    return _NEEDS_ESCAPE.sub(lambda match: f"%{ord(match[0]):02X}", text)


def unescaped(text: str) -> str:
    """Spark escapes only ASCII. Arrow and DuckDB also escape the bytes of other characters, in UTF-8."""
    try:
        return urllib.parse.unquote(text, errors="strict")
    except UnicodeDecodeError:
        return urllib.parse.unquote(text, "latin-1")


def split_folder(path: str) -> tuple[str, str] | None:
    """The column's name and its still escaped value, if this is a partition folder."""
    column, equals, value = os.path.basename(path).partition("=")
    if equals and not (column and value):
        raise error("EMPTY_PARTITION_COLUMN_VALUE" if column else "EMPTY_PARTITION_COLUMN_NAME", path=path)
    return (unescaped(column), value) if equals else None


def inferred_type(values: Iterable[str], spark_defaults: bool, start: t.DataType = t.NULL) -> t.DataType:
    """The type that Spark gives a column with these escaped values, beside others of the type `start`."""
    return functools.reduce(_wider, dict.fromkeys(_type_of(value, spark_defaults) for value in values), start)


def _type_of(value: str, spark_defaults: bool) -> t.DataType:
    if value == NULL_VALUE:
        return t.NULL
    is_integer = _INTEGER.fullmatch(value)
    if is_integer and -(1 << 63) <= int(value) < 1 << 63:
        return t.INT if -(1 << 31) <= int(value) < 1 << 31 else t.LONG
    if _NUMBER.fullmatch(value):
        _, digits, exponent = decimal.Decimal(value).as_tuple()
        if 0 <= int(exponent) <= t.MAX_PRECISION - len(digits):
            return t.DecimalType(len(digits) + int(exponent), 0)
    if _JAVA_DOUBLE.fullmatch(value):
        # As a double, `7d` would lose its letter and an integer of 39 digits most of them.
        return t.STRING if (is_integer or value.rstrip()[-1] in "dDfF") and not spark_defaults else t.DOUBLE
    if match := _DATE_OR_TIMESTAMP.fullmatch(unescaped(value)):
        try:
            datetime.datetime.fromisoformat(match[0])
        except ValueError:
            return t.STRING
        return t.TIMESTAMP if match[1] else t.DATE
    return t.STRING


def _wider(left: t.DataType, right: t.DataType) -> t.DataType:
    """A type that loses nothing of either."""
    pair = {left, right} - {t.NULL}
    if len(pair) < 2:
        return pair.pop() if pair else t.NULL
    for narrow, wide in ((t.INT, t.LONG), (t.INT, t.DOUBLE), (t.DATE, t.TIMESTAMP)):
        if pair == {narrow, wide}:
            return wide
    if all(isinstance(side, t.IntegralType | t.DecimalType) for side in pair):
        return t.DecimalType(max(as_decimal(side).precision for side in pair), 0)
    return t.STRING
