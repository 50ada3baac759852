"""Scripts. Their statements and conditions are cut out here, and read by the usual grammars."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Iterator
from typing import TypeVar

from sparksql.catalyst import commands as c
from sparksql.catalyst import scripts as s
from sparksql.catalyst.expressions import Expression
from sparksql.catalyst.parser.cursor import Cursor, too_complex
from sparksql.catalyst.parser.definitions import read_set_variables
from sparksql.catalyst.parser.fragments import read_named, read_query, read_value
from sparksql.catalyst.parser.identifiers import Constants, only_literals, replace_identifiers
from sparksql.catalyst.parser.lexer import END
from sparksql.catalyst.parser.statements import read_statement
from sparksql.catalyst.plans import LogicalPlan
from sparksql.errors import error, unsupported
from sparksql.errors.catalog import all_conditions

T = TypeVar("T")

MOST_NESTED_STATEMENTS = 50
_SQL_STATE = re.compile(r"(?!00|01|XX)[A-Z0-9]{5}")
_AFTER_BODIES = ("END", "ELSE", "ELSEIF", "WHEN", "UNTIL")
_NO_LABELS = ("session", "system", "builtin")


def read_statement_or_script(cursor: Cursor, constants: Constants) -> LogicalPlan | c.Command:
    statement: c.Command
    if cursor.key == "BEGIN":
        statement = _Script(cursor).block(None)
    elif cursor.at("EXECUTE", "IMMEDIATE"):
        replace_identifiers(cursor, constants)
        statement = _execute_immediate(cursor)
    else:
        return read_statement(cursor, constants)
    while cursor.accept(";"):
        pass
    cursor.expect_end()
    return statement


def _execute_immediate(cursor: Cursor) -> c.Command:
    cursor.expect("EXECUTE", "IMMEDIATE")
    # Cut out, since `USING 'text'` after a value would start a TRANSFORM.
    text = read_value(inside := _cut(cursor, "INTO", "USING"))
    inside.expect_end()
    into = cursor.separated(cursor.dotted_name) if cursor.accept("INTO") else ()
    arguments: tuple[Expression, ...] = ()
    if cursor.accept("USING"):
        inside = _cut(cursor)
        is_enclosed = inside.keys[inside.closers.get(0, -2) + 1] == END and 0 in inside.closers
        read_list = inside.parenthesized if is_enclosed and inside.peek() != "SELECT" else inside.separated
        arguments = read_list(lambda: read_named(inside))
        inside.expect_end()
    return s.ExecuteImmediate(text, into, arguments)


def _cut(cursor: Cursor, *ends: str) -> Cursor:
    """Passes the tokens up to a semicolon or one of these words, unless that stands inside parentheses or a CASE."""
    start, cases = cursor.index, 0
    while (key := cursor.key) not in (";", END) and (key not in ends or cases or cursor.peek(-1) == "."):
        cases += (key == "CASE") - (key == "END" and cases > 0)
        cursor.index = cursor.closers.get(cursor.index, cursor.index) + 1
    if cursor.index == start:
        raise cursor.syntax_error()
    return cursor.spliced(range(start, cursor.index))


def _deferred(part: Cursor, read: Callable[[Cursor, Constants], T]) -> s.Deferred[T]:
    """Reads at once what it can, so that a script with a syntax error does nothing."""

    def read_all(constants: Constants) -> T:
        cursor = part.spliced(range(part.keys.index(END)))
        found = read(cursor, constants)
        cursor.expect_end()
        return found

    if "IDENTIFIER" in part.keys:
        return s.Deferred(read_all)
    known = read_all(only_literals)
    return s.Deferred(lambda _: known)


def _with_identifiers(read: Callable[[Cursor], T]) -> Callable[[Cursor, Constants], T]:
    def replace_and_read(cursor: Cursor, constants: Constants) -> T:
        replace_identifiers(cursor, constants)
        return read(cursor)

    return replace_and_read


class _Script:
    def __init__(self, cursor: Cursor) -> None:
        self._cursor = cursor
        self._names: dict[str, str] = {}  # the labels and rows around the statement at hand, each with what it names
        self._depth = 0

    def block(self, label: str | None) -> s.Block:
        cursor = self._cursor
        cursor.expect("BEGIN")
        cursor.accept("NOT", "ATOMIC")
        variables, handlers = [], dict[str, s.Step]()
        while cursor.key == "DECLARE" and not self._at_handler():
            if cursor.peek(2) in ("CURSOR", "CONDITION"):
                raise unsupported(f"DECLARE ... {cursor.peek(2)}", cursor.here())
            variables.append(_deferred(_cut(cursor), read_statement))
            cursor.expect(";")
        while self._at_handler():
            self._handler(handlers)
        body = () if cursor.key == "END" else self._body(in_block=True)
        cursor.expect("END")
        return s.Block(label, body, tuple(variables), tuple(handlers.items()))

    def _at_handler(self) -> bool:
        return self._cursor.at("DECLARE", "EXIT", "HANDLER") or self._cursor.at("DECLARE", "CONTINUE", "HANDLER")

    def _handler(self, handlers: dict[str, s.Step]) -> None:
        cursor, start = self._cursor, self._cursor.index
        if cursor.peek() == "CONTINUE":
            raise unsupported("CONTINUE handlers", cursor.here())
        cursor.expect("DECLARE", "EXIT", "HANDLER", "FOR")
        caught, origin = cursor.separated(self._caught), cursor.origin(start)
        around, self._names = self._names, {}  # a handler cannot jump out of itself
        action = self._step(in_block=False)
        self._names = around
        for name in caught:
            if name in handlers:
                kind = "SQLSTATE" if _SQL_STATE.fullmatch(name) else "CONDITION"
                raise error(f"DUPLICATE_EXCEPTION_HANDLER.{kind}", at=origin, name=name)
            handlers[name] = action

    def _caught(self) -> str:
        cursor, start = self._cursor, self._cursor.index
        if cursor.accept("NOT", "FOUND"):
            return s.NO_DATA
        if cursor.accept("SQLSTATE"):
            cursor.accept("VALUE")
            if not _SQL_STATE.fullmatch(state := cursor.string().upper()):
                raise error("INVALID_SQLSTATE", at=cursor.origin(start), name=state)
            return state
        name = ".".join(cursor.dotted_name()).upper()
        if name != s.ANY_ERROR and not any(f"{known}.".startswith(f"{name}.") for known in all_conditions()):
            raise error("INVALID_HANDLER_DECLARATION.CONDITION_NOT_FOUND", at=cursor.origin(start), name=name)
        return name

    def _body(self, in_block: bool = False) -> tuple[s.Step, ...]:
        cursor, steps = self._cursor, list[s.Step]()
        while not steps or cursor.key not in _AFTER_BODIES:
            steps.append(self._step(in_block))
        return tuple(steps)

    def _step(self, in_block: bool) -> s.Step:
        """One statement and its semicolon."""
        cursor = self._cursor
        self._depth += 1
        if self._depth > MOST_NESTED_STATEMENTS:
            raise too_complex(MOST_NESTED_STATEMENTS, "levels of statements", cursor.here())
        step: s.Step
        if cursor.peek() == ":" or cursor.key in ("BEGIN", "WHILE", "REPEAT", "LOOP", "FOR"):
            step = self._labelled()
        elif cursor.key in ("IF", "CASE"):
            step = self._choice()
        elif cursor.key in ("LEAVE", "ITERATE"):
            step = self._jump()
        elif self._at_handler():
            raise error("INVALID_HANDLER_DECLARATION.WRONG_PLACE_OF_DECLARATION", at=cursor.here())
        elif cursor.key == "DECLARE":
            detail = "ONLY_AT_BEGINNING" if in_block else "NOT_ALLOWED_IN_SCOPE"
            raise error(f"INVALID_VARIABLE_DECLARATION.{detail}", at=cursor.here())
        elif cursor.accept("SET"):
            step = _deferred(_cut(cursor), _with_identifiers(read_set_variables))
        else:
            step = _deferred(_cut(cursor), read_statement_or_script)
        cursor.expect(";")
        self._depth -= 1
        return step

    def _value(self, end: str) -> s.Deferred[Expression]:
        return _deferred(_cut(self._cursor, end), _with_identifiers(read_value))

    def _choice(self) -> s.Choice:
        cursor, kind = self._cursor, self._cursor.key
        cursor.expect(kind)
        subject = self._value("WHEN") if kind == "CASE" and cursor.key != "WHEN" else None
        if kind == "CASE":
            cursor.expect("WHEN")
        branches: list[tuple[s.Deferred[Expression], tuple[s.Step, ...]]] = []
        while not branches or cursor.accept("ELSEIF" if kind == "IF" else "WHEN"):
            test = self._value("THEN")
            cursor.expect("THEN")
            branches.append((test, self._body()))
        otherwise = self._body() if cursor.accept("ELSE") else ()
        cursor.expect("END", kind)
        return s.Choice(subject, tuple(branches), otherwise)

    def _jump(self) -> s.Jump:
        cursor = self._cursor
        leaves = cursor.expect_any("LEAVE", "ITERATE") == "LEAVE"
        at, name = cursor.here(), cursor.name().lower()
        if self._names.get(name, "row") == "row":
            raise error("INVALID_LABEL_USAGE.DOES_NOT_EXIST", at=at, name=name)
        if not leaves and self._names[name] == "BEGIN":
            raise error("INVALID_LABEL_USAGE.ITERATE_IN_COMPOUND", at=at, name=name)
        return s.Jump(name, leaves)

    @contextlib.contextmanager
    def _name_before(self, separator: str, meaning: str) -> Iterator[str | None]:
        """Reads a label or the name of a row, if one comes next, which holds until the statement ends."""
        cursor = self._cursor
        if cursor.peek() != separator:
            yield None
            return
        at, name = cursor.here(), cursor.name().lower()
        cursor.expect(separator)
        if name in self._names or name in _NO_LABELS:
            fault = "ALREADY_EXISTS" if name in self._names else "NAME_FORBIDDEN"
            raise error(f"LABEL_OR_FOR_VARIABLE_{fault}", at=at, name=name)
        self._names[name] = meaning
        yield name
        del self._names[name]

    def _labelled(self) -> s.Step:
        cursor = self._cursor
        with self._name_before(":", cursor.peek(2)) as label:
            step = self.block(label) if cursor.key == "BEGIN" else self._loop(label)
        if cursor.at_name():
            at, name = cursor.here(), cursor.name().lower()
            if name != label:
                raise error(
                    "LABELS_MISMATCH" if label else "END_LABEL_WITHOUT_BEGIN_LABEL", at=at, first=label, name=name
                )
        return step

    def _loop(self, label: str | None) -> s.Step:
        cursor = self._cursor
        loop: s.Step
        match kind := cursor.expect_any("WHILE", "REPEAT", "LOOP", "FOR"):
            case "WHILE":
                condition = self._value("DO")
                cursor.expect("DO")
                loop = s.Loop(label, self._body(), as_long_as=condition)
            case "REPEAT":
                body = self._body()
                cursor.expect("UNTIL")
                loop = s.Loop(label, body, until=self._value("END"))
            case "LOOP":
                loop = s.Loop(label, self._body())
            case _:
                with self._name_before("AS", "row") as name:
                    query = _deferred(_cut(cursor, "DO"), _with_identifiers(read_query))
                    cursor.expect("DO")
                    loop = s.ForEachRow(label, self._body(), name, query)
        cursor.expect("END", kind)
        return loop
