"""With more threads than cores, the tasks of long jobs take turns, and those of short jobs never wait.

Left to the operating system, a short query would queue behind every long task each time that it needs the GIL.
"""

from __future__ import annotations

import threading
import time

from sparksql.core.blocks import BlockStore
from sparksql.core.jobs import Task
from sparksql.core.task import TaskContext

# A step is about one batch through one operator. Time would make every job look long on a busy machine.
_SHORT_JOB_STEPS = 64
_TURN_SECONDS = 0.05
# A turn lapses, since its holder may be waiting for a lock that a task without a turn holds.
_LAPSE_SECONDS = 0.25


class Turns:
    def __init__(self, cores: int) -> None:
        self._cores = cores
        self._holders: dict[threading.Event, float] = {}  # each with the start of its turn
        self._waiting: dict[threading.Event, None] = {}  # in order
        self._lock = threading.Lock()

    def queue_up(self, ticket: threading.Event) -> None:
        """Ends the ticket's turn, if it has one. It is set when its next turn comes."""
        with self._lock:
            self._holders.pop(ticket, None)
            ticket.clear()
            self._waiting[ticket] = None
        self.hand_out()

    def leave(self, ticket: threading.Event) -> None:
        with self._lock:
            self._holders.pop(ticket, None)
            self._waiting.pop(ticket, None)
        self.hand_out()

    def hand_out(self) -> None:
        with self._lock:
            now = time.monotonic()
            self._holders = {ticket: start for ticket, start in self._holders.items() if now < start + _LAPSE_SECONDS}
            while self._waiting and len(self._holders) < self._cores:
                ticket = next(iter(self._waiting))
                del self._waiting[ticket]
                self._holders[ticket] = now
                ticket.set()


class TurnTaking(TaskContext):
    """Waits for its turn at the points where it looks whether it was killed."""

    def __init__(self, blocks: BlockStore, task: Task, turns: Turns) -> None:
        super().__init__(blocks, task.stage.id, task.partition, task.attempt)
        self._turns, self._job, self._ticket = turns, task.job, threading.Event()
        self._turn_ends = 0.0

    def check_killed(self) -> None:
        self._job.steps += 1
        if self._job.steps > _SHORT_JOB_STEPS and time.monotonic() > self._turn_ends:
            self._turns.queue_up(self._ticket)
            while not self.killed and not self._ticket.wait(_LAPSE_SECONDS):
                self._turns.hand_out()
            self._turn_ends = time.monotonic() + _TURN_SECONDS
        super().check_killed()

    def end(self) -> None:
        self._turns.leave(self._ticket)
