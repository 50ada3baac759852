"""Extracts, counts, replaces and splits in large batches, from the places that the compiled matcher finds."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.columnar.arrays import from_numpy, room_for
from sparksql.columnar.values import Numbers
from sparksql.functions.families.casts.per_value import patched
from sparksql.functions.families.collections.lists import Lists
from sparksql.functions.families.patterns import screening
from sparksql.functions.families.patterns.matching import Regex
from sparksql.functions.families.strings.text import Text, from_bytes

if TYPE_CHECKING:
    from sparksql.functions.compiled.backtracking import Matches

MOST_TEMPLATE_PARTS = 16
_PART_BYTES = 1 << 20  # the places of matches can take many times the room of their text


def from_matches(
    source: pa.Array,
    found: Regex,
    build: Callable[[Text, Matches], pa.Array],
    otherwise: Callable[[pa.Array], pa.Array],
    every: bool = True,
) -> pa.Array:
    """`otherwise` gets the rows that the matcher leaves undecided, or all if it is of no use."""
    is_small = len(source) < screening.LEAST_COMPILED_ROWS
    if is_small or (machine := found.machine) is None or (every and not found.can_replace):
        return otherwise(source)
    from sparksql.functions.compiled.backtracking import search

    def convert(part: pa.Array) -> pa.Array:
        text = Text(part)
        if len(text.data) > 4 * _PART_BYTES:
            return otherwise(part)
        matches = search(machine, found.groups, text.data, text.offsets, every, screening.worth_searching(part, found))
        return patched(build(text, matches), matches.undecided, part, otherwise)

    offsets = Text(source).offsets
    cuts = np.unique([0, *np.searchsorted(offsets, np.arange(0, offsets[-1], _PART_BYTES)), len(source)]).tolist()
    return pa.concat_arrays([convert(source[start:stop]) for start, stop in itertools.pairwise(cuts)])


def _strings(text: Text, pieces: Sequence[tuple[Numbers | int, Numbers]]) -> pa.Array:
    """The first string of each piece, then the second of each, and so on. A piece is starts and lengths."""
    from sparksql.codegen.buffers import string_array

    count = len(pieces) * len(pieces[0][1])
    views = room_for(2 * count, np.int64).reshape(-1, len(pieces), 2)
    for place, (starts, lengths) in enumerate(pieces):
        views[:, place, 0], views[:, place, 1] = starts, lengths
    strings = string_array(t.STRING, count, None, views.ctypes.data, text.data.ctypes.data)
    if strings.type != pa.string():
        raise pa.ArrowCapacityError("the strings of one batch exceed 2 GiB")
    return strings


def _group(records: Numbers, group: int) -> tuple[Numbers, Numbers]:
    return records[:, 2 * group], records[:, 2 * group + 1] - records[:, 2 * group]


def _gaps(records: Numbers) -> tuple[Numbers, Numbers]:
    """What precedes each match. A row's last record ends where the next row starts."""
    starts = np.append(np.int32(0), records[:-1, 1])
    return starts, records[:, 0] - starts


def _are_matches(matches: Matches) -> Numbers:
    return matches.records[:, 0] < matches.records[:, 1]


def _lists(offsets: Numbers, strings: pa.Array) -> pa.Array:
    return Lists(offsets, strings).array(np.ones(len(offsets) - 1, np.bool_))


def first_capture(group: int, text: Text, matches: Matches) -> pa.Array:
    return _strings(text, [_group(matches.records, group)])


def all_captures(group: int, text: Text, matches: Matches) -> pa.Array:
    strings = _strings(text, [_group(matches.records.compress(_are_matches(matches), axis=0), group)])
    return _lists(matches.offsets - np.arange(len(matches.offsets)), strings)


def match_counts(text: Text, matches: Matches) -> pa.Array:
    return from_numpy(np.diff(matches.offsets).astype(np.int32) - 1)


def first_positions(text: Text, matches: Matches) -> pa.Array:
    """In characters from 1, or 0. The pattern must not match empty text."""
    firsts, starts = text.characters()
    places = matches.records[:, 0] if starts is None else starts.searchsorted(matches.records[:, 0])
    return from_numpy(((places - firsts[:-1] + 1) * _are_matches(matches)).astype(np.int32))


def between_matches(text: Text, matches: Matches) -> pa.Array:
    return _lists(matches.offsets, _strings(text, [_gaps(matches.records)]))


def with_replacements(template: Sequence[str | int], text: Text, matches: Matches) -> pa.Array:
    constants = {part: np.frombuffer(part.encode(), np.uint8) for part in template if part and isinstance(part, str)}
    pieces: list[tuple[Numbers | int, Numbers]] = [_gaps(matches.records)]
    for part in template:
        if isinstance(part, int):
            pieces.append(_group(matches.records, part))
        elif part:
            start = constants[part].ctypes.data - text.data.ctypes.data
            pieces.append((start, _are_matches(matches) * len(constants[part])))
    whole = Text(_strings(text, pieces))
    return from_bytes(whole.offsets[matches.offsets * len(pieces)], whole.data, text.type)
