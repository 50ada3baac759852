"""The gate: every path of a user's is listed, opened and changed here.

Paths are absolute, and are checked against the caller's confinement. Other failures are `OSError`.
"""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from types import TracebackType
from typing import NamedTuple, Self

import pyarrow as pa
from pyarrow import fs

from sparksql.storage import access, local
from sparksql.storage.access import checked

_FILE_SYSTEM = fs.LocalFileSystem()
_LEAST_MAPPED_BYTES = 1 << 20


class Entry(NamedTuple):
    path: str
    name: str
    is_folder: bool
    size: int
    modified_ns: int


class Version(NamedTuple):
    """Differs once a file has changed, unless both changes fall within one tick of the file system's clock."""

    size: int
    modified_ns: int
    changed_ns: int
    inode: int


def _entry(info: fs.FileInfo) -> Entry:
    if info.type == fs.FileType.Directory:
        return Entry(info.path, info.base_name, True, 0, 0)
    return Entry(info.path, info.base_name, False, info.size or 0, info.mtime_ns or 0)


def _version(status: os.stat_result) -> Version:
    return Version(status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)


def entry_at(path: str) -> Entry | None:
    info = _FILE_SYSTEM.get_file_info(checked(path))
    return None if info.type == fs.FileType.NotFound else _entry(info)


def list_folder(path: str) -> list[Entry]:
    """Sorted by name."""
    return sorted(map(_entry, _FILE_SYSTEM.get_file_info(fs.FileSelector(checked(path)))))


def version_of(path: str) -> Version:
    return _version(os.stat(checked(path)))


class InputFile:
    """An open file. `data` may be read only inside `with file.reading()`, and results must not refer to its bytes.

    With `mapped`, a large file is memory-mapped if the system can keep others from cutting it during each read.
    """

    def __init__(self, path: str, mapped: bool = False) -> None:
        self.path = path
        self._file = pa.OSFile(checked(path))
        access.check_opened(self._file.fileno(), path)
        self.version = _version(os.fstat(self._file.fileno()))
        self._is_mapped = mapped and self.version.size >= _LEAST_MAPPED_BYTES and local.can_lease(self._file.fileno())
        self.data: pa.NativeFile = local.memory_map(self._file.fileno()) if self._is_mapped else self._file

    def read_at(self, offset: int, size: int) -> bytes:
        return self._file.read_at(size, offset)

    @contextlib.contextmanager
    def reading(self) -> Iterator[None]:
        """Raises if the file changed since it was opened. Keep it short: a process that wants to write may wait."""
        with local.lease(self._file.fileno()) if self._is_mapped else contextlib.nullcontext():
            self._check_unchanged()
            yield
            self._check_unchanged()

    def _check_unchanged(self) -> None:
        status = os.fstat(self._file.fileno())
        if (status.st_size, status.st_mtime_ns) != (self.version.size, self.version.modified_ns):
            raise OSError("it changed while it was being read")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, exception: BaseException | None, traceback: TracebackType | None) -> None:
        self._file.close()


def create_file(path: str) -> pa.NativeFile:
    return _FILE_SYSTEM.open_output_stream(checked(path), compression=None)


def create_folder(path: str) -> None:
    _FILE_SYSTEM.create_dir(checked(path))


def move(source: str, target: str) -> None:
    _FILE_SYSTEM.move(checked(source, follow=False), checked(target, follow=False))


def remove_folder(path: str) -> None:
    """Removes it with all it holds. Links are not followed."""
    _FILE_SYSTEM.delete_dir(checked(path))


def reason(failure: Exception) -> str:
    """A failure in a few words."""
    code = getattr(failure, "errno", None)
    return os.strerror(code) if code else str(failure).strip().rstrip(".")
