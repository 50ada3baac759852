"""The data of each page, as values that JSON can hold."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

from sparksql.core.jobs import DRIVER
from sparksql.core.rdd import BaseRDD, CachedRDD
from sparksql.core.runtime import Runtime
from sparksql.core.tracker import JobRecord, StageRecord, TaskRecord
from sparksql.settings import DECLARED, core, ui
from sparksql.ui.queries import CANCEL_REASON, QueryLog, QueryRecord
from sparksql.version import __version__

Report: TypeAlias = dict[str, Any]

_MOST_LISTED = 1000
_MOST_TASKS = 5000
_MOST_LISTED_CHARACTERS = 300


def _times(record: QueryRecord | JobRecord | StageRecord | TaskRecord) -> Report:
    ended = time.time() if record.state == "running" else record.ended
    return {"id": record.id, "state": record.state, "started": record.started, "seconds": ended - record.started}


def _counts(stages: Sequence[StageRecord]) -> Report:
    return {
        "task_count": sum(stage.task_count for stage in stages),
        "tasks_started": sum(stage.tasks_started for stage in stages),
        "tasks_done": sum(stage.tasks_done for stage in stages),
        "tasks_failed": sum(stage.tasks_failed for stage in stages),
    }


def _task(task: TaskRecord) -> Report:
    return _times(task) | {name: getattr(task, name) for name in ("stage", "partition", "attempt", "place", "error")}


def _stage(stage: StageRecord) -> Report:
    return _times(stage) | _counts([stage]) | {"job": stage.job, "name": stage.name, "parents": stage.parents}


def _description(job: JobRecord) -> str:
    return job.description or (job.stages[-1].name if job.stages else "")


def _job(job: JobRecord) -> Report:
    description = ui.cut(_description(job), _MOST_LISTED_CHARACTERS)
    return _times(job) | _counts(job.stages) | {"description": description, "group": job.group, "query": job.query}


def _query(query: QueryRecord, jobs: Iterable[JobRecord]) -> Report:
    counts = _counts([stage for job in jobs for stage in job.stages])
    return _times(query) | counts | {"text": ui.cut(query.text, _MOST_LISTED_CHARACTERS), "rows": query.rows}


def _listed(reports: Iterable[Report]) -> list[Report]:
    """What runs, and then the newest."""
    return sorted(reports, key=lambda report: (report["state"] != "running", -report["id"]))[:_MOST_LISTED]


class Reports:
    """A function in `details` or `cancels` gives None for a number that is not remembered."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._started = runtime, time.time()
        self.queries = QueryLog(runtime)
        self._tracker = runtime.tracker
        self._tracker.keep_tasks()
        self.can_cancel = runtime.settings[ui.KILL_ENABLED]
        self.lists: dict[str, Callable[[], object]] = {
            "application": self._application,
            "queries": self._query_list,
            "jobs": lambda: _listed(map(_job, self._tracker.jobs())),
            "stages": lambda: _listed(_stage(stage) for job in self._tracker.jobs() for stage in job.stages),
            "storage": self._storage,
            "workers": self._workers,
            "settings": self._settings,
        }
        self.details = {"queries": self._one_query, "jobs": self._one_job, "stages": self._one_stage}
        self.cancels = {"queries": self._cancel_query, "jobs": self._cancel_job}

    def _application(self) -> Report:
        return {
            "name": self._runtime.settings[core.APP_NAME],
            "version": __version__,
            "cores": self._runtime.parallelism,
            "started": self._started,
            "can_cancel": self.can_cancel,
        }

    def _query_list(self) -> list[Report]:
        jobs = defaultdict(list)
        for job in self._tracker.jobs():
            jobs[job.query].append(job)
        return _listed(_query(query, jobs[query.id]) for query in self.queries.all())

    def _one_query(self, number: int) -> Report | None:
        if (query := self.queries.get(number)) is None:
            return None
        jobs = [job for job in self._tracker.jobs() if job.query == number]
        return _query(query, jobs) | {
            "text": query.text,
            "error": query.error,
            "planning_seconds": query.planning_seconds,
            "operators": query.operators(),
            "jobs": _listed(map(_job, jobs)),
        }

    def _one_job(self, number: int) -> Report | None:
        if (job := self._tracker.job(number)) is None:
            return None
        return _job(job) | {
            "description": _description(job),
            "error": job.error,
            "stages": list(map(_stage, job.stages)),
            "tasks": [_task(task) for task in self._tracker.tasks() if task.job == number][:_MOST_TASKS],
        }

    def _one_stage(self, number: int) -> Report | None:
        if (stage := self._tracker.stage(number)) is None:
            return None
        tasks = [task for task in self._tracker.tasks() if task.stage == number]
        return _stage(stage) | {"tasks": list(map(_task, tasks[:_MOST_TASKS]))}

    def _cancel_query(self, number: int) -> Report | None:
        if (query := self.queries.get(number)) is None:
            return None
        was_running = query.state == "running"
        if was_running:
            self.queries.cancel(query)
        return {"cancelled": was_running}

    def _cancel_job(self, number: int) -> Report | None:
        if self._tracker.job(number) is None:
            return None
        return {"cancelled": bool(self._runtime.cancel_all(CANCEL_REASON, lambda job: job.id == number))}

    def _storage(self) -> Report:
        budget, spilled = self._runtime.memory, self._runtime.blocks.spilled_bytes
        rdds = [rdd for reference in self._runtime.cached.valuerefs() if (rdd := reference()) is not None]
        return {
            "memory": {"used": budget.used, "peak": budget.peak, "limit": budget.limit, "spilled": spilled},
            "cached": [report for report in map(self._cached, rdds) if report["partitions_kept"]],
        }

    def _cached(self, rdd: BaseRDD[Any]) -> Report:
        """The sizes of what workers keep are not known here."""
        name = ui.shown_text(rdd.name, self._runtime.settings)
        report = {"id": rdd.id, "name": name, "partitions": rdd.num_partitions}
        if not isinstance(rdd, CachedRDD) or rdd.cache_id is not None:
            kept = len(self._runtime.locations.partitions(rdd))
            return report | {"partitions_kept": kept, "memory_bytes": None, "disk_bytes": None}
        blocks = rdd.stored_blocks(self._runtime.blocks)
        return report | {
            "partitions_kept": len(blocks),
            "memory_bytes": sum(block.memory_bytes for block in blocks),
            "disk_bytes": sum(block.disk_bytes for block in blocks),
        }

    def _workers(self) -> list[Report]:
        outcomes = dict.fromkeys(("running", "succeeded", "failed", "killed", "seconds"), 0)
        places: dict[str, dict[str, float]] = {DRIVER: {}} | self._tracker.places()
        return [{"name": place, **outcomes, **places[place]} for place in sorted(places, key=lambda p: (len(p), p))]

    def _settings(self) -> list[Report]:
        settings = self._runtime.settings
        texts = {key: setting.default_text for key, setting in DECLARED.items()} | dict(settings.texts)
        return [
            {
                "key": key,
                "value": ui.shown_value(key, text, settings),
                "is_set": key in settings.texts,
                "doc": DECLARED[key].doc if key in DECLARED else None,
            }
            for key, text in sorted(texts.items())
        ]
