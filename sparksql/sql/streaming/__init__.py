"""Structured Streaming: a stream runs as a series of small batch queries. See docs/streaming.md."""

from sparksql.errors import StreamingQueryException
from sparksql.sql.streaming.listener import StreamingQueryListener
from sparksql.sql.streaming.query import StreamingQuery, StreamingQueryManager
from sparksql.sql.streaming.readwriter import DataStreamReader, DataStreamWriter

__all__ = [
    "DataStreamReader",
    "DataStreamWriter",
    "StreamingQuery",
    "StreamingQueryException",
    "StreamingQueryListener",
    "StreamingQueryManager",
]
