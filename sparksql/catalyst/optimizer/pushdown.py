"""Moves predicates towards the data, in one pass from the root.

Terms travel in their order of evaluation: a filter tests each only on rows that passed those before it.
One that can fail never overtakes an earlier one, and never enters a side of a join that would have dropped some of
that side's rows.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

from sparksql.catalyst import expressions as e
from sparksql.catalyst import plans as p
from sparksql.catalyst.generators import Generate
from sparksql.catalyst.hints import JoinHint
from sparksql.catalyst.optimizer import properties
from sparksql.catalyst.optimizer.building import filtered, joined
from sparksql.catalyst.optimizer.inference import Facts, facts_among, implied_across, implied_within
from sparksql.catalyst.optimizer.properties import FILTERS_LEFT_ROWS, KEEPS_LEFT_ROWS
from sparksql.catalyst.optimizer.rules import Context, Descent, Order, descend, rule
from sparksql.catalyst.plans import JoinType
from sparksql.catalyst.python import PythonCall, PythonGenerate
from sparksql.catalyst.tree import kinds_of
from sparksql.catalyst.windows import Window

Terms: TypeAlias = list[e.Expression]

_HOLDS_TERMS = kinds_of((p.Filter, p.Join))
_MOST_INLINED_HEIGHT = 8
_MOST_TERMS_IN_STEP = 16
_OUTER_JOINS = {
    (False, False): JoinType.INNER,
    (True, False): JoinType.LEFT,
    (False, True): JoinType.RIGHT,
    (True, True): JoinType.FULL,
}
_DROPS_UNMATCHED_LEFT = (JoinType.INNER, JoinType.SEMI, JoinType.RIGHT)
_KEEPS_UNMATCHED_RIGHT = (JoinType.RIGHT, JoinType.FULL)


@rule(p.Filter, p.Join, order=Order.WHOLE_PLAN)
def push_down_predicates(plan: p.LogicalPlan, context: Context) -> p.LogicalPlan:
    """On its way it also runs `infer_predicates` and `simplify_outer_joins`, which can be excluded by those names."""
    return descend(_Pushdown(context).push(plan, [], []))


def _split(terms: Terms, may_pass: Callable[[e.Expression], bool]) -> tuple[Terms, Terms]:
    """The terms that go down, and those that stay."""
    down: Terms = []
    stay: Terms = []
    for term in terms:
        (down if may_pass(term) and not (stay and term.can_fail) else stay).append(term)
    return down, stay


def _distinct(terms: Terms) -> Terms:
    return terms if len(terms) < 2 else list(dict.fromkeys(terms))


class _Pushdown:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._facts = Facts()
        self._implied: dict[int, e.Or] = {}  # by identity; the OR above covers these, so no join need test them

    def push(self, plan: p.LogicalPlan, terms: Terms, above: Terms) -> Descent[p.LogicalPlan]:
        """Applies `terms` to the plan. Rows for which a term of `above` is not true will be dropped later."""
        if not terms and not plan.kinds & _HOLDS_TERMS:
            return plan
        if len(terms) > _MOST_TERMS_IN_STEP and isinstance(plan, p.Project):
            return (yield from self._chain(plan, terms, above))
        return (yield from self._step(plan, terms, above))

    def _chain(self, plan: p.LogicalPlan, terms: Terms, above: Terms) -> Descent[p.LogicalPlan]:
        """Takes many terms through a run of projections and filters, and looks only at those that each one changes."""
        places: list[Terms] = []  # from the last to be evaluated to the first
        readers: dict[int, set[int]] = defaultdict(set)

        def put(place: int, parts: Terms) -> None:
            places[place : place + 1] = [parts]
            for column in e.references_of(parts):
                readers[column].add(place)

        for term in reversed(terms):
            put(len(places), [term])
        passed = []
        while isinstance(plan, p.Filter | p.Project):
            if isinstance(plan, p.Filter):
                if not plan.condition.deterministic:
                    break
                put(len(places), _terms_of(plan.condition))
            else:
                if (sources := _sources(plan)) is None:
                    break
                changed = {place for column in sources for place in readers.get(column, ())}
                if not all(_can_restate(term, sources, plan) for place in changed for term in places[place]):
                    break
                for place in changed:
                    put(place, self._restated(places[place], sources))
                passed.append(plan)
            plan = plan.child
        result = yield from self._step(plan, [term for parts in reversed(places) for term in parts], above)
        for projection in reversed(passed):
            result = projection.with_children([result])
        return result

    def _step(self, plan: p.LogicalPlan, terms: Terms, above: Terms) -> Descent[p.LogicalPlan]:
        stay = terms
        match plan:
            case p.Filter():
                return (yield from self._filter(plan, terms, above))
            case p.Join() if plan.condition is None or plan.condition.deterministic:
                return (yield from self._join(plan, terms, above))
            case p.Scan():
                terms = _distinct(terms)
                hints = [term for term in terms if term.references and (term is terms[0] or not term.can_fail)]
                hints = [term for term in hints if not term.kinds & PythonCall.kind]
                return filtered(plan.replace(filters=(*plan.filters, *hints)), terms)
            case p.Union():
                inputs = []
                for child in plan.inputs:
                    columns = {column.id: source for column, source in zip(plan.columns, child.output)}
                    inputs.append((yield self.push(child, self._restated(terms, columns), [])))
                return plan.with_children(inputs)
        children = []
        sources = _sources(plan) if terms or above else None
        for child in plan.children:
            if sources is None:
                children.append((yield self.push(child, [], [])))
            elif isinstance(plan, p.Project) and e.references_of(terms).isdisjoint(sources):
                stay = []
                children.append((yield self.push(child, terms, above)))
            else:
                down, stay = _split(terms, lambda term: _can_restate(term, sources, plan))
                still_above = above + stay if isinstance(plan, p.Project) else []
                children.append((yield self.push(child, self._restated(down, sources), still_above)))
        return filtered(plan.with_children(children), _distinct(stay))

    def _restated(self, terms: Terms, sources: Mapping[int, e.Expression]) -> Terms:
        restated = []
        for term in terms:
            changed = [sources[column] for column in term.references if column in sources]
            if changed:
                term = e.substitute(term, sources)
                if not all(isinstance(source, e.Attribute) for source in changed):
                    term = self._context.simplify(term)
            restated += _terms_of(term)
        return restated

    def _filter(self, plan: p.Filter, terms: Terms, above: Terms) -> Descent[p.LogicalPlan]:
        """No term passes one that is not deterministic, which would then draw other values for the same rows."""
        chain: list[e.Expression] = []
        node: p.LogicalPlan = plan
        while isinstance(node, p.Filter) and node.condition.deterministic:
            chain.append(node.condition)
            node = node.child
        if chain:
            own = [term for condition in reversed(chain) for term in _terms_of(condition)]
            return (yield self.push(node, own + terms, above))
        own = _terms_of(plan.condition)
        first = next(place for place, term in enumerate(own) if not term.deterministic)
        child = yield self.push(plan.child, own[:first], [])
        return filtered(filtered(child, own[first:]), terms)

    def _join(self, join: p.Join, terms: Terms, above: Terms) -> Descent[p.LogicalPlan]:
        how = self._tightened(join, terms + above)
        left_ids, right_ids = join.left.output_ids, join.right.output_ids
        own = _terms_of(join.condition)
        if how is JoinType.INNER:
            own, terms = own + terms, []

        left: Terms = []
        right: Terms = []
        if how in FILTERS_LEFT_ROWS:
            left, terms = _split(terms, lambda term: not term.can_fail)
        elif how in KEEPS_LEFT_ROWS:
            left, terms = _split(terms, lambda term: term.references <= left_ids)
        elif how is JoinType.RIGHT:
            right, terms = _split(terms, lambda term: term.references <= right_ids)

        # The join's own terms may filter a side only if that side's unmatched rows are dropped.
        opens_left, opens_right = how in _DROPS_UNMATCHED_LEFT, how not in _KEEPS_UNMATCHED_RIGHT
        condition: Terms = []
        for term in own:
            is_free = not (condition and term.can_fail)
            if is_free and opens_left and term.references <= left_ids:
                left.append(term)
            elif is_free and opens_right and term.references <= right_ids:
                right.append(term)
            else:
                condition.append(term)

        if condition and self._context.allows("infer_predicates"):
            for_left, for_right = yield from self._inferred(join, condition, left, right)
            left += for_left if opens_left else ()
            right += for_right if opens_right else ()
            condition = [term for term in condition if id(term) not in self._implied]

        above = above + terms
        left_above = (condition if opens_left else []) + ([] if how in _KEEPS_UNMATCHED_RIGHT else above)
        right_above = (condition if opens_right else []) + (above if how in (JoinType.INNER, JoinType.RIGHT) else [])
        new_left = yield self.push(join.left, left, left_above)
        new_right = yield self.push(join.right, right, right_above)
        return filtered(joined(new_left, new_right, how, _distinct(condition), join.mark), _distinct(terms))

    def _tightened(self, join: p.Join, later: Terms) -> JoinType:
        """An outer join need not make rows that a later term is sure to drop."""
        keeps_left = join.how in (JoinType.LEFT, JoinType.FULL)
        keeps_right = join.how in _KEEPS_UNMATCHED_RIGHT
        if not (keeps_left or keeps_right) or not self._context.allows("simplify_outer_joins"):
            return join.how
        keeps_left = keeps_left and not any(properties.rejects_nulls(term, join.right.output_ids) for term in later)
        keeps_right = keeps_right and not any(properties.rejects_nulls(term, join.left.output_ids) for term in later)
        return _OUTER_JOINS[keeps_left, keeps_right]

    def _inferred(self, join: p.Join, condition: Terms, left: Terms, right: Terms) -> Descent[tuple[Terms, Terms]]:
        """More terms that the rows of each side must pass to find a match."""
        keys = [key for term in condition if (key := properties.as_join_key(term, join.right.output_ids))]
        found: tuple[Terms, Terms] = [], []
        if keys:
            left_facts = (yield self._facts.of(join.left)) + facts_among(left)
            right_facts = (yield self._facts.of(join.right)) + facts_among(right)
            found = implied_across(keys, left_facts, right_facts)
        for term in [term for term in condition if isinstance(term, e.Or)]:
            for side, for_side in zip(join.children, found):
                if not term.references <= side.output_ids and (implied := implied_within(term, side.output_ids)):
                    for part in _terms_of(self._context.simplify(implied)):
                        if isinstance(part, e.Or):
                            part = e.Or(part.terms)
                            self._implied[id(part)] = part
                        for_side.append(part)
        return found


def _terms_of(condition: e.Expression | None) -> Terms:
    return [term for term in e.conjuncts(condition) if not (isinstance(term, e.Literal) and term.value)]


def _sources(plan: p.LogicalPlan) -> Mapping[int, e.Expression] | None:
    """How an operator that lets filters pass computes its new columns from its input. None if it lets none pass."""
    match plan:
        case p.Project() | p.Sort() | p.Repartition() | p.Aggregate(keys=(_, *_)) | p.Expand() if (
            not properties.all_deterministic(plan.expressions)
        ):
            return None
        case PythonGenerate():  # what it gives may depend on the rows before
            return None
        case p.Project():
            return properties.definitions(plan.columns)
        case p.Aggregate(keys=(_, *_)):
            return properties.definitions(plan.keys)
        case p.Expand():
            by_column: Sequence[tuple[e.Expression, ...]] = list(zip(*plan.projections))
            return {column.id: values[0] for column, values in zip(plan.columns, by_column) if len(set(values)) == 1}
        case p.Sort() | p.Repartition() | Generate() | JoinHint():
            return {}
        case Window() if properties.all_deterministic(plan.expressions):
            return {}
    return None


def _can_restate(term: e.Expression, sources: Mapping[int, e.Expression], plan: p.LogicalPlan) -> bool:
    if isinstance(plan, Generate) and not plan.outer and term.can_fail:
        return False  # the generator drops the rows that have no elements
    if isinstance(plan, Window):  # it may drop only whole partitions
        keys = [key for key in plan.keys if isinstance(key, e.Attribute)]
        return term.references <= {key.id for key in keys if properties.equal_means_identical(key.data_type)}
    for column in term.references:
        source = sources.get(column)
        if source is None:
            if isinstance(plan, p.Expand) or column not in plan.children[0].output_ids:
                return False
        elif not properties.is_cheap(source) or (
            source.children and term.height + source.height > _MOST_INLINED_HEIGHT
        ):
            return False
    return True
