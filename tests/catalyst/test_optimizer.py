"""The rule runner, the limits of size, and what is refused."""

import datetime
import functools
import weakref

import pytest

from sparksql.catalyst import expressions as e
from sparksql.catalyst import plans as p
from sparksql.catalyst.display import plan_text
from sparksql.catalyst.ids import canonical, shapes_of, with_new_ids
from sparksql.catalyst.optimizer import Estimator, optimize
from sparksql.catalyst.optimizer.rules import Batch, rule
from sparksql.catalyst.optimizer.runner import run_batches
from sparksql.catalyst.types import LONG
from sparksql.collector import collector_paused
from sparksql.errors import SparkException, UnsupportedOperationException
from sparksql.settings import Settings, language
from tests.catalyst.plan_interpreter import ADD, Functions

CHECKED = Settings({language.CHECK_PLANS.key: "true"})
DEPTH = 1500


def numbers():
    return p.Range(e.Attribute("n", LONG, False, e.new_id()), 0, 10**6, 1)


def compared(operator, column, value):
    return e.Comparison(operator, column, e.Literal(value, LONG))


def optimized(plan):
    return optimize(plan, CHECKED, Functions(), Estimator())


@rule(p.Filter)
def changes_the_schema(plan, context):
    return p.Project((), plan.child)


@rule(p.Filter)
def reads_a_stranger(plan, context):
    return plan.replace(condition=compared("=", numbers().column, 1))


@rule(p.Filter)
def never_rests(plan, context):
    return plan.replace()


@rule(e.Comparison)
def changes_a_type(node, context):
    return node.left


@pytest.mark.parametrize(
    ("faulty", "problem"),
    [
        (changes_the_schema, "changed the schema"),
        (reads_a_stranger, "dangles"),
        (never_rests, "never settles"),
        (changes_a_type, "from BOOLEAN to BIGINT"),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_a_faulty_rule_is_named(faulty, problem):
    source = numbers()
    plan, batches = p.Filter(compared(">", source.column, 1), source), [Batch("Trial", (faulty,))]
    with pytest.raises(SparkException, match=f"{faulty.name} of the batch 'Trial'.*{problem}"):
        run_batches(batches, plan, CHECKED, Functions(), Estimator())
    excluded = CHECKED.updated({language.EXCLUDED_RULES.key: f"other, {faulty.name}"})
    assert run_batches(batches, plan, excluded, Functions(), Estimator()) is plan


def test_a_chain_of_ors_becomes_one_list():
    source = numbers()
    chain = functools.reduce(lambda a, b: e.Or((a, b)), [compared("=", source.column, n) for n in range(DEPTH)])
    assert [value.value for value in optimized(p.Filter(chain, source)).condition.candidates] == list(range(DEPTH))


def test_a_chain_of_unions_becomes_one():
    plan = numbers()
    for _ in range(DEPTH):
        plan = p.Union((plan, numbers()), numbers().output)
    result = optimized(p.Filter(compared(">", plan.output[0], 1), plan))
    assert [type(branch) for branch in result.inputs] == [p.Filter] * (DEPTH + 1)


def test_doubling_a_column_again_and_again_grows_no_expression():
    plan = numbers()
    for _ in range(DEPTH):
        plan = p.Project((e.alias(e.Call(ADD, plan.output * 2, LONG), "n"),), plan)
    result = optimized(p.Filter(compared(">", plan.output[0], 1), plan))
    assert max(len(list(part.walk())) for node in result.walk() for part in node.expressions) < 300


def test_a_long_chain_of_joins_keeps_its_keys():
    plan = first = numbers()
    for _ in range(100):
        other = numbers()
        plan = p.Join(plan, other, p.JoinType.INNER, e.Comparison("=", first.column, other.column))
    joins = optimized(p.Project(first.output, plan)).find_all(p.Join)
    assert [type(join.condition) for join in joins] == [e.Comparison] * 100


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        # Spark gives false for the NULLs of an IN subquery outside a filter.
        ("SELECT a IN (SELECT * FROM VALUES (1), (NULL)) FROM VALUES (1), (2) t(a) ORDER BY a", [True, None]),
        ("SELECT a NOT IN (SELECT 1) FROM VALUES (NULL), (2) t(a) ORDER BY a", [None, True]),
        # Spark raises for these two, on rows that the query leaves out.
        ("SELECT sum(DISTINCT 6 / a) FILTER (WHERE a <> 0) FROM VALUES (0), (2), (2) t(a)", [3.0]),
        ("SELECT (SELECT 6 / count(*) FROM range(3) WHERE id = a) FROM VALUES (1) t(a)", [6.0]),
        # Spark loses the outer query's order before its limit.
        (
            "SELECT (SELECT count(DISTINCT id) FROM range(9) WHERE id < a) "
            "FROM (SELECT a FROM VALUES (1), (2), (5) t(a) ORDER BY a DESC LIMIT 1)",
            [5],
        ),
    ],
)
def test_answers_that_follow_sql_where_spark_does_not(spark, sql, expected):
    assert [row[0] for row in spark.sql(sql).collect()] == expected


@pytest.mark.parametrize(
    ("sql", "named"),
    [
        (
            "SELECT 1 FROM range(3) t WHERE 1 IN (FROM (FROM range(5) ORDER BY 1) SELECT id WHERE id > t.id LIMIT 2)",
            "LIMIT or OFFSET",
        ),
        ("SELECT (SELECT max(id) FROM range(5) WHERE id > r) FROM (SELECT rand() AS r)", "value that is random"),
    ],
)
def test_subqueries_that_are_refused_by_name(spark, sql, named):
    with pytest.raises(UnsupportedOperationException, match=named):
        spark.sql(sql).collect()


def test_optimizing_leaves_no_cycle_that_holds_the_estimates():
    first, second, third = numbers(), numbers(), numbers()
    plan = p.Join(first, second, p.JoinType.INNER, e.Comparison("=", first.column, second.column))
    plan = p.Join(plan, third, p.JoinType.INNER, e.Comparison("=", first.column, third.column))
    with collector_paused():
        estimator = Estimator()
        alive = weakref.ref(estimator)
        optimize(plan, CHECKED, Functions(), estimator)
        del estimator
        assert alive() is None


def test_a_copy_has_the_canonical_form_of_its_original_until_it_changes():
    def below(bound):
        source = numbers()
        return p.Filter(compared("<", source.column, bound), source)

    copy = with_new_ids(with_new_ids(p.SubqueryAlias(("v",), below(5))))
    changed = copy.child.replace(condition=compared("<", copy.output[0], 6))
    assert canonical(copy) == canonical(below(5)) != canonical(changed) == canonical(below(6))
    same = below(5)
    assert shapes_of(copy)[id(copy)] == shapes_of(same)[id(same)] != shapes_of(changed)[id(changed)]


@pytest.mark.parametrize(("zone", "is_unwrapped"), [("UTC", True), ("Asia/Tokyo", False)])
def test_a_wall_clock_is_compared_without_its_cast_in_utc(spark, zone, is_unwrapped):
    clocks = [(datetime.datetime(2020, 1, 1, hour),) for hour in range(4)]
    before = spark.conf.get("spark.sql.session.timeZone")
    spark.conf.set("spark.sql.session.timeZone", zone)
    try:
        frame = spark.createDataFrame(clocks, "at TIMESTAMP_NTZ")
        late = frame.filter("cast(at AS TIMESTAMP) >= TIMESTAMP '2020-01-01 02:00:00'")
        assert ("cast(" not in plan_text(late._query().optimized)) == is_unwrapped
        assert [row.at.hour for row in late.collect()] == [2, 3]
    finally:
        spark.conf.set("spark.sql.session.timeZone", before)
