"""The steps of a pipeline. They add and drop rows and add columns; a column goes once no later step reads it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from sparksql.catalyst import expressions as e
from sparksql.catalyst import types as t
from sparksql.codegen.probe import Matching
from sparksql.codegen.program import is_compilable, walks_elements
from sparksql.execution.build_side import BuildInput
from sparksql.functions.ordering import order_bytes_of


class Keep(NamedTuple):
    """Keeps the rows whose condition is true."""

    condition: e.Expression


class Define(NamedTuple):
    """Adds columns, none of which reads another."""

    columns: tuple[e.Alias, ...]


class Probe(NamedTuple):
    """Joins each row with a build side."""

    title: str
    build: BuildInput
    keys: tuple[e.Expression, ...]
    matching: Matching
    residual: e.Expression | None
    mark: e.Attribute | None


Step: TypeAlias = Keep | Define | Probe


def expressions_of(step: Step) -> Sequence[e.Expression]:
    if isinstance(step, Probe):
        return step.keys if step.residual is None else (*step.keys, step.residual)
    return step.columns if isinstance(step, Define) else (step.condition,)


def added_by(step: Step) -> Sequence[e.Attribute]:
    if isinstance(step, Probe):
        return step.build.columns if step.mark is None else (step.mark,)
    return [column.attribute for column in step.columns] if isinstance(step, Define) else ()


def runs_in_a_loop(expression: e.Expression) -> bool:
    return isinstance(e.unalias(expression), e.Attribute) or is_compilable(expression)


def as_column(expression: e.Expression, definitions: list[e.Alias]) -> e.Attribute:
    """A column that holds the expression, which is added to `definitions` if it is not a column already."""
    if isinstance(expression, e.Attribute):
        return expression
    definitions.append(expression if isinstance(expression, e.Alias) else e.alias(expression, "_key"))
    return definitions[-1].attribute


def hashable(key: e.Expression) -> e.Expression:
    """Loops hash and compare a nested key by its bytes."""
    return order_bytes_of(key) if isinstance(key.data_type, t.NESTED_TYPES) else key


def filter_steps(condition: e.Expression) -> list[Step]:
    """One step per group of terms, cheap ones first. A term that can fail never moves ahead of another."""
    terms = [(_cost(term), term) for term in e.conjuncts(condition)]
    groups: dict[object, list[e.Expression]] = {}
    for place, (cost, term) in enumerate(sorted(terms, key=lambda pair: pair[0])):
        # Cheap tests of the same columns share a loop, as the two ends of a range should.
        groups.setdefault(term.references if cost == 0 else place, []).append(term)
    return [Keep(e.all_of(group)) for group in groups.values()]


def _cost(term: e.Expression) -> int:
    if term.can_fail or not term.deterministic:
        return 3
    reads_text = any(isinstance(node.data_type, t.BYTES_TYPES) for node in term.walk())
    calls = term.find_all(e.Call)
    is_slow = calls and (reads_text or any(map(walks_elements, calls)) or not is_compilable(term))
    return 2 if is_slow else int(reads_text)
