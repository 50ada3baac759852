"""Grouping by numbers gives the groups that grouping by the strings gives."""

import pytest

from sparksql.execution import numbered_keys, small_sides

JOINED = "facts f JOIN names n ON f.k = n.k"
QUERIES = {
    "columns": f"SELECT name, kind, count(*) FROM {JOINED} GROUP BY 1, 2",
    "computed": f"SELECT upper(name), f.id % 2, sum(f.id) FROM {JOINED} GROUP BY 1, 2 HAVING count(*) > 3",
    "filtered-by-key": f"SELECT name, count(*) c FROM {JOINED} GROUP BY 1 HAVING c > 20 OR name = 'n3'",
    "also-aggregated": f"SELECT kind, max(kind), min(name) FROM {JOINED} GROUP BY 1",
    "rollup": f"SELECT kind, name, grouping_id(), count(*) FROM {JOINED} GROUP BY ROLLUP (kind, name)",
    "distinct": f"SELECT kind, count(DISTINCT name), count(DISTINCT f.id % 9) FROM {JOINED} GROUP BY 1",
    "outer": "SELECT name, nvl(kind, 'none'), count(*) FROM facts f LEFT JOIN names n ON f.k = n.k GROUP BY 1, 2",
    "empty-side": "SELECT name, count(*) FROM facts f LEFT JOIN names n ON f.k = n.k AND n.k * n.k = 2 GROUP BY 1",
    "repeated": f"WITH t AS (SELECT name, count(*) c FROM {JOINED} GROUP BY 1) FROM t a JOIN t b USING (name)",
}


@pytest.fixture
def spark(spark, monkeypatch):
    monkeypatch.setattr(numbered_keys, "_LEAST_GROUPED_ROWS", 0)
    monkeypatch.setattr(numbered_keys, "_LEAST_ROWS_PER_SIDE_ROW", 1)
    spark.sql("SELECT id, id % 23 k FROM range(0, 400, 1, 2)").createTempView("facts")
    names = "SELECT id k, 'n' || nullif(id % 7, 2) name, IF(id % 3 = 0, NULL, repeat('x', int(id % 2))) kind"
    spark.sql(f"{names} FROM range(20)").createTempView("names")
    return spark


def rows(spark, sql, adapts):
    spark.conf.set("spark.sql.adaptive.enabled", adapts)
    return sorted(spark.sql(sql).collect(), key=repr)


@pytest.mark.parametrize("query", QUERIES)
def test_the_groups_are_the_same(spark, query):
    sql = QUERIES[query]
    assert "number" in spark.sql(f"EXPLAIN ANALYZE {sql}").first()[0]
    assert rows(spark, sql, True) == rows(spark, sql, False)


def test_a_side_that_turns_out_large_keeps_its_strings(spark, monkeypatch):
    monkeypatch.setattr(small_sides, "_MOST_ESTIMATED_BYTES", 2000)
    sql = f"SELECT name, count(*) FROM {JOINED} GROUP BY 1"
    spark.sql("SELECT id k, lpad(id % 4, 900) name FROM range(20)").createOrReplaceTempView("names")
    assert "number" not in spark.sql(f"EXPLAIN ANALYZE {sql}").first()[0]
    assert rows(spark, sql, True) == rows(spark, sql, False)
