"""Strings and numbers as Spark spells them in JSON, and parts of a tape as Spark writes them back."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Mode
from sparksql.columnar.arrays import arrow_type, from_numpy
from sparksql.columnar.values import Mask, from_numbers, is_valid, numbers, only_where, spread
from sparksql.functions.compiled.json import layout
from sparksql.functions.compiled.json.layout import Kind, bits_of
from sparksql.functions.compiled.json.texts import escape_texts, write_compactly
from sparksql.functions.families.casts import cast_array
from sparksql.functions.families.casts.per_value import patched
from sparksql.functions.families.casts.to_text import concatenated
from sparksql.functions.families.collections.lists import counting
from sparksql.functions.families.strings.text import Text
from sparksql.functions.json.tape import Nodes, written_by

# The first byte from which on characters are escaped.
NO_CHARACTERS, HALF_PAIRS, BEYOND_16_BITS, BEYOND_ASCII = 0x100, 0xFF, 0xF0, 0x80
_SURROGATES = 0xED
_LONGEST_ESCAPE = 6
_EXACT_POWERS = np.array([float(10**power) for power in range(23)])
_INEXACT = bits_of(Kind.FRACTION, Kind.NON_NUMBER)
_ODD_INTEGERS = bits_of(Kind.ODD_INTEGER)


def escaped(strings: pa.Array, lead: int = NO_CHARACTERS) -> pa.Array:
    """What stands between the quotes."""
    text = Text(strings)
    data, usual = text.data, lead if lead == NO_CHARACTERS else min(lead, _SURROGATES)
    is_plain = not len(data) or (data.min() >= ord(" ") and data.max() < usual)
    if is_plain and not ((data == ord('"')) | (data == ord("\\"))).any():
        return strings
    given = text.offsets, data, len(strings), lead
    return only_where(written_by(escape_texts, len(strings), len(data) * _LONGEST_ESCAPE, *given), is_valid(strings))


def quoted(strings: pa.Array, lead: int = NO_CHARACTERS) -> pa.Array:
    return concatenated('"', escaped(strings, lead), '"')


def float_texts(values: pa.Array, data_type: t.DataType) -> pa.Array:
    texts = cast_array(values, data_type, t.STRING, Mode.LEGACY, None)
    return patched(texts, ~np.isfinite(numbers(values)), texts, quoted)


def filled(usual: pa.Array, rows: Mask, rare: pa.Array) -> pa.Array:
    """`usual`, but with the values of `rare` in the marked rows."""
    return rare if rows.all() else pc.if_else(from_numpy(rows), spread(rare, rows), usual)


def floats(nodes: Nodes, data_type: t.DataType = t.DOUBLE) -> pa.Array:
    """NULL for what is no number."""
    form, (digits, scales) = arrow_type(data_type), nodes.digits()
    # If both sides of the division are exact, so is its rounding.
    bits, powers = (53, _EXACT_POWERS) if data_type == t.DOUBLE else (24, _EXACT_POWERS[:11].astype(np.float32))
    exact = (scales.view(np.uint8) < len(powers)) & (digits < 1 << bits) & (digits > -1 << bits)
    found = from_numbers(digits.astype(powers.dtype) / powers.take(scales, mode="clip"), form, exact)
    if (others := nodes.are(layout.NUMBERS) & ~exact).any():
        return filled(found, others, pc.ascii_ltrim(nodes[others].texts(), "+").cast(form))
    return found


def _respelled(nodes: Nodes, lead: int) -> pa.Array:
    found = quoted(nodes.texts(layout.STRINGS, 0), lead)
    if (rows := nodes.are(_INEXACT)).any():
        found = filled(found, rows, float_texts(floats(nodes[rows]), t.DOUBLE))
    if (rows := nodes.are(_ODD_INTEGERS)).any():
        shortest = pc.replace_substring_regex(nodes[rows].texts(), r"^(-?)0+(\d)", r"\1\2")
        found = filled(found, rows, pc.replace_substring_regex(shortest, "^-0$", "0"))
    return found


def compact(nodes: Nodes, lead: int = BEYOND_16_BITS) -> pa.Array:
    """With no white space. A number with a fraction passes through a double."""
    tape = nodes.tape
    counts = (nodes.word(layout.NEXT) - nodes.places) // layout.WORDS
    parts = Nodes(tape, np.repeat(nodes.places, counts) + counting(counts) * layout.WORDS)
    has_emoji = tape.data.max(initial=0) >= lead
    kinds = _INEXACT | _ODD_INTEGERS | (layout.STRINGS if has_emoji else bits_of(Kind.ODD_STRING, Kind.EMPTY_STRING))
    new, keys = Text(_respelled(parts.only(kinds), lead)), Text(concatenated(quoted(tape.key_texts(0), lead), ":"))
    old_size = int((nodes.word(layout.END) - nodes.word(layout.START)).sum(dtype=np.int64))
    most_bytes = old_size + len(new.data) + int(np.diff(keys.offsets).take(parts.keys).sum())
    spellings = keys.offsets.astype(np.int32), keys.data, kinds, new.offsets.astype(np.int32), new.data
    given = tape.data, tape.words, nodes.places, len(nodes), *spellings, np.empty(layout.DEEPEST, np.int64)
    return only_where(written_by(write_compactly, len(nodes), most_bytes, *given), counts > 0)


def as_text(nodes: Nodes, stand_in: int = ord("?")) -> pa.Array:
    """A string as it is, and any other value but null as compact JSON."""
    rewritten = layout.CONTAINERS | _INEXACT | _ODD_INTEGERS
    found = nodes.texts(layout.VALUES & ~rewritten, stand_in)
    return filled(found, rows := nodes.are(rewritten), compact(nodes[rows])) if nodes.kinds & rewritten else found
