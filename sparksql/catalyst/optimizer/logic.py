"""Rules for predicates. Each holds in three-valued logic, and keeps the order of terms that can fail."""

from __future__ import annotations

from sparksql.catalyst import expressions as e
from sparksql.catalyst.optimizer.rules import Context, Order, rule

MIRRORED: dict[e.ComparisonOperator, e.ComparisonOperator] = {
    "=": "=",
    "<=>": "<=>",
    "<": ">",
    "<=": ">=",
    ">": "<",
    ">=": "<=",
}
_NEGATED: dict[e.ComparisonOperator, e.ComparisonOperator] = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}


@rule(e.Not, order=Order.TOP_DOWN | Order.BOTTOM_UP)
def push_negations(node: e.Not, context: Context) -> e.Expression:
    """`NOT a < b` is `a >= b` for every type, since NaN has its place in Spark's order."""
    match node.child:
        case e.Not(child):
            return child
        case e.Comparison(operator, left, right) if operator in _NEGATED:
            return e.Comparison(_NEGATED[operator], left, right)
        case e.And(terms):
            return e.Or(tuple(map(e.Not, terms)))
        case e.Or(terms):
            return e.And(tuple(map(e.Not, terms)))
    return node


@rule(e.And, e.Or, order=Order.TOP_DOWN | Order.BOTTOM_UP)
def flatten_connectives(node: e.And | e.Or, context: Context) -> e.Expression:
    """Going down, it takes a whole chain at once, in linear time."""
    connective = type(node)
    if connective not in map(type, node.terms):
        return node
    terms, pending = [], list(node.terms[::-1])
    while pending:
        term = pending.pop()
        if isinstance(term, connective):
            pending += term.children[::-1]
        else:
            terms.append(term)
    return connective(tuple(terms))


@rule(e.And, e.Or)
def simplify_connectives(node: e.And | e.Or, context: Context) -> e.Expression:
    """Drops repeated terms and constants."""
    decisive = isinstance(node, e.Or)
    terms, seen = [], set()
    for term in node.terms:
        if isinstance(term, e.Literal) and term.value is not None:
            if term.value == decisive:
                return term
        elif term not in seen or not term.deterministic:
            seen.add(term)
            terms.append(term)
    if len(terms) == len(node.terms) > 1:
        return node
    return e.any_of(terms) if decisive else e.all_of(terms)


@rule(e.Or)
def factor_disjunctions(node: e.Or, context: Context) -> e.Expression:
    """`(a AND b) OR (a AND c)` is `a AND (b OR c)`, which may lay bare a join's key."""
    if not node.kinds & e.And.kind or not node.deterministic:
        return node
    branches = [e.conjuncts(term) for term in node.terms]
    shared = set(branches[0]).intersection(*branches[1:])
    common = [term for term in branches[0] if term in shared and (term is branches[0][0] or not term.can_fail)]
    if not common:
        return node
    shared = set(common)
    rests = [[term for term in branch if term not in shared] for branch in branches]
    if not all(rests):
        return e.all_of(common)
    rest = flatten_connectives.apply(e.Or(tuple(map(e.all_of, rests))), context)
    return e.And((*common, collect_equalities.apply(rest, context)))


@rule(e.Or)
def collect_equalities(node: e.Or, context: Context) -> e.Expression:
    """`a = 1 OR a = 2` is `a IN (1, 2)`: one look-up, however long the list."""
    lists: dict[e.Expression, list[e.Expression]] = {}
    terms: list[tuple[e.Expression, list[e.Expression] | None]] = []
    for term in node.terms:
        is_membership = isinstance(term, e.In) or (isinstance(term, e.Comparison) and term.operator == "=")
        if is_membership and term.deterministic and all(isinstance(part, e.Literal) for part in term.children[1:]):
            value, *candidates = term.children
            if value in lists:
                lists[value] += candidates
            else:
                terms.append((value, lists.setdefault(value, candidates)))
        else:
            terms.append((term, None))
    if len(terms) == len(node.terms):
        return node
    return e.any_of([term if listed is None else _one_of(term, listed) for term, listed in terms])


def _one_of(value: e.Expression, candidates: list[e.Expression]) -> e.Expression:
    distinct = tuple(dict.fromkeys(candidates))
    return e.Comparison("=", value, distinct[0]) if len(distinct) == 1 else e.In(value, distinct)


@rule(e.Comparison)
def simplify_comparisons(node: e.Comparison, context: Context) -> e.Expression:
    """Puts a constant on the right, where later rules and sources look for it."""
    operator, left, right = node.values
    if isinstance(right, e.Literal):
        if operator == "=" and isinstance(right.value, bool):
            return left if right.value else e.Not(left)
    elif isinstance(left, e.Literal):
        return e.Comparison(MIRRORED[operator], right, left)
    elif isinstance(left, e.Attribute) and left == right and operator in ("=", "<=>"):
        return e.TRUE if operator == "<=>" or not left.nullable else node
    return node


@rule(e.In)
def simplify_lists(node: e.In, context: Context) -> e.Expression:
    if not node.candidates or not node.deterministic:
        return node
    simpler = _one_of(node.value, list(node.candidates))
    return node if isinstance(simpler, e.In) and len(simpler.candidates) == len(node.candidates) else simpler
