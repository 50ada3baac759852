import datetime

import pytest

from sparksql.errors import PySparkException
from sparksql.sql import Row
from sparksql.sql import functions as F


def rows(spark, *statements):
    return [[tuple(row) for row in spark.sql(statement).collect()] for statement in statements][-1]


def failure(spark, *statements):
    rows(spark, "SELECT 1", *statements[:-1])
    with pytest.raises(PySparkException) as caught:
        rows(spark, statements[-1])
    return caught.value.getCondition().partition(".")[0]


def test_parameters_stay_values(spark):
    text = "'; DROP VIEW x -- \\"
    day = datetime.date(2030, 1, 2)
    assert spark.sql("SELECT :a, :b, :a", {"a": text, "b": day}).first() == (text, day, text)
    assert spark.sql("SELECT ? + 1, ?", [2, F.array(F.lit(1))]).first() == (3, [1])


def test_placeholders_take_frames_columns_and_values(spark):
    numbers = spark.range(5)
    query = "SELECT {df.id}, {text} FROM {df} WHERE id IN {wanted} AND id > {least}"
    assert spark.sql(query, df=numbers, text="it's", wanted=(1, 3), least=2).collect() == [(3, "it's")]
    assert spark.catalog.listTables() == []


def test_range(spark):
    assert [row.id for row in spark.range(7, 0, -3, numPartitions=2).collect()] == [7, 4, 1]
    assert spark.range(0).count() == 0


def test_settings(spark):
    key = "spark.sql.ansi.enabled"
    spark.conf.set(key, False)
    assert rows(spark, "SELECT 1 / 0") == [(None,)]
    assert (spark.conf.get(key), spark.newSession().conf.get(key)) == ("false", "true")
    assert rows(spark, f"RESET {key}", f"SET {key}") == [(key, "true")]
    assert rows(spark, "SET my.key = a b", "SET my.key") == [("my.key", "a b")]
    assert rows(spark, "SET my.other") == [("my.other", "<undefined>")]
    assert spark.conf.get("my.other", None) is None
    assert failure(spark, f"SET {key} = 3") == failure(spark, "SET TIME ZONE 'Moon/Base'") == "INVALID_CONF_VALUE"


def test_a_setting_that_would_be_ignored_is_refused(spark):
    assert failure(spark, "SET spark.sql.retainGroupColumns = false") == "NOT_SUPPORTED_BY_SPARKSQL"
    assert failure(spark, "SET sparksql.memory.limit = 1g") == "CANNOT_MODIFY_CONFIG"


def test_temporary_views_belong_to_one_session(spark):
    spark.range(2).createTempView("Few")
    assert spark.table("FEW").count() == 2
    assert [table.name.lower() for table in spark.catalog.listTables()] == ["few"]
    assert not spark.newSession().catalog.tableExists("few")
    assert failure(spark, "CREATE TEMP VIEW few AS SELECT 1") == "TEMP_TABLE_OR_VIEW_ALREADY_EXISTS"
    assert (spark.catalog.dropTempView("few"), spark.catalog.dropTempView("few")) == (True, False)
    assert failure(spark, "DROP VIEW IF EXISTS few", "DROP VIEW few") == "TABLE_OR_VIEW_NOT_FOUND"


def test_shared_views(spark):
    other = spark.newSession()
    try:
        spark.range(3).createGlobalTempView("shared_numbers")
        rows(spark, "CREATE VIEW shared_one AS SELECT 1 AS a", "CREATE VIEW IF NOT EXISTS shared_one AS SELECT 2 AS a")
        rows(spark, "CREATE VIEW shared_two AS SELECT a + 1 AS a FROM shared_one")
        assert other.table("global_temp.shared_numbers").count() == 3
        assert rows(other, "CREATE TEMP VIEW shared_one AS SELECT 7 AS a", "SELECT * FROM default.shared_two") == [(2,)]
        assert rows(other, "SHOW VIEWS LIKE '*ONE'") == [("default", "shared_one", False), ("", "shared_one", True)]
        assert failure(other, "CREATE VIEW shared_three AS SELECT * FROM shared_one") == "INVALID_TEMP_OBJ_REFERENCE"
    finally:
        spark.catalog.dropGlobalTempView("shared_numbers")
        rows(spark, "DROP VIEW IF EXISTS shared_one", "DROP VIEW IF EXISTS shared_two")


def test_a_sql_view_follows_the_views_it_names_and_keeps_its_columns(spark):
    def after_replacing(query):
        return f"CREATE OR REPLACE TEMP VIEW base AS {query}", "SELECT * FROM above"

    rows(
        spark, "CREATE TEMP VIEW base AS SELECT 1 AS a, 'x' AS b", "CREATE TEMP VIEW above(n, s) AS SELECT * FROM base"
    )
    before = spark.table("above")
    assert rows(spark, *after_replacing("SELECT 0 AS c, 5 AS b, 2Y AS a")) == [(2, "5")]
    assert before.collect() == [Row(n=1, s="x")]
    assert failure(spark, *after_replacing("SELECT 2L AS a, 'y' AS b")) == "CANNOT_UP_CAST_DATATYPE"
    assert failure(spark, *after_replacing("SELECT 2 AS a")) == "INCOMPATIBLE_VIEW_SCHEMA_CHANGE"
    assert failure(spark, "DROP VIEW base", "SELECT * FROM above") == "TABLE_OR_VIEW_NOT_FOUND"
    assert rows(spark, "DROP VIEW above", "SHOW TABLES") == []


def test_a_sql_view_keeps_the_settings_it_was_made_with(spark):
    rows(spark, "SET spark.sql.ansi.enabled = false", "CREATE TEMP VIEW lenient AS SELECT 1 / 0 AS q")
    assert rows(spark, "SET spark.sql.ansi.enabled = true", "SELECT * FROM lenient") == [(None,)]


@pytest.mark.parametrize(
    ("statement", "condition"),
    [
        ("CREATE OR REPLACE TEMP VIEW v AS SELECT * FROM v", "RECURSIVE_VIEW"),
        ("CREATE OR REPLACE TEMP VIEW v(a, b) AS SELECT 1", "CREATE_VIEW_COLUMN_ARITY_MISMATCH"),
        ("CREATE OR REPLACE TEMP VIEW v AS SELECT 1 AS a, 2 AS A", "COLUMN_ALREADY_EXISTS"),
        ("CREATE VIEW nowhere.v AS SELECT 1 AS a", "SCHEMA_NOT_FOUND"),
    ],
)
def test_a_bad_definition_leaves_the_old_view(spark, statement, condition):
    assert failure(spark, "CREATE TEMP VIEW v AS SELECT 4 AS a", statement) == condition
    assert rows(spark, "SELECT a FROM v") == [(4,)]


def test_views_nest_up_to_a_limit(spark):
    spark.range(1).createTempView("v0")
    for level in range(1, 102):
        spark.sql(f"CREATE TEMP VIEW v{level} AS SELECT * FROM v{level - 1}")
    assert spark.table("v100").count() == 1
    assert failure(spark, "SELECT * FROM v101") == "VIEW_EXCEED_MAX_NESTED_DEPTH"


def test_cache_commands(spark):
    assert rows(spark, "CACHE TABLE kept AS SELECT id FROM range(3)", "SELECT sum(id) FROM kept") == [(3,)]
    assert spark.catalog.isCached("kept")
    rows(spark, "UNCACHE TABLE kept", "UNCACHE TABLE IF EXISTS absent")
    assert not spark.catalog.isCached("kept")
    rows(spark, "CACHE LAZY TABLE kept", "CLEAR CACHE")
    assert not spark.catalog.isCached("kept")


def test_describing(spark):
    spark.range(1).createTempView("ids")
    assert spark.sql("DESCRIBE ids").collect() == [Row(col_name="id", data_type="bigint", comment=None)]
    assert rows(spark, "SHOW FUNCTIONS LIKE 'uppe*'") == [("upper",)]
    assert rows(spark, "DESCRIBE FUNCTION upper")[0] == ("Function: upper",)
    assert spark.sql("EXPLAIN SELECT * FROM ids").first().plan.startswith("== Physical Plan ==")


@pytest.mark.parametrize("name", ["case", "cast", "grouping", "grouping_id", "range", "||"])
def test_syntax_is_listed_among_the_functions(spark, name):
    assert (name,) in rows(spark, "SHOW FUNCTIONS")
    assert rows(spark, f"DESCRIBE FUNCTION EXTENDED `{name}`")[0] == (f"Function: {name}",)
    assert spark.catalog.functionExists(name) and name in spark.catalog.getFunction(name).description.lower()
