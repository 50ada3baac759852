"""HDFS, through a client that needs no JVM."""

from __future__ import annotations

import contextlib
import io
import os
from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow as pa

from sparksql.errors import error
from sparksql.storage.store import Entry, Opened, Version

_FOLDER_MODE = 0o755
_WRITE_BYTES = 1 << 20


@contextlib.contextmanager
def _asking() -> Iterator[None]:
    """The client reports most failures as a `RuntimeError`, with the server's Java stack."""
    try:
        yield
    except (RuntimeError, OSError) as failure:
        is_missing = isinstance(failure, FileNotFoundError) or "FileNotFoundException" in str(failure)
        if is_missing:
            raise FileNotFoundError("there is no such file or folder") from None
        raise (PermissionError if "AccessControlException" in str(failure) else OSError)(
            str(failure).partition("\n\tat ")[0]
        ) from None


class _Upload(io.RawIOBase):
    def __init__(self, writer: Any) -> None:
        self._writer, self._size = writer, 0

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        with _asking():
            count = self._writer.write(bytes(data))
        self._size += count
        return count

    def tell(self) -> int:
        return self._size

    def close(self) -> None:
        if not self.closed:
            super().close()
            with _asking():
                self._writer.close()


class HdfsStore:
    has_folders = True

    def __init__(self, root: str, settings: Mapping[str, str]) -> None:
        try:
            import hdfs_native
        except ImportError:
            raise error("PACKAGE_NOT_INSTALLED", what=root, extra="hdfs") from None
        with _asking():
            self._root, self._client = root, hdfs_native.Client(root, dict(settings))
        self._overwriting = hdfs_native.WriteOptions(overwrite=True, create_parent=False)

    def _inner(self, path: str) -> str:
        return path[len(self._root) :] or "/"

    def _entry(self, status: Any) -> Entry:
        path = self._root + status.path.rstrip("/")
        if status.isdir:
            return Entry(path, os.path.basename(path), True, 0, 0)
        return Entry(path, os.path.basename(path), False, status.length, status.modification_time * 10**6)

    def entry_at(self, path: str) -> Entry | None:
        with contextlib.suppress(FileNotFoundError), _asking():
            return self._entry(self._client.get_file_info(self._inner(path)))
        return None

    def list_folder(self, path: str, recursive: bool) -> list[Entry]:
        with _asking():
            return list(map(self._entry, self._client.list_status(self._inner(path), recursive)))

    def version_of(self, path: str) -> Version:
        with _asking():
            entry = self._entry(self._client.get_file_info(self._inner(path)))
        return Version(entry.size, entry.modified_ns, entry.modified_ns, 0)

    def open(self, path: str) -> Opened:
        version = self.version_of(path)
        with _asking():
            reader = self._client.read(self._inner(path))

        def fetch(offset: int, size: int) -> bytes:
            with _asking():
                return reader.read_range(offset, size)

        return Opened(version, fetch)

    def create_file(self, path: str) -> pa.NativeFile:
        with _asking():
            upload = _Upload(self._client.create(self._inner(path), self._overwriting))
        return pa.PythonFile(io.BufferedWriter(upload, _WRITE_BYTES), "w")

    def create_folder(self, path: str) -> None:
        with _asking():
            self._client.mkdirs(self._inner(path), _FOLDER_MODE, True)

    def move(self, source: str, target: str) -> None:
        with _asking():
            self._client.rename(self._inner(source), self._inner(target), True)

    def remove_file(self, path: str) -> None:
        with _asking():
            self._client.delete(self._inner(path), False)

    def remove_folder(self, path: str) -> None:
        with _asking():
            self._client.delete(self._inner(path), True)

    remove_if_empty = remove_file
