"""Grouping below joins changes no answer, and raises no new error."""

import pytest

FACTS = "(SELECT nullif(id % 7, 0) AS k, id % 3 AS j, nullif(CAST(id % 11 AS INT), 3) AS v, id FROM range(600000))"
NAMES = "(SELECT id % 9 AS k, concat('n', id % 4) AS name, concat('m', id % 2) AS other FROM range(1, 15))"
JOINED = f"{FACTS} JOIN {NAMES} USING (k)"
CALLS = "count(*), count(v), sum(v), max(id), count(*) FILTER (WHERE v > 20)"


def levels(spark, query):
    return spark.sql(f"EXPLAIN EXTENDED {query}").first()[0].split("== Optimized")[1].count("- Aggregate")


@pytest.mark.parametrize(
    "query",
    [
        f"SELECT name, other, j + 1, {CALLS} FROM {JOINED} GROUP BY name, other, j + 1",
        f"SELECT DISTINCT name, other FROM {JOINED}",
    ],
)
def test_the_answer_stays(spark, query):
    query = f"SELECT * FROM ({query}) ORDER BY ALL"
    early, early_levels = spark.sql(query).collect(), levels(spark, query)
    spark.conf.set("spark.sql.optimizer.excludedRules", "group_early")
    assert early_levels > levels(spark, query)
    assert early == spark.sql(query).collect()


@pytest.mark.parametrize("value", ["1 / (k - 6)", "IF(k = 6, 9223372036854775807, 0)"])
def test_rows_that_the_join_drops_cannot_raise(spark, value):
    names = "VALUES (1, 'a', 'b'), (2, 'a', 'c'), (3, 'a', 'b'), (4, 'a', 'b'), (5, 'a', 'b') AS n(n, name, other)"
    assert len(spark.sql(f"SELECT sum({value}) FROM {FACTS} JOIN {names} ON k = n GROUP BY name, other").collect()) == 2
