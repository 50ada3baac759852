"""The functions of times of day."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.coercion import cast_to
from sparksql.catalyst.expressions import Expression, Mode, int_literal
from sparksql.catalyst.function import CallSite
from sparksql.catalyst.time_of_day import DAY_NANOS, SECOND_NANOS, step_of
from sparksql.columnar.arrays import arrow_type, from_numpy, plain
from sparksql.columnar.values import EXACT, Mask, Numbers, from_numbers, internal_values, is_valid, numbers
from sparksql.errors import error
from sparksql.functions.arguments import Args, constant
from sparksql.functions.entries import primitive, rewrite
from sparksql.functions.families.casts import cast_array
from sparksql.functions.families.casts.rules import require_time_type
from sparksql.functions.families.datetimes.layout import tokens_of
from sparksql.functions.families.datetimes.parsing import parse_times
from sparksql.functions.families.datetimes.printing import print_timestamps
from sparksql.functions.families.environment import current_timestamp
from sparksql.functions.signature import INTEGRAL, NUMERIC, TEXT, TypeClass, optional
from sparksql.functions.vectors import Integers, integers, truncated_division, unscaled

TIME = TypeClass("TIME", lambda found: isinstance(found, t.TimeType), for_null=t.TIME)
_TIME_OR_TEXT = TIME._replace(fallbacks=(t.TIME,))
_FINEST = t.TimeType(t.MAX_TIME_PRECISION)
_FORM = arrow_type(t.TIME)
_UNITS = {
    "HOUR": 3600 * SECOND_NANOS,
    "MINUTE": 60 * SECOND_NANOS,
    "SECOND": SECOND_NANOS,
    "MILLISECOND": 1_000_000,
    "MICROSECOND": 1_000,
}
_CLOCK_LETTERS = "aHKkhmsS[]"


def or_time(others: TypeClass) -> TypeClass:
    return others._replace(accepts=lambda found: TIME.accepts(found) or others.accepts(found))


def _checked(nanos: Integers, valid: Mask, *fields: pa.Array) -> pa.Array:
    if not valid.all():
        shown = ", ".join(str(field[int(np.argmin(valid))]) for field in fields)
        raise error("DATETIME_FIELD_OUT_OF_BOUNDS.WITHOUT_SUGGESTION", fields=shown)
    return from_numbers(nanos, _FORM)


@primitive("make_time", gives_null=True, fails=True)
def _from_fields(*fields: pa.Array) -> pa.Array:
    hours, minutes, micros = integers(fields[0]), integers(fields[1]), unscaled(fields[2])
    valid = (hours >= 0) & (hours < 24) & (minutes >= 0) & (minutes < 60) & (micros >= 0) & (micros < 60_000_000)
    return _checked(hours * _UNITS["HOUR"] + minutes * _UNITS["MINUTE"] + micros * 1000, valid, *fields)


@rewrite(
    "make_time",
    args={"hour": t.INT, "minute": t.INT, "second": t.DecimalType(16, 6)},
    examples={"string(make_time(19, 5, 42.5))": "19:05:42.5"},
)
def make_time(site: CallSite, *fields: Expression) -> Expression:
    """The time of day with these fields."""
    require_time_type(site)
    return _from_fields.call(site, fields, t.TIME)


@rewrite(
    "current_time localtime",
    args={"precision": optional(t.INT, int_literal(t.TIME.precision))},
    display="current_time",
    examples={"typeof(current_time(0))": "time(0)"},
)
def current_time(site: CallSite, precision: Expression) -> Expression:
    """The time of day at which the query starts, in the session's time zone."""
    digits = constant("current_time", "precision", precision, site)
    if digits is None:
        raise error("DATATYPE_MISMATCH.UNEXPECTED_NULL", at=site.origin, what="The precision")
    if not 0 <= digits <= t.MAX_TIME_PRECISION:
        raise error(
            "DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE", at=site.origin, name="precision", range="0 to 9", value=digits
        )
    return cast_to(current_timestamp(site), t.TimeType(digits), site)


@primitive("parse_time", uniform=frozenset({1}), gives_null=True)
def _parsed(texts: pa.Array, pattern: str | None = None, *, mode: Mode) -> pa.Array:
    if pattern is None:
        times = cast_array(texts, t.STRING, _FINEST, Mode.TRY, None)
    else:
        nanos, fits = parse_times(texts, pattern)
        times = from_numbers(nanos, _FORM, fits)
    if mode is Mode.ANSI and times.null_count:
        text = internal_values(texts.slice(int(is_valid(times).argmin()), 1), t.STRING)[0]
        raise error("CANNOT_PARSE_TIME", text=text, form="" if pattern is None else f" in the pattern '{pattern}'")
    return times


_TEXT_AND_FORMAT: Args = {"str": TEXT, "format": optional(TEXT)}


@rewrite("to_time", args=_TEXT_AND_FORMAT, examples={"string(to_time('7.05 PM', 'h.mm a'))": "19:05:00"})
def to_time(site: CallSite, *args: Expression) -> Expression:
    """Reads a time of day in a pattern of Java's letters, or with no `format` as a cast does."""
    require_time_type(site)
    return _parsed.call(site, args, t.TIME, mode=Mode.ANSI)


@rewrite(
    "try_to_time",
    args=_TEXT_AND_FORMAT,
    display=lambda args: f"try_to_time(to_time({', '.join(args)}))",
    examples={"try_to_time('noon')": None},
)
def try_to_time(site: CallSite, *args: Expression) -> Expression:
    """Like `to_time`, but text that does not fit gives NULL."""
    require_time_type(site)
    return _parsed.call(site, args, t.TIME, mode=Mode.TRY)


@primitive("format_time", uniform=frozenset({1}), fails=True)
def format_time(times: pa.Array, pattern: str) -> pa.Array:
    if any(token.letter not in _CLOCK_LETTERS for token in tokens_of(pattern, parsing=False) if token.letter):
        raise error("INVALID_PARAMETER_VALUE.PATTERN", pattern=pattern, problem="a time of day has no date and no zone")
    micros, nanos = np.divmod(integers(times), 1000)
    return print_timestamps(micros, pattern, "UTC", nanos)


def _size_of(unit: str) -> int:
    if unit.upper() not in _UNITS:
        raise error("INVALID_PARAMETER_VALUE.TIME_UNIT", unit=unit, units=", ".join(_UNITS))
    return _UNITS[unit.upper()]


@primitive("time_diff", uniform=frozenset({0}), gives_null=True, fails=True)
def _units_between(unit: str, start: pa.Array, end: pa.Array) -> pa.Array:
    return from_numpy(truncated_division(integers(end) - integers(start), _size_of(unit)))


@rewrite(
    "time_diff",
    args={"unit": t.STRING, "start": _TIME_OR_TEXT, "end": _TIME_OR_TEXT},
    examples={"time_diff('hour', TIME '9:30', TIME '12:00')": 2},
)
def time_diff(site: CallSite, *args: Expression) -> Expression:
    """The whole units from `start` to `end`. A unit is HOUR, MINUTE, SECOND, MILLISECOND or MICROSECOND."""
    require_time_type(site)
    return _units_between.call(site, args, t.LONG)


@primitive("time_trunc", uniform=frozenset({0}), gives_null=True, fails=True)
def _truncated(unit: str, times: pa.Array) -> pa.Array:
    return from_numbers(integers(times) - integers(times) % _size_of(unit), _FORM)


@rewrite(
    "time_trunc",
    args={"unit": t.STRING, "time": _TIME_OR_TEXT},
    examples={"string(time_trunc('hour', TIME '9:30'))": "09:00:00"},
)
def time_trunc(site: CallSite, unit: Expression, time: Expression) -> Expression:
    """The time rounded down to a unit of `time_diff`."""
    require_time_type(site)
    return _truncated.call(site, [unit, time], time.data_type)


@primitive("time_field", gives_null=True)
def _counted(times: pa.Array, *, size: int, cycle: int, data_type: t.DataType) -> pa.Array:
    return plain(from_numpy(integers(times) % cycle // size), data_type)


def time_field(site: CallSite, name: str, time: Expression, with_fraction: bool = False) -> Expression:
    """The hour, minute or second."""
    require_time_type(site)
    found, size = time.data_type, _UNITS[name.upper()]
    assert isinstance(found, t.TimeType)
    if with_fraction:
        exact = t.DecimalType(2 + found.precision, found.precision)
        return _counted.call(site, [time], exact, size=step_of(found), cycle=_UNITS["MINUTE"])
    return _counted.call(site, [time], t.INT, size=size, cycle=min(60 * size, DAY_NANOS))


@primitive("time_from_count", gives_null=True, fails=True)
def _from_count(counts: pa.Array, *, size: int) -> pa.Array:
    if pa.types.is_decimal(counts.type):
        exact = [int(min(max(count.scaleb(9, EXACT), -1), DAY_NANOS)) for count in counts.to_pylist()]
        nanos: Numbers = np.array(exact, np.int64)
    else:
        nanos = np.clip(np.nan_to_num(numbers(counts).astype(np.float64), nan=-1), -1, DAY_NANOS) * size
    return _checked(np.clip(nanos, 0, DAY_NANOS).astype(np.int64), (nanos >= 0) & (nanos < DAY_NANOS), counts)


def _declare_counts(word: str, unit: str, example: int) -> None:
    size, is_seconds = _UNITS[unit], unit == "SECOND"

    def from_count(site: CallSite, count: Expression) -> Expression:
        require_time_type(site)
        return _from_count.call(site, [count], t.TIME, size=size)

    def to_count(site: CallSite, time: Expression) -> Expression:
        require_time_type(site)
        if is_seconds:
            return cast_to(time, t.DecimalType(14, 6), site)
        return _counted.call(site, [time], t.LONG, size=size, cycle=DAY_NANOS)

    from_count.__doc__ = f"The time so many {unit.lower()}s after midnight."
    to_count.__doc__ = f"The {unit.lower()}s since midnight."
    accepted = NUMERIC._replace(fallbacks=(), for_null=t.LONG) if is_seconds else INTEGRAL
    there, back = f"string(time_from_{word}({example}))", f"bigint(time_to_{word}(TIME '0:01'))"
    rewrite(f"time_from_{word}", args={"col": accepted}, examples={there: "00:01:00"})(from_count)
    rewrite(f"time_to_{word}", args={"col": TIME}, examples={back: example})(to_count)


_declare_counts("seconds", "SECOND", 60)
_declare_counts("millis", "MILLISECOND", 60_000)
_declare_counts("micros", "MICROSECOND", 60_000_000)
