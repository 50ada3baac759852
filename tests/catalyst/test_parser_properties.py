from hypothesis import given, settings
from hypothesis import strategies as st

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Literal
from sparksql.catalyst.parser import parse_expression, parse_statement
from sparksql.catalyst.unresolved import UnresolvedAttribute, UnresolvedFunction
from sparksql.errors import PySparkException
from sparksql.settings import Settings

SETTINGS = Settings()
quick = settings(derandomize=True, deadline=None, max_examples=200, database=None)

# Loosest first.
LEVELS = ["= < >= <=>", "|", "^", "&", "<< >> >>>", "+ - ||", "* / % div"]
PRECEDENCE = {operator: level for level, operators in enumerate(LEVELS) for operator in operators.split()}
ATOM = len(LEVELS)


def binary(operator, left, right):
    """Each operand is a tree, its text and its precedence. The text has only the parentheses that it needs."""
    level = PRECEDENCE[operator]
    before = left[1] if left[2] >= level else f"({left[1]})"
    after = right[1] if right[2] > level else f"({right[1]})"
    tree = UnresolvedFunction(operator.replace("||", "concat"), (left[0], right[0]))
    return tree, f"{before} {operator} {after}", level


columns = st.sampled_from(["a", "end", "order", "left"]).map(lambda name: (UnresolvedAttribute((name,)), name, ATOM))
operations = st.recursive(columns, lambda inner: st.builds(binary, st.sampled_from(list(PRECEDENCE)), inner, inner))


@quick
@given(operations)
def test_operators_bind_as_in_spark(operation):
    tree, text, _ = operation
    assert parse_expression(text, SETTINGS) == tree


@quick
@given(st.text(st.one_of(st.sampled_from("'\"`\\%_u0-/*;\n"), st.characters(codec="utf-8"))))
def test_any_text_can_be_quoted(text):
    escaped = text.replace("\\", "\\\\")
    for quoted in ("'" + escaped.replace("'", "\\'") + "'", '"' + escaped.replace('"', '""') + '"'):
        assert parse_expression(quoted, SETTINGS) == Literal(text, t.STRING)
    assert parse_expression("`" + text.replace("`", "``") + "`", SETTINGS) == UnresolvedAttribute((text,))


VALID = [
    "WITH c ( x ) AS ( VALUES 1 , 2 ) ( SELECT * FROM c ) UNION ALL TABLE t ORDER BY 1 DESC NULLS LAST LIMIT 1",
    "SELECT DISTINCT f ( a , b ) x FROM ( t JOIN v USING ( a ) ) , VALUES ( 1 ) w WHERE a NOT IN ( SELECT 1 )",
    "SELECT CASE WHEN a BETWEEN 1 AND 2 THEN CAST ( b AS INT ) ELSE c [ 0 ] . d END , a LIKE ANY ( 'x' , b )",
    "SELECT sum ( a ) FILTER ( WHERE b IS NULL ) , TRIM ( BOTH a FROM b ) FROM t GROUP BY ROLLUP ( a , ( b , c ) )",
    "CREATE TEMP VIEW v ( a ) AS SELECT INTERVAL - 1 DAY , EXISTS ( FROM t ) , 1.5 :: DECIMAL ( 3 , 1 )",
]
WORDS = sorted({word for text in VALID for word in text.split()})


@settings(quick, max_examples=500)
@given(st.sampled_from(VALID), st.integers(0, 30), st.integers(0, 3), st.lists(st.sampled_from(WORDS), max_size=3))
def test_a_damaged_statement_parses_or_gives_a_position(valid, place, removed, inserted):
    words = valid.split()
    words[place : place + removed] = inserted
    try:
        parse_statement(" ".join(words), SETTINGS)
    except PySparkException as failure:
        assert words != valid.split()
        assert failure.origin is not None
