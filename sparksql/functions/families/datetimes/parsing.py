"""Reads timestamps in a pattern, strictly. All rows advance together through its tokens, each with its own cursor."""

from __future__ import annotations

import functools
import itertools
import re
import zoneinfo
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa

from sparksql.columnar.values import Mask, Numbers, numbers
from sparksql.columnar.zones import find_zone, instant_micros
from sparksql.errors import unsupported
from sparksql.functions.families.datetimes import calendar
from sparksql.functions.families.datetimes.calendar import HOUR, MINUTE, SECOND
from sparksql.functions.families.datetimes.layout import Token, tokens_of
from sparksql.functions.families.strings.text import Text
from sparksql.functions.vectors import Integers

_LONGEST_ZONE = 40
_TOO_LARGE = 10**12  # no field reaches it, and a number stops growing there
_OFFSETS = ("00(00)?", "0000", "00:00", "0000(00)?", "00:00(:00)?")  # by the number of letters
_ZONE_ID = r"(?i:UTC|GMT|UT)?[+-]\d\d:\d\d(:\d\d)?|[A-Za-z]+(\d[A-Za-z]{3})?(/[\w+-]+)*"
# Java takes a short name to mean a region, whatever the season.
_REGIONS = {
    **dict.fromkeys(("EST", "EDT"), "America/New_York"),
    **dict.fromkeys(("CST", "CDT"), "America/Chicago"),
    **dict.fromkeys(("MST", "MDT"), "America/Denver"),
    **dict.fromkeys(("PST", "PDT"), "America/Los_Angeles"),
    **dict.fromkeys(("CET", "CEST"), "Europe/Paris"),
    "JST": "Asia/Tokyo",
}


@functools.cache
def _zone_ids() -> dict[str, str]:
    """By their spelling in capitals. Java lacks the three that clash with short names."""
    return {name.upper(): name for name in zoneinfo.available_timezones() - {"EST", "MST", "HST"}}


def _digit_counts(token: Token) -> tuple[int, int]:
    """The fewest and the most digits of a token, which are 0 unless it is a number."""
    letter, width = token.letter, token.width
    if not width or token.names or letter in "XxZOVz":
        return 0, 0
    if letter == "S":
        return 1, width
    if letter == "D" and width > 1:
        return width, 3
    return width, 2 if width == 2 else 19


def _fixed_digits(tokens: Sequence[Token]) -> int:
    """The digits that the first tokens are sure to take. A number of any length before them leaves that many."""
    fixed = itertools.takewhile(lambda counts: 0 < counts[0] == counts[1], map(_digit_counts, tokens))
    return sum(least for least, _ in fixed)


def _zone_syntax(token: Token) -> str:
    letter, width = token.letter, token.width
    if letter in "Vz":
        return _ZONE_ID
    if letter == "O" or (letter, width) == ("Z", 4):
        return r"(?i:GMT)([+-]\d\d:\d\d(:\d\d)?)?" if width == 4 else r"(?i:GMT)([+-]\d\d?(:\d\d){0,2})?"
    if letter == "Z":
        letter, width = ("X", 5) if width == 5 else ("x", 2)
    return "[+-]" + _OFFSETS[width - 1].replace("0", r"\d") + "|[Zz]" * (letter == "X")


class _Reader:
    def __init__(self, strings: pa.Array) -> None:
        self.text = Text(strings.view(pa.binary()))
        self.data = np.append(self.text.data, np.uint8(0))
        self.cursors, self.ends = self.text.offsets[:-1], self.text.offsets[1:]
        self.ok = np.ones(len(strings), np.bool_)
        self.fields: dict[str, tuple[Integers, Mask]] = {}  # the values, and which rows have one
        self.zones: dict[str, int] = {}

    def _byte(self, ahead: int = 0) -> Numbers:
        """It may belong to a later row; the cursor then ends up past its own."""
        return self.data.take(self.cursors + ahead, mode="clip")

    def _advance(self, steps: Integers | int, matched: Mask) -> None:
        self.cursors = self.cursors + steps
        self.ok = self.ok & matched & (self.cursors <= self.ends)

    def set(self, name: str, values: Integers, given: Mask | None = None) -> None:
        """A field that is given twice must have one value."""
        given = self.ok if given is None else given
        if name in self.fields:
            old, had = self.fields[name]
            self.ok = self.ok & ~(had & given & (old != values))
            values, given = np.where(given, values, old), given | had
        self.fields[name] = values, given

    def get(self, name: str, default: int, least: int = -_TOO_LARGE, most: int = _TOO_LARGE) -> tuple[Integers, Mask]:
        if name not in self.fields:
            return np.full(len(self.ok), default), np.zeros_like(self.ok)
        values, given = self.fields[name]
        self.ok = self.ok & ~(given & ((values < least) | (values > most)))
        return np.where(given, values, default), given

    def read(self, tokens: Sequence[Token]) -> None:
        before_options = []
        for place, token in enumerate(tokens):
            if token.letter == "[":
                before_options.append((self.cursors, self.ok, dict(self.fields)))
            elif token.letter == "]":
                self._skip_where_failed(*before_options.pop())
            elif not token.letter:
                for byte in token.text.encode(errors="surrogateescape"):
                    found, letter = self._byte(), bytes([byte])
                    self._advance(1, (found == letter.lower()[0]) | (found == letter.upper()[0]))
            elif token.names:
                self._name(token)
            elif token.letter in "XxZOVz":
                kind = "zone" if token.letter in "Vz" else "offset"
                self._word(kind, _zone_syntax(token), _LONGEST_ZONE, functools.partial(self._zone, token))
            else:
                self._number(token, _fixed_digits(tokens[place + 1 :]))
        self.ok = self.ok & (self.cursors == self.ends)

    def _skip_where_failed(self, cursors: Integers, ok: Mask, fields: dict[str, tuple[Integers, Mask]]) -> None:
        for name, (values, given) in self.fields.items():
            old, had = fields.get(name, (0, False))
            self.fields[name] = np.where(self.ok, values, old), np.where(self.ok, given, had)
        self.cursors, self.ok = np.where(self.ok, self.cursors, cursors), ok

    def _number(self, token: Token, reserved: int) -> None:
        (least, most), letter = _digit_counts(token), token.letter
        shows_plus = letter == "y" and token.width > 3
        negative = plus = np.zeros_like(self.ok)
        if most == 19:
            negative, plus = self._byte() == ord("-"), (self._byte() == ord("+")) & shows_plus
            self.cursors = self.cursors + (negative | plus)
        reserved = 0 if least == most or letter == "S" else reserved
        digits, running, count, room = [], self.ok, np.zeros(len(self.ok), np.int8), self.ends - self.cursors
        for ahead in range(most + reserved):
            digit = self._byte(ahead) - np.uint8(ord("0"))
            running = running & (digit < 10) & (room > ahead)
            if not running.any():
                break
            digits.append(digit)
            count += running
        taken, values = np.maximum(count - reserved, least), np.zeros(len(self.ok), np.int64)
        for ahead, digit in enumerate(digits[: taken.max()]):
            values = np.where(ahead < taken, np.minimum(10 * values + digit, _TOO_LARGE), values)
        signed_rightly = np.where(negative, values > 0, (plus == (taken > least)) | (not shows_plus))
        self._advance(taken, (count >= least) & signed_rightly)
        if letter == "S":
            values = values * 10 ** (9 - taken.astype(np.int64))
        elif letter == "y" and token.width == 2:
            values = values + 2000
        self.set(letter.replace("L", "M"), np.where(negative, -values, values))

    def _word(self, name: str, syntax: str, longest: int, meaning: Callable[[str], int | None]) -> None:
        """Matches each distinct stretch of text once."""
        starts = np.where(self.ok, self.cursors, self.ends)
        coded = self.text.ranges(starts, np.minimum(starts + longest, self.ends)).dictionary_encode()
        outcomes = []
        for stretch in coded.dictionary.to_pylist():
            match = re.match(syntax, stretch.decode("latin-1"), re.ASCII)
            value = meaning(match[0]) if match else None
            outcomes.append((match.end(), value) if match and value is not None else (0, 0))
        steps, values = np.array(outcomes)[numbers(coded.indices)].T
        self._advance(steps, steps > 0)
        self.set(name, values)

    def _name(self, token: Token) -> None:
        names, first = [name.lower() for name in token.names], int(token.letter in "ML")
        syntax, longest = f"(?i:{'|'.join(names)})", max(map(len, names))
        self._word(token.letter.replace("L", "M"), syntax, longest, lambda word: first + names.index(word.lower()))

    def _zone(self, token: Token, word: str) -> int | None:
        name = word.upper()
        if token.letter == "z" and name in _REGIONS:
            name = _REGIONS[name]
        elif not re.fullmatch(r"Z|(UTC|GMT|UT)?([+-][\d:]+)?", name):
            if name not in _zone_ids():
                if token.letter == "z" and name.isalpha():
                    raise unsupported(f"reading the time zone {word} with the pattern letter z")
                return None
            name = _zone_ids()[name]
        return None if find_zone(name) is None else self.zones.setdefault(name, len(self.zones))


def _days(reader: _Reader, with_era: bool) -> Integers:
    year, has_year = reader.get("y", 1970, least=1 if with_era else -_TOO_LARGE)
    era, has_era = reader.get("G", 1)
    if with_era:  # a year of an era means nothing without the era
        year = np.where(has_year & has_era, np.where(era == 1, year, 1 - year), 1970)
    (month, has_month), (day, has_day) = reader.get("M", 1), reader.get("d", 1)
    if "D" not in reader.fields:
        reader.ok = reader.ok & calendar.is_date(year, month, day)
        return calendar.first_day(year, month) + day - 1
    day_of_year, has_day_of_year = reader.get("D", 1)
    counted = calendar.civil(calendar.first_day(year, 1) + day_of_year - 1)
    agrees = (counted.year == year) & (~has_month | (counted.month == month)) & (~has_day | (counted.day == day))
    month, day = np.where(has_day_of_year, [counted.month, counted.day], [month, day])
    reader.ok = reader.ok & (agrees | ~has_day_of_year) & calendar.is_date(year, month, day)
    return calendar.first_day(year, month) + day - 1


def _time(reader: _Reader) -> Integers:
    for clock, counted, hours in (("k", "H", 24), ("h", "K", 12)):
        if clock in reader.fields:
            values, given = reader.get(clock, hours, 1, hours)
            reader.set(counted, values % hours, given)
    hour, has_hour = reader.get("H", 0, 0, 23)
    if "K" in reader.fields or "a" in reader.fields:
        reader.set("K", hour % 12, has_hour)
        reader.set("a", hour // 12, has_hour)
        hour = reader.get("K", 0, 0, 11)[0] + 12 * reader.get("a", 0)[0]
    minute, second = (reader.get(letter, 0, 0, 59)[0] for letter in "ms")
    return hour * HOUR + minute * MINUTE + second * SECOND + reader.get("S", 0)[0] // 1000


def parse_times(strings: pa.Array, pattern: str) -> tuple[Integers, Mask]:
    """The nanoseconds since midnight, and which strings fit."""
    reader = _Reader(strings)
    reader.read(tokens_of(pattern, parsing=True, in_spark_2=False))
    _days(reader, with_era=False)  # a date is passed over, but it must exist
    return _time(reader) * 1000 + reader.get("S", 0)[0] % 1000, reader.ok


def parse_timestamps(
    strings: pa.Array, pattern: str, zone: str | None, in_spark_2: bool = True
) -> tuple[Integers, Mask]:
    """The microseconds, and which strings fit. Without a `zone`, they are wall clocks and zones are passed over."""
    tokens, reader = tokens_of(pattern, parsing=True, in_spark_2=in_spark_2), _Reader(strings)
    reader.read(tokens)
    days, time = _days(reader, with_era=any(token.letter == "G" for token in tokens)), _time(reader)
    local = calendar.micros_of(days * reader.ok, time * reader.ok)
    if zone is None:
        return local, reader.ok
    instants = instant_micros(local, zone)
    for kind in ("offset", "zone") if reader.zones else ():
        codes, _ = reader.get(kind, -1)
        for name, code in reader.zones.items():
            rows = codes == code
            instants[rows] = instant_micros(local[rows], name)
    return instants, reader.ok
