"""Listings that show a table wholly before or wholly after any commit."""

from __future__ import annotations

import contextlib
import os
import stat
from collections.abc import Callable
from typing import TypeVar

from sparksql.storage import access, files, globs, journal, paths
from sparksql.storage.files import Entry

T = TypeVar("T")

_MOST_ATTEMPTS = 20
_MOST_ENTRIES_AT_ONCE = 300


def governing_folders(path: str) -> list[str]:
    """The path, and the folders above it for as long as it is a partition folder. Their journals speak for it."""
    found = [path]
    while "=" in os.path.basename(found[-1]) and _can_govern(above := paths.parent(found[-1])):
        found.append(above)
    return found


def _can_govern(folder: str) -> bool:
    """Not if it is closed to this user, or a folder such as /tmp, where anybody could leave a journal."""
    if not access.allows(folder):
        return False
    try:
        if not paths.is_remote(folder):
            return not os.stat(folder).st_mode & stat.S_ISVTX
        _marker(folder)
    except (PermissionError, FileNotFoundError, NotADirectoryError):
        return False
    return True


class Snapshot:
    """Its listings leave out the files that a journal hides. They fit together for as long as it `is_current`."""

    def __init__(self) -> None:
        self._states: dict[str, tuple[object, journal.Record | None]] = {}
        self._inodes: dict[str, int] = {}  # of local folders, which a swap changes
        self._hidden: set[str] = set()

    def watch(self, path: str) -> None:
        """Comes before the listings of what lies in `path`."""
        for folder in [] if path in self._states else governing_folders(path):
            self._watch_one(folder)

    def _watch_one(self, folder: str) -> None:
        if folder not in self._states:
            _, record = self._states[folder] = _marker(folder), journal.read(folder)
            if record:
                self._hidden.update(os.path.join(folder, name) for name in journal.checked(folder, record).hidden)

    @property
    def folders_with_journals(self) -> list[str]:
        return sorted(folder for folder, (_, record) in self._states.items() if record)

    def expand(self, pattern: str) -> list[Entry]:
        """What a glob matches. A file that is named in full is taken as it is."""
        if (folder := globs.fixed_folder(pattern)) != pattern and access.allows(folder):
            self.watch(folder)
        found = globs.expand(pattern, self.list_folder)
        if folder == pattern and found and found[0].is_folder:
            self.watch(folder)
        return found

    def list_folder(self, path: str) -> list[Entry]:
        if not paths.is_remote(access.checked(path)):
            self._inodes.setdefault(path, os.stat(path).st_ino)
        entries = files.list_folder(path)
        if path not in self._states:
            # It may be the target of a write too. That matters unless one request lists all that it holds.
            is_deep = len(entries) > _MOST_ENTRIES_AT_ONCE or any(entry.is_folder for entry in entries)
            names = {entry.name for entry in entries}
            if journal.JOURNAL in names or (is_deep and journal.SUCCESS_MARKER in names):
                self._watch_one(path)
                entries = files.list_folder(path)
            elif is_deep:
                self._states[path] = None, None
        return [entry for entry in entries if entry.path not in self._hidden] if self._hidden else entries

    def is_current(self) -> bool:
        def is_same(folder: str) -> bool:
            record = journal.read(folder)  # first, since a commit renews the marker before it removes the journal
            return (_marker(folder), record) == self._states[folder]

        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            is_swapped = any(os.stat(path).st_ino != inode for path, inode in self._inodes.copy().items())
            return not is_swapped and all(files.for_each(is_same, list(self._states)))
        return False


def _marker(folder: str) -> object:
    return files.version_if_any(os.path.join(folder, journal.SUCCESS_MARKER))


def until_whole(look: Callable[[], T], is_current: Callable[[], bool], start_again: Callable[[], None]) -> T:
    """Looks again while commits come in between. A failure counts only if none did."""
    for attempt in range(_MOST_ATTEMPTS):
        try:
            if attempt:
                start_again()
            result = look()
        except Exception:
            if is_current():
                raise
        else:
            if is_current():
                return result
    raise OSError(f"it was written to during each of {_MOST_ATTEMPTS} attempts to list it")


def whole(look: Callable[[Snapshot], T]) -> T:
    snapshots = [Snapshot()]
    return until_whole(
        lambda: look(snapshots[-1]), lambda: snapshots[-1].is_current(), lambda: snapshots.append(Snapshot())
    )
