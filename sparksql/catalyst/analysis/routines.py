"""Analyzes the definition of a function that is written in SQL."""

from __future__ import annotations

from collections.abc import Sequence

from sparksql.catalyst import types as t
from sparksql.catalyst import unresolved as u
from sparksql.catalyst.analysis.clause import Clause
from sparksql.catalyst.analysis.context import Analysis
from sparksql.catalyst.analysis.scope import Scope, quoted
from sparksql.catalyst.analysis.subqueries import resolve_inside
from sparksql.catalyst.expressions import Alias, Attribute, Expression, alias, new_id
from sparksql.catalyst.plans import LogicalPlan, Project
from sparksql.catalyst.routines import Routine, RoutineDefinition, RoutineParameter
from sparksql.catalyst.subqueries import Subquery
from sparksql.errors import Origin, PySparkException, error


class _Body(Clause):
    def misplaced_aggregate(self, call: str, at: Origin | None) -> PySparkException:
        return error("USER_DEFINED_FUNCTIONS.CANNOT_CONTAIN_COMPLEX_FUNCTIONS", at=at, call=call)

    misplaced_generator = misplaced_aggregate


def resolve_routine(analysis: Analysis, definition: RoutineDefinition, name: tuple[str, ...]) -> Routine:
    _check_distinct(analysis, [each.name for each in definition.parameters], "DUPLICATE_ROUTINE_PARAMETER_NAMES")
    parameters = tuple([Attribute(p.name, p.data_type, True, new_id(), name) for p in definition.parameters])
    defaults = tuple([_default(analysis, parameter) for parameter in definition.parameters])
    for earlier, later, parameter in zip(defaults, defaults[1:], parameters[1:]):
        if earlier is not None and later is None:
            raise error("USER_DEFINED_FUNCTIONS.NOT_A_VALID_DEFAULT_PARAMETER_POSITION", name=quoted([parameter.name]))
    clause, returns = _Body(analysis, Scope(parameters), "a function's body"), definition.returns
    if isinstance(definition.body, LogicalPlan):
        return Routine(name, parameters, defaults, _table(clause, definition.body, returns))
    value = clause.resolve(definition.body)
    value = value if returns is None else analysis.functions.cast(value, returns, analysis.at(definition.body.origin))
    return Routine(name, parameters, defaults, value)


def _check_distinct(analysis: Analysis, names: Sequence[str], condition: str) -> None:
    seen: set[str] = set()
    for name in names:
        if analysis.key(name) in seen:
            raise error(condition, name=quoted([name]))
        seen.add(analysis.key(name))


def _default(analysis: Analysis, parameter: RoutineParameter) -> Expression | None:
    written = parameter.default
    if written is None:
        return None
    if written.contains(Subquery):
        raise error("USER_DEFINED_FUNCTIONS.NOT_A_VALID_DEFAULT_EXPRESSION", at=written.origin, name=parameter.name)
    value = _Body(analysis, Scope(()), "a default").resolve(written)
    return analysis.functions.cast(value, parameter.data_type, analysis.at(written.origin))


def _table(clause: Clause, query: LogicalPlan, returns: t.DataType | None) -> LogicalPlan:
    analysis, plan = clause.analysis, resolve_inside(clause, query, query.origin).plan
    if not isinstance(returns, t.StructType):
        items = query.items if isinstance(query, u.Select) else ()
        if not all(isinstance(item, Alias | u.MultiAlias | u.Star | u.UnresolvedAttribute) for item in items):
            raise error("USER_DEFINED_FUNCTIONS.SQL_TABLE_UDF_MISSING_COLUMN_NAMES", at=query.origin)
        returns = plan.schema
    _check_distinct(analysis, returns.names, "DUPLICATE_ROUTINE_RETURNS_COLUMNS")
    if len(returns) != len(plan.output):
        condition = "USER_DEFINED_FUNCTIONS.RETURN_COLUMN_COUNT_MISMATCH"
        raise error(condition, at=query.origin, expected=len(returns), actual=len(plan.output))
    columns = [
        alias(analysis.functions.cast(column, field.dataType, analysis.site), field.name)
        for column, field in zip(plan.output, returns.fields)
    ]
    return Project(tuple(columns), plan)
