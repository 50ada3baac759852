"""Writes timestamps in a pattern. Each token gives a matrix of bytes with a row per value."""

from __future__ import annotations

import datetime
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa

from sparksql.columnar.values import Numbers
from sparksql.columnar.zones import wall_clock_micros, zone_named
from sparksql.errors import unsupported
from sparksql.functions.families.datetimes import calendar
from sparksql.functions.families.datetimes.calendar import DAY, HOUR, MINUTE, SECOND
from sparksql.functions.families.datetimes.layout import Token, tokens_of
from sparksql.functions.families.datetimes.zone_names import printed_name
from sparksql.functions.families.strings.text import from_bytes
from sparksql.functions.vectors import Integers, offsets_of

_NOTHING = 0xFF  # fills the rest of a row; UTF-8 has no such byte


def _words(words: Sequence[str], places: Integers) -> Numbers:
    encoded = [word.encode(errors="surrogateescape") for word in words]
    width = max(map(len, encoded))
    table = np.frombuffer(b"".join(word.ljust(width, bytes([_NOTHING])) for word in encoded), np.uint8)
    return table.reshape(len(words), width).take(places, axis=0)


def _number(values: Integers, least: int, plus_if_longer: bool = False) -> Numbers:
    rest = np.abs(values).astype(np.uint32)
    signs = np.where(values < 0, 1, 2 * (rest >= 10**least) if plus_if_longer else 0)
    columns = []
    for place in range(max(least, len(str(rest.max())))):
        higher = rest // 10
        digit = (rest - 10 * higher + ord("0")).astype(np.uint8)
        columns.append(digit if place < least else np.where(rest > 0, digit, np.uint8(_NOTHING)))
        rest = higher
    return np.column_stack([*([_words(("", "-", "+"), signs)] if signs.any() else ()), *columns[::-1]])


def _offset_text(seconds: int, token: Token) -> str:
    letter, width = token.letter, token.width
    if letter == "Z":
        letter, width = {4: ("O", 4), 5: ("X", 5)}.get(width, ("x", 2))
    if not seconds and letter != "x":
        return "Z" if letter == "X" else "GMT"
    hours, minutes, rest = abs(seconds) // 3600, abs(seconds) // 60 % 60, abs(seconds) % 60
    shows_seconds = rest and (width > 3 or letter == "O")
    parts = [hours, minutes, rest][: 3 if shows_seconds else 2 if minutes or width > 1 else 1]
    text = (":" if letter == "O" or width in (3, 5) else "").join(f"{part:02}" for part in parts)
    sign = "-" if seconds < 0 else "+"
    return f"GMT{sign}{text.removeprefix('0') if width == 1 else text}" if letter == "O" else sign + text


class _Moments:
    def __init__(self, instants: Integers, zone: str, nanos: Integers | int, with_era: bool) -> None:
        self.instants, self.zone, self.nanos, self.with_era = instants, zone, nanos, with_era
        self.local = wall_clock_micros(instants, zone)
        self.days = self.local // DAY
        self.time = self.local - self.days * DAY

    @cached_property
    def date(self) -> calendar.Civil:
        return calendar.civil(self.days)

    def field(self, letter: str) -> Integers:
        match letter:
            case "G":
                return (self.date.year > 0).astype(np.int64)
            case "y":
                return (
                    np.where(self.date.year > 0, self.date.year, 1 - self.date.year)
                    if self.with_era
                    else self.date.year
                )
            case "Q" | "q":
                return (self.date.month + 2) // 3
            case "M" | "L":
                return self.date.month
            case "d":
                return self.date.day
            case "D":
                return calendar.day_of_year(self.days)
            case "E":
                return calendar.days_since_monday(self.days)
            case "F":
                return (self.date.day - 1) % 7 + 1
            case "g":
                return self.days + 40_587  # the modified Julian day of 1970-01-01
            case "a":
                return self.time // (12 * HOUR)
            case "H" | "K":
                return self.time // HOUR if letter == "H" else self.time // HOUR % 12
            case "k" | "h":
                return (self.time // HOUR - 1) % (24 if letter == "k" else 12) + 1
        return self.time // (MINUTE if letter == "m" else SECOND) % 60

    def written(self, token: Token) -> Numbers:
        letter, width = token.letter, token.width
        if not width:
            text = np.frombuffer(token.text.encode(errors="surrogateescape"), np.uint8)
            return np.broadcast_to(text, (len(self.days), len(text)))
        if letter in "Vz":
            # One offset can have had several names, but not on one day.
            days_and_offsets = self.days * (2 * DAY // SECOND) + (self.local - self.instants) // SECOND
            _, rows, places = np.unique(days_and_offsets, return_index=True, return_inverse=True)
            return _words([self._zone_name(token, int(instant)) for instant in self.instants[rows]], places)
        if letter in "XxZO":
            offsets, places = np.unique(self.local - self.instants, return_inverse=True)
            return _words([_offset_text(int(offset) // SECOND, token) for offset in offsets], places)
        if letter == "S":
            return _number((self.time % SECOND * 1000 + self.nanos) // 10 ** (9 - width), width)
        values = self.field(letter)
        if token.names:
            return _words(token.names, values - (letter in "MLQq"))
        if letter == "y" and width == 2:
            return _number(np.abs(values) % 100, width)
        return _number(values, width, plus_if_longer=letter == "y" and width > 3)

    def _zone_name(self, token: Token, instant: int) -> str:
        letter, zone = token.letter, zone_named(self.zone)
        if letter == "V" and ("/" in self.zone or self.zone == "UTC"):
            return self.zone
        if letter == "z" and 0 <= instant < 1 << 57:
            moment = datetime.datetime.fromtimestamp(instant // SECOND, zone)
            if name := printed_name(self.zone, moment, is_long=token.width == 4):
                return name
        raise unsupported(
            f"the pattern {letter * token.width} for this time in the zone {self.zone}; use XXX for its offset"
        )


def print_timestamps(instants: Integers, pattern: str, zone: str, nanos: Integers | int = 0) -> pa.Array:
    """`nanos` are those after the last microsecond."""
    tokens = tokens_of(pattern, parsing=False) or (Token(""),)
    moments = _Moments(instants, zone, nanos, with_era=any(token.letter == "G" for token in tokens))
    matrix = np.hstack([moments.written(token) for token in tokens])
    used = matrix != _NOTHING
    if used.all():
        return from_bytes(matrix.shape[1] * np.arange(len(instants) + 1), matrix.ravel(), pa.string())
    return from_bytes(offsets_of(used.sum(axis=1)), matrix[used], pa.string())
