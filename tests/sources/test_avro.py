import datetime
import json
import sys
from decimal import Decimal

import fastavro
import pytest

from sparksql.errors import PySparkException
from sparksql.sql import functions as F
from sparksql.sql.avro.functions import from_avro, to_avro

COLOUR = {"type": "enum", "name": "colour", "symbols": ["RED", "BLUE"]}


def record(name="r", **fields):
    listed = [{"name": own, **(kind if "default" in kind else {"type": kind})} for own, kind in fields.items()]
    return {"type": "record", "name": name, "fields": listed}


def write(path, schema, records, **options):
    with path.open("wb") as file:
        fastavro.writer(file, schema, records, **options)
    return str(path)


def load(spark, path, **options):
    return spark.read.format("avro").load(str(path), **options)


@pytest.mark.parametrize(
    ("kind", "values", "name", "expected"),
    [
        (["null", "int", "long"], [1, 1 << 40, None], "bigint", None),
        (
            ["string", "null", "int"],
            ["a", 1, None],
            "struct<member0:string,member1:int>",
            [("a", None), (None, 1), None],
        ),
        ("long", [0, -1, 63, 64, -65, -(1 << 63), (1 << 63) - 1], "bigint", None),
        (COLOUR, ["BLUE", "RED"], "string", None),
        ({"type": "fixed", "name": "two", "size": 2}, [b"ab"], "binary", None),
        (
            {"type": "bytes", "logicalType": "decimal", "precision": 38, "scale": 2},
            [Decimal(text) for text in ("-1.28", "1.28", "0.00", "-" + "9" * 36 + ".99")],
            "decimal(38,2)",
            None,
        ),
        (
            {"type": "long", "logicalType": "local-timestamp-millis"},
            [datetime.datetime(1960, 1, 2)],
            "timestamp_ntz",
            None,
        ),
        (
            {"type": "map", "values": {"type": "array", "items": "int"}},
            [{"é": [1]}, {}],
            "map<string,array<int>>",
            None,
        ),
        (
            record("pair", a=COLOUR, b="colour"),
            [{"a": "RED", "b": "BLUE"}],
            "struct<a:string,b:string>",
            [("RED", "BLUE")],
        ),
    ],
)
def test_types_go_both_ways_with_another_library(spark, tmp_path, kind, values, name, expected):
    schema, records = record(c=kind), [{"c": value} for value in values]
    frame = load(spark, write(tmp_path / "f.avro", schema, records))
    assert (frame.dtypes, [row.c for row in frame.collect()]) == ([("c", name)], expected or values)
    frame.write.format("avro").save(str(tmp_path / "t"), avroSchema=json.dumps(schema), compression="deflate")
    with next((tmp_path / "t").glob("*.deflate.avro")).open("rb") as file:
        assert list(fastavro.reader(file)) == records


@pytest.mark.parametrize("piece_bytes", [7, 64, 333])
def test_each_block_goes_to_one_piece(spark, tmp_path, piece_bytes):
    path = write(tmp_path / "f.avro", record(n="long"), [{"n": n} for n in range(100)], sync_interval=20)
    session = spark.newSession()
    session.conf.set("spark.sql.files.maxPartitionBytes", piece_bytes)
    assert load(session, path).toArrow()["n"].to_pylist() == list(range(100))


def test_a_later_schema(spark, tmp_path):
    path = write(tmp_path / "f.avro", record(n="int", old="string", gone="int"), [{"n": 1, "old": "a", "gone": 2}])
    later = record(
        n=["null", "double"],
        new={"type": "string", "aliases": ["old"], "default": ""},
        more={"type": {"type": "array", "items": COLOUR}, "default": ["BLUE"]},
    )
    assert load(spark, path, avroSchema=json.dumps(later)).collect() == [(1.0, "a", ["BLUE"])]
    assert load(spark, path, schema="OLD STRING, n LONG, x INT").collect() == [("a", 1, None)]
    with pytest.raises(PySparkException, match="no default"):
        load(spark, path, avroSchema=json.dumps(record(x="int"))).collect()
    with pytest.raises(PySparkException, match="holds itself"):
        load(spark, path, avroSchema=json.dumps(record(next=["null", "r"])))


@pytest.mark.parametrize(
    ("item", "kind", "message"),
    [
        ("1 AS `a b`", None, "INVALID_AVRO_SCHEMA"),
        ("map(1, 2) AS c", None, "UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE"),
        ("int(NULL) AS c", "int", "AVRO_CANNOT_WRITE_NULL_FIELD"),
        ("1L AS c", "int", "INVALID_AVRO_SCHEMA"),
        ("1 AS c, 2 AS d", "int", "no field for `d`"),
        ("'GREEN' AS c", COLOUR, "no symbol"),
    ],
)
def test_what_does_not_fit_is_not_written(spark, tmp_path, item, kind, message):
    with pytest.raises(PySparkException, match=message):
        spark.sql(f"SELECT {item}").write.save(
            str(tmp_path / "t"), "avro", avroSchema=kind and json.dumps(record(c=kind))
        )


def test_messages(spark):
    schema = json.dumps(record(n="long", c=COLOUR))
    frame = spark.sql("SELECT named_struct('n', 3L, 'c', 'BLUE') s").select(to_avro("s", schema).alias("m"))
    assert frame.select(F.hex("m"), from_avro("m", schema)).collect() == [("0602", (3, "BLUE"))]
    damaged = spark.sql("VALUES X'0600', X'06', X'0608', NULL")
    found = damaged.select(from_avro("col1", schema, {"mode": "PERMISSIVE"})).collect()
    assert [value for (value,) in found] == [(3, "RED"), (None, None), (None, None), None]
    with pytest.raises(PySparkException, match="MALFORMED_AVRO_MESSAGE"):
        damaged.select(from_avro("col1", schema)).collect()


def test_the_missing_package_is_named(spark, tmp_path, monkeypatch):
    spark.range(1).write.format("avro").save(str(tmp_path / "t"))
    monkeypatch.setitem(sys.modules, "fastavro", None)
    with pytest.raises(PySparkException, match=r"sparksql\[avro\]"):
        load(spark, tmp_path / "t").collect()


def test_a_value_that_does_not_fit_its_message_is_named(spark):
    with pytest.raises(PySparkException, match="`data` is of the type BIGINT, where the schema has INT"):
        spark.range(1).select(to_avro("id", '"int"'))
