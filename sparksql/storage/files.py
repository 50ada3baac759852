"""The gate: every path of a user's is listed, opened and changed here.

Paths are absolute or remote (see `paths`), and are checked against the caller's confinement. Other failures are
`OSError`.
"""

from __future__ import annotations

import contextlib
import contextvars
import functools
import mmap
import os
from collections.abc import Callable, Iterator, Sequence
from types import TracebackType
from typing import Self, TypeVar

import pyarrow as pa

from sparksql.storage import access, configuration, local, paths
from sparksql.storage.access import checked
from sparksql.storage.ranges import RangeReader
from sparksql.storage.store import Entry as Entry
from sparksql.storage.store import LocalStore, Opened, Store, local_version
from sparksql.storage.store import Version as Version

T = TypeVar("T")

_LOCAL = LocalStore()
_LEAST_MAPPED_BYTES = 1 << 20
_MOST_REQUESTS_AT_ONCE = 16


def _store(path: str, follow: bool = True) -> Store:
    if not paths.is_remote(checked(path, follow)):
        return _LOCAL
    return _remote_store(paths.split_root(path)[0], frozenset(configuration.settings_for(path).items()))


@functools.lru_cache(64)
def _remote_store(root: str, settings: frozenset[tuple[str, str]]) -> Store:
    from sparksql.storage import clouds, hdfs

    kind = paths.STORE_KINDS[root.partition(":")[0]]
    return hdfs.HdfsStore(root, dict(settings)) if kind == "hdfs" else clouds.open_store(kind, root, dict(settings))


def for_each(action: Callable[[str], T], places: Sequence[str]) -> list[T]:
    """Many at once where they are remote. If one fails, none is still running when the failure is raised."""
    if len(places) < 2 or not paths.is_remote(places[0]):
        return list(map(action, places))
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(_MOST_REQUESTS_AT_ONCE, "sparksql-store")
    try:
        futures = [pool.submit(contextvars.copy_context().run, action, place) for place in places]
        return [future.result() for future in futures]
    finally:
        pool.shutdown(cancel_futures=True)


def entry_at(path: str) -> Entry | None:
    return _store(path).entry_at(path)


def list_folder(path: str, recursive: bool = False) -> list[Entry]:
    """Sorted by path."""
    return sorted(_store(path).list_folder(path, recursive))


def version_of(path: str) -> Version:
    return _store(path).version_of(path)


def version_if_any(path: str) -> Version | None:
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        return _store(path).version_of(path)
    return None


def has_folders(path: str) -> bool:
    """If not, it is in an object store, where a file appears whole when it is closed."""
    return _store(path).has_folders


class InputFile:
    """An open file. `data` may be read only inside `with file.reading()`, and results must not refer to its bytes.

    With `mapped`, a large file is memory-mapped if the system can keep others from cutting it during each read.
    """

    def __init__(self, path: str, mapped: bool = False) -> None:
        self.path, self.is_remote = path, paths.is_remote(path)
        self._map: mmap.mmap | None = None
        self.data: pa.NativeFile
        if self.is_remote:
            opened = _store(path).open(path)
            self.version, self._ranges = opened.version, RangeReader(opened)
            self.data = self._file = pa.PythonFile(self._ranges, "r")
            return
        self._file = pa.OSFile(checked(path))
        access.check_opened(self._file.fileno(), path)
        self.version = local_version(os.fstat(self._file.fileno()))
        if mapped and self.version.size >= _LEAST_MAPPED_BYTES and local.can_lease(self._file.fileno()):
            self._map = local.memory_map(self._file.fileno())
        self.data = self._file if self._map is None else pa.BufferReader(pa.py_buffer(self._map))

    def read_at(self, offset: int, size: int) -> bytes:
        return self._ranges.read_at(offset, size) if self.is_remote else self._file.read_at(size, offset)

    def view(self, offset: int, size: int) -> pa.Buffer:
        """Like `read_at`, but it may refer to the bytes of `data`."""
        self.data.seek(offset)
        return self.data.read_buffer(size)

    def stream(self) -> pa.NativeFile:
        """From the start. Closing it leaves this file open."""
        return pa.PythonFile(RangeReader(Opened(self.version, self.read_at)), "r")

    @contextlib.contextmanager
    def reading(self) -> Iterator[None]:
        """Raises if the file changed since it was opened. Keep it short: a process that wants to write may wait."""
        with local.lease(self._file.fileno()) if self._map is not None else contextlib.nullcontext():
            self._check_unchanged()
            yield
            self._check_unchanged()

    def drop_pages(self) -> None:
        """Or all that was read of a mapped file would count as the process's memory."""
        if self._map is not None:
            self._map.madvise(mmap.MADV_DONTNEED)

    def _check_unchanged(self) -> None:
        if self.is_remote:  # asking takes a request, so it waits until the end
            return
        status = os.fstat(self._file.fileno())
        if (status.st_size, status.st_mtime_ns) != (self.version.size, self.version.modified_ns):
            raise OSError("it changed while it was being read")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, exception: BaseException | None, traceback: TracebackType | None) -> None:
        self._file.close()
        if self.is_remote and not exception and self._ranges.requests > 1 and version_of(self.path) != self.version:
            raise OSError("it changed while it was being read")


def read_whole(path: str) -> bytes | None:
    """None if there is no such file."""
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        version, fetch = _store(path).open(path)
        return fetch(0, version.size)
    return None


def create_file(path: str) -> pa.NativeFile:
    return _store(path).create_file(path)


def write_whole(path: str, data: bytes) -> None:
    with create_file(path) as file:
        file.write(data)


def create_folder(path: str) -> None:
    _store(path).create_folder(path)


def move(source: str, target: str) -> None:
    """Within one store. An object store moves only files."""
    if paths.split_root(source)[0] != paths.split_root(target)[0]:
        raise OSError(f"{source} and {target} are in different stores")
    _store(source, follow=False).move(source, checked(target, follow=False))


def remove_file(path: str) -> None:
    """If it is there. A link is not followed."""
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        _store(path, follow=False).remove_file(path)


def remove_folder(path: str) -> None:
    """Removes it with all it holds. Links are not followed."""
    _store(path).remove_folder(path)


def remove_if_empty(folder: str) -> None:
    with contextlib.suppress(OSError):
        _store(folder, follow=False).remove_if_empty(folder)


def reason(failure: Exception) -> str:
    """A failure in a few words."""
    code = getattr(failure, "errno", None)
    return os.strerror(code) if code else str(failure).strip().rstrip(".")
