"""Fifty clients at once: short queries, heavy ones, large fetches, cancellations and vanishing connections."""

from __future__ import annotations

import multiprocessing
import random
import socket
import statistics
import threading
import time
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import psutil
from impala import dbapi as impyla

import sparksql
from benchmarks import servers

_ENDLESS = "SELECT sum(id % 7) FROM range(1000000000000000)"
_PATIENCE_SECONDS = 60
_SETTLING_SECONDS = 60  # in a shorter run, the work in flight is still building up
_ALLOWED_GROWTH = 1.2  # of memory, from the second quarter of the run to the last


@dataclass
class Outcome:
    done: Counter[str] = field(default_factory=Counter)
    problems: list[str] = field(default_factory=list)
    short_seconds: list[float] = field(default_factory=list)
    memory_by_quarter: list[float] = field(default_factory=list)  # the median, in MB
    busy_cores_after: float = 0.0

    def lines(self) -> list[str]:
        centiles = statistics.quantiles(self.short_seconds, n=100) if len(self.short_seconds) > 1 else [np.nan] * 99
        return [
            "done: " + ", ".join(f"{count:,} {role}" for role, count in self.done.most_common()),
            f"short query, ms: median {centiles[49] * 1000:,.0f}, 99th percentile {centiles[98] * 1000:,.0f}",
            "server's memory by quarter, MB: " + ", ".join(f"{size:,.0f}" for size in self.memory_by_quarter),
            f"cores that the server uses once the clients have left: {self.busy_cores_after:.2f}",
            f"wrong answers and other problems: {len(self.problems)}",
            *(f"! {problem}" for problem in self.problems[:10]),
        ]


class _Client:
    """Each role is a method. All rows depend on the client's own temporary view, so a mix-up of sessions shows."""

    def __init__(self, server: servers.Running, number: int, outcome: Outcome) -> None:
        self._server, self._number, self._outcome = server, number, outcome
        self._chance = random.Random(number)
        self._view = f"CREATE TEMP VIEW mine AS SELECT {number} AS me"
        self._cursor = sparksql.connect(server.url).execute(self._view)
        self._hive = impyla.connect(servers.HOST, server.port).cursor()
        self._hive.execute(self._view)

    def _expect(self, found: object, expected: object) -> None:
        if found != expected:
            raise AssertionError(f"expected {expected!r:.200}, found {found!r:.200}")

    def short(self) -> None:
        rows, cursor = self._chance.randrange(1, 1000), self._hive if self._number % 2 else self._cursor
        start = time.perf_counter()
        cursor.execute(f"SELECT max(me), sum(id) FROM mine, range({rows})")
        self._expect(cursor.fetchall(), [(self._number, rows * (rows - 1) // 2)])
        self._outcome.short_seconds.append(time.perf_counter() - start)

    def heavy(self) -> None:
        groups = self._chance.randrange(400_000, 500_000)
        counts = f"SELECT id % {groups} AS k, count(*) AS n FROM range({groups * 20}) GROUP BY k"
        self._cursor.execute(f"SELECT max(me), count(*), min(n), max(n), sum(k) FROM mine, ({counts})")
        self._expect(self._cursor.fetchall(), [(self._number, groups, 20, 20, groups * (groups - 1) // 2)])

    def fetching(self) -> None:
        if self._number % 2:
            self._hive.execute("SELECT id, me, string(id) FROM mine, range(50000) ORDER BY id")
            self._expect(self._hive.fetchall(), [(row, self._number, str(row)) for row in range(50_000)])
        else:
            table = self._cursor.execute("SELECT id + me FROM mine, range(1000000) ORDER BY 1").fetch_table()
            self._expect(np.array_equal(table[0].to_numpy(), np.arange(1_000_000) + self._number), True)

    def cancelled(self) -> None:
        threading.Timer(self._chance.uniform(0.1, 0.5), self._cursor.cancel).start()
        try:
            self._cursor.execute(_ENDLESS)
        except sparksql.client.OperationalError as failure:
            self._expect(failure.condition, "SPARK_JOB_CANCELLED")

    def vanished(self) -> None:
        """Leaves a cached table, a half-fetched result and a running statement."""
        connection = sparksql.connect(self._server.url)
        connection.execute(f"CACHE TABLE left_behind AS SELECT id * {self._chance.random()}D FROM range(200000)")
        half_fetched = connection.execute("SELECT id, string(id) FROM range(500000)")
        half_fetched.fetchone()
        cut = connection._backend._channel.socket.shutdown
        threading.Timer(self._chance.uniform(0.1, 0.5), cut, [socket.SHUT_RDWR]).start()
        try:
            connection.execute(_ENDLESS)
        except sparksql.client.OperationalError as failure:
            self._expect(failure.sqlstate, "08006")

    def play(self, role: str, pause: float, stop: threading.Event) -> None:
        while not stop.wait(self._chance.uniform(0, 2 * pause)):
            try:
                getattr(self, role)()
                self._outcome.done.update([role])
            except Exception as failure:
                self._outcome.problems.append(f"client {self._number} ({role}): {type(failure).__name__}: {failure}")
        self._hive.close()
        self._cursor.connection.close()


# How many clients play each role, and their mean pause in seconds.
_ROLES = {"short": (34, 0.5), "heavy": (4, 1.0), "fetching": (4, 1.0), "cancelled": (4, 1.0), "vanished": (4, 1.0)}


def _play_role(server: servers.Running, role: str, ready: Any, stop: Any, outcomes: Any) -> None:
    """In a process of its own, so that short queries do not wait for the Python of other clients."""
    outcome, has_stopped = Outcome(), threading.Event()
    count, pause = _ROLES[role]
    first = 100 * list(_ROLES).index(role)
    clients = [_Client(server, number, outcome) for number in range(first, first + count)]
    threads = [threading.Thread(target=each.play, args=(role, pause, has_stopped), daemon=True) for each in clients]
    ready.wait()
    for thread in threads:
        thread.start()
    stop.wait()
    has_stopped.set()
    deadline = time.monotonic() + _PATIENCE_SECONDS
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))
    if any(thread.is_alive() for thread in threads):
        outcome.problems.append(f"a client ({role}) never got its answer")
    outcomes.put(outcome)


def soak(server: servers.Running, seconds: float) -> Outcome:
    outcome, process, spawning = Outcome(), psutil.Process(server.pid), multiprocessing.get_context("spawn")
    ready, stop, outcomes = spawning.Barrier(len(_ROLES) + 1), spawning.Event(), spawning.Queue()
    for role in _ROLES:
        spawning.Process(target=_play_role, args=(server, role, ready, stop, outcomes), daemon=True).start()
    ready.wait(_PATIENCE_SECONDS)
    for _ in range(4):
        sizes, end = [], time.monotonic() + seconds / 4
        while not sizes or time.monotonic() < end:
            time.sleep(0.25)
            sizes.append(process.memory_info().rss / 2**20)
        outcome.memory_by_quarter.append(statistics.median(sizes))
    stop.set()
    for part in [outcomes.get(timeout=2 * _PATIENCE_SECONDS) for _ in _ROLES]:
        outcome.done += part.done
        outcome.problems += part.problems
        outcome.short_seconds += part.short_seconds
    time.sleep(0.5)
    outcome.busy_cores_after = process.cpu_percent(1) / 100
    _, second, _, last = outcome.memory_by_quarter
    checks = {
        "memory grew": seconds >= _SETTLING_SECONDS and last > second * _ALLOWED_GROWTH,
        "work outlived its client": outcome.busy_cores_after > 0.1,
    }
    outcome.problems += [problem for problem, happened in checks.items() if happened]
    return outcome
