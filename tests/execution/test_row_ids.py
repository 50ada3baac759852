"""Row ids and seeded draws depend on the partitions, so every query over a DataFrame must have the same ones."""

import pytest

from sparksql.execution import physical
from sparksql.sources import cached
from sparksql.sources.parquet import footer
from sparksql.sql import functions as F


@pytest.mark.parametrize("source", ["parquet", "delta"])
def test_row_ids_and_samples_are_the_same_whichever_columns_are_read(spark, tmp_path, source):
    rows = spark.sql("SELECT id, if(id < 500, repeat(sha2(string(id), 512), 2), '') text FROM range(0, 3000, 1, 6)")
    rows.write.save(str(tmp_path / "t"), source)
    spark.conf.set("spark.sql.files.maxPartitionBytes", "12000")
    stored = spark.read.load(str(tmp_path / "t"), source)
    numbered = stored.withColumns({"key": F.monotonically_increasing_id(), "draw": F.rand(1)})

    whole = sorted((row.id, row.key, row.draw) for row in numbered.collect())
    assert sorted(map(tuple, numbered.drop("text").collect())) == whole
    rejoined = numbered.select("key", "id").join(numbered.select("key", "text"), "key").drop("key")
    assert sorted(rejoined.collect()) == sorted(rows.collect())
    sample = stored.sample(0.2, seed=1)
    assert sorted(row.id for row in sample.select("id").collect()) == sorted(row.id for row in sample.collect())


def test_a_split_of_a_join_is_the_same_however_often_its_file_was_read(spark, tmp_path, monkeypatch):
    monkeypatch.setattr(footer, "_COARSEST_CLOCK_NS", -(10**15))
    spark.sql("SELECT id, id % 3 a, id % 4 b, id % 5 c, id % 6 d FROM range(1500)").write.parquet(str(tmp_path / "t"))
    spark.conf.set("spark.sql.autoBroadcastJoinThreshold", "50k")  # between its sizes as decoded and as kept
    spark.conf.set("spark.sql.shuffle.partitions", "3")
    train, test = spark.range(2000).join(spark.read.parquet(str(tmp_path / "t")), "id").randomSplit([1, 1], seed=1)
    first = [row.id for row in train.collect()]
    for _ in range(3):
        assert sorted(first + [row.id for row in test.collect()]) == list(range(1500))


@pytest.mark.parametrize("query", ["SELECT id FROM t", "SELECT DISTINCT id FROM t", "SELECT id FROM t ORDER BY -id"])
def test_a_split_is_the_same_before_and_after_its_input_fills_the_cache(spark, tmp_path, monkeypatch, query):
    monkeypatch.setattr(physical, "ROWS_WORTH_A_TASK", 500)  # between the estimate and the real count
    monkeypatch.setattr(cached, "row_edges", lambda rows, _: [0, rows // 3, rows])
    spark.range(900).write.parquet(str(tmp_path / "t"))
    spark.read.parquet(str(tmp_path / "t")).where("string(id) NOT LIKE 'x%y' AND id % 1 = 0").cache().createTempView(
        "t"
    )
    train, test = spark.sql(query).randomSplit([1, 1], seed=1)
    assert sorted(row.id for row in train.collect() + test.collect()) == list(range(900))


def test_the_parts_of_a_split_fit_together_however_each_is_run(spark):
    spark.conf.set("spark.sql.shuffle.partitions", "5")
    train, test = spark.range(0, 300, 1, 3).groupBy("id").count().randomSplit([1, 1], seed=1)
    others = [row.id for row in test.collect()]
    assert sorted(others + [row.id for row in train.rdd.collect()]) == list(range(300))
    assert sorted(others + [row.id for row in train.cache().collect()]) == list(range(300))
