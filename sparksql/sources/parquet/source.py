"""Plans scans of Parquet files: their schema, their statistics and which task reads which row groups."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Sequence

from sparksql.catalyst import types as t
from sparksql.catalyst.plans import Scan
from sparksql.catalyst.relation import ColumnStatistics, Statistics
from sparksql.errors import PySparkException
from sparksql.settings import files, language
from sparksql.sources.files import FileSource, spread_over
from sparksql.sources.listing import Located
from sparksql.sources.parquet.bindings import bind
from sparksql.sources.parquet.footer import Footer, footer_at
from sparksql.sources.parquet.reader import ParquetReader
from sparksql.sources.parquet.statistics import column_statistics
from sparksql.sources.scanning import Request

_SAMPLED_FILES = 8
_MOST_FOOTERS_WHILE_PLANNING = 64


class ParquetSource(FileSource):
    format = "parquet"
    has_row_index = prunes_fields = is_columnar = sifts_rows = True

    def _infer_schema(self) -> t.StructType:
        merges = self.options.or_setting("mergeSchema", files.PARQUET_MERGE_SCHEMA)
        return self._schema_from(lambda path: footer_at(path).schema(self.options.settings), merges)

    def statistics(self, scan: Scan) -> Statistics:
        """From the footers of a few files, scaled by size."""
        selected = self.select_files(scan).files
        sample = spread_over(selected, _SAMPLED_FILES)
        footers, sampled_bytes = [], 0
        for file in sample:
            with contextlib.suppress(PySparkException):  # the scan reports it, if it gets that far
                footers.append(footer_at(file.entry.path))
                sampled_bytes += file.entry.size
        scale = sum([file.entry.size for file in selected]) / max(1, sampled_bytes)
        columns = {
            column.id: self.partition_statistics(selected, ordinal)
            if self.is_partition_column(ordinal)
            else _combined(self._file_statistics(footers, ordinal), scale)
            for column, ordinal in zip(scan.columns, scan.ordinals)
            if ordinal < len(self.schema)
        }
        return Statistics(sum([footer.rows for footer in footers]) * scale, columns)

    def _file_statistics(self, footers: Sequence[Footer], ordinal: int) -> list[tuple[ColumnStatistics, int]]:
        field, case_sensitive = self.schema.fields[ordinal], self.options.settings[language.CASE_SENSITIVE]
        found = []
        for footer in footers:
            try:
                binding = bind(footer, field.name, field.dataType, case_sensitive)
            except PySparkException:
                continue
            if binding is None:
                found.append((ColumnStatistics(distinct=0, null_share=1.0), footer.rows))
            else:
                known = column_statistics(footer, binding.column.position)
                is_same = binding.has_bounds and binding.stored.__class__ is field.dataType.__class__
                found.append((known if is_same else known._replace(minimum=None, maximum=None), footer.rows))
        return found

    def _reader(self, request: Request, selected: Sequence[Located]) -> ParquetReader:
        is_many = len(selected) > _MOST_FOOTERS_WHILE_PLANNING
        return ParquetReader(request, self.options, is_many)


def _combined(parts: Sequence[tuple[ColumnStatistics, int]], scale: float) -> ColumnStatistics:
    """One column over files of so many rows each, which stand for `scale` times as much data."""
    if len(parts) == 1 and scale == 1:
        return parts[0][0]
    filled = [part for part, rows in parts if rows and part.null_share != 1]
    low = high = distinct = None
    ranges, is_clustered = [], False
    if filled and all(part.minimum is not None for part in filled):
        ranges = sorted((part.minimum, part.maximum) for part in filled)
        low, high = ranges[0][0], max(end for _, end in ranges)
        is_clustered = len(ranges) > 1 and all(a[1] <= b[0] and a != b for a, b in itertools.pairwise(ranges))
    if counts := [part.distinct for part in filled if part.distinct is not None]:
        is_unique = sum(counts) >= 0.9 * sum(rows for _, rows in parts)
        distinct = sum(counts) * scale if is_clustered or is_unique else max(counts)
        distinct = min(distinct, high - low + 1) if isinstance(low, int) and isinstance(high, int) else distinct
    null_share = _mean([(part.null_share, rows) for part, rows in parts])
    width = _mean([(part.width, rows) for part, rows in parts])
    return ColumnStatistics(low, high, distinct, null_share, width, is_clustered or all(p.is_clustered for p in filled))


def _mean(weighted: Sequence[tuple[float | None, int]]) -> float | None:
    known = [(value, weight) for value, weight in weighted if value is not None and weight]
    return sum(value * weight for value, weight in known) / sum(weight for _, weight in known) if known else None
