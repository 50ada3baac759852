import csv
import io
import json
import sys

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len

import sparksql.client
from sparksql.catalyst.parser import parse_schema
from sparksql.cli.encoding import LineEncoder
from sparksql.cli.stream import stream_batches
from sparksql.columnar.arrays import arrow_type
from sparksql.errors import ArithmeticException
from sparksql.settings import Settings

KINDS = """SELECT 1.50 AS a, double('NaN') AS a, 1e20 AS a_2, true AS t, NULL AS n, '' AS e, X'4142' AS b,
    TIMESTAMP'2020-01-01 00:00:00.5Z' AS ts, map(1, array(2, NULL)) AS m, named_struct('x', 'a"b') AS s"""
TEXTS = st.text(st.sampled_from('a",\\\r\n\t\0\x1b\x7f\x9bé日😀 '), max_size=4)


@pytest.fixture
def show(run):
    def output(format, sql, *flags):
        status, text, message = run("sql", "--format", format, *flags, "-e", sql)
        assert status == 0 and (sys.stdout.isatty() or message == "")
        return text

    return output


@pytest.fixture
def terminal(monkeypatch, capsys):
    monkeypatch.setattr(type(sys.stdout), "isatty", lambda stream: stream is sys.stdout, raising=False)
    monkeypatch.setenv("TERM", "unknown")  # no colors
    monkeypatch.setenv("COLUMNS", "60")
    monkeypatch.setenv("LINES", "24")


def test_csv(show):
    assert show("csv", KINDS, "--conf", "spark.sql.session.timeZone=+02:00").splitlines() == [
        "a,a,a_2,t,n,e,b,ts,m,s",
        r'1.50,NaN,1.0E20,true,,"",QUI=,2020-01-01 02:00:00.5,"{""1"":[2,null]}","{""x"":""a\""b""}"',
    ]


def test_json_keeps_columns_of_the_same_name(show):
    assert show("json", KINDS) == (
        '{"a":1.50,"a_3":"NaN","a_2":1.0E20,"t":true,"n":null,"e":"","b":"QUI=","ts":"2020-01-01 00:00:00.5",'
        '"m":{"1":[2,null]},"s":{"x":"a\\"b"}}\n'
    )


def test_json_of_long_binary_and_of_broken_text(show):
    row = json.loads(show("json", "SELECT binary(repeat('abc', 40)) AS b, string(X'FF41') AS s"))
    assert row == {"b": "YWJj" * 40, "s": "\ufffdA"}


def test_markdown_keeps_data_as_text(show):
    assert show("markdown", r"SELECT 1 AS `a|b`, '<b>*x* _y_ a_b\n[z]' AS c").splitlines() == [
        r"| a\|b | c |",
        "| ---: | --- |",
        r"| 1 | \<b\>\*x\* \_y\_ a_b<br>\[z\] |",
        "",
    ]


def test_vertical(show):
    lines = show("vertical", r"SELECT id, 'a\nb' AS text FROM range(2)").splitlines()
    assert [line.strip("-") for line in lines[3:]] == ["[ row 2 ]", "id   | 1", r"text | a\nb"]


@pytest.mark.parametrize(("format", "text"), [("csv", "a\n"), ("json", ""), ("table", "+---+\n|a  |\n+---+\n+---+\n")])
def test_no_rows(show, format, text):
    assert show(format, "SELECT 1 AS a WHERE false") == text


@pytest.mark.parametrize(("rows", "grids"), [(20_000, 2), (20_001, 3)])
def test_a_long_table_is_several_grids(show, rows, grids):
    cells = [line.strip("| ") for line in show("table", f"FROM range(0, {rows}, 1, 7) SELECT id").splitlines()]
    assert cells.count("id") == grids and [int(cell) for cell in cells if cell.isdigit()] == list(range(rows))


def test_max_rows_limits_the_query(show):
    assert show("csv", "SELECT * FROM range(1000000000000000)", "--max-rows", 2) == "id\n0\n1\n"


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(
        st.fixed_dictionaries(
            {
                "s": st.none() | TEXTS,
                "l": st.none() | st.lists(st.none() | st.fixed_dictionaries({'"': st.none() | TEXTS}), max_size=3),
                "m": st.none() | st.dictionaries(TEXTS, st.none() | st.floats(-1e300, 1e300), max_size=2),
            }
        ),
        min_size=2,
        max_size=5,
    )
)
def test_json_and_csv_read_back(rows):
    schema = parse_schema('s STRING, l ARRAY<STRUCT<`"`: STRING>>, m MAP<STRING, DOUBLE>')
    batch = pa.RecordBatch.from_pylist(rows, pa.schema([(f.name, arrow_type(f.dataType)) for f in schema])).slice(1)
    encoder = LineEncoder(schema, Settings())
    lines = str(encoder.json(batch), "utf-8")
    assert list(map(json.loads, lines.splitlines())) == rows[1:]
    assert not set(lines) & set("\x1b\x7f\x9b")
    fields = csv.reader(io.StringIO(str(encoder.csv(batch), "utf-8"), newline=""))
    read = [(text, json.loads(items or "null"), json.loads(entries or "null")) for text, items, entries in fields]
    assert read == [(row["s"] or "", row["l"], row["m"]) for row in rows[1:]]


@pytest.mark.parametrize("format", ["table", "vertical", "csv", "json", "markdown"])
def test_a_terminal_gets_no_control_codes(show, terminal, format):
    text = show(format, "SELECT '\x1b]0;x\x07\x9b\r' AS `\x1b[2J`")
    assert not set(text) & set("\x1b\x07\x9b\r") and "2J" in text


def test_a_drawn_table_reads_no_markup(show, terminal):
    assert "│ [red]a[/] :smile: │" in show("table", "SELECT '[red]a[/] :smile:' AS `[b]`")


def test_a_drawn_table_cuts_text_but_not_numbers(show, terminal):
    lines = show("table", "SELECT repeat('日', 99) AS a, 12345678901234567890123456789.5 AS n").splitlines()
    assert {cell_len(line) for line in lines} == {60}
    assert "… │ 12345678901234567890123456789.5 │" in lines[-2]


def test_a_drawn_table_leaves_out_middle_columns_and_late_rows(show, terminal):
    columns = ", ".join(f"id AS c{number}" for number in range(40))
    lines = show("table", f"SELECT {columns} FROM range(1000000000000000)").splitlines()
    assert lines[1].replace("│", " ").split() == ["c0", "c1", "c2", "…", "c37", "c38", "c39"]
    assert len(lines) == 105 and max(map(cell_len, lines)) <= 60


def test_a_terminal_is_told_what_was_left_out_even_when_silent(run, terminal):
    assert run("sql", "-S", "-e", "SELECT 1")[2] == ""
    message = run("sql", "-S", "-e", "SELECT repeat('a', 99) FROM range(101)")[2]
    assert "The first 100 rows" in message and "Cut to fit" in message


def test_a_client_can_limit_a_query(spark):
    with sparksql.connect(spark) as connection:
        assert connection.cursor().execute("FROM range(1000000000000000) SELECT id", max_rows=1).fetchall() == [(0,)]
        with pytest.raises(sparksql.client.ProgrammingError, match="max_rows"):
            connection.cursor().execute("SELECT 1", max_rows=-1)


def test_a_stream_keeps_the_order_of_many_partitions(spark):
    frame = spark.sql("SELECT id FROM range(0, 3000, 1, 60) WHERE id % 200 < 120")
    found = pa.Table.from_batches(list(stream_batches(frame._query(), "")))
    assert found.column(0).to_pylist() == [number for number in range(3000) if number % 200 < 120]


def test_a_stream_raises_a_late_error(spark):
    with pytest.raises(ArithmeticException, match="DIVIDE_BY_ZERO"):
        list(stream_batches(spark.sql("SELECT 1 / (id - 2999) FROM range(0, 3000, 1, 60)")._query(), ""))


def test_closing_a_stream_ends_its_job(spark):
    runtime = spark._application.runtime
    batches = stream_batches(spark.range(10**15)._query(), "")
    assert next(batches).column(0)[1].as_py() == 1
    [job] = runtime._scheduler.active_jobs
    batches.close()
    assert job.finished.wait(60) and job.outcome == "cancelled"
