"""Cuts SQL text into tokens by Spark's rules, in linear time. It never raises: the grammars reject what is wrong."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from typing import NamedTuple

WORD, QUOTED, STRING, NUMBER, SYMBOL, UNCLOSED, END = "word", "quoted", "string", "number", "symbol", "unclosed", "end"


class Token(NamedTuple):
    """`key` is a word in upper case, a symbol's text, or else the kind."""

    kind: str
    key: str
    start: int
    stop: int


_new_tuple = tuple.__new__  # twice as quick as the constructor of a named tuple
_TOKEN = re.compile(
    r"""
    (?: \s++ | --(?:\\\n|[^\r\n])*+ )*+
    (?: (?P<number> (?: (?:[0-9]++\.[0-9]*+|\.[0-9]++|[0-9]++)(?:e[+-]?[0-9]++)?(?:bd|d|f)? | [0-9]++[lsy] )(?!\w) )
      | (?P<string> r'[^']*+' | r"[^"]*+" | '(?:[^'\\]++|\\.|'')*+' | "(?:[^"\\]++|\\.|"")*+" )
      | (?P<word> \w++ )
      | (?P<quoted> `(?:[^`]++|``)*+` )
      | (?P<comment> /\* )
      | (?P<unclosed> ['"`].* )
      | (?P<symbol> <=> | >>> | <[<=>] | >[>=] | ![<=>] | =[=>] | \|[|>] | :: | -> | . )
      | (?P<end> \Z )
    )""",
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)
_BEFORE_STEPS = (";", ":", "BEGIN", "ATOMIC", "THEN", "ELSE", "DO", "LOOP", "REPEAT")
_NO_FIRST_STEPS = ("TRANSACTION", "WHEN", "ELSE")
_ENDED_BY_NAME = ("IF", "CASE", "WHILE", "REPEAT", "LOOP", "FOR")
_COMMENT_EDGE = re.compile(r"/\*(?!\+)|\*/")

_ESCAPE = re.compile(r"""\\(?:u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|[01][0-7]{2}|.)|''|"{2}""", re.DOTALL)
# The backslash before % and _ stays, for LIKE to read.
_ESCAPED_LETTERS = {"0": "\0", "b": "\b", "n": "\n", "r": "\r", "t": "\t", "Z": "\x1a", "%": "\\%", "_": "\\_"}


def tokenize(text: str, position: int = 0, until: int = sys.maxsize) -> Iterator[Token]:
    """The tokens, without white space, comments and hints. The last one is END."""
    while True:
        match = _TOKEN.match(text, position, until)
        assert match is not None and match.lastgroup is not None
        kind = match.lastgroup
        start, position = match.span(kind)
        if kind in (WORD, SYMBOL):
            yield _new_tuple(Token, (kind, text[start:position].upper(), start, position))
        elif kind != "comment":
            yield _new_tuple(Token, (kind, kind, start, position))
            if kind == END:
                return
        elif (stop := _end_of_comment(text, position)) is not None:
            position = stop
        else:
            position = len(text)
            yield Token(UNCLOSED, UNCLOSED, start, position)


def hint_spans(text: str, position: int, until: int) -> Iterator[tuple[int, int]]:
    """Where the inside of each `/*+ ... */` starts and stops, in a stretch of text that has no tokens."""
    while (match := _TOKEN.match(text, position, until)) and match.lastgroup == "comment":
        position = _end_of_comment(text, match.end()) or until
        if text.startswith("+", match.end()):
            yield match.end() + 1, position - len("*/")


def _end_of_comment(text: str, position: int) -> int | None:
    depth = 1
    for edge in _COMMENT_EDGE.finditer(text, position):
        depth += 1 if edge[0] == "/*" else -1
        if depth == 0:
            return edge.end()
    return None


def string_value(literal: str, keep_backslashes: bool) -> str:
    """What a STRING token stands for."""
    quote = literal[0]
    if quote in "rR":
        return literal[2:-1]

    def unescape(match: re.Match[str]) -> str:
        found = match[0]
        if found[0] != "\\":
            return quote if found[0] == quote else found
        if keep_backslashes:
            return found
        if len(found) == 2:
            return _ESCAPED_LETTERS.get(found[1], found[1])
        code = int(found[2:], 16) if found[1] in "uU" else int(found[1:], 8)
        return chr(code) if code <= 0x10FFFF else "?"

    value = _ESCAPE.sub(unescape, literal[1:-1])
    if value.isascii():
        return value
    # Two escaped surrogates make one character. One alone becomes "?", as it does in Java.
    return value.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass").encode(errors="replace").decode()


def split_statements(text: str) -> list[str]:
    """The statements of a script, each from its first token up to its semicolon. `BEGIN ... END` is one."""
    statements: list[str] = []
    start, blocks, in_handler, before = None, 0, False, ";"
    tokens = list(tokenize(text))
    for token, after in zip(tokens, [*tokens[1:], tokens[-1]]):
        key = token.key
        in_handler = key == "HANDLER" or (in_handler and before not in (";", "BEGIN"))
        if key == "BEGIN" and (start is None or (blocks and (in_handler or before in _BEFORE_STEPS))):
            blocks += (after.kind in (WORD, QUOTED) or after.key == "(") and after.key not in _NO_FIRST_STEPS
        elif key == "END" and blocks and before in (";", "BEGIN", "ATOMIC") and after.key not in _ENDED_BY_NAME:
            blocks -= 1
        if key != END and (key != ";" or blocks):
            start = token.start if start is None else start
        elif start is not None:
            statements.append(text[start : token.start].rstrip())
            start = None
        before = key
    return statements
