"""Hadoop's settings for remote stores, such as `fs.s3a.access.key`. They stay in memory, and in no plan.

The application's hold everywhere. A session's or a reader's hold for the paths that it last opened, except for a
confined user, who could otherwise send the application's keys to a host of their own.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from sparksql.storage import access, paths

_PREFIX = "spark.hadoop."
_FAMILIES = ("fs.", "dfs.", "hadoop.", "ipc.", "google.cloud.")

_started_with: dict[str, str] = {}
_application: dict[str, str] = {}
_by_path: dict[str, dict[str, str]] = {}


def start(settings: Mapping[str, str]) -> None:
    global _started_with
    _started_with = dict(settings)
    prefixed = {key.removeprefix(_PREFIX): text for key, text in settings.items() if key.startswith(_PREFIX)}
    _install({key: text for key, text in settings.items() if key.startswith(_FAMILIES)} | prefixed, {})


def _install(application: dict[str, str], by_path: dict[str, dict[str, str]]) -> None:
    global _application, _by_path
    _application, _by_path = application, by_path


def use_for(path: str, session: Mapping[str, str], options: Mapping[str, str]) -> None:
    """Comes before a session reads or writes what lies within a path."""
    global _by_path
    if not paths.is_remote(path) or access.is_confined():
        return
    given = {key: text for key, text in session.items() if _started_with.get(key) != text} | dict(options)
    own = {name: text for key, text in given.items() if (name := key.removeprefix(_PREFIX)).startswith(_FAMILIES)}
    if own or _by_path:
        others = {known: texts for known, texts in _by_path.items() if not paths.is_within(known, path)}
        _by_path = others | {paths.split_root(path)[0]: own, path: own}


def settings_for(path: str) -> dict[str, str]:
    known = {} if access.is_confined() else _by_path
    while known and path not in known and paths.split_root(path)[1]:
        path = paths.parent(path)
    return _application | known.get(path, {})


def default_file_system() -> str:
    return _application.get("fs.defaultFS", "")


class Courier:
    """Whichever process unpickles it gets the application's settings as they were when it was pickled."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _install, (dict(_application), {})


class HadoopConfiguration:
    """What `sc._jsc.hadoopConfiguration()` gives."""

    def set(self, name: str, value: str) -> None:
        _application[name] = str(value)

    def setBoolean(self, name: str, value: bool) -> None:
        self.set(name, str(value).lower())

    setInt = setLong = set

    def get(self, name: str, default: str | None = None) -> str | None:
        return _application.get(name, default)

    def unset(self, name: str) -> None:
        _application.pop(name, None)


class JavaContext:
    """The one part of PySpark's `sc._jsc` that needs no JVM."""

    def hadoopConfiguration(self) -> HadoopConfiguration:
        return HadoopConfiguration()
