"""The index of a join's build side.

A key maps to a position in a bitmap: by subtraction for an integer of modest range, and otherwise by its hash.
The bitmap rejects most misses from the cache. A set bit's rank among the set bits picks a chain of row numbers, so the
index has no empty slots and holds no pointers. A *link* of a chain is a row's number, and a top bit if more follow.
"""

from __future__ import annotations

import enum
from collections.abc import Sequence
from typing import NamedTuple

from sparksql.codegen.datum import Datum, any_flag, hash_of
from sparksql.codegen.frame import Stage
from sparksql.codegen.ir import BOOL, I32, I64, Code, Pointer, Value, Variable
from sparksql.codegen.jit import Helper

NO_LINK = -1
_ROW_MASK = (1 << 31) - 1
REGIONS = 256


class Rows(enum.IntEnum):
    """How the rows lie. Each kind is a case of the one before, and needs one read less."""

    CHAINED = 0
    UNIQUE = 1  # no two share a position
    IN_ORDER = 2  # a row's number is its position's rank
    COMPLETE = 3  # a row's number is its position


class IndexForm(NamedTuple):
    lead: int | None  # the place of the key that gives the position, unless that is a hash of all
    rows: Rows = Rows.CHAINED
    hashes_strings: bool = False


def bit_rank(words: Pointer, ranks: Pointer, position: Value) -> Value:
    before = words[position >> 6] & ((position.code.value(1) << (position & 63)) - 1)
    return ranks[position >> 6].to(I64) + before.count_ones()


def row_of(link: Value) -> Value:
    return link & _ROW_MASK


class IndexCode:
    """An index inside generated code. Keys that cannot match go to the position `size`, whose bit is never set."""

    def __init__(self, stage: Stage, name: str, form: IndexForm, null_safe: Sequence[bool]) -> None:
        self._stage, self._name, self._form, self._null_safe = stage, name, form, null_safe

    def position(self, keys: list[Datum]) -> Value:
        stage, size = self._stage, self._stage.slot(f"{self._name}.size")
        if self._form.lead is None:
            position = hash_of(stage, keys) >> stage.slot(f"{self._name}.shift")
        else:
            offset = keys[self._form.lead].value.to(I64) - stage.slot(f"{self._name}.base")
            position = offset.below(size).choose(offset, size)
        null = any_flag(*(key.null for key, safe in zip(keys, self._null_safe) if not safe))
        return position if null is None else null.choose(size, position)

    def contains(self, position: Value) -> Value:
        if self._form.rows is Rows.COMPLETE:
            return position.below(self._stage.slot(f"{self._name}.size"))
        return (self._stage.array(f"{self._name}.words", I64)[position >> 6] >> (position & 63)).to(BOOL)

    def first_link(self, position: Value, is_present: Value | None = None) -> Value:
        """Without `is_present`, the index must have the position."""
        if is_present is not None:  # all misses read the same place, which stays in the cache
            return is_present.choose(self.first_link(is_present.choose(position, 0)), NO_LINK)
        stage, name = self._stage, self._name
        if self._form.rows is Rows.COMPLETE:
            return position
        rank = bit_rank(stage.array(f"{name}.words", I64), stage.array(f"{name}.ranks", I32), position)
        return rank if self._form.rows is Rows.IN_ORDER else stage.array(f"{name}.heads", I32)[rank].to(I64)

    def next_link(self, link: Value) -> Value:
        if self._form.rows is not Rows.CHAINED:
            return self._stage.value(NO_LINK)
        has_more, links = link < 0, self._stage.array(f"{self._name}.links", I32)
        return has_more.choose(links[has_more.choose(row_of(link), 0)].to(I64), NO_LINK)


@Helper
def deal_positions(code: Code, rows: Value, positions: Value, shift: Value, ends: Value, pairs: Value) -> None:
    """Sorts pairs of a position and its row by region, so that indexing them stays within the cache."""
    positions_, ends_ = positions.pointer(I32), ends.pointer(I64) + 1
    with code.range(0, rows) as row:
        count = ends_ + (positions_[row].to(I64, signed=False) >> shift)
        count[0] = count[0] + 1
    with code.range(0, REGIONS) as region:
        ends_[region] = ends_[region] + ends_[region - 1]
    with code.range(0, rows) as row:
        position = positions_[row].to(I64, signed=False)
        end = ends_ + ((position >> shift) - 1)
        pairs.pointer(I64)[end[0]] = position | (row << 32)
        end[0] = end[0] + 1


@Helper
def link_rows(
    code: Code, rows: Value, size: Value, pairs: Value, words: Value, ranks: Value, heads: Value, links: Value
) -> Value:
    """Builds the index from `pairs` or, if there are none, from each row's position in `links`. Gives its `Rows`."""
    bitmap, ranks_, heads_, links_ = words.pointer(I64), ranks.pointer(I32), heads.pointer(I32), links.pointer(I32)
    source, step = pairs.eq(0).choose(links, pairs).pointer(I32), pairs.eq(0).choose(1, 2)
    word_count = (size >> 6) + 1
    code.call("memset", words, 0, word_count * 8)

    indexed, ascending, last = Variable(code, 0), Variable(code, 0), Variable(code, -1)
    with code.range(0, rows) as place:
        position = source[place * step].to(I64, signed=False)
        usable = (position < size).to(I64)
        bitmap[position >> 6] = bitmap[position >> 6] | (usable << (position & 63))
        indexed.add(usable)
        ascending.add(usable & (position > last.get()).to(I64))
        last.set(position)

    distinct = Variable(code, 0)
    with code.range(0, word_count) as word:
        ranks_[word] = distinct.get()
        distinct.add(bitmap[word].count_ones())
    code.give_if(pairs.eq(0) & ascending.get().eq(rows), rows.eq(size).choose(Rows.COMPLETE, Rows.IN_ORDER), None)

    code.call("memset", heads, 0xFF, (distinct.get() + 1) * 4)
    with code.range(rows - 1, -1, -1) as place:  # backwards, so that a chain runs in the order of the rows
        position = source[place * step].to(I64, signed=False)
        row = pairs.eq(0).choose(place, source[place * step + step - 1].to(I64))
        with code.when(position < size, likely=True):
            head = heads_ + bit_rank(bitmap, ranks_, position)
            following = head[0]
            has_more = following.ne(NO_LINK)
            links_[has_more.choose(row, rows)] = following
            head[0] = row | (has_more.to(I64) << 31)
    return (distinct.get() < indexed.get()).choose(Rows.CHAINED, Rows.UNIQUE)
