import math
import subprocess
import sys

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparksql.catalyst import expressions as e
from sparksql.catalyst import types as t
from sparksql.catalyst.function import CallSite
from sparksql.columnar.values import internal_values
from sparksql.errors import Origin, PySparkException
from sparksql.functions.entries import PRIMITIVES, Primitive
from sparksql.functions.evaluator import evaluate, evaluate_constant
from sparksql.functions.registry import BUILT_IN
from sparksql.settings import Settings

SITE = CallSite(Settings())
N = e.Attribute("n", t.INT, True, 1)
S = e.Attribute("s", t.STRING, True, 2)
X = e.Attribute("x", t.DOUBLE, True, 3)
Y = e.Attribute("y", t.DOUBLE, True, 4)


def call(name, *args, site=SITE):
    kinds = {int: t.INT, str: t.STRING, float: t.DOUBLE, type(None): t.NULL}
    return BUILT_IN.resolve(
        name, [a if isinstance(a, e.Expression) else e.Literal(a, kinds[type(a)]) for a in args], site
    )


def run(expression, **arrays):
    columns = {column.id: arrays[column.name] for column in (N, S, X, Y) if column.name in arrays}
    (result,) = evaluate([expression], columns, len(next(iter(arrays.values()))))
    result.validate(full=True)
    return internal_values(result, expression.data_type)


def ints(*values):
    return pa.array(values, pa.int32())


@pytest.fixture
def declare():
    yield lambda kernel, **traits: Primitive("probe", kernel, **traits)
    del PRIMITIVES["probe"]


RISKY = call("%", 7, N)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        (call("and", call("!=", N, 0), call("=", RISKY, 3)), [False, True, None]),
        (call("or", call("=", N, 0), call("=", RISKY, 0)), [True, False, None]),
        (call("when", call("=", N, 0), -1, call("=", RISKY, 3), RISKY, 9), [-1, 3, 9]),
        (call("coalesce", call("if", call("=", N, 0), 0, None), RISKY), [0, 3, None]),
        (call("in", N, 0, call("+", RISKY, 1)), [True, True, None]),
        (call("if", call(">", N, 100), call("%", 1, 0), N), [0, 4, None]),
    ],
)
def test_a_part_that_can_fail_sees_only_the_rows_that_reach_it(expression, expected):
    assert run(expression, n=ints(0, 4, None)) == expected


def test_an_error_has_the_position_of_its_node():
    origin = Origin("1 + 7 % n", 4, 9)
    with pytest.raises(PySparkException, match="REMAINDER_BY_ZERO") as raised:
        run(call("+", 1, call("%", 7, N, site=CallSite(Settings(), origin))), n=ints(0))
    assert raised.value.origin == origin


def test_no_rows_raise_nothing():
    assert run(call("%", 1, 0), n=ints()) == []


def test_depth_needs_no_recursion():
    total = chain = N
    for _ in range(3000):
        total = call("+", total, 1)
    for step in range(1500):
        chain = call("if", call("=", N, step), call("-", N, 1), chain)
    assert run(total, n=ints(1, None)) == [3001, None]
    assert run(chain, n=ints(5, -4, 1400)) == [4, -4, 1399]


def test_equal_parts_run_once_unless_they_are_random(declare):
    calls = []
    probe = declare(lambda col: calls.append(1) or col)
    assert run(call("+", probe.call(SITE, [N], t.INT), probe.call(SITE, [N], t.INT)), n=ints(2)) == [4]
    assert len(calls) == 1
    probe.deterministic = False
    run(call("+", probe.call(SITE, [N], t.INT), probe.call(SITE, [N], t.INT)), n=ints(2))
    assert len(calls) == 3
    run(call("between", probe.call(SITE, [N], t.INT), 1, 3), n=ints(2))
    assert len(calls) == 4


def test_a_kernel_sees_each_used_dictionary_entry_once(declare):
    seen = []
    probe = declare(lambda col: seen.extend(col.to_pylist()) or pc.utf8_upper(col))
    coded = pa.DictionaryArray.from_arrays(pa.array([2, 0, None, 2], pa.int8()), ["a", "unused", "A"])
    assert run(probe.call(SITE, [S], t.STRING), s=coded) == ["A", "A", None, "A"]
    assert seen == ["a", "A"]


def test_dictionary_nulls_reach_what_is_not_strict():
    coded = pa.array(["a", None, "b"]).dictionary_encode()
    assert run(call("<=>", S, None), s=coded) == [False, True, False]
    assert run(call("greatest", S, "aa"), s=coded) == ["aa", "aa", "b"]
    assert run(call("int", S), s=coded.slice(1, 1)) == [None]


def test_a_uniform_column_runs_the_kernel_once_per_value(declare):
    seen = []
    probe = declare(lambda col, times: seen.append(times) or pc.binary_repeat(col, times), uniform=frozenset({1}))
    result = run(probe.call(SITE, [S, N], t.STRING), s=pa.array(list("abcd")), n=ints(2, 1, None, 2))
    assert result == ["aa", "b", None, "dd"]
    assert sorted(seen) == [1, 2]


def test_arrow_errors_are_wrapped(declare):
    probe = declare(lambda col: col.cast(pa.int32()))
    with pytest.raises(PySparkException, match=r"EXPRESSION_EVALUATION_FAILED.*probe\(s\)"):
        run(probe.call(SITE, [S], t.INT), s=pa.array(["x"]))


def test_narrowed_columns_compute_in_their_own_type():
    assert run(call("*", N, N), n=pa.array([100, None], pa.int8())) == [10000, None]


@pytest.mark.parametrize(
    ("data_type", "value"),
    [
        (t.NULL, None),
        (t.ArrayType(t.STRING), ("a", None)),
        (t.MapType(t.STRING, t.ArrayType(t.INT)), (("k", (1,)),)),
        (t.StructType([t.StructField("d", t.DATE)]), (3,)),
    ],
)
def test_case_chooses_values_of_any_type(data_type, value):
    assert run(call("when", call(">", N, 0), e.Literal(value, data_type)), n=ints(0, 1, None)) == [None, value, None]


def test_a_constant_becomes_a_literal():
    assert evaluate_constant(call("if", call("<", 1, 2), call("*", 6, 7), None)) == e.int_literal(42)


DOUBLES = st.sampled_from([None, math.nan, -math.nan, -0.0, 0.0, 1.0, math.inf, -math.inf])


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.tuples(DOUBLES, DOUBLES), min_size=1, max_size=12))
def test_nan_is_the_largest_double_and_zeros_are_equal(pairs):
    x, y = (pa.array(side, pa.float64()) for side in zip(*pairs))
    ranks = [[v if v is None else (math.isnan(v), 0 if math.isnan(v) else v) for v in pair] for pair in pairs]
    for operator, test in {"=": "__eq__", "<": "__lt__", "<=": "__le__", ">": "__gt__", ">=": "__ge__"}.items():
        expected = [None if None in (a, b) else getattr(a, test)(b) for a, b in ranks]
        assert run(call(operator, X, Y), x=x, y=y) == expected
    assert run(call("<=>", X, Y), x=x, y=y) == [a == b for a, b in ranks]
    assert run(call("in", X, math.nan, 0.0), x=x) == [a and a[1] == 0 for a, _ in ranks]


def test_evaluating_leaves_pandas_unimported():
    program = """
import sys
from sparksql.catalyst import expressions as e, types as t
from sparksql.catalyst.function import CallSite
from sparksql.columnar.values import from_internal_values
from sparksql.functions.evaluator import evaluate
from sparksql.functions.registry import BUILT_IN
from sparksql.settings import Settings

site, s = CallSite(Settings()), e.Attribute("s", t.STRING, True, 1)
targets = (t.INT, t.DOUBLE, t.DecimalType(9, 2), t.DATE, t.TIMESTAMP, t.BOOLEAN)
texts = [BUILT_IN.cast(BUILT_IN.cast(s, target, site, True), t.STRING, site) for target in targets]
chosen = BUILT_IN.resolve("in", [BUILT_IN.resolve("coalesce", texts, site), e.Literal("1", t.STRING)], site)
evaluate([chosen, *texts], {1: from_internal_values(["1", "1e30", None, "2020-01-01", "x"], t.STRING)}, 5)
assert "pandas" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)
