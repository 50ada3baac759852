"""DESCRIBE of a table, a view, a column or a query."""

from __future__ import annotations

import json
import time
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeAlias

from sparksql.catalog.names import CATALOG, Name
from sparksql.catalog.records import COMMENT, DEFAULT_TEXT, StoredView, Table
from sparksql.catalog.views import TemporaryView
from sparksql.catalyst import commands as c
from sparksql.catalyst import table_commands as tc
from sparksql.catalyst.plans import Values
from sparksql.catalyst.types import STRING, StructField
from sparksql.catalyst.unresolved import UnresolvedRelation
from sparksql.errors import error
from sparksql.sql.commands import details
from sparksql.sql.commands.base import Context, result, runs
from sparksql.sql.commands.partitions import one_partition
from sparksql.sql.commands.statistics import FIGURES

Row: TypeAlias = tuple[str, str, str | None]

_HEADINGS = ("# col_name", "data_type", "comment")


def json_result(value: object) -> Values:
    return result([[json.dumps(value, separators=(",", ":"), ensure_ascii=False)]], json_metadata=STRING)


def _column_rows(fields: Iterable[StructField]) -> list[Row]:
    return [(field.name, field.dataType.simpleString(), field.metadata.get(COMMENT)) for field in fields]


def _description(rows: Iterable[Row]) -> Values:
    return result(rows, nullable=["comment"], col_name=STRING, data_type=STRING, comment=STRING)


@runs
def describe_query(context: Context, command: c.DescribeQuery) -> Values:
    return _description(_column_rows(context.analyze(command.query).schema))


@runs
def describe_table(context: Context, command: tc.DescribeTable) -> Values:
    if len(command.name) == 2 and context.catalog.find(command.name, context.settings) is None:  # format.`path`
        return describe_query(context, c.DescribeQuery(UnresolvedRelation(command.name)))
    name, found = details.described(context, command.name)
    if command.column is not None:
        return _describe_column(context, found, command.column, command.extended)
    of_partition = {}
    if command.partition:
        if not isinstance(found, Table):
            raise error("FORBIDDEN_OPERATION", operation="DESCRIBE PARTITION", name=name)
        of_partition = details.partition_details(context, found, one_partition(context, found, command.partition))
    if command.as_json:
        return json_result(_as_json(context, name, found, of_partition))
    rows = _column_rows(found.schema)
    if isinstance(found, Table):
        for title, columns in (("Partition", found.partition_by), ("Clustering", found.cluster_by)):
            if columns:
                rows += [(f"# {title} Information", "", ""), _HEADINGS, *_column_rows(found.schema[c] for c in columns)]
    if command.extended and isinstance(found, Table | StoredView):
        if isinstance(found, Table) and of_partition:
            rows += _section(
                "Detailed Partition Information", {"Database": name.database, "Table": name.name, **of_partition}
            )
            rows += _section("Storage Information", details.storage_details(context, found, found.location))
        else:
            rows += _section("Detailed Table Information", details.details_of(context, name, found))
    if defaults := [field for field in found.schema if DEFAULT_TEXT in field.metadata]:
        rows += _section("Column Default Values", {})
        rows += [(field.name, field.dataType.simpleString(), field.metadata[DEFAULT_TEXT]) for field in defaults]
    return _description(rows)


def _section(title: str, facts: Mapping[str, Any]) -> Iterator[Row]:
    yield from (("", "", ""), (f"# {title}", "", ""))
    yield from ((key, details.as_text(value), "") for key, value in facts.items())


def _as_json(
    context: Context, name: Name, found: TemporaryView | Table | StoredView, of_partition: Mapping[str, Any]
) -> dict[str, Any]:
    facts = details.details_of(context, name, found) | dict(of_partition)
    keyed = {
        title.lower().replace(" ", "_"): facts[title]
        for title in facts
        if title not in ("Catalog", "Database", "Table")
    }
    names: dict[str, Any] = {"table_name": name.name}
    if isinstance(found, Table | StoredView):
        names |= {"catalog_name": CATALOG, "namespace": [name.database], "schema_name": name.database}
        keyed["created_time"] = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(found.created))
    if isinstance(found, Table):
        layout = {"partition_columns": found.partition_by, "clustering_columns": found.cluster_by}
        keyed |= {key: columns for key, columns in layout.items() if columns}
    return {**names, "columns": list(map(details.field_as_json, found.schema)), "collation": "UTF8_BINARY", **keyed}


def _describe_column(
    context: Context, found: TemporaryView | Table | StoredView, column: tc.Parts, extended: bool
) -> Values:
    if len(column) > 1 and context.field(found.schema, column[0]):
        raise error("UNSUPPORTED_FEATURE.TABLE_OPERATION", operation="DESCRIBE of a nested field")
    if (field := context.field(found.schema, column[-1])) is None:
        raise error("COLUMN_NOT_FOUND", column=".".join(column))
    facts = {"col_name": field.name, "data_type": field.dataType.simpleString(), "comment": field.metadata.get(COMMENT)}
    if extended:
        measured = found.statistics.get("columns", {}).get(field.name, {}) if isinstance(found, Table) else {}
        facts |= {figure: measured.get(figure) for figure in (*FIGURES, "histogram")}
        if DEFAULT_TEXT in field.metadata:
            facts["default"] = field.metadata[DEFAULT_TEXT]
    rows = [(title, "NULL" if value is None else value) for title, value in facts.items()]
    return result(rows, info_name=STRING, info_value=STRING)
