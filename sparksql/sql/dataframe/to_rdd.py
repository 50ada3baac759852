"""Methods that hand the rows to the user's Python, on worker processes."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from sparksql.sql.dataframe.base import Frame
from sparksql.sql.row import Row

if TYPE_CHECKING:
    from sparksql.rdd import RDD


class RddMethods(Frame):
    @cached_property
    def rdd(self) -> RDD[Row]:
        """The query runs once for each partition, when an action on the RDD first needs it."""
        from sparksql.sql.rdd_bridge import rdd_of

        return rdd_of(self)

    def foreach(self, f: Callable[[Row], object]) -> None:
        self.rdd.foreach(f)

    def foreachPartition(self, f: Callable[[Iterator[Row]], object]) -> None:
        self.rdd.foreachPartition(f)
