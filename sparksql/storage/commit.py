"""The commit protocol. Tasks write into a hidden staging folder; only a finished write touches its target.

It does so under a lock, in one step on a local disk (see `swap`) and otherwise behind a `journal`. The staging folder
never holds anything that the target needs, so that of a dead writer can simply be removed.
"""

from __future__ import annotations

import contextlib
import enum
import os
import uuid
import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import PurePath
from types import TracebackType
from typing import NamedTuple, Self, TypeAlias

from sparksql.storage import access, files, journal, local, paths, swap, writers
from sparksql.storage.files import Entry
from sparksql.storage.journal import SUCCESS_MARKER
from sparksql.storage.locks import CLAIM_PREFIX, Claim, folder_lock, future_lock
from sparksql.storage.paths import RESERVED_PREFIX, STAGING_PREFIX
from sparksql.storage.snapshot import Snapshot, governing_folders

NameTest: TypeAlias = Callable[[str], bool]


class Placement(enum.Enum):
    """What becomes of the data that the target holds."""

    CREATE = enum.auto()  # there must be none
    ADD = enum.auto()
    REPLACE = enum.auto()
    REPLACE_FOLDERS = enum.auto()  # only in the folders that get new files, and those that `commit` is told of


class StagedFile(NamedTuple):
    path: str
    destination: str  # relative to the target


def stage_file(staging_folder: str, destination: str) -> StagedFile:
    """A new place for a task to write. Files that are not passed to `commit` go with the staging folder."""
    return StagedFile(os.path.join(staging_folder, uuid.uuid4().hex), destination)


def is_taken(path: str) -> bool:
    """Whether anything is there, other than what unfinished writes have made."""
    entry = files.entry_at(path)
    if entry is None or not entry.is_folder:
        return entry is not None
    return not any(each.name.startswith(RESERVED_PREFIX) for each in files.list_folder(path)) or _holds_files(path)


def _holds_files(folder: str) -> bool:
    return any(_files_in(folder, [""], Snapshot()))


def _files_in(target: str, folders: Collection[str], snapshot: Snapshot) -> Iterator[str]:
    """Relative to the target. A link counts as a file, and what belongs to unfinished writes does not count."""
    snapshot.watch(target)

    def is_leaf(entry: Entry) -> bool:
        return not entry.is_folder or os.path.islink(entry.path)

    level = [os.path.join(target, folder).rstrip("/") for folder in folders]
    yield from (os.path.relpath(path, target) for path in level if os.path.islink(path))
    level = [path for path in level if not os.path.islink(path)]
    while level:
        listings = files.for_each(snapshot.list_folder, level)
        entries = [entry for listing in listings for entry in listing if not entry.name.startswith(RESERVED_PREFIX)]
        yield from (entry.path[len(target) + 1 :] for entry in entries if is_leaf(entry))
        level = [entry.path for entry in entries if not is_leaf(entry)]


class Staging:
    """One write to the folder `target`. Leaving the `with` block without a `commit` leaves no trace.

    To CREATE where there is data raises `FileExistsError`, at the start or at the commit.
    """

    def __init__(self, target: str, placement: Placement) -> None:
        self._is_remote, self._placement = paths.is_remote(access.checked(target)), placement
        self._target = target if self._is_remote else paths.real(target)
        if placement is Placement.CREATE and is_taken(self._target):
            raise FileExistsError(self._target)
        existing = files.entry_at(self._target)
        self._home = self._target if self._is_remote else self._local_home(existing is not None)
        if existing and not existing.is_folder and (placement is not Placement.REPLACE or self._home == self._target):
            raise OSError(f"{self._target} is a file, not a folder")
        self._is_new = existing is None
        # New files must be on disk before they replace old ones, or a power cut could take both.
        self.flushes = not (self._is_remote or self._is_new or placement is Placement.ADD)
        self.folder = os.path.join(self._home, STAGING_PREFIX + writers.new_id())

    def _local_home(self, exists: bool) -> str:
        """Beside the target if possible, since only then can the whole of it be swapped."""
        home = os.path.dirname(self._target)
        if exists:
            is_usable = access.allows(home) and os.access(home, os.W_OK) and not os.path.ismount(self._target)
            return home if is_usable else self._target
        while not (entry := files.entry_at(home)):
            home = os.path.dirname(home)
        if not entry.is_folder:
            raise OSError(f"{home} is a file, not a folder")
        return home

    def __enter__(self) -> Self:
        with folder_lock(self._home, exclusive=False):
            files.create_folder(self.folder)
        for folder in {self._home, self._target}:
            with contextlib.suppress(OSError):  # they may be another user's
                _remove_leftovers(folder)
        return self

    def __exit__(self, kind: object, exception: BaseException | None, traceback: TracebackType | None) -> None:
        try:
            _remove_staging(self.folder)
        except OSError as failure:  # the write's own outcome stands
            warnings.warn(f"Could not remove {self.folder}: {files.reason(failure)}.", stacklevel=1)
        if exception is not None and self._is_new and self._is_remote:
            files.remove_if_empty(self._target)

    def commit(self, staged: Sequence[StagedFile], levels: Sequence[NameTest] = ()) -> None:
        """With `levels`, it also replaces each folder whose path passes those tests, one for each name."""
        if self._is_remote:
            self._commit_by_journal({file.destination: file.path for file in staged}, levels)
            return
        new = os.path.join(self.folder, "new")
        for folder in {"", *(os.path.dirname(file.destination) for file in staged)}:
            files.create_folder(os.path.join(new, folder))
        added = {file.destination: os.path.join(new, file.destination) for file in staged}
        for file in staged:
            if self.flushes:
                local.flush(file.path)
            files.move(file.path, added[file.destination])
        while True:
            with folder_lock(self._target) as exists:
                if exists:
                    self._change(new, added, levels)
                if exists or self._create(new):
                    return

    def _create(self, new: str) -> bool:
        """False if another writer came first."""
        marker = os.path.join(new, SUCCESS_MARKER)
        files.write_whole(marker, b"")
        files.create_folder(os.path.dirname(self._target))
        try:
            files.move(new, self._target)
        except OSError:
            if not files.entry_at(self._target):
                raise
            files.remove_file(marker)
            return False
        return True

    def _change(self, new: str, added: dict[str, str], levels: Sequence[NameTest]) -> None:
        if self._placement is Placement.CREATE and is_taken(self._target):
            raise FileExistsError(self._target)
        self._repair(governing_folders(self._target))
        replaced = self._replaced_folders(added, levels)
        if "" in replaced:
            files.write_whole(os.path.join(new, SUCCESS_MARKER), b"")
        takes_a_name = not replaced and any(os.path.lexists(os.path.join(self._target, name)) for name in added)
        with future_lock(new):
            is_published = not takes_a_name and swap.publish(new, self._target, added, replaced)
            if is_published and "" not in replaced:
                with contextlib.suppress(OSError):  # the write stands without it
                    journal.mark_success(self._target, self.folder)
        if not is_published:
            self._commit_by_journal(added, levels)

    def _repair(self, folders: Sequence[str]) -> None:
        for folder, record in zip(folders, files.for_each(journal.read, folders)):
            if record:
                with Claim(folder):
                    journal.repair(folder, self.folder)

    def _replaced_folders(self, added: Collection[str], levels: Sequence[NameTest]) -> set[str]:
        """Those that exist, relative to the target."""
        if self._placement is not Placement.REPLACE_FOLDERS:
            return {""} if self._placement is Placement.REPLACE else set()
        matching = [self._target] if levels else []
        for fits in levels:
            listings = files.for_each(files.list_folder, matching)
            matching = [entry.path for listing in listings for entry in listing if entry.is_folder and fits(entry.name)]
        written = sorted({os.path.join(self._target, os.path.dirname(name)).rstrip("/") for name in added})
        existing = [entry.path for entry in files.for_each(files.entry_at, written) if entry]
        replaced = {path[len(self._target) + 1 :] for path in (*matching, *existing)}
        on_the_way = {str(above) for name in replaced for above in PurePath(name).parents[:-1]}
        self._repair([os.path.join(self._target, name) for name in sorted(on_the_way)])
        return replaced

    def _commit_by_journal(self, added: dict[str, str], levels: Sequence[NameTest]) -> None:
        if os.path.isfile(self._target):
            raise OSError(f"{self._target} is a file, not a folder")
        with contextlib.ExitStack() as held:
            # A write to a table and one to its partition must take turns too.
            for above in governing_folders(self._target)[:0:-1]:
                with contextlib.suppress(PermissionError):
                    held.enter_context(Claim(above))
                    journal.repair(above, self.folder)
            claim = held.enter_context(Claim(self._target))
            journal.repair(self._target, self.folder)
            if self._placement is Placement.CREATE and _holds_files(self._target):
                raise FileExistsError(self._target)
            removed = self._old_files(self._replaced_folders(added, levels))
            journal.commit(self._target, self._beside_old_files(added), removed, claim, self.folder)

    def _old_files(self, folders: Collection[str]) -> list[str]:
        """An unfinished commit within them is settled first, or its journal would outlive the files that it names."""
        snapshot = Snapshot()
        found = sorted(set(_files_in(self._target, folders, snapshot)) - {SUCCESS_MARKER}) if folders else []
        inner = [folder for folder in snapshot.folders_with_journals if folder.startswith(self._target + "/")]
        self._repair(inner)
        return self._old_files(folders) if inner and not any(map(journal.read, inner)) else found

    def _beside_old_files(self, added: dict[str, str]) -> dict[str, str]:
        """Old and new files lie side by side for a while, so no new one may take an old one's place."""
        mark = uuid.uuid4().hex[:8]
        destinations = [os.path.join(self._target, name) for name in added]
        named = {}
        for (name, staged), other in zip(added.items(), files.for_each(files.entry_at, destinations)):
            folder, base = os.path.split(name)
            named[os.path.join(folder, f"{mark}-{base}") if other else name] = staged
        return named


def _remove_staging(folder: str) -> None:
    if files.has_folders(folder):
        # Under another name, it gets no more files from tasks that have yet to notice that they were cancelled.
        renamed = os.path.join(paths.parent(folder), STAGING_PREFIX + writers.new_id())
        files.move(folder, renamed)
        folder = renamed
    files.remove_folder(folder)


def _remove_leftovers(folder: str) -> None:
    """Of dead writers. A journal waits for the commit, which has the lock."""
    names = [entry.name for entry in files.list_folder(folder)] if paths.is_remote(folder) else os.listdir(folder)
    for name in names:
        if writers.has_left(name, STAGING_PREFIX):
            _remove_staging(os.path.join(folder, name))
        elif writers.has_left(name, CLAIM_PREFIX):
            files.remove_file(os.path.join(folder, name))
