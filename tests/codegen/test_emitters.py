"""An emitter gives what its kernel gives, on the edges of every type and in every encoding."""

import itertools
import math
from random import Random

import pyarrow as pa
import pytest

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Attribute, Literal
from sparksql.catalyst.function import CallSite
from sparksql.codegen.loop import LoopBuilder
from sparksql.codegen.output import OutputLoop, OutputRun
from sparksql.codegen.program import is_compilable
from sparksql.columnar.arrays import make_batch, plain
from sparksql.columnar.values import from_internal_values, internal_values
from sparksql.errors import PySparkException
from sparksql.functions.evaluator import evaluate
from sparksql.functions.registry import BUILT_IN
from sparksql.settings import Settings

INTEGERS = [t.BYTE, t.SHORT, t.INT, t.LONG]
FLOATS = [
    0.0,
    -0.0,
    0.75,
    -1.5,
    127.5,
    128.0,
    -128.5,
    -129.0,
    2.0**31,
    -(2.0**63),
    2.0**63,
    2.0**100,
    math.inf,
    math.nan,
]
TEXTS = ["", "a", "b", "ab", "aab", "é", "日本語", "abcdefgh", "abcdefgi", "ab" * 20, "x" * 33 + "abé", "a\0"]
VALUES = {
    **{kind: [0, 1, -1, 3, -7, 2 ** (kind.bits - 1) - 1, -(2 ** (kind.bits - 1))] for kind in INTEGERS},
    t.FLOAT: FLOATS,
    t.DOUBLE: FLOATS,
    t.BOOLEAN: [True, False],
    t.STRING: TEXTS,
    t.BINARY: [text.encode() for text in TEXTS],
    t.DATE: [0, -1, 11016, 11017, -25509, -719528, 2932896, *Random(0).sample(range(-(10**7), 10**7), 500)],
}
NUMBERS = [*INTEGERS, t.FLOAT, t.DOUBLE]
CALLS = [
    *((name, kind, kind) for name in ("+", "-", "*", "try_add", "try_multiply") for kind in NUMBERS),
    *((name, kind, kind) for name in ("%", "div") for kind in (t.BYTE, t.LONG)),
    ("/", t.DOUBLE, t.DOUBLE),
    *((name, kind) for name in ("negative", "abs") for kind in NUMBERS),
    *((name, kind, kind) for name in ("=", "<=>", "<", ">=") for kind in (t.LONG, t.DOUBLE, t.BOOLEAN, t.STRING)),
    *((name, t.BOOLEAN, t.BOOLEAN, t.BOOLEAN) for name in ("and", "or", "in", "when", "coalesce")),
    *((name, t.DATE) for name in ("year", "quarter", "month", "day")),
    *((name, t.STRING, t.STRING) for name in ("startswith", "endswith", "contains", "coalesce")),
    ("length", t.STRING),
    ("substring", t.STRING, t.INT, t.INT),
    ("substring", t.BINARY, t.INT, t.INT),
]


def site(ansi):
    return CallSite(Settings({"spark.sql.ansi.enabled": str(ansi)}))


def outcome(compute, expression, arrays):
    try:
        return repr(internal_values(plain(compute(arrays), expression.data_type), expression.data_type))
    except PySparkException as failure:
        return failure.getCondition()


def assert_same(expression, inputs):
    assert is_compilable(expression)
    loop = OutputLoop(LoopBuilder(inputs), [expression])
    rows = list(itertools.product(*([*VALUES[column.data_type], None] for column in inputs)))
    arrays = [from_internal_values(list(values), column.data_type) for values, column in zip(zip(*rows), inputs)]

    def by_kernel(columns):
        return evaluate([expression], dict(enumerate(columns)), len(columns[0]))[0]

    def by_emitter(columns):
        return pa.concat_arrays([b.column(0) for b in OutputRun(loop).process(make_batch(columns, len(columns[0])))])

    # Each row goes beside the row of NULLs where an error would hide the others, which also keeps one layout.
    picks = [[row, len(rows) - 1] for row in range(len(rows))] if expression.can_fail else []
    batches = [[array.take(pick) for array in arrays] for pick in picks] or [[array[1:] for array in arrays]]
    if inputs[0].data_type == t.STRING:
        batches.append([arrays[0].dictionary_encode()[3:], *(array[3:] for array in arrays[1:])])
    for batch in batches:
        assert outcome(by_emitter, expression, batch) == outcome(by_kernel, expression, batch), batch


@pytest.mark.parametrize("call", CALLS, ids=lambda call: f"{call[0]}-{call[1].simpleString()}")
def test_calls(call):
    inputs = [Attribute("x", kind, True, place) for place, kind in enumerate(call[1:])]
    for expression in {BUILT_IN.resolve(call[0], inputs, site(ansi)) for ansi in (True, False)}:
        assert_same(expression, inputs)


@pytest.mark.parametrize("source", [*NUMBERS, t.BOOLEAN], ids=t.DataType.simpleString)
def test_casts(source):
    column = Attribute("x", source, True, 0)
    for target in [*NUMBERS, t.BOOLEAN]:
        for ansi, is_try in ((True, False), (True, True), (False, False)):
            assert_same(BUILT_IN.cast(column, target, site(ansi), is_try), [column])


@pytest.mark.parametrize("pattern", ["", "%", "ab", "a%", "%b", "a%b", "%ab%", "%a%a%b%", "ab%ab", "%%é", "%xabé%"])
def test_like(pattern):
    column = Attribute("x", t.STRING, True, 0)
    assert_same(BUILT_IN.resolve("like", [column, Literal(pattern, t.STRING)], site(True)), [column])
