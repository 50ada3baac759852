"""Runs tasks on threads of this process. Generated code and Arrow release the GIL, so they run side by side."""

from __future__ import annotations

import atexit
import queue
import threading
import time
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from sparksql.core.blocks import BlockStore
from sparksql.core.jobs import DRIVER, Task, TaskListener
from sparksql.core.shuffle import shuffle_key
from sparksql.core.task import TaskContext
from sparksql.core.turns import Turns, TurnTaking

if TYPE_CHECKING:
    from sparksql.core.lending import Loan

RUNNING: ContextVar[Running] = ContextVar("running task")
_MOST_SECONDS_AT_EXIT = 2
_TIDYING: set[threading.Thread] = set()  # that have told of their task's end, and are letting go of its data


@atexit.register
def _wait_for_tidying() -> None:
    """A thread that comes back from freeing Arrow's memory while Python shuts down would abort the process."""
    deadline = time.monotonic() + _MOST_SECONDS_AT_EXIT
    while any(thread.is_alive() for thread in _TIDYING.copy()) and time.monotonic() < deadline:
        time.sleep(0.001)


class Running:
    """A task on its thread. `host` has the workers, of which the task may borrow one."""

    def __init__(self, task: Any, context: TaskContext, host: Any) -> None:
        self.task, self.context, self.host = task, context, host
        self.loan: Loan | None = None

    def run(self) -> Any:
        RUNNING.set(self)
        try:
            result = self.task.run(self.context)
        except BaseException:
            if self.loan is not None:
                self.loan.abandon()
            raise
        if self.loan is not None:
            self.task.updates = self.loan.finish()
        return result


class ThreadExecutor:
    def __init__(self, slots: int, blocks: BlockStore, listener: TaskListener, spare_slots: int = 0) -> None:
        self.slots, self._blocks, self._listener = {DRIVER: slots + spare_slots}, blocks, listener
        self._turns = Turns(slots) if spare_slots else None
        self._queue: queue.SimpleQueue[Task | None] = queue.SimpleQueue()
        self._contexts: dict[Task, TaskContext] = {}
        self._threads: list[threading.Thread] = []

    def launch(self, task: Task) -> None:
        if self._turns:
            self._contexts[task] = TurnTaking(self._blocks, task, self._turns)
        else:
            self._contexts[task] = TaskContext(self._blocks, task.stage.id, task.partition, task.attempt)
        self._contexts[task].peers = task.peers
        if len(self._threads) < min(self.slots[DRIVER], len(self._contexts)):
            self._threads.append(threading.Thread(target=self._work, name="sparksql-task", daemon=True))
            self._threads[-1].start()
        self._queue.put(task)

    def kill(self, task: Task) -> None:
        if context := self._contexts.get(task):
            context.killed = True

    def drop_shuffle(self, shuffle_id: int, map_partitions: int) -> None:
        for map_partition in range(map_partitions):
            self._blocks.remove(shuffle_key(shuffle_id, map_partition))

    def stop(self) -> None:
        for _ in self._threads:
            self._queue.put(None)
        for thread in self._threads:
            thread.join()

    def _work(self) -> None:
        while self._run(self._queue.get()):
            _TIDYING.discard(threading.current_thread())

    def _run(self, task: Task | None) -> bool:
        if task is None:
            return False
        context = self._contexts[task]
        try:
            result = task.job.variables.copy().run(Running(task, context, self._listener).run)
        except BaseException as failure:
            self._note_end(task)
            self._listener.task_failed(task, failure)
        else:
            self._note_end(task)
            self._listener.task_succeeded(task, result, context.metrics)
        context.end()
        return True

    def _note_end(self, task: Task) -> None:
        _TIDYING.add(threading.current_thread())
        del self._contexts[task]
