"""The statements that declare, change and drop variables. One that fails changes nothing."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from sparksql.catalog.definitions import Variable, required_variable_key
from sparksql.catalyst import commands as c
from sparksql.catalyst.expressions import Literal, alias
from sparksql.catalyst.function import CallSite
from sparksql.catalyst.plans import ONE_ROW, Limit, LogicalPlan
from sparksql.catalyst.subqueries import Subquery
from sparksql.catalyst.types import NULL, DataType
from sparksql.catalyst.unresolved import Parameter, Select
from sparksql.errors import error
from sparksql.functions.registry import BUILT_IN
from sparksql.settings import language
from sparksql.sql.commands.base import Context, runs


class Locals(NamedTuple):
    """The variables of a block in a script, or the columns of a FOR loop's row."""

    label: str | None
    variables: dict[str, Variable]


@runs
def declare(context: Context, command: c.DeclareVariables) -> None:
    keys = _keys(context, command.names)
    for key in keys:
        if key in context.catalog.variables and not command.replace:
            raise error("VARIABLE_ALREADY_EXISTS", name=key)
    context.catalog.variables.update(dict.fromkeys(keys, declared(context, command)))


def declared(context: Context, command: c.DeclareVariables) -> Variable:
    default = command.default or Literal(None, NULL)
    if default.contains(Subquery):
        raise error("INVALID_DEFAULT_VALUE.SUBQUERY_EXPRESSION", at=default.origin)
    (value,) = only_row(context, Select((default,), ONE_ROW), 1)
    default = default.rewrite(up=lambda node: context.parameters[node.key] if isinstance(node, Parameter) else node)
    return Variable(_stored(context, value, command.data_type or value.data_type), default)


@runs
def assign(context: Context, command: c.SetVariables) -> None:
    assign_among(context, command, ())


def assign_among(context: Context, command: c.SetVariables, scopes: Sequence[Locals]) -> None:
    """The innermost variable of a name hides the others, and the session's."""
    places = [_place(context, name, scopes) for name in command.names]
    seen = set()
    for variables, key in places:
        if (id(variables), key) in seen:
            raise error("DUPLICATE_ASSIGNMENTS", name=key)
        seen.add((id(variables), key))
    query = command.values
    if not isinstance(query, LogicalPlan):
        items = [alias(value or variables[key].default, key) for (variables, key), value in zip(places, query)]
        query = Select(tuple(items), ONE_ROW)
    row = only_row(context, query, len(places))
    values = [_stored(context, value, variables[key].value.data_type) for (variables, key), value in zip(places, row)]
    for (variables, key), value in zip(places, values):
        variables[key] = variables[key]._replace(value=value)


def _place(context: Context, name: tuple[str, ...], scopes: Sequence[Locals]) -> tuple[dict[str, Variable], str]:
    *qualifier, key = map(str.lower, name)
    for label, variables in reversed(scopes):
        if key in variables and qualifier in ([], [label]):
            return variables, key
    if (key := required_variable_key(name, context.settings)) not in context.catalog.variables:
        raise error("UNRESOLVED_VARIABLE", name=key)
    return context.catalog.variables, key


@runs
def drop_variable(context: Context, command: c.DropVariable) -> None:
    (key,) = _keys(context, [command.name])
    if context.catalog.variables.pop(key, None) is None and not command.if_exists:
        raise error("VARIABLE_NOT_FOUND", name=key)


def _keys(context: Context, names: Sequence[tuple[str, ...]]) -> list[str]:
    keys: list[str] = []
    for name in names:
        if (key := required_variable_key(name, context.settings)) in keys:
            raise error("DUPLICATE_ASSIGNMENTS", name=key)
        keys.append(key)
    return keys


def only_row(context: Context, query: LogicalPlan, width: int) -> list[Literal]:
    """NULLs if the query gives no row."""
    plan = context.analyze(query)
    if len(plan.output) != width:
        raise error("ASSIGNMENT_ARITY_MISMATCH", at=query.origin, expected=width, actual=len(plan.output))
    columns = context.frame(Limit(2, plan))._literals()
    if len(columns[0]) > 1:
        raise error("ROW_SUBQUERY_TOO_MANY_ROWS", at=query.origin)
    return [values[0] if values else Literal(None, column.data_type) for values, column in zip(columns, plan.output)]


def _stored(context: Context, value: Literal, data_type: DataType) -> Literal:
    """A value that does not fit is an error, even with ANSI mode off."""
    strict = context.settings.updated({language.ANSI.key: "true"})
    return BUILT_IN.evaluate(BUILT_IN.cast(value, data_type, CallSite(strict)))
