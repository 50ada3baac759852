"""The shape of analyzed plans, error positions and limits. The results of queries are in sql_tests."""

from collections import Counter

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sparksql.catalyst.expressions import AggregateCall, Alias
from sparksql.catalyst.plans import Aggregate, Expand, Range, Union, Values
from sparksql.catalyst.subqueries import Subquery
from sparksql.errors import AnalysisException


@pytest.fixture
def sql(spark):
    spark.sql("CREATE TEMPORARY VIEW t AS VALUES (1, 10), (1, 20), (2, 30) AS v(key, amount)")
    return spark.sql


def rows(frame):
    return Counter(map(tuple, frame.collect()))


def defined_ids(plan):
    for node in plan.walk():
        if isinstance(node, Values | Range | Union | Expand):
            yield from (column.id for column in node.output)
        for expression in node.expressions:
            yield from (column.id for column in expression.find_all(Alias))
            for subquery in expression.find_all(Subquery):
                yield from defined_ids(subquery.plan)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT * FROM t a JOIN t b USING (key) WHERE key IN (SELECT key FROM t)",
        "WITH c AS (SELECT key + 1 AS k FROM t) SELECT * FROM c, c d WHERE EXISTS (SELECT * FROM c) UNION SELECT 1, 2",
        "SELECT (SELECT max(key) FROM t) BETWEEN 1 AND 2, avg((SELECT min(key) FROM t))",
        "SELECT key, sum(key) AS s FROM t GROUP BY CUBE (key, amount + 1) HAVING s > 0 ORDER BY max(amount)",
    ],
)
def test_each_id_is_defined_once(sql, query):
    assert max(Counter(defined_ids(sql(query)._plan)).values()) == 1


def test_equal_aggregates_are_computed_once(sql):
    plan = sql("SELECT sum(amount) + 1, 2 * sum(AMOUNT) FROM t HAVING sum(t.amount) > 0 ORDER BY sum(amount)")._plan
    (aggregate,) = plan.find_all(Aggregate)
    assert [type(column.child) for column in aggregate.aggregates] == [AggregateCall]


@pytest.mark.parametrize(
    ("query", "nullable"),
    [
        ("SELECT a.key, b.key, b.key + 1, b.key IS NULL FROM t a LEFT JOIN t b ON false", [False, True, True, False]),
        ("SELECT key, a.key, b.key FROM t a RIGHT JOIN t b USING (key)", [False, True, False]),
        ("SELECT b.key FROM t a JOIN t b USING (key) RIGHT JOIN t c ON false", [True]),
        ("SELECT key, count(*), sum(key), grouping(key) FROM t GROUP BY CUBE (key)", [True, False, True, False]),
        ("SELECT key, key FROM t UNION SELECT 1, NULL", [False, True]),
        ("SELECT nullif(key, 1), nullif(key, 1) FROM t INTERSECT SELECT 2, NULL", [False, True]),
    ],
)
def test_nullability(sql, query, nullable):
    assert [field.nullable for field in sql(query).schema] == nullable


@pytest.mark.parametrize(
    ("query", "fragment", "hint"),
    [
        ("SELECT key,\n amont FROM t", "amont", "names: `amount`, `key`"),
        ("SELECT u.kye FROM t u", "u.kye", "names: `u`.`key`"),
        ("SELECT 1 FROM tt", "tt", "names: `t`"),
        ("SELECT key FROM t a, t b", "key", "`a`.`key`, `b`.`key`"),
        ("SELECT key, amount + 1 FROM t GROUP BY key", "amount + 1", "`amount`"),
        ("SELECT key FROM t WHERE max(amount) > 1", "max(amount)", "HAVING"),
        ("SELECT key FROM t GROUP BY 7", "7", "1 to 1"),
    ],
)
def test_errors_point_at_the_fault(sql, query, fragment, hint):
    with pytest.raises(AnalysisException) as raised:
        sql(query)
    assert raised.value.origin.fragment == fragment
    assert hint in raised.value.getMessage()


def test_parameters_are_values(sql):
    frame = sql("SELECT :text, key FROM t ORDER BY key DESC LIMIT :n", {"text": "key", "n": 1})
    assert rows(frame) == {("key", 2): 1}


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("SELECT key FROM t GROUP BY key HAVING count(*) > 0 ORDER BY max(amount) DESC", [(2,), (1,)]),
        ("SELECT key, sum(key) AS amount FROM t GROUP BY key ORDER BY max(amount) DESC", [(2, 2), (1, 2)]),
        ("SELECT 8 / (count(*) - 1) FROM t GROUP BY key HAVING count(*) > 1", [(8.0,)]),
        (
            "SELECT key FROM t GROUP BY ROLLUP (key) HAVING NOT EXISTS (SELECT 1 FROM range(9) WHERE id = key)",
            [(None,)],
        ),
        (
            "SELECT b.key, count(a.key) FROM t a JOIN t b USING (key) GROUP BY ROLLUP (b.key) ORDER BY 2",
            [(2, 1), (1, 4), (None, 5)],
        ),
    ],
)
def test_standard_sql_on_which_spark_fails(sql, query, expected):
    assert list(map(tuple, sql(query).collect())) == expected


@pytest.mark.parametrize(
    "query",
    [
        "SELECT " + " + ".join(["key"] * 2000) + " FROM t GROUP BY key, key + 1",
        "SELECT t5.key FROM t " + " ".join(f"JOIN (SELECT 1 AS key) t{n} USING (key)" for n in range(1000)),
        " EXCEPT ".join(["SELECT 1"] * 1000),
        "WITH c0 AS (SELECT 1), " + ", ".join(f"c{n + 1} AS (TABLE c{n})" for n in range(1000)) + " TABLE c1000",
    ],
    ids=["sum", "joins", "excepts", "with"],
)
def test_long_chains(sql, query):
    assert [data_type for _, data_type in sql(query).dtypes] == ["int"]


@pytest.mark.parametrize(
    ("step", "limit"),
    [("SELECT (SELECT * FROM {0})", "50 subqueries"), ("SELECT * FROM {0} UNION ALL SELECT * FROM {0}", "operators")],
)
def test_plans_that_multiply_are_refused(sql, step, limit):
    steps = ", ".join(f"c{n + 1} AS ({step.format(f'c{n}')})" for n in range(60))
    with pytest.raises(AnalysisException, match=f"QUERY_TOO_COMPLEX.*{limit}"):
        sql(f"WITH c0 AS (SELECT 1), {steps} SELECT * FROM c60")


def test_an_expression_that_multiplies_is_refused(sql):
    with pytest.raises(AnalysisException, match=r"QUERY_TOO_COMPLEX.*operations"):
        sql("SELECT " + "nullif(" * 30 + "key" + ", 1)" * 30 + " FROM t")


def arithmetic():
    leaves = st.sampled_from(["key", "amount", "2"])
    return st.recursive(leaves, lambda inner: st.tuples(inner, st.sampled_from("+*-"), inner), max_leaves=5)


def written(tree, swap):
    if isinstance(tree, str):
        return tree
    left, operator, right = tree
    left, right = (right, left) if swap(operator) else (left, right)
    return f"({written(left, swap)} {operator} {written(right, swap)})"


@settings(derandomize=True, max_examples=60, deadline=None, suppress_health_check=list(HealthCheck))
@given(arithmetic(), st.sampled_from(["+", "+*", "+*-"]))
def test_an_item_matches_a_key_only_if_it_has_the_same_value(sql, tree, swapped):
    key, item = written(tree, lambda _: False), written(tree, lambda operator: operator in swapped)
    try:
        grouped = sql(f"SELECT {item} + 0 FROM t GROUP BY {key} + 0")
    except AnalysisException as problem:
        assert problem.getCondition() == "MISSING_AGGREGATION" and "-" in swapped and "-" in key
    else:
        assert set(rows(grouped)) == set(rows(sql(f"SELECT {item} FROM t")))
