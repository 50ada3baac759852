"""Spark's older streams, which give one RDD at each tick of a clock. See docs/streaming.md."""

from sparksql.streaming.context import StreamingContext
from sparksql.streaming.dstream import DStream

__all__ = ["DStream", "StreamingContext"]
