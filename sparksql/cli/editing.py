"""Highlighting and completion, on the tokens of the engine's own lexer."""

from __future__ import annotations

import contextlib
import itertools
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.formatted_text import StyleAndTextTuples, split_lines
from prompt_toolkit.lexers import Lexer

from sparksql.catalyst.parser.lexer import END, NUMBER, QUOTED, STRING, UNCLOSED, WORD, Token, tokenize
from sparksql.cli.backends import Backend
from sparksql.cli.control_codes import visible
from sparksql.errors import PySparkException
from sparksql.settings import DECLARED

_WORDS = """
    ALL ANALYZE AND ANTI AS ASC BETWEEN BY CACHE CASE CAST CLEAR CLUSTER CREATE CROSS CUBE DESC DESCRIBE DISTINCT
    DISTRIBUTE DROP ELSE END EXCEPT EXISTS EXPLAIN EXTENDED FALSE FILTER FROM FULL FUNCTION FUNCTIONS GLOBAL GROUP
    GROUPING HAVING IF ILIKE IN INNER INSERT INTERSECT INTERVAL INTO IS JOIN LATERAL LEFT LIKE LIMIT NATURAL NOT NULL
    NULLS OFFSET ON OPTIONS OR ORDER OUTER OVER PARTITION PIVOT QUALIFY RECURSIVE REPLACE RESET RIGHT RLIKE ROLLUP
    SELECT SEMI SET SETS SHOW SORT TABLE TABLES TEMP TEMPORARY THEN TRUE UNCACHE UNION UNPIVOT USE USING VALUES VIEW
    VIEWS WHEN WHERE WINDOW WITH
"""
_KEYWORDS = frozenset(_WORDS.split())
_BEFORE_TABLES = frozenset({"FROM", "JOIN", "TABLE", "VIEW", "DESCRIBE", "INTO"})
_CLAUSES = _BEFORE_TABLES | {"SELECT", "WHERE", "ON", "BY", "HAVING"}
_STYLES = {STRING: "class:string", UNCLOSED: "class:string", NUMBER: "class:number", QUOTED: "class:quoted"}
_NAMES = (WORD, QUOTED)


class SqlLexer(Lexer):
    def lex_document(self, document: Document) -> Callable[[int], StyleAndTextTuples]:
        text, tokens = document.text, list(tokenize(document.text))
        pieces: StyleAndTextTuples = []
        position = 0
        for token, following in itertools.pairwise(tokens):
            style = _STYLES.get(token.kind, "")
            if token.kind == WORD:
                style = "class:keyword" if token.key in _KEYWORDS else "class:function" * (following.key == "(")
            pieces += [("class:comment", text[position : token.start]), (style, text[token.start : token.stop])]
            position = token.stop
        lines = list(split_lines([*pieces, ("class:comment", text[position:])]))
        return lambda number: lines[number] if number < len(lines) else []


def _spelled(name: str) -> str:
    is_plain = re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) and name.upper() not in _KEYWORDS
    return name if is_plain else f"`{name.replace('`', '``')}`"


def _statement_at(text: str, position: int) -> list[Token]:
    tokens: list[Token] = []
    for token in tokenize(text):
        if token.key not in (";", END):
            tokens.append(token)
        elif token.start >= position:
            break
        else:
            tokens = []
    return tokens


def _places_of_tables(tokens: Sequence[Token]) -> Iterator[int]:
    """The places at which a table's name may start."""
    clauses = [""]
    for place, token in enumerate(tokens):
        if token.key == "(":
            clauses.append("")
        elif token.key == ")" and len(clauses) > 1:
            clauses.pop()
        elif token.key in _CLAUSES:
            clauses[-1] = token.key
        if token.key in _BEFORE_TABLES or (token.key == "," and clauses[-1] in ("FROM", "JOIN")):
            yield place + 1


def _tables_read(text: str, tokens: Sequence[Token]) -> Iterator[tuple[str, str]]:
    """Each as it is written, with the name by which its columns are qualified."""

    def is_name(place: int) -> bool:
        return place < len(tokens) and tokens[place].kind in _NAMES and tokens[place].key not in _KEYWORDS

    for first in filter(is_name, _places_of_tables(tokens)):
        last = first
        while is_name(last + 2) and tokens[last + 1].key == ".":
            last += 2
        alias = last + 2 if is_name(last + 2) and tokens[last + 1].key == "AS" else last + 1
        qualifier = tokens[alias if is_name(alias) else last]
        yield text[tokens[first].start : tokens[last].stop], text[qualifier.start : qualifier.stop].strip("`").lower()


def _paths(typed: str) -> Iterator[Completion]:
    folder, start = os.path.split(typed)
    try:
        entries = sorted((entry.name, entry.is_dir()) for entry in os.scandir(folder or "."))
    except (OSError, ValueError):
        return
    for name, is_folder in entries:
        if name.startswith(start) and (start or name[0] not in "._") and name == visible(name, one_line=True):
            yield Completion(name.replace("`", "``"), -len(start), name + "/" * is_folder)


class SqlCompleter(Completer):
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterable[Completion]:
        with contextlib.suppress(PySparkException):  # the server has gone, which the next statement will report
            yield from self._completions(document)

    def _completions(self, document: Document) -> Iterator[Completion]:
        text, cursor = document.text, document.cursor_position
        before = _statement_at(text[:cursor], cursor)
        keys = [token.key for token in before]
        typed = ""
        if before and before[-1].stop == cursor and before[-1].kind in (WORD, UNCLOSED):
            typed = text[before.pop().start : cursor]
        if typed.startswith(("'", '"', "/*")):
            return
        follows_dot = len(before) > 1 and before[-1].key == "."
        at_table = len(before) - 2 * follows_dot in _places_of_tables(before)
        if at_table and follows_dot:
            yield from _paths(typed[1:]) if typed.startswith("`") and self._backend.spark else ()
            return
        if keys[:1] in (["SET"], ["RESET"]) and before and "=" not in keys:
            typed = text[before[0].stop : cursor].lstrip()
            choices: Iterable[tuple[str, str, str]] = [(key, key, "setting") for key in sorted(DECLARED)]
        elif at_table:
            choices = [(name, _spelled(name), "table") for name in self._backend.names("TABLES")]
        else:
            qualifier = text[before[-2].start : before[-2].stop].strip("`").lower() if follows_dot else None
            choices = self._values(document, qualifier, typed)
        start = typed.removeprefix("`").lower()
        for name, spelling, kind in dict.fromkeys(choices):
            if name.lower().startswith(start):
                yield Completion(spelling, -len(typed), visible(name, one_line=True), visible(kind, one_line=True))

    def _values(self, document: Document, qualifier: str | None, typed: str) -> Iterator[tuple[str, str, str]]:
        tables = _tables_read(document.text, _statement_at(document.text, document.cursor_position))
        for table in dict.fromkeys(table for table, name in tables if qualifier in (None, name)):
            with contextlib.suppress(PySparkException):  # half a name, or one that the statement defines
                fields = self._backend.schema_of(table).fields
                yield from [(field.name, _spelled(field.name), field.dataType.simpleString()[:30]) for field in fields]
        if qualifier is None and typed.isidentifier():
            words = sorted(word.lower() if typed.islower() else word for word in _KEYWORDS)
            yield from [(word, word, "keyword") for word in words]
            yield from [(name, f"{name}(", "function") for name in self._backend.names("FUNCTIONS")]
