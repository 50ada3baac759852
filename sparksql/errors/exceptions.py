"""PySpark's exception classes."""

from __future__ import annotations

import enum
from typing import Any, Self

from sparksql.errors.origin import Origin


class QueryContextType(enum.Enum):
    SQL = 0
    DataFrame = 1


class QueryContext:
    """A position in a statement, as PySpark reports it."""

    def __init__(self, origin: Origin) -> None:
        self._origin = origin

    def contextType(self) -> QueryContextType:
        return QueryContextType.SQL

    def objectType(self) -> str:
        return ""

    objectName = callSite = objectType

    def startIndex(self) -> int:
        return self._origin.start

    def stopIndex(self) -> int:
        """Of the last character."""
        return self._origin.stop - 1

    def fragment(self) -> str:
        return self._origin.fragment

    def summary(self) -> str:
        return self._origin.excerpt()


class PySparkException(Exception):
    """Base of every error that sparksql raises on purpose."""

    def __init__(
        self,
        message: str | None = None,
        errorClass: str | None = None,
        messageParameters: dict[str, str] | None = None,
        sqlState: str | None = None,
        origin: Origin | None = None,
        *,
        contexts: list[QueryContext] | None = None,
    ) -> None:
        super().__init__(message)
        self._message = message or ""
        self._condition = errorClass
        self._parameters = messageParameters
        self._sql_state = sqlState
        self._contexts = contexts or []
        self.origin = origin

    def getCondition(self) -> str | None:
        return self._condition

    def getErrorClass(self) -> str | None:
        return self._condition

    def getMessageParameters(self) -> dict[str, str] | None:
        return self._parameters

    def getSqlState(self) -> str | None:
        return self._sql_state

    def getMessage(self) -> str:
        return f"[{self._condition}] {self._message}" if self._condition else self._message

    def getQueryContext(self) -> list[QueryContext]:
        """Where in the SQL text the error lies, if that is known."""
        return self._contexts or ([QueryContext(self.origin)] if self.origin else [])

    def getBreakingChangeInfo(self) -> dict[str, Any] | None:
        return None

    @property
    def desc(self) -> str:
        return self.getMessage()

    def located(self, origin: Origin | None) -> Self:
        """This error, at `origin` unless it has a position already."""
        self.origin = self.origin or origin
        return self

    def __str__(self) -> str:
        text = self.getMessage()
        if self._sql_state:
            text += f" SQLSTATE: {self._sql_state}"
        return f"{text}\n{self.origin.excerpt()}" if self.origin else text

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._message,), self.__dict__


class AnalysisException(PySparkException):
    """A query names something that does not exist, or breaks a rule of the language."""


class ParseException(AnalysisException):
    """The text is not valid SQL."""


class TempTableAlreadyExistsException(AnalysisException):
    """A temporary view has that name already."""


class IllegalArgumentException(PySparkException):
    """A function or setting was given a value that it does not take."""


class NumberFormatException(IllegalArgumentException):
    """A string does not spell a number."""


class ArithmeticException(PySparkException):
    """An overflow or a division by zero."""


class ArrayIndexOutOfBoundsException(PySparkException):
    """An index lies outside its array."""


class DateTimeException(PySparkException):
    """A date or time is invalid."""


class UnsupportedOperationException(PySparkException):
    """The operation is not supported."""


class QueryExecutionException(PySparkException):
    """A query failed while it ran."""


class SparkRuntimeException(PySparkException):
    """The data broke a rule of the query."""


class SparkUpgradeException(PySparkException):
    """Older releases of Spark gave this input another meaning."""


class SparkNoSuchElementException(PySparkException):
    """A key has no value."""


class SparkException(PySparkException):
    """A job failed or was cancelled. PySpark shows these as `Py4JJavaError`."""


class PythonException(PySparkException):
    """The user's Python code raised inside a task."""


class PySparkValueError(PySparkException, ValueError):
    """An API call was given a wrong value."""


class PySparkTypeError(PySparkException, TypeError):
    """An API call was given a value of the wrong type."""


class PySparkIndexError(PySparkException, IndexError):
    """An API call was given an index out of range."""


class PySparkKeyError(PySparkException, KeyError):
    """An API call was given an unknown key."""


class PySparkAttributeError(PySparkException, AttributeError):
    """An object lacks the attribute."""


class PySparkRuntimeError(PySparkException, RuntimeError):
    """An API call came at the wrong time or place."""


class PySparkAssertionError(PySparkException, AssertionError):
    """A check failed."""

    data: list[Any] | None = None  # the rows that differ, if `assertDataFrameEqual` was asked for them


class PySparkNotImplementedError(PySparkException, NotImplementedError):
    """An API call is not supported."""


class PySparkImportError(PySparkException, ImportError):
    """An optional package is missing."""


class PySparkPicklingError(PySparkException):
    """A function or value cannot be sent to a worker."""


class PickleException(PySparkException):
    """A value that came from a worker cannot be read."""


class SessionNotSameException(PySparkException):
    """Two DataFrames of one query belong to different sessions."""


class StreamingQueryException(PySparkException):
    """A streaming query stopped with an error."""


class StreamingPythonRunnerInitializationException(PySparkException):
    """The user's function for a stream could not be started."""


class UnknownException(PySparkException):
    """A failure of none of the other kinds."""


CapturedException = PySparkException
