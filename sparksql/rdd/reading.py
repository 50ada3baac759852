"""Files as records: lines, whole files, records of one length, and pickled batches."""

from __future__ import annotations

import codecs
import contextlib
import io
import pickle
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, pairwise
from typing import Any, NamedTuple

from sparksql.errors import error
from sparksql.storage import files, globs, snapshot
from sparksql.storage.compression import content, is_compressed, raw_chunks
from sparksql.storage.files import Entry
from sparksql.storage.lines import count_line_ends, line_start, whole_lines
from sparksql.storage.paths import is_hidden, with_scheme

PICKLE_FILE_MARK = b"sparksql pickles 1\n"

_LARGEST_SPLIT = 32 << 20
_SPLIT_SLACK = 1.1  # a file's last split may be this much larger, and so is never tiny
_CHUNK_BYTES = 1 << 17
_PATHS = re.compile(r"(?:\\.|\{[^}]*\}|[^,])+", re.DOTALL)
_LOOKS_LIKE_UTF16 = re.compile(rb"(?:[^\0]\0){4}|(?:\0[^\0]){4}")


class Split(NamedTuple):
    """The records that start in a range of a file's bytes."""

    path: str
    start: int
    stop: int
    file_size: int


def list_files(paths: str) -> list[Entry]:
    """Of files, folders and globs, separated by commas."""
    try:
        return snapshot.whole(partial(_list_files, paths))
    except OSError as failure:
        raise _unreadable(paths, files.reason(failure)) from None


def with_store_settings(courier: object, read: Callable[[Any], Any], split: Any) -> Any:
    """The courier has delivered them by the time that a worker calls this."""
    return read(split)


def _list_files(paths: str, view: snapshot.Snapshot) -> list[Entry]:
    found = []
    is_one_name = "," not in paths or globs.expand(globs.absolute_pattern(paths))
    for path in [paths] if is_one_name else _PATHS.findall(paths):
        matches = view.expand(globs.absolute_pattern(path))
        if not matches:
            raise error("PATH_NOT_FOUND", path=path)
        for match in matches:
            found += [e for e in view.list_folder(match.path) if not is_hidden(e.name)] if match.is_folder else [match]
    for entry in found:
        if entry.is_folder:
            problem = "it is a folder within a folder; use * to read the files at that level"
            raise error("INVALID_PATH", path=entry.path, problem=problem)
    return found


def byte_splits(entries: Sequence[Entry], least: int, unit: int = 1) -> list[Split]:
    """Cut at multiples of `unit`. A compressed file stays whole."""
    size = sum(entry.size for entry in entries) // max(least, 1)
    size //= size // _LARGEST_SPLIT + 1  # equal splits, so that all workers finish together
    size = max(size // unit, 1) * unit
    splits = []
    for entry in entries:
        edges = [0]
        while entry.size - edges[-1] > size * _SPLIT_SLACK and not is_compressed(entry.name):
            edges.append(edges[-1] + size)
        splits += [Split(entry.path, *pair, entry.size) for pair in pairwise([*edges, entry.size])]
    return splits


def file_groups(entries: Sequence[Entry], least: int) -> list[list[str]]:
    """Whole files, in groups of about equal size."""
    size = min(sum(entry.size + 1 for entry in entries) / max(least, 1), _LARGEST_SPLIT)
    groups: dict[int, list[str]] = {}
    before = 0
    for entry in entries:
        groups.setdefault(int((before + entry.size / 2) / size), []).append(entry.path)
        before += entry.size + 1
    return list(groups.values())


def _unreadable(path: str, cause: str) -> Exception:
    return error("FAILED_READ_FILE.NO_HINT", path=path, cause=cause)


@contextlib.contextmanager
def opened(path: str) -> Iterator[files.InputFile]:
    try:
        with files.InputFile(path) as file, file.reading():
            yield file
    except FileNotFoundError:
        raise error("FAILED_READ_FILE.FILE_NOT_EXIST", path=path) from None
    except OSError as failure:
        raise _unreadable(path, files.reason(failure)) from None


def decoded(data: bytes, path: str, is_start: bool) -> str:
    advice = "Save it as UTF-8, or read bytes with use_unicode=False"
    if is_start and _LOOKS_LIKE_UTF16.match(data):
        raise _unreadable(path, f"it holds NUL bytes, as UTF-16 does. {advice}")
    try:
        return data.decode("utf-8-sig" if is_start else "utf-8")
    except UnicodeDecodeError:
        raise _unreadable(path, f"line {_first_bad_line(path)} is not UTF-8. {advice}") from None


def _first_bad_line(path: str) -> int:
    line = 1
    with opened(path) as file:
        for data in whole_lines(content(file, _CHUNK_BYTES)):
            try:
                data.decode()
            except UnicodeDecodeError as failure:
                return line + count_line_ends(data[: failure.start])
            line += len(data.splitlines())
    return line


def _check_size(file: files.InputFile, split: Split) -> None:
    if file.version.size < split.file_size:
        raise OSError("it has become shorter since it was listed")


def lines(as_text: bool, split: Split) -> Iterator[Any]:
    """A line ends at \\n, \\r\\n or \\r."""

    def lists() -> Iterator[list[Any]]:
        with opened(split.path) as file:
            _check_size(file, split)
            if is_compressed(split.path):
                chunks, is_start = content(file, _CHUNK_BYTES), True
            else:
                start, stop = line_start(file, split.start), line_start(file, split.stop)
                chunks, is_start = raw_chunks(file, start, stop, _CHUNK_BYTES), start == 0
            for data in whole_lines(chunks):
                if as_text:
                    text = decoded(data, split.path, is_start)
                    found = (text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text).split("\n")
                    yield found if found[-1] else found[:-1]
                else:
                    yield data.removeprefix(codecs.BOM_UTF8 if is_start else b"").splitlines()
                is_start = False

    return chain.from_iterable(lists())


def whole_texts(as_text: bool, paths: Sequence[str]) -> Iterator[tuple[str, Any]]:
    for path in paths:
        with opened(path) as file:
            data = b"".join(content(file, _CHUNK_BYTES))
        yield with_scheme(path), decoded(data, path, is_start=True) if as_text else data


def whole_bytes(paths: Sequence[str]) -> Iterator[tuple[str, bytes]]:
    for path in paths:
        with opened(path) as file:
            data = file.read_at(0, file.version.size)
        yield with_scheme(path), data


def fixed_records(length: int, split: Split) -> Iterator[bytes]:
    with opened(split.path) as file:
        _check_size(file, split)
        own = raw_chunks(file, split.start, split.stop, _CHUNK_BYTES)
        rest = b""
        for chunk in content(file, _CHUNK_BYTES) if is_compressed(split.path) else own:
            data = rest + chunk
            end = len(data) - len(data) % length
            yield from (data[start : start + length] for start in range(0, end, length))
            rest = data[end:]
        if rest:
            raise OSError(f"it ends within a record of {length} bytes")


def pickled_records(paths: Sequence[str]) -> Iterator[Any]:
    for path in paths:
        with opened(path) as file:
            stream = io.BufferedReader(file.data)
            if stream.read(len(PICKLE_FILE_MARK)) != PICKLE_FILE_MARK:
                raise OSError("sparksql's saveAsPickleFile did not write it")
            try:
                for batch in iter(lambda: pickle.load(stream), None):  # noqa: B023
                    yield from batch
            except (EOFError, pickle.UnpicklingError):
                raise OSError("it is cut off or damaged") from None
            stream.detach()
