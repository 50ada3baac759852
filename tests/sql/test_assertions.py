"""`assertDataFrameEqual` and `assertSchemaEqual`."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparksql.errors import PySparkAssertionError
from sparksql.sql import Row
from sparksql.sql.types import StructType
from sparksql.testing import assertDataFrameEqual, assertSchemaEqual


def failure_of(check, *args, **options):
    with pytest.raises(PySparkAssertionError) as failure:
        check(*args, **options)
    return failure.value


def test_each_option_forgives_one_difference(spark):
    base = spark.createDataFrame([(1, "a"), (2, "b")], "n int, s string")
    for option, other in {
        "ignoreColumnOrder": base.select("s", "n"),
        "ignoreColumnName": base.toDF("x", "y"),
        "ignoreColumnType": base.withColumn("n", base.n.cast("double")),
    }.items():
        assert failure_of(assertDataFrameEqual, base, other).getCondition() == "DIFFERENT_SCHEMA"
        assertDataFrameEqual(base, other, **{option: True})
    backwards = base.collect()[::-1]
    assertDataFrameEqual(base, backwards)
    assert failure_of(assertDataFrameEqual, base, backwards, checkRowOrder=True).getCondition() == "DIFFERENT_ROWS"


def test_the_message_shows_only_the_rows_that_differ_as_different():
    rows = [Row(n=n, x=[n / 3]) for n in range(3)]
    failure = failure_of(assertDataFrameEqual, rows, rows[1:], includeDiffRows=True, showOnlyDiff=True)
    assert failure.data == [(rows[0], None)]
    assert str(failure).endswith("1 of 3 rows differ (- actual, + expected):\n- Row(n=0, x=[0.0])")


def test_numbers_have_a_tolerance_and_nan_equals_only_nan():
    assertDataFrameEqual([Row(x=1.0), Row(x=math.nan)], [Row(x=math.nan), Row(x=1.000001)])
    for other in (Row(x=1.001), Row(x=math.nan), Row(x=math.inf), Row(x=None), Row(x=1.0, y=2)):
        failure_of(assertDataFrameEqual, [Row(x=1.0)], [other])


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.tuples(st.none() | st.text("ab", max_size=1), st.floats()), max_size=6), st.randoms())
def test_any_order_is_equal_and_an_extra_row_is_not(rows, random):
    shuffled = random.sample(rows, len(rows))
    assertDataFrameEqual(rows, shuffled)
    assert len(failure_of(assertDataFrameEqual, [*rows, ("a", 1.0)], shuffled, includeDiffRows=True).data) == 1


def test_schemas():
    loose, strict = map(StructType.fromDDL, ("a struct<b: int>", "a struct<b: int not null>"))
    assertSchemaEqual(loose, strict)
    assert failure_of(assertSchemaEqual, loose, strict, ignoreNullable=False).getCondition() == "DIFFERENT_SCHEMA"
    failure_of(assertSchemaEqual, *map(StructType.fromDDL, ("a decimal(5, 1)", "a decimal(5, 2)")))
