"""Interval literals: `INTERVAL 1 DAY 2 HOURS`, `INTERVAL '1 day 2 hours'` and `INTERVAL '1 02' DAY TO HOUR`."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Literal
from sparksql.catalyst.interval_units import SIZES, fits, match_fields, microseconds, value_of_fields
from sparksql.catalyst.parser.cursor import Cursor
from sparksql.catalyst.parser.lexer import NUMBER, STRING
from sparksql.errors import IllegalArgumentException, Origin, ParseException, error
from sparksql.settings.language import LEGACY_INTERVALS

_Amounts: TypeAlias = Sequence[tuple[str, str]]  # each with its unit


class _Unit(NamedTuple):
    kind: type[t.AnsiIntervalType]
    field: int
    size: int  # in months or microseconds


_MONTHS, _MICROS = t.YearMonthIntervalType, t.DayTimeIntervalType
_UNITS = {
    **{
        name.upper(): _Unit(kind, field, SIZES[name])
        for kind in (_MONTHS, _MICROS)
        for field, name in enumerate(kind.units)
    },
    "WEEK": _Unit(_MICROS, _MICROS.DAY, 7 * SIZES["day"]),
    "MILLISECOND": _Unit(_MICROS, _MICROS.SECOND, 1_000),
    "MICROSECOND": _Unit(_MICROS, _MICROS.SECOND, 1),
}
_UNIT_WORDS = frozenset(name + plural for name in (*_UNITS, "NANOSECOND") for plural in ("", "S"))
_RANGE_WORDS = ("YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND")
_AMOUNT = re.compile(r"\s*+([+-]?)\s*+(?=[0-9.])0*+([0-9]{0,30})(?:\.([0-9]*))?\s*")
_AMOUNT_AND_UNIT = re.compile(r"\s*+((?:[+-]\s*+)?[0-9.]++)\s++(\S++)\s*+")


def at_interval(cursor: Cursor) -> bool:
    """Whether the word INTERVAL that comes next starts a literal. Otherwise it names a column."""
    return cursor.peek() in (NUMBER, STRING) or _at_amount(cursor, 1)


def _at_amount(cursor: Cursor, ahead: int = 0) -> bool:
    ahead += cursor.peek(ahead) in ("+", "-")
    return cursor.peek(ahead) in (NUMBER, STRING) and cursor.peek(ahead + 1) in _UNIT_WORDS


def read_interval(cursor: Cursor) -> Literal:
    start = cursor.index
    cursor.expect("INTERVAL")
    add_up = _calendar_sum if cursor.settings[LEGACY_INTERVALS] else _sum_of_units
    if not _at_amount(cursor):
        return _spelled_out(cursor.single_string(), add_up, cursor.origin(start))
    amounts: list[tuple[str, str]] = []
    while _at_amount(cursor):
        negated = cursor.accept_any("+", "-") == "-"
        is_string = cursor.key == STRING
        if not is_string and any(character.isalpha() for character in cursor.spelling()):
            raise cursor.syntax_error()
        amount = cursor.single_string() if is_string else cursor.take()
        if negated:
            amount = amount[1:] if amount.startswith("-") else f"-{amount}"
        unit = cursor.take().upper()
        if unit in _RANGE_WORDS and cursor.key == "TO" and cursor.peek() in _RANGE_WORDS:
            cursor.expect("TO")
            last = cursor.take().upper()
            if amounts or _at_amount(cursor) or not is_string:
                raise error("INVALID_INTERVAL_FORMAT.RANGE_OF_UNITS", at=cursor.origin(start))
            ranged = _range_of_units(amount, unit, last, cursor.origin(start))
            return _without_units(ranged) if add_up is _calendar_sum else ranged
        if any(character.isalpha() for character in amount):
            raise error(
                "INVALID_INTERVAL_FORMAT.INVALID_VALUE", at=cursor.origin(start), raises=ParseException, amount=amount
            )
        amounts.append((amount, unit))
    return add_up(amounts, cursor.origin(start))


def read_calendar_interval(text: str) -> tuple[int, int, int] | None:
    """The months, days and microseconds of text such as `1 year 2 days`."""
    try:
        return _spelled_out(text, _calendar_sum, Origin(text, 0, len(text))).value
    except ParseException:
        return None


def _spelled_out(text: str, add_up: Callable[[_Amounts, Origin], Literal], origin: Origin) -> Literal:
    rest = text.strip().upper().removeprefix("INTERVAL ")
    amounts, position = [], 0
    while match := _AMOUNT_AND_UNIT.match(rest, position):
        amounts.append((match[1], match[2]))
        position = match.end()
    if amounts and position == len(rest):
        with contextlib.suppress(IllegalArgumentException):
            return add_up(amounts, origin)
    raise error("INVALID_TYPED_LITERAL", at=origin, type="INTERVAL", value=text)


def _sizes(amounts: _Amounts, origin: Origin) -> Iterator[tuple[int, _Unit]]:
    for amount, word in amounts:
        if (unit := _UNITS.get(word.removesuffix("S"))) is None:
            raise error("INVALID_INTERVAL_FORMAT.INVALID_UNIT", at=origin, unit=word)
        if (match := _AMOUNT.fullmatch(amount)) is None:
            raise error("INVALID_INTERVAL_FORMAT.INVALID_VALUE", at=origin, amount=amount)
        sign, whole, fraction = match.groups()
        if fraction is not None and unit is not _UNITS["SECOND"]:
            raise error("INVALID_INTERVAL_FORMAT.INVALID_FRACTION", at=origin, unit=word)
        if fraction and len(fraction) > 9:
            raise error("INVALID_INTERVAL_FORMAT.INVALID_PRECISION", at=origin)
        size = int(whole or 0) * unit.size + microseconds(fraction)
        yield -size if sign == "-" else size, unit


def _calendar_sum(amounts: _Amounts, origin: Origin) -> Literal:
    months = days = micros = 0
    for size, unit in _sizes(amounts, origin):
        if unit.kind is _MONTHS:
            months += size
        elif unit.field == _MICROS.DAY:
            days += size // SIZES["day"]
        else:
            micros += size
    if not (fits(months, _MONTHS) and fits(days, _MONTHS) and fits(micros, _MICROS)):
        raise error("INVALID_INTERVAL_FORMAT.ARITHMETIC_EXCEPTION", at=origin)
    return Literal((months, days, micros), t.CALENDAR_INTERVAL, origin=origin)


def _without_units(ranged: Literal) -> Literal:
    found, total = ranged.data_type, ranged.value
    days = abs(total) // SIZES["day"] * (-1 if total < 0 else 1)
    parts = (total, 0, 0) if isinstance(found, _MONTHS) else (0, days, total - days * SIZES["day"])
    return Literal(parts, t.CALENDAR_INTERVAL, origin=ranged.origin)


def _sum_of_units(amounts: _Amounts, origin: Origin) -> Literal:
    sizes, units = zip(*_sizes(amounts, origin))
    total = sum(sizes)
    kind, fields = units[0].kind, [unit.field for unit in units]
    if any(unit.kind is not kind for unit in units):
        raise error("INVALID_INTERVAL_FORMAT.MIXED_UNITS", at=origin)
    if not fits(total, kind):
        raise error("INVALID_INTERVAL_FORMAT.ARITHMETIC_EXCEPTION", at=origin)
    return Literal(total, kind(min(fields), max(fields)), origin=origin)


def _range_of_units(text: str, first: str, last: str, origin: Origin) -> Literal:
    kind, first_field, last_field = _UNITS[first].kind, _UNITS[first].field, _UNITS[last].field
    if _UNITS[last].kind is not kind or last_field <= first_field:
        raise error("INVALID_INTERVAL_FORMAT.UNSUPPORTED_FROM_TO_EXPRESSION", at=origin, first=first, last=last)
    data_type = kind(first_field, last_field)
    if (match := match_fields(text.strip(), data_type)) is None:
        condition = "INVALID_INTERVAL_FORMAT.UNMATCHED_FORMAT_STRING"
        raise error(condition, at=origin, raises=ParseException, text=text, type=data_type.sql)
    if (total := value_of_fields(match, data_type)) is None:
        raise error("INVALID_INTERVAL_FORMAT.INTERVAL_PARSING", at=origin, text=text, type=data_type.sql)
    return Literal(total, data_type, origin=origin)
