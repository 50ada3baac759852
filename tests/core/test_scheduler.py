"""The scheduler, fed events by an executor that runs nothing."""

from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparksql.core.codecs import ARROW
from sparksql.core.jobs import DRIVER, Job
from sparksql.core.policy import Policy, Speculation
from sparksql.core.rdd import BaseRDD
from sparksql.core.scheduler import Scheduler
from sparksql.core.shuffle import ShuffleDependency, SinglePartitioner
from sparksql.core.task import FetchFailed, TaskKilled

MAX_FAILURES = 3


class Cluster:
    def __init__(self, slots=8):
        self.slots = {DRIVER: slots}
        self.running, self.history, self.killed, self.dropped = [], [], set(), []
        self.scheduler = Scheduler(self, Policy(MAX_FAILURES))

    def launch(self, task):
        self.running.append(task)
        self.history.append(label(task))
        assert len(self.running) <= self.slots[DRIVER]

    def kill(self, task):
        self.killed.add(label(task))

    def drop_shuffle(self, shuffle_id, map_partitions):
        self.dropped.append((shuffle_id, map_partitions))

    @property
    def labels(self):
        return sorted(map(label, self.running))

    def submit(self, rdd, partitions=None):
        job = Job(rdd, None, range(rdd.num_partitions) if partitions is None else partitions)
        self.scheduler.job_submitted(job)
        return job

    def succeed(self, *labels):
        for name in labels:
            self.end(self._find(name))

    def fail(self, name, failure):
        self.end(self._find(name), failure)

    def end(self, task, failure=None):
        self.running.remove(task)
        if failure is None:
            self.scheduler.task_succeeded(task, label(task), Counter(tasks=1))
        else:
            self.scheduler.task_failed(task, failure)

    def drain(self):
        while self.running:
            self.end(self.running[0])

    def _find(self, name):
        return next(task for task in self.running if label(task) == name)


def label(task):
    return f"{(task.shuffle or task.job).rdd.name}{task.partition}"


def stage(name, partitions, *inputs):
    """An RDD that reads a shuffle of each input."""
    return BaseRDD(
        name, partitions, [each if isinstance(each, ShuffleDependency) else shuffle(each) for each in inputs]
    )


def shuffle(rdd):
    return ShuffleDependency(rdd, SinglePartitioner(), ARROW)


@pytest.fixture
def cluster():
    return Cluster()


def test_a_stage_starts_when_all_its_inputs_are_whole(cluster):
    job = cluster.submit(stage("join", 2, stage("left", 2), stage("right", 1, stage("deep", 1))))
    assert cluster.labels == ["deep0", "left0", "left1"]
    cluster.succeed("deep0", "left0")
    assert cluster.labels == ["left1", "right0"]
    cluster.succeed("right0")
    assert cluster.labels == ["left1"]
    cluster.succeed("left1", "join1")
    assert not job.finished.is_set()
    cluster.succeed("join0")
    assert job.finished.is_set()
    assert (job.results, job.metrics, job.failure) == ({0: "join0", 1: "join1"}, {"tasks": 6}, None)
    assert cluster.scheduler.active_jobs == []


def test_narrow_dependencies_share_a_task(cluster):
    cluster.submit(stage("read", 1, stage("map", 1)).map_partitions("last", None))
    cluster.drain()
    assert cluster.history == ["map0", "last0"]


def test_a_shuffle_that_two_stages_read_runs_once(cluster):
    shared = shuffle(stage("base", 2))
    cluster.submit(stage("top", 1, stage("left", 1, shared), stage("right", 1, shared)))
    cluster.drain()
    assert sorted(cluster.history) == ["base0", "base1", "left0", "right0", "top0"]


def test_a_later_job_reuses_map_outputs_and_runs_only_its_partitions(cluster):
    rdd = stage("reduce", 3, stage("map", 2))
    cluster.submit(rdd)
    cluster.drain()
    cluster.history.clear()
    job = cluster.submit(rdd, [2, 0, 2])
    cluster.drain()
    assert cluster.history == ["reduce2", "reduce0"]
    assert job.finished.is_set()


def test_a_job_skips_the_map_tasks_that_another_job_has_done_meanwhile():
    cluster, shared = Cluster(slots=1), shuffle(stage("map", 3))
    jobs = [cluster.submit(stage(name, 1, shared)) for name in ("first", "second")]
    cluster.drain()
    assert sorted(cluster.history) == ["first0", "map0", "map1", "map2", "second0"]
    assert all(job.finished.is_set() for job in jobs)


def test_map_outputs_are_dropped_with_their_dependency(cluster):
    dependency = shuffle(stage("map", 2))
    expected = [(dependency.id, 2)]
    cluster.submit(stage("reduce", 1, dependency))
    cluster.drain()
    assert cluster.dropped == []
    del dependency
    assert cluster.dropped == expected


def test_stages_without_partitions(cluster):
    assert cluster.submit(stage("nothing", 0, stage("unread", 2))).finished.is_set()
    cluster.submit(stage("reduce", 1, stage("empty", 0)))
    assert cluster.history == ["reduce0"]


def test_a_lineage_of_many_stages_needs_no_recursion(cluster):
    rdd = stage("s", 1)
    for _ in range(1100):
        rdd = stage("s", 1, rdd)
    job = cluster.submit(rdd)
    cluster.drain()
    assert job.metrics == {"tasks": 1101}


def test_an_io_error_is_retried_and_the_failed_attempt_is_not_counted(cluster):
    job = cluster.submit(stage("scan", 2))
    cluster.fail("scan0", OSError())
    assert [(label(task), task.attempt) for task in cluster.running] == [("scan1", 0), ("scan0", 1)]
    cluster.drain()
    assert (job.failure, job.metrics) == (None, {"tasks": 2})


def test_a_task_that_keeps_failing_fails_its_job(cluster):
    job = cluster.submit(stage("scan", 1))
    for attempt in range(MAX_FAILURES):
        assert not job.finished.is_set()
        cluster.fail("scan0", OSError(attempt))
    assert job.finished.is_set()
    assert job.failure.args == (MAX_FAILURES - 1,)


def test_an_error_in_the_query_is_not_retried_and_the_job_waits_for_its_other_tasks():
    cluster, failure = Cluster(slots=2), ZeroDivisionError()
    job = cluster.submit(stage("scan", 5))
    cluster.fail("scan0", failure)
    assert (cluster.killed, job.finished.is_set()) == ({"scan1"}, False)
    cluster.fail("scan1", TaskKilled())
    assert (job.failure, job.finished.is_set()) == (failure, True)
    assert cluster.history == ["scan0", "scan1"]


def test_a_lost_map_output_alone_is_computed_again(cluster):
    dependency = shuffle(stage("map", 3))
    job = cluster.submit(stage("reduce", 3, dependency))
    cluster.succeed("map0", "map1", "map2", "reduce0")
    cluster.fail("reduce1", FetchFailed(dependency.id, 2))
    cluster.fail("reduce2", FetchFailed(dependency.id, 2))
    assert cluster.labels == ["map2"]
    cluster.succeed("map2")
    assert cluster.labels == ["reduce1", "reduce2"]
    cluster.drain()
    assert (job.failure, len(job.results)) == (None, 3)


def test_a_late_report_of_a_loss_spares_the_output_that_replaced_it(cluster):
    dependency = shuffle(stage("map", 1))
    job = cluster.submit(stage("reduce", 2, dependency))
    cluster.succeed("map0")
    cluster.fail("reduce0", FetchFailed(dependency.id, 0))
    cluster.succeed("map0")
    cluster.fail("reduce1", FetchFailed(dependency.id, 0))
    cluster.drain()
    assert (job.failure, cluster.history.count("map0")) == (None, 2)


def test_recomputing_reaches_back_through_lost_outputs(cluster):
    first = shuffle(stage("a", 1))
    second = shuffle(stage("b", 1, first))
    job = cluster.submit(stage("c", 1, second))
    cluster.succeed("a0", "b0")
    cluster.fail("c0", FetchFailed(second.id, 0))
    cluster.fail("b0", FetchFailed(first.id, 0))
    cluster.drain()
    assert cluster.history == ["a0", "b0", "c0", "b0", "a0", "b0", "c0"]
    assert job.results == {0: "c0"}


def test_many_lost_outputs_do_not_use_up_the_readers_attempts(cluster):
    dependency = shuffle(stage("map", 2 * MAX_FAILURES))
    job = cluster.submit(stage("reduce", 1, dependency))
    cluster.succeed(*cluster.labels)
    for lost in range(2 * MAX_FAILURES):
        cluster.fail("reduce0", FetchFailed(dependency.id, lost))
        cluster.succeed(f"map{lost}")
    cluster.succeed("reduce0")
    assert job.results == {0: "reduce0"}


def test_an_output_that_is_always_lost_fails_the_job(cluster):
    dependency = shuffle(stage("map", 1))
    job = cluster.submit(stage("reduce", 1, dependency))
    for _ in range(MAX_FAILURES):
        cluster.succeed("map0")
        cluster.fail("reduce0", FetchFailed(dependency.id, 0))
    assert job.finished.is_set()
    assert isinstance(job.failure, FetchFailed)


def test_cancelling_stops_one_job_and_frees_its_slots():
    cluster = Cluster(slots=2)
    cancelled, other = cluster.submit(stage("long", 9)), cluster.submit(stage("other", 1))
    cluster.scheduler.job_cancelled(cancelled, "it took too long")
    assert cluster.killed == {"long0", "long1"}
    cluster.fail("long0", TaskKilled())
    cluster.succeed("long1", "other0")
    assert cluster.history == ["long0", "long1", "other0"]
    assert cancelled.finished.is_set()
    assert cancelled.failure.getCondition() == "SPARK_JOB_CANCELLED"
    cluster.scheduler.job_cancelled(other, "too late")
    assert (other.failure, other.results) == (None, {0: "other0"})


def test_a_job_that_has_no_slot_yet_is_cancelled_at_once():
    cluster = Cluster(slots=1)
    cluster.submit(stage("first", 1))
    waiting = cluster.submit(stage("second", 1))
    cluster.scheduler.job_cancelled(waiting, "no longer wanted")
    assert waiting.finished.is_set()
    cluster.drain()
    assert cluster.history == ["first0"]


@pytest.mark.parametrize("slots", [1, 2, 4])
def test_a_long_job_does_not_starve_a_short_one(slots):
    cluster = Cluster(slots)
    cluster.submit(stage("long", 100))
    cluster.submit(stage("short", 2))
    cluster.drain()
    assert cluster.history.index("short1") <= slots + 3


def test_jobs_share_the_slots_evenly():
    cluster = Cluster(slots=4)
    cluster.submit(stage("a", 9))
    cluster.submit(stage("b", 9))
    cluster.succeed("a0", "a1", "a2", "a3")
    assert cluster.labels == ["a4", "a5", "b0", "b1"]


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.randoms(use_true_random=True))
def test_every_job_ends_under_any_order_of_events(random):
    cluster, shuffles, written = Cluster(random.randint(1, 4)), [], set()

    def new_stage(name):
        return stage(name, random.randint(0, 3), *random.sample(shuffles, min(len(shuffles), random.randint(0, 2))))

    for name in "abcde":
        shuffles.append(shuffle(new_stage(name)))
    waiting, jobs, cancelled, faults = [new_stage(name) for name in "xyz"], [], set(), MAX_FAILURES - 1
    while waiting or cluster.running:
        if waiting and (not cluster.running or random.random() < 0.3):
            jobs.append(cluster.submit(waiting.pop()))
            continue
        task, luck = random.choice(cluster.running), random.random()
        inputs = (task.shuffle or task.job).rdd.dependencies
        reads = [(each.id, partition) for each in inputs for partition in range(each.rdd.num_partitions)]
        assert written.issuperset(reads)
        if luck < 0.03:
            cancelled.add(task.job)
            cluster.scheduler.job_cancelled(task.job, "by chance")
        elif luck < 0.2 and faults:
            faults -= 1
            cluster.end(task, FetchFailed(*random.choice(reads)) if reads else OSError())
        else:
            if task.shuffle:
                written.add((task.shuffle.id, task.partition))
            cluster.end(task)

    assert cluster.scheduler.active_jobs == []
    for job in set(jobs) - cancelled:
        assert (job.failure, sorted(job.results)) == (None, list(job.partitions))


class Workers(Cluster):
    """Two workers beside the driver, and a clock that stands still until it is moved."""

    def __init__(self, **policy):
        super().__init__()
        self.now, self.slots = 0.0, {DRIVER: 3, "a": 1, "b": 1}
        self.scheduler = Scheduler(self, Policy(MAX_FAILURES, **policy), lambda: self.now)

    def wait(self, seconds):
        self.now += seconds
        self.scheduler.time_passed()

    @property
    def places(self):
        return {task.place: label(task) for task in self.running}


def on_workers(rdd):
    rdd.on_workers = True
    return rdd


def test_a_task_waits_for_the_worker_with_its_block_but_not_for_ever():
    cluster, rdd = Workers(locality_wait=3), on_workers(stage("cached", 2, stage("unneeded", 1)))
    rdd.cache_id = 1
    cluster.scheduler.locations.open(1)
    for partition in range(2):
        cluster.scheduler.locations.add((1, partition), ["b"])
    cluster.submit(rdd)
    cluster.wait(2)
    assert cluster.places == {"b": "cached0"}
    cluster.wait(1)
    assert cluster.places == {"b": "cached0", "a": "cached1"}
    assert cluster.running[-1].holders == {(1, 1): ["b"]}


def test_a_slow_task_gets_one_copy_and_the_first_to_finish_counts():
    cluster = Workers(speculation=Speculation(quantile=0.5, multiplier=3))
    job = cluster.submit(on_workers(stage("scan", 2)))
    cluster.wait(1)
    cluster.succeed("scan1")
    cluster.wait(2)
    assert cluster.places == {"a": "scan0"}
    cluster.wait(1)
    assert cluster.places == {"a": "scan0", "b": "scan0"}
    for task in cluster.running[::-1]:
        task.updates = task.place.encode()
        cluster.end(task)
    assert (cluster.killed, job.updates, job.metrics) == ({"scan0"}, [b"b"], {"tasks": 2})


def test_listeners_hear_a_job_from_start_to_end(cluster):
    heard = []
    cluster.scheduler.announcer.listeners = (heard.append,)
    cluster.submit(stage("reduce", 1, stage("map", 1)))
    cluster.drain()
    one_stage = ["StageSubmitted", "TaskStarted", "TaskEnded"]
    assert [type(event).__name__ for event in heard] == ["JobStarted", *one_stage, *one_stage, "JobEnded"]
    assert (heard[4].name, heard[4].parents, heard[-1].outcome) == ("reduce", (heard[1].stage_id,), "succeeded")
