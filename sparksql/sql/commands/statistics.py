"""ANALYZE. Its figures are for people to read: the optimizer takes its own from the files."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

from sparksql.catalog.names import Name
from sparksql.catalog.records import Table
from sparksql.catalog.table_source import open_tables
from sparksql.catalyst import table_commands as tc
from sparksql.catalyst import types as t
from sparksql.catalyst.plans import Scan
from sparksql.catalyst.unresolved import UnresolvedRelation
from sparksql.errors import error
from sparksql.sources.base import relations_in
from sparksql.sql.commands.base import Context, runs
from sparksql.sql.commands.partitions import matching_partitions

FIGURES = ("min", "max", "num_nulls", "distinct_count", "avg_col_len", "max_col_len")
_WIDTHS = {t.BOOLEAN: 1, t.BYTE: 1, t.SHORT: 2, t.INT: 4, t.FLOAT: 4, t.DATE: 4}


@runs
def analyze_tables(context: Context, command: tc.AnalyzeTables) -> None:
    database = context.database(command.database)
    for name in [Name(database, each) for each in context.warehouse.store.tables(database)]:
        if isinstance(context.warehouse.find(name), Table):
            analyze_table(context, tc.AnalyzeTable(name.parts, no_scan=command.no_scan))


@runs
def analyze_table(context: Context, command: tc.AnalyzeTable) -> None:
    from sparksql.sources.files import FileSource

    name, table = context.find(command.name)
    if not isinstance(table, Table):
        raise error("UNSUPPORTED_FEATURE.ANALYZE_VIEW", name=name)
    given = tuple(pair for pair in command.partition if pair[1] is not None)
    if given and not matching_partitions(context, table, given):
        raise error("PARTITIONS_NOT_FOUND", name=name, partition="with these values")
    frame = context.frame(context.analyze(UnresolvedRelation(name.parts)))
    sources = [
        each for each in relations_in(open_tables(frame._plan, context.settings)) if isinstance(each, FileSource)
    ]
    figures: dict[str, Any] = {"bytes": sum(f.entry.size for s in sources for f in s.select_files(Scan.of(s)).files)}
    if not command.no_scan:
        fields = [
            _column(context, table, each)
            for each in (table.schema.names if command.columns is None else command.columns)
        ]
        figures["rows"], *values = frame.selectExpr("count(*)", *[e for f in fields for e in _measures(f)]).collect()[0]
        texts = iter(
            None if value is None else str(math.ceil(value) if isinstance(value, float) else value) for value in values
        )
        measured = {field.name: dict(zip(FIGURES, texts)) for field in fields}
        figures["columns"] = {**table.statistics.get("columns", {}), **measured}
    with context.warehouse.store.locked():
        table = context.warehouse.current(table)
        context.warehouse.store.put_table(replace(table, statistics={**table.statistics, **figures}))


def _column(context: Context, table: Table, name: str) -> t.StructField:
    if (field := context.field(table.schema, name)) is None:
        raise error("COLUMN_NOT_FOUND", column=name)
    if not isinstance(field.dataType, t.AtomicType):
        raise error("UNSUPPORTED_FEATURE.ANALYZE_UNSUPPORTED_COLUMN_TYPE", column=name, type=field.dataType.sql)
    return field


def _measures(field: t.StructField) -> list[str]:
    """An expression for each of `FIGURES`."""
    column, data_type = f"`{field.name.replace('`', '``')}`", t.without_lengths(field.dataType)
    counts = [f"count(*) - count({column})", f"count(DISTINCT {column})"]
    if isinstance(data_type, t.BYTES_TYPES):
        return ["NULL", "NULL", *counts, f"avg(length({column}))", f"max(length({column}))"]
    width = str(16 if isinstance(data_type, t.DecimalType) and data_type.precision > 18 else _WIDTHS.get(data_type, 8))
    return [f"string(min({column}))", f"string(max({column}))", *counts, width, width]
