"""Strings, plain or in a dictionary, join and compare as the numbers do that they spell."""

import itertools

import pyarrow as pa
import pytest

# Over 20,000 rows run as loops, and among some hundreds of keys a few share a position in the index.
FACTS = "SELECT id, nullif(id * 7919 % 900, 5) AS n FROM range(0, 24000, 1, 2)"
SIDE = "SELECT id, nullif(id * 2 % 1000, 8) AS n FROM range(620)"
SPELLED = "SELECT id, n, lpad(string(n), 3 + n % 4 * 9, '0') AS s FROM ({})"


@pytest.fixture(params=["plain", "dictionary"])
def tables(spark, request):
    for name, rows in (("facts", FACTS), ("side", SIDE)):
        frame = spark.sql(SPELLED.format(rows))
        (frame.cache() if request.param == "dictionary" else frame).createTempView(name)


def test_joins(spark, tables):
    both = "count(*), sum(f.id), sum(d.id), sum(f.id * d.id)"
    for query in (
        f"SELECT {both} FROM facts f JOIN side d ON f.KEY = d.KEY",
        f"SELECT {both} FROM facts f LEFT JOIN side d ON f.KEY <=> d.KEY",
        f"SELECT {both} FROM facts f FULL JOIN side d ON f.KEY = d.KEY AND f.id % 7 < d.id % 5",
        f"SELECT {both} FROM facts f JOIN side d ON f.KEY = d.KEY AND f.id % 3 = d.id % 3 WHERE f.id % 5 > 0",
        "SELECT count(*), sum(id) FROM facts f ANTI JOIN side d ON f.KEY = d.KEY",
        "SELECT count(*), sum(id) FROM side d SEMI JOIN facts f ON f.KEY = d.KEY",
    ):
        by_string, by_number = (spark.sql(query.replace("KEY", key)).collect() for key in "sn")
        assert by_string == by_number, query


def test_order_of_strings_that_differ_at_any_place(spark):
    texts = [b"a" * size + last for size in range(32) for last in (b"", b"\0", b"b", "é".encode(), b"Ab")]
    left, right = zip(*itertools.product(texts, texts))
    pairs = pa.table({"a": pa.array(left, pa.string()), "b": pa.array(right, pa.string())})
    ordered = spark.createDataFrame(pairs).selectExpr("a < b").toArrow().column(0).to_pylist()
    assert ordered == [a < b for a, b in zip(left, right)]
