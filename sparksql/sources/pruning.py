"""Rules out chunks of rows, such as row groups and cached batches, by the bounds of their columns."""

from __future__ import annotations

import bisect
import math
import operator
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from sparksql.catalyst import expressions as e
from sparksql.catalyst import types as t
from sparksql.catalyst.coercion import cast_always_succeeds
from sparksql.catalyst.relation import ColumnStatistics
from sparksql.columnar.values import EXACT


class Bounds(NamedTuple):
    """What one column holds in one chunk. None is unknown. No value need equal a bound, and NaN lies outside them.

    A decimal is its unscaled integer, and a string its bytes.
    """

    rows: int
    nulls: int | None = None
    low: Any = None
    high: Any = None
    may_hold_nan: bool = False


Possible = list[bool] | None  # for each chunk; None says nothing about any
_Test = Callable[[Any, Any], bool]

MIRRORED = {"=": "=", "<=>": "<=>", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
NEGATED = {"=": "!=", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}
_EXACT_NUMBERS = (t.IntegralType, t.DecimalType)
_MOST_DEPTH = 50


def chunks_to_read(
    filters: Sequence[e.Expression], count: int, bounds_of: Callable[[int], Sequence[Bounds] | None]
) -> list[int]:
    """The chunks in which a row may pass all filters. `bounds_of` takes a column's id."""
    pruner = _Pruner(bounds_of)
    possible = _in_all([pruner.may_be(True, term) for term in filters if term.height <= _MOST_DEPTH])
    return [chunk for chunk in range(count) if possible is None or possible[chunk]]


def summary(bounds: Sequence[Bounds], data_type: t.DataType) -> ColumnStatistics:
    """The range and the share of NULLs over all chunks."""
    filled = [chunk for chunk in bounds if chunk.nulls != chunk.rows]
    low = high = null_share = None
    if filled and all(chunk.low is not None for chunk in filled):
        low = _as_literal(min(chunk.low for chunk in filled), data_type)
        high = _as_literal(max(chunk.high for chunk in filled), data_type)
    if all(chunk.nulls is not None for chunk in bounds):
        null_share = sum(chunk.nulls or 0 for chunk in bounds) / max(1, sum(chunk.rows for chunk in bounds))
    return ColumnStatistics(low, high, null_share=null_share, is_clustered=low is not None and _is_clustered(filled))


def _is_clustered(chunks: Sequence[Bounds]) -> bool:
    """Whether a chunk's range meets, on average, the ranges of fewer than half of the others."""
    highs = sorted(chunk.high for chunk in chunks)
    apart = sum(bisect.bisect_left(highs, chunk.low) for chunk in chunks)
    return 4 * apart > len(chunks) * (len(chunks) - 1)


def _as_literal(bound: Any, data_type: t.DataType) -> Any:
    if isinstance(data_type, t.DecimalType):
        return EXACT.scaleb(bound, -data_type.scale)
    return bound.decode(errors="surrogateescape") if data_type == t.STRING else bound


def _as_bound(value: Any, column_type: t.DataType) -> Any:
    if isinstance(column_type, _EXACT_NUMBERS):
        top, bottom = value.as_integer_ratio()
        top *= 10 ** getattr(column_type, "scale", 0)
        return Fraction(top, bottom) if top % bottom else top // bottom
    if column_type == t.FLOAT:
        return float(np.float32(value))
    return value.encode(errors="surrogateescape") if isinstance(value, str) else value


def _in_all(terms: Sequence[Possible]) -> Possible:
    known = [term for term in terms if term is not None]
    return list(map(all, zip(*known))) if known else None


def _in_any(terms: Sequence[Possible]) -> Possible:
    known = [term for term in terms if term is not None]
    return list(map(any, zip(*known))) if len(known) == len(terms) else None


def column_under(expression: e.Expression) -> e.Attribute | None:
    """The column, seen through casts that change no value."""
    while isinstance(expression, e.Cast):
        source, target = expression.child.data_type, expression.data_type
        if not (isinstance(source, _EXACT_NUMBERS) and isinstance(target, _EXACT_NUMBERS)):
            return None
        if getattr(source, "scale", 0) > getattr(target, "scale", 0) or not cast_always_succeeds(source, target):
            return None
        expression = expression.child
    return expression if isinstance(expression, e.Attribute) else None


def _range_test(comparison: str, value: Any) -> _Test:
    if comparison == "=":
        return lambda low, high: low <= value <= high
    if comparison == "!=":
        return lambda low, high: not low == value == high
    if comparison in ("<", "<="):
        below = operator.lt if comparison == "<" else operator.le
        return lambda low, high: below(low, value)
    above = operator.gt if comparison == ">" else operator.ge
    return lambda low, high: above(high, value)


class _Pruner:
    def __init__(self, bounds_of: Callable[[int], Sequence[Bounds] | None]) -> None:
        self._bounds_of = bounds_of

    def may_be(self, wanted: bool, condition: e.Expression) -> Possible:
        """Where the condition may have this value for some row. NULL is neither true nor false."""
        match condition:
            case e.Not(child):
                return self.may_be(not wanted, child)
            case e.And(terms) | e.Or(terms):
                combine = _in_all if isinstance(condition, e.And) == wanted else _in_any
                return combine([self.may_be(wanted, term) for term in terms])
            case e.IsNull(child):
                return self._may_be_null(wanted, child)
            case e.Comparison(comparison, e.Literal() as left, right):
                return self._compared(wanted, right, MIRRORED[comparison], left.value)
            case e.Comparison(comparison, left, e.Literal(value)):
                return self._compared(wanted, left, comparison, value)
            case e.Attribute():
                return self._compared(wanted, condition, "=", True)
            case e.In(operand, candidates) if wanted:
                return self._among(operand, candidates)
            case e.Call(function, (operand, e.Literal(str() | bytes() as prefix))) if wanted:
                return self._starting(operand, _as_bound(prefix, t.STRING)) if function.name == "startswith" else None
        return None

    def _each(self, column: e.Attribute | None, test: Callable[[Bounds], bool]) -> Possible:
        bounds = None if column is None else self._bounds_of(column.id)
        return None if bounds is None else list(map(test, bounds))

    def _may_be_null(self, wanted: bool, operand: e.Expression) -> Possible:
        return self._each(column_under(operand), lambda chunk: chunk.nulls != (0 if wanted else chunk.rows))

    def _values(self, column: e.Attribute | None, test: _Test, nan_passes: bool = False) -> Possible:
        return self._each(
            column,
            lambda chunk: (
                chunk.nulls != chunk.rows
                and (chunk.low is None or test(chunk.low, chunk.high) or (nan_passes and chunk.may_hold_nan))
            ),
        )

    def _compared(self, wanted: bool, operand: e.Expression, comparison: str, value: Any) -> Possible:
        if comparison == "<=>":
            if value is None:
                return self._may_be_null(wanted, operand)
            equality = self._compared(wanted, operand, "=", value)
            return equality if wanted else _in_any([equality, self._may_be_null(True, operand)])
        column = column_under(operand)
        if column is None or value is None or _is_nan(value):
            return None
        comparison = comparison if wanted else NEGATED[comparison]
        test = _range_test(comparison, _as_bound(value, column.data_type))
        return self._values(column, test, nan_passes=comparison in (">", ">=", "!="))

    def _among(self, operand: e.Expression, candidates: Sequence[e.Expression]) -> Possible:
        column = column_under(operand)
        values = [candidate.value for candidate in candidates if isinstance(candidate, e.Literal)]
        if column is None or len(values) < len(candidates) or isinstance(column.data_type, t.NESTED_TYPES):
            return None
        ordered = sorted(_as_bound(v, column.data_type) for v in values if v is not None and not _is_nan(v))
        return self._values(
            column,
            lambda low, high: bisect.bisect_left(ordered, low) < bisect.bisect_right(ordered, high),
            nan_passes=any(map(_is_nan, values)),
        )

    def _starting(self, operand: e.Expression, prefix: bytes) -> Possible:
        return self._values(column_under(operand), lambda low, high: low[: len(prefix)] <= prefix <= high)


def _is_nan(value: Any) -> bool:
    return isinstance(value, float) and math.isnan(value)
