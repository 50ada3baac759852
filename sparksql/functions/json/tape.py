"""JSON documents as a tape of nodes, and what can be asked of many nodes at once."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.codegen.jit import Helper
from sparksql.columnar.arrays import room_for
from sparksql.columnar.values import Mask, Numbers, internal_values, is_valid, only_where, spread
from sparksql.errors import unsupported
from sparksql.functions.compiled.json import layout, nodes, texts
from sparksql.functions.compiled.json.layout import Allowed, Kind
from sparksql.functions.compiled.json.scanner import scan_json
from sparksql.functions.families.records.bytes import pieces_of
from sparksql.functions.families.records.options import FormatOptions
from sparksql.functions.families.strings.text import Text
from sparksql.functions.families.strings.utf8 import repaired
from sparksql.lazy import cached_property

_MOST_WORDS = (1 << 31) - 1
_FIRST_KEY_ROOM, _MOST_KEYS = 1 << 8, 1 << 24
_OPTIONS = {
    "allowSingleQuotes": (Allowed.SINGLE_QUOTES, True),
    "allowUnquotedControlChars": (Allowed.CONTROL_CHARACTERS, False),
    "allowNonNumericNumbers": (Allowed.NON_NUMBERS, True),
    "allowComments": (Allowed.COMMENTS, False),
    "allowUnquotedFieldNames": (Allowed.BARE_NAMES, False),
    "allowNumericLeadingZeros": (Allowed.LEADING_ZEROS, False),
    "allowBackslashEscapingAnyCharacter": (Allowed.ANY_ESCAPE, False),
}


def allowed_by(options: FormatOptions) -> Allowed:
    return Allowed(sum(flag for name, (flag, default) in _OPTIONS.items() if options.flag(name, default)))


def call(helper: Helper, *args: Numbers | int) -> int:
    """An array, which must be contiguous, passes as its address."""
    return helper(*[arg.ctypes.data if isinstance(arg, np.ndarray) else arg for arg in args])


def written_by(helper: Helper, rows: int, most_bytes: int, *args: Numbers | int) -> pa.Array:
    """The strings of a helper whose last two arguments are the offsets and the bytes to fill."""
    offsets, data = room_for(rows + 1, np.int32), room_for(most_bytes + texts.SLACK, np.uint8)
    if (size := call(helper, *args, offsets, data)) >= 1 << 31:
        raise pa.ArrowCapacityError("the strings of one batch exceed 2 GiB")
    data = data[:size].copy() if size * 2 < most_bytes else data[:size]
    return pa.Array.from_buffers(pa.string(), rows, [None, pa.py_buffer(offsets), pa.py_buffer(data)])


class BaseTape:
    """What a scanner has made of some text."""

    def __init__(self, data: Numbers, words: Numbers, node_count: int, keys: Numbers) -> None:
        self.data, self.words, self.node_count, self._keys = data, words, node_count, keys
        self.key_count = int(keys[layout.HEAD]) + 1
        keys[layout.HEAD] = Kind.ABSENT  # key 0 is that of a value that has none

    def key_texts(self, stand_in: int = ord("?")) -> pa.Array:
        """By number. One text may have several, since it can be spelled in several ways."""
        return self.texts(self._keys, np.arange(self.key_count) * layout.WORDS, layout.STRINGS, stand_in)

    @cached_property
    def names(self) -> list[str]:
        return internal_values(self.key_texts(), t.STRING)

    def pieces(self, starts: Numbers, ends: Numbers) -> pa.Array:
        """Ranges of the text, which are in order and do not overlap."""
        return pieces_of(pa.py_buffer(self.data), starts, ends)

    def texts(self, words: Numbers, places: Numbers, kinds: int, stand_in: int) -> pa.Array:
        given = words, places, len(places), kinds
        size = call(texts.measure_texts, *given)
        return written_by(texts.copy_texts, len(places), size, self.data, len(self.data), *given, stand_in)


class Tape(BaseTape):
    """Document `n` is `data[starts[n] : ends[n]]`, in UTF-8. There is less than 2 GiB of data."""

    def __init__(self, data: Numbers, starts: Numbers, ends: Numbers, allowed: Allowed) -> None:
        self._documents = np.empty(len(starts), np.int64)
        self.starts, self.ends = (np.ascontiguousarray(side, np.int64) for side in (starts, ends))
        room, key_room = len(data) // 2 + (len(starts) + 64) * layout.WORDS, _FIRST_KEY_ROOM
        while True:
            if room > _MOST_WORDS or key_room > _MOST_KEYS:
                raise unsupported("JSON text with more than 100 million values or 16 million distinct keys at once")
            words, keys = room_for(room, np.int32), np.zeros(key_room * layout.WORDS_PER_KEY, np.int32)
            given = data, len(data), self.starts, self.ends, len(starts), allowed
            status = call(scan_json, *given, words, room, keys, key_room, self._documents)
            if status >= 0:
                break
            room, key_room = (room * 4, key_room) if status == layout.TAPE_FULL else (room, key_room * 16)
        super().__init__(data, words, status // layout.WORDS, keys)

    @staticmethod
    def of(strings: pa.Array, allowed: Allowed) -> Tape:
        """A NULL is an empty document, and bytes that are not UTF-8 are replaced."""
        strings = repaired(strings)
        text = Text(strings)
        starts, ends = text.offsets[:-1], text.offsets[1:]
        return Tape(text.data, starts, np.where(is_valid(strings), ends, starts), allowed)

    @property
    def documents(self) -> Nodes:
        return Nodes(self, self._documents)


class Nodes:
    """Some values of a tape. A set of kinds is a number with a bit for each."""

    def __init__(self, tape: BaseTape, places: Numbers, bits: Numbers | None = None) -> None:
        self.tape, self.places = tape, np.ascontiguousarray(places, np.int64)
        self.bits = (
            np.uint16(1) << (self.word(layout.HEAD) & layout.KIND_MASK).astype(np.uint16) if bits is None else bits
        )

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, rows: Any) -> Nodes:
        return Nodes(self.tape, self.places[rows], self.bits[rows])

    def word(self, which: int) -> Numbers:
        return self.tape.words[which:].take(self.places)

    @property
    def keys(self) -> Numbers:
        return self.word(layout.HEAD) >> layout.KIND_BITS

    @cached_property
    def kinds(self) -> int:
        return int(np.bitwise_or.reduce(self.bits))

    def are(self, kinds: int) -> Mask:
        return (self.bits & kinds) != 0

    def only(self, kinds: int) -> Nodes:
        return self[self.are(kinds)] if self.kinds & ~kinds else self

    def at(self, rows: Numbers, present: Mask) -> Nodes:
        """The nodes in these rows, and absent ones elsewhere."""
        return Nodes(self.tape, np.append(self.places, 0)[np.where(present, rows, -1)])

    def first_children(self) -> Nodes:
        """Of documents. It is absent if they are blank or malformed."""
        first = self.places + layout.WORDS
        return Nodes(self.tape, first * (first < self.word(layout.NEXT)))

    def children(self, kinds: int, names: Collection[str] | None = None) -> tuple[Numbers, Nodes]:
        """Offsets, and what the nodes of these kinds hold: all of it, or only the members with these names."""
        tape, offsets = self.tape, np.empty(len(self) + 1, np.int64)
        wanted = np.ones(tape.key_count, np.bool_) if names is None else np.array([n in names for n in tape.names])
        places, bits = room_for(tape.node_count, np.int64), room_for(tape.node_count, np.uint16)
        given = tape.words, self.places, len(self), kinds, wanted, tape.node_count
        count = call(nodes.list_children, *given, offsets, places, bits)
        assert count >= 0, "a node stands twice"
        return offsets, Nodes(tape, places[:count].copy(), bits[:count].copy())

    def members(self, names: Sequence[str]) -> list[Nodes]:
        """For each name, its last value in each object."""
        tape, columns = self.tape, {name: column for column, name in enumerate(names)}
        if not names:
            return []
        by_key = np.array([columns.get(name, -1) for name in tape.names], np.int64)
        places = room_for(len(names) * len(self), np.int64).reshape(len(names), len(self))
        places[:], bits = 0, np.full(places.shape, layout.bits_of(Kind.ABSENT), np.uint16)
        call(nodes.find_members, tape.words, self.places, len(self), by_key, places, bits)
        return [Nodes(tape, places[columns[name]], bits[columns[name]]) for name in names]

    def member_kinds(self) -> dict[str, int]:
        """The kinds of the values under each name in the objects, and `layout.REPEATED`."""
        kinds, owners = np.zeros((2, self.tape.key_count), np.int64)
        call(nodes.survey_members, self.tape.words, self.places, len(self), kinds, owners)
        found: dict[str, int] = {}
        for key in np.flatnonzero(kinds).tolist():
            name = self.tape.names[key]
            found[name] = found.get(name, 0) | int(kinds[key])
        return found

    def digits(self) -> tuple[Numbers, Numbers]:
        """Numbers as 64-bit digits, and how many follow the point. That is -1 for all that has no such form."""
        digits, scales = room_for(len(self), np.int64), np.empty(len(self), np.int8)
        data = self.tape.data
        call(nodes.read_digits, data, len(data), self.tape.words, self.places, len(self), digits, scales)
        return digits, scales

    def spellings(self) -> pa.Array:
        """The text of each value, with its quotes. The nodes must be in the order of the tape."""
        values = self[present := self.are(layout.VALUES | layout.bits_of(Kind.NULL))]
        return spread(self.tape.pieces(values.word(layout.START), values.word(layout.END)), present)

    def texts(self, kinds: int = layout.VALUES, stand_in: int = ord("?")) -> pa.Array:
        """What a string means, or else how a value is spelled. Other kinds give NULL.

        `stand_in` is the byte for half a surrogate pair. With 0, the half is encoded as if it were a character.
        """
        found = self.tape.texts(self.tape.words, self.places, kinds, stand_in)
        return only_where(found, self.are(kinds)) if self.kinds & ~kinds else found
