"""How far jobs have come, in PySpark's terms."""

from __future__ import annotations

from typing import NamedTuple

from sparksql.core.tracker import Tracker


class SparkJobInfo(NamedTuple):
    jobId: int
    stageIds: list[int]
    status: str


class SparkStageInfo(NamedTuple):
    stageId: int
    currentAttemptId: int
    name: str
    numTasks: int
    numActiveTasks: int
    numCompletedTasks: int
    numFailedTasks: int


class StatusTracker:
    """Knows the running jobs and the last thousand."""

    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker

    def getJobIdsForGroup(self, jobGroup: str | None = None) -> list[int]:
        """The newest first."""
        return [job.id for job in reversed(self._tracker.jobs()) if job.group == jobGroup]

    def getActiveJobsIds(self) -> list[int]:
        return [job.id for job in self._tracker.running_jobs()]

    def getActiveStageIds(self) -> list[int]:
        return sorted(stage.id for stage in self._tracker.running_stages())

    def getJobInfo(self, jobId: int) -> SparkJobInfo | None:
        if (job := self._tracker.job(jobId)) is None:
            return None
        status = "FAILED" if job.state == "cancelled" else job.state.upper()
        return SparkJobInfo(jobId, [stage.id for stage in job.stages], status)

    def getStageInfo(self, stageId: int) -> SparkStageInfo | None:
        if (stage := self._tracker.stage(stageId)) is None:
            return None
        counts = stage.task_count, stage.tasks_running, stage.tasks_done, stage.tasks_failed
        return SparkStageInfo(stageId, 0, stage.name, *counts)
