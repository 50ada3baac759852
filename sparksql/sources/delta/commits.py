"""Commits to a log. `deltalake` adds the next version only if nobody else has, and conflicts are judged here."""

from __future__ import annotations

import os
import time
import urllib.parse
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sparksql.catalyst import types as t
from sparksql.errors import error, unsupported
from sparksql.settings.base import INTEGER
from sparksql.sources.delta import schemas
from sparksql.sources.delta.log import OPERATION_KEY, Log
from sparksql.sources.delta.snapshot import DataFile, Snapshot
from sparksql.sources.delta.statistics import statistics_text
from sparksql.sources.parquet.footer import footer_at
from sparksql.sources.partitions import NULL_VALUE, unescaped
from sparksql.storage import files, local, paths
from sparksql.storage.commit import StagedFile

_MOST_ATTEMPTS = 100
_BARE_IN_PATHS = "!$&'()+,/:;=@"


class NewFile(NamedTuple):
    relative: str
    size: int
    partition: dict[str, str | None]
    rows: int
    statistics: str


class Definition(NamedTuple):
    schema: t.StructType
    partition_by: tuple[str, ...] = ()
    properties: Mapping[str, str] = {}
    comment: str | None = None


@dataclass
class Change:
    operation: str
    parameters: Mapping[str, str] = field(default_factory=dict)
    added: Sequence[NewFile] = ()
    removed: Sequence[DataFile] = ()
    removes_all: bool = False
    reads: Callable[[Snapshot], Sequence[DataFile]] | None = None  # the files of a snapshot that it would depend on
    metrics: Mapping[str, int] = field(default_factory=dict)
    changes_rows: bool = True


def described(written: StagedFile, definition: Definition) -> NewFile:
    """Of a file in `column=value` folders, whose timestamps are in UTC."""
    if not paths.is_remote(written.path):
        local.flush(written.path)
    partition: dict[str, str | None] = {}
    for name, folder in zip(definition.partition_by, written.destination.split("/")):
        text = unescaped(folder.partition("=")[2])
        is_instant = definition.schema[name].dataType == t.TIMESTAMP
        partition[name] = None if text == NULL_VALUE else f"{text.replace(' ', 'T')}Z" if is_instant else text
    footer, stored = footer_at(written.path), [each for each in definition.schema if each.name not in partition]
    size = files.version_of(written.path).size
    return NewFile(written.destination, size, partition, footer.rows, statistics_text(footer, stored))


def is_repeated(log: Log, base: Snapshot) -> bool:
    """Whether the write that the options txnAppId and txnVersion name was made before."""
    if (application := log.options.text("txnAppId")) is None:
        return False
    with log.library() as deltalake:
        done = log.table(deltalake, base.version).transaction_version(application)
    return done is not None and done >= log.options.parsed("txnVersion", INTEGER, 0)


def _properties(deltalake: Any, log: Log, change: Change) -> Any:
    metrics = {"numOutputRows": sum(each.rows for each in change.added), "numAddedFiles": len(change.added)}
    notes = {
        OPERATION_KEY: change.operation,
        "operationParameters": dict(change.parameters),
        "operationMetrics": {name: str(count) for name, count in (metrics | dict(change.metrics)).items()},
        "isBlindAppend": change.reads is None,
    }
    options, transactions = log.options, None
    remark = options.text("userMetadata") or options.settings.texts.get(
        "spark.databricks.delta.commitInfo.userMetadata"
    )
    if (application := options.text("txnAppId")) is not None:
        if options.text("txnVersion") is None:
            raise error("INVALID_FILE_OPTION", option="txnVersion", value="", expected="a number, beside txnAppId")
        transactions = [deltalake.Transaction(application, options.parsed("txnVersion", INTEGER, 0))]
    return deltalake.CommitProperties(notes | ({"userMetadata": remark} if remark else {}), 0, transactions)


def _actions(deltalake: Any, change: Change) -> list[Any]:
    now, made = int(time.time() * 1000), deltalake.transaction
    added = [
        made.AddAction(f.relative, f.size, f.partition, now, change.changes_rows, f.statistics) for f in change.added
    ]
    return added + [
        made.RemoveAction(urllib.parse.unquote(file.logged), change.changes_rows, now, file.entry.size)
        for file in change.removed
    ]


def _schema(deltalake: Any, schema: t.StructType) -> Any:
    return deltalake.Schema.from_json(schemas.logged(schema).json())


def check_removable(base: Snapshot, removed: Sequence[DataFile] | None) -> None:
    """`deltalake` would misname some files in a remove action, and their rows would stay. None is an overwrite."""
    for file in base.files if removed is None else removed:
        if urllib.parse.quote(urllib.parse.unquote(file.logged), _BARE_IN_PATHS) != file.logged:
            raise unsupported(f"changes to the Delta file {file.logged}, whose path `deltalake` escapes otherwise")
        if removed is not None and file.entry.path in base.deleted_rows:
            raise unsupported("changes to the rows of a Delta file that has a deletion vector")


def define(log: Log, base: Snapshot | None, definition: Definition, change: Change) -> None:
    """Starts a table, or replaces all of it but its history."""
    with log.library("written") as deltalake:
        if not paths.is_remote(log.location):
            files.create_folder(log.location)
        try:
            deltalake.transaction.create_table_with_add_actions(
                log.uri,
                _schema(deltalake, definition.schema),
                _actions(deltalake, change),
                "error" if base is None else "overwrite",
                list(definition.partition_by),
                description=definition.comment,
                configuration={key: text for key, text in definition.properties.items() if key.startswith("delta.")},
                storage_options=log.storage_options(),
                commit_properties=_properties(deltalake, log, change),
            )
        except deltalake.exceptions.DeltaError:
            if max(log.commits(), default=-1) > (-1 if base is None else base.version):
                if _holds(log.snapshot(), change):
                    return
                raise error("DELTA_CONCURRENT_WRITE", what="the definition", path=log.location) from None
            raise


def alter(log: Log, base: Snapshot, change: Change, alteration: Callable[[Any, Any, Any], None]) -> Snapshot:
    """`alteration` takes the library, its table's alterer and the commit's properties."""

    def attempt(deltalake: Any, table: Any) -> None:
        notes = deltalake.CommitProperties({OPERATION_KEY: change.operation}, 0)
        alteration(deltalake, table.alter, notes)

    return log.snapshot(_commit(log, base, change, attempt))


def add_columns(log: Log, base: Snapshot, schema: t.StructType, change: Change) -> Snapshot:
    """It is a commit of its own, since `deltalake` cannot change a schema while it appends."""
    fields = t.StructType([each for each in schema if each not in base.schema.fields])
    return alter(
        log,
        base,
        Change("ADD COLUMNS", reads=change.reads),
        lambda deltalake, alterer, notes: alterer.add_columns(
            _schema(deltalake, fields).fields, commit_properties=notes
        ),
    )


def commit(log: Log, base: Snapshot, change: Change) -> None:
    def attempt(deltalake: Any, table: Any) -> None:
        mode, actions = "overwrite" if change.removes_all else "append", _actions(deltalake, change)
        properties = _properties(deltalake, log, change)
        table.create_write_transaction(
            actions, mode, table.schema(), list(base.partition_by), commit_properties=properties
        )

    _commit(log, base, change, attempt)


def _commit(log: Log, base: Snapshot, change: Change, attempt: Callable[[Any, Any], None]) -> int:
    for _ in range(_MOST_ATTEMPTS):
        if (latest := log.snapshot()).version != base.version:
            if _holds(latest, change):  # the store took it, though its answer was lost
                return latest.version
            _check_no_conflict(log, base, latest, change)
            base = latest
        with log.library("written") as deltalake:
            try:
                attempt(deltalake, log.table(deltalake, base.version))
                return base.version + 1
            except deltalake.exceptions.CommitFailedError:
                if max(log.commits()) == base.version:
                    raise
    raise error("DELTA_CONCURRENT_WRITE", what="each next version", path=log.location)


def _holds(snapshot: Snapshot, change: Change) -> bool:
    first = change.added and os.path.join(snapshot.location, change.added[0].relative)
    return any(file.entry.path == first for file in snapshot.files)


def _check_no_conflict(log: Log, base: Snapshot, latest: Snapshot, change: Change) -> None:
    """As in Delta's level WriteSerializable, an append that read nothing counts as if it came later."""
    if latest.definition() != base.definition():
        raise error("DELTA_CONCURRENT_WRITE", what="the schema or the properties", path=log.location)
    if is_repeated(log, latest):
        raise error("DELTA_CONCURRENT_WRITE", what="this application's version", path=log.location)
    if change.reads is None:
        return
    if not change.removes_all and all(each.get("isBlindAppend") for each in log.history(base.version)):
        return
    before, after = ({(f.logged, each.live_rows(f)) for f in change.reads(each)} for each in (base, latest))
    if before != after:
        raise error("DELTA_CONCURRENT_WRITE", what="rows that this write depends on, in files", path=log.location)
