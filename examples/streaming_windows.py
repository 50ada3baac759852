"""Counts events by the minute as their files arrive: `sparksql submit examples/streaming_windows.py`.

The stream is started anew for each file. Its checkpoint carries the open windows from one run to the next.
On a cluster, start it in a folder that all machines share.
"""

import json
import tempfile
from pathlib import Path

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

ARRIVALS = [
    [("12:00:10", "home"), ("12:00:40", "cart"), ("12:01:05", "home")],
    [("12:00:55", "home"), ("12:02:45", "cart")],  # the first is late, but within the watermark
    [("12:00:20", "home"), ("12:04:00", "home")],  # the first is too late
]

spark = SparkSession.builder.appName("page views").getOrCreate()
with tempfile.TemporaryDirectory(dir=Path.cwd()) as folder:
    (inbox := Path(folder, "inbox")).mkdir()
    views = spark.readStream.schema("time TIMESTAMP, page STRING").json(str(inbox))
    counts = views.withWatermark("time", "30 seconds").groupBy(F.window("time", "1 minute"), "page").count()
    writer = counts.select("window.start", "page", "count").writeStream.trigger(availableNow=True)
    for number, events in enumerate(ARRIVALS):
        lines = [json.dumps({"time": f"2025-03-01 {time}", "page": page}) for time, page in events]
        (inbox / f"{number}.json").write_text("\n".join(lines))
        writer.start(f"{folder}/counts", checkpointLocation=f"{folder}/checkpoint").awaitTermination()
    spark.read.parquet(f"{folder}/counts").orderBy("start", "page").show()
