"""EXECUTE IMMEDIATE, which runs the statement that a string holds."""

from __future__ import annotations

from collections.abc import Sequence

from sparksql.catalyst import commands as c
from sparksql.catalyst import scripts as s
from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Alias, Expression, Literal, unalias
from sparksql.catalyst.parser.cursor import too_complex
from sparksql.catalyst.plans import ONE_ROW, LogicalPlan
from sparksql.catalyst.unresolved import Select, UnresolvedAttribute
from sparksql.errors import error
from sparksql.sql.commands import run_command
from sparksql.sql.commands.base import Context, runs
from sparksql.sql.commands.variables import Locals, assign_among

MOST_NESTED_EXECUTIONS = 50


@runs
def execute_immediate(context: Context, command: s.ExecuteImmediate) -> LogicalPlan | None:
    return execute_among(context, command, ())


def execute_among(context: Context, command: s.ExecuteImmediate, scopes: Sequence[Locals]) -> LogicalPlan | None:
    """The statement sees a script's variables only through USING and INTO."""
    inner = context
    for _ in range(MOST_NESTED_EXECUTIONS):
        text, arguments = _text(inner, command.text), _arguments(inner, command.arguments)
        inner = Context(context.session, arguments)
        statement = inner.catalog.resolver().parse(text, inner.settings, arguments)
        if isinstance(statement, s.Block):
            raise error("SQL_SCRIPT_IN_EXECUTE_IMMEDIATE", at=command.text.origin)
        if isinstance(statement, LogicalPlan):
            if not command.into:
                return inner.analyze(statement)
            assign_among(context, c.SetVariables(command.into, inner.frame(inner.analyze(statement))._leaf), scopes)
            return None
        if command.into:
            raise error("INVALID_STATEMENT_FOR_EXECUTE_INTO", at=command.text.origin)
        if not isinstance(statement, s.ExecuteImmediate):
            return run_command(context.session, statement, arguments)
        command, context, scopes = statement, inner, ()
    raise too_complex(MOST_NESTED_EXECUTIONS, "levels of EXECUTE IMMEDIATE", None)


def _constant(context: Context, written: Expression) -> Literal:
    value = context.catalog.resolver().constant(written, context.settings, context.parameters)
    if value is None:
        context.analyze(Select((written,), ONE_ROW))  # which reports an unknown name
        raise error("UNSUPPORTED_EXPR_FOR_PARAMETER", at=written.origin)
    return value


def _text(context: Context, written: Expression) -> str:
    text = _constant(context, written)
    if not isinstance(text.data_type, t.StringType):
        raise error("INVALID_EXPR_TYPE_FOR_QUERY_EXECUTE_IMMEDIATE", at=written.origin, type=text.data_type.sql)
    if text.value is None:
        raise error("NULL_QUERY_STRING_EXECUTE_IMMEDIATE", at=written.origin)
    return str(text.value)


def _arguments(context: Context, written: Sequence[Expression]) -> dict[str | int, Literal]:
    """Each by its place, and by its alias or the name of its variable."""
    arguments: dict[str | int, Literal] = {}
    for place, argument in enumerate(written):
        arguments[place] = _constant(context, unalias(argument))
        if isinstance(argument, Alias):
            if argument.name in arguments:
                raise error("EXEC_IMMEDIATE_DUPLICATE_ARGUMENT_ALIASES", at=argument.origin, name=argument.name)
            arguments[argument.name] = arguments[place]
        elif isinstance(argument, UnresolvedAttribute):
            arguments.setdefault(argument.parts[-1], arguments[place])
    return arguments
