"""The clauses that follow a relation and change its rows: LATERAL VIEW, PIVOT, UNPIVOT and TABLESAMPLE."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

from sparksql.catalyst import unresolved as u
from sparksql.catalyst.expressions import Expression
from sparksql.catalyst.parser import keywords
from sparksql.catalyst.parser.cursor import Cursor
from sparksql.catalyst.parser.fragments import read_alias, read_column, read_named, read_value
from sparksql.catalyst.parser.lexer import NUMBER
from sparksql.catalyst.parser.literals import read_number
from sparksql.catalyst.plans import LogicalPlan, SubqueryAlias
from sparksql.errors import error, unsupported

Extension: TypeAlias = Callable[[LogicalPlan], LogicalPlan]

EXTENSION_WORDS = frozenset(("LATERAL", "PIVOT", "UNPIVOT", "TABLESAMPLE"))
_IS_TIME = {"VERSION": False, "SYSTEM_VERSION": False, "TIMESTAMP": True, "SYSTEM_TIME": True}
TIME_TRAVEL_WORDS = ("FOR", *_IS_TIME)
_AFTER_RELATIONS = frozenset(
    {*keywords.NEVER_TABLE_ALIASES, *keywords.BY_CLAUSES, *EXTENSION_WORDS}
    | {"SELECT", "WHERE", "HAVING", "WINDOW", "QUALIFY", "LIMIT", "OFFSET", "INSERT"}
)


def read_extension(cursor: Cursor) -> Extension | None:
    """Gives None, and passes nothing, if the next word is only a name."""
    key, following = cursor.key, cursor.peek()
    if key == "LATERAL":
        return _lateral_view(cursor) if following == "VIEW" else None
    if key == "PIVOT":
        return _pivot(cursor) if following == "(" else None
    if key == "UNPIVOT":
        return _unpivot(cursor) if following == "(" or cursor.peek(2) == "NULLS" else None
    has_method = following in ("SYSTEM", "BERNOULLI")
    return _sample(cursor) if key == "TABLESAMPLE" and cursor.peek(1 + has_method) == "(" else None


def read_version(cursor: Cursor) -> tuple[Expression, bool] | None:
    """The value after VERSION AS OF or TIMESTAMP AS OF, and whether it is a time."""
    ahead = cursor.key == "FOR"
    word = cursor.peek(ahead)
    if word not in _IS_TIME or (cursor.peek(ahead + 1), cursor.peek(ahead + 2)) != ("AS", "OF"):
        return None
    cursor.index += ahead + 3
    return read_value(cursor), _IS_TIME[word]


def read_time_travel(cursor: Cursor) -> Extension | None:
    at = cursor.here()
    if (version := read_version(cursor)) is None:
        return None

    def extension(plan: LogicalPlan) -> LogicalPlan:
        if not isinstance(plan, u.UnresolvedRelation):
            raise error("PARSE_SYNTAX_ERROR", at=at, near=f"'{at.fragment}'")
        return u.VersionedRelation(plan.parts, *version, origin=plan.origin)

    return extension


def _lateral_view(cursor: Cursor) -> Extension:
    start = cursor.index
    cursor.expect("LATERAL", "VIEW")
    outer = cursor.accept("OUTER")
    if not cursor.at_name() or cursor.peek() not in ("(", "."):
        raise cursor.syntax_error()
    call = read_value(cursor)
    if not isinstance(call, u.UnresolvedFunction):
        raise cursor.syntax_error()
    table = cursor.name()  # which is AS in `LATERAL VIEW explode(xs) AS x`
    has_names = cursor.accept("AS") or (cursor.at_name() and cursor.key not in _AFTER_RELATIONS)
    names = cursor.separated(cursor.name) if has_names else None
    origin = cursor.origin(start)
    return lambda plan: u.LateralView(call, outer, table, names, plan, origin=origin)


def _with_alias(cursor: Cursor, extension: Extension) -> Extension:
    name = read_alias(cursor, _AFTER_RELATIONS)
    return extension if name is None else lambda plan: SubqueryAlias((name,), extension(plan))


def _pivot(cursor: Cursor) -> Extension:
    start = cursor.index
    cursor.expect("PIVOT", "(")
    aggregates = cursor.separated(lambda: read_named(cursor, ("FOR",)))
    cursor.expect("FOR")
    keys = cursor.parenthesized(lambda: read_column(cursor)) if cursor.key == "(" else (read_column(cursor),)
    key = keys[0] if len(keys) == 1 else u.UnresolvedFunction("struct", keys)
    cursor.expect("IN")
    values = cursor.parenthesized(lambda: read_named(cursor))
    cursor.expect(")")
    origin = cursor.origin(start)
    return _with_alias(cursor, lambda plan: u.Pivot(None, key, values, aggregates, plan, origin=origin))


def _unpivot(cursor: Cursor) -> Extension:
    start = cursor.index
    cursor.expect("UNPIVOT")
    keeps_nulls = cursor.accept("INCLUDE", "NULLS")
    if not keeps_nulls:
        cursor.accept("EXCLUDE", "NULLS")
    cursor.expect("(")
    has_sets = cursor.key == "("
    names = cursor.parenthesized(cursor.name) if has_sets else (cursor.name(),)
    cursor.expect("FOR")
    label_name = cursor.name()
    cursor.expect("IN")

    def labelled_set() -> tuple[tuple[Expression, ...], str | None]:
        return cursor.parenthesized(lambda: read_column(cursor)) if has_sets else (read_column(cursor),), read_alias(
            cursor
        )

    sets, labels = zip(*cursor.parenthesized(labelled_set))
    cursor.expect(")")
    origin = cursor.origin(start)
    return _with_alias(
        cursor, lambda plan: u.Unpivot(None, sets, labels, label_name, names, plan, keeps_nulls, origin=origin)
    )


def _sample(cursor: Cursor) -> Extension:
    start = cursor.index
    cursor.expect("TABLESAMPLE")
    if cursor.accept_any("SYSTEM", "BERNOULLI") == "SYSTEM":
        raise unsupported("TABLESAMPLE SYSTEM", cursor.origin(start))
    cursor.expect("(")
    size = _sample_size(cursor)
    if size is None or not cursor.accept(")"):
        raise error("INVALID_SQL_SYNTAX.TABLESAMPLE_SIZE", at=cursor.here())
    seed = None
    if cursor.accept("REPEATABLE", "("):
        seed = read_integer(cursor)
        cursor.expect(")")
    origin = cursor.origin(start)
    if isinstance(size, Expression):
        return lambda plan: u.UnresolvedLimit(size, None, plan, origin=origin)
    if not 0 <= size <= 1:
        raise error("INVALID_TABLESAMPLE_FRACTION", at=origin, percent=f"{size * 100:g}")
    return lambda plan: u.Sample(0.0, size, seed, plan, origin=origin)


def _sample_size(cursor: Cursor) -> Expression | float | None:
    """A number of rows, or a share of them."""
    if cursor.accept("BUCKET"):
        buckets = read_integer(cursor)
        cursor.expect("OUT", "OF")
        total = read_integer(cursor)
        return buckets / total if total else None
    sign = cursor.key == "-"
    if cursor.peek(sign) == NUMBER and cursor.peek(sign + 1) == "PERCENT":
        percent = read_number(cursor).value
        cursor.expect("PERCENT")
        return float(percent) / 100
    count = None if cursor.key == ")" else read_value(cursor)
    return count if cursor.accept("ROWS") else None


def read_integer(cursor: Cursor) -> int:
    start = cursor.index
    if cursor.peek(cursor.key == "-") == NUMBER and isinstance(value := read_number(cursor).value, int):
        return value
    cursor.index = start
    raise cursor.syntax_error()
