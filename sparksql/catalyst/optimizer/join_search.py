"""Finds a cheap order for the joins of a graph: by dynamic programming among few parts, and greedily among many."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from sparksql.catalyst import expressions as e
from sparksql.catalyst import plans as p
from sparksql.catalyst.optimizer import costs
from sparksql.catalyst.optimizer.building import filtered, joined
from sparksql.catalyst.optimizer.estimates import Estimate
from sparksql.catalyst.optimizer.estimator import Estimator
from sparksql.catalyst.optimizer.join_graph import JoinGraph, Predicate
from sparksql.catalyst.optimizer.join_risks import JoinRisks
from sparksql.catalyst.optimizer.properties import FILTERS_LEFT_ROWS, as_join_key
from sparksql.catalyst.optimizer.selectivity import compound_domain, key_domains, matching, share_of_pairs
from sparksql.catalyst.plans import JoinType

_MOST_PARTS_FOR_EXHAUSTIVE_SEARCH = 8
_FEWEST_ROWS_FOR_EXHAUSTIVE_SEARCH = 50_000  # below this, the search takes longer than any order would


class _Part(NamedTuple):
    """Some inputs, joined."""

    inputs: int
    rows: float
    width: float
    cost: float
    keyed: int  # the inputs that share a class with one of these
    near: int  # the inputs that share any predicate with one of these
    left: _Part | None = None
    right: _Part | None = None


class _Link(NamedTuple):
    """All the classes that two inputs share."""

    one: int
    other: int
    classes: int  # a mask of their places
    domain: float


class _Attached(NamedTuple):
    needs: int
    growth: float
    partners: float
    has_key: bool


class JoinSearch:
    def __init__(self, graph: JoinGraph, estimator: Estimator) -> None:
        self._graph = graph
        self._plans = {1 << place: plan for place, plan in enumerate(graph.inputs)}
        for bit, plan in self._plans.items():
            self._plans[bit] = filtered(plan, self._own_terms(bit))
        estimates = {bit: estimator.estimate(plan) for bit, plan in self._plans.items()}
        self._total_rows = sum([estimate.rows for estimate in estimates.values()])
        everything = self._side_by_side(estimates)
        sides = [plan.output_ids for plan in graph.inputs]
        joint = filter(self._is_joint, graph.predicates)
        self._shares = [(predicate, share_of_pairs(everything, predicate.term, sides)) for predicate in joint]
        self._domains = [self._class_domains(members, estimates) for members in graph.classes]
        self._class_inputs = [sum(members) for members in graph.classes]
        self._compounds = self._compound_links(estimates)
        self._risks = JoinRisks(graph, estimates, everything, self._shares)
        self._attached = {}
        for bit, (how, terms, _, needs) in graph.attachments.items():
            match = matching(everything, estimates[bit], terms)
            has_key = any(as_join_key(term, self._plans[bit].output_ids) for term in terms)
            self._attached[bit] = _Attached(needs, match.growth(how), match.partners, has_key)
        self._parts = [self._leaf(bit, estimates[bit].rows, estimator.width(plan)) for bit, plan in self._plans.items()]
        self._rows: dict[int, float] = {}
        self._scored: dict[tuple[int, int], tuple[float, int, _Part] | None] = {}  # a greedy step changes few pairs

    def best_plan(self) -> p.LogicalPlan:
        parts = self._parts
        for guard in (*self._graph.guards, -1):
            inside = [part for part in parts if part.inputs & guard]
            parts = [*[part for part in parts if not part.inputs & guard], *self._combine(inside)]
        return self._build(parts[0])

    def _is_joint(self, predicate: Predicate) -> bool:
        return predicate.needs not in self._plans or predicate.needs in self._graph.attachments

    def _own_terms(self, bit: int) -> list[e.Expression]:
        return [one.term for one in self._graph.predicates if one.needs == bit and not self._is_joint(one)]

    def _side_by_side(self, estimates: dict[int, Estimate]) -> Estimate:
        if not self._graph.predicates and not self._graph.attachments:
            return Estimate(self._total_rows, {}, {})
        columns = {
            column_id: column._replace(most_distinct=estimate.distinct(column))
            for estimate in estimates.values()
            for column_id, column in estimate.columns.items()
        }
        everything = Estimate(self._total_rows, columns, {})
        for attachment in self._graph.attachments.values():
            if attachment.mark:
                columns[attachment.mark.id] = everything.of(e.TRUE)._replace(domain=2)
        return everything

    @staticmethod
    def _class_domains(members: dict[int, e.Attribute], estimates: dict[int, Estimate]) -> dict[int, float]:
        """By input, from the narrowest domain up."""
        columns = {bit: estimates[bit].columns[member.id] for bit, member in members.items()}
        domains = key_domains([(column, estimates[bit].distinct(column)) for bit, column in columns.items()])
        return dict(sorted(zip(members, domains), key=lambda pair: (pair[1], estimates[pair[0]].rows)))

    def _compound_links(self, estimates: dict[int, Estimate]) -> list[_Link]:
        shared: dict[tuple[int, int], list[int]] = {}
        for place, members in enumerate(self._graph.classes):
            for pair in itertools.combinations(sorted(members), 2):
                shared.setdefault(pair, []).append(place)
        links = []
        for pair, places in shared.items():
            if len(places) > 1:
                domains = [max(self._domains[place][bit] for bit in pair) for place in places]
                tables = [estimates[bit].columns[self._graph.classes[places[0]][bit].id].table for bit in pair]
                links.append(_Link(*pair, sum(1 << place for place in places), compound_domain(domains, *tables)))
        return sorted(links, key=lambda link: (-link.classes.bit_count(), link.domain))

    def _leaf(self, bit: int, rows: float, width: float) -> _Part:
        keyed = near = 0
        for inputs in self._class_inputs:
            keyed |= inputs if inputs & bit else 0
        for predicate, _ in self._shares:
            near |= predicate.needs if predicate.needs & bit else 0
        for other, attached in self._attached.items():
            near |= attached.needs | other if (attached.needs | other) & bit else 0
        return _Part(bit, rows, width, 0.0, keyed, keyed | near)

    def _combine(self, parts: list[_Part]) -> list[_Part]:
        """One part, unless an attachment needs inputs that are not among these."""
        is_worth_searching = self._total_rows >= _FEWEST_ROWS_FOR_EXHAUSTIVE_SEARCH
        while len(parts) > 1:
            if is_worth_searching and 2 < len(parts) <= _MOST_PARTS_FOR_EXHAUSTIVE_SEARCH:
                best = self._exhaustive(parts)
            else:
                best = self._greedy(parts)
            best = best or self._smallest_product(parts)
            if best is None:
                break
            parts = [best, *[part for part in parts if not part.inputs & best.inputs]]
        return parts

    def _exhaustive(self, parts: list[_Part]) -> _Part | None:
        """The cheapest join of as many parts as predicates connect."""
        levels = [[], parts]
        for size in range(2, len(parts) + 1):
            best: dict[int, _Part] = {}
            for smaller in range(1, size // 2 + 1):
                for one in levels[smaller]:
                    inputs, near = one.inputs, one.near
                    for other in levels[size - smaller]:
                        if other.inputs & inputs or not other.inputs & near:
                            continue
                        if 2 * smaller == size and other.inputs < inputs:
                            continue
                        known = best.get(inputs | other.inputs)
                        if known is None or one.cost + other.cost < known.cost:
                            both = self._join(one, other)
                            if both and (known is None or both.cost < known.cost):
                                best[both.inputs] = both
            levels.append(list(best.values()))
        largest = next((level for level in levels[:1:-1] if level), [])
        return min(largest, key=lambda part: part.cost, default=None)

    def _greedy(self, parts: list[_Part]) -> _Part | None:
        """The join that costs least, counting what its rows will cost the next join."""
        scored = []
        for one, other in itertools.combinations(parts, 2):
            if one.near & other.inputs:
                pair = one.inputs, other.inputs
                if pair not in self._scored:
                    both = self._join(one, other)
                    self._scored[pair] = both and (
                        both.cost - one.cost - other.cost + both.rows * costs.BUILD,
                        both.inputs,
                        both,
                    )
                if known := self._scored[pair]:
                    scored.append(known)
        return min(scored)[2] if scored else None

    def _smallest_product(self, parts: list[_Part]) -> _Part | None:
        """The last resort, in which even a risky key is better than none."""
        free = sorted((part for part in parts if part.inputs not in self._attached), key=lambda part: part.rows)
        pairs = list(itertools.combinations(free, 2))
        risky = [(one, other) for one, other in pairs if self._is_risky(one.inputs, other.inputs)]
        return self._join(*(risky or pairs)[0], is_forced=True) if pairs else None

    def _is_risky(self, one: int, other: int) -> bool:
        links = ((link.one | link.other, link.classes, link.domain) for link in self._links(one, other))
        return self._risks.is_risky(one, other, links)

    def _join(self, one: _Part, other: _Part, is_forced: bool = False) -> _Part | None:
        if one.inputs in self._attached or (one.rows < other.rows and other.inputs not in self._attached):
            one, other = other, one
        inputs, attached = one.inputs | other.inputs, self._attached.get(other.inputs)
        if attached and (attached.needs & ~one.inputs or one.inputs in self._attached):
            return None
        has_key = attached.has_key if attached else bool(one.keyed & other.inputs)
        is_connected, share = has_key or is_forced or attached, 1.0
        for predicate, own_share in self._completed(one.inputs, other.inputs) if self._shares else ():
            is_connected, share = True, share * own_share
            has_key = has_key or (not attached and predicate.is_key_of(one.inputs, other.inputs))
        if not is_connected or (not (is_forced or attached) and self._is_risky(one.inputs, other.inputs)):
            return None
        rows = self._rows.get(inputs)
        if rows is None:
            growth = attached.growth if attached else other.rows / self._domain(one.inputs, other.inputs)
            rows = self._rows[inputs] = max(one.rows * growth * share, 1.0)

        build, probe = (one, other) if one.rows < other.rows else (other, one)
        cost = build.rows * (costs.BUILD + build.width * costs.BUILD_BYTE)
        cost += probe.rows * (costs.PROBE if has_key else build.rows * costs.COMPARE_PAIR)
        cost += costs.MATCH * (one.rows * attached.partners if attached and build is one else rows / (share or 1))
        is_filter = attached and self._graph.attachments[other.inputs].how in FILTERS_LEFT_ROWS
        width = one.width if is_filter else one.width + other.width
        cost += one.cost + other.cost
        return _Part(inputs, rows, width, cost, one.keyed | other.keyed, one.near | other.near, one, other)

    def _completed(self, one: int, other: int) -> Iterator[tuple[Predicate, float]]:
        """The predicates that a join of these two is the first to have all inputs for."""
        for pair in self._shares:
            needs = pair[0].needs
            if not needs & ~(one | other) and all(needs & ~side or side in self._attached for side in (one, other)):
                yield pair

    def _links(self, one: int, other: int) -> Iterator[_Link]:
        """For each class on both sides, the two inputs whose columns the join compares."""
        done = 0
        for link in self._compounds:
            pair = link.one | link.other
            if pair & one and pair & other and not link.classes & done:
                done |= link.classes
                yield link
        for place, inputs in enumerate(self._class_inputs):
            if inputs & one and inputs & other and not done >> place & 1:
                domains, left, right = self._domains[place], 0, 0
                for bit in domains:
                    left, right = left or bit & one, right or bit & other
                yield _Link(left, right, 1 << place, max(domains[left], domains[right]))

    def _domain(self, one: int, other: int) -> float:
        domain = 1.0
        for link in self._links(one, other):
            domain *= link.domain
        return domain

    def _build(self, part: _Part) -> p.LogicalPlan:
        if part.left is None or part.right is None:
            return self._plans[part.inputs]
        one, other = part.left.inputs, part.right.inputs
        left, right = self._build(part.left), self._build(part.right)
        terms = [predicate.term for predicate, _ in self._completed(one, other)]
        if attachment := self._graph.attachments.get(other):
            return filtered(joined(left, right, attachment.how, attachment.terms, attachment.mark), terms)
        keys: list[e.Expression] = []
        for link in self._links(one, other):
            bits = (link.one, link.other) if link.one & one else (link.other, link.one)
            for place, members in enumerate(self._graph.classes):
                if link.classes >> place & 1:
                    keys.append(e.Comparison("=", *[members[bit] for bit in bits]))
        return joined(left, right, JoinType.INNER, keys + terms)
