"""Spark's keywords and operators, how sqlglot is shown each, and the syntax that is refused by name."""

from __future__ import annotations

from typing import Literal as OneOf
from typing import NamedTuple

from sqlglot.tokenizer_core import TokenType

from sparksql.catalyst.parser.cursor import Cursor
from sparksql.catalyst.parser.lexer import NUMBER, QUOTED, STRING
from sparksql.errors import unsupported


class Operator(NamedTuple):
    """A binary operator. One of higher precedence binds tighter."""

    function: str
    precedence: int
    shown: TokenType


class SetOperator(NamedTuple):
    name: OneOf["union", "intersect", "except"]
    keep_duplicates: bool


COMPARISONS = {
    **{symbol: symbol for symbol in ("=", "<=>", "!=", "<", "<=", ">", ">=")},
    "==": "=",
    "<>": "!=",
    "!<": ">=",
    "!>": "<=",
}
# sqlglot ranks the operators below + and - otherwise than Spark does, so it sees them as one and they are ranked later.
OPERATORS = {
    **{symbol: Operator(symbol.lower(), 7, TokenType.STAR) for symbol in ("*", "/", "%", "DIV")},
    "+": Operator("+", 6, TokenType.PLUS),
    "-": Operator("-", 6, TokenType.PLUS),
    "||": Operator("concat", 6, TokenType.PLUS),
    **{symbol: Operator(symbol, 5, TokenType.PIPE) for symbol in ("<<", ">>", ">>>")},
    "&": Operator("&", 4, TokenType.PIPE),
    "^": Operator("^", 3, TokenType.PIPE),
    "|": Operator("|", 2, TokenType.PIPE),
    **{symbol: Operator(function, 1, TokenType.PIPE) for symbol, function in COMPARISONS.items()},
}
PREDICATES = {
    "BETWEEN": TokenType.BETWEEN,
    "IN": TokenType.IN,
    **dict.fromkeys(("LIKE", "ILIKE", "RLIKE", "REGEXP"), TokenType.LIKE),
}
BY_CLAUSES = {
    "GROUP": TokenType.GROUP_BY,
    "ORDER": TokenType.ORDER_BY,
    "SORT": TokenType.SORT_BY,
    "DISTRIBUTE": TokenType.DISTRIBUTE_BY,
    "CLUSTER": TokenType.DISTRIBUTE_BY,  # sqlglot's CLUSTER BY takes only columns
}
SET_OPERATORS = ("UNION", "INTERSECT", "EXCEPT", "MINUS")
JOIN_TYPE_WORDS = ("NATURAL", "INNER", "CROSS", "LEFT", "RIGHT", "FULL", "OUTER", "SEMI", "ANTI")
WRITING_STATEMENTS = ("INSERT", "UPDATE", "DELETE", "MERGE")
TRIM_SIDES = {"BOTH": "trim", "LEADING": "ltrim", "TRAILING": "rtrim"}
# The words that take the place of commas in these calls, in their order.
ARGUMENT_SEPARATORS = {
    "EXTRACT": ("FROM",),
    "OVERLAY": ("PLACING", "FROM", "FOR"),
    "POSITION": ("IN",),
    "SUBSTR": ("FROM", "FOR"),
    "SUBSTRING": ("FROM", "FOR"),
    "TRIM": ("FROM",),
}
# sqlglot matches these tokens by their text.
SPELLINGS = {TokenType[word]: word for word in ("CASE", "CROSS", "DISTINCT", "FROM")}

PREFIX_WORDS = frozenset(
    {"SELECT", "WITH", "VALUES", "TABLE", "FROM", "DISTINCT", "ALL", "NOT", "CASE", "WHEN"}
    | {"ROLLUP", "CUBE", "GROUPING", "LATERAL", "RECURSIVE", *TRIM_SIDES}
)
OPERAND_STARTS = frozenset({NUMBER, STRING, QUOTED, "(", "+", "-", "~", "!", "?", ":", "*"})
# NOT binds too loosely to follow these.
BEFORE_VALUES = frozenset({*OPERATORS, *PREDICATES, "IS", "~"})
# Before one of these, CASE, VALUES, TABLE, WITH and FROM are names.
AFTER_NAMES = frozenset({*PREDICATES, "IS", "NOT", "AND", "OR", "AS", "FROM", "WHERE", "JOIN", "ON", "*"})
NEVER_TABLE_ALIASES = frozenset({*SET_OPERATORS, *JOIN_TYPE_WORDS, "JOIN", "LATERAL", "ON", "USING"}) - {"OUTER"}

# Phrases that follow an operand. NAME stands for any identifier.
_MISSING_SYNTAX = {
    "WITH (": "table options in a query",
    "INSERT INTO": "INSERT statements",
    "INSERT OVERWRITE": "INSERT statements",
    "USING string": "TRANSFORM with a script",
    "ROW FORMAT": "TRANSFORM with a script",
    "EXACT NEAREST": "NEAREST joins",
    "APPROX NEAREST": "NEAREST joins",
    "LEFT ASOF": "ASOF joins",
    "INNER ASOF": "ASOF joins",
    "ASOF JOIN": "ASOF joins",
    "BIN BY (": "BIN BY",
    "COLUMNS ( NAME NAME": "JSON_TABLE",
    "WATERMARK NAME DELAY OF": "WATERMARK",
    "CHANGES FROM VERSION number": "CHANGES",
    "CHANGES FROM TIMESTAMP string": "CHANGES",
}
STARTS_OF_MISSING_SYNTAX = frozenset([phrase.split()[0] for phrase in _MISSING_SYNTAX])


def refuse_missing_syntax(cursor: Cursor) -> None:
    for phrase, feature in _MISSING_SYNTAX.items():
        if all(
            cursor.at_name(ahead) and cursor.peek(ahead) not in ("FROM", "AS")
            if word == "NAME"
            else cursor.peek(ahead) == word
            for ahead, word in enumerate(phrase.split())
        ):
            raise unsupported(feature, cursor.here())


def read_set_operator(cursor: Cursor) -> SetOperator:
    word = cursor.expect_any(*SET_OPERATORS)
    return SetOperator(
        "union" if word == "UNION" else "intersect" if word == "INTERSECT" else "except",
        keep_duplicates=cursor.accept_any("ALL", "DISTINCT") == "ALL",
    )
