import os

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sparksql.errors import AnalysisException
from sparksql.sql import functions as F


@pytest.fixture(scope="module")
def top(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hidden") / "a b%é"
    for part in (0, 1):
        (folder / f"p={part}").mkdir(parents=True)
        path = folder / f"p={part}" / f"{part}.parquet"
        pq.write_table(pa.table({"id": [0, 1, 9, 9, 2, 3]}), path, row_group_size=2)
        os.utime(path, ns=(0, 1_234_567_890))
    return folder


def rows(frame):
    return sorted(map(tuple, frame.collect()))


def test_the_fields(spark, top):
    frame, size = spark.read.parquet(str(top)).where("p = 1 AND id = 3"), (top / "p=1/1.parquet").stat().st_size
    path = f"{top.parent}/a%20b%25é/p=1/1.parquet"
    assert frame.columns == frame.select("*").columns == ["id", "p"]
    found = frame.select("_metadata.*")
    assert not any(field.nullable for field in found.schema)
    assert rows(found.withColumn("file_modification_time", F.unix_micros("file_modification_time"))) == [
        (f"file:{path}", "1.parquet", size, 0, size, 1_234_000, 5)
    ]
    functions = frame.select(F.input_file_name(), F.input_file_block_start(), F.input_file_block_length())
    assert (functions.columns[0], rows(functions)) == ("input_file_name()", [(f"file://{path}", 0, size)])
    assert frame.inputFiles()[1] == f"file://{path}"


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("SELECT _metadata.row_index FROM {t} WHERE id < 5 AND p = 0", [(0,), (1,), (4,), (5,)]),
        ("SELECT * FROM {t} x WHERE x._metadata.row_index = 5 AND _METADATA.file_name LIKE '0%'", [(3, 0)]),
        ("SELECT id FROM {t} ORDER BY _metadata.row_index DESC LIMIT 1", [(3,)]),
        (
            "SELECT _metadata.file_name, max(_metadata.row_index) FROM {t} GROUP BY _metadata.file_name "
            "HAVING min(_metadata.row_index) = 0 ORDER BY _metadata.file_name DESC, count(*) LIMIT 1",
            [("1.parquet", 5)],
        ),
        (
            "SELECT b._metadata.file_name FROM {t} a LEFT JOIN {t} b ON a._metadata.row_index = b._metadata.row_index "
            "AND a.p < b.p WHERE a.id = 3 AND b.id IS NULL",
            [(None,)],
        ),
        ("SELECT right(input_file_name(), 9) f, count(*) FROM {t} GROUP BY 1", [("0.parquet", 6), ("1.parquet", 6)]),
        (
            "SELECT DISTINCT right(input_file_name(), 9) "
            "FROM (SELECT id FROM {t} WHERE p = 1 UNION ALL SELECT 1 UNION ALL SELECT id FROM {t} WHERE p = 0)",
            [("",), ("0.parquet",), ("1.parquet",)],
        ),
        ("SELECT DISTINCT input_file_block_start() FROM range(5) r LEFT JOIN {t} USING (id)", [(-1,), (0,)]),
        ("SELECT DISTINCT input_file_name() FROM (SELECT id FROM {t} GROUP BY id)", [("",)]),
        ("SELECT _metadata.row_index FROM (SELECT * FROM {t}) x", "UNRESOLVED_COLUMN"),
        ("SELECT _metadata FROM range(1)", "UNRESOLVED_COLUMN"),
        ("SELECT _metadata FROM {t} a, {t} b", "AMBIGUOUS_REFERENCE"),
        ("SELECT _metadata.file_name, count(*) FROM {t} GROUP BY p", "MISSING_AGGREGATION"),
        ("SELECT input_file_name() FROM {t} a JOIN {t} b USING (id)", "MULTI_SOURCES_UNSUPPORTED_FOR_EXPRESSION"),
    ],
)
def test_in_sql(spark, top, query, expected):
    query = query.format(t=f"parquet.`{top}`")
    if isinstance(expected, str):
        with pytest.raises(AnalysisException, match=expected):
            spark.sql(query)
    else:
        assert rows(spark.sql(query)) == expected


def test_they_pass_through_dataframe_calls(spark, top):
    frame = spark.read.parquet(str(top))
    last = frame.where("id = 3").select("p").withColumn("file", F.col("_metadata.file_name"))
    assert rows(last.select("file", frame["_metadata.row_index"])) == [("0.parquet", 5), ("1.parquet", 5)]
    shadowed = spark.read.schema("id LONG, _metadata INT").parquet(str(top)).where("id = 3 AND p = 0")
    found = shadowed.select("_metadata", "__metadata.row_index", shadowed.metadataColumn("_metadata").file_name)
    assert rows(found) == [(None, 5, "0.parquet")]
    with pytest.raises(AnalysisException, match="UNRESOLVED_COLUMN"):
        frame.metadataColumn("id")
