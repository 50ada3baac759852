"""The hidden column `_metadata`, and `input_file_name()` and its kin.

Each resolves to a `FileFact`. Once its operator is resolved, a scan below gains a column and hands it up. So a query
that asks for none pays nothing.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from sparksql.catalyst import plans as p
from sparksql.catalyst import types as t
from sparksql.catalyst.analysis.context import Analysis
from sparksql.catalyst.analysis.scope import (
    PASSES_COLUMNS_ON,
    NameIndex,
    Resolved,
    Scope,
    quoted,
    trimmed,
    unknown_column,
)
from sparksql.catalyst.expressions import Attribute, Coalesce, Expression, Literal, alias, new_id
from sparksql.catalyst.file_facts import METADATA, METADATA_PLACE, FileFact
from sparksql.catalyst.relation import hidden_fields
from sparksql.catalyst.unresolved import UnresolvedAttribute
from sparksql.errors import error


class _Way(NamedTuple):
    """From a plan down to a scan or a union: the node, and the way to its parent with its place there."""

    node: p.LogicalPlan
    above: _Way | None = None
    place: int = 0

    def upwards(self) -> Iterator[tuple[p.LogicalPlan, int]]:
        way = self
        while way.above is not None:
            yield way.above.node, way.place
            way = way.above


def _ways(root: p.LogicalPlan) -> Iterator[_Way]:
    """To the scans of files, and the unions, whose rows are still told apart at the root."""
    pending = [_Way(root)]
    while pending:
        way = pending.pop()
        node = way.node
        if isinstance(node, p.Union) or (isinstance(node, p.Scan) and hidden_fields(node.relation)):
            yield way
        elif isinstance(node, (p.SubqueryAlias, *PASSES_COLUMNS_ON)):
            keeps_left_only = isinstance(node, p.Join) and node.how in (p.JoinType.SEMI, p.JoinType.ANTI)
            children = node.children[:1] if keeps_left_only else node.children
            pending += [_Way(child, way, place) for place, child in enumerate(children)][::-1]


def _handed_up(way: _Way, node: p.LogicalPlan, column_id: int) -> tuple[p.LogicalPlan, Attribute]:
    """The root with `node`, which gives one more column, in the place of the way's end."""
    for parent, place in way.upwards():
        if isinstance(parent, p.Project):
            node = p.Project((*parent.columns, _output(node, column_id)), node, origin=parent.origin)
        else:
            node = parent.with_children((*parent.children[:place], node, *parent.children[place + 1 :]))
    return node, _output(node, column_id)


def _output(plan: p.LogicalPlan, column_id: int) -> Attribute:
    return next(column for column in reversed(plan.output) if column.id == column_id)


def _from_scan(way: _Way, place: int) -> tuple[p.LogicalPlan, Attribute]:
    scan = way.node
    assert isinstance(scan, p.Scan)
    field, ordinal = hidden_fields(scan.relation)[place], len(scan.relation.schema) + place
    column = Attribute(field.name, field.dataType, False, new_id())
    return _handed_up(way, scan.replace(columns=(*scan.columns, column), ordinals=(*scan.ordinals, ordinal)), column.id)


def metadata_columns(plans: Sequence[p.LogicalPlan]) -> dict[Attribute, FileFact]:
    """For each scan whose `_metadata` can be named above these plans, how it is named and what it stands for."""
    found = {}
    for way in (way for plan in plans for way in _ways(plan)):
        above = [type(parent) for parent, _ in way.upwards()]
        is_in_subquery = p.Project in above and p.SubqueryAlias in above[above.index(p.Project) :]
        if isinstance(way.node, p.Scan) and way.node.columns and not is_in_subquery:
            column = _from_scan(way, METADATA_PLACE)[1]
            anchor = way.node.columns[0].id
            found[column] = FileFact(column.name, METADATA_PLACE, column.data_type, anchor, column.nullable)
    return found


def find_metadata(analysis: Analysis, scope: Scope, name: UnresolvedAttribute) -> tuple[FileFact, int] | None:
    """The hidden column that a dotted name starts with, and the place of its own name among the parts."""
    if not any(analysis.key(part).endswith(METADATA) for part in name.parts):
        return None
    facts = metadata_columns(analysis.inputs if scope.grouping is None else [scope.grouping.source.plan])
    found = NameIndex(list(facts), analysis.key).find(name.parts, name.origin)
    return None if found is None else (facts[found[0]], found[1])


def metadata_of_frame(plan: p.LogicalPlan, name: str) -> FileFact:
    """For `DataFrame.metadataColumn`, which finds it also where a stored column has taken its name."""
    facts = metadata_columns([plan])
    if name.lower() != METADATA or not facts:
        raise unknown_column([name], list(facts), None)
    return next(iter(facts.values()))


def anchored_here(analysis: Analysis, fact: FileFact, has_twins: bool) -> FileFact:
    """What `metadata_of_frame` gave, as seen above the present inputs."""
    if has_twins:
        raise error("AMBIGUOUS_COLUMN_REFERENCE", at=fact.origin, name=quoted([fact.name]))
    for own in metadata_columns(analysis.inputs).values():
        if own.anchor == fact.anchor:
            return own
    raise error("MISSING_ATTRIBUTES.RESOLVED_ATTRIBUTE_MISSING_FROM_INPUT", at=fact.origin, name=quoted([fact.name]))


def with_file_facts(
    resolver: Callable[..., Resolved], analysis: Analysis, node: Any, inputs: Sequence[Resolved]
) -> Resolved:
    """Resolves one operator, and turns the facts that it asks for into columns."""
    outer, analysis.inputs = analysis.inputs, [source.plan for source in inputs]
    try:
        result = resolver(analysis, node, *inputs)
    finally:
        analysis.inputs = outer
    if not result.plan.kinds & FileFact.kind:
        return result
    return result._replace(plan=result.plan.rewrite(up=_bound, needs=FileFact.kind))


def _bound(node: p.LogicalPlan) -> p.LogicalPlan:
    children, values = list(node.children), {}
    for fact in dict.fromkeys(fact for root in node.expressions for fact in root.find_all(FileFact)):
        values[fact] = _supplied(children, fact)

    def bind(root: Expression) -> Expression:
        return root.rewrite(up=lambda part: values[part] if isinstance(part, FileFact) else part, needs=FileFact.kind)

    return trimmed(node.with_children(children).map_expressions(bind), node.output) if values else node


def _supplied(plans: list[p.LogicalPlan], fact: FileFact) -> Expression:
    """The fact's value above the plans, one of which is replaced by a wider one."""
    ways = [(place, way) for place, plan in enumerate(plans) for way in _ways(plan)]
    if fact.anchor is not None:
        for place, way in ways:
            if isinstance(way.node, p.Scan) and fact.anchor in way.node.output_ids:
                plans[place], column = _from_scan(way, fact.place)
                return column
        raise error("MISSING_AGGREGATION", at=fact.origin, name=quoted([fact.name]))
    ways = [(place, way) for place, way in ways if any(hidden_fields(s.relation) for s in way.node.find_all(p.Scan))]
    unknown = Literal("" if fact.data_type == t.STRING else -1, fact.data_type)
    if not ways:
        return unknown
    if len(ways) > 1:
        raise error("MULTI_SOURCES_UNSUPPORTED_FOR_EXPRESSION", at=fact.origin, function=fact.name)
    ((place, way),) = ways
    plans[place], column = _from_scan(way, fact.place) if isinstance(way.node, p.Scan) else _from_union(way, fact)
    return Coalesce((column, unknown)) if column.nullable else column


def _from_union(way: _Way, fact: FileFact) -> tuple[p.LogicalPlan, Attribute]:
    """A chain of unions is widened from its innermost one, so that its length costs no depth of calls."""
    column = Attribute(fact.name, fact.data_type, False, new_id())

    def widened(node: p.LogicalPlan, done: list[p.LogicalPlan]) -> p.LogicalPlan:
        if isinstance(node, p.Union):
            return p.Union(tuple(done), (*node.columns, column if node is way.node else column.replace(id=new_id())))
        source = [node]
        value = _supplied(source, fact)
        return p.Project((*node.output, alias(value, fact.name)), source[0])

    leaves = {id(node) for node in way.node.walk() if not isinstance(node, p.Union)}
    return _handed_up(way, way.node.fold(widened, leaves), column.id)
