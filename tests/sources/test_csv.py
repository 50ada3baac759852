import csv
import datetime
import io
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparksql.catalyst import types as t
from sparksql.errors import PySparkException
from sparksql.functions.families.csv import tokens
from sparksql.functions.families.csv.inference import Guess, Guesser
from sparksql.functions.families.csv.values import read_columns
from sparksql.settings import Settings
from sparksql.sources.csv import chunks
from sparksql.sources.csv.options import ReadOptions
from sparksql.sources.options import Options
from sparksql.sources.text.blocks import TextLayout
from sparksql.storage.files import InputFile

EXAMPLES = settings(derandomize=True, max_examples=100, deadline=None, database=None)
WITH_CORRUPT = "a INT, b INT, _corrupt_record STRING"


@pytest.fixture
def read(spark, tmp_path):
    def read(text, schema=None, **options):
        (tmp_path / "data.csv").write_bytes(text.encode())
        return spark.read.options(**options).csv(str(tmp_path / "data.csv"), schema)

    return read


def rows(frame):
    return [tuple(row) for row in frame.collect()]


def options_of(**given):
    return ReadOptions.of(Options(given, Settings({"spark.sql.session.timeZone": "Europe/Paris"})))


def read_in_pieces(path, piece, block, **given):
    options, found = options_of(**given), []
    with InputFile(str(path)) as file:
        for start in range(0, file.version.size, piece):
            for chunk in chunks.piece_chunks(
                file, start, start + piece, options.syntax(str(path)), TextLayout(), 0, block
            ):
                columns = read_columns(chunk.records, dict.fromkeys(range(2), t.STRING), options.values)
                found += zip(*[column.to_pylist() for column, _ in columns.values()])
    return [[value or "" for value in row] for row in found]


def tables(alphabet):
    return st.lists(st.lists(st.text(alphabet, max_size=6), min_size=2, max_size=2), min_size=1, max_size=14)


@EXAMPLES
@given(tables('ab,"\n\ré'), st.sampled_from(["\n", "\r\n"]), st.integers(20, 200), st.integers(8, 200), st.booleans())
def test_rfc_files_read_rightly_however_they_are_cut(tmp_path_factory, table, end, piece, block, quotes_all):
    path, lines = tmp_path_factory.getbasetemp() / "rfc.csv", []
    for row in table:
        csv.writer(text := io.StringIO(), quoting=csv.QUOTE_ALL if quotes_all else csv.QUOTE_MINIMAL).writerow(row)
        lines.append(text.getvalue().removesuffix("\r\n"))
    path.write_bytes(end.join(lines).encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tokens, "LEAST_COMPILED_BYTES", 64)
        assert read_in_pieces(path, piece, block) == table


@EXAMPLES
@given(tables('a,"\\\n'), st.sampled_from([",", "<>"]), st.integers(20, 200), st.integers(8, 200))
def test_sparks_files_read_rightly_however_they_are_cut(tmp_path_factory, table, separator, piece, block):
    def field(text):
        return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"' if set(text) & set(',"\n') else text

    path = tmp_path_factory.getbasetemp() / "part-0.csv"
    path.write_text("".join(separator.join(map(field, row)) + "\n" for row in table))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tokens, "LEAST_COMPILED_BYTES", 64)
        assert read_in_pieces(path, piece, block, sep=separator) == table


def test_a_border_that_cannot_be_found_is_an_error(tmp_path, monkeypatch):
    (path := tmp_path / "long.csv").write_text('1,"' + "a,b\n" * 100 + '"\n')
    assert read_in_pieces(path, 200, 50) == [["1", "a,b\n" * 100]]
    monkeypatch.setattr(chunks, "_LOOK_BACK_BYTES", (20,))
    with pytest.raises(PySparkException, match=r"line 1 .* Set multiLine"):
        read_in_pieces(path, 200, 50)


NUMBERS = (
    st.text("0123456789", min_size=1, max_size=19)
    | st.text("019.-e", max_size=6)
    | st.floats().map(repr)
    | st.decimals(places=2).map(str)
)
TIMES = st.builds(
    "{:04}-{:02}-{:02}{}".format,
    st.sampled_from([0, 1, 1582, 1900, 2000, 2023, 2024, 9999]),
    st.integers(0, 13),
    st.sampled_from([0, 1, 28, 29, 30, 31, 32]),
    st.sampled_from(["", "", " 02:30:00", "T23:59:59.5Z", " 24:00:00", " 01:02:03.1234567", " 01:02:03.", " 1:02:03Z"]),
)


@settings(EXAMPLES, max_examples=40)
@given(st.lists(st.tuples(NUMBERS, TIMES), min_size=6, max_size=25))
def test_machine_code_agrees_with_the_exact_way(table):
    options = options_of()
    pairs = [(t.INT, t.DATE), (t.LONG, t.TIMESTAMP), (t.DOUBLE, t.TIMESTAMP_NTZ), (t.DecimalType(9, 2), t.STRING)]

    def outcome(least):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(tokens, "LEAST_COMPILED_BYTES", least)
            records, _ = tokens.tokenize(options.syntax("a.csv"), "".join(f'"{a}",{b}\n' for a, b in table).encode())
            guesses = Guesser(options.values, t.TIMESTAMP).of_records(records, [Guess(t.INT), Guess(t.DATE)])
            columns = [
                c for pair in pairs for c in read_columns(records, dict(enumerate(pair)), options.values).values()
            ]
            return [g.settled(options.values) for g in guesses], [(a.cast("string"), list(bad)) for a, bad in columns]

    assert outcome(64) == outcome(1 << 20)


def test_quotes_and_backslashes(read):
    text = '"a ""b""","two\nlines"\n"c\\"d","C:\\temp"\n"C:\\","\\\\host\\x"\n5",""\n"D:\\dir\\","\\\\host"\n'
    assert rows(read(text)) == [
        ('a "b"', "two\nlines"),
        ('c"d', "C:\\temp"),
        ("C:\\", "\\\\host\\x"),
        ('5"', None),
        ("D:\\dir\\", "\\\\host"),
    ]


def test_options_mean_what_they_do_in_spark(read):
    assert rows(read('"b""c","x\\\\y"', escape="\\")) == [('"b""c"', "x\\y")]
    assert rows(read('"a\nb",c', "a STRING, b STRING", multiLine=False, mode="PERMISSIVE")) == [
        ("a", None),
        ('b"', "c"),
    ]
    assert rows(read('a,b\r\n"x\r\ny",3\r\n', header=True, multiLine=True)) == [("x\ny", "3")]
    assert rows(read(',"",NA,"NA"', nullValue="NA", emptyValue="E")) == [(None, "E", None, None)]
    assert rows(read("#x|a;b\nc|", comment="#", lineSep="|", sep=";")) == [("a", "b\nc")]
    assert rows(read('#"x\n a , "b,c" \n', comment="#", ignoreLeadingWhiteSpace=True)) == [("a ", "b,c")]
    assert rows(read('"a"b,c",d', unescapedQuoteHandling="STOP_AT_CLOSING_QUOTE")) == [('a"b,c', "d")]
    assert read("a;b\n1;2", header=True, sep=",").columns == ["a;b"]


def test_sparks_defaults(spark, read):
    spark.conf.set("sparksql.read.sparkDefaults", "true")
    assert rows(read('"b""c","x\ny"')) == [('"b""c"', "x"), ('y"', None)]
    assert rows(read("a;b\n1;2", header=True)) == [("1;2",)]
    assert rows(read("007,1d", inferSchema=True)) == [(7, 1.0)]
    assert rows(read('x,"1,5"', "a INT, b DECIMAL(3)")) == [(None, 15)]


@pytest.mark.parametrize("separator", ";\t|")
def test_the_separator_is_detected_from_a_header(read, separator):
    text = "name;price, net;n\ntea;1,5;2\n".replace(";", separator)
    assert rows(read(text, header=True)) == rows(read(text, "a STRING, b STRING, c STRING", header=True))
    assert read(text, header=True).first().asDict() == {"name": "tea", "price, net": "1,5", "n": "2"}
    assert rows(read("tags\na;b\nc;d\n".replace(";", separator), header=True))[1] == (f"c{separator}d",)


@pytest.mark.parametrize("text", ["Sales\n\na,b,c\n1,2,3", "Sales,,\n,,\na,b,c\n1,2,3", "All sales\n\na;b;c\n1;2;3"])
def test_a_title_is_an_error_that_names_the_option(read, text):
    for schema in (None, "a STRING, b STRING, c STRING"):
        with pytest.raises(PySparkException, match=r"line 1 looks like a title.* skipRows to 2"):
            read(text, schema, header=True).collect()
    assert read(text, header=True, skipRows=2).first().asDict() == {"a": "1", "b": "2", "c": "3"}


def test_column_names(read):
    assert read("a,,A,b,NA\n", header=True, nullValue="NA").columns == ["a0", "_c1", "A2", "b", "_c4"]


def test_files_with_other_headers_are_not_read_by_position(spark, tmp_path):
    (tmp_path / "1.csv").write_text("a,b\n1,2\n")
    (tmp_path / "2.csv").write_text("b,a\n3,4\n")
    with pytest.raises(PySparkException, match=r"2.csv: line 1 is the header 'b,a'"):
        spark.read.csv(str(tmp_path), header=True).collect()
    assert rows(spark.read.csv(str(tmp_path), header=True, enforceSchema=True)) == [("1", "2"), ("3", "4")]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("x,2", "has 'x' in the column `a`, which is not of type INT"),
        ('1,"1,5"', "has '1,5' in the column `b`"),
        ("1", "has 1 field instead of 2"),
        ("1,2,3", "has 3 fields instead of 2"),
        ('1,"2', "opens a quote that is not closed"),
    ],
)
def test_a_malformed_record_is_an_error_with_its_line(spark, read, line, message):
    spark.conf.set("spark.sql.files.maxPartitionBytes", "100")
    frame = read("#\n" * 60 + "a,b\n" + "1,2,\r\n\n" * 50 + line, "a INT, b DECIMAL(3)", header=True, comment="#")
    with pytest.raises(PySparkException, match=f"data.csv: line 162 {message}"):
        frame.collect()


def test_modes(read):
    text = "1,2\n1\n1,2,3\nx,2\n"
    assert rows(read(text, WITH_CORRUPT)) == [(1, 2, None), (1, None, "1"), (1, 2, "1,2,3"), (None, 2, "x,2")]
    assert rows(read(text, WITH_CORRUPT).select("b", "_corrupt_record")) == [(2, None), (None, None), *[(2, None)] * 2]
    assert rows(read(text, "a INT, b INT", mode="dropMalformed")) == [(1, 2)]
    assert rows(read(text, "a INT, b INT", mode="DROPMALFORMED", columnPruning=False).select("b")) == [(2,), (2,)]
    with pytest.raises(PySparkException, match=r"line 2: \[MALFORMED_RECORD_IN_PARSING"):
        read(text, "a INT, b INT", mode="FAILFAST").collect()
    with pytest.raises(PySparkException, match="QUERY_ONLY_CORRUPT_RECORD_COLUMN"):
        read(text, WITH_CORRUPT).select("_corrupt_record").collect()
    with pytest.raises(PySparkException, match="maxCharsPerColumn"):
        read("a\nabc", maxCharsPerColumn=2).collect()


INFERRED = {
    ("1", "-2"): "int",
    ("1", "3000000000"): "bigint",
    ("1", "9" * 20): "decimal(20,0)",
    ("1", "1.5e3"): "double",
    ("1.25e2", "1e0"): "decimal(3,0)",
    ("NaN", "0.5"): "double",
    ("true", "FALSE"): "boolean",
    ("2024-02-29", ""): "date",
    ("2024-02-29", "2024-03-01T10:00:00Z"): "timestamp",
    ("", ""): "string",
    ("1", "true"): "string",
    ("1", "007"): "string",
    ("1", "9" * 39): "string",
    ("0.5", str(2**53 + 1)): "string",
    ("1", "1d"): "string",
    ("1", "1e400"): "string",
    ("12:30", "13:00"): "string",
}


def test_inference_changes_no_value(read):
    first, last = (",".join(line) + "\n" for line in zip(*INFERRED))
    assert [kind for _, kind in read(first * 6 + last, inferSchema=True).dtypes] == list(INFERRED.values())


def test_every_type_reads_back(spark, tmp_path):
    schema = (
        "s STRING, b BOOLEAN, n TINYINT, f FLOAT, d DOUBLE, m DECIMAL(30,2), day DATE, t TIMESTAMP, w TIMESTAMP_NTZ"
    )
    moment = datetime.datetime(2024, 2, 29, 1, 2, 3, 4000)
    table = [('a,"b"\\\\\n#', True, -128, 0.5, 1e-300, Decimal("1" * 28), moment.date(), moment, moment), (None,) * 9]
    spark.createDataFrame(table, schema).coalesce(1).write.csv(str(tmp_path / "out"), header=True, compression="gzip")
    assert rows(spark.read.csv(str(tmp_path / "out"), schema, header=True)) == table


def test_times_of_day_with_a_pattern(spark, tmp_path):
    spark.conf.set("spark.sql.timeType.enabled", "true")
    spark.sql("SELECT TIME '10:30:00'").write.option("timeFormat", "HH.mm").csv(path := str(tmp_path / "out"))
    assert rows(spark.read.text(path)) == [("10.30",)]
    assert rows(spark.read.option("timeFormat", "HH.mm").csv(path, "t TIME")) == [(datetime.time(10, 30),)]


def test_a_header_may_name_the_column_for_corrupt_records(read):
    assert rows(read("a,_corrupt_record\n1,x", header=True)) == [("1", "x")]


def test_written_text(spark, tmp_path):
    frame = spark.sql("""SELECT '#a' AS `x,y`, ' b ' AS b, '' AS c, string(NULL) AS d, 'q"' AS e""")
    frame.write.csv(str(tmp_path / "out"), header=True)
    assert [file.read_text() for file in tmp_path.glob("out/part-*.csv")] == ['"x,y",b,c,d,e\n"#a", b ,"",,"q\\""\n']


def test_strings(spark):
    lines = spark.createDataFrame([("",), ("a;b",), ('1;"x\ny"',), (None,), ("a;b",), ("2;z",)], "line STRING")
    frame = spark.read.csv(lines, header=True, inferSchema=True)
    assert frame.dtypes == [("a", "int"), ("b", "string")]
    assert rows(frame) == [(1, "x\ny"), (2, "z")]
    with pytest.raises(PySparkException, match="DATAFRAME_INPUT_NOT_STRING_TYPE"):
        spark.read.csv(spark.range(1))
