"""Commands, types, names and scripts."""

import pytest

from sparksql.catalyst import commands as c
from sparksql.catalyst import table_commands as tc
from sparksql.catalyst import types as t
from sparksql.catalyst.parser import parse_data_type, parse_name, parse_schema, parse_statement, split_statements
from sparksql.catalyst.unresolved import UnresolvedRelation
from sparksql.errors import PySparkException
from sparksql.settings import Settings

T = UnresolvedRelation(("t",))
ZONE = "spark.sql.session.timeZone"


def condition_of(parse, *args):
    with pytest.raises(PySparkException) as raised:
        parse(*args)
    return raised.value.getCondition()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("explain table t", c.Explain(T, "simple")),
        ("EXPLAIN RDD (TABLE t);", c.Explain(T, "rdd")),
        ("EXPLAIN EXTENDED CLEAR CACHE", c.Explain(c.ClearCache(), "extended")),
        ("CREATE VIEW IF NOT EXISTS d.v AS TABLE t", c.CreateView(("d", "v"), T, if_not_exists=True)),
        (
            "CREATE OR REPLACE GLOBAL TEMP VIEW v (a COMMENT 'x', b) AS TABLE t",
            c.CreateView(("v",), T, ("a", "b"), temporary=True, is_global=True, replace=True),
        ),
        (
            "CREATE TEMPORARY VIEW v USING parquet OPTIONS (path '/x', a.b = 1, 'c' TRUE)",
            c.CreateViewUsing(("v",), "parquet", (("path", "/x"), ("a.b", "1"), ("c", "true"))),
        ),
        ("DROP TABLE IF EXISTS `a b`", c.DropTable(("a b",), if_exists=True)),
        ("CACHE LAZY TABLE t", c.CacheTable(("t",), lazy=True)),
        ("CACHE TABLE v OPTIONS ('storageLevel' 'MEMORY_ONLY') AS TABLE t", c.CacheTable(("v",), T)),
        ("UNCACHE TABLE IF EXISTS t", c.UncacheTable(("t",), if_exists=True)),
        ("SET", c.SetSetting()),
        ("SET a.b;", c.SetSetting("a.b")),
        ("SET a.b=", c.SetSetting("a.b", "")),
        ("SET a.b = it's /data/* ;", c.SetSetting("a.b", "it's /data/*")),
        ("SET a = b--c", c.SetSetting("a", "b--c")),
        ("SET `a b` = `c;d`", c.SetSetting("a b", "c;d")),
        ("SET TIME ZONE 'Asia/Tokyo'", c.SetSetting(ZONE, "Asia/Tokyo")),
        ("SET TIME ZONE INTERVAL -90 MINUTES", c.SetSetting(ZONE, "-01:30")),
        ("RESET", c.ResetSetting()),
        ("RESET a.b", c.ResetSetting("a.b")),
        ("SHOW VIEWS IN default LIKE 'a*'", tc.ShowTables("a*", True, ("default",))),
        ("SHOW SYSTEM FUNCTIONS abs", c.ShowFunctions("abs", "SYSTEM")),
        ("DESC TABLE EXTENDED t", tc.DescribeTable(("t",), extended=True)),
        ("DESCRIBE QUERY TABLE t", c.DescribeQuery(T)),
        ("DESCRIBE query", tc.DescribeTable(("query",))),
        ("DESCRIBE FUNCTION EXTENDED <=>", c.DescribeFunction("<=>", extended=True)),
    ],
)
def test_commands(text, expected):
    assert parse_statement(text, Settings()) == expected


@pytest.mark.parametrize(
    ("text", "condition"),
    [
        ("SET a b = 1", "INVALID_SET_SYNTAX"),
        ("SET a = b;c", "INVALID_SET_SYNTAX"),
        ("RESET a b", "INVALID_RESET_COMMAND_FORMAT"),
        ("SET TIME ZONE INTERVAL 19 HOURS", "INVALID_INTERVAL_FORMAT.TIMEZONE_INTERVAL_OUT_OF_RANGE"),
        ("CREATE OR REPLACE VIEW IF NOT EXISTS v AS TABLE t", "CREATE_VIEW_WITH_IF_NOT_EXISTS_AND_REPLACE"),
        ("CREATE TEMP VIEW d.v AS TABLE t", "INVALID_TEMP_OBJ_QUALIFIER"),
        ("CREATE TEMP VIEW v USING csv OPTIONS (a 1, a 2)", "DUPLICATE_KEY"),
        ("DROP VIEW v w", "PARSE_SYNTAX_ERROR"),
        ("SHOW nonsense", "PARSE_SYNTAX_ERROR"),
        ("SHOW PROCEDURES", "NOT_SUPPORTED_BY_SPARKSQL"),
        ("COMMIT", "INVALID_STATEMENT_OR_CLAUSE"),
    ],
)
def test_bad_commands(text, condition):
    assert condition_of(parse_statement, text, Settings()) == condition


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Long", t.LONG),
        ("numeric", t.DecimalType(10, 0)),
        ("dec(5)", t.DecimalType(5, 0)),
        ("timestamp without time zone", t.TIMESTAMP_NTZ),
        ("interval hour to second", t.DayTimeIntervalType(1, 3)),
        ("struct<>", t.StructType()),
        ("map<string, array<array<array<int>>>>", t.MapType(t.STRING, t.ArrayType(t.ArrayType(t.ArrayType(t.INT))))),
    ],
)
def test_types(text, expected):
    assert parse_data_type(text) == expected


@pytest.mark.parametrize(
    ("text", "condition"),
    [
        ("text", "UNSUPPORTED_DATATYPE"),
        ("int(3)", "UNSUPPORTED_DATATYPE"),
        ("varchar", "DATATYPE_MISSING_SIZE"),
        ("array", "INCOMPLETE_TYPE_DEFINITION.ARRAY"),
        ("decimal(39)", "DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION"),
        ("decimal(3, 4)", "DECIMAL_SCALE_EXCEEDS_PRECISION"),
        ("interval day to day", "PARSE_SYNTAX_ERROR"),
        ("array<int>>", "PARSE_SYNTAX_ERROR"),
        ("geometry", "NOT_SUPPORTED_BY_SPARKSQL"),
        pytest.param("array<" * 5000, "FAILED_TO_PARSE_TOO_COMPLEX", id="deep"),
    ],
)
def test_bad_types(text, condition):
    assert condition_of(parse_data_type, text) == condition


@pytest.mark.parametrize("form", ["{}", "struct<{}>"])
def test_schemas(form):
    assert parse_schema(form.format("`a b` INT NOT NULL, struct: string COMMENT 'note'")) == t.StructType(
        [t.StructField("a b", t.INT, False), t.StructField("struct", t.STRING, metadata={"comment": "note"})]
    )


def test_names():
    assert parse_name("sum(a b)") == ("sum(a b)",)
    assert parse_name("a b.`c.``d`.1") == ("a b", "c.`d", "1")
    for malformed in ("a..b", "a.", "`a", "a`b`"):
        assert condition_of(parse_name, malformed) == "INVALID_ATTRIBUTE_NAME_SYNTAX"


def test_scripts_split_only_at_real_semicolons():
    script = "-- it's; a note\nSELECT ';\\';', `;` /* ; /* ; */ ; */ + 1;; SET a=1;\n/* ; */ SELECT 'open; string"
    assert split_statements(script) == ["SELECT ';\\';', `;` /* ; /* ; */ ; */ + 1", "SET a=1", "SELECT 'open; string"]
