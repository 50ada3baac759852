import datetime
import json
import os
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Comparison, Literal, is_not_null
from sparksql.errors import PySparkException
from sparksql.sources.parquet import footer
from sparksql.storage import files

ROWS = 400_000


def schema_of(**fields):
    return t.StructType([t.StructField(name, data_type) for name, data_type in fields.items()])


@pytest.fixture
def file(tmp_path):
    def write(columns, name="f.parquet", metadata=None, **options):
        pq.write_table(pa.table(columns).replace_schema_metadata(metadata), tmp_path / name, **options)
        return tmp_path / name

    return write


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    path, ids = tmp_path_factory.mktemp("large") / "large.parquet", np.arange(ROWS)
    columns = {
        "id": ids,
        "spread": np.random.default_rng(0).integers(0, 50_000, ROWS) * 1000,
        "few": pa.array(["AIR", "RAIL", "SHIP"]).take(ids % 3).cast(pa.string_view()),
        "many": pa.array(ids).cast(pa.string()).cast(pa.string_view()),
    }
    pq.write_table(pa.table(columns), path, row_group_size=ROWS // 20)
    return path


@pytest.mark.parametrize(
    ("form", "value", "name", "expected", "options"),
    [
        (pa.uint8(), 255, "smallint", 255, {}),
        (pa.uint32(), 2**32 - 1, "bigint", 2**32 - 1, {}),
        (pa.uint64(), 2**64 - 1, "decimal(20,0)", Decimal(2**64 - 1), {}),
        (pa.decimal128(9, 2), Decimal("-1.25"), "decimal(9,2)", Decimal("-1.25"), {}),
        (pa.decimal128(9, 2), Decimal("-1.25"), "decimal(9,2)", Decimal("-1.25"), {"store_decimal_as_integer": True}),
        (pa.decimal128(18, 0), Decimal(-7), "decimal(18,0)", Decimal(-7), {"store_decimal_as_integer": True}),
        (pa.timestamp("ns"), -1, "timestamp_ntz", -1, {}),
        (pa.timestamp("ms", "Asia/Tokyo"), 1, "timestamp", 1000, {}),
        (pa.timestamp("us"), -(10**16) - 1, "timestamp", -(10**16) - 1, {"use_deprecated_int96_timestamps": True}),
        (pa.duration("s"), 5, "bigint", 5, {}),
        (pa.string_view(), "é", "string", "é", {}),
        (pa.large_binary(), b"\xff", "binary", b"\xff", {}),
        (pa.dictionary(pa.int8(), pa.string()), "a", "string", "a", {}),
        (pa.null(), None, "int", None, {}),
    ],
    ids=str,
)
def test_types_alone_and_nested(file, parquet, scan, form, value, name, expected, options):
    columns = {
        "s": pa.array([{"x": value, "y": 1}, None], pa.struct([("x", form), pa.field("y", pa.int8(), False)])),
        "c": pa.array([value, None], form),
        "l": pa.array([[value, None], None], pa.large_list(form)),
        "m": pa.array([[("k", value)], None], pa.map_(pa.string(), form)),
    }
    source = parquet(file(columns, **options))
    assert source.schema.simpleString() == (
        f"struct<s:struct<x:{name},y:tinyint>,c:{name},l:array<{name}>,m:map<string,{name}>>"
    )
    assert scan(source).rows == [((expected, 1), expected, (expected, None), (("k", expected),)), (None,) * 4]


@pytest.mark.parametrize(
    ("array", "wanted", "expected"),
    [
        (pa.array([300], pa.int32()), t.LONG, 300),
        (pa.array([300], pa.int32()), t.DOUBLE, 300.0),
        (pa.array([300], pa.int32()), t.DecimalType(12, 2), Decimal(300)),
        (pa.array([300], pa.int32()), t.DATE, 300),
        (pa.array([300], pa.int32()), t.BYTE, "NO_HINT"),
        (pa.array([300], pa.int32()), t.STRING, "PARQUET_COLUMN_DATA_TYPE_MISMATCH"),
        (pa.array([300]), t.INT, "PARQUET_COLUMN_DATA_TYPE_MISMATCH"),
        (pa.array([Decimal("1.25")], pa.decimal128(5, 2)), t.DecimalType(7, 3), Decimal("1.25")),
        (pa.array([Decimal("1.25")], pa.decimal128(5, 2)), t.DecimalType(30, 2), Decimal("1.25")),
        (pa.array([Decimal("1.25")], pa.decimal128(5, 2)), t.DecimalType(5, 3), "PARQUET_COLUMN_DATA_TYPE_MISMATCH"),
        (pa.array([Decimal("1.25")], pa.decimal128(5, 2)), t.INT, "PARQUET_COLUMN_DATA_TYPE_MISMATCH"),
        (pa.array([datetime.date(1970, 1, 2)]), t.TIMESTAMP_NTZ, 86_400_000_000),
        (pa.array([-1], pa.timestamp("ns")), t.LONG, -1),
        (pa.array([b"a"]), t.STRING, "a"),
        (pa.array([{"a": 1, "b": 2}]), schema_of(B=t.LONG, z=t.STRING), (2, None)),
        (pa.array([[{"a": 1.5}]]), t.ArrayType(schema_of(z=t.INT, a=t.DOUBLE)), ((None, 1.5),)),
    ],
    ids=lambda value: value.sql if isinstance(value, t.DataType) else "",
)
def test_a_given_schema(file, parquet, scan, array, wanted, expected):
    source = parquet(file({"c": array}, store_decimal_as_integer=True), schema=schema_of(c=wanted))
    if isinstance(expected, str) and expected.isupper():
        with pytest.raises(PySparkException, match=rf"FAILED_READ_FILE.{expected}.*f\.parquet"):
            scan(source)
    else:
        assert scan(source, where=lambda c: [Comparison("=", c.c, Literal(expected, wanted))]).rows == [(expected,)]


def test_columns_go_by_name(tmp_path, file, parquet, scan):
    file({"a": [1], "b": ["x"]}, "1.parquet")
    file({"c": [0.5], "B": ["y"]}, "2.parquet")
    assert scan(parquet(tmp_path)).rows == [(1, "x"), (None, "y")]
    assert scan(parquet(tmp_path, mergeSchema=True)).rows == [(1, "x", None), (None, "y", 0.5)]
    assert scan(parquet(tmp_path, settings={"spark.sql.caseSensitive": "true"})).rows == [(1, "x"), (None, None)]
    assert scan(parquet(tmp_path), where=lambda c: [is_not_null(c.a)]).metrics["files_skipped"] == 1
    file({"a": ["text"]}, "3.parquet")
    with pytest.raises(PySparkException, match=r"CANNOT_MERGE_SCHEMAS.*3\.parquet"):
        parquet(tmp_path, mergeSchema=True)


def test_spark_names_its_intervals_and_may_name_columns_that_are_gone(file, parquet):
    hint = schema_of(gone=t.INT, i=t.DayTimeIntervalType(0, 1), changed=t.YearMonthIntervalType())
    path = file({"i": [5], "changed": ["a"]}, metadata={"org.apache.spark.sql.parquet.row.metadata": hint.json()})
    assert parquet(path).schema.simpleString() == "struct<i:interval day to hour,changed:string>"


def test_ancient_dates_follow_their_writers_calendar(file, parquet, scan):
    def days(metadata=None, **options):
        path = file({"d": pa.array([[-719_164, 1]], pa.list_(pa.date32()))}, metadata=metadata)
        return scan(parquet(path, **options)).rows[0][0]

    assert days({"org.apache.spark.version": "2.4.8"}) == days(datetimeRebaseMode="LEGACY") == (-719_162, 1)
    assert days() == days({"org.apache.spark.version": "3.5.0"}, datetimeRebaseMode="LEGACY") == (-719_164, 1)
    with pytest.raises(PySparkException, match="READ_ANCIENT_DATETIME"):
        days(datetimeRebaseMode="EXCEPTION")


def test_a_column_keeps_the_collation_that_spark_noted(file, parquet):
    notes = {"__COLLATIONS": {"s": "icu.UNICODE_CI"}}
    collated = json.dumps({"fields": [{"name": "s", "type": "string", "metadata": notes}]})
    source = parquet(file({"s": ["a"]}, metadata={"org.apache.spark.sql.parquet.row.metadata": collated}))
    assert source.schema.simpleString() == "struct<s:string collate UNICODE_CI>"


def test_what_would_read_wrongly_is_refused(file, parquet, scan):
    path = file({"wide": pa.array([Decimal(1)], pa.decimal256(50, 0)), "n": [1]})
    with pytest.raises(PySparkException, match=r"PARQUET_TYPE_ILLEGAL.*`wide`"):
        parquet(path)
    assert scan(parquet(path, schema=schema_of(n=t.LONG))).rows == [(1,)]


def test_only_the_wanted_columns_and_row_groups_are_read(large, parquet, scan):
    result = scan(parquet(large), ["id"], lambda c: [Comparison(">=", c.id, Literal(ROWS - 1, t.LONG))])
    chunks = [pq.read_metadata(large).row_group(group).column(0).total_compressed_size for group in range(20)]
    assert result.rows[-1] == (ROWS - 1,)
    assert +result.metrics == {
        "files_read": 1,
        "row_groups_read": 1,
        "row_groups_skipped": 19,
        "bytes_read": chunks[-1],
        "bytes_skipped": sum(chunks[:-1]),
        "rows_read": ROWS // 20,
    }


def test_counting_rows_reads_no_column(large, parquet, scan):
    result = scan(parquet(large), [])
    assert (sum(result.partition_rows), result.metrics["bytes_read"]) == (ROWS, 0)


def test_partitions_are_even_and_small_row_groups_share_a_batch(large, file, parquet, scan):
    result = scan(parquet(large), ["id"])
    assert result.partition_rows == [ROWS // 2] * 2
    assert list(map(len, result.batches)) == [200_000] * 2
    assert np.array_equal(np.concatenate([batch.column(0) for batch in result.batches]), np.arange(ROWS))
    assert len(scan(parquet(large), ["id"], settings={"spark.sql.files.maxPartitionBytes": "900k"}).partition_rows) == 4
    assert scan(parquet(file({"a": range(100)}, row_group_size=10))).partition_rows == [100]


def test_a_large_row_group_comes_in_batches(file, parquet, scan):
    source = parquet(file({"a": np.zeros(3_200_000, np.int8)}, row_group_size=1 << 22))
    assert list(map(len, scan(source).batches)) == [1_066_667, 1_066_667, 1_066_666]
    assert len(scan(source, limit=5).batches[0]) < 2048


def test_few_strings_come_as_codes(large, parquet, scan):
    result = scan(parquet(large), ["id", "few", "many"], lambda c: [Comparison("<", c.id, Literal(5, t.LONG))])
    assert result.batches[0].schema.types[1:] == [pa.dictionary(pa.int8(), pa.string()), pa.string()]
    assert result.rows[4] == (4, "RAIL", "4")


def test_statistics(large, parquet, scan):
    result = scan(parquet(large), where=lambda c: [Comparison("<", c.id, Literal(0, t.LONG))])
    assert (result.rows, result.estimated_rows) == ([], ROWS)
    assert result.statistics["id"] == (0, ROWS - 1, ROWS, 0, 8, True, False)
    assert result.statistics["few"][:3] == ("AIR", "SHIP", 3)
    assert result.statistics["spread"].distinct == pytest.approx(50_000, rel=0.1)


def test_many_files_are_opened_once_and_by_the_tasks(tmp_path, file, parquet, scan, touched):
    for number in range(80):
        file({"n": [number] * 3}, f"{number:02}.parquet")
    result = scan(parquet(tmp_path), where=lambda c: [Comparison(">=", c.n, Literal(78, t.LONG))])
    assert result.rows == [(78,)] * 3 + [(79,)] * 3
    assert (result.metrics["files_read"], result.metrics["files_skipped"]) == (2, 78)
    assert result.estimated_rows == pytest.approx(240, rel=0.05)
    assert touched["InputFile"].count(f"{tmp_path}/01.parquet") == 1


def test_a_footer_is_parsed_once(file, parquet, scan, monkeypatch):
    path = file({"a": [1]})
    scan(parquet(path))
    monkeypatch.setattr(footer, "Footer", None)
    assert scan(parquet(path)).rows == [(1,)]


def test_a_changed_file_gets_a_new_footer_though_its_size_and_time_are_the_same(file, parquet, scan):
    path = file({"a": [1]})
    source, before = parquet(path), os.stat(path)
    for value in (1, 2, 3):
        file({"a": [value]})
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert os.stat(path).st_size == before.st_size
        assert scan(source, where=lambda c, v=value: [Comparison("=", c.a, Literal(v, t.LONG))]).rows == [(value,)]


def test_a_file_that_changes_after_planning_is_not_read(file, parquet, scan, monkeypatch):
    source, real = parquet(file({"a": [1]})), files.InputFile

    def open_in_task(path, *mapped):
        if mapped:
            file({"a": [2, 3]})
        return real(path, *mapped)

    monkeypatch.setattr(files, "InputFile", open_in_task)
    with pytest.raises(PySparkException, match=r"f\.parquet: it changed"):
        scan(source)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[: len(data) // 2], "CANNOT_READ_FILE_FOOTER.*cut off"),
        (lambda data: b"PAR", "CANNOT_READ_FILE_FOOTER.*other format"),
        (lambda data: b"a,b\n1,2\n3,4\n", "CANNOT_READ_FILE_FOOTER.*other format"),
        (lambda data: data[:-4] + b"PARE", "CANNOT_READ_FILE_FOOTER.*encrypted"),
        (lambda data: data[:-8] + b"\x40\0\0\0PAR1", "CANNOT_READ_FILE_FOOTER.*damaged"),
        # The column turns from optional to required, which contradicts its chunk.
        (lambda data: data.replace(b"\x25\x02\x18\x01a", b"\x25\x00\x18\x01a"), "CANNOT_READ_FILE_FOOTER.*damaged"),
        (lambda data: data[:4] + b"\xff" * 40 + data[44:], "NO_HINT"),
    ],
)
def test_a_damaged_file_is_named(tmp_path, file, parquet, scan, damage, message):
    file({"a": [1]}, "a.parquet")
    path = file({"a": range(100)}, "bad.parquet")
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(PySparkException, match=f"FAILED_READ_FILE.{message}") as raised:
        scan(parquet(tmp_path))
    assert str(path) in str(raised.value)
    result = scan(parquet(tmp_path, ignoreCorruptFiles=True))
    assert (result.rows, result.metrics["files_ignored"]) == ([(1,)], 1)


def test_missing_paths_and_files(tmp_path, file, parquet, scan):
    for missing in ("none", "none*"):
        with pytest.raises(PySparkException, match="PATH_NOT_FOUND"):
            parquet(tmp_path / missing)
    with pytest.raises(PySparkException, match="UNABLE_TO_INFER_SCHEMA"):
        parquet(tmp_path)
    assert scan(parquet(tmp_path, schema=schema_of(a=t.INT))).partition_rows == [0]
    file({"a": [1]}, "1.parquet")
    second, source = file({"a": [2]}, "2.parquet"), parquet(tmp_path)
    second.unlink()
    with pytest.raises(PySparkException, match=r"FILE_NOT_EXIST.*2\.parquet"):
        scan(source)
    assert scan(source, settings={"spark.sql.files.ignoreMissingFiles": "true"}).rows == [(1,)]
