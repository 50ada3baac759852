from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import And, Cast, Comparison, IsNull, Literal, Or, int_literal
from sparksql.errors import PySparkException
from sparksql.sources.listing import freeze_listings
from sparksql.sources.partitions import NULL_VALUE, folder_name, split_folder, unescaped
from sparksql.storage.paths import is_hidden

SCHEMA = t.DataType.fromDDL("v LONG, a INT, b INT")


@pytest.fixture
def table(tmp_path):
    def make(*names):
        for name in names:
            path = tmp_path / (name if name.endswith((".parquet", ".txt")) else f"{name}/f.parquet")
            path.parent.mkdir(parents=True, exist_ok=True)
            pq.write_table(pa.table({"v": [0]}), path)
        return tmp_path

    return make


def equal(column, value):
    return Comparison("=", column, Literal(value, column.data_type))


@pytest.mark.parametrize(
    ("texts", "name", "values"),
    [
        (["007", "-1", NULL_VALUE], "int", {7, -1, None}),
        (["1", "3000000000"], "bigint", {1, 3_000_000_000}),
        (["1", "1.5", "1.0E-4"], "double", {1, 1.5, 0.0001}),
        (["3000000000", "1.5"], "string", {"3000000000", "1.5"}),
        (["9" * 20, "1"], "decimal(20,0)", {Decimal("9" * 20), 1}),
        (["1970-01-02"], "date", {1}),
        (["1970-01-02", "1970-01-01 00%3A00%3A01.5"], "timestamp", {86_400_000_000, 1_500_000}),
        (["2020-02-30"], "string", {"2020-02-30"}),
        (["true", "a%2Fb", "%zz"], "string", {"true", "a/b", "%zz"}),
        ([NULL_VALUE], "void", {None}),
        # Spark garbles these.
        (["7d"], "string", {"7d"}),
        (["1" * 39], "string", {"1" * 39}),
        (["%C3%A9"], "string", {"é"}),
    ],
)
def test_inferred_types(table, parquet, scan, texts, name, values):
    source = parquet(table(*[f"p={text}" for text in texts]))
    assert source.schema.simpleString() == f"struct<v:bigint,p:{name}>"
    assert {value for (value,) in scan(source, ["p"]).rows} == values


@settings(derandomize=True, max_examples=50)
@given(*[st.text(st.sampled_from("._a=/%2F \0é\\"), min_size=1)] * 2)
def test_a_folder_name_reads_back(column, value):
    name = folder_name(column, value)
    found, text = split_folder(f"/table/{name}")
    assert (found, unescaped(text), is_hidden(name)) == (column, value, False)


def test_pruned_folders_never_reach_storage(table, parquet, scan, touched):
    top = table(*[f"a={a}/b={b}" for a in (1, 2, 3) for b in (1, 2, 3)])
    result = scan(parquet(top, schema=SCHEMA), where=lambda c: [equal(c.a, 2), equal(c.b, 3)])
    assert (result.rows, result.estimated_rows) == ([(0, 2, 3)], 1)
    assert (result.metrics["folders_read"], result.metrics["folders_skipped"]) == (2, 4)
    # The way to the first file names the partition columns.
    assert touched["list_folder"] == [f"{top}{path}" for path in ("", "/a=1", "/a=1/b=1", "/a=2", "/a=2/b=3")]
    assert {*touched["InputFile"], *touched["version_of"]} == {f"{top}/a=2/b=3/f.parquet"}


def test_a_filter_on_several_levels_prunes_at_each(table, parquet, scan, touched):
    top = table(*[f"a={a}/b={b}" for a in (1, 2, 3) for b in (1, 2)])

    def where(c):
        return [Or((And((equal(c.a, 1), equal(c.b, 1))), And((equal(c.a, 3), equal(c.b, 2), equal(c.v, 0)))))]

    assert scan(parquet(top, schema=SCHEMA), where=where).rows == [(0, 1, 1), (0, 3, 2)]
    assert f"{top}/a=2" not in touched["list_folder"]


def test_null_folders_and_filters_that_fail(table, parquet, scan):
    source = parquet(table("p=1", "p=x", f"p={NULL_VALUE}"))
    assert scan(source, where=lambda c: [IsNull(c.p)]).rows == [(0, None)]
    assert len(scan(source, where=lambda c: [Comparison("=", Cast(c.p, t.INT), int_literal(1))]).rows) == 3


def test_inference_samples_folders_from_the_first_to_the_last(table, parquet, touched):
    source = parquet(table(*[f"a={a}/b=1" for a in range(10, 50)], "a=99/b=x"))
    assert source.schema["b"].dataType == t.STRING
    assert len(touched["list_folder"]) < 20


def test_a_value_that_does_not_fit_the_inferred_type_is_never_changed(table, parquet, scan, monkeypatch):
    monkeypatch.setattr("sparksql.sources.files._SAMPLED_FOLDERS", 2)
    top = table("a=1/b=1", "a=2/b=1.5", "a=3/b=1")
    with pytest.raises(PySparkException, match=r"INVALID_PARTITION_VALUE.*a=2/b=1\.5.*inferFromAllFolders"):
        scan(parquet(top))
    assert scan(parquet(top, settings={"sparksql.files.inferFromAllFolders": "true"}), ["b"]).rows[1] == (1.5,)


def test_inference_looks_past_folders_of_nulls(table, parquet, scan):
    assert scan(parquet(table(f"a=1/b={NULL_VALUE}", "a=2/b=5")), ["b"]).rows == [(None,), (5,)]


def test_a_given_schema_types_the_partition_columns(table, parquet, scan):
    top = table("p=007/q=true")
    fields = [t.StructField("P", t.STRING), t.StructField("q", t.BOOLEAN), t.StructField("v", t.LONG)]
    source = parquet(top, schema=t.StructType(fields))
    assert (source.schema.names, scan(source).rows) == (["v", "P", "q"], [(0, "007", True)])
    with pytest.raises(PySparkException, match="INVALID_PARTITION_VALUE"):
        scan(parquet(top, schema=t.StructType([t.StructField("q", t.INT)])))


def test_the_base_decides_which_folders_are_columns(table, parquet, scan):
    top = table("a=1/b=1", "a=x/b=2")
    assert scan(parquet(top / "a=x")).rows == [(0, 2)]
    assert scan(parquet(top / "*/*")).rows == [(0,), (0,)]
    assert scan(parquet(top, recursiveFileLookup=True)).rows == [(0,), (0,)]
    for paths in ([top / "a=1", top / "a=x"], [top / "*/*/*.parquet"]):
        assert scan(parquet(*paths, basePath=top)).rows == [(0, "1", 1), (0, "x", 2)]
    with pytest.raises(PySparkException, match="basePath"):
        parquet(top / "a=1", basePath=top / "a=x")


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["f.parquet", "_x.parquet", ".y.parquet", "other", "_temporary"], [(0,)]),
        (["_a=1", ".a=2", "notes.txt"], [(0, 1)]),
        (["a=1/more", "A=2"], [(0, 2), (0, 1)]),
        (["inner/a=1"], [(0, 1)]),
        (["v=5"], [(5,)]),
        (["a=1", "f.parquet"], "CONFLICTING_DIRECTORY_STRUCTURES"),
        (["a=1", "old"], "CONFLICTING_DIRECTORY_STRUCTURES"),
        (["x/a=1", "y/a=2"], "CONFLICTING_DIRECTORY_STRUCTURES"),
        (["a=1", "b=1"], "CONFLICTING_PARTITION_COLUMN_NAMES"),
        (["a=1", "a=2/b=1"], "CONFLICTING_PARTITION_COLUMN_NAMES"),
        (["a=1/b=1", "a=2"], "CONFLICTING_PARTITION_COLUMN_NAMES"),
        (["a="], "EMPTY_PARTITION_COLUMN_VALUE"),
        (["inner"], "UNABLE_TO_INFER_SCHEMA"),
    ],
    ids=str,
)
def test_layouts(table, parquet, scan, names, expected):
    if isinstance(expected, str):
        with pytest.raises(PySparkException, match=expected):
            scan(parquet(table(*names)))
    else:
        assert scan(parquet(table(*names))).rows == expected


def test_names_can_be_filtered(table, parquet, scan):
    assert scan(parquet(table("a=1/x.parquet", "a=2/y.parquet"), pathGlobFilter="{y,z}*")).rows == [(0, 2)]


def test_a_source_sees_nothing_of_a_later_write_until_it_is_refreshed(table, parquet, scan):
    top = table("a=1", "a=2")
    before = parquet(top)
    assert before == parquet(top)
    freeze_listings(str(top))
    table("a=2/new.parquet")
    assert before != parquet(top)
    assert len(scan(before).rows) == 2
    before.refresh()
    assert before == parquet(top)
    assert len(scan(before).rows) == 3


@pytest.mark.parametrize(
    "query",
    [
        "SELECT count(*) FROM t WHERE a = 2 AND b > 2",
        "SELECT count(*) FROM t JOIN (VALUES 1, 2) r(n) ON a = n JOIN range(1) ON v = id WHERE n = 2 AND b = 3",
        "SELECT count(*) FROM range(9) WHERE id IN (SELECT v FROM t WHERE a + 1 = 3 AND concat(b, '!') = '3!')",
    ],
)
def test_no_phase_of_a_query_lists_pruned_folders(spark, table, touched, query):
    top = table(*[f"a={a}/b={b}" for a in (1, 2, 3) for b in (1, 2, 3)])
    spark.read.parquet(str(top)).createOrReplaceTempView("t")
    touched["list_folder"].clear()
    assert spark.sql(query).first()[0] == 1
    assert touched["list_folder"] == [f"{top}/a=2/b=3"]
