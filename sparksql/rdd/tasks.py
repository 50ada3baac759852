"""What the user's code can ask from inside a task, and threads that carry their maker's job group."""

from __future__ import annotations

import functools
import os
import threading
from collections.abc import Callable, Mapping
from typing import Any, NoReturn

from sparksql.core import worker
from sparksql.core.runtime import Runtime
from sparksql.core.workspace import ADDED_FILES
from sparksql.errors import error, unsupported


class TaskContext:
    def __init__(self, task: worker.WorkerTask) -> None:
        self._task = task

    @classmethod
    def get(cls) -> TaskContext | None:
        """The running task's, or None in the driver."""
        task = worker.this_worker.task if worker.this_worker else None
        return None if task is None else cls(task)

    def stageId(self) -> int:
        return self._task.stage_id

    def partitionId(self) -> int:
        return self._task.partition

    def attemptNumber(self) -> int:
        """Counted from 0."""
        return self._task.attempt

    def taskAttemptId(self) -> int:
        return self._task.id

    def getLocalProperty(self, key: str) -> str | None:
        return self._task.properties.get(key)

    def cpus(self) -> int:
        return 1

    def resources(self) -> dict[str, Any]:
        return {}


class BarrierTaskContext(TaskContext):
    @classmethod
    def get(cls) -> NoReturn:
        raise unsupported("tasks that wait for each other in a barrier stage")


class SparkFiles:
    """Finds what `sc.addFile` and `sc.addArchive` have added, in the driver and in tasks."""

    @classmethod
    def get(cls, filename: str) -> str:
        return os.path.join(cls.getRootDirectory(), filename)

    @classmethod
    def getRootDirectory(cls) -> str:
        if worker.this_worker is not None:
            return os.path.join(worker.this_worker.folder, ADDED_FILES)
        if runtime := Runtime.shared():
            return os.path.join(runtime.workers.folder, ADDED_FILES)
        raise error("NO_ACTIVE_OR_DEFAULT_SESSION")


def _properties() -> Mapping[str, str]:
    runtime = Runtime.shared()
    return runtime.properties if runtime else {}


def _take_over(properties: Mapping[str, str]) -> None:
    if runtime := Runtime.shared():
        runtime.set_properties({**dict.fromkeys(runtime.properties), **properties})


def inheritable_thread_target(f: Any) -> Callable[..., Any]:
    """Makes `f` run with the job group and local properties that this thread has now. Given a session, a decorator."""
    if not callable(f):
        return inheritable_thread_target
    properties = _properties()

    @functools.wraps(f)
    def target(*args: Any, **kwargs: Any) -> Any:
        _take_over(properties)
        return f(*args, **kwargs)

    return target


class InheritableThread(threading.Thread):
    """Has the job group and local properties of the thread that starts it."""

    def __init__(self, target: Callable[..., Any], *args: Any, session: object = None, **kwargs: Any) -> None:
        super().__init__(None, target, *args, **kwargs)

    def start(self) -> None:
        self._properties = _properties()
        super().start()

    def run(self) -> None:
        _take_over(self._properties)
        super().run()
