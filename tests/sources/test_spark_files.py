"""Files that Spark 4.3 wrote, with the schema and the rows, as text, that it reads from them."""

import json
import random
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from sparksql.errors import PySparkException

FOLDER = Path(__file__).parent / "spark_files"
EXPECTED = json.loads((FOLDER / "expected.json").read_text(encoding="utf-8"))
CODECS = {
    "types.lz4.parquet": "none snappy gzip zstd brotli lz4",
    "types.zstd.orc": "none snappy zlib zstd lz4",
    "types.snappy.avro": "uncompressed snappy deflate bzip2 xz zstandard",
    "shredded.parquet": "snappy",
}


@pytest.fixture
def session(spark):
    own = spark.newSession()
    own.conf.set("spark.sql.timeType.enabled", "true")
    return own


def read(session, path):
    return session.read.format(path.suffix[1:]).load(str(path))


def as_text(frame):
    texts = frame.selectExpr(*["hex(bi)" if name == "bi" else f"string({name})" for name in frame.columns])
    return [frame.schema.simpleString(), list(map(list, texts.collect()))]


@pytest.mark.parametrize("name", EXPECTED)
def test_they_read_as_in_spark(session, name):
    assert as_text(read(session, FOLDER / name)) == EXPECTED[name]


@pytest.mark.parametrize("name", CODECS)
def test_every_type_and_codec_is_written_and_read_back(session, tmp_path, name):
    frame = read(session, FOLDER / name).drop(*["nts", "ots"] * name.endswith("orc"))
    expected = frame.toArrow()
    for codec in CODECS[name].split():
        path = tmp_path / f"{codec}{Path(name).suffix}"
        frame.write.format(path.suffix[1:]).option("compression", codec).save(str(path))
        assert (read(session, path).schema, read(session, path).toArrow()) == (frame.schema, expected)


@pytest.mark.parametrize("name", ["julian.parquet", "julian.avro"])
def test_the_julian_calendar_is_written_on_request(session, tmp_path, name):
    frame, format = read(session, FOLDER / name).where("year(d) != 1582"), Path(name).suffix[1:]
    session.conf.set("spark.sql.session.timeZone", "Asia/Kolkata")
    session.conf.set(f"spark.sql.{format}.datetimeRebaseModeInWrite", "LEGACY")
    frame.write.format(format).save(str(tmp_path / name))
    assert read(session, tmp_path / name).toArrow() == frame.toArrow()
    if format == "parquet":
        assert pq.read_table(tmp_path / name)["d"].cast("int32")[0].as_py() == -719_164  # Julian 0001-01-01
    session.conf.set(f"spark.sql.{format}.datetimeRebaseModeInWrite", "EXCEPTION")
    with pytest.raises(PySparkException, match="WRITE_ANCIENT_DATETIME"):
        frame.write.format(format).save(str(tmp_path / "refused"))


@pytest.mark.parametrize(("kind", "micros"), [("TIMESTAMP_MILLIS", -2000), ("INT96", -1001)])
def test_other_forms_of_timestamps(session, tmp_path, kind, micros):
    session.conf.set("spark.sql.parquet.outputTimestampType", kind)
    session.sql("SELECT array(timestamp_micros(-1001)) a").write.parquet(str(tmp_path / "t"))
    assert session.read.parquet(str(tmp_path / "t")).selectExpr("unix_micros(a[0])").first()[0] == micros


@pytest.mark.parametrize("name", ["types.lz4.orc", "types.snappy.avro"])
def test_damage_gives_an_error_that_names_the_file(session, tmp_path, name):
    whole, path, chance = (FOLDER / name).read_bytes(), tmp_path / name, random.Random(0)
    for data in (whole[:-9], whole[:40], chance.randbytes(300), whole[:-60] + bytes(35) + whole[-25:]):
        path.write_bytes(data)
        with pytest.raises(PySparkException, match=rf"FAILED_READ_FILE.*{name}"):
            read(session, path).toArrow()
    (tmp_path / f"z{name}").write_bytes(whole)
    assert session.read.format(path.suffix[1:]).load(str(tmp_path), ignoreCorruptFiles=True).toArrow().num_rows == 2
