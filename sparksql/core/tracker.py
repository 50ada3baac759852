"""A bounded history of jobs, stages and tasks, for the status tracker, the progress bar and the web UI."""

from __future__ import annotations

import threading
from collections import defaultdict, deque
from dataclasses import dataclass, field

from sparksql.core import events
from sparksql.settings import Settings, ui

QUERY_ID = "spark.sql.execution.id"  # a property of a query's jobs

_MOST_TASK_ERROR_CHARACTERS = 1000


@dataclass(slots=True)
class _Span:
    id: int
    started: float
    ended: float = field(default=0.0, kw_only=True)
    state: str = field(default="running", kw_only=True)

    def end(self, time: float, state: str) -> None:
        self.ended, self.state = time, state


@dataclass(slots=True)
class TaskRecord(_Span):
    job: int
    stage: int
    partition: int
    attempt: int
    place: str
    error: str | None = None


@dataclass(slots=True)
class StageRecord(_Span):
    job: int
    name: str
    parents: tuple[int, ...]
    task_count: int
    tasks_started: int = 0
    tasks_running: int = 0
    tasks_done: int = 0
    tasks_failed: int = 0


@dataclass(slots=True)
class JobRecord(_Span):
    description: str
    group: str | None
    query: int | None
    is_secret: bool
    stages: list[StageRecord] = field(default_factory=list)
    error: str | None = None


class Tracker:
    """Its texts are cut to a bounded length, and hold no secrets."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._jobs: dict[int, JobRecord] = {}
        self._ended_jobs: deque[int] = deque()
        self._tasks: deque[TaskRecord] = deque(maxlen=0)
        self._running_jobs: dict[int, JobRecord] = {}
        self._stages: dict[int, StageRecord] = {}
        self._open_tasks: dict[int, TaskRecord] = {}
        self._places: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(int))
        self._lock = threading.Lock()

    def keep_tasks(self) -> None:
        """Until this is called, tasks are only counted."""
        with self._lock:
            self._tasks = deque(self._tasks, self._settings[ui.RETAINED_TASKS])

    def jobs(self) -> list[JobRecord]:
        with self._lock:
            return list(self._jobs.values())

    def job(self, number: int) -> JobRecord | None:
        return self._jobs.get(number)

    def stage(self, number: int) -> StageRecord | None:
        return self._stages.get(number)

    def running_jobs(self) -> list[JobRecord]:
        with self._lock:
            return list(self._running_jobs.values())

    def running_stages(self) -> list[StageRecord]:
        return [stage for job in self.running_jobs() for stage in job.stages if stage.state == "running"]

    def tasks(self) -> list[TaskRecord]:
        """In the order in which they started."""
        with self._lock:
            return list(self._tasks)

    def places(self) -> dict[str, dict[str, float]]:
        """For the driver and each worker, its tasks by state and their `seconds`."""
        with self._lock:
            return {place: dict(figures) for place, figures in self._places.items()}

    def hear(self, event: events.Event) -> None:
        with self._lock:
            job = self._jobs.get(event.job_id)
            match event:
                case events.JobStarted():
                    self._start_job(event)
                case _ if job is None:
                    pass  # it started before the tracker did
                case events.StageSubmitted(time, _, number, name, task_count, parents):
                    name = ui.shown_text(name, self._settings)
                    self._stages[number] = StageRecord(number, time, job.id, name, parents, task_count)
                    job.stages.append(self._stages[number])
                case events.TaskStarted(time, _, stage_id, number, partition, attempt, place):
                    task = TaskRecord(number, time, job.id, stage_id, partition, attempt, place)
                    self._open_tasks[number] = task
                    self._tasks.append(task)
                    self._stages[stage_id].tasks_started += 1
                    self._stages[stage_id].tasks_running += 1
                    self._places[place]["running"] += 1
                case events.TaskEnded():
                    self._end_task(job, event)
                case events.JobEnded():
                    self._end_job(job, event)

    def _start_job(self, event: events.JobStarted) -> None:
        query, text = event.properties.get(QUERY_ID, ""), event.description or ""
        self._jobs[event.job_id] = self._running_jobs[event.job_id] = JobRecord(
            event.job_id,
            event.time,
            ui.shown_text(text, self._settings),
            event.group,
            int(query) if query.isdecimal() else None,
            ui.holds_secret(text, self._settings),
        )

    def _error(self, job: JobRecord, text: str) -> str:
        return ui.HIDDEN if job.is_secret else ui.shown_text(text, self._settings)

    def _end_task(self, job: JobRecord, event: events.TaskEnded) -> None:
        task, stage = self._open_tasks.pop(event.task_id), self._stages[event.stage_id]
        task.end(event.time, event.outcome)
        task.error = event.error and ui.cut(self._error(job, event.error), _MOST_TASK_ERROR_CHARACTERS)
        stage.tasks_running -= 1
        stage.tasks_done = min(stage.task_count, stage.tasks_done + (event.outcome == "succeeded"))
        stage.tasks_failed += event.outcome == "failed"
        if stage.tasks_done == stage.task_count:
            stage.end(event.time, "succeeded")
        figures = self._places[event.place]
        figures["running"] -= 1
        figures[event.outcome] += 1
        figures["seconds"] += event.seconds

    def _end_job(self, job: JobRecord, event: events.JobEnded) -> None:
        job.end(event.time, event.outcome)
        job.error = self._error(job, event.error) if event.error and event.outcome == "failed" else None
        for stage in job.stages:
            if stage.state == "running":
                stage.end(event.time, event.outcome)
        del self._running_jobs[job.id]
        self._ended_jobs.append(job.id)
        if len(self._ended_jobs) > self._settings[ui.RETAINED_JOBS]:
            for stage in self._jobs.pop(self._ended_jobs.popleft()).stages:
                del self._stages[stage.id]
