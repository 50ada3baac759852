"""The places where tasks run, in pools of those that can run the same tasks."""

from __future__ import annotations

from collections.abc import Mapping

from sparksql.core.jobs import Executor, Task
from sparksql.core.remote import host_of


class Places:
    def __init__(self) -> None:
        self.free: dict[str, int] = {}  # slots, of the places that have not been lost
        self.pools: dict[str, str] = {}
        self.executors: dict[str, Executor] = {}
        self._on_host: dict[str, list[str]] = {}

    def add(self, executor: Executor, slots: Mapping[str, int], pool: str) -> None:
        self.executors = self.executors | dict.fromkeys(slots, executor)  # the garbage collector may be reading it
        self.pools |= dict.fromkeys(slots, pool)
        self.free |= slots
        for place in slots:
            self._on_host.setdefault(host_of(place), []).append(place)

    def remove_host(self, host: str) -> list[str]:
        """Gives its places."""
        places = self._on_host.pop(host, [])
        for place in places:
            del self.free[place]
        return places

    def kill(self, task: Task) -> None:
        self.executors[task.place].kill(task)

    def idle(self, pool: str, other_than: str | None = None) -> str | None:
        idle = (place for place, free in self.free.items() if free and self.pools[place] == pool)
        return next((place for place in idle if place != other_than), None)

    def beside(self, place: str, pool: str, turn: int) -> str | None:
        """One of the pool's places on the same host."""
        near = [each for each in self._on_host.get(host_of(place), ()) if self.pools[each] == pool]
        return near[turn % len(near)] if near else None
