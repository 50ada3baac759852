"""The files of a checkpoint. Each appears whole or not at all, and says whether it has been damaged since."""

from __future__ import annotations

import contextlib
import json
import os
import re
import uuid
import zlib
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from sparksql.errors import PySparkException, error
from sparksql.storage import files, local, paths

FORMAT_VERSION = 1

_HEADER = re.compile(rb"sparksql-stream (\d+) ([0-9a-f]{8})")
_UNFINISHED = ".unfinished-"


def damaged(path: str, problem: str) -> PySparkException:
    return error("STREAMING_CHECKPOINT_DAMAGED", path=path, problem=problem)


@contextlib.contextmanager
def whole_file(path: str) -> Iterator[pa.NativeFile]:
    folder = os.path.dirname(path)
    files.create_folder(folder)
    draft = os.path.join(folder, _UNFINISHED + uuid.uuid4().hex)
    with files.create_file(draft) as file:
        yield file
    if not paths.is_remote(draft):
        local.flush(draft)
    files.move(draft, path)


def write_record(path: str, value: Any) -> None:
    body = json.dumps(value).encode() + b"\n"
    with whole_file(path) as file:
        file.write(b"sparksql-stream %d %08x\n%s" % (FORMAT_VERSION, zlib.crc32(body), body))


def read_record(path: str) -> Any:
    data = files.read_whole(path)
    if data is None:
        raise damaged(path, "is missing")
    first, _, body = data.partition(b"\n")
    header = _HEADER.fullmatch(first)
    if header is None and data.startswith(b'{"id"'):
        raise error("STREAMING_CHECKPOINT_MISMATCH", path=path, problem="Spark wrote it, in a format of its own")
    if header and int(header[1]) != FORMAT_VERSION:
        problem = f"it has format {int(header[1])}, and this version of sparksql reads format {FORMAT_VERSION}"
        raise error("STREAMING_CHECKPOINT_MISMATCH", path=path, problem=problem)
    if header is None or int(header[2], 16) != zlib.crc32(body):
        raise damaged(path, "does not match its checksum")
    return json.loads(body)


class Log:
    """A folder of files that are named by their numbers."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self._first: int | None = None  # no lower number has a file

    def path(self, number: int) -> str:
        return os.path.join(self.folder, str(number))

    def _names(self) -> list[str]:
        return [entry.name for entry in files.list_folder(self.folder)] if files.entry_at(self.folder) else []

    def numbers(self) -> list[int]:
        return sorted(int(name) for name in self._names() if name.isdecimal())

    def has(self, number: int) -> bool:
        return files.entry_at(self.path(number)) is not None

    def read(self, number: int) -> Any:
        return read_record(self.path(number))

    def write(self, number: int, value: Any) -> None:
        write_record(self.path(number), value)

    def drop_before(self, number: int) -> None:
        """The first call also removes what a killed run left unfinished."""
        if self._first is None:
            for name in self._names():
                if name.startswith(_UNFINISHED):
                    files.remove_file(os.path.join(self.folder, name))
            self._first = min(self.numbers(), default=number)
        for old in range(self._first, number):
            files.remove_file(self.path(old))
        self._first = max(self._first, number)
