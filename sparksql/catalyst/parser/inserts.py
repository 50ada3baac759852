"""INSERT and LOAD DATA. A WITH or FROM clause before an INSERT is read as a part of each query that follows."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence

from sparksql.catalyst import commands as c
from sparksql.catalyst import table_commands as tc
from sparksql.catalyst.parser import clauses as shared
from sparksql.catalyst.parser.cursor import Cursor
from sparksql.catalyst.parser.fragments import read_value
from sparksql.catalyst.parser.lexer import END, STRING, SYMBOL, Token
from sparksql.catalyst.parser.tables import format_clauses, table_clauses
from sparksql.catalyst.plans import ONE_ROW, LogicalPlan


def _outermost(cursor: Cursor, indexes: range) -> Iterator[int]:
    """Those outside parentheses."""
    index = indexes.start
    while index < indexes.stop:
        yield index
        index = cursor.closers.get(index, index) + 1


def insert_places(cursor: Cursor) -> list[int]:
    """The index of each INSERT that is still to come."""
    keys = cursor.keys
    places = _outermost(cursor, range(cursor.index, len(keys))) if "INSERT" in keys else ()
    return [index for index in places if keys[index] == "INSERT" and keys[index + 1] in ("INTO", "OVERWRITE")]


def read_inserts(cursor: Cursor, places: Sequence[int]) -> c.Command:
    lead, end = range(cursor.index, places[0]), cursor.keys.index(END)
    has_source = any(cursor.keys[index] == "FROM" for index in _outermost(cursor, lead))
    inserts = []
    for start, stop in zip(places, [*places[1:], end] if has_source else [end]):
        cursor.index = start + 1
        head = _head(cursor)
        if cursor.key not in shared.QUERY_STARTS:
            raise cursor.syntax_error()
        inserts.append(dataclasses.replace(head, query=_query(cursor, lead, range(cursor.index, stop), has_source)))
    cursor.index = end
    return inserts[0] if len(inserts) == 1 else tc.MultiInsert(tuple(inserts))


def _query(cursor: Cursor, lead: range, body: range, has_source: bool) -> LogicalPlan:
    if not lead:
        return shared.read_rest_as_query(cursor)
    first, last = cursor.tokens[body[0]], cursor.tokens[body[-1]]
    middle: list[int | Token] = [*body]
    if first.key == "WITH" and not has_source:
        middle = [Token(SYMBOL, "(", first.start, first.start), *body, Token(SYMBOL, ")", last.stop, last.stop)]
    joined = cursor.spliced([*lead, *middle])
    query = shared.read_rest_as_query(joined)
    joined.expect_end()
    return query


def _head(cursor: Cursor) -> tc.Insert | tc.InsertDirectory:
    """All but the query."""
    overwrite = cursor.expect_any("INTO", "OVERWRITE") == "OVERWRITE"
    if overwrite and (cursor.accept("LOCAL", "DIRECTORY") or _accept_directory(cursor)):
        found = {"LOCATION": cursor.string()} if cursor.key == STRING else {}
        clauses = table_clauses(cursor, found | shared.read_clauses(cursor, format_clauses(cursor)))
        if clauses.location is None:
            raise shared.not_allowed(cursor, "INSERT OVERWRITE DIRECTORY without a path")
        if clauses.format is None:
            clauses = dataclasses.replace(clauses, format="hive", hive=tc.HiveFormat())
        return tc.InsertDirectory(clauses, ONE_ROW)
    if cursor.at_name(1) and cursor.peek() not in ("SELECT", "VALUES"):
        cursor.accept("TABLE")
    name = cursor.dotted_name()
    options = shared.read_options(cursor) if cursor.peek() == "(" and cursor.accept("WITH") else {}
    partition = shared.read_partition(cursor)
    if_not_exists = bool(partition) and cursor.accept("IF", "NOT", "EXISTS")
    if if_not_exists and (not overwrite or any(value is None for _, value in partition)):
        raise shared.not_allowed(cursor, "IF NOT EXISTS with INSERT INTO or with dynamic partitions")
    by_name = cursor.accept("BY", "NAME")
    has_list = not by_name and cursor.key == "(" and cursor.at_name(1) and cursor.peek(2) in (",", ")")
    columns = cursor.parenthesized(cursor.name) if has_list else None
    if not overwrite and cursor.accept("REPLACE", "WHERE"):
        start = cursor.index
        read_value(cursor)
        overwrite, options = True, {**options, "replaceWhere": cursor.text_since(start)}
    elif cursor.key == "REPLACE":
        raise shared.refuse_table_feature(cursor, "INSERT with REPLACE")
    return tc.Insert(name, ONE_ROW, overwrite, partition, columns, by_name, if_not_exists, options)


def read_load_data(cursor: Cursor) -> c.Command:
    cursor.expect("DATA")
    is_local = cursor.accept("LOCAL")
    cursor.expect("INPATH")
    path, overwrite = cursor.string(), cursor.accept("OVERWRITE")
    cursor.expect("INTO", "TABLE")
    return tc.LoadData(cursor.dotted_name(), path, is_local, overwrite, shared.read_partition(cursor))


def _accept_directory(cursor: Cursor) -> bool:
    return cursor.peek() in (STRING, "USING") and cursor.accept("DIRECTORY")
