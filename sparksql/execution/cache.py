"""Which queries are cached, and the swap of their plans for scans of the cached rows."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from sparksql.catalog.names import Name
from sparksql.catalog.table_source import tables_in
from sparksql.catalyst.expressions import Expression
from sparksql.catalyst.ids import canonical, shapes_of
from sparksql.catalyst.plans import LogicalPlan, Project, Repartition, Scan, Sort, SubqueryAlias
from sparksql.catalyst.relation import Statistics
from sparksql.catalyst.subqueries import Subquery
from sparksql.catalyst.tree import Done
from sparksql.core.rdd import BaseRDD
from sparksql.core.runtime import Runtime
from sparksql.errors import PySparkException
from sparksql.execution.slicing import has_local_leaves, sliced
from sparksql.settings import Settings
from sparksql.sources.base import ChangingSource, check_access, relations_in

if TYPE_CHECKING:
    from sparksql.execution.query import QueryExecution
    from sparksql.sources.cached import CachedSource


def _unaliased(plan: LogicalPlan) -> LogicalPlan:
    while isinstance(plan, SubqueryAlias):
        plan = plan.child
    return plan


class _Entry:
    def __init__(self, plan: LogicalPlan, settings: Settings, name: str) -> None:
        self.plan, self.settings, self.name = _unaliased(plan), settings, name
        self.shape = shapes_of(plan)[id(plan)]
        self.source: CachedSource

    @cached_property
    def _key(self) -> LogicalPlan:
        return canonical(self.plan)

    def matches(self, node: LogicalPlan) -> bool:
        own = self.plan
        if node is own:
            return True
        if isinstance(node, Scan) and isinstance(own, Scan) and not (node.filters or own.filters):
            return (node.relation, node.ordinals, node.limit) == (own.relation, own.ordinals, own.limit)
        same_types = [column.data_type for column in node.output] == [column.data_type for column in own.output]
        return same_types and canonical(node) == self._key


class CacheManager:
    """Takes analyzed plans in which nothing has been swapped."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._entries: Sequence[_Entry] = ()  # replaced whole, so that readers need no lock
        self._lock = threading.Lock()

    def cache(self, plan: LogicalPlan, settings: Settings, name: str | None = None, eager: bool = False) -> None:
        """Unless `eager`, the rows are computed when a query first needs them."""
        with self._lock:
            known = self._find(plan)
            entry = known or _Entry(plan, settings, name or "query")
            if not known:
                entry.source = self._new_source(entry.plan, settings, entry.name)
                self._entries = (*self._entries, entry)
        if eager:
            try:
                entry.source.materialise()
            except BaseException:
                self._remove([] if known else [entry])
                raise

    def uncache(self, plan: LogicalPlan) -> None:
        if entry := self._find(plan):
            self._remove([entry])

    def uncache_table(self, name: Name) -> None:
        """Removes every query that reads a table."""
        self._remove([e for e in self._entries if any(each.table.name == name for each in tables_in(e.plan))])

    def is_cached(self, plan: LogicalPlan) -> bool:
        return self._find(plan) is not None

    def clear(self) -> None:
        self._remove(self._entries)

    def use_cached(self, plan: LogicalPlan) -> LogicalPlan:
        """The plan with scans of cached rows in the place of the largest parts that are cached."""
        entries = self._entries
        return _Swap(entries).plan(plan) if entries else plan

    def refresh_path(self, path: str) -> None:
        """Makes cached queries that read anything at, in or around the path read it again."""
        if not self._entries:
            return
        from sparksql.sources.files import FileSource
        from sparksql.storage.paths import resolve

        path = resolve(path)
        for entry in self._entries:
            stale = [s for s in relations_in(entry.plan) if isinstance(s, FileSource) and s.index.reads(path)]
            try:
                for source in stale:
                    source.refresh()
            except PySparkException:  # its files are gone, which the next query will report
                self._remove([entry])
                continue
            if stale or any(isinstance(s, ChangingSource) and s.lies_at(path) for s in relations_in(entry.plan)):
                old, entry.source = entry.source, self._new_source(entry.plan, entry.settings, entry.name)
                old.release()

    def _find(self, plan: LogicalPlan) -> _Entry | None:
        if not self._entries:
            return None
        shape = shapes_of(plan)[id(plan)]
        return next((e for e in self._entries if e.shape == shape and e.matches(_unaliased(plan))), None)

    def _remove(self, removed: Sequence[_Entry]) -> None:
        with self._lock:
            self._entries = tuple(entry for entry in self._entries if entry not in removed)
        for entry in removed:
            entry.source.release()

    def _new_source(self, plan: LogicalPlan, settings: Settings, name: str) -> CachedSource:
        from sparksql.catalyst.optimizer import Estimator
        from sparksql.execution.query import QueryExecution
        from sparksql.sources.cached import CachedSource

        def query() -> QueryExecution:
            # Parts of the plan may be cached too. Only the whole must not be read from itself.
            others = [entry for entry in self._entries if not entry.matches(plan)]
            swapped = _Swap(others).plan(plan)
            return QueryExecution(sliced(swapped, settings, self._runtime.parallelism), self._runtime, settings)

        def compute() -> BaseRDD[pa.RecordBatch]:
            return query().rdd

        def estimate() -> Statistics:
            optimized, estimator = query().optimized, Estimator()
            columns = {place: estimator.column(optimized, column.id) for place, column in enumerate(optimized.output)}
            return Statistics(estimator.rows(optimized), columns)

        is_laid_out = plan.contains(Repartition) or not all(sort.is_global for sort in plan.find_all(Sort))
        is_laid_out |= has_local_leaves(plan)  # or a seeded sample would change once its input is cached
        return CachedSource(name, plan.schema, self._runtime, compute, estimate, keep_partitions=is_laid_out)


class _Swap:
    def __init__(self, entries: Sequence[_Entry]) -> None:
        self._by_shape: dict[int, list[_Entry]] = {}
        for entry in entries:
            self._by_shape.setdefault(entry.shape, []).append(entry)

    def plan(self, plan: LogicalPlan) -> LogicalPlan:
        shapes = shapes_of(plan)

        def swap(node: LogicalPlan) -> Any:
            if not isinstance(node, SubqueryAlias):
                for entry in self._by_shape.get(shapes[id(node)], ()):
                    if entry.matches(node):
                        check_access(entry.plan)
                        return Done(_scan_for(node, entry.source))
            return node.map_expressions(self._expression) if node.kinds & Subquery.kind else node

        return plan.rewrite(down=swap)

    def _expression(self, expression: Expression) -> Expression:
        def swap(node: Expression) -> Expression:
            return node.replace(plan=self.plan(node.plan)) if isinstance(node, Subquery) else node

        return expression.rewrite(up=swap, needs=Subquery.kind)


def _scan_for(plan: LogicalPlan, source: CachedSource) -> LogicalPlan:
    """With the plan's own columns. A scan defines each id once, though a plan may give one twice."""
    output = plan.output
    ordinals = tuple(sorted({column.id: ordinal for ordinal, column in enumerate(output)}.values()))
    scan = Scan(source, tuple([output[ordinal] for ordinal in ordinals]), ordinals)
    return scan if len(ordinals) == len(output) else Project(output, scan)
