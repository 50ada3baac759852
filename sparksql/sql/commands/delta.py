"""The statements about a Delta table's definition and its log."""

from __future__ import annotations

import json
import os
from collections import defaultdict
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from sparksql.catalog.names import check_distinct
from sparksql.catalyst import row_commands as rc
from sparksql.catalyst import table_commands as tc
from sparksql.catalyst import types as t
from sparksql.catalyst.plans import Filter, Scan, Values
from sparksql.errors import error, unsupported
from sparksql.sources.formats import is_delta
from sparksql.sql.commands import alterations
from sparksql.sql.commands.base import Context, result, runs, runs_for_delta
from sparksql.sql.commands.row_changes import begin, delete
from sparksql.storage import access, files, paths

if TYPE_CHECKING:
    from sparksql.sources.delta.log import Log

_RETENTION_CHECK = "spark.databricks.delta.retentionDurationCheck.enabled"
_TEXTS = t.MapType(t.STRING, t.STRING)
_FULL_FILE_BYTES = 256 << 20


def _log(context: Context, name: tc.Parts) -> Log:
    table = context.table(name)
    if not is_delta(table.format):
        raise error("DELTA_MISSING_DELTA_TABLE", path=table.name)
    return context.warehouse.log_of(table, context.settings)


def _texts(values: Mapping[str, Any] | None) -> tuple[tuple[str, str], ...]:
    return tuple((key, value if isinstance(value, str) else json.dumps(value)) for key, value in (values or {}).items())


@runs
def describe_history(context: Context, command: rc.DescribeHistory) -> Values:
    from sparksql.sources.delta.log import OPERATION_KEY

    columns = {
        "version": t.LONG,
        "timestamp": t.TIMESTAMP,
        "userId": t.STRING,
        "userName": t.STRING,
        "operation": t.STRING,
        "operationParameters": _TEXTS,
        "readVersion": t.LONG,
        "isolationLevel": t.STRING,
        "isBlindAppend": t.BOOLEAN,
        "operationMetrics": _TEXTS,
        "userMetadata": t.STRING,
        "engineInfo": t.STRING,
    }
    rows = []
    for commit in _log(context, command.name).history()[: None if command.limit is None else max(0, command.limit)]:
        commit |= {
            "timestamp": commit["timestamp"] * 1000,
            "operation": commit.get(OPERATION_KEY, commit.get("operation")),
        }
        rows.append(
            [_texts(commit.get(name)) if kind == _TEXTS else commit.get(name) for name, kind in columns.items()]
        )
    return result(rows, list(columns), **columns)


@runs
def describe_detail(context: Context, command: rc.DescribeDetail) -> Values:
    log = _log(context, command.name)
    base = log.snapshot()
    facts = {
        "format": ("delta", t.STRING),
        "id": (base.metadata.id, t.STRING),
        "name": (base.metadata.name, t.STRING),
        "description": (base.metadata.description, t.STRING),
        "location": (paths.with_scheme(log.location), t.STRING),
        "createdAt": (base.metadata.created_time and base.metadata.created_time * 1000, t.TIMESTAMP),
        "lastModified": (log.history(base.version - 1)[-1]["timestamp"] * 1000, t.TIMESTAMP),
        "partitionColumns": (base.partition_by, t.ArrayType(t.STRING)),
        "numFiles": (len(base.files), t.LONG),
        "sizeInBytes": (sum(file.entry.size for file in base.files), t.LONG),
        "properties": (_texts(base.properties), _TEXTS),
        "minReaderVersion": (base.protocol.min_reader_version, t.INT),
        "minWriterVersion": (base.protocol.min_writer_version, t.INT),
    }
    return result(
        [[value for value, _ in facts.values()]], list(facts), **{name: fact[1] for name, fact in facts.items()}
    )


@runs
def restore(context: Context, command: rc.Restore) -> None:
    from sparksql.sources.delta.commits import check_removable

    transaction, _ = begin(context, command.name, "RESTORE")
    log, resolver = transaction.log, context.catalog.resolver()
    old = log.snapshot(resolver.version(log, command.point, command.is_time, context.settings, context.parameters))
    for snapshot in (old, log.snapshot()):
        check_removable(snapshot, snapshot.files)
    with log.library("written") as deltalake:
        log.table(deltalake, log.snapshot().version).restore(old.version)
    context.cache.refresh_path(log.location)


@runs
def optimize(context: Context, command: rc.Optimize) -> Values:
    """Joins the small files of each partition."""
    from sparksql.sources.delta.commits import Change, check_removable
    from sparksql.sources.delta.source import DeltaFiles, query_schema
    from sparksql.sql.delta.transaction import resolved_condition

    transaction, _ = begin(context, command.name, "OPTIMIZE", removes_rows=False)
    base = transaction.base
    assert base is not None
    whole = DeltaFiles(base, query_schema(base), base.files)
    scan = Scan.of(whole)
    condition = Filter(resolved_condition(context, command.condition, scan), scan).condition
    if any(column.name not in base.partition_by for column in scan.columns if column.id in condition.references):
        raise error("DELTA_METADATA_MISMATCH", problem="can be optimized only by its partition columns")
    small, partitions = defaultdict(list), base.partitions()
    for file in whole.selected(scan.replace(filters=(condition,))):
        if file.entry.size < _FULL_FILE_BYTES // 2:
            small[partitions[file.number]].append(file)
    groups, added = [group for group in small.values() if len(group) > 1], 0
    check_removable(base, removed := [file for group in groups for file in group])
    with transaction.cleaning():
        for group in groups:
            count = -(-sum(file.entry.size for file in group) // _FULL_FILE_BYTES)
            rows = context.frame(Scan.of(DeltaFiles(base, whole.schema, group))).coalesce(count)
            added += len(transaction.write(rows._plan))
    if logged := {file.logged for file in removed}:
        change = Change("OPTIMIZE", removed=removed, changes_rows=False)
        change.reads = lambda snapshot: [file for file in snapshot.files if file.logged in logged]
        transaction.commit(change)
    metrics = t.StructType([t.StructField(name, t.LONG) for name in ("numFilesAdded", "numFilesRemoved")])
    return result([[paths.with_scheme(base.location), (added, len(removed))]], path=t.STRING, metrics=metrics)


@runs
def vacuum(context: Context, command: rc.Vacuum) -> Values:
    """The library only names the files. It would follow links out of the table's folder."""
    transaction, _ = begin(context, command.name, "VACUUM", removes_rows=False)
    log, is_checked = transaction.log, context.settings.texts.get(_RETENTION_CHECK, "").lower() != "false"
    base = log.snapshot()
    if "deletionVectors" in (base.protocol.reader_features or ()) or access.is_confined():
        raise unsupported("VACUUM of a table with deletion vectors, or by a client that is confined to some folders")
    with log.library() as deltalake:
        hours = None if command.hours is None else -int(-command.hours // 1)
        try:
            named = log.table(deltalake, base.version).vacuum(hours, True, is_checked, full=True)
        except deltalake.exceptions.DeltaError as failure:
            if "retention" not in str(failure).lower():
                raise
            raise error("DELTA_VACUUM_RETENTION_PERIOD_TOO_SHORT", setting=_RETENTION_CHECK) from None
        live, root = {paths.real(file.entry.path) for file in log.snapshot().files}, paths.real(log.location)
        found = [os.path.join(log.location, name) for name in named]
        unused = sorted(p for p in found if paths.is_within(real := paths.real(p), root) and real not in live)
        if not command.is_dry:
            files.for_each(files.remove_file, unused)
    return result([[paths.with_scheme(path)] for path in (unused if command.is_dry else [log.location])], path=t.STRING)


@runs_for_delta
def truncate(context: Context, command: tc.Truncate) -> None:
    if command.partition:
        raise error("UNSUPPORTED_FEATURE.TABLE_OPERATION", operation="TRUNCATE with PARTITION; use DELETE")
    delete(context, rc.Delete(command.name))


@runs_for_delta
def add_columns(context: Context, command: tc.AddColumns) -> None:
    from sparksql.sources.delta import commits
    from sparksql.sql.commands.connected import delta_field

    transaction, _ = begin(context, command.name, "ADD COLUMNS", removes_rows=False)
    if not all(column.nullable for column in command.columns):
        raise error("UNSUPPORTED_FEATURE.TABLE_OPERATION", operation="ADD COLUMN with NOT NULL")
    schema = t.StructType([*transaction.definition.schema, *map(delta_field, command.columns)])
    check_distinct(schema.names, context.settings)
    assert transaction.base is not None
    commits.add_columns(transaction.log, transaction.base, schema, commits.Change("ADD COLUMNS"))


@runs_for_delta
def set_properties(context: Context, command: tc.SetProperties) -> None:
    """The log keeps Delta's own, and the catalog the others."""
    from sparksql.sources.delta import commits
    from sparksql.sql.delta.writing import check_properties

    own = {key: text for key, text in command.properties.items() if key.startswith("delta.")}
    if None in own.values() or any(key.startswith("delta.constraints.") for key in own):
        raise unsupported("removing a delta.* property, or setting a constraint as one")
    if others := {key: text for key, text in command.properties.items() if key not in own}:
        alterations.set_properties(context, tc.SetProperties(command.name, others, command.is_view))
    if own:
        check_properties(own)
        log = _log(context, command.name)
        commits.alter(
            log,
            log.snapshot(),
            commits.Change("SET TBLPROPERTIES"),
            lambda _, alterer, notes: alterer.set_table_properties(own, commit_properties=notes),
        )
