"""What all formats of files share: paths, schemas, partition columns and the pruning of their folders."""

from __future__ import annotations

import contextlib
import copy
import functools
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, ClassVar, Self, TypeVar

import pyarrow as pa

from sparksql.catalyst import expressions as e
from sparksql.catalyst import types as t
from sparksql.catalyst.display import listed
from sparksql.catalyst.plans import Scan
from sparksql.catalyst.relation import ColumnStatistics, Statistics
from sparksql.catalyst.subqueries import Subquery
from sparksql.columnar.values import from_internal_values, internal_values, is_true
from sparksql.core.rdd import BaseRDD, SourceRDD
from sparksql.errors import PySparkException, error
from sparksql.functions.evaluator import evaluate
from sparksql.settings import Settings, language
from sparksql.settings import files as file_settings
from sparksql.sources import hidden
from sparksql.sources.base import ScanContext, Source
from sparksql.sources.evolution import merged_schema
from sparksql.sources.listing import FileIndex, Located, Selection
from sparksql.sources.options import Options
from sparksql.sources.partitions import NULL_VALUE, inferred_type, unescaped
from sparksql.sources.scanning import ColumnMaker, FileScan, PieceReader, Request, Share, reading
from sparksql.storage.files import Entry, for_each

T = TypeVar("T")

_MOST_DEPTH = 50
_BYTES_PER_VALUE = 8
_SAMPLED_FOLDERS = 16


class _PartitionColumn:
    def __init__(self, name: str, data_type: t.DataType, is_inferred: bool, options: Options) -> None:
        if isinstance(data_type, t.NESTED_TYPES):
            raise error("INVALID_PARTITION_COLUMN_DATA_TYPE", column=name, type=data_type.sql)
        self.field = t.StructField(name, data_type)
        self._is_inferred, self._options = is_inferred, options
        self.values: dict[str, Any] = {NULL_VALUE: None}  # by escaped text

    def parse(self, paths: Mapping[str, str]) -> None:
        """Adds values. Each escaped text comes with a path that holds it."""
        new = [text for text in paths if text not in self.values]
        if not new:
            return
        data_type, settings = self.field.dataType, self._options.settings
        for text in new if self._is_inferred else ():
            if inferred_type([text], settings[file_settings.SPARK_DEFAULTS], data_type) != data_type:
                advice = f"That type was inferred from other folders; set {file_settings.INFER_FROM_ALL_FOLDERS.key}"
                raise self._invalid(paths[text], f"{advice} to true, or give a schema.")
        array = from_internal_values([unescaped(text) for text in new], t.STRING)
        if not isinstance(data_type, t.StringType):
            column = e.Attribute("value", t.STRING, True, 0)
            zone = self._options.text("timeZone") or settings[language.TIME_ZONE]
            (array,) = evaluate([e.Cast(column, data_type, e.Mode.TRY, zone)], {column.id: array}, len(new))
        for text, value in zip(new, internal_values(array, data_type)):
            if value is None:
                raise self._invalid(paths[text], "Give the column another type in the schema.")
            self.values[text] = value

    def _invalid(self, path: str, advice: str) -> PySparkException:
        name, data_type = self.field.name, self.field.dataType
        return error("INVALID_PARTITION_VALUE", column=name, path=path, type=data_type.sql, advice=advice)


class FileSource(Source):
    """Two are equal if they read the same paths in the same way, and neither knows of a change between them."""

    format: ClassVar[str]
    has_row_index: ClassVar[bool] = False
    takes_empty_files: ClassVar[bool] = False  # whether a file of no bytes is a table of no columns
    prunes_fields: ClassVar[bool] = False  # whether a request's structs may lack fields that the schema has

    def __init__(self, paths: Sequence[str], options: Options, schema: t.StructType | None) -> None:
        self.options = options
        self.index = FileIndex(paths, options, f".{self.format}")
        self._partition_columns = self._typed_partition_columns(schema)
        self._last_selection: tuple[object, Selection] | None = None
        levels = {options.folded(name): level for level, name in enumerate(self.index.column_names)}
        if schema is not None:
            # As in Spark, partition columns go last, unless a stream has written the files.
            fields = [f for f in schema if self.index.is_stream_output or options.folded(f.name) not in levels]
        elif self.index.first_file is not None:
            fields = self._infer_schema().fields
        elif self.takes_empty_files and self.index.has_seen_empty_file:
            fields = []
        else:
            fields = self._schema_without_files().fields
        options.check_distinct(field.name for field in fields)
        options.check_distinct(self.index.column_names)

        # A folder's value wins over a column of the same name in its files.
        places = {options.folded(field.name): ordinal for ordinal, field in enumerate(fields)}
        by_ordinal, self._levels = dict(enumerate(fields)), {}
        for name, level in levels.items():
            ordinal = places.get(name, len(by_ordinal))
            by_ordinal[ordinal], self._levels[ordinal] = self._partition_columns[level].field, level
        self.stored_schema = t.StructType([f for o, f in by_ordinal.items() if o not in self._levels]).toNullable()
        # Any file may hold a NULL anywhere, whatever the schema promises.
        self._schema = t.StructType(list(by_ordinal.values())).toNullable()
        self._narrowed_types: Mapping[int, t.DataType] = {}

    @abstractmethod
    def _infer_schema(self) -> t.StructType:
        """The columns in the files, of which there is at least one."""

    @abstractmethod
    def _reader(self, request: Request, selected: Sequence[Located]) -> PieceReader:
        """For one scan of these files."""

    def _schema_without_files(self) -> t.StructType:
        raise self.no_schema()

    def no_schema(self) -> PySparkException:
        return error("UNABLE_TO_INFER_SCHEMA", format=self.format, paths=listed(list(self.index.patterns)) or "[]")

    def from_each_file(self, look: Callable[[Entry], T]) -> Iterator[T]:
        """For inference: what `look` finds in each file that is not passed over as missing or damaged.

        Folders are listed only if more than the first result is taken.
        """
        ignored, first = self._ignored(self.options.settings), self.index.first_file

        def in_order() -> Iterator[Entry]:
            yield from [first] if first else []
            yield from (file.entry for file in self.index.select(lambda folders: folders).files if file.entry != first)

        for entry in in_order():
            with reading(entry.path, ignored):
                yield look(entry)

    def _schema_from(self, look: Callable[[str], t.StructType], merges: bool) -> t.StructType:
        """That of the first file, or of all together. `look` takes a path. Hive leaves files with no columns."""

        def tolerantly(path: str) -> tuple[str, t.StructType]:
            with reading(path, self._ignored(self.options.settings)):
                return path, look(path)
            return path, t.StructType([])

        schema: t.StructType | None
        if merges:
            paths = [file.entry.path for file in self.index.select(lambda folders: folders).files]
            schema = merged_schema(for_each(tolerantly, paths), self.options.folded)
        else:
            schema = next(filter(len, self.from_each_file(lambda file: look(file.path))), None)
        if schema is None or not schema.fields:
            raise self.no_schema()
        return schema

    def _ignored(self, settings: Settings) -> tuple[str, ...]:
        """The conditions for which the rest of a file is passed over."""
        options = Options(self.options.texts, settings)
        missing = options.or_setting("ignoreMissingFiles", file_settings.IGNORE_MISSING_FILES)
        corrupt = options.or_setting("ignoreCorruptFiles", file_settings.IGNORE_CORRUPT_FILES)
        conditions = ("FILE_NOT_EXIST",) * missing + ("CANNOT_READ_FILE_FOOTER", "NO_HINT") * corrupt
        return tuple([f"FAILED_READ_FILE.{condition}" for condition in conditions])

    def _estimated_rows(self, selected: Sequence[Located]) -> float:
        return sum([file.entry.size for file in selected]) / (_BYTES_PER_VALUE * max(1, len(self.stored_schema)))

    def statistics(self, scan: Scan) -> Statistics:
        selected = self.select_files(scan).files
        pairs = [(column, ordinal) for column, ordinal in zip(scan.columns, scan.ordinals) if ordinal in self._levels]
        columns = {column.id: self.partition_statistics(selected, ordinal) for column, ordinal in pairs}
        return Statistics(self._estimated_rows(selected), columns)

    def read(self, scan: Scan, context: ScanContext) -> BaseRDD[pa.RecordBatch]:
        settings, metrics, selection = context.settings, context.metrics, self.select_files(scan)
        metrics[context.scan_id, "folders_read"] += selection.folders_read
        metrics[context.scan_id, "folders_skipped"] += selection.folders_skipped
        fields: list[t.StructField] = []
        ids: list[int] = []
        makers: list[ColumnMaker] = []
        row_index = False
        for column, ordinal in zip(scan.columns, scan.ordinals):
            if ordinal in self._levels:
                makers.append(functools.partial(hidden.partition_column, self._levels[ordinal], column.data_type))
            elif ordinal >= len(self._schema):
                name = self.hidden_fields[ordinal - len(self._schema)].name
                makers.append(hidden.hidden_column(t.StructField(name, column.data_type)))
                row_index |= isinstance(column.data_type, t.StructType) and hidden.ROW_INDEX in column.data_type.names
            else:
                field = self._schema.fields[ordinal]
                makers.append(functools.partial(_stored_column, len(fields)))
                fields.append(t.StructField(field.name, column.data_type, True, field.metadata))
                ids.append(column.id)
        limit = None if scan.filters else scan.limit
        schema = t.StructType(fields)
        request = Request(context.scan_id, schema, tuple(ids), scan.filters, limit, settings, row_index, scan.is_steady)
        request = request._replace(output_ids=tuple([column.id for column in scan.columns]))
        if context.rereads:
            request = request._replace(rereads=context.rereads, later_uses=context.rereads.later_uses(scan))
        reader = self._reader(request, selection.files)
        shared = FileScan(request, reader, makers if len(makers) > len(fields) else None, self._ignored(settings))
        most_bytes = max(1, settings[file_settings.MAX_PARTITION_BYTES])
        tasks = shared.tasks(selection.files, self._values_of, most_bytes, context.runtime.parallelism, metrics)
        return SourceRDD(f"Scan {self.describe()}", tasks, shared.read)

    def _values_of(self, file: Located) -> tuple[Any, ...]:
        return tuple([column.values[text] for column, text in zip(self._partition_columns, file.values)])

    def _typed_partition_columns(self, schema: t.StructType | None) -> list[_PartitionColumn]:
        options, settings, names = self.options, self.options.settings, self.index.column_names
        given = {options.folded(field.name): field for field in schema or ()}
        inferred: list[t.DataType] = [t.STRING] * len(names)
        if settings[file_settings.INFER_PARTITION_TYPES] and any(options.folded(name) not in given for name in names):
            values = self._sampled_values()
            if settings[file_settings.INFER_FROM_ALL_FOLDERS] or {NULL_VALUE} in values:
                values = self.index.all_values()
            inferred = [inferred_type(sorted(texts), settings[file_settings.SPARK_DEFAULTS]) for texts in values]
        return [
            _PartitionColumn(field.name, field.dataType, False, options)
            if (field := given.get(options.folded(name)))
            else _PartitionColumn(name, data_type, True, options)
            for name, data_type in zip(names, inferred)
        ]

    def _sampled_values(self) -> list[set[str]]:
        """For each partition column, the values that turn up in a few folders of each level, from first to last."""
        levels = self.index.sampled_values()

        def note(folders: list[Located]) -> list[Located]:
            depth = len(folders[0].values)
            levels[depth - 1].update(folder.values[-1] for folder in folders)
            return spread_over(folders, _SAMPLED_FOLDERS) if depth < len(levels) else []

        if len(levels) > 1:
            with contextlib.suppress(PySparkException):  # a query that needs the folder will report it
                self.index.select(note)
        return levels

    @property
    def schema(self) -> t.StructType:
        return self._schema

    @property
    def hidden_fields(self) -> Sequence[t.StructField]:
        return hidden.hidden_fields(set(map(self.options.folded, self._schema.names)), self.has_row_index)

    def can_narrow(self, ordinal: int) -> bool:
        return self.prunes_fields or ordinal >= len(self._schema)

    def narrowed(self, types: Mapping[int, t.DataType]) -> Self:
        """A scan's columns say what to read. This only keeps scans of different fields from counting as the same."""
        other = copy.copy(self)
        other._narrowed_types = {**self._narrowed_types, **types}
        return other

    def describe(self) -> str:
        return f"{self.format} {listed(list(self.index.patterns))}"

    def known_paths(self) -> Iterator[str]:
        return self.index.known_paths()

    def entries(self) -> list[Entry]:
        return [file.entry for file in self.select_files(Scan.of(self)).files]

    def refresh(self) -> None:
        """From now on it reads the files that its paths hold now. The schema stays."""
        self.index.refresh()
        self._last_selection = None

    def _identity(self) -> tuple[object, ...]:
        index = self.index
        zone = self.options.settings[language.TIME_ZONE] if index.column_names else None
        reading = self.format, self.options.texts, zone, self._schema, self._narrowed_types
        return index.patterns, index.strangers, index.outdated_by, *reading, index.top_level

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, FileSource) and self._identity() == other._identity())

    def __hash__(self) -> int:
        return hash(self.index.patterns)

    def is_partition_column(self, ordinal: int) -> bool:
        return ordinal in self._levels

    def partition_value(self, file: Located, ordinal: int) -> Any:
        level = self._levels[ordinal]
        return self._partition_columns[level].values[file.values[level]]

    def partition_statistics(self, selected: Sequence[Located], ordinal: int) -> ColumnStatistics:
        values = [self.partition_value(file, ordinal) for file in selected]
        known = {value for value in values if value is not None and value == value}
        null_share = values.count(None) / max(1, len(values))
        return ColumnStatistics(
            min(known, default=None), max(known, default=None), len(known), null_share, is_clustered=True
        )

    def select_files(self, scan: Scan) -> Selection:
        """The files in the folders that the scan's filters do not rule out."""
        levels = {c.id: self._levels[o] for c, o in zip(scan.columns, scan.ordinals) if o in self._levels}
        filters = [term for term in scan.filters if not term.references.isdisjoint(levels)]
        key, last = filters and (filters, levels), self._last_selection
        if last is None or last[0] != key:
            selection = self.index.select(lambda folders: self._passing(folders, filters, levels))
            last = self._last_selection = key, selection
        return last[1]

    def _passing(
        self, folders: list[Located], filters: Sequence[e.Expression], levels: Mapping[int, int]
    ) -> list[Located]:
        depth = len(folders[0].values)
        for level, column in enumerate(self._partition_columns[:depth]):
            column.parse({folder.values[level]: folder.entry.path for folder in folders})
        known = {column_id: level for column_id, level in levels.items() if level < depth}
        for term in filters:
            condition = implied(term, known)
            if condition is not None and folders:
                columns = {column_id: self._values(folders, known[column_id]) for column_id in condition.references}
                # If it fails, it does so again above the scan, but only for rows that get there.
                with contextlib.suppress(PySparkException):
                    (result,) = evaluate([condition], columns, len(folders))
                    folders = [folder for folder, passes in zip(folders, is_true(result)) if passes]
        return folders

    def _values(self, folders: Sequence[Located], level: int) -> pa.Array:
        column = self._partition_columns[level]
        return from_internal_values([column.values[folder.values[level]] for folder in folders], column.field.dataType)


def spread_over(items: list[T], count: int) -> list[T]:
    """At most so many, evenly from the first to the last."""
    return items if len(items) <= count else [items[(len(items) - 1) * step // (count - 1)] for step in range(count)]


def _stored_column(place: int, share: Share, batch: pa.RecordBatch) -> pa.Array:
    return batch.column(place)


def implied(condition: e.Expression, columns: Collection[int]) -> e.Expression | None:
    """A condition on these columns alone that holds wherever the given one does."""
    if condition.height > _MOST_DEPTH:
        return None
    if all(column in columns for column in condition.references):
        return condition if condition.deterministic and not condition.contains(Subquery, e.OuterReference) else None
    if not isinstance(condition, e.And | e.Or):
        return None
    terms = [part for term in condition.terms if (part := implied(term, columns)) is not None]
    if isinstance(condition, e.And):
        return e.all_of(terms) if terms else None
    return e.any_of(terms) if len(terms) == len(condition.terms) else None
