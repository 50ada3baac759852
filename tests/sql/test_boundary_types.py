"""Times, variants, user-defined types and Arrow streams on their way from Python and back."""

import datetime
from dataclasses import dataclass
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest

from sparksql.errors import PySparkException
from sparksql.sql import functions as F
from sparksql.sql import types as T
from sparksql.sql.conversion import from_python


class PointType(T.UserDefinedType):
    @classmethod
    def sqlType(cls):
        return T.ArrayType(T.DoubleType(), False)

    def serialize(self, obj):
        return [obj.x, obj.y]

    def deserialize(self, datum):
        return Point(*datum)


@dataclass
class Point:
    x: float
    y: float
    __UDT__ = PointType()


def test_a_user_defined_type_passes_through_operators(spark):
    rows = [(1, Point(2.0, 1.0)), (2, None), (3, Point(1.0, 5.0)), (4, Point(2.0, 1.0))]
    frame = spark.createDataFrame(rows, ["id", "at"])
    assert frame.schema["at"].dataType == PointType()
    assert T.StructType.fromJson(frame.schema.jsonValue()) == frame.schema
    assert frame.groupBy("at").count().sort("at").collect() == [(None, 1), (Point(1.0, 5.0), 1), (Point(2.0, 1.0), 2)]
    assert frame.join(spark.range(3, 4), "id").select(F.array("at")).collect() == [([Point(1.0, 5.0)],)]
    assert frame.select(F.col("at").cast("string")).first() == ("[2.0, 1.0]",)
    assert spark.createDataFrame(frame.toPandas()).collect() == rows
    with pytest.raises(TypeError):
        spark.createDataFrame([([1.0, 2.0],)], T.StructType([T.StructField("at", PointType())]))


def test_a_stored_schema_imports_nothing():
    stored = {"name": "a", "type": {"type": "udt", "pyClass": "this.Type", "sqlType": "double"}}
    with pytest.raises(PySparkException, match="must be imported first"):
        T.StructField.fromJson(stored)


def test_times_and_variants_survive_each_form(spark):
    at, variant = datetime.time(1, 2, 3, 4), T.VariantVal.parseJson('{"b": 1.50, "a": ["é"]}')
    frame = spark.createDataFrame([(at, variant), (None, None)])
    for copy in (frame, spark.createDataFrame(frame.toArrow()), spark.createDataFrame(frame.toPandas())):
        first, second = copy.collect()
        assert copy.dtypes == [("_1", "time(6)"), ("_2", "variant")] and second == (None, None)
        assert (first[0], first[1].toPython()) == (at, {"a": ["é"], "b": Decimal("1.50")})
    assert str(variant) == '{"a":["\\u00e9"],"b":1.50}'


def test_show_prints_the_opaque_types(spark, capsys):
    spark.sql("""SELECT parse_json('"a"') AS v, array(make_interval(1)) AS i, TIME '1:2' AS t""").show()
    assert '|"a"|[1 years]|01:02:00|' in capsys.readouterr().out


def test_char_and_varchar_are_strings_in_a_query(spark):
    assert T.DataType.fromDDL("array<varchar(3)>") == T.ArrayType(T.VarcharType(3))
    assert spark.range(1).select(F.col("id").cast(T.CharType(3))).collect() == [("0",)]


def test_anything_with_an_arrow_stream_is_read(spark):
    table = pa.table({"a": [1, None], "b": ["x", "y"]})
    assert spark.createDataFrame(table.to_reader(), ["c"]).collect() == [(1, "x"), (None, "y")]
    assert spark.createDataFrame(table.schema.empty_table().to_reader()).dtypes == [("a", "bigint"), ("b", "string")]
    assert spark.createDataFrame(table["a"]).dtypes == [("value", "bigint")]


def test_inference_follows_the_settings(spark):
    spark.conf.set("spark.sql.pyspark.inferNestedDictAsStruct.enabled", "true")
    spark.conf.set("spark.sql.timestampType", "TIMESTAMP_NTZ")
    frame = spark.createDataFrame([({"b": 1, "a": "x"}, datetime.datetime(2024, 3, 9))])
    assert frame.dtypes == [("_1", "struct<b:bigint,a:string>"), ("_2", "timestamp_ntz")]


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("int", [1, -(2**31)]),
        ("float", [0.1, 1e30, float("-inf")]),
        ("string", ["é", "\ud800"]),
        ("binary", [b"", b"\xff"]),
        ("date", [datetime.date.min, datetime.date.max]),
        ("timestamp", [datetime.datetime(1969, 12, 31, 1, 2, 3, 4)]),
        ("timestamp_ntz", [datetime.datetime.fromisoformat("2024-03-09 01:00+05:00")]),
        ("time", [datetime.time(23, 59, 59, 999_999)]),
        ("interval day to second", [datetime.timedelta(-1, 5, 7)]),
        ("decimal(4, 2)", [Decimal("-0.5"), Decimal("99.99"), Decimal(0)]),
        ("decimal(4, 2)", [Decimal("1.005")]),
        ("decimal(4, 2)", [Decimal("1E+1"), Decimal("NaN")]),
    ],
)
def test_long_lists_convert_as_short_ones_do(monkeypatch, kind, values):
    arguments = [*values, None], T.DataType.fromDDL(kind), True, "a"
    expected = from_python.to_column(*arguments)
    monkeypatch.setattr(from_python, "_MANY_VALUES", 1)
    assert from_python.to_column(*arguments).equals(expected)


@pytest.mark.parametrize("texts", ["0", "0.05", "-0.5 0", "12.5 -100 0.001", "0.00", "1E+3 1.5"])
def test_decimals_in_pandas_get_the_type_that_arrow_infers(spark, texts):
    values = [*map(Decimal, texts.split()), None]
    frame = spark.createDataFrame(pd.DataFrame({"a": values}))
    assert frame.toArrow()["a"].type == pa.array(values).type
    assert frame.toPandas()["a"].tolist() == values
