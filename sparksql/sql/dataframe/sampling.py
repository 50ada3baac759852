"""Methods that choose rows by chance. With a seed and without replacement, the choice is the one that Spark makes."""

from __future__ import annotations

import itertools
import numbers
import secrets
from collections.abc import Mapping, Sequence
from typing import Any, Self

from sparksql.catalyst.expressions import SortOrder
from sparksql.catalyst.function import CallSite
from sparksql.catalyst.generators import repeated
from sparksql.catalyst.plans import Filter, Sort
from sparksql.catalyst.types import is_orderable
from sparksql.catalyst.unresolved import Sample
from sparksql.errors import error
from sparksql.functions.families.environment import poisson_draws
from sparksql.sql.arguments import expect, illegal, whole_number, wrong_type
from sparksql.sql.column import Column, ColumnOrName, call, column_of, value_of
from sparksql.sql.dataframe.base import Frame

_MOST_COPIES = 1 << 31


def _seed(seed: int | None) -> int:
    return secrets.randbits(63) if seed is None else (whole_number("seed", seed) + (1 << 63)) % (1 << 64) - (1 << 63)


def _fraction(fraction: Any, most: float = 1) -> float:
    if isinstance(fraction, bool) or not isinstance(fraction, numbers.Real):
        raise wrong_type("fraction", "float", fraction)
    if not 0 <= float(fraction) <= most:
        raise illegal("fraction", fraction, f"a number from 0 to {most}")
    return float(fraction)


class SamplingMethods(Frame):
    def sample(
        self, withReplacement: bool | float | None = None, fraction: Any = None, seed: int | None = None
    ) -> Self:
        """Keeps each row with the chance `fraction`, or with replacement that often on average.

        `withReplacement` may be left out, as in `sample(0.5, 7)`.
        """
        if withReplacement is not None and not isinstance(withReplacement, bool):
            withReplacement, fraction, seed = False, withReplacement, seed if fraction is None else fraction
        if not withReplacement:
            return self._derive(Sample(0.0, _fraction(fraction), _seed(seed), self._leaf))
        times = poisson_draws(CallSite(self._session._settings), _fraction(fraction, _MOST_COPIES), _seed(seed))
        return type(self)(self._session, repeated(times, self._plan))

    def sampleBy(self, col: ColumnOrName, fractions: Mapping[Any, float], seed: int | None = None) -> Self:
        """Keeps each row with the chance that `fractions` has for its value of `col`, and none of other values."""
        expect("fractions", fractions, dict)
        key = Column(column_of(col))
        branches = [part for value, share in fractions.items() for part in (key.eqNullSafe(value), _fraction(share))]
        is_chosen = call("rand", _seed(seed)) < (call("when", *branches, 0.0) if branches else 0.0)
        return self._derive(Filter(value_of(is_chosen), self._leaf))

    def randomSplit(self, weights: Sequence[float], seed: int | None = None) -> list[Self]:
        """One DataFrame per weight. Each row goes to exactly one of them."""
        if not (all(weight >= 0 for weight in weights) and sum(weights) > 0):
            raise error("VALUE_NOT_ALLOWED", name="weights", value=weights, allowed="not negative, and not all zero")
        # Each part draws the same numbers, so each must see the rows in the same order.
        keys = [SortOrder(self._reference(column)) for column in self._plan.output if is_orderable(column.data_type)]
        rows = self._derive(Sort(tuple(keys), self._leaf, is_global=False))
        totals, chosen = list(itertools.accumulate(weights, initial=0.0)), _seed(seed)
        edges = [total / totals[-1] for total in totals]
        return [self._derive(Sample(low, high, chosen, rows._leaf)) for low, high in itertools.pairwise(edges)]
