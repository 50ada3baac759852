"""Reads a table or a query of a database. Each partition has its own connection."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.parser import parse_schema
from sparksql.catalyst.plans import Scan
from sparksql.catalyst.relation import Statistics
from sparksql.columnar.arrays import BATCH_ROWS, make_batch
from sparksql.columnar.types import conform
from sparksql.core.rdd import BaseRDD, SourceRDD
from sparksql.core.task import TaskContext
from sparksql.errors import PySparkException, error
from sparksql.settings import language
from sparksql.settings.base import BOOLEAN
from sparksql.sources.base import UNKNOWN_ROWS, ScanContext, Source
from sparksql.sources.jdbc.conditions import Ranges, Where
from sparksql.sources.jdbc.database import TABLE_NAME, Column, Database, cast, invalid
from sparksql.sources.options import Options

_CONSTANT = Column("1", (t.LONG,), "1")  # for a scan that only counts rows


def _relation(options: Options) -> str:
    table, query = (options.text("dbtable") or "").strip(), (options.text("query") or "").strip().rstrip(";")
    if bool(table) == bool(query):
        raise invalid("Give one of the options `dbtable` and `query`")
    if query and options.text("partitionColumn"):
        raise invalid("partitionColumn needs `dbtable`, which may be a subquery with an alias")
    return table or f"({query}\n) sparksql_query"


class JdbcSource(Source):
    """`predicates` are conditions in the database's SQL, one for each partition."""

    def __init__(self, database: Database, schema: t.StructType | None, predicates: Sequence[str] | None) -> None:
        options = database.options
        options.refuse(["prepareQuery"])
        self._database, self._relation, self._predicates = database, _relation(options), predicates
        with database.connect() as connection:
            columns = database.columns(connection, self._relation)
        options.check_distinct(column.name for column in columns)
        is_ranged = any(map(options.text, ("partitionColumn", "lowerBound", "upperBound")))
        self._ranges = Ranges(options, columns) if is_ranged else None
        if custom := options.text("customSchema"):
            retyped = {each.name: each for each in _as_fields(columns, parse_schema(custom, options.settings), options)}
            columns = [retyped.get(column.name, column) for column in columns]
        self._columns = columns if schema is None else _as_fields(columns, schema, options)
        self._schema = t.StructType([t.StructField(column.name, column.data_type) for column in self._columns])

    @property
    def schema(self) -> t.StructType:
        return self._schema

    def describe(self) -> str:
        return f"{self._database.label} {self._relation if TABLE_NAME.fullmatch(self._relation) else '(a query)'}"

    def known_paths(self) -> Iterator[str]:
        yield self._database.path

    def statistics(self, scan: Scan) -> Statistics:
        return Statistics(UNKNOWN_ROWS, {})

    def read(self, scan: Scan, context: ScanContext) -> BaseRDD[pa.RecordBatch]:
        options, where = self._database.options, Where(self._database)
        columns, zone = [self._columns[ordinal] for ordinal in scan.ordinals], context.settings[language.TIME_ZONE]
        by_id = {attribute.id: column for attribute, column in zip(scan.columns, columns)}
        for condition in scan.filters if options.parsed("pushDownPredicate", BOOLEAN, True) else ():
            where.add_filter(condition, by_id)
        has_limit = scan.limit is not None and not scan.filters and options.parsed("pushDownLimit", BOOLEAN, True)
        queries = [
            (f"FROM {self._relation}{each.sql()}" + f" LIMIT {scan.limit}" * has_limit, each.values)
            for each in self._partitions(where)
        ]
        return SourceRDD(
            f"Scan {self.describe()}", queries, _Reader(self._database, columns, zone, context.scan_id).read
        )

    def _partitions(self, shared: Where) -> Iterator[Where]:
        for partition in range(len(self._predicates or self._ranges or [None])):
            where = copy.copy(shared)
            where.terms = [*shared.terms]
            if self._predicates is not None:
                where.terms.append(f"{self._predicates[partition]}\n" if self._predicates else "1 = 0")
            elif self._ranges is not None:
                self._ranges.restrict(where, partition)
            yield where


def _as_fields(columns: Sequence[Column], schema: t.StructType, options: Options) -> list[Column]:
    """The columns that the schema names, cast to its types."""
    by_name, chosen = {options.folded(column.name): column for column in columns}, []
    for field in t.without_lengths(schema).toNullable():
        if (column := by_name.get(options.folded(field.name))) is None:
            raise invalid(f"The database's table has no column `{field.name}`")
        if field.dataType != column.data_type:
            column = column._replace(types=(*(column.types[:-1] or column.types), field.dataType), compared_as=None)
        chosen.append(column)
    return chosen


class _Reader(NamedTuple):
    database: Database
    columns: Sequence[Column]
    zone: str
    scan_id: int

    def read(self, query: tuple[str, Sequence[str]], task: TaskContext) -> Iterator[pa.RecordBatch]:
        with self.database.connect() as connection:
            for batch in self.database.select(connection, self.columns or [_CONSTANT], *query):
                task.metrics[self.scan_id, "rows_read"] += batch.num_rows
                for start in range(0, batch.num_rows, BATCH_ROWS):
                    task.check_killed()
                    part = batch.slice(start, BATCH_ROWS)
                    yield make_batch(list(map(self._converted, self.columns, part.columns)), part.num_rows)

    def _converted(self, column: Column, array: pa.Array) -> pa.Array:
        try:
            return cast(conform(array, column.types[0]), column.types, self.zone)
        except PySparkException as failure:
            problem = f"cannot be read as {column.data_type.sql}; see the option customSchema. {failure.args[0]}"
            raise error("INVALID_JDBC_VALUE", column=column.name, problem=problem.rstrip(".")) from None
