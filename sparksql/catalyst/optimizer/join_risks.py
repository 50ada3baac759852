"""Tells the joins of which only guesses say that they are not many-to-many.

The author vouches for the keys of each join as written, taken together. That says nothing for a part of them, or for a
key that they imply. Such a join is banned and not priced, since the rows to be priced are guesses too.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from sparksql.catalyst import expressions as e
from sparksql.catalyst.optimizer.estimates import Estimate
from sparksql.catalyst.optimizer.join_graph import JoinGraph, Predicate

_MOST_RISK = 32.0  # how many times its estimate a join may give, if the guesses about its keys are wrong


class JoinRisks:
    def __init__(
        self,
        graph: JoinGraph,
        estimates: Mapping[int, Estimate],
        everything: Estimate,
        shares: Iterable[tuple[Predicate, float]],
    ) -> None:
        self._written = list(_written_keys(graph))
        self._guessed_inputs = [self._guessed_among(members, estimates) for members in graph.classes]
        self._guessed_terms = [
            (predicate, share)
            for predicate, share in shares
            if predicate.operands and all(everything.of(operand).is_guessed for operand in predicate.term.children)
        ]
        self._has_guesses = self._guessed_terms or any(inputs.bit_count() > 1 for inputs in self._guessed_inputs)

    def _guessed_among(self, members: Mapping[int, e.Attribute], estimates: Mapping[int, Estimate]) -> int:
        """None count if all are one stored column, and a written join of it with itself has no other key."""
        columns = {bit: estimates[bit].columns[member.id] for bit, member in members.items()}
        guessed, ids = sum(bit for bit in columns if columns[bit].is_guessed), {m.id for m in members.values()}
        first, *others = [column.origin for column in columns.values()]
        is_one_column = guessed and first is not None and all(origin == first for origin in others)
        if is_one_column and any(all(key.term.references <= ids for key in keys) for keys in self._written):
            return 0
        return guessed

    def is_risky(self, one: int, other: int, links: Iterable[tuple[int, int, float]]) -> bool:
        """Each link has two inputs that the join compares, the classes by which it does, and their domain."""
        if not self._has_guesses:
            return False
        risk = 1.0
        for pair, classes, domain in links:
            if all(not pair & ~inputs for place, inputs in enumerate(self._guessed_inputs) if classes >> place & 1):
                risk *= domain
        for predicate, share in self._guessed_terms:
            risk /= share if predicate.is_key_of(one, other) else 1
        return risk > _MOST_RISK and not any(all(key.is_key_of(one, other) for key in keys) for keys in self._written)


def _written_keys(graph: JoinGraph) -> Iterator[list[Predicate]]:
    """What each join hashes on in the written order, which is Spark's. A table that has no key yet waits its turn."""
    for joined, waiting in graph.chains.items():
        waiting = list(waiting)
        while waiting:
            side = next((side for side in waiting if _is_ready(graph, joined, side)), waiting[0])
            if keys := _keys(graph, joined, side):
                yield keys
            waiting.remove(side)
            joined |= side


def _is_ready(graph: JoinGraph, joined: int, side: int) -> bool:
    attachment = graph.attachments.get(side)
    return not attachment.needs & ~joined if attachment else bool(_keys(graph, joined, side))


def _keys(graph: JoinGraph, one: int, other: int) -> list[Predicate]:
    return [equality for equality in graph.equalities if equality.is_key_of(one, other)]
