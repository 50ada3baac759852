"""A session's settings."""

from __future__ import annotations

import threading
from typing import Any

from sparksql.columnar.zones import find_zone, machine_time_zone
from sparksql.errors import error, unsupported
from sparksql.errors.jvm import check_jars
from sparksql.settings import DECLARED, Settings, catalog, cluster, core, language, server, ui
from sparksql.sql.arguments import Missing, expect, illegal, option_text

READ_AT_START = frozenset(
    setting.key
    for setting in (
        *ui.SETTINGS,
        core.LOCAL_DIR,
        core.MEMORY_LIMIT,
        core.TASK_MAX_FAILURES,
        *core.SCHEDULING,
        core.SPARE_SLOTS,
        *cluster.SETTINGS,
        *server.LIMITS,
        *catalog.PLACES,
    )
)


# Spark's settings that change results, with the one value that we follow. Declaring one lifts this limit.
_FIXED = {
    f"spark.sql.{key}": value
    for value, keys in {
        "false": "function.eltOutputAsString pyspark.inferNestedDictAsStruct.enabled",
        "true": """execution.pyspark.binaryAsBytes legacy.sizeOfNull retainGroupColumns""",
        "CORRECTED": "legacy.ctePrecedencePolicy",
        "parquet": "sources.default",
    }.items()
    for key in keys.split()
    if f"spark.sql.{key}" not in DECLARED
}


# Spark's defaults for the tuning that code commonly reads back. These settings have no effect here.
_IGNORED = {
    f"spark.sql.{key}": value
    for value, keys in {
        "true": """adaptive.enabled adaptive.coalescePartitions.enabled adaptive.skewJoin.enabled codegen.wholeStage
            crossJoin.enabled execution.arrow.pyspark.enabled execution.arrow.pyspark.fallback.enabled
            inMemoryColumnarStorage.compressed optimizer.dynamicPartitionPruning.enabled parquet.filterPushdown
            parquet.enableVectorizedReader analyzer.failAmbiguousSelfJoin""",
        "false": "cbo.enabled",
        "25": "debug.maxToStringFields",
        "300": "broadcastTimeout",
        "10000": "inMemoryColumnarStorage.batchSize",
        "67108864b": "adaptive.advisoryPartitionSizeInBytes",
    }.items()
    for key in keys.split()
}


def check_setting(key: str, text: str) -> None:
    check_jars(key, text)
    if key in _FIXED and text.strip().lower() != _FIXED[key].lower():
        raise unsupported(f"{key}={text}; it always acts as with {_FIXED[key]}")
    if key == language.TIME_ZONE.key and find_zone(text) is None:
        raise error("INVALID_CONF_VALUE.TIME_ZONE", key=key, value=text)


def default_of(key: str) -> str | None:
    return DECLARED[key].default_text if key in DECLARED else _FIXED.get(key) or _IGNORED.get(key)


class RuntimeConfig:
    """`spark.conf`. A change holds for this session's later queries."""

    def __init__(self, initial: Settings) -> None:
        self._initial = self._settings = initial
        self._lock = threading.Lock()

    def set(self, key: str, value: str | int | float | bool) -> None:
        expect("key", key, str)
        if value is None:
            raise illegal(key, value, "a value; `unset` removes one")
        if key in READ_AT_START:
            raise error("CANNOT_MODIFY_CONFIG", key=key)
        check_setting(key, option_text(value))
        with self._lock:
            self._settings = self._settings.updated({key: option_text(value)})

    def get(self, key: str, default: Any = Missing.NO_VALUE) -> Any:
        """The value that was set, else `default`, else the setting's own default."""
        expect("key", key, str)
        if key in self._settings.texts:
            return self._settings.texts[key]
        if default is not Missing.NO_VALUE:
            return default
        if (text := default_of(key)) is None:
            raise error("SQL_CONF_NOT_FOUND", key=key)
        return text

    @property
    def getAll(self) -> dict[str, str]:
        return dict(self._settings.texts)

    def unset(self, key: str) -> None:
        if key in READ_AT_START:
            raise error("CANNOT_MODIFY_CONFIG", key=key)
        if key == language.TIME_ZONE.key:
            return self.set(key, machine_time_zone())
        with self._lock:
            self._settings = self._settings.without(key)

    def isModifiable(self, key: str) -> bool:
        return default_of(key) is not None and key not in READ_AT_START

    def _reset(self, key: str | None) -> None:
        """Goes back to the value, or to all the values, that the session started with."""
        if key is None:
            self._settings = self._initial
        elif key in self._initial.texts:
            self.set(key, self._initial.texts[key])
        else:
            self.unset(key)
