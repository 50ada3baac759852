"""Hadoop's settings for remote stores, such as `fs.s3a.access.key`. They stay in memory, and in no plan.

The application's hold everywhere. A session's or a reader's hold for the paths that it last opened, except for a
confined user, who could otherwise send the application's keys to a host of their own.
"""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from contextvars import ContextVar
from typing import Any, NoReturn, TypeAlias

from sparksql.errors import error
from sparksql.storage import access, paths

_PREFIX = "spark.hadoop."
_FAMILIES = ("fs.", "dfs.", "hadoop.", "ipc.", "google.cloud.")

_started_with: dict[str, str] = {}
_application: dict[str, str] = {}
_by_path: dict[str, tuple[int, dict[str, str]]] = {}
_turns = itertools.count()

Snapshot: TypeAlias = tuple[dict[str, str], dict[str, tuple[int, dict[str, str]]]]
# Of a task in a cluster's worker, which may be serving several applications.
CARRIED: ContextVar[Snapshot] = ContextVar("store settings")


def snapshot() -> Snapshot:
    return dict(_application), dict(_by_path)


def start(settings: Mapping[str, str]) -> None:
    global _started_with
    _started_with = dict(settings)
    prefixed = {key.removeprefix(_PREFIX): text for key, text in settings.items() if key.startswith(_PREFIX)}
    _install({key: text for key, text in settings.items() if key.startswith(_FAMILIES)} | prefixed, {})


def _install(application: dict[str, str], by_path: dict[str, tuple[int, dict[str, str]]]) -> None:
    global _application, _by_path
    _application, _by_path = application, by_path


def use_for(path: str, session: Mapping[str, str], options: Mapping[str, str]) -> None:
    """Comes before a session reads or writes what lies within a path."""
    if paths.is_remote(path) and not access.is_confined():
        given = {key: text for key, text in session.items() if _started_with.get(key) != text} | dict(options)
        own = {name: text for key, text in given.items() if (name := key.removeprefix(_PREFIX)).startswith(_FAMILIES)}
        _by_path[path] = next(_turns), own
        _by_path[paths.split_root(path)[0] + "/"] = -1, own  # for the store's paths that nobody has opened


def settings_for(path: str) -> dict[str, str]:
    application, by_path = CARRIED.get((_application, _by_path))
    if access.is_confined():
        return application
    root = paths.split_root(path)[0]
    latest = by_path.get(root + "/", (-1, {}))
    while True:
        latest = max(latest, by_path.get(path, latest), key=lambda use: use[0])
        if path == root:
            return application | latest[1]
        path = paths.parent(path)


def default_file_system() -> str:
    return _application.get("fs.defaultFS", "")


class Courier:
    """Whichever process unpickles it gets the settings as they were when it was pickled."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _install, snapshot()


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

    def __getattr__(self, name: str) -> NoReturn:
        raise error("JVM_ATTRIBUTE_NOT_SUPPORTED", name=f"_jsc.{name}", advice="Only hadoopConfiguration() works.")
