"""The units of intervals, and the reading of a range of them, such as '1 02:03' as DAY TO MINUTE."""

from __future__ import annotations

import functools
import re

from sparksql.catalyst.types import AnsiIntervalType, YearMonthIntervalType

# In months or microseconds.
SIZES = {"year": 12, "month": 1, "day": 86_400_000_000, "hour": 3_600_000_000, "minute": 60_000_000, "second": 10**6}
SEPARATORS = {"month": "-", "hour": " ", "minute": ":", "second": ":"}  # what stands before a unit that is not first


def units_of(data_type: AnsiIntervalType) -> tuple[str, ...]:
    return data_type.units[data_type.startField : data_type.endField + 1]


def microseconds(fraction: str | None) -> int:
    """Of the digits after a second's point."""
    return int(fraction[:6].ljust(6, "0")) if fraction else 0


def fits(total: int, kind: type[AnsiIntervalType]) -> bool:
    bound = 1 << (31 if kind is YearMonthIntervalType else 63)
    return -bound <= total < bound


@functools.cache
def _layout(units: tuple[str, ...]) -> re.Pattern[str]:
    later = "".join(rf"{SEPARATORS[unit]}(\d{{1,{9 if unit == 'month' else 2}}})" for unit in units[1:])
    fraction = r"(?:\.(\d{1,9}))?" if "second" in units else "()"
    return re.compile(rf"([+-]?)(\d{{1,20}}){later}{fraction}", re.ASCII)


def match_fields(text: str, data_type: AnsiIntervalType) -> re.Match[str] | None:
    return _layout(units_of(data_type)).fullmatch(text)


def value_of_fields(match: re.Match[str], data_type: AnsiIntervalType, negated: bool = False) -> int | None:
    """None if a field, such as the 60 of '1:60', or the whole is out of range."""
    sign, *digits, fraction = match.groups()
    units = units_of(data_type)
    sizes = [int(count) * SIZES[unit] for count, unit in zip(digits, units)]
    total = (sum(sizes) + microseconds(fraction)) * (-1 if negated != (sign == "-") else 1)
    spills = any(size >= SIZES[larger] for size, larger in zip(sizes[1:], units))
    return total if fits(total, type(data_type)) and not spills else None
