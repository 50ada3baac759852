"""PEP 249's exceptions. The SQLSTATE chooses the class, so it is the same in process and through a server."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator

from sparksql.errors import PySparkException


class Warning(Exception):
    """PEP 249 asks for it; nothing raises it."""


class Error(Exception):
    """`condition` is Spark's name for the error, such as `DIVIDE_BY_ZERO`."""

    def __init__(self, message: str, sqlstate: str | None = None) -> None:
        super().__init__(message)
        self.sqlstate = sqlstate
        self.condition = match[1] if (match := re.match(r"\[([\w.]+)\]", message)) else None


class InterfaceError(Error):
    """The connection or the cursor was used wrongly."""


class DatabaseError(Error):
    """The engine or the server reported it."""


class DataError(DatabaseError):
    """An overflow, an invalid cast, or another fault in a value."""


class OperationalError(DatabaseError):
    """A lost connection, a refused login, a limit, a timeout or a cancellation."""


class IntegrityError(DatabaseError):
    """A constraint does not hold."""


class InternalError(DatabaseError):
    """A bug in sparksql."""


class ProgrammingError(DatabaseError):
    """The statement is wrong, or names something that does not exist."""


class NotSupportedError(DatabaseError):
    """sparksql lacks the feature."""


_BY_SQLSTATE_CLASS: dict[str, type[DatabaseError]] = {
    "0A": NotSupportedError,
    "23": IntegrityError,
    "XX": InternalError,
    **dict.fromkeys(("21", "22"), DataError),
    **dict.fromkeys(("07", "42", "46"), ProgrammingError),
}


def database_error(message: str, sqlstate: str | None) -> DatabaseError:
    """An error with no SQLSTATE comes from a wrong call."""
    return _BY_SQLSTATE_CLASS.get((sqlstate or "42")[:2], OperationalError)(message, sqlstate)


@contextlib.contextmanager
def translated() -> Iterator[None]:
    try:
        yield
    except PySparkException as failure:
        raise database_error(str(failure), failure.getSqlState()) from failure
