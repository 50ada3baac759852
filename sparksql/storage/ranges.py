"""A remote file, fetched in few large ranges however small the reads are."""

from __future__ import annotations

import io
import os
from collections import deque

from sparksql.storage.store import Opened

_TAIL_BYTES = 256 << 10  # holds most footers
_LEAST_BYTES = 2 << 20  # takes about as long to come as a request takes to be answered
_MOST_AHEAD_BYTES = 16 << 20
_KEPT_RANGES = 4


class RangeReader(io.RawIOBase):
    def __init__(self, opened: Opened) -> None:
        self._fetch, self._size = opened.fetch, opened.version.size
        self._kept: deque[tuple[int, bytes]] = deque(maxlen=_KEPT_RANGES)
        self._position = 0
        self.requests = 0

    def read_at(self, offset: int, size: int) -> bytes:
        stop, parts = min(offset + size, self._size), []
        while offset < stop:
            start, data = self._range_at(offset, stop)
            parts.append(data[offset - start : stop - start])
            offset += len(parts[-1])
        return b"".join(parts)

    def _range_at(self, start: int, stop: int) -> tuple[int, bytes]:
        ahead, limit = _LEAST_BYTES, self._size
        for kept, data in tuple(self._kept):
            if kept <= start < kept + len(data):
                return kept, data
            if start == kept + len(data):  # a reader that goes straight on gets more each time
                ahead = max(ahead, min(2 * len(data), _MOST_AHEAD_BYTES))
            elif kept > start:
                limit = min(limit, kept)
        if not self._kept:
            start = 0 if self._size <= _LEAST_BYTES else min(start, self._size - _TAIL_BYTES)
        size = min(max(stop, start + ahead), limit) - start
        data = self._fetch(start, size)
        self.requests += 1
        if len(data) != size:
            raise OSError("it changed while it was being read")
        if size <= _MOST_AHEAD_BYTES:
            self._kept.append((start, data))
        return start, data

    def read(self, size: int | None = -1) -> bytes:
        data = self.read_at(self._position, self._size if size is None or size < 0 else size)
        self._position += len(data)
        return data

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def close(self) -> None:
        self._kept.clear()
        super().close()
