"""Where a stream has got to. `offsets/N` fixes batch N before it runs, and `commits/N` says that it is done.

A batch that was fixed and not done runs again, on the same input and state. docs/streaming.md has the format.
"""

from __future__ import annotations

import contextlib
import fcntl
import itertools
import os
import uuid
from collections.abc import Sequence
from typing import Any, NamedTuple

from sparksql.errors import error
from sparksql.sql.streaming.records import Log, damaged, read_record, write_record
from sparksql.storage import files, paths


class Batch(NamedTuple):
    """All that decides a batch's result. Times are milliseconds since 1970."""

    number: int
    started: int
    starts: Sequence[Any]  # an offset for each source, or None before its first rows
    ends: Sequence[Any]
    watermark: int | None  # state at or before it is complete
    late_until: int | None  # the previous batch's watermark: rows at or before it are dropped


class Commit(NamedTuple):
    watermark: int | None  # for the next batch
    watermarks: Sequence[int | None]  # of each `withWatermark`
    states: Sequence[Any]


class Identity(NamedTuple):
    """What may not change between two runs on one checkpoint."""

    sources: list[str]
    stateful_steps: list[str]
    destination: str | None


class Checkpoint:
    """Opening it checks it and changes nothing in it, unless it is new."""

    def __init__(self, folder: str, identity: Identity) -> None:
        self.folder = folder
        self._offsets, self._commits = self.log("offsets"), self.log("commits")
        with contextlib.ExitStack() as held:
            files.create_folder(folder)
            self._lock(held)
            self.id = self._checked_id(identity)
            self.last, self.commit, self.unfinished = self._position()
            self._held = held.pop_all()

    def log(self, *names: object) -> Log:
        return Log(os.path.join(self.folder, *map(str, names)))

    def _lock(self, held: contextlib.ExitStack) -> None:
        """A kill frees it. Where there are no locks, `begin` notices a rival."""
        if paths.is_remote(self.folder):
            return
        descriptor = os.open(os.path.join(self.folder, ".lock"), os.O_RDWR | os.O_CREAT, 0o666)
        held.callback(os.close, descriptor)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise error("CONCURRENT_STREAM_LOG_UPDATE", path=self.folder) from None
        except OSError:
            return
        held.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)  # a fork may have a copy of the descriptor

    def _checked_id(self, identity: Identity) -> str:
        path = os.path.join(self.folder, "metadata")
        if not files.entry_at(path) and not self._offsets.numbers() and not self._commits.numbers():
            write_record(path, {"id": str(uuid.uuid4()), **identity._asdict()})
        known = read_record(path)
        pairs = [
            *(("source", *pair) for pair in itertools.zip_longest(known["sources"], identity.sources)),
            *(("step", *pair) for pair in itertools.zip_longest(known["stateful_steps"], identity.stateful_steps)),
        ]
        if known["destination"] and identity.destination:
            pairs.append(("destination", known["destination"], identity.destination))
        for what, old, new in pairs:
            if old != new:
                problem = f"where it has the {what} {old or '(none)'}, the query has {new or 'none'}"
                raise error("STREAMING_CHECKPOINT_MISMATCH", path=self.folder, problem=problem)
        return known["id"]

    def _position(self) -> tuple[Batch | None, Commit | None, Batch | None]:
        fixed, done = max(self._offsets.numbers(), default=-1), max(self._commits.numbers(), default=-1)
        if fixed > done + 1:
            raise damaged(self._commits.path(fixed - 1), "is missing")
        unfinished = Batch(**self._offsets.read(fixed)) if fixed > done else None
        if done < 0:
            return None, None, unfinished
        return Batch(**self._offsets.read(done)), Commit(**self._commits.read(done)), unfinished

    def begin(self, batch: Batch) -> None:
        if self._offsets.has(batch.number) or (batch.number and not self._offsets.has(batch.number - 1)):
            raise error("CONCURRENT_STREAM_LOG_UPDATE", path=self.folder)
        self._offsets.write(batch.number, batch._asdict())

    def finish(self, batch: Batch, commit: Commit) -> None:
        """The batch before stays, so that removing a damaged last commit makes its batch run again."""
        self._commits.write(batch.number, commit._asdict())
        self.last, self.commit, self.unfinished = batch, commit, None
        self._commits.drop_before(batch.number - 1)
        self._offsets.drop_before(batch.number - 1)

    def close(self) -> None:
        self._held.close()
