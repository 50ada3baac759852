"""The commit protocol. Tasks write into a hidden staging folder; only a finished write touches its target."""

from __future__ import annotations

import contextlib
import enum
import os
import shutil
import uuid
import warnings
from collections.abc import Callable, Sequence
from types import TracebackType
from typing import NamedTuple, Self

from sparksql.errors import error
from sparksql.storage import access, files, local
from sparksql.storage.paths import STAGING_PREFIX

SUCCESS_MARKER = "_SUCCESS"


class Placement(enum.Enum):
    """What becomes of the data that the target holds."""

    CREATE = enum.auto()  # there must be none
    ADD = enum.auto()
    REPLACE = enum.auto()
    REPLACE_FOLDERS = enum.auto()  # only in the folders that get new files


class StagedFile(NamedTuple):
    path: str
    destination: str  # relative to the target


def stage_file(staging_folder: str, destination: str) -> StagedFile:
    """A new place for a task to write. Files that are not passed to `commit` go with the staging folder."""
    return StagedFile(os.path.join(staging_folder, uuid.uuid4().hex), destination)


class Staging:
    """One write to the folder `target`. Leaving the `with` block without a `commit` leaves no trace."""

    def __init__(self, target: str, placement: Placement) -> None:
        self._target, self._placement = os.path.realpath(access.checked(target)), placement
        self._undo: list[Callable[[], None]] = []
        home = self._target
        if placement is Placement.REPLACE and self._can_be_swapped():
            home = os.path.dirname(home)
        while not (entry := files.entry_at(home)):
            home = os.path.dirname(home)
        if not entry.is_folder:
            raise OSError(f"{home} is a file, not a folder")
        self._is_inside_target = home == self._target
        self.folder = os.path.join(home, STAGING_PREFIX + uuid.uuid4().hex)

    def _can_be_swapped(self) -> bool:
        """If not, its contents are swapped instead."""
        in_use = os.path.ismount(self._target) or (os.path.exists(self._target) and os.path.samefile(self._target, "."))
        parent = os.path.dirname(self._target)
        return not in_use and access.allows(parent) and os.access(parent, os.W_OK)

    def __enter__(self) -> Self:
        files.create_folder(self.folder)
        return self

    def __exit__(self, kind: object, exception: BaseException | None, traceback: TracebackType | None) -> None:
        try:
            while self._undo:
                self._undo.pop()()
        except OSError as failure:
            # The staging folder may now hold the only copy of the old data, so it stays.
            raise error(
                "FAILED_RESTORE_PATH", path=self._target, staging=self.folder, cause=files.reason(failure)
            ) from exception
        # Under another name, it gets no more files from tasks that have yet to notice that they were cancelled.
        leftovers = self.folder + "-done"
        try:
            files.move(self.folder, leftovers)
            files.remove_folder(leftovers)
        except OSError as failure:  # the write's own outcome stands
            warnings.warn(f"Could not remove {leftovers}: {files.reason(failure)}.", stacklevel=1)

    def commit(self, staged: Sequence[StagedFile]) -> None:
        new = os.path.join(self.folder, "new")
        folders = {os.path.dirname(file.destination) for file in staged}
        for folder in {"", *folders}:
            files.create_folder(os.path.join(new, folder))
        existing = files.entry_at(self._target)
        for file in staged:
            if existing and self._placement is not Placement.ADD:
                local.flush(file.path)  # or a power cut could take both the old data and the new
            files.move(file.path, os.path.join(new, file.destination))
        files.create_file(os.path.join(new, SUCCESS_MARKER)).close()

        if existing is None:
            self._create_parents(self._target)
        if self._placement is Placement.CREATE:
            if existing or not self._move_unless_taken(new, self._target):
                raise FileExistsError(self._target)
        elif self._placement is not Placement.REPLACE:
            replaced = folders if self._placement is Placement.REPLACE_FOLDERS else set()
            self._merge(new, self._target, {os.path.join(self._target, folder) for folder in replaced})
        elif self._is_inside_target:
            for entry in files.list_folder(self._target):
                if entry.path != self.folder:
                    self._set_aside(entry.path)
            self._merge(new, self._target, set())
        else:
            self._replace(new, self._target)
        self._undo.clear()

    def _create_parents(self, path: str) -> None:
        parent = os.path.dirname(path)
        if not files.entry_at(parent):
            self._create_parents(parent)
            files.create_folder(parent)
            self._undo.append(lambda: _remove_if_empty(parent))

    def _merge(self, source: str, target: str, replaced: set[str]) -> None:
        if target in replaced:
            self._replace(source, target)
        elif not self._move_unless_taken(source, target):
            # The marker comes last, so that whoever waits for it finds all the files.
            for entry in sorted(files.list_folder(source), key=lambda entry: entry.name == SUCCESS_MARKER):
                destination = os.path.join(target, entry.name)
                if entry.is_folder:
                    self._merge(entry.path, destination, replaced)
                elif entry.name == SUCCESS_MARKER:
                    self._move_unless_taken(entry.path, destination)
                else:
                    self._move(entry.path, destination)

    def _replace(self, source: str, target: str) -> None:
        if self._move_unless_taken(source, target):
            return
        if os.path.isdir(target):
            shutil.copymode(target, source)  # a private folder stays private
        new_inode = files.version_of(source).inode

        def swap_back() -> None:
            if files.entry_at(target) and files.version_of(target).inode == new_inode:
                local.exchange(source, target)

        self._undo.append(swap_back)
        if not local.exchange(source, target):
            self._set_aside(target)
            self._move(source, target)

    def _set_aside(self, path: str) -> None:
        self._move(path, os.path.join(self.folder, f"old-{len(self._undo)}-{os.path.basename(path)[:100]}"))

    def _move_unless_taken(self, source: str, target: str) -> bool:
        if files.entry_at(target):
            return False
        try:
            self._move(source, target)
        except OSError:
            if not files.entry_at(target):  # otherwise another writer has just made it
                raise
            self._undo.pop()
            return False
        return True

    def _move(self, source: str, target: str) -> None:
        def move_back() -> None:
            if not os.path.lexists(source):
                files.move(target, source)

        self._undo.append(move_back)  # first, since Ctrl-C may come between the two
        files.move(source, target)


def _remove_if_empty(folder: str) -> None:
    with contextlib.suppress(OSError):
        os.rmdir(folder)
