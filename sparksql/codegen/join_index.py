"""The index of a join's build side.

A key maps to a position in a bitmap: by subtraction for one integer key of modest range, and otherwise by its hash.
The bitmap rejects most misses from the cache. A set bit's rank among the set bits picks a chain of row numbers, so the
index has no empty slots and holds no pointers.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from sparksql.codegen.datum import Datum, any_flag, hash_of
from sparksql.codegen.frame import Stage
from sparksql.codegen.ir import BOOL, I32, I64, Code, Pointer, Value, Variable
from sparksql.codegen.jit import Helper


class IndexForm(NamedTuple):
    direct: bool  # equal positions mean equal keys
    unique: bool  # no two rows share a position


def _rank(words: Pointer, ranks: Pointer, position: Value) -> Value:
    before = words[position >> 6] & ((position.code.value(1) << (position & 63)) - 1)
    return ranks[position >> 6].to(I64) + before.count_ones()


class IndexCode:
    """An index inside generated code. Keys that cannot match go to the position `size`, whose bit is never set."""

    def __init__(self, stage: Stage, name: str, direct: bool, null_safe: Sequence[bool]) -> None:
        self._stage, self._name, self._direct, self._null_safe = stage, name, direct, null_safe

    def position(self, keys: list[Datum]) -> Value:
        stage, size = self._stage, self._stage.slot(f"{self._name}.size")
        if self._direct:
            offset = keys[0].value.to(I64) - stage.slot(f"{self._name}.base")
            position = offset.below(size).choose(offset, size)
        else:
            position = hash_of(stage, keys) >> stage.slot(f"{self._name}.shift")
        null = any_flag(*(key.null for key, safe in zip(keys, self._null_safe) if not safe))
        return position if null is None else null.choose(size, position)

    def contains(self, position: Value) -> Value:
        return (self._stage.array(f"{self._name}.words", I64)[position >> 6] >> (position & 63)).to(BOOL)

    def first_row(self, position: Value) -> Value:
        """The start of the chain. It is arbitrary, but safe to read, for a position that the index lacks."""
        stage, name = self._stage, self._name
        rank = _rank(stage.array(f"{name}.words", I64), stage.array(f"{name}.ranks", I32), position)
        return stage.array(f"{name}.heads", I32)[rank].to(I64)

    def prefetch_link(self, row: Value) -> None:
        (self._stage.array(f"{self._name}.links", I32) + row).prefetch()

    def next_row(self, row: Value) -> Value:
        return self._stage.array(f"{self._name}.links", I32)[row].to(I64)


@Helper
def link_rows(code: Code, rows: Value, size: Value, words: Value, ranks: Value, heads: Value, links: Value) -> Value:
    """Builds the index from each row's position, given in `links`. Gives whether any rows share a position."""
    bitmap, ranks_, heads_, links_ = words.pointer(I64), ranks.pointer(I32), heads.pointer(I32), links.pointer(I32)
    word_count = (size >> 6) + 1
    code.call("memset", words, 0, word_count * 8)
    indexed = Variable(code, 0)
    with code.range(0, rows) as row:
        position = links_[row].to(I64, signed=False)
        usable = (position < size).to(I64)
        bitmap[position >> 6] = bitmap[position >> 6] | (usable << (position & 63))
        indexed.add(usable)
    distinct = Variable(code, 0)
    with code.range(0, word_count) as word:
        ranks_[word] = distinct.get()
        distinct.add(bitmap[word].count_ones())
    code.call("memset", heads, 0xFF, (distinct.get() + 1) * 4)
    with code.range(rows - 1, -1, -1) as row:  # backwards, so that a chain runs in the order of the rows
        position = links_[row].to(I64, signed=False)
        with code.when(position < size, likely=True):
            head = heads_ + _rank(bitmap, ranks_, position)
            links_[row] = head[0]
            head[0] = row
    return distinct.get() < indexed.get()
