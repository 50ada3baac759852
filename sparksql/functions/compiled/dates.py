"""Emitters of the parts of a date, in the proleptic Gregorian calendar."""

from __future__ import annotations

import functools

from sparksql.codegen.datum import Datum, Span
from sparksql.codegen.ir import I64, Value
from sparksql.codegen.numbers import Site
from sparksql.functions.compiled.attach import emitter

_DAYS_PER_400_YEARS, _DAYS_PER_4_YEARS = 146_097, 1461
_CYCLES_AHEAD = 15_000  # makes every 32-bit date positive
_MARCH_OF_YEAR_ZERO = 719_468  # days before 1970
_SPANS = {"year": Span(-6_000_000, 6_000_000), "quarter": Span(1, 4), "month": Span(1, 12), "day": Span(1, 31)}


def _calendar(days: Value) -> dict[str, Value]:
    """Counts years from March, which puts the leap day last, and in quarter days, which makes the periods whole."""
    quarters = (days + (_MARCH_OF_YEAR_ZERO + _CYCLES_AHEAD * _DAYS_PER_400_YEARS)) * 4 + 3
    century = quarters / _DAYS_PER_400_YEARS
    quarters = (quarters - century * _DAYS_PER_400_YEARS) | 3
    year = quarters / _DAYS_PER_4_YEARS
    day_of_year = (quarters - year * _DAYS_PER_4_YEARS) >> 2
    from_march = (day_of_year * 5 + 2) / 153
    next_year = from_march >= 10
    month = from_march + next_year.choose(-9, 3)
    return {
        "year": century * 100 + year + next_year.to(I64) - 400 * _CYCLES_AHEAD,
        "quarter": (month + 2) / 3,
        "month": month,
        "day": day_of_year - (from_march * 153 + 2) / 5 + 1,
    }


def _date_part(part: str, site: Site, date: Datum) -> Datum:
    return Datum(site.type, _calendar(date.value)[part], date.null, _SPANS[part])


for _part in _SPANS:
    emitter(_part)(functools.partial(_date_part, _part))
