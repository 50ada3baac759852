"""Builds the index of a join's build side."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst.expressions import Attribute
from sparksql.codegen.datum import Span, is_exact
from sparksql.codegen.frame import Stage, Unit
from sparksql.codegen.invocation import BuildSide, Invocation
from sparksql.codegen.ir import I32
from sparksql.codegen.join_index import IndexCode, IndexForm, link_rows
from sparksql.codegen.loop import Loop, LoopBuilder
from sparksql.codegen.vectors import Vectors
from sparksql.columnar.arrays import INTEGER_OF_WIDTH

MOST_ROWS = (1 << 31) - 2
BYTES_PER_ROW = 32  # at most, beside a small fixed part
_MOST_POSITIONS = 1 << 31
_HASHED_BITS_PER_ROW = 16


class _Positions(NamedTuple):
    reads: tuple[int, ...]
    null_safe: tuple[bool, ...]

    def stages(self, unit: Unit, vectors: Vectors, hint: bool) -> list[Stage]:
        stage = unit.new_stage()
        index = IndexCode(stage, "index", hint, self.null_safe)
        with vectors.each_row(stage) as (_, row):
            stage.array("positions", I32)[row.numbers[0]] = index.position([row[key] for key in self.reads])
        stage.finish()
        return [stage]


class IndexBuilder:
    def __init__(self, columns: Sequence[Attribute], keys: Sequence[Attribute], null_safe: Sequence[bool]) -> None:
        self._key_positions = [columns.index(key) for key in keys]
        builder = LoopBuilder(keys)
        self._loop = Loop(builder, _Positions(tuple([builder.program.bind(key) for key in keys]), tuple(null_safe)))
        only = keys[0].data_type if len(keys) == 1 and not null_safe[0] else None
        self._may_be_direct = only is not None and is_exact(only) and Span.of_type(only).storage_bits <= 64

    def build(self, batch: pa.RecordBatch, check_killed: Callable[[], None]) -> BuildSide:
        rows, keys = batch.num_rows, batch.select(self._key_positions)
        span = self._direct_span(keys.column(0)) if self._may_be_direct else None
        if span is not None:
            slots = {"base": span.low, "size": span.high - span.low + 1}
        else:
            bits = min(31, max(12, (rows * _HASHED_BITS_PER_ROW).bit_length()))
            slots = {"shift": 64 - bits, "size": 1 << bits}
        words = slots["size"] // 64 + 1
        sizes = {"words": words * 8, "ranks": words * 4, "heads": (rows + 1) * 4, "links": (rows + 1) * 4}
        buffers = [pa.allocate_buffer(size) for size in sizes.values()]
        slots |= {name: buffer.address for name, buffer in zip(sizes, buffers)}

        invocation = Invocation(self._loop, (), check_killed)
        invocation.set({f"index.{name}": value for name, value in slots.items()} | {"positions": slots["links"]})
        invocation.start(keys, lambda: span is not None)
        invocation.run_to_end()
        shared = link_rows(rows, slots["size"], *[buffer.address for buffer in buffers])
        # Whether hashes collide is luck, which must not decide what code is compiled.
        unique = not shared and (span is not None or not self._key_positions)
        return BuildSide(batch, IndexForm(span is not None, unique), slots, buffers)

    def _direct_span(self, key: pa.Array) -> Span | None:
        if key.null_count == len(key):
            return Span(0, 0)
        if pa.types.is_decimal(key.type):
            key = key.view(pa.decimal128(38, 0)).cast(pa.int64(), safe=False)
        low, high = (bound.as_py() for bound in pc.min_max(key.view(INTEGER_OF_WIDTH[key.type.bit_width])).values())
        # A bitmap that fits the second-level cache may be sparse, if it is still quick to clear.
        affordable = max(128 * len(key), min(4096 * (len(key) + 16), 1 << 23))
        return Span(low, high) if high - low < min(affordable, _MOST_POSITIONS) else None
