"""Writes the result of a query as a folder of files."""

from __future__ import annotations

import itertools
import os
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Attribute, Cast, Mode
from sparksql.columnar.arrays import BATCH_ROWS, from_numpy, make_batch, plain
from sparksql.columnar.values import Numbers, internal_values, numbers
from sparksql.core.remote import portable
from sparksql.core.task import TaskContext
from sparksql.errors import error
from sparksql.functions.evaluator import evaluate
from sparksql.settings import Settings, language
from sparksql.settings import files as file_settings
from sparksql.sources.formats import open_output
from sparksql.sources.listing import freeze_listings
from sparksql.sources.options import Options
from sparksql.sources.output import Output, OutputFile
from sparksql.sources.partitions import folder_name, folder_tests
from sparksql.storage import configuration, files, local, paths
from sparksql.storage.commit import NameTest, Placement, StagedFile, Staging, stage_file

if TYPE_CHECKING:
    from sparksql.execution.query import QueryExecution

_PLACEMENTS = {
    "append": Placement.ADD,
    "overwrite": Placement.REPLACE,
    **dict.fromkeys(("error", "errorifexists", "default", "ignore"), Placement.CREATE),
}
_MOST_WAITING_BYTES = 128 << 20
_MOST_OPEN_FILES = 32


def write_files(
    query: QueryExecution,
    format: str,
    path: str,
    mode: str,
    partition_by: Sequence[str],
    options: Mapping[str, object],
    before_commit: Callable[[set[str]], None] = lambda folders: None,  # gets the relative folders of the new files
    replacing: Mapping[str, str | None] | None = None,
) -> None:
    """All of the result reaches `path`, or none of it. The caller then refreshes the caches that read the path.

    With `replacing`, an overwrite drops only the partitions that have these values, even if there are no rows.
    The values are unescaped text, or None for NULL, and the query gives those columns too.
    """
    given, placement = Options(options, query.context.settings), _PLACEMENTS.get(mode.lower())
    if placement is None:
        raise error("INVALID_SAVE_MODE", mode=mode)
    if format.lower() == "noop":
        if placement is Placement.CREATE:
            raise error("UNSUPPORTED_DATA_SOURCE_SAVE_MODE", format=format, mode=mode)
        query.run(portable(lambda batches, _: sum(map(len, batches))))
        return
    is_dynamic = given.or_setting("partitionOverwriteMode", file_settings.PARTITION_OVERWRITE_MODE) == "DYNAMIC"
    levels: list[NameTest] = []
    if placement is Placement.REPLACE and is_dynamic and len(replacing or ()) < len(partition_by):
        placement = Placement.REPLACE_FOLDERS
    elif placement is Placement.REPLACE and replacing:
        placement, levels = Placement.REPLACE_FOLDERS, folder_tests(partition_by, replacing, given.folded)
    target, layout = _target(path, given), _layout(query.analyzed.output, format, partition_by, given)
    try:
        with Staging(target, placement) as staging:
            job = _Job(layout, staging.folder, str(uuid.uuid4()), staging.flushes)
            staged = [file for written in query.run(job.write_partition) for file in written]
            if not staged and not partition_by:
                staged = [job.write_schema()]
            before_commit({os.path.dirname(file.destination) for file in staged})
            freeze_listings(target)
            staging.commit(staged, levels)
    except OSError as failure:
        if not (isinstance(failure, FileExistsError) and placement is Placement.CREATE):
            raise error("TASK_WRITE_FAILED", path=target, cause=files.reason(failure)) from None
        if mode.lower() != "ignore":
            raise error("PATH_ALREADY_EXISTS", path=target) from None


def write_loose_files(
    query: QueryExecution,
    columns: Sequence[Attribute],
    folder: str,
    partition_by: Sequence[str],
    options: Options,
    mark: str,
    checked: Callable[[pa.RecordBatch], pa.RecordBatch],
) -> list[StagedFile]:
    """Writes the query's first `columns` as Parquet files that count only once a log names them.

    Each name holds the `mark`. Every batch passes through `checked`.
    """
    job = _LooseJob(_layout(columns, "parquet", partition_by, options), folder, mark)
    written = query.run(portable(lambda batches, task: job.write_partition(map(checked, batches), task)))
    return list(itertools.chain.from_iterable(written))


def clear_files(
    path: str, settings: Settings, partition_by: Sequence[str] = (), matching: Mapping[str, str | None] | None = None
) -> None:
    """Empties a table's folder in one step, or drops the partitions that have the `matching` values."""
    given = Options({}, settings)
    target, levels = _target(path, given), folder_tests(partition_by, matching or {}, given.folded)
    try:
        with Staging(target, Placement.REPLACE_FOLDERS if levels else Placement.REPLACE) as staging:
            freeze_listings(target)
            staging.commit([], levels)
    except OSError as failure:
        raise error("TASK_WRITE_FAILED", path=target, cause=files.reason(failure)) from None


def _target(path: str, options: Options) -> str:
    target = paths.resolve(path)
    if paths.real(target) == "/":
        raise error("INVALID_PATH", path=repr(path), problem="the root folder cannot hold a table")
    configuration.use_for(target, options.settings.texts, options.texts)
    return target


class _Key(NamedTuple):
    """A partition column."""

    name: str
    position: int
    text: Cast | None  # of the column with id 0, unless it is a string


class _Layout(NamedTuple):
    output: Output
    stored: list[tuple[int, t.DataType]]  # the columns that go into the files
    keys: list[_Key]
    most_rows: int  # in one file


def _layout(columns: Sequence[Attribute], format: str, partition_by: Sequence[str], options: Options) -> _Layout:
    options.check_distinct(column.name for column in columns)
    options.check_distinct(partition_by)
    fields = [t.StructField(column.name, column.data_type) for column in columns]
    positions = {options.folded(column.name): position for position, column in enumerate(columns)}
    zone, keys = options.text("timeZone") or options.settings[language.TIME_ZONE], []
    for name in partition_by:
        position = positions.pop(options.folded(name), None)
        if position is None:
            raise error("PARTITION_COLUMN_NOT_FOUND_IN_SCHEMA", column=name, schema=t.StructType(fields).simpleString())
        data_type = fields[position].dataType
        if not isinstance(data_type, t.AtomicType) or data_type == t.VARIANT or data_type.is_collated:
            raise error("INVALID_PARTITION_COLUMN_DATA_TYPE", column=name, type=data_type.sql)
        text = Cast(Attribute(name, data_type, True, 0), t.STRING, Mode.ANSI, zone)
        keys.append(_Key(name, position, None if data_type == t.STRING else text))
    if keys and not positions:
        raise error("ALL_PARTITION_COLUMNS_NOT_ALLOWED")
    output = open_output(format, t.StructType([fields[position] for position in positions.values()]), options)
    most_rows = options.or_setting("maxRecordsPerFile", file_settings.MAX_RECORDS_PER_FILE)
    stored = [(position, fields[position].dataType) for position in positions.values()]
    return _Layout(output, stored, keys, most_rows if most_rows > 0 else 1 << 62)


class _Job(NamedTuple):
    layout: _Layout
    staging_folder: str
    id: str
    is_flushed: bool = False  # whether the commit waits until the files are on disk

    def stage(self, folder: str, partition: int, number: int) -> StagedFile:
        name = f"part-{partition:05}-{self.id}{'.' if folder else '-'}c{number:03}{self.layout.output.extension}"
        return stage_file(self.staging_folder, os.path.join(folder, name))

    def write_schema(self) -> StagedFile:
        """An empty result still reads back with its columns."""
        staged = self.stage("", 0, 0)
        self.layout.output.open(staged.path).close()
        return staged

    @portable
    def write_partition(self, batches: Iterator[pa.RecordBatch], task: TaskContext) -> list[StagedFile]:
        """Rows wait until they make a row group or, if they go to many folders, until memory runs short."""
        writer = _TaskWriter(self, task)
        try:
            with task.memory.reservation() as reservation:
                waiting: list[pa.RecordBatch] = []
                rows = 0
                for batch in filter(len, batches):
                    waiting.append(writer.prepared(batch))
                    rows += batch.num_rows
                    has_room = reservation.grow(2 * waiting[-1].nbytes)  # sorting them into folders makes a copy
                    is_enough = not self.layout.keys and rows >= BATCH_ROWS * 3 // 4
                    if is_enough or not has_room or reservation.size > 2 * _MOST_WAITING_BYTES:
                        writer.write(waiting, is_last=False)
                        waiting, rows = [], 0
                        reservation.release()
                if waiting:
                    writer.write(waiting, is_last=True)
            return writer.finish()
        finally:
            writer.abandon()


class _LooseJob(_Job):
    def stage(self, folder: str, partition: int, number: int) -> StagedFile:
        name = f"part-{partition:05}-{self.id}-{uuid.uuid4().hex[:8]}{self.layout.output.extension}"
        path = os.path.join(self.staging_folder, folder, name)
        if files.has_folders(path):
            files.create_folder(os.path.dirname(path))
        return StagedFile(path, os.path.join(folder, name))


class _Folder:
    def __init__(self, path: str) -> None:
        self.path = path
        self.file_count = 0
        self.file_path = ""  # of the open file
        self.room = 0  # for rows, in the open file


class _TaskWriter:
    def __init__(self, job: _Job, task: TaskContext) -> None:
        self._job, self._layout, self._task = job, job.layout, task
        self._folders: dict[str, _Folder] = {}
        self._open: dict[_Folder, OutputFile] = {}
        self._staged: list[StagedFile] = []

    def prepared(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """Plain columns: those to store, then the partition columns."""
        keys = [(key.position, key.text.child.data_type if key.text else t.STRING) for key in self._layout.keys]
        columns = [plain(batch.column(position), data_type) for position, data_type in self._layout.stored + keys]
        return make_batch(columns, batch.num_rows)

    def write(self, batches: Sequence[pa.RecordBatch], is_last: bool) -> None:
        for path, rows in self._by_folder(pa.Table.from_batches(batches)):
            folder = self._folders.setdefault(path, _Folder(path))
            while rows.num_rows:
                self._task.check_killed()
                if folder not in self._open:
                    self._staged.append(self._job.stage(path, self._task.partition, folder.file_count))
                    folder.file_path = self._staged[-1].path
                    self._open[folder] = self._layout.output.open(folder.file_path)
                    folder.file_count, folder.room = folder.file_count + 1, self._layout.most_rows
                count = min(rows.num_rows, folder.room, BATCH_ROWS if rows.num_rows > 2 * BATCH_ROWS else folder.room)
                self._open[folder].write(rows.slice(0, count))
                rows, folder.room = rows.slice(count), folder.room - count
                if not folder.room or (not rows.num_rows and (is_last or len(self._open) > _MOST_OPEN_FILES)):
                    self._close(folder)
                else:
                    self._start_flush(folder)

    def _by_folder(self, table: pa.Table) -> Iterator[tuple[str, pa.Table]]:
        """The stored columns of each folder's rows, in their order."""
        stored = len(self._layout.stored)
        if not self._layout.keys:
            yield "", table
            return
        levels = [_folder_codes(key, table.column(place)) for place, key in enumerate(self._layout.keys, stored)]
        order = np.lexsort([codes for _, codes in reversed(levels)])
        changes = np.logical_or.reduce([np.diff(codes[order]) != 0 for _, codes in levels])
        edges = [0, *(np.flatnonzero(changes) + 1).tolist(), len(order)]
        ordered = table.select(range(stored))
        if len(edges) > 2:
            ordered = ordered.take(from_numpy(order))
        for start, stop in itertools.pairwise(edges):
            yield "/".join([names[codes[order[start]]] for names, codes in levels]), ordered.slice(start, stop - start)

    def _close(self, folder: _Folder) -> None:
        self._open[folder].close()
        del self._open[folder]
        self._start_flush(folder)

    def _start_flush(self, folder: _Folder) -> None:
        if self._job.is_flushed:
            local.start_flush(folder.file_path)

    def finish(self) -> list[StagedFile]:
        for folder in list(self._open):
            self._close(folder)
        return self._staged

    def abandon(self) -> None:
        while self._open:
            self._open.popitem()[1].abandon()


def _folder_codes(key: _Key, column: pa.ChunkedArray) -> tuple[list[str], Numbers]:
    """The names of the column's folders, and for each row the number of its own."""
    coded = pc.dictionary_encode(column.combine_chunks(), null_encoding="encode")
    values = coded.dictionary
    if key.text is not None:
        (values,) = evaluate([key.text], {0: values}, len(values))
    names = [folder_name(key.name, text) for text in internal_values(values, t.STRING)]
    return names, numbers(coded.indices).astype(np.min_scalar_type(len(names)))  # narrow codes sort in linear time
