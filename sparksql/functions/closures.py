"""A lambda as a kernel receives it: a function that computes the body for many elements at once.

What the body reads from outside is computed once per row, and then repeated for each of the row's elements.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Attribute, Call, Expression, Literal, alias
from sparksql.catalyst.lambdas import Lambda, LambdaVariable, free_variables
from sparksql.catalyst.tree import Done
from sparksql.columnar.arrays import BATCH_ROWS, arrow_type, concat_columns, from_numpy, plain
from sparksql.columnar.values import Numbers, list_bounds

_MOST_REPEATED_BYTES = 32 << 20


class Captures(NamedTuple):
    """A lambda's body, and the expressions outside the lambda that give the columns and variables which it reads."""

    body: Expression
    parameters: tuple[LambdaVariable, ...]  # those that are read
    outside: dict[Hashable, Expression]
    indexed: frozenset[Hashable]  # arrays that it only indexes, which need no copy for each element


@functools.lru_cache(maxsize=256)
def captures_of(function: Lambda) -> Captures:
    """Parts that read no parameter move outside, unless they can fail: a row may have no elements."""
    varying: set[int] = set()
    moved: dict[Expression, Attribute] = {}
    indexed: dict[Expression, Attribute] = {}

    def note(node: Expression, below: list[frozenset[LambdaVariable]]) -> frozenset[LambdaVariable]:
        read = free_variables(node, below)
        if any(variable.level == function.level for variable in read):
            varying.add(id(node))
        return read

    def can_move(node: Expression) -> bool:
        return id(node) not in varying and node.deterministic and not node.can_fail

    def move(node: Expression) -> Expression | Done:
        if isinstance(node, Lambda) or not node.children:
            return Done(node)
        if can_move(node):
            return moved.setdefault(node, alias(node, "captured").attribute)
        if isinstance(node, Call) and getattr(node.function, "takes_views", False) and can_move(array := node.args[0]):
            return node.with_children([indexed.setdefault(array, alias(array, "indexed").attribute), *node.args[1:]])
        return node

    function.body.fold(note)
    body = function.body.rewrite(down=move)
    variables = body.fold(free_variables)
    outside: dict[Hashable, Expression] = {column.id: column for column in body.find_all(Attribute)}
    outside |= {column.id: node for node, column in (*moved.items(), *indexed.items())}
    outside |= {variable: variable for variable in variables if variable.level != function.level}
    parameters = tuple([variable for variable in variables if variable.level == function.level])
    return Captures(body, parameters, outside, frozenset([column.id for column in indexed.values()]))


class Closure:
    """`compute` gives the body's values from its inputs and their length. `captured` has one value per row."""

    def __init__(
        self,
        captures: Captures,
        captured: Mapping[Hashable, pa.Array | Literal],
        compute: Callable[[Mapping[Hashable, pa.Array | Literal], int], pa.Array],
    ) -> None:
        self._captures, self._compute = captures, compute
        self._captured = {key: _view(value) if key in captures.indexed else value for key, value in captured.items()}
        self._row_bytes = [
            _row_bytes(value)
            for key, value in captured.items()
            if isinstance(value, pa.Array)
            and key not in captures.indexed
            and isinstance(captures.outside[key].data_type, (*t.NESTED_TYPES, *t.BYTES_TYPES))
        ]

    @property
    def reads_rows(self) -> bool:
        """If not, only the length of a call's `rows` matters."""
        return bool(self._captured)

    def reads(self, position: int) -> bool:
        return any(parameter.position == position for parameter in self._captures.parameters)

    def __call__(self, rows: Numbers, *args: pa.Array) -> pa.Array:
        """The plain result for each element. `rows` holds each one's row, and `args` its values of the parameters."""
        data_type = self._captures.body.data_type
        if not len(rows):
            return pa.nulls(0, arrow_type(data_type))
        cuts = set(range(0, len(rows), BATCH_ROWS))
        if self._row_bytes:
            spent = np.cumsum(sum(sizes[rows] for sizes in self._row_bytes))
            cuts.update(np.searchsorted(spent, range(0, int(spent[-1]), _MOST_REPEATED_BYTES)).tolist())
        starts, pieces = sorted(cuts), []
        for start, stop in zip(starts, [*starts[1:], len(rows)]):
            inputs = dict(self._captured)
            if inputs:
                chosen = from_numpy(rows[start:stop])
                inputs = {key: v if isinstance(v, Literal) else v.take(chosen) for key, v in inputs.items()}
            inputs |= {parameter: args[parameter.position][start:stop] for parameter in self._captures.parameters}
            pieces.append(self._compute(inputs, stop - start))
        return plain(concat_columns(pieces, data_type), data_type)


def _view(value: pa.Array | Literal) -> pa.Array | Literal:
    if isinstance(value, Literal):
        return value
    starts, lengths = list_bounds(value)
    return pa.ListViewArray.from_arrays(from_numpy(starts), from_numpy(lengths), value.values, mask=value.is_null())


def _row_bytes(array: pa.Array) -> Numbers:
    """An estimate."""
    lengths = list_bounds(array)[1] + 1 if isinstance(array, pa.ListArray) else np.ones(len(array))
    return lengths * (array.nbytes / lengths.sum())
