"""Our page decoder against Arrow's, on whole and on damaged files."""

import decimal

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparksql.catalyst import types as t
from sparksql.columnar.arrays import arrow_type, plain
from sparksql.sources.parquet.flat import flat_column
from sparksql.sources.parquet.footer import footer_at
from sparksql.sources.parquet.page_table import PageTable, Workspace
from sparksql.sources.parquet.pages import Pages
from sparksql.storage.files import InputFile

TYPES = [
    t.BOOLEAN,
    t.SHORT,
    t.INT,
    t.LONG,
    t.DATE,
    t.DOUBLE,
    t.FLOAT,
    t.STRING,
    t.BINARY,
    t.DecimalType(15, 2),
    t.DecimalType(38, 4),
]


def random_column(data_type, rows, distinct, bits, null_share, run, seed):
    random = np.random.default_rng(seed)
    pool = random.integers(-(1 << bits), 1 << bits, distinct)
    picks = np.repeat(random.integers(0, distinct, rows), random.integers(1, run + 1, rows))[:rows]
    is_null = np.repeat(random.random(rows) < null_share, random.integers(1, run + 1, rows))[:rows]
    if isinstance(data_type, t.DecimalType):
        factor = 10**19 if data_type.precision > 18 and bits > 40 else 1
        entries = pa.array([decimal.Decimal(f"{int(n) % 10**14 * factor - 5}e-2") for n in pool], arrow_type(data_type))
    elif isinstance(data_type, t.BYTES_TYPES):
        entries = pa.array([str(n)[: n % 20] for n in pool]).cast(arrow_type(data_type))
    elif data_type == t.BOOLEAN:
        entries = pa.array(pool % 2 == 0)
    elif data_type in (t.INT, t.DATE):
        entries = pa.array(pool.astype(np.int32)).view(arrow_type(data_type))
    else:
        entries = pa.array(pool).cast(arrow_type(data_type), safe=False)
    return entries.take(pa.array(picks, mask=is_null))


def decoded(path, batch_rows=1000, chosen=None):
    footer = footer_at(str(path))
    with InputFile(str(path)) as file:
        column = flat_column(footer, 0)
        table = PageTable.open(file, column, range(len(footer.groups)), Workspace())
        pages = table and Pages(table, narrows=True)
        if pages is None or chosen is not None:
            return pages and [[pages.pick(part)] for part in np.array_split(chosen, 2) if len(part)]
        return [pages.read(start, min(start + batch_rows, footer.rows)) for start in range(0, footer.rows, batch_rows)]


def as_plain(batches, data_type):
    return pa.concat_arrays([plain(piece, data_type) for pieces in batches for piece in pieces])


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    data_type=st.sampled_from(TYPES),
    rows=st.integers(1, 3000),
    distinct=st.sampled_from([1, 2, 5, 100, 200, 700, 5000]),
    bits=st.sampled_from([3, 7, 15, 31, 62]),
    null_share=st.sampled_from([None, 0, 0.05, 0.5, 1]),
    run=st.sampled_from([1, 3, 150]),
    batch_rows=st.integers(50, 4000),
    options=st.fixed_dictionaries(
        {
            "compression": st.sampled_from(["snappy", "zstd", "none"]),
            "data_page_version": st.sampled_from(["1.0", "2.0"]),
            "use_dictionary": st.booleans(),
            "dictionary_pagesize_limit": st.sampled_from([300, 1 << 20]),
            "max_rows_per_page": st.sampled_from([13, 257, 20_000]),
            "row_group_size": st.sampled_from([701, 10_000]),
            "write_statistics": st.booleans(),
            "write_page_checksum": st.booleans(),
        }
    ),
)
def test_pages_give_what_was_written(
    tmp_path_factory, data_type, rows, distinct, bits, null_share, run, batch_rows, options
):
    path = tmp_path_factory.mktemp("pages") / "t.parquet"
    values = random_column(data_type, rows, distinct, bits, null_share or 0, run, seed=rows)
    schema = pa.schema([pa.field("v", values.type, nullable=null_share is not None)])
    pq.write_table(pa.table([values], schema=schema), path, **options)

    batches = decoded(path, batch_rows)

    assert as_plain(batches, data_type).equals(values)
    chosen = np.unique(np.random.default_rng(batch_rows).integers(0, rows, [5, rows][batch_rows % 2]))
    assert as_plain(decoded(path, chosen=chosen), data_type).equals(values.take(chosen))
    assert all(sum(map(len, pieces)) == batch_rows for pieces in batches[:-1])


@pytest.mark.parametrize("distinct", [1 << 9, 1 << 14, 1 << 15, 1 << 17])
def test_wide_codes_as_duckdb_packs_them(tmp_path, distinct):
    values = pa.table({"v": random_column(t.LONG, 2 * distinct + 3, distinct, 40, 0.01, 1, seed=1)})
    options = f"ROW_GROUP_SIZE 1000000, DICTIONARY_SIZE_LIMIT {2 * distinct}"
    duckdb.connect().register("t", values).execute(f"COPY t TO '{tmp_path}/t.parquet' ({options})")

    assert footer_at(f"{tmp_path}/t.parquet").groups[0].column(0).has_dictionary_page
    assert as_plain(decoded(tmp_path / "t.parquet"), t.LONG).equals(values.column(0).chunk(0))


@pytest.mark.parametrize("saved", [0, 1000, 100_000])
def test_snappy_pages_with_long_literals_and_overlapping_copies(tmp_path, saved):
    random = np.random.default_rng(saved)
    parts = [random.bytes(size) for size in (1, 3, 15, 16, 17, 70, 300, 70_000, 140_000)]
    values = pa.array([*parts, *(part * 9 for part in parts[:7]), parts[6], b"ab" * (saved // 2)])
    pq.write_table(pa.table({"v": values}), tmp_path / "t.parquet", use_dictionary=False, write_statistics=False)

    assert as_plain(decoded(tmp_path / "t.parquet"), t.BINARY).equals(values)


def test_booleans_as_duckdb_packs_them(tmp_path):
    values = pa.table({"v": random_column(t.BOOLEAN, 5003, 9, 7, 0.1, 3, seed=1)})
    duckdb.connect().register("t", values).execute(f"COPY t TO '{tmp_path}/t.parquet'")

    assert "PLAIN" in footer_at(f"{tmp_path}/t.parquet").groups[0].column(0).encodings
    assert as_plain(decoded(tmp_path / "t.parquet"), t.BOOLEAN).equals(values.column(0).chunk(0))


@pytest.mark.parametrize("use_dictionary", [True, False])
def test_wrong_statistics_change_no_value(tmp_path, use_dictionary):
    path, values = tmp_path / "t.parquet", pa.array([1, 2] * 700 + [1 << 40])
    pq.write_table(
        pa.table({"v": values}), path, use_dictionary=use_dictionary, compression="none", max_rows_per_page=99
    )
    data = path.read_bytes()
    footer = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    path.write_bytes(data[:footer] + data[footer:].replace((1 << 40).to_bytes(8, "little"), (9).to_bytes(8, "little")))

    assert flat_column(footer_at(str(path)), 0).bits == 8
    assert as_plain(decoded(path), t.LONG).equals(values)
    assert as_plain(decoded(path, chosen=np.array([1, 1400])), t.LONG).to_pylist() == [2, 1 << 40]


@pytest.mark.parametrize("data_type", [t.LONG, t.BOOLEAN, t.STRING, t.DecimalType(15, 2)])
@pytest.mark.parametrize(("compression", "version"), [("none", "1.0"), ("snappy", "1.0"), ("snappy", "2.0")])
def test_damaged_pages_give_an_error_or_what_arrow_reads(tmp_path, data_type, compression, version):
    random, whole = np.random.default_rng(7), tmp_path / "whole.parquet"
    values = random_column(data_type, 600, 90, 20, 0.2, 12, seed=3)
    options = {"data_page_version": version, "max_rows_per_page": 100, "dictionary_pagesize_limit": 200}
    pq.write_table(pa.table({"v": values}), whole, compression=compression, **options)
    data, refused = whole.read_bytes(), 0
    end = footer_at(str(whole)).groups[0].column(0).total_compressed_size + 4
    for attempt in range(150):
        damaged, path = bytearray(data), tmp_path / f"{attempt}.parquet"
        for place in random.integers(4, end, random.integers(1, 4)):
            damaged[place] = random.choice([0, 255, damaged[place] ^ 1 << random.integers(8)])
        path.write_bytes(damaged)
        try:
            batches = decoded(path)
        except (OSError, pa.ArrowException):
            refused += 1
            continue
        try:
            expected = pq.ParquetFile(path).read(use_threads=False).column(0).combine_chunks()
        except (OSError, pa.ArrowException):
            continue  # over a part that we have no use for, such as a page's statistics
        assert batches is None or as_plain(batches, data_type).equals(expected)
        chosen = np.arange(attempt % 7, 600, 7)
        assert batches is None or as_plain(decoded(path, chosen=chosen), data_type).equals(expected.take(chosen))
    assert refused


def test_a_page_that_fails_its_checksum_is_refused(tmp_path):
    path = tmp_path / "t.parquet"
    pq.write_table(pa.table({"v": range(1000)}), path, compression="none", write_page_checksum=True)
    data = bytearray(path.read_bytes())
    data[500] ^= 1
    path.write_bytes(data)

    with pytest.raises(OSError, match="`v` does not match its checksum"):
        decoded(path)


@pytest.mark.parametrize(
    "options",
    [{}, {"use_dictionary": False, "column_encoding": {"c3": "DELTA_BINARY_PACKED"}}, {"compression": "gzip"}],
)
def test_a_query_mixes_our_columns_and_arrows(spark, tmp_path, options):
    rows = 200_000
    columns = {f"c{n}": random_column(kind, rows, 300, 14, 0.1, 3, seed=n) for n, kind in enumerate(TYPES)}
    table = pa.table(
        columns | {"flag": np.arange(rows) % 3 == 0, "pair": pa.StructArray.from_arrays([columns["c0"]], "a")}
    )
    pq.write_table(table.slice(0, 30_000), tmp_path / "1.parquet", row_group_size=9_000, **options)
    pq.write_table(table.slice(30_000), tmp_path / "2.parquet", **options)

    assert spark.read.parquet(str(tmp_path)).toArrow().equals(table)
