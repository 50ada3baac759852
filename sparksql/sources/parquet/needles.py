"""Looks for a filter's rare values in its own column, before the other columns are decoded."""

from __future__ import annotations

from collections.abc import Container, Sequence

import pyarrow as pa

from sparksql.catalyst import expressions as e
from sparksql.functions.evaluator import evaluate

_MOST_VAIN_TRIES = 2  # in a row
_MOST_VALUES = 20


class Needle:
    """One task's search. It gives up once the values turn out to be common."""

    def __init__(self, filters: Sequence[e.Expression], stored: Container[int]) -> None:
        self._terms = [term for term in filters if (key := _sought_in(term)) is not None and key.id in stored]
        self._vain_tries = 0

    @property
    def column_id(self) -> int | None:
        return next(iter(self._terms[-1].references)) if self._terms else None

    def is_in(self, column: pa.Array) -> bool:
        term = self._terms[-1]
        (column_id,) = term.references
        values = column.dictionary if isinstance(column, pa.DictionaryArray) else column
        is_found = len(values) > 0 and evaluate([term], {column_id: values}, len(values))[0].true_count > 0
        self._vain_tries = self._vain_tries + 1 if is_found else 0
        if self._vain_tries == _MOST_VAIN_TRIES:
            self._terms.pop()
            self._vain_tries = 0
        return is_found


def _sought_in(term: e.Expression) -> e.Attribute | None:
    match term:
        case e.Comparison("=", e.Attribute() as column, e.Literal()):
            return column
        case e.In(e.Attribute() as column, values) if len(values) <= _MOST_VALUES:
            return column if all(isinstance(value, e.Literal) for value in values) else None
    return None
