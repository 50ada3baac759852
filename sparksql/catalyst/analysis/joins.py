"""Joins by a condition, by USING and NATURAL, and of a DataFrame with itself."""

from __future__ import annotations

from collections.abc import Sequence

from sparksql.catalyst import unresolved as u
from sparksql.catalyst.analysis.clause import Clause
from sparksql.catalyst.analysis.context import Analysis
from sparksql.catalyst.analysis.scope import NameIndex, Resolved, Scope, expose, nearest, quoted, trimmed
from sparksql.catalyst.display import expression_text
from sparksql.catalyst.expressions import Attribute, Expression, NamedExpression, alias, all_of
from sparksql.catalyst.plans import Join, JoinType, LogicalPlan, Project, may_share_ids
from sparksql.catalyst.subqueries import ScalarSubquery, Subquery, free_columns
from sparksql.catalyst.types import BOOLEAN
from sparksql.errors import AnalysisException, error

_KEEP_LEFT_ONLY = (JoinType.SEMI, JoinType.ANTI)


def resolve_join(analysis: Analysis, node: u.UnresolvedJoin, left: Resolved, right: Resolved) -> Resolved:
    if may_share_ids(left.plan.leaf_ids, right.plan):
        right = twin(analysis, right)
    lineage = left.scope.lineage.joined(right.scope.lineage)
    if node.using is not None or node.natural:
        return _join_by_names(analysis, node, left, right)
    plan = Join(left.plan, right.plan, node.how, origin=node.origin)
    columns = plan.output
    if node.condition is not None:
        both = Scope((*left.scope.columns, *right.scope.columns), lineage, (*left.scope.hidden, *right.scope.hidden))
        clause = Clause(analysis, both, "a join condition")
        clause.allows_correlated_routines = False
        written = _one_column_per_side(clause, node.condition, left, right)
        condition = checked_condition(clause.resolve(written), node.condition)
        sides = [expose(side, [condition]) for side in plan.children] if clause.reaches_inside else plan.children
        _check_subqueries(condition, sides)
        plan = Join(sides[0], sides[1], node.how, condition, origin=node.origin)
    return Resolved(trimmed(plan, columns), Scope(columns, lineage, _hidden(node.how, left, right)))


def twin(analysis: Analysis, source: Resolved) -> Resolved:
    """A copy under new ids, in which the columns of its DataFrames can still be found."""
    plan, new_ids = analysis.copy(source.plan)
    hidden = [column.replace(id=new_ids[column.id]) for column in source.scope.hidden]
    return Resolved(plan, Scope(plan.output, source.scope.lineage.renamed(new_ids, has_twins=True), hidden))


def checked_condition(condition: Expression, written: Expression) -> Expression:
    if condition.data_type != BOOLEAN:
        text, found = expression_text(condition, ids=False), condition.data_type.sql
        raise error("JOIN_CONDITION_IS_NOT_BOOLEAN_TYPE", at=written.origin, filter=text, type=found)
    if not condition.deterministic:
        raise error("INVALID_NON_DETERMINISTIC_EXPRESSIONS", at=written.origin, clause="A join condition")
    return condition


def _check_subqueries(condition: Expression, sides: Sequence[LogicalPlan]) -> None:
    for subquery in condition.find_all(Subquery):
        is_correlated_test = not isinstance(subquery, ScalarSubquery) and free_columns(subquery.plan)
        if is_correlated_test and all(subquery.references & side.output_ids for side in sides):
            detail = "UNSUPPORTED_CORRELATED_EXPRESSION_IN_JOIN_CONDITION"
            raise error(f"UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.{detail}", at=subquery.origin)


def _one_column_per_side(clause: Clause, condition: Expression, left: Resolved, right: Resolved) -> Expression:
    """Reads `df.a == df.a` in a self-join as comparing the left side's `a` with the right side's, as Spark does."""

    def tell_apart(node: Expression) -> Expression:
        match node:
            case u.UnresolvedFunction("=" | "<=>", (u.FrameColumn() as one, u.FrameColumn() as other)) if (
                one.id == other.id and not _are_distinct(clause, one, other)
            ):
                name = u.UnresolvedAttribute((one.name,), origin=node.origin)
                first, second = clause.find(left.scope, name), clause.find(right.scope, name)
                if first is not None and second is not None:
                    return node.replace(args=(first.expression, second.expression))
        return node

    return condition.rewrite(up=tell_apart, needs=u.FrameColumn.kind) if clause.scope.lineage.has_twins else condition


def _are_distinct(clause: Clause, one: u.FrameColumn, other: u.FrameColumn) -> bool:
    try:
        return clause.resolve(one) != clause.resolve(other)
    except AnalysisException:
        return False


def _hidden(how: JoinType, left: Resolved, right: Resolved) -> list[Attribute]:
    if how in _KEEP_LEFT_ONLY:
        return list(left.scope.hidden)
    return [
        column.as_nullable() if how in (padded_by, JoinType.FULL) else column
        for side, padded_by in ((left, JoinType.RIGHT), (right, JoinType.LEFT))
        for column in side.scope.hidden
    ]


def _join_by_names(analysis: Analysis, node: u.UnresolvedJoin, left: Resolved, right: Resolved) -> Resolved:
    """The output has each key once, then the other columns. The keys of both sides stay behind as hidden columns."""
    names = node.using
    if names is None:
        shared = {analysis.key(column.name) for column in right.scope.columns}
        left_names = dict.fromkeys(analysis.key(column.name) for column in left.scope.columns)
        names = tuple(name for name in left_names if name in shared)
    left_keys = _keys(analysis, node, names, left.scope.columns, "left")
    right_keys = _keys(analysis, node, names, right.scope.columns, "right")
    equalities = [analysis.call("=", *pair, origin=node.origin) for pair in zip(left_keys, right_keys)]
    join = Join(left.plan, right.plan, node.how, all_of(equalities) if equalities else None, origin=node.origin)

    output = {column.id: column for column in join.output}
    left_keys, right_keys = ([output[key.id] for key in keys if key.id in output] for keys in (left_keys, right_keys))
    merged: Sequence[NamedExpression] = right_keys if node.how is JoinType.RIGHT else left_keys
    if node.how is JoinType.FULL:
        merged = [alias(analysis.call("coalesce", *pair), pair[0].name) for pair in zip(left_keys, right_keys)]
    keys = [*left_keys, *right_keys]
    key_ids = {key.id for key in keys}
    plan = Project((*merged, *[column for column in join.output if column.id not in key_ids]), join)
    hidden = list({column.id: column for column in (*keys, *_hidden(node.how, left, right))}.values())
    return Resolved(plan, Scope(plan.output, left.scope.lineage.joined(right.scope.lineage), hidden))


def _keys(
    analysis: Analysis, node: u.UnresolvedJoin, names: Sequence[str], columns: Sequence[Attribute], side: str
) -> list[Attribute]:
    """Of several columns with a key's name, Spark takes the first."""
    by_name = NameIndex(columns, analysis.key).by_name
    for name in names:
        if analysis.key(name) not in by_name:
            near = nearest([name], [(column.name,) for column in columns])
            raise error("UNRESOLVED_USING_COLUMN_FOR_JOIN", at=node.origin, name=quoted([name]), side=side, near=near)
    return [by_name[analysis.key(name)][0] for name in names]
