"""What a footer tells of a flat column, or a leaf of a nested one, whose pages we can decode ourselves."""

from __future__ import annotations

from typing import Any, NamedTuple

import pyarrow as pa

from sparksql.codegen.buffers import VIEW_BITS
from sparksql.codegen.datum import Span
from sparksql.functions.compiled.parquet import headers as h
from sparksql.functions.compiled.parquet.values import Stored
from sparksql.sources.parquet import statistics
from sparksql.sources.parquet.footer import Footer, remembered

CODECS = {"UNCOMPRESSED": h.UNCOMPRESSED, "SNAPPY": h.SNAPPY, "ZSTD": h.OTHER_CODEC}
_STORED: dict[str, Stored] = {"INT32": 32, "FLOAT": 32, "INT64": 64, "DOUBLE": 64}


class FlatColumn(NamedTuple):
    name: str
    decoded: pa.DataType  # as Arrow would give it
    stored: Stored
    length: int  # of a stored number
    null_levels: int  # how many of its ancestors, and itself, may be NULL or empty
    list_levels: int
    bits: int  # that the statistics call for
    has_few_strings: bool
    codec: str
    chunks: list[tuple[int, int, int]]  # the start, size and rows of each; in a list, each element counts

    @property
    def full_bits(self) -> int:
        return VIEW_BITS if self.stored == "strings" else max(8, self.decoded.bit_width)


@remembered
def flat_column(footer: Footer, position: int) -> FlatColumn | None:
    column = footer.columns[position]
    if column.decoded.num_fields:
        return None
    own = leaf_column(footer, column.name, column.leaves[0], column.decoded)
    return own if own is None or own.stored in (1, "strings") else own._replace(bits=_bits_needed(footer, position))


def leaf_column(footer: Footer, name: str, number: int, decoded: pa.DataType) -> FlatColumn | None:
    leaf = footer.metadata.schema.column(number)
    stored = _stored_form(leaf.physical_type, leaf.length, decoded)
    chunks = [group.column(number) for group in footer.groups]
    codecs = {None if chunk.file_path else chunk.compression for chunk in chunks}
    if stored is None or len(codecs) != 1 or not codecs <= CODECS.keys():
        return None
    counts = [chunk.num_values for chunk in chunks] if leaf.max_repetition_level else footer.group_rows
    column = FlatColumn(
        name,
        decoded,
        stored,
        stored // 8 if isinstance(stored, int) else leaf.length,
        leaf.max_definition_level,
        leaf.max_repetition_level,
        0,
        stored == "strings" and statistics.has_few_strings(footer, number),
        chunks[0].compression,
        [(_first_page(chunk), chunk.total_compressed_size, count) for chunk, count in zip(chunks, counts)],
    )
    return column._replace(bits=column.full_bits)


def _stored_form(physical: str, length: int, decoded: pa.DataType) -> Stored | None:
    if physical == "BYTE_ARRAY":
        return "strings" if decoded in (pa.string(), pa.binary()) else None
    if physical == "FIXED_LEN_BYTE_ARRAY":
        return "bytes" if pa.types.is_decimal128(decoded) and 0 < length <= 16 else None
    if physical == "BOOLEAN":
        return 1
    if physical == "INT32" and decoded in (pa.int8(), pa.int16()):
        return 32
    is_same = pa.types.is_signed_integer(decoded) or pa.types.is_floating(decoded) or pa.types.is_temporal(decoded)
    return _STORED.get(physical) if is_same and decoded.bit_width == _STORED.get(physical) else None


def _first_page(chunk: Any) -> int:
    dictionary = chunk.dictionary_page_offset if chunk.has_dictionary_page else 0
    return dictionary if 0 < dictionary < chunk.data_page_offset else chunk.data_page_offset


def _bits_needed(footer: Footer, position: int) -> int:
    """One width for the whole file, since each needs its own generated code."""
    decoded = footer.columns[position].decoded
    filled = [each for each in statistics.bounds(footer, position) or () if each.nulls != each.rows]
    if not filled or pa.types.is_timestamp(decoded) or not all(isinstance(each.low, int) for each in filled):
        return decoded.bit_width
    span = Span(min(each.low for each in filled), max(each.high for each in filled))
    return min(decoded.bit_width, span.storage_bits)
