"""Which worker holds which cached partition, and so where a task should run."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from sparksql.core.lineage import partitions_read
from sparksql.core.rdd import BaseRDD
from sparksql.core.task import BlockKey

SHARED = "shared"  # the holder of a copy that every worker can read, and that outlives them


class BlockLocations:
    def __init__(self) -> None:
        self._caches: dict[int, dict[int, set[str]]] = {}
        self._ever_stored: dict[int, set[int]] = {}

    def open(self, cache_id: int) -> None:
        self._ever_stored[cache_id] = set()
        self._caches[cache_id] = {}

    def forget(self, cache_id: int) -> None:
        """May be called from any thread, by the garbage collector."""
        self._caches.pop(cache_id, None)
        self._ever_stored.pop(cache_id, None)

    def add(self, key: BlockKey, places: Iterable[str]) -> bool:
        """Whether this is the first time that the partition was computed."""
        cache_id, partition = key
        for place in places:
            self._caches.get(cache_id, {}).setdefault(partition, set()).add(place)
        before = self._ever_stored.get(cache_id, set())
        is_first = partition not in before
        before.add(partition)
        return is_first

    def remove(self, key: BlockKey, place: str | None = None) -> None:
        """From one place, or from all."""
        cache_id, partition = key
        cache = self._caches.get(cache_id, {})
        places = cache.get(partition, set())
        places.discard(place or "")
        if place is None or not places:
            cache.pop(partition, None)

    def remove_place(self, place: str) -> None:
        for cache_id, cache in self._caches.copy().items():
            for partition in list(cache):
                self.remove((cache_id, partition), place)

    def empty(self, cache_id: int) -> None:
        self._caches.get(cache_id, {}).clear()

    def partitions(self, rdd: BaseRDD[Any]) -> Mapping[int, set[str]]:
        return {} if rdd.cache_id is None else self._caches.get(rdd.cache_id, {})

    def holds_all(self, rdd: BaseRDD[Any]) -> bool:
        return rdd.cache_id is not None and len(self.partitions(rdd)) == rdd.num_partitions

    def holders(self, last: BaseRDD[Any], partition: int) -> dict[BlockKey, Sequence[str]]:
        """The cached partitions that a task would read, each with its places."""
        found: dict[BlockKey, Sequence[str]] = {}

        def is_held(rdd: BaseRDD[Any], number: int) -> bool:
            cache_id, places = rdd.cache_id, self.partitions(rdd).get(number)
            if places and cache_id is not None:
                found[cache_id, number] = sorted(places)
            return bool(places)

        if self._caches:
            partitions_read(last, [partition], is_held)
        return found

    def best_place(self, last: BaseRDD[Any], partition: int) -> str | None:
        """The worker that holds most of what the task reads."""
        votes = Counter(place for places in self.holders(last, partition).values() for place in places)
        del votes[SHARED]
        return max(votes, key=votes.__getitem__, default=None)
