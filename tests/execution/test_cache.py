import gc
import shutil

import pytest

from sparksql.errors import PySparkException


def cached_scans(frame):
    return frame._query().explain("simple").count("Scan cached")


@pytest.fixture
def path(spark, tmp_path):
    spark.range(10).selectExpr("id", "id % 2 AS p").write.partitionBy("p").parquet(str(tmp_path / "t"))
    spark.read.parquet(str(tmp_path / "t")).createOrReplaceTempView("t")
    return str(tmp_path / "t")


def test_a_cached_table_outlives_its_files_under_any_alias_and_in_subqueries(spark, path):
    spark.sql("CACHE TABLE t")
    shutil.rmtree(path)
    query = spark.sql(
        "SELECT a.id FROM t AS a JOIN t AS b ON a.id = b.id + 1 "
        "WHERE a.id > (SELECT max(id) - 2 FROM t WHERE EXISTS (SELECT 1 FROM t AS c WHERE c.id = t.id)) ORDER BY 1"
    )
    assert [row.id for row in query.collect()] == [8, 9]
    spark.sql("UNCACHE TABLE t")
    with pytest.raises(PySparkException, match="FAILED_READ_FILE"):
        query.collect()


def test_plans_match_whatever_their_names_but_not_whatever_their_values(spark, path):
    spark.sql("SELECT id + 1 AS x FROM t WHERE id > 7").cache()
    same = spark.sql("SELECT sum(y) FROM (SELECT u.id + 1 AS y FROM t AS u WHERE id > 7)")
    assert (cached_scans(same), same.first()[0]) == (1, 19)
    assert cached_scans(spark.sql("SELECT id + 1 AS x FROM t WHERE id > 6")) == 0


def test_reading_the_path_again_finds_the_cache(spark, path):
    spark.read.parquet(path).cache()
    assert cached_scans(spark.read.parquet(path)) == 1
    assert cached_scans(spark.read.parquet(f"{path}/p=1")) == 0


def test_a_column_that_stands_twice(spark):
    frame = spark.range(2).select("id", "id").cache()
    assert (cached_scans(frame), list(map(tuple, frame.collect()))) == (1, [(0, 0), (1, 1)])


def test_a_cache_builds_on_another(spark, path):
    spark.sql("CACHE TABLE t")
    shutil.rmtree(path)
    assert spark.table("t").groupBy("p").count().cache().count() == 2


def test_order_and_chosen_partitions_are_kept(spark):
    ordered = spark.range(100_000).orderBy("id", ascending=False).cache()
    assert ordered.toArrow()["id"].to_pylist() == list(range(99_999, -1, -1))
    assert spark.range(10).repartition(3).cache()._query().rdd.num_partitions == 3


@pytest.mark.parametrize(
    ("mode", "below", "expected"), [("overwrite", "", 1), ("append", "", 11), ("append", "/p=7", 11)]
)
def test_a_write_refreshes_the_caches_that_read_its_path(spark, path, mode, below, expected):
    counted = spark.sql("SELECT (SELECT count(*) FROM t) AS n").cache()
    assert counted.first().n == 10
    new = spark.range(1) if below else spark.range(1).selectExpr("id", "7 AS p")
    new.write.partitionBy([] if below else ["p"]).parquet(path + below, mode=mode)
    assert (cached_scans(counted), counted.first().n) == (1, expected)


def test_a_failure_caches_nothing(spark):
    spark.range(3).selectExpr("1 DIV id AS x").createOrReplaceTempView("failing")
    with pytest.raises(PySparkException, match="DIVIDE_BY_ZERO"):
        spark.sql("CACHE TABLE failing")
    assert not spark.catalog.isCached("failing")


def test_rows_are_kept_from_first_use_until_unpersist(spark):
    memory = spark._application.runtime.memory
    gc.collect()
    before, frame = memory.used, spark.range(100_000).cache()
    frame._query().explain("cost")
    assert memory.used == before
    frame.toArrow()
    assert memory.used == before + 4 * 100_000
    frame.unpersist()
    gc.collect()
    assert memory.used == before
