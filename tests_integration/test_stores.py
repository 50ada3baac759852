"""DataFrames, RDDs and commits on moto's S3 and on a real HDFS."""

import random
import re
import traceback
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from sparksql.core.runtime import Runtime
from sparksql.errors import PySparkException
from sparksql.sql import SparkSession
from sparksql.storage import access, files
from sparksql.storage.commit import Placement
from tests.storage import breaking
from tests_integration import store_servers

SECRET = "hunter2-hunter2"


@pytest.fixture(scope="module")
def s3_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("s3")


@pytest.fixture(scope="module")
def endpoint(s3_folder):
    with pytest.MonkeyPatch.context() as patch, store_servers.moto(s3_folder, ["data", "other"]) as endpoint:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("no_proxy", "*")
        yield endpoint


@pytest.fixture(scope="module")
def hdfs(tmp_path_factory):
    with store_servers.hdfs(tmp_path_factory.mktemp("hdfs")) as uri:
        yield uri


@pytest.fixture(scope="module")
def spark(endpoint):
    assert Runtime.shared() is None, "an application that is already running would not be pinned to loopback"
    settings = {"endpoint": endpoint, "endpoint.region": "us-east-1", "access.key": "tester", "secret.key": SECRET}
    settings["bucket.other.endpoint"] = "not a place"
    prefixed = {f"spark.hadoop.fs.s3a.{key}": text for key, text in settings.items()}
    session = SparkSession.builder.master("local[2]").config(map=prefixed).getOrCreate()
    yield session
    session.stop()


@pytest.fixture(params=["s3", "hdfs"])
def place(request, spark):
    return f"{'s3a://data' if request.param == 's3' else request.getfixturevalue('hdfs')}/{uuid.uuid4().hex}"


@pytest.fixture
def requests(s3_folder):
    """Those since the last call."""
    with (s3_folder / "log").open() as log:
        yield lambda: re.findall(r"(?:GET|HEAD|PUT|POST|DELETE) /\S*", log.read())


def rows(frame):
    return sorted(map(tuple, frame.collect()))


def test_every_save_mode(spark, place):
    def save(first, mode, **options):
        frame = spark.sql(f"SELECT id, concat('é /', id % 2) p FROM VALUES {first} AS t(id)")
        frame.write.partitionBy("p").options(**options).parquet(place, mode=mode)
        return [number for number, _ in rows(spark.read.parquet(place))]

    assert save("1, 2", "error") == [1, 2]
    with pytest.raises(PySparkException, match="PATH_ALREADY_EXISTS"):
        save("3", "error")
    assert save("3", "append") == [1, 2, 3]
    assert save("5", "overwrite", partitionOverwriteMode="dynamic") == [2, 5]
    spark.read.parquet(place).where("id = 2").write.partitionBy("p").parquet(place, mode="overwrite")
    with pytest.raises(PySparkException, match="DIVIDE_BY_ZERO"):
        spark.sql("SELECT 1 / id FROM range(2)").write.parquet(place, mode="overwrite")
    assert rows(spark.read.parquet(place)) == [(2, "é /0")]
    assert [entry.name for entry in files.list_folder(place)] == ["_SUCCESS", "p=é %2F0"]
    assert rows(spark.read.parquet(f"{place}/p=*/*.parquet")) == [(2,)]


@pytest.mark.parametrize("format", ["csv", "json", "orc"])
def test_other_formats(spark, place, format):
    frame = spark.range(3).selectExpr("id", "concat('x', id) s")
    frame.write.save(place, format, compression="gzip" if format == "csv" else None)
    assert rows(spark.read.load(place, format, frame.schema)) == rows(frame)


def test_rdds_on_workers(spark, place):
    sc = spark.sparkContext
    sc.parallelize(range(6), 2).saveAsTextFile(f"{place}/text", "gzip")
    assert sc.textFile(f"{place}/text").map(int).collect() == list(range(6))
    assert sc.wholeTextFiles(f"{place}/t*/*0.gz").collect() == [(f"{place}/text/part-00000.gz", "0\n1\n2\n")]
    sc.parallelize([{"a": 1}], 1).saveAsPickleFile(f"{place}/pickles")
    assert sc.pickleFile(f"{place}/pickles").collect() == [{"a": 1}]
    with pytest.raises(PySparkException, match="PATH_NOT_FOUND"):
        sc.textFile(f"{place}/none").count()


@pytest.mark.parametrize("mode", ["create", "overwrite"])
def test_a_killed_writer_loses_and_doubles_nothing(place, mode):
    breaking.check_kills(
        place, mode, stride=5 if place.startswith("s3") else 9
    )  # HDFS takes half a second to close a file


def test_of_two_overwrites_at_once_one_stands_whole(place):
    results = [{f"a={a}/{writer}" for a in (1, 2)} for writer in "xy"]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda names: breaking.write(place, Placement.REPLACE, names), results))
    assert breaking.stored(place) in results


def test_a_query_asks_little_of_the_store(spark, requests):
    spark.range(8).selectExpr("id", "id p").write.partitionBy("p").parquet("s3://data/pruned")
    requests()
    assert rows(spark.read.parquet("s3://data/pruned").where("p = 5")) == [(5, 5)]
    assert set(re.findall(r"p(?:=|%3D)(\d)", " ".join(requests()))) == {"0", "5"}  # the first gives the schema

    data = random.Random(0).randbytes(12 << 20)
    files.write_whole("s3://data/large", data)
    requests()
    with files.InputFile("s3://data/large") as file:
        assert b"".join(iter(lambda: file.data.read(10_000), b"")) == data
    assert sum(request.startswith("GET") for request in requests()) == 3


def test_settings_of_a_bucket_from_each_place(spark, endpoint):
    key, session = "fs.s3a.bucket.other.endpoint", spark.newSession()
    with pytest.raises(PySparkException, match="INVALID_STORE_SETTING"):
        spark.range(2).write.parquet("s3a://other/t")
    spark.range(2).write.option(key, endpoint).parquet("s3a://other/t")
    session.conf.set(key, endpoint)
    assert session.read.parquet("s3a://other/t").count() == 2
    spark.sparkContext._jsc.hadoopConfiguration().set(key, endpoint)
    assert spark.sparkContext.binaryFiles("s3a://other/t").count() > 0


def test_a_confined_user_reaches_only_what_is_named_and_with_the_servers_settings(spark):
    for name in ("open", "open-not"):
        spark.range(2).write.parquet(f"s3a://data/{name}/t")
    session = spark.newSession()
    session.conf.set("fs.s3a.endpoint", "not a place")
    with access.confined_to(access.real_folders(["s3://data/open/"])):
        session.read.parquet("s3a://data/open/t").write.parquet("s3a://data/open", mode="overwrite")
        assert session.read.parquet("s3a://data/open").count() == 2
        for path in ("s3a://data/open-not/t", "s3a://data/open/../open-not/t", "s3a://data/*/t", "s3a://other/open"):
            with pytest.raises(PySparkException, match="PATH_NOT_ALLOWED"):
                session.read.parquet(path)


def test_no_key_is_shown(spark, capsys):
    spark.range(2).write.parquet("s3a://data/shown")
    spark.read.option("fs.s3a.secret.key", SECRET).parquet("s3a://data/shown").explain("extended")
    with pytest.raises(PySparkException, match="TASK_WRITE_FAILED") as raised:
        spark.range(2).write.parquet("s3a://no-such-bucket/t")
    shown = capsys.readouterr().out + "".join(traceback.format_exception(raised.value))
    assert "s3a://data/shown" in shown
    assert SECRET not in shown


def test_a_stream_keeps_its_input_checkpoint_and_output_in_the_store(spark, place):
    for first in (0, 2):
        spark.range(first, first + 3, 1, 1).write.parquet(f"{place}/in", mode="append")
        ids = spark.readStream.schema("id LONG").parquet(f"{place}/in").distinct().selectExpr("id", "id % 2 AS p")
        writer = ids.writeStream.partitionBy("p").trigger(availableNow=True)
        writer.start(f"{place}/out", checkpointLocation=f"{place}/checkpoint").awaitTermination()
    assert rows(spark.read.parquet(f"{place}/out")) == [(id, id % 2) for id in range(5)]
