"""Methods that run the query."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator
from typing import TYPE_CHECKING, Any, overload

import pyarrow as pa

from sparksql.catalyst.plans import Limit, LogicalPlan, Project
from sparksql.catalyst.unresolved import Star, UnresolvedFunction, UnresolvedLimit
from sparksql.columnar.arrays import plain_batch
from sparksql.core.remote import portable
from sparksql.errors import error
from sparksql.sql.arguments import expect, illegal, whole_number
from sparksql.sql.column import value_of
from sparksql.sql.conversion.frames import to_pandas
from sparksql.sql.conversion.to_python import table_rows
from sparksql.sql.dataframe.base import Frame
from sparksql.sql.row import Row

if TYPE_CHECKING:
    import pandas as pd

_EXPLAIN_MODES = ("simple", "extended", "formatted", "cost", "codegen", "rdd", "analyze")


class Actions(Frame):
    def _table(self, plan: LogicalPlan | None = None) -> pa.Table:
        with self._execution(plan) as query:
            return query.to_table()

    def collect(self) -> list[Row]:
        with self._execution() as query:
            return table_rows(query.to_table(for_objects=True), self._plan.schema)

    def toArrow(self) -> pa.Table:
        return self._table()

    def __arrow_c_stream__(self, requested_schema: object = None) -> Any:
        return self.toArrow().__arrow_c_stream__(requested_schema)

    def toPandas(self) -> pd.DataFrame:
        return to_pandas(self._table(), self._plan.schema, self._session._settings)

    def toLocalIterator(self, prefetchPartitions: bool = False) -> Iterator[Row]:
        """Gives the rows while holding only one partition at a time."""
        schema = self._plan.schema
        data_types = [field.dataType for field in schema]
        with self._execution() as query:
            for partition in range(query.rdd.num_partitions):
                [batches] = query.run(lambda found, _: list(found), [partition])
                for batch in batches:
                    yield from table_rows(plain_batch(batch, data_types), schema)

    def count(self) -> int:
        counted = self._select([UnresolvedFunction("count", (Star(),))])
        return self._table(counted._plan).column(0).to_pylist()[0]

    def isEmpty(self) -> bool:
        return self._table(Limit(1, Project((), self._plan))).num_rows == 0

    def take(self, num: int) -> list[Row]:
        num = whole_number("num", num)
        limited = self._derive(UnresolvedLimit(value_of(num), None, self._leaf))
        return table_rows(self._table(limited._plan), self._plan.schema)

    def tail(self, num: int) -> list[Row]:
        num = max(0, whole_number("num", num))

        @portable
        def last_rows(batches: Iterator[pa.RecordBatch], _: object) -> list[pa.RecordBatch]:
            kept: list[pa.RecordBatch] = []
            for batch in batches:
                kept = _last([*kept, batch], num)
            return kept

        schema = self._plan.schema
        with self._execution() as query:
            batches = _last([batch for kept in query.run(last_rows) for batch in kept], num)
        data_types = [field.dataType for field in schema]
        return [row for batch in batches for row in table_rows(plain_batch(batch, data_types), schema)]

    @overload
    def head(self) -> Row | None: ...
    @overload
    def head(self, n: int) -> list[Row]: ...
    def head(self, n: int | None = None) -> Row | list[Row] | None:
        """The first `n` rows; with no argument, the first row or None."""
        return self.first() if n is None else self.take(n)

    def first(self) -> Row | None:
        return next(iter(self.take(1)), None)

    def explain(self, extended: bool | str | None = None, mode: str | None = None) -> None:
        """Prints the physical plan. `extended` adds the logical plans, `cost` estimates, and `rdd` the stages."""
        if extended is not None and mode is not None:
            raise error("CANNOT_SET_TOGETHER", one="`extended`", other="`mode`")
        chosen = (mode if extended is None else extended) or "simple"
        expect("mode", chosen, bool, str)
        print(self._explanation(chosen.lower() if isinstance(chosen, str) else "extended"))

    def _explanation(self, mode: str) -> str:
        if mode not in _EXPLAIN_MODES:
            raise illegal("mode", mode, ", ".join(_EXPLAIN_MODES))
        return self._query().explain(mode, self._parsed)

    def scanMetrics(self) -> list[Counter[Hashable]]:
        """For each scan of this DataFrame's last action, the files, row groups and bytes it read and skipped."""
        return self._scan_metrics


def _last(batches: list[pa.RecordBatch], count: int) -> list[pa.RecordBatch]:
    kept = []
    for batch in reversed(batches):
        if taken := min(count, batch.num_rows):
            kept.append(batch.slice(batch.num_rows - taken, taken))
            count -= taken
    return kept[::-1]
