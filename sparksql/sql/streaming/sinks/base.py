"""What a sink does, and the simple ones."""

from __future__ import annotations

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, ClassVar

from sparksql.errors import PySparkTypeError, error
from sparksql.settings.base import BOOLEAN, INTEGER
from sparksql.sources.options import Options

if TYPE_CHECKING:
    from sparksql.sql.dataframe import DataFrame
    from sparksql.sql.row import Row

_RULE = "-" * 43


class Sink(ABC):
    format: str
    modes: ClassVar[tuple[str, ...]] = ("append", "update", "complete")
    needs_checkpoint: ClassVar[bool] = False  # since its rows outlast the process
    destination: str | None = None  # where its rows last, if another place would miss the earlier ones

    def describe(self) -> str:
        return f"{self.format} {self.destination or ''}".strip()

    def check_place_of(self, checkpoint: str) -> None:  # noqa: B027
        """Raises if a checkpoint there would spoil its output."""

    def open(self, query_id: str, next_batch: int) -> None:  # noqa: B027
        """Comes before a run's first batch."""

    @abstractmethod
    def add(self, number: int, rows: DataFrame, count: int) -> None:
        """After a failure it gets the last batch again. The rows have been computed."""


class NoopSink(Sink):
    format = "noop"

    def add(self, number: int, rows: DataFrame, count: int) -> None:
        pass


class ConsoleSink(Sink):
    format = "console"

    def __init__(self, options: Options) -> None:
        self._shown = options.parsed("numRows", INTEGER, 20), options.parsed("truncate", BOOLEAN, True)

    def add(self, number: int, rows: DataFrame, count: int) -> None:
        from sparksql.sql.conversion.to_text import table_text

        table, remark = rows._first_rows(self._shown[0])
        text = table_text(table, rows._plan.schema, rows._session._settings, 20 * self._shown[1], False)
        print(f"{_RULE}\nBatch: {number}\n{_RULE}\n{text}{remark}", file=_output(), flush=True)


def _output() -> Any:
    """The process's own, as Spark's is, since another thread may have redirected `sys.stdout`. A notebook has none."""
    return sys.stdout if "ipykernel" in sys.modules else sys.__stdout__


class ForeachBatchSink(Sink):
    format = "foreachBatch"

    def __init__(self, function: Callable[[DataFrame, int], object]) -> None:
        self._function = function

    def add(self, number: int, rows: DataFrame, count: int) -> None:
        self._function(rows, number)


class ForeachSink(Sink):
    """Takes a function of a row, or an object with `process` and perhaps `open` and `close`. It runs on workers."""

    format = "foreach"

    def __init__(self, writer: Any) -> None:
        methods = [getattr(writer, "process", None), *(getattr(writer, name, len) for name in ("open", "close"))]
        if not callable(writer) and not all(map(callable, methods)):
            problem = "foreach takes a function, or an object with the method process and perhaps open and close"
            raise error("INVALID_STREAM", raises=PySparkTypeError, problem=problem)
        self._writer = writer

    def add(self, number: int, rows: DataFrame, count: int) -> None:
        writer = self._writer
        if callable(writer):
            return rows.foreach(writer)

        def write(partition: int, found: Iterator[Row]) -> list[None]:
            failure = None
            is_wanted = writer.open(partition, number) if hasattr(writer, "open") else True
            try:
                for row in found if is_wanted else ():
                    writer.process(row)
            except Exception as problem:
                failure = problem
                raise
            finally:
                if hasattr(writer, "close"):
                    writer.close(failure)
            return []

        rows.rdd.mapPartitionsWithIndex(write).count()
