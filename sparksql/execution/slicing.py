"""Gives ranges, lists of rows and `repartition(n, keys)` Spark's partitions, where a result shows them.

Elsewhere a small input is one partition and keys have our own hash, which is quicker.

Row ids and seeded draws also need the same partitions in every query over a DataFrame, or its splits would overlap.
"""

from __future__ import annotations

from sparksql.catalyst.expressions import AggregateCall, Call, SortOrder
from sparksql.catalyst.function import CallSite
from sparksql.catalyst.plans import Aggregate, Join, LogicalPlan, Range, Repartition, Scan
from sparksql.catalyst.tree import Done
from sparksql.catalyst.types import is_orderable
from sparksql.catalyst.windows import Window
from sparksql.functions.registry import BUILT_IN
from sparksql.settings import Settings, execution
from sparksql.sources.memory import ArrowSource


def sliced_if_visible(plan: LogicalPlan, settings: Settings, cores: int) -> LogicalPlan:
    """Seeded draws and row ids start anew in each partition, and the last digit of a variance depends on the merge."""
    if not plan.contains(Call, AggregateCall):
        return plan
    nodes = list(plan.walk())
    if any(map(_draws, nodes)):
        return steadied(sliced(plan, settings, cores))
    if any(map(_is_unsliced, nodes)) and any(map(_merges_moments, nodes)):
        return sliced(plan, settings, cores)
    return plan


def sliced(plan: LogicalPlan, settings: Settings, cores: int) -> LogicalPlan:
    def cut(node: LogicalPlan) -> LogicalPlan:
        if not _is_unsliced(node):
            return node
        if isinstance(node, Repartition):
            return node.replace(keys=(BUILT_IN.resolve("hash", node.keys, CallSite(settings)),), by_number=True)
        if isinstance(node, Scan) and isinstance(node.relation, ArrowSource):
            return node.replace(relation=node.relation.sliced(cores))
        return node if settings.is_set(execution.LEAF_PARTITIONS) else node.replace(partitions=cores)

    return plan.rewrite(up=cut, needs=Range.kind | Scan.kind | Repartition.kind)


def steadied(plan: LogicalPlan) -> LogicalPlan:
    """Marks the scans whose rows reach a draw."""

    def mark(node: LogicalPlan) -> LogicalPlan:
        return node.replace(is_steady=True) if isinstance(node, Scan) and not node.is_steady else node

    def visit(node: LogicalPlan) -> LogicalPlan | Done:
        return Done(node.rewrite(up=mark, needs=Scan.kind)) if _draws(node) else node

    return plan.rewrite(down=visit, needs=Call.kind)


def may_adapt(plan: LogicalPlan) -> bool:
    """Not below a draw: `cache` and `rdd` plan without running anything, and must give the same rows."""
    drawing = filter(_draws, plan.walk(Call.kind))
    return not any(child.contains(Join, Aggregate, Window) for node in drawing for child in node.children)


def has_local_leaves(plan: LogicalPlan) -> bool:
    return all(_is_unsliced(node) for node in plan.walk() if not node.children)


def _is_unsliced(node: LogicalPlan) -> bool:
    if isinstance(node, Repartition):
        is_hashed = all(not isinstance(key, SortOrder) and is_orderable(key.data_type) for key in node.keys)
        return bool(node.keys and node.count) and is_hashed and not node.by_number
    if isinstance(node, Scan):
        return isinstance(node.relation, ArrowSource) and node.relation.from_list
    return isinstance(node, Range) and node.partitions is None


def _draws(node: LogicalPlan) -> bool:
    return any(root.children and not root.deterministic for root in node.expressions)


def _merges_moments(node: LogicalPlan) -> bool:
    roots = [root for root in node.expressions if root.kinds & AggregateCall.kind]
    return any("moment" in call.function.name for root in roots for call in root.find_all(AggregateCall))
