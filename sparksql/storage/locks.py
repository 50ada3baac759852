"""One commit at a time: by the kernel's locks on a local disk, and by claim files on any store."""

from __future__ import annotations

import contextlib
import contextvars
import fcntl
import os
import random
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import PurePath
from typing import Self

from sparksql.storage import files, paths, writers

CLAIM_PREFIX = paths.RESERVED_PREFIX + "lock-"

_LEASE_SECONDS, _RENEWAL_SECONDS = 120, 15
_PATIENCE_SECONDS = 1800
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.002, 2.0


def _wait_until(attempt: Callable[[], bool], folder: str) -> None:
    deadline, pause = time.monotonic() + _PATIENCE_SECONDS, _FIRST_PAUSE_SECONDS
    while not attempt():
        if time.monotonic() > deadline:
            raise OSError(f"another process has kept {folder} locked for {_PATIENCE_SECONDS // 60} minutes")
        # Two that back off from each other must come again at times that differ by more than an attempt takes.
        time.sleep(random.SystemRandom().uniform(0, pause))
        pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)


@contextlib.contextmanager
def folder_lock(folder: str, exclusive: bool = True) -> Iterator[bool]:
    """Keeps a local folder and those above it from being swapped. Tells whether it exists. A kill frees the lock."""
    with contextlib.ExitStack() as held:
        exists = True
        if not paths.is_remote(folder):
            for above in reversed(PurePath(folder).parents):
                _lock(str(above), fcntl.LOCK_SH, held)
            exists = _lock(folder, fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH, held)
        yield exists


@contextlib.contextmanager
def future_lock(folder: str) -> Iterator[None]:
    """For a private folder that is about to take a locked one's place."""
    with contextlib.ExitStack() as held:
        _lock(folder, fcntl.LOCK_EX, held)
        yield


def _lock(path: str, kind: int, held: contextlib.ExitStack) -> bool:
    exists = True

    def attempt() -> bool:
        nonlocal exists
        with contextlib.ExitStack() as opened:
            try:
                descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
                opened.callback(os.close, descriptor)
                fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
                opened.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)  # a fork may have a copy of the descriptor
                if not os.path.samestat(os.fstat(descriptor), os.stat(path)):
                    return False  # it has been swapped for another
            except BlockingIOError:
                return False
            except OSError as failure:  # also of a system without locks, which cannot swap either
                exists = not isinstance(failure, FileNotFoundError)
                return True
            held.push(opened.pop_all())
            return True

    _wait_until(attempt, path)
    return exists


class Claim:
    """A writer makes its own file and then lists the folder. If it finds no other's, it holds the lock.

    A claim lapses when its process has died, or has not renewed it for two minutes by the store's clock.
    """

    def __init__(self, folder: str) -> None:
        self._folder, self._path = folder, os.path.join(folder, CLAIM_PREFIX + writers.new_id())
        self._renewed = 0.0
        self._variables = contextvars.copy_context()  # a confined user has other settings for a store
        self._is_released = threading.Event()
        self._renewer = threading.Thread(target=self._keep_renewing, name="sparksql-claim", daemon=True)

    def __enter__(self) -> Self:
        try:
            _wait_until(self._attempt, self._folder)
        except BaseException:
            self._withdraw()
            raise
        self._renewer.start()
        return self

    def __exit__(self, *failure: object) -> None:
        self._is_released.set()
        self._renewer.join()
        self._withdraw()

    def check(self) -> None:
        """Raises if another writer may have taken over, as it does from a process that was suspended."""
        if time.time() - self._renewed > _LEASE_SECONDS * 0.75 or not files.entry_at(self._path):
            raise OSError("its lock has lapsed")

    def _withdraw(self) -> None:
        with contextlib.suppress(OSError):  # then it lapses
            files.remove_file(self._path)

    def _renew(self) -> None:
        started = time.time()
        files.write_whole(self._path, b"")
        self._renewed = started

    def _keep_renewing(self) -> None:
        while not self._is_released.wait(_RENEWAL_SECONDS):
            with contextlib.suppress(OSError):
                self._variables.run(self.check)
                self._variables.run(self._renew)

    def _attempt(self) -> bool:
        self._renew()
        claims = {e.path: e for e in files.list_folder(self._folder) if e.name.startswith(CLAIM_PREFIX)}
        own = claims.pop(self._path, None)
        if own is None:
            return False
        for claim in claims.values():
            is_lapsed = own.modified_ns - claim.modified_ns > _LEASE_SECONDS * 10**9
            if not is_lapsed and not writers.has_left(claim.name, CLAIM_PREFIX):
                files.remove_file(self._path)
                return False
            files.remove_file(claim.path)
        return True
