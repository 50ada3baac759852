"""Compiled code on disk, so that a new process need not compile it again. Losing the cache costs only time."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import json
import os
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

_MOST_BYTES = 256 << 20
_WRITES_BETWEEN_TRIMS = 200
_DIGEST_BYTES = 32
_GENERATORS = ("codegen", "functions/compiled")  # an import contract keeps all generators in these


class Compiled(NamedTuple):
    """Object code, with the facts that its caller needs as JSON values."""

    image: bytes
    facts: dict[str, Any]


@functools.cache
def source_digest() -> str:
    """Covers every module that decides what code a shape becomes."""
    digest = hashlib.sha256()
    for package in _GENERATORS:
        for path in sorted((Path(__file__).parent.parent / package).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()


def default_folder() -> Path | None:
    """SPARKSQL_CACHE_DIR names another folder or, if it is empty, turns the cache off."""
    chosen = os.environ.get("SPARKSQL_CACHE_DIR")
    if chosen is not None:
        return Path(chosen) / "code" if chosen else None
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "sparksql" / "code"


class CodeCache:
    def __init__(self, folder: Path | None, most_bytes: int = _MOST_BYTES) -> None:
        self._folder = folder if folder is not None and _is_private(folder) else None
        self._most_bytes = most_bytes
        self._writes = 0

    def get(self, key: str) -> Compiled | None:
        if self._folder is None:
            return None
        try:
            stored = (self._folder / key).read_bytes()
            os.utime(self._folder / key)
        except OSError:
            return None
        digest, body = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
        if hashlib.sha256(key.encode() + body).digest() != digest:  # damaged code would crash the process
            return None
        facts, _, image = body.partition(b"\n")
        return Compiled(image, json.loads(facts))

    def put(self, key: str, compiled: Compiled) -> None:
        if self._folder is None:
            return
        body = json.dumps(compiled.facts).encode() + b"\n" + compiled.image
        with contextlib.suppress(OSError):  # a full disk must not fail the query
            with tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as file:
                file.write(hashlib.sha256(key.encode() + body).digest() + body)
            os.replace(file.name, self._folder / key)
            if self._writes % _WRITES_BETWEEN_TRIMS == 0:
                self.trim()
        self._writes += 1

    def trim(self) -> None:
        """Removes the least recently used entries that are over the limit."""
        assert self._folder is not None
        entries = [(entry.stat(), entry.path) for entry in os.scandir(self._folder)]
        total = 0
        for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
            total += status.st_size
            if total > self._most_bytes:
                os.unlink(path)


def _is_private(folder: Path) -> bool:
    """Whoever can write to the folder can run code in this process."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = folder.stat()
    except OSError:
        return False
    return status.st_uid == os.geteuid() and not status.st_mode & 0o022
