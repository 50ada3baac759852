"""What planning knows of stored data. `sparksql.sources` supplies it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, runtime_checkable

from sparksql.catalyst.types import DataType, StructField, StructType

if TYPE_CHECKING:
    from sparksql.catalyst.plans import Scan


class ColumnStatistics(NamedTuple):
    """Estimates for one column; None is unknown. Bounds are in `Literal`'s internal form."""

    minimum: Any = None
    maximum: Any = None
    distinct: float | None = None
    null_share: float | None = None
    width: float | None = None  # average bytes of a value
    is_clustered: bool = False  # most values lie in few of the parts that a scan can skip
    is_guessed: bool = False  # nothing that was measured stands behind `distinct`


class Statistics(NamedTuple):
    """Estimates that steer choices between equivalent plans. No result may depend on them."""

    rows: float
    columns: Mapping[int, ColumnStatistics]  # by column id; any may be missing


class Relation(Protocol):
    """Rows that a `Scan` reads. Two relations that are equal hold the same rows."""

    @property
    def schema(self) -> StructType: ...

    @property
    def is_columnar(self) -> bool:
        """Whether, for now, two scans of a column each cost about as much as one of both."""

    def describe(self) -> str:
        """A few words for plans, such as the format and the path."""

    def statistics(self, scan: Scan) -> Statistics:
        """For the scan's columns. Filters serve only to leave out partition folders."""


@runtime_checkable
class FileRelation(Relation, Protocol):
    """Rows of files."""

    @property
    def hidden_fields(self) -> Sequence[StructField]:
        """Further columns, whose ordinals follow those of the schema. See `sparksql.catalyst.file_facts`."""

    def can_narrow(self, ordinal: int) -> bool:
        """Whether it saves work to read only some fields of the structs in this column."""

    def narrowed(self, types: Mapping[int, DataType]) -> FileRelation:
        """The same rows, with fewer fields in the columns at these ordinals."""


def hidden_fields(relation: Relation) -> Sequence[StructField]:
    return relation.hidden_fields if isinstance(relation, FileRelation) else ()
