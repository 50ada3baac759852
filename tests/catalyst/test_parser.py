"""The trees that queries and expressions become. sql_tests/syntax.test holds their results."""

import subprocess
import sys

import pytest

from sparksql.catalyst import types as t
from sparksql.catalyst import unresolved as u
from sparksql.catalyst.expressions import Alias, Literal, SortOrder, int_literal
from sparksql.catalyst.parser import parse_expression, parse_statement
from sparksql.catalyst.plans import ONE_ROW, Filter, JoinType, Repartition, Sort, SubqueryAlias
from sparksql.catalyst.subqueries import InSubquery
from sparksql.errors import ParseException, UnsupportedOperationException
from sparksql.settings import Settings

SETTINGS = Settings()
A, B, C = (u.UnresolvedAttribute((name,)) for name in "abc")
T, V = u.UnresolvedRelation(("t",)), u.UnresolvedRelation(("v",))


def query(text, settings=None):
    return parse_statement(text, Settings(settings))


def expression(text):
    return parse_expression(text, SETTINGS)


def call(name, *args, **modifiers):
    return u.UnresolvedFunction(name, args, **modifiers)


def string(value):
    return Literal(value, t.STRING)


@pytest.mark.parametrize(
    "name", ["nvl", "datediff", "date_format", "element_at", "if", "left", "int", "like", "map", "ceil", "and", "any"]
)
def test_a_call_keeps_its_name_and_arguments(name):
    assert expression(f"{name.upper()}(a, 'yyyy-MM-dd')") == call(name, A, string("yyyy-MM-dd"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a[0]", u.UnresolvedExtract(A, int_literal(0))),
        ("f(a).b", u.UnresolvedExtract(call("f", A), string("b"))),
        ("x.`y.``z`.w", u.UnresolvedAttribute(("x", "y.`z", "w"))),
        ("x.* EXCEPT (a, b)", u.Star(("x",), (A, B))),
        ("count(*)", call("count", u.Star())),
        ("count(DISTINCT a, b) FILTER (WHERE c)", call("count", A, B, distinct=True, filter=C)),
        ("first(a IGNORE NULLS)", call("first", A, ignore_nulls=True)),
        ("last(a) RESPECT NULLS", call("last", A, ignore_nulls=False)),
        ("TRY_CAST(a AS varchar(2))", u.UnresolvedCast(A, t.VarcharType(2), is_try=True)),
        ("CASE a WHEN b THEN c END", call("when", call("=", A, B), C)),
        ("a AND b AND c OR a", call("or", call("and", A, B, C), A)),
        ("f(?, :x, ?)", call("f", u.Parameter(0), u.Parameter("x"), u.Parameter(1))),
        ("(a, b) IN (TABLE t)", InSubquery(T, (A, B))),
        ("dateadd(DAY, a, b)", call("timestampadd", string("DAY"), A, B)),
        ("DATE '1970-01-03'", Literal(2, t.DATE)),
        ("TIMESTAMP_NTZ '2020'", u.TypedLiteral("2020", t.TIMESTAMP_NTZ)),
    ],
)
def test_expressions(text, expected):
    assert expression(text) == expected


@pytest.mark.parametrize("text", ["a + b AS `c d`", "a + b `c d`"])
def test_an_expression_may_have_an_alias(text):
    found = expression(text)
    assert isinstance(found, Alias) and (found.child, found.name) == (call("+", A, B), "c d")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("SELECT a", u.Select((A,), ONE_ROW)),
        ("SELECT DISTINCT a FROM t WHERE b;;", u.Distinct(u.Select((A,), Filter(B, T)))),
        ("SELECT a FROM t HAVING b", u.Select((A,), T, group_by=(), having=B)),
        ("SELECT a FROM t GROUP BY 1, b", u.Select((A,), T, (u.Ordinal(1), B))),
        ("SELECT a FROM t GROUP BY ALL", u.Select((A,), T, (u.UnresolvedAttribute(("ALL",)),))),
        ("SELECT a FROM t GROUP BY a, ROLLUP(b, c)", u.Select((A,), T, (A, B, C), None, ((0, 1, 2), (0, 1), (0,)))),
        ("FROM parquet.`/x/y.parquet`", u.UnresolvedRelation(("parquet", "/x/y.parquet"))),
        ("FROM t AS x(p, q)", SubqueryAlias(("x",), u.RenameColumns(("p", "q"), T))),
        ("FROM t LEFT ANTI JOIN v USING (a)", u.UnresolvedJoin(T, V, JoinType.ANTI, using=("a",))),
        ("FROM t NATURAL FULL OUTER JOIN v", u.UnresolvedJoin(T, V, JoinType.FULL, natural=True)),
        ("FROM t, v JOIN t ON a", u.UnresolvedJoin(u.UnresolvedJoin(T, V, JoinType.INNER), T, JoinType.INNER, A)),
        ("TABLE t ORDER BY a, 2 DESC", Sort((SortOrder(A), SortOrder(u.Ordinal(2), False, False)), T)),
        ("TABLE t SORT BY a NULLS LAST", Sort((SortOrder(A, True, False),), T, is_global=False)),
        ("TABLE t CLUSTER BY a", Sort((SortOrder(A),), Repartition(None, (A,), T), is_global=False)),
        ("TABLE t LIMIT ALL OFFSET 1", u.UnresolvedLimit(None, int_literal(1), T)),
        (
            "TABLE t MINUS TABLE v INTERSECT ALL TABLE t LIMIT a",
            u.UnresolvedLimit(A, None, u.SetOperation("except", (T, u.SetOperation("intersect", (V, T), True)), False)),
        ),
        ("WITH t AS (TABLE v) (WITH v AS (TABLE t) TABLE v)", u.With(("t",), (V,), u.With(("v",), (T,), V))),
    ],
)
def test_queries(text, expected):
    assert query(text) == expected


def test_settings_change_how_text_is_read():
    assert query("TABLE t ORDER BY 1", {"spark.sql.orderByOrdinal": "false"}).orders[0].child == int_literal(1)
    assert query("SELECT a GROUP BY 1", {"spark.sql.groupByOrdinal": "false"}).group_by == (int_literal(1),)
    assert query(r"SELECT '\d'", {"spark.sql.parser.escapedStringLiterals": "true"}).items == (string(r"\d"),)
    assert query("SELECT '${x}${unset}'", {"x": "1"}).items == (string("1${unset}"),)
    with pytest.raises(UnsupportedOperationException, match="relationPrecedence"):
        query("FROM t, u JOIN v", {"spark.sql.ansi.relationPrecedence": "true"})


def test_every_node_knows_its_text():
    found = expression("f(x.y, -(a + 1) * 2)[0] /* note */ NOT LIKE CAST(b AS STRING)")
    assert [node.origin.fragment for node in found.walk()][2:] == [
        *("f(x.y, -(a + 1) * 2)[0]", "f(x.y, -(a + 1) * 2)", "x.y", "-(a + 1) * 2", "-(a + 1)", "a + 1"),
        *("a", "1", "2", "0", "CAST(b AS STRING)", "b"),
    ]


@pytest.mark.parametrize(
    "marked",
    [
        "SELECT f(a, ^, b)",
        "SELECT a b ^c",
        "SELECT (a^",
        "SELECT a^)",
        "SELECT a +^",
        "SELECT ^'open",
        "SELECT 1^; SELECT 2",
        "^SELEKT 1",
        "SELECT a FROM t, (SELECT 1 + ^) v",
        "SELECT a FROM t ^LIMIT 1 WHERE b",
        "SELECT a FROM t LIMIT 1^, 2",
        "SELECT a FROM t ^ORDER BY a UNION SELECT b",
        "SELECT a FROM t, v ^ON b",
        "SELECT a FROM t ^OUTER JOIN v",
        "SELECT a FROM t JOIN v JOIN t ON a ^ON b",
        "SELECT f(a ^AS b)",
        "SELECT CAST(a^, INT)",
        "SELECT a BETWEEN 1 ^OR 2",
        "SELECT a RLIKE b ^ESCAPE 'x'",
        "SELECT a[1^, 2]",
    ],
)
def test_a_syntax_error_points_at_the_spot(marked):
    with pytest.raises(ParseException) as raised:
        query(marked.replace("^", ""))
    assert (raised.value.getCondition(), raised.value.origin.start) == ("PARSE_SYNTAX_ERROR", marked.index("^"))


@pytest.mark.parametrize(
    ("text", "condition"),
    [
        (" -- nothing", "PARSE_EMPTY_STATEMENT"),
        ("SELECT 1 /* a /* b */", "UNCLOSED_BRACKETED_COMMENT"),
        ("SELECT * FROM my-table", "INVALID_IDENTIFIER"),
        ("SELECT größe", "INVALID_IDENTIFIER"),
        ("SELECT a IN ()", "INVALID_SQL_SYNTAX.EMPTY_IN_PREDICATE"),
        ("SELECT a ! IN (1)", "SYNTAX_DISCONTINUED.BANG_EQUALS_NOT"),
        ("SELECT a LIKE b ESCAPE 'xy'", "INVALID_ESC"),
        ("SELECT dateadd('DAY', 1, a)", "INVALID_PARAMETER_VALUE.DATETIME_UNIT"),
        ("FROM t NATURAL CROSS JOIN v", "INCOMPATIBLE_JOIN_TYPES"),
        ("TABLE t ORDER BY a SORT BY b", "UNSUPPORTED_FEATURE.COMBINATION_QUERY_RESULT_CLAUSES"),
    ],
)
def test_other_errors(text, condition):
    with pytest.raises(ParseException) as raised:
        query(text)
    assert raised.value.getCondition() == condition


@pytest.mark.parametrize(
    ("text", "feature"),
    [
        ("SELECT * FROM t JOIN v EXACT NEAREST 1 BY DISTANCE a", "NEAREST joins"),
        ("SELECT * FROM t LEFT ASOF JOIN v MATCH_CONDITION (a < b)", "ASOF joins"),
        ("SELECT * FROM JSON_TABLE('[]', '$[*]' COLUMNS (a INT))", "JSON_TABLE"),
    ],
)
def test_what_has_no_node_is_refused_by_name(text, feature):
    with pytest.raises(UnsupportedOperationException) as raised:
        query(text)
    assert feature in raised.value.getMessage()


def test_long_chains_do_not_recurse():
    assert len(expression(" OR ".join(["a = 1"] * 1500)).args) == 1500
    assert expression(" + ".join(["a"] * 1500)).height == 1500
    assert len(query(" UNION ALL ".join(["SELECT 1"] * 1500)).inputs) == 1500
    assert query("FROM " + " JOIN ".join(["t"] * 1500)).height == 1500


@pytest.mark.parametrize(
    ("before", "after"),
    [("(", ")"), ("f(", ")"), ("(SELECT ", ")"), ("CASE WHEN ", " THEN 1 END"), ("NOT ", ""), ("", "::INT")],
)
def test_nesting_has_a_limit(before, after):
    recursion_limit = sys.getrecursionlimit()
    assert expression(before * 500 + "a" + after * 500).contains(u.UnresolvedAttribute)
    assert sys.getrecursionlimit() == recursion_limit
    with pytest.raises(ParseException, match="500 levels of nesting"):
        expression(before * 501 + "a" + after * 501)


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("SELECT " + "(SELECT 1 LIMIT " * 40 + "1" + ")" * 40, "steps of parsing"),
        (f"SELECT 1 GROUP BY CUBE({', '.join(['a'] * 40)})", "grouping sets"),
    ],
    ids=["backtracking", "cube"],
)
def test_exponential_work_is_refused(text, limit):
    with pytest.raises(ParseException, match=limit):
        query(text)


def test_length_has_a_limit(monkeypatch):
    monkeypatch.setattr("sparksql.catalyst.parser.cursor.MAX_TOKENS", 4)
    assert query("SELECT a, b").items == (A, B)
    with pytest.raises(ParseException, match="4 tokens"):
        query("SELECT a, b c")


def test_only_queries_and_expressions_import_sqlglot():
    program = """
import sys
from sparksql.catalyst import parser
from sparksql.settings import Settings
parser.parse_schema("a INT"), parser.parse_name("a.b"), parser.parse_statement("SHOW TABLES", Settings())
assert "sqlglot" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)
