"""Dates and timestamps to and from text."""

from __future__ import annotations

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.coercion import cast_to
from sparksql.catalyst.expressions import Call, CaseWhen, Expression, IsNull, Literal, Mode
from sparksql.catalyst.function import CallSite
from sparksql.columnar.arrays import arrow_type
from sparksql.columnar.values import from_numbers, internal_values
from sparksql.errors import PySparkException, error, unsupported
from sparksql.functions.arguments import unless_ansi
from sparksql.functions.entries import primitive, rewrite, scalar
from sparksql.functions.families.datetimes.calendar import SECOND
from sparksql.functions.families.datetimes.construction import default_timestamp
from sparksql.functions.families.datetimes.epochs import reinterpreted
from sparksql.functions.families.datetimes.layout import tokens_of
from sparksql.functions.families.datetimes.parsing import parse_timestamps
from sparksql.functions.families.datetimes.printing import print_timestamps
from sparksql.functions.families.datetimes.times import format_time, or_time
from sparksql.functions.families.environment import current_timestamp
from sparksql.functions.signature import TEXT, TypeClass, either, optional, uniform
from sparksql.functions.vectors import integers, truncated_division
from sparksql.settings.language import TIME_PARSER_POLICY

STANDARD_FORMAT = Literal("yyyy-MM-dd HH:mm:ss", t.STRING)
_UNIX_TIMESTAMP_DEFAULTS = ("current_timestamp()", STANDARD_FORMAT.value)
MOMENT_OR_TEXT = TypeClass(
    "a string, a date or a timestamp", lambda found: isinstance(found, t.DatetimeType | t.StringType), for_null=t.STRING
)
CONVERTIBLE = TypeClass(
    MOMENT_OR_TEXT.name, lambda found: isinstance(found, t.DatetimeType | t.NumericType), (t.STRING,)
)


def _pattern_may_be_refused(call: Call) -> bool:
    pattern = call.args[1]
    if not isinstance(pattern, Literal):
        return True
    try:
        return any(token.letter in ("V", "z") for token in tokens_of(pattern.value or "", parsing=False))
    except PySparkException:
        return True


@primitive("date_format", uniform=frozenset({1}), fails=_pattern_may_be_refused)
def _formatted(date: pa.Array, pattern: str, *, zone: str) -> pa.Array:
    return print_timestamps(integers(date), pattern, zone)


@rewrite(
    "date_format",
    args={"date": or_time(either(t.TIMESTAMP)), "format": t.STRING},
    examples={"date_format('2024-08-17 19:05:00', 'EEE d MMM yyyy, h:mm a')": "Sat 17 Aug 2024, 7:05 PM"},
)
def date_format(site: CallSite, date: Expression, pattern: Expression) -> Expression:
    """A date, timestamp or time as text, in a pattern of Java's letters such as `yyyy-MM-dd HH:mm:ss.SSS`."""
    return (format_time if isinstance(date.data_type, t.TimeType) else _formatted).call(site, [date, pattern], t.STRING)


@scalar(
    "from_unixtime",
    args={"timestamp": t.LONG, "format": optional(uniform(t.STRING), STANDARD_FORMAT)},
    returns=t.STRING,
    examples={"from_unixtime(1000000000, 'MMMM yyyy')": "September 2001"},
    gives_null=True,
    fails=_pattern_may_be_refused,
)
def from_unixtime(seconds: pa.Array, pattern: str, *, zone: str) -> pa.Array:
    """The time so many seconds after the start of 1970 in UTC, as text in the session's zone."""
    return print_timestamps(integers(seconds) * SECOND, pattern, zone)


@primitive("parse_timestamp", uniform=frozenset({1}), gives_null=unless_ansi, fails=True)
def parsed(col: pa.Array, pattern: str, *, lenient: bool, mode: Mode, zone: str, data_type: t.DataType) -> pa.Array:
    is_instant = data_type == t.TIMESTAMP
    micros, fits = parse_timestamps(col, pattern, zone if is_instant else None, in_spark_2=is_instant)
    if (lenient or mode is Mode.ANSI) and not fits.all():
        text = internal_values(col.slice(int(fits.argmin()), 1), t.STRING)[0]
        if lenient:
            raise unsupported(f"reading '{text}' in the pattern '{pattern}' leniently, under {TIME_PARSER_POLICY.key}")
        raise error("CANNOT_PARSE_TIMESTAMP", text=text, pattern=pattern)
    return from_numbers(micros, arrow_type(data_type), fits)


def _convert(site: CallSite, col: Expression, pattern: Expression | None, target: t.DataType, mode: Mode) -> Expression:
    if pattern is None:
        return cast_to(col, target, site, mode)
    moment_type = t.TIMESTAMP if target == t.DATE else target
    if isinstance(col.data_type, t.DatetimeType):
        # Between the two kinds of timestamp, Spark applies no zone here.
        moment = reinterpreted.call(
            site, [cast_to(col, t.TIMESTAMP, site) if col.data_type == t.DATE else col], moment_type
        )
    else:
        lenient = site.settings[TIME_PARSER_POLICY] == "LEGACY" and moment_type == t.TIMESTAMP
        moment = parsed.call(site, [cast_to(col, t.STRING, site), pattern], moment_type, lenient=lenient, mode=mode)
    converted = cast_to(moment, target, site)
    if isinstance(col.data_type, t.DatetimeType) and pattern.nullable:
        return CaseWhen((IsNull(pattern),), (Literal(None, target),), converted)
    return converted


def _declare(name: str, target: t.DataType | None, doc: str, examples: dict[str, object]) -> None:
    def build(site: CallSite, col: Expression, pattern: Expression | None = None) -> Expression:
        data_type = default_timestamp(site) if target is None else target
        if data_type != t.TIMESTAMP and isinstance(col.data_type, t.NumericType):
            col = cast_to(col, t.STRING, site)
        return _convert(site, col, pattern, data_type, Mode.TRY if name.startswith("try_") else site.mode)

    build.__doc__ = doc
    rewrite(name, args={"col": CONVERTIBLE, "format": optional(t.STRING)}, examples=examples)(build)


_declare(
    "to_date",
    t.DATE,
    "Reads a date in a pattern of Java's letters, or with no `format` as a cast does.",
    {"string(to_date('17/8/2024', 'd/M/yyyy'))": "2024-08-17"},
)
_declare(
    "to_timestamp",
    None,
    "Reads a timestamp in a pattern of Java's letters, or with no `format` as a cast does.",
    {"string(to_timestamp('17 Aug 24 7:05 PM', 'd MMM yy h:mm a'))": "2024-08-17 19:05:00"},
)
_declare(
    "to_timestamp_ltz",
    t.TIMESTAMP,
    "Like `to_timestamp`, but always gives an instant.",
    {"hour(to_timestamp_ltz('19', 'HH'))": 19},
)
_declare(
    "to_timestamp_ntz",
    t.TIMESTAMP_NTZ,
    "Like `to_timestamp`, but gives a wall-clock time and passes over any zone in the text.",
    {"hour(to_timestamp_ntz('19+09', 'HHX'))": 19},
)
_declare("try_to_date", t.DATE, "Like `to_date`, but text that does not fit gives NULL.", {"try_to_date('soon')": None})
_declare(
    "try_to_timestamp",
    None,
    "Like `to_timestamp`, but text that does not fit gives NULL.",
    {"try_to_timestamp('25', 'HH')": None},
)


@primitive("whole_seconds")
def whole_seconds(col: pa.Array) -> pa.Array:
    return from_numbers(truncated_division(integers(col), SECOND), pa.int64())


@rewrite(
    "to_unix_timestamp",
    args={"timestamp": MOMENT_OR_TEXT, "format": optional(TEXT, STANDARD_FORMAT)},
    examples={"to_unix_timestamp('1970-01-02 Z', 'yyyy-MM-dd X')": 86400},
)
def to_unix_timestamp(site: CallSite, timestamp: Expression, pattern: Expression) -> Expression:
    """The seconds since the start of 1970 in UTC. A string is read in the pattern `format`."""
    if timestamp.data_type in (t.STRING, t.DATE):
        timestamp = _convert(
            site, timestamp, pattern if timestamp.data_type == t.STRING else None, t.TIMESTAMP, site.mode
        )
    return whole_seconds.call(site, [timestamp], t.LONG)


@rewrite(
    "unix_timestamp",
    args={"timestamp": optional(MOMENT_OR_TEXT), "format": optional(TEXT)},
    examples={"unix_timestamp('1970-01-02 00:00:00')": 86400, "unix_timestamp() = unix_timestamp(now())": True},
    display=lambda args: f"unix_timestamp({', '.join([*args, *_UNIX_TIMESTAMP_DEFAULTS[len(args) :]])})",
)
def unix_timestamp(
    site: CallSite, timestamp: Expression | None = None, pattern: Expression = STANDARD_FORMAT
) -> Expression:
    """Like `to_unix_timestamp`. With no argument, it gives the second at which the query starts."""
    return to_unix_timestamp(site, current_timestamp(site) if timestamp is None else timestamp, pattern)
