"""LIKE, in which `%` stands for any characters and `_` for one."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Call, Expression, Literal
from sparksql.catalyst.function import CallSite
from sparksql.errors import AnalysisException, error
from sparksql.functions.arguments import Args
from sparksql.functions.entries import primitive, rewrite
from sparksql.functions.families.patterns.screening import with_match
from sparksql.functions.families.strings.letters import lower
from sparksql.functions.families.strings.utf8 import repaired, repaired_text
from sparksql.functions.signature import optional

Piece: TypeAlias = tuple[str | None, ...]

BACKSLASH = "\\"
ARGS: Args = {"str": t.STRING, "pattern": t.STRING, "escapeChar": optional(t.STRING)}


@functools.lru_cache(maxsize=256)
def parse_like(pattern: str, escape: str) -> tuple[Piece, ...]:
    """The pieces between the `%` signs, each as its characters, with None for `_`."""
    pieces: list[list[str | None]] = [[]]
    characters = iter(repaired_text(pattern))
    for character in characters:
        if character == escape:
            escaped = next(characters, None)
            if escaped is None:
                raise error("INVALID_FORMAT.ESC_AT_THE_END", format=pattern)
            if escaped not in ("%", "_", escape):
                raise error("INVALID_FORMAT.ESC_IN_THE_MIDDLE", format=pattern, char=escaped)
            pieces[-1].append(escaped)
        elif character == "%":
            pieces.append([])
        else:
            pieces[-1].append(None if character == "_" else character)
    return tuple(map(tuple, pieces))


def _may_be_malformed(call: Call) -> bool:
    pattern = call.args[1]
    if not isinstance(pattern, Literal):
        return True
    try:
        parse_like(pattern.value or "", str(dict(call.options)["escape"]))
    except AnalysisException:
        return True
    return False


@primitive("like", uniform=frozenset({1}), fails=_may_be_malformed)
def matches_like(source: pa.Array, pattern: str, *, escape: str) -> pa.Array:
    pieces = parse_like(pattern, escape)
    if len(pieces) == 2 and not all(pieces) and {None, "\ufffd"}.isdisjoint(pieces[0] + pieces[1]):
        test = pc.starts_with if pieces[0] else pc.ends_with
        return test(source, "".join(filter(None, pieces[0] + pieces[1])))
    parts = ["".join("." if one is None else f"\\x{{{ord(one):x}}}" for one in piece) for piece in pieces]
    # Java and RE2 read this alike.
    regex = "(?s)" + rf"\A{'.*'.join(parts)}\z".removeprefix(r"\A.*").removesuffix(r".*\z")
    return with_match(repaired(source), regex, lambda rest: pc.match_substring_regex(rest, regex))


def _like_title(args: Sequence[str]) -> str:
    escape = "".join(f" ESCAPE '{character}'" for character in args[2:] if character != BACKSLASH)
    return f"{args[0]} LIKE {args[1]}{escape}"


@rewrite(
    "like",
    args=ARGS,
    display=_like_title,
    examples={"like('harbour', 'h_r%')": True, "like('50%', '50!%', '!')": True},
)
def like(site: CallSite, source: Expression, pattern: Expression, escape: Expression | None = None) -> Expression:
    """Whether the whole string matches a pattern in which `%` stands for any characters and `_` for one."""
    character = BACKSLASH if escape is None else escape.value if isinstance(escape, Literal) else None
    if character is None or len(character) != 1:
        raise error("INVALID_ESCAPE_CHAR", at=site.origin)
    return matches_like.call(site, [source, pattern], t.BOOLEAN, escape=character)


@rewrite("ilike", args=ARGS, display=lambda args: f"ilike({args[0]}, {args[1]})", examples={"ilike('Ré', 'rÉ%')": True})
def ilike(site: CallSite, source: Expression, pattern: Expression, escape: Expression | None = None) -> Expression:
    """Like `like`, but capitals match small letters."""
    return like(site, lower.call(site, [source], t.STRING), lower.call(site, [pattern], t.STRING), escape)
