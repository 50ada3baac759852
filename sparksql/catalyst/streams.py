"""The nodes that only a stream's plan has. Each micro-batch replaces them, so the optimizer never sees one."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sparksql.catalyst.expressions import Attribute
from sparksql.catalyst.plans import LogicalPlan, Scan


class StreamScan(Scan):
    """Reads rows that keep arriving."""


class StreamStep(LogicalPlan):
    """Has the columns of its input, which it names only by resolved attributes."""


class Watermark(StreamStep):
    """Promises that a row's `column` lags at most `delay` milliseconds behind the greatest so far."""

    column: Attribute
    delay: int
    number: int  # the same for its copies, as on both sides of a self-join, which share one watermark
    child: LogicalPlan


class Deduplicate(StreamStep):
    """Gives the first row for each value of the keys."""

    keys: tuple[Attribute, ...]
    child: LogicalPlan
    within_watermark: bool = False  # a key is forgotten once the watermark's delay has passed


class Measured(StreamStep):
    """Passes all rows on. `measure` turns the DataFrame of a micro-batch into one row of metrics."""

    name: str
    measure: Callable[[Any], Any]
    child: LogicalPlan


def is_streaming(plan: LogicalPlan) -> bool:
    return bool(plan.kinds & StreamScan.kind)
