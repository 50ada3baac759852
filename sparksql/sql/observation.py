"""Aggregates that are measured whenever the rows of a DataFrame are first used."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any

from sparksql.errors import error
from sparksql.sql.arguments import expect


class Observation:
    """Give it to `df.observe`, run an action on the result, and read `get`."""

    def __init__(self, name: str | None = None) -> None:
        expect("name", name, str, type(None))
        if name == "":
            raise error("VALUE_NOT_NON_EMPTY_STR", name="name")
        self._name = name
        self._compute: Callable[[], dict[str, Any]] | None = None
        self._metrics: dict[str, Any] | None = None
        self._lock = threading.Lock()

    def _attach(self, compute: Callable[[], dict[str, Any]]) -> None:
        with self._lock:
            if self._compute is not None:
                raise error("REUSE_OBSERVATION")
            self._compute = compute

    def __call__(self) -> None:
        """Measures, unless an earlier action has."""
        if self._compute is None:
            raise error("NO_OBSERVE_BEFORE_GET")
        with self._lock:
            if self._metrics is None:
                self._metrics = self._compute()

    @property
    def get(self) -> dict[str, Any]:
        """Each metric by its column's name. Before any action, it computes them itself."""
        self()
        return dict(self._metrics or {})

    def __repr__(self) -> str:
        return f"Observation({'' if self._name is None else repr(self._name)})"
