import itertools
import json
import os

import pytest


class Feed:
    """A folder of JSON files that a stream reads one at a time. The column `t` is in seconds."""

    def __init__(self, spark, folder):
        self._spark, self.folder, self._numbers = spark, folder, itertools.count()
        folder.mkdir()

    def add(self, *batches):
        """A row is a dict, or just its `t`."""
        for rows in batches:
            number, draft = next(self._numbers), self.folder / ".draft"
            draft.write_text("\n".join(json.dumps(row if isinstance(row, dict) else {"t": row}) for row in rows))
            os.utime(draft, (number, number))
            draft.rename(self.folder / f"{number}.json")
        return self

    def stream(self, delay=None, schema="t long, k string, v long"):
        rows = self._spark.readStream.schema(schema).option("maxFilesPerTrigger", 1).json(str(self.folder))
        rows = rows.selectExpr("*", "timestamp_seconds(t) AS time")
        return rows if delay is None else rows.withWatermark("time", f"{delay} seconds")


@pytest.fixture
def new_feed(spark, tmp_path):
    names = itertools.count()
    yield lambda: Feed(spark, tmp_path / f"feed-{next(names)}")
    for query in spark.streams.active:
        query.stop()


@pytest.fixture
def feed(new_feed):
    return new_feed()


@pytest.fixture
def drain(tmp_path):
    """Runs a stream over what has arrived, on the test's checkpoint. Gives each batch's sorted rows."""

    def run(stream, mode="append", checkpoint="checkpoint"):
        batches = []

        def keep(rows, number):
            batches.append(sorted(map(tuple, rows.collect()), key=repr))

        writer = stream.writeStream.outputMode(mode).foreachBatch(keep).trigger(availableNow=True)
        run.query = writer.start(checkpointLocation=str(tmp_path / checkpoint))
        run.query.awaitTermination()
        return batches

    return run
