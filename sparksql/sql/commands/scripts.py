"""Runs a script, one statement after another. Its result is that of its last query."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

from sparksql.catalog.definitions import Variable
from sparksql.catalyst import commands as c
from sparksql.catalyst import scripts as s
from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Expression, Literal
from sparksql.catalyst.plans import ONE_ROW, LogicalPlan, Values
from sparksql.catalyst.unresolved import Select, UnresolvedFunction
from sparksql.errors import PySparkException, error
from sparksql.sql.commands import run_command
from sparksql.sql.commands.base import Context, runs
from sparksql.sql.commands.immediate import execute_among
from sparksql.sql.commands.variables import Locals, assign_among, declared, only_row

T = TypeVar("T")

_CANCELLED = "HY008"


@runs
def run_script(context: Context, command: s.Block) -> LogicalPlan | None:
    script = _Script(context)
    script.run([command])
    return script.result


class _Script:
    """Each method that runs statements gives the jump that ended them early, if one did."""

    def __init__(self, context: Context) -> None:
        self._outside = context
        self._scopes: list[Locals] = []
        self.result: LogicalPlan | None = None

    def _context(self) -> Context:
        parameters = dict(self._outside.parameters)
        for label, variables in self._scopes:
            for name, variable in variables.items():
                parameters[s.local_key([name])] = variable.value
                if label is not None:
                    parameters[s.local_key([label, name])] = variable.value
        return Context(self._outside.session, parameters)

    def _read(self, part: s.Deferred[T]) -> tuple[Context, T]:
        context = self._context()
        resolver = context.catalog.resolver()
        return context, part.read(lambda written: resolver.constant(written, context.settings, context.parameters))

    def run(self, steps: Sequence[s.Step]) -> s.Jump | None:
        return next(filter(None, map(self._step, steps)), None)

    def _step(self, step: s.Step) -> s.Jump | None:
        if isinstance(step, s.Deferred):
            self._statement(*self._read(step))
            return None
        if isinstance(step, s.Jump):
            return step
        if isinstance(step, s.Choice):
            return self.run(self._chosen(step))
        depth = len(self._scopes)
        try:
            if isinstance(step, s.Block):
                jump = self._block(step)
            else:
                jump = self._loop(step) if isinstance(step, s.Loop) else self._for_each_row(step)
        finally:
            del self._scopes[depth:]
        return None if jump is None or jump.label == step.label else jump

    def _statement(self, context: Context, statement: LogicalPlan | c.Command) -> None:
        if isinstance(statement, LogicalPlan):
            self._keep(context, context.analyze(statement))
        elif isinstance(statement, c.SetVariables):
            assign_among(context, statement, self._scopes)
        elif isinstance(statement, c.DropVariable):
            raise error("UNSUPPORTED_FEATURE.SQL_SCRIPTING_DROP_TEMPORARY_VARIABLE")
        elif not isinstance(statement, s.ExecuteImmediate):
            run_command(context.session, statement, context.parameters)
        elif (rows := execute_among(context, statement, self._scopes)) is not None and rows.output:
            self._keep(context, rows)

    def _keep(self, context: Context, query: LogicalPlan) -> None:
        """A query runs at its turn, since later statements may change what it reads, or handle its error."""
        self.result = query if isinstance(query, Values) else context.frame(query).localCheckpoint()._plan

    def _block(self, block: s.Block) -> s.Jump | None:
        scope = Locals(block.label, {})
        self._scopes.append(scope)
        try:
            for declaration in block.variables:
                self._declare(scope, *self._read(declaration))
            return self.run(block.body)
        except PySparkException as problem:
            if (handler := _handler_of(problem, dict(block.handlers))) is None:
                raise
        return self._step(handler)

    def _declare(self, scope: Locals, context: Context, command: LogicalPlan | c.Command) -> None:
        assert isinstance(command, c.DeclareVariables)
        if command.replace:
            raise error("INVALID_VARIABLE_DECLARATION.REPLACE_LOCAL_VARIABLE")
        variable = declared(context, command)
        for parts in command.names:
            if len(parts) > 1:
                raise error("INVALID_VARIABLE_DECLARATION.QUALIFIED_LOCAL_VARIABLE", name=parts[-1])
            if parts[0].lower() in scope.variables:
                raise error("VARIABLE_ALREADY_EXISTS", name=parts[0])
            scope.variables[parts[0].lower()] = variable

    def _holds(self, test: s.Deferred[Expression], subject: Literal | None = None) -> bool:
        context, written = self._read(test)
        if subject is not None:
            written = UnresolvedFunction("=", (subject, written), origin=written.origin)
        value = _value(context, written)
        if value.data_type != t.BOOLEAN:
            raise error("INVALID_BOOLEAN_STATEMENT", at=written.origin, type=value.data_type.sql)
        return bool(value.value)

    def _chosen(self, choice: s.Choice) -> Sequence[s.Step]:
        subject = None if choice.subject is None else _value(*self._read(choice.subject))
        return next((body for test, body in choice.branches if self._holds(test, subject)), choice.otherwise)

    def _round(self, loop: s.Loop | s.ForEachRow) -> s.Jump | None:
        jump = self.run(loop.body)
        return None if jump is None or (jump.label == loop.label and not jump.leaves) else jump

    def _loop(self, loop: s.Loop) -> s.Jump | None:
        while self._holds(loop.as_long_as or _ALWAYS):
            if jump := self._round(loop):
                return jump
            if loop.until is not None and self._holds(loop.until):
                break
        return None

    def _for_each_row(self, loop: s.ForEachRow) -> s.Jump | None:
        context, query = self._read(loop.query)
        plan, scope = context.analyze(query), Locals(loop.name, {})
        self._scopes.append(scope)
        names = [column.name.lower() for column in plan.output]
        if len(set(names)) < len(names):
            raise error("VARIABLE_ALREADY_EXISTS", at=query.origin, name=max(names, key=names.count))
        for row in zip(*context.frame(plan)._literals()):
            scope.variables.update({name: Variable(value, Literal(None, t.NULL)) for name, value in zip(names, row)})
            if jump := self._round(loop):
                return jump
        return None


# Testing it runs a job, at which even a LOOP that runs nothing else can be cancelled.
_ALWAYS: s.Deferred[Expression] = s.Deferred(lambda _: Literal(True, t.BOOLEAN))


def _value(context: Context, written: Expression) -> Literal:
    return only_row(context, Select((written,), ONE_ROW), 1)[0]


def _handler_of(problem: PySparkException, handlers: dict[str, s.Step]) -> s.Step | None:
    """The one that names the error most closely. None catches a cancellation or a fault of the engine."""
    condition, state = problem.getCondition() or "", problem.getSqlState() or ""
    if state == _CANCELLED or state.startswith("XX"):
        return None
    names = condition, condition.partition(".")[0], state, s.NO_DATA if state.startswith("02") else s.ANY_ERROR
    return next((handlers[name] for name in names if name in handlers), None)
