"""What the gate needs of a file system, and how Arrow's provide it. A store takes whole paths, with their scheme."""

from __future__ import annotations

import contextlib
import datetime
import hashlib
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol

import pyarrow as pa
from pyarrow import fs

_LARGEST_COPY = 5 << 30  # that S3 makes in one request
_COPY_CHUNK_BYTES = 16 << 20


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


def local_version(status: os.stat_result) -> Version:
    return Version(status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)


class Opened(NamedTuple):
    version: Version
    fetch: Callable[[int, int], bytes]  # takes an offset and a size, and makes one request


class Store(Protocol):
    has_folders: bool  # if not, a file appears whole when it is closed, and a move is a copy

    def entry_at(self, path: str) -> Entry | None: ...

    def list_folder(self, path: str, recursive: bool) -> list[Entry]: ...

    def open(self, path: str) -> Opened: ...

    def version_of(self, path: str) -> Version: ...

    def create_file(self, path: str) -> pa.NativeFile: ...

    def create_folder(self, path: str) -> None: ...

    def move(self, source: str, target: str) -> None: ...

    def remove_file(self, path: str) -> None: ...

    def remove_folder(self, path: str) -> None: ...

    def remove_if_empty(self, path: str) -> None: ...


class ArrowStore:
    """Arrow knows the folder `root` as `inner_root`."""

    has_folders = False

    def __init__(
        self, system: fs.FileSystem, root: str, inner_root: str, secrets: Sequence[str] = (), refusal: str = ""
    ) -> None:
        self._system, self._root, self._inner_root = system, root, inner_root
        self._secrets, self._refusal_to_write = secrets, refusal

    def _inner(self, path: str) -> str:
        return self._inner_root + path[len(self._root) :]

    def _entry(self, info: fs.FileInfo) -> Entry:
        path = self._root + info.path[len(self._inner_root) :]
        if info.type == fs.FileType.Directory:
            return Entry(path, info.base_name, True, 0, 0)
        return Entry(path, info.base_name, False, info.size or 0, info.mtime_ns or 0)

    @contextlib.contextmanager
    def _asking(self) -> Iterator[None]:
        """A server's complaint may quote a key."""
        try:
            yield
        except (OSError, pa.ArrowInvalid) as failure:
            text = str(failure).partition(" To create buckets")[0]  # advice for those who call Arrow
            for secret in self._secrets:
                text = text.replace(secret, "*****")
            if "ACCESS_DENIED" in text:
                raise PermissionError(text) from None
            if isinstance(failure, OSError) and text == str(failure):
                raise
            raise (FileNotFoundError if isinstance(failure, FileNotFoundError) else OSError)(text) from None

    def entry_at(self, path: str) -> Entry | None:
        with self._asking():
            info = self._system.get_file_info(self._inner(path))
        return None if info.type == fs.FileType.NotFound else self._entry(info)

    def list_folder(self, path: str, recursive: bool) -> list[Entry]:
        with self._asking():
            infos = self._system.get_file_info(fs.FileSelector(self._inner(path), recursive=recursive))
        return list(map(self._entry, infos))

    def open(self, path: str) -> Opened:
        with self._asking():
            file = self._system.open_input_file(self._inner(path))
            size, facts = file.size(), file.metadata()

        def fetch(offset: int, count: int) -> bytes:
            with self._asking():
                return file.read_at(count, offset)

        # The tag changes with the content, so the version needs no clock.
        tag = hashlib.sha256(facts.get("ETag") or facts.get("generation") or b"").digest()[:8]
        modified_ns = 0
        with contextlib.suppress(ValueError):
            text = (facts.get("Last-Modified") or facts.get("updated") or b"").decode()
            modified_ns = int(datetime.datetime.fromisoformat(text).timestamp()) * 10**9
        return Opened(Version(size, modified_ns, modified_ns, int.from_bytes(tag)), fetch)

    def version_of(self, path: str) -> Version:
        return self.open(path).version

    def create_file(self, path: str) -> pa.NativeFile:
        if self._refusal_to_write:
            raise OSError(self._refusal_to_write)
        with self._asking():
            return self._system.open_output_stream(self._inner(path), compression=None)

    def create_folder(self, path: str) -> None:
        with self._asking():
            self._system.create_dir(self._inner(path))

    def move(self, source: str, target: str) -> None:
        with self._asking(), self._system.open_input_file(self._inner(source)) as file:
            if file.size() <= _LARGEST_COPY:
                self._system.copy_file(self._inner(source), self._inner(target))
            else:
                with self.create_file(target) as copy:
                    shutil.copyfileobj(file, copy, _COPY_CHUNK_BYTES)
        self.remove_file(source)

    def remove_file(self, path: str) -> None:
        with self._asking():
            self._system.delete_file(self._inner(path))

    def remove_folder(self, path: str) -> None:
        with self._asking():
            self._system.delete_dir(self._inner(path))

    def remove_if_empty(self, path: str) -> None:
        if path != self._root and not self.list_folder(path, recursive=False):
            self.remove_folder(path)


class LocalStore(ArrowStore):
    has_folders = True

    def __init__(self) -> None:
        super().__init__(fs.LocalFileSystem(), "", "")

    def version_of(self, path: str) -> Version:
        return local_version(os.stat(path))

    def move(self, source: str, target: str) -> None:
        os.replace(source, target)

    def remove_file(self, path: str) -> None:
        os.unlink(path)

    def remove_if_empty(self, path: str) -> None:
        os.rmdir(path)
