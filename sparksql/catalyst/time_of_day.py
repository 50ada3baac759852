"""The spellings of a TIME, which its literal and its cast share."""

from __future__ import annotations

import re

from sparksql.catalyst.types import MAX_TIME_PRECISION, TimeType

SECOND_NANOS = 10**MAX_TIME_PRECISION
DAY_NANOS = 86_400 * SECOND_NANOS

_TIME = re.compile(
    r"[\x00-\x20]*+(?:T|(?=\d+:))(\d\d?)(?::(\d\d?)(?::(\d\d?)(?:\.(\d*+))?)?)?[\x00-\x20]*+(?:([AaPp])[Mm][\x00-\x20]*)?",
    re.ASCII,
)


def step_of(data_type: TimeType) -> int:
    """The nanoseconds from one value of the type to the next."""
    return 10 ** (MAX_TIME_PRECISION - data_type.precision)


def read_time(text: str) -> int | None:
    """Nanoseconds since midnight."""
    if (match := _TIME.fullmatch(text)) is None:
        return None
    hours, minutes, seconds = (int(part or 0) for part in match.groups()[:3])
    fraction, half = match[4] or "", match[5]
    if max(minutes, seconds) > 59 or not (1 <= hours <= 12 if half else hours <= 23):
        return None
    if half:
        hours = hours % 12 + 12 * (half in "Pp")
    return ((hours * 60 + minutes) * 60 + seconds) * SECOND_NANOS + int(f"{fraction:0<9.9}")
