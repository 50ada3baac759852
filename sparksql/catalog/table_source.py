"""How a lasting table is read. A plan holds only its record, and each run of the plan opens the files anew."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence

from sparksql.catalog.hive.defaults import DEFAULT_OF_OLD_ROWS, check_no_added_defaults
from sparksql.catalog.hive.serdes import hive_file_format
from sparksql.catalog.names import Name
from sparksql.catalog.partitions import folders_on_disk, location_of, value_of, values_of
from sparksql.catalog.records import DEFAULT_TEXT, Table
from sparksql.catalog.warehouse import Warehouse
from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Alias, Expression, alias, new_id, unalias
from sparksql.catalyst.function import CallSite
from sparksql.catalyst.plans import LogicalPlan, Project, Scan, Union, Values
from sparksql.catalyst.relation import Statistics
from sparksql.catalyst.subqueries import Subquery
from sparksql.catalyst.table_commands import HiveFormat
from sparksql.errors import error
from sparksql.functions.families.storing import padded
from sparksql.settings import Settings
from sparksql.sources.base import ChangingSource, Source, relations_in
from sparksql.sources.connector import Connector
from sparksql.sources.formats import open_source, short_name
from sparksql.sources.listing import TableFolder
from sparksql.sources.options import Options
from sparksql.storage import files, globs, paths


def file_format(
    format: str, hive: HiveFormat | None, options: Mapping[str, str], properties: Mapping[str, str]
) -> tuple[str, Mapping[str, str]]:
    """The format and the options with which a table's files are read and written."""
    return (short_name(format), options) if hive is None else hive_file_format(hive, options, properties)


def literal_pattern(path: str) -> str:
    """The glob that matches this path alone."""
    return re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", path)


def is_pattern(location: str) -> bool:
    """Whether a table's location is a glob, and not the name of something that exists."""
    return literal_pattern(location) != location and files.entry_at(location) is None


def query_schema(schema: t.StructType) -> t.StructType:
    fields, own = t.without_lengths(schema).toNullable(), (DEFAULT_TEXT, DEFAULT_OF_OLD_ROWS)
    return t.StructType(
        [t.StructField(f.name, f.dataType, True, {k: v for k, v in f.metadata.items() if k not in own}) for f in fields]
    )


def connector_options(table: Table) -> dict[str, str]:
    return {key.lower(): text for key, text in table.options.items()} | (
        {} if table.is_managed else {"path": table.location}
    )


class TableSource(ChangingSource):
    def __init__(self, warehouse: Warehouse, table: Table, connector: Connector | None = None) -> None:
        self._warehouse, self.table, self._connector = warehouse, table, connector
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

    @property
    def hidden_fields(self) -> Sequence[t.StructField]:
        from sparksql.sources.hidden import hidden_fields

        is_parquet = "parquet" in (self.table.format.lower(), self.table.hive and self.table.hive.stored_as)
        return (
            []
            if self._connector
            else hidden_fields({name.lower() for name in self._schema.names}, has_row_index=is_parquet)
        )

    def can_narrow(self, ordinal: int) -> bool:
        """The sources of its files do that, once it is opened."""
        return False

    def narrowed(self, types: Mapping[int, t.DataType]) -> TableSource:
        return self

    def describe(self) -> str:
        return f"{self.table.format} {'.'.join(self.table.name.parts)}"

    def known_paths(self) -> Iterator[str]:
        yield self._warehouse.folder_of(self.table)
        if self._connector is not None:
            yield from self._connected(self._connector, Settings()).known_paths()
        partitions = self._warehouse.store.partitions(self.table.name)
        yield from (location_of(self.table, each) for each in partitions if each.location)

    def lies_at(self, path: str) -> bool:
        return paths.overlap(path, globs.fixed_folder(self.table.location))

    def statistics(self, scan: Scan) -> Statistics:
        return Statistics(self.table.statistics.get("rows", 1), {})

    def _connected(self, connector: Connector, settings: Settings) -> Source:
        return connector.source(Options(connector_options(self.table), settings), self._schema)

    def opened(self, scan: Scan, settings: Settings) -> LogicalPlan:
        while True:
            table = self._warehouse.current(self.table)
            present = {field.name: field.dataType for field in table.schema}
            if any(present.get(field.name) != field.dataType for field in self.table.schema):
                raise error("TABLE_WAS_REPLACED", name=table.name)
            parts = _parts(self._warehouse, table, settings)
            if self._connector is not None:
                parts = iter([(Scan.of(self._connected(self._connector, settings)), {})])
            inputs = [self._projected(scan, *part, settings) for part in parts]
            if self._warehouse.store.table(table.name) == table:  # otherwise its folder may have been on the move
                break
        if len(inputs) > 1:
            return Union(tuple(inputs), scan.columns)
        for only in inputs:
            columns = [Alias(unalias(value), c.name, c.id) for value, c in zip(only.columns, scan.columns)]
            return Project(tuple(columns), only.child)
        return Values(scan.columns, ())

    def _projected(self, scan: Scan, part: Scan, constants: Mapping[str, Expression], settings: Settings) -> Project:
        """The columns of the table's scan, out of a scan of some of its files."""
        stored = {column.name: column for column in part.columns} | dict(constants)
        values = []
        for column, ordinal in zip(scan.columns, scan.ordinals):
            if (place := ordinal - len(self._schema)) >= 0:
                hidden = column.replace(id=new_id())
                ordinals = (*part.ordinals, len(part.relation.schema) + place)
                part = part.replace(columns=(*part.columns, hidden), ordinals=ordinals)
                values.append(alias(hidden, column.name))
            else:
                field = self.table.schema.fields[ordinal]
                values.append(alias(padded(stored[field.name], field.dataType, CallSite(settings)), column.name))
        return Project(tuple(values), part)


def _parts(warehouse: Warehouse, table: Table, settings: Settings) -> Iterator[tuple[Scan, dict[str, Expression]]]:
    """Scans of its files. Those of a partition that lies elsewhere come with its values."""
    format, options = file_format(table.format, table.hive, table.options, table.properties)
    schema, location = query_schema(table.schema), warehouse.folder_of(table, settings)

    def scan(patterns: Sequence[str], fields: t.StructType, **more: str) -> Scan:
        source = open_source(format, patterns, {**options, **more}, fields, settings)
        check_no_added_defaults(table, source)
        return Scan.of(source)

    if not table.partition_by:
        if files.entry_at(location):
            yield scan([literal_pattern(location)], schema), {}
        elif not table.is_managed and is_pattern(location):
            yield Scan.of(open_source(format, [location], options, schema, settings)), {}
        return
    partitions, on_disk = warehouse.store.partitions(table.name), set(folders_on_disk(table))
    others = {each.folder: location_of(table, each, settings) for each in partitions if each.location}
    known = on_disk.intersection(each.folder for each in partitions if not each.location)
    has_others_inside = any(paths.is_within(elsewhere, location) for elsewhere in others.values())
    if known and not has_others_inside:
        yield scan(TableFolder(literal_pattern(location), table.partition_by, on_disk - known), schema), {}
    elif known:
        roots = [literal_pattern(os.path.join(location, folder)) for folder in sorted(known)]
        yield scan(roots, schema, basePath=location), {}
    for folder, elsewhere in others.items():
        if files.entry_at(elsewhere):
            values = values_of(table, folder)
            constants = {name: value_of(text, schema[name], settings) for name, text in values.items()}
            yield scan([literal_pattern(elsewhere)], schema[: len(table.data_fields)]), constants


def tables_in(plan: LogicalPlan) -> list[TableSource]:
    return [relation for relation in relations_in(plan) if isinstance(relation, TableSource)]


def check_not_read(name: Name, plan: LogicalPlan) -> None:
    """Spark refuses to overwrite a table with a query of itself, and programs may count on that."""
    if any(source.table.name == name for source in tables_in(plan)):
        raise error("UNSUPPORTED_OVERWRITE.TABLE", name=name)


def open_tables(plan: LogicalPlan, settings: Settings) -> LogicalPlan:
    """The plan with scans of files in the place of those of tables."""

    def in_subquery(node: Expression) -> Expression:
        is_changed = isinstance(node, Subquery) and (inner := open_tables(node.plan, settings)) is not node.plan
        return node.replace(plan=inner) if is_changed else node

    def swap(node: LogicalPlan) -> LogicalPlan:
        if isinstance(node, Scan) and isinstance(node.relation, ChangingSource):
            return node.relation.opened(node, settings)
        if node.kinds & Subquery.kind:
            return node.map_expressions(lambda expression: expression.rewrite(up=in_subquery, needs=Subquery.kind))
        return node

    return plan.rewrite(up=swap) if any(isinstance(each, ChangingSource) for each in relations_in(plan)) else plan
