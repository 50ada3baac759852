import math
import struct
from decimal import ROUND_HALF_UP, Context, Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Mode
from sparksql.columnar.values import from_internal_values, internal_values
from sparksql.functions.families.casts import cast_array

QUICK = settings(derandomize=True, max_examples=30, deadline=None)
ZONE = "America/Los_Angeles"


def cast(values, source, target, mode=Mode.TRY):
    sliced = from_internal_values([None, *values], source).slice(1)
    result = cast_array(sliced, source, target, mode, ZONE)
    result.validate(full=True)
    return internal_values(result, target)


def lists(values):
    return st.lists(st.none() | values, min_size=6, max_size=12)


def joined(*choices):
    return st.tuples(*[st.sampled_from(c) if isinstance(c, list) else c for c in choices]).map("".join)


DIGITS = st.integers(0, 21).flatmap(lambda size: st.text("0159", min_size=size, max_size=size))
NUMBERS = joined(
    ["", "", "-", "+", " "], DIGITS, ["", "."], st.just("") | DIGITS, ["", "", "", "e3", "E+17", "e-40", "d"]
)
MOMENTS = joined(
    ["2024", "2023", "0000", "1883", "9999"],
    ["-02-28", "-02-29", "-03-10", "-11-03", "-04-31", "-12-31", "-1-2"],
    ["", " 01:30:00", "T02:30:59", " 23:59:59.999999", " 00:00:00.1234567", " 24:00:00"],
    ["", "", "Z", "-03:30", " PST", " "],
)


@pytest.mark.parametrize(
    ("target", "texts"),
    [(kind, NUMBERS) for kind in (t.SHORT, t.LONG, t.FLOAT, t.DOUBLE, t.DecimalType(6, 2), t.DecimalType(38, 25))]
    + [(kind, MOMENTS) for kind in (t.DATE, t.TIMESTAMP, t.TIMESTAMP_NTZ)],
)
@QUICK
@given(data=st.data(), mode=st.sampled_from([Mode.TRY, Mode.LEGACY]))
def test_a_batch_reads_like_each_value_alone(target, texts, data, mode):
    values = data.draw(lists(texts))
    assert cast(values, t.STRING, target, mode) == [cast([value], t.STRING, target, mode)[0] for value in values]


@pytest.mark.parametrize(
    ("data_type", "values"),
    [
        (t.DOUBLE, st.floats(allow_nan=False)),
        (t.FLOAT, st.floats(allow_nan=False, width=32)),
        (t.DATE, st.integers(-(2**31), 2**31 - 1) | st.integers(-800_000, 3_000_000)),
        (t.TIMESTAMP_NTZ, st.integers(-(2**63), 2**63 - 1) | st.integers(0, 2**51)),
        (t.DayTimeIntervalType(), st.integers(-(2**63), 2**63 - 1)),
        (t.YearMonthIntervalType(), st.integers(-(2**31), 2**31 - 1)),
        (t.DecimalType(20, 12), st.decimals(-1, 1, places=12)),
    ],
)
@QUICK
@given(data=st.data())
def test_text_reads_back_as_the_value(data_type, values, data):
    originals = data.draw(lists(values))
    assert cast(cast(originals, data_type, t.STRING), t.STRING, data_type) == originals


def test_doubles_print_as_in_java():
    texts = "1.0 -0.0 0.001 9.99E-4 9999999.0 1.0E7 -1.2345678901E10 1.0E-300 4.9E-324 NaN -Infinity"
    assert cast([float(text) for text in texts.split()], t.DOUBLE, t.STRING) == texts.split()


@QUICK
@given(lists(st.decimals(-(10**25), 10**25, places=4) | st.decimals(-1000, 1000, places=4)))
def test_a_decimal_becomes_the_nearest_double(values):
    assert cast(values, t.DecimalType(30, 4), t.DOUBLE) == [None if v is None else float(v) for v in values]


@QUICK
@given(lists(st.floats(-1e15, 1e15) | st.integers(-9999, 9999).map(lambda n: n / 1000)))
def test_a_double_rounds_as_it_prints(values):
    half_up = Context(prec=50, rounding=ROUND_HALF_UP)
    expected = [None if v is None else half_up.quantize(Decimal(repr(v)), Decimal("0.01")) for v in values]
    assert cast(values, t.DOUBLE, t.DecimalType(20, 2)) == expected


def test_a_float_is_rounded_once():
    (next_after_one,) = struct.unpack("f", struct.pack("I", 0x3F800001))
    assert cast(["1.00000005960464477539062500000001"], t.STRING, t.FLOAT) == [next_after_one]


def test_doubles_saturate_with_ansi_mode_off():
    values = [math.nan, math.inf, -1e30, -2.9]
    assert cast(values, t.DOUBLE, t.LONG, Mode.LEGACY) == [0, 2**63 - 1, -(2**63), -2]
    assert cast(values, t.DOUBLE, t.LONG) == [None, None, None, -2]


def test_nested_values_keep_their_nulls():
    source = t.MapType(t.STRING, t.ArrayType(t.StructType([t.StructField("a", t.STRING)])))
    target = t.MapType(t.INT, t.ArrayType(t.StructType([t.StructField("b", t.LONG)])))
    values = [(("1", (("2",), None, (None,))), ("3", None)), None, ()]
    assert cast(values, source, target, Mode.ANSI) == [((1, ((2,), None, (None,))), (3, None)), None, ()]
    assert cast(values, source, t.STRING) == ["{1 -> [{2}, null, {null}], 3 -> null}", None, "{}"]
