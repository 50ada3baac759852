"""What was typed at the prompt, kept in a file that only its owner can read."""

from __future__ import annotations

import contextlib
import json
import os
from collections import deque
from collections.abc import Callable, Iterable
from pathlib import Path

from prompt_toolkit.history import History

_MOST_ENTRIES = 10_000
_MOST_CHARACTERS = 100_000  # of one entry


def history_path() -> Path:
    folder = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    return Path(os.environ.get("SPARKSQL_HISTORY") or Path(folder, "sparksql", "history"))


def _open_private(path: str, flags: int) -> int:
    descriptor = os.open(path, flags, 0o600)
    if os.path.isfile(path):  # a device, such as /dev/null, keeps its mode
        os.fchmod(descriptor, 0o600)
    return descriptor


class PrivateHistory(History):
    """One JSON string a line. An entry that `is_secret` can be recalled until the shell ends, but is not written."""

    def __init__(self, path: Path, is_secret: Callable[[str], bool], warn: Callable[[str], None]) -> None:
        super().__init__()
        self._path, self._is_secret, self._warn = path, is_secret, warn
        self._is_writable = True

    def load_history_strings(self) -> Iterable[str]:
        try:
            with open(self._path, encoding="utf-8", errors="replace") as file:
                lines = deque(file, _MOST_ENTRIES)
        except OSError:
            return
        for line in reversed(lines):
            with contextlib.suppress(ValueError):  # a line that a full disk cut off
                if isinstance(entry := json.loads(line), str):
                    yield entry

    def store_string(self, string: str) -> None:
        if not self._is_writable or len(string) > _MOST_CHARACTERS or self._is_secret(string):
            return
        try:
            self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
            with open(self._path, "a", encoding="utf-8", opener=_open_private) as file:
                file.write(json.dumps(string) + "\n")
        except OSError as failure:
            self._is_writable = False
            self._warn(f"History is not saved: {self._path} cannot be written ({failure.strerror}).")
