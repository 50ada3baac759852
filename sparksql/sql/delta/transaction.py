"""One change to a Delta table, from the snapshot that it starts on to its commit."""

from __future__ import annotations

import contextlib
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import pyarrow as pa

from sparksql.catalyst import expressions as e
from sparksql.catalyst import types as t
from sparksql.catalyst import unresolved as u
from sparksql.catalyst.parser import parse_expression
from sparksql.catalyst.plans import LogicalPlan, Project
from sparksql.columnar.arrays import plain
from sparksql.columnar.values import is_true
from sparksql.errors import PySparkException, error
from sparksql.sources.delta import commits, schemas
from sparksql.sources.delta.commits import Change, Definition, NewFile
from sparksql.sources.delta.log import Log
from sparksql.sources.delta.snapshot import Snapshot
from sparksql.sources.options import Options
from sparksql.sql.commands.base import Context
from sparksql.sql.python.forms import check_nulls
from sparksql.storage import files

FILE_MARK = "delta-"

_CONSTRAINT = "delta.constraints."


class Rule(NamedTuple):
    """A condition that must be true of each new row."""

    text: str
    broken: str  # the error's condition


def merges_by_default(context: Context) -> bool:
    return context.settings.texts.get("spark.databricks.delta.schema.autoMerge.enabled", "").lower() == "true"


def resolved(context: Context, value: e.Expression, rows: LogicalPlan) -> e.Expression:
    """An expression of one of the rows."""
    plan = context.analyze(u.Select((e.alias(value, "__value"),), context.frame(rows)._leaf))
    if not isinstance(plan, Project) or plan.child.output_ids != rows.output_ids or len(plan.columns) != 1:
        raise error("UNSUPPORTED_MERGE_CONDITION.AGGREGATE", at=value.origin)
    return e.unalias(plan.columns[0])


def resolved_condition(context: Context, condition: e.Expression | None, rows: LogicalPlan) -> e.Expression:
    if condition is None:
        return e.TRUE
    return resolved(context, u.UnresolvedFunction("and", (condition, e.TRUE), origin=condition.origin), rows)


class _Checks(NamedTuple):
    """Batches have the table's columns, and then whether the row meets each rule."""

    schema: t.StructType
    strict: Sequence[int]  # the columns that hold a NOT NULL somewhere
    rules: Sequence[Rule]

    def checked(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        for place in self.strict:
            field = self.schema.fields[place]
            try:
                check_nulls(plain(batch.column(place), field.dataType), field.dataType, field.nullable, field.name)
            except PySparkException as failure:
                column = (failure.getMessageParameters() or {})["field"]
                raise error("DELTA_NOT_NULL_CONSTRAINT_VIOLATED", column=column) from None
        for place, rule in enumerate(self.rules, len(self.schema)):
            if not is_true(plain(batch.column(place), t.BOOLEAN)).all():
                raise error(rule.broken, condition=rule.text)
        return batch


class Transaction:
    """Files that it wrote are removed if it fails before its commit, or loses to another writer."""

    def __init__(self, context: Context, log: Log, base: Snapshot | None, definition: Definition | None = None) -> None:
        self.context, self.log, self.base = context, log, base
        if definition is None:
            assert base is not None
            definition = Definition(base.schema, base.partition_by, base.properties, base.metadata.description)
        self.definition, self._mark = definition, FILE_MARK + uuid.uuid4().hex
        self._added: list[NewFile] = []
        self.evolves = False  # whether a statement's source may have other columns than the table

    def grow(self, schema: t.StructType) -> None:
        assert self.base is not None
        schemas.logged(t.StructType([field for field in schema if field not in self.base.schema.fields]))
        self.definition = self.definition._replace(schema=schema)

    def write(self, rows: LogicalPlan, rules: Sequence[Rule] = ()) -> Sequence[NewFile]:
        """The rows have the definition's columns and types."""
        from sparksql.execution.write import write_loose_files

        context, definition, settings = self.context, self.definition, self.context.settings
        constraints = [text for key, text in definition.properties.items() if key.startswith(_CONSTRAINT)]
        rules = [*rules, *[Rule(text, "DELTA_VIOLATE_CONSTRAINT_WITH_VALUES") for text in constraints]]
        rows = Project(tuple(map(e.alias, rows.output, definition.schema.names)), rows)
        tests = [e.alias(resolved_condition(context, parse_expression(r.text, settings), rows), "") for r in rules]
        schema = t.without_lengths(definition.schema)
        strict = [place for place, (own, loose) in enumerate(zip(schema, schema.toNullable())) if own != loose]
        options, frame = (
            Options({**self.log.options.texts, "timezone": "UTC"}, settings),
            Project((*rows.output, *tests), rows),
        )
        with context.frame(frame)._execution() as query:
            place = self.log.location, definition.partition_by, options, self._mark
            written = {
                f.path: f for f in write_loose_files(query, rows.output, *place, _Checks(schema, strict, rules).checked)
            }
            added = files.for_each(lambda path: commits.described(written[path], definition), list(written))
        self._added += added
        return added

    def commit(self, change: Change, redefines: bool = False) -> None:
        change, base = replace(change, added=self._added), self.base
        try:
            if base is None or redefines:
                commits.define(self.log, base, self.definition, change)
            else:
                if self.definition.schema != base.schema:
                    base = commits.add_columns(self.log, base, self.definition.schema, change)
                commits.commit(self.log, base, change)
        except PySparkException as failure:
            if failure.getCondition() == "DELTA_CONCURRENT_WRITE":  # after any other, the log may name the files
                self._remove_files()
            raise
        finally:
            self.context.cache.refresh_path(self.log.location)

    @contextlib.contextmanager
    def cleaning(self) -> Iterator[None]:
        """For all that comes before the commit."""
        try:
            yield
        except BaseException as failure:
            self._remove_files()
            if isinstance(failure, OSError):
                raise error("TASK_WRITE_FAILED", path=self.log.location, cause=files.reason(failure)) from None
            raise

    def _remove_files(self) -> None:
        with contextlib.suppress(OSError, PySparkException):
            for entry in files.list_folder(self.log.location, recursive=True):
                if self._mark in entry.name:
                    files.remove_file(entry.path)
