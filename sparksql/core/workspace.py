"""What the RDD API needs of its workers, wherever they are: a private folder, and the blocks and files in it."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator

from sparksql.core.transport import FolderTransport, Transport
from sparksql.errors import error

ADDED_FILES = "files"  # within the folder
_HERE = os.path.dirname(os.path.abspath(__file__))


class _Janitor:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._watched: set[int | str] = set()
        self._process: subprocess.Popen[bytes] | None = None

    def tell(self, is_watched: bool, thing: int | str) -> None:
        with self._lock:
            (self._watched.add if is_watched else self._watched.discard)(thing)
            if self._process is not None and self._process.poll() is None:
                self._write([(is_watched, thing)])
                return
            command = [sys.executable, "-I", "-S", os.path.join(_HERE, "janitor.py"), str(os.getpid())]
            self._process = subprocess.Popen(
                command, bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, start_new_session=True
            )
            self._write([(True, each) for each in self._watched])

    def stop(self) -> None:
        with self._lock:
            if self._process is not None:
                self._write([(False, None)])
                self._process.communicate()
                self._process = None

    def _write(self, lines: list[tuple[bool, int | str | None]]) -> None:
        assert self._process is not None and self._process.stdin is not None
        with contextlib.suppress(BrokenPipeError):
            self._process.stdin.write("".join(json.dumps(line) + "\n" for line in lines).encode())


class Workspace:
    def __init__(self, parent_folder: str) -> None:
        try:
            self.folder = os.path.abspath(tempfile.mkdtemp(prefix="sparksql-", dir=parent_folder))
        except OSError as failure:
            raise error("LOCAL_DIR_NOT_USABLE", path=parent_folder, cause=failure.strerror) from None
        self.janitor = _Janitor()
        self.janitor.tell(True, self.folder)
        self.transport: Transport = FolderTransport(self.folder)
        self.broadcasts: Transport = self.transport
        self.added_files: tuple[str, ...] = ()

    def drop(self, shared_id: int) -> None:
        """Frees a cached RDD or a broadcast value in every worker. The garbage collector may call it."""
        raise NotImplementedError

    @contextlib.contextmanager
    def removed_if_killed(self, folder: str) -> Iterator[None]:
        self.janitor.tell(True, folder)
        try:
            yield
        finally:
            self.janitor.tell(False, folder)

    def stop(self) -> None:
        self.janitor.stop()
        shutil.rmtree(self.folder, ignore_errors=True)
