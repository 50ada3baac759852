import numpy as np
import pyarrow as pa
import pytest

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Comparison, Literal
from sparksql.catalyst.relation import Statistics
from sparksql.columnar.arrays import make_batch
from sparksql.core.rdd import SourceRDD
from sparksql.core.runtime import Runtime
from sparksql.settings import Settings
from sparksql.sources.cached import CachedSource
from sparksql.sources.memory import ArrowSource

ROWS = 400_000
SCHEMA = t.StructType([t.StructField("id", t.LONG), t.StructField("mode", t.STRING)])


def cached(runtime, partitions, keep_partitions=False):
    """Each partition is a list of ranges of ids. The source counts how often it computes them."""

    def read(ranges, task):
        for ids in map(np.array, ranges):
            yield make_batch([pa.array(ids), pa.array(["AIR", "SHIP", None]).take(ids % 3)], len(ids))

    def compute():
        source.computed += 1
        return SourceRDD("ids", partitions, read)

    source = CachedSource("ids", SCHEMA, runtime, compute, lambda: Statistics(1, {}), keep_partitions)
    source.computed = 0
    return source


def ids_of(result):
    return np.concatenate([batch.column(0) for batch in result.batches]).tolist()


def test_rows_are_computed_once_compressed_and_shared_out_in_order(runtime, scan):
    source = cached(
        runtime, [[range(start, start + 1000) for start in range(0, 100_000, 1000)], [], [range(100_000, ROWS)]]
    )
    assert scan(source, []).partition_rows == [100_000, 0, 300_000]
    result = scan(source)
    assert (source.computed, result.partition_rows) == (1, [ROWS // 2] * 2)
    assert result.metrics["batches_read"] == 2
    assert ids_of(result) == list(range(ROWS))
    assert {tuple(b.schema.types) for b in result.batches} == {(pa.int32(), pa.dictionary(pa.int8(), pa.string()))}
    assert result.estimated_rows == ROWS
    assert result.statistics["id"][:3] == (0, ROWS - 1, pytest.approx(ROWS, rel=0.1))
    assert result.statistics["mode"][:4] == ("AIR", "SHIP", 2, pytest.approx(1 / 3, rel=0.01))


def test_batches_are_skipped_by_their_bounds(runtime, scan):
    source = cached(runtime, [[range(5)], [range(5, 9)], [range(9, 12)]], keep_partitions=True)
    source.materialise()
    result = scan(source, where=lambda c: [Comparison("=", c.id, Literal(6, t.LONG))])
    assert (ids_of(result), result.partition_rows) == ([5, 6, 7, 8], [0, 4, 0])
    assert +result.metrics == {"batches_read": 1, "batches_skipped": 2}


def test_no_rows(runtime, scan):
    source = cached(runtime, [[]])
    assert scan(source).partition_rows == scan(source).partition_rows == [0]


def test_blocks_spill_and_are_freed(scan):
    runtime = Runtime(Settings({"spark.master": "local[2]", "sparksql.memory.limit": "1m"}))
    source = cached(runtime, [[range(ROWS)]])
    for _ in range(2):
        assert ids_of(scan(source, ["id"], on=runtime)) == list(range(ROWS))
    assert runtime.blocks.spilled_bytes > 0
    assert runtime.memory.peak <= 1 << 20
    source.release()
    assert (len(runtime.blocks), runtime.memory.used) == (0, 0)
    runtime.stop()


def test_an_arrow_table(scan):
    table = pa.table([pa.array(range(10), pa.uint8()), pa.array(["a"] * 10, pa.string_view())], ["x", "y"])
    assert scan(ArrowSource(table, SCHEMA), ["mode", "id"]).rows == [("a", number) for number in range(10)]
    assert scan(ArrowSource(table, SCHEMA, partitions=3), []).partition_rows == [3, 3, 4]
