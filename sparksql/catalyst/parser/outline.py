"""Prepares a query's tokens for sqlglot, whose parser finds its structure.

Spark reserves no word, and sqlglot gives a meaning to hundreds: it rewrites known calls, literals and types, and takes
the keywords of every dialect. So it is shown only an outline. A word is a keyword there if it is one at that place in
Spark, and each name, literal and type is read here and stands in the outline as a blank. So are the clauses that
have a small grammar of their own, such as VALUES and PIVOT; the expressions inside them get outlines of their own.
"""

from __future__ import annotations

import enum
from dataclasses import dataclass, field

from sqlglot.tokenizer_core import Token, TokenType

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Expression, Literal
from sparksql.catalyst.parser import keywords
from sparksql.catalyst.parser.arguments import at_lambda, read_parameters, read_within_group
from sparksql.catalyst.parser.cursor import Cursor, too_complex
from sparksql.catalyst.parser.data_types import read_type
from sparksql.catalyst.parser.extensions import (
    EXTENSION_WORDS,
    TIME_TRAVEL_WORDS,
    Extension,
    read_extension,
    read_time_travel,
)
from sparksql.catalyst.parser.fragments import read_values
from sparksql.catalyst.parser.intervals import at_interval, read_interval
from sparksql.catalyst.parser.lexer import END, NUMBER, QUOTED, STRING, SYMBOL, WORD
from sparksql.catalyst.parser.literals import read_number, read_typed_literal
from sparksql.catalyst.parser.table_arguments import read_table_argument
from sparksql.catalyst.parser.variant_paths import read_variant_path
from sparksql.catalyst.parser.windows import at_over, read_over, read_window_clause
from sparksql.catalyst.unresolved import Parameter, Star, UnresolvedAttribute
from sparksql.errors import error, unsupported

MAX_NESTING = 500

_CONSTANTS = {"NULL": (None, t.NULL), "TRUE": (True, t.BOOLEAN), "FALSE": (False, t.BOOLEAN)}
_SUBSCRIPT = (TokenType.L_BRACKET, TokenType.NUMBER, TokenType.R_BRACKET)
_LONGEST_JOIN_TYPE = len(("NATURAL", "LEFT", "OUTER"))
_CLOSERS = {"(": ")", "[": "]", "CASE": "END"}


class Extent(enum.Enum):
    """What an outline covers."""

    QUERY = enum.auto()  # the rest of the text
    ITEM = enum.auto()  # the rest of the text, as an item of a select list
    VALUE = enum.auto()  # up to the first token that no expression goes on with
    VALUES = enum.auto()  # the same, but for commas
    PIPED_QUERY = enum.auto()  # up to the next |>
    PIPED_CLAUSE = enum.auto()  # the same, but shown as if it followed a table in FROM


@dataclass
class Outline:
    """What is known by the index of a token. The `col` of each of sqlglot's `tokens` is such an index."""

    tokens: list[Token] = field(default_factory=list)
    leaves: dict[int, tuple[Expression, int]] = field(default_factory=dict)  # each with the index after it
    types: dict[int, tuple[t.DataType, int]] = field(default_factory=dict)
    lists: dict[int, tuple[tuple[Expression, ...], int]] = field(default_factory=dict)  # after IN or VALUES
    extensions: dict[int, tuple[Extension, int]] = field(default_factory=dict)
    lambdas: dict[int, tuple[tuple[str, ...], int]] = field(default_factory=dict)  # the names of their parameters
    windows: dict[int, tuple[Expression, int]] = field(default_factory=dict)  # after OVER
    closers: dict[int, int] = field(default_factory=dict)  # of each opening bracket
    depth: int = 0
    stop: int = 0  # the first token that it does not cover


@dataclass
class _Scope:
    """The inside of a pair of brackets, or of CASE and END."""

    opener: int
    depth: int
    function: str = ""
    clause: str = ""
    in_between: bool = False  # the next AND belongs to a BETWEEN


def read_outline(cursor: Cursor, extent: Extent) -> Outline:
    """Leaves the cursor where it was."""
    start = cursor.index
    outline = _Outliner(cursor).run(extent)
    cursor.index = start
    return outline


class _Outliner:
    """Alternates between wanting an operand and having one, which is what tells a keyword from a name."""

    def __init__(self, cursor: Cursor) -> None:
        self.cursor, self.outline = cursor, Outline()
        self.scope = _Scope(-1, 0)
        self.outer_scopes: list[_Scope] = []
        self.wants_operand = True
        self.last = ""  # the keyword or symbol just passed, or "" after a leaf
        self.depth = 0  # counts prefix and postfix operators too, since sqlglot recurses on them

    def run(self, extent: Extent) -> Outline:
        cursor = self.cursor
        is_value = extent in (Extent.VALUE, Extent.VALUES)
        ends = () if extent in (Extent.QUERY, Extent.ITEM) else (")", "|>", *"," * (extent is Extent.VALUE))
        # The closing parenthesis gives sqlglot a token to point at when the text ends too soon.
        self._pass("" if is_value or extent is Extent.ITEM else "(", 0, TokenType.L_PAREN)
        self.wants_operand = True
        if extent is Extent.PIPED_CLAUSE:
            self._clause("FROM", 0, TokenType.FROM)
            self._pass("", 0, TokenType.IDENTIFIER)
        while (key := cursor.key) != END and (key not in ends or self.outer_scopes):
            if key in keywords.STARTS_OF_MISSING_SYNTAX and not self.wants_operand:
                keywords.refuse_missing_syntax(cursor)
            if key in (")", "]"):
                self._close(TokenType.R_PAREN if key == ")" else TokenType.R_BRACKET)
            elif self.wants_operand:
                self._operand(key)
            elif cursor.tokens[cursor.index].kind == SYMBOL:
                self._symbol_after_operand(key)
            elif is_value and not self.outer_scopes:
                if not (self._operator_word(key) or self._modifier_word(key)):
                    break
            elif not (self._operator_word(key) or self._clause_word(key) or self._modifier_word(key)):
                self._alias()
        if self.outer_scopes:
            raise cursor.syntax_error()
        self._pass("", 0, TokenType.R_PAREN)
        self.outline.stop = cursor.index
        return self.outline

    def _pass(self, keyword: str, length: int, *shown: TokenType) -> bool:
        """Passes `length` tokens, for which sqlglot sees those `shown`. Without a keyword, an operand ends here."""
        index = self.cursor.index
        for token_type in shown:
            self.outline.tokens.append(Token(token_type, keywords.SPELLINGS.get(token_type, "0"), 1, index))
        self.cursor.index = index + length
        self.last, self.wants_operand = keyword, bool(keyword)
        return True

    def _infix(self, keyword: str, length: int, *shown: TokenType) -> bool:
        self.depth = self.scope.depth
        return self._pass(keyword, length, *shown)

    def _clause(self, keyword: str, length: int, *shown: TokenType) -> bool:
        self.scope.clause = keyword
        return self._infix(keyword, length, *shown)

    def _skip(self, length: int) -> bool:
        """Passes words that change no structure. The converter reads them."""
        self.cursor.index += length
        return True

    def _blank(self, start: int, *shown: TokenType) -> None:
        """Stands in for the tokens read since `start`."""
        length, self.cursor.index = self.cursor.index - start, start
        self._pass("", length, *shown)

    def _deepen(self) -> None:
        self.depth += 1
        if self.depth > self.outline.depth:
            self.outline.depth = self.depth
            if self.depth > MAX_NESTING:
                raise too_complex(MAX_NESTING, "levels of nesting", self.cursor.here())

    def _open(self, shown: TokenType, function: str = "") -> None:
        self._deepen()
        self.outer_scopes.append(self.scope)
        self.scope = _Scope(self.cursor.index, self.depth, function)
        self._pass(self.cursor.key, 1, shown)

    def _close(self, shown: TokenType) -> bool:
        cursor = self.cursor
        if not self.outer_scopes or _CLOSERS[cursor.keys[self.scope.opener]] != cursor.key:
            raise cursor.syntax_error()
        self.outline.closers[self.scope.opener] = cursor.index
        self.depth = self.scope.depth - 1
        self.scope = self.outer_scopes.pop()
        return self._pass("", 1, shown)

    def _starts_operand(self, ahead: int = 1) -> bool:
        """Whether an operand could start there. If not, a word before it is a name: `SELECT 1 limit FROM t`."""
        cursor = self.cursor
        key = cursor.peek(ahead)
        if key in ("FROM", "AS") and self.scope.clause == "SELECT":
            return cursor.peek(ahead + 1) in (",", ".", "FROM", "AS", *keywords.COMPARISONS)
        return key in keywords.OPERAND_STARTS or cursor.tokens[cursor.index + ahead].kind == WORD

    def _operand(self, key: str) -> None:
        cursor, start = self.cursor, self.cursor.index
        if key in keywords.PREFIX_WORDS and self._prefix_word(key):
            return
        if self.last in ("(", ",", "=>", "->", "SELECT") and at_lambda(cursor):
            self._deepen()
            self.outline.lambdas[start] = read_parameters(cursor), cursor.index
            self._pass("->", 0)
        elif key == "(":
            if self.last != "IN" or not self._constants():
                self._open(TokenType.L_PAREN)
        elif cursor.keys[start + 1] == "=>" and self.last in ("(", ","):
            self._pass("=>", 2)
        elif key in ("+", "~", "!") or (key == "-" and cursor.peek() != NUMBER):
            self._deepen()
            self._pass(key, 1, TokenType.NOT if key == "!" else TokenType.DASH)
        else:
            leaf = self._leaf(key)
            self.outline.leaves[start] = leaf, cursor.index
            self._blank(start, TokenType.IDENTIFIER if isinstance(leaf, UnresolvedAttribute) else TokenType.NUMBER)

    def _constants(self) -> bool:
        """Shows a list of only numbers and strings, which may be very long, as a list of one."""
        cursor, keys, start = self.cursor, self.cursor.keys, self.cursor.index
        index = start
        while keys[index := index + 1 + (keys[index + 1 : index + 3] == ["-", NUMBER])] in (NUMBER, STRING):
            if keys[index := index + 1] == ")":
                self.outline.lists[start] = cursor.parenthesized(lambda: self._leaf(cursor.key)), cursor.index
                self._blank(start, TokenType.L_PAREN, TokenType.NUMBER, TokenType.R_PAREN)
                return True
            if keys[index] != ",":
                break
        return False

    def _values(self) -> bool:
        """VALUES and its rows are shown as the name of a table."""
        cursor, start = self.cursor, self.cursor.index
        cursor.expect("VALUES")
        self.outline.lists[start] = read_values(cursor), cursor.index
        self._blank(start, TokenType.IDENTIFIER)
        return True

    def _leaf(self, key: str) -> Expression:
        cursor, start = self.cursor, self.cursor.index
        if key in (NUMBER, "-"):
            return read_number(cursor)
        if key == STRING:
            return Literal(cursor.string(), t.STRING, origin=cursor.origin(start))
        if key in _CONSTANTS and cursor.peek() != ".":
            cursor.expect(key)
            return Literal(*_CONSTANTS[key], origin=cursor.origin(start))
        if key == "INTERVAL" and at_interval(cursor):
            return read_interval(cursor)
        if cursor.accept("?"):
            return Parameter(cursor.markers[cursor.tokens[start].start], origin=cursor.origin(start))
        if cursor.accept(":"):
            return Parameter(cursor.name(), origin=cursor.origin(start))
        if cursor.accept("*"):
            return self._star((), start)
        if key == "TABLE" and self._at_table_argument():
            return read_table_argument(cursor)
        if cursor.peek() == STRING and key != QUOTED and cursor.at_name():
            return read_typed_literal(cursor)
        parts = cursor.dotted_name()
        if cursor.accept(".", "*"):
            return self._star(parts, start)
        return UnresolvedAttribute(parts, origin=cursor.origin(start))

    def _at_table_argument(self) -> bool:
        in_from = bool(self.scope.function) and self.outer_scopes[-1].clause in ("FROM", "JOIN")
        return (
            in_from and self.last in ("(", ",", "=>") and self._starts_rows() and self.cursor.peek() not in ("+", "-")
        )

    def _star(self, target: tuple[str, ...], start: int) -> Star:
        cursor = self.cursor

        def column() -> UnresolvedAttribute:
            first = cursor.index
            return UnresolvedAttribute(cursor.dotted_name(), origin=cursor.origin(first))

        excluded = cursor.parenthesized(column) if cursor.accept("EXCEPT") else ()
        return Star(target, excluded, origin=cursor.origin(start))

    def _prefix_word(self, key: str) -> bool:
        cursor, scope, last = self.cursor, self.scope, self.last
        following = cursor.peek()
        if last in ("(", "UNION") and scope.function in ("", "EXISTS") and self._query_start(key):
            return True
        if key == "VALUES" and last in ("FROM", "JOIN") and self._starts_rows():
            return self._values()
        if key == "LATERAL" and last in ("FROM", "JOIN") and self._starts_rows():
            return self._skip(1)
        if key == "RECURSIVE" and last == "WITH" == cursor.peek(-1) and cursor.at_name(1):
            return self._pass(key, 1)
        if key == "FROM" and last == "," and scope.clause == "SELECT" and self._ends_in_trailing_comma():
            raise error("TRAILING_COMMA_IN_SELECT", at=cursor.origin(cursor.index - 1))
        if last == "(" and scope.function == "TRIM" and key in keywords.TRIM_SIDES and self._starts_operand():
            return self._pass(key, 2 if following == "FROM" else 1)
        if scope.clause == "GROUP" and last in ("GROUP", ",", "SETS"):
            if cursor.at("GROUPING", "SETS", "("):
                return self._grouping_sets()
            if key in ("ROLLUP", "CUBE") and following == "(":
                self._pass(key, 1, TokenType.IDENTIFIER)
                self._open(TokenType.L_PAREN)
                return True
        if not self._starts_operand():
            return False
        if key == "NOT" and last not in keywords.BEFORE_VALUES:
            self._deepen()
            return self._pass(key, 1, TokenType.NOT)
        if key == "CASE" and (following == "NOT" or following not in keywords.AFTER_NAMES):
            self._open(TokenType.CASE)
            return True
        if key == "WHEN" and last == "CASE":
            return self._infix(key, 1, TokenType.WHEN)
        if key in ("DISTINCT", "ALL") and (last == "SELECT" or (last == "(" and scope.function)):
            return self._pass(key, 1, TokenType[key])
        return False

    def _query_start(self, key: str) -> bool:
        """VALUES and TABLE are shown as FROM-first queries, which sqlglot treats like any other."""
        if key == "VALUES" and self._starts_rows():
            return self._clause("FROM", 0, TokenType.FROM) and self._values()
        if key == "SELECT" and self.cursor.peek() not in (".", ",", *keywords.COMPARISONS):
            return self._clause(key, 1, TokenType.SELECT)
        if key in ("WITH", "TABLE", "FROM") and self._starts_rows() and self.cursor.peek() not in ("+", "-"):
            return self._clause(key, 1, TokenType.WITH if key == "WITH" else TokenType.FROM)
        return False

    def _starts_rows(self) -> bool:
        return self._starts_operand() and self.cursor.peek() not in keywords.AFTER_NAMES

    def _ends_in_trailing_comma(self) -> bool:
        return self.cursor.at_name(1) and self._starts_rows() and self.cursor.peek(2) not in (",", "FROM")

    def _grouping_sets(self, *before: TokenType) -> bool:
        """Shown as a call, like ROLLUP and CUBE, since sqlglot takes no predicate as a key of theirs."""
        self._pass("SETS", 2, *before, TokenType.IDENTIFIER)
        self._open(TokenType.L_PAREN)
        return self._clause("GROUP", 0)

    def _symbol_after_operand(self, key: str) -> None:
        cursor, start = self.cursor, self.cursor.index
        if key in keywords.OPERATORS:
            self._infix(key, 1, keywords.OPERATORS[key].shown)
        elif key == "," and self.scope.clause in ("FROM", "JOIN"):
            self._clause("JOIN", 1, TokenType.CROSS, TokenType.JOIN)
        elif key == "," and self.scope.clause == "DEFINITION":
            self._clause("WITH", 1, TokenType.COMMA)
        elif key == ",":
            self._infix(key, 1, TokenType.COMMA)
        elif key == "(" and self.scope.clause == "WITH":
            self._after_definition_name()
        elif key == "(" and self.scope.clause == "DEFINITION":
            self._clause("(", 0)
        elif key == "(" and cursor.peek(-1) == ")" and self.scope.clause in ("", "SELECT"):
            self._alias()
        elif key == "|>":
            while cursor.key not in (")", END):  # the converter reads the operators
                cursor.index = cursor.closers.get(cursor.index, cursor.index) + 1
        elif key == "(":
            self._open(TokenType.L_PAREN, function=cursor.keys[start - 1])
        elif key == "[":
            self._deepen()
            self._open(TokenType.L_BRACKET)
        elif key in (".", "::", ":"):
            # All bind as a subscript does.
            self._deepen()
            cursor.expect(key)
            if key == ".":
                cursor.name()
            elif key == ":":
                read_variant_path(cursor)
            else:
                self._type()
            self._blank(start, *_SUBSCRIPT)
        elif key == "!" and cursor.peek() in keywords.PREDICATES:
            raise error("SYNTAX_DISCONTINUED.BANG_EQUALS_NOT", at=cursor.here())
        else:
            raise cursor.syntax_error()

    def _after_definition_name(self) -> None:
        """In WITH, a parenthesis starts the column names, or the query whose AS is left out."""
        if self.cursor.at_name(1) and self.cursor.peek(2) in (",", ")"):
            self._open(TokenType.L_PAREN, function="WITH")
        else:
            self._clause("DEFINITION", 0, TokenType.ALIAS)

    def _type(self) -> None:
        start = self.cursor.index
        self.outline.types[start] = read_type(self.cursor), self.cursor.index

    def _operator_word(self, key: str) -> bool:
        cursor, scope = self.cursor, self.scope
        if key in keywords.ARGUMENT_SEPARATORS.get(scope.function, ()) and not scope.clause:
            return self._infix(",", 1, TokenType.COMMA)
        if key == "COLLATE" and cursor.at_name(1) and self._starts_operand():
            start = cursor.index
            self._deepen()
            cursor.expect(key)
            cursor.dotted_name()
            self._blank(start, *_SUBSCRIPT)
            return True
        if key in ("WHEN", "THEN", "ELSE", "END") and cursor.keys[scope.opener] == "CASE":
            return self._close(TokenType.END) if key == "END" else self._infix(key, 1, TokenType[key])
        if key == "IS":
            return self._is()
        negated = key == "NOT"
        predicate = cursor.peek() if negated else key
        if predicate in keywords.PREDICATES and self._starts_operand(1 + negated):
            scope.in_between = predicate == "BETWEEN"
            return self._infix(predicate, 1 + negated, keywords.PREDICATES[predicate])
        if key == "AND" and scope.in_between:
            scope.in_between = False
            return self._infix("BETWEEN", 1, TokenType.AND)
        if key in ("AND", "OR", "DIV") and self._starts_operand():
            return self._infix(key, 1, TokenType[key])
        return False

    def _is(self) -> bool:
        cursor = self.cursor
        length = 2 if cursor.peek() == "NOT" else 1
        if cursor.peek(length) == "!":
            raise error("SYNTAX_DISCONTINUED.BANG_EQUALS_NOT", at=cursor.here())
        if cursor.peek(length) in ("NULL", "TRUE", "FALSE", "UNKNOWN"):
            return self._infix("", length + 1, TokenType.IS, TokenType.NULL)
        if (cursor.peek(length), cursor.peek(length + 1)) == ("DISTINCT", "FROM"):
            return self._infix("IS", length + 2, TokenType.IS, TokenType.DISTINCT, TokenType.FROM)
        return False

    def _clause_word(self, key: str) -> bool:
        cursor, clause = self.cursor, self.scope.clause
        if clause == "WITH":
            if cursor.at("MAX", "RECURSION", "LEVEL", NUMBER):
                return self._skip(4)
            return key == "AS" and self._clause("DEFINITION", 1, TokenType.ALIAS)
        if clause == "DEFINITION":
            if key in keywords.WRITING_STATEMENTS:
                raise unsupported(f"{key} statements", cursor.here())
            return self._query_start(key)
        if key in EXTENSION_WORDS or (key in TIME_TRAVEL_WORDS and clause in ("FROM", "JOIN")):
            start = cursor.index
            if extension := read_extension(cursor) or read_time_travel(cursor):
                self.outline.extensions[start] = extension, cursor.index
                return True
        if key in ("WINDOW", "QUALIFY"):
            start = cursor.index
            if extension := read_window_clause(cursor, self._starts_operand()):
                self.outline.extensions[start] = extension, cursor.index
                return True
        if key in keywords.BY_CLAUSES and cursor.peek() == "BY":
            return self._clause(key, 2, keywords.BY_CLAUSES[key])
        if key == "JOIN" or key in keywords.JOIN_TYPE_WORDS:
            length = 0
            while length < _LONGEST_JOIN_TYPE and cursor.peek(length) in keywords.JOIN_TYPE_WORDS:
                length += 1
            # After any other kind, sqlglot tries each way to nest the later joins, in exponential time.
            return cursor.peek(length) == "JOIN" and self._clause("JOIN", length + 1, TokenType.CROSS, TokenType.JOIN)
        if key in ("ON", "USING") and clause == "JOIN":
            return self._infix(key, 1, TokenType[key])
        if not self._starts_operand():
            return False
        if key in keywords.SET_OPERATORS:
            return self._clause("UNION", 2 if cursor.peek() in ("ALL", "DISTINCT") else 1, TokenType.UNION)
        if key in ("FROM", "WHERE", "HAVING", "LIMIT", "OFFSET") or (key == "SELECT" and clause in ("FROM", "JOIN")):
            return self._clause(key, 1, TokenType[key])
        return False

    def _modifier_word(self, key: str) -> bool:
        cursor, clause, following = self.cursor, self.scope.clause, self.cursor.peek()
        if clause in ("ORDER", "SORT"):
            if key in ("ASC", "DESC") or (key == "NULLS" and following in ("FIRST", "LAST")):
                return self._skip(2 if key == "NULLS" else 1)
        elif clause == "GROUP":
            if key == "WITH" and following in ("ROLLUP", "CUBE"):
                return self._skip(2)
            if cursor.at("GROUPING", "SETS", "("):
                return self._grouping_sets(TokenType.COMMA)
        if (key in ("IGNORE", "RESPECT") and following == "NULLS") or (key == "ESCAPE" and following == STRING):
            return self._skip(2)
        if cursor.at("WITH", "ORDINALITY"):
            return self._skip(2)
        if cursor.at("WITHIN", "GROUP", "("):
            start = cursor.index
            self.outline.lists[start] = read_within_group(cursor), cursor.index
            return True
        if at_over(cursor):
            start = cursor.index
            self.outline.windows[start] = read_over(cursor), cursor.index
            return True
        if cursor.at("FILTER", "(", "WHERE"):
            self._pass(key, 1, TokenType.FILTER)
            self._open(TokenType.L_PAREN)
            return self._clause("WHERE", 1, TokenType.WHERE)
        return False

    def _alias(self) -> None:
        cursor, scope, start = self.cursor, self.scope, self.cursor.index
        if cursor.accept("AS") and scope.function in ("CAST", "TRY_CAST"):
            self._type()
        elif cursor.key == "(" and scope.clause in ("", "SELECT"):
            cursor.parenthesized(cursor.name)
        else:
            cursor.name()
        self._blank(start, TokenType.ALIAS, TokenType.IDENTIFIER)
