"""SHOW CREATE TABLE: the statement that would make a table or a view again."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from sparksql.catalog.collations import other_properties
from sparksql.catalog.records import COMMENT, DEFAULT_TEXT, StoredView, Table
from sparksql.catalyst import table_commands as tc
from sparksql.catalyst import types as t
from sparksql.catalyst.collations.tags import DEFAULT_PROPERTY
from sparksql.catalyst.plans import Values
from sparksql.errors import error
from sparksql.sql.commands import details
from sparksql.sql.commands.base import Context, result, runs
from sparksql.storage.paths import with_scheme

_ESCAPES = str.maketrans({"\\": "\\\\", "'": "\\'", "\n": "\\n", "\r": "\\r", "\t": "\\t"})


@runs
def show_create_table(context: Context, command: tc.ShowCreateTable) -> Values:
    name, found = details.described(context, command.name)
    if not isinstance(found, Table | StoredView):
        raise error("EXPECT_PERMANENT_VIEW_NOT_TEMP", name=name)
    if command.as_serde and isinstance(found, Table) and found.hive is None:
        raise error("UNSUPPORTED_SHOW_CREATE_TABLE.ON_DATA_SOURCE_TABLE_WITH_AS_SERDE", name=name)
    lines = _table_lines(context, found) if isinstance(found, Table) else _view_lines(context, found)
    return result([["".join(f"{line}\n" for line in lines)]], createtab_stmt=t.STRING)


def _string(text: str) -> str:
    return f"'{text.translate(_ESCAPES)}'"


def _block(items: Iterable[str]) -> str:
    return "(\n  " + ",\n  ".join(items) + ")"


def _names(columns: Iterable[str]) -> str:
    return f"({', '.join(map(t.quoted, columns))})"


def _pairs(clause: str, texts: Mapping[str, str], context: Context) -> Iterator[str]:
    if pairs := sorted(details.shown(texts, context).items()):
        yield f"{clause} {_block(f'{_string(key)} = {_string(text)}' for key, text in pairs)}"


def _properties(properties: Mapping[str, str], context: Context) -> Iterator[str]:
    if DEFAULT_PROPERTY in properties:
        yield f"DEFAULT COLLATION {properties[DEFAULT_PROPERTY]}"
    yield from _pairs("TBLPROPERTIES", other_properties(properties), context)


def _comment(field: t.StructField) -> str:
    return f" COMMENT {_string(field.metadata[COMMENT])}" if COMMENT in field.metadata else ""


def _column(field: t.StructField) -> str:
    collation = " COLLATE UTF8_BINARY" * (isinstance(field.dataType, t.TextType) and not field.dataType.is_collated)
    default = f" DEFAULT {field.metadata[DEFAULT_TEXT]}" if DEFAULT_TEXT in field.metadata else ""
    return f"{t.StructType([t.StructField(field.name, field.dataType)]).toDDL()}{collation}{default}{_comment(field)}"


def _table_lines(context: Context, table: Table) -> Iterator[str]:
    yield f"CREATE TABLE {'.'.join(map(t.quoted, table.name.parts))} {_block(map(_column, table.schema))}"
    if table.hive is None:
        yield f"USING {table.format}"
    elif table.hive.serde:
        yield f"ROW FORMAT SERDE {_string(table.hive.serde)}"
    yield from _pairs("WITH SERDEPROPERTIES" if table.hive and table.hive.serde else "OPTIONS", table.options, context)
    if table.hive and table.hive.input_format and table.hive.output_format:
        yield f"STORED AS INPUTFORMAT {_string(table.hive.input_format)}"
        yield f"OUTPUTFORMAT {_string(table.hive.output_format)}"
    elif table.hive:
        yield f"STORED AS {(table.hive.stored_as or 'textfile').upper()}"
    for clause, columns in (("PARTITIONED BY", table.partition_by), ("CLUSTER BY", table.cluster_by)):
        if columns:
            yield f"{clause} {_names(columns)}"
    if table.buckets:
        yield f"CLUSTERED BY {_names(table.buckets.columns)}"
        if table.buckets.sort_by:
            yield f"SORTED BY {_names(table.buckets.sort_by)}"
        yield f"INTO {table.buckets.number} BUCKETS"
    if table.comment is not None:
        yield f"COMMENT {_string(table.comment)}"
    if not table.is_managed:
        yield f"LOCATION {_string(with_scheme(table.location))}"
    yield from _properties(table.properties, context)


def _view_lines(context: Context, view: StoredView) -> Iterator[str]:
    columns = "" if view.mode == "EVOLUTION" else " " + _block(t.quoted(f.name) + _comment(f) for f in view.schema)
    yield f"CREATE VIEW {'.'.join(map(t.quoted, view.name))}{columns}"
    if view.comment is not None:
        yield f"COMMENT {_string(view.comment)}"
    yield from _properties(view.properties, context)
    yield from (f"WITH SCHEMA {view.mode}", f"AS {view.text}")
