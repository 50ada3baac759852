"""Random plans give the same rows before and after they are optimized."""

import random
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparksql.catalyst import expressions as e
from sparksql.catalyst import plans as p
from sparksql.catalyst.display import plan_text
from sparksql.catalyst.optimizer import Estimator, optimize
from sparksql.catalyst.plans import JoinType
from sparksql.catalyst.subqueries import Exists, InSubquery, ScalarSubquery, Subquery
from sparksql.catalyst.types import LONG, StructField, StructType
from sparksql.errors import ArithmeticException, PySparkException, UnsupportedOperationException
from sparksql.settings import Settings, language
from tests.catalyst.plan_interpreter import ADD, AGGREGATES, DIVIDE, Functions, Relation, run

JOIN_TYPES = [JoinType.INNER] * 6 + [JoinType.LEFT] * 2 + [JoinType.RIGHT, JoinType.FULL, JoinType.SEMI, JoinType.ANTI]


class Plans:
    """Makes plans over small tables of BIGINTs. `outer` lists the columns of enclosing queries."""

    def __init__(self, seed, subqueries=0, divides=False):
        self.random, self.subqueries, self.divides = random.Random(seed), subqueries, divides
        self.choice = self.random.choice

    def chance(self, share):
        return self.random.random() < share

    def some(self, make, most):
        return tuple(make() for _ in range(self.random.randint(1, most)))

    def table(self):
        fields = [StructField(name, LONG, self.chance(0.7)) for name in "ab"]
        values = [[0, 1, 1, 2, 3, *[None] * field.nullable] for field in fields]
        rows = [tuple(map(self.choice, values)) for _ in range(self.choice([0, 1, 1, *[3, 4, 5] * 4]))]
        claims = self.choice([10, 10**4, 10**7]), self.choice([10**3, 10**6])
        return p.Scan.of(Relation(StructType(fields), rows, *claims))

    def number(self, columns, outer, depth=1):
        def inner():
            return self.number(columns, outer, depth - 1)

        if depth and self.chance(0.35):
            match self.choice(
                ["add", "coalesce", "case", *["divide"] * 2 * self.divides, *["query"] * self.subqueries]
            ):
                case "add":
                    return e.Call(ADD, (inner(), inner()), LONG)
                case "divide":
                    return e.Call(DIVIDE, (inner(), inner()), LONG)
                case "coalesce":
                    return e.Coalesce((inner(), inner()))
                case "case":
                    return e.CaseWhen((self.test(columns, outer, depth - 1),), (inner(),), inner())
                case "query":
                    return ScalarSubquery(self.subquery(columns, outer, 1, is_scalar=True))
        if self.chance(0.15):
            return e.Literal(self.choice([0, 1, 2, 2, None]), LONG)
        return self.choice(outer if outer and self.chance(0.2) else columns)

    def test(self, columns, outer, depth=1):
        def number():
            return self.number(columns, outer, depth)

        if self.subqueries and self.chance(0.3):
            return self.subquery_test(columns, outer)
        if depth and self.chance(0.3):
            terms = tuple(self.condition(columns, outer, depth - 1) for _ in range(2))
            return self.choice([e.Or(terms), e.Or(tuple(e.And((terms[0], t)) for t in terms)), e.Not(e.Or(terms))])
        if outer and self.chance(0.4):
            return e.Comparison("=", self.choice(columns), self.choice(outer))
        if self.chance(0.2):
            return self.choice([e.IsNull(value := number()), e.is_not_null(value), e.In(value, self.some(number, 3))])
        right = e.Literal(self.choice([1, 2]), LONG) if self.chance(0.4) else number()
        return e.Comparison(self.choice(["=", "<=>", "<", "<=", "<=", ">", ">=", ">="]), number(), right)

    def condition(self, columns, outer, depth=1):
        return e.all_of(self.test(columns, outer, depth) for _ in range(self.choice([1, 1, 1, 2])))

    def subquery_test(self, columns, outer):
        operands = self.some(lambda: self.number(columns, outer, 0), 2)
        query = self.subquery(columns, outer, len(operands))
        test = self.choice([Exists(query), InSubquery(query, operands), InSubquery(query, operands)])
        return self.choice([test, test, e.Not(test), e.Not(test), e.IsNull(test)])

    def around_subquery(self):
        child = self.plan(self.choice([0, 0, 1]))
        if self.chance(0.3):
            value = ScalarSubquery(self.subquery(child.output, [], 1, is_scalar=True))
        else:
            value = self.subquery_test(child.output, [])
            if self.chance(0.6):
                return p.Filter(self.choice([value, value, e.Or((value, self.test(child.output, [])))]), child)
        return p.Project((*child.output, e.alias(value, "value")), child)

    def subquery(self, columns, outer, width, is_scalar=False):
        self.subqueries -= 1
        outer = [*outer, *[e.OuterReference(c.name, LONG, c.id) for c in columns]] if self.chance(0.8) else []
        plan = self.filter(self.plan(self.choice([0, 0, 1, 2]), outer), outer)
        if self.chance(0.8 if is_scalar else 0.2):
            plan = self.aggregate(plan, outer, keys=())
            plan = self.filter(plan, outer) if self.chance(0.2) else plan
        plan = p.Project(tuple(e.alias(self.number(plan.output, outer), "v") for _ in range(width)), plan)
        self.subqueries += 1
        return plan

    def filter(self, child, outer):
        return p.Filter(self.condition(child.output, outer), child)

    def aggregate(self, child, outer, keys):
        def call():
            function = AGGREGATES[self.choice(["count", "count", "sum", "min", "max"])]
            where = self.test(child.output, outer, 0) if self.chance(0.2) else None
            argument = self.number(child.output, outer)
            return e.alias(e.AggregateCall(function, (argument,), LONG, (), self.chance(0.3), where), "total")

        return p.Aggregate(keys, () if keys and self.chance(0.3) else self.some(call, 3), child)

    def join(self, left, right, outer):
        def key():
            return e.Comparison("=", *[self.number(side.output, [], self.divides) for side in (left, right)])

        how = self.choice(JOIN_TYPES)
        terms = list(self.some(key, 2)) if self.chance(0.8) else []
        if self.divides:  # an empty side is no guard, so tie the sides together
            terms.insert(0, e.Comparison("=", self.choice(left.output), self.choice(right.output)))
        if self.chance(0.3):
            both = not self.subqueries
            terms.append(self.test(left.output + right.output if both else self.choice([left, right]).output, outer))
        return p.Join(left, right, how, e.all_of(terms) if terms else None)

    def columns(self, child, outer):
        def column():
            return self.choice(child.output) if self.chance(0.5) else e.alias(self.number(child.output, outer), "c")

        return self.some(column, 3)

    def plan(self, depth, outer=()):
        if depth == 0:
            return self.table()
        child = self.plan(depth - 1, outer)
        kinds = ["join"] * 5 + ["filter"] * 3 + ["project", "project", "group", "group", "total", "union", "expand"]
        match self.choice([*kinds, "alias", *["top"] * (not outer)]):
            case "join":
                return self.join(child, self.plan(self.random.randrange(depth), outer), outer)
            case "filter":
                return self.filter(child, outer)
            case "project":
                return p.Project(self.columns(child, outer), child)
            case "group":
                return self.aggregate(child, outer, tuple(dict.fromkeys(self.columns(child, outer))))
            case "total":
                return self.aggregate(child, outer, ())
            case "union":
                inputs = [child, self.plan(self.random.randrange(depth), outer)]
                picked = tuple(p.Project((self.choice(one.output), self.choice(one.output)), one) for one in inputs)
                return p.Union(picked, self.new_columns())
            case "expand":
                shared = self.choice(child.output)
                projections = tuple((shared, self.number(child.output, outer)) for _ in range(2))
                return p.Expand(projections, self.new_columns(), child)
            case "top":
                ranked = p.Sort(tuple(map(e.SortOrder, child.output)), child)
                return p.Limit(self.choice([0, 1, 2, 3, None]), ranked, self.choice([0, 0, 1]))
        return p.SubqueryAlias(("t",), child)

    def new_columns(self):
        return tuple(e.Attribute(name, LONG, True, e.new_id()) for name in "xy")


def check(plan, excluded):
    try:
        expected = run(plan)
    except PySparkException:
        return
    checked = Settings({language.CHECK_PLANS.key: "true", language.EXCLUDED_RULES.key: excluded})
    estimator = Estimator()
    try:
        optimized = optimize(plan, checked, Functions(), estimator)
    except UnsupportedOperationException:
        assert plan.contains(p.Limit) and plan.contains(e.OuterReference)
        return
    assert not optimized.contains(Subquery, e.OuterReference, p.SubqueryAlias)
    assert not any(total.child.distinct for node in optimized.find_all(p.Aggregate) for total in node.aggregates)
    assert all(estimator.bytes(node) >= 1 for node in optimized.walk())
    try:
        actual = run(optimized)
    except ArithmeticException:
        raise AssertionError(f"a guard was lost:\n{plan_text(plan)}\n{plan_text(optimized)}") from None
    except PySparkException:
        # A scalar subquery is joined for all rows, even those that skip it, as in Spark.
        assert plan.contains(ScalarSubquery)
        return
    assert Counter(actual) == Counter(expected), f"{plan_text(plan)}\n{plan_text(optimized)}"


seeds = given(seed=st.integers(0, 1 << 32))
quickly = settings(max_examples=200, derandomize=True, deadline=None, database=None)


@quickly
@seeds
def test_rules_keep_the_rows(seed):
    check(Plans(seed).plan(5), excluded="")


@pytest.mark.parametrize("excluded", ["", "*"])
@quickly
@seeds
def test_subqueries_keep_the_rows(seed, excluded):
    check(Plans(seed, subqueries=1 + seed % 2).around_subquery(), excluded)


@quickly
@seeds
def test_rules_add_no_error(seed):
    check(Plans(seed, divides=True).plan(4), excluded="")
