"""Every way of running a query gives the same rows, and DuckDB gives them too where its rules are Spark's."""

import math
import os
from random import Random

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from sparksql.execution import adaptive, join_sides, join_skipping, leaves, numbered_keys, physical
from sparksql.sources import sifting
from sparksql.sources.parquet import decoder, footer
from tests.execution.random_queries import TABLES, QueryMaker, random_table

MODE, RULES = "sparksql.codegen.mode", "spark.sql.optimizer.excludedRules"
PARTITIONS, BROADCAST = "spark.sql.shuffle.partitions", "spark.sql.autoBroadcastJoinThreshold"
# Settings, the partitions of each table, and whether the tables are cached, which encodes their columns.
VARIANTS = [
    ({MODE: "never", RULES: "*", PARTITIONS: "1"}, 1, False),
    ({MODE: "never", PARTITIONS: "3", BROADCAST: "-1"}, 3, True),
    ({MODE: "always", PARTITIONS: "2"}, 3, True),
    ({MODE: "always", RULES: "*", PARTITIONS: "1"}, 1, False),
]


def comparable(value):
    if isinstance(value, float):
        return "NaN" if math.isnan(value) else value + 0.0
    return value


def rows_of(table, ordered):
    rows = [tuple(map(comparable, row)) for row in zip(*(column.to_pylist() for column in table.columns))]
    return rows if ordered else sorted(rows, key=repr)


def run(spark, tables, sql, variant):
    chosen, partitions, cached = variant
    session = spark.newSession()
    for name, table in tables.items():
        if f"FROM {name}" in sql:
            frame = session.createDataFrame(table)
            frame = frame.repartition(partitions) if partitions > 1 else frame
            (frame.cache() if cached else frame).createOrReplaceTempView(name)
    for key, value in chosen.items():
        session.conf.set(key, value)
    try:
        return session.sql(sql).toArrow()
    finally:
        session.catalog.clearCache()


def check(spark, seed):
    random = Random(seed)
    sizes = random.choice([(0, 5, 30), (1, 12, 12), (8, 20, 40), (8, 20, 40)])
    tables = {name: random_table(random, rows) for name, rows in zip(TABLES, sizes)}
    maker = QueryMaker(random)
    sql, ordered = maker.query()
    if sql.count("FROM t0") == 1:  # more rows than a vector holds, and enough to be the probing side
        tables["t0"] = random_table(random, random.choice([len(tables["t0"]), 2500 if sql.count("FROM t") < 3 else 9]))
    expected = rows_of(run(spark, tables, sql, VARIANTS[0]), ordered)
    for variant in VARIANTS[1:]:
        assert rows_of(run(spark, tables, sql, variant), ordered) == expected, f"{variant}\n{sql}"
    if maker.portable:
        with duckdb.connect(config={"threads": 1}) as peer:
            for name, table in tables.items():
                peer.register("source", table)
                peer.execute(f"CREATE TABLE {name} AS FROM source")
            assert rows_of(peer.sql(sql).to_arrow_table(), ordered) == expected, f"DuckDB\n{sql}"


@settings(
    max_examples=int(os.environ.get("RANDOM_QUERIES", "150")),
    derandomize=True,
    deadline=None,
    database=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
@given(seed=st.integers(0, 2**32))
def test_all_ways_of_running_a_query_agree(spark, seed):
    check(spark, seed)


# With these, a few rows get what only many get otherwise.
LOW_THRESHOLDS = {
    adaptive: {"ROWS_WORTH_A_TASK": 1, "_SKEW_FACTOR": 1, "_WORTH_ANOTHER_SHUFFLE": 2},
    join_sides: {"ROWS_WORTH_A_TASK": 1, "_SMALL_ROWS": 0, "_WORTH_CHANGING_SIDES": 0},
    physical: {"ROWS_WORTH_A_TASK": 4, "_ROWS_PER_PARTITION": 40},
    numbered_keys: {"_LEAST_GROUPED_ROWS": 0, "_LEAST_ROWS_PER_SIDE_ROW": 0.01},
    join_skipping: {"_LEAST_SCANNED_ROWS": 0, "_LEAST_ROWS_PER_SIDE_ROW": 0.01, "_MOST_KEPT_SHARE": 1000},
    leaves: {"_LEAST_SIFTED_BYTES": 0},
    sifting: {"_SAMPLE_ROWS": 2, "_LEAST_ROWS": 2, "_MOST_SHARE_OF_ONE_TEST": 1, "_MOST_SHARE": 1},
    decoder: {"_LEAST_GROUP_ROWS": 0, "_LEAST_ROWS_PER_PICK": 1},
    footer: {"_COARSEST_CLOCK_NS": -(10**15)},
}


class StarQueryMaker(QueryMaker):
    """Favours joins on plain columns, with groups of strings above them."""

    def some(self, columns):
        return list(dict.fromkeys(super().some(columns) + [column for column in columns if column[1] == "text"][:2]))

    def join_condition(self, left, right):
        kind = self.random.choice(["long", "long", "text", None])
        return (
            f"{self.column(kind, left)} = {self.column(kind, right)}" if kind else super().join_condition(left, right)
        )

    def relation(self, depth):
        if not depth or self.random.random() < 0.6:
            return super().relation(depth)
        sql, columns = self.join(depth - 1)
        keys = [column for column in columns if column[1] == "text"][:2] or columns[:1]
        groups = self.random.choice(["{}", "ROLLUP({})"]).format(", ".join(name for name, _ in keys))
        return self.select([*keys, self.aggregate_call(columns)], f"({sql}) {self.name('r')} GROUP BY {groups}")


@pytest.mark.parametrize("seed", range(2))
def test_adaptive_plans_and_kept_columns_change_no_result(spark, tmp_path, monkeypatch, seed):
    random = Random(seed)
    for name, rows in zip(TABLES, (50, 20, 6)):
        table = random_table(random, rows)
        table = table.drop_columns("c_text").append_column("c_text", table["c_text"].cast(pa.string()))
        pq.write_table(table.sort_by(random.choice(["c_long", "c_text"])), tmp_path / name, row_group_size=5)
        spark.read.parquet(str(tmp_path / name)).createOrReplaceTempView(name)
    queries = [StarQueryMaker(random).query() for _ in range(10)]
    spark.conf.set("spark.sql.adaptive.enabled", "false")
    expected = [rows_of(spark.sql(sql).toArrow(), ordered) for sql, ordered in queries]

    for module, values in LOW_THRESHOLDS.items():
        for name, value in values.items():
            monkeypatch.setattr(module, name, value)
    spark.conf.set("spark.sql.adaptive.enabled", "true")
    spark.conf.set("spark.sql.files.maxPartitionBytes", "3000")
    for (sql, ordered), rows in zip(queries, expected):
        spark.conf.set(BROADCAST, limit := random.choice(["-1", "300", "10m", "10m"]))
        assert rows_of(spark.sql(sql).toArrow(), ordered) == rows, f"{limit}\n{sql}"
