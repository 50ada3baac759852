"""Syntax that is only another way to spell a query. Its tokens are changed to those of the usual way."""

from __future__ import annotations

from dataclasses import dataclass, field

from sparksql.catalyst.parser.cursor import MAX_TOKENS, Cursor, too_complex
from sparksql.catalyst.parser.lexer import END, SYMBOL, WORD, Token
from sparksql.settings import language

_ENDS_OF_SELECTS = frozenset(("UNION", "INTERSECT", "EXCEPT", "MINUS", "INSERT", "|>", ";", ")", END))
_JOIN_WORDS = ("NATURAL", "INNER", "CROSS", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI")
_BEFORE_BY = ("ORDER", "SORT", "DISTRIBUTE", "CLUSTER")
_OTHER_PIPE_OPERATORS = frozenset(
    {"SELECT", "EXTEND", "SET", "DROP", "AS", "WHERE", "AGGREGATE", "PIVOT", "UNPIVOT", "TABLESAMPLE", "WINDOW"}
    | {"JOIN", "UNION", "INTERSECT", "EXCEPT", "MINUS", "LIMIT", "OFFSET"}
)
_BEFORE_NAMES = (".", ",", "AS", "SELECT", "FROM", "BY", "WHERE")


def respell(cursor: Cursor) -> None:
    if "|" in cursor.keys and cursor.settings[language.SINGLE_PIPE]:
        _lengthen_pipes(cursor)
    if "FROM" in cursor.keys and cursor.keys.count("SELECT") > 1:
        _unite_selects(cursor)


def _lengthen_pipes(cursor: Cursor) -> None:
    """Before a pipe operator, `|` is no bitwise OR."""
    keys = cursor.keys
    for index in [index for index, key in enumerate(keys) if key == "|" and _is_operator(keys[index + 1 : index + 5])]:
        cursor.tokens[index], keys[index] = cursor.tokens[index]._replace(key="|>"), "|>"


def _is_operator(keys: list[str]) -> bool:
    if keys[0] in _JOIN_WORDS:
        return "JOIN" in keys
    return keys[1] == "BY" if keys[0] in _BEFORE_BY else keys[0] in _OTHER_PIPE_OPERATORS


@dataclass
class _Places:
    """Where FROM stands, if it came first, and each SELECT since."""

    source: int | None = None
    selects: list[int] = field(default_factory=list)


def _unite_selects(cursor: Cursor) -> None:
    """Hive's `FROM t SELECT a SELECT b` is `(FROM t SELECT a) UNION ALL (FROM t SELECT b)`."""
    tokens: list[Token] = []
    levels = [_Places()]
    for index, token in enumerate(cursor.tokens):
        key, places = token.key, levels[-1]
        if key == "(":
            levels.append(_Places())
        elif key == "FROM" and places.source is None and not places.selects:
            places.source = len(tokens)
        elif key == "SELECT" and cursor.keys[index - 1] not in _BEFORE_NAMES:
            places.selects.append(len(tokens))
        elif key in _ENDS_OF_SELECTS and (key, cursor.keys[index - 1]) != ("EXCEPT", "*"):
            if places.source is not None and len(places.selects) > 1:
                tokens[places.source :] = _united(cursor, tokens, places.source, places.selects)
            levels[-1] = _Places()
            if key == ")" and len(levels) > 1:
                levels.pop()
        tokens.append(token)
    if len(tokens) > len(cursor.tokens):
        cursor.restart(tokens, {}, 0)


def _united(cursor: Cursor, tokens: list[Token], source: int, selects: list[int]) -> list[Token]:
    if len(tokens) + (selects[0] - source) * len(selects) > MAX_TOKENS:
        raise too_complex(MAX_TOKENS, "tokens", cursor.here())
    start, united = tokens[source].start, list[Token]()
    for first, last in zip(selects, [*selects[1:], len(tokens)]):
        stop = tokens[last - 1].stop
        united += Token(SYMBOL, "(", start, start), *tokens[source : selects[0]], *tokens[first:last]
        united += Token(SYMBOL, ")", stop, stop), Token(WORD, "UNION", stop, stop), Token(WORD, "ALL", stop, stop)
    return united[:-2]
