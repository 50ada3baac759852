"""The most frequent values."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Expression, int_literal
from sparksql.catalyst.function import CallSite
from sparksql.columnar.arrays import arrow_type, from_numpy
from sparksql.columnar.ordering import comparable
from sparksql.columnar.types import with_elements, with_fields
from sparksql.columnar.values import from_fields, numbers, scalar_of
from sparksql.errors import error
from sparksql.functions.arguments import constant
from sparksql.functions.collations.keys import keys_of
from sparksql.functions.entries import primitive, rewrite
from sparksql.functions.families.aggregates import collected, row_of, setting
from sparksql.functions.families.collections.lists import Lists
from sparksql.functions.families.summaries.percentiles import only_key
from sparksql.functions.signature import ANY, TypeClass, optional
from sparksql.functions.vectors import Integers, offsets_of, pick

_MOST_TRACKED = 1_000_000
_COUNTABLE = TypeClass(
    "a boolean, a number, a date, a timestamp or a string",
    lambda found: isinstance(found, t.BooleanType | t.NumericType | t.DatetimeType | t.StringType),
)


def _by_frequency(lists: Lists, keys: pa.Array, ascending: bool) -> tuple[Lists, Integers]:
    """Each row's distinct values and their counts, the most frequent first. Ties are in the order of the keys."""
    coded = keys.dictionary_encode(null_encoding="encode")
    codes, size = numbers(coded.indices), len(coded.dictionary)
    by_rank = numbers(pc.array_sort_indices(coded.dictionary, order="ascending" if ascending else "descending"))
    ranks, places = np.empty((2, size), np.int64)
    ranks[by_rank] = np.arange(size)
    places[ranks[codes]] = np.arange(len(codes))
    pairs, counts = np.unique(lists.rows * size + ranks[codes], return_counts=True)
    rows, found = np.divmod(pairs, max(size, 1))
    order = np.argsort(rows * (len(codes) + 1) - counts, kind="stable")
    offsets = offsets_of(np.bincount(rows, minlength=len(lists.lengths)))
    return Lists(offsets, pick(lists.elements, places[found[order]])), counts[order]


def _without_negative_zeros(values: pa.Array, data_type: t.DataType) -> pa.Array:
    if not t.holds(data_type, t.FractionalType):
        return values
    if isinstance(data_type, t.StructType):
        fields = [_without_negative_zeros(part, field.dataType) for field, part in zip(data_type, values.flatten())]
        return with_fields(values, fields, data_type)
    if isinstance(data_type, t.ArrayType):
        return with_elements(values, data_type, partial(_without_negative_zeros, data_type=data_type.elementType))
    return pc.add(values, scalar_of(0.0, data_type)) if isinstance(data_type, t.FLOATING_TYPES) else values


@primitive("mode", gives_null=True)
def _most_frequent(groups: pa.Array, *, ascending: bool, data_type: t.DataType) -> pa.Array:
    lists = Lists.of(groups)
    values, _ = _by_frequency(lists, comparable(keys_of(lists.elements, data_type), data_type), ascending)
    return _without_negative_zeros(pick(values.elements, values.offsets[:-1], values.lengths > 0), data_type)


def _check_flag(flag: Expression, site: CallSite) -> None:
    if not flag.foldable:
        raise error("NON_FOLDABLE_ARGUMENT", at=site.origin, function="mode", parameter="deterministic", type="BOOLEAN")
    value = setting("mode", "deterministic", flag, site)
    if flag.data_type != t.BOOLEAN:
        raise error(
            "UNEXPECTED_INPUT_TYPE",
            at=site.origin,
            function="mode",
            position=2,
            expected="a boolean",
            value=repr(value),
        )


def _mode_title(args: Sequence[str]) -> str:
    if args[1:] == ["true"]:
        return f"mode() WITHIN GROUP (ORDER BY {args[0]} DESC)"
    return f"mode({''.join(args[:1])})"


@rewrite(
    "mode",
    args={"col": optional(ANY), "deterministic": optional(ANY)},
    examples={"mode('a')": "a", "mode() WITHIN GROUP (ORDER BY 'a' DESC)": "a"},
    display=_mode_title,
    is_aggregate=True,
    takes_order=True,
)
def mode(site: CallSite, value: Expression | None = None, deterministic: Expression | None = None) -> Expression:
    """The most frequent value. Of several it is the least, or the first in the order of WITHIN GROUP."""
    ascending = True
    if value is None:
        key = only_key("mode", site)
        value, ascending = key.child, key.ascending
    elif site.order:
        raise error("INVALID_WITHIN_GROUP_EXPRESSION.WRONG_NUM_ORDERINGS", at=site.origin, function="mode", count=0)
    elif site.distinct:
        raise error("INVALID_WITHIN_GROUP_EXPRESSION.DISTINCT_UNSUPPORTED", at=site.origin, function="mode")
    elif deterministic is not None:
        _check_flag(deterministic, site)
    return _most_frequent.call(site, [collected(site, value)], value.data_type, ascending=ascending)


@primitive("top_k")
def _top_values(groups: pa.Array, *, most: int, value_type: t.DataType, data_type: t.ArrayType) -> pa.Array:
    lists = Lists.of(groups)
    items = lists.elements.field(0)
    keys = keys_of(items, value_type)
    keys = keys if isinstance(value_type, t.FLOATING_TYPES) else comparable(keys, value_type)  # -0.0 is not 0.0 here
    values, counts = _by_frequency(Lists(lists.offsets, items), keys, ascending=True)
    pairs = from_fields([values.elements, from_numpy(counts)], None, arrow_type(data_type.elementType))
    return Lists(values.offsets, pairs).sliced(np.zeros_like(values.lengths), np.minimum(values.lengths, most)).array()


@rewrite(
    "approx_top_k",
    args={
        "col": _COUNTABLE,
        "k": optional(t.INT, int_literal(5)),
        "maxItemsTracked": optional(t.INT, int_literal(10000)),
    },
    examples={"approx_top_k('a').item": ["a"]},
    is_aggregate=True,
)
def approx_top_k(site: CallSite, value: Expression, k: Expression, tracked: Expression) -> Expression:
    """The `k` most frequent values, NULL included, as structs of `item` and `count`. The counts are exact."""
    limits = {name: constant("approx_top_k", name, arg, site) for name, arg in (("k", k), ("maxItemsTracked", tracked))}
    for name, limit in limits.items():
        if limit is None or (limit < 1 and name == "k"):
            raise error("APPROX_TOP_K_NULL_ARG" if limit is None else "APPROX_TOP_K_NON_POSITIVE_ARG", name=name)
    if limits["maxItemsTracked"] > _MOST_TRACKED:
        raise error("APPROX_TOP_K_MAX_ITEMS_TRACKED_EXCEEDS_LIMIT", limit=_MOST_TRACKED)
    if limits["maxItemsTracked"] < limits["k"]:
        raise error("APPROX_TOP_K_MAX_ITEMS_TRACKED_LESS_THAN_K")
    pair = t.StructType([t.StructField("item", value.data_type), t.StructField("count", t.LONG, False)])
    groups = collected(site, row_of(site, value))
    return _top_values.call(site, [groups], t.ArrayType(pair, False), most=limits["k"], value_type=value.data_type)
