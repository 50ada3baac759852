"""Shares work out among the partitions of a scan."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

T = TypeVar("T")

_LEAST_PARTITION_ROWS = 1 << 14


def balanced_runs(items: Sequence[T], weights: Sequence[float], count: int) -> list[list[T]]:
    """At most `count` runs of neighbours that weigh about the same. There is always one, and no other is empty."""
    runs: list[list[T]] = [[] for _ in range(count)]
    share, before = (sum(weights) or 1) / count, 0.0
    for item, weight in zip(items, weights):
        runs[min(count - 1, int((before + weight / 2) / share))].append(item)
        before += weight
    return [run for run in runs if run] or [[]]


def row_edges(rows: int, cores: int, count: int | None = None) -> list[int]:
    """Where `count` equal runs of rows in memory start, and where the last ends. By default, one run for each core."""
    count = count or max(1, min(cores, rows // _LEAST_PARTITION_ROWS))
    return [rows * number // count for number in range(count + 1)]
