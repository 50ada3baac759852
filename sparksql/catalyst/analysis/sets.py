"""DISTINCT, `dropDuplicates`, UNION, INTERSECT and EXCEPT."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any

from sparksql.catalyst import types as t
from sparksql.catalyst import unresolved as u
from sparksql.catalyst.analysis.context import Analysis
from sparksql.catalyst.analysis.grouping import Grouping
from sparksql.catalyst.analysis.scope import NameIndex, Resolved, nearest, quoted, sealed
from sparksql.catalyst.analysis.stars import fields_of, struct_of
from sparksql.catalyst.coercion import cast_to, wider_type
from sparksql.catalyst.expressions import (
    FALSE,
    TRUE,
    Attribute,
    CaseWhen,
    Comparison,
    Expression,
    IsNull,
    Literal,
    NamedExpression,
    Not,
    alias,
    all_of,
    new_id,
)
from sparksql.catalyst.function import CallSite
from sparksql.catalyst.generators import repeated
from sparksql.catalyst.lambdas import Lambda, OpenLambda, Slot, lambda_of, new_variables
from sparksql.catalyst.non_null import never_null
from sparksql.catalyst.plans import Aggregate, Join, JoinType, LogicalPlan, Project, Union, may_share_ids
from sparksql.catalyst.streams import Deduplicate, is_streaming
from sparksql.errors import Origin, PySparkException, error

_Fields = list[tuple[str, Expression]]


def resolve_distinct(analysis: Analysis, node: u.Distinct, source: Resolved) -> Resolved:
    columns, is_stream = source.scope.columns, is_streaming(source.plan)
    if node.subset is None and not is_stream:
        return sealed(_distinct(source.plan, node.origin), source.scope.lineage)
    by_name = NameIndex(columns, analysis.key).by_name
    for name in node.subset or ():
        if analysis.key(name) not in by_name:
            raise _not_among(name, [column.name for column in columns])
    keys = list(columns) if node.subset is None else [c for name in node.subset for c in by_name[analysis.key(name)]]
    _check_comparable(keys, node.origin)
    if is_stream:
        return sealed(Deduplicate(tuple(dict.fromkeys(keys)), source.plan, origin=node.origin), source.scope.lineage)
    grouping = Grouping(source, keys or [TRUE])
    kept: dict[int, NamedExpression] = {key.id: key for key in keys}
    for column in columns:
        if column.id not in kept:
            first = grouping.lift(analysis, analysis.call("first", column))[0]
            kept[column.id] = alias(first if column.nullable else never_null(first), column.name)
    return _redefined(source, kept, grouping.plan())


def _redefined(source: Resolved, values: Mapping[int, NamedExpression], child: LogicalPlan) -> Resolved:
    """The source's columns, under their names and qualifiers, with the values given for their ids."""
    computed = Project(tuple(values.values()), child)
    by_old_id = dict(zip(values, computed.output))
    columns = [
        by_old_id[old.id].replace(name=old.name, qualifier=old.qualifier, metadata=old.metadata)
        for old in source.scope.columns
    ]
    new_ids = {old: new.id for old, new in by_old_id.items()}
    return sealed(Project(tuple(columns), computed), source.scope.lineage.renamed(new_ids))


def _distinct(plan: LogicalPlan, at: Origin | None) -> LogicalPlan:
    _check_comparable(plan.output, at)
    keys: tuple[NamedExpression, ...] = tuple(dict.fromkeys(plan.output))
    # With no keys at all, an aggregation would give a row even for an empty input.
    aggregate = Aggregate(keys or (alias(TRUE, "key"),), (), plan, origin=at)
    return aggregate if aggregate.output == plan.output else Project(plan.output, aggregate)


def _check_comparable(columns: Iterable[Attribute], at: Origin | None) -> None:
    for column in columns:
        for kind in (t.MapType, t.VariantType):
            if t.holds(column.data_type, kind):
                condition = f"UNSUPPORTED_FEATURE.SET_OPERATION_ON_{kind.typeName().upper()}_TYPE"
                raise error(condition, at=at, name=quoted([column.name]), type=column.data_type.sql)


def resolve_set_operation(analysis: Analysis, node: u.SetOperation, *sources: Resolved) -> Resolved:
    inputs = _apart(analysis, [source.plan for source in sources])
    if node.operator == "union":
        plan = _union(analysis, node, _by_name(analysis, node, inputs) if node.by_name else inputs)
    else:
        plan = inputs[0]
        for place, other in enumerate(inputs[1:], 2):
            plan = (_counted_against if node.keep_duplicates else _filtered_by)(analysis, node, plan, other, place)
    new_ids = {old.id: new.id for old, new in reversed(list(zip(sources[0].scope.columns, plan.output)))}
    return sealed(plan, sources[0].scope.lineage.renamed(new_ids))


def _apart(analysis: Analysis, inputs: Sequence[LogicalPlan]) -> list[LogicalPlan]:
    """The inputs, with new ids for those that share a DataFrame with an earlier one."""
    seen: set[int] = set()
    separate = []
    for plan in inputs:
        separate.append(analysis.copy(plan)[0] if may_share_ids(seen, plan) else plan)
        seen |= plan.leaf_ids
    return separate


def _union(analysis: Analysis, node: u.SetOperation, inputs: Sequence[LogicalPlan]) -> LogicalPlan:
    inputs = _widened(analysis, node, inputs)
    columns = tuple(
        matched[0].replace(id=new_id(), declared_nullable=any(column.nullable for column in matched))
        for matched in zip(*[plan.output for plan in inputs])
    )
    union = Union(tuple(inputs), columns, origin=node.origin)
    return union if node.keep_duplicates else _distinct(union, node.origin)


def _filtered_by(
    analysis: Analysis, node: u.SetOperation, left: LogicalPlan, right: LogicalPlan, place: int
) -> LogicalPlan:
    left, right = _widened(analysis, node, [left, right], place)
    pairs = list(zip(left.output, right.output))
    how = JoinType.SEMI if node.operator == "intersect" else JoinType.ANTI
    condition = all_of([Comparison("<=>", one, other) for one, other in pairs])
    plan = _distinct(Join(left, right, how, condition, origin=node.origin), node.origin)
    return _without_nulls(plan, {one.id for one, other in pairs if how is JoinType.SEMI and not other.nullable})


def _counted_against(
    analysis: Analysis, node: u.SetOperation, left: LogicalPlan, right: LogicalPlan, place: int
) -> LogicalPlan:
    """INTERSECT ALL or EXCEPT ALL: counts each row on both sides, and gives it as often as that calls for."""
    sides = _widened(analysis, node, [left, right], place)
    _check_comparable(sides[0].output, node.origin)
    tagged = [Project((*side.output, alias(tag, "is_left")), side) for side, tag in zip(sides, (TRUE, FALSE))]
    both = _union(analysis, node, tagged)
    *columns, is_left = both.output
    grouping = Grouping(sealed(both), columns)
    counts = [analysis.call("count_if", test) for test in (is_left, Not(is_left))]
    times = analysis.call("least" if node.operator == "intersect" else "-", *counts)
    plan = repeated(grouping.lift(analysis, times)[0], grouping.plan())
    deciding = sides if node.operator == "intersect" else sides[:1]
    matched = {new.id for side in deciding for new, old in zip(columns, side.output) if not old.nullable}
    return _without_nulls(Project(tuple(columns), plan), matched)


def _without_nulls(plan: LogicalPlan, ids: Set[int]) -> LogicalPlan:
    """Makes the schema say so of the columns that are known to hold no NULL."""
    matched = {column.id for column in plan.output if column.nullable and column.id in ids}
    if not matched:
        return plan
    values = {c.id: alias(never_null(c), c.name) if c.id in matched else c for c in plan.output}
    return _redefined(sealed(plan), values, plan).plan


def _widened(
    analysis: Analysis, node: u.SetOperation, inputs: Sequence[LogicalPlan], second_place: int = 2
) -> list[LogicalPlan]:
    """Casts the inputs to common types. They meet from left to right, so an early one may be cast several times."""
    site, operator = analysis.at(node.origin), node.operator.upper()
    steps = [[column.data_type] for column in inputs[0].output]  # the types that each column takes in turn
    starts = [[0] * len(steps)]  # the step at which each input's columns come in
    for place, plan in enumerate(inputs[1:], second_place):
        if len(plan.output) != len(steps):
            counts: dict[str, Any] = {"expected": len(steps), "actual": len(plan.output)}
            raise error("NUM_COLUMNS_MISMATCH", at=node.origin, operator=operator, input=place, **counts)
        for position, (taken, column) in enumerate(zip(steps, plan.output), 1):
            left, right = taken[-1], column.data_type
            common = wider_type(left, right, site.ansi)
            if common is None and not node.by_name:
                common = _same_but_for_names(left, right)
            if common is None:
                details: dict[str, Any] = {"operator": operator, "input": place, "position": position}
                raise error("INCOMPATIBLE_COLUMN_TYPE", at=node.origin, left=left.sql, right=right.sql, **details)
            if common != left:
                taken.append(common)
        starts.append([len(taken) - 1 for taken in steps])
    return [
        cast_columns(plan, [taken[start:] for taken, start in zip(steps, first)], site)
        for plan, first in zip(inputs, starts)
    ]


def _same_but_for_names(left: t.DataType, right: t.DataType) -> t.DataType | None:
    """The left type, if the right one differs only in the names of struct fields and in nullability."""
    if isinstance(left, t.ArrayType) and isinstance(right, t.ArrayType):
        element = _same_but_for_names(left.elementType, right.elementType)
        return None if element is None else t.ArrayType(element, left.containsNull or right.containsNull)
    if isinstance(left, t.MapType) and isinstance(right, t.MapType):
        key = _same_but_for_names(left.keyType, right.keyType)
        value = _same_but_for_names(left.valueType, right.valueType)
        has_null = left.valueContainsNull or right.valueContainsNull
        return None if key is None or value is None else t.MapType(key, value, has_null)
    if isinstance(left, t.StructType) and isinstance(right, t.StructType) and len(left) == len(right):
        fields = []
        for one, other in zip(left.fields, right.fields):
            common = _same_but_for_names(one.dataType, other.dataType)
            if common is None:
                return None
            fields.append(t.StructField(one.name, common, one.nullable or other.nullable))
        return t.StructType(fields)
    return left if left == right else None


def cast_columns(plan: LogicalPlan, targets: Sequence[Sequence[t.DataType]], site: CallSite) -> LogicalPlan:
    """Casts each column to each of its targets in turn."""
    fields: _Fields = []
    for column, steps in zip(plan.output, targets):
        value: Expression = column
        for target in steps:
            value = cast_to(value, target, site)
        fields.append((column.name, value))
    return _selected(fields, plan)


def _selected(fields: _Fields, plan: LogicalPlan) -> LogicalPlan:
    columns = tuple(value if isinstance(value, Attribute) else alias(value, name) for name, value in fields)
    return plan if columns == plan.output else Project(columns, plan)


def _by_name(analysis: Analysis, node: u.SetOperation, inputs: Sequence[LogicalPlan]) -> list[LogicalPlan]:
    """Puts the columns and struct fields of each input in the first one's order."""
    sides: list[_Fields] = [[(column.name, column) for column in plan.output] for plan in inputs]
    for fields in sides:
        check_distinct_names(analysis, [name for name, _ in fields])
    model = sides[0]
    if node.allow_missing:
        for fields in sides[1:]:
            model = _arranged(analysis, fields, model, True)
    return [
        _selected(_arranged(analysis, fields, model, node.allow_missing), plan) for fields, plan in zip(sides, inputs)
    ]


def _arranged(analysis: Analysis, fields: _Fields, model: _Fields, allow_missing: bool) -> _Fields:
    """The fields in the model's order, and then those that the model lacks."""
    remaining = {analysis.key(name): (name, value) for name, value in fields}
    arranged: _Fields = []
    for name, wanted in model:
        if analysis.key(name) in remaining:
            arranged.append(
                (name, _arranged_inside(analysis, remaining.pop(analysis.key(name))[1], wanted, allow_missing))
            )
        elif allow_missing:
            arranged.append((name, Literal(None, wanted.data_type)))
        else:
            raise _not_among(name, [name for name, _ in fields])
    return arranged + list(remaining.values())


def _arranged_inside(analysis: Analysis, value: Expression, model: Expression, allow_missing: bool) -> Expression:
    own, wanted = value.data_type, model.data_type
    if wider_type(own, wanted, analysis.site.ansi) is not None:
        return value
    if isinstance(own, t.StructType) and isinstance(wanted, t.StructType):
        fields = _arranged(analysis, fields_of(analysis, value), fields_of(analysis, model), allow_missing)
        struct = struct_of(analysis, fields)
        return CaseWhen((IsNull(value),), (Literal(None, struct.data_type),), struct) if value.nullable else struct
    if isinstance(own, t.ArrayType) and isinstance(wanted, t.ArrayType):

        def close(slots: Sequence[Slot]) -> Lambda:
            (element,) = new_variables(["element"], slots)
            body = _arranged_inside(analysis, element, Literal(None, wanted.elementType), allow_missing)
            return lambda_of([element], body)

        return analysis.call("transform", value, OpenLambda(1, close))
    return value


def check_distinct_names(analysis: Analysis, names: Iterable[str]) -> None:
    seen: set[str] = set()
    for name in names:
        if analysis.key(name) in seen:
            raise error("COLUMN_ALREADY_EXISTS", name=quoted([name]))
        seen.add(analysis.key(name))


def _not_among(name: str, names: Sequence[str]) -> PySparkException:
    near = nearest([name], [(other,) for other in names])
    return error("UNRESOLVED_COLUMN_AMONG_FIELD_NAMES", name=quoted([name]), near=near or "none")
