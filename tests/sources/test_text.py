import gzip
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparksql.errors import PySparkException
from sparksql.sources.text.blocks import TextLayout
from sparksql.storage.files import InputFile


def values(frame):
    return [row[0] for row in frame.collect()]


def saved(folder, data, name="lines.txt"):
    (folder / name).write_bytes(data)
    return str(folder / name)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.text("ab|é\r\n", max_size=30),
    st.sampled_from([None, "\n", "|", "||", "ab", "é"]),
    st.integers(1, 12),
    st.integers(1, 8),
)
def test_pieces_and_blocks_of_any_size_give_each_line_once(tmp_path_factory, text, separator, piece, block):
    path, data = tmp_path_factory.getbasetemp() / "pieces.txt", text.encode()
    path.write_bytes(data)
    layout = TextLayout(separator=separator and separator.encode())
    piece = piece if layout.can_split(str(path)) else len(data) + 1
    with InputFile(str(path)) as file:
        blocks = [b for start in range(0, len(data), piece) for b in layout.blocks(file, start, start + piece, block)]
    found = [(b.line_number(row), line) for b in blocks for row, line in enumerate(b.lines().to_pylist())]
    expected = text.split(separator) if separator else re.split("\r\n|\r|\n", text)
    assert found == list(enumerate(expected if expected[-1] else expected[:-1], 1))


def test_a_large_file_is_split_among_tasks(spark, tmp_path):
    lines = [f"line {number}" for number in range(500)]
    spark.conf.set("spark.sql.files.maxPartitionBytes", "1000")
    frame = spark.read.text(saved(tmp_path, "\r\n".join(lines).encode("utf-8-sig")))
    assert values(frame) == lines
    assert frame.selectExpr("spark_partition_id()").distinct().count() > 2
    assert frame.count() == 500


@pytest.mark.parametrize(
    ("codec", "suffix"),
    [("gzip", "gz"), ("bzip2", "bz2"), ("zstd", "zst"), ("deflate", "deflate"), ("lz4", "lz4"), ("snappy", "snappy")],
)
def test_compressed_files_read_back_unless_cut_off(spark, tmp_path, codec, suffix):
    spark.range(30000, numPartitions=1).selectExpr("string(id)").write.text(str(tmp_path / "out"), compression=codec)
    (file,) = (tmp_path / "out").glob(f"part-*.txt.{suffix}")
    assert values(spark.read.text(str(file))) == list(map(str, range(30000)))
    with pytest.raises(PySparkException, match="NO_HINT"):
        spark.read.text(saved(tmp_path, file.read_bytes()[:-9], f"cut.{suffix}")).collect()


def test_every_member_of_a_gzip_file_is_read(spark, tmp_path):
    path = saved(tmp_path, gzip.compress(b"a\n") + gzip.compress(b"b\n"), "two.gz")
    assert values(spark.read.text(path)) == ["a", "b"]


@pytest.mark.parametrize(("encoding", "line"), [("windows-1252", 2), ("UTF-16", 1), ("UTF-16LE", 1), ("UTF-32", 1)])
def test_another_encoding_must_be_named(spark, tmp_path, encoding, line):
    path = saved(tmp_path, "menu\ncafé\n".encode(encoding))
    with pytest.raises(PySparkException, match=f"line {line} is not UTF-8.*encoding"):
        spark.read.option("ignoreCorruptFiles", True).text(path).collect()
    assert values(spark.read.option("encoding", encoding).text(path)) == ["menu", "café"]


def test_sparks_defaults_replace_bad_bytes(spark, tmp_path):
    spark.conf.set("sparksql.read.sparkDefaults", "true")
    assert values(spark.read.text(saved(tmp_path, b"caf\xe9"))) == ["caf\ufffd"]


def test_a_whole_file_as_one_row(spark, tmp_path):
    assert values(spark.read.text(saved(tmp_path, b"a\r\nb\n"), wholetext=True)) == ["a\r\nb\n"]


def test_writing(spark, tmp_path):
    frame = spark.createDataFrame([("é", 1), (None, 1)], "s STRING, p INT").coalesce(1)
    frame.write.partitionBy("p").text(str(tmp_path / "out"), lineSep=";")
    assert [file.read_text() for file in tmp_path.glob("out/p=1/part-*")] == ["é;;"]
    with pytest.raises(PySparkException, match="UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE"):
        frame.write.text(str(tmp_path / "two"))
    with pytest.raises(PySparkException, match="'é' cannot be written in the encoding ascii"):
        frame.select("s").write.option("encoding", "US-ASCII").text(str(tmp_path / "ascii"))
