"""Gives ranges, lists of rows and `repartition(n, keys)` Spark's partitions, where a result shows them.

Elsewhere a small input is one partition and keys have our own hash, which is quicker.
"""

from __future__ import annotations

from sparksql.catalyst.expressions import AggregateCall, Call, SortOrder
from sparksql.catalyst.function import CallSite
from sparksql.catalyst.plans import LogicalPlan, Range, Repartition, Scan
from sparksql.catalyst.types import is_orderable
from sparksql.functions.registry import BUILT_IN
from sparksql.settings import Settings, execution
from sparksql.sources.memory import ArrowSource


def sliced_if_visible(plan: LogicalPlan, settings: Settings, cores: int) -> LogicalPlan:
    """Seeded draws and row ids start anew in each partition, and the last digit of a variance depends on the merge."""
    if not plan.contains(Call, AggregateCall):
        return plan
    nodes = list(plan.walk())
    if any(map(_draws, nodes)):
        return sliced(plan, settings, cores).rewrite(up=_steady, needs=Scan.kind)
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


def has_local_leaves(plan: LogicalPlan) -> bool:
    return all(_is_unsliced(node) for node in plan.walk() if not node.children)


def _is_unsliced(node: LogicalPlan) -> bool:
    if isinstance(node, Repartition):
        is_hashed = all(not isinstance(key, SortOrder) and is_orderable(key.data_type) for key in node.keys)
        return bool(node.keys and node.count) and is_hashed and not node.by_number
    if isinstance(node, Scan):
        return isinstance(node.relation, ArrowSource) and node.relation.from_list
    return isinstance(node, Range) and node.partitions is None


def _steady(node: LogicalPlan) -> LogicalPlan:
    """Queries that read different columns of one DataFrame must agree on its row ids and its samples."""
    return node.replace(is_steady=True) if isinstance(node, Scan) else node


def _draws(node: LogicalPlan) -> bool:
    return any(root.children and not root.deterministic for root in node.expressions)


def _merges_moments(node: LogicalPlan) -> bool:
    roots = [root for root in node.expressions if root.kinds & AggregateCall.kind]
    return any("moment" in call.function.name for root in roots for call in root.find_all(AggregateCall))
