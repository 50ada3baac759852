"""The fields of dates and timestamps."""

from __future__ import annotations

from collections.abc import Callable

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.coercion import cast_to
from sparksql.catalyst.expressions import Expression, Literal
from sparksql.catalyst.function import CallSite
from sparksql.errors import error
from sparksql.functions.entries import ENTRIES, rewrite, scalar
from sparksql.functions.families.datetimes import calendar
from sparksql.functions.signature import ANY
from sparksql.functions.vectors import Integers, integers, present, result


def _field(col: pa.Array, compute: Callable[[Integers], Integers]) -> pa.Array:
    return result(compute(integers(col)), pa.int32(), present(col))


@scalar("year", args={"col": t.DATE}, returns=t.INT, examples={"year(DATE '2024-08-17')": 2024})
def year(col: pa.Array) -> pa.Array:
    """The year."""
    return _field(col, lambda days: calendar.civil(days).year)


@scalar("quarter", args={"col": t.DATE}, returns=t.INT, examples={"quarter(DATE '2024-08-17')": 3})
def quarter(col: pa.Array) -> pa.Array:
    """The quarter of the year, from 1 to 4."""
    return _field(col, lambda days: (calendar.civil(days).month + 2) // 3)


@scalar("month", args={"col": t.DATE}, returns=t.INT, examples={"month(DATE '2024-08-17')": 8})
def month(col: pa.Array) -> pa.Array:
    """The month, from 1 to 12."""
    return _field(col, lambda days: calendar.civil(days).month)


@scalar("day dayofmonth", args={"col": t.DATE}, returns=t.INT, examples={"day(DATE '2024-08-17')": 17})
def day(col: pa.Array) -> pa.Array:
    """The day of the month."""
    return _field(col, lambda days: calendar.civil(days).day)


@rewrite(
    "extract",
    args={"field": ANY, "source": ANY},
    display=lambda args: f"extract({' FROM '.join(args)})",
    examples={"extract(YEAR FROM DATE '2024-08-17')": 2024},
)
def extract(site: CallSite, field: Expression, source: Expression) -> Expression:
    """A field of a date."""
    if not isinstance(field, Literal) or str(field.value).lower() not in ("year", "quarter", "month", "day"):
        raise error("INVALID_EXTRACT_FIELD", at=site.origin, field=field, type=source.data_type.sql)
    return ENTRIES[field.value.lower()].build(site, cast_to(source, t.DATE, site))
