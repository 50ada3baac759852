"""Settings for a `SparkContext` or a session that has yet to start."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Self

from sparksql.core.runtime import Runtime
from sparksql.errors import error
from sparksql.settings import core


class SparkConf:
    """With `loadDefaults`, it starts from what `sparksql submit` was given."""

    def __init__(self, loadDefaults: bool = True) -> None:
        self._texts = dict(Runtime.submitted) if loadDefaults else {}

    def set(self, key: str, value: object) -> Self:
        self._texts[key] = str(value)
        return self

    def setIfMissing(self, key: str, value: object) -> Self:
        return self if self.contains(key) else self.set(key, value)

    def setAll(self, pairs: Iterable[tuple[str, object]]) -> Self:
        for key, value in pairs:
            self.set(key, value)
        return self

    def setMaster(self, value: str) -> Self:
        return self.set(core.MASTER.key, value)

    def setAppName(self, value: str) -> Self:
        return self.set(core.APP_NAME.key, value)

    def setSparkHome(self, value: str) -> Self:
        return self.set("spark.home", value)

    def setExecutorEnv(
        self, key: str | None = None, value: str | None = None, pairs: Iterable[tuple[str, str]] | None = None
    ) -> Self:
        """Environment variables for the workers."""
        if (key is None) == (pairs is None):
            raise error("CANNOT_SET_TOGETHER", one="a key and a value", other="`pairs`")
        return self.setAll(
            (f"spark.executorEnv.{name}", text) for name, text in ([(key, value)] if pairs is None else pairs)
        )

    def get(self, key: str, defaultValue: str | None = None) -> str | None:
        return self._texts.get(key, defaultValue)

    def getAll(self) -> list[tuple[str, str]]:
        return list(self._texts.items())

    def contains(self, key: str) -> bool:
        return key in self._texts

    def toDebugString(self) -> str:
        return "\n".join(f"{key}={text}" for key, text in self._texts.items())
