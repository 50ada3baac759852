"""Files that appear in a folder. Entry N of the log lists those of the batch that ends at offset N."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sparksql.catalog.table_source import literal_pattern
from sparksql.catalyst import types as t
from sparksql.catalyst.plans import LogicalPlan, Scan
from sparksql.errors import IllegalArgumentException, PySparkException, error, unsupported
from sparksql.settings import files as file_settings
from sparksql.settings import streaming
from sparksql.settings.base import BOOLEAN, COUNT, SIZE
from sparksql.sources.files import FileSource
from sparksql.sources.formats import open_source, short_name
from sparksql.sources.listing import FileIndex
from sparksql.sources.options import Options
from sparksql.sql.streaming.records import Log
from sparksql.sql.streaming.sources.base import Reader, StreamSource, read_by_name
from sparksql.storage import files, globs, local, paths
from sparksql.storage.files import Entry

_FIXED_SCHEMAS = ("text", "binaryfile")
_SUMMARY_EVERY = 100  # such an entry also lists all earlier files, so the entries before it can go
_UNLIMITED = 1 << 62


class FileStream(StreamSource):
    def __init__(self, format: str, path: str, options: Options, schema: t.StructType | None) -> None:
        self.format, self.pattern, self.options = short_name(format), globs.absolute_pattern(path), options
        if (options.text("cleanSource") or "off").lower() != "off":
            raise unsupported("the option cleanSource")
        if options.text("maxFilesPerTrigger") and options.text("maxBytesPerTrigger"):
            raise error("CANNOT_SET_TOGETHER", one="maxFilesPerTrigger", other="maxBytesPerTrigger")
        self.most_files = options.parsed("maxFilesPerTrigger", COUNT, _UNLIMITED)
        self.most_bytes = options.parsed("maxBytesPerTrigger", SIZE, _UNLIMITED)
        self.latest_first = options.parsed("latestFirst", BOOLEAN, False)
        self.by_name = options.parsed("fileNameOnly", BOOLEAN, False)
        is_lenient = self.by_name or options.settings[file_settings.SPARK_DEFAULTS]
        self.ignores_changes = options.parsed("ignoreChanges", BOOLEAN, is_lenient)
        if schema is None and self.format not in _FIXED_SCHEMAS and not options.settings[streaming.INFERS_SCHEMA]:
            problem = f"A stream of {self.format} files needs a schema. Give one, or set {streaming.INFERS_SCHEMA.key}"
            raise error("INVALID_STREAM", raises=IllegalArgumentException, problem=problem)
        has_match = self.pattern == globs.fixed_folder(self.pattern) or bool(globs.expand(self.pattern))
        self._model = self.source([self.pattern] if has_match else [], schema, {})
        super().__init__(self._model.schema)

    def source(self, patterns: Sequence[str], schema: t.StructType | None, more: Mapping[str, str]) -> FileSource:
        source = open_source(self.format, patterns, {**more, **self.options.texts}, schema, self.options.settings)
        assert isinstance(source, FileSource)
        return source

    def describe(self) -> str:
        return f"{self.format} files in {self.pattern}"

    def known_paths(self) -> Iterator[str]:
        return self._model.known_paths()

    @property
    def hidden_fields(self) -> Sequence[t.StructField]:
        return self._model.hidden_fields

    def can_narrow(self, ordinal: int) -> bool:
        return False

    def narrowed(self, types: Mapping[int, t.DataType]) -> FileStream:
        return self

    def open(self, log: Log, resumed: Any) -> Reader:
        return _FileReader(self, log, -1 if resumed is None else resumed)


class _FileReader(Reader):
    def __init__(self, stream: FileStream, log: Log, last: int) -> None:
        self._stream, self._log = stream, log
        self._horizon: list[Entry] | None = None
        self._base: str | None = None
        self._seen: dict[str, int] = {}  # the size that each file had
        for number in range(last - last % _SUMMARY_EVERY if last >= 0 else 0, last + 1):
            entry = log.read(number)
            self._seen.update(entry.get("earlier", {}))
            self._note(entry["files"])

    def _key(self, path: str) -> str:
        return os.path.basename(path) if self._stream.by_name else path

    def _note(self, sizes: Mapping[str, int]) -> None:
        self._seen.update((self._key(path), size) for path, size in sizes.items())

    def _new_files(self) -> list[Entry]:
        stream = self._stream
        try:
            index = FileIndex([stream.pattern], stream.options, f".{stream.format}")
        except PySparkException as failure:
            if failure.getCondition() == "PATH_NOT_FOUND" and stream.pattern != globs.fixed_folder(stream.pattern):
                return []
            raise
        self._base = index.base
        found = {self._key(file.entry.path): file.entry for file in index.select(lambda folders: folders).files}
        for key, entry in () if stream.ignores_changes else found.items():
            if self._seen.get(key, entry.size) != entry.size:
                raise error("STREAM_FILE_CHANGED", path=entry.path, before=self._seen[key], now=entry.size)
        new = [entry for key, entry in found.items() if key not in self._seen]
        return sorted(new, key=lambda entry: (entry.modified_ns, entry.path), reverse=stream.latest_first)

    def fix_horizon(self) -> None:
        self._horizon = self._new_files()

    def latest(self, start: Any, is_limited: bool) -> Any:
        new = self._new_files() if self._horizon is None else self._horizon
        sizes: dict[str, int] = {}
        total = 0
        for entry in filter(None, map(_if_finished, new)):
            total += entry.size
            if sizes and is_limited and (len(sizes) == self._stream.most_files or total > self._stream.most_bytes):
                break
            sizes[entry.path] = entry.size
        if not sizes:
            return start
        number = 0 if start is None else start + 1
        summary = {} if number % _SUMMARY_EVERY else {"earlier": self._seen}
        self._log.write(number, {"files": sizes, "base": self._base, **summary})
        self._note(sizes)
        if self._horizon is not None:
            self._horizon = [entry for entry in new if entry.path not in sizes]
        return number

    def rows(self, start: Any, end: Any, scan: Scan) -> LogicalPlan:
        entry = self._log.read(end)
        base = {"basepath": entry["base"]} if entry["base"] else {}
        source = self._stream.source(list(map(literal_pattern, entry["files"])), self._stream.schema, base)
        return read_by_name(scan, source)

    def commit(self, end: Any) -> None:
        self._log.drop_before(max(0, end - 1) // _SUMMARY_EVERY * _SUMMARY_EVERY)


def _if_finished(entry: Entry) -> Entry | None:
    """A local file that is still being copied waits for a later batch."""
    if paths.is_remote(entry.path):
        return entry
    return None if local.is_being_written(entry.path) else files.entry_at(entry.path)
