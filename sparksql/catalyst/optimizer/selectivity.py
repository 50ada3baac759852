"""The share of rows that pass a predicate, and of pairs of rows that a join keeps."""

from __future__ import annotations

import math
from collections import ChainMap
from collections.abc import Iterable, MutableMapping, Sequence, Set
from typing import NamedTuple

from sparksql.catalyst import expressions as e
from sparksql.catalyst.optimizer.estimates import Column, Estimate, Table
from sparksql.catalyst.optimizer.inference import implied_within
from sparksql.catalyst.optimizer.properties import as_join_key
from sparksql.catalyst.plans import JoinType

_UNKNOWN_TEST = 0.1  # such as LIKE
_UNKNOWN_RANGE = 0.4
_UNKNOWN_NULLS = 0.05
_MOST_TESTED_TEXTS = 25.0  # a text column that is compared with a constant is most often a category
_LEAST_SHARE, _LEAST_ROUGH_SHARE = 1e-6, 0.005
_LEAST_UNMATCHED = 0.1
_MOST_NESTING = 8


def restrict(estimate: Estimate, terms: Iterable[e.Expression]) -> Estimate:
    """The rows that pass all terms. Each term narrows its column, so that two bounds make one range."""
    columns = dict(estimate.columns)
    narrowed = Estimate(estimate.rows, columns, estimate.survivors)
    share = math.prod([_share(term, narrowed, columns, 0) for term in terms])
    return Estimate(estimate.rows * share, columns, estimate.survivors)


def share_of_pairs(pairs: Estimate, term: e.Expression, sides: Iterable[Set[int]]) -> float:
    """For a term of a join. What an OR implies for one side has been tested there, and must not count twice."""
    share = _share(term, pairs, {}, 0)
    for side in sides if isinstance(term, e.Or) else ():
        if not term.references <= side and (implied := implied_within(term, side)):
            share /= max(_share(implied, pairs, {}, 0), _LEAST_SHARE)
    return min(share, 1.0)


def _share(term: e.Expression, rows: Estimate, narrowed: MutableMapping[int, Column], depth: int) -> float:
    match term:
        case e.Comparison(operator, left, e.Literal() as constant):
            if operator in ("=", "<=>"):
                return _among(left, [constant], rows, narrowed)
            return _beyond(left, "<" in operator, "=" in operator, constant, rows, narrowed)
        case e.Comparison(operator, left, right):
            if operator not in ("=", "<=>"):
                return _UNKNOWN_RANGE
            return 1 / max(rows.of(left).domain, rows.of(right).domain if right.references else 1)
        case e.In():
            return _among(term.value, term.candidates, rows, narrowed)
        case e.IsNull():
            null_share = rows.of(term.child).null_share
            return _UNKNOWN_NULLS if null_share is None else null_share
        case e.Literal():
            return float(bool(term.value))
        case e.Not() if depth < _MOST_NESTING:
            return max(1 - _share(term.child, rows, {}, depth + 1), _LEAST_ROUGH_SHARE)
        case e.And() if depth < _MOST_NESTING:
            own: dict[int, Column] = {}
            within = rows._replace(columns=ChainMap(own, rows.columns))  # type: ignore[arg-type]
            return math.prod([_share(part, within, own, depth + 1) for part in term.terms])
        case e.Or() if depth < _MOST_NESTING:
            return 1 - math.prod([1 - _share(part, rows, {}, depth + 1) for part in term.terms])
    return _UNKNOWN_TEST if isinstance(term, e.Call) else 0.5


def _among(
    value: e.Expression, candidates: Sequence[e.Expression], rows: Estimate, narrowed: MutableMapping[int, Column]
) -> float:
    column, count = rows.of(value), len(candidates)
    domain = column.domain
    if not column.is_counted and not column.step:
        domain = min(domain, max(_MOST_TESTED_TEXTS, 4.0 * count))
    if isinstance(value, e.Attribute):
        narrowed[value.id] = column._replace(domain=max(1, min(count, domain)), is_counted=True, null_share=0.0)
    return min(1.0, count / domain) * (1 - (column.null_share or 0))


def _beyond(
    value: e.Expression,
    is_upper: bool,
    is_inclusive: bool,
    constant: e.Literal,
    rows: Estimate,
    narrowed: MutableMapping[int, Column],
) -> float:
    column = rows.of(value)
    span = column.span
    if not span or column.step is None or constant.value is None or not math.isfinite(constant.value):
        return _UNKNOWN_RANGE
    low, high, bound = column.minimum, column.maximum, constant.value
    low, high = (low, min(high, bound)) if is_upper else (max(low, bound), high)
    is_cut = not is_inclusive and bound == (high if is_upper else low)
    share = (float(high) - float(low) + (0 if is_cut else column.step)) / span
    share = max(min(share, 1.0), _LEAST_ROUGH_SHARE if column.is_rough else _LEAST_SHARE)
    if isinstance(value, e.Attribute) and low <= high:
        domain = max(1.0, column.domain * share)
        narrowed[value.id] = column._replace(minimum=low, maximum=high, domain=domain, null_share=0.0)
    return share * (1 - (column.null_share or 0))


def key_domains(members: Sequence[tuple[Column, float]]) -> list[float]:
    """For columns that a join equates, each with its distinct values: among how many values each is spread.

    A domain that was not counted is taken to be no denser than the others, as a foreign key is within its key. And
    the rows left of a wide domain are taken to lie in the narrowest range: people filter a calendar by the days that
    they have.
    """
    spans = [column.span if column.step else None for column, _ in members]
    domains = []
    for (column, _), span in zip(members, spans):
        domain = column.domain
        for (other, _), other_span in zip(members, spans) if not column.is_counted else ():
            if other.table.rows > 1 and (other_span or not span):
                domain = min(domain, other.domain * (span / other_span if span and other_span else 1))
        domains.append(domain)
    narrowest = min(domains)
    if len(known := [span for span in spans if span]) == len(spans):  # a sparse column lies among a denser one's values
        narrowest = min(known) * max([domain / span for domain, span in zip(domains, known)])
    return [max(1.0, narrowest, min(domain, distinct)) for domain, (_, distinct) in zip(domains, members)]


def compound_domain(domains: Sequence[float], left: Table, right: Table) -> float:
    """Several keys between two tables are most often one key of the smaller, and so not independent."""
    return max(*domains, min(math.prod(domains), left.rows, right.rows))


class Matching(NamedTuple):
    """How the rows of a join's left side find partners."""

    partners: float  # of an average left row
    matched: float  # the share of left rows with any
    keys: dict[int, Column]  # the key columns of the pairs

    def growth(self, how: JoinType) -> float:
        """Rows out for each left row, leaving aside right rows that have no partner."""
        if how in (JoinType.INNER, JoinType.RIGHT):
            return self.partners
        if how in (JoinType.LEFT, JoinType.FULL):
            return self.partners + 1 - self.matched
        if how is JoinType.SEMI:
            return self.matched
        return max(1 - self.matched, _LEAST_UNMATCHED) if how is JoinType.ANTI else 1.0


def matching(left: Estimate, right: Estimate, terms: Iterable[e.Expression]) -> Matching:
    domains: dict[tuple[Table, Table], list[float]] = {}
    keys: dict[int, Column] = {}
    others = []
    matched = 1.0
    for term in terms:
        key = as_join_key(term, right.columns.keys())
        if key is None:
            others.append(term)
            continue
        one, other = left.of(key.left), right.of(key.right)
        counts = left.distinct(one), right.distinct(other)
        own = key_domains(list(zip((one, other), counts)))
        domains.setdefault((one.table, other.table), []).append(max(own))
        matched *= min(1.0, min(counts[1], own[1]) / max(own))
        for operand, column in ((key.left, one), (key.right, other)):
            if isinstance(operand, e.Attribute):
                keys[operand.id] = column._replace(
                    domain=min(own), is_counted=True, most_distinct=min(counts), is_assumed=column.is_guessed
                )
    partners = right.rows / math.prod([compound_domain(own, *tables) for tables, own in domains.items()])
    if others:
        both = Estimate(max(left.rows, right.rows), {**left.columns, **right.columns}, {})
        sides = left.columns.keys(), right.columns.keys()
        partners *= math.prod([share_of_pairs(both, term, sides) for term in others])
    return Matching(partners, min(matched, partners), keys)
