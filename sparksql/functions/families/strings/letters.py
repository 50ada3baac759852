"""Functions that change or compare strings letter by letter."""

from __future__ import annotations

import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.columnar.arrays import from_numpy
from sparksql.columnar.values import from_internal_values, from_numbers, is_true
from sparksql.functions.entries import scalar
from sparksql.functions.families.strings.bulk import LEAST_COMPILED_ROWS
from sparksql.functions.families.strings.text import Text, from_bytes
from sparksql.functions.signature import TEXT, optional, uniform
from sparksql.functions.vectors import integers, offsets_of, patched, per_row, pick

# Arrow maps one character to one. This finds malformed bytes, and the blocks with letters that become several or
# depend on their neighbours.
_SIMPLE_CASING = r"^[^ßİŉǰ\x{370}-\x{3ff}և\x{1e96}-\x{1e9e}\x{1f00}-\x{1fff}\x{d800}-\x{dfff}\x{fb00}-\x{fb17}]*$"
_SOUNDS = dict(zip("ABCDEFGHIJKLMNOPQRSTUVWXYZ", "01230127022455012623017202"))


def _change_ascii_case(text: Text, case: str) -> pa.Array:
    """Arrow garbles an unsliced array whose first offset is not zero, so it gets the offsets of `Text`."""
    return pc.call_function(f"ascii_{case}", [from_bytes(text.offsets, text.data, text.type)])


def _change_case(col: pa.Array, case: str, exactly: Callable[[str], str]) -> pa.Array:
    if (text := Text(col)).is_ascii:
        return _change_ascii_case(text, case)
    simple = pc.match_substring_regex(col, _SIMPLE_CASING)
    usual = pc.call_function(f"utf8_{case}", [pc.if_else(simple, col, pa.nulls(len(col), col.type))])
    return patched(usual, is_true(pc.invert(simple)), exactly, t.STRING, col)


@scalar("upper ucase", args={"col": t.STRING}, returns=t.STRING, examples={"upper('Straße')": "STRASSE"})
def upper(col: pa.Array) -> pa.Array:
    """The string in capitals."""
    return _change_case(col, "upper", str.upper)


@scalar("lower lcase", args={"col": t.STRING}, returns=t.STRING, examples={"lower('ÉTÉ')": "été"})
def lower(col: pa.Array) -> pa.Array:
    """The string in small letters."""
    return _change_case(col, "lower", str.lower)


def _capitalize_words(text: str) -> str:
    return " ".join(word.capitalize() for word in text.split(" "))


@scalar("initcap", args={"col": t.STRING}, returns=t.STRING, examples={"initcap('nEW york-city')": "New York-city"})
def initcap(col: pa.Array) -> pa.Array:
    """Each word with a capital and then small letters. Only spaces separate words."""
    text = Text(_change_ascii_case(Text(col), "lower"))
    begins_word = np.concatenate(([True], text.data == ord(" ")))
    begins_word[text.offsets] = True
    raised = begins_word[:-1] & (text.data >= ord("a")) & (text.data <= ord("z"))
    usual = from_bytes(text.offsets, text.data - raised * np.uint8(ord("a") - ord("A")), col.type)
    return patched(usual, text.rows_with(text.data >= 0x80), _capitalize_words, t.STRING, col)


def _translate_code_points(source: pa.Array, changes: dict[int, str]) -> pa.Array:
    text = Text(source)
    points = np.frombuffer(text.data.tobytes().decode().encode("utf-32le"), np.uint32)
    offsets, starts = text.characters()
    if starts is not None and len(starts) != len(points) + 1:
        raise UnicodeError("a character spans two rows")
    table = np.arange(max([points.max(initial=0), *changes]) + 1, dtype=np.int32)
    table[list(changes)] = [ord(character) if character else -1 for character in changes.values()]
    changed = table.take(points)
    if not (kept := changed >= 0).all():
        changed, offsets = changed.compress(kept), offsets_of(kept)[offsets]
    data = np.frombuffer(changed.tobytes().decode("utf-32le").encode(), np.uint8)
    return from_bytes(np.flatnonzero(np.append(data & 0xC0 != 0x80, True))[offsets], data, source.type)


@scalar(
    "translate",
    args={"srcCol": t.STRING, "matching": uniform(t.STRING), "replace": uniform(t.STRING)},
    returns=t.STRING,
    examples={"translate('1,250.5 $', ',.$ ', '.,')": "1.250,5"},
)
def translate(source: pa.Array, matching: str, replace: str) -> pa.Array:
    """Changes each character of `matching` to the one at its place in `replace`, or drops it if there is none."""
    changes: dict[int, str] = {}
    for place, character in enumerate(matching):
        changes.setdefault(ord(character), replace[place : place + 1].strip("\0"))  # Spark takes NUL to mean "drop"
    if not (matching + replace).isascii():
        try:
            return _translate_code_points(source, changes)
        except UnicodeError:
            return per_row(lambda value: value.translate(changes), t.STRING, source)
    text, table, kept = Text(source), np.arange(256, dtype=np.uint8), np.ones(256, np.bool_)
    for code, character in changes.items():
        table[code], kept[code] = ord(character or "\0"), bool(character)
    if kept.all():
        return from_bytes(text.offsets, table[text.data], source.type)
    staying = kept[text.data]
    return from_bytes(offsets_of(staying)[text.offsets], table[text.data[staying]], source.type)


@scalar("ascii", args={"col": t.STRING}, returns=t.INT, examples={"ascii('Ab')": 65})
def first_code_point(col: pa.Array) -> pa.Array:
    """The code point of the first character, or 0 for an empty string."""
    text = Text(col)
    first = np.append(text.data, np.uint8(0))[text.offsets[:-1]] * (np.diff(text.offsets) > 0)
    return patched(from_numbers(first, pa.int32()), first >= 0x80, lambda value: ord(value[0]), t.INT, col)


@scalar("chr char", args={"n": t.LONG}, returns=t.STRING, examples={"chr(65)": "A"})
def character(n: pa.Array) -> pa.Array:
    """The character whose code point is `n` modulo 256, or an empty string if `n` is negative."""
    codes = integers(n)
    return pick(from_internal_values([*map(chr, range(256)), ""], t.STRING), np.where(codes < 0, 256, codes & 0xFF))


def _soundex(text: str) -> str:
    if not re.match("[A-Za-z]", text):
        return text
    code, previous = text[0].upper(), _SOUNDS[text[0].upper()]
    for letter in text[1:]:
        sound = _SOUNDS.get(letter.upper(), "0") if letter.isascii() else "0"
        if sound != "7":  # H and W don't separate equal sounds
            code += sound if sound not in ("0", previous) else ""
            previous = sound
        if len(code) == 4:
            break
    return code[:4].ljust(4, "0")


@scalar("soundex", args={"col": TEXT}, returns=t.STRING, examples={"soundex('Ashcraft')": "A261"})
def soundex(col: pa.Array) -> pa.Array:
    """A letter and three digits that English names of a like sound share."""
    return per_row(_soundex, t.STRING, col)


def _edit_distance(left: str, right: str) -> int:
    """Myers' algorithm: one column of the table is held as bits that mark where it rises and falls."""
    places: dict[str, int] = {}
    for place, letter in enumerate(left):
        places[letter] = places.get(letter, 0) | 1 << place
    column = (1 << len(left)) - 1
    rises, falls = column, 0
    for letter in right:
        matches = places.get(letter, 0) | falls
        level = (((matches & rises) + rises) ^ rises) | matches
        grows = (falls | ~(level | rises)) << 1 | 1
        rises, falls = ((rises & level) << 1 | ~(level | grows)) & column, grows & level & column
    return len(right) + rises.bit_count() - falls.bit_count()


def _edit_distances(left: pa.Array, right: pa.Array) -> pa.Array:
    if len(left) < LEAST_COMPILED_ROWS:
        return per_row(_edit_distance, t.INT, left, right)
    from sparksql.functions.compiled.transcoding import edit_distances

    one, other = Text(left), Text(right)
    line, found = np.empty(np.diff(other.offsets).max() + 1, np.int64), np.empty(len(left), np.int64)
    texts = [array.ctypes.data for text in (one, other) for array in (text.data, text.offsets)]
    edit_distances(*texts, len(left), line.ctypes.data, found.ctypes.data)
    beyond_ascii = one.rows_with(one.data > 0x7F) | other.rows_with(other.data > 0x7F)
    return patched(from_numpy(found.astype(np.int32)), beyond_ascii, _edit_distance, t.INT, left, right)


@scalar(
    "levenshtein",
    args={"left": t.STRING, "right": t.STRING, "threshold": optional(t.INT)},
    returns=t.INT,
    examples={"levenshtein('flaw', 'lawn')": 2, "levenshtein('flaw', 'lawn', 1)": -1},
)
def levenshtein(left: pa.Array, right: pa.Array, threshold: pa.Array | None = None) -> pa.Array:
    """The fewest insertions, deletions and changes that turn one string into the other, or -1 above `threshold`."""
    distances = _edit_distances(left, right)
    if threshold is None:
        return distances
    found = integers(distances)
    return from_numpy(np.where(found > integers(threshold), -1, found).astype(np.int32))
