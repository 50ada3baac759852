"""Numbers and typed literals, with the types that Spark gives them."""

from __future__ import annotations

import contextlib
import datetime
import math
import re
import struct
from decimal import Decimal

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Expression, Literal
from sparksql.catalyst.parser.cursor import Cursor
from sparksql.catalyst.parser.data_types import TIMESTAMP_NAMES, timestamp_type
from sparksql.catalyst.time_of_day import read_time
from sparksql.catalyst.unresolved import TypedLiteral
from sparksql.errors import Origin, error

_INTEGER_SUFFIXES = {"": (t.INT, t.LONG), "Y": (t.BYTE,), "S": (t.SHORT,), "L": (t.LONG,)}
_LONGEST_INTEGER = 19  # digits
_DIGITS_OF_ANY_INT = 9
_LARGEST_FLOAT = 3.4028234663852886e38
_PLAIN_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_TIME_WITH_ZONE = re.compile(r":[0-9]++:[0-9.]++.")
_EPOCH = datetime.date(1970, 1, 1)


def read_number(cursor: Cursor) -> Literal:
    """A minus sign is part of the number, so that -2147483648 is an INT."""
    start = cursor.index
    _, _, first, stop = cursor.tokens[start]
    if stop - first <= _DIGITS_OF_ANY_INT and (text := cursor.text[first:stop]).isdigit():
        cursor.index += 1
        return Literal(int(text), t.INT, origin=Origin(cursor.text, first, stop))
    sign = "-" if cursor.accept("-") else ""
    text = cursor.take().upper()
    origin = cursor.origin(start)
    number = text.rstrip("BDFLSY")
    suffix = text[len(number) :]
    if number.isdigit() and suffix in _INTEGER_SUFFIXES:
        if len(digits := number.lstrip("0")) <= _LONGEST_INTEGER:
            value = int(sign + (digits or "0"))
            for integral in _INTEGER_SUFFIXES[suffix]:
                if -(bound := 1 << (integral.bits - 1)) <= value < bound:
                    return Literal(value, integral, origin=origin)
        if suffix:
            raise error("INVALID_NUMERIC_LITERAL_RANGE", at=origin, type=_INTEGER_SUFFIXES[suffix][0].sql)
    if suffix in ("D", "F") or (not suffix and "E" in number):
        return _floating(float(sign + number), t.FLOAT if suffix == "F" else t.DOUBLE, origin)
    return _decimal(sign, number, origin)


def _floating(value: float, data_type: t.DataType, origin: Origin) -> Literal:
    if math.isinf(value) or (data_type == t.FLOAT and abs(value) > _LARGEST_FLOAT):
        raise error("INVALID_NUMERIC_LITERAL_RANGE", at=origin, type=data_type.sql)
    if data_type == t.FLOAT:
        (value,) = struct.unpack("f", struct.pack("f", value))
    return Literal(value, data_type, origin=origin)


def _decimal(sign: str, number: str, origin: Origin) -> Literal:
    mantissa, _, exponent = number.partition("E")
    whole, _, fraction = mantissa.partition(".")
    digits = (whole + fraction).lstrip("0")
    shift = float(exponent or 0) - len(fraction)  # an exponent may have more digits than `int` reads
    precision = max((len(digits) or 1) + max(shift, 0), -shift)
    if precision > t.MAX_PRECISION:
        raise error("DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION", at=origin, precision=f"{precision:.0f}")
    scale = int(max(-shift, 0))
    unscaled = int(sign + (digits or "0")) * 10 ** int(max(shift, 0))
    return Literal(Decimal(f"{unscaled}E-{scale}"), t.DecimalType(int(precision), scale), origin=origin)


def read_typed_literal(cursor: Cursor) -> Expression:
    """A word and a string, such as `DATE '2020-01-31'` or `X'1F'`."""
    start = cursor.index
    name = cursor.take().upper()
    text = cursor.single_string()
    origin = cursor.origin(start)
    if name == "X":
        if not re.fullmatch("[0-9a-fA-F]*", text):
            raise error("INVALID_TYPED_LITERAL", at=origin, type="X", value=text)
        return Literal(bytes.fromhex("0" * (len(text) % 2) + text), t.BINARY, origin=origin)
    if name == "DATE" and _PLAIN_DATE.fullmatch(text):
        with contextlib.suppress(ValueError):
            return Literal((datetime.date.fromisoformat(text) - _EPOCH).days, t.DATE, origin=origin)
    if name == "TIMESTAMP" and _TIME_WITH_ZONE.search(text.strip()):
        name = "TIMESTAMP_LTZ"  # whatever TIMESTAMP stands for in this session
    if name == "DATE" or name in TIMESTAMP_NAMES:
        data_type = t.DATE if name == "DATE" else timestamp_type(cursor, name)
        return TypedLiteral(text, data_type, origin=origin)
    if name == "TIME":
        return _time(text, origin)
    raise error("UNSUPPORTED_TYPED_LITERAL", at=origin, type=name)


def _time(text: str, origin: Origin) -> Literal:
    if (nanos := read_time(text)) is None:
        raise error("INVALID_TYPED_LITERAL", at=origin, type="TIME", value=text)
    digits = sum(map(str.isdigit, text.partition(".")[2]))
    if digits > t.MAX_TIME_PRECISION:
        raise error("INVALID_TIME_LITERAL_PRECISION", at=origin, value=text)
    return Literal(nanos, t.TimeType(max(digits, t.TIME.precision)), origin=origin)
