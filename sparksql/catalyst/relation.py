"""What planning knows of stored data. `sparksql.sources` supplies it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from sparksql.catalyst.types import StructType

if TYPE_CHECKING:
    from sparksql.catalyst.plans import Scan


class ColumnStatistics(NamedTuple):
    """Estimates for one column; None is unknown. Bounds are in `Literal`'s internal form."""

    minimum: Any = None
    maximum: Any = None
    distinct: float | None = None
    null_share: float | None = None
    width: float | None = None  # average bytes of a value


class Statistics(NamedTuple):
    """Estimates that steer choices between equivalent plans. No result may depend on them."""

    rows: float
    columns: Mapping[int, ColumnStatistics]  # by column id; any may be missing


class Relation(Protocol):
    """Rows that a `Scan` reads. Two relations that are equal hold the same rows."""

    @property
    def schema(self) -> StructType: ...

    def describe(self) -> str:
        """A few words for plans, such as the format and the path."""

    def statistics(self, scan: Scan) -> Statistics:
        """For the scan's columns. Filters serve only to leave out partition folders."""
