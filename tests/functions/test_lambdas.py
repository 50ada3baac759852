"""Functions that take lambdas, against plain Python."""

import functools

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sparksql.errors import PySparkException
from sparksql.functions import closures
from sparksql.sql import functions as F

ROWS = st.lists(st.tuples(st.integers(-3, 3), st.none() | st.lists(st.integers(-9, 9), max_size=12)), min_size=1)
CASES = {
    "transform(a, (x, i) -> x * k + i)": lambda k, a: [x * k + i for i, x in enumerate(a)],
    "transform(a, (x, i) -> a[i] - element_at(a, -i - 1))": lambda k, a: [x - y for x, y in zip(a, a[::-1])],
    "transform(a, x -> filter(a, y -> y < x + k))": lambda k, a: [[y for y in a if y < x + k] for x in a],
    "filter(a, x -> exists(a, x -> x = k) AND x > size(a))": lambda k, a: [x for x in a if k in a and x > len(a)],
    "forall(a, x -> x != k)": lambda k, a: k not in a,
    "aggregate(a, k, (t, x) -> x - 2 * t, t -> t + k)": lambda k, a: functools.reduce(lambda t, x: x - 2 * t, a, k) + k,
    "array_sort(a, (l, r) -> k * (abs(l) - abs(r)))": lambda k, a: sorted(a, key=lambda x: k * abs(x)),
    "sort_array(array_sort(a, (l, r) -> hash(l, r)))": lambda k, a: sorted(a),
    "zip_with(a, array(k), (x, y) -> nvl(y, x))": lambda k, a: [k, *a[1:]],
}


@settings(derandomize=True, max_examples=25, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(ROWS)
def test_results_are_those_of_python(spark, rows):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(closures, "_MOST_REPEATED_BYTES", 500)
        found = spark.createDataFrame(rows, "k int, a array<int>").selectExpr(*CASES).collect()
    assert list(map(list, found)) == [[None if a is None else f(k, a) for f in CASES.values()] for k, a in rows]


def test_a_body_meets_only_the_elements_that_reach_it(spark):
    df = spark.createDataFrame([([3, 0], 1), ([], 0), (None, 0)], "a array<int>, k int")
    found = df.selectExpr("exists(a, x -> 6 / x = 2)", "transform(a, x -> 1 / k)").collect()
    assert found == [(True, [1.0, 1.0]), (False, []), (None, None)]
    with pytest.raises(PySparkException, match="DIVIDE_BY_ZERO"):
        df.selectExpr("exists(a, x -> 6 / x = 1)").collect()


def test_python_parameters_hide_nothing(spark):
    df = spark.createDataFrame([([1, 2], 10)], "a array<int>, x int")
    nested = F.transform("a", lambda x: F.transform("a", lambda y: x * df.x + y + F.col("x")))
    assert df.select(nested).first()[0] == [[21, 22], [31, 32]]


@pytest.mark.parametrize(
    ("function", "condition"),
    [(lambda: F.lit(1), "WRONG_NUM_ARGS"), (lambda *x: x[0], "UNSUPPORTED_PARAM_TYPE"), (lambda x: 1, "RETURN_COLUMN")],
)
def test_unfit_python_functions(function, condition):
    with pytest.raises(ValueError, match=condition):
        F.transform("a", function)


def test_a_chain_of_columns_does_not_become_nested_lambdas(spark):
    df = spark.createDataFrame([([0, 0],)], "a array<int>")
    for _ in range(60):
        df = df.select(F.transform(F.array(F.lit(0), F.lit(1)), lambda i: F.col("a")[i] + 1).alias("a"))
    assert df.first().a == [60, 60]


def test_nesting_has_a_limit(spark):
    def nested(depth):
        return "SELECT " + "exists(array(id), x -> " * depth + "x = 0" + ")" * depth + " FROM range(1)"

    assert spark.sql(nested(32)).first()[0] is True
    with pytest.raises(PySparkException, match="QUERY_TOO_COMPLEX"):
        spark.sql(nested(33))


@pytest.mark.parametrize(
    ("call", "condition"),
    [
        ("transform(array(1), x -> sum(x))", "LAMBDA_VARIABLE_OUT_OF_SCOPE"),
        ("array_sort(array(1, NULL), (l, r) -> l - r)", "COMPARATOR_RETURNS_NULL"),
        ("x -> x", "INVALID_LAMBDA_FUNCTION_CALL"),
    ],
)
def test_mistakes_that_spark_does_not_name(spark, call, condition):
    with pytest.raises(PySparkException, match=condition):
        spark.sql(f"SELECT {call}").collect()
