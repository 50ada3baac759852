"""Files, each written exactly once, which any reader can take as an ordinary folder.

A batch is written whole to a hidden folder. A record then marks it as final, and only after that do its files move
into view. So no file is ever taken back, and a restart only has to finish the moves.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence

from sparksql.catalyst.types import StructType
from sparksql.errors import error
from sparksql.execution.write import write_files
from sparksql.sources.formats import open_output
from sparksql.sources.listing import freeze_listings
from sparksql.sources.options import Options
from sparksql.sources.stream_log import OWN_STREAM_PREFIX, SPARK_STREAM_LOG
from sparksql.sql.dataframe import DataFrame
from sparksql.sql.streaming.records import read_record, write_record
from sparksql.sql.streaming.sinks.base import Sink
from sparksql.storage import access, configuration, files, local, paths


class FileSink(Sink):
    modes = ("append",)
    needs_checkpoint = True
    destination: str

    def __init__(self, format: str, path: str, partition_by: Sequence[str], options: Options) -> None:
        self.format, self.destination = format, access.checked(paths.resolve(path))
        self._partition_by, self._options = partition_by, options
        self.announce: Callable[[set[str]], None] = lambda folders: None  # gets those that are about to get files
        configuration.use_for(self.destination, options.settings.texts, options.texts)

    def check(self, schema: StructType) -> None:
        """Raises if the format, the options or the partitioning do not suit these columns."""
        fold, keys = self._options.folded, set(map(self._options.folded, self._partition_by))
        self._options.check_distinct(schema.names)
        for key in sorted(keys - set(map(fold, schema.names))):
            raise error("PARTITION_COLUMN_NOT_FOUND_IN_SCHEMA", column=key, schema=schema.simpleString())
        open_output(self.format, StructType([field for field in schema if fold(field.name) not in keys]), self._options)

    def check_place_of(self, checkpoint: str) -> None:
        """Readers pass over a folder among the files, but not one among partition folders."""
        inner = checkpoint[len(self.destination) :].split("/")[1:]
        if paths.is_within(checkpoint, self.destination) and not (
            inner and (paths.is_hidden(inner[0]) or not self._partition_by)
        ):
            problem = (
                f"Readers would take the checkpoint for data. Put it elsewhere, or in {self.destination}/_checkpoint"
            )
            raise error("INVALID_STREAM", problem=problem)

    def open(self, query_id: str, next_batch: int) -> None:
        if files.entry_at(os.path.join(self.destination, SPARK_STREAM_LOG)):
            problem = f"A stream of Spark's has written to {self.destination}, and its log would hide other files"
            raise error("INVALID_STREAM", problem=problem)
        own = os.path.join(self.destination, OWN_STREAM_PREFIX + query_id)
        self._record, self._staging = os.path.join(own, "final"), os.path.join(own, "batches")
        self._final = read_record(self._record)["batch"] if files.entry_at(self._record) else -1
        if self._final > next_batch:
            problem = f"it would go on with batch {next_batch}, but {self.destination} has batch {self._final} already"
            raise error("STREAMING_CHECKPOINT_MISMATCH", path=query_id, problem=problem)
        self._publish()

    def add(self, number: int, rows: DataFrame, count: int) -> None:
        if number == self._final or (number and not count):  # an empty first batch gives readers the columns
            return
        folder = os.path.join(self._staging, str(number))
        files.create_folder(self._staging)
        with rows._execution() as query:
            write_files(query, self.format, folder, "error", self._partition_by, self._options.texts)
        for path in [] if paths.is_remote(folder) else self._files_in(folder):
            local.flush(path)
        write_record(self._record, {"batch": number})
        self._final = number
        self._publish()
        rows._session.catalog.refreshByPath(self.destination)

    @staticmethod
    def _files_in(folder: str) -> list[str]:
        entries = files.list_folder(folder, recursive=True) if files.entry_at(folder) else []
        return [entry.path for entry in entries if not entry.is_folder and entry.name.startswith("part-")]

    def _publish(self) -> None:
        folder = os.path.join(self._staging, str(self._final))
        names = {path: path[len(folder) + 1 :] for path in self._files_in(folder)}
        if names:
            folders = set(map(os.path.dirname, names.values()))
            freeze_listings(self.destination)
            for each in folders:
                files.create_folder(os.path.join(self.destination, each).rstrip("/"))
            self.announce(folders - {""})
            files.for_each(lambda path: files.move(path, os.path.join(self.destination, names[path])), list(names))
        if files.entry_at(self._staging):
            files.remove_folder(self._staging)
