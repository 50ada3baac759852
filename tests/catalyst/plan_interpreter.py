"""Runs logical plans row by row, subqueries and all. It is slow, and plainly right."""

import operator
from typing import NamedTuple

from sparksql.catalyst import expressions as e
from sparksql.catalyst import plans as p
from sparksql.catalyst.plans import JoinType
from sparksql.catalyst.relation import ColumnStatistics, Statistics
from sparksql.catalyst.subqueries import Exists, InSubquery, ScalarSubquery
from sparksql.catalyst.types import LONG
from sparksql.errors import error

COMPARISONS = {"=": operator.eq, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class Function(NamedTuple):
    name: str
    compute: object
    fails: bool = False
    deterministic: bool = True
    strict: bool = True

    def is_nullable(self, call):
        return any(arg.nullable for arg in call.args)

    def can_fail(self, call):
        return self.fails


def _divide(left, right):
    if right == 0:
        raise error("DIVIDE_BY_ZERO")
    return left // right


ADD = Function("add", operator.add)
DIVIDE = Function("divide", _divide, fails=True)
AGGREGATES = {
    "count": Function("count", lambda values: sum(value is not None for value in values)),
    "first": Function("first", lambda values: values[0] if values else None),
    **{
        total.__name__: Function(
            total.__name__,
            lambda values, total=total: total(known) if (known := [v for v in values if v is not None]) else None,
        )
        for total in (sum, min, max)
    },
}


class Functions:
    def resolve(self, name, args, site):
        return e.AggregateCall(AGGREGATES[name], tuple(args), LONG, (), site.distinct, site.filter)

    def evaluate(self, expression):
        return e.Literal(value_of(expression, {}), expression.data_type)


class Relation:
    """Rows whose statistics may claim any size, since no result may depend on them."""

    is_columnar = True

    def __init__(self, schema, rows, claimed_rows, claimed_range):
        self.schema, self.rows = schema, rows
        self._claims = claimed_rows, ColumnStatistics(0, claimed_range)

    def describe(self):
        return str(self.rows)

    def statistics(self, scan):
        return Statistics(self._claims[0], {column.id: self._claims[1] for column in scan.columns})


def _all(values):
    result = True
    for value in values:
        if value is False:
            return False
        result = None if value is None else result
    return result


def _not(value):
    return None if value is None else not value


def _any(values):
    return _not(_all(map(_not, values)))


def _compare(symbol, left, right):
    if symbol == "<=>":
        return left == right
    return None if left is None or right is None else COMPARISONS[symbol](left, right)


def value_of(node, row):
    parts = (value_of(child, row) for child in node.children)
    match node:
        case e.Literal():
            return node.value
        case e.Attribute() | e.OuterReference():
            assert row[node.id] is not None or node.nullable, f"{node} holds a NULL"
            return row[node.id]
        case e.Alias() | e.SortOrder():
            return next(parts)
        case e.Comparison():
            return _compare(node.operator, *parts)
        case e.And():
            return _all(parts)
        case e.Or():
            return _any(parts)
        case e.Not():
            return _not(next(parts))
        case e.IsNull():
            return next(parts) is None
        case e.In():
            value = next(parts)
            return _any(_compare("=", value, candidate) for candidate in parts)
        case e.Coalesce():
            return next((value for value in parts if value is not None), None)
        case e.CaseWhen():
            taken = (then for when, then in zip(node.conditions, node.results) if value_of(when, row))
            return value_of(next(taken, node.otherwise), row)
        case e.Call():
            args = list(parts)
            return None if None in args else node.function.compute(*args)
        case Exists():
            return bool(run(node.plan, row))
        case InSubquery():
            operands = list(parts)
            rows = run(node.plan, row)
            return _any(_all(_compare("=", *pair) for pair in zip(operands, other)) for other in rows)
        case ScalarSubquery():
            rows = run(node.plan, row)
            if len(rows) > 1:
                raise error("SCALAR_SUBQUERY_TOO_MANY_ROWS")
            return rows[0][0] if rows else None
    raise AssertionError(node)


def _holds(condition, row):
    return all(value_of(term, row) for term in e.conjuncts(condition))


def _named(plan, row):
    return {column.id: value for column, value in zip(plan.output, row, strict=True)}


def run(plan, outer=None):
    """The plan's rows, as tuples. `outer` gives the columns of enclosing queries by id."""
    outer = outer or {}
    inputs = [run(child, outer) for child in plan.children]
    rows = [outer | _named(plan.children[0], row) for row in inputs[0]] if inputs else []
    match plan:
        case p.Scan():
            stored = [tuple(row[ordinal] for ordinal in plan.ordinals) for row in plan.relation.rows]
            return [row for row in stored if all(_holds(hint, _named(plan, row)) for hint in plan.filters)][
                : plan.limit
            ]
        case p.Values():
            return [tuple(value_of(value, outer) for value in row) for row in plan.rows]
        case p.Project():
            return [tuple(value_of(column, row) for column in plan.columns) for row in rows]
        case p.Expand():
            return [tuple(value_of(value, row) for value in values) for row in rows for values in plan.projections]
        case p.Filter():
            return [kept for kept, row in zip(inputs[0], rows) if _holds(plan.condition, row)]
        case p.Aggregate():
            groups = {} if plan.keys else {(): []}
            for row in rows:
                groups.setdefault(tuple(value_of(key, row) for key in plan.keys), []).append(row)
            return [(*key, *[_total(one.child, group) for one in plan.aggregates]) for key, group in groups.items()]
        case p.Join():
            return _join(plan, *inputs, outer)
        case p.Union():
            return [row for rows in inputs for row in rows]
        case p.Sort():
            keys = [[(value is not None, value) for value in (value_of(o, row) for o in plan.orders)] for row in rows]
            return [row for _, row in sorted(zip(keys, inputs[0]), key=lambda pair: pair[0])]
        case p.Limit():
            return inputs[0][plan.offset :][: plan.count]
        case p.SubqueryAlias():
            return inputs[0]
    raise AssertionError(plan)


def _total(call, group):
    values = [value_of(call.args[0], row) for row in group if _holds(call.filter, row)]
    return call.function.compute(list(dict.fromkeys(values)) if call.distinct else values)


def _join(join, left, right, outer):
    rows, matched = [], set()
    for one in left:
        known = outer | _named(join.left, one)
        found = [at for at, other in enumerate(right) if _holds(join.condition, known | _named(join.right, other))]
        matched.update(found)
        if join.how is JoinType.EXISTENCE:
            rows.append((*one, bool(found)))
        elif join.how in (JoinType.SEMI, JoinType.ANTI):
            rows += [one] if bool(found) == (join.how is JoinType.SEMI) else []
        elif join.how is JoinType.SINGLE and len(found) > 1:
            raise error("SCALAR_SUBQUERY_TOO_MANY_ROWS")
        elif found or join.how in (JoinType.INNER, JoinType.RIGHT):
            rows += [one + right[at] for at in found]
        else:
            rows.append(one + (None,) * len(join.right.output))
    if join.how in (JoinType.RIGHT, JoinType.FULL):
        rows += [(None,) * len(join.left.output) + other for at, other in enumerate(right) if at not in matched]
    return rows
