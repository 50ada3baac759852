"""Methods that hand the rows to the user's Python, on worker processes."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from sparksql.catalyst.unresolved import Star
from sparksql.execution.slicing import sliced
from sparksql.lazy import cached_property
from sparksql.sql.column import Column, call
from sparksql.sql.dataframe.base import Frame
from sparksql.sql.row import Row

if TYPE_CHECKING:
    from sparksql.rdd import RDD


class RddMethods(Frame):
    @cached_property
    def rdd(self) -> RDD[Row]:
        """The query runs once for each partition, when an action on the RDD first needs it."""
        from sparksql.sql.rdd_bridge import rdd_of

        self._refuse_stream("become an RDD")
        application = self._session._application
        plan = sliced(
            application.cache.use_cached(self._plan), self._session._settings, application.runtime.parallelism
        )
        return rdd_of(Frame(self._session, plan))

    def toJSON(self, use_unicode: bool = True) -> RDD[str]:
        """Each row as one JSON object, without its NULL fields."""
        text = call("to_json", call("struct", Column(Star())))
        lines = self._select([(text if use_unicode else text.cast("binary"))._expression])
        return lines.rdd.map(operator.itemgetter(0))

    def foreach(self, f: Callable[[Row], object]) -> None:
        self.rdd.foreach(f)

    def foreachPartition(self, f: Callable[[Iterator[Row]], object]) -> None:
        self.rdd.foreachPartition(f)
