"""Sets of code points, in which a regular expression's classes mean the same to every engine."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterable
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.columnar.values import is_true
from sparksql.functions.families.strings.text import from_bytes
from sparksql.functions.vectors import offsets_of

CharSet: TypeAlias = tuple[tuple[int, int], ...]  # ascending ranges that don't touch, each with its end left out

END = 0x110000
LINE_ENDS, WORD = "\n\n\r\r\x85\x85\u2028\u2029", "09AZ__az"  # for `between`


def union(*sets: Iterable[tuple[int, int]]) -> CharSet:
    merged: list[tuple[int, int]] = []
    for start, end in sorted(itertools.chain(*sets)):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return tuple(merged)


def complement(members: CharSet) -> CharSet:
    edges = [0, *itertools.chain(*members), END]
    return tuple((start, end) for start, end in zip(edges[::2], edges[1::2]) if start < end)


def intersection(left: CharSet, right: CharSet) -> CharSet:
    return complement(union(complement(left), complement(right)))


def between(ends: str) -> CharSet:
    """The ranges given by pairs of first and last characters."""
    return union((ord(first), ord(last) + 1) for first, last in zip(ends[::2], ends[1::2]))


def in_either_case(members: CharSet, beyond_ascii: bool) -> CharSet:
    cased = intersection(members, ((0, 0x20000),) if beyond_ascii else between("AZaz"))
    letters = [chr(code) for start, end in cased for code in range(start, end)]
    others = {other for letter in letters for other in (letter.lower(), letter.upper()) if other != letter}
    return union(members, [(ord(other), ord(other) + 1) for other in others if len(other) == 1])


@functools.lru_cache(maxsize=64)
def unicode_property(name: str) -> CharSet | None:
    """A general category or a script, as RE2's tables have it."""
    codes = np.arange(END, dtype="<u4")
    data = codes.tobytes().decode("utf-32-le", "surrogatepass").encode(errors="surrogatepass")
    sizes = 1 + np.searchsorted([0x80, 0x800, 0x10000], codes, side="right")
    everything = from_bytes(offsets_of(sizes), np.frombuffer(data, np.uint8), pa.string())
    try:
        inside = is_true(pc.match_substring_regex(everything, rf"^\p{{{name}}}"))
    except pa.ArrowInvalid:
        return None
    edges = np.flatnonzero(np.diff(inside, prepend=False, append=False)).tolist()
    return tuple(zip(edges[::2], edges[1::2]))


def written(members: CharSet, code_format: str) -> str:
    """As an atom of a regular expression, in which `code_format` writes one code point."""
    if not members or members == ((0, END),):
        return "(?s:.)" if members else rf"[^\x00-{code_format.format(END - 1)}]"
    negated = members[-1][1] == END
    ranges = [
        "-".join(map(code_format.format, dict.fromkeys((start, end - 1))))
        for start, end in (complement(members) if negated else members)
    ]
    return f"[{'^' * negated}{''.join(ranges)}]"
