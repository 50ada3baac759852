"""PostgreSQL: its URLs, and its types as Spark maps them."""

from __future__ import annotations

import re
import urllib.parse
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.columnar.arrays import make_batch
from sparksql.errors import error
from sparksql.settings import language
from sparksql.settings.base import BOOLEAN, INTEGER
from sparksql.sources.jdbc.connection import Connection
from sparksql.sources.jdbc.database import TABLE_NAME, Column, Database, cast, invalid, quoted
from sparksql.sources.options import Options
from sparksql.storage.access import is_confined

_HOST = r"(?:[\w.-]+|\[[\da-fA-F:]+\])(?::\d+)?"
_URL = re.compile(rf"(?://({_HOST}(?:,{_HOST})*)?/|/)?([^/?@;=]*)(?:\?(.*))?", re.DOTALL)
_KEYWORDS = {  # libpq's, by the name that the JDBC driver has
    **{name: name for name in ("user", "password", "options", "sslmode", "sslcert", "sslkey", "sslrootcert")},
    "sslpassword": "sslpassword",
    "gssencmode": "gssencmode",
    "channelbinding": "channel_binding",
    "applicationname": "application_name",
    "connecttimeout": "connect_timeout",
}
_SAME: dict[str, t.DataType] = {
    "bool": t.BOOLEAN,
    "int2": t.SHORT,
    "int4": t.INT,
    "int8": t.LONG,
    "float4": t.FLOAT,
    "float8": t.DOUBLE,
    "text": t.STRING,
    "bytea": t.BINARY,
    "date": t.DATE,
    "timestamp": t.TIMESTAMP_NTZ,
    "timestamptz": t.TIMESTAMP,
}
_NAMES = {data_type: name for name, data_type in _SAME.items()} | {t.BYTE: "int2"}
_EPOCH_DAY = "DATE '1970-01-01' + {}"
_MODIFIER_HEADER = 4
_TYPES_OF = """
    SELECT a.attname::text, coalesce(e.typname, b.typname)::text, e.oid IS NOT NULL,
        CASE WHEN d.typtype = 'd' THEN d.typtypmod ELSE a.atttypmod END
    FROM ({}) a JOIN pg_type d ON d.oid = a.atttypid
    JOIN pg_type b ON b.oid = CASE WHEN d.typtype = 'd' THEN d.typbasetype ELSE d.oid END
    LEFT JOIN pg_type e ON e.oid = b.typelem AND b.typcategory = 'A' ORDER BY a.attnum
"""
_ATTRIBUTES = "SELECT * FROM pg_attribute WHERE attrelid = $1::regclass AND attnum > 0 AND NOT attisdropped"
_CAN_MAKE_VIEWS = (
    "SELECT has_database_privilege(current_database(), 'TEMP') AND current_setting('transaction_read_only') = 'off'"
)


class PostgreSQL(Database):
    name = "PostgreSQL"

    def __init__(self, address: str, options: Options) -> None:
        super().__init__(options)
        if (url := _URL.fullmatch(address)) is None:
            raise invalid("The URL must have the form jdbc:postgresql://host:port/database?user=...&password=...")
        hosts = [urllib.parse.urlsplit(f"//{host}") for host in (url[1] or "localhost").split(",")]
        given = options.texts | {key.lower(): text for key, text in urllib.parse.parse_qsl(url[3] or "")}
        self.label, self._schemas = f"jdbc:postgresql://{url[1] or 'localhost'}/{url[2]}", given.get("currentschema")
        self.secrets = [given.get("password", ""), given.get("sslpassword", "")]
        self._keywords = {
            "host": ",".join(host.hostname or "" for host in hosts),
            "port": ",".join(host.netloc.rpartition("]")[2].partition(":")[2] or "5432" for host in hosts),
            "dbname": urllib.parse.unquote_plus(url[2]),
            "client_encoding": "UTF8",
            "connect_timeout": "10",
            **({"sslmode": "verify-full"} if given.get("ssl", "").lower() == "true" else {}),
            **{keyword: given[name] for name, keyword in _KEYWORDS.items() if name in given},
        }

    def _open(self, is_writing: bool) -> Any:
        import adbc_driver_postgresql

        if is_confined():
            raise error("DATABASE_NOT_ALLOWED", what="a PostgreSQL database")
        escaped = {key: re.sub(r"['\\]", r"\\\g<0>", text) for key, text in self._keywords.items()}
        return adbc_driver_postgresql.connect(" ".join(f"{key}='{text}'" for key, text in escaped.items()))

    def _query_options(self) -> dict[str, str]:
        return {}

    def _start(self, connection: Connection) -> None:
        seconds = self.options.parsed("queryTimeout", INTEGER, 0)
        settings = {"TimeZone": self.options.settings[language.TIME_ZONE], "search_path": self._schemas}
        if not re.fullmatch(r"UTC|\w+/[\w/+-]+", settings["TimeZone"] or ""):  # an offset has the other sign there
            del settings["TimeZone"]
        _set(connection, settings | {"statement_timeout": f"{seconds}s" if seconds else None})

    def columns(self, connection: Connection, relation: str) -> list[Column]:
        """Only a table or a view tells a number's precision."""
        if TABLE_NAME.fullmatch(relation):
            described = connection.rows(_TYPES_OF.format(_ATTRIBUTES), [relation])
        elif connection.rows(_CAN_MAKE_VIEWS)[0][0]:
            connection.run(f"CREATE TEMPORARY VIEW sparksql_columns AS SELECT * FROM {relation}")
            described = connection.rows(_TYPES_OF.format(_ATTRIBUTES), ["pg_temp.sparksql_columns"])
        else:
            names = connection.names(f"SELECT * FROM {relation}")
            types = ", ".join(f"pg_typeof(s.{quoted(name)})::oid" for name in names)
            row = f"SELECT ARRAY[{types}] FROM (SELECT) one LEFT JOIN (SELECT * FROM {relation} LIMIT 0) s ON true"
            listed = f"SELECT *, '' attname, -1 atttypmod FROM unnest(({row})) WITH ORDINALITY u(atttypid, attnum)"
            described = [(name, *rest) for name, (_, *rest) in zip(names, connection.rows(_TYPES_OF.format(listed)))]
        return [self._column(*each) for each in described]

    def _column(self, name: str, kind: str, is_array: bool, modifier: int) -> Column:
        column = quoted(name)
        if not is_array:
            return self._scalar(name, column, kind, modifier)
        element = self._scalar(name, "element", kind, modifier)
        elements = f"SELECT {element.selected} FROM unnest({column}) element"
        # The driver would flatten an array of several dimensions. This cast fails, and so names the column.
        refusal = f"ARRAY(SELECT ('an array of ' || array_ndims({column}) || ' dimensions')::int::text)"
        selected = (
            f"CASE WHEN {column} IS NOT NULL AND CASE WHEN array_ndims({column}) > 1 THEN {refusal} IS NULL "
            f"ELSE true END THEN ARRAY({elements}) END"
        )
        return Column(name, tuple(map(t.ArrayType, element.types)), selected)

    def _scalar(self, name: str, column: str, kind: str, modifier: int) -> Column:
        local = t.TIMESTAMP_NTZ if self.options.parsed("preferTimestampNTZ", BOOLEAN, False) else t.TIMESTAMP
        if kind in ("date", "timestamp", "timestamptz"):
            offset = "+00" if kind == "timestamptz" else ""
            selected = (
                f"CASE {column} WHEN 'infinity' THEN '9999-12-31 23:59:59.999{offset}' "
                f"WHEN '-infinity' THEN '0001-01-01 00:00:00{offset}' ELSE {column} END"
            )
            return Column(name, (_SAME[kind], *[local] * (kind == "timestamp")), selected, _SAME[kind])
        if data_type := _SAME.get("text" if kind == "varchar" else kind):
            return Column(name, (data_type,), column, None if data_type == t.BINARY else data_type)
        if kind == "numeric":
            decimal, is_exact = _decimal(modifier)
            return Column(name, (t.STRING, decimal), f"{column}::text", decimal if is_exact else None)
        if kind in ("time", "timetz"):
            types = (t.TIMESTAMP_NTZ, local) if kind == "time" else (t.TIMESTAMP,)
            return Column(name, types, _EPOCH_DAY.format(column))
        if kind == "bit" and modifier == 1:
            return Column(name, (t.BOOLEAN,), f"{column} = B'1'")
        if kind == "bit":
            return Column(name, (t.BINARY,), f"convert_to({column}::text, 'UTF8')")
        if kind == "oid":
            return Column(name, (t.LONG,), f"{column}::int8")
        # A cast to text would strip the padding of a CHAR, and add a mask to an address.
        return Column(name, (t.STRING,), f"CASE WHEN num_nulls({column}) = 0 THEN format('%s', {column}) END")

    def parameter(self, number: int, data_type: t.DataType) -> str:
        """The driver streams only a query without parameters, so each value is bound to a setting that it reads."""
        text = f"current_setting('sparksql.p{number}')"
        return f"({text} || '+00')::timestamptz" if data_type == t.TIMESTAMP else f"{text}::{_sent_as(data_type)[1]}"

    def select(
        self, connection: Connection, columns: Sequence[Column], rest: str, values: Sequence[str]
    ) -> Iterator[pa.RecordBatch]:
        _set(connection, {f"sparksql.p{number}": value for number, value in enumerate(values, 1)})
        return connection.batches(f"SELECT {', '.join(column.selected for column in columns)} {rest}")

    def column_names(self, connection: Connection, table: str) -> list[str]:
        attributes = _ATTRIBUTES.replace("$1::regclass", "to_regclass($1)")
        return [name for (name,) in connection.rows(f"SELECT attname::text FROM ({attributes}) a", [table])]

    def type_name(self, data_type: t.DataType) -> str | None:
        if isinstance(data_type, t.ArrayType):
            element = None if isinstance(data_type.elementType, t.ArrayType) else self.type_name(data_type.elementType)
            return element and f"{element}[]"
        if isinstance(data_type, t.DecimalType | t.CharType | t.VarcharType):
            return data_type.simpleString()
        return _NAMES.get(data_type)

    def truncation(self, table: str) -> str:
        return f"TRUNCATE ONLY {table}" + " CASCADE" * self.options.parsed("cascadeTruncate", BOOLEAN, False)

    def insert(
        self, connection: Connection, table: str, fields: Sequence[t.StructField], batches: Iterable[pa.RecordBatch]
    ) -> None:
        """COPY takes only a column's exact type, so rows pass through a temporary table."""
        targets = dict(
            connection.rows(f"SELECT attname::text, format_type(atttypid, -1) FROM ({_ATTRIBUTES}) a", [table])
        )
        sent, names = [_sent_as(field.dataType)[0] for field in fields], [f"c{place}" for place in range(len(fields))]
        staged = ", ".join(f"{name} {self.type_name(data_type)}" for name, data_type in zip(names, sent))
        connection.run(f"CREATE TEMPORARY TABLE sparksql_rows ({staged})")
        for batch in batches:
            columns = [cast(array, [f.dataType, to], "UTC") for array, f, to in zip(batch.columns, fields, sent)]
            connection.copy_to_temporary("sparksql_rows", make_batch(columns, batch.num_rows).rename_columns(names))
        values = [
            f"{name}::{targets[field.name] if t.STRING in t.parts_of(field.dataType) else _sent_as(field.dataType)[1]}"
            for name, field in zip(names, fields)
        ]
        listed = ", ".join(quoted(field.name) for field in fields)
        connection.run(f"INSERT INTO {table} ({listed}) SELECT {', '.join(values)} FROM pg_temp.sparksql_rows")


def _set(connection: Connection, settings: dict[str, str | None]) -> None:
    """Until the transaction ends."""
    texts = [text for pair in settings.items() if pair[1] is not None for text in map(str, pair)]
    if texts:
        calls = [f"set_config(${place + 1}, ${place + 2}, true)" for place in range(0, len(texts), 2)]
        connection.rows(f"SELECT {', '.join(calls)}", texts)


def _sent_as(data_type: t.DataType) -> tuple[t.DataType, str]:
    """The type in which values travel, and the name of the one that they then get."""
    if isinstance(data_type, t.ArrayType):
        element, name = _sent_as(data_type.elementType)
        return t.ArrayType(element), f"{name}[]"
    if isinstance(data_type, t.DecimalType):
        return t.STRING, "numeric"
    return t.SHORT if data_type == t.BYTE else data_type, _NAMES[data_type]


def _decimal(modifier: int) -> tuple[t.DecimalType, bool]:
    """And whether it holds each value unrounded."""
    if modifier < 0:
        return t.DecimalType(t.MAX_PRECISION, 18), False
    precision, bits = divmod(modifier - _MODIFIER_HEADER, 1 << 16)
    scale = (bits ^ 1024) - 1024  # eleven bits with a sign
    precision, scale = max(precision - min(scale, 0), scale), max(scale, 0)
    excess = max(0, precision - t.MAX_PRECISION)
    return t.DecimalType(precision - excess, max(0, scale - excess)), not excess
