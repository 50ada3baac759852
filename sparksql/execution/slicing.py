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
    if not any(map(_is_unsliced, nodes)) or not any(map(_shows_partitions, nodes)):
        return plan
    return sliced(plan, settings, cores)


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


def _shows_partitions(node: LogicalPlan) -> bool:
    for root in node.expressions:
        if root.children and not root.deterministic:
            return True
        if root.kinds & AggregateCall.kind and any("moment" in c.function.name for c in root.find_all(AggregateCall)):
            return True
    return False
