"""Cuts bytes at the ends of lines. With no separator, a line ends at \\n, \\r\\n or \\r."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from sparksql.storage import files
from sparksql.storage.compression import raw_chunks

_LINE_END = re.compile(rb"\r\n?|\n")
_PROBE_BYTES = 1 << 14


def line_start(file: files.InputFile, offset: int, separator: bytes | None = None) -> int:
    """Where the first line starts that does not start before the offset."""
    if offset == 0:
        return 0
    end, width = (re.compile(re.escape(separator)), len(separator)) if separator else (_LINE_END, 1)
    for start in range(max(offset - width, 0), file.version.size, _PROBE_BYTES):
        found = end.search(file.read_at(start, _PROBE_BYTES + width))  # more, for an end that lies across two probes
        if found and found.start() < _PROBE_BYTES:
            return start + found.end()
    return file.version.size


def line_chunks(file: files.InputFile, start: int, stop: int, size: int, separator: bytes | None) -> Iterator[bytes]:
    """A range in chunks of about `size` that mostly end where lines do, so that `whole_lines` need not copy them."""
    while start < stop:
        end = stop if file.is_remote or start + size >= stop else min(stop, line_start(file, start + size, separator))
        yield from raw_chunks(file, start, end, size if file.is_remote else 2 * size)
        start = end


def overlaps_itself(separator: bytes) -> bool:
    """If so, as with `||`, only a search from the start of a file finds the ends of its lines."""
    return any(separator.endswith(separator[:length]) for length in range(1, len(separator)))


def _last_end(data: bytes, separator: bytes | None) -> int:
    if separator is None:
        end = data.rfind(b"\n") + 1
        return max(end, data.rfind(b"\r", end, -1) + 1)
    if overlaps_itself(separator):
        return len(data) - len(data.split(separator)[-1])
    return found + len(separator) if (found := data.rfind(separator)) >= 0 else 0


def whole_lines(chunks: Iterable[bytes], separator: bytes | None = None, longest: int | None = None) -> Iterator[bytes]:
    """The same bytes, cut only at the ends of lines. A line of far more than `longest` bytes raises `OSError`."""
    pending: list[bytes] = []
    carried, width, waiting = b"", len(separator or b" "), 0
    rest, following = filter(None, chunks), b""
    while chunk := following or next(rest, b""):
        end = _last_end(chunk := carried + chunk, separator)
        # Reading ahead only where it must leaves the chunk in the processor's cache.
        following = next(rest, b"") if end < len(chunk) else b""
        if end := end if following else len(chunk):
            yield chunk if end == len(chunk) and not any(pending) else b"".join([*pending, memoryview(chunk)[:end]])
            pending, waiting = [], 0
        if (waiting := waiting + len(chunk) - end) > (longest or waiting):
            raise OSError(f"it has a line of more than {longest} bytes")
        kept = max(end, len(chunk) - width + 1)  # what follows may be the start of a separator
        pending.append(chunk[end:kept])
        carried = chunk[kept:]


def count_line_ends(data: bytes, separator: bytes | None = None) -> int:
    return data.count(separator) if separator else data.count(b"\n") + data.count(b"\r") - data.count(b"\r\n")
