"""Turns a query that reads outer columns into one that reads none, and terms for joining it to the outer rows.

Correlated terms are lifted to the top, and an aggregate on their way groups by what they equate. Where that is not
enough, the query is joined with the *domain*: the distinct values of the outer columns (Neumann and Kemper,
"Unnesting Arbitrary Queries", 2015). As in Spark, a correlated term does not guard a projection or an aggregate.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Set
from typing import NamedTuple

from sparksql.catalyst import expressions as e
from sparksql.catalyst import plans as p
from sparksql.catalyst.function import CallSite
from sparksql.catalyst.generators import Generate
from sparksql.catalyst.hints import JoinHint
from sparksql.catalyst.ids import with_new_ids
from sparksql.catalyst.optimizer import properties
from sparksql.catalyst.optimizer.building import defining, empty_like, filtered, joined, or_when_empty
from sparksql.catalyst.optimizer.pruning import pruned
from sparksql.catalyst.optimizer.rules import Context, Descent, descend
from sparksql.catalyst.optimizer.subquery_forms import numbered
from sparksql.catalyst.plans import JoinType
from sparksql.catalyst.tree import Done
from sparksql.catalyst.types import MapType, is_orderable
from sparksql.catalyst.windows import Window
from sparksql.errors import error, unsupported

Columns = Mapping[int, e.Attribute]  # by the id of an outer column, the inner column that holds its value


class Lifted(NamedTuple):
    """For any outer row, the query's rows are those of `plan` that pass `terms`. `plan` may have more columns."""

    plan: p.LogicalPlan
    terms: list[e.Expression]


def values_as_union(values: p.Values) -> p.LogicalPlan:
    """The same rows from projections, which can read columns."""
    rows = [p.Project(tuple([e.alias(value, "value") for value in row]), p.ONE_ROW) for row in values.rows]
    return p.Union(tuple(rows), values.columns)


class Decorrelator:
    """Frees queries of the columns of `outer`. Those of queries further out are constants to it."""

    def __init__(self, outer: p.LogicalPlan, context: Context) -> None:
        self._outer, self._context = outer, context
        self._columns = {column.id: column.as_nullable() for column in outer.output}  # as references to them are
        self._opened: list[e.Expression] = []

    def lift(self, plan: p.LogicalPlan) -> Lifted:
        return descend(self._lift(plan))

    def lift_total(self, total: p.Aggregate) -> tuple[Lifted, list[e.Expression]]:
        """For an aggregate with no keys: its groups, and its results after a left join with them.

        The two differ, because `count` is 0 and not NULL for an outer row that finds no group.
        """
        return self._total(total.map_expressions(self.opened), self.lift(total.child))

    def opened(self, expression: e.Expression) -> e.Expression:
        """The expression, reading the outer columns as plain ones."""
        return expression.rewrite(
            up=lambda node: self._columns.get(node.id, node) if isinstance(node, e.OuterReference) else node,
            needs=e.OuterReference.kind,
        )

    def _outer_ids(self, expressions: Iterable[e.Expression]) -> frozenset[int]:
        return e.references_of(expressions) & self._outer.output_ids

    def _lift(self, plan: p.LogicalPlan) -> Descent[Lifted]:
        if not plan.kinds & e.OuterReference.kind:
            return Lifted(plan, [])
        if isinstance(plan, p.Limit) and plan.count != 0 and not properties.is_unique_on(plan.child, frozenset()):
            plan = numbered(plan, self._context) or plan
        inputs: list[Lifted] = []
        for child in plan.children:
            inputs.append((yield self._lift(child)))
        node = plan.map_expressions(self.opened)
        self._opened += node.expressions
        if node is plan and not any(child.terms for child in inputs):
            return Lifted(plan.with_children([child.plan for child in inputs]), [])
        match node:
            case p.Filter():
                return self._filter(inputs[0], e.conjuncts(node.condition))
            case p.Project():
                return self._project(node, inputs[0])
            case p.Aggregate():
                return self._grouped(node, inputs[0]) if node.keys else self._total_for_domain(node, inputs[0])
            case Window():
                return self._window(node, inputs[0])
            case p.Expand():
                return self._expand(node, inputs[0])
            case p.Join():
                return self._join(node, *inputs)
            case p.Union():
                return self._union(node, inputs)
            case p.Values():
                assert isinstance(plan, p.Values)
                return (yield self._lift(values_as_union(plan)))
            case Generate():
                return Lifted(node.with_children([inputs[0].plan]), inputs[0].terms)
            case p.Sort() | p.Repartition() | JoinHint():
                return inputs[0]
            case p.Limit():
                return self._limit(node, inputs[0])
        raise unsupported(f"{type(plan).__name__} in a correlated subquery", plan.origin)

    def _filter(self, below: Lifted, terms: list[e.Expression]) -> Lifted:
        lifted = list(below.terms)
        local: list[e.Expression] = []
        for term in terms:
            (lifted if self._outer_ids([term]) or (lifted and term.can_fail) else local).append(term)
        return Lifted(filtered(below.plan, local), lifted)

    def _project(self, node: p.Project, below: Lifted) -> Lifted:
        if wanted := self._outer_ids(node.columns):
            below, columns = self._localized(below, wanted)
            node = node.map_expressions(lambda column: e.substitute(column, columns))
        return Lifted(p.Project((*node.columns, *_read_by(below, node.output_ids)), below.plan), below.terms)

    def _expand(self, node: p.Expand, below: Lifted) -> Lifted:
        below, columns = self._localized(below, self._outer_ids(node.expressions))
        carried = _read_by(below, frozenset())
        copies = {column.id: column.replace(id=e.new_id()) for column in carried}
        projections = [(*[e.substitute(value, columns) for value in row], *carried) for row in node.projections]
        plan = p.Expand(tuple(projections), (*node.columns, *copies.values()), below.plan)
        return Lifted(plan, _substituted(below.terms, copies))

    def _grouped(self, node: p.Aggregate, below: Lifted) -> Lifted:
        below, columns = self._localized(below, self._outer_ids(node.expressions))
        node = node.map_expressions(lambda column: e.substitute(column, columns))
        keys = {e.unalias(key): key for key in node.keys if key.deterministic}
        added: list[e.NamedExpression] = []
        terms = []
        for term in below.terms:
            if equality := properties.as_join_key(term, self._outer.output_ids):
                inner, outer, operator = equality
                if inner not in keys:
                    keys[inner] = inner if isinstance(inner, e.Attribute) else e.alias(inner, "key")
                    added.append(keys[inner])
                term = e.Comparison(operator, outer, keys[inner].attribute)
            terms.append(term)
        return Lifted(p.Aggregate((*node.keys, *added), node.aggregates, below.plan), terms)

    def _window(self, node: Window, below: Lifted) -> Lifted:
        """The rows of each outer row make partitions of their own."""
        below, _ = self._localized(below, frozenset())
        keys = [key.left for term in below.terms if (key := properties.as_join_key(term, self._outer.output_ids))]
        return Lifted(node.replace(keys=(*keys, *node.keys), child=below.plan), below.terms)

    def _total(self, node: p.Aggregate, below: Lifted) -> tuple[Lifted, list[e.Expression]]:
        renamed = tuple([e.alias(column.child, column.name) for column in node.aggregates])
        calls = properties.aggregate_calls(node)
        results = [or_when_empty(column.attribute, call) for column, call in zip(renamed, calls)]
        return self._grouped(node.replace(aggregates=renamed), below), results

    def _total_for_domain(self, node: p.Aggregate, below: Lifted) -> Lifted:
        groups, results = self._total(node, below)
        domain, columns = self._domain(self._outer_ids(groups.terms))
        plan = joined(domain, groups.plan, JoinType.LEFT, _substituted(groups.terms, columns))
        return self._tied(p.Project((*map(defining, node.aggregates, results), *domain.output), plan), columns)

    def _join(self, node: p.Join, left: Lifted, right: Lifted) -> Lifted:
        terms = e.conjuncts(node.condition)
        if node.how is JoinType.INNER:
            return self._filter(Lifted(joined(left.plan, right.plan, node.how), left.terms + right.terms), terms)
        if node.how is JoinType.FULL:
            return self._full_join(left, right, terms)
        kept, other = (right, left) if node.how is JoinType.RIGHT else (left, right)
        terms = other.terms + terms
        if wanted := self._outer_ids(terms):
            kept, columns = self._localized(kept, wanted)
            terms = _substituted(terms, columns)
        how = JoinType.LEFT if node.how is JoinType.RIGHT else node.how
        return Lifted(joined(kept.plan, other.plan, how, terms, node.mark), kept.terms)

    def _full_join(self, left: Lifted, right: Lifted, terms: list[e.Expression]) -> Lifted:
        ids = self._outer_ids((*left.terms, *right.terms, *terms))
        (left_plan, on_left), (right_plan, on_right) = self._per_domain(left, ids), self._per_domain(right, ids)
        same = [self._same(on_left[outer], on_right[outer]) for outer in on_left]
        plan = joined(left_plan, right_plan, JoinType.FULL, [*same, *_substituted(terms, on_left)])
        either = {
            outer: e.alias(e.Coalesce((column.as_nullable(), on_right[outer].as_nullable())), column.name)
            for outer, column in on_left.items()
        }
        columns = {outer: column.attribute for outer, column in either.items()}
        return self._tied(p.Project((*plan.output, *either.values()), plan), columns)

    def _union(self, node: p.Union, inputs: list[Lifted]) -> Lifted:
        ids = self._outer_ids(term for child in inputs for term in child.terms)
        branches = []
        for original, child in zip(node.inputs, inputs):
            plan, columns = self._per_domain(child, ids)
            own = {column.id: column for column in plan.output}
            branches.append(p.Project((*[own[column.id] for column in original.output], *columns.values()), plan))
        columns = {outer: self._columns[outer].replace(id=e.new_id()) for outer in sorted(ids)}
        return self._tied(p.Union(tuple(branches), (*node.columns, *columns.values())), columns)

    def _limit(self, node: p.Limit, below: Lifted) -> Lifted:
        if node.count == 0:
            return Lifted(empty_like(node), [])
        if properties.is_unique_on(node.child, frozenset()):
            return Lifted(empty_like(node), []) if node.offset else below
        raise unsupported("LIMIT or OFFSET in a correlated subquery, away from its ORDER BY", node.origin)

    def _localized(self, below: Lifted, wanted: Set[int]) -> tuple[Lifted, Columns]:
        """Gives each wanted outer column an inner one, and leaves no term on inner columns but equalities."""
        kept: list[e.Expression] = []
        mixed: list[e.Expression] = []
        columns = {}
        for term in below.terms:
            equality = properties.as_join_key(term, self._outer.output_ids)
            is_outer = bool(term.references) and term.references <= self._outer.output_ids
            (kept if equality or is_outer else mixed).append(term)
            match equality:
                case (e.Attribute() as inner, e.Attribute() as outer, _):
                    if properties.equal_means_identical(inner.data_type):
                        columns[outer.id] = inner
        if self._outer_ids(mixed).union(wanted) <= columns.keys():
            return Lifted(filtered(below.plan, _substituted(mixed, columns)), kept), columns
        plan, from_domain = self._per_domain(below, self._outer_ids(below.terms).union(wanted))
        return self._tied(plan, from_domain), from_domain

    def _per_domain(self, below: Lifted, ids: Set[int]) -> tuple[p.LogicalPlan, Columns]:
        """The query's rows for each value of the outer columns, beside that value."""
        domain, columns = self._domain(ids)
        return joined(below.plan, domain, JoinType.INNER, _substituted(below.terms, columns)), columns

    def _domain(self, ids: Set[int]) -> tuple[p.LogicalPlan, Columns]:
        columns = tuple([self._columns[outer] for outer in sorted(ids)])
        source = pruned(p.Aggregate(columns, (), self._outer.rewrite(down=_widened)))
        if not properties.is_repeatable(source):
            source = pruned(p.Aggregate(columns, (), _origin(self._outer, ids).rewrite(down=_widened)))
        if not properties.is_repeatable(source):
            raise unsupported(
                "a subquery that reads, other than in an equality, an outer value that is random or depends on the "
                "order of rows, such as a sum of doubles; cache the outer query first"
            )
        assert isinstance(source, p.Aggregate)
        if maps := [column for column in columns if self._comparable(column) is not column]:
            self._check_lookups(maps)
            kept = {column.id: e.alias(self._context.aggregate("first", column), column.name) for column in maps}
            keys = tuple([e.alias(self._comparable(key), "entries") if key in maps else key for key in columns])
            grouped = p.Aggregate(keys, tuple(kept.values()), source.child)
            source = p.Project(tuple([kept.get(column.id, column).attribute for column in columns]), grouped)
        domain = with_new_ids(source)
        return domain, dict(zip(sorted(ids), domain.output))

    def _check_lookups(self, maps: list[e.Attribute]) -> None:
        """Spark refuses a domain for a map that is combined with an inner column, as in `outer_map[inner_key]`."""
        for call in (call for root in self._opened for call in root.find_all(e.Call)):
            if not call.references <= self._outer.output_ids and any(arg in maps for arg in call.args):
                condition = "UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.UNSUPPORTED_CORRELATED_REFERENCE_DATA_TYPE"
                raise error(condition, at=call.origin)

    def _tied(self, plan: p.LogicalPlan, columns: Columns) -> Lifted:
        return Lifted(plan, [self._same(self._columns[outer], inner) for outer, inner in columns.items()])

    def _same(self, one: e.Attribute, other: e.Attribute) -> e.Expression:
        return e.Comparison("<=>", self._comparable(one), self._comparable(other))

    def _comparable(self, column: e.Attribute) -> e.Expression:
        """A map is known by its entries, in their order."""
        value: e.Expression = column
        if isinstance(column.data_type, MapType):
            value = self._context.functions.resolve("map_entries", [column], CallSite(self._context.settings))
        if not is_orderable(value.data_type):
            raise unsupported("a correlated subquery that reads a nested outer map other than in a plain filter")
        return value


def _widened(plan: p.LogicalPlan) -> p.LogicalPlan | Done:
    """Removes limits and random filters, for which a copy might pick other rows. A domain may hold too many values."""
    while isinstance(plan, p.Limit) or (isinstance(plan, p.Filter) and not plan.condition.deterministic):
        plan = plan.child
    only_grows = isinstance(plan, p.Project | p.Filter | p.Sort | p.Repartition | p.Union | p.Expand)
    return plan if only_grows or (isinstance(plan, p.Join) and plan.how is JoinType.INNER) else Done(plan)


def _origin(plan: p.LogicalPlan, ids: Set[int]) -> p.LogicalPlan:
    """The lowest subplan that holds every combination of these columns' values."""
    while True:
        match plan:
            case p.Join(how=JoinType.INNER) | p.Project() | p.Filter() | p.Aggregate() | p.Sort() | p.Limit():
                inputs = plan.children
            case Window():
                inputs = plan.children
            case p.Join() if plan.how is not JoinType.FULL:  # the other side may be filled with NULLs
                inputs = (plan.right if plan.how is JoinType.RIGHT else plan.left,)
            case _:
                return plan
        lower = next((child for child in inputs if ids <= child.output_ids), None)
        if lower is None:
            return plan
        plan = lower


def _read_by(lifted: Lifted, excepted: Set[int]) -> list[e.Attribute]:
    """The inner columns that the terms read."""
    read = e.references_of(lifted.terms) - excepted
    return list({column.id: column for column in lifted.plan.output if column.id in read}.values())


def _substituted(terms: Iterable[e.Expression], columns: Columns) -> list[e.Expression]:
    return [e.substitute(term, columns) for term in terms]
