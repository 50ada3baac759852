"""What a footer tells of a column in each row group. Each fact is gathered once."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.relation import ColumnStatistics
from sparksql.columnar.sketch import population
from sparksql.sources.parquet.footer import Footer, remembered
from sparksql.sources.parquet.thrift import DictionaryPage, dictionary_page
from sparksql.sources.pruning import Bounds, summary
from sparksql.storage import files

_PAGE_HEADER_BYTES = 64
_FULL_DICTIONARY_BYTES = 1_000_000  # near this size, writers give up on a chunk's dictionary
_MOST_BYTES_PER_CODE = 2.5


class Sizes(NamedTuple):
    """Bytes in each row group."""

    stored: list[int]
    uncompressed: list[int]


@remembered
def _leaf_sizes(footer: Footer, leaf: int) -> Sizes:
    chunks = [group.column(leaf) for group in footer.groups]
    return Sizes([chunk.total_compressed_size for chunk in chunks], [chunk.total_uncompressed_size for chunk in chunks])


@remembered
def sizes(footer: Footer, leaves: Sequence[int]) -> Sizes:
    own = [_leaf_sizes(footer, leaf) for leaf in leaves]
    nothing = [0] * len(footer.groups)
    return Sizes(
        list(map(sum, zip(nothing, *[leaf.stored for leaf in own]))),
        list(map(sum, zip(nothing, *[leaf.uncompressed for leaf in own]))),
    )


@remembered
def has_few_strings(footer: Footer, leaf: int) -> bool:
    """Whether a leaf of strings is best kept as codes. Where a chunk has none, Arrow would hash every string."""
    chunks = [group.column(leaf) for group in footer.groups]
    most_bytes = _MOST_BYTES_PER_CODE * sum([chunk.num_values for chunk in chunks])
    return (
        all(chunk.has_dictionary_page for chunk in chunks) and sum(_leaf_sizes(footer, leaf).uncompressed) <= most_bytes
    )


@remembered
def bounds(footer: Footer, position: int) -> list[Bounds] | None:
    """In terms of the stored type. Arrow already withholds the statistics of writers that are known to be wrong."""
    column = footer.columns[position]
    if column.decoded.num_fields:
        return None
    read = _bound_reader(footer, column.decoded)
    is_floating = pa.types.is_floating(column.decoded)  # writers leave NaN out of the bounds
    physical_type, found = footer.metadata.schema.column(column.leaves[0]).physical_type, []
    for group, rows in zip(footer.groups, footer.group_rows):
        chunk = group.column(column.leaves[0])
        stated = chunk.statistics if chunk.physical_type == physical_type else None  # or Arrow would abort
        nulls = low = high = None
        if stated is not None:
            nulls = stated.null_count
            if read and stated.has_min_max:
                low, high = read(stated.min_raw), read(stated.max_raw)
        is_range = low is not None and low <= high
        found.append(Bounds(rows, nulls, low, high, is_floating) if is_range else Bounds(rows, nulls))
    return found


def _bound_reader(footer: Footer, decoded: pa.DataType) -> Callable[[Any], Any] | None:
    if pa.types.is_float16(decoded) or pa.types.is_null(decoded) or pa.types.is_time(decoded):
        return None
    if pa.types.is_unsigned_integer(decoded):
        return lambda raw: raw % (1 << decoded.bit_width)
    if pa.types.is_timestamp(decoded):
        nanoseconds = {"ms": 1_000_000, "us": 1000, "ns": 1}[decoded.unit]
        return lambda raw: raw * nanoseconds // 1000
    if pa.types.is_decimal(decoded):
        if (footer.metadata.created_by or "").startswith("parquet-cpp version"):  # it ordered their bytes wrongly
            return None
        return lambda raw: int.from_bytes(raw, signed=True) if isinstance(raw, bytes) else raw
    return lambda raw: raw


@remembered
def column_statistics(footer: Footer, position: int) -> ColumnStatistics:
    column = footer.columns[position]
    stored = footer.type_of(column)
    width = sum(sizes(footer, column.leaves).uncompressed) / max(1, footer.rows)
    chunks = bounds(footer, position)
    if not chunks:
        return ColumnStatistics(width=width)
    page, known = _first_dictionary(footer, column.leaves[0]), summary(chunks, stored)
    if not isinstance(stored, t.BYTES_TYPES):
        width = max(1, column.decoded.bit_width // 8) if stored != t.NULL else 0
    elif page and page.entries:
        width = max(width, page.size / page.entries)
    return known._replace(distinct=_distinct(chunks, page), width=width)


def _first_dictionary(footer: Footer, leaf: int) -> DictionaryPage | None:
    chunk = footer.groups[0].column(leaf)
    if not chunk.has_dictionary_page:
        return None
    try:
        with files.InputFile(footer.path) as file:
            return dictionary_page(file.read_at(chunk.dictionary_page_offset, _PAGE_HEADER_BYTES))
    except (OSError, pa.ArrowException):
        return None  # the scan will report it


def _distinct(chunks: list[Bounds], page: DictionaryPage | None) -> float | None:
    """From the size of the first row group's dictionary, and from the range of integers."""
    values = sum(chunk.rows - (chunk.nulls or 0) for chunk in chunks)
    ranges = sorted((chunk.low, chunk.high) for chunk in chunks if chunk.low is not None)
    most = None
    if len(ranges) == len(chunks) and isinstance(ranges[0][0], int):
        most = min(values, max(high for _, high in ranges) - ranges[0][0] + 1)
    sampled = chunks[0].rows - (chunks[0].nulls or 0)
    if page is None or page.size >= _FULL_DICTIONARY_BYTES or sampled <= 0 or page.entries <= 0:
        return most
    is_clustered = len(ranges) == len(chunks) and all(a[1] <= b[0] < b[1] for a, b in itertools.pairwise(ranges))
    estimate = page.entries * values / sampled if is_clustered else population(page.entries, sampled, values)
    return min(max(estimate, len(set(itertools.chain(*ranges)))), most or values)
