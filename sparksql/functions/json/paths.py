"""Parts of JSON documents, found without a schema."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from types import EllipsisType
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.columnar.arrays import from_numpy
from sparksql.columnar.values import (
    Mask,
    Numbers,
    from_numbers,
    internal_values,
    is_valid,
    numbers,
    only_where,
    scalar_of,
)
from sparksql.functions.compiled.json import layout
from sparksql.functions.compiled.json.layout import Allowed, Kind, bits_of
from sparksql.functions.families.casts.to_text import concatenated
from sparksql.functions.families.collections.lists import Lists
from sparksql.functions.families.records.values import or_else
from sparksql.functions.families.strings.text import Text
from sparksql.functions.json.spelling import BEYOND_16_BITS, HALF_PAIRS, as_text, compact, filled
from sparksql.functions.json.tape import Nodes, Tape
from sparksql.functions.vectors import pick

Path: TypeAlias = tuple[str | int | EllipsisType, ...]  # keys, indexes, and `...` for every element

_ALLOWED = Allowed.SINGLE_QUOTES | Allowed.CONTROL_CHARACTERS
_HALF_A_PAIR = 0xFF  # no UTF-8 has this byte


class _Style(enum.Enum):
    BARE = "a string is written without quotes"
    QUOTED = "inside an array of matches"
    FLAT = "arrays give their elements"


class _Found(NamedTuple):
    """A row may have the text `[]` without a match."""

    texts: pa.Array
    matched: Mask


def _roots(strings: pa.Array) -> Nodes:
    return Tape.of(strings, _ALLOWED).documents.first_children()


def _whole_characters(texts: pa.Array) -> Mask:
    """Spark gives no result that would hold half of a surrogate pair."""
    text = Text(texts)
    return ~text.rows_with(text.data == _HALF_A_PAIR)


def _in_elements(nodes: Nodes, path: Path, style: _Style, lead: int) -> tuple[pa.Array, Numbers]:
    """What is found in the elements of each array, with commas between, and how many matched."""
    offsets, elements = nodes.children(layout.ARRAYS)
    texts, matched = _find(elements, path, style, lead)
    lists = Lists(offsets, texts)
    return pc.binary_join(lists.filtered(is_valid(texts)).array(), scalar_of(",", t.STRING)), lists.count(matched)


def _values(nodes: Nodes, style: _Style, lead: int) -> _Found:
    present = nodes.places > 0
    if style is _Style.BARE:
        return _Found(only_where(or_else(as_text(nodes, _HALF_A_PAIR), "null"), present), present)
    if style is _Style.QUOTED or not nodes.kinds & layout.ARRAYS:
        return _Found(compact(nodes, lead), present)
    offsets, leaves = np.arange(len(nodes) + 1), nodes
    while leaves.kinds & layout.ARRAYS:
        arrays, (inner, elements) = leaves.are(layout.ARRAYS), leaves.children(layout.ARRAYS)
        counts = np.where(arrays, np.diff(inner), 1)
        places = np.repeat(leaves.places, counts)
        places[np.repeat(arrays, counts)] = elements.places
        offsets, leaves = np.append(0, np.cumsum(counts))[offsets], Nodes(nodes.tape, places)
    lists = Lists(offsets, compact(leaves, lead)).filtered(leaves.places > 0)
    return _Found(pc.binary_join(lists.array(lists.lengths > 0), scalar_of(",", t.STRING)), lists.lengths > 0)


def _under_key(nodes: Nodes, key: str, rest: Path, style: _Style, lead: int) -> _Found:
    """Of the members with this key, the first that has a match."""
    offsets, members = nodes.children(layout.OBJECTS, [key])
    members = Nodes(nodes.tape, members.places * ~members.are(bits_of(Kind.NULL)))
    lengths = np.diff(offsets)
    if lengths.max() <= 1:
        return _find(members.at(offsets[:-1], lengths > 0), rest, style, lead)
    texts, matched = _find(members, rest, style, lead)
    first, any_matched = Lists(offsets, texts).first(matched)
    return _Found(pick(texts, np.where(any_matched, first, offsets[:-1]), lengths > 0), any_matched)


def _find(nodes: Nodes, path: Path, style: _Style, lead: int) -> _Found:
    if not nodes.kinds & (layout.CONTAINERS if path else ~bits_of(Kind.ABSENT)):
        return _Found(pa.nulls(len(nodes), pa.string()), np.zeros(len(nodes), np.bool_))
    if not path:
        return _values(nodes, style, lead)
    step, rest = path[0], path[1:]
    if isinstance(step, str):
        return _under_key(nodes, step, rest, style, lead)
    then_all = rest[:1] == (...,)
    if isinstance(step, int):
        offsets, elements = nodes.children(layout.ARRAYS)
        return _find(
            elements.at(offsets[:-1] + step, np.diff(offsets) > step), rest, _Style.QUOTED if then_all else style, lead
        )
    inner = _Style.FLAT if then_all or style is _Style.FLAT else _Style.QUOTED
    # Matches that Spark holds back, to see whether they need brackets, keep their emoji.
    is_array = then_all or style is _Style.QUOTED
    texts, counts = _in_elements(nodes, rest[then_all:], inner, lead if is_array else HALF_PAIRS)
    enclosed = nodes.are(layout.ARRAYS) if is_array else counts > 1
    texts = filled(only_where(texts, counts > 0), enclosed, concatenated("[", texts.filter(from_numpy(enclosed)), "]"))
    return _Found(texts, counts > 0)


def texts_at(strings: pa.Array, path: Path) -> pa.Array:
    texts, matched = _find(_roots(strings), path, _Style.BARE, BEYOND_16_BITS)
    return only_where(texts, matched & _whole_characters(texts))


def members_of(strings: pa.Array, keys: Sequence[pa.Array]) -> list[pa.Array]:
    """For each array of keys, the text of the last value under each row's own."""
    roots, found = _roots(strings), []
    for column in keys:
        coded = column.dictionary_encode()
        names = {name: code for code, name in enumerate(internal_values(coded.dictionary, t.STRING))}
        offsets, members = roots.children(layout.OBJECTS, names)
        rows, kept = np.repeat(np.arange(len(roots)), np.diff(offsets)), ~members.are(layout.NULLS)
        codes = np.array([names.get(name, -1) for name in roots.tape.names])
        own = np.where(is_valid(coded), numbers(coded.indices), -1)
        kept &= codes.take(members.keys) == own.take(rows)
        places = np.zeros(len(roots), np.int64)
        np.maximum.at(places, rows[kept], members.places[kept])
        found.append(as_text(Nodes(roots.tape, places), _HALF_A_PAIR))
    sound = np.logical_and.reduce([_whole_characters(texts) for texts in found])
    return [only_where(texts, sound) for texts in found]


def array_lengths(strings: pa.Array) -> pa.Array:
    roots = _roots(strings)
    return from_numbers(np.diff(roots.children(layout.ARRAYS)[0]), pa.int32(), roots.are(layout.ARRAYS))


def object_keys(strings: pa.Array) -> pa.Array:
    roots = _roots(strings)
    offsets, members = roots.children(layout.OBJECTS)
    return Lists(offsets, pick(roots.tape.key_texts(), members.keys)).array(roots.are(layout.OBJECTS))
