"""The statistics that a log keeps of each file. They are JSON, so some are rounded or cut."""

from __future__ import annotations

import datetime
import json
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.columnar.types import conform
from sparksql.columnar.values import EXACT, internal_values
from sparksql.sources.parquet.footer import Footer
from sparksql.sources.parquet.statistics import bounds
from sparksql.sources.pruning import Bounds

_EXACT_DIGITS = 15  # some writers and readers take a decimal through a double
_INDEXED_COLUMNS = 32
_LONGEST_STRING = 64
_EPOCH = datetime.datetime(1970, 1, 1)


def _has_bounds(data_type: t.DataType) -> bool:
    """Floats have none, since writers disagree about NaN."""
    if isinstance(data_type, t.DecimalType):
        return data_type.precision <= _EXACT_DIGITS
    return isinstance(data_type, t.IntegralType | t.DatetimeType) or data_type == t.STRING


def logged_bounds(
    data_type: t.DataType,
    rows: Sequence[int | None],
    nulls: pa.Array | None,
    lows: pa.Array | None,
    highs: pa.Array | None,
) -> list[Bounds] | None:
    if nulls is None or not pa.types.is_integer(nulls.type):
        return None
    ranges: list[tuple[Any, Any]] = [(None, None)] * len(rows)
    if lows is not None and highs is not None and _has_bounds(data_type):
        pairs = zip(*[internal_values(conform(side, data_type), data_type) for side in (lows, highs)])
        ranges = [(None, None) if None in pair else _widened(data_type, *pair) for pair in pairs]
    return [
        Bounds(-1) if count is None else Bounds(count, missing, *pair)
        for count, missing, pair in zip(rows, nulls.to_pylist(), ranges)
    ]


def _widened(data_type: t.DataType, low: Any, high: Any) -> tuple[Any, Any]:
    if isinstance(data_type, t.DecimalType):
        return int(EXACT.scaleb(low, data_type.scale)) - 1, int(EXACT.scaleb(high, data_type.scale)) + 1
    if data_type == t.STRING:  # it may be a prefix
        return low.encode(), high.encode() + b"\xff"
    return (low - 999, high + 999) if data_type in (t.TIMESTAMP, t.TIMESTAMP_NTZ) else (low, high)


def statistics_text(footer: Footer, fields: Sequence[t.StructField]) -> str:
    """Of a file that we wrote, with these columns."""
    lows, highs, nulls = {}, {}, {}
    for position, field in enumerate(fields[:_INDEXED_COLUMNS]):
        groups, data_type = bounds(footer, position), t.without_lengths(field.dataType)
        if groups is None or any(group.nulls is None for group in groups):
            continue
        nulls[field.name] = sum(group.nulls or 0 for group in groups)
        filled = [group for group in groups if group.nulls != group.rows]
        if filled and _has_bounds(data_type) and all(group.low is not None for group in filled):
            low = _json_value(min(group.low for group in filled), data_type)
            high = _json_value(max(group.high for group in filled), data_type)
            if low is not None and high is not None:
                lows[field.name], highs[field.name] = low, high
    return json.dumps({"numRecords": footer.rows, "minValues": lows, "maxValues": highs, "nullCount": nulls})


def _json_value(bound: Any, data_type: t.DataType) -> Any:
    try:
        if data_type == t.STRING:
            return bound.decode() if len(bound) <= _LONGEST_STRING else None
        if data_type == t.DATE:
            return (_EPOCH + datetime.timedelta(bound)).date().isoformat()
        if isinstance(data_type, t.DatetimeType):
            text = (_EPOCH + datetime.timedelta(microseconds=bound)).isoformat("T", "microseconds")
            return text + "Z" * (data_type == t.TIMESTAMP)
    except (OverflowError, UnicodeDecodeError):
        return None
    return float(EXACT.scaleb(bound, -data_type.scale)) if isinstance(data_type, t.DecimalType) else bound
