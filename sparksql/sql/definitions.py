"""Carries out the statements that declare, change and drop variables and SQL functions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from sparksql.catalog.definitions import Variable, required_variable_key
from sparksql.catalog.session_catalog import name_for_new_view
from sparksql.catalog.views import DEFAULT, SESSION, ViewName
from sparksql.catalyst import commands as c
from sparksql.catalyst.expressions import Expression, Literal, alias
from sparksql.catalyst.function import CallSite
from sparksql.catalyst.plans import ONE_ROW, Limit, LogicalPlan
from sparksql.catalyst.subqueries import Subquery
from sparksql.catalyst.types import NULL, DataType
from sparksql.catalyst.unresolved import Parameter, Select
from sparksql.errors import error
from sparksql.functions.registry import BUILT_IN
from sparksql.settings import Settings, language
from sparksql.sql.dataframe import DataFrame

if TYPE_CHECKING:
    from sparksql.sql.session import SparkSession


class DefinitionRunner:
    """A statement that fails changes nothing."""

    def __init__(self, session: SparkSession, parameters: Mapping[str | int, Literal]) -> None:
        self._session, self._parameters = session, parameters
        self._catalog, self._settings = session._views, session._settings

    def declare(self, command: c.DeclareVariables) -> None:
        keys = self._keys(command.names)
        for key in keys:
            if key in self._catalog.variables and not command.replace:
                raise error("VARIABLE_ALREADY_EXISTS", name=key)
        default = command.default or Literal(None, NULL)
        if default.contains(Subquery):
            raise error("INVALID_DEFAULT_VALUE.SUBQUERY_EXPRESSION", at=default.origin)
        (value,) = self._only_row(Select((default,), ONE_ROW), 1)
        default = default.rewrite(up=lambda node: self._parameters[node.key] if isinstance(node, Parameter) else node)
        variable = Variable(self._stored(value, command.data_type or value.data_type), default)
        self._catalog.variables.update(dict.fromkeys(keys, variable))

    def assign(self, command: c.SetVariables) -> None:
        keys, variables = self._keys(command.names), self._catalog.variables
        for key in keys:
            if key not in variables:
                raise error("UNRESOLVED_VARIABLE", name=key)
        query = command.values
        if not isinstance(query, LogicalPlan):
            items: list[Expression] = [alias(value or variables[key].default, key) for key, value in zip(keys, query)]
            query = Select(tuple(items), ONE_ROW)
        variables |= {
            key: variables[key]._replace(value=self._stored(value, variables[key].value.data_type))
            for key, value in zip(keys, self._only_row(query, len(keys)))
        }

    def drop_variable(self, command: c.DropVariable) -> None:
        (key,) = self._keys([command.name])
        if self._catalog.variables.pop(key, None) is None and not command.if_exists:
            raise error("VARIABLE_NOT_FOUND", name=key)

    def _keys(self, names: Sequence[tuple[str, ...]]) -> list[str]:
        keys: list[str] = []
        for name in names:
            if (key := required_variable_key(name, self._settings)) in keys:
                raise error("DUPLICATE_ASSIGNMENTS", name=key)
            keys.append(key)
        return keys

    def _only_row(self, query: LogicalPlan, width: int) -> list[Literal]:
        """NULLs if the query gives no row."""
        plan = self._session._analyze(query, self._parameters)
        if len(plan.output) != width:
            raise error("ASSIGNMENT_ARITY_MISMATCH", at=query.origin, expected=width, actual=len(plan.output))
        columns = DataFrame(self._session, Limit(2, plan))._literals()
        if len(columns[0]) > 1:
            raise error("ROW_SUBQUERY_TOO_MANY_ROWS", at=query.origin)
        return [
            values[0] if values else Literal(None, column.data_type) for values, column in zip(columns, plan.output)
        ]

    def _stored(self, value: Literal, data_type: DataType) -> Literal:
        """A value that does not fit is an error, even with ANSI mode off."""
        strict = Settings({**self._settings.texts, language.ANSI.key: "true"})
        return BUILT_IN.evaluate(BUILT_IN.cast(value, data_type, CallSite(strict)))

    def create_function(self, command: c.CreateFunction) -> None:
        name = self._function_name(command.name, command.temporary)
        if name in self._catalog.functions_of(name) and not command.replace:
            if command.if_not_exists:
                return
            raise error("ROUTINE_ALREADY_EXISTS", name=name)
        stored = self._catalog.stored_function(name, command.definition, self._settings, self._parameters)
        self._catalog.functions_of(name)[name] = stored

    def drop_function(self, command: c.DropFunction) -> None:
        name = self._function_name(command.name, command.temporary)
        if self._catalog.functions_of(name).pop(name, None) is None and not command.if_exists:
            raise error("ROUTINE_NOT_FOUND", name=name)

    def _function_name(self, parts: tuple[str, ...], temporary: bool) -> ViewName:
        return name_for_new_view(tuple(map(str.lower, parts)), SESSION if temporary else DEFAULT, self._settings)
