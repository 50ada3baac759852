"""Looks into nested columns before rows are stored or repeated, so that only what was found is copied."""

from __future__ import annotations

from sparksql.catalyst import expressions as e
from sparksql.catalyst import plans as p
from sparksql.catalyst import types as t
from sparksql.catalyst.generators import Generate
from sparksql.catalyst.hints import JoinHint
from sparksql.catalyst.optimizer.building import with_output
from sparksql.catalyst.optimizer.pruning import pruned
from sparksql.catalyst.optimizer.rules import Context, Descent, Order, descend, rule
from sparksql.catalyst.tree import Done
from sparksql.catalyst.windows import Window

_LOOKUPS = ("get_struct_field", "array_size", "get_map_value", "get_array_item", "element_at")
_COPIERS = (p.Join, Generate, p.Sort, p.Repartition, Window)
_CARRIERS = (*_COPIERS, p.Project, p.Filter, JoinHint)  # not Limit: above one there are few rows to look into


@rule(*_COPIERS, order=Order.WHOLE_PLAN)
def push_down_lookups(plan: p.LogicalPlan, context: Context) -> p.LogicalPlan:
    """Safe below an outer join, since a lookup in NULL gives NULL."""
    if not any(_nested_ids(scan) for scan in plan.find_all(p.Scan)):
        return plan
    pushing = _Pushing(plan)
    result = descend(pushing.visit(plan, {}))
    return pruned(with_output(result, plan.output)) if pushing.has_moved else plan


def _nested_ids(plan: p.LogicalPlan) -> frozenset[int]:
    return frozenset([column.id for column in plan.output if isinstance(column.data_type, t.CONTAINER_TYPES)])


def _column_under(lookup: e.Expression) -> e.Attribute | None:
    """The column, if this is nothing but lookups in it by constants."""
    node = lookup
    while isinstance(node, e.Call) and node.function.name in _LOOKUPS and all(arg.foldable for arg in node.args[1:]):
        node = node.args[0]
    return node if isinstance(node, e.Attribute) and node is not lookup and not lookup.can_fail else None


class _Pushing:
    def __init__(self, plan: p.LogicalPlan) -> None:
        self._copied: dict[int, frozenset[int]] = {}  # by the `id` of a node, the columns that it or one below copies
        self.has_moved = False
        plan.fold(self._note)

    def _note(self, node: p.LogicalPlan, below: list[frozenset[int]]) -> frozenset[int]:
        if isinstance(node, _COPIERS):
            below = list(map(_nested_ids, node.children))
        copied = node.output_ids & frozenset().union(*below) if isinstance(node, _CARRIERS) else frozenset()
        return self._copied.setdefault(id(node), copied)

    def visit(self, plan: p.LogicalPlan, wanted: dict[e.Expression, int]) -> Descent[p.LogicalPlan]:
        """The result also gives the `wanted` lookups, under their ids."""
        copied = plan.output_ids if isinstance(plan, JoinHint) else self._copied[id(plan)]
        passed = {lookup: id_ for lookup, id_ in wanted.items() if lookup.references <= copied}
        result = yield from self._with_lookups_below(plan, passed)
        if len(passed) == len(wanted):
            return result
        own = {column.id: column for column in result.output}
        made = [e.Alias(e.substitute(each, own), "part", id_) for each, id_ in wanted.items() if each not in passed]
        return p.Project((*result.output, *made), result)

    def _with_lookups_below(self, plan: p.LogicalPlan, passed: dict[e.Expression, int]) -> Descent[p.LogicalPlan]:
        may_grow = isinstance(plan, (*_CARRIERS, p.Aggregate))
        copied = frozenset().union(*[self._copied[id(child)] for child in plan.children if may_grow])
        wanted = dict(passed)

        def note(node: e.Expression) -> e.Expression | Done:
            if (column := _column_under(node)) is None or column.id not in copied:
                return node
            wanted.setdefault(node, e.new_id())
            return Done(node)

        for expression in plan.expressions if copied else ():
            expression.rewrite(down=note)
        children = []
        for child in plan.children:
            changed = yield self.visit(child, {k: v for k, v in wanted.items() if k.references <= child.output_ids})
            children.append(changed if may_grow else with_output(changed, child.output))
        plan = plan.with_children(children)
        if not wanted:
            return plan
        self.has_moved, found = True, {column.id: column for child in children for column in child.output}
        plan = plan.map_expressions(lambda root: root.rewrite(down=lambda node: found.get(wanted.get(node, 0), node)))
        if isinstance(plan, p.Project):
            return plan.replace(columns=(*plan.columns, *[found[id_] for id_ in passed.values()]))
        return plan
