"""Timestamps rounded down to steps of any length."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.coercion import cast_to
from sparksql.catalyst.expressions import Expression, Literal
from sparksql.catalyst.function import CallSite
from sparksql.columnar.values import from_numbers
from sparksql.errors import error
from sparksql.functions.arguments import constant
from sparksql.functions.entries import TypedTitle, primitive, rewrite
from sparksql.functions.families.datetimes.calendar import DAY
from sparksql.functions.families.datetimes.shifts import moved
from sparksql.functions.signature import TypeClass, optional, unexpected_type
from sparksql.functions.vectors import Integers, integers

_AVERAGE_MONTH = DAY * 146_097 // 4800
_SIZE = TypeClass("an interval", lambda found: isinstance(found, t.AnsiIntervalType), for_null=t.DayTimeIntervalType())
_TIMESTAMP = TypeClass("a timestamp", (t.TIMESTAMP, t.TIMESTAMP_NTZ).__contains__, for_null=t.TIMESTAMP)


@primitive("time_bucket", uniform=frozenset({0}), fails=True)
def _bucket_starts(
    size: int, moments: pa.Array, origins: pa.Array, *, by_months: bool, zone: str, data_type: t.DataType
) -> pa.Array:
    """Months and days differ in length, so the first guess of a bucket's number may be one too high or too low."""
    micros = integers(moments)
    guesses = (micros - integers(origins)) // min(size * (_AVERAGE_MONTH if by_months else 1), (1 << 63) - 1)
    if not by_months and size < DAY:
        return from_numbers(integers(origins) + guesses * size, moments.type)

    def start(numbers: Integers) -> Integers:
        return integers(moved(origins, numbers * size, by_months, data_type, zone))

    guessed = start(guesses)
    neighbour = start(guesses + np.where(guessed > micros, -1, 1))
    return from_numbers(np.where(neighbour <= micros, neighbour, guessed), moments.type)


def _title(args: Sequence[str], types: Sequence[t.DataType]) -> str:
    origin = f"{'TIMESTAMP_NTZ' if t.TIMESTAMP_NTZ in types else 'TIMESTAMP'} '1970-01-01 00:00:00'"
    return f"time_bucket({', '.join([*args, origin][:3])})"


@rewrite(
    "time_bucket",
    args={"bucket_size": _SIZE, "ts": _TIMESTAMP, "origin": optional(_TIMESTAMP)},
    display=TypedTitle(_title),
    examples={"string(time_bucket(INTERVAL 15 MINUTES, TIMESTAMP '2024-08-17 19:22'))": "2024-08-17 19:15:00"},
)
def time_bucket(site: CallSite, size: Expression, ts: Expression, origin: Expression | None = None) -> Expression:
    """The start of the bucket that holds `ts`. Buckets are counted from `origin`, by default the start of 1970."""
    if (length := constant("time_bucket", "bucketSize", size, site)) is not None and length <= 0:
        raise error("DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE", at=site.origin, name="size", range="above 0", value=length)
    if origin is None:
        origin = cast_to(Literal(0, t.TIMESTAMP_NTZ), ts.data_type, site)
    elif constant("time_bucket", "origin", origin, site) is None or (isinstance(ts, Literal) and ts.value is None):
        return Literal(None, ts.data_type)
    if origin.data_type != ts.data_type:
        raise unexpected_type("time_bucket", 2, origin, ts.data_type.sql, site)
    by_months = isinstance(size.data_type, t.YearMonthIntervalType)
    return _bucket_starts.call(site, [size, ts, origin], ts.data_type, by_months=by_months)
