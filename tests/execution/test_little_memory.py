"""One key or one window partition that is larger than memory, and plans that follow real sizes."""

import errno
import gc
import os
import random

import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sparksql.catalyst.types import LONG
from sparksql.codegen import group_table
from sparksql.columnar.compression import ColumnEncoder
from sparksql.core.runtime import Runtime
from sparksql.errors import PySparkException
from sparksql.execution import build_side, pairwise_join, sorting
from sparksql.execution.query import QueryExecution
from sparksql.execution.windows import large, operator
from sparksql.functions.entries import PRIMITIVES
from sparksql.settings import Settings

QUICK = settings(derandomize=True, max_examples=8, deadline=None, suppress_health_check=list(HealthCheck))
FRAMED = [
    "sum(v)",
    "count(v)",
    "count(*)",
    "min(string(v))",
    "max(v)",
    "first(v)",
    "last(v,true)",
    "nth_value(v,3)",
    "nth_value(v,2,true)",
    "var_pop(v)",
    "avg(decimal(v))",
    "collect_list(v)",
    "collect_set(v)",
    "max(l)",
    "first(l)",
    "last(l,true)",
    "min_by(l,id)",
]
POSITIONAL = [
    "row_number()",
    "rank()",
    "dense_rank()",
    "percent_rank()",
    "cume_dist()",
    "ntile(7)",
    "lag(v)",
    "lead(v,9,-1)",
    "lag(l,4)",
]


def run(spark, sql, chosen):
    chosen = Settings({"spark.master": "local[2]", **chosen})
    runtime = Runtime(chosen)
    try:
        query = QueryExecution(spark.sql(sql)._plan, runtime, chosen)
        rows = zip(*(column.to_pylist() for column in query.to_table().columns))
        return sorted(rows, key=repr), query.explain("simple")
    finally:
        runtime.stop()


def in_crumbs(monkeypatch, rows):
    """With a budget of nothing, operators now hold only one batch of so many rows."""

    def crumbs(batches, *_):
        return (batch.slice(start, rows) for batch in batches for start in range(0, batch.num_rows, rows))

    for module in (build_side, operator):
        monkeypatch.setattr(module, "WORKING_BYTES", 0)
    monkeypatch.setattr(sorting, "split_large", lambda batch: crumbs([batch]))
    monkeypatch.setattr(large, "_CHUNK_ROWS", 1)
    numbered = pairwise_join._numbered
    monkeypatch.setattr(pairwise_join, "_numbered", lambda batches: numbered(crumbs(batches)))
    monkeypatch.setattr(pairwise_join.HashPartitioner, "split", lambda _, batches, task: ((0, b) for b in batches))


def random_view(spark, name, draw, rows):
    def column(limit):
        return [None if draw.random() < 0.25 else draw.randrange(limit) for _ in range(rows)]

    lists = [None if value is None else [value] for value in column(9)]
    table = {"id": range(rows), "k": column(2), "o": column(draw.choice([2, 30])), "v": column(9), "l": lists}
    spark.createDataFrame(pa.table(table)).coalesce(1).createOrReplaceTempView(name)


@QUICK
@given(st.integers())
def test_a_window_partition_in_chunks_gives_what_it_gives_whole(spark, seed):
    draw = random.Random(seed)
    random_view(spark, "t", draw, 70)
    start, end = sorted(draw.choices(range(-15, 16), k=2))
    lower = draw.choice(["UNBOUNDED PRECEDING", f"{start} FOLLOWING", f"{start} FOLLOWING"])
    upper = draw.choice(["UNBOUNDED FOLLOWING", f"{end} FOLLOWING", f"{end} FOLLOWING"])
    window = f"PARTITION BY k ORDER BY o {draw.choice(['ASC', 'DESC', 'ASC NULLS LAST'])}"
    frame = f"{draw.choice(['ROWS', 'RANGE'])} BETWEEN {lower} AND {upper}"
    calls = [f"{call} OVER ({window})" for call in [*POSITIONAL, "lag(v, 2) IGNORE NULLS", "sum(v)"]]
    calls += [f"{call} OVER ({window} {frame})" for call in FRAMED]
    sql = f"SELECT id, {', '.join(f'round({call}, 6)' if 'var_pop' in call else call for call in calls)} FROM t"
    expected = run(spark, sql, {})[0]
    with pytest.MonkeyPatch.context() as monkeypatch:
        in_crumbs(monkeypatch, draw.randrange(3, 9))
        assert run(spark, sql, {"sparksql.memory.limit": "1"})[0] == expected


def test_narrow_chunks_overflow_the_sum_of_a_wide_one_between_them(spark, monkeypatch):
    def narrowed(batch):
        return pa.record_batch([ColumnEncoder(LONG).encode(column) for column in batch.columns], batch.schema.names)

    in_crumbs(monkeypatch, 10)
    monkeypatch.setattr(large, "merge_small", lambda batches, *_: map(narrowed, batches))
    rows = "SELECT id, if(id = 15, 9223372036854775800, id DIV 20) AS v FROM range(30)"
    with pytest.raises(PySparkException, match="ARITHMETIC_OVERFLOW"):
        run(spark, f"SELECT sum(v) OVER (ORDER BY id) FROM ({rows})", {"sparksql.memory.limit": "1"})


@pytest.mark.parametrize("condition", ["a.k = b.k", "a.k = b.k AND a.v < b.v", "a.v + 6 < b.v"])
@pytest.mark.parametrize("sizes", [(25, 15), (5, 1100)], ids=["builds-right", "builds-left"])
def test_rows_that_no_hash_can_part_are_joined_in_pieces(spark, monkeypatch, condition, sizes):
    for name, rows in zip("ab", sizes):
        random_view(spark, name, random.Random(rows), rows)
    queries = [f"SELECT a.id, b.id, b.l FROM a {how} JOIN b ON {condition}" for how in ("INNER", "LEFT", "FULL")]
    queries += [f"SELECT id, l FROM a {how} JOIN b ON {condition}" for how in ("SEMI", "ANTI")]
    queries += [f"SELECT id, EXISTS (SELECT 1 FROM b WHERE {condition}) FROM a"]
    expected = [run(spark, sql, {})[0] for sql in queries]
    in_crumbs(monkeypatch, 4 if sizes[0] > 5 else 2)
    assert [run(spark, sql, {"sparksql.memory.limit": "1"})[0] for sql in queries] == expected


def test_a_scalar_subquery_notices_a_second_row_in_another_piece(spark, monkeypatch):
    in_crumbs(monkeypatch, 1)
    sql = "SELECT (SELECT b.id FROM range(4) b WHERE b.id * b.id % 4 = a.id + 1) FROM range(1) a"
    with pytest.raises(PySparkException, match="SCALAR_SUBQUERY_TOO_MANY_ROWS"):
        run(spark, sql, {"sparksql.memory.limit": "1"})


# The optimizer cannot see how many rows these keep.
MOST = "(SELECT id FROM range(400000) WHERE id % 1000000 = id AND id % 999999 = id)"
FEW = "(SELECT id FROM range(400000) WHERE NOT (id + 5 > 14) OR id % 1000000 <> id)"
SMALL_LIMIT = {"spark.sql.autoBroadcastJoinThreshold": "300k"}


@pytest.mark.parametrize(
    ("side", "rows", "join"), [(MOST, 400_000, "ShuffledHashJoin"), (FEW, 10, "BroadcastHashJoin")]
)
def test_a_join_follows_the_real_size_of_its_build_side(spark, side, rows, join):
    sql = f"SELECT count(*) FROM range(900000) a JOIN {side} b ON a.id * 1 + 0 = b.id"
    found, plan = run(spark, sql, SMALL_LIMIT)
    assert (found, join in plan) == ([(rows,)], True)
    assert join not in run(spark, sql, SMALL_LIMIT | {"spark.sql.adaptive.enabled": "false"})[1]


def test_a_build_side_that_turns_out_the_larger_probes_instead(spark):
    sql = f"SELECT count(*) FROM range(60000) a JOIN {MOST} b ON a.id * 7 = b.id"
    found, plan = run(spark, sql, {})
    assert (found, "BuildLeft" in plan) == ([(57143,)], "BuildLeft" not in spark.sql(f"EXPLAIN {sql}").first()[0])


def test_small_partitions_are_read_together(spark):
    found, plan = run(spark, "SELECT count(*) FROM range(900) GROUP BY id % 3", MANY_PARTITIONS)
    assert (found, "200 partitions, read as 1" in plan) == ([(300,)] * 3, True)


MANY_PARTITIONS = {"spark.sql.shuffle.partitions": "200", "spark.sql.leafNodeDefaultParallelism": "4"}


@pytest.mark.parametrize(("how", "is_shared"), [("LEFT", True), ("FULL", False)])
def test_a_skewed_partition_is_shared_unless_the_join_keeps_build_rows(spark, how, is_shared):
    chosen = MANY_PARTITIONS | {"spark.sql.autoBroadcastJoinThreshold": "-1", "spark.sql.shuffle.partitions": "3"}
    chosen["spark.sql.adaptive.coalescePartitions.enabled"] = "false"
    found, plan = run(
        spark,
        f"SELECT count(a.id) + 0 * max(b.id) FROM range(400000) a {how} JOIN range(10000) b ON a.id * 0 = b.id",
        chosen,
    )
    assert found == [(400_000,)]
    assert ("read as" in plan) == is_shared


def test_a_full_disk_fails_the_query_and_nothing_else(spark, tmp_path, monkeypatch):
    def write_to_a_full_disk(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    chosen = Settings({"spark.master": "local[2]", "sparksql.memory.limit": "1m", "spark.local.dir": str(tmp_path)})
    runtime, plan = Runtime(chosen), spark.sql("SELECT count(DISTINCT id * 3) FROM range(300000)")._plan
    with monkeypatch.context() as patch, pytest.raises(PySparkException, match=r"CANNOT_SPILL.*No space left"):
        patch.setattr(os, "pwrite", write_to_a_full_disk)
        QueryExecution(plan, runtime, chosen).to_table()
    assert QueryExecution(plan, runtime, chosen).to_table().column(0).to_pylist() == [300_000]
    gc.collect()
    assert (runtime.memory.used, list(tmp_path.iterdir())) == (0, [])
    runtime.stop()


def test_a_result_that_is_too_large_is_refused_early(spark):
    with pytest.raises(PySparkException, match="RESULT_TOO_LARGE"):
        run(spark, "FROM range(1000000000000)", {"spark.driver.maxResultSize": "8m"})


def test_an_expression_whose_result_overflows_an_array_takes_fewer_rows_at_a_time(spark, monkeypatch):
    def reverse_a_few(strings, real=PRIMITIVES["reverse"].kernel):
        if len(strings) > 9:
            raise pa.ArrowCapacityError("too many bytes")
        return real(strings)

    monkeypatch.setattr(PRIMITIVES["reverse"], "kernel", reverse_a_few)
    found = spark.sql("SELECT reverse(string(id)) FROM range(500)").collect()
    assert [row[0] for row in found] == [str(number)[::-1] for number in range(500)]


@pytest.mark.parametrize(("grouping", "ends"), [("", [29_999]), ("GROUP BY id % 2", [29_998, 29_999])])
def test_replaced_strings_do_not_pile_up(spark, monkeypatch, grouping, ends):
    monkeypatch.setattr(group_table, "_MOST_LITTER_BYTES", 0)
    chosen = Settings({"spark.master": "local[1]"})
    runtime = Runtime(chosen)
    plan = spark.sql(f"SELECT last(lpad(id, 100, '0')) FROM range(30000) {grouping}")._plan
    found = QueryExecution(plan, runtime, chosen).to_table().column(0).to_pylist()
    runtime.stop()
    assert (sorted(map(int, found)), runtime.memory.peak < 1 << 20) == (ends, True)
