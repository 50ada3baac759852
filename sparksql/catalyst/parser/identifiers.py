"""`IDENTIFIER(string)`, which may stand wherever a name can. The string is only ever read as a dotted name."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

from sparksql.catalyst.expressions import Expression, Literal
from sparksql.catalyst.parser.cursor import Cursor
from sparksql.catalyst.parser.fragments import read_value
from sparksql.catalyst.parser.lexer import END, QUOTED, SYMBOL, Token
from sparksql.catalyst.types import STRING
from sparksql.errors import error

Constants: TypeAlias = Callable[[Expression], Literal | None]  # the value, if it is known before the query runs


def only_literals(expression: Expression) -> Literal | None:
    return expression if isinstance(expression, Literal) else None


def replace_identifiers(cursor: Cursor, constants: Constants) -> None:
    """Puts the tokens of a name in the place of each clause that is still to come."""
    if "IDENTIFIER" not in cursor.keys:
        return
    first = cursor.index
    tokens, names = cursor.tokens[:first], {}
    while cursor.key != END:
        start = cursor.index
        if not cursor.accept("IDENTIFIER", "("):
            tokens.append(cursor.tokens[start])
            cursor.index += 1
            continue
        parts = _name(cursor, constants)
        cursor.expect(")")
        origin = cursor.origin(start)
        for part in parts:
            names[len(tokens)] = part
            tokens += Token(QUOTED, QUOTED, origin.start, origin.stop), Token(SYMBOL, ".", origin.start, origin.stop)
        tokens.pop()
    cursor.restart(tokens + cursor.tokens[cursor.index :], names, first)


def _name(cursor: Cursor, constants: Constants) -> tuple[str, ...]:
    written = read_value(cursor)
    value = constants(written)
    if value is None:
        raise error("NOT_A_CONSTANT_STRING.NOT_CONSTANT", at=written.origin)
    if value.data_type != STRING:
        raise error("NOT_A_CONSTANT_STRING.WRONG_TYPE", at=written.origin, type=value.data_type.sql)
    if value.value is None:
        raise error("NOT_A_CONSTANT_STRING.NULL", at=written.origin)
    inside = Cursor(value.value, cursor.settings)
    if inside.key == END:
        raise error("PARSE_EMPTY_STATEMENT", at=written.origin)
    parts = inside.dotted_name()
    inside.expect_end()
    return parts
