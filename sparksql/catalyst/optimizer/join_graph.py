"""A tree of joins taken apart into its inputs and predicates, which are known by bit masks of inputs."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from sparksql.catalyst import expressions as e
from sparksql.catalyst import plans as p
from sparksql.catalyst.optimizer.building import defining
from sparksql.catalyst.optimizer.properties import definitions, is_equality
from sparksql.catalyst.optimizer.rules import Descent
from sparksql.catalyst.plans import JoinType

_MOST_JOINS = 40  # a larger tree is ordered piece by piece


class Attachment(NamedTuple):
    """The join of an input that can only be a right side: semi, anti, left outer and the like.

    Such a join treats each left row by itself, so it may run at any point once the inputs in `needs` are joined.
    """

    how: JoinType
    terms: list[e.Expression]
    mark: e.Attribute | None
    needs: int


class Predicate(NamedTuple):
    term: e.Expression
    needs: int
    operands: tuple[int, int] | None  # the inputs that each side of an equality reads

    def is_key_of(self, one: int, other: int) -> bool:
        """Whether a join of these two can hash on it."""
        if self.operands is None or self.needs & ~(one | other):
            return False
        left, right = self.operands
        return not (left & other or right & one) or not (left & one or right & other)


def starts_graph(plan: p.LogicalPlan) -> bool:
    while _is_transparent(plan):
        plan = plan.children[0]
    return isinstance(plan, p.Join) and plan.how is not JoinType.FULL and _is_deterministic(plan.condition)


def _is_deterministic(condition: e.Expression | None) -> bool:
    return condition is None or condition.deterministic


def _is_transparent(plan: p.LogicalPlan) -> bool:
    if isinstance(plan, p.Project):
        return all(isinstance(e.unalias(column), e.Attribute) for column in plan.columns)
    return isinstance(plan, p.Filter) and plan.condition.deterministic


class JoinGraph:
    """A predicate that can fail `needs` all inputs that earlier predicates tie to its own, as these may guard it."""

    def __init__(self) -> None:
        self.inputs: list[p.LogicalPlan] = []
        self.attachments: dict[int, Attachment] = {}  # by the input's bit
        self.predicates: list[Predicate] = []
        self.classes: list[dict[int, e.Attribute]] = []  # columns that are all equal, by their input's bit
        self.guards: list[int] = []  # inputs to join with each other first, before a key that can fail is computed
        self.equalities: list[Predicate] = []  # between inputs, as written, whether or not a class took them
        self.chains: dict[int, list[int]] = {}  # by an input's bit: the sides that are joined to it in turn, as written
        self._bits: dict[int, int] = {}  # by column id
        self._renamed: dict[int, e.Expression] = {}
        self._ties: list[int] = []
        self._joins = 0

    def add(self, plan: p.LogicalPlan, ordered: Callable[[p.LogicalPlan], Descent[p.LogicalPlan]]) -> Descent[int]:
        """Takes in a tree and gives the bit of its first input. `ordered` is applied to each input."""
        if self._joins >= _MOST_JOINS or not starts_graph(plan):
            return self._add_input((yield ordered(plan)))
        chain = []
        while not isinstance(plan, p.Join):
            chain.append(plan)
            plan = plan.children[0]
        self._joins += 1
        left, right = (plan.right, plan.left) if plan.how is JoinType.RIGHT else plan.children
        first = yield self.add(left, ordered)
        before = 1 << len(self.inputs)
        if plan.how is JoinType.INNER:
            yield self.add(right, ordered)
            self._add_terms(plan.condition, first)
        else:
            self._attach(plan, self._add_input((yield ordered(right))), first)
        self.chains.setdefault(first, []).append((1 << len(self.inputs)) - before)
        for node in reversed(chain):
            if isinstance(node, p.Project):
                self._renamed |= {new: self._restated(old) for new, old in definitions(node.columns).items()}
            else:
                self._add_terms(node.expressions[0], first)
        return first

    def restored(self, plan: p.LogicalPlan, output: Iterable[e.Attribute]) -> p.LogicalPlan:
        """The inputs, joined in another order, with the columns of the original tree."""
        own = {column.id: column for column in plan.output}
        sources = [(column, self._restated(column).references) for column in output]
        return p.Project(tuple([defining(column, own[source]) for column, (source,) in sources]), plan)

    def _restated(self, expression: e.Expression) -> e.Expression:
        return e.substitute(expression, self._renamed) if self._renamed else expression

    def _add_input(self, plan: p.LogicalPlan) -> int:
        bit = 1 << len(self.inputs)
        self.inputs.append(plan)
        self._bits |= dict.fromkeys(plan.output_ids, bit)
        return bit

    def _reads(self, expression: e.Expression) -> int:
        mask = 0
        for column in expression.references:
            mask |= self._bits[column]
        return mask

    def _attach(self, join: p.Join, bit: int, first: int) -> None:
        terms = [self._restated(term) for term in e.conjuncts(join.condition)]
        needs = self._reads(e.all_of(terms)) & ~bit or first
        if join.how is JoinType.SINGLE or any(term.can_fail for term in terms):
            needs = self._tied_to(needs)
        if join.mark:
            self._bits[join.mark.id] = bit
        self.attachments[bit] = Attachment(
            JoinType.LEFT if join.how is JoinType.RIGHT else join.how, terms, join.mark, needs
        )
        self._ties.append(needs | bit)

    def _add_terms(self, condition: e.Expression | None, first: int) -> None:
        for term in map(self._restated, e.conjuncts(condition)):
            needs, operands = self._reads(term) or first, None
            if is_equality(term):
                left, right = map(self._reads, term.children)
                operands = (left, right) if left and right and not left & right else None
            if term.can_fail:
                needs = self._tied_to(needs)
                for operand, own, other in zip(term.children, operands, operands[::-1]) if operands else ():
                    if operand.can_fail:
                        self.guards.append(self._tied_to(own, avoided=other))
            self._ties.append(needs)
            predicate = Predicate(term, needs, operands)
            if operands:
                self.equalities.append(predicate)
            if not (operands and self._add_to_class(term, *operands)):
                self.predicates.append(predicate)

    def _add_to_class(self, term: e.Expression, left_bit: int, right_bit: int) -> bool:
        match term:
            case e.Comparison("=", e.Attribute() as left, e.Attribute() as right):
                members = {left_bit: left, right_bit: right}
            case _:
                return False
        if left_bit in self.attachments or right_bit in self.attachments:
            return False
        met = [other for other in self.classes if other.get(left_bit) == left or other.get(right_bit) == right]
        for other in met:
            if any(members.setdefault(bit, column) != column for bit, column in other.items()):
                return False  # a class holds one column of an input, since only joins test it
        self.classes = [*[other for other in self.classes if other not in met], members]
        return True

    def _tied_to(self, inputs: int, avoided: int = 0) -> int:
        before = 0
        while inputs != before:
            before = inputs
            for tie in self._ties:
                if tie & inputs and not tie & avoided:
                    inputs |= tie
        return inputs
