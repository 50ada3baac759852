"""A column of arrays as one run of elements, so that kernels work on all rows at once."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.columnar.arrays import from_numpy
from sparksql.columnar.values import Mask, Numbers, from_list_parts, list_parts, numbers
from sparksql.functions.comparisons import equality_keys
from sparksql.functions.families.collections.spans import first_and_shared, marked_before, spanning
from sparksql.functions.vectors import Integers, offsets_of, pick


def checked_offsets(lengths: Integers) -> Integers:
    offsets = offsets_of(lengths)
    if offsets[-1] >= 1 << 31:
        raise pa.ArrowCapacityError("the arrays of one batch have more than 2^31 elements")
    return offsets


def counting(lengths: Integers) -> Integers:
    """0, 1, 2 and so on up to each length in turn."""
    return spanning(checked_offsets(lengths), np.zeros_like(lengths), 1)


class Lists:
    """Row `i` holds `elements[offsets[i] : offsets[i + 1]]`. A NULL row is empty, and a map's elements are structs."""

    def __init__(self, offsets: Integers, elements: pa.Array) -> None:
        self.offsets, self.elements = offsets, elements
        self.lengths: Integers = np.diff(offsets)

    @staticmethod
    def of(array: pa.Array) -> Lists:
        return Lists(*list_parts(array))

    @staticmethod
    def across(columns: Sequence[pa.Array], rows: int, form: pa.DataType) -> Lists:
        """Each row holds its value in every column."""
        offsets = len(columns) * np.arange(rows + 1)
        if not columns:
            return Lists(offsets, pa.nulls(0, form))
        order = np.arange(offsets[-1]).reshape(len(columns), rows).T.ravel()
        return Lists(offsets, pick(pa.concat_arrays(columns), order))

    @staticmethod
    def chained(parts: Sequence[Lists]) -> Lists:
        """Each row holds its elements in every part, one part after the other."""
        bases = offsets_of(np.array([len(part.elements) for part in parts]))
        starts = np.column_stack([part.offsets[:-1] + base for part, base in zip(parts, bases)])
        lengths = np.column_stack([part.lengths for part in parts])
        order = spanning(checked_offsets(lengths.ravel()), starts.ravel(), 1)
        return Lists(offsets_of(lengths.sum(axis=1)), pick(pa.concat_arrays([part.elements for part in parts]), order))

    @cached_property
    def rows(self) -> Integers:
        """The row of each element."""
        return spanning(self.offsets.astype(np.int64, copy=False), np.arange(len(self.lengths)), 0)

    def count(self, marked: Mask) -> Integers:
        """How many of each row's elements are marked."""
        return np.diff(marked_before(marked, self.offsets))

    def first(self, marked: Mask) -> tuple[Integers, Mask]:
        """Where in `elements` each row's first marked element is, and whether it has one."""
        found = np.append(np.flatnonzero(marked), len(marked))
        first = found[np.searchsorted(found, self.offsets[:-1])]
        return first, first < self.offsets[1:]

    def filtered(self, kept: Mask) -> Lists:
        return self if kept.all() else Lists(marked_before(kept, self.offsets), self.elements.filter(from_numpy(kept)))

    def sliced(self, starts: Integers, lengths: Integers) -> Lists:
        """`starts` count from 0 within each row."""
        offsets = checked_offsets(lengths)
        return Lists(offsets, pick(self.elements, spanning(offsets, self.offsets[:-1] + starts, 1)))

    def normalized(self, element_type: t.DataType) -> Lists:
        """With 0.0 for -0.0, as Spark holds it in sets and among a map's keys."""
        floating = isinstance(element_type, t.FLOATING_TYPES)
        return Lists(self.offsets, equality_keys(self.elements, element_type)) if floating else self

    def identities(self, element_type: t.DataType) -> Integers:
        """A number for each element, which those of one row share if they are equal or both NULL."""
        codes, kinds = _codes(self.elements, element_type)
        return self.rows * kinds + codes

    def compared(self, element_type: t.DataType, other: Lists | None = None) -> tuple[Mask, Mask]:
        """Whether each element is its row's first of that value, and whether the other's row has it too."""
        elements = self.elements if other is None else pa.concat_arrays([self.elements, other.elements])
        other_offsets = np.zeros_like(self.offsets) if other is None else other.offsets
        return first_and_shared(*_codes(elements, element_type), self.offsets, other_offsets)

    def array(self, valid: Mask | None = None) -> pa.Array:
        valid = np.ones(len(self.lengths), np.bool_) if valid is None else valid
        return from_list_parts(self.offsets, [self.elements], valid, pa.list_(self.elements.type))


def _codes(elements: pa.Array, element_type: t.DataType) -> tuple[Numbers, int]:
    """An int32 that equal elements share, as do NULLs, and how many there are."""
    if element_type == t.NULL:
        return np.zeros(len(elements), np.int32), 1
    coded = equality_keys(elements, element_type).dictionary_encode(null_encoding="encode")
    return numbers(coded.indices), len(coded.dictionary)
