import datetime
from decimal import Decimal

import pyarrow as pa
import pytest

from sparksql.catalyst import types as t
from sparksql.columnar.arrays import arrow_type, plain
from sparksql.columnar.types import conform, spark_type
from sparksql.columnar.values import internal_values
from sparksql.errors import PySparkException


@pytest.mark.parametrize(
    ("form", "values", "name", "expected"),
    [
        (pa.uint8(), [255], "smallint", [255]),
        (pa.uint64(), [2**64 - 1], "decimal(20,0)", [Decimal(2**64 - 1)]),
        (pa.float16(), [1.5], "float", [1.5]),
        (pa.string_view(), ["é" * 20], "string", ["é" * 20]),
        (pa.binary(2), [b"ab"], "binary", [b"ab"]),
        (pa.decimal32(5, 2), [Decimal("-1.25")], "decimal(5,2)", [Decimal("-1.25")]),
        (pa.date64(), [datetime.date(1969, 12, 31)], "date", [-1]),
        (pa.timestamp("ns"), [-1, 1999], "timestamp_ntz", [-1, 1]),
        (pa.timestamp("s", "Asia/Tokyo"), [1], "timestamp", [1_000_000]),
        (pa.duration("ms"), [1], "interval day to second", [1000]),
        (pa.dictionary(pa.uint8(), pa.large_string()), ["a", "b", "a"], "string", ["a", "b", "a"]),
        (pa.dictionary(pa.int8(), pa.int64()), [7, 7], "bigint", [7, 7]),
        (pa.run_end_encoded(pa.int32(), pa.int8()), [1, 1], "tinyint", [1, 1]),
        (pa.large_list(pa.uint8()), [[1, None], []], "array<smallint>", [(1, None), ()]),
        (pa.list_(pa.int8(), 2), [[1, 2]], "array<tinyint>", [(1, 2)]),
        (pa.list_view(pa.string_view()), [["a"]], "array<string>", [("a",)]),
        (pa.map_(pa.large_string(), pa.uint8()), [[("a", 1)]], "map<string,smallint>", [(("a", 1),)]),
        (pa.struct([("a", pa.timestamp("ns"))]), [{"a": -1}], "struct<a:timestamp_ntz>", [(-1,)]),
    ],
    ids=str,
)
def test_foreign_arrays_keep_their_values(form, values, name, expected):
    data_type = spark_type(form)
    assert data_type.simpleString() == name
    sliced = pa.array([values[0], None, *values], form).slice(1)
    for foreign, times in ((sliced, 1), (pa.chunked_array([sliced] * 2), 2), (pa.chunked_array([], form), 0)):
        result = plain(conform(foreign, data_type), data_type)
        result.validate(full=True)
        assert result.type == arrow_type(data_type)
        assert internal_values(result, data_type) == [None, *expected] * times


def test_no_dictionary_entry_is_null():
    result = conform(pa.array(["a", None]).dictionary_encode(null_encoding="encode"), t.STRING)
    assert (result.to_pylist(), result.null_count) == (["a", None], 1)


def test_an_integer_is_a_value_and_not_an_unscaled_decimal():
    assert internal_values(conform(pa.array([5]), t.DecimalType(5, 2)), t.DecimalType(5, 2)) == [Decimal("5.00")]


@pytest.mark.parametrize(("values", "target"), [([300], t.BYTE), ([1.5], t.INT), ([1], t.ArrayType(t.INT))])
def test_values_that_do_not_fit_raise(values, target):
    with pytest.raises(PySparkException, match="CANNOT_CONVERT_ARROW_DATA"):
        conform(pa.array(values), target)


def test_a_type_that_spark_lacks_is_named():
    with pytest.raises(PySparkException, match=r"UNSUPPORTED_ARROWTYPE.*month_day_nano"):
        spark_type(pa.list_(pa.month_day_nano_interval()))
