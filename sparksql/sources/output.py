"""What a format provides so that files can be written in it."""

from __future__ import annotations

from typing import Protocol

import pyarrow as pa


class OutputFile(Protocol):
    def write(self, rows: pa.Table) -> None:
        """Plain columns, by position."""

    def close(self) -> None: ...

    def abandon(self) -> None:
        """Frees what it holds, and never raises."""


class Output(Protocol):
    """How the files of one write look. Making it checks the schema and the options. Tasks get it pickled."""

    @property
    def extension(self) -> str: ...

    def open(self, path: str) -> OutputFile: ...
