"""Reads ORC files, which split by stripes."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Iterator, Sequence

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.columnar.arrays import BATCH_ROWS, arrow_type, make_batch
from sparksql.core.task import TaskContext
from sparksql.errors import PySparkException
from sparksql.settings import binary_formats, language
from sparksql.settings.base import BOOLEAN
from sparksql.sources.evolution import column_conversion
from sparksql.sources.files import FileSource
from sparksql.sources.listing import Located
from sparksql.sources.options import Options
from sparksql.sources.orc.stripes import StripeDecoder
from sparksql.sources.orc.tail import Column, Stripe, Tail
from sparksql.sources.pruning import Bounds, chunks_to_read
from sparksql.sources.scanning import Metrics, Piece, PieceReader, Request
from sparksql.storage import files

_HIVE_NAME = re.compile(r"_col\d+")


def _tail_at(path: str) -> Tail:
    with files.InputFile(path) as file:
        return Tail(file)


class OrcSource(FileSource):
    format = "orc"
    prunes_fields = True

    def _infer_schema(self) -> t.StructType:
        merges = self.options.or_setting("mergeSchema", binary_formats.ORC_MERGE_SCHEMA)
        return self._schema_from(lambda path: _tail_at(path).schema, merges)

    def _estimated_rows(self, selected: Sequence[Located]) -> float:
        sizes = [file.entry.size for file in selected]
        with contextlib.suppress(ValueError, OSError, PySparkException):  # the scan reports it, if it gets that far
            return _tail_at(selected[sizes.index(max(sizes))].entry.path).rows * sum(sizes) / max(sizes)
        return super()._estimated_rows(selected)

    def _reader(self, request: Request, selected: Sequence[Located]) -> PieceReader:
        return _Reader(request, self.options, self.stored_schema.names)


class _Reader(PieceReader):
    counts_bytes = True

    def __init__(self, request: Request, options: Options, all_names: Sequence[str]) -> None:
        self._request, self._options, self._all_names = request, options, all_names
        self._by_position = options.parsed("orc.force.positional.evolution", BOOLEAN, False)

    def is_splittable(self, file: files.Entry) -> bool:
        return True

    def _columns(self, tail: Tail) -> list[Column | None]:
        """For each wanted column, the part of it that the file has. Old Hive names its columns only by position."""
        fold, names = self._options.folded, tail.schema.names
        if self._by_position or all(map(_HIVE_NAME.fullmatch, names)):
            names = list(self._all_names)
        self._options.check_distinct(names)
        stored = dict(zip(map(fold, names), tail.root.children))
        return [
            _needed(column, field.dataType, fold) if (column := stored.get(fold(field.name))) else None
            for field in self._request.schema
        ]

    def read(self, piece: Piece, task: TaskContext) -> Iterator[pa.RecordBatch]:
        scan_id, metrics = self._request.scan_id, task.metrics
        with files.InputFile(piece.file.path) as file:
            if file.version.size != piece.file.size:
                raise OSError("it changed after it was listed")
            tail = Tail(file)
            columns = self._columns(tail)
            metrics[scan_id, "files_read"] += piece.start == 0
            possible = set(self._possible_stripes(file, tail, columns))
            for number, stripe in enumerate(tail.stripes):
                if piece.start <= stripe.offset < piece.start + piece.length:
                    metrics[scan_id, "row_groups_read" if number in possible else "row_groups_skipped"] += 1
                    if number in possible:
                        yield from self._read_stripe(file, tail, stripe, columns, metrics)

    def _read_stripe(
        self, file: files.InputFile, tail: Tail, stripe: Stripe, columns: Sequence[Column | None], metrics: Metrics
    ) -> Iterator[pa.RecordBatch]:
        request, root = self._request, tail.root._replace(children=tuple(filter(None, columns)))
        most_rows = min(BATCH_ROWS, request.limit or BATCH_ROWS)
        changes = [
            None if column is None else column_conversion(file.path, column.data_type, field, self._options.folded)
            for column, field in zip(columns, request.schema)
        ]
        decoded: Iterator[tuple[list[pa.Array], int]]
        if root.children:
            decoder = StripeDecoder(file, tail, stripe, root, request.settings[language.TIME_ZONE])
            metrics[request.scan_id, "bytes_read"] += decoder.bytes_read
            decoded = ((arrays, len(arrays[0])) for arrays in decoder.batches(most_rows))
        else:
            decoded = (([], min(most_rows, stripe.rows - start)) for start in range(0, stripe.rows, most_rows))
        for arrays, rows in decoded:
            wanted = [
                change(arrays.pop(0)) if change else pa.nulls(rows, arrow_type(field.dataType))
                for change, field in zip(changes, request.schema)
            ]
            yield make_batch(wanted, rows)

    def _possible_stripes(self, file: files.InputFile, tail: Tail, columns: Sequence[Column | None]) -> Sequence[int]:
        request = self._request
        if not request.filters:
            return range(len(tail.stripes))
        stated = tail.bounds_in(file)
        same = {
            key: c for key, c, f in zip(request.column_ids, columns, request.schema) if c and c.data_type == f.dataType
        }

        def bounds_of(key: int) -> list[Bounds] | None:
            return stated(same[key]) if key in same else None

        return chunks_to_read(request.filters, len(tail.stripes), bounds_of)


def _needed(column: Column, wanted: t.DataType, fold: Callable[[str], str]) -> Column:
    """The column without the fields that are not wanted."""
    stored, children = column.data_type, column.children
    if isinstance(stored, t.StructType) and isinstance(wanted, t.StructType):
        types = {fold(field.name): field.dataType for field in wanted}
        pairs = [(name, child) for name, child in zip(stored.names, children) if fold(name) in types]
        kept = [(name, _needed(child, types[fold(name)], fold)) for name, child in pairs]
        kept = kept or list(zip(stored.names, children))[:1]
        stored = t.StructType([t.StructField(name, child.data_type) for name, child in kept])
        children = tuple([child for _, child in kept])
    elif isinstance(stored, t.ArrayType) and isinstance(wanted, t.ArrayType):
        children = (_needed(children[0], wanted.elementType, fold),)
        stored = t.ArrayType(children[0].data_type)
    elif isinstance(stored, t.MapType) and isinstance(wanted, t.MapType):
        children = (children[0], _needed(children[1], wanted.valueType, fold))
        stored = t.MapType(stored.keyType, children[1].data_type)
    return column._replace(data_type=stored, children=children)
