import collections
import datetime as dt
import time
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sparksql.errors import PySparkException
from sparksql.sql import Row
from sparksql.sql import functions as F
from sparksql.sql import types as T

LEAVES = [
    (T.BooleanType(), st.booleans()),
    (T.ByteType(), st.integers(-128, 127)),
    (T.LongType(), st.integers(-(2**63), 2**63 - 1)),
    (T.DoubleType(), st.floats(allow_nan=False)),
    (T.DecimalType(38, 9), st.integers(1 - 10**38, 10**38 - 1).map(lambda digits: Decimal(f"{digits}e-9"))),
    (T.StringType(), st.text(max_size=4)),
    (T.BinaryType(), st.binary(max_size=4)),
    (T.DateType(), st.dates()),
    (T.TimestampNTZType(), st.datetimes()),
    (T.DayTimeIntervalType(), st.timedeltas(dt.timedelta(-(10**8)), dt.timedelta(10**8))),
]


def containers(inner):
    def array(part):
        return T.ArrayType(part[0]), st.lists(st.none() | part[1], max_size=3)

    def mapping(part):
        return T.MapType(T.StringType(), part[0]), st.dictionaries(st.text(max_size=2), st.none() | part[1], max_size=2)

    def struct(parts):
        fields = [T.StructField(f"f{place}", kind) for place, (kind, _) in enumerate(parts)]
        return T.StructType(fields), st.tuples(*[st.none() | values for _, values in parts])

    return inner.map(array) | inner.map(mapping) | st.lists(inner, min_size=1, max_size=2).map(struct)


@settings(derandomize=True, max_examples=60, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.data())
def test_values_come_back_as_they_went_in(spark, data):
    kind, values = data.draw(st.recursive(st.sampled_from(LEAVES), containers, max_leaves=4))
    rows = data.draw(st.lists(st.tuples(st.none() | values), max_size=5))
    frame = spark.createDataFrame(rows, T.StructType().add("v", kind))
    assert frame.collect() == rows
    assert frame.tail(2) == rows[-2:]
    assert spark.createDataFrame(frame.toArrow(), frame.schema).collect() == rows


Point = collections.namedtuple("Point", "x y")


@pytest.mark.parametrize(
    ("data", "names", "schema", "first"),
    [
        ([(1, None), (None, "a")], None, "_1:bigint,_2:string", (1, None)),
        ([[1.5, True, b"x"]], ["a"], "a:double,_2:boolean,_3:binary", (1.5, True, b"x")),
        ([Row(b=1, a=[None, 2])], None, "b:bigint,a:array<bigint>", (1, [None, 2])),
        ([Point(1, Point(2, "s"))], None, "x:bigint,y:struct<x:bigint,y:string>", (1, (2, "s"))),
        (
            [{"z": 1, "k": {"a": 0.5}}, {"b": "new"}],
            None,
            "k:map<string,double>,z:bigint,b:string",
            ({"a": 0.5}, 1, None),
        ),
        ([(True,), ("a",), (2,)], None, "_1:string", ("true",)),
        ([(Decimal("1.5"), dt.date(2030, 1, 2))], None, "_1:decimal(38,18),_2:date", (1.5, dt.date(2030, 1, 2))),
    ],
)
def test_inferred_schemas(spark, data, names, schema, first):
    frame = spark.createDataFrame(iter(data), names)
    assert (frame.schema.simpleString(), frame.collect()[0]) == (f"struct<{schema}>", first)


def test_given_schemas(spark):
    assert spark.createDataFrame([{"b": 2, "extra": 0}], "a int, b: string").collect() == [Row(a=None, b="2")]
    assert spark.createDataFrame([Decimal("1.555"), Decimal("NaN")], "decimal(3,2)").collect() == [
        Row(value=Decimal("1.56")),
        Row(value=None),
    ]


@pytest.mark.parametrize(
    ("data", "schema", "condition"),
    [
        ([], None, "CANNOT_INFER_EMPTY_SCHEMA"),
        ([1, 2], None, "CANNOT_INFER_SCHEMA_FOR_TYPE"),
        ([(None,)], None, "CANNOT_DETERMINE_TYPE"),
        ([(1,), (1.5,)], None, "CANNOT_MERGE_TYPE"),
        ([({1},)], None, "CANNOT_INFER_TYPE_FOR_FIELD"),
        ([(1,)], "a double", "FIELD_DATA_TYPE_UNACCEPTABLE_WITH_NAME"),
        ([([True],)], "a array<int>", "FIELD_DATA_TYPE_UNACCEPTABLE_WITH_NAME"),
        ([(128,)], "a tinyint", "VALUE_OUT_OF_BOUNDS"),
        ([(None,)], "a int NOT NULL", "FIELD_NOT_NULLABLE_WITH_NAME"),
        ([({None: 1},)], "a map<int,int>", "FIELD_NOT_NULLABLE_WITH_NAME"),
        ([(1, 2), (3,)], "a int, b int", "FIELD_STRUCT_LENGTH_MISMATCH"),
    ],
)
def test_bad_rows_are_refused(spark, data, schema, condition):
    with pytest.raises(PySparkException) as caught:
        spark.createDataFrame(data, schema)
    assert caught.value.getCondition() == condition


def test_an_integer_too_large_is_refused_rather_than_lost(spark):
    with pytest.raises(ValueError, match="VALUE_OUT_OF_BOUNDS"):
        spark.createDataFrame([(2**70,)])


def test_literals_get_sparks_types(spark):
    values = [1, 2**31, Decimal("1.50"), Decimal("1E+3"), Decimal("0.001"), np.int8(1), np.array([0.5]), [1, None]]
    kinds = [kind for _, kind in spark.range(1).select(*map(F.lit, values)).dtypes]
    assert " ".join(kinds) == "int bigint decimal(3,2) decimal(4,0) decimal(3,3) tinyint array<double> array<int>"


def test_python_times_are_on_the_machines_clock(spark, monkeypatch):
    try:
        monkeypatch.setenv("TZ", "America/New_York")
        time.tzset()
        moments = [dt.datetime(2022, 11, 6, 1, 30, 0, 5, fold=fold) for fold in (0, 1)]
        frame = spark.createDataFrame(moments, "timestamp")
        found = frame.select("value", frame.value.cast("string")).collect()
    finally:
        monkeypatch.undo()
        time.tzset()
    assert [(moment, moment.fold, text) for moment, text in found] == [
        (moments[0], 0, "2022-11-06 05:30:00.000005"),
        (moments[1], 1, "2022-11-06 06:30:00.000005"),
    ]


def test_timestamps_at_the_ends_of_pythons_calendar(spark):
    moments = [dt.datetime(1, 1, 3, 5, 0, 0, 1), dt.datetime(9999, 12, 29, 23, 59, 59, 999999)]
    assert [row.value for row in spark.createDataFrame(moments, "timestamp").collect()] == moments


def test_dates_that_python_lacks_raise(spark):
    with pytest.raises(ValueError):
        spark.sql("SELECT CAST('+10000-01-01' AS DATE)").collect()


def test_pandas_both_ways_on_the_sessions_clock(spark):
    spark.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
    source = pd.DataFrame(
        {"x": [1.5, np.nan], "s": pd.Categorical(["a", None]), "t": pd.to_datetime(["2030-01-01", None])}
    )
    frame = spark.createDataFrame(source)
    assert frame.dtypes == [("x", "double"), ("s", "string"), ("t", "timestamp")]
    assert frame.select("x", "s", frame.t.cast("bigint")).collect() == [(1.5, "a", 1893423600), (None, None, None)]
    back = frame.select("x", "t", "x").toPandas()
    assert (list(back.columns), back["t"][0], back.isna().sum().sum()) == (["x", "t", "x"], source["t"][0], 3)


def test_a_frame_does_not_follow_later_changes_to_its_source(spark):
    source, numbers = pd.DataFrame({"n": [1, 2]}), np.array([1, 2])
    frames = [spark.createDataFrame(source), spark.createDataFrame(numbers)]
    source.loc[0, "n"] = numbers[0] = 9
    assert [frame.collect() for frame in frames] == [[(1,), (2,)]] * 2


def test_pandas_objects_follow_a_given_schema(spark):
    source = pd.DataFrame({"a": [{"k": 1}, None], "b": [1.0, np.nan], "c": [{"y": 2, "x": 1}, None]})
    frame = spark.createDataFrame(source, "m map<string,int>, n int, s struct<x:int,y:int>")
    assert frame.collect() == [({"k": 1}, 1, (1, 2)), (None, None, None)]


def test_arrow_tables(spark):
    table = pa.table({"n": pa.chunked_array([[1], [2]], pa.int16()), "s": pa.array(["a", None], pa.large_string())})
    frame = spark.createDataFrame(table, ["first"])
    assert frame.dtypes == [("first", "smallint"), ("s", "string")]
    assert frame.toArrow().to_pydict() == {"first": [1, 2], "s": ["a", None]}


def test_columns_of_another_shape_are_converted_as_rows_are(spark):
    table = pa.table({"s": [{"y": 1, "x": 2}], "text": [1.0], "xs": [[None, 1]]})
    frame = spark.createDataFrame(table, "s struct<x:int,y:int>, text string, xs array<int>")
    assert frame.first() == ((2, 1), "1.0", [None, 1])
    assert spark.createDataFrame(pd.DataFrame({"day": []}), "day date").collect() == []
    with pytest.raises(ValueError, match="FIELD_NOT_NULLABLE"):
        spark.createDataFrame(table.select(["xs"]), T.StructType().add("xs", T.ArrayType(T.LongType(), False)))


def test_half_a_surrogate_pair_becomes_the_replacement_character(spark):
    assert spark.createDataFrame(["a\ud800", None], "string").collect() == [("a\ufffd",), (None,)]
