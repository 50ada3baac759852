"""Nested columns from their pages, against Arrow's reader, on whole and on damaged files."""

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparksql.sources.parquet.footer import footer_at
from sparksql.sources.parquet.nested import NestedRows, nested_column
from sparksql.sources.parquet.page_table import Workspace
from sparksql.storage.files import InputFile

LEAVES = st.sampled_from([pa.int64(), pa.int8(), pa.float64(), pa.string(), pa.bool_(), pa.decimal128(20, 2)])


def containers(parts):
    fields = st.builds(lambda form, nullable: pa.field("element", form, nullable), parts, st.booleans())
    structs = st.lists(fields, min_size=1, max_size=3)
    return st.one_of(
        fields.map(pa.list_),
        parts.map(lambda form: pa.map_(pa.string(), form)),
        structs.map(lambda own: pa.struct([field.with_name(f"f{n}") for n, field in enumerate(own)])),
    )


def random_array(form, rows, null_share, random, nullable=True):
    mask = random.random(rows) < null_share * nullable
    if not form.num_fields:
        return pa.array(random.integers(0, 2 if form == pa.bool_() else 100, rows, np.int8), mask=mask).cast(form)
    if pa.types.is_struct(form):
        fields = [random_array(field.type, rows, null_share, random, field.nullable) for field in form]
        return pa.StructArray.from_arrays(fields, fields=list(form), mask=pa.array(mask))
    offsets = np.cumsum([0, *(random.integers(0, 4, rows) * ~mask)]).astype(np.int32)
    if pa.types.is_map(form):
        keys = random_array(form.key_type, offsets[-1], 0, random)
        values = random_array(form.item_type, offsets[-1], null_share, random)
        return pa.MapArray.from_arrays(offsets, keys, values, form, mask=pa.array(mask))
    elements = random_array(form.value_type, offsets[-1], null_share, random, form.value_field.nullable)
    return pa.ListArray.from_arrays(offsets, elements, form, mask=pa.array(mask))


def decoded(path):
    footer = footer_at(str(path))
    column = footer.columns[0]
    root = nested_column(footer, column.name, column.decoded, tuple(column.leaves))
    with InputFile(str(path)) as file:
        rows = NestedRows.open(file, footer, root, range(len(footer.groups)), Workspace())
    if rows is None:
        return None
    (array,) = rows.read(0, footer.rows)
    array.validate(full=True)
    return array


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    form=containers(st.recursive(LEAVES, containers, max_leaves=4)),
    nullable=st.booleans(),
    rows=st.integers(1, 400),
    null_share=st.sampled_from([0, 0.1, 0.6, 1]),
    options=st.fixed_dictionaries(
        {
            "compression": st.sampled_from(["snappy", "none"]),
            "data_page_version": st.sampled_from(["1.0", "2.0"]),
            "use_dictionary": st.booleans(),
            "max_rows_per_page": st.sampled_from([13, 20_000]),
            "row_group_size": st.sampled_from([101, 10_000]),
        }
    ),
)
def test_levels_give_what_was_written(tmp_path_factory, form, nullable, rows, null_share, options):
    path = tmp_path_factory.mktemp("nested") / "t.parquet"
    values = random_array(form, rows, null_share, np.random.default_rng(rows), nullable)
    pq.write_table(pa.table([values], schema=pa.schema([pa.field("v", form, nullable)])), path, **options)

    assert decoded(path).to_pylist() == values.to_pylist()


FORM = pa.list_(pa.struct([("tags", pa.map_(pa.string(), pa.int64())), ("name", pa.string())]))


def test_levels_as_duckdb_writes_them(tmp_path):
    form = pa.list_(pa.struct([("numbers", pa.list_(pa.int64())), ("name", pa.string())]))
    values = pa.table({"v": random_array(form, 5000, 0.2, np.random.default_rng(1))})
    duckdb.connect().register("t", values).execute(f"COPY t TO '{tmp_path}/t.parquet'")

    assert decoded(tmp_path / "t.parquet").to_pylist() == values["v"].to_pylist()


@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_damaged_levels_give_an_error_or_a_sound_array(tmp_path, version):
    random, whole = np.random.default_rng(5), tmp_path / "whole.parquet"
    table = pa.table({"v": random_array(FORM, 200, 0.2, random)})
    pq.write_table(table, whole, compression="none", data_page_version=version, write_statistics=False)
    data, outcomes = whole.read_bytes(), set()
    end = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    for attempt in range(300):
        damaged, path = bytearray(data), tmp_path / f"{attempt}.parquet"
        damaged[random.integers(4, end)] ^= 1 << random.integers(7)
        path.write_bytes(damaged)
        try:
            array = decoded(path)
            outcomes.add(array and len(array))
        except OSError:
            outcomes.add("refused")
    assert outcomes - {None} == {200, "refused"}


def test_a_query_reads_some_fields_in_batches(spark, tmp_path):
    rows = 30_000
    values = random_array(FORM, rows, 0.2, np.random.default_rng(2))
    pq.write_table(pa.table({"v": values}), tmp_path / "t.parquet", row_group_size=9000)
    frame = spark.read.parquet(str(tmp_path))

    names = [row and [each and each["name"] for each in row] for row in values.to_pylist()]
    assert frame.selectExpr("v.name").toArrow()["name"].to_pylist() == names
    assert frame.limit(2500).toArrow()["v"].to_pylist() == values[:2500].to_pylist()
