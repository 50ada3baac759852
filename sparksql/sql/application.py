"""What the sessions of a process share, and which of them is the current one."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING

from sparksql import ui
from sparksql.catalog.session_catalog import SharedCatalog
from sparksql.catalog.warehouse import Warehouse
from sparksql.core.runtime import Runtime
from sparksql.execution.cache import CacheManager
from sparksql.settings import Settings

if TYPE_CHECKING:
    from sparksql.catalyst.python import UserFunction
    from sparksql.sql.session import SparkSession


def _load_python(name: str, target: str) -> UserFunction:
    from sparksql.sql.python.named import load_function

    return load_function(name, target)


class Application:
    """One runtime, with the cached data and the shared views that live as long as it does."""

    def __init__(self, runtime: Runtime, settings: Settings) -> None:
        self.runtime, self.settings = runtime, settings  # each new session starts with these settings
        self.cache = CacheManager(self.runtime)
        self.catalog = SharedCatalog(Warehouse(settings), _load_python)
        ui.start_if_enabled(self.runtime)

    def stop(self) -> None:
        self.runtime.stop()
        self.cache.clear()
        self.catalog.global_views.clear()


class _Sessions:
    """The process's default session, and the one that each thread used last."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self._default: SparkSession | None = None
        self._thread = threading.local()

    @property
    def default(self) -> SparkSession | None:
        return _if_running(self._default)

    @property
    def active(self) -> SparkSession | None:
        return _if_running(getattr(self._thread, "session", None))

    def activate(self, session: SparkSession) -> None:
        self._thread.session = session
        if self.default is None:
            self._default = session


def _if_running(session: SparkSession | None) -> SparkSession | None:
    return None if session is None or session._application.runtime.stopped else session


SESSIONS = _Sessions()


def active_settings() -> Settings:
    """For `functions.expr`, which belongs to no session."""
    session = SESSIONS.active or SESSIONS.default
    return session._settings if session else Settings()
