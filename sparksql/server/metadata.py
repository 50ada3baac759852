"""The answers to JDBC's `DatabaseMetaData` calls, with the columns and values that Spark gives."""

from __future__ import annotations

import fnmatch
import functools
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from sparksql.catalog.names import GLOBAL_TEMP, SESSION, Name
from sparksql.catalog.records import COMMENT, StoredView, Table
from sparksql.catalyst import types as t
from sparksql.catalyst.parser import parse_data_type
from sparksql.errors import PySparkException
from sparksql.functions.usage import built_in_names, usage
from sparksql.server import messages as m
from sparksql.server.results import Result, result_of_rows
from sparksql.sql import SparkSession

Rows = Sequence[Sequence[Any]]

_PATTERN_TOKEN = re.compile(r"\\[%_\\]|.", re.DOTALL)
_WILDCARDS = {"%": "*", "_": "?", "?": "[?]", "[": "[[]"}


class _JdbcType(NamedTuple):
    name: str
    code: int  # of java.sql.Types
    precision: int | None = None  # of a number
    size: int | None = None
    digits: int | None = None


_CHAR, _VARCHAR = _JdbcType("CHAR", 1), _JdbcType("VARCHAR", 12)
_TIMESTAMP = _JdbcType("TIMESTAMP", 93, None, 8, 6)
_JDBC_TYPES: dict[type[t.DataType], _JdbcType] = {
    t.NullType: _JdbcType("VOID", 0, None, 1),
    t.BooleanType: _JdbcType("BOOLEAN", 16, None, 1, 0),
    t.StringType: _JdbcType("STRING", 12),
    t.CharType: _CHAR,
    t.VarcharType: _VARCHAR,
    t.BinaryType: _JdbcType("BINARY", -2),
    t.ByteType: _JdbcType("TINYINT", -6, 3, 1),
    t.ShortType: _JdbcType("SMALLINT", 5, 5, 2),
    t.IntegerType: _JdbcType("INT", 4, 10, 4, 0),
    t.LongType: _JdbcType("BIGINT", -5, 19, 8),
    t.FloatType: _JdbcType("FLOAT", 6, 7, 4, 7),
    t.DoubleType: _JdbcType("DOUBLE", 8, 15, 8, 15),
    t.DecimalType: _JdbcType("DECIMAL", 3, 38),
    t.DateType: _JdbcType("DATE", 91, None, 4),
    t.TimestampType: _TIMESTAMP,
    t.TimestampNTZType: _TIMESTAMP,
    t.ArrayType: _JdbcType("ARRAY", 2003),
    t.MapType: _JdbcType("MAP", 2000),
    t.StructType: _JdbcType("STRUCT", 2002),
    t.YearMonthIntervalType: _JdbcType("INTERVAL_YEAR_MONTH", 1111, None, 4),
    t.DayTimeIntervalType: _JdbcType("INTERVAL_DAY_TIME", 1111, None, 8),
}


def _jdbc_type(data_type: t.DataType) -> _JdbcType:
    known = _JDBC_TYPES.get(type(data_type), _JdbcType("OTHER", 1111))
    if isinstance(data_type, t.DecimalType):
        return known._replace(size=8 if data_type.precision <= 18 else 16, digits=data_type.scale)
    if isinstance(data_type, t.SizedTextType):
        return known._replace(size=data_type.length)
    if isinstance(data_type, t.StructType):
        sizes = [_jdbc_type(field.dataType).size for field in data_type]
        return known._replace(size=None if None in sizes else sum(filter(None, sizes)))
    return known


def _matcher(pattern: str | None, flags: int = re.IGNORECASE) -> Callable[[str], object]:
    """`%` and `*` are any text and `_` any character, unless a backslash comes first. No pattern matches all."""
    tokens = _PATTERN_TOKEN.findall("%" if pattern is None else pattern)
    return re.compile(fnmatch.translate("".join(_WILDCARDS.get(token, token[-1]) for token in tokens)), flags).match


def _databases(session: SparkSession, pattern: str | None) -> list[str]:
    return list(filter(_matcher(pattern or None), [*session._views.warehouse.store.databases(), GLOBAL_TEMP]))


def _names(session: SparkSession, request: m.GetNamed) -> list[Name]:
    """The session's own views belong to no database, and come whatever database is asked for."""
    catalog, matches = session._views, _matcher(request.name)
    shared = [name for base in _databases(session, request.schema) for name in catalog.names_in(base) if name.database]
    return [name for name in (*shared, *catalog.names_in(SESSION)) if matches(name.name)]


def _schemas(session: SparkSession, request: m.GetSchemas) -> Rows:
    return [(database, "") for database in _databases(session, request.schema)]


def _tables(session: SparkSession, request: m.GetTables) -> Rows:
    rows = []
    for name in _names(session, request):
        found = session._views.get(name)
        kind = "TABLE" if isinstance(found, Table) else "VIEW"
        comment = found.comment if isinstance(found, Table | StoredView) else None
        if not request.table_types or kind in request.table_types:
            rows.append(("", name.database or None, name.name, kind, comment or "", *[None] * 5))
    return rows


def _fields(session: SparkSession, name: Name) -> list[t.StructField]:
    found = session._views.get(name)
    try:
        if isinstance(found, Table) or (isinstance(found, StoredView) and "EVOLUTION" not in found.mode):
            session._views.check_visible(name)
            return found.schema.fields
        plan = session._views.plan_of(name)
    except PySparkException:  # one view that cannot be read must not hide the others
        return []
    return plan.schema.fields if plan else []


def _columns(session: SparkSession, request: m.GetColumns) -> Rows:
    rows, matches = [], _matcher(request.column, 0)
    for name in _names(session, request):
        for position, field in enumerate(_fields(session, name), 1):
            if matches(field.name):
                jdbc, comment = _jdbc_type(field.dataType), field.metadata.get(COMMENT, "")
                spelled = t.StructType([t.StructField("c", field.dataType)]).toDDL().removeprefix("c ")
                named = (None, name.database or None, name.name, field.name, jdbc.code, spelled)
                measured = (jdbc.size, None, jdbc.digits, jdbc.precision and 10, int(field.nullable), comment)
                placed = (position, "YES" if field.nullable else "NO")
                rows.append((*named, *measured, *[None] * 4, *placed, *[None] * 4, "NO"))
    return rows


def _functions(session: SparkSession, request: m.GetNamed) -> Rows:
    rows, matches = [], _matcher(request.name)
    built_in = {name: f"Usage: {usage(name)}" for name in filter(matches, built_in_names())}
    for database in _databases(session, request.schema):
        if database != GLOBAL_TEMP:
            usages = {name.name: "" for name in session._views.functions_in(database) if matches(name.name)} | built_in
            rows += [("", database, name, usages[name], 0, name) for name in sorted(usages)]
    return rows


def _type_info(session: SparkSession, request: m.OnSession) -> Rows:
    rows = []
    *others, months, micros = [each for each in dict.fromkeys(_JDBC_TYPES.values()) if each not in (_CHAR, _VARCHAR)]
    for name, code, precision, _, _ in (*others, _CHAR, _VARCHAR, months, micros):
        traits = (1, name == "STRING", 0 if code >= 2000 else 3, precision is None, False, False)
        rows.append((name, code, precision, None, None, None, *traits, None, 0, 0, None, None, precision and 10))
    return rows


@functools.cache
def _schema(columns: str) -> t.StructType:
    pairs = [column.partition(":") for column in columns.split()]
    return t.StructType([t.StructField(name, parse_data_type(kind or "string")) for name, _, kind in pairs])


class Listing(NamedTuple):
    """One metadata call. Its columns are strings unless they name a type."""

    kind: int  # of the operation, in the protocol
    request: type[m.OnSession]
    columns: str
    rows: Callable[[SparkSession, Any], Rows] = lambda session, request: []

    def run(self, session: SparkSession, request: m.OnSession) -> Result:
        return result_of_rows(session, _schema(self.columns), self.rows(session, request))


LISTINGS = {
    "GetTypeInfo": Listing(
        1,
        m.OnSession,
        """TYPE_NAME DATA_TYPE:int PRECISION:int LITERAL_PREFIX LITERAL_SUFFIX CREATE_PARAMS NULLABLE:short
        CASE_SENSITIVE:boolean SEARCHABLE:short UNSIGNED_ATTRIBUTE:boolean FIXED_PREC_SCALE:boolean
        AUTO_INCREMENT:boolean LOCAL_TYPE_NAME MINIMUM_SCALE:short MAXIMUM_SCALE:short SQL_DATA_TYPE:int
        SQL_DATETIME_SUB:int NUM_PREC_RADIX:int""",
        _type_info,
    ),
    "GetCatalogs": Listing(2, m.OnSession, "TABLE_CAT"),
    "GetSchemas": Listing(3, m.GetSchemas, "TABLE_SCHEM TABLE_CATALOG", _schemas),
    "GetTables": Listing(
        4,
        m.GetTables,
        """TABLE_CAT TABLE_SCHEM TABLE_NAME TABLE_TYPE REMARKS TYPE_CAT TYPE_SCHEM TYPE_NAME SELF_REFERENCING_COL_NAME
        REF_GENERATION""",
        _tables,
    ),
    "GetTableTypes": Listing(5, m.OnSession, "TABLE_TYPE", lambda session, request: [("TABLE",), ("VIEW",)]),
    "GetColumns": Listing(
        6,
        m.GetColumns,
        """TABLE_CAT TABLE_SCHEM TABLE_NAME COLUMN_NAME DATA_TYPE:int TYPE_NAME COLUMN_SIZE:int BUFFER_LENGTH:byte
        DECIMAL_DIGITS:int NUM_PREC_RADIX:int NULLABLE:int REMARKS COLUMN_DEF SQL_DATA_TYPE:int SQL_DATETIME_SUB:int
        CHAR_OCTET_LENGTH:int ORDINAL_POSITION:int IS_NULLABLE SCOPE_CATALOG SCOPE_SCHEMA SCOPE_TABLE
        SOURCE_DATA_TYPE:short IS_AUTO_INCREMENT""",
        _columns,
    ),
    "GetFunctions": Listing(
        7, m.GetNamed, "FUNCTION_CAT FUNCTION_SCHEM FUNCTION_NAME REMARKS FUNCTION_TYPE:int SPECIFIC_NAME", _functions
    ),
    "GetPrimaryKeys": Listing(8, m.OnSession, "TABLE_CAT TABLE_SCHEM TABLE_NAME COLUMN_NAME KEY_SEQ:int PK_NAME"),
    "GetCrossReference": Listing(
        8,
        m.OnSession,
        """PKTABLE_CAT PKTABLE_SCHEM PKTABLE_NAME PKCOLUMN_NAME FKTABLE_CAT FKTABLE_SCHEM FKTABLE_NAME FKCOLUMN_NAME
        KEY_SEQ:int UPDATE_RULE:int DELETE_RULE:int FK_NAME PK_NAME DEFERRABILITY:int""",
    ),
}
