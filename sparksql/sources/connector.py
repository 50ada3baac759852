"""The seam for data that is not a folder of files: a connector opens its own sources and does its own writing."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pyarrow as pa

    from sparksql.catalyst.types import StructType
    from sparksql.core.task import TaskContext
    from sparksql.sources.base import Source
    from sparksql.sources.options import Options


class Write(ABC):
    """One write, which ends in `commit` or in `abort`. Both get a message for each task, in the tasks' order."""

    needs_one_task = False  # which then starts only when the whole query has run

    @abstractmethod
    def task(self, batches: Iterator[pa.RecordBatch], task: TaskContext) -> Any:
        """Takes plain batches, and gives a message that can be pickled. The write itself may travel pickled."""

    @abstractmethod
    def commit(self, messages: Sequence[Any]) -> None: ...

    @abstractmethod
    def abort(self, messages: Sequence[Any]) -> None:
        """A task that did not finish has None."""


class Connector(ABC):
    """A path, if the user gave one, is among the options."""

    @abstractmethod
    def source(self, options: Options, schema: StructType | None) -> Source: ...

    @abstractmethod
    def write(self, options: Options, schema: StructType, mode: str) -> Write | None:
        """`mode` is append, overwrite, error or ignore. None means that nothing is to be written."""
