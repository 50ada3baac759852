"""Every way of running a query gives the same rows, and DuckDB gives them too where its rules are Spark's."""

import math
import os
from random import Random

import duckdb
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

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
