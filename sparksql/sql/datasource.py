"""The classes from which a data source is written in Python. See `docs/connectors.md`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import UserDict
from collections.abc import Iterable, Iterator, MutableMapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

from sparksql.errors import PySparkException, error

if TYPE_CHECKING:
    import pyarrow as pa

    from sparksql.catalyst.types import StructType
    from sparksql.sql.session import SparkSession

ColumnPath: TypeAlias = tuple[str, ...]


class CaseInsensitiveDict(UserDict[str, Any]):
    """Keeps its keys in lower case."""

    def __setitem__(self, key: str, value: Any) -> None:
        self.data[key.lower()] = value

    def __getitem__(self, key: str) -> Any:
        return self.data[key.lower()]

    def __delitem__(self, key: str) -> None:
        del self.data[key.lower()]

    def __contains__(self, key: object) -> bool:
        return isinstance(key, str) and key.lower() in self.data


def _missing(owner: object, method: str) -> PySparkException:
    return error("NOT_IMPLEMENTED", problem=f"{type(owner).__name__} does not implement {method}().")


class DataSource:
    """A format. Give it `schema` and `reader` to read, and `writer` to write."""

    def __init__(self, options: MutableMapping[str, str]) -> None:
        self.options = options

    @classmethod
    def name(cls) -> str:
        """What `format(...)` and USING call it."""
        return cls.__name__

    def schema(self) -> StructType | str:
        """Asked only if the user gives none."""
        raise _missing(self, "schema")

    def reader(self, schema: StructType) -> DataSourceReader:
        raise _missing(self, "reader")

    def writer(self, schema: StructType, overwrite: bool) -> DataSourceWriter:
        raise _missing(self, "writer")

    def streamReader(self, schema: StructType) -> DataSourceStreamReader:
        raise _missing(self, "streamReader")

    def simpleStreamReader(self, schema: StructType) -> SimpleDataSourceStreamReader:
        """Asked only if there is no `streamReader`."""
        raise _missing(self, "simpleStreamReader")

    def streamWriter(self, schema: StructType, overwrite: bool) -> DataSourceStreamWriter:
        raise _missing(self, "streamWriter")


@dataclass(frozen=True)
class Filter:
    """A condition on a column, which is given as its path through structs."""


@dataclass(frozen=True)
class _OfColumn(Filter):
    attribute: ColumnPath


@dataclass(frozen=True)
class _WithValue(_OfColumn):
    value: Any


class EqualTo(_WithValue):
    """`column = value`"""


class EqualNullSafe(_WithValue):
    """`column <=> value`"""


class GreaterThan(_WithValue):
    """`column > value`"""


class GreaterThanOrEqual(_WithValue):
    """`column >= value`"""


class LessThan(_WithValue):
    """`column < value`"""


class LessThanOrEqual(_WithValue):
    """`column <= value`"""


class In(_WithValue):
    """Its value is a tuple."""


class StringStartsWith(_WithValue):
    """`startswith(column, value)`"""


class StringEndsWith(_WithValue):
    """`endswith(column, value)`"""


class StringContains(_WithValue):
    """`contains(column, value)`"""


class IsNull(_OfColumn):
    """`column IS NULL`"""


class IsNotNull(_OfColumn):
    """`column IS NOT NULL`"""


@dataclass(frozen=True)
class Not(Filter):
    child: Filter


class InputPartition:
    """What one task is to read. It travels pickled, and a subclass may hold anything."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"


class DataSourceReader(ABC):
    """Each query makes a new one, and calls its methods in the order in which they stand here."""

    def pushFilters(self, filters: list[Filter]) -> Iterable[Filter]:
        """May keep some of the filters, to leave out rows that fail them. Gives the others."""
        return filters

    def partitions(self) -> Sequence[InputPartition]:
        return [InputPartition(None)]

    @abstractmethod
    def read(self, partition: InputPartition) -> Iterator[tuple[Any, ...]] | Iterator[pa.RecordBatch]:
        """Runs in a worker process, and gives all the schema's columns."""


class WriterCommitMessage:
    """What a task tells `commit` or `abort`. A subclass may hold anything that can be pickled."""


class DataSourceWriter(ABC):
    @abstractmethod
    def write(self, iterator: Iterator[Any]) -> WriterCommitMessage:
        """Runs in a worker process, with the Rows of one partition."""

    def commit(self, messages: list[WriterCommitMessage | None]) -> None:  # noqa: B027
        """Called once all tasks have finished."""

    def abort(self, messages: list[WriterCommitMessage | None]) -> None:  # noqa: B027
        """Called if a task or `commit` has failed. The message of a task that did not finish is None."""


class DataSourceArrowWriter(DataSourceWriter):
    """Its `write` gets record batches in the place of Rows."""


class _StreamReader(ABC):
    """An offset is a dict that JSON can hold."""

    @abstractmethod
    def initialOffset(self) -> dict[str, Any]:
        """Where a query with a new checkpoint starts."""

    def commit(self, end: dict[str, Any]) -> None:  # noqa: B027
        """The rows up to here will not be asked for again."""


class DataSourceStreamReader(_StreamReader):
    """Plans each batch in the driver, and reads it on workers."""

    @abstractmethod
    def latestOffset(self) -> dict[str, Any]: ...

    @abstractmethod
    def partitions(self, start: dict[str, Any], end: dict[str, Any]) -> Sequence[InputPartition]: ...

    @abstractmethod
    def read(self, partition: InputPartition) -> Iterator[tuple[Any, ...]] | Iterator[pa.RecordBatch]: ...

    def stop(self) -> None:
        """Called when the query ends."""


class SimpleDataSourceStreamReader(_StreamReader):
    """Reads in the driver."""

    @abstractmethod
    def read(self, start: dict[str, Any]) -> tuple[Iterator[tuple[Any, ...]], dict[str, Any]]:
        """The rows that have arrived, and the offset after them."""

    def readBetweenOffsets(self, start: dict[str, Any], end: dict[str, Any]) -> Iterator[tuple[Any, ...]]:
        """The same rows again, after a restart."""
        raise _missing(self, "readBetweenOffsets")


class DataSourceStreamWriter(ABC):
    @abstractmethod
    def write(self, iterator: Iterator[Any]) -> WriterCommitMessage:
        """Runs in a worker process, with the Rows of one partition of one batch."""

    def commit(self, messages: list[WriterCommitMessage | None], batchId: int) -> None:  # noqa: B027
        """Called once all tasks of a batch have finished."""

    def abort(self, messages: list[WriterCommitMessage | None], batchId: int) -> None:  # noqa: B027
        """Called if a task or `commit` has failed."""


class DataSourceStreamArrowWriter(DataSourceStreamWriter):
    """Its `write` gets record batches in the place of Rows."""


class DataSourceRegistration:
    """`spark.dataSource`."""

    def __init__(self, sparkSession: SparkSession) -> None:
        self.sparkSession = sparkSession

    def register(self, dataSource: type[DataSource]) -> None:
        """For this session. It replaces an earlier one of the same name."""
        from sparksql.sources.formats import is_built_in
        from sparksql.sql.python.sources import PythonConnector, check_kind

        is_class = isinstance(dataSource, type) and issubclass(dataSource, DataSource)
        check_kind("dataSource", dataSource, is_class, "a subclass of DataSource")
        if is_built_in(name := dataSource.name()):
            raise error("DATA_SOURCE_ALREADY_EXISTS", name=name)
        self.sparkSession._views.connectors[name.lower()] = PythonConnector(dataSource)
