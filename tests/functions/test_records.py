"""JSON, CSV and XML: the fast ways agree with the slow ones, and text from outside cannot do harm."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparksql.catalyst import types as t
from sparksql.columnar.values import from_internal_values, internal_values
from sparksql.errors import PySparkException
from sparksql.functions.families.csv.parsing import parsed_csv
from sparksql.functions.families.csv.writing import csv_text
from sparksql.functions.families.json.conversions import json_text, parsed_json
from sparksql.functions.families.json.paths import get_json_object
from sparksql.functions.families.records.options import FormatOptions
from sparksql.sql import functions as F

quick = settings(derandomize=True, deadline=None, max_examples=120, database=None)
DEFAULTS = FormatOptions((), "UTC")
RECORD = t.DataType.fromDDL("a STRING, b ARRAY<INT>, c STRUCT<a: DOUBLE, b: BOOLEAN>, d ARRAY<DATE>")
texts = st.text("a \"\\,#\n\0é😀'{}", max_size=5)
numbers = st.sampled_from(["0", "-0", "7", "2147483648", "1.0", "1e2", "1e400", "NaN", "Inf", "-Infinity", "01"])
atoms = numbers | texts.map(json.dumps) | st.sampled_from(["null", "true", '"2024-02-29"', '"\\ud83d"', '"\\udc00"'])


def array_of(values):
    return st.lists(values, max_size=3).map(lambda items: f"[{','.join(items)}]")


def object_of(**members):
    pairs = st.one_of([values.map(f'"{key}":'.__add__) for key, values in members.items()])
    return st.lists(pairs, max_size=3).map(lambda items: f"{{{','.join(items)}}}")


documents = object_of(a=atoms, b=array_of(atoms), c=object_of(a=atoms, b=atoms), d=array_of(atoms), e=atoms)
documents |= st.sampled_from(["{}{}", '{"b":[{}', "{}]}", "{} x}", '{"a":"}'])


def run(function, data_type, values, /, *args, **options):
    return internal_values(function.kernel(from_internal_values(values, t.STRING), *args, **options), data_type)


def write(function, rows, source, options):
    return function.kernel(from_internal_values(rows, source), source=source, options=options).to_pylist()


@quick
@given(st.lists(documents, min_size=1, max_size=4))
def test_a_batch_of_json_reads_as_its_rows_do(rows):
    def read(batch):
        found = [run(parsed_json, RECORD, batch, options=DEFAULTS, data_type=RECORD)]
        found += [run(get_json_object, t.STRING, batch, path) for path in ("$.a", "$.c.b", "$.b[0]", "$.d[1]")]
        return list(map(repr, zip(*found)))

    assert read(rows) == [read([row])[0] for row in rows]


@quick
@given(st.lists(st.tuples(st.none() | texts, st.lists(st.none() | st.floats(allow_nan=False), max_size=2).map(tuple))))
def test_json_reads_back(rows):
    record = t.DataType.fromDDL("a STRING, b ARRAY<DOUBLE>")
    written = write(json_text, rows, source=record, options=DEFAULTS)
    assert run(parsed_json, record, written, options=DEFAULTS, data_type=record) == rows


@quick
@given(st.lists(st.tuples(*[st.none() | texts.map("a{}a".format)] * 2), min_size=1), st.sampled_from('\\"'))
def test_csv_reads_back(rows, escape):
    record, options = t.DataType.fromDDL("a STRING, b STRING"), FormatOptions((("escape", escape),), "UTC")
    written = write(csv_text, rows, source=record, options=options)
    assert run(parsed_csv, record, written, options=options, data_type=record) == rows


def test_dataframe_forms_take_types_and_dicts(spark):
    frame = spark.createDataFrame([("{a: 1}", "xax", "x")], "doc STRING, s STRING, cut STRING")
    parsed = F.from_json("doc", t.StructType([t.StructField("a", t.INT)]), {"allowUnquotedFieldNames": True})
    trims = [trim("s", "cut") for trim in (F.trim, F.ltrim, F.rtrim)]
    assert tuple(frame.select(F.to_json(parsed, {}), *trims).first()) == ('{"a":1}', "a", "ax", "xa")


@pytest.mark.parametrize(
    "call",
    [
        "schema_of_json(repeat('[', 300) || repeat(']', 300))",
        "xpath_string(repeat('<a>', 100000), 'a')",
        "xpath_string('<a/>', repeat('(', 100))",
        """xpath_string('<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', 'a')""",
        """xpath_string('<!DOCTYPE a [<!ENTITY b SYSTEM "absent.txt">]><a>&b;</a>', 'a')""",
        """xpath_string('<!DOCTYPE a SYSTEM "absent.dtd"><a>&b;</a>', 'a')""",
        "from_json('{}', 'a DECIMAL', map('locale', 'de'))",
    ],
)
def test_refusals(spark, call):
    with pytest.raises(PySparkException, match="NOT_SUPPORTED_BY_SPARKSQL"):
        spark.sql(f"SELECT {call}").collect()


def test_the_deepest_json_is_read(spark):
    document = "[" * 200 + "]" * 200
    row = spark.sql(f"SELECT get_json_object('{document}', '$'), length(schema_of_json('{document}'))").first()
    assert tuple(row) == (document, len("ARRAY<>") * 200 + len("STRING"))


@pytest.mark.parametrize(
    ("xml", "path", "condition"),
    [("<a>", "a", "MALFORMED_XML"), ("<a/>", "a[", "INVALID_XPATH"), ("<a/>", "count(a)", "INVALID_XPATH")],
)
def test_bad_xml_and_paths(spark, xml, path, condition):
    with pytest.raises(PySparkException, match=condition):
        spark.sql(f"SELECT xpath('{xml}', '{path}')").collect()
