"""The tables of the wide suite. The same scale always gives the same rows."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

ROWS_PER_SCALE = 10_000_000
_ROW_GROUP = 1 << 20  # pyarrow's default
_MONTH_MICROSECONDS = 30 * 86_400 * 10**6

_WORDS = pa.array(map("".join, itertools.product("bdfgklmnprst", "aeiou", ["n", "r", "st", "ll"], ["a", "et", "ing"])))
_SECTIONS = pa.array(["news", "shop", "video", "forum", "search", "maps", "help"])
_ENDINGS = pa.array(["com", "org", "net", "io", "de"])
_DEVICES = pa.array(["phone", "desktop", "tablet", "tv", "watch", "console"])
_COLOURS = pa.array(["red", "green", "blue", "black", "white"])

Columns = dict[str, Any]


def write_tables(folder: Path, scale: float) -> None:
    size = max(1000, round(scale * ROWS_PER_SCALE))
    tables: dict[str, tuple[int, Callable[[_Rows], Columns]]] = {
        "visits": (size, _visits),
        "users": (size // 5, _users),
        "measures": (size, _measures),
        "facts": (size, _facts),
        "small": (100, _dimension),
        "medium": (size // 100, _dimension),
        "big": (size, _dimension),
        "baskets": (size, _baskets),
    }
    for seed, (name, (count, columns)) in enumerate(tables.items()):
        random = np.random.default_rng(seed)
        groups = (
            pa.table(columns(_Rows(random, np.arange(start, min(start + _ROW_GROUP, count)), count, size)))
            for start in range(0, count, _ROW_GROUP)
        )
        first = next(groups)
        with pq.ParquetWriter(folder / f"{name}.parquet", first.schema) as writer:
            for group in itertools.chain([first], groups):
                writer.write_table(group)


class _Rows:
    """Draws columns for the rows `numbers` of a table of `total` rows. The big tables have `size` rows."""

    def __init__(self, random: np.random.Generator, numbers: np.ndarray, total: int, size: int) -> None:
        self.random, self.numbers, self.total, self.size = random, numbers, total, size

    def each_of(self, lengths: np.ndarray) -> _Rows:
        """The elements of a nested column."""
        return _Rows(self.random, np.repeat(self.numbers, lengths), self.total, self.size)

    def even(self, limit: int, dtype: type = np.int64) -> np.ndarray:
        return self.random.integers(0, limit, len(self.numbers), dtype)

    def skewed(self, limit: int, power: int = 4) -> np.ndarray:
        """Small numbers are the most common, the more so the higher the power."""
        return (self.random.random(len(self.numbers)) ** power * limit).astype(np.int64)

    def chance(self, share: float) -> np.ndarray:
        return self.random.random(len(self.numbers)) < share

    def amounts(self) -> np.ndarray:
        return self.even(100_000_000) / 1e6

    def shuffled(self) -> np.ndarray:
        """Each number below `total` once in the table, since the factor is a prime above it."""
        return self.numbers * 2_147_483_647 % self.total


def _scattered(numbers: np.ndarray) -> np.ndarray:
    """Maps numbers one to one onto the whole range of positive 64-bit integers."""
    return numbers * 0x5851F42D4C957F2D & (1 << 63) - 1


def _pick(choices: pa.Array, numbers: np.ndarray) -> pa.Array:
    return choices.take(numbers % len(choices))


def _text(*parts: Any) -> pa.Array:
    strings = [pa.array(part).cast(pa.string()) if isinstance(part, np.ndarray) else part for part in parts]
    return pc.binary_join_element_wise(*strings, "")


def _label(numbers: np.ndarray, digits: int) -> pa.Array:
    return _text("k", pc.utf8_lpad(_text(numbers), digits, "0"))


def _address(page: np.ndarray) -> pa.Array:
    mixed = _scattered(page) >> 16
    host = _text(_pick(_WORDS, mixed % 4999), mixed % 4999 % 7, ".", _pick(_ENDINGS, mixed % 4999))
    start = _pick(pa.array(["https://", "https://www.", "http://"]), mixed >> 8)
    path = _text(_pick(_SECTIONS, mixed >> 12), "/", _pick(_WORDS, mixed >> 16), "-", _pick(_WORDS, mixed >> 26))
    return _text(start, host, "/", path, pc.if_else(mixed % 3 == 0, "?item=", "/"), page)


def _visits(rows: _Rows) -> Columns:
    phrase = _scattered(rows.skewed(rows.size // 10)) >> 16
    words = _text(_pick(_WORDS, phrase), " ", _pick(_WORDS, phrase >> 12), " ", _pick(_WORDS, phrase >> 24))
    since_start = rows.numbers * (_MONTH_MICROSECONDS // rows.total) + rows.even(600 * 10**6)
    return {
        "visit_id": rows.numbers,
        "visited": np.datetime64("2024-03-01", "us") + since_start,
        "user_id": _scattered(np.where(rows.chance(0.1), 0, rows.skewed(rows.size // 5, 2))),  # a tenth is one robot
        "site_id": rows.skewed(5000).astype(np.int32),
        "region_id": rows.skewed(300, 3).astype(np.int32),
        "url": _address(rows.skewed(rows.size // 4)),
        "referrer": pc.if_else(rows.chance(0.6), None, _address(rows.skewed(rows.size // 10))),
        "phrase": pc.if_else(rows.chance(0.85), "", words),
        "device": _pick(_DEVICES, rows.skewed(len(_DEVICES), 3)),
        "campaign": np.where(rows.chance(0.95), 0, 1 + rows.skewed(40, 2)).astype(np.int16),
        "duration": pa.array(rows.skewed(60_000, 3), mask=rows.chance(0.2)),
        "bytes": 200 + rows.skewed(500_000, 2),
        "is_reload": rows.chance(0.07),
    }


def _users(rows: _Rows) -> Columns:
    return {
        "user_id": _scattered(rows.shuffled()),
        "country": _label(rows.skewed(60, 2), 2),
        "age": pa.array(16 + rows.even(70), mask=rows.chance(0.1)),
    }


def _measures(rows: _Rows) -> Columns:
    many, x = rows.size // 100, rows.amounts()
    return {
        "row_id": rows.numbers,
        "team": _label(rows.even(100), 3),
        "shift": _label(rows.even(100), 3),
        "sensor": _label(rows.even(many), 10),
        "line": rows.even(100, np.int32),
        "slot": rows.even(100, np.int32),
        "batch": rows.even(many, np.int32),
        "grade": 1 + rows.even(5),
        "units": 1 + rows.even(15),
        "x": x,
        "y": pa.array(x / 2 + rows.amounts(), mask=rows.chance(0.05)),
    }


def _facts(rows: _Rows) -> Columns:
    """A tenth of each key's values have no match."""
    medium, big = rows.even(rows.size // 90), rows.even(rows.size * 10 // 9)
    return {
        "small_id": rows.even(111, np.int32),
        "medium_id": medium.astype(np.int32),
        "big_id": big,
        "medium_code": _label(medium, 9),
        "big_code": _label(big, 9),
        "amount": rows.amounts(),
    }


def _dimension(rows: _Rows) -> Columns:
    keys = rows.shuffled()
    return {"id": keys, "code": _label(keys, 9), "kind": _label(rows.even(20), 2), "weight": rows.amounts()}


def _baskets(rows: _Rows) -> Columns:
    def offsets(lengths: np.ndarray) -> np.ndarray:
        return np.concatenate([[0], lengths.cumsum()]).astype(np.int32)

    item_counts, option_counts = rows.even(7), rows.even(4)
    options, option_starts = rows.each_of(option_counts), offsets(option_counts)
    # Keys that follow each other in the list of names, so that no map has one twice.
    keys = _pick(pa.array(["colour", "trim", "wrap", "ribbon"]), np.arange(option_starts[-1]))
    buyer = [_pick(_WORDS, rows.skewed(500, 2)), 16 + rows.even(70), rows.chance(0.2)]
    return {
        "basket_id": rows.numbers,
        "buyer": pa.StructArray.from_arrays(buyer, ["city", "age", "is_member"], mask=pa.array(rows.chance(0.03))),
        "items": pa.ListArray.from_arrays(offsets(item_counts), rows.each_of(item_counts).skewed(50_000, 3)),
        "extras": pa.MapArray.from_arrays(option_starts, keys, _pick(_COLOURS, options.skewed(len(_COLOURS), 2))),
    }
