"""Every spelling that Spark reads as a value, one string at a time. Each reader gives None for what it cannot read."""

from __future__ import annotations

import datetime
import math
import re
import time
from decimal import Decimal, InvalidOperation

import numpy as np

from sparksql.catalyst import types as t
from sparksql.columnar.values import EXACT
from sparksql.columnar.zones import find_zone, instant_micros, wall_clock_micros

SPACES = "".join(map(chr, range(33)))
SPACES_AND_CONTROLS = SPACES + "\x7f"
DAY_MICROS = 86_400_000_000
DAYS_IN_400_YEARS = 146_097
EPOCH_ORDINAL = datetime.date(1970, 1, 1).toordinal()
_BOOLEANS = dict.fromkeys(("t", "true", "y", "yes", "1"), True) | dict.fromkeys(("f", "false", "n", "no", "0"), False)
_RELATIVE_DAYS = {"epoch": 0, "now": 0, "today": 0, "tomorrow": 1, "yesterday": -1}

_INTEGER = re.compile(r"([+-]?)0*+(\d{0,19})(\.\d*)?", re.ASCII)
_NUMBER = r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?"
_DECIMAL = re.compile(_NUMBER)
_FLOATING = re.compile(rf"({_NUMBER})[fFdD]?|([+-]?NaN|(?i:nan|[+-]?inf(?:inity)?))", re.ASCII)
_HEXADECIMAL = re.compile(r"([+-]?0x(?:[\da-f]+(?:\.[\da-f]*)?|\.[\da-f]+)p[+-]?\d+)[fd]?", re.ASCII | re.IGNORECASE)
_DATE = re.compile(r"([+-]?\d{4,7})(?:-(\d\d?)(?:-(\d\d?)(?:[ T].*)?)?)?", re.ASCII | re.DOTALL)
_TIME = r"(\d\d?)(?::(\d\d?)(?::(\d\d?)(?:\.(\d*+))?(\D.*)?)?)?"
_TIMESTAMP = re.compile(rf"([+-]?\d{{4,6}})(?:-(\d\d?)(?:-(\d\d?)(?:[ T]{_TIME})?)?)?", re.ASCII | re.DOTALL)
_TIME_ALONE = re.compile(rf"(?:T|(?=\d+:)){_TIME}", re.ASCII | re.DOTALL)


def fitting(value: int, bits: int) -> int | None:
    return value if -(1 << bits - 1) <= value < 1 << bits - 1 else None


def read_boolean(text: str) -> bool | None:
    return _BOOLEANS.get(text.strip(SPACES_AND_CONTROLS).lower())


def read_integer(text: str, bits: int, drops_fraction: bool) -> int | None:
    match = _INTEGER.fullmatch(trimmed := text.strip(SPACES_AND_CONTROLS))
    if not match or trimmed in "+-" or (match[3] and not drops_fraction):
        return None
    return fitting(int(match[1] + (match[2] or "0")), bits)


def read_floating(text: str, data_type: t.DataType) -> float | None:
    text = text.strip(SPACES)
    if match := _HEXADECIMAL.fullmatch(text):
        try:
            return float.fromhex(match[1])
        except OverflowError:
            return -math.inf if text[0] == "-" else math.inf
    if not (match := _FLOATING.fullmatch(text)):
        return None
    value = float(match[1] or match[2])
    if data_type == t.FLOAT and value and (math.frexp(value)[0] * 2**25).is_integer():
        # The double may lie just halfway between two floats, where the text does not.
        side = Decimal(match[1]).compare(Decimal(value))
        return math.nextafter(value, math.copysign(math.inf, side)) if side else value
    return value


def read_decimal(text: str) -> Decimal | None:
    try:
        return Decimal(text) if _DECIMAL.fullmatch(text := text.strip(SPACES)) else None
    except InvalidOperation:
        return None


def rounded(value: Decimal | None, target: t.DecimalType) -> Decimal | None:
    """The value at the type's scale, if it fits."""
    whole_digits = target.precision - target.scale
    if value is None or not value.is_finite() or (value and value.adjusted() >= whole_digits):
        return None
    result = EXACT.quantize(value, Decimal(f"1E-{target.scale}"))
    return None if result and result.adjusted() >= whole_digits else result


def _days(year: str, month: str | None, day: str | None) -> int | None:
    cycles, year_of_cycle = divmod(int(year) - 1, 400)
    try:
        date = datetime.date(year_of_cycle + 1, int(month or 1), int(day or 1))
    except ValueError:
        return None
    return date.toordinal() - EPOCH_ORDINAL + cycles * DAYS_IN_400_YEARS


def read_date(text: str) -> int | None:
    match = _DATE.fullmatch(text.strip(SPACES_AND_CONTROLS))
    days = _days(*match.groups()) if match else None
    return None if days is None else fitting(days, 32)


def read_timestamp(text: str, zone: str | None) -> int | None:
    """With no zone, the wall-clock time as it is written. A time with no date is today's."""
    text = text.strip(SPACES_AND_CONTROLS)
    match = _TIMESTAMP.fullmatch(text) or (_TIME_ALONE.fullmatch(text) if zone else None)
    if not match:
        return None
    *date, hour, minute, second, fraction, own_zone = match.groups()
    hours, minutes, seconds = (int(part or 0) for part in (hour, minute, second))
    if hours > 23 or max(minutes, seconds) > 59 or (own_zone and find_zone(own_zone.strip(SPACES)) is None):
        return None
    if zone and own_zone:
        zone = own_zone.strip(SPACES)
    days = _days(*date) if date else _today(zone or "UTC")
    if days is None:
        return None
    micros = days * DAY_MICROS + ((hours * 60 + minutes) * 60 + seconds) * 10**6 + int(f"{fraction or '':0<6.6}")
    if zone:
        within_range = max(-(2**63) + DAY_MICROS, min(micros, 2**63 - DAY_MICROS))
        micros += int(instant_micros(np.array([within_range]), zone)[0]) - within_range
    return fitting(micros, 64)


def read_relative_moment(text: str, target: t.DataType, zone: str) -> int | None:
    """The words `epoch`, `now`, `today`, `tomorrow` and `yesterday`, which count only in a constant."""
    word, _, named_zone = text.strip(SPACES).partition(" ")
    word, named_zone = word.lower(), named_zone.strip()
    if word not in _RELATIVE_DAYS or (named_zone and (word == "now" or find_zone(named_zone) is None)):
        return None
    if word == "epoch":
        return 0
    if word == "now" and target != t.DATE:
        now = time.time_ns() // 1000
        return now if target == t.TIMESTAMP else int(wall_clock_micros(np.array([now]), zone)[0])
    days = _today(zone) + _RELATIVE_DAYS[word]
    if target == t.TIMESTAMP:
        return int(instant_micros(np.array([days * DAY_MICROS]), zone)[0])
    return days if target == t.DATE else days * DAY_MICROS


def _today(zone: str) -> int:
    return int(wall_clock_micros(np.array([time.time_ns() // 1000]), zone)[0]) // DAY_MICROS
