"""An array in front of a group table, in which a row finds a group that it has met before with no hash and no compare.

Its index has a digit for each of a few small numbers that together decide the keys. A row that it does not know,
or whose number is out of range, goes on to the hash table.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.codegen.datum import Span, is_exact
from sparksql.codegen.invocation import Invocation
from sparksql.codegen.ir import BOOL, I64, Value
from sparksql.codegen.program import Program
from sparksql.codegen.rows import Row, column_name

_LEAST_ROWS = 1 << 13  # before so many have come, only dictionaries are worth more code
_SMALL_ENTRIES, _MOST_ENTRIES_PER_GROUP = 1 << 16, 8
_LEAST_ROWS_PER_GROUP = 1.1
_MARGIN = 8  # a range grows by this fraction at each end, for the values that are yet to come
_SPARE_VALUES = (64, 16, 4)  # and by so many values, if the memo stays small


class Digit(NamedTuple):
    """The value of a key or the code of a dictionary column, by its operation, or the row of a join's build side."""

    kind: Literal["value", "code", "row"]
    number: int


def memo_index(row: Row, digits: Sequence[Digit]) -> Value:
    """Out of range it is the memo's size, where there is an entry that stays empty."""
    stage = row.stage
    index, is_inside = stage.value(0), stage.value(1, BOOL)
    for place, (kind, number) in enumerate(digits):
        count = stage.slot(f"digit{place}.count")
        if kind == "value":
            key = row[number]
            digit = key.value.to(I64) - stage.slot(f"digit{place}.low")
            is_inside &= digit.below(count - 1) | key.is_null
            digit = key.is_null.choose(count - 1, digit)
        else:
            digit = row.reader(number).memo_index()[0] if kind == "code" else row.numbers[number] + 1
        index = index * count + digit
    return is_inside.choose(index, stage.slot("memo.size"))


class GroupMemo:
    """Chooses the digits for each batch."""

    def __init__(self, program: Program, keys: Sequence[int], invocation: Invocation) -> None:
        self._operations, self._keys, self._invocation = program.operations, keys, invocation
        self._leaves = [sorted(program.leaves([key])) for key in keys]
        self._spans: dict[int, Span] = {}  # by operation
        self._surveyed_groups = 0
        self._counts: dict[Digit, int] = {}
        self._entries: pa.Buffer | None = None
        self._batch: pa.RecordBatch | None = None  # whose codes they go by

    @property
    def bytes(self) -> int:
        return self._entries.size if self._entries else 0

    def clear(self) -> None:
        """For a table that has been emptied."""
        self._surveyed_groups = 0
        if self._entries:
            self._allocate()

    def digits(
        self, rows: int, groups: int, batch: pa.RecordBatch, span_of: Callable[[int], Span]
    ) -> tuple[Digit, ...] | None:
        """Prepares the memo for a piece of the batch, if it is worth having. `span_of` tells a key's values so far."""
        most = max(_SMALL_ENTRIES, _MOST_ENTRIES_PER_GROUP * groups)
        repeats = rows >= max(_LEAST_ROWS, _LEAST_ROWS_PER_GROUP * groups)
        has_moved = repeats and groups > self._surveyed_groups * 9 // 8 and self._survey(groups, span_of)
        counts = self._choose(repeats)
        changes = counts is not None and any(kind == "code" and not self._source(number) for kind, number in counts)
        if counts is None or math.prod(counts.values()) > (max(_SMALL_ENTRIES, len(batch) // 2) if changes else most):
            self._entries = None
            return None
        if (changes and batch is not self._batch) or has_moved or self._entries is None or counts != self._counts:
            self._counts, self._batch = counts, batch if changes else None
            self._allocate()
        return tuple(counts)

    def _source(self, leaf: int) -> int:
        return self._operations[leaf].detail[0]

    def _survey(self, groups: int, span_of: Callable[[int], Span]) -> bool:
        """Whether a key has left its range."""
        self._surveyed_groups, before = groups, dict(self._spans)
        for place, key in enumerate(self._keys):
            data_type = self._operations[key].type
            if data_type == t.BOOLEAN or (is_exact(data_type) and Span.of_type(data_type).storage_bits <= 64):
                low, high = span = span_of(place)
                if key not in before or not span.within(before[key]):
                    margin = (high - low) // _MARGIN
                    self._spans[key] = Span(low - margin, high + margin).clamp(Span.of_bits(64))
        return self._spans != before

    def _choose(self, repeats: bool) -> dict[Digit, int] | None:
        """How many values each digit has. The keys that come from one build side may all be known by its row."""
        by_source: dict[int, list[dict[Digit, int] | None]] = {}
        for key, leaves in zip(self._keys, self._leaves):
            sources = set(map(self._source, leaves))
            by_source.setdefault(sources.pop() if len(sources) == 1 else 0, []).append(self._own(key, leaves, repeats))
        counts: dict[Digit, int] = {}
        for source, keys in by_source.items():
            options = [] if None in keys else [{digit: n for own in keys if own for digit, n in own.items()}]
            if source and repeats:
                options.append({Digit("row", source): self._invocation.builds[source - 1].batch.num_rows + 1})
            if not options:
                return None
            counts |= min(options, key=lambda option: math.prod(option.values()))
        return counts

    def _own(self, key: int, leaves: Sequence[int], repeats: bool) -> dict[Digit, int] | None:
        invocation, operations = self._invocation, self._operations
        columns = {leaf: column_name(operations[leaf]) for leaf in leaves if operations[leaf].kind == "Column"}
        if len(columns) == len(leaves) and all(invocation.layouts[name].code_bits for name in columns.values()):
            return {Digit("code", leaf): invocation.memo_size(name) for leaf, name in columns.items()}
        span = self._spans.get(key) if repeats else None
        return span and {Digit("value", key): span.high - span.low + 2}

    def _allocate(self) -> None:
        def widened(spare: int) -> dict[Digit, int]:
            return {digit: count + 2 * spare * (digit.kind == "value") for digit, count in self._counts.items()}

        spare = next((each for each in _SPARE_VALUES if math.prod(widened(each).values()) <= _SMALL_ENTRIES), 0)
        size = math.prod(widened(spare).values())
        self._entries = pa.py_buffer(bytearray(4 * (size + 1)))
        slots = {"memo": self._entries.address, "memo.size": size}
        for place, (digit, count) in enumerate(widened(spare).items()):
            slots[f"digit{place}.count"] = count
            if digit.kind == "value":
                slots[f"digit{place}.low"] = self._spans[digit.number].low - spare  # it may wrap around, as digits do
        self._invocation.set(slots)
