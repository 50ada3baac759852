"""JSON files: inference, malformed records, the forms that people save, and writing."""

import datetime
import gzip
import json
from decimal import Decimal

import pytest

from sparksql.errors import PySparkException

MIXED = '{"a":1,"b":"x"}\n{"a":"one","b":"y"}\n{"a":3,\n\n[{"a":4},{"a":5}]\n7\n'


@pytest.fixture
def read(spark, tmp_path):
    def read(text, schema=None, name="rows.json", **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return spark.read.options(**options).json(str(tmp_path / name), schema)

    return read


@pytest.fixture
def setting(spark):
    keys = []
    yield lambda key, value: (keys.append(key), spark.conf.set(key, value))
    for key in keys:
        spark.conf.unset(key)


def rows(frame):
    return [tuple(row) for row in frame.collect()]


@pytest.mark.parametrize(
    ("text", "options", "fields"),
    [
        (
            '{"b":1,"a":[1,2.5]}\n{"b":1.5,"c":{"y":true}}\n{"c":{"x":""}}',
            {},
            "a:array<double>,b:double,c:struct<x:string,y:boolean>",
        ),
        (
            '{"a":null,"b":[],"c":{},"d":[[1],"x"],"e":""}\n{"e":1}',
            {},
            "a:string,b:array<string>,d:array<string>,e:bigint",
        ),
        ('{"a":null,"b":[],"c":1}', {"dropFieldIfAllNull": True}, "c:bigint"),
        ('{"a":12345678901234567890123}\n{"a":1}', {}, "a:decimal(23,0)"),
        ('{"a":9007199254740993,"b":9007199254740992}\n{"a":0.5,"b":0.5}', {}, "a:string,b:double"),
        ('{"a":0.125,"b":"1.5"}\n{"a":100.5}', {"prefersDecimal": True}, "a:decimal(6,3),b:decimal(2,1)"),
        ('{"a":1,"b":[true]}', {"primitivesAsString": True}, "a:string,b:array<string>"),
        ('{"a":"2024-01-31 12:00:00","b":"noon"}', {"inferTimestamp": True}, "a:timestamp,b:string"),
        ('{"a":1}\n{"b":1}', {"samplingRatio": 1e-9}, "a:bigint"),
        ('{"a":1}\n{', {"mode": "PERMISSIVE"}, "_corrupt_record:string,a:bigint"),
        ('{"a":1}\n{', {"columnNameOfCorruptRecord": "bad"}, "a:bigint,bad:string"),
        ('{"a":1}\n{', {"mode": "DROPMALFORMED"}, "a:bigint"),
    ],
)
def test_inference(read, text, options, fields):
    frame = read(text, **options)
    assert frame.schema.simpleString() == f"struct<{fields}>"
    assert len(frame.collect()[0]) == len(frame.columns)


def test_modes(read):
    sound = [(1, "x"), (4, None), (5, None)]
    assert rows(read(MIXED, "a INT, b STRING", mode="DROPMALFORMED")) == sound
    assert rows(read(MIXED, "a INT, b STRING", mode="PERMISSIVE"))[1:3] == [(None, "y"), (None, None)]
    frame = read(MIXED, "a INT, _corrupt_record STRING")
    corrupt = [None, '{"a":"one","b":"y"}', '{"a":3,', None, None, "7"]
    assert [text for _, text in rows(frame)] == corrupt == [text for (text,) in rows(frame.select("_corrupt_record"))]


def test_only_the_columns_and_rows_that_are_read_can_fail(read):
    frame = read('{"a":1,"s":{"x":1,"y":2}}\n{"a":"one","s":{"x":3}}', "a INT, s STRUCT<x: INT, y: INT>")
    assert rows(frame.select("s.x")) == [(1,), (3,)]
    assert frame.count() == 2
    assert rows(frame.select("a").limit(1)) == [(1,)]


@pytest.mark.parametrize(
    ("text", "schema", "message"),
    [
        (MIXED, "a INT", r'rows.json: line 2 has "one" for the column `a`, which is not a value of INT'),
        ('{"s":[{"n":1},{"n":200}]}', "s ARRAY<STRUCT<n: TINYINT>>", "line 1 has 200 for the column `s.n`"),
        ('{"a":"1,5"}', "a DECIMAL(5,1)", "column `a`"),
        ('{"a":1}\r\n\r\n{"é":1,,}', None, "line 3 is not JSON at column 8"),
        ('{"a":1}\n[7]', None, "line 2 has 7 where an object should be"),
        ('{\n  "a": 1\n}', None, "line 1 .* set the option multiLine"),
        ('[\n{"a": 1},\n{"a": 2}\n]', "a INT", "line 1 .* set the option multiLine"),
        ('{"a":1} // one', None, "allowComments"),
        ('{"a":[1,]}', None, "no comma after the last value"),
        ("{a:1}", None, "allowUnquotedFieldNames"),
        ('{"a":007}', None, "allowNumericLeadingZeros"),
        ('{"a":"C:\\x"}', None, "allowBackslashEscapingAnyCharacter"),
        ('{"a":"é"}'.encode("cp1252"), None, "option encoding"),
        ('{"a":1,"a":2}', None, "COLUMN_ALREADY_EXISTS"),
        ('{"s":{"a":1,"A":2}}', None, "COLUMN_ALREADY_EXISTS"),
        ('{"a":' + "[" * 1001, None, "more than 1,000 levels"),
        ('{"a":' + "[" * 201 + "]" * 201 + "}", None, "more than 200 levels"),
        ("{}", "a MAP<INT, INT>", "INVALID_JSON_SCHEMA_MAP_TYPE"),
        ("{}", "a INT, _corrupt_record INT", "INVALID_CORRUPT_RECORD_TYPE"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_errors_name_the_cause(read, text, schema, message):
    with pytest.raises(PySparkException, match=message):
        read(text, schema).collect()


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ('\ufeff{"a":"é"}\r\n\ufeff{"a":"b"}\r\n\r\n', {}),
        ('{"a":"é"}{"a":"b"}', {}),
        ('{"a":"é"},\n{"a":"b"},\n', {}),
        ('[{"a":"\\u00e9"},{"\\u0061":"b"}]', {}),
        ('{"a":"é"}|{"a":\n"b"}', {"lineSep": "|"}),
        ('{\n"a":"é"\n}\n{\n"a":"b"\n}\n', {"multiLine": True}),
        ('[{"a":"é"},\n{"a":"b"}]'.encode("utf-16"), {"multiLine": True}),
        ('{"a":"é"}\n{"a":"b"}'.encode("cp1252"), {"encoding": "windows-1252"}),
        (gzip.compress('{"a":"é"}\n{"a":"b"}'.encode(), mtime=0), {"name": "rows.json.gz"}),
    ],
    ids=range(9),
)
def test_forms_of_one_file(read, text, options):
    assert rows(read(text, **options)) == [("é",), ("b",)]


def test_spark_defaults(read, setting):
    setting("sparksql.read.sparkDefaults", "true")
    assert rows(read('{"a":1} {"a":2}\n{')) == [(None, 1), ("{", None)]
    assert rows(read('{"a":200}\n{"a":"x"}', "a TINYINT")) == [(-56,), (None,)]


def test_values_keep_their_text(read):
    text = '{"a":{"x": 1.50},"_corrupt_record":"mine"}\n{"a":1e400}\n{"a":"s"}'
    assert rows(read(text)) == [("mine", '{"x": 1.50}'), (None, "1e400"), (None, "s")]


def test_a_split_file_loses_and_repeats_nothing(read, setting):
    setting("spark.sql.files.maxPartitionBytes", "500")
    text = "".join(json.dumps({"n": n, **({"late": [n]} if n == 299 else {})}) + "\n" for n in range(300))
    assert rows(read(text)) == [(None, n) for n in range(299)] + [([299], 299)]
    with pytest.raises(PySparkException, match="line 301 "):
        read(text + "oops")


def test_variants(read):
    frame = read("{\"a\": 1.50}\n[1]\n{'b': null}", singleVariantColumn="v")
    assert rows(frame.selectExpr("to_json(v)")) == [('{"a":1.5}',), ("[1]",), ('{"b":null}',)]
    with pytest.raises(PySparkException, match="line 2 "):
        read("1\n{", singleVariantColumn="v").collect()


def test_strings(spark):
    frame = spark.createDataFrame([('{"a":1}',), (None,), ('[{"b":"x"},{"a":2}]',)], "text STRING")
    assert rows(spark.read.json(frame)) == [(1, None), (None, "x"), (2, None)]


def test_every_type_reads_back(spark, tmp_path):
    schema = (
        "a TINYINT, b BIGINT, c FLOAT, d DOUBLE, e DECIMAL(38,10), f BOOLEAN, g STRING, h BINARY, i DATE, j TIMESTAMP,"
        "k TIMESTAMP_NTZ, l INTERVAL DAY TO SECOND, m ARRAY<STRUCT<x: INT>>, n MAP<STRING, ARRAY<DOUBLE>>"
    )
    moment = datetime.datetime(1969, 12, 31, 23, 59, 59, 123456)
    row = (-128, -(2**63), 0.5, float("-inf"), Decimal("1e-10"), True, '"\\\n\0😀', b"\0\xff", moment.date(), moment)
    row += (moment, datetime.timedelta(1, 2, 3), [(1,), None, (None,)], {"": [1e300, None], "k": None})
    frame = spark.createDataFrame([row, (None,) * len(row)], schema).coalesce(1)
    frame.write.json(str(tmp_path / "out"), compression="gzip")
    assert spark.read.json(str(tmp_path / "out"), schema).collect() == frame.collect()


@pytest.mark.parametrize(
    ("options", "text"),
    [
        ({}, '{"s":"é","m":{"y":1,"x":2}}\n'),
        ({"ignoreNullFields": False, "lineSep": "|"}, '{"n":null,"s":"é","m":{"y":1,"x":2}}|'),
        ({"sortKeys": True, "writeNonAsciiCharacterAsCodePoint": True}, '{"m":{"x":2,"y":1},"s":"\\u00E9"}\n'),
        ({"pretty": True}, '{\n  "s" : "é",\n  "m" : {\n    "y" : 1,\n    "x" : 2\n  }\n}\n'),
    ],
)
def test_writing(spark, tmp_path, options, text):
    spark.sql("SELECT int(NULL) n, 'é' s, map('y', 1, 'x', 2) m").write.options(**options).json(str(tmp_path / "out"))
    assert [path.read_text("utf-8") for path in tmp_path.glob("out/part-*.json")] == [text]
