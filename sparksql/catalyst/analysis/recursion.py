"""The queries of WITH RECURSIVE. One that reads itself must be a UNION ALL of an anchor and a step."""

from __future__ import annotations

from sparksql.catalyst import plans as p
from sparksql.catalyst import unresolved as u
from sparksql.catalyst.analysis.context import Analysis, CommonTable
from sparksql.catalyst.analysis.scope import Resolved, quoted, sealed
from sparksql.catalyst.analysis.select import resolve_rename
from sparksql.catalyst.analysis.sets import cast_columns, resolve_set_operation
from sparksql.catalyst.coercion import wider_type
from sparksql.catalyst.expressions import Attribute, new_id
from sparksql.catalyst.generators import Generate
from sparksql.catalyst.hints import JoinHint
from sparksql.catalyst.recursion import LatestLevel, Recursion
from sparksql.catalyst.subqueries import LateralJoin, Subquery
from sparksql.errors import error

_MOST_NESTED_RECURSIONS = 20
# Those that give the same rows whether they see the levels one by one or all at once.
_ROW_BY_ROW = (
    *(p.Project, p.Filter, p.Expand, p.Union, p.Limit, p.Repartition, p.SubqueryAlias),
    *(Generate, JoinHint, LateralJoin, LatestLevel, Recursion),
)
_PRESERVED_SIDES = {p.JoinType.INNER: (0, 1), p.JoinType.RIGHT: (1,), p.JoinType.FULL: ()}


class RecursiveUnion(u.UnresolvedPlan):
    """The union in a recursive query, inside any WITH of its own. `table` is what the query's name stands for."""

    union: object
    definition: object
    table: CommonTable


def resolve_recursive_query(analysis: Analysis, node: u.RecursiveQuery) -> Resolved:
    if analysis.open_recursions >= _MOST_NESTED_RECURSIONS:
        limit = f"nests more than {_MOST_NESTED_RECURSIONS} recursive queries"
        raise error("QUERY_TOO_COMPLEX", at=node.origin, limit=limit)
    table, query = CommonTable(None), node.query
    assert isinstance(query, p.LogicalPlan)
    around = []
    while isinstance(query, u.With):
        around.append(query)
        query = query.child
    if isinstance(query, u.SetOperation) and query.operator == "union":
        query = RecursiveUnion(query, node, table)
    for outer in reversed(around):
        query = outer.replace(child=query)
    analysis.common_tables.append({analysis.key(node.name): table})
    analysis.open_recursions += 1
    result = _named(analysis, node, analysis.resolve(analysis, query))
    analysis.open_recursions -= 1
    analysis.common_tables.pop()
    return result


def _named(analysis: Analysis, node: u.RecursiveQuery, rows: Resolved) -> Resolved:
    if node.column_names is None:
        return rows
    return resolve_rename(analysis, u.RenameColumns(node.column_names, node, origin=node.origin), rows)


def resolve_recursive_union(analysis: Analysis, node: RecursiveUnion) -> Resolved:
    union, definition, table = node.union, node.definition, node.table
    assert isinstance(union, u.SetOperation) and isinstance(definition, u.RecursiveQuery)
    *firsts, last = union.inputs
    first = analysis.resolve(analysis, firsts[0] if len(firsts) == 1 else union.replace(inputs=tuple(firsts)))
    anchor = _named(analysis, definition, first).plan
    # Whether a later level has NULLs inside its values is not known until the step, which reads them, is resolved.
    anchor = cast_columns(anchor, [[column.data_type.toNullable()] for column in anchor.output], analysis.site)
    depth, name = analysis.open_recursions, quoted([definition.name])
    table.plan = LatestLevel(tuple([Attribute(c.name, c.data_type, True, new_id()) for c in anchor.output]), depth)
    step = analysis.resolve(analysis, last)
    if not table.used:
        return resolve_set_operation(analysis, union, first, step)
    if not union.keep_duplicates:
        raise error("UNION_NOT_SUPPORTED_IN_RECURSIVE_CTE", at=union.origin, name=name)
    if not _reads_level_by_level(step.plan, depth):
        raise error("INVALID_RECURSIVE_REFERENCE.PLACE", at=definition.origin, name=name)
    if len(anchor.output) != len(step.plan.output):
        expected, actual = len(anchor.output), len(step.plan.output)
        raise error(
            "NUM_COLUMNS_MISMATCH", at=union.origin, operator="UNION", input=2, expected=expected, actual=actual
        )
    columns = []
    for own, later in zip(anchor.output, step.plan.output):
        if wider_type(own.data_type, later.data_type, analysis.site.ansi) != own.data_type:
            left, right = own.data_type.sql, later.data_type.sql
            raise error("CANNOT_MERGE_INCOMPATIBLE_DATA_TYPE", at=union.origin, left=left, right=right)
        columns.append(Attribute(own.name, own.data_type, own.nullable or later.nullable, new_id()))
    cast = cast_columns(step.plan, [[column.data_type] for column in columns], analysis.at(union.origin))
    return sealed(Recursion(anchor, cast, tuple(columns), depth, definition.most_levels, origin=definition.origin))


def _reads_level_by_level(step: p.LogicalPlan, depth: int) -> bool:
    pending = [(step, True)]
    while pending:
        node, allowed = pending.pop()
        if isinstance(node, LatestLevel) and node.depth == depth and not allowed:
            return False
        if node.contains(LatestLevel) and not (isinstance(node, Recursion) and node.depth == depth):
            pending += [(child, allowed and _may_read(node, side)) for side, child in enumerate(node.children)]
            pending += [(query.plan, allowed) for root in node.expressions for query in root.find_all(Subquery)]
    return True


def _may_read(node: p.LogicalPlan, side: int) -> bool:
    if isinstance(node, p.Join):
        return side in _PRESERVED_SIDES.get(node.how, (0,))
    if isinstance(node, p.Aggregate):
        return node.origin is not None  # Spark allows DISTINCT, and only its aggregation has a place in the text
    return isinstance(node, _ROW_BY_ROW)
