"""What a FROM clause reads: tables, views, common table expressions, DataFrames, VALUES and `range`."""

from __future__ import annotations

from sparksql.catalyst import types as t
from sparksql.catalyst import unresolved as u
from sparksql.catalyst.analysis.clause import Clause
from sparksql.catalyst.analysis.context import Analysis
from sparksql.catalyst.analysis.frames import Lineage
from sparksql.catalyst.analysis.joins import twin
from sparksql.catalyst.analysis.scope import Resolved, Scope, nearest, quoted, sealed
from sparksql.catalyst.coercion import can_cast_implicitly, cast_to, common_type
from sparksql.catalyst.display import expression_text
from sparksql.catalyst.expressions import Attribute, Expression, Literal, new_id
from sparksql.catalyst.hints import JoinHint
from sparksql.catalyst.lambdas import UnresolvedLambda
from sparksql.catalyst.plans import LogicalPlan, Range, SubqueryAlias, Values
from sparksql.catalyst.subqueries import Subquery
from sparksql.errors import Origin, PySparkException, error

_SCOPE = "_scope"
_NO_COLUMNS = Scope(())


def remember_scope(result: Resolved) -> None:
    """Caches the scope on the plan, as derived properties are, for the next DataFrame call to start from."""
    vars(result.plan).setdefault(_SCOPE, result.scope)


def inherit_scope(plan: LogicalPlan, analyzed: LogicalPlan) -> LogicalPlan:
    """For a plan that differs from an analyzed one only inside its expressions."""
    vars(plan).setdefault(_SCOPE, vars(analyzed).get(_SCOPE))
    return plan


def resolve_frame(analysis: Analysis, node: u.Analyzed) -> Resolved:
    assert isinstance(node.plan, LogicalPlan)
    known: Scope = vars(node.plan).get(_SCOPE) or Scope(node.plan.output)
    scope = Scope(known.columns, Lineage((known.lineage,), node.frame), known.hidden, known.below, known.grouping)
    return _apart_from_enclosing(analysis, Resolved(node.plan, scope))


def resolve_leaf(analysis: Analysis, node: LogicalPlan) -> Resolved:
    return _apart_from_enclosing(analysis, sealed(node))


def _apart_from_enclosing(analysis: Analysis, source: Resolved) -> Resolved:
    return twin(analysis, source) if analysis.enclosing else source


def resolve_relation(analysis: Analysis, node: u.UnresolvedRelation | u.VersionedRelation) -> Resolved:
    plan = _common_table(analysis, node) if len(node.parts) == 1 else None
    if plan is not None and isinstance(node, u.VersionedRelation):
        raise error("UNSUPPORTED_FEATURE.TIME_TRAVEL", at=node.origin, name=node.parts[0])
    if plan is None:
        tables = analysis.context.tables
        try:
            stored = tables.lookup(node.parts, analysis.settings)
            if stored is not None and isinstance(node, u.VersionedRelation):
                stored = tables.at_version(stored, node, analysis.settings, analysis.context.parameters)
        except PySparkException as problem:
            raise problem.located(node.origin) from problem.__cause__
        if stored is None:
            names = [*tables.names(), *[name for level in analysis.common_tables for name in level]]
            near = nearest(node.parts[-1:], [(name,) for name in names])
            suggestion = near and f" The nearest names: {near}."
            raise error("TABLE_OR_VIEW_NOT_FOUND", at=node.origin, name=quoted(node.parts), suggestion=suggestion)
        plan = analysis.copy(stored)[0]
        if isinstance(plan, SubqueryAlias) and plan.qualifier[2:] == (node.parts[-1].lower(),):
            return sealed(plan)  # a lasting table, whose columns its catalog and database may qualify too
    return sealed(SubqueryAlias(node.parts, plan))


def _common_table(analysis: Analysis, node: u.UnresolvedRelation | u.VersionedRelation) -> LogicalPlan | None:
    for level in reversed(analysis.common_tables):
        if table := level.get(analysis.key(node.parts[0])):
            if table.plan is None:
                raise error("INVALID_RECURSIVE_CTE", at=node.origin, name=quoted(node.parts))
            plan = analysis.copy(table.plan)[0] if table.used else table.plan
            table.used = True
            return plan
    return None


def resolve_alias(analysis: Analysis, node: SubqueryAlias, source: Resolved) -> Resolved:
    child = source.plan.child if isinstance(source.plan, SubqueryAlias) else source.plan
    return sealed(SubqueryAlias(node.qualifier, child, origin=node.origin), source.scope.lineage)


def resolve_hint(analysis: Analysis, node: JoinHint, source: Resolved) -> Resolved:
    return source._replace(plan=node.with_children([source.plan]))


class _Row(Clause):
    def misplaced_aggregate(self, call: str, at: Origin | None) -> PySparkException:
        return error("INVALID_INLINE_TABLE.CANNOT_EVALUATE_EXPRESSION_IN_INLINE_TABLE", at=at, value=call)

    def value(self, written: Expression) -> Expression:
        if isinstance(written, Literal):
            return written
        if written.kinds & Subquery.kind:
            raise error("UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.SCALAR_SUBQUERY_IN_VALUES", at=written.origin)
        value = self.resolve(written)
        if not value.foldable or written.kinds & UnresolvedLambda.kind:
            raise self.misplaced_aggregate(expression_text(value, ids=False), written.origin)
        return value


def resolve_inline_table(analysis: Analysis, node: u.InlineTable) -> Resolved:
    clause, site, width = _Row(analysis, _NO_COLUMNS, "VALUES"), analysis.at(node.origin), len(node.rows[0])
    for row in node.rows:
        if len(row) != width:
            raise error("INVALID_INLINE_TABLE.NUM_COLUMNS_MISMATCH", at=node.origin, expected=width, actual=len(row))
    columns, cells = [], []
    for position, written in enumerate(zip(*node.rows), 1):
        values = list(map(clause.value, written))
        data_types = list(dict.fromkeys(value.data_type for value in values))
        common = common_type(data_types, site.ansi)
        if common is None or _mixes_text(data_types):
            found = ", ".join(data_type.sql for data_type in data_types)
            condition = "INVALID_INLINE_TABLE.INCOMPATIBLE_TYPES_IN_INLINE_TABLE"
            raise error(condition, at=node.origin, position=position, types=found)
        columns.append(Attribute(f"col{position}", common, any(value.nullable for value in values), new_id()))
        cells.append([cast_to(value, common, site) for value in values] if len(data_types) > 1 else values)
    rows = tuple(zip(*cells)) if cells else node.rows
    return sealed(Values(tuple(columns), rows, origin=node.origin))


def _mixes_text(data_types: list[t.DataType]) -> bool:
    """Whether types that have a common one get it by converting text, which VALUES does not do."""
    pending = [data_types]
    while pending:
        found = [data_type for data_type in pending.pop() if data_type != t.NULL]
        if t.STRING in found and len(set(found)) > 1:
            return True
        pending += map(list, zip(*map(_inner_types, found)))
    return False


def _inner_types(data_type: t.DataType) -> list[t.DataType]:
    if isinstance(data_type, t.StructType):
        return [field.dataType for field in data_type.fields]
    if isinstance(data_type, t.MapType):
        return [data_type.keyType, data_type.valueType]
    return [data_type.elementType] if isinstance(data_type, t.ArrayType) else []


def resolve_range(analysis: Analysis, node: u.TableFunction) -> Resolved:
    if not 1 <= len(node.args) <= 4:
        condition = "WRONG_NUM_ARGS.WITHOUT_SUGGESTION"
        raise error(condition, at=node.origin, function="range", expected="1 to 4", actual=len(node.args))
    clause = Clause(analysis, _NO_COLUMNS, "range")
    given = [_range_argument(clause, arg, position) for position, arg in enumerate(node.args, 1)]
    start, stop = given[:2] if len(given) > 1 else (0, given[0])
    step, partitions = given[2] if len(given) > 2 else 1, given[3] if len(given) > 3 else None
    if step == 0 or (partitions is not None and partitions < 1):
        problem = "the step is 0" if step == 0 else "the number of partitions is below 1"
        raise error("FAILED_FUNCTION_CALL", at=node.origin, function="range", problem=problem)
    return sealed(Range(Attribute("id", t.LONG, False, new_id()), start, stop, step, partitions, origin=node.origin))


def _range_argument(clause: Clause, written: Expression, position: int) -> int:
    value, site = clause.resolve(written), clause.analysis.at(written.origin)
    if not value.foldable or written.kinds & UnresolvedLambda.kind:
        raise error("NON_FOLDABLE_ARGUMENT", at=written.origin, function="range", parameter=position, type=t.LONG.sql)
    number = None
    if isinstance(value, Literal) and isinstance(value.data_type, t.IntegralType):
        number = value.value
    elif can_cast_implicitly(value.data_type, t.LONG, site.ansi):
        number = clause.analysis.functions.evaluate(cast_to(value, t.LONG, site)).value
    if number is None:
        text = expression_text(value, ids=False)
        raise error(
            "UNEXPECTED_INPUT_TYPE",
            expected="an integer",
            at=written.origin,
            function="range",
            position=position,
            value=text,
        )
    return number
