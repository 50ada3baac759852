"""The primitive that lays a group's results out in the order of a pivot's columns."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from sparksql.catalyst.expressions import Call, Expression
from sparksql.catalyst.types import ArrayType
from sparksql.functions.entries import primitive
from sparksql.functions.families.collections.lists import Lists, checked_offsets
from sparksql.functions.vectors import integers, pick


@primitive("in_slots")
def _in_slots(entries: pa.Array, *, count: int) -> pa.Array:
    lists = Lists.of(entries)
    offsets = checked_offsets(np.full(len(entries), count))
    sources = np.full(offsets[-1], -1)
    sources[lists.rows * count + integers(lists.elements.flatten()[0])] = np.arange(len(lists.elements))
    return Lists(offsets, pick(lists.elements, sources, sources >= 0)).array()


def in_slots(entries: Expression, count: int) -> Call:
    assert isinstance(entries.data_type, ArrayType)
    return Call(_in_slots, (entries,), ArrayType(entries.data_type.elementType), (("count", count),))
