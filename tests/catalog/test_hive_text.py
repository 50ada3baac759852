"""Hive's text SerDes. Where Hive's own reading is asked for, the values are those that Spark gave."""

import datetime
import gzip
from decimal import Decimal

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sparksql.catalyst import types as t
from sparksql.columnar.values import from_internal_values, internal_values
from sparksql.errors import PySparkException
from sparksql.settings import Settings
from sparksql.sources.hive.delimited import DelimitedBlock, delimited_lines
from sparksql.sources.hive.properties import Properties
from sparksql.sources.options import Options
from sparksql.sources.text.blocks import Block

COMMAS = "ROW FORMAT DELIMITED FIELDS TERMINATED BY ','"
NESTED = rf"{COMMAS} ESCAPED BY '\\' COLLECTION ITEMS TERMINATED BY '|' MAP KEYS TERMINATED BY ':'"
AS_HIVE = " TBLPROPERTIES (mode = 'PERMISSIVE')"
OPEN_CSV = "ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.OpenCSVSerde'"
JSON = "ROW FORMAT SERDE 'org.apache.hive.hcatalog.data.JsonSerDe'"


def regex(pattern):
    serde = "org.apache.hadoop.hive.serde2.RegexSerDe"
    return f"ROW FORMAT SERDE '{serde}' WITH SERDEPROPERTIES ('input.regex' = r'{pattern}')"


@pytest.fixture
def read(spark, tmp_path):
    def rows(columns, clauses, data, name="data", query="TABLE t"):
        (tmp_path / name).write_bytes(data)
        spark.sql(f"CREATE OR REPLACE TABLE t ({columns}) {clauses} LOCATION '{tmp_path}/{name}'")
        return spark.sql(query).collect()

    return rows


@pytest.fixture
def written(spark, tmp_path):
    def text(clauses, query):
        spark.sql(f"INSERT OVERWRITE LOCAL DIRECTORY '{tmp_path}/out' {clauses} {query}")
        return b"".join(path.read_bytes() for path in (tmp_path / "out").glob("part-*"))

    return text


def test_nested_values_are_read_as_hive_reads_them(read):
    data = (
        b"1|2,a:1|b:2,1|x,z\n,,,\n\n\\N,\\N,\\N,\\N\n"
        b"1||\\N|,a|b:|a:3|\\N:4|:5|c:1:2|,1|x|y,a\\,b\\\\c\\nd\\re\\\\N,extra\n1,a:1,1\n1,a:1,1,end\\\n"
    )
    assert read("a ARRAY<INT>, m MAP<STRING, INT>, s STRUCT<x: INT, y: STRING>, z STRING", NESTED + AS_HIVE, data) == [
        ([1, 2], {"a": 1, "b": 2}, (1, "x"), "z"),
        ([], {}, (None, None), ""),
        ([], None, None, None),
        (None, None, None, None),
        ([1, None, None, None], {"": 5, "a": None, "b": None, "c": None}, (1, "x"), "a,b\\c\nd\re\\N"),
        ([1], {"a": 1}, (1, None), None),
        ([1], {"a": 1}, (1, None), "end\\"),
    ]


@pytest.mark.parametrize(
    ("data_type", "values"),
    {
        "TINYINT": {"+1": 1, " 1": None, "1.9": 1, "1.": 1, ".5": 0, "1e2": None, "300": None, "": None},
        "DOUBLE": {" 1": 1.0, "1d": 1.0, "Infinity": float("inf"), "0x1": None},
        "DECIMAL(4, 1)": {"1e2": Decimal(100), " 1": None, "1,000": None, "2020": None},
        "BOOLEAN": {"TRUE": True, "t": None, "1": None},
        "DATE": {"2020-1-2": datetime.date(2020, 1, 2), "2020": None, "2020-01-02 03:04:05": None},
        "BINARY": {"YWJj": b"abc", "YWI": b"ab", "a b!": b"a b!", "t": b"t", "+1": b"\xfb", "": b""},
    }.items(),
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_odd_values_are_read_as_hive_reads_them(read, data_type, values):
    data = "".join(f"{text}\n" for text in values).encode()
    assert read(f"v {data_type}", "STORED AS TEXTFILE" + AS_HIVE, data) == list(zip(values.values()))


@pytest.mark.parametrize(
    ("columns", "clauses", "line", "problem"),
    [
        ("a INT, b INT", COMMAS, b"1,1.5", "has '1.5' in the column `b`"),
        ("a INT, b INT", COMMAS, b"1,2,3", "has more than the 2 fields of the table"),
        ("a INT, b ARRAY<STRUCT<c: INT>>", NESTED, b"1,2|x", "has 'x' in the column `b.c`"),
        ("a INT, b MAP<INT, INT>", NESTED, b"1,2:1|2:2", "has a NULL or repeated key in `b`"),
        ("a STRING, b STRING", OPEN_CSV, b'1,"x', "opens a quote"),
        ("a STRING, b STRING", OPEN_CSV, b"1,2,3", "has more than the 2 fields"),
        ("a INT, b INT", regex(r"(\d),(\d)"), b"1,2 ", "does not match"),
    ],
)
def test_what_hive_would_lose_is_an_error_that_names_the_line(read, columns, clauses, line, problem):
    with pytest.raises(PySparkException, match=f"data: line 3 {problem}"):
        read(columns, f"{clauses} TBLPROPERTIES ('skip.header.line.count' = 1)", b"head\n1,2\n" + line)


@pytest.mark.parametrize("mode", ["", AS_HIVE], ids=["strict", "permissive"])
def test_large_blocks_are_read_like_small_ones(read, monkeypatch, mode):
    lines = ['1,1.25,2020-01-02,"a', "\\N,\\N,\\N,\\N", "", ",,,", "+2.0,1e1,2020-1-2", "NULL,1.255,-,b,", "-3,-0.5"]
    given = "a INT, b DECIMAL(4, 2), c DATE, d STRING", COMMAS + mode, "\n".join(lines).encode()
    small = read(*given)
    monkeypatch.setattr("sparksql.functions.families.csv.tokens.LEAST_COMPILED_BYTES", 0)
    assert read(*given) == small and len(small) == len(lines)


def test_what_loses_nothing_is_no_error(read):
    data = "\ufeff1.0,é,,\r\nNULL,\\N\r\n3".encode()
    assert read("a INT, b STRING", COMMAS, gzip.compress(data), "data.gz") == [(1, "é"), (None, None), (3, None)]
    latin = "TBLPROPERTIES ('serialization.encoding' = 'latin1', 'serialization.last.column.takes.rest' = true)"
    clauses = f"ROW FORMAT DELIMITED FIELDS TERMINATED BY '44' NULL DEFINED AS '' {latin}"
    assert read("a STRING, b STRING", clauses, b",\xe9,x\n") == [(None, "é,x")]


@pytest.mark.parametrize(("header", "footer"), [(1, 0), (3, 2), (0, 700), (700, 0)])
def test_headers_and_footers_are_skipped_in_files_of_many_blocks(spark, read, monkeypatch, header, footer):
    monkeypatch.setattr("sparksql.sources.text.base.BLOCK_BYTES", 16)
    spark.conf.set("spark.sql.files.maxPartitionBytes", "64")
    clauses = (
        f"STORED AS TEXTFILE TBLPROPERTIES ('skip.header.line.count' = {header}, 'skip.footer.line.count' = {footer})"
    )
    rows = read("a INT", clauses, b"".join(b"%d\n" % number for number in range(40)))
    assert rows == list(zip(range(header, 40 - footer)))


@pytest.mark.parametrize("clauses", [COMMAS, OPEN_CSV, JSON])
def test_written_files_have_the_lines_that_readers_skip(spark, clauses):
    skips = "TBLPROPERTIES ('skip.header.line.count' = 2, 'skip.footer.line.count' = 1)"
    spark.sql(f"CREATE TABLE t {clauses} {skips} AS SELECT 'x' AS a, 'y' AS b")
    assert spark.table("t").collect() == [("x", "y")]
    assert spark.table("t").count() == 1


@pytest.mark.parametrize("format", ["TEXTFILE", "PARQUET"])
def test_an_overwrite_keeps_the_partitions_that_get_no_rows(spark, format):
    spark.sql(f"CREATE TABLE t (a INT) PARTITIONED BY (p INT, q INT) STORED AS {format}")
    spark.sql("INSERT INTO t VALUES (0, 1, 1), (0, 1, 2), (0, 2, 1)")
    spark.sql("INSERT OVERWRITE t VALUES (5, 1, 1)")
    spark.sql("INSERT OVERWRITE t PARTITION (p = 1, q) VALUES (6, 3)")
    assert sorted(spark.table("t").collect()) == [(0, 1, 2), (0, 2, 1), (5, 1, 1), (6, 1, 3)]


def test_written_text_is_hives(written):
    simple = "1.0E10d a, 1.5f b, 1.50 c, true d, X'616200' e, timestamp_ntz'2020-01-02 03:04:05.12' f"
    nested = (
        "array(array(1, NULL), array()) g, map('a', array(1, 2), 'b', NULL) h, struct(1, map(1, 2)) i, NULL j, '' k"
    )
    assert written("", f"SELECT {simple}, {nested}") == (
        b"1.0E10\x011.5\x011.50\x01true\x01YWIA\x012020-01-02 03:04:05.12\x01"
        b"1\x03\\N\x02\x01a\x031\x042\x02b\x03\\N\x011\x021\x042\x01\\N\x01\n"
    )
    assert written(NESTED, r"SELECT 'a,b\\c|' a, '\\N' b, array('x\ny|') c") == b"a\\,b\\\\c|,\\\\N,x\\ny\\|\n"
    assert written("USING hive OPTIONS (fieldDelim ';')", "VALUES (1, 2)") == b"1;2\n"
    assert written(OPEN_CSV, r"""VALUES (' "\\', 1, NULL)""") == b'" \\"\\\\","1",""\n'
    assert written(JSON, "SELECT map(1, 2) AS m, int(NULL) AS n") == b'{"m":{"1":2},"n":null}\n'


@pytest.mark.parametrize("value", ["'a,b'", r"'a\nb'", r"'\\N'", "array('')", "array(NULL)", r"map('\003', 1)"])
def test_a_value_that_would_not_read_back_is_not_written(spark, value):
    with pytest.raises(PySparkException, match="`v` would not read back"):
        spark.sql(f"CREATE TABLE t {COMMAS} AS SELECT {value} AS v")
    assert not spark.catalog.tableExists("t")


def test_timestamps_do_not_follow_the_sessions_zone(spark):
    spark.sql("CREATE TABLE t STORED AS TEXTFILE TBLPROPERTIES (timeZone = 'Europe/Oslo') AS SELECT timestamp(0) AS at")
    spark.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
    assert spark.sql("SELECT bigint(at) FROM t").collect() == [(0,)]
    with pytest.raises(PySparkException, match="an hour that Europe/Oslo repeats"):
        spark.sql("INSERT INTO t VALUES (timestamp'2024-10-27 01:30:00Z')")


def test_open_csv_gives_strings(read):
    data = b'a,1,b\n"a,""b""","2","c\\"d"\n,,\n"","",""\n\nx\n'
    empty, missing = ("", "", ""), (None, None, None)
    wanted = [("a", "1", "b"), ('a,"b"', "2", 'c"d'), empty, empty, missing, ("x", None, None)]
    assert read("a STRING, b INT, c STRING", OPEN_CSV, data) == wanted
    own = r""" WITH SERDEPROPERTIES (separatorChar = '\t', quoteChar = "'")"""
    assert read("a STRING, b STRING", OPEN_CSV + own, b"'a\tb'\tC:\\temp\n") == [("a\tb", "C:\\temp")]


def test_json_names_ignore_case(read):
    data = b'{"userID": 1, "M": {"1": {"Ab": {"Key": 2}}}, "at": "2020-01-02 03:04:05"}\n{"other": 0}\n'
    columns = "UserId INT, m MAP<INT, STRUCT<aB: MAP<STRING, INT>>>, at TIMESTAMP_NTZ"
    wanted = [(1, {1: ({"Key": 2},)}, datetime.datetime(2020, 1, 2, 3, 4, 5)), (None, None, None)]
    assert read(columns, JSON, data) == read(columns, "STORED AS JSONFILE", data) == wanted


@pytest.mark.parametrize(
    "pattern", [r"(\w*) (\S+)(?: (.*))?", r"(\w*) (?=\S)(\S+)(?: (.*))?", r"(\w*) (\S+)(?: (.+)| )?"]
)
def test_groups_of_a_pattern_are_columns(spark, read, pattern):
    columns, data = "a STRING, b INT, c STRING", b"a 1 x y\n 2\nnone\nb x y\n"
    wanted = [("a", 1, "x y"), ("", 2, None), (None, None, None), ("b", None, "y")]
    assert read(columns, regex(pattern) + AS_HIVE, data) == wanted
    assert spark.sql("SELECT c, a FROM t").collect() == [(c, a) for a, _, c in wanted]
    assert spark.table("t").count() == 4


@pytest.mark.parametrize(
    ("clauses", "statement", "problem"),
    [
        (regex("(.*)"), "INSERT INTO t VALUES (1)", "RegexSerDe, which only reads"),
        (regex("(.)(.)"), "TABLE t", "one group for each column"),
        ("STORED AS SEQUENCEFILE", "TABLE t", "format SEQUENCEFILE"),
        ("ROW FORMAT SERDE 'my.Serde'", "TABLE t", "format my.Serde"),
        ("STORED AS ORC TBLPROPERTIES (transactional = true)", "TABLE t", "transactional"),
        ("ROW FORMAT DELIMITED FIELDS TERMINATED BY 'þ'", "TABLE t", "must be an ASCII character"),
    ],
)
def test_refusals(spark, tmp_path, clauses, statement, problem):
    (tmp_path / "data").write_text("1\n")
    spark.sql(f"CREATE TABLE t (a INT) {clauses} LOCATION '{tmp_path}'")
    with pytest.raises(PySparkException, match=problem):
        spark.sql(statement).collect()


TEXTS = st.none() | st.text("a,|:\\nN\n\r\4é", max_size=4)
ENTRIES = st.dictionaries(TEXTS.filter(bool), st.none() | st.tuples(TEXTS, TEXTS), max_size=2)
ROWS = st.tuples(
    TEXTS, st.none() | st.lists(TEXTS, max_size=3).filter(lambda items: items not in ([""], [None])), ENTRIES
)


@settings(derandomize=True, max_examples=60, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(ROWS, min_size=1, max_size=4))
def test_escaped_text_reads_back(rows):
    schema = t.DataType.fromDDL("a STRING, b ARRAY<STRING>, c MAP<STRING, STRUCT<x: STRING, y: STRING>>")
    marks = {"field.delim": ",", "colelction.delim": "|", "mapkey.delim": ":", "escape.delim": "\\"}
    properties, rows = Properties(Options(marks, Settings())), [(a, b, list(c.items())) for a, b, c in rows]
    columns = [from_internal_values(values, field.dataType) for values, field in zip(zip(*rows), schema)]
    data = "\n".join(delimited_lines(columns, schema, properties).to_pylist()).encode()
    found = DelimitedBlock(Block(data, "file", None, True, int), properties).columns(schema, schema.names)
    for field, before, after in zip(schema, columns, found):
        assert internal_values(after, field.dataType) == internal_values(before, field.dataType)
