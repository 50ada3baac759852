"""Sorts rows into numbered buckets."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from sparksql.catalyst.expressions import Attribute
from sparksql.codegen.datum import hash_of
from sparksql.codegen.frame import Stage, Unit
from sparksql.codegen.hashing import mix
from sparksql.codegen.invocation import Invocation
from sparksql.codegen.ir import I32, I64, Code, Value
from sparksql.codegen.jit import Helper
from sparksql.codegen.loop import Loop, LoopBuilder
from sparksql.codegen.vectors import Vectors
from sparksql.columnar.arrays import room_for


class _BucketNumbers(NamedTuple):
    reads: tuple[int, ...]

    def stages(self, unit: Unit, vectors: Vectors, hint: None) -> list[Stage]:
        stage = unit.new_stage()
        with vectors.each_row(stage) as (_, row):
            # Mixed again, so that the rows of one bucket still spread over a hash table or over finer buckets.
            hashed = mix(stage.slot("seed"), hash_of(stage, [row[key] for key in self.reads]))
            stage.array("buckets", I32)[row.numbers[0]] = ((hashed >> 32) * stage.slot("count")) >> 32
        stage.finish()
        return [stage]


class KeyHasher:
    """Gives equal keys equal buckets, in every process and under every encoding."""

    def __init__(self, columns: Sequence[Attribute], keys: Sequence[Attribute]) -> None:
        self._positions = [columns.index(key) for key in keys]
        builder = LoopBuilder(keys)
        self._loop = Loop(builder, _BucketNumbers(tuple([builder.program.bind(key) for key in keys])))

    def buckets(self, batch: pa.RecordBatch, count: int, seed: int) -> npt.NDArray[np.int32]:
        numbers, keys = room_for(batch.num_rows, np.int32), batch.select(self._positions)
        invocation = Invocation(self._loop, (), lambda: None)
        invocation.set({"buckets": numbers.ctypes.data, "count": count, "seed": seed + 1})
        invocation.start(keys)
        invocation.run_to_end()
        return numbers


@Helper
def counting_sort(code: Code, buckets: Value, rows: Value, starts: Value, count: Value, order: Value) -> None:
    numbers, ends = buckets.pointer(I32), starts.pointer(I64) + 1
    with code.range(0, rows) as row:
        size = ends + numbers[row] + 1
        size[0] = size[0] + 1
    with code.range(0, count) as bucket:
        ends[bucket + 1] = ends[bucket + 1] + ends[bucket]
    with code.range(0, rows) as row:
        end = ends + numbers[row]
        order.pointer(I32)[end[0]], numbers[row] = row, end[0]
        end[0] = end[0] + 1


def sort_by_bucket(buckets: npt.NDArray[np.int32], count: int) -> tuple[npt.NDArray[Any], npt.NDArray[Any]]:
    """The row numbers by bucket, in their own order within each, and the `count + 1` offsets of the buckets.

    Each of `buckets` is replaced by its row's place in that order.
    """
    starts, order = np.zeros(count + 2, np.int64), room_for(len(buckets), np.int32)
    counting_sort(buckets.ctypes.data, len(buckets), starts.ctypes.data, count, order.ctypes.data)
    return order, starts[:-1]
