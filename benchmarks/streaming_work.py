"""The streams that are timed. They use only PySpark's API, so both engines run the same code."""

from __future__ import annotations

import importlib
import tempfile
from importlib import metadata
from pathlib import Path
from typing import Any

MASTER = "local[2]"
TICKS, TICK_SECONDS, ROWS_PER_TICK = 50, 0.1, 10_000
WINDOWED_COUNT, TRIGGER = "windowed count", "100 ms trigger"


class StreamEngine:
    def __init__(self, distribution: str, data: Path) -> None:
        self.version, self._data = metadata.version(distribution), data
        self._functions = importlib.import_module(f"{distribution}.sql.functions")
        settings = {"spark.driver.host": "127.0.0.1", "spark.driver.memory": "4g", "spark.ui.enabled": "false"}
        settings |= {"spark.ui.showConsoleProgress": "false", "spark.sql.session.timeZone": "UTC"}
        if distribution == "pyspark":  # its default of 200 would give each batch 200 state stores
            settings["spark.sql.shuffle.partitions"] = "2"
        builder = importlib.import_module(f"{distribution}.sql").SparkSession.builder
        self._spark = builder.master(MASTER).config(map=settings).getOrCreate()
        self._spark.range(1).count()

    def _start(self, rows: Any, window: str, **trigger: Any) -> Any:
        f = self._functions
        counts = rows.withWatermark("timestamp", window).groupBy(f.window("timestamp", window), "key").count()
        result = counts.select(f.col("window.start").cast("long").alias("start"), "key", "count")
        writer = result.writeStream.format("memory").queryName("counts").trigger(**trigger)
        return writer.start(checkpointLocation=tempfile.mkdtemp(dir="."))

    def run(self, case: str) -> Any:
        reader = self._spark.readStream
        if case == WINDOWED_COUNT:
            rows = (
                reader.schema("timestamp TIMESTAMP, key INT").option("maxFilesPerTrigger", 2).parquet(str(self._data))
            )
            self._start(rows, "10 seconds", availableNow=True).awaitTermination()
            return self._spark.table("counts")
        rows = reader.format("rate-micro-batch").option("rowsPerBatch", ROWS_PER_TICK).load()
        interval = f"{TICK_SECONDS * 1000:.0f} milliseconds"
        query = self._start(rows.selectExpr("timestamp", "value % 100 AS key"), "2 seconds", processingTime=interval)
        while not query.awaitTermination(0.02) and (query.lastProgress or {"batchId": -1})["batchId"] < TICKS - 1:
            pass
        query.stop()
        return self._spark.table("counts").where(f"start < {TICKS - 6}")

    def answer(self, result: Any) -> Any:
        return sorted(map(tuple, result.collect()))

    def spilled_bytes(self) -> None:
        return None
