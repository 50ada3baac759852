"""SQLite, where any column may hold any value, and the name of its type is only a promise."""

from __future__ import annotations

import re
import urllib.parse
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.columnar.arrays import BATCH_ROWS, arrow_type, make_batch
from sparksql.columnar.values import is_valid, numbers
from sparksql.errors import error, unsupported
from sparksql.settings.base import BOOLEAN, INTEGER
from sparksql.sources.jdbc.connection import Connection
from sparksql.sources.jdbc.database import Column, Database, cast, invalid, quoted
from sparksql.sources.options import Options
from sparksql.storage import access, paths

_EXACT_DIGITS = 15  # of a REAL, which is how a DECIMAL column holds its values
_INTEGER_DIGITS = 18
_PATIENCE_MILLISECONDS = 30_000
_NAMES: dict[t.DataType, str] = {
    t.BOOLEAN: "BOOLEAN",
    t.BYTE: "TINYINT",
    t.SHORT: "SMALLINT",
    t.INT: "INT",
    t.LONG: "BIGINT",
    t.FLOAT: "FLOAT4",
    t.DOUBLE: "DOUBLE",
    t.STRING: "TEXT",
    t.BINARY: "BLOB",
    t.DATE: "DATE",
    t.TIMESTAMP: "TIMESTAMP",
    t.TIMESTAMP_NTZ: "TIMESTAMP_NTZ",
}
_DECLARED = {name: data_type for data_type, name in _NAMES.items()} | {
    "BOOL": t.BOOLEAN,
    "BIT(1)": t.BOOLEAN,
    "DATETIME": t.TIMESTAMP,
}
_AFFINITIES = (("INT", t.LONG), ("CHAR|CLOB|TEXT", t.STRING), ("BLOB", t.BINARY), ("REAL|FLOA|DOUB", t.DOUBLE))
_DECIMAL = re.compile(r"(?:DECIMAL|NUMERIC)\((\d+)(?:,(\d+))?\)")
_BY_RANK = (t.STRING, t.LONG, t.DOUBLE, t.STRING, t.BINARY)
_RANK = "coalesce(max(instr('irtb', substr(typeof({}), 1, 1))), 0)"  # integer, real, text and blob count from 1
_SAMPLES: dict[t.DataType, str] = {t.LONG: "0", t.DOUBLE: "0.5", t.STRING: "''", t.BINARY: "x'00'"}


class SQLite(Database):
    name = "SQLite"

    def __init__(self, address: str, options: Options) -> None:
        super().__init__(options)
        file, _, query = address.partition("?")
        if not file or ":memory:" in file or "mode=memory" in query:
            raise unsupported("an SQLite database in memory, which no other connection would see")
        self.path = paths.resolve(urllib.parse.unquote(file.removeprefix("file:")) if file[:5] == "file:" else file)
        if paths.is_remote(self.path):
            raise invalid("An SQLite database must be a local file")
        self.label = f"jdbc:sqlite:{self.path}"
        self._has_foreign_keys = bool(re.search(r"\bforeign_keys=(?:on|true)", query, re.IGNORECASE))

    def _open(self, is_writing: bool) -> Any:
        import adbc_driver_sqlite

        access.checked(self.path)
        if access.is_confined():  # a statement of the user's own could ATTACH any file
            texts = [self.options.text(name) or "" for name in ("dbtable", "query", "createTableOptions")]
            if self.options.text("sessionInitStatement") or any(";" in text for text in texts):
                raise error("DATABASE_NOT_ALLOWED", what="sessionInitStatement, or a semicolon in a database's SQL")
        return adbc_driver_sqlite.connect(f"file:{urllib.parse.quote(self.path)}?mode={'rwc' if is_writing else 'ro'}")

    def _query_options(self) -> dict[str, str]:
        rows = self.options.parsed("fetchsize", INTEGER, 0)
        return {"adbc.sqlite.query.batch_rows": str(min(BATCH_ROWS, max(rows, 1024)) if rows > 0 else 16_384)}

    def _start(self, connection: Connection) -> None:
        connection.rows(f"PRAGMA busy_timeout = {_PATIENCE_MILLISECONDS}")
        if self._has_foreign_keys:  # inside a transaction the pragma does nothing
            for statement in ("COMMIT", "PRAGMA foreign_keys = ON", "BEGIN"):
                connection.run(statement)

    def columns(self, connection: Connection, relation: str) -> list[Column]:
        """Where no known type is declared, the values decide."""
        connection.run(f"CREATE TEMPORARY VIEW sparksql_columns AS SELECT * FROM {relation}")
        declared = connection.rows("SELECT name, type FROM pragma_table_info('sparksql_columns')")
        connection.run("DROP VIEW temp.sparksql_columns")
        types = {name: self._declared(text.upper().replace(" ", "")) for name, text in declared}
        # Newer releases declare a view's column BLOB if its type is unknown.
        if unknown := [name for name, data_type in types.items() if data_type in (None, t.BINARY)]:
            ranks = ", ".join(_RANK.format(quoted(name)) for name in unknown)
            for name, rank in zip(unknown, connection.rows(f"SELECT {ranks} FROM {relation}")[0]):
                types[name] = _BY_RANK[rank] if rank or types[name] is None else t.BINARY
        return [_column(name, data_type or t.STRING, name not in unknown) for name, data_type in types.items()]

    def _declared(self, name: str) -> t.DataType | None:
        if (decimal := _DECIMAL.fullmatch(name)) and int(decimal[2] or 0) <= int(decimal[1]) <= t.MAX_PRECISION:
            return t.DecimalType(int(decimal[1]), int(decimal[2] or 0))
        if _DECLARED.get(name) == t.TIMESTAMP and self.options.parsed("preferTimestampNTZ", BOOLEAN, False):
            return t.TIMESTAMP_NTZ
        return _DECLARED.get(name) or next((kind for words, kind in _AFFINITIES if re.search(words, name)), None)

    def parameter(self, number: int, data_type: t.DataType) -> str:
        return f"CAST(?{number} AS INTEGER)" if isinstance(data_type, t.IntegralType) else f"?{number}"

    def among(self, column: str, parameters: Sequence[str], data_type: t.DataType) -> str:
        """A column of text may hold a blob, which is read as text too."""
        blobs = [f"CAST({each} AS BLOB)" for each in parameters] if data_type == t.STRING else []
        return super().among(column, [*parameters, *blobs], data_type)

    def select(
        self, connection: Connection, columns: Sequence[Column], rest: str, values: Sequence[str]
    ) -> Iterator[pa.RecordBatch]:
        """The driver takes its types from the first rows, so one of the right types goes ahead."""
        first = ", ".join(_SAMPLES[column.types[0]] for column in columns)
        query = f"SELECT {first} UNION ALL SELECT * FROM (SELECT {', '.join(c.selected for c in columns)} {rest})"
        for number, batch in enumerate(connection.batches(query, values)):
            for array, column in zip(batch.columns, columns):
                if array.type != arrow_type(column.types[0]):
                    problem = f"holds a value that is no {column.data_type.sql}; cast it in the option `query`"
                    raise error("INVALID_JDBC_VALUE", column=column.name, problem=problem)
            yield batch if number else batch.slice(1)

    def column_names(self, connection: Connection, table: str) -> list[str]:
        *schema, name = [part.strip('"').replace('""', '"') for part in re.findall(r'"(?:[^"]|"")+"|[^.]+', table)]
        listed = connection.rows("SELECT name FROM pragma_table_info(?1, ?2)", [name, *(schema[-1:] or ["main"])])
        return [column for (column,) in listed]

    def type_name(self, data_type: t.DataType) -> str | None:
        if isinstance(data_type, t.DecimalType | t.CharType | t.VarcharType):
            return data_type.sql
        return _NAMES.get(data_type)

    def truncation(self, table: str) -> str:
        return f"DELETE FROM {table}"

    def insert(
        self, connection: Connection, table: str, fields: Sequence[t.StructField], batches: Iterable[pa.RecordBatch]
    ) -> None:
        names, marks = ", ".join(quoted(field.name) for field in fields), ", ".join("?" * len(fields))
        for batch in batches:
            rows = make_batch(list(map(_stored, batch.columns, fields)), batch.num_rows)
            connection.run_for_each(f"INSERT INTO {table} ({names}) VALUES ({marks})", rows)


def _stored_type(data_type: t.DataType) -> t.DataType:
    if isinstance(data_type, t.IntegralType | t.BooleanType):
        return t.LONG
    return t.DOUBLE if isinstance(data_type, t.FLOATING_TYPES) else t.BINARY if data_type == t.BINARY else t.STRING


def _column(name: str, data_type: t.DataType, is_declared: bool) -> Column:
    column, stored = quoted(name), _stored_type(data_type)
    if isinstance(data_type, t.DatetimeType):  # the JDBC driver writes milliseconds since 1970
        moment = f"strftime('%Y-%m-%d %H:%M:%fZ', {column} / 1000.0, 'unixepoch')"
        selected = f"coalesce(CASE typeof({column}) WHEN 'integer' THEN {moment} END, CAST({column} AS TEXT))"
        return Column(name, (stored, *[t.TIMESTAMP] * (data_type == t.DATE), data_type), selected)
    if isinstance(data_type, t.DecimalType):  # further digits are those of the binary fraction
        rounded = f"CASE typeof({column}) WHEN 'real' THEN printf('%.{_EXACT_DIGITS}g', {column}) END"
        return Column(name, (stored, data_type), f"coalesce({rounded}, CAST({column} AS TEXT))")
    selected = f"CAST({column} AS {_NAMES[stored]})" if stored in (t.STRING, t.BINARY) else column
    is_comparable = is_declared and isinstance(data_type, t.IntegralType | t.StringType)
    return Column(name, (stored, data_type), selected, data_type if is_comparable else None)


def _stored(array: pa.Array, field: t.StructField) -> pa.Array:
    if field.dataType == t.TIMESTAMP:
        return array.cast(pa.string())  # in UTC, with a Z
    if isinstance(field.dataType, t.FLOATING_TYPES) and np.isnan(numbers(array)[is_valid(array)]).any():
        raise error("INVALID_JDBC_VALUE", column=field.name, problem="holds NaN, which SQLite would store as NULL")
    stored = cast(array, [field.dataType, _stored_type(field.dataType)], "UTC")
    if isinstance(field.dataType, t.DecimalType) and field.dataType.precision > _EXACT_DIGITS:
        _check_digits(stored, field)
    return stored


def _check_digits(decimals: pa.Array, field: t.StructField) -> None:
    """A whole number that is spelt without a point is held as an integer, and any other as a REAL."""
    whole = pc.ascii_ltrim(pc.replace_substring_regex(decimals, r"\..*", ""), "-")
    digits = pc.ascii_trim(pc.replace_substring(decimals, ".", ""), "-0")
    most = _EXACT_DIGITS if getattr(field.dataType, "scale", 0) else _INTEGER_DIGITS
    if any((pc.max(pc.binary_length(part)).as_py() or 0) > most for part in (whole, digits)):
        problem = f"has a value of over {most} digits, which SQLite would change; round it, or cast it to STRING"
        raise error("INVALID_JDBC_VALUE", column=field.name, problem=problem)
