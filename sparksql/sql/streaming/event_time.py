"""Which columns of a stream are windows of time, and which of them a watermark speaks of."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sparksql.catalyst import expressions as e
from sparksql.catalyst import plans as p
from sparksql.catalyst import types as t
from sparksql.catalyst.display import expression_text
from sparksql.catalyst.function import CallSite
from sparksql.catalyst.generators import Generate
from sparksql.catalyst.optimizer.building import filtered
from sparksql.catalyst.streams import Watermark, is_streaming
from sparksql.catalyst.subqueries import Subquery
from sparksql.functions.families.time_windows import window_time

_MOST_HEIGHT = 16  # of a condition once the columns that it reads are spelled out, which can double it at each step


class EventColumn(NamedTuple):
    is_watermarked: bool
    delay: int = 0  # of its watermark
    shape: str = ""  # of a window: its length, slide and offset


def is_session(value: e.Expression) -> bool:
    return isinstance(value, e.Call) and value.function.name == "lone_session"


def _of_value(value: e.Expression, known: Mapping[int, EventColumn], site: CallSite) -> EventColumn | None:
    """Any other arithmetic on an event time ends the watermark's promise."""
    if isinstance(value, e.Attribute):
        return known.get(value.id)
    if isinstance(value, e.Call) and value.function.name == "fixed_windows":
        inner, options = _of_value(value.args[0], known, site) or EventColumn(False), dict(value.options)
        return inner._replace(shape=str((options["length"], options["slide"], options["offset"])))
    if is_session(value):
        inner = _of_value(value.children[0], known, site) or EventColumn(False)
        return inner._replace(shape=f"(until {expression_text(value.children[1], ids=False)})")
    if value.data_type == t.TIMESTAMP and len(value.references) == 1:
        (column,) = set(value.find_all(e.Attribute)) or (None,)
        window = column and known.get(column.id)
        if column and window and window.shape and value == window_time(site, column):
            return window._replace(shape="")
    return None


def event_columns(
    node: p.LogicalPlan, inputs: Sequence[Mapping[int, EventColumn]], site: CallSite
) -> dict[int, EventColumn]:
    """By id, from those of the node's children."""
    known = {column: found for each in inputs for column, found in each.items()}
    # A join of two streams gives a row long after its time, when the other side's row arrives.
    if isinstance(node, Watermark) or (isinstance(node, p.Join) and all(map(is_streaming, node.children))):
        known = {column: found._replace(is_watermarked=False) for column, found in known.items()}
    if isinstance(node, Watermark):
        shape = known.get(node.column.id, EventColumn(False)).shape
        known[node.column.id] = EventColumn(True, node.delay, shape)
    elif isinstance(node, p.Project | p.Aggregate):
        for value in node.expressions:
            if isinstance(value, e.Alias) and (found := _of_value(value.child, known, site)):
                known[value.id] = found
    elif isinstance(node, Generate) and node.source.id in known:
        known[node.columns[0].id] = known[node.source.id]
    elif isinstance(node, p.Union):
        for place, column in enumerate(node.columns):
            sides = [each.get(plan.output[place].id) for each, plan in zip(inputs, node.inputs)]
            if sides[0] and all(side and side.is_watermarked == sides[0].is_watermarked for side in sides):
                known[column.id] = sides[0]
    return {column: found for column, found in known.items() if column in node.output_ids}


def with_early_filters(plan: p.LogicalPlan) -> p.LogicalPlan:
    """As in Spark, a row that a filter right after the watermark drops does not move that watermark."""
    return plan.rewrite(up=lambda node: _lowered(node) if isinstance(node, p.Filter) else node, needs=Watermark.kind)


def _lowered(node: p.Filter) -> p.LogicalPlan:
    path, mark = [], node.child
    while isinstance(mark, p.Project | p.SubqueryAlias | p.Filter) and all(x.deterministic for x in mark.expressions):
        path.append(mark)
        mark = mark.child
    if not isinstance(mark, Watermark):
        return node
    early: list[e.Expression] = []
    late: list[e.Expression] = []
    is_guarded = any(isinstance(step, p.Filter) for step in path)
    for term in e.conjuncts(node.condition):
        below = term
        for step in path:
            if isinstance(step, p.Project) and below.height <= _MOST_HEIGHT:
                below = e.substitute(below, {column.id: column.child for column in step.aliases})
        may_move = below.deterministic and below.height <= _MOST_HEIGHT and not below.contains(Subquery)
        if may_move and mark.column.id not in below.references and not (below.can_fail and (is_guarded or late)):
            early.append(below)
        else:
            late.append(term)
    plan: p.LogicalPlan = mark.replace(child=filtered(mark.child, early))
    for step in reversed(path):
        plan = step.with_children([plan])
    return filtered(plan, late)
