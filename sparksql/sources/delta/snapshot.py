"""One version of a Delta table: its schema, its rules and its files."""

from __future__ import annotations

import json
import os
import re
import urllib.parse
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.columnar.arrays import plain
from sparksql.columnar.types import conform
from sparksql.columnar.values import Numbers, internal_values, is_true
from sparksql.errors import error, unsupported
from sparksql.sources.delta import schemas
from sparksql.sources.delta.statistics import logged_bounds
from sparksql.sources.pruning import Bounds
from sparksql.storage import access, paths
from sparksql.storage.files import Entry

_READER_FEATURES = frozenset(
    ("columnMapping", "deletionVectors", "timestampNtz", "typeWidening", "v2Checkpoint", "vacuumProtocolCheck")
)
_WRITER_FEATURES = _READER_FEATURES - {"v2Checkpoint"} | {
    *("appendOnly", "invariants", "checkConstraints", "changeDataFeed", "generatedColumns", "identityColumns"),
}
_COLUMN_RULES = {
    "delta.generationExpression": "generated columns",
    "delta.identity.start": "identity columns",
    "delta.invariants": "column invariants",
}


class DataFile(NamedTuple):
    number: int  # its place in the snapshot
    entry: Entry
    logged: str  # its path as the log spells it
    rows: int | None  # those that a deletion vector hides too


class Snapshot:
    def __init__(self, location: str, table: Any) -> None:
        self.location, self.version = location, table.version()
        self.metadata, self.protocol = table.metadata(), table.protocol()
        self.properties: dict[str, str] = dict(self.metadata.configuration)
        self.partition_by: tuple[str, ...] = tuple(self.metadata.partition_columns)
        mapping = self.properties.get("delta.columnMapping.mode", "none").lower()
        for feature in sorted(set(self.protocol.reader_features or ()) - _READER_FEATURES):
            raise unsupported(f"Delta's feature {feature}")
        if mapping == "id":
            raise unsupported("Delta's column mapping by id")
        self.is_mapped = mapping == "name"
        self.logged_schema = t.StructType.fromJson(json.loads(table.schema().to_json()))
        self.schema = schemas.declared(self.logged_schema)
        self._actions = actions = pa.table(table.get_add_actions())
        names = ("path", "size_bytes", "modification_time", "num_records")
        listed = enumerate(zip(*[actions[name].to_pylist() for name in names])) if actions.num_rows else ()
        self.files = [self._file(number, *facts) for number, facts in listed]
        self._bounds: dict[str, list[Bounds] | None] = {}
        self.partition_values = {
            name: plain(conform(self._part("partition", name), data_type), data_type)
            for name in (self.partition_by if self.files else ())
            for data_type in [t.without_lengths(self.schema[name].dataType)]
        }
        has_vectors = "deletionVectors" in (self.protocol.reader_features or ())
        self.deleted_rows = self._deleted_rows(table) if has_vectors else {}

    def _path(self, logged: str) -> str:
        path = urllib.parse.unquote(logged)
        return paths.resolve(path if re.match(r"[a-z][a-z\d]*:/", logged) else os.path.join(self.location, path))

    def _file(self, number: int, logged: str, size: int, modified: int, rows: int | None) -> DataFile:
        path = access.checked(self._path(logged))  # or its statistics would show, and a lost file be told apart
        return DataFile(number, Entry(path, os.path.basename(path), False, size, modified * 1_000_000), logged, rows)

    def _deleted_rows(self, table: Any) -> dict[str, Numbers]:
        if access.is_confined():  # the library would open them wherever the log says
            raise unsupported("a Delta table with deletion vectors, for a client that is confined to some folders")
        known = {paths.real(file.entry.path): file.entry.path for file in self.files}
        return {
            known[paths.real(self._path(path))]: np.flatnonzero(~is_true(kept.values))
            for batch in pa.RecordBatchReader.from_stream(table.deletion_vectors())
            for path, kept in zip(batch["filepath"].to_pylist(), batch["selection_vector"])
        }

    def _part(self, group: str, name: str) -> pa.Array | None:
        if group not in self._actions.column_names or name not in self._actions[group].type.names:
            return None
        return self._actions[group].combine_chunks().flatten()[self._actions[group].type.names.index(name)]

    def stored_field(self, name: str) -> t.StructField:
        """With the names that the files have."""
        field = self.logged_schema[name]
        return schemas.physical(field) if self.is_mapped else field

    def bounds(self, name: str) -> Sequence[Bounds] | None:
        """One for each file."""
        if name not in self._bounds:
            field = self.stored_field(name)
            parts = [self._part(group, field.name) for group in ("null_count", "min", "max")]
            self._bounds[name] = logged_bounds(field.dataType, [file.rows for file in self.files], *parts)
        return self._bounds[name]

    def partitions(self) -> list[tuple[Any, ...]]:
        """The values of each file's partition columns."""
        columns = [
            internal_values(values, t.without_lengths(self.schema[name].dataType))
            for name, values in self.partition_values.items()
        ]
        return list(zip(*columns)) if columns else [()] * len(self.files)

    def live_rows(self, file: DataFile) -> int | None:
        return None if file.rows is None else file.rows - len(self.deleted_rows.get(file.entry.path, ()))

    def is_on(self, name: str) -> bool:
        return self.properties.get(name, "").lower() == "true"

    def definition(self) -> tuple[object, ...]:
        """All that a writer relies on besides the files."""
        return self.metadata.id, self.logged_schema, self.partition_by, self.properties, tuple(self.protocol)

    def check_writable(self, removes_rows: bool) -> None:
        refused = [
            f"the feature {each}" for each in sorted(set(self.protocol.writer_features or ()) - _WRITER_FEATURES)
        ]
        fields = [field for part in t.parts_of(self.logged_schema) if isinstance(part, t.StructType) for field in part]
        refused += [rule for key, rule in _COLUMN_RULES.items() if any(key in field.metadata for field in fields)]
        for feature in refused + ["column mapping"] * self.is_mapped:
            raise unsupported(f"writes to a Delta table with {feature}")
        if removes_rows and self.is_on("delta.appendOnly"):
            raise error("DELTA_CANNOT_MODIFY_APPEND_ONLY", path=self.location)
