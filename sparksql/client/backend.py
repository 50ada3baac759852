"""What a connection needs from an engine, wherever that runs."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple, Protocol

if TYPE_CHECKING:
    import pyarrow as pa

    from sparksql.catalyst.types import StructType
    from sparksql.server.parameters import Parameters


class Heading(NamedTuple):
    """A command's has no columns."""

    schema: StructType
    time_zone: str


class Statement(Protocol):
    def run(self, text: str, parameters: Parameters, most_rows: int | None) -> Heading:
        """Returns when the statement has ended."""

    def fetch(self) -> pa.RecordBatch | None:
        """The next rows, as plain columns, or None after the last."""

    def cancel(self) -> None:
        """From any thread, even before `run`."""

    def close(self) -> None:
        """Stops it if it runs, and frees its result. Never raises."""


class Backend(Protocol):
    def statement(self) -> Statement: ...

    def close(self) -> None: ...
