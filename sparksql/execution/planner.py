"""Turns an optimized logical plan into a physical one, from the leaves up."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from sparksql.catalyst import expressions as e
from sparksql.catalyst import plans
from sparksql.catalyst.generators import Generate
from sparksql.catalyst.hints import JoinHint
from sparksql.catalyst.optimizer import Estimator
from sparksql.catalyst.python import EvalPython, MapPython, PythonGenerate
from sparksql.catalyst.recursion import LatestLevel, Recursion
from sparksql.catalyst.windows import Window
from sparksql.errors import internal_error
from sparksql.execution import exchange, leaves, passing, recursion, sorting
from sparksql.execution.aggregation import Aggregation
from sparksql.execution.generate import generate
from sparksql.execution.grouping import plan_grouping
from sparksql.execution.grouping_sets import grouping_sets, plan_grouping_sets
from sparksql.execution.joins import plan_join
from sparksql.execution.physical import ExecutionContext, PhysicalPlan
from sparksql.execution.pipeline import OpenPipeline
from sparksql.execution.placing import numbered_exchange
from sparksql.execution.python import plan_python
from sparksql.execution.reuse import find_repeats
from sparksql.execution.steps import Define, filter_steps, hashable
from sparksql.execution.top_k import top_k
from sparksql.execution.windows import plan_window

_MOST_TOP_K_ROWS = 100_000
_MOST_NESTED_OPERATORS = 40  # each is a few Python generators inside the next


class _Unsorted(NamedTuple):
    """A sort that is planned only once it is known whether a limit follows."""

    node: plans.Sort
    pipeline: OpenPipeline


class _Unexpanded(NamedTuple):
    """The aggregate that follows may have a better way than repeating each row."""

    node: plans.Expand
    pipeline: OpenPipeline


_Planned: TypeAlias = OpenPipeline | _Unsorted | _Unexpanded


def plan_physical(plan: plans.LogicalPlan, context: ExecutionContext, estimator: Estimator) -> PhysicalPlan:
    repeats = find_repeats(plan, estimator)
    planner = _Planner(context, estimator, repeats)
    return planner.close(plan.fold(planner.plan_once, leaves=repeats))


class _Planner:
    def __init__(self, context: ExecutionContext, estimator: Estimator, repeats: dict[int, plans.LogicalPlan]) -> None:
        self._context, self._estimator, self._repeats = context, estimator, repeats
        self._held: dict[int, PhysicalPlan | None] = dict.fromkeys(map(id, repeats.values()))

    def close(self, pipeline: _Planned) -> PhysicalPlan:
        return self._open(pipeline).close(self._context)

    def _open(self, planned: _Planned) -> OpenPipeline:
        if isinstance(planned, _Unexpanded):
            expanded = passing.expand(self.close(planned.pipeline), planned.node)
            planned = OpenPipeline.over(expanded, self._estimator.rows(planned.node))
        pipeline = self._sort(planned) if isinstance(planned, _Unsorted) else planned
        if pipeline.source.depth + 2 * len(pipeline.builds) + len(pipeline.steps) // 8 <= _MOST_NESTED_OPERATORS:
            return pipeline
        return self._hold(pipeline)

    def _hold(self, pipeline: OpenPipeline) -> OpenPipeline:
        return OpenPipeline.over(exchange.hold(pipeline.close(self._context)), pipeline.rows)

    def plan_once(self, node: plans.LogicalPlan, planned: list[_Planned]) -> _Planned:
        if id(node) in self._repeats:
            held = self._held[id(self._repeats[id(node)])]
            assert held is not None
            reused = PhysicalPlan("Reuse", [held.output, "as:", node.output], [], node.output, held.rdd)
            return OpenPipeline.over(reused, self._estimator.rows(node))
        result = self._plan(node, planned)
        if id(node) in self._held:
            result = self._hold(self._open(result))._replace(rows=self._estimator.rows(node))
            self._held[id(node)] = result.source
        return result

    def _plan(self, node: plans.LogicalPlan, planned: list[_Planned]) -> _Planned:
        if isinstance(node, plans.Limit):
            return self._limit(node, planned[0])
        if isinstance(node, plans.Aggregate):
            return OpenPipeline(self._aggregate(node, planned[0]), node.output, self._estimator.rows(node))
        inputs = [self._open(each) for each in planned]
        match node:
            case plans.Project(columns):
                aliases = tuple([column for column in columns if isinstance(column, e.Alias)])
                return inputs[0].then([Define(aliases)] if aliases else [], node.output)
            case plans.Filter(condition):
                return inputs[0].then(filter_steps(condition), node.output)
            case plans.Join():
                return plan_join(node, inputs[0], inputs[1], self._context, self._estimator)
            case JoinHint():
                return inputs[0]
            case plans.Sort():
                return _Unsorted(node, inputs[0])
            case plans.Expand():
                return _Unexpanded(node, inputs[0])
        operator = self._operator(node, inputs)
        return OpenPipeline(operator, node.output, self._estimator.rows(node))

    def _operator(self, node: plans.LogicalPlan, inputs: Sequence[OpenPipeline]) -> PhysicalPlan:
        match node:
            case plans.Scan():
                return leaves.scan(node, self._estimator.bytes(node), self._context)
            case plans.Values():
                return leaves.values(node, self._context)
            case plans.Range():
                return leaves.number_range(node, self._context)
            case Window():
                return plan_window(node, inputs[0], self._context, self._estimator.rows(node))
            case EvalPython() | MapPython() | PythonGenerate():
                return plan_python(node, inputs[0], self._context)
            case Generate():
                return generate(self.close(inputs[0]), node)
            case Recursion() | LatestLevel():
                return recursion.shown(node, [self.close(each) for each in inputs])
            case plans.Union():
                return passing.union([self.close(each) for each in inputs], node.columns)
            case plans.Repartition():
                return self._repartition(node, inputs[0])
        raise internal_error(f"no operator runs {type(node).__name__}")

    def _aggregate(self, node: plans.Aggregate, planned: _Planned) -> PhysicalPlan:
        context, estimator = self._context, self._estimator
        if isinstance(planned, _Unexpanded) and (sets := grouping_sets(node, planned.node, estimator)):
            return plan_grouping_sets(node, sets, planned.pipeline, context, estimator)
        sizes = estimator.rows(node.child), estimator.rows(node)
        return plan_grouping(Aggregation.of(node), self._open(planned), *sizes, context)

    def _repartition(self, node: plans.Repartition, pipeline: OpenPipeline) -> PhysicalPlan:
        count = node.count or self._context.shuffle_partitions(self._estimator.rows(node))
        if not node.shuffle:
            return exchange.coalesce(self.close(pipeline), count)
        if not node.keys:
            evenly = exchange.RoundRobinPartitioner(count)
            return exchange.exchange(self.close(pipeline), evenly, "round robin", f"{count} partitions")
        if orders := [key for key in node.keys if isinstance(key, e.SortOrder)]:
            pipeline, keys = pipeline.with_columns([order.child for order in orders])
            orders = [order.replace(child=key) for order, key in zip(orders, keys)]
            return sorting.range_exchange(self.close(pipeline), orders, count)
        pipeline, keys = pipeline.with_columns([hashable(key) for key in node.keys])
        if node.by_number:
            return numbered_exchange(self.close(pipeline), keys[0], count)
        return exchange.hash_exchange(self.close(pipeline), keys, count)

    def _sort(self, unsorted: _Unsorted, most: int | None = None) -> OpenPipeline:
        node = unsorted.node
        pipeline, keys = unsorted.pipeline.with_columns([order.child for order in node.orders])
        orders = [order.replace(child=key) for order, key in zip(node.orders, keys)]
        rows = self._estimator.rows(node)
        if most is not None:
            best = top_k(pipeline, orders, most, rows, self._context)
            if best.partitions > 1:
                best = top_k(OpenPipeline.over(exchange.gather(best), most), orders, most, most, self._context)
            return OpenPipeline(best, node.output, min(rows, most))
        child = pipeline.close(self._context)
        if node.is_global and child.partitions > 1:
            child = sorting.range_exchange(child, orders, self._context.shuffle_partitions(rows))
        return OpenPipeline(sorting.sort(child, orders), node.output, rows)

    def _limit(self, node: plans.Limit, planned: _Planned) -> OpenPipeline:
        most = None if node.count is None else node.count + node.offset
        if isinstance(planned, _Unsorted) and planned.node.is_global and most and most <= _MOST_TOP_K_ROWS:
            planned = self._sort(planned, most)
            if not node.offset:
                return planned
        pipeline = self._open(planned)
        child = pipeline.close(self._context)
        if most is None and isinstance(planned, _Unsorted):
            child = exchange.gather(child)  # so that all cores sort
        elif most is None or all(isinstance(step, Define) for step in pipeline.steps):
            child = exchange.coalesce(child, 1)  # the first partitions have enough rows, so the rest are never read
        elif child.partitions > 1:
            child = exchange.gather(passing.limit(child, most))
        return OpenPipeline.over(passing.limit(child, node.count, node.offset), self._estimator.rows(node))
