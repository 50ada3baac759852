"""Compares an engine's answer to a query with Spark's."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple

Row = tuple[Any, ...]

_FLOAT_TOLERANCE = 1e-9
_PEER_RELATIVE_TOLERANCE = 1e-6
_PEER_ABSOLUTE_TOLERANCE = 0.01  # some peers round quotients of decimals to two places


class Answer(NamedTuple):
    rows: list[Row]
    columns: Sequence[tuple[str, str]] = ()  # name and Spark type, if the engine has Spark's types


def difference(actual: Answer, spark: Answer, sql: str, exact: bool) -> str | None:
    """What is wrong with `actual`, if anything. `exact` asks for Spark's names, types and decimals."""
    if exact and actual.columns != spark.columns:
        ours, theirs = next(pair for pair in itertools.zip_longest(actual.columns, spark.columns) if len(set(pair)) > 1)
        return f"the column {ours}, where Spark has {theirs}"
    if len(actual.rows) != len(spark.rows):
        return f"{len(actual.rows)} rows, where Spark has {len(spark.rows)}"
    if actual.rows and len(actual.rows[0]) != len(spark.columns):
        return f"{len(actual.rows[0])} columns, where Spark has {len(spark.columns)}"
    if all(_same(*pair, exact) for pair in zip(actual.rows, spark.rows)):
        return None

    # Rows that tie under ORDER BY may come in any order.
    keys = _sort_keys(sql, [name for name, _ in spark.columns])
    sure = _rows_sure_to_be_kept(spark.rows, keys, sql)
    for row, expected in zip(*[_in_standard_order(answer.rows[:sure], spark) for answer in (actual, spark)]):
        if not _same(row, expected, exact):
            return f"the row {row}, where Spark has {expected}"
    for number, (row, expected) in enumerate(zip(actual.rows, spark.rows), start=1):
        if not _same([row[key] for key in keys], [expected[key] for key in keys], exact):
            return f"Spark's rows in another order, from row {number} on"
    return None


def _rows_sure_to_be_kept(rows: list[Row], keys: list[int], sql: str) -> int:
    """A LIMIT that is reached may keep any of the rows that tie with the last one, so only their keys are known."""
    limit = re.search(r"(?i)\blimit\s+(\d+)\s*$", sql)
    if not keys or limit is None or int(limit[1]) != len(rows):
        return len(rows)
    return next(place for place, row in enumerate(rows) if all(row[key] == rows[-1][key] for key in keys))


def _same(row: Sequence[Any], expected: Sequence[Any], exact: bool) -> bool:
    return all(_same_value(*pair, exact) for pair in zip(row, expected))


def _same_value(value: Any, expected: Any, exact: bool) -> bool:
    if exact and type(value) is not type(expected):
        return False
    if value == expected:
        return True
    if exact:
        return isinstance(expected, float) and math.isclose(value, expected, rel_tol=_FLOAT_TOLERANCE)
    return (
        isinstance(expected, float | Decimal)
        and isinstance(value, int | float | Decimal)
        and math.isclose(value, expected, rel_tol=_PEER_RELATIVE_TOLERANCE, abs_tol=_PEER_ABSOLUTE_TOLERANCE)
    )


def _in_standard_order(rows: list[Row], spark: Answer) -> list[Row]:
    """Fractions come last in the sort key, since engines round them differently."""
    fractional = [data_type.startswith(("decimal", "double", "float")) for _, data_type in spark.columns]
    places = sorted(range(len(fractional)), key=fractional.__getitem__)
    return sorted(rows, key=lambda row: [(row[place] is not None, row[place]) for place in places])


def _sort_keys(sql: str, names: list[str]) -> list[int]:
    """The columns of the closing ORDER BY. If it sorts by anything but columns of the result, all of them."""
    *before, closing = re.split(r"(?i)\border\s+by\b", sql)
    if not before or closing.count(")") > closing.count("("):
        return []
    keys = [re.sub(r"(?is)\s(asc|desc|nulls|limit)\b.*", "", key).strip() for key in closing.split(",")]
    keys = [_output_name(key, sql, names) for key in keys]
    return [names.index(key) for key in keys] if set(keys) <= set(names) else list(range(len(names)))


def _output_name(key: str, sql: str, names: list[str]) -> str:
    """The result may have a sort key without its qualifier, or under an alias."""
    aliases = re.findall(rf"(?i)\b{re.escape(key)}\s+(?:as\s+)?(\w+)", sql)
    return next((name for name in (key, *aliases, key.rpartition(".")[2]) if name in names), key)
