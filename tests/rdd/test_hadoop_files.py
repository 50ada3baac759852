import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparksql.errors import PySparkException
from sparksql.rdd import hadoop_formats, sequence_files


def read(name, path, **conf):
    return list(hadoop_formats.reader(f"org.apache.{name}InputFormat", (), conf)([str(path)]))


@pytest.mark.parametrize(
    "pairs", [[], [(1, "é" * 200), (2, "")], [(2**40, 1.5)], [(True, b"ab")], [("x" * 70_000, None)] * 4]
)
def test_sequence_files_keep_their_pairs(tmp_path, pairs):
    (tmp_path / "f").write_bytes(b"".join(sequence_files.encode(iter(pairs))))
    assert read("SequenceFile", tmp_path / "f") == pairs


@pytest.mark.parametrize("records", [[1], [(1, [])], [(1, 1), (1, 2**40)], [(1, "a"), (1, None)]])
def test_records_that_do_not_fit_are_refused(records):
    with pytest.raises(PySparkException, match=r"NOT_EXPECTED_TYPE|NOT_SUPPORTED"):
        list(sequence_files.encode(iter(records)))


@pytest.mark.parametrize("name", ["SequenceFile", "AvroKey", "AvroParquet"])
def test_damage_is_an_error(tmp_path, name):
    (tmp_path / "f").write_bytes(b"".join(sequence_files.encode(iter([(1, "abc")])))[:-1])
    with pytest.raises(PySparkException, match="FAILED_READ_FILE"):
        read(name, tmp_path / "f")


def test_text_has_the_places_that_spark_gives(tmp_path):
    (path := tmp_path / "f").write_bytes("a\r\nbé\n\nc\rd|e||f|".encode())
    assert read("Text", path) == [(0, "a"), (3, "bé"), (7, ""), (8, "c"), (10, "d|e||f|")]
    expected = [(0, "a\r\nbé\n\nc\rd"), (12, "e"), (14, ""), (15, "f")]
    assert read("Text", path, **{"textinputformat.record.delimiter": "|"}) == expected


@settings(derandomize=True, max_examples=100)
@given(st.lists(st.text("ab\r\n", max_size=4).map(str.encode)), st.sampled_from([b"", b"ab", b"aa"]))
def test_records_do_not_depend_on_the_chunks(chunks, delimiter):
    whole = hadoop_formats._pieces(iter([b"".join(chunks)]), delimiter)
    assert list(hadoop_formats._pieces(iter(chunks), delimiter)) == list(whole)


def test_avro_and_parquet_give_dicts(tmp_path):
    pq.write_table(pa.table({"n": [1]}), tmp_path / "p")
    with (tmp_path / "a").open("wb") as file:
        fastavro.writer(file, {"type": "record", "name": "r", "fields": [{"name": "n", "type": "int"}]}, [{"n": 1}])
    assert read("AvroParquet", tmp_path / "p") + read("AvroKey", tmp_path / "a") == [(None, {"n": 1}), ({"n": 1}, None)]


@pytest.mark.parametrize(
    "arguments",
    [("com.x.TextInputFormat", (), {}), ("TextInputFormat", ("C",), {}), ("TextInputFormat", (), {"k": ""})],
)
def test_other_java_classes_and_settings_are_refused(arguments):
    with pytest.raises(PySparkException, match="NOT_SUPPORTED_BY_SPARKSQL"):
        hadoop_formats.reader(*arguments)


def test_an_rdd_goes_through_a_sequence_file(spark, tmp_path):
    sc, pairs = spark.sparkContext, [(1, "a"), (2, "b")]
    sc.parallelize(pairs, 3).saveAsSequenceFile(str(tmp_path / "out"))
    assert sc.sequenceFile(str(tmp_path / "out")).collect() == pairs


def test_a_loop_of_unions_does_not_double_partitions_without_end(spark):
    rdd = spark.sparkContext.parallelize(range(4), 2)
    for _ in range(10):
        rdd = rdd.union(rdd).distinct()
    assert rdd.getNumPartitions() == 64
    assert rdd.repartition(300).distinct().getNumPartitions() == 300
    assert spark.sparkContext.parallelize(range(4), 100).distinct().getNumPartitions() == 100
