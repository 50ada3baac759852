"""Places inside a column of variants, read for all rows at once."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.columnar.arrays import arrow_type
from sparksql.columnar.values import Mask, Numbers, from_fields, from_internal_values, is_valid
from sparksql.errors import error
from sparksql.functions.families.strings.text import Text
from sparksql.functions.families.variant import encoding
from sparksql.functions.families.variant.encoding import ARRAY, NO_KEYS, OBJECT, PRIMITIVE, SHORT_TEXT, Kind, Tree
from sparksql.functions.vectors import Integers, offsets_of, pick

ABSENT = -1  # the kind of an SQL NULL, or of a path that leads nowhere
_SPARE_BYTES = 1 << 20
_MOST_METADATA_A_BYTE = 16

_KINDS = np.array(
    [
        {PRIMITIVE: head >> 2, SHORT_TEXT: Kind.TEXT, OBJECT: Kind.OBJECT, ARRAY: Kind.ARRAY}[head & 3]
        for head in range(256)
    ],
    np.int8,
)
_FIXED_SIZES = np.array(
    [1 + (head >> 2 if head & 3 == SHORT_TEXT else encoding.WIDTHS.get(head >> 2, -1)) for head in range(256)]
)


def _check(sound: Mask) -> None:
    if not sound.all():
        raise error("MALFORMED_VARIANT")


class _Bytes:
    """A binary column, in which a number may start at any byte."""

    def __init__(self, array: pa.Array) -> None:
        self.array, self.text = array, Text(array)
        self.offsets, self.data = self.text.offsets, self.text.data

    def read(self, places: Integers, form: str, limits: Integers) -> Numbers:
        width = np.dtype(form).itemsize
        _check(places + width <= limits)
        if not len(places):
            return np.empty(0, form)
        return np.ndarray(len(self.data) - width + 1, form, self.data, strides=(1,))[places]

    def unsigned(self, places: Integers, widths: Integers, limits: Integers) -> Integers:
        _check(places + widths <= limits)
        found = self.data[places].astype(np.int64)
        for ahead in range(1, int(widths.max(initial=1))):
            found |= (self.data.take(places + ahead, mode="clip").astype(np.int64) << 8 * ahead) * (ahead < widths)
        return found

    def pieces(self, starts: Integers, stops: Integers) -> pa.Array:
        """They may come in any order, so each is taken from an array whose every other value is never read."""
        bounds = np.append(np.column_stack([starts, stops]).ravel(), 0)
        buffers = [None, pa.py_buffer(bounds), pa.py_buffer(self.data)]
        bounds[-1] = len(self.data)
        spans = pa.Array.from_buffers(pa.large_binary(), len(bounds) - 1, buffers)
        return pick(spans, np.arange(0, 2 * len(starts), 2)).cast(pa.binary())


class _Layout(NamedTuple):
    """Of objects or arrays: where their key numbers, their offsets and their parts start."""

    counts: Integers
    ids: Integers
    id_widths: Integers
    offsets: Integers
    widths: Integers
    bodies: Integers


class Nodes:
    """Values inside variants. Each has the row that it lies in, and the place of its first byte, or -1 if absent."""

    def __init__(self, values: _Bytes, metadata: _Bytes, rows: Integers, places: Integers) -> None:
        self._values, self._metadata, self._rows, self._places = values, metadata, rows, places
        self._limits = values.offsets[rows + 1]
        _check(places < self._limits)
        self._heads = values.data[places] if len(values.data) else np.zeros(len(places), np.uint8)
        self.kinds: Numbers = np.where(places < 0, np.int8(ABSENT), _KINDS[self._heads])

    @classmethod
    def of(cls, variants: pa.Array) -> Nodes:
        values, metadata = _Bytes(variants.field(0)), _Bytes(variants.field(1))
        return cls(values, metadata, np.arange(len(variants)), np.where(is_valid(variants), values.offsets[:-1], -1))

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, chosen: Mask) -> Nodes:
        return self if chosen.all() else self._at(self._rows[chosen], self._places[chosen])

    def _at(self, rows: Integers, places: Integers) -> Nodes:
        return Nodes(self._values, self._metadata, rows, places)

    def _layout(self) -> _Layout:
        info, is_object = self._heads.astype(np.int64) >> 2, self.kinds == Kind.OBJECT
        count_widths = np.where(info & np.where(is_object, 0x10, 4), 4, 1)
        counts = self._values.unsigned(self._places + 1, count_widths, self._limits)
        ids, id_widths, widths = self._places + 1 + count_widths, ((info >> 2 & 3) + 1) * is_object, (info & 3) + 1
        offsets = ids + counts * id_widths
        bodies = offsets + (counts + 1) * widths
        _check(bodies + counts <= self._limits)
        return _Layout(counts, ids, id_widths, offsets, widths, bodies)

    def _part_places(self, layout: _Layout, owners: Integers, positions: Integers) -> Integers:
        widths = layout.widths[owners]
        starts = self._values.unsigned(layout.offsets[owners] + positions * widths, widths, self._limits[owners])
        return layout.bodies[owners] + starts

    def step(self, step: str | int) -> Nodes:
        """The field of each object, or the element of each array."""
        places = np.full(len(self), -1)
        if isinstance(step, str):
            from sparksql.functions.compiled.variant.lookup import find_fields

            key = np.frombuffer(step.encode(errors="surrogateescape"), np.uint8)
            values, metadata = self._values, self._metadata
            inputs = values.data, values.offsets, metadata.data, metadata.offsets, self._rows, self._places, key
            if find_fields(*[array.ctypes.data for array in inputs], len(key), len(self), places.ctypes.data):
                raise error("MALFORMED_VARIANT")
        else:
            arrays = self[chosen := self.kinds == Kind.ARRAY]
            layout = arrays._layout()
            owners = np.flatnonzero(layout.counts > step)
            places[np.flatnonzero(chosen)[owners]] = arrays._part_places(layout, owners, np.full(len(owners), step))
        return self._at(self._rows, places)

    def parts(self, chosen: Mask) -> tuple[Integers, pa.Array, Nodes]:
        """What the chosen objects and arrays hold: offsets for all nodes, keys (NULL in an array), and values."""
        holders = self[chosen]
        layout, counts = holders._layout(), np.zeros(len(self), np.int64)
        counts[chosen] = layout.counts
        owners = np.repeat(np.arange(len(holders)), layout.counts)
        positions = np.arange(len(owners)) - offsets_of(layout.counts)[owners]
        keyed = layout.id_widths[owners] > 0
        fields, widths = owners[keyed], layout.id_widths[owners[keyed]]
        ids = self._values.unsigned(layout.ids[fields] + positions[keyed] * widths, widths, holders._limits[fields])
        keys = pick(self._keys(holders._rows[fields], ids), np.cumsum(keyed) - 1, keyed)
        return (
            offsets_of(counts),
            keys,
            self._at(holders._rows[owners], holders._part_places(layout, owners, positions)),
        )

    def _keys(self, rows: Integers, ids: Integers) -> pa.Array:
        metadata = self._metadata
        starts, limits = metadata.offsets[rows], metadata.offsets[rows + 1]
        widths = (metadata.read(starts, "u1", limits).astype(np.int64) >> 6) + 1
        counts = metadata.unsigned(starts + 1, widths, limits)
        texts = starts + 1 + (counts + 2) * widths
        first, last = (texts + metadata.unsigned(starts + 1 + (ids + more) * widths, widths, limits) for more in (1, 2))
        _check((ids < counts) & (first <= last) & (last <= limits))
        return metadata.pieces(first, last).view(pa.string())

    def _stops(self) -> Integers:
        """Where each ends. None is absent."""
        stops = self._places + _FIXED_SIZES[self._heads]
        sized = self[is_sized := np.isin(self._heads, (Kind.BINARY << 2, Kind.TEXT << 2))]
        stops[is_sized] = sized._places + 5 + sized.numbers("<u4")
        holders = self[is_holder := self.kinds >= Kind.OBJECT]
        layout = holders._layout()
        stops[is_holder] = holders._part_places(layout, np.arange(len(holders)), layout.counts)
        if (unknown := stops == self._places).any():
            raise error("UNKNOWN_PRIMITIVE_TYPE_IN_VARIANT", kind=self.kinds[unknown][0])
        _check(stops <= self._limits)
        return stops

    def numbers(self, form: str, skipped: int = 0) -> Numbers:
        """Of primitives that all have one kind."""
        return self._values.read(self._places + 1 + skipped, form, self._limits)

    def payloads(self) -> pa.Array:
        """The bytes of strings or binaries."""
        return self._values.pieces(self._places + np.where(self._heads & 3 == SHORT_TEXT, 1, 5), self._stops())

    def _encoded(self) -> tuple[pa.Array, Integers]:
        """The bytes of each, and the row of `_dictionaries` that goes with them. None is absent."""
        rows = np.where(self.kinds >= Kind.OBJECT, self._rows, len(self._metadata.array))
        return self._values.pieces(self._places, self._stops()), rows

    def _dictionaries(self) -> pa.Array:
        return pa.concat_arrays([self._metadata.array, from_internal_values([NO_KEYS], t.BINARY)])

    def trees(self) -> list[Tree]:
        """None is absent."""
        values, rows = self._encoded()
        needed, places = np.unique(rows, return_inverse=True)
        dictionaries = pick(self._dictionaries(), needed).to_pylist()
        return list(map(encoding.decode, values.to_pylist(), map(dictionaries.__getitem__, places.tolist())))

    def variants(self) -> pa.Array:
        """Each as a variant of its own. It keeps its row's keys, unless those would far outweigh the values."""
        present = self[is_present := self.kinds != ABSENT]
        values, rows = present._encoded()
        dictionaries = self._dictionaries()
        copied = np.diff(Text(dictionaries).offsets)[rows].sum()
        if copied > _SPARE_BYTES + _MOST_METADATA_A_BYTE * (values.nbytes + dictionaries.nbytes):
            found = from_trees(present.trees())
        else:
            found = from_fields([values, pick(dictionaries, rows)], None, arrow_type(t.VARIANT))
        return found if present is self else pick(found, np.cumsum(is_present) - 1, is_present)


def from_trees(trees: list[Tree]) -> pa.Array:
    return from_internal_values(list(map(encoding.encode, trees)), t.VARIANT)
