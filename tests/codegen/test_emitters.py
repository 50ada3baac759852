"""An emitter gives what its kernel gives, on the edges of every type and in every encoding."""

import itertools
import math
from random import Random

import pyarrow as pa
import pytest

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Attribute, In, Literal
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
MOMENTS = [0, -1, 1, 86_399_999_999, -86_400_000_000, 1_709_251_199_999_999, 2**63 - 1, -(2**63), 2**62, -(2**61)]
SPAN = t.DayTimeIntervalType()
DAYS = t.DayTimeIntervalType(t.DayTimeIntervalType.DAY)
VALUES = {
    t.TIMESTAMP: [*MOMENTS, *Random(0).sample(range(-(10**17), 10**17), 300)],
    t.TIMESTAMP_NTZ: MOMENTS,
    SPAN: MOMENTS,
    DAYS: [0, 86_400_000_000, -3 * 86_400_000_000],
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
    *((name, t.DATE) for name in ("year", "quarter", "month", "day", "dayofweek", "weekday")),
    *((name, t.DATE, t.INT) for name in ("date_add", "date_sub")),
    ("-", t.DATE, DAYS),
    *((name, t.TIMESTAMP_NTZ, SPAN) for name in ("+", "-", "try_add")),
    *((name, t.TIMESTAMP) for name in ("unix_seconds", "unix_micros")),
    *((name, t.STRING, t.STRING) for name in ("startswith", "endswith", "contains", "coalesce")),
    ("length", t.STRING),
    ("substring", t.STRING, t.INT, t.INT),
    ("substring", t.BINARY, t.INT, t.INT),
]


def site(ansi, zone="UTC"):
    return CallSite(Settings({"spark.sql.ansi.enabled": str(ansi), "spark.sql.session.timeZone": zone}))


def outcome(compute, expression, arrays):
    try:
        return repr(internal_values(plain(compute(arrays), expression.data_type), expression.data_type))
    except PySparkException as failure:
        return failure.getCondition()


def assert_same(expression, inputs, values=None):
    assert is_compilable(expression)
    loop = OutputLoop(LoopBuilder(inputs), [expression])
    rows = list(itertools.product(*([*(values or VALUES[column.data_type]), None] for column in inputs)))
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


@pytest.mark.parametrize("zone", ["UTC", "+05:45", "Etc/GMT+8"])
def test_timestamps_in_a_fixed_zone(zone):
    kinds, where = (t.DATE, t.TIMESTAMP, t.TIMESTAMP_NTZ), site(True, zone)
    for source, target in itertools.product(kinds, kinds):
        column = Attribute("x", source, True, 0)
        assert_same(BUILT_IN.cast(column, target, where, False), [column])
        if source == t.DATE:
            for ansi, is_try in ((True, False), (True, True), (False, False)):
                cast = BUILT_IN.cast(column, target, site(ansi, zone), is_try)
                assert_same(cast, [column], [0, 106_751_991, -106_751_991])
                assert_same(cast, [column], [0, -106_751_992])
    for kind, name in itertools.product(kinds[1:], ("hour", "minute", "second")):
        column = Attribute("x", kind, True, 0)
        assert_same(BUILT_IN.resolve(name, [column], where), [column])
    column = Attribute("x", t.TIMESTAMP, True, 0)
    for unit in ("YYYY", "quarter", "month", "week", "day", "hour", "millisecond"):
        assert_same(BUILT_IN.resolve("date_trunc", [Literal(unit, t.STRING), column], where), [column])


def test_only_wall_clocks_are_compiled_in_a_zone_that_changes():
    where = site(True, "Europe/Paris")
    for kind in (t.TIMESTAMP, t.TIMESTAMP_NTZ):
        column = Attribute("x", kind, True, 0)
        for expression in (BUILT_IN.resolve("hour", [column], where), BUILT_IN.cast(column, t.DATE, where, False)):
            assert is_compilable(expression) == (kind == t.TIMESTAMP_NTZ)


def test_dates():
    column, other = (Attribute("x", t.DATE, True, place) for place in (0, 1))
    for unit in ("year", "quarter", "mm", "week"):
        assert_same(BUILT_IN.resolve("trunc", [column, Literal(unit, t.STRING)], site(True)), [column])
    assert_same(BUILT_IN.resolve("datediff", [column, other], site(True)), [column, other], VALUES[t.INT])


def test_strings_of_every_length():
    random = Random(0)
    texts = ["".join(random.choices("aaaab\0é日", k=size)) for size in (*range(12), *range(90))]
    texts += ["a" * size + end for size in range(0, 80, 3) for end in ("", "b", "b" + "a" * 8)]
    column, other = (Attribute("x", t.STRING, True, place) for place in (0, 1))
    for name in ("<", "contains"):
        assert_same(BUILT_IN.resolve(name, [column, other], site(True)), [column, other], texts)
    assert_same(BUILT_IN.resolve("length", [column], site(True)), [column], texts)
    for bounds in ((1, 2), (8, 7), (9, 8), (20, 30), (-12, 9)):
        arguments = [column, *(Literal(bound, t.INT) for bound in bounds)]
        assert_same(BUILT_IN.resolve("substring", arguments, site(True)), [column], texts)
    alike = ["".join(letters) for size in range(9) for letters in itertools.product("a\0", repeat=size)]
    alike += [f"abcdefgh{middle}abcdefgh" for middle in "xyz"]
    candidates = [*alike[:9:2], *alike[20::37], *alike[-2:]]
    assert_same(In(column, tuple(Literal(one, t.STRING) for one in candidates)), [column], alike)
