"""Writes a query's rows to a Delta table, in any mode."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from sparksql.catalog.assignment import assigned, matched_by_name
from sparksql.catalyst import expressions as e
from sparksql.catalyst import types as t
from sparksql.catalyst.parser import parse_expression
from sparksql.catalyst.plans import LogicalPlan, Project
from sparksql.catalyst.row_commands import When
from sparksql.columnar.values import from_internal_values, internal_values
from sparksql.errors import error, unsupported
from sparksql.functions.evaluator import evaluate
from sparksql.settings import files as file_settings
from sparksql.settings.base import BOOLEAN
from sparksql.sources.base import relations_in
from sparksql.sources.delta import schemas
from sparksql.sources.delta.commits import Change, Definition, NewFile, check_removable, is_repeated
from sparksql.sources.delta.log import Log
from sparksql.sources.delta.snapshot import DataFile, Snapshot
from sparksql.sources.delta.source import DeltaSource
from sparksql.sql.commands.base import Context
from sparksql.sql.delta.changes import RowChange
from sparksql.sql.delta.transaction import FILE_MARK, Rule, Transaction, merges_by_default
from sparksql.storage import files, paths

_MODE_NAMES = {"append": "Append", "overwrite": "Overwrite", "error": "ErrorIfExists", "ignore": "Ignore"}


def all_files(snapshot: Snapshot) -> Sequence[DataFile]:
    return snapshot.files


def holds_other_files(log: Log) -> bool:
    """Of a folder with no log. What a first write has left does not count, nor a hidden folder such as a checkpoint."""
    found = files.entry_at(log.location)
    entries = files.list_folder(log.location, recursive=True) if found and found.is_folder else [found] if found else []
    others = [entry.path for entry in entries if not entry.is_folder and f"-{FILE_MARK}" not in entry.name]
    ways = [path[len(log.location) :].split("/")[:-1] for path in others]
    return any("_delta_log" in folders or not any(map(paths.is_hidden, folders)) for folders in ways)


def check_vacant(log: Log) -> None:
    """A new log would hide what lies there, and VACUUM would then delete it."""
    if holds_other_files(log):
        raise error("DELTA_PATH_EXISTS", path=log.location, problem="holds files, but is not a Delta table")


def save(context: Context, log: Log, rows: LogicalPlan, mode: str, partition_by: Sequence[str] = ()) -> None:
    """Columns are matched by name."""
    options, parameters = log.options, {"mode": _MODE_NAMES[mode]}
    options.check_distinct(column.name for column in rows.output)
    base = log.snapshot() if log.commits() else None
    if mode == "ignore" and (base or holds_other_files(log)):
        return
    if base is None and mode != "overwrite":
        check_vacant(log)
    if base is not None and mode == "error":
        raise error("DELTA_PATH_EXISTS", path=log.location, problem="is a Delta table. Use append or overwrite")
    if base is not None and is_repeated(log, base):
        return
    condition = options.text("replaceWhere") if mode == "overwrite" else None
    rules = [Rule(condition, "DELTA_REPLACE_WHERE_MISMATCH")] if condition else []
    is_dynamic = options.or_setting("partitionOverwriteMode", file_settings.PARTITION_OVERWRITE_MODE) == "DYNAMIC"
    is_dynamic &= mode == "overwrite" and not condition and bool(base and base.partition_by)
    if base is None or (mode == "overwrite" and options.parsed("overwriteSchema", BOOLEAN, False)):
        if base is not None and (condition or is_dynamic):
            raise error("CANNOT_SET_TOGETHER", one="overwriteSchema", other="an overwrite of only some rows")
        kept = (base.properties, base.metadata.description) if base else ({}, None)
        definition = Definition(rows.schema.toNullable(), tuple(partition_by), *kept)
        return define(context, log, base, definition, rows, Change("WRITE", parameters), rules)
    base.check_writable(removes_rows=mode == "overwrite")
    if partition_by and list(map(options.folded, partition_by)) != list(map(options.folded, base.partition_by)):
        own = ", ".join(base.partition_by) or "no column"
        raise error("DELTA_METADATA_MISMATCH", problem=f"is partitioned by {own}; overwriteSchema changes that")
    transaction, schema = Transaction(context, log, base), schemas.merged(base.schema, rows.schema, options.folded)
    if schema != base.schema and not options.parsed("mergeSchema", BOOLEAN, merges_by_default(context)):
        new = ", ".join(f"`{field.name}`" for field in schema if field not in base.schema.fields)
        raise error("DELTA_METADATA_MISMATCH", problem=f"lacks {new}, or fields there; set mergeSchema to add them")
    transaction.grow(schema)
    reads_itself = any(isinstance(source, DeltaSource) and source.log == log for source in relations_in(rows))
    change = Change("WRITE", parameters, removes_all=mode == "overwrite" and not (condition or is_dynamic))
    if change.removes_all:
        check_removable(base, None)
    with transaction.cleaning():
        if condition:
            deletion = RowChange(transaction, ("delta", log.location))
            deletion.find(When("MATCHED", "DELETE", parse_expression(condition, context.settings)))
            change = deletion.rewrite("WRITE", {**parameters, "predicate": condition})
        added = transaction.write(_in_shape(context, rows, schema), rules)
        if is_dynamic:
            change = _replacing_partitions(base, added, change)
    transaction.commit(replace(change, reads=all_files) if reads_itself or change.removes_all else change)


def define(
    context: Context,
    log: Log,
    base: Snapshot | None,
    definition: Definition,
    rows: LogicalPlan | None,
    change: Change,
    rules: Sequence[Rule] = (),
) -> None:
    """Starts a table, or replaces one."""
    schema, keys = schemas.logged(definition.schema), []
    log.options.check_distinct(definition.partition_by)
    for name in definition.partition_by:
        if (field := context.field(schema, name)) is None:
            raise error("PARTITION_COLUMN_NOT_FOUND_IN_SCHEMA", column=name, schema=schema.simpleString())
        if isinstance(field.dataType, t.NESTED_TYPES) or field.dataType == t.BINARY:
            raise error("INVALID_PARTITION_COLUMN_DATA_TYPE", column=name, type=field.dataType.sql)
        keys.append(field.name)
    if len(keys) == len(schema):
        raise error("ALL_PARTITION_COLUMNS_NOT_ALLOWED")
    check_properties(definition.properties)
    definition = definition._replace(partition_by=tuple(keys))
    transaction, is_same = Transaction(context, log, base, definition), False
    if base is not None:
        base.check_writable(removes_rows=True)
        check_removable(base, None)
        is_same = definition == Transaction(context, log, base).definition
    if rows is not None:
        with transaction.cleaning():
            transaction.write(_in_shape(context, rows, definition.schema), rules)
    transaction.commit(replace(change, removes_all=base is not None, reads=all_files), redefines=not is_same)


def check_properties(properties: Mapping[str, Any]) -> None:
    if properties.get("delta.columnMapping.mode", "none").lower() != "none":
        raise unsupported("writes to a Delta table with column mapping")


def _in_shape(context: Context, rows: LogicalPlan, schema: t.StructType) -> LogicalPlan:
    """With the schema's columns and fields, by name. Those that the rows lack are NULL."""
    frame = context.frame(rows)
    given = {frame._folded(column.name): column for column in rows.output}

    def value(field: t.StructField) -> e.Expression:
        if (column := given.get(frame._folded(field.name))) is None:
            return e.Literal(None, t.NULL)
        return matched_by_name(frame._reference(column), column.data_type, field, context.settings, fills=True)

    rows = frame._select(e.alias(value(field), field.name) for field in schema)._plan
    values = [assigned(column, field, context.settings) for column, field in zip(rows.output, schema, strict=True)]
    return Project(tuple(map(e.alias, values, schema.names)), rows)


def _replacing_partitions(base: Snapshot, added: Sequence[NewFile], change: Change) -> Change:
    columns = []
    for name in base.partition_by:
        values, data_type = (
            from_internal_values([f.partition[name] for f in added], t.STRING),
            base.logged_schema[name].dataType,
        )
        if data_type != t.STRING:
            (values,) = evaluate(
                [e.Cast(e.Attribute(name, t.STRING, True, 0), data_type, zone="UTC")], {0: values}, len(added)
            )
        columns.append(internal_values(values, data_type))
    written = set(map(repr, zip(*columns)))  # as text, so that NaN finds itself

    def replaced(snapshot: Snapshot) -> list[DataFile]:
        return [file for file, values in zip(snapshot.files, snapshot.partitions()) if repr(values) in written]

    check_removable(base, removed := replaced(base))
    return replace(change, removed=removed, reads=replaced)
