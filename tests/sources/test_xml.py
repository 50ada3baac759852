"""XML files."""

import datetime

import pytest

from sparksql.errors import PySparkException
from sparksql.sources.xml import source

SHELF = """<?xml version="1.0"?>
<shelf><!-- <r>not a row</r> -->
  <box><r id="1"><name> Zoë &amp; Bo </name><tag>a</tag><tag>b</tag><price unit="EUR">1.5</price></r></box>
  <r id="2"><name><![CDATA[<Cy>]]></name><tag>c</tag><price>2</price><zip>007</zip></r>
</shelf>"""
SHELF_ROWS = [(1, "Zoë & Bo", (1.5, "EUR"), ["a", "b"], None), (2, "<Cy>", (2.0, None), ["c"], "007")]


@pytest.fixture
def read(spark, tmp_path):
    def read(text, schema=None, rowTag="r", **options):
        (tmp_path / "rows.xml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return spark.read.load(str(tmp_path / "rows.xml"), "xml", schema, rowTag=rowTag, **options)

    return read


def rows(frame):
    return [tuple(row) for row in frame.collect()]


@pytest.mark.parametrize("chunk_bytes", [7, 1 << 20])
def test_rows_are_found_at_any_depth(read, monkeypatch, chunk_bytes):
    monkeypatch.setattr(source, "_CHUNK_BYTES", chunk_bytes)
    frame = read(SHELF)
    assert frame.schema.simpleString() == (
        "struct<_id:bigint,name:string,price:struct<_VALUE:double,_unit:string>,tag:array<string>,zip:string>"
    )
    assert rows(frame) == SHELF_ROWS


def test_encodings(read):
    assert rows(read(SHELF.replace("?>", ' encoding="ISO-8859-1"?>').encode("latin1"))) == SHELF_ROWS
    assert rows(read(SHELF.encode("utf-16"))) == SHELF_ROWS
    assert rows(read(SHELF.encode("cp1252"), encoding="windows-1252")) == SHELF_ROWS


def test_options(read):
    text = '<x><n:r n:k="1"><n:a>NA</n:a><b> 2 </b></n:r></x>'
    frame = read(text, ignoreNamespace=True, nullValue="NA", attributePrefix="@", ignoreSurroundingSpaces=False)
    assert [row.asDict() for row in frame.collect()] == [{"@k": 1, "a": None, "b": " 2 "}]
    assert rows(read(text, rowTag="n:r", excludeAttribute=True, inferSchema=False)) == [("2", "NA")]
    text = '<r><a>1</a><m k="5"><b>2</b></m><c><d>3</d></c></r>'
    assert rows(read(text, "a INT, m MAP<STRING, INT>, xs_any ARRAY<STRING>")) == [(1, {"_k": 5, "b": 2}, ["<d>3</d>"])]


def test_modes(read):
    text = "<x><r><a>x</a><b>1</b></r><r><a>2</a></r><r><a>3</b></r></x>"
    found = rows(read(text, "a INT, b INT, _corrupt_record STRING"))
    assert found == [(None, 1, "<r><a>x</a><b>1</b></r>"), (2, None, None), (None, None, text)]
    assert rows(read(text, "a INT", mode="DROPMALFORMED")) == [(2,)]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("<r><a>x</a></r>", {"schema": "a INT"}, "row 1 has 'x' for the INT column `a`"),
        ("<r><a>1</a><a>2</a></r>", {"schema": "a INT"}, "<a> more than once"),
        ("<x>\n<r><a>1</b></r></x>", {}, "line 2 is not XML"),
        ("<x><r><a>1</a></r>", {}, "line 1 is not XML"),
        ("<r>é</r>".encode("cp1252"), {}, "option encoding"),
        ("<r>1</r>", {"rowTag": None}, "XML_ROW_TAG_MISSING"),
        ("<r>1</r>", {"rowTag": "row"}, "XML_ROW_TAG_NOT_FOUND"),
        ("<r>1</r>", {"rowValidationXSDPath": "rows.xsd"}, "rowValidationXSDPath"),
        ('<!DOCTYPE r [<!ENTITY e "x">]><r>&e;</r>', {}, "declares entities"),
        ('<!DOCTYPE r [<!ENTITY e SYSTEM "absent.txt">]><r>&e;</r>', {}, "declares entities"),
        ("<r>" * 300 + "</r>" * 300, {}, "200 levels"),
    ],
    ids=range(11),
)
def test_errors_name_the_cause(read, text, options, message):
    with pytest.raises(PySparkException, match=message):
        read(text, **options).collect()


def test_strings(spark):
    frame = spark.createDataFrame([("<r><a>1</a></r>",), ("<r><b>x</b></r>",)], "text STRING")
    assert rows(spark.read.xml(frame)) == [(1, None), (None, "x")]


def test_writing(spark, tmp_path):
    frame = spark.sql("SELECT 1 _id, 'a<b' s, array(1, 2) n, map('_k', 'x', 'e', 'y') m")
    frame.write.options(rowTag="r", rootTag='all v="1"', indent=" ", declaration="").xml(str(tmp_path / "out"))
    lines = ['<all v="1">', ' <r id="1">', "  <s>a&lt;b</s>", "  <n>1</n>", "  <n>2</n>", '  <m k="x">', "   <e>y</e>"]
    (path,) = tmp_path.glob("out/part-*.xml")
    assert path.read_text().splitlines() == [*lines, "  </m>", " </r>", "</all>"]


def test_types_read_back(spark, tmp_path):
    schema = "a BIGINT, b DOUBLE, c BOOLEAN, d BINARY, e DATE, f TIMESTAMP, g ARRAY<STRUCT<_x: STRING, y: STRING>>"
    moment = datetime.datetime(2024, 2, 29, 1, 2, 3, 456789)
    frame = spark.createDataFrame([(1, 1e-9, True, b"\0\xff", moment.date(), moment, [('"\n"', "]]>&")])], schema)
    frame.write.xml(str(tmp_path / "out"), rowTag="r")
    assert spark.read.xml(str(tmp_path / "out"), "r", schema).collect() == frame.collect()
