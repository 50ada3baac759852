"""Dead workers, lost files, retries, stragglers and cancellation."""

import contextlib
import glob
import os
import random
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from operator import add

import pytest

from sparksql import StorageLevel, TaskContext
from sparksql.core import events
from sparksql.errors import PySparkException

PATIENCE_SECONDS = 60  # reached only when a test is about to fail


def kill(sc, place):
    with contextlib.suppress(KeyError, ProcessLookupError):
        os.kill(sc._runtime.workers.process_ids[place], signal.SIGKILL)


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def test_fifty_jobs_are_exact_though_workers_die_at_random(start, tasks_of):
    sc, chooser = start(), random.Random(7)
    tasks, plan, timers = tasks_of(sc), {}, []

    def strike(event):
        """At a chosen task's start, or a moment later. Sometimes a shuffle's file goes too."""
        if isinstance(event, events.TaskStarted) and next(plan["countdown"], None) == 0:
            timers.append(threading.Timer(plan["delay"], kill, (sc, plan["victim"] or event.place)))
            timers[-1].start()
            for path in sorted(glob.glob(f"{sc._runtime.workers.folder}/shuffle-*"))[-1:] * plan["loses_file"]:
                with contextlib.suppress(FileNotFoundError):
                    os.unlink(path)

    sc._runtime.add_listener(strike)
    for _ in range(50):
        size, modulus = chooser.randint(500, 3000), chooser.randint(2, 40)
        level = chooser.choice([StorageLevel.MEMORY_ONLY] * 2 + [StorageLevel.DISK_ONLY, StorageLevel.MEMORY_ONLY_2])
        plan.update(countdown=iter(range(chooser.randrange(14), -1, -1)), delay=chooser.random() * 0.002)
        plan.update(victim=chooser.choice([None, None, "worker-0", "worker-1"]), loses_file=chooser.random() < 0.3)
        read, merged, given = (sc.accumulator(0) for _ in range(3))
        pairs = sc.range(size, numSlices=4).map(lambda n, a=read, m=modulus: a.add(1) or (n % m, n)).persist(level)
        totals = pairs.reduceByKey(add, 3).map(lambda pair, a=merged: a.add(1) or pair)
        result = pairs.join(totals, 3).map(lambda row, a=given: a.add(1) or row[1]).collect()
        sums = [sum(range(rest, size, modulus)) for rest in range(modulus)]
        assert sorted(result) == [(n, sums[n % modulus]) for n in range(size)]
        assert (read.value, merged.value, given.value) == (size, modulus, size)
        while timers:
            timers.pop().join()
    assert sum("WORKER_LOST" in (task.error or "") for task in tasks) >= 10


@pytest.mark.parametrize(("level", "loses"), [(StorageLevel.MEMORY_ONLY, True), (StorageLevel.MEMORY_ONLY_2, False)])
def test_only_the_lost_partitions_run_again(start, tasks_of, tmp_path, level, loses):
    sc, log = start(), tmp_path / "computed"

    def note(name):
        def noted(partition, records):
            with log.open("a") as file:
                print(f"{name}{partition}", file=file)
            return records

        return noted

    shuffled = sc.range(60, numSlices=3).mapPartitionsWithIndex(note("map")).repartition(6)
    rdd, tasks = shuffled.mapPartitionsWithIndex(note("cache")).persist(level), tasks_of(sc)
    assert rdd.sum() == 1770
    victim = tasks[-1].place
    lost = [f"cache{task.partition}" for task in tasks[3:] if task.place == victim]
    log.write_text("")
    kill(sc, victim)
    assert rdd.sum() == 1770
    assert 0 < len(lost) < 6
    assert sorted(log.read_text().split()) == sorted(lost) * loses

    log.write_text("")
    os.unlink(*glob.glob(f"{sc._runtime.workers.folder}/shuffle-*-00001"))
    assert shuffled.sum() == 1770
    assert log.read_text().split() == ["map1"]


def test_a_lost_input_is_not_hidden_by_a_function_that_catches_everything(sc):
    def lenient(records):
        with contextlib.suppress(Exception):
            yield from records

    rdd = sc.range(10, numSlices=2).repartition(1)
    rdd.count()
    os.unlink(f"{sc._runtime.workers.folder}/shuffle-{rdd._node.dependencies[0].id}-00001")
    assert rdd.mapPartitions(lenient).count() == 10


def test_a_task_that_always_crashes_fails_its_job_alone(start):
    sc = start("local", **{"spark.task.maxFailures": "2"})
    with pytest.raises(PySparkException, match=r"WORKER_LOST.*partition 0.*status 3"):
        sc.range(1).foreach(lambda _: os._exit(3))
    assert sc.range(5).sum() == 10


def test_a_task_that_is_retried_counts_once(start):
    sc = start("local[2, 3]")
    cached_calls, calls = sc.accumulator(0), sc.accumulator(0)

    def flaky(n):
        calls.add(1)
        return n / (TaskContext.get().attemptNumber() == 2)

    assert sc.range(4).map(lambda n: cached_calls.add(1) or n).cache().map(flaky).sum() == 6
    assert (cached_calls.value, calls.value) == (4, 4)


def test_a_straggler_gets_a_copy_and_counts_once(start, tasks_of):
    sc = start(**{"spark.speculation": "true", "spark.speculation.quantile": "0.5"})
    sc.range(2).count()
    calls, tasks = sc.accumulator(0), tasks_of(sc)

    def slow_at_first(n):
        calls.add(1)
        time.sleep(10 * PATIENCE_SECONDS * (n == 0 and TaskContext.get().attemptNumber() == 0))
        return n

    assert sc.range(4, numSlices=4).map(slow_at_first).collect() == [0, 1, 2, 3]
    assert calls.value == 4
    assert [task.outcome for task in tasks if task.partition == 0] == ["succeeded", "killed"]


@pytest.mark.parametrize("is_stubborn", [False, True])
def test_cancelling_a_group_stops_its_job_and_no_other(start, tmp_path, is_stubborn):
    sc, started = start(), tmp_path / "started"

    def endless(_):
        while True:
            with contextlib.suppress(BaseException if is_stubborn else ()):
                started.touch()
                time.sleep(PATIENCE_SECONDS)

    def run():
        sc.setJobGroup("slow", "never ends")
        sc.range(1, numSlices=1).foreach(endless)

    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(run)
        wait_for(started.exists)
        assert sc.range(10).sum() == 45
        before = sc._runtime.workers.process_ids
        sc.cancelJobGroup("slow")
        assert job.exception(PATIENCE_SECONDS).getCondition() == "SPARK_JOB_CANCELLED"
    assert sc.range(10).sum() == 45
    assert (sc._runtime.workers.process_ids != before) == is_stubborn


def test_a_stopped_context_refuses_work_and_may_be_stopped_again(start):
    with start("local") as sc:
        rdd = sc.parallelize([1]).cache()
        sc.stop()
    for call in (rdd.count, lambda: sc.parallelize([1]), lambda: sc.broadcast(1)):
        with pytest.raises(PySparkException, match="has been stopped"):
            call()
    assert not rdd.unpersist().is_cached


def test_a_closed_group_refuses_later_jobs(sc):
    sc._runtime.cancel_group("closed", "it is late", future_jobs=True)
    with sc._runtime.job_group("closed"), pytest.raises(PySparkException, match="it is late"):
        sc.range(1).count()
    assert sc.range(1).count() == 1


def test_jobs_from_many_threads_share_a_lineage(sc):
    calls = sc.accumulator(0)
    shared = sc.range(100, numSlices=4).map(lambda n: calls.add(1) or (n % 7, n)).groupByKey().cache()
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda parts: shared.flatMapValues(iter).repartition(parts).countByKey(), range(1, 9)))
    assert (results, calls.value) == ([Counter(n % 7 for n in range(100))] * 8, 100)
