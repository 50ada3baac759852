"""Calls whose answers must be those of Spark's Thrift server. `pytest tests_integration --record` asks it."""

import json
from pathlib import Path

from sparksql.server import messages as m
from tests.server.hive_client import Refused

ANSWERS = Path(__file__).with_name("spark_answers.json")

# A view with a column of every type, a row of edge cases and a row of NULLs.
COLUMNS = {
    "c_boolean": ("true", "false"),
    "c_tinyint": ("1Y", "-128Y"),
    "c_smallint": ("2S", "-32768S"),
    "c_int": ("3", "-2147483648"),
    "c_bigint": ("4L", "9223372036854775807L"),
    "c_float": ("1.1F", "float('NaN')"),
    "c_double": ("1.1D", "-1e300D"),
    "c_decimal": ("1.50", "-0.05"),
    "c_wide": ("decimal(0) * 1.0000000000", "-0.0000000100"),
    "c_string": ("'plain'", "'é \"😀\"'"),
    "c_binary": ("x'4142'", "x''"),
    "c_date": ("date'2020-01-02'", "date'1969-12-31'"),
    "c_timestamp": ("timestamp'2020-01-02 03:04:05'", "timestamp'1969-12-31 23:59:59.000001'"),
    "c_ntz": ("timestamp_ntz'2020-01-02 03:04:05.120'", "timestamp_ntz'2020-06-01 00:00:00'"),
    "c_array": ("array(1, NULL)", "array()"),
    "c_map": ("map('b', 1.5, 'a', NULL)", "map()"),
    "c_struct": ("named_struct('x', 1, 'y', 'q')", "named_struct('x', NULL, 'y', '')"),
    "c_months": ("interval '1-2' year to month", "interval '-0-11' year to month"),
    "c_micros": ("interval '1 02:03:04.5' day to second", "interval '-0 00:00:00.000001' day to second"),
}


def view_of(name, columns):
    rows = [*zip(*(COLUMNS[column] for column in columns)), ["NULL"] * len(columns)]
    values = ", ".join(f"({number}, {', '.join(row)})" for number, row in enumerate(rows))
    return f"CREATE OR REPLACE VIEW {name} AS SELECT * FROM VALUES {values} AS t(n, {', '.join(columns)})"


def numbered(*expressions):
    return "SELECT " + ", ".join(f"{expression} AS c{number}" for number, expression in enumerate(expressions))


STATEMENTS = {
    "zone": "SET spark.sql.session.timeZone=America/New_York",
    "use": "USE `default`",
    "create": view_of("every_type", COLUMNS),
    "create temporary": "CREATE TEMP VIEW own AS SELECT 1 AS x, NULL AS nothing, struct(1 AS `a b`, 2L AS c) AS pair",
    "create global": "CREATE GLOBAL TEMP VIEW shared AS SELECT 1 AS x",
    "every type": "SELECT * FROM every_type ORDER BY n",
    "no rows": "SELECT * FROM every_type WHERE n < 0",
    "inside arrays": numbered(*(f"array({column}, NULL)" for column in COLUMNS)) + " FROM every_type ORDER BY n",
    "inside a struct": "SELECT struct(*) AS s FROM every_type ORDER BY n",
    "temporary": "SELECT * FROM own",
    "nested": numbered(
        "map(10, 'a', 9, 'b', 1, NULL)",
        "map('a', map('z', 1, 'b', 2), 'a b', NULL, 'é', NULL, '😀', NULL, 'ｚ', NULL)",
        "map(array(1), array('a'))",
        "array(struct(NULL), NULL)",
        "array(NULL)",
        "struct()",
        r"""named_struct('a"b', 'q"\\\n')""",
        "array(x'41ff')",
        "array(1e10F, 1e-5F)",
        "array(double('inf'), -0.0D, 1e7D)",
    ),
    "edges": numbered(
        "interval '3' year",
        "interval '14' month",
        "interval '25' hour",
        "interval '-178956970-8' year to month",
        "interval '-106751991 04:00:54.775808' day to second",
        "3.4e38F",
        "-0.0F",
        "float('-inf')",
        "date'0001-01-01'",
        "date'+10000-01-01'",
        "date'-0001-01-01'",
        "timestamp'1500-01-01 00:00:00.000001'",
        "timestamp'2020-11-01 06:30:00Z'",
        "string(x'41ff')",
        "x'00ff'",
        "1e20BD",
        "99999999999999999999999999999999999999",
    ),
    "describe": "DESCRIBE every_type",
    "tables": "SHOW TABLES",
    "views": "SHOW VIEWS IN `default`",
    "databases": "SHOW DATABASES",
    "schemas": "SHOW SCHEMAS LIKE 'x*'",
    "unknown column": "SELECT nope",
    "unknown database": "USE nope",
    "division": "SELECT 1 / 0",
    "syntax": "SELEC 1",
}

METADATA = {
    "catalogs": ("GetCatalogs", m.OnSession, {}),
    "all schemas": ("GetSchemas", m.GetSchemas, {}),
    "some schemas": ("GetSchemas", m.GetSchemas, {"schema": "d%"}),
    "table types": ("GetTableTypes", m.OnSession, {}),
    "type info": ("GetTypeInfo", m.OnSession, {}),
    "all tables": ("GetTables", m.GetTables, {}),
    "some tables": ("GetTables", m.GetTables, {"schema": "default", "name": "EVERY\\_t_p%"}),
    "tables of no schema": ("GetTables", m.GetTables, {"schema": "nope"}),
    "global tables": ("GetTables", m.GetTables, {"schema": "global_temp", "table_types": ["VIEW"]}),
    "no views": ("GetTables", m.GetTables, {"table_types": ["TABLE"]}),
    "all columns": ("GetColumns", m.GetColumns, {}),
    "some columns": ("GetColumns", m.GetColumns, {"schema": "default", "name": "every%", "column": "c\\_d%"}),
    "functions": ("GetFunctions", m.GetNamed, {"name": "upp%"}),
}


def tour(client):
    """By name, the columns and then the rows of each answer, as text."""

    def answer(handle, width=None):
        return [repr(client.columns(handle)), *(repr(row[:width]) for row in client.rows(handle))]

    answers = {}
    for name, statement in STATEMENTS.items():
        try:
            answers[name] = answer(client.start(statement))
        except Refused as refusal:
            answers[name] = [refusal.sql_state]
    for name, (method, request, fields) in METADATA.items():
        handle = client.call(method, request(client.session, **fields), m.Started).operation
        # A function's description and class are each engine's own.
        answers[name] = answer(handle, 3 if method == "GetFunctions" else None)
    for kind in (13, 17, 18):
        answers[f"info {kind}"] = [client.call("GetInfo", m.GetInfo(client.session, kind), m.Info).value.text]
    for view in ("every_type", "global_temp.shared"):
        client.query(f"DROP VIEW {view}")
    return answers


def read_answers(path):
    return json.loads(path.read_text(encoding="utf-8"))
