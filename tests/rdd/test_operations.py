"""Transformations and actions, against plain Python."""

import dataclasses
import decimal
import math
import random
import statistics
import threading
from collections import Counter, namedtuple
from operator import add

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sparksql import BarrierTaskContext, TaskContext
from sparksql.errors import PySparkException, PySparkPicklingError, PythonException

KEYS = st.sampled_from([None, 0, 1, 1.0, True, -1, "a", "b", b"a", (1, None), (1.0, None), (), frozenset({None, 2})])
PAIRS = st.lists(st.tuples(KEYS, st.integers(0, 3)), max_size=12)
QUICK = settings(
    derandomize=True, max_examples=15, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)


def check_pair_operations(sc, left, right, left_parts, right_parts):
    one, other = sc.parallelize(left, left_parts), sc.parallelize(right, right_parts)
    lefts, rights = {}, {}
    for groups, pairs in ((lefts, left), (rights, right)):
        for key, value in pairs:
            groups.setdefault(key, []).append(value)
    both = [(key, (v, w)) for key, v in left for w in rights.get(key, ())]
    only_left = [(key, (v, None)) for key, v in left if key not in rights]
    only_right = [(key, (None, w)) for key, w in right if key not in lefts]
    cogrouped = [(key, (tuple(lefts.get(key, ())), tuple(rights.get(key, ())))) for key in lefts | rights]
    for rdd, expected in [
        (one.reduceByKey(add), [(key, sum(values)) for key, values in lefts.items()]),
        (one.groupByKey(3).mapValues(tuple), [(key, tuple(values)) for key, values in lefts.items()]),
        (
            one.aggregateByKey([], lambda a, v: a.append(v) or a, add).mapValues(len),
            [(k, len(v)) for k, v in lefts.items()],
        ),
        (one.join(other), both),
        (one.leftOuterJoin(other.partitionBy(2)), both + only_left),
        (one.rightOuterJoin(other, 2), both + only_right),
        (one.fullOuterJoin(other), both + only_left + only_right),
        (one.cogroup(other).mapValues(lambda sides: tuple(map(tuple, sides))), cogrouped),
        (one.subtractByKey(other), [(key, v) for key, (v, _) in only_left]),
        (one.intersection(other), set(left) & set(right)),
        (one.distinct(), set(left)),
        (one.repartition(3), left),
    ]:
        assert Counter(rdd.collect()) == Counter(expected)


@QUICK
@given(PAIRS, PAIRS, st.integers(1, 3), st.integers(1, 3))
def test_pair_operations_group_by_python_equality(sc, left, right, left_parts, right_parts):
    check_pair_operations(sc, left, right, left_parts, right_parts)


def test_shuffles_and_sorts_spill_and_give_the_same(start, tasks_of):
    sc, chooser = start(**{"sparksql.memory.limit": "100k"}), random.Random(0)
    left, right = ([(chooser.randrange(2500), n) for n in range(3000)] for _ in range(2))
    left += [(7, n) for n in range(1500)]
    check_pair_operations(sc, left, right, 2, 1)
    tasks, pairs = tasks_of(sc), sc.parallelize(left * 5, 2)
    for rdd, expected in [
        (pairs.sortByKey(numPartitions=1), sorted(left * 5, key=lambda pair: pair[0])),
        (pairs.sortByKey(False), sorted(left * 5, key=lambda pair: pair[0], reverse=True)),
        (pairs.reduceByKey(max).keys(), None),
        (pairs.groupByKey().keys(), None),
    ]:
        tasks.clear()
        found = rdd.collect()
        assert found == expected if expected else sorted(found) == sorted(dict(left))
        assert sum(task.metrics.get("spilled_bytes", 0) for task in tasks) > 0


def test_keys_of_the_users_classes_meet_across_workers(sc):
    @dataclasses.dataclass(frozen=True)
    class Place:
        city: str
        street: str | None

    point = namedtuple("point", "x y")
    keys = [Place(str(n), None) for n in range(20)] + [(n, Place("a", None), int) for n in range(20)]
    first, second = [*keys, point(1, None), decimal.Decimal(3), np.int64(4)], [*keys, (1, None), 3, 4.0]
    counts = sc.parallelize(first + second, 2).map(lambda key: (key, 1)).reduceByKey(add, 7).values()
    assert counts.collect() == [2] * len(first)


@QUICK
@given(st.lists(st.integers(-9, 9), max_size=30), st.integers(1, 4), st.integers(1, 4), st.booleans())
def test_sorting_is_stable_and_actions_keep_the_order(sc, numbers, parts, sorted_parts, ascending):
    rdd = sc.parallelize(numbers, parts)
    assert rdd.sortBy(abs, ascending, sorted_parts).collect() == sorted(numbers, key=abs, reverse=not ascending)
    assert rdd.zipWithIndex().collect() == [(n, place) for place, n in enumerate(numbers)]
    assert (rdd.take(5), list(rdd.coalesce(2).toLocalIterator())) == (numbers[:5], numbers)
    assert rdd.treeAggregate(0, add, add) == rdd.fold(0, add) == rdd.sum() == sum(numbers)
    assert rdd.top(3) == sorted(numbers)[::-1][:3]
    assert Counter(rdd.cartesian(sc.range(2)).collect()) == Counter((a, b) for a in numbers for b in range(2))
    if numbers:
        assert (rdd.min(), rdd.max(), rdd.treeReduce(add)) == (min(numbers), max(numbers), sum(numbers))
        assert math.isclose(rdd.variance(), statistics.pvariance(numbers), abs_tol=1e-9)


def test_sorted_partitions_are_even(sc):
    sizes = sc.range(20_000).sortBy(lambda n: n * 7919 % 20_011, numPartitions=4).glom().map(len).collect()
    assert all(3500 < size < 6500 for size in sizes)


def test_histogram_leaves_out_missing_values(sc):
    rdd = sc.parallelize([0, 1, None, math.nan, 5, 10], 3)
    assert rdd.histogram(2) == ([0, 5, 10], [2, 2])
    assert rdd.histogram([1, 2, 5]) == ([1, 2, 5], [1, 1])


def test_samples_repeat_and_splits_lose_nothing(sc):
    rdd = sc.range(2000)
    for replaces in (False, True):
        sample = rdd.sample(replaces, 0.5)
        assert sample.collect() == sample.map(int).collect()
        assert 850 < rdd.sample(replaces, 0.5, seed=1).count() < 1150
    assert sorted(sc.union(rdd.randomSplit([1, 3, 0])).collect()) == list(range(2000))
    assert len(set(rdd.takeSample(False, 50, seed=1))) == 50
    assert sorted(sc.range(3).takeSample(False, 9)) == [0, 1, 2]
    assert rdd.keyBy(lambda n: n % 2).sampleByKey(False, {0: 1, 1: 0}).values().collect() == list(range(0, 2000, 2))


def test_copartitioned_rdds_join_with_no_shuffle(sc, tasks_of):
    def by_tens(key):
        return key // 10

    left, right = (sc.range(40).keyBy(int).partitionBy(4, by_tens) for _ in range(2))
    assert left.count() == right.count() == 40
    tasks = tasks_of(sc)
    joined = left.mapValues(str).join(right.filter(lambda pair: pair[0] % 10 == 1))
    assert joined.glom().collect() == [[(n, (str(n), n))] for n in (1, 11, 21, 31)]
    assert len(tasks) == 4


def test_lookup_finds_text_keys_in_one_partition(sc):
    counts = sc.parallelize("abcabca").map(lambda letter: (letter, 1)).reduceByKey(add, 5)
    assert [counts.lookup(letter) for letter in "abcd"] == [[3], [2], [2], []]


def test_take_reads_only_what_it_needs(sc):
    seen = sc.accumulator(0)
    assert sc.range(10**12, numSlices=100).map(lambda n: seen.add(1) or n).take(3) == [0, 1, 2]
    assert seen.value == 3


def test_functions_see_their_variables_as_in_pyspark(sc):
    shift = [0]
    shifted = sc.range(1).map(lambda n: (0, n + shift[0]))
    shuffled = shifted.reduceByKey(add)
    shift[0] = 5
    assert (shuffled.collect(), shifted.values().sum()) == ([(0, 0)], 5)
    seen = []
    assert sc.range(4, numSlices=4).map(lambda n: seen.append(n) or len(seen)).collect() == [1] * 4


def test_an_exception_shows_the_users_traceback(sc):
    def reciprocal(n):
        return 1 / (n - 3)

    with pytest.raises(PythonException) as raised:
        sc.range(4, numSlices=2).map(reciprocal).collect()
    lines = str(raised.value).splitlines()
    assert "Partition 1 of stage" in lines[0]
    assert __file__ in lines[2]
    assert (lines[3].strip(), lines[-2]) == ("return 1 / (n - 3)", "ZeroDivisionError: division by zero")


@pytest.mark.parametrize("method", ["map", "filter", "flatMap", "keyBy", "foreach"])
def test_stop_iteration_does_not_cut_the_data_short(sc, method):
    with pytest.raises(PySparkException, match="StopIteration"):
        getattr(sc.range(4), method)(lambda n: next(iter(()))).count()


def test_what_cannot_be_pickled_is_named(sc):
    options, rdd = {"guard": threading.Lock()}, sc.range(2)
    with pytest.raises(PySparkPicklingError, match=r"`options\['guard'\]` \(lock\)"):
        rdd.map(lambda n: options).count()
    with pytest.raises(PySparkPicklingError, match=r"`rdd` \(RDD\).*only in the driver"):
        rdd.keyBy(int).reduceByKey(lambda a, b: rdd.count())


@pytest.mark.parametrize(
    ("call", "condition"),
    [
        (lambda sc: sc.emptyRDD().first(), "EMPTY_RDD"),
        (lambda sc: sc.parallelize([]).reduce(add), "EMPTY_RDD"),
        (lambda sc: sc.range(4).zip(sc.range(5)).collect(), "CANNOT_ZIP"),
        (lambda sc: sc.range(4).map(None), "NOT_EXPECTED_TYPE"),
        (lambda sc: sc.range(4).repartition(0), "VALUE_NOT_ALLOWED"),
        (lambda sc: sc.range(4).pipe("false", checkCode=True).collect(), "PIPE_FUNCTION_EXITED"),
        (lambda sc: sc.range(4).map(lambda n: 1 / 0).pipe("cat").collect(), "PYTHON_EXCEPTION"),
        (lambda sc: sc.hadoopRDD("x"), "NOT_SUPPORTED_BY_SPARKSQL"),
        (lambda sc: BarrierTaskContext.get(), "NOT_SUPPORTED_BY_SPARKSQL"),
        (lambda sc: type(sc)(), "CONTEXT_ALREADY_RUNNING"),
    ],
)
def test_misuse_is_refused(sc, call, condition):
    with pytest.raises(PySparkException) as raised:
        call(sc)
    assert raised.value.getCondition() == condition


def test_tasks_know_their_place_and_properties(sc):
    with sc._runtime.job_group("report", properties={"owner": "sales"}):
        found = sc.range(2).map(
            lambda _: (TaskContext.get().partitionId(), TaskContext.get().getLocalProperty("owner"))
        )
        assert found.collect() == [(0, "sales"), (1, "sales")]
    tracker = sc.statusTracker()
    job = tracker.getJobInfo(tracker.getJobIdsForGroup("report")[0])
    assert (job.status, tracker.getStageInfo(job.stageIds[0]).numCompletedTasks) == ("SUCCEEDED", 2)
    assert (TaskContext.get(), sc.getLocalProperty("owner")) == (None, None)
