"""RDDs on the real runtime. An item is a list of numbers."""

import gc
import itertools
import pickle
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import cloudpickle
import pytest

from sparksql.core.lineage import describe_stages
from sparksql.core.rdd import CachedRDD, CoalescedRDD, MapPartitionsRDD, SourceRDD, UnionRDD
from sparksql.core.runtime import Runtime
from sparksql.core.shuffle import BroadcastDependency, ShuffleDependency, ShuffledRDD
from sparksql.errors import PySparkException
from sparksql.settings import Settings

PATIENCE_SECONDS = 30  # reached only when a test is about to fail


class ListCodec:
    encode, decode = staticmethod(pickle.dumps), staticmethod(pickle.loads)

    @staticmethod
    def size(item):
        return 8 * len(item)


class ByRemainder:
    def __init__(self, num_partitions):
        self.num_partitions = num_partitions

    def split(self, items, task):
        count = self.num_partitions
        return ((bucket, [n for n in item if n % count == bucket]) for item in items for bucket in range(count))


def numbers(partitions, size, reads=None):
    def read(split, task):
        if reads is not None:
            reads.append(split)
        return ([n] for n in range(split * size, (split + 1) * size))

    return SourceRDD("Numbers", range(partitions), read)


def shuffled(rdd, partitions):
    return ShuffledRDD("Shuffled", ShuffleDependency(rdd, ByRemainder(partitions), ListCodec))


def plus_total(rdd, other, builds):
    """Adds the sum of `other`, which every task shares, to each number."""
    broadcast = BroadcastDependency(other, ListCodec)

    def add(items, partition, task):
        def build():
            builds.append(partition)
            return sum(flatten(broadcast.read(0, task), task))

        with broadcast.shared.using(build, task.memory) as total:
            return [[n + total for n in item] for item in items]

    return MapPartitionsRDD("PlusTotal", rdd, add, [broadcast])


def endless(started):
    def read(split, task):
        started.set()
        while True:
            yield []

    return SourceRDD("Endless", range(4), read)


def flatten(items, task):
    return [n for item in items for n in item]


def eventually(condition):
    """A task's thread lets go of its task just after the job's caller wakes."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.001)
    return condition()


@pytest.fixture
def start(tmp_path):
    runtimes = []

    def start_runtime(memory="1g", master="local[2]"):
        texts = {"spark.master": master, "sparksql.memory.limit": memory, "spark.local.dir": str(tmp_path)}
        runtimes.append(Runtime(Settings(texts)))
        return runtimes[-1]

    yield start_runtime
    for runtime in runtimes:
        runtime.stop()


@pytest.fixture
def runtime(start):
    return start()


@pytest.fixture
def no_cycle_collection():
    gc.disable()
    yield
    gc.enable()


def test_results_come_in_the_order_of_the_partitions_asked_for(runtime):
    assert runtime.run_job(numbers(3, 2), flatten, [2, 0, 2]) == [[4, 5], [0, 1], [4, 5]]


def test_union_and_coalesce_keep_the_order(runtime):
    union = UnionRDD([numbers(0, 1), numbers(2, 1), numbers(0, 1), numbers(3, 1)])
    assert runtime.run_job(union, flatten) == [[0], [1], [0], [1], [2]]
    assert runtime.run_job(CoalescedRDD(union, 2), flatten) == [[0, 1], [0, 1, 2]]


def test_tasks_run_side_by_side(runtime):
    both = threading.Barrier(2, timeout=PATIENCE_SECONDS)
    assert sorted(runtime.run_job(numbers(2, 1), lambda items, task: both.wait())) == [0, 1]


@pytest.mark.parametrize(("memory", "spills"), [("1g", False), ("500", True), ("0", True)])
def test_shuffles_give_the_same_rows_under_any_budget(start, memory, spills):
    runtime = start(memory)
    result = runtime.run_job(shuffled(shuffled(numbers(4, 30), 2), 3), flatten)
    assert result == [[n for n in [*range(0, 120, 2), *range(1, 120, 2)] if n % 3 == rest] for rest in range(3)]
    assert (runtime.blocks.spilled_bytes > 0) == spills
    assert runtime.memory.peak <= runtime.memory.limit


def test_map_outputs_are_reused_and_computed_again_if_all_are_lost(runtime):
    reads = []
    rdd = shuffled(numbers(9, 2, reads), 2)
    expected = [list(range(0, 18, 2)), list(range(1, 18, 2))]
    assert runtime.run_job(rdd, flatten) == runtime.run_job(rdd, flatten) == expected
    assert len(reads) == 9
    runtime.blocks.clear()
    assert runtime.run_job(rdd, flatten) == expected


def test_two_jobs_that_write_one_map_output_at_once_read_the_same_rows(runtime):
    both_writing, first_has_read, versions = threading.Barrier(2), threading.Event(), itertools.count()

    def read(split, task):
        version = next(versions)
        both_writing.wait(PATIENCE_SECONDS)
        if version:
            first_has_read.wait(PATIENCE_SECONDS)
        yield [version]

    def run(_):
        result = runtime.run_job(rdd, flatten)
        first_has_read.set()
        return result

    rdd = shuffled(SourceRDD("Random", [0], read), 1)
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(run, range(2))) == [[[0]], [[0]]]


def test_a_broadcast_is_computed_and_built_once(runtime):
    reads, builds = [], []
    rdd = plus_total(numbers(6, 1), numbers(2, 2, reads), builds)
    assert runtime.run_job(rdd, flatten) == [[n + 6] for n in range(6)]
    assert (sorted(reads), len(builds)) == ([0, 1], 1)


@pytest.mark.parametrize("memory", ["1g", "0"])
def test_a_cached_partition_is_computed_once_until_it_is_released(start, memory):
    runtime, reads = start(memory), []
    cached = CachedRDD(numbers(2, 2, reads), ListCodec)
    assert runtime.run_job(cached, flatten, [1]) == [[2, 3]]
    assert not cached.is_stored(runtime.blocks)
    assert runtime.run_job(cached, flatten) == [[0, 1], [2, 3]]
    assert cached.is_stored(runtime.blocks)
    assert reads == [1, 0]
    cached.release()
    assert (len(runtime.blocks), runtime.memory.used) == (0, 0)
    assert runtime.run_job(cached, flatten, [0]) == [[0, 1]]
    assert reads == [1, 0, 0]


def test_a_failed_attempt_leaves_no_rows_and_no_counts(runtime):
    def read(split, task):
        task.metrics["reads"] += 1
        yield [split]
        if task.attempt < 2:
            raise OSError("the disk blinked")

    metrics = Counter()
    rdd = shuffled(CachedRDD(SourceRDD("Flaky", range(2), read), ListCodec), 1)
    assert runtime.run_job(rdd, flatten, metrics=metrics) == [[0, 1]]
    assert metrics == {"reads": 2}


def test_memory_and_blocks_go_with_the_rdd(runtime, no_cycle_collection):
    rdd = plus_total(shuffled(CachedRDD(numbers(3, 5), ListCodec), 2), numbers(1, 2), [])
    runtime.run_job(rdd, flatten)
    assert (len(runtime.blocks), runtime.memory.used) == (7, 8 * (15 + 15 + 2))
    del rdd
    assert eventually(lambda: (len(runtime.blocks), runtime.memory.used) == (0, 0))


def test_memory_and_blocks_go_with_the_error_of_a_failed_job(runtime, no_cycle_collection):
    def hold_and_fail(items, task):
        held = task.memory.reservation()
        held.grow(1000)
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        runtime.run_job(shuffled(numbers(3, 5), 2), hold_and_fail)
    assert eventually(lambda: (len(runtime.blocks), runtime.memory.used) == (0, 0))
    assert runtime.run_job(numbers(1, 1), flatten) == [[0]]


def test_jobs_from_many_threads_share_a_tiny_budget(start):
    runtime = start("300", "local[3]")
    shared = shuffled(numbers(5, 20), 3)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda count: runtime.run_job(shuffled(shared, count), flatten), range(1, 9)))
    assert [sorted(flatten(result, None)) for result in results] == [list(range(100))] * 8


@pytest.mark.parametrize("how", [Runtime.stop, lambda runtime: runtime.cancel_all("it is late")])
def test_another_thread_ends_a_running_job(runtime, how):
    started = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(runtime.run_job, shuffled(endless(started), 2), flatten)
        assert started.wait(PATIENCE_SECONDS)
        how(runtime)
        assert job.exception(PATIENCE_SECONDS).getCondition() == "SPARK_JOB_CANCELLED"


def test_ctrl_c_stops_the_tasks_and_the_runtime_goes_on(start, monkeypatch):
    """The signal comes at the worst time: the scheduler has given a slot away, and the task is not running yet."""
    runtime = start(master="local[1]")
    start_thread = threading.Thread.start

    def interrupted_start(thread):
        monkeypatch.undo()
        signal.raise_signal(signal.SIGINT)
        start_thread(thread)

    monkeypatch.setattr(threading.Thread, "start", interrupted_start)
    with pytest.raises(KeyboardInterrupt):
        runtime.run_job(endless(threading.Event()), flatten)
    assert runtime.run_job(numbers(1, 1), flatten) == [[0]]


def test_a_stopped_runtime_holds_nothing_and_refuses_jobs(runtime):
    rdd = shuffled(numbers(2, 2), 2)
    runtime.run_job(rdd, flatten)
    runtime.stop()
    assert (len(runtime.blocks), runtime.memory.used) == (0, 0)
    with pytest.raises(PySparkException, match="SPARK_JOB_CANCELLED"):
        runtime.run_job(rdd, flatten)


@pytest.mark.parametrize(("master", "slots"), [("local", 1), ("local[3]", 3), ("local[3, 2]", 3)])
def test_the_master_gives_the_slots(start, master, slots):
    assert start(master=master).parallelism == slots


@pytest.mark.parametrize("master", ["local[0]", "local[x]", "yarn"])
def test_other_masters_are_refused(start, master):
    with pytest.raises(PySparkException, match="NOT_SUPPORTED_BY_SPARKSQL"):
        start(master=master)


def test_a_pickled_graph_carries_no_data_and_runs_elsewhere(start):
    cached = CachedRDD(numbers(2, 2000), ListCodec)
    rdd = plus_total(CoalescedRDD(UnionRDD([shuffled(cached, 3), cached]), 2), numbers(1, 3), [])
    expected = start().run_job(rdd, flatten)
    data = cloudpickle.dumps(rdd)
    assert len(data) < 8000
    assert start().run_job(pickle.loads(data), flatten) == expected


def test_stages_are_described_from_the_result_backwards():
    source, small = numbers(4, 1), numbers(1, 1)
    middle = shuffled(source, 2)
    last = plus_total(middle, small, [])
    assert describe_stages(last).splitlines() == [
        "Stage 0: 2 tasks, result",
        f"  (2) MapPartitionsRDD[{last.id}] PlusTotal <- stage 1",
        f"  (2) ShuffledRDD[{middle.id}] Shuffled <- stage 2",
        "Stage 1: 1 tasks, broadcast",
        f"  (1) SourceRDD[{small.id}] Numbers",
        "Stage 2: 4 tasks, shuffled to 2 partitions",
        f"  (4) SourceRDD[{source.id}] Numbers",
    ]
