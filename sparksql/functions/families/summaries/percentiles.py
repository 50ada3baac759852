"""Percentiles. All are exact, and hold a group's values in memory."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.catalyst.coercion import cast_to
from sparksql.catalyst.expressions import Call, Expression, Literal, SortOrder, int_literal
from sparksql.catalyst.function import CallSite
from sparksql.columnar.arrays import arrow_type, from_numpy
from sparksql.columnar.values import Mask, Numbers, from_numbers, is_valid, numbers, only_where
from sparksql.errors import error
from sparksql.functions.entries import primitive, rewrite
from sparksql.functions.families.aggregates import SUMMABLE, collected, out_of_range, row_of, setting
from sparksql.functions.families.collections.lists import Lists
from sparksql.functions.signature import INTEGRAL, Signature, TypeClass, optional
from sparksql.functions.vectors import Integers, integers, offsets_of, pick


def _holds_fractions(found: t.DataType) -> bool:
    if not isinstance(found, t.ArrayType):
        return found == t.DOUBLE
    are_numbers = isinstance(found.elementType, t.NumericType | t.NullType) and not found.containsNull
    return are_numbers or found.elementType == t.DOUBLE


_FRACTIONS = TypeClass("a fraction or an array of fractions", _holds_fractions, (t.DOUBLE,))
_MEASURED = SUMMABLE._replace(
    accepts=lambda found: SUMMABLE.accepts(found) or isinstance(found, t.DatetimeType | t.TimeType)
)
RANKABLE = SUMMABLE._replace(
    name="a number, a date, a timestamp or an interval",
    accepts=lambda found: isinstance(found, t.NumericType | t.DatetimeType | t.TimeType | t.AnsiIntervalType),
)
_MOST_ACCURACY = (1 << 31) - 1
_LEAST_SELECTED_VALUES, _MOST_SELECTED_RANKS = 1 << 13, 10  # otherwise sorting is as quick


def sorted_within(lists: Lists) -> pa.Array:
    """The elements, which are numbers and not NULL, with each row's in ascending order and NaN last."""
    elements = lists.elements
    if pa.types.is_decimal(elements.type):
        return elements.take(_order_within(lists, elements))
    values = numbers(elements).copy()
    filler = np.nan if values.dtype.kind == "f" else np.iinfo(values.dtype).max
    # Rows of like length are padded into one matrix, whose rows NumPy sorts.
    classes = np.frexp(lists.lengths)[1]
    for size in np.flatnonzero(np.bincount(classes)[2:]) + 2:
        rows = np.flatnonzero(classes == size)
        if len(rows) == 1:
            values[lists.offsets[rows[0]] : lists.offsets[rows[0] + 1]].sort()
            continue
        lengths, members = lists.lengths[rows], np.repeat(classes == size, lists.lengths)
        filled = np.arange(lengths.max()) < lengths[:, None]
        matrix = np.full(filled.shape, filler, values.dtype)
        matrix[filled] = values[members]
        matrix.sort()
        values[members] = matrix[filled]
    return from_numbers(values, elements.type)


def _at_ranks(lists: Lists, ranks: Integers) -> pa.Array:
    """Each row's elements at its row of `ranks`, which count from 0. They are arbitrary for an empty row."""
    elements = lists.elements
    selects = len(elements) >= _LEAST_SELECTED_VALUES and 0 < ranks.shape[1] <= _MOST_SELECTED_RANKS
    if selects and not pa.types.is_decimal(elements.type):
        from sparksql.functions.compiled.selection import values_at_ranks

        if (found := values_at_ranks(numbers(elements), lists.offsets, ranks)) is not None:
            return from_numbers(found.ravel(), elements.type)
    places = lists.offsets[:-1, None] + ranks
    return pick(sorted_within(lists), places.ravel(), np.repeat(lists.lengths > 0, ranks.shape[1]))


def _order_within(lists: Lists, values: pa.Array) -> pa.Array:
    rows = pa.RecordBatch.from_arrays([from_numpy(lists.rows), values], ["row", "value"])
    return pc.sort_indices(rows, [("row", "ascending"), ("value", "ascending")])


def _shaped(values: pa.Array, valid: Mask, data_type: t.DataType) -> pa.Array:
    """From each row's value for each fraction in turn."""
    if isinstance(data_type, t.ArrayType):
        return Lists(np.arange(len(valid) + 1) * (len(values) // len(valid)), values).array(valid & bool(len(values)))
    return only_where(values, valid)


class _Ranked:
    """Finds the value at a rank in each group, where a value takes up as many ranks as its frequency says."""

    def __init__(self, groups: pa.Array, descending: bool) -> None:
        self._lists = lists = Lists.of(groups)
        self._descending, self._ends, bounds = descending, None, lists.offsets
        if pa.types.is_struct(lists.elements.type):
            values, frequencies = lists.elements.flatten()
            weights = integers(frequencies) * is_valid(values)
            if (weights < 0).any():
                raise error("NEGATIVE_VALUES_IN_FREQUENCY_EXPRESSION", value=weights.min())
            order = numbers(_order_within(lists, values))
            totals = offsets_of(weights[order])
            self._ends, bounds = totals[1:], totals[lists.offsets]
            self._values = np.append(numbers(pick(values, order)), 0.0)  # the last is for groups with no value
        self._starts, self.counts = bounds[:-1, None], np.diff(bounds)[:, None]

    def at(self, ranks: Numbers) -> Numbers:
        """`ranks` has a row for each group, and counts from 0."""
        ranks = np.maximum(self.counts - 1 - ranks if self._descending else ranks, 0).astype(np.int64)
        if self._ends is None:
            return numbers(_at_ranks(self._lists, ranks)).astype(np.float64).reshape(ranks.shape)
        return self._values.take(np.searchsorted(self._ends, self._starts + ranks, side="right"), mode="clip")


def _has_frequencies(call: Call) -> bool:
    return any(isinstance(part, t.StructType) for part in t.parts_of(call.args[0].data_type))


@primitive("percentile", gives_null=True, fails=_has_frequencies)
def _percentiles(
    groups: pa.Array, *, fractions: tuple[float, ...], descending: bool, discrete: bool, data_type: t.DataType
) -> pa.Array:
    ranked = _Ranked(groups, descending)
    if discrete:
        found = ranked.at(np.maximum(np.ceil(ranked.counts * np.array(fractions)) - 1, 0))
    else:
        position = (ranked.counts - 1) * np.array(fractions)
        below, above = np.floor(position), np.ceil(position)
        neighbours = ranked.at(np.stack([below, above], axis=2).reshape(len(position), -1))
        lower, higher = neighbours[:, ::2], neighbours[:, 1::2]
        between = lower + (position - below) * (higher - lower)
        found = np.where((below == above) | (lower == higher), lower, between)
    form = arrow_type(data_type.elementType if isinstance(data_type, t.ArrayType) else data_type)
    return _shaped(from_numbers(found.ravel(), form), ranked.counts[:, 0] > 0, data_type)


def _fractions(function: str, percentage: Expression, site: CallSite) -> tuple[float, ...]:
    given = setting(function, "percentage", cast_to(percentage, _like(percentage, t.DOUBLE), site), site)
    fractions = tuple([fraction or 0.0 for fraction in given]) if isinstance(given, tuple) else (given,)
    for fraction in fractions:
        if not 0 <= fraction <= 1:
            raise out_of_range("percentage", "from 0 to 1", fraction, site)
    return fractions


def _like(percentage: Expression, data_type: t.DataType) -> t.DataType:
    return t.ArrayType(data_type, False) if isinstance(percentage.data_type, t.ArrayType) else data_type


def _exact(
    function: str,
    site: CallSite,
    value: Expression,
    percentage: Expression,
    frequency: Expression | None = None,
    descending: bool = False,
) -> Expression:
    if isinstance(value.data_type, t.DatetimeType):  # Spark would take it for a time of day
        problem = f"`{function}` does not take a {value.data_type.sql}, but `percentile_approx` does."
        raise error("UNSUPPORTED_TIME_TYPE", at=site.origin, problem=problem)
    fractions = _fractions(function, percentage, site)
    if isinstance(value.data_type, t.AnsiIntervalType):
        result: t.DataType = type(value.data_type)()
    elif isinstance(value.data_type, t.TimeType):
        result = value.data_type
    else:
        result, value = t.DOUBLE, cast_to(value, t.DOUBLE, site)
    weighs = frequency is not None and not (isinstance(frequency, Literal) and frequency.value == 1)
    groups = collected(site, row_of(site, value, frequency) if frequency and weighs else value)
    options = {"descending": descending, "discrete": function == "percentile_disc"}
    return _percentiles.call(site, [groups], _like(percentage, result), fractions=fractions, **options)


@rewrite(
    "percentile",
    args={"col": _MEASURED, "percentage": _FRACTIONS, "frequency": optional(INTEGRAL, Literal(1, t.LONG))},
    examples={"percentile(4, 0.5)": 4.0, "percentile(4, array(0, 1))": [4.0, 4.0]},
    is_aggregate=True,
)
def percentile(site: CallSite, value: Expression, percentage: Expression, frequency: Expression) -> Expression:
    """The value at a fraction of the way through the sorted values, between two of them if need be."""
    return _exact("percentile", site, value, percentage, frequency)


@rewrite("median", args={"col": _MEASURED}, examples={"median(4)": 4.0}, is_aggregate=True)
def median(site: CallSite, value: Expression) -> Expression:
    """The middle value, or the mean of the two in the middle."""
    return _exact("median", site, value, Literal(0.5, t.DOUBLE))


def only_key(function: str, site: CallSite) -> SortOrder:
    """The key of a function that takes its values from WITHIN GROUP."""
    if site.distinct:
        raise error("INVALID_WITHIN_GROUP_EXPRESSION.DISTINCT_UNSUPPORTED", at=site.origin, function=function)
    if not site.order:
        raise error("INVALID_WITHIN_GROUP_EXPRESSION.WITHIN_GROUP_MISSING", at=site.origin, function=function)
    if len(site.order) > 1:
        raise error("INVALID_WITHIN_GROUP_EXPRESSION.WRONG_NUM_ORDERINGS", at=site.origin, function=function, count=1)
    return site.order[0]


def _declare_within_group(name: str, doc: str) -> None:
    def build(site: CallSite, percentage: Expression) -> Expression:
        key = only_key(name, site)
        (value,) = Signature(name, {"col": _MEASURED}).bind([key.child], site)
        return _exact(name, site, value, percentage, descending=not key.ascending)

    build.__doc__ = doc
    examples = {f"{name}(0.5) WITHIN GROUP (ORDER BY 4)": 4.0}
    rewrite(name, args={"percentage": _FRACTIONS}, examples=examples, is_aggregate=True, takes_order=True)(build)


_declare_within_group("percentile_cont", "Like `percentile`, for the key of `WITHIN GROUP (ORDER BY key)`.")
_declare_within_group("percentile_disc", "The first key of `WITHIN GROUP (ORDER BY key)` that reaches the fraction.")


@primitive("percentile_approx", gives_null=True)
def _nearest_ranks(groups: pa.Array, *, fractions: tuple[float, ...], data_type: t.DataType) -> pa.Array:
    lists = Lists.of(groups)
    valid, ranks = lists.lengths > 0, np.ceil(lists.lengths[:, None] * np.array(fractions)).astype(np.int64)
    return _shaped(_at_ranks(lists, np.maximum(ranks - 1, 0)), valid, data_type)


@rewrite(
    "percentile_approx approx_percentile",
    args={"col": RANKABLE, "percentage": _FRACTIONS, "accuracy": optional(INTEGRAL, int_literal(10000))},
    examples={"percentile_approx(4, 0.5)": 4},
    is_aggregate=True,
)
def percentile_approx(site: CallSite, value: Expression, percentage: Expression, accuracy: Expression) -> Expression:
    """The least value that a fraction of the values do not exceed. It is exact, whatever the `accuracy`."""
    if not 0 < (asked := setting("percentile_approx", "accuracy", accuracy, site)) <= _MOST_ACCURACY:
        raise out_of_range("accuracy", f"from 1 to {_MOST_ACCURACY}", asked, site)
    fractions, result = _fractions("percentile_approx", percentage, site), _like(percentage, value.data_type)
    return _nearest_ranks.call(site, [collected(site, value)], result, fractions=fractions)
