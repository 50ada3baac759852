import pytest

from sparksql.errors import PySparkException


def test_a_file_is_a_row_and_is_opened_only_for_its_content(spark, tmp_path, touched):
    (tmp_path / "k=1").mkdir()
    for name, data in (("a b.png", b"\0\xff"), ("large.png", bytes(99)), ("other.txt", b"x")):
        (tmp_path / "k=1" / name).write_bytes(data)
    session = spark.newSession()
    session.conf.set("spark.sql.sources.binaryFile.maxLength", 50)
    frame = session.read.format("binaryFile").load(str(tmp_path), pathGlobFilter="*.png")
    assert frame.columns == ["path", "modificationTime", "length", "content", "k"]
    assert (frame.select("length").collect(), touched["InputFile"]) == ([(2,), (99,)], [])
    small = frame.where("length < 50 AND modificationTime > '2000-01-01'").drop("modificationTime")
    assert small.collect() == [(f"file:{tmp_path}/k=1/a b.png", 2, b"\0\xff", 1)]
    with pytest.raises(PySparkException, match=r"large\.png.*maxLength"):
        frame.collect()


def test_the_schema_is_fixed(spark, tmp_path):
    assert spark.read.format("binaryFile").load(str(tmp_path)).count() == 0
    with pytest.raises(PySparkException, match="INVALID_BINARY_FILE_SCHEMA"):
        spark.read.format("binaryFile").load(str(tmp_path), schema="path INT")
