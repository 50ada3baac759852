import random

import pytest

from sparksql.errors import PySparkException, StreamingQueryException
from sparksql.sql import functions as F
from sparksql.storage import access, files


class Killed(BaseException):
    pass


class Fuse:
    """Lets so many changes to files through. After them nothing is changed, as if the process had died."""

    def __init__(self, monkeypatch):
        self.left = None
        for name in ("create_file", "move", "remove_file", "remove_folder"):
            monkeypatch.setattr(files, name, self._guarded(getattr(files, name)))

    def _guarded(self, change):
        def guarded(*args):
            if self.left is not None:
                self.left -= 1
                if self.left < 0:
                    raise Killed
            return change(*args)

        return guarded


def to_files(stream, folder, **options):
    writer = stream.writeStream.trigger(availableNow=True)
    return writer.start(str(folder / "out"), checkpointLocation=str(folder / "checkpoint"), **options)


def test_a_stream_killed_at_30_moments_writes_each_record_once(spark, feed, tmp_path, monkeypatch):
    spark.conf.set("spark.sql.planChangeValidation", "false")
    chance, fuse, kills, added = random.Random(7), Fuse(monkeypatch), 0, 0
    rows = feed.stream(3).dropDuplicates(["time"]).select("t", (F.col("t") % 2).alias("part"))

    def written():
        parts = (tmp_path / "out").glob("part=*/*")
        return sorted(line for path in parts for line in path.read_text().split())

    while kills < 30:
        fuse.left = chance.randrange(28)
        try:
            to_files(rows, tmp_path, format="csv", partitionBy="part").awaitTermination()
            feed.add(range(max(0, added - 2), added := added + 5))  # two of them come twice
        except (Killed, StreamingQueryException):
            assert fuse.left < 0
            kills += 1
        assert len(set(written())) == len(written())
    fuse.left = None
    to_files(rows, tmp_path, format="csv", partitionBy="part").awaitTermination()
    assert added >= 15
    assert sorted(row.t for row in spark.read.schema("t long").csv(str(tmp_path / "out")).collect()) == [*range(added)]


def test_a_failed_batch_runs_again_with_the_same_rows_and_state(feed, tmp_path):
    counts, seen = feed.add([1], [2]).stream().groupBy().count().withColumn("id", F.expr("uuid()")), []

    def fail_once(rows, number):
        seen.append((number, *rows.first()))
        if len(seen) == 2:
            raise ValueError("the disk is full")

    writer = counts.writeStream.outputMode("complete").foreachBatch(fail_once).trigger(availableNow=True)
    with pytest.raises(StreamingQueryException, match=r"ValueError.*the disk is full"):
        writer.start(checkpointLocation=str(tmp_path / "checkpoint")).awaitTermination()
    feed.add([3])
    writer.start().awaitTermination()
    assert [each[:2] for each in seen] == [(0, 1), (1, 2), (1, 2), (2, 3)]
    assert seen[1] == seen[2]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_damaged_checkpoint_is_named_and_left_as_it_is(feed, drain, tmp_path):
    rows, folder = feed.add([1, 2, 3], [4]).stream().select("t").distinct(), tmp_path / "checkpoint"
    drain(rows)
    for name in ("metadata", "offsets/1", "commits/1", "state/0/0", "state/0/1", "sources/0/0"):
        path = folder / name
        whole = path.read_bytes()
        for damage in (whole[:-3], whole[:-9] + bytes([whole[-9] ^ 1]) + whole[-8:], None):
            path.unlink() if damage is None else path.write_bytes(damage)
            if (name, damage) != ("commits/1", None):  # which only makes its batch run again
                before = contents(folder)
                with pytest.raises(PySparkException, match=f"STREAMING_CHECKPOINT_DAMAGED.*{name}"):
                    drain(rows)
                assert contents(folder) == before
            path.write_bytes(whole)
    (folder / "commits/1").unlink()
    feed.add([1, 4, 5])
    assert drain(rows) == [[(4,)], [(5,)]]


def test_the_checkpoint_of_another_query_is_refused(new_feed, drain, tmp_path):
    feed = new_feed().add([1])

    def counts(stream, length="10 seconds"):
        return stream.groupBy(F.window("time", length)).count()

    drain(counts(feed.stream(0)), "update")
    others = [counts(new_feed().stream(0)), counts(feed.stream(0), "5 seconds"), feed.stream().groupBy("k").count()]
    for other in [*others, feed.stream()]:
        with pytest.raises(PySparkException, match="STREAMING_CHECKPOINT_MISMATCH"):
            drain(other, "update")
    assert drain(counts(feed.add([2, 3]).stream(0).filter("t > 2")).select("count"), "update")[0] == [(2,)]
    for text, words in (('{"id":"1"}', "Spark wrote it"), ("sparksql-stream 2 00000000\n", "format 2")):
        (tmp_path / "checkpoint/metadata").write_text(text)
        with pytest.raises(PySparkException, match=words):
            drain(feed.stream())


def test_a_checkpoint_stays_with_its_output_folder(feed, tmp_path):
    to_files(feed.add([1]).stream(), tmp_path).awaitTermination()
    with pytest.raises(PySparkException, match="destination"):
        feed.stream().writeStream.start(str(tmp_path / "other"), checkpointLocation=str(tmp_path / "checkpoint"))


def test_starting_again_stops_the_earlier_run(feed, tmp_path):
    writer = feed.stream().writeStream.format("noop").queryName("again")
    first, second = (writer.start(checkpointLocation=str(tmp_path / "checkpoint")) for _ in range(2))
    assert (first.isActive, second.isActive, first.id) == (False, True, second.id)
    assert first.runId != second.runId


def test_files_are_remembered_past_the_summaries_of_their_log(feed, drain, tmp_path, monkeypatch):
    monkeypatch.setattr("sparksql.sql.streaming.sources.files._SUMMARY_EVERY", 2)
    rows = feed.add(*[[n] for n in range(6)]).stream().select("t")
    assert len(drain(rows)) == 6
    assert sorted(path.name for path in (tmp_path / "checkpoint/sources/0").iterdir()) == ["4", "5"]
    feed.add([6])
    assert drain(rows) == [[(6,)]]


def test_a_confined_user_cannot_start_a_stream_or_use_kafka(spark, tmp_path):
    with access.confined_to((str(tmp_path),)):
        with pytest.raises(PySparkException, match="STREAMING_NOT_ALLOWED"):
            spark.readStream.format("rate").load().writeStream.format("noop").start()
        with pytest.raises(PySparkException, match="STREAMING_NOT_ALLOWED"):
            spark.read.format("kafka").option("subscribe", "events").load()
