"""Cutting strings at the matches of a regular expression."""

from __future__ import annotations

import functools
import re

import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Expression, Literal, int_literal
from sparksql.catalyst.function import CallSite
from sparksql.functions.entries import primitive, rewrite, scalar
from sparksql.functions.families.collections.lists import Lists
from sparksql.functions.families.collections.maps import checked_map, last_key_wins
from sparksql.functions.families.patterns.matching import Regex, may_be_invalid, regex
from sparksql.functions.families.patterns.pieces import between_matches, from_matches
from sparksql.functions.families.strings.utf8 import repaired, repaired_text
from sparksql.functions.signature import TEXT, optional, uniform
from sparksql.functions.vectors import per_row, pick

PARTS = t.ArrayType(t.STRING, False)


def _characters(limit: int, text: str) -> list[str]:
    return [*text[: limit - 1], text[limit - 1 :]] if 0 < limit < len(text) else list(text) or [""]


def _parts(found: Regex, limit: int, text: str) -> list[str]:
    parts: list[str] = []
    end = 0
    for match in found.matches(text):
        if len(parts) == limit - 1:
            break
        if match.end():  # an empty match at the start cuts nothing off
            parts.append(text[end : match.start()])
            end = match.end()
    return [*parts, text[end:]]


@scalar(
    "split",
    args={"str": t.STRING, "pattern": uniform(t.STRING), "limit": optional(uniform(t.INT), int_literal(-1))},
    returns=PARTS,
    examples={"split('a, b,c', ', *')": ["a", "b", "c"], "split('a:b:c', ':', 2)": ["a", "b:c"]},
    fails=may_be_invalid,
)
def split(source: pa.Array, pattern: str, limit: int) -> pa.Array:
    """The parts between the matches of a regular expression. A positive `limit` is the most parts to give."""
    if not pattern:
        return per_row(functools.partial(_characters, limit), PARTS, source)
    source, pattern = repaired(source), repaired_text(pattern)
    most = limit - 1 if limit > 0 else None
    if plain := re.fullmatch(r"([^][.$|(){^?*+\\]+)|\\([^0-9A-Za-z])", pattern):
        return pc.split_pattern(source, plain[1] or plain[2], max_splits=most)
    found = regex(pattern)

    def by_library(rest: pa.Array) -> pa.Array:
        vectorised = functools.partial(pc.split_pattern_regex, rest, found.re2, max_splits=most)
        return found.apply(rest, vectorised if found.can_scan else None, functools.partial(_parts, found, limit), PARTS)

    return from_matches(source, found, between_matches, by_library) if most is None else by_library(source)


@primitive("str_to_map", uniform=frozenset((1, 2)), fails=True)
def _split_into_map(
    text: pa.Array, between_pairs: str, within_pair: str, *, data_type: t.MapType, last_wins: bool
) -> pa.Array:
    assert split.kernel is not None
    entries = Lists.of(split.kernel(text, between_pairs, -1))
    sides = Lists.of(split.kernel(entries.elements, within_pair, 2))
    keys, values = (pick(sides.elements, sides.offsets[:-1] + side, sides.lengths > side) for side in (0, 1))
    return checked_map(Lists(entries.offsets, keys), values, data_type, last_wins)


@rewrite(
    "str_to_map",
    args={
        "text": TEXT,
        "pairDelim": optional(TEXT, Literal(",", t.STRING)),
        "keyValueDelim": optional(TEXT, Literal(":", t.STRING)),
    },
    examples={"str_to_map('a:1,b')": {"a": "1", "b": None}},
)
def str_to_map(site: CallSite, *args: Expression) -> Expression:
    """A map from a list of keys and values. Both delimiters are regular expressions."""
    return _split_into_map.call(site, args, t.MapType(t.STRING, t.STRING), last_wins=last_key_wins(site))
