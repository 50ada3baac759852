"""Caches, checkpoints, shared variables and long lineages."""

import gc
import os
import random
import time
from operator import add

import numpy as np
import pytest

from sparksql import AccumulatorParam, StorageLevel
from sparksql.errors import PySparkException
from sparksql.rdd.frozen import freeze

LEVELS = [name for name in StorageLevel.__annotations__ if name.isupper() and name != "NONE"]


def counted(sc, size=8, parts=4):
    calls = sc.accumulator(0)
    return sc.range(size, numSlices=parts).map(lambda n: calls.add(1) or (n, random.random())), calls


@pytest.mark.parametrize("level", LEVELS)
def test_a_persisted_rdd_is_computed_once(sc, level):
    rdd, calls = counted(sc)
    derived = rdd.values()
    first = rdd.persist(getattr(StorageLevel, level)).collect()
    assert (rdd.collect(), derived.sum(), calls.value) == (first, pytest.approx(sum(v for _, v in first)), 8)
    assert rdd.unpersist().collect() != first
    assert calls.value == 16


def test_tasks_go_to_their_block_or_fetch_it_from_its_worker(sc, tasks_of):
    (rdd, _), tasks = counted(sc, parts=2), tasks_of(sc)
    first = rdd.cache().collect()
    homes = {task.partition: task.place for task in tasks}
    assert len(set(homes.values())) == 2
    for partition in (1, 0):
        sc.runJob(rdd, list, [partition])
        assert tasks[-1].place == homes[partition]
    assert rdd.coalesce(1).collect() == first


@pytest.mark.parametrize(
    ("level", "is_kept"), [(StorageLevel.MEMORY_ONLY, False), (StorageLevel.MEMORY_AND_DISK, True)]
)
def test_eviction_keeps_within_the_budget(start, level, is_kept):
    sc = start("local", **{"sparksql.memory.limit": "300k"})
    rdds = [counted(sc, size, 2)[0].persist(level) for size in (2000, 2000, 2000, 20_000)]
    firsts = [rdd.collect() for rdd in rdds]
    for rdd, first in zip(rdds, firsts):
        again = rdd.collect()
        assert ([n for n, _ in again], again == first) == ([n for n, _ in first], is_kept)

    def peak(_):
        from sparksql.core import worker

        return worker.this_worker.blocks.budget.peak

    assert 0 < sc.range(1).map(peak).first() <= 300 * 1024


@pytest.mark.parametrize(
    "make",
    [lambda n: [n], lambda n: (n, [n]), lambda n: {0: n}, lambda n: (np.array([n]), 1.0), lambda n: [[n]], bytearray],
)
def test_a_reader_cannot_change_cached_records(make):
    def spoil(record):
        while not hasattr(record, "__setitem__") or isinstance(record[0], list):
            record = next(part for part in record if hasattr(part, "__setitem__"))
        record[0] = 99

    originals = [make(n) for n in (1, 2)]
    frozen = freeze(originals)
    for record in [*originals, *frozen.thaw()]:
        spoil(record)
    assert repr(list(frozen.thaw())) == repr([make(n) for n in (1, 2)])


@pytest.mark.parametrize("is_local", [False, True])
def test_a_checkpoint_cuts_the_lineage(sc, tmp_path, is_local):
    sc.setCheckpointDir(tmp_path)
    source, calls = counted(sc)
    rdd = source.reduceByKey(add)
    rdd.localCheckpoint() if is_local else rdd.checkpoint()
    assert not rdd.isCheckpointed()
    first = rdd.values().collect()
    assert (rdd.isCheckpointed(), rdd.values().collect(), calls.value) == (True, first, 8)
    assert b"Stage 1" not in rdd.toDebugString()
    assert len(list(tmp_path.glob("*/rdd-*/part-*"))) == (0 if is_local else 4)


def test_files_go_with_their_rdd(start):
    sc = start()
    rdd = sc.parallelize([(1, 2)]).persist(StorageLevel.DISK_ONLY).groupByKey()
    shared = sc.broadcast([1])
    rdd.localCheckpoint()
    assert rdd.map(lambda _, b=shared: b.value).collect() == [[1]]
    del rdd, shared
    sc.range(2).count()
    deadline = time.monotonic() + 30
    while left := [name for name in os.listdir(sc._runtime.workers.folder) if "worker" not in name]:
        assert time.monotonic() < deadline, left
        gc.collect()


def test_a_broadcast_is_read_once_by_each_worker(sc):
    class Loud:
        def __reduce__(self):
            return lambda: (os.getpid(), random.random()), ()

    shared = sc.broadcast(Loud())
    rdd = sc.range(8, numSlices=8).map(lambda _: shared.value)
    copies = set(rdd.collect() + rdd.map(tuple).collect())
    assert len(copies) == len(dict(copies)) <= 2
    shared.destroy()
    with pytest.raises(PySparkException, match="BROADCAST_VARIABLE_DESTROYED"):
        rdd.count()


def test_a_function_keeps_its_broadcast_alive(sc):
    def shuffled():
        shared = sc.broadcast(5)
        return sc.range(2).keyBy(lambda _: shared.value).groupByKey()

    rdd = shuffled()
    gc.collect()
    assert rdd.keys().collect() == [5]


def test_an_accumulator_takes_the_users_rule_and_hides_its_value_from_tasks(sc):
    class Union(AccumulatorParam):
        def zero(self, value):
            return set()

        def addInPlace(self, value1, value2):
            value1 |= value2
            return value1

    seen = sc.accumulator({-1}, Union())
    sc.range(4, numSlices=4).foreach(lambda n: seen.add({n}))
    assert seen.value == {-1, 0, 1, 2, 3}
    with pytest.raises(PySparkException, match="VALUE_NOT_ACCESSIBLE"):
        sc.range(1).foreach(lambda _: seen.value)


def test_thousands_of_narrow_steps_need_no_recursion(sc):
    mapped = united = joined = sc.range(3).keyBy(int).partitionBy(1)
    one, ones = sc.parallelize([(0, 0)], 1), mapped.mapValues(lambda _: 1)
    for _ in range(3000):
        mapped = mapped.mapValues(lambda n: n + 1)
    for _ in range(600):
        joined = joined.join(ones).mapValues(sum).cache()
        united = united.union(one).coalesce(1)
    assert mapped.values().collect() == [3000, 3001, 3002]
    assert joined.values().collect() == [600, 601, 602]
    assert united.count() == 603


def test_a_loop_of_a_thousand_jobs_keeps_its_memory_flat(start):
    def worker_objects(_):
        import gc

        return len(gc.get_objects())

    sc = start("local", **{"spark.ui.retainedJobs": "10"})
    rdd, marks = sc.range(200).keyBy(int), []
    for iteration in range(1, 1001):
        previous, rdd = rdd, rdd.map(lambda pair: (pair[0], pair[1] + 1)).reduceByKey(add).cache()
        if iteration % 50 == 0:
            rdd.localCheckpoint()
        assert rdd.count() == 200
        previous.unpersist()
        if iteration in (200, 1000):
            gc.collect()
            files = len(os.listdir(sc._runtime.workers.folder))
            marks.append((len(gc.get_objects()), sc.range(1).map(worker_objects).first(), files))
    assert rdd.lookup(7) == [1007]
    assert all(late - early < most for early, late, most in zip(*marks, (800, 800, 5)))


def test_a_thousand_shuffles_run_as_one_job(sc):
    rdd = sc.parallelize([(0, 0)], 1)
    for _ in range(1000):
        rdd = rdd.map(lambda pair: (0, pair[1] + 1)).reduceByKey(add)
    assert rdd.collect() == [(0, 1000)]
