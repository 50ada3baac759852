import json
import pickle

import pytest

from sparksql.sql import Row
from sparksql.sql import types as T

SCHEMA = (
    T.StructType()
    .add("id", "long", nullable=False)
    .add("unit price", T.DecimalType(7, 2), metadata={"currency": "EUR"})
    .add(T.StructField("tags", T.MapType(T.StringType(), T.ArrayType(T.DayTimeIntervalType(1, 2), False))))
    .add("box", T.StructType().add("a.b", T.TimestampNTZType(), False))
)


def test_json_gives_the_same_type_back():
    assert T.StructType.fromJson(json.loads(SCHEMA.json())) == SCHEMA


def test_ddl():
    assert SCHEMA.toDDL() == (
        "id BIGINT NOT NULL,`unit price` DECIMAL(7,2),tags MAP<STRING, ARRAY<INTERVAL HOUR TO MINUTE>>,"
        "box STRUCT<`a.b`: TIMESTAMP_NTZ NOT NULL>"
    )
    assert T.DataType.fromDDL(SCHEMA.toDDL()).simpleString() == SCHEMA.simpleString()
    assert T.DataType.fromDDL("array<int>") == T.ArrayType(T.IntegerType())


def test_to_nullable_reaches_every_level():
    assert "false" not in SCHEMA.toNullable().treeString()


def test_changing_a_schema_changes_no_frame(spark):
    schema = T.StructType().add("s", T.StructType().add("a", "int"))
    frame = spark.createDataFrame([((1,),)], schema)
    schema["s"].dataType.add("b", "int")
    frame.schema["s"].dataType.add("c", "int")
    assert frame.select("s").dtypes == [("s", "struct<a:int>")]


def test_row_by_name_and_position():
    row = Row("name", "box")("tern", [Row(w=2)])
    assert (row.name, row["name"], row[0], "box" in row, "tern" in row) == ("tern", "tern", "tern", True, False)
    assert row.asDict(recursive=True) == {"name": "tern", "box": [{"w": 2}]}
    assert repr(pickle.loads(pickle.dumps(row))) == "Row(name='tern', box=[Row(w=2)])"
    assert not hasattr(row, "absent")
    with pytest.raises(ValueError):
        row["absent"]
    with pytest.raises(RuntimeError):
        row.name = "gull"


def test_renaming_one_collected_row_leaves_the_others(spark):
    first, second = spark.range(2).collect()
    first.__fields__ = ["other"]
    assert (type(first), first.other, second.id) == (Row, 0, 1)
