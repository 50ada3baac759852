from decimal import Decimal

import pytest

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Literal
from sparksql.columnar.arrays import arrow_type
from sparksql.columnar.values import from_internal_values, internal_values, repeat

PAIR = t.StructType([t.StructField("a", t.TIMESTAMP), t.StructField("a", t.ArrayType(t.NULL))])
SAMPLES = [
    (t.NULL, None),
    (t.BOOLEAN, False),
    (t.BYTE, -128),
    (t.FLOAT, 0.5),
    (t.DecimalType(38, 2), Decimal("-" + "9" * 36 + ".99")),
    (t.STRING, "żółw"),
    (t.STRING, ""),
    (t.BINARY, b"\x00\xff"),
    (t.DATE, 2**31 - 1),
    (t.DayTimeIntervalType(), -(2**63)),
    (t.StructType(), ()),
    (t.MapType(t.NULL, t.NULL), ()),
    (t.ArrayType(PAIR), ((5, (None,)), None, (None, ()))),
    (t.MapType(t.STRING, t.MapType(t.INT, t.DATE)), (("k", ((1, 2),)), ("n", None))),
]


@pytest.mark.parametrize(("data_type", "value"), SAMPLES)
def test_values_survive_the_round_trip(data_type, value):
    array = from_internal_values([value, None, value], data_type)
    array.validate(full=True)
    assert array.type == arrow_type(data_type)
    assert internal_values(array.slice(1), data_type) == [None, value]
    assert internal_values(from_internal_values([], data_type), data_type) == []
    assert internal_values(repeat(Literal(value, data_type), 2), data_type) == [value, value]


def test_bytes_that_are_not_utf8_are_kept():
    texts = from_internal_values([b"a\x80"], t.BINARY).view(arrow_type(t.STRING))
    again = from_internal_values(internal_values(texts, t.STRING), t.STRING)
    assert again.view(arrow_type(t.BINARY)).to_pylist() == [b"a\x80"]
