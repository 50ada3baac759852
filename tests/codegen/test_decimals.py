"""Decimal arithmetic has no kernel, so Python's `decimal` is its reference."""

import decimal
import operator
from decimal import Decimal

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Attribute, Call, Cast, Mode
from sparksql.codegen.single import run_compiled
from sparksql.columnar.arrays import arrow_type
from sparksql.errors import ArithmeticException
from sparksql.functions.entries import primitive_named

EXACT = decimal.Context(prec=200, rounding=decimal.ROUND_DOWN)
SHAPES = [(1, 0), (9, 2), (18, 0), (18, 18), (19, 4), (28, 10), (38, 0), (38, 6), (38, 38)]
OPERATIONS = {"add": operator.add, "subtract": operator.sub, "multiply": operator.mul, "divide": operator.truediv}
ROUNDINGS = {
    "half_up": "ROUND_HALF_UP",
    "half_even": "ROUND_HALF_EVEN",
    "floor": "ROUND_FLOOR",
    "ceiling": "ROUND_CEILING",
}
quick = settings(max_examples=25, derandomize=True, deadline=None, database=None)
decimal_types = st.sampled_from(SHAPES).map(lambda shape: t.DecimalType(*shape))


@st.composite
def columns(draw, rows=40):
    """A type, its values, and their array: plain, or as narrow integers."""
    data_type = draw(decimal_types)
    bits = draw(st.sampled_from([8, 32, 64, 128, 128]))
    most = min(10**data_type.precision - 1, 2 ** (bits - 1) - 1)
    edges = [n for size in (0, 1, 5, 15, 25, 2**63 - 1, 2**63, most) if size <= most for n in (size, -size)]
    units = draw(st.lists(st.none() | st.sampled_from(edges) | st.integers(-most, most), min_size=rows, max_size=rows))
    values = [None if unit is None else Decimal(unit).scaleb(-data_type.scale, EXACT) for unit in units]
    array = pa.array(values, arrow_type(data_type)) if bits == 128 else pa.array(units, f"int{bits}")
    return Attribute("x", data_type, True, 0), values, array


def fitted(value, data_type):
    rounded = value.quantize(Decimal(1).scaleb(-data_type.scale), decimal.ROUND_HALF_UP, EXACT)
    return rounded if rounded.copy_abs() < 10 ** (data_type.precision - data_type.scale) else None


def call(name, args, data_type, mode=Mode.TRY, **options):
    return Call(primitive_named(f"decimal_{name}"), tuple(args), data_type, (("mode", mode), *options.items()))


@pytest.mark.parametrize("name", OPERATIONS)
@quick
@given(columns(), columns(), decimal_types)
def test_results_are_rounded_half_up_or_overflow(name, left, right, result):
    with decimal.localcontext(EXACT):
        expected = [
            None if a is None or b is None or (name == "divide" and not b) else fitted(OPERATIONS[name](a, b), result)
            for a, b in zip(left[1], right[1])
        ]
    assert run_compiled(call(name, [left[0], right[0]], result), [left[2], right[2]]).to_pylist() == expected


@quick
@given(columns(), columns())
def test_remainder_takes_the_sign_of_the_dividend(left, right):
    a, b = left[0].data_type, right[0].data_type
    scale = max(a.scale, b.scale)
    result = t.DecimalType(min(a.precision - a.scale, b.precision - b.scale) + scale, scale)
    expected = [None if x is None or not y else EXACT.remainder(x, y) for x, y in zip(left[1], right[1])]
    assert run_compiled(call("remainder", [left[0], right[0]], result), [left[2], right[2]]).to_pylist() == expected


@quick
@given(columns(), decimal_types)
def test_casts_between_decimals(column, target):
    expected = [None if value is None else fitted(value, target) for value in column[1]]
    assert run_compiled(Cast(column[0], target, Mode.TRY), [column[2]]).to_pylist() == expected


@quick
@given(columns(), st.sampled_from([-20, -1, 0, 1, 3]), st.sampled_from(list(ROUNDINGS)))
def test_rounding(column, digits, rounding):
    result = t.DecimalType(38, max(min(digits, column[0].data_type.scale), 0))
    unit = Decimal(1).scaleb(-digits)
    expected = [None if v is None else fitted(v.quantize(unit, ROUNDINGS[rounding], EXACT), result) for v in column[1]]
    found = run_compiled(call("round", [column[0]], result, digits=digits, rounding=rounding), [column[2]])
    assert found.to_pylist() == expected


@pytest.mark.parametrize(
    ("name", "right", "condition"),
    [("multiply", 10, "NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION"), ("divide", 0, "DIVIDE_BY_ZERO")],
)
def test_ansi_mode_raises_but_not_for_null(name, right, condition):
    widest = t.DecimalType(38, 0)
    node = call(name, [Attribute("x", widest, True, 0)] * 2, widest, Mode.ANSI)
    left, divisor = pa.array([None, 10**37], arrow_type(widest)), pa.array([right], arrow_type(widest))
    assert run_compiled(node, [left[:1], divisor]).to_pylist() == [None]
    with pytest.raises(ArithmeticException) as raised:
        run_compiled(node, [left[1:], divisor])
    assert raised.value.getCondition() == condition
