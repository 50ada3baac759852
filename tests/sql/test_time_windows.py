"""Time windows through the DataFrame API, and the functions that are refused by name."""

import importlib.util

import pytest

from sparksql.errors import PySparkException
from sparksql.sql import functions as F


@pytest.fixture
def visits(spark):
    return spark.createDataFrame([("a", 0), ("a", 4), ("a", 20), ("b", 7)], "k string, s long").withColumn(
        "ts", F.timestamp_seconds("s")
    )


def _bounds(frame, name):
    seconds = [F.unix_seconds(F.col(name)[side]) for side in ("start", "end")]
    return sorted(map(tuple, frame.select(*seconds, "count").collect()))


def test_group_by_window(visits):
    counted = visits.groupBy(F.window("ts", "10 seconds", startTime="5 seconds", slideDuration="10 seconds")).count()
    assert counted.columns == ["window", "count"]
    assert _bounds(counted, "window") == [(-5, 5, 2), (5, 15, 1), (15, 25, 1)]


def test_group_by_session(visits):
    counted = visits.groupBy("k", F.session_window("ts", "5 seconds")).count()
    assert _bounds(counted, "session_window") == [(0, 9, 2), (7, 12, 1), (20, 25, 1)]


def test_with_column_repeats_rows(visits):
    repeated = visits.withColumn("w", F.window("ts", "10 seconds", "5 seconds"))
    assert (repeated.columns, repeated.count()) == (["k", "s", "ts", "w"], 8)


def test_a_missing_feature_is_named(visits):
    with pytest.raises(PySparkException, match=r"hll_sketch_agg \(a stored sketch\)"):
        visits.select(F.hll_sketch_agg("s"))


def test_aes_names_its_extra(spark, monkeypatch):
    find = importlib.util.find_spec
    monkeypatch.setattr(
        importlib.util, "find_spec", lambda name, *rest: None if name == "cryptography" else find(name, *rest)
    )
    with pytest.raises(PySparkException, match=r"sparksql\[aes\]"):
        spark.sql("SELECT aes_encrypt('a', '0123456789abcdef')")
