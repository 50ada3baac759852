"""How a lasting table is read. A plan holds only its record, and each run of the plan opens the files anew."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NoReturn

from sparksql.catalog.partitions import folders_on_disk, values_of
from sparksql.catalog.records import Table
from sparksql.catalog.warehouse import Warehouse
from sparksql.catalyst import types as t
from sparksql.catalyst.coercion import cast_to
from sparksql.catalyst.expressions import Alias, Expression, Literal, Mode, alias
from sparksql.catalyst.function import CallSite
from sparksql.catalyst.plans import LogicalPlan, Project, Scan, Union, Values
from sparksql.catalyst.relation import Statistics
from sparksql.catalyst.subqueries import Subquery
from sparksql.catalyst.table_commands import HiveFormat
from sparksql.errors import error, internal_error, unsupported
from sparksql.functions.families.storing import padded
from sparksql.settings import Settings
from sparksql.sources.base import ScanContext, Source
from sparksql.sources.formats import open_source, short_name
from sparksql.storage import files, paths

_HIVE_FORMATS = {"parquet": "parquet", "parquetfile": "parquet", "orc": "orc", "orcfile": "orc", "avro": "avro"}


def file_format(format: str, hive: HiveFormat | None, options: Mapping[str, str]) -> tuple[str, Mapping[str, str]]:
    """The format and the options with which a table's files are read and written."""
    if hive is None:
        return short_name(format), options
    if hive.stored_as not in _HIVE_FORMATS:
        kind = hive.serde or hive.input_format or (hive.stored_as or "textfile").upper()
        raise unsupported(f"Hive's format {kind}; choose one with USING")
    return _HIVE_FORMATS[hive.stored_as], options


def literal_pattern(path: str) -> str:
    """The glob that matches this path alone."""
    return re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", path)


def query_schema(schema: t.StructType) -> t.StructType:
    return t.StructType([t.StructField(f.name, t.without_lengths(f.dataType).toNullable()) for f in schema])


class TableSource(Source):
    def __init__(self, warehouse: Warehouse, table: Table) -> None:
        self._warehouse, self.table = warehouse, table
        self._schema = query_schema(table.schema)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TableSource) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self.table.name)

    def _identity(self) -> tuple[object, ...]:
        return self.table.name, self.table.location, self.table.created, self._schema

    @property
    def schema(self) -> t.StructType:
        return self._schema

    def describe(self) -> str:
        return f"{self.table.format} {'.'.join(self.table.name.parts)}"

    def known_paths(self) -> Iterator[str]:
        yield self._warehouse.folder_of(self.table)
        yield from filter(None, (partition.location for partition in self._warehouse.store.partitions(self.table.name)))

    def lies_at(self, path: str) -> bool:
        return paths.overlap(path, self.table.location)

    def statistics(self, scan: Scan) -> Statistics:
        return Statistics(self.table.statistics.get("rows", 1), {})

    def read(self, scan: Scan, context: ScanContext) -> NoReturn:
        raise internal_error(f"the table {self.table.name} was not opened")

    def opened(self, scan: Scan, settings: Settings) -> LogicalPlan:
        """What stands for the scan, given the table's files as they are now."""
        table, site = self._warehouse.current(self.table), CallSite(settings)
        fields = [self.table.schema.fields[ordinal] for ordinal in scan.ordinals]
        present = {field.name: field.dataType for field in table.schema}
        for field in fields:
            if present.get(field.name) != field.dataType:
                raise error("TABLE_WAS_REPLACED", name=table.name, column=field.name)
        inputs = [
            (plan, [padded(columns[field.name.lower()], field.dataType, site) for field in fields])
            for plan, columns in self._parts(table, settings)
        ]
        if len(inputs) > 1:
            projected = [Project(tuple(map(alias, values, [f.name for f in fields])), plan) for plan, values in inputs]
            return Union(tuple(projected), scan.columns)
        for plan, values in inputs:
            return Project(tuple(Alias(value, c.name, c.id) for value, c in zip(values, scan.columns)), plan)
        return Values(scan.columns, ())

    def _parts(self, table: Table, settings: Settings) -> Iterator[tuple[Scan, dict[str, Expression]]]:
        """Scans, each with the table's columns by their lower-case names."""
        format, options = file_format(table.format, table.hive, table.options)
        schema, location = query_schema(table.schema), self._warehouse.folder_of(table)

        def scan(roots: Sequence[str], fields: t.StructType, **more: str) -> tuple[Scan, dict[str, Expression]]:
            plan = Scan.of(
                open_source(format, list(map(literal_pattern, roots)), {**options, **more}, fields, settings)
            )
            return plan, {column.name.lower(): column for column in plan.columns}

        if not table.partition_by:
            yield from [scan([location], schema)] if files.entry_at(location) else ()
            return
        partitions, on_disk = self._warehouse.store.partitions(table.name), set(folders_on_disk(table))
        known = on_disk.intersection(partition.folder for partition in partitions if partition.location is None)
        if known == on_disk and known:
            yield scan([location], schema)
        elif known:
            yield scan([os.path.join(location, folder) for folder in sorted(known)], schema, basePath=location)
        for folder, elsewhere in partitions:
            if elsewhere is not None and files.entry_at(elsewhere):
                plan, columns = scan([elsewhere], schema[: len(table.data_fields)])
                for name, text in values_of(table, folder).items():
                    value = cast_to(Literal(text, t.STRING), schema[name].dataType, CallSite(settings), Mode.ANSI)
                    columns[name.lower()] = value
                yield plan, columns


def open_tables(plan: LogicalPlan, settings: Settings) -> LogicalPlan:
    """The plan with scans of files in the place of those of tables."""

    def in_subquery(node: Expression) -> Expression:
        is_changed = isinstance(node, Subquery) and (inner := open_tables(node.plan, settings)) is not node.plan
        return node.replace(plan=inner) if is_changed else node

    def swap(node: LogicalPlan) -> LogicalPlan:
        if isinstance(node, Scan) and isinstance(node.relation, TableSource):
            return node.relation.opened(node, settings)
        if any(expression.kinds & Subquery.kind for expression in node.expressions):
            return node.map_expressions(lambda expression: expression.rewrite(up=in_subquery, needs=Subquery.kind))
        return node

    return plan.rewrite(up=swap)
