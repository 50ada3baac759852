"""Streams in processes of their own, which are killed with SIGKILL."""

import collections
import json
import os
import random
import signal
import subprocess
import sys

import pyarrow.parquet as pq

# It kills itself at the given function call of the stream's thread, so the moments do not depend on timing.
PROGRAM = """
import itertools, os, signal, sys, threading
from sparksql.sql import SparkSession, functions as F

folder, fuse, calls = sys.argv[1], int(sys.argv[2]), itertools.count()

def burn(frame, event, argument):
    is_own = any(part in frame.f_code.co_filename for part in ("/storage/", "/streaming/"))
    if is_own and threading.current_thread().name == "sparksql-stream" and next(calls) == fuse:
        os.kill(os.getpid(), signal.SIGKILL)

spark = SparkSession.builder.master("local[2]").getOrCreate()
rows = spark.readStream.schema("id LONG, t LONG").option("maxFilesPerTrigger", 1).json(folder + "/in")
rows = rows.withColumn("time", F.timestamp_seconds("t")).withWatermark("time", "25 seconds")
ids = rows.dropDuplicates(["id", "time"]).groupBy(F.window("time", "10 seconds"), (F.col("id") % 3).alias("part"))
if fuse >= 0:
    threading.setprofile(burn)
writer = ids.agg(F.collect_list("id").alias("ids")).writeStream.partitionBy("part").trigger(availableNow=True)
writer.start(folder + "/out", checkpointLocation=folder + "/checkpoint").awaitTermination()
"""
FILES, ROWS = 100, 10


def run(folder, fuse):
    return subprocess.run([sys.executable, "-c", PROGRAM, str(folder), str(fuse)], timeout=600).returncode


def written(folder):
    """As another tool sees them."""
    tables = [pq.ParquetFile(path).read() for path in (folder / "out").glob("part=*/*")]
    return collections.Counter(id for table in tables for ids in table["ids"].to_pylist() for id in ids)


def test_a_stream_killed_at_30_moments_writes_each_record_once(tmp_path):
    chance = random.Random(11)
    (tmp_path / "in").mkdir()
    for number in range(FILES + 1):
        ids = range(max(0, number * ROWS - 3), (number + 1) * ROWS)  # three come twice
        rows = [{"id": id, "t": id} for id in ids] if number < FILES else [{"id": -1, "t": 10**6}]
        (path := tmp_path / "in" / f"{number}.json").write_text("\n".join(map(json.dumps, rows)))
        os.utime(path, (number, number))
    for _ in range(30):
        assert run(tmp_path, chance.randrange(12_000)) == -signal.SIGKILL
        assert set(written(tmp_path).values()) <= {1}
    assert len(written(tmp_path)) > 10 * ROWS
    assert run(tmp_path, -1) == 0
    assert written(tmp_path) == collections.Counter(range(FILES * ROWS))


def test_a_second_process_cannot_use_a_running_checkpoint(tmp_path):
    from sparksql.sql import SparkSession

    (tmp_path / "in").mkdir()
    with SparkSession.builder.getOrCreate() as spark:
        rows = spark.readStream.text(str(tmp_path / "in"))
        rows.writeStream.start(format="noop", checkpointLocation=str(tmp_path / "checkpoint"))
        rival = subprocess.run([sys.executable, "-c", PROGRAM, str(tmp_path), "-1"], capture_output=True, text=True)
    assert "CONCURRENT_STREAM_LOG_UPDATE" in rival.stderr
