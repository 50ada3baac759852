"""Parameter markers where the grammar wants a string or an integer, as in `COMMENT :note` and `ORDER BY ?`.

Such a marker becomes one token that carries its value, which is never read as SQL. The others stay expressions.
"""

from __future__ import annotations

from collections.abc import Mapping

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Literal
from sparksql.catalyst.parser.cursor import Cursor
from sparksql.catalyst.parser.lexer import END, NUMBER, STRING, SYMBOL, Token

# After any other word, a colon may start a path into a variant or the type of a field.
_BEFORE_CONSTANTS = frozenset(
    {"AND", "BETWEEN", "BUCKET", "BY", "CATALOG", "COMMENT", "DIRECTORY", "ESCAPE", "INPATH", "INTERVAL", "IS"}
    | {"LEVEL", "LIKE", "LOCATION", "OF", "RANGE", "ROWS", "ZONE"}
    | {"DEFAULT", "ELSE", "LIMIT", "OFFSET", "OR", "RETURN", "SELECT", "THEN", "WHEN", "WHERE"}
)


def bind_markers(cursor: Cursor, parameters: Mapping[str | int, Literal]) -> None:
    tokens: list[Token] = []
    while cursor.key != END:
        start, token = cursor.index, cursor.tokens[cursor.index]
        cursor.index += 1
        value = None
        if token.key == "?":
            value = parameters.get(cursor.markers[token.start])
        elif token.key == ":" and cursor.at_name() and tokens and _may_precede_marker(tokens[-1], token):
            value = parameters.get(cursor.name())
        if value is None or (kind := _kind_of_token(value)) is None:
            tokens += cursor.tokens[start : cursor.index]
        else:
            cursor.bound[token.start] = str(value.value)
            tokens.append(Token(kind, kind, token.start, cursor.tokens[cursor.index - 1].stop))
    cursor.restart(tokens + cursor.tokens[cursor.index :], {}, 0)


def _may_precede_marker(token: Token, colon: Token) -> bool:
    if token.kind in (SYMBOL, STRING):
        return token.key not in (")", "]")
    return token.key in _BEFORE_CONSTANTS and token.stop < colon.start


def _kind_of_token(value: Literal) -> str | None:
    if value.value is None:
        return None
    return STRING if value.data_type == t.STRING else NUMBER if value.data_type == t.INT and value.value >= 0 else None
