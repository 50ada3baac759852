"""The state of `updateStateByKey`, and its copies in the context's checkpoint folder."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from sparksql.catalog.table_source import literal_pattern
from sparksql.rdd import RDD
from sparksql.storage import files

if TYPE_CHECKING:
    from sparksql.streaming.context import StreamingContext


class RunningState:
    def __init__(self, ssc: StreamingContext, update: Callable[..., Any], partitions: int | None, initial: Any) -> None:
        self._context, self._update = ssc.sparkContext, update
        self._partitions = partitions or self._context.defaultParallelism
        self._rdd = initial if isinstance(initial, RDD) else self._context.parallelize(initial or [])
        self._name = f"state-{len(ssc._states)}"
        ssc._states.append(self)

    def advance(self, batch: RDD[Any]) -> RDD[Any]:
        update = self._update
        grouped = batch.cogroup(self._rdd, self._partitions)
        updated = grouped.mapValues(lambda both: update(list(both[0]), next(iter(both[1]), None)))
        self._rdd = updated.filter(lambda pair: pair[1] is not None)
        self._rdd.localCheckpoint()
        self._rdd.count()
        return self._rdd

    def _copies(self, checkpoint: str) -> list[str]:
        """Oldest first. A copy appears whole or not at all."""
        folder = os.path.join(checkpoint, self._name)
        entries = files.list_folder(folder) if files.entry_at(folder) else []
        return [entry.path for entry in entries if entry.name.isdecimal()]

    def save(self, checkpoint: str) -> None:
        older = self._copies(checkpoint)
        number = int(os.path.basename(older[-1])) + 1 if older else 0
        self._rdd.saveAsPickleFile(os.path.join(checkpoint, self._name, f"{number:012}"), 1000)
        for path in older:
            files.remove_folder(path)

    def restore(self, checkpoint: str) -> None:
        if copies := self._copies(checkpoint):
            self._rdd = self._context.pickleFile(literal_pattern(copies[-1]))
            self._rdd.localCheckpoint()
            self._rdd.count()
