import datetime
import json

import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sparksql.errors import PySparkException
from sparksql.sql import Row
from sparksql.sql import functions as F
from sparksql.sql import types as T

LCASE = T.StringType("UTF8_LCASE")
SCHEMA = T.StructType().add("s", LCASE).add("n", T.LongType())


@pytest.fixture
def words(spark):
    return spark.createDataFrame([("Ab", 1), ("aB", 2), ("c", 3), (None, 4)], SCHEMA)


def numbers(frame):
    return sorted(row.n for row in frame.collect())


def test_a_stored_schema_notes_collations_beside_plain_strings():
    schema = T.DataType.fromDDL(
        "m MAP<STRING, ARRAY<STRING COLLATE utf8_lcase>>, s STRUCT<f: STRING COLLATE UTF8_LCASE>"
    )
    first, second = schema.jsonValue()["fields"]
    assert first["metadata"] == {"__COLLATIONS": {"m.value.element": "spark.UTF8_LCASE"}}
    assert second["type"]["fields"][0]["metadata"] == {"__COLLATIONS": {"f": "spark.UTF8_LCASE"}}
    assert "collate" not in schema.json()
    assert T.StructType.fromJson(json.loads(schema.json())) == schema
    assert (repr(LCASE), T.StringType("UTF8_BINARY")) == ("StringType('UTF8_LCASE')", T.StringType())


def test_parquet_keeps_the_collation_and_skips_no_match(spark, words, tmp_path):
    words.write.parquet(path := str(tmp_path / "words"))
    assert pq.read_table(path).schema.field("s").type == "string"
    read = spark.read.parquet(path)
    assert read.schema == SCHEMA
    assert numbers(read.where("s = 'AB'")) == numbers(read.where(read.s.startswith("a"))) == [1, 2]
    assert numbers(read.where("s < 'C' AND s IN ('ab', 'C')")) == [1, 2]


@pytest.mark.parametrize("format", ["csv", "json", "orc", "avro", "xml"])
def test_other_formats_take_the_collation_of_a_given_schema(spark, words, tmp_path, format):
    words.write.format(format).option("rowTag", "r").save(path := str(tmp_path / "words"))
    assert numbers(spark.read.format(format).option("rowTag", "r").schema(SCHEMA).load(path).where("s = 'AB'")) == [
        1,
        2,
    ]


def test_partition_folders_are_read_by_the_collation_but_not_written(spark, words, tmp_path):
    with pytest.raises(PySparkException, match="INVALID_PARTITION_COLUMN_DATA_TYPE"):
        words.write.partitionBy("s").parquet(path := str(tmp_path / "words"))
    words.select(F.collate("s", "UTF8_BINARY").alias("s"), "n").where("n > 1").write.partitionBy("s").parquet(path)
    assert numbers(spark.read.schema(SCHEMA).parquet(path).where("s = 'AB'")) == [2]


def test_dataframe_methods_follow_the_collation(words):
    assert words.dropDuplicates(["s"]).count() == words.groupBy("s").count().count() == 3
    assert words.join(words.select(F.upper("s").alias("s")), "s").count() == 5
    assert numbers(words.where(words.s.isin("AB"))) == [1, 2]
    assert numbers(words.fillna("C").where("s = 'c'")) == [3, 4]
    assert numbers(words.replace("AB", "z").where("s = 'Z'")) == [1, 2]
    placed = words.repartition(7, "s").where("n < 3").select(F.spark_partition_id())
    assert placed.distinct().count() == 1
    assert sorted(map(sum, words.dropna().groupBy().pivot("s").sum("n").collect())) == [6]
    assert words.select(F.collation("s")).first()[0] == "SYSTEM.BUILTIN.UTF8_LCASE"


def test_a_declared_result_type_brings_its_collation(spark):
    texts = spark.createDataFrame([("a",), ("A",)], ["s"])
    assert texts.select(F.from_csv("s", "f STRING COLLATE UTF8_LCASE")).distinct().count() == 1
    assert texts.select(F.udf(lambda text: text, LCASE)("s")).distinct().count() == 1
    assert spark.tvf.collations().count() == 4


def test_cached_rows_are_not_skipped_by_their_bytes(words):
    try:
        assert numbers(words.cache().where("s = 'ab'")) == [1, 2]
    finally:
        words.unpersist()


def test_a_database_hands_down_its_collation(spark):
    spark.sql("CREATE DATABASE folding DEFAULT COLLATION UTF8_LCASE")
    try:
        spark.sql("CREATE TABLE folding.t (s STRING, b STRING COLLATE UTF8_BINARY) USING parquet")
        spark.sql("CREATE VIEW folding.v AS SELECT 'a' AS s")
        spark.sql("ALTER DATABASE folding DEFAULT COLLATION UTF8_BINARY")
        spark.sql("CREATE TABLE folding.u (s STRING) USING parquet")
        assert [f.dataType for name in "tvu" for f in spark.table(f"folding.{name}").schema] == [
            LCASE,
            T.StringType(),
        ] * 2
        assert "DEFAULT COLLATION UTF8_LCASE" in spark.sql("SHOW CREATE TABLE folding.v").first()[0]
    finally:
        spark.sql("DROP DATABASE folding CASCADE")


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT 'a' COLLATE UNICODE_CI = 'A'", "ICU collation UNICODE_CI"),
        ("SELECT upper(CAST('a' AS STRING COLLATE SR_CYRL_AI_CI))", "ICU collation sr_Cyrl_CI_AI"),
        ("SELECT * FROM VALUES ('a' COLLATE de), ('B' COLLATE de) ORDER BY 1", "ICU collation de"),
        ("SELECT map('a' COLLATE de, 1, 'A', 2)", "ICU collation de"),
        ("SELECT 'a' COLLATE UTF8_UCASE", "COLLATION_INVALID_NAME"),
        ("SELECT DISTINCT l || b FROM VALUES ('a' COLLATE UTF8_LCASE, 'b') t(l, b)", "INDETERMINATE_COLLATION"),
    ],
)
def test_refusals_name_their_cause(spark, query, message):
    with pytest.raises(PySparkException, match=message):
        spark.sql(query).collect()


def test_groups_for_python_cannot_have_collated_keys(words):
    with pytest.raises(PySparkException, match="collated strings as the keys"):
        words.groupBy("s").applyInArrow(lambda table: table, SCHEMA).collect()


def folded(text):
    return "".join("\u03c3" if character == "\u03c2" else character.lower() for character in text)


def spans(text, needle):
    """Where whole characters of the text fold to the needle."""
    ends = range(len(text) + 1)
    return [(start, end) for start in ends for end in ends if start < end and folded(text[start:end]) == folded(needle)]


LETTERS = "aAiI\u0130\u0307\u03a3\u03c2\u212ak."
PAIRS = st.tuples(st.text(LETTERS, max_size=6), st.text(LETTERS, min_size=1, max_size=2))


@settings(derandomize=True, max_examples=8, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(PAIRS, min_size=30, max_size=30))
def test_searches_match_whole_characters(spark, pairs):
    frame = spark.createDataFrame(pairs, "t STRING COLLATE UTF8_LCASE, n STRING COLLATE UTF8_LCASE")
    calls = (
        "t = n",
        "contains(t, n)",
        "endswith(t, n)",
        "instr(t, n)",
        "split_part(t, n, 1)",
        "substring_index(t, n, -1)",
    )
    for (text, needle), row in zip(pairs, frame.selectExpr(*calls).collect()):
        found = spans(text, needle)
        first, last = (found[0][0], found[-1][1]) if found else (len(text), 0)
        tests = folded(text) == folded(needle), bool(found), bool(found) and last == len(text)
        assert tuple(row) == (*tests, first + 1 if found else 0, text[:first], text[last:])


def test_values_convert_to_and_from_their_internal_form():
    kind = T.DataType.fromDDL("d DATE, m MAP<STRING, ARRAY<TIMESTAMP_NTZ>>, n INT")
    row = Row(d=datetime.date(1970, 1, 3), m={"k": [datetime.datetime(1970, 1, 1, 0, 0, 1), None]}, n=None)
    assert kind.toInternal(row) == kind.toInternal(row.asDict()) == (2, {"k": [1_000_000, None]}, None)
    assert kind.fromInternal(kind.toInternal(row)).asDict() == row.asDict()
    assert [field.needConversion() for field in kind] == [True, True, False]


def test_nested_fields_keep_their_metadata(spark):
    schema = T.StructType().add("s", T.StructType().add("f", T.LongType(), metadata={"unit": "m"}))
    frame = spark.createDataFrame([((1,),)], schema)
    assert frame.schema == schema
    assert frame.union(spark.sql("SELECT named_struct('f', 2L)")).select("s.f").collect() == [(1,), (2,)]
