"""What a query may ask of the file that a row came from. A scan gives these as columns, but only on demand."""

from __future__ import annotations

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Unfoldable
from sparksql.catalyst.tree import derived

METADATA = "_metadata"
# The places of a relation's hidden fields.
METADATA_PLACE, NAME_PLACE, START_PLACE, LENGTH_PLACE = range(4)


class FileFact(Unfoldable):
    """A hidden column, until the analyzer has brought it up from its scan.

    `anchor` is the id of the scan's first column. Without one, each row has it from whichever scan gave the row.
    """

    name: str
    place: int
    data_type: t.DataType
    anchor: int | None = None
    is_padded: bool = False  # by an outer join

    @derived
    def nullable(self) -> bool:
        return self.is_padded
