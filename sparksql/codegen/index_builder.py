"""Builds the index of a join's build side."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Attribute
from sparksql.codegen.datum import Span, is_exact
from sparksql.codegen.frame import VECTOR, Stage, Unit
from sparksql.codegen.invocation import BuildSide, Invocation
from sparksql.codegen.ir import I32
from sparksql.codegen.join_index import REGIONS, IndexCode, IndexForm, Rows, deal_positions, link_rows
from sparksql.codegen.loop import Loop, LoopBuilder
from sparksql.codegen.vectors import Vectors
from sparksql.columnar.arrays import INTEGER_OF_WIDTH
from sparksql.columnar.values import numbers

MOST_ROWS = (1 << 31) - 2
BYTES_PER_ROW = 32  # at most, beside a small fixed part
_MOST_POSITIONS = 1 << 31
_HASHED_BITS_PER_ROW = 16
_MOST_CACHED_ROWS = 1 << 19
_LEAST_SORTED_ROWS, _MOST_RUN_ROWS, _MOST_MEAN_RUN_ROWS = 1 << 14, 32, 6


class _Positions(NamedTuple):
    reads: tuple[int, ...]
    null_safe: tuple[bool, ...]

    def stages(self, unit: Unit, vectors: Vectors, hint: int | None) -> list[Stage]:
        stage = unit.new_stage()
        index = IndexCode(stage, "index", IndexForm(hint), self.null_safe)
        with vectors.each_row(stage) as (_, row):
            stage.array("positions", I32)[row.numbers[0]] = index.position([row[key] for key in self.reads])
        stage.finish()
        return [stage]


class IndexBuilder:
    def __init__(self, columns: Sequence[Attribute], keys: Sequence[Attribute], null_safe: Sequence[bool]) -> None:
        self._key_positions = [columns.index(key) for key in keys]
        self._has_strings = any(isinstance(key.data_type, t.BYTES_TYPES) for key in keys)
        builder = LoopBuilder(keys)
        self._loop = Loop(builder, _Positions(tuple([builder.program.bind(key) for key in keys]), tuple(null_safe)))
        self._may_lead = [
            place
            for place, (key, is_null_safe) in enumerate(zip(keys, null_safe))
            if not is_null_safe and is_exact(key.data_type) and Span.of_type(key.data_type).storage_bits <= 64
        ]

    def build(self, batch: pa.RecordBatch, check_killed: Callable[[], None]) -> BuildSide:
        rows, keys = batch.num_rows, batch.select(self._key_positions)
        lead, slots = self._mapping(keys)
        words = slots["size"] // 64 + 1
        sizes = {"words": words * 8, "ranks": words * 4, "heads": (rows + 1) * 4, "links": (rows + 1) * 4}
        buffers = [pa.allocate_buffer(size) for size in sizes.values()]
        slots |= {name: buffer.address for name, buffer in zip(sizes, buffers)}

        invocation = Invocation(self._loop, (), check_killed)
        invocation.set({f"index.{name}": value for name, value in slots.items()} | {"positions": slots["links"]})
        invocation.start(keys, lambda: lead)
        invocation.run_to_end()
        pairs = None
        if rows > _MOST_CACHED_ROWS and (lead is None or _is_scattered(keys.column(lead))):
            pairs, ends = pa.allocate_buffer(rows * 8), np.zeros(REGIONS + 1, np.int64)
            shift = (slots["size"] // REGIONS).bit_length()
            deal_positions(rows, slots["links"], shift, ends.ctypes.data, pairs.address)
        found = Rows(link_rows(rows, slots["size"], pairs.address if pairs else 0, *[each.address for each in buffers]))
        # Whether hashes collide is luck, which must not decide what code is compiled. Nor is a small index worth more.
        most = Rows.CHAINED if lead is None and self._key_positions else Rows.COMPLETE if rows > VECTOR else Rows.UNIQUE
        if found >= Rows.IN_ORDER > most:
            np.frombuffer(buffers[2], np.int32)[:] = np.arange(rows + 1)
        return BuildSide(batch, IndexForm(lead, min(found, most), lead is None and self._has_strings), slots, buffers)

    def _mapping(self, keys: pa.RecordBatch) -> tuple[int | None, dict[str, int]]:
        """Of several keys, one leads if the rows are sorted by it in short runs: a hash would scatter the reads."""
        is_alone = keys.num_columns == 1
        for lead in self._may_lead if is_alone or keys.num_rows >= _LEAST_SORTED_ROWS else ():
            if (is_alone or _has_short_sorted_runs(keys.column(lead))) and (
                span := self._span(keys.column(lead), not is_alone)
            ):
                return lead, {"base": span.low, "size": span.high - span.low + 1}
        bits = min(31, max(12, (keys.num_rows * _HASHED_BITS_PER_ROW).bit_length()))
        return None, {"shift": 64 - bits, "size": 1 << bits}

    def _span(self, key: pa.Array, is_sorted: bool) -> Span | None:
        if key.null_count == len(key):
            return Span(0, 0)
        if pa.types.is_decimal(key.type):
            key = key.view(pa.decimal128(38, 0)).cast(pa.int64(), safe=False)
        low, high = (bound.as_py() for bound in pc.min_max(key.view(INTEGER_OF_WIDTH[key.type.bit_width])).values())
        # A bitmap that fits the second-level cache may be sparse, if it is still quick to clear.
        affordable = max(128 * len(key), min(4096 * (len(key) + 256), 1 << 23))
        if is_sorted:  # it is then read in order
            affordable = max(affordable, min(256 * len(key), 1 << 27))
        return Span(low, high) if high - low < min(affordable, _MOST_POSITIONS) else None


def _is_scattered(key: pa.Array) -> bool:
    if pa.types.is_decimal(key.type):
        return False
    middle = numbers(key)[len(key) // 2 :][:_LEAST_SORTED_ROWS]
    return int(middle.max()) - int(middle.min()) > 4 * _MOST_CACHED_ROWS and bool((middle[1:] < middle[:-1]).any())


def _has_short_sorted_runs(key: pa.Array) -> bool:
    if key.null_count or pa.types.is_decimal(key.type):
        return False
    for values in (numbers(key)[:_LEAST_SORTED_ROWS], numbers(key)):
        if (values[1:] < values[:-1]).any() or (values[_MOST_RUN_ROWS:] == values[:-_MOST_RUN_ROWS]).any():
            return False
    return len(values) <= _MOST_MEAN_RUN_ROWS * int(np.count_nonzero(values[1:] != values[:-1]))
