r"""Hadoop's globs: `*`, `?`, `[a-z]`, `[^a]`, `{a,b}` and `\` before a character that stands for itself."""

from __future__ import annotations

import fnmatch
import os
import re
from collections.abc import Callable
from typing import TypeAlias

from sparksql.errors import error
from sparksql.storage import files
from sparksql.storage.files import Entry
from sparksql.storage.paths import STAGING_PREFIX, is_hidden, is_remote, parent, resolve, split_root, without_scheme

Lister: TypeAlias = Callable[[str], list[Entry]]

_MOST_ALTERNATIVES = 100_000
_SPECIAL = re.compile(r"[*?\[\]{}\\]")
_TOKEN = re.compile(r"\\.|\[[^\]/]+\]|.", re.DOTALL)


def absolute_pattern(text: str) -> str:
    """The pattern from the root, in which the current folder's own name stands for itself."""
    path = without_scheme(text)
    if not os.path.isabs(path) and not is_remote(path):
        path = os.path.join(_SPECIAL.sub(r"\\\g<0>", os.getcwd()), path)
    return resolve(path)


def fixed_folder(pattern: str) -> str:
    """The path within which all matches of an absolute pattern lie."""
    special = _SPECIAL.search(pattern, len(split_root(pattern)[0]))
    return parent(pattern[: special.start()]) if special else pattern


def expand(pattern: str, list_folder: Lister = files.list_folder) -> list[Entry]:
    """What an absolute pattern matches. If nothing does, it may be the plain name of a file such as `data[1]`."""
    if _SPECIAL.search(pattern):
        matches = {entry for alternative in _alternatives(pattern) for entry in _matches(alternative, list_folder)}
        if matches:
            return sorted(matches)
    entry = files.entry_at(pattern) or files.entry_at(_unescaped(pattern))
    return [entry] if entry else []


def name_matcher(pattern: str) -> Callable[[str], object]:
    """Tells whether a name matches."""
    return re.compile("|".join(map(_regex, _alternatives(pattern)))).match


def _unescaped(pattern: str) -> str:
    return re.sub(r"\\(.)", r"\1", pattern, flags=re.DOTALL)


def _alternatives(pattern: str) -> list[str]:
    """The pattern with its braces multiplied out. A brace that is never closed matches nothing."""
    current, finished = [""], list[str]()
    enclosing: list[tuple[list[str], list[str]]] = []
    for token in _TOKEN.findall(pattern):
        if token == "{":
            enclosing.append((current, finished))
            current, finished = [""], []
        elif token == "," and enclosing:
            current, finished = [""], finished + current
        elif token == "}" and enclosing:
            endings = finished + current
            current, finished = enclosing.pop()
            if len(current) * len(endings) + len(finished) > _MOST_ALTERNATIVES:
                problem = f"its braces give more than {_MOST_ALTERNATIVES} alternatives"
                raise error("INVALID_PATH", path=repr(pattern), problem=problem)
            current = [start + ending for start in current for ending in endings]
        else:
            current = [start + token for start in current]
    return [re.sub(_SPECIAL, r"\\\g<0>", pattern)] if enclosing else current


def _regex(name_pattern: str) -> str:
    def respell(token: str) -> str:
        if token.startswith("[^") and len(token) > 3:
            return "[!" + token[2:]
        return "[" + token[1] + "]" if token in (r"\*", r"\?", r"\[") else _unescaped(token)

    return fnmatch.translate("".join(map(respell, _TOKEN.findall(name_pattern))))


def _matches(pattern: str, list_folder: Lister) -> list[Entry]:
    root, pattern = split_root(pattern)
    paths, are_folders = [root or "/"], False
    names = [name for name in pattern.split("/") if name]
    for depth, name in enumerate(names, 1):
        if not any(token in "*?" or (token[0] == "[" and len(token) > 1) for token in _TOKEN.findall(name)):
            paths, are_folders = [os.path.join(path, _unescaped(name)) for path in paths], False
            continue
        matches = re.compile(_regex(name)).match
        if not are_folders:
            paths = [entry.path for entry in files.for_each(files.entry_at, paths) if entry and entry.is_folder]
        found = [entry for listing in files.for_each(list_folder, paths) for entry in listing if matches(entry.name)]
        are_folders = True
        if depth == len(names):
            return [entry for entry in found if not is_hidden(entry.name)]
        paths = [entry.path for entry in found if entry.is_folder and not entry.name.startswith(STAGING_PREFIX)]
    return [entry for entry in files.for_each(files.entry_at, paths) if entry]
