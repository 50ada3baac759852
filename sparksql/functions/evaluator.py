"""Evaluates resolved expressions on a batch, with kernels.

A node with children is a generator that yields the parts it needs and is sent their values, so depth costs no Python
stack. AND, OR, CASE, IN, `coalesce` and strict operators show a part that can fail only the rows that reach it.
"""

from __future__ import annotations

from collections.abc import Generator, Hashable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import expressions as e
from sparksql.catalyst.collations.lowering import lowered
from sparksql.catalyst.collations.tags import Collate
from sparksql.catalyst.display import expression_text
from sparksql.catalyst.expressions import Expression, Literal
from sparksql.catalyst.lambdas import Lambda, LambdaVariable
from sparksql.catalyst.types import BOOLEAN, DataType
from sparksql.columnar.arrays import arrow_type, from_numpy
from sparksql.columnar.values import Mask, internal_values, is_true, is_valid, repeat, spread
from sparksql.errors import PySparkException, error
from sparksql.functions.closures import Closure, captures_of
from sparksql.functions.collations.keys import key_of
from sparksql.functions.comparisons import constant_candidates
from sparksql.functions.invocation import Value, as_array, as_operand, invoke, invoke_with_lambdas

_Steps: TypeAlias = Generator[tuple[Expression, "_Rows"], Value, Value]


class _Rows:
    """All rows of the batch or some of them, with the values of shared expressions found for them so far."""

    def __init__(self, count: int, parent: _Rows | None = None, chosen: Mask | None = None) -> None:
        self.count, self.parent = count, parent
        self.known: dict[Hashable, Value] = {}
        self.in_parent = self.in_batch = None if chosen is None else from_numpy(np.flatnonzero(chosen))
        if parent is not None and parent.in_batch is not None:
            self.in_batch = parent.in_batch.take(self.in_parent)

    def recall(self, key: Hashable) -> Value | None:
        rows, below = self, []
        while (value := rows.known.get(key)) is None and rows.parent is not None:
            below.append(rows)
            rows = rows.parent
        if isinstance(value, pa.Array):
            for rows in reversed(below):
                value = rows.known[key] = value.take(rows.in_parent)
        return value


def evaluate(expressions: Sequence[Expression], columns: Mapping[int, pa.Array], rows: int) -> list[pa.Array]:
    """One array per expression. Columns go by id, and they and the results are plain or encoded."""
    if not rows:
        return [pa.nulls(0, arrow_type(expression.data_type)) for expression in expressions]
    expressions = list(map(_untagged, expressions))
    batch, shared = _Rows(rows), _shared_parts(expressions)
    with np.errstate(all="ignore"):
        values = [_compute(expression, columns, batch, shared) for expression in expressions]
    return [repeat(value, rows) if isinstance(value, Literal) else value for value in values]


def evaluate_constant(expression: Expression) -> Literal:
    if isinstance(expression, Literal):
        return expression
    plain = _untagged(expression)
    with np.errstate(all="ignore"):
        value = _compute(plain, {}, _Rows(1), _shared_parts([plain]))
    found = value.value if isinstance(value, Literal) else internal_values(value, plain.data_type)[0]
    return Literal(found, expression.data_type, origin=expression.origin)


def _untagged(expression: Expression) -> Expression:
    """Only an expression that has not been through the optimizer has collations."""
    return lowered(expression, key_of) if expression.kinds & Collate.kind else expression


def _key(node: Expression) -> Hashable:
    # A rewrite such as BETWEEN uses one random value twice, but two equal calls draw two.
    return node if node.deterministic else id(node)


def _shared_parts(expressions: Sequence[Expression]) -> set[Hashable]:
    """Only these are kept, so that a long expression does not hold a column for each of its nodes."""
    seen, shared, pending = set(), set(), list(expressions)
    while pending:
        node = pending.pop()
        if not node.children or isinstance(node, Lambda):
            continue
        if (key := _key(node)) in seen:
            shared.add(key)
        else:
            seen.add(key)
            constant = isinstance(node, e.In) and constant_candidates(node) is not None
            pending += node.children[:1] if constant else node.children
    return shared


def _compute(root: Expression, columns: Mapping[Any, Value], batch: _Rows, shared: set[Hashable]) -> Value:
    waiting: list[tuple[_Steps, Expression, _Rows]] = []
    node, rows = root, batch
    value: Value
    try:
        while True:
            if isinstance(node, Literal):
                value = node
            elif isinstance(node, e.Attribute | LambdaVariable):
                value = columns[node.id if isinstance(node, e.Attribute) else node]
                if rows.in_batch is not None and not isinstance(value, Literal):
                    value = value.take(rows.in_batch)
            elif not shared or (value := rows.recall(_key(node))) is None:
                waiting.append((_steps(node, rows), node, rows))
                value = None
            while waiting:
                steps, node, rows = waiting[-1]
                try:
                    node, rows = steps.send(value)
                    break
                except StopIteration as finished:
                    value = finished.value
                    waiting.pop()
                    if shared and (key := _key(node)) in shared:
                        rows.known[key] = value
            else:
                return value
    except PySparkException as problem:
        problem.located(node.origin)
        raise
    except (pa.ArrowInvalid, pa.ArrowCapacityError, pa.ArrowNotImplementedError, pa.ArrowTypeError) as problem:
        text = expression_text(node, ids=False)
        raise error("EXPRESSION_EVALUATION_FAILED", at=node.origin, expression=text, cause=problem) from problem


def _steps(node: Expression, rows: _Rows) -> _Steps:
    if isinstance(node, e.And | e.Or):
        return _connect(node.terms, isinstance(node, e.Or), rows)
    if isinstance(node, e.CaseWhen):
        return _case(node, rows)
    if isinstance(node, e.Coalesce):
        return _coalesce(node, rows)
    if isinstance(node, e.In) and constant_candidates(node) is None:
        return _search(node, rows)
    if isinstance(node, Lambda):
        return _close(node, rows)
    return _apply(node, rows)


def _close(node: Lambda, rows: _Rows) -> _Steps:
    captures, captured = captures_of(node), {}
    for key, part in captures.outside.items():
        captured[key] = yield part, rows
    body, shared = captures.body, _shared_parts([captures.body])

    def compute(inputs: Mapping[Hashable, Value], count: int) -> pa.Array:
        return as_array(_compute(body, inputs, _Rows(count), shared), body.data_type, count)

    return Closure(captures, captured, compute)


def _has_value(value: Value, rows: _Rows) -> Mask:
    return np.full(rows.count, value.value is not None) if isinstance(value, Literal) else is_valid(value)


def _may_hold_null(value: Value) -> bool:
    return value.value is None if isinstance(value, Literal) else isinstance(value, pa.Array) and value.null_count > 0


def _operands(node: Expression, rows: _Rows) -> _Steps:
    children = node.children[:1] if isinstance(node, e.In) else node.children
    order = e.strict_order(node)
    args: list[Value] = [None] * len(children)
    with_nulls: list[Value] = []
    for place in order or range(len(children)):
        child = children[place]
        if with_nulls and child.can_fail and not isinstance(child, Lambda):
            reached = np.logical_and.reduce([_has_value(earlier, rows) for earlier in with_nulls])
            value = yield from _guarded(child, rows, reached)
        else:
            value = yield child, rows
        if order is not None and _may_hold_null(value):
            with_nulls.append(value)
        args[place] = value
    return args


def _apply(node: Expression, rows: _Rows) -> _Steps:
    args = yield from _operands(node, rows)
    if node.kinds & Lambda.kind and isinstance(node, e.Call) and isinstance(args[-1], Closure):
        return invoke_with_lambdas(node, args, rows.count)
    if isinstance(node, e.Alias | e.SortOrder):
        return args[0]
    if isinstance(node, e.IsNull):
        return Literal(args[0].value is None, BOOLEAN) if isinstance(args[0], Literal) else pc.is_null(args[0])
    return invoke(node, args, rows.count)


def _guarded(part: Expression, rows: _Rows, reached: Mask) -> _Steps:
    """The part's value for all rows. It is arbitrary in those that do not reach it."""
    count = int(np.count_nonzero(reached))
    if not count:
        return Literal(None, part.data_type)
    if count == rows.count or not part.can_fail:
        return (yield part, rows)
    value = yield part, _Rows(count, rows, reached)
    return value if isinstance(value, Literal) else spread(value, reached)


def _connect(terms: Sequence[Expression], decisive: bool, rows: _Rows) -> _Steps:
    result = as_array((yield terms[0], rows), BOOLEAN, rows.count)
    for term in terms[1:]:
        if term.can_fail:
            value = yield from _guarded(term, rows, ~is_true(result if decisive else pc.invert(result)))
        else:
            value = yield term, rows
        result = (pc.or_kleene if decisive else pc.and_kleene)(result, as_operand(value, BOOLEAN))
    return result


def _search(node: e.In, rows: _Rows) -> _Steps:
    sought = yield node.value, rows
    result, is_known = repeat(e.FALSE, rows.count), _has_value(sought, rows)
    for candidate in node.candidates:
        value = yield from _guarded(candidate, rows, is_known & ~is_true(result))
        equal = invoke(e.Comparison("=", node.value, candidate), [sought, value], rows.count)
        result = pc.or_kleene(result, as_operand(equal, BOOLEAN))
    return result


def _overlay(result: Value, value: Value, chosen: Mask, data_type: DataType) -> Value:
    if chosen.all():
        return value
    return pc.if_else(from_numpy(chosen), as_operand(value, data_type), as_operand(result, data_type))


def _case(node: e.CaseWhen, rows: _Rows) -> _Steps:
    result: Value = Literal(None, node.data_type)
    undecided = np.ones(rows.count, np.bool_)
    for condition, outcome in zip((*node.conditions, e.TRUE), (*node.results, node.otherwise)):
        holds = yield from _guarded(condition, rows, undecided)
        chosen = undecided & (bool(holds.value) if isinstance(holds, Literal) else is_true(holds))
        if chosen.any():
            result = _overlay(result, (yield from _guarded(outcome, rows, chosen)), chosen, node.data_type)
            undecided = undecided & ~chosen
    return result


def _coalesce(node: e.Coalesce, rows: _Rows) -> _Steps:
    result = yield node.terms[0], rows
    for term in node.terms[1:]:
        missing = ~_has_value(result, rows)
        if not missing.any():
            break
        result = _overlay(result, (yield from _guarded(term, rows, missing)), missing, node.data_type)
    return result
