"""Commits where folders cannot be swapped. A file in the target says which of its data files do not count.

While the new files are moved in, they do not count. One write of the journal then commits, and the old ones do not
count. Either way, whoever holds the lock next has only to remove the files that do not count, and then the journal.
"""

from __future__ import annotations

import contextlib
import json
import os
import uuid
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from sparksql.errors import error
from sparksql.storage import files, local, paths
from sparksql.storage.locks import Claim

JOURNAL = paths.RESERVED_PREFIX + "journal"
SUCCESS_MARKER = "_SUCCESS"

_VERSION = 1
_READ_ATTEMPTS = 3


class Record(NamedTuple):
    """Its paths are relative to the journal's folder."""

    id: str
    committed: bool
    added: Sequence[str]
    removed: Sequence[str]

    @property
    def hidden(self) -> Sequence[str]:
        return self.removed if self.committed else self.added


def read(folder: str) -> Record | None:
    path = os.path.join(folder, JOURNAL)
    for _ in range(_READ_ATTEMPTS - 1):  # a store may give the size of one journal and then the bytes of the next
        with contextlib.suppress(OSError):
            return _parsed(files.read_whole(path), path)
    return _parsed(files.read_whole(path), path)


def _parsed(data: bytes | None, path: str) -> Record | None:
    if data is None:
        return None
    try:
        fields = json.loads(data)
        if fields.pop("version") != _VERSION:
            raise OSError(f"a later release of sparksql wrote {path}")
        record = Record(**fields)
        is_typed = list(map(type, record)) == [str, bool, list, list]
        if is_typed and all({"", ".", ".."}.isdisjoint(name.split("/")) for name in (*record.added, *record.removed)):
            return record
    except (ValueError, TypeError, KeyError, AttributeError):
        pass
    raise OSError(f"{path} is damaged")


def _put(path: str, data: bytes, scratch: str) -> None:
    """No reader sees a part of it."""
    if not files.has_folders(path):
        files.write_whole(path, data)
        return
    draft = os.path.join(scratch, uuid.uuid4().hex)
    files.write_whole(draft, data)
    if data and not paths.is_remote(draft):
        local.flush(draft)
    files.move(draft, path)


def _write(folder: str, record: Record, scratch: str) -> None:
    _put(os.path.join(folder, JOURNAL), json.dumps({"version": _VERSION, **record._asdict()}).encode(), scratch)


def mark_success(folder: str, scratch: str) -> None:
    """Readers notice a commit by the marker. An object store's clock is too coarse, so there its content differs."""
    content = b"" if files.has_folders(folder) else uuid.uuid4().hex.encode()
    _put(os.path.join(folder, SUCCESS_MARKER), content, scratch)


def commit(folder: str, added: Mapping[str, str], removed: Sequence[str], claim: Claim, scratch: str) -> None:
    """`added` has the staged file for each new name."""
    record = Record(uuid.uuid4().hex, False, list(added), removed)
    destinations = {staged: os.path.join(folder, name) for name, staged in added.items()}
    _check_links(folder, [*added, *removed])
    try:
        _write(folder, record, scratch)
        if files.has_folders(folder):
            files.for_each(files.create_folder, sorted(set(map(os.path.dirname, destinations.values()))))
        files.for_each(lambda staged: files.move(staged, destinations[staged]), list(destinations))
        claim.check()
    except BaseException:
        _finish_or_warn(folder, record, scratch)
        raise
    record = record._replace(committed=True)
    try:
        _write(folder, record, scratch)
        claim.check()
    except OSError as failure:
        _settle(folder, record, claim, scratch, failure)
    else:
        _finish_or_warn(folder, record, scratch)


def _settle(folder: str, record: Record, claim: Claim, scratch: str, failure: OSError) -> None:
    """A request that fails may still have been carried out."""
    try:
        claim.check()
        stored = read(folder)
    except OSError:
        raise error("WRITE_OUTCOME_UNKNOWN", path=folder, cause=files.reason(failure)) from None
    _finish_or_warn(folder, record._replace(committed=stored == record), scratch)
    if stored != record:
        raise failure


def _finish_or_warn(folder: str, record: Record, scratch: str) -> None:
    try:
        _finish(folder, record, scratch)
    except OSError as failure:  # the outcome stands
        warnings.warn(f"The next write to {folder} will tidy it up: {files.reason(failure)}.", stacklevel=1)


def repair(folder: str, scratch: str) -> None:
    """Finishes or undoes the commit of a writer that died. The caller holds the claim."""
    if record := read(folder):
        _finish(folder, checked(folder, record), scratch)


def checked(folder: str, record: Record) -> Record:
    """A writer that lost its claim may have committed after another took its files out again. That is void."""
    is_void = record.committed and record.removed and not _all_exist(folder, record.added)
    return record._replace(committed=False) if is_void and _all_exist(folder, record.removed) else record


def _all_exist(folder: str, names: Iterable[str]) -> bool:
    return all(files.for_each(files.entry_at, [os.path.join(folder, name) for name in names]))


def _finish(folder: str, record: Record, scratch: str) -> None:
    doomed = [os.path.join(folder, name) for name in record.hidden]
    parents = {os.path.dirname(name) for name in record.hidden}
    _check_links(folder, record.hidden)
    files.for_each(files.remove_file, doomed)
    parents -= {os.path.dirname(name) for name in record.added if record.committed}
    while parents := parents - {""}:
        files.for_each(files.remove_if_empty, [os.path.join(folder, name) for name in sorted(parents, reverse=True)])
        parents = set(map(os.path.dirname, parents))
    if record.committed:
        mark_success(folder, scratch)
    stored = read(folder)
    if stored and stored.id == record.id:
        files.remove_file(os.path.join(folder, JOURNAL))


def _check_links(folder: str, names: Iterable[str]) -> None:
    """A journal comes with its folder, so it is not trusted to remove anything elsewhere."""
    for name in () if paths.is_remote(folder) else set(map(os.path.dirname, names)):
        if paths.real(path := os.path.join(folder, name)) != path.rstrip("/"):
            raise OSError(f"{path} lies behind a link")
