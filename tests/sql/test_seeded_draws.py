"""Seeded randomness gives Spark's values. The expected ones were recorded from Spark on `local[2]`."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparksql.functions.families.math.strict import strict_exp, strict_log
from sparksql.functions.xorshift import XorShift
from sparksql.sql import functions as F


def firsts(frame):
    return [row[0] for row in frame.collect()]


def test_each_partition_draws_as_in_spark(spark):
    drawn = [F.rand(42), F.randn(42), F.uniform(0, 100, 3), F.randstr(F.lit(5), F.lit(1)), F.uuid(5)]
    rows = spark.range(0, 8, 1, 2).select(drawn).collect()
    assert rows[1] == (0.5096018842446481, 0.1920934041293524, 66, "Arnv7", "f818d780-2c21-4ec4-8941-9ac0541ea444")
    assert rows[4] == (0.8017532427858894, 1.1027054481455365, 95, "sWMRm", "1089e7b4-a9dc-48c8-ac4a-439156b1d48d")


def test_thousands_of_draws_and_their_logarithms_match_to_the_last_bit(spark):
    n, u = F.col("n"), F.col("u")
    values = F.hash(n, F.exp(n), F.log(u), F.exp(n * 200), F.log(u * 1e9), F.log(1 + u * 1e-7))
    drawn = spark.range(0, 5000, 1, 2).select(F.randn(1).alias("n"), F.rand(2).alias("u"))
    assert firsts(drawn.agg(F.sum(values))) == [66785260968]


def test_samples_choose_the_rows_that_spark_does(spark):
    assert firsts(spark.range(0, 40, 1, 2).sample(0.3, 42)) == [3, 7, 16, 18, 22, 23, 29, 35, 37, 39]
    assert firsts(spark.range(0, 20, 1, 2).randomSplit([1.0, 2.0], 24)[0]) == [2, 5, 6, 10, 12, 19]
    assert set(range(40)) - set(firsts(spark.range(0, 40, 1, 2).sample(0.9, -3))) == {13, 14, 16, 18, 30, 38, 39}


def test_local_rows_are_sliced_by_cores_whether_cached_or_not(spark):
    cores = spark.sparkContext.defaultParallelism
    listed = spark.createDataFrame([(n,) for n in range(10 * cores)], "id long")
    expected = firsts(spark.range(0, 10 * cores, 1, cores).filter("id > 3").sample(0.5, 7))
    for frame in (listed.filter("id > 3"), spark.range(10 * cores).filter("id > 3")):
        assert firsts(frame.sample(0.5, 7)) == expected
        frame.cache().count()
        assert firsts(frame.sample(0.5, 7)) == expected
        frame.unpersist()


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.integers(-(1 << 63), 1 << 63), st.lists(st.integers(0, 300), max_size=5))
def test_jumps_give_what_single_steps_do(seed, counts):
    generator = XorShift(seed)
    state = int(generator.states(1)[0])
    for count in counts:
        for found in generator.states(count).tolist():
            state ^= state << 21 & (1 << 64) - 1
            state ^= state >> 35
            state ^= state << 4 & (1 << 64) - 1
            assert found == state


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.lists(st.integers(0, 40), min_size=1, max_size=5))
def test_normal_draws_do_not_depend_on_the_batches(counts):
    generator = XorShift(1)
    assert np.concatenate([generator.normal(n) for n in counts]).tolist() == XorShift(1).normal(sum(counts)).tolist()


@pytest.mark.parametrize(("strict", "plain"), [(strict_log, np.log), (strict_exp, np.exp)])
def test_strict_functions_are_within_a_digit_everywhere(strict, plain):
    edges = [0.0, -0.0, 1.0, 5e-324, 1e-310, 1e308, 709.7, 710, -740, -745.2, -800, math.inf, -math.inf, math.nan]
    values = np.concatenate([edges, np.linspace(-750, 750, 9001), np.linspace(0.3, 2.2, 999)])
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(strict(values), plain(values), rtol=4e-16, atol=1e-323)
