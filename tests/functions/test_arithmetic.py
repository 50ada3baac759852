import operator
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Attribute, Literal, Mode
from sparksql.catalyst.function import CallSite
from sparksql.columnar.values import from_internal_values, internal_values
from sparksql.errors import ArithmeticException
from sparksql.functions.evaluator import evaluate
from sparksql.functions.families.arithmetic.operators import arithmetic
from sparksql.settings import Settings

SITE = CallSite(Settings())


def quotient(left, right):
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


EXACT = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "div": quotient,
    "%": lambda left, right: left - quotient(left, right) * right,
}


def column(data_type, number=1):
    return Attribute(f"c{number}", data_type, False, number)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.data(), st.sampled_from([t.BYTE, t.SHORT, t.INT, t.LONG]), st.sampled_from(list(EXACT)))
def test_integers_follow_exact_arithmetic_in_each_mode(data, data_type, symbol):
    half = 1 << data_type.bits - 1
    values = st.none() | st.sampled_from([-half, half - 1, -1, 0, 1, 2]) | st.integers(-half, half - 1)
    pairs = data.draw(st.lists(st.tuples(values, values), min_size=1, max_size=6))
    columns = {n: from_internal_values(side, data_type) for n, side in enumerate(zip(*pairs), 1)}

    def run(mode):
        left, right = (column(data_type, n).as_nullable() for n in (1, 2))
        node = arithmetic(symbol, left, right, SITE, mode)
        return internal_values(evaluate([node], columns, len(pairs))[0], node.data_type)

    half = 1 << 63 if symbol == "div" else half
    exact = [None if None in pair or (symbol in "div%" and not pair[1]) else EXACT[symbol](*pair) for pair in pairs]
    fitting = [value if value is not None and -half <= value < half else None for value in exact]
    assert run(Mode.LEGACY) == [None if value is None else (value + half) % (2 * half) - half for value in exact]
    assert run(Mode.TRY) == fitting
    if any(value is None and None not in pair for value, pair in zip(fitting, pairs)):
        with pytest.raises(ArithmeticException):
            run(Mode.ANSI)
    else:
        assert run(Mode.ANSI) == fitting


@pytest.mark.parametrize(
    ("symbol", "left", "right", "risky"),
    [
        ("+", t.INT, column(t.INT), True),
        ("+", t.DOUBLE, column(t.INT), False),
        ("/", t.INT, Literal(2, t.INT), False),
        ("/", t.DOUBLE, Literal(0, t.INT), True),
        ("/", t.DOUBLE, column(t.DOUBLE), True),
        ("div", t.LONG, Literal(-1, t.INT), True),
        ("*", t.DecimalType(15, 2), column(t.DecimalType(16, 2)), False),
        ("*", t.DecimalType(32, 4), column(t.DecimalType(16, 2)), True),
        ("/", t.DecimalType(15, 2), Literal(Decimal("7.0"), t.DecimalType(2, 1)), False),
        ("-", t.DATE, Literal(3, t.INT), False),
    ],
)
def test_only_what_can_go_wrong_may_fail(symbol, left, right, risky):
    assert arithmetic(symbol, column(left, 2), right, SITE, Mode.ANSI).can_fail is risky
    tried = arithmetic(symbol, column(left, 2), right, SITE, Mode.TRY)
    assert not tried.can_fail
    assert tried.nullable or not risky
