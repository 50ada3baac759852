"""Looks for a filter's rare values in its own column, before the other columns are decoded."""

from __future__ import annotations

from collections.abc import Container, Sequence

import numpy as np
import pyarrow as pa

from sparksql.catalyst import expressions as e
from sparksql.columnar.values import Numbers, is_true
from sparksql.functions.evaluator import evaluate

_MOST_VAIN_TRIES = 2  # in a row
_MOST_VALUES, _LEAST_ROWS_PER_MATCH = 20, 20_000


class Needle:
    """One task's search. It gives up once the values turn out to be common."""

    def __init__(self, filters: Sequence[e.Expression], stored: Container[int]) -> None:
        self._terms = [term for term in filters if (key := _sought_in(term)) is not None and key.id in stored]
        self._vain_tries = 0

    @property
    def column_id(self) -> int | None:
        return next(iter(self._terms[-1].references)) if self._terms else None

    def rows_in(self, batches: Sequence[pa.Array]) -> Numbers | None:
        """Those that pass, if they are so few that most pages have none."""
        term, found, total = self._terms[-1], [], 0
        (column_id,) = term.references
        for column in batches:
            found.append(np.flatnonzero(is_true(evaluate([term], {column_id: column}, len(column))[0])) + total)
            total += len(column)
        is_rare = sum(map(len, found)) * _LEAST_ROWS_PER_MATCH <= total
        self._vain_tries = 0 if is_rare else self._vain_tries + 1
        if self._vain_tries == _MOST_VAIN_TRIES:
            self._terms.pop()
            self._vain_tries = 0
        return np.concatenate(found) if is_rare else None


def _sought_in(term: e.Expression) -> e.Attribute | None:
    match term:
        case e.Comparison("=", e.Attribute() as column, e.Literal()):
            return column
        case e.In(e.Attribute() as column, values) if len(values) <= _MOST_VALUES:
            return column if all(isinstance(value, e.Literal) for value in values) else None
    return None
