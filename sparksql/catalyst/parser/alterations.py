"""The statements that change a database, a table or a view. Each reader starts after the statement's first word."""

from __future__ import annotations

from collections.abc import Mapping

from sparksql.catalyst import commands as c
from sparksql.catalyst import table_commands as tc
from sparksql.catalyst.collations.tags import DEFAULT_PROPERTY
from sparksql.catalyst.parser import clauses as shared
from sparksql.catalyst.parser.cursor import Cursor
from sparksql.catalyst.parser.data_types import read_collation, read_type
from sparksql.catalyst.parser.lexer import END, STRING
from sparksql.catalyst.parser.tables import read_view_mode, read_view_query
from sparksql.errors import error, unsupported

_REFUSED_CHANGES = {
    ("RENAME", "COLUMN"): "RENAME COLUMN",
    ("DROP", "COLUMN"): "DROP COLUMN",
    ("DROP", "COLUMNS"): "DROP COLUMN",
    ("REPLACE", "COLUMNS"): "REPLACE COLUMNS",
    ("DROP", "CONSTRAINT"): "constraints",
    **{("ADD", word): "constraints" for word in shared.CONSTRAINT_WORDS},
}
_HIVE_CHANGES = ("CLUSTERED", "NOT", "SKEWED", "EXCHANGE", "ARCHIVE", "UNARCHIVE", "TOUCH", "COMPACT", "CONCATENATE")


def _refused(cursor: Cursor, name: tc.Parts, operation: str) -> c.Command:
    cursor.index = cursor.keys.index(END)
    return tc.RefusedChange(name, operation)


def read_alter(cursor: Cursor) -> c.Command:
    kind, name = cursor.expect_any("TABLE", "VIEW", *shared.DATABASE_WORDS), cursor.dotted_name()
    if kind != "VIEW" and cursor.accept("DEFAULT", "COLLATION"):
        changes = {DEFAULT_PROPERTY: read_collation(cursor)}
        return tc.SetProperties(name, changes, False) if kind == "TABLE" else tc.AlterDatabase(name, properties=changes)
    if kind in shared.DATABASE_WORDS:
        if cursor.accept("SET", "LOCATION"):
            return tc.AlterDatabase(name, location=cursor.string())
        return tc.AlterDatabase(name, properties=_property_changes(cursor, "NAMESPACE", "DBPROPERTIES", "PROPERTIES"))
    if cursor.accept("RENAME", "TO"):
        return tc.Rename(name, cursor.dotted_name(), kind == "VIEW")
    if cursor.peek() == "TBLPROPERTIES":
        return tc.SetProperties(name, _property_changes(cursor, "TABLE", "TBLPROPERTIES"), kind == "VIEW")
    if kind == "TABLE":
        return _alter_table(cursor, name)
    if cursor.accept("WITH", "SCHEMA"):
        return tc.AlterViewMode(name, read_view_mode(cursor))
    cursor.accept("AS")
    return tc.AlterViewQuery(name, *read_view_query(cursor))


def _property_changes(cursor: Cursor, owner: str, *words: str) -> Mapping[str, str | None]:
    sets = cursor.expect_any("SET", "UNSET") == "SET"
    cursor.expect_any(*words)
    if sets:
        return shared.read_properties(cursor, owner)
    cursor.accept("IF", "EXISTS")
    return dict.fromkeys(cursor.parenthesized(lambda: shared.read_key(cursor)))


def _alter_table(cursor: Cursor, name: tc.Parts) -> c.Command:
    partition = shared.read_partition(cursor)
    for words, operation in _REFUSED_CHANGES.items():
        if cursor.at(*words):
            return _refused(cursor, name, operation)
    if cursor.key in _HIVE_CHANGES or cursor.at("SET", "FILEFORMAT") or cursor.at("SET", "SKEWED"):
        raise shared.not_allowed(cursor, f"ALTER TABLE with {cursor.key} {cursor.peek()}")
    if cursor.accept("SET", "LOCATION"):
        return tc.SetLocation(name, cursor.string(), partition)
    if partition:
        if cursor.key == "SET":
            raise unsupported("a SerDe for one partition", cursor.here())
        cursor.expect("RENAME", "TO")
        return tc.RenamePartition(name, partition, _partition(cursor))
    if cursor.accept("SET", "SERDEPROPERTIES"):
        return tc.SetSerde(name, None, shared.read_options(cursor))
    if cursor.peek() == "SERDE" and cursor.accept("SET"):
        return tc.SetSerde(name, *shared.read_row_format(cursor))
    if cursor.accept("RECOVER", "PARTITIONS"):
        return tc.RepairTable(name)
    if cursor.accept("CLUSTER", "BY"):
        return tc.SetClustering(name, () if cursor.accept("NONE") else shared.read_names(cursor))
    verb = cursor.expect_any("ADD", "DROP", "ALTER", "CHANGE")
    if verb == "ADD":
        return _add(cursor, name)
    if verb == "DROP":
        if_exists = cursor.accept("IF", "EXISTS")
        partitions = cursor.separated(lambda: _partition(cursor))
        cursor.accept("PURGE")
        return tc.DropPartitions(name, partitions, if_exists)
    cursor.accept("COLUMN")
    changes = cursor.separated(lambda: _column_change(cursor, verb))
    if cursor.key in ("FIRST", "AFTER") or cursor.peek() == "NOT":
        return _refused(cursor, name, "changes to a column's place or to its NOT NULL")
    return tc.AlterColumns(name, changes)


def _partition(cursor: Cursor) -> tc.PartitionSpec:
    if not (partition := shared.read_partition(cursor)):
        raise cursor.syntax_error()
    return partition


def _add(cursor: Cursor, name: tc.Parts) -> c.Command:
    def read_column() -> tc.ColumnDefinition:
        column = shared.read_column(cursor)
        if cursor.accept_any("FIRST", "AFTER") == "AFTER":  # in Spark too, a new column comes last all the same
            cursor.name()
        return column

    if cursor.accept_any("COLUMN", "COLUMNS"):
        return tc.AddColumns(name, (cursor.parenthesized if cursor.key == "(" else cursor.separated)(read_column))
    if_not_exists = cursor.accept("IF", "NOT", "EXISTS")
    partitions: list[tuple[tc.PartitionSpec, str | None]] = []
    while cursor.key != END or not partitions:
        partitions.append((_partition(cursor), cursor.string() if cursor.accept("LOCATION") else None))
    return tc.AddPartitions(name, tuple(partitions), if_not_exists)


def _column_change(cursor: Cursor, verb: str) -> tc.ColumnChange:
    column = cursor.dotted_name()
    if cursor.key == END:
        raise shared.not_allowed(cursor, "ALTER COLUMN without a change")
    if cursor.accept("TYPE"):
        return tc.ColumnChange(column, read_type(cursor))
    if cursor.accept("SET", "DEFAULT"):
        return tc.ColumnChange(column, notes={"default": shared.read_default(cursor)})
    if cursor.accept("DROP", "DEFAULT"):
        return tc.ColumnChange(column, notes={"default": None})
    if cursor.peek() == STRING and cursor.accept("COMMENT"):
        return tc.ColumnChange(column, notes={"comment": cursor.string()})
    if cursor.key in ("FIRST", "AFTER") or cursor.peek() == "NOT" or verb != "CHANGE":
        return tc.ColumnChange(column)
    new = shared.read_column(cursor)
    if new.name.lower() != column[-1].lower():
        raise shared.not_allowed(cursor, "Renaming a column with CHANGE COLUMN")
    return tc.ColumnChange(column, new.data_type, {} if new.comment is None else {"comment": new.comment})


def read_comment(cursor: Cursor) -> c.Command:
    cursor.expect("ON")
    kind, name = cursor.expect_any("TABLE", "COLUMN", *shared.DATABASE_WORDS), cursor.dotted_name()
    if kind == "COLUMN" and len(name) < 2:
        raise cursor.syntax_error()
    cursor.expect("IS")
    comment = None if cursor.accept("NULL") else cursor.string()
    if kind == "COLUMN":
        return tc.AlterColumns(name[:-1], (tc.ColumnChange(name[-1:], notes={"comment": comment}),))
    return (
        tc.SetProperties(name, {"comment": comment}) if kind == "TABLE" else tc.AlterDatabase(name, None, comment or "")
    )


def read_truncate(cursor: Cursor) -> c.Command:
    cursor.expect("TABLE")
    return tc.Truncate(cursor.dotted_name(), shared.read_partition(cursor))


def read_repair(cursor: Cursor) -> c.Command:
    cursor.accept("REPAIR")
    cursor.expect("TABLE")
    name = cursor.dotted_name()
    if way := cursor.accept_any("ADD", "DROP", "SYNC"):
        cursor.expect("PARTITIONS")
    return tc.RepairTable(name, adds=way != "DROP", drops=way in ("DROP", "SYNC"))


def read_analyze(cursor: Cursor) -> c.Command:
    if cursor.accept("TABLES"):
        database = cursor.dotted_name() if cursor.accept_any("IN", "FROM") else None
        return tc.AnalyzeTables(database, _no_scan(cursor))
    cursor.expect("TABLE")
    name, partition, no_scan = cursor.dotted_name(), shared.read_partition(cursor), _no_scan(cursor)
    if cursor.accept("FOR", "ALL", "COLUMNS"):
        return tc.AnalyzeTable(name, columns=None)
    if cursor.accept("FOR", "COLUMNS"):
        return tc.AnalyzeTable(name, columns=cursor.separated(cursor.name))
    return tc.AnalyzeTable(name, partition, no_scan)


def _no_scan(cursor: Cursor) -> bool:
    cursor.expect("COMPUTE", "STATISTICS")
    if cursor.at_name() and cursor.key not in ("NOSCAN", "FOR"):
        raise error("INVALID_SQL_SYNTAX.ANALYZE_TABLE_UNEXPECTED_NOSCAN", at=cursor.here())
    return cursor.accept("NOSCAN")


def read_refresh(cursor: Cursor) -> c.Command:
    if cursor.accept("TABLE"):
        return tc.RefreshTable(cursor.dotted_name())
    return c.RefreshFunction(cursor.dotted_name()) if cursor.accept("FUNCTION") else c.RefreshPath(cursor.string())
