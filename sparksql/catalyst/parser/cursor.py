"""A position among the tokens of a text, with the smallest pieces of the grammar: keywords, names and strings."""

from __future__ import annotations

import copy
import itertools
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import TypeVar

from sparksql.catalyst.parser.lexer import END, NUMBER, QUOTED, STRING, UNCLOSED, WORD, Token, string_value, tokenize
from sparksql.errors import Origin, PySparkException, error
from sparksql.settings import Settings, language

T = TypeVar("T")

MAX_TOKENS = 2_000_000
_LOOKAHEAD = 5
_ESCAPES = str.maketrans({"\\": "\\\\", "'": "\\'", "$": "\\u0024"})  # `${key}` would be substituted
_SHOWN_CHARACTERS = 40


def too_complex(limit: int, things: str, at: Origin | None) -> PySparkException:
    return error("FAILED_TO_PARSE_TOO_COMPLEX", at=at, limit=f"{limit:,}", things=things)


class Cursor:
    """Stands before `tokens[index]`. Several END tokens follow the last, so looking ahead is safe."""

    def __init__(self, text: str, settings: Settings, start: int = 0, stop: int = sys.maxsize) -> None:
        self.text, self.settings, self.index = text, settings, 0
        self.nesting = 0  # how many outlines are being read
        self._computed_names: Mapping[int, str] = {}  # by the index of a token
        self.bound: dict[int, str] = {}  # the values of the markers that became tokens, by where they start
        tokens = list(itertools.islice(tokenize(text, start, stop), MAX_TOKENS + 1))
        if tokens[-1].kind != END:
            raise too_complex(MAX_TOKENS, "tokens", Origin(text, tokens[-1].start, tokens[-1].stop))
        if settings[language.DOUBLE_QUOTED_NAMES] and settings[language.ANSI]:
            tokens = [
                token._replace(kind=QUOTED, key=QUOTED) if token.kind == STRING and text[token.start] == '"' else token
                for token in tokens
            ]
        self.tokens = tokens + tokens[-1:] * _LOOKAHEAD
        self.keys = [token.key for token in self.tokens]

    def restart(self, tokens: list[Token], names: Mapping[int, str], index: int) -> None:
        """Goes on with other tokens, some of which stand for `names`. Each `?` keeps its number."""
        self.markers = self.markers
        vars(self).pop("closers", None)
        self.tokens, self.keys = tokens, [token.key for token in tokens]
        self._computed_names, self.index = names, index

    def spliced(self, pieces: Sequence[int | Token]) -> Cursor:
        """A new cursor over some of the tokens, which are given by index, and over added ones."""
        tokens = [self.tokens[piece] if isinstance(piece, int) else piece for piece in pieces]
        known = self._computed_names
        names = {place: known[piece] for place, piece in enumerate(pieces) if isinstance(piece, int) and piece in known}
        other = copy.copy(self)
        other.restart(tokens + [Token(END, END, tokens[-1].stop, tokens[-1].stop)] * _LOOKAHEAD, names, 0)
        return other

    @cached_property
    def markers(self) -> dict[int, int]:
        """The number of each `?`, by where it starts."""
        return dict(zip([token.start for token in self.tokens if token.key == "?"], itertools.count()))

    @cached_property
    def closers(self) -> dict[int, int]:
        """The index of the `)` for that of each `(` that has one."""
        closers, opened = {}, []
        for index, key in enumerate(self.keys):
            if key == "(":
                opened.append(index)
            elif key == ")" and opened:
                closers[opened.pop()] = index
        return closers

    @property
    def key(self) -> str:
        return self.keys[self.index]

    def peek(self, ahead: int = 1) -> str:
        return self.keys[self.index + ahead]

    def at(self, *keys: str) -> bool:
        """Whether these tokens come next, in this order."""
        index = self.index
        return self.keys[index] == keys[0] and tuple(self.keys[index : index + len(keys)]) == keys

    def at_name(self, ahead: int = 0) -> bool:
        return self.tokens[self.index + ahead].kind in (WORD, QUOTED)

    def accept(self, *keys: str) -> bool:
        """Passes these tokens if they all come next."""
        if self.keys[self.index] != keys[0] or (len(keys) > 1 and not self.at(*keys)):
            return False
        self.index += len(keys)
        return True

    def accept_any(self, *choices: str) -> str | None:
        key = self.keys[self.index]
        if key not in choices:
            return None
        self.index += 1
        return key

    def expect(self, *keys: str) -> None:
        for key in keys:
            if self.keys[self.index] != key:
                raise self.syntax_error()
            self.index += 1

    def expect_any(self, *choices: str) -> str:
        if (key := self.accept_any(*choices)) is None:
            raise self.syntax_error()
        return key

    def expect_end(self) -> None:
        if self.key != END:
            raise self.syntax_error()

    def spelling(self) -> str:
        """The text of the next token."""
        _, kind, start, stop = self.tokens[self.index]
        return self.bound[start] if kind in (NUMBER, STRING) and start in self.bound else self.text[start:stop]

    def take(self) -> str:
        """Passes one token and gives its text."""
        text = self.spelling()
        self.index += 1
        return text

    def name(self) -> str:
        """One identifier. Spark reserves no word."""
        if not self.at_name():
            raise self.syntax_error()
        quoted = self.key == QUOTED
        text = self.take()
        if quoted:
            if self.index - 1 in self._computed_names:
                return self._computed_names[self.index - 1]
            return text[1:-1].replace(text[0] * 2, text[0])
        if not text.isascii():
            raise error("INVALID_IDENTIFIER", at=self.origin(self.index - 1), name=text)
        return text

    def dotted_name(self) -> tuple[str, ...]:
        parts = [self.name()]
        while self.key == "." and self.at_name(1):
            self.index += 1
            parts.append(self.name())
        return tuple(parts)

    def single_string(self) -> str:
        if self.key != STRING:
            raise self.syntax_error()
        if self.tokens[self.index].start in self.bound:
            return self.take()
        return string_value(self.take(), self.settings[language.LITERAL_BACKSLASHES])

    def string(self) -> str:
        """Adjacent string literals make one."""
        pieces = [self.single_string()]
        while self.key == STRING:
            pieces.append(self.single_string())
        return "".join(pieces)

    def separated(self, read: Callable[[], T]) -> tuple[T, ...]:
        """One or more items with commas between them."""
        items = [read()]
        while self.accept(","):
            items.append(read())
        return tuple(items)

    def parenthesized(self, read: Callable[[], T]) -> tuple[T, ...]:
        self.expect("(")
        items = self.separated(read)
        self.expect(")")
        return items

    def origin(self, first: int) -> Origin:
        """From the token at index `first` through the last one passed."""
        return Origin(self.text, self.tokens[first].start, self.tokens[self.index - 1].stop)

    def text_since(self, first: int) -> str:
        """The same as text to keep, in which a marker that became a token is a literal."""
        position, stop = self.tokens[first].start, self.tokens[self.index - 1].stop
        pieces: list[str] = []
        for _, kind, start, end in self.tokens[first : self.index] if self.bound else ():
            if start in self.bound and start >= position and kind in (NUMBER, STRING):
                value = self.bound[start]
                if kind == STRING and self.settings[language.LITERAL_BACKSLASHES]:
                    continue  # no literal could hold every text
                pieces += (
                    self.text[position:start],
                    f" {value} " if kind == NUMBER else f" '{value.translate(_ESCAPES)}' ",
                )
                position = end
        return "".join([*pieces, self.text[position:stop]]).strip()

    def here(self) -> Origin:
        token = self.tokens[self.index]
        return Origin(self.text, token.start, token.stop)

    def syntax_error(self) -> PySparkException:
        """The error for a next token that has no place in the grammar."""
        here = self.here()
        if self.key == UNCLOSED and here.fragment.startswith("/*"):
            return error("UNCLOSED_BRACKETED_COMMENT", at=here)
        before, _, after = (self.tokens[self.index + step] for step in (-1, 0, 1))
        if self.key == "-" and before.kind == after.kind == WORD and after.start - before.stop == 1:
            hyphenated = Origin(self.text, before.start, after.stop)
            return error("INVALID_IDENTIFIER", at=hyphenated, name=hyphenated.fragment)
        near = "the end of the input" if self.key == END else f"'{here.fragment[:_SHOWN_CHARACTERS]}'"
        return error("PARSE_SYNTAX_ERROR", at=here, near=near)
