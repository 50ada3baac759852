"""One query on its way from an analyzed plan to batches."""

from __future__ import annotations

import math
import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import nullcontext
from typing import TypeVar

import pyarrow as pa

from sparksql.catalog.table_source import open_tables
from sparksql.catalyst.display import plan_line, plan_text
from sparksql.catalyst.optimizer import Estimator, optimize
from sparksql.catalyst.plans import Join, LogicalPlan
from sparksql.catalyst.recursion import Recursion
from sparksql.columnar.arrays import arrow_type
from sparksql.core.lineage import describe_stages
from sparksql.core.rdd import BaseRDD
from sparksql.core.remote import portable
from sparksql.core.runtime import Runtime
from sparksql.core.task import TaskContext
from sparksql.errors import error
from sparksql.execution.batches import plain_batches
from sparksql.execution.join_reduction import with_reduced_aggregates
from sparksql.execution.join_skipping import with_join_keys_in_scans
from sparksql.execution.numbered_keys import with_numbered_keys
from sparksql.execution.observing import unobserved
from sparksql.execution.physical import Batches, ExecutionContext, PhysicalPlan, physical_text
from sparksql.execution.planner import plan_physical
from sparksql.execution.profile import OperatorProfile, counted, profile_of, profile_text
from sparksql.execution.recursion import Recursions
from sparksql.execution.reuse import find_rereads
from sparksql.execution.slicing import may_adapt, sliced_if_visible, steadied
from sparksql.execution.small_sides import SmallSides
from sparksql.functions.families.environment import fix_query_time
from sparksql.functions.registry import BUILT_IN
from sparksql.lazy import cached_property
from sparksql.settings import Settings, core, execution

T = TypeVar("T")

_BYTES_PER_OBJECT = 48


class QueryExecution:
    """Each phase is computed on first use. Make a new one for each action, so that it sees current data."""

    def __init__(self, analyzed: LogicalPlan, runtime: Runtime, settings: Settings, text: str | None = None) -> None:
        self._measures: list[Callable[[], None]] = []
        self.analyzed, self.text = unobserved(analyzed, self._measures), text
        self.job_properties: dict[str, str] = {}
        self.context = ExecutionContext(runtime, settings)
        self._estimator = Estimator()
        self._is_settled = False

    @cached_property
    def optimized(self) -> LogicalPlan:
        plan = open_tables(self.analyzed, self.context.settings)
        plan = optimize(steadied(fix_query_time(plan)), self.context.settings, BUILT_IN, self._estimator)
        return sliced_if_visible(plan, self.context.settings, self.context.runtime.parallelism)

    @cached_property
    def physical(self) -> PhysicalPlan:
        return plan_physical(self.optimized, self.context, self._estimator)

    @property
    def rdd(self) -> BaseRDD[pa.RecordBatch]:
        """Batches whose columns may be encoded. Recursive queries are run to their end first."""
        for measure in self._measures:
            measure()
        recurses = self.optimized.contains(Recursion)
        if not self._is_settled and (recurses or "physical" not in self.__dict__):
            plan = Recursions(self.context, plan_physical).computed(self.optimized) if recurses else self.optimized
            if self.context.adapts and plan.contains(Join):
                sides = SmallSides(self.context, self._estimator)
                plan = with_join_keys_in_scans(with_numbered_keys(plan, sides), sides)
                plan = with_reduced_aggregates(plan, sides)
            self.physical = plan_physical(plan, self.context, self._estimator)
            self._is_settled = True
        return self.physical.rdd

    def run(
        self, action: Callable[[Iterator[pa.RecordBatch], TaskContext], T], partitions: Sequence[int] | None = None
    ) -> list[T]:
        """Applies the action to each partition of `rdd`, inside its task. The web UI learns of the query here.

        If the query has no physical plan yet, planning it runs its large stages, and adapts to their sizes.
        """
        context, runtime = self.context, self.context.runtime
        with nullcontext() if runtime.ui is None else runtime.ui.running(self):
            runtime.set_properties(self.job_properties)
            try:
                context.adapts = context.settings[execution.ADAPTS] and may_adapt(self.optimized)
                context.rereads = find_rereads(self.optimized, self._estimator)
                rdd = self.rdd
                context.check_cancelled()
                return runtime.run_job(rdd, action, partitions, context.metrics)
            finally:
                if context.rereads:
                    context.rereads.clear()
                runtime.set_properties(dict.fromkeys(self.job_properties))

    def to_table(self, for_objects: bool = False) -> pa.Table:
        """The whole result, with plain columns. `for_objects` asks for room to turn it into Python's values too."""
        data_types = [column.data_type for column in self.analyzed.output]
        schema = pa.schema([(column.name, arrow_type(column.data_type)) for column in self.analyzed.output])
        settings, sizes = self.context.settings, Counter[int]()
        limit = settings[core.MAX_RESULT_SIZE] or math.inf
        counts_objects = for_objects and not settings.is_set(core.MAX_RESULT_SIZE)
        per_row = _BYTES_PER_OBJECT * (2 + len(data_types)) * counts_objects

        def finish(batches: Batches, task: TaskContext) -> list[pa.RecordBatch]:
            kept, sizes[task.partition] = [], 0
            for batch in plain_batches(batches, data_types):
                sizes[task.partition] += batch.nbytes + per_row * batch.num_rows
                if sum(list(sizes.values())) > limit:
                    raise error("RESULT_TOO_LARGE", limit=f"{limit / 2**20:,.0f}")
                kept.append(pa.RecordBatch.from_arrays(batch.columns, schema=schema) if data_types else batch)
            return kept

        partitions = self.run(finish)
        return pa.Table.from_batches([batch for batches in partitions for batch in batches], schema)

    @property
    def scan_metrics(self) -> list[Counter[Hashable]]:
        """What each scan read and skipped, once the query has run."""
        scans = {scan_id: Counter[Hashable]() for scan_id in self.context.scan_ids[:]}
        for key, count in list(self.context.metrics.items()):
            if isinstance(key, tuple) and key[0] in scans:
                scans[key[0]][key[1]] = count
        return list(scans.values())

    def profile(self) -> list[OperatorProfile]:
        """May be called from any thread while the query runs. It covers what has been planned so far."""
        plan = self.__dict__.get("physical") or self.context.running
        return [] if plan is None else profile_of(plan, self.scan_metrics)

    def explain(self, mode: str, parsed: LogicalPlan | None = None) -> str:
        """`mode` is simple, extended, formatted, cost, codegen, rdd, or analyze, which runs the query."""
        if mode == "analyze":
            started = time.perf_counter()
            rows = sum(self.run(portable(lambda batches, _: sum(batch.num_rows for batch in batches))))
            elapsed = (time.perf_counter() - started) * 1000
            total = f"{counted(rows)} in {elapsed:,.1f} ms. The operators' times are summed over tasks."
            return f"== Physical Plan ==\n{profile_text(self.profile())}\n\n{total}\n"
        sections = {}
        if mode == "extended":
            columns = ", ".join(f"{column.name}: {column.data_type.simpleString()}" for column in self.analyzed.output)
            sections["Parsed Logical Plan"] = plan_text(parsed or self.analyzed)
            sections["Analyzed Logical Plan"] = f"{columns}\n{plan_text(self.analyzed)}"
            sections["Optimized Logical Plan"] = plan_text(self.optimized)
        elif mode == "cost":
            sections["Optimized Logical Plan"] = plan_text(
                self.optimized, lambda node: f"{plan_line(node)}, rows={self._estimator.rows(node):.0f}"
            )
        sections["Physical Plan"] = physical_text(self.physical)
        if mode == "rdd":
            sections["RDD Stages"] = describe_stages(self.rdd)
        return "\n\n".join(f"== {title} ==\n{text}" for title, text in sections.items()) + "\n"
