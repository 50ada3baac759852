"""Three workers, in separate network namespaces and with no shared scratch folder."""

import ctypes
import json
import os
import threading
import time
import zipfile
from pathlib import Path

import pyarrow as pa
import pytest
from distributed import Client
from pyarrow import flight

from benchmarks import hosts
from sparksql import SparkFiles, StorageLevel, alias_pyspark
from sparksql.cluster import dask_cluster, members
from sparksql.core.events import TaskEnded, TaskStarted
from sparksql.errors import PySparkException, PythonException
from sparksql.server.results import run_statement
from sparksql.sql import SparkSession
from sparksql.sql import functions as F
from sparksql.storage import access
from sql_tests.runner import check_file

SQL_TESTS = Path(__file__).parents[2] / "sql_tests"


@pytest.fixture(scope="module")
def machines():
    with hosts.running(3) as running:
        yield running


@pytest.fixture(scope="module")
def client(machines):
    with Client(f"tcp://{hosts.GATEWAY}:{hosts.PORT}") as connected:
        yield connected


@pytest.fixture
def spark(client, tmp_path_factory):
    if session := SparkSession.getActiveSession():
        return session
    folder = str(tmp_path_factory.mktemp("tables"))
    return SparkSession.builder.master(client).config("spark.sql.warehouse.dir", folder).getOrCreate()


@pytest.fixture
def events(spark):
    heard = []
    spark._application.runtime.add_listener(heard.append)
    yield heard
    spark._application.runtime.remove_listener(heard.append)


def hosts_of(events):
    return {event.place.partition("/")[0] for event in events if isinstance(event, TaskEnded)} - {"driver"}


def until(condition):
    while not condition():
        time.sleep(0.02)


@pytest.mark.parametrize(
    ("name", "variant"),
    [("subqueries", "shuffled"), ("windows", "shuffled"), ("set_operations", "compiled"), ("recursion", "kernels")],
)
def test_sql_cases(spark, name, variant):
    assert check_file(spark, SQL_TESTS / f"{name}.test", variant) == []


def test_functions_that_are_imported_on_use_run_there(spark):
    found = spark.sql("SELECT contains(concat('A', id) COLLATE UTF8_LCASE, 'a1') FROM range(2)").collect()
    assert [row[0] for row in found] == [False, True]


def test_files_are_written_and_read_with_metrics(spark, events, tmp_path):
    spark.range(0, 90_000, 1, 6).withColumn("part", F.col("id") % 3).write.partitionBy("part").parquet(f"{tmp_path}/t")
    assert len(hosts_of(events)) == 3
    frame = spark.read.parquet(f"{tmp_path}/t").where("part = 1 AND id % 2 = 0")
    assert frame.toArrow().num_rows == 15_000
    assert frame.scanMetrics()[0]["rows_read"] == 30_000
    frame.createOrReplaceTempView("chosen")
    plan = spark.sql("EXPLAIN ANALYZE SELECT * FROM chosen").first()[0]
    assert "(15,000 rows" in plan and "(30,000 rows" in plan


def test_the_drivers_rows_do_not_travel_with_their_stage(spark, monkeypatch):
    sizes, send = [], members.Link.send
    monkeypatch.setattr(
        members.Link, "send", lambda link, m: (sizes.append(len(getattr(m, "stage", 0) or b"")), send(link, m))
    )
    frame = spark.createDataFrame(pa.table({"n": range(400_000)}))
    assert frame.localCheckpoint().union(frame).agg(F.sum("n")).first()[0] == 2 * sum(range(400_000))
    assert spark.sparkContext.parallelize(list(range(400_000)), 6).sum() == sum(range(400_000))
    assert 0 < max(sizes) < 100_000


def test_cached_rows_are_computed_once_and_stay_on_the_workers(spark):
    calls = spark.sparkContext.accumulator(0)
    frame = spark.range(0, 600, 1, 6).select(F.udf(lambda n: (calls.add(1), n * 2)[1], "long")("id").alias("n")).cache()
    assert [frame.agg(F.sum("n")).first()[0] for _ in range(2)] == [599 * 600] * 2
    assert sorted(row.n for row in frame.coalesce(1).collect()) == list(range(0, 1200, 2))
    assert (calls.value, len(spark._application.runtime.blocks)) == (600, 0)


@pytest.mark.parametrize("level", [StorageLevel.MEMORY_ONLY, StorageLevel.DISK_ONLY])
def test_a_cached_rdd_is_read_across_hosts(spark, level):
    drawn = spark.sparkContext.range(60, numSlices=6).map(lambda _: os.urandom(8)).persist(level)
    assert drawn.collect() == drawn.coalesce(1).collect() == drawn.collect()


def test_rdds_broadcasts_and_frames_meet(spark):
    names = spark.sparkContext.broadcast({0: "even", 1: "odd"})
    pairs = spark.range(0, 1000, 1, 4).rdd.map(lambda row: (names.value[row.id % 2], row.id))
    pairs.localCheckpoint()
    assert pairs.groupByKey(3).mapValues(len).sortByKey().collect() == [("even", 500), ("odd", 500)]
    sums = pairs.toDF(["name", "n"]).groupBy("name").sum("n").orderBy("name")
    assert [tuple(row) for row in sums.toLocalIterator()] == [("even", 249_500), ("odd", 250_000)]


def test_added_files_and_the_alias_reach_the_workers(spark, machines, tmp_path):
    alias_pyspark()
    with zipfile.ZipFile(tmp_path / "library.zip", "w") as archive:
        archive.writestr("shipped.py", "from pyspark.sql import Row\ndef wrap(text): return Row(text=text)")
    (tmp_path / "note.txt").write_text("hello")
    spark.sparkContext.addPyFile(str(tmp_path / "library.zip"))
    spark.sparkContext.addFile(str(tmp_path / "note.txt"))

    def read(_):
        import shipped

        return shipped.wrap(Path(SparkFiles.get("note.txt")).read_text()).text, shipped.__file__

    found = spark.sparkContext.range(3, numSlices=3).map(read).collect()
    assert [text for text, _ in found] == ["hello"] * 3
    assert all(path.startswith(f"{machines.folder}/scratch/") for _, path in found)
    assert spark.range(1).select(F.udf(lambda n: read(n)[0])("id")).first()[0] == "hello"


def test_errors_keep_their_class(spark):
    with pytest.raises(PySparkException) as raised:
        spark.sql("SELECT 1 DIV (id - 5) FROM range(10)").collect()
    assert raised.value.getCondition() == "DIVIDE_BY_ZERO"
    with pytest.raises(PythonException, match="ZeroDivisionError"):
        spark.sparkContext.range(3).map(lambda n: 1 // n).collect()


@pytest.mark.parametrize("kind", ["sql", "udf", "rdd"])
def test_a_job_is_cancelled(spark, events, kind):
    def cancel():
        until(lambda: any(isinstance(event, TaskStarted) for event in events))
        spark.sparkContext.cancelAllJobs()

    threading.Thread(target=cancel).start()
    with pytest.raises(PySparkException, match="SPARK_JOB_CANCELLED"):
        if kind == "rdd":
            spark.sparkContext.range(3).foreach(lambda _: time.sleep(1000))
        else:
            value = F.udf(lambda _: time.sleep(1000))("id") if kind == "udf" else F.col("id") % 7
            spark.range(10**14).agg(F.max(value)).collect()
    assert spark.range(5).count() == 5


def test_a_confined_user_is_confined_on_the_workers(spark, tmp_path):
    spark.range(5).write.parquet(f"{tmp_path}/secret")
    query = spark.read.parquet(f"{tmp_path}/secret")._query()
    assert query.physical
    with access.confined_to((f"{tmp_path}/open",)), pytest.raises(PySparkException, match="PATH_NOT_ALLOWED"):
        query.to_table()


def test_the_servers_results_are_paged(spark):
    result = run_statement(spark, "SELECT id FROM range(300000) ORDER BY id DESC", None, "group")
    assert (result.rows, result.read(200_000, 2).column(0).to_pylist()) == (300_000, [99_999, 99_998])


def test_blocks_are_only_for_holders_of_the_secret(spark):
    cluster = spark._application.runtime.cluster
    for place in (cluster._place, *cluster._members.by_place):
        with flight.connect(
            f"grpc://{place.partition('@')[2]}", generic_options=[("grpc.enable_http_proxy", 0)]
        ) as stranger:
            for headers in ([], [(b"authorization", b"Bearer guess")]):
                with pytest.raises(flight.FlightUnauthenticatedError):
                    stranger.do_get(flight.Ticket(json.dumps([["nothing"]])), flight.FlightCallOptions(headers=headers))


def test_limits_follow_the_workers(spark):
    runtime = spark._application.runtime
    assert (runtime.parallelism, runtime.broadcast_limit) == (3, (2 << 30) // 6)


def test_a_worker_that_holds_the_gil_is_not_given_up(spark, client, monkeypatch):
    before, seconds = set(spark._application.runtime.cluster._members.by_place), 7
    monkeypatch.setattr(members, "_PROBE_AFTER_SECONDS", 1)
    monkeypatch.setattr(members, "_LOST_AFTER_SECONDS", 5)
    client.run(lambda: ctypes.PyDLL(None).sleep(seconds), workers=[next(iter(client.nthreads()))])
    assert spark.range(0, 30, 1, 6).repartition(3).count() == 30
    assert set(spark._application.runtime.cluster._members.by_place) == before


def test_a_worker_joins_during_a_job(spark, machines, events, tmp_path):
    def wait_for_the_fourth(number):
        (tmp_path / str(number)).touch()
        while len(os.listdir(tmp_path)) < 4:
            time.sleep(0.05)

    threading.Thread(target=lambda: (until(lambda: len(os.listdir(tmp_path)) == 3), machines.add())).start()
    spark.sparkContext.range(4, numSlices=4).foreach(wait_for_the_fourth)
    assert len(hosts_of(events)) == 4


def test_stopping_leaves_nothing_on_the_workers(spark, machines):
    def folders():
        return [folder for host in machines.all for folder in host.scratch.rglob("sparksql-*")]

    assert folders()
    spark.stop()
    until(lambda: not any(any(map(Path.is_dir, host.scratch.glob("*/*/sparksql-*"))) for host in machines.all))
    assert not folders()


def test_a_version_mismatch_is_named(machines, monkeypatch):
    real = dask_cluster.get_package_info
    monkeypatch.setattr(dask_cluster, "get_package_info", lambda names: real(names) | {"sparksql": "0.0.1"})
    with pytest.raises(PySparkException, match=r"VERSION_MISMATCH.*has sparksql .* where the driver has 0\.0\.1"):
        SparkSession.builder.master(hosts.MASTER).getOrCreate()
