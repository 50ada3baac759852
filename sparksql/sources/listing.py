"""The files under some paths, and the partition folders that they lie in.

A folder is listed when a query first needs it, and the listing is kept: like Spark's, a DataFrame does not see files
that come later. But what it lists always fits together, so it starts again after a commit by another process.
"""

from __future__ import annotations

import contextlib
import datetime
import math
import os
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from sparksql.columnar.zones import zone_named
from sparksql.errors import PySparkException, error
from sparksql.settings import files as file_settings
from sparksql.settings import language
from sparksql.settings.base import BOOLEAN, Kind
from sparksql.sources.options import Options
from sparksql.sources.partitions import split_folder, unescaped
from sparksql.sources.stream_log import OWN_STREAM_PREFIX, SPARK_STREAM_LOG, committed_names
from sparksql.storage import configuration, files, globs, paths, snapshot
from sparksql.storage.files import Entry

T = TypeVar("T")

_OPEN_INDEXES: weakref.WeakSet[FileIndex] = weakref.WeakSet()
_OPEN_INDEXES_LOCK = threading.Lock()


class Located(NamedTuple):
    """A file or folder, and the escaped values of the partition folders down to it."""

    entry: Entry
    values: tuple[str, ...]


class Selection(NamedTuple):
    files: list[Located]
    folders_read: int
    folders_skipped: int


class TableFolder(list[str]):
    """The one path of a table whose partition columns are known, so that no folder is listed to learn them.

    With `strangers`, which are partition folders that the table does not count, only its other partitions are read.
    """

    def __init__(self, pattern: str, columns: Sequence[str], strangers: Iterable[str]) -> None:
        super().__init__([pattern])
        self.columns, self.strangers = tuple(columns), frozenset(strangers)


def read_failure(path: str, failure: Exception) -> PySparkException:
    if isinstance(failure, FileNotFoundError):
        return error("FAILED_READ_FILE.FILE_NOT_EXIST", path=path)
    return error("FAILED_READ_FILE.NO_HINT", path=path, cause=files.reason(failure))


def freeze_listings(path: str) -> None:
    """Comes before a write to `path`, so that no earlier DataFrame sees a part of what it adds."""
    with _OPEN_INDEXES_LOCK:
        indexes = list(_OPEN_INDEXES)
    write = object()
    for index in indexes:
        if index.outdated_by is None and index.reads(path):
            index.freeze(write)


class FileIndex:
    def __init__(self, texts: Sequence[str], options: Options, extension: str) -> None:
        self.patterns = tuple(map(globs.absolute_pattern, texts))
        self._options, self._extension = options, extension
        self._known_columns = texts.columns if isinstance(texts, TableFolder) else ()
        self.strangers = texts.strangers if isinstance(texts, TableFolder) else frozenset()
        self._recursive = options.parsed("recursiveFileLookup", BOOLEAN, False)
        name_filter, base = options.text("pathGlobFilter"), options.text("basePath")
        self._name_matches = None if name_filter is None else globs.name_matcher(name_filter)
        self._after_ns = _moment(options, "modifiedAfter", -math.inf)
        self._before_ns = _moment(options, "modifiedBefore", math.inf)
        self._given_base = None if base is None or self._known_columns else paths.resolve(base)
        for pattern in self.patterns:
            configuration.use_for(globs.fixed_folder(pattern), options.settings.texts, options.texts)
        self._listing = threading.RLock()
        self._roots: list[Entry] = []
        self.has_seen_empty_file = False
        self._has_listed = False  # since the listings were last found to fit together
        self.first_file = self._whole(self._start, is_new=True)
        with _OPEN_INDEXES_LOCK:
            _OPEN_INDEXES.add(self)

    def _start(self) -> Entry | None:
        self.column_names: tuple[str, ...] = ()
        self._base = ""  # the folder that holds the outermost partition folders
        self._first_folders: list[str] = []  # the partition folders down to the first file
        if self._known_columns and self._roots and not self._recursive:
            self.column_names, self._base = self._known_columns, self._roots[0].path
            return None
        return next(filter(None, map(self._discover, self._roots)), None)

    def _whole(self, look: Callable[[], T], is_new: bool = False) -> T:
        """If it has to list a folder after another process has committed, it lists all of them again."""

        def is_current() -> bool:
            self._has_listed = self._has_listed and not self._snapshot.is_current()
            return not self._has_listed

        def first_look() -> T:
            self._list_roots()
            return look()

        with self._listing:
            try:
                if is_new:
                    return snapshot.until_whole(first_look, is_current, lambda: None)
                return snapshot.until_whole(look, is_current, self._list_roots)
            except OSError as failure:
                raise read_failure(", ".join(self.patterns), failure) from None

    def refresh(self) -> None:
        """Forgets what was listed. The partition columns stay."""
        self._whole(lambda: None, is_new=True)

    def _list_roots(self) -> None:
        self._snapshot, self._has_listed = snapshot.Snapshot(), True
        roots = []
        for pattern in self.patterns:
            try:
                found = self._snapshot.expand(pattern)
            except OSError as failure:
                raise read_failure(pattern, failure) from None
            if not found:
                raise error("PATH_NOT_FOUND", path=pattern)
            roots += [entry for entry in found if entry.is_folder or self._is_data(entry)]
        self._roots = roots
        self._listings: dict[str, list[Entry]] = {}
        self._committed: dict[str, set[str]] = {}  # for each root that a stream of Spark's has written
        self.is_stream_output = False
        self.outdated_by: object = None  # the first write since then
        self._list_ahead(roots)
        self.top_level = [self._list(root) if root.is_folder else [root] for root in roots]

    @property
    def base(self) -> str | None:
        """The folder that holds the outermost partition folders, if there are any."""
        return self._base or None

    def known_paths(self) -> Iterator[str]:
        listings = self._listings.copy().values()
        yield from map(globs.fixed_folder, self.patterns)
        yield from (entry.path for entries in (self._roots, *listings) for entry in entries)

    def reads(self, path: str) -> bool:
        return any(paths.overlap(path, globs.fixed_folder(pattern)) for pattern in self.patterns)

    def freeze(self, write: object) -> None:
        with contextlib.suppress(PySparkException):  # a query that needs the folder will report it
            self.select(lambda folders: folders)
        self.outdated_by = write

    def _is_data(self, file: Entry) -> bool:
        wanted = self._name_matches is None or self._name_matches(file.name)
        is_in_time = self._after_ns < file.modified_ns < self._before_ns
        is_wanted = bool(wanted) and is_in_time and not paths.is_hidden(file.name)
        if is_wanted and not file.size:
            self.has_seen_empty_file = True
        return is_wanted and file.size > 0

    def _list_ahead(self, entries: Iterable[Entry]) -> None:
        """A remote store answers many requests in the time of one."""
        remote = {entry.path: entry for entry in entries if entry.is_folder and paths.is_remote(entry.path)}
        files.for_each(lambda path: self._list(remote[path]), [path for path in remote if path not in self._listings])

    def _list(self, folder: Entry) -> list[Entry]:
        if (listing := self._listings.get(folder.path)) is None:
            self._has_listed = True
            try:
                entries = self._committed_entries(folder)
            except OSError as failure:
                raise read_failure(folder.path, failure) from None
            listing = [e for e in entries if (not paths.is_hidden(e.name) if e.is_folder else self._is_data(e))]
            listing = list(filter(self._is_in_table, listing)) if self.strangers else listing
            listing = self._listings.setdefault(folder.path, listing)
        return listing

    def _is_in_table(self, entry: Entry) -> bool:
        relative = entry.path[len(self._roots[0].path) :].lstrip("/")
        if (level := relative.count("/")) >= len(self._known_columns):
            return True
        column, _, value = entry.name.partition("=")
        is_named_so = unescaped(column).lower() == self._known_columns[level].lower()
        return entry.is_folder and is_named_so and bool(value) and relative not in self.strangers

    def _committed_entries(self, folder: Entry) -> list[Entry]:
        entries = self._snapshot.list_folder(folder.path)
        marks = [entry.name for entry in entries if entry.name.startswith((SPARK_STREAM_LOG, OWN_STREAM_PREFIX))]
        if marks and folder in self._roots:
            self.is_stream_output = True
        if SPARK_STREAM_LOG in marks and folder in self._roots:
            self._committed[folder.path] = committed_names(os.path.join(folder.path, SPARK_STREAM_LOG))
            entries = self._snapshot.list_folder(folder.path)  # so that it has all that the log names
        for root, names in self._committed.copy().items():
            if paths.is_within(folder.path, root):
                return [entry for entry in entries if entry.is_folder or entry.name in names]
        return entries

    def _files_under(self, top: Entry) -> Iterator[Entry]:
        """Those in partition folders come first, then a folder's own, then those in other folders."""
        pending = [top]
        while pending:
            entry = pending.pop()
            if entry.is_folder:
                pending += sorted(self._list(entry), key=lambda e: e.is_folder * (-1 if "=" in e.name else 1))[::-1]
            else:
                yield entry

    def _holds_data(self, entry: Entry) -> bool:
        return any(self._files_under(entry))

    def _partition_folders(self, root: Entry, folder: str) -> list[str]:
        """Those from the base down to `folder`, which lies in `root`."""
        base = self._given_base or (root.path if root.is_folder else folder)
        if not paths.is_within(root.path, base):
            raise error("INVALID_FILE_OPTION", option="basePath", value=base, expected=f"a folder above {root.path}")
        found = []
        while len(folder) > len(base) and not self._recursive:
            if split_folder(folder):
                found.append(folder)
            folder = os.path.dirname(folder)
        return found[::-1]

    def _discover(self, root: Entry) -> Entry | None:
        """Takes the partition columns from the way to the root's first file."""
        file = next(self._files_under(root), None)
        if file is None:
            return None
        folder = os.path.dirname(file.path)
        self._first_folders = self._partition_folders(root, folder)
        if self._first_folders:
            self.column_names = tuple([name for name, _ in _pairs(self._first_folders)])
            self._base = os.path.dirname(self._first_folders[0])
        return file if self._first_folders or self._recursive or root.path in (folder, file.path) else None

    def sampled_values(self) -> list[set[str]]:
        """For each column, the values that are known without listing another folder."""
        levels = [{value} for _, value in _pairs(self._first_folders)]
        roots = self._located_roots()
        for level, (first, seen) in enumerate(zip(self._first_folders, levels)):
            seen.update(root.values[level] for root in roots if len(root.values) > level)
            for entry in self._listings.get(os.path.dirname(first), ()):
                name, _, value = entry.name.partition("=")
                if entry.is_folder and value and self._is_column(unescaped(name), level):
                    seen.add(value)
        return levels

    def all_values(self) -> list[set[str]]:
        """For each column, all values. The innermost folders stay unlisted."""
        levels: list[set[str]] = [set() for _ in self.column_names]

        def note(folders: list[Located]) -> list[Located]:
            for folder in folders:
                for seen, value in zip(levels, folder.values):
                    seen.add(value)
            return [folder for folder in folders if len(folder.values) < len(levels)]

        self.select(note)
        return levels

    def _is_column(self, name: str, level: int) -> bool:
        fold = self._options.folded
        return level < len(self.column_names) and fold(name) == fold(self.column_names[level])

    def _located_roots(self) -> list[Located]:
        located = []
        for root in self._roots:
            folders = self._partition_folders(root, root.path if root.is_folder else os.path.dirname(root.path))
            pairs = _pairs(folders)
            if all(self._is_column(name, level) for level, (name, _) in enumerate(pairs)):
                located.append(Located(root, tuple([value for _, value in pairs])))
            elif self._holds_data(root):
                raise self._wrong_columns(root)
        return located

    def select(self, keep: Callable[[list[Located]], list[Located]]) -> Selection:
        """Goes down level by level. `keep` chooses among entries with equally many values; the rest stay unlisted."""
        return self._whole(lambda: self._select(keep))

    def _select(self, keep: Callable[[list[Located]], list[Located]]) -> Selection:
        levels: list[list[Located]] = [[] for _ in range(len(self.column_names) + 1)]
        for root in self._located_roots():
            levels[len(root.values)].append(root)
        found, read, skipped = [], 0, 0
        for depth, level in enumerate(levels):
            kept = keep(level) if depth and level else level
            if depth:
                read, skipped = read + len(kept), skipped + len(level) - len(kept)
            self._list_ahead(start.entry for start in kept)
            for start in kept:
                for item in self._contents(start):
                    if item.entry.is_folder:
                        levels[depth + 1].append(item)
                    elif depth == len(self.column_names):
                        found.append(item)
                    else:
                        self._check_stray(item)
        return Selection(found, read, skipped)

    def _contents(self, start: Located) -> Iterator[Located]:
        """The files and partition folders in it, also those behind folders of other names."""
        pending, values = [start.entry], start.values
        while pending:
            entry = pending.pop()
            if not entry.is_folder:
                yield Located(entry, values)
            elif entry is start.entry or self._recursive:
                pending += self._list(entry)[::-1]
            elif (pair := split_folder(entry.path)) is None:
                pending += self._list(entry)[::-1] if self.column_names else ()
            elif self._is_column(pair[0], len(values)) and (values or os.path.dirname(entry.path) == self._base):
                yield Located(entry, (*values, pair[1]))
            elif self._holds_data(entry):
                if not values and self._base not in ("", os.path.dirname(entry.path)):
                    raise error("CONFLICTING_DIRECTORY_STRUCTURES", path=entry.path, base=self._base)
                raise self._wrong_columns(entry)

    def _check_stray(self, file: Located) -> None:
        """A file above the innermost partition folders has no value for some column."""
        if file.values:
            raise self._wrong_columns(file.entry)
        # Spark passes over all that lies beside the outermost folders. That is right for a README, but not for data.
        is_data = file.entry.name.endswith(self._extension) and not self._options.settings[file_settings.SPARK_DEFAULTS]
        if is_data or os.path.dirname(file.entry.path) != self._base:
            raise error("CONFLICTING_DIRECTORY_STRUCTURES", path=file.entry.path, base=self._base)

    def _wrong_columns(self, entry: Entry) -> PySparkException:
        columns = ", ".join(self.column_names) or "none"
        return error("CONFLICTING_PARTITION_COLUMN_NAMES", path=entry.path, columns=columns)


def _moment(options: Options, name: str, default: float) -> float:
    """In nanoseconds since 1970."""

    def parse(text: str) -> float:
        moment = datetime.datetime.fromisoformat(text.strip())
        zone = moment.tzinfo or zone_named(options.text("timeZone") or options.settings[language.TIME_ZONE])
        return round(moment.replace(tzinfo=zone).timestamp() * 10**6) * 1000

    return options.parsed(name, Kind("a time such as 2024-05-01T13:00:00", parse), default)


def _pairs(folders: Sequence[str]) -> list[tuple[str, str]]:
    return [pair for folder in folders if (pair := split_folder(folder))]
