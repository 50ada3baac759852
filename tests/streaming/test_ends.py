"""Sources, sinks, and the reports of a query."""

import json
import queue
import socket
import urllib.request

import pytest

from sparksql import ui
from sparksql.errors import AnalysisException, PySparkException, StreamingQueryException
from sparksql.sql import datasource
from sparksql.sql import functions as F
from sparksql.sql.streaming import StreamingQueryListener
from sparksql.storage import local


def flat(batches):
    return sorted(row for batch in batches for row in batch)


def finish(writer, tmp_path, *args, how="start", **options):
    start = getattr(writer.trigger(availableNow=True), how)
    start(*args, checkpointLocation=str(tmp_path / "sink-checkpoint"), **options).awaitTermination()


@pytest.mark.parametrize("format", ["parquet", "csv", "json", "orc", "avro", "xml"])
def test_partitioned_files_go_from_stream_to_stream(spark, feed, drain, tmp_path, format):
    folder = tmp_path / "out [1]"
    folder.mkdir()
    reader = spark.readStream.schema("k string, t long").option("rowTag", "row")
    rows = reader.load(str(folder), format).select("k", "t", F.col("_metadata.file_name").startswith("part-"))
    for t, k in ((1, "a/b"), (2, "c")):
        writer = feed.add([{"t": t, "k": k}]).stream().select("k", "t").writeStream.partitionBy("k")
        finish(writer, tmp_path, str(folder), format, rowTag="row")
        assert drain(rows) == [[(k, t, True)]]


def test_a_glob_may_match_nothing_at_first(spark, drain, tmp_path):
    lines = spark.readStream.option("maxBytesPerTrigger", 4).text(str(tmp_path / "*.log"))
    assert drain(lines) == []
    for name in ("a.log", "b.log", "c.txt"):
        (tmp_path / name).write_text(name)
    assert sorted(drain(lines)) == [[("a.log",)], [("b.log",)]]


def test_a_file_is_read_when_it_is_closed_and_must_not_grow_afterwards(spark, feed, drain):
    with open(feed.folder / ".probe", "w"):
        if not local.is_being_written(str(feed.folder / ".probe")):
            pytest.skip("this system does not tell whether a file is open")
    lines = spark.readStream.text(str(feed.folder))
    with open(feed.folder / "log", "a", buffering=1) as file:
        file.write("one\n")
        assert drain(lines) == []
        file.write("two\n")
    assert drain(lines) == [[("one",), ("two",)]]
    (feed.folder / "log").write_text("one\ntwo\nthree\n")
    with pytest.raises(StreamingQueryException, match="STREAM_FILE_CHANGED"):
        drain(lines)
    assert drain(spark.readStream.option("ignoreChanges", True).text(str(feed.folder))) == []


def test_a_checkpoint_may_not_lie_where_readers_would_take_it_for_data(feed, tmp_path):
    writer = feed.stream().writeStream.partitionBy("k")
    with pytest.raises(AnalysisException, match="_checkpoint"):
        writer.start(str(tmp_path / "out"), checkpointLocation=str(tmp_path / "out/checkpoint"))
    (tmp_path / "file").touch()
    with pytest.raises(PySparkException, match="TASK_WRITE_FAILED"):
        writer.start(str(tmp_path / "out"), checkpointLocation=str(tmp_path / "file"))


def test_only_the_files_in_the_log_of_a_spark_stream_are_read(spark, feed, tmp_path):
    (log := tmp_path / "out/_spark_metadata").mkdir(parents=True)
    for name in ("a 1", "b", "left-over"):
        (log.parent / name).write_text(name)
    (log / "9.compact").write_text('v1\n{"path": "file:///moved/a%201", "action": "add"}')
    (log / "10").write_text('v1\n{"path": "file:///moved/b", "action": "add"}')
    assert sorted(row.value for row in spark.read.text(str(log.parent)).collect()) == ["a 1", "b"]
    with pytest.raises(AnalysisException, match="would hide"):
        finish(feed.stream().writeStream, tmp_path, str(log.parent))
    (log / "12").write_text("v1")
    with pytest.raises(PySparkException, match="lacks batch 11"):
        spark.read.text(str(log.parent))


def test_a_table_is_created_filled_and_followed(spark, feed, drain, tmp_path):
    for t, k in ((1, "a"), (2, "b")):
        writer = feed.add([{"t": t, "k": k}]).stream().select("k", "t").writeStream.partitionBy("k")
        finish(writer, tmp_path, "events", how="toTable")
        assert drain(spark.readStream.table("events").select("events.t", "k")) == [[(t, k)]]
    assert spark.table("events").count() == spark.sql("SHOW PARTITIONS events").count() == 2


def test_delta_takes_each_batch_once_and_streams_what_is_added(spark, feed, drain, tmp_path):
    pytest.importorskip("deltalake")
    table, writer = (
        str(tmp_path / "delta table"),
        feed.add([{"t": 1, "k": "a b"}]).stream().select("t", "k").writeStream,
    )
    finish(writer, tmp_path, table, "delta", partitionBy="k")
    rows = spark.readStream.format("delta").load(table).select("t")
    assert drain(rows) == [[(1,)]]
    (tmp_path / "sink-checkpoint/commits/0").unlink()
    feed.add([{"t": 2, "k": "c:d %"}], [3])
    finish(writer, tmp_path, table, "delta")
    assert drain(rows) == [[(2,), (3,)]]
    spark.sql(f"DELETE FROM delta.`{table}` WHERE t = 1")
    with pytest.raises(StreamingQueryException, match="skipChangeCommits"):
        drain(rows)
    assert drain(spark.readStream.load(table, "delta", skipChangeCommits=True)) == [[]]


def test_lines_from_a_socket_reach_a_view(spark):
    arrived = queue.Queue()
    with socket.create_server(("127.0.0.1", 0)) as server:
        lines = spark.readStream.load(format="socket", host="127.0.0.1", port=server.getsockname()[1])
        query = lines.writeStream.foreachBatch(
            lambda rows, _: [arrived.put(row.value) for row in rows.collect()]
        ).start()
        with server.accept()[0] as client:
            client.sendall("één\r\n\ntw".encode())
            assert [arrived.get(), arrived.get()] == ["één", ""]
            client.sendall(b"o")
        assert arrived.get() == "two"
        query.stop()


def test_rate_gives_its_rows_per_second(spark, drain, monkeypatch):
    moments = iter([1_000_000])
    monkeypatch.setattr("sparksql.sql.streaming.sources.rates.now_ms", lambda: next(moments, 1_002_500))
    rows = spark.readStream.format("rate").option("rowsPerSecond", 2).load().select("value", F.unix_millis("timestamp"))
    assert drain(rows) == [[(n, 1_000_000 + 500 * n) for n in range(4)]]


def test_kafka_is_written_read_and_followed(spark, feed, drain, tmp_path):
    kafka = pytest.importorskip("confluent_kafka")
    from sparksql.sources.kafka.client import close_idle

    cluster = kafka.Producer({"test.mock.num.brokers": 1, "log_level": 0})
    (broker,) = cluster.list_topics("events", 30).brokers.values()
    options = {"kafka.bootstrap.servers": f"{broker.host}:{broker.port}", "subscribe": "events", "topic": "events"}
    headers = "array(named_struct('key', 'h', 'value', binary('x'))) AS headers"
    spark.range(6).selectExpr("string(id) AS value", "int(id % 2) AS partition", headers).write.save(
        format="kafka", **options
    )
    first = spark.read.load(format="kafka", includeHeaders=True, **options).orderBy("value").first()
    assert (first.key, first.value, first.topic, first.offset, first.headers) == (
        None,
        b"0",
        "events",
        0,
        [("h", b"x")],
    )
    stream = spark.readStream.load(format="kafka", startingOffsets="earliest", maxOffsetsPerTrigger=4, **options)
    numbers = stream.selectExpr("int(string(value))")
    batches = drain(numbers)
    assert (list(map(len, batches)), flat(batches)) == ([4, 2], [(n,) for n in range(6)])
    finish(feed.add([6, 7]).stream().selectExpr("string(t) AS value").writeStream, tmp_path, format="kafka", **options)
    assert flat(drain(numbers)) == [(6,), (7,)]
    beyond = json.dumps({"events": dict.fromkeys(range(4), 99)})
    with pytest.raises(PySparkException, match="KAFKA_DATA_LOSS"):
        spark.read.load(format="kafka", endingOffsets=beyond, **options).count()
    assert spark.read.load(format="kafka", endingOffsets=beyond, failOnDataLoss=False, **options).count() == 8
    close_idle()


@pytest.mark.parametrize("is_simple", [False, True])
def test_python_sources_stream(spark, drain, tmp_path, is_simple):
    class Planned(datasource.DataSourceStreamReader):
        def initialOffset(self):
            return {"n": 0}

        def latestOffset(self):
            return {"n": 2}

        def partitions(self, start, end):
            return list(map(datasource.InputPartition, range(start["n"], end["n"])))

        def read(self, partition):
            yield (partition.value,)

    class Simple(datasource.SimpleDataSourceStreamReader):
        def initialOffset(self):
            return {"n": 0}

        def read(self, start):
            return ((n,) for n in range(start["n"], 2)), {"n": 2}

    class Writer(datasource.DataSourceStreamWriter):
        def write(self, rows):
            message = datasource.WriterCommitMessage()
            message.count = len(list(rows))
            return message

        def commit(self, messages, batchId):
            (tmp_path / f"batch-{batchId}").write_text(str(sum(message.count for message in messages)))

    class Numbers(datasource.DataSource):
        def schema(self):
            return "n int"

        def streamReader(self, schema):
            return super().streamReader(schema) if is_simple else Planned()

        def simpleStreamReader(self, schema):
            return Simple()

        def streamWriter(self, schema, overwrite):
            return Writer()

    spark.dataSource.register(Numbers)
    numbers = spark.readStream.format("numbers").load()
    assert (drain(numbers), drain(numbers)) == ([[(0,), (1,)]], [])
    finish(numbers.writeStream, tmp_path, format="numbers")
    assert (tmp_path / "batch-0").read_text() == "2"


def test_foreach_opens_processes_and_closes(feed, tmp_path):
    class Writer:
        def open(self, partition, batch):
            self.path, self.values = tmp_path / f"batch-{batch}", []
            return True

        def process(self, row):
            self.values.append(row.t)

        def close(self, failure):
            self.path.write_text(f"{self.values} {failure}")

    finish(feed.add([1, 2]).stream().writeStream.foreach(Writer()), tmp_path)
    assert (tmp_path / "batch-0").read_text() == "[1, 2] None"


def test_the_console_shows_each_batch(feed, tmp_path, capfd):
    finish(feed.add([1, 2]).stream().select("t").writeStream, tmp_path, format="console", numRows=1)
    shown = capfd.readouterr().out.splitlines()
    assert shown[1:2] + shown[3:] == ["Batch: 0", "+---+", "|  t|", "+---+", "|  1|", "+---+", "only showing top 1 row"]


def test_listeners_and_the_web_ui_hear_of_progress(spark, feed):
    heard = []

    class Listener(StreamingQueryListener):
        onQueryStarted = onQueryProgress = onQueryTerminated = staticmethod(heard.append)

    runtime = spark._application.runtime
    had_ui, url = runtime.ui, ui.start(runtime)
    spark.streams.addListener(Listener())
    rows = feed.add([1, 2, 3]).stream()
    query = (
        rows.observe("sizes", F.max(rows.t).alias("most"))
        .filter("t > 1")
        .writeStream.start(None, "memory", queryName="m")
    )
    query.processAllAvailable()
    assert spark.streams.get(query.id) is query
    query.stop()
    assert spark.streams.awaitAnyTermination(1) and spark.table("m").count() == 2
    assert [type(event).__name__ for event in heard] == [
        "QueryStartedEvent",
        "QueryProgressEvent",
        "QueryTerminatedEvent",
    ]
    progress = heard[1].progress
    assert (progress.numInputRows, progress["sink"].numOutputRows, progress.observedMetrics["sizes"].most) == (3, 2, 3)
    assert json.loads(progress.json)["sources"][0]["endOffset"] == 0 and str(progress.id) == query.id
    shown = json.load(urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url + "api/streams"))[0]
    assert (shown["name"], shown["state"], shown["input_rows"]) == ("m", "succeeded", 3)
    if had_ui is None:
        runtime.ui.stop()
        runtime.ui = None


def test_batch_methods_refuse_a_stream(spark, feed):
    rows = feed.stream(0).distinct()
    for action in (rows.count, rows.show, rows.cache, lambda: rows.rdd, lambda: rows.write, rows.toPandas):
        with pytest.raises(AnalysisException, match="CALL_ON_STREAMING_DATASET_UNSUPPORTED"):
            action()
    with pytest.raises(AnalysisException, match="WRITE_STREAM_NOT_ALLOWED"):
        _ = spark.range(1).writeStream
