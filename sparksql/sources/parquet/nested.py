"""Puts structs, arrays and maps together from the levels and values of their leaves."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sparksql.columnar.arrays import from_numpy, room_for
from sparksql.columnar.values import Numbers, is_true
from sparksql.functions.compiled.parquet import SLACK
from sparksql.functions.compiled.parquet.levels import find_slots
from sparksql.functions.compiled.parquet.values import spread_values
from sparksql.sources.parquet import statistics
from sparksql.sources.parquet.flat import FlatColumn, leaf_column
from sparksql.sources.parquet.footer import Footer, remembered
from sparksql.sources.parquet.page_table import PageTable, Workspace, with_slack
from sparksql.sources.parquet.pages import Leaf, Pages
from sparksql.storage.files import InputFile

# A run is decoded whole. Beyond these sizes Arrow reads it, a batch at a time.
_MOST_ENTRIES, _MOST_BYTES = 1 << 24, 128 << 20
_MOST_LEVELS = 127


class Node(NamedTuple):
    form: pa.DataType
    lists: int  # that it lies in
    slot_depth: int  # from which on the innermost of them has an element
    depth: int  # from which on it is not NULL
    children: tuple[Node, ...]
    leaves: dict[int, FlatColumn]  # by number

    @property
    def is_list(self) -> bool:
        return bool(self.children) and not pa.types.is_struct(self.form)


class _Unknown(Exception):
    pass


@remembered
def nested_column(footer: Footer, name: str, form: pa.DataType, leaves: tuple[int, ...]) -> Node | None:
    """None if Arrow must read it."""

    def node(form: pa.DataType, lists: int, slot_depth: int, depth: int, numbers: Iterator[int]) -> Node:
        if not form.num_fields:
            leaf = leaf_column(footer, name, number := next(numbers), form)
            if leaf is None or (leaf.list_levels, leaf.null_levels) != (lists, depth) or depth > _MOST_LEVELS:
                raise _Unknown
            return Node(form, lists, slot_depth, depth, (), {number: leaf})
        if pa.types.is_struct(form):
            children = [node(field.type, lists, slot_depth, depth + field.nullable, numbers) for field in form]
        elif pa.types.is_list(form) or pa.types.is_map(form):
            element = form.field(0)
            children = [node(element.type, lists + 1, depth + 1, depth + 1 + element.nullable, numbers)]
        else:
            raise _Unknown
        below = {number: leaf for child in children for number, leaf in child.leaves.items()}
        return Node(form, lists, slot_depth, depth, tuple(children), below)

    for is_nullable in (True, False):  # only one of them agrees with the leaves' levels
        try:
            return node(form, 0, 0, is_nullable, iter(leaves))
        except _Unknown:
            continue
    return None


class NestedRows:
    """One nested column of some row groups."""

    def __init__(self, array: pa.Array) -> None:
        self._array = array

    @staticmethod
    def open(file: InputFile, footer: Footer, root: Node, groups: Sequence[int], work: Workspace) -> NestedRows | None:
        sizes = statistics.sizes(footer, tuple(root.leaves)).uncompressed
        counts = [leaf.chunks[group][2] for leaf in root.leaves.values() for group in groups]
        if sum([sizes[group] for group in groups]) > _MOST_BYTES or sum(counts) > _MOST_ENTRIES or min(counts) <= 0:
            return None
        leaves = {}
        for number, column in root.leaves.items():
            if (table := PageTable.open(file, column._replace(has_few_strings=False), groups, work)) is None:
                return None
            leaves[number] = leaf = Pages(table, narrows=False).levels_and_values(
                sum([column.chunks[g][2] for g in groups])
            )
            if isinstance(leaf.values, pa.LargeBinaryArray | pa.LargeStringArray):
                return None
        return NestedRows(_assembled(root, leaves, sum([footer.group_rows[group] for group in groups])))

    def read(self, start: int, stop: int) -> list[pa.Array]:
        return [self._array[start:stop]]

    def pick(self, rows: Numbers) -> pa.Array:
        return self._array.take(from_numpy(rows))


def _assembled(node: Node, leaves: dict[int, Leaf], count: int) -> pa.Array:
    """Its `count` values. A file whose levels tell of another number is damaged."""
    number, column = next(iter(node.leaves.items()))
    repeats, depths, values = leaves[number]
    offsets, found = None, len(depths)
    if node.lists and not node.is_list and _count_from(depths, node.depth, repeats, node.lists, column) == count:
        depths, found = depths[:0], count  # no NULL among them
    elif len(repeats):
        own, offsets = room_for(found + 1, np.uint8), room_for(found + 1, np.int32)
        shape = node.lists, node.slot_depth, node.depth + 1
        found = find_slots(repeats.ctypes.data, depths.ctypes.data, found, *shape, own.ctypes.data, offsets.ctypes.data)
        depths = own[:found]
    if found != count or (offsets is not None and node.is_list and offsets[0]):
        raise OSError(f"the levels of the column `{column.name}` are damaged")
    is_valid = depths >= node.depth
    nulls = len(depths) - int(np.count_nonzero(is_valid))
    bitmap = with_slack(pa.py_buffer(np.packbits(is_valid, bitorder="little"))) if nulls else None
    if not node.children:
        if len(values) != count - nulls:
            raise OSError(f"the levels of the column `{column.name}` are damaged")
        return values if bitmap is None else _spread(values, bitmap, count, nulls)
    buffers, inner = [bitmap], count
    if node.is_list:
        assert offsets is not None
        buffers, inner = [bitmap, pa.py_buffer(offsets[: count + 1].copy())], int(offsets[count])
    children = [_assembled(child, leaves, inner) for child in node.children]
    return pa.Array.from_buffers(node.form, count, buffers, nulls, children=children)


def _count_from(depths: Numbers, least: int, repeats: Numbers, lists: int, leaf: FlatColumn) -> int:
    """The entries at least so deep that begin a value inside so many lists."""
    is_deep = depths >= least
    return int(np.count_nonzero(is_deep if lists == leaf.list_levels else is_deep & (repeats <= lists)))


def _spread(values: pa.Array, bitmap: pa.Buffer, count: int, nulls: int) -> pa.Array:
    """With a NULL for each clear bit. Of strings only the offsets move."""
    kind, (_, source, *rest) = values.type, values.buffers()
    if kind == pa.bool_():
        source = with_slack(pa.py_buffer(is_true(values)))
    elif rest:
        source = with_slack(source)
    bits = 32 if rest else max(8, kind.bit_width)
    out = pa.allocate_buffer((count + 1) * bits // 8 + SLACK)
    spread_values(source.address, bits, count + 1, bitmap.address, out.address)
    if kind == pa.bool_():
        out = pa.py_buffer(np.packbits(np.frombuffer(out, np.uint8, count), bitorder="little"))
    return pa.Array.from_buffers(kind, count, [bitmap, out, *rest], nulls)
