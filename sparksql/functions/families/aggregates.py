"""Aggregate functions. Each is a primitive with an accumulator, or an expression over such primitives."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import expressions as e
from sparksql.catalyst import types as t
from sparksql.catalyst.coercion import cast_to
from sparksql.catalyst.expressions import Expression, Literal, Mode
from sparksql.catalyst.function import CallSite
from sparksql.columnar.arrays import from_numpy
from sparksql.errors import PySparkException, error
from sparksql.functions.arguments import call_entry, constant
from sparksql.functions.entries import PRIMITIVES, Primitive, primitive, rewrite
from sparksql.functions.families.collections.lists import Lists
from sparksql.functions.families.extraction import resolve_extract
from sparksql.functions.ordering import rank_of
from sparksql.functions.signature import (
    ANY,
    ARRAY,
    INTEGRAL,
    ParameterLike,
    TypeClass,
    optional,
    repeated,
    require_order,
)

COUNT, SUM, PRODUCT, MIN, MAX, FIRST, LAST, COMOMENT, MOMENT, COLLECT_LIST = map(
    Primitive, ("count", "sum", "product", "min", "max", "first", "last", "comoment", "moment", "collect_list")
)
SUMMABLE = TypeClass(
    "a number or an interval",
    lambda found: isinstance(found, t.NumericType | t.AnsiIntervalType | t.TimestampType),
    (t.DOUBLE,),
)
_SUM_HEADROOM, _AVERAGE_DIGITS = 10, 4
_MOST_RANKED = 100_000


def apply(site: CallSite, name: str, *args: Expression) -> Expression:
    """A scalar function of the results of aggregates."""
    return call_entry(name, CallSite(site.settings, site.origin), *args)


def unless(condition: Expression, value: Expression) -> Expression:
    return e.CaseWhen((condition,), (Literal(None, value.data_type),), value)


def out_of_range(name: str, allowed: str, value: object, site: CallSite) -> PySparkException:
    shown = "NULL" if value is None else value
    return error("DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE", at=site.origin, name=name, range=allowed, value=shown)


def setting(function: str, parameter: str, arg: Expression, site: CallSite) -> Any:
    """The value of an argument that must be a constant other than NULL."""
    if (value := constant(function, parameter, arg, site)) is None:
        raise error("DATATYPE_MISMATCH.UNEXPECTED_NULL", at=site.origin, what=f"`{parameter}` of `{function}`")
    return value


def only_rows(site: CallSite, condition: Expression) -> CallSite:
    return replace(site, filter=e.all_of([*e.conjuncts(site.filter), condition]))


def collected(site: CallSite, value: Expression) -> Expression:
    """A group's values that are not NULL, for a kernel that needs them all."""
    return COLLECT_LIST.aggregate(site, [value], t.ArrayType(value.data_type, False))


def row_of(site: CallSite, *values: Expression) -> Expression:
    named = [(Literal(f"col{place}", t.STRING), value) for place, value in enumerate(values, 1)]
    return apply(site, "named_struct", *[part for pair in named for part in pair])


@primitive("in_order", gives_null=lambda call: ("most", None) not in call.options)
def _in_order(groups: pa.Array, *, most: int | None) -> pa.Array:
    lists = Lists.of(groups)
    values, ranks = lists.elements.flatten()
    rows = pa.RecordBatch.from_arrays([from_numpy(lists.rows), ranks], ["row", "rank"])
    ordered = Lists(lists.offsets, values.take(pc.sort_indices(rows, [("row", "ascending"), ("rank", "ascending")])))
    if most is None:
        return ordered.array()
    return ordered.sliced(np.zeros_like(lists.lengths), np.minimum(lists.lengths, most)).array(lists.lengths > 0)


def collected_in_order(
    site: CallSite, value: Expression, orders: Sequence[e.SortOrder], most: int | None = None
) -> Expression:
    """A group's values, NULLs too. With `most` it gives only the first ones, or NULL if there are none."""
    pairs = collected(site, row_of(site, value, rank_of(orders)))
    return _in_order.call(site, [pairs], t.ArrayType(value.data_type), most=most)


@rewrite("count", args={"col": repeated(ANY)}, examples={"count(1)": 1, "count(1, NULL)": 0}, is_aggregate=True)
def count(site: CallSite, *values: Expression) -> Expression:
    """The number of rows in which no argument is NULL."""
    tested = values if site.distinct else [v for v in values if not isinstance(v, Literal) or v.value is None]
    return COUNT.aggregate(site, tested, t.LONG)


@rewrite("count_if", args={"col": t.BOOLEAN}, examples={"count_if(1 > 2)": 0}, is_aggregate=True)
def count_if(site: CallSite, condition: Expression) -> Expression:
    """The number of rows for which the condition is true."""
    return count(site, e.CaseWhen((condition,), (e.TRUE,), Literal(None, t.BOOLEAN)))


def _sum(site: CallSite, value: Expression, mode: Mode, floating: bool = False) -> Expression:
    value = cast_to(value, t.DOUBLE, site) if value.data_type == t.TIMESTAMP else value
    found = value.data_type
    if isinstance(found, t.DecimalType):
        total: t.DataType = t.DecimalType(min(found.precision + _SUM_HEADROOM, t.MAX_PRECISION), found.scale)
    elif isinstance(found, t.AnsiIntervalType):
        total, mode = found, Mode.TRY if mode is Mode.TRY else Mode.ANSI
    else:
        total = t.DOUBLE if floating or isinstance(found, t.FLOATING_TYPES) else t.LONG
    return SUM.aggregate(site, [value], total, mode=mode)


@rewrite("sum", args={"col": SUMMABLE}, examples={"sum(2)": 2}, is_aggregate=True)
def sum_(site: CallSite, value: Expression) -> Expression:
    """The sum of the values that are not NULL."""
    return _sum(site, value, site.mode)


@rewrite("try_sum", args={"col": SUMMABLE}, examples={"try_sum(2)": 2}, is_aggregate=True)
def try_sum(site: CallSite, value: Expression) -> Expression:
    """Like `sum`, but NULL on overflow."""
    return _sum(site, value, Mode.TRY)


@rewrite("product", args={"col": t.DOUBLE}, examples={"product(2)": 2.0}, is_aggregate=True)
def product(site: CallSite, value: Expression) -> Expression:
    """The product of the values that are not NULL."""
    return PRODUCT.aggregate(site, [value], t.DOUBLE)


def _average(site: CallSite, value: Expression, mode: Mode) -> Expression:
    found, total, rows = value.data_type, _sum(site, value, mode, floating=True), count(site, value)
    if isinstance(found, t.DecimalType):
        result = t.DecimalType(*(min(n + _AVERAGE_DIGITS, t.MAX_PRECISION) for n in (found.precision, found.scale)))
        # Without values the sum is NULL, so the count of zero divides nothing.
        return PRIMITIVES["decimal_divide"].call(
            site, [total, cast_to(rows, t.DecimalType(20, 0), site)], result, mode=mode
        )
    if isinstance(found, t.AnsiIntervalType):
        return unless(e.IsNull(total), apply(site, "/", total, rows))
    return PRIMITIVES["divide"].call(site, [total, cast_to(rows, t.DOUBLE, site)], t.DOUBLE, mode=Mode.TRY)


@rewrite("avg mean", args={"col": SUMMABLE}, examples={"avg(3)": 3.0}, is_aggregate=True)
def average(site: CallSite, value: Expression) -> Expression:
    """The mean of the values that are not NULL."""
    return _average(site, value, site.mode)


@rewrite("try_avg", args={"col": SUMMABLE}, examples={"try_avg(3)": 3.0}, is_aggregate=True)
def try_average(site: CallSite, value: Expression) -> Expression:
    """Like `avg`, but NULL on overflow."""
    return _average(site, value, Mode.TRY)


def _extreme(which: Primitive, site: CallSite, args: Sequence[Expression]) -> Expression:
    require_order(which.name, args[-1].data_type, site)
    return which.aggregate(replace(site, distinct=False), args, args[0].data_type)


@rewrite("min", args={"col": ANY}, examples={"min('a')": "a"}, is_aggregate=True)
def minimum(site: CallSite, value: Expression) -> Expression:
    """The least value."""
    return _extreme(MIN, site, [value])


@rewrite("max", args={"col": ANY}, examples={"max('a')": "a"}, is_aggregate=True)
def maximum(site: CallSite, value: Expression) -> Expression:
    """The greatest value."""
    return _extreme(MAX, site, [value])


def _extremes_by(
    which: Primitive, site: CallSite, value: Expression, rank: Expression, k: Expression | None
) -> Expression:
    if k is None:
        return _extreme(which, site, [value, rank])
    name = f"{which.name}_by"
    require_order(name, rank.data_type, site)
    most = constant(name, "k", k, site)
    if most is None or not 1 <= most <= _MOST_RANKED:
        raise out_of_range("k", f"from 1 to {_MOST_RANKED}", most, site)
    return collected_in_order(only_rows(site, e.is_not_null(rank)), value, [e.SortOrder(rank, which is MIN)], most)


_RANKED: dict[str, ParameterLike] = {"col": ANY, "ord": ANY, "k": optional(t.INT)}


@rewrite("min_by", args=_RANKED, examples={"min_by('a', 2)": "a", "min_by('a', 2, 3)": ["a"]}, is_aggregate=True)
def min_by(site: CallSite, value: Expression, rank: Expression, k: Expression | None = None) -> Expression:
    """The value in the row where `ord` is least, or an array of those in the `k` such rows."""
    return _extremes_by(MIN, site, value, rank, k)


@rewrite("max_by", args=_RANKED, examples={"max_by('a', 2)": "a", "max_by('a', 2, 3)": ["a"]}, is_aggregate=True)
def max_by(site: CallSite, value: Expression, rank: Expression, k: Expression | None = None) -> Expression:
    """The value in the row where `ord` is greatest, or an array of those in the `k` such rows."""
    return _extremes_by(MAX, site, value, rank, k)


@rewrite("bool_and every", args={"col": t.BOOLEAN}, examples={"bool_and(true)": True}, is_aggregate=True)
def bool_and(site: CallSite, value: Expression) -> Expression:
    """Whether all values that are not NULL are true."""
    return _extreme(MIN, site, [value])


@rewrite("bool_or any some", args={"col": t.BOOLEAN}, examples={"bool_or(false)": False}, is_aggregate=True)
def bool_or(site: CallSite, value: Expression) -> Expression:
    """Whether any value is true."""
    return _extreme(MAX, site, [value])


def _edge(which: Primitive, site: CallSite, value: Expression, ignore_nulls: Expression | None) -> Expression:
    asked = ignore_nulls is not None and constant(which.name, "ignoreNulls", ignore_nulls, site)
    if asked is None:
        raise error("DATATYPE_MISMATCH.UNEXPECTED_NULL", at=site.origin, what="ignoreNulls")
    ignores = bool(site.ignore_nulls or asked)
    return which.aggregate(site, [value], value.data_type, ignore_nulls=ignores)


def _declare_edge(name: str, which: Primitive) -> None:
    def build(site: CallSite, value: Expression, ignore_nulls: Expression | None = None) -> Expression:
        return _edge(which, site, value, ignore_nulls)

    build.__doc__ = f"The {which.name} value to arrive, which may be NULL unless `ignorenulls` is true."
    args: dict[str, ParameterLike] = {"col": ANY, "ignorenulls": optional(t.BOOLEAN)}
    examples = {f"{name}(7)": 7}
    rewrite(
        name, args=args, examples=examples, display=lambda a: f"{name}({a[0]})", is_aggregate=True, treats_nulls=True
    )(build)


for _name in ("first", "first_value", "any_value", "last", "last_value"):
    _declare_edge(_name, LAST if _name.startswith("last") else FIRST)


def _declare_bitwise(operation: str) -> None:
    bitwise = Primitive(f"bit_{operation}")

    def build(site: CallSite, value: Expression) -> Expression:
        return bitwise.aggregate(site, [value], value.data_type)

    build.__doc__ = f"The bitwise {operation.upper()} of the values that are not NULL."
    rewrite(bitwise.name, args={"col": INTEGRAL}, examples={f"{bitwise.name}(6)": 6}, is_aggregate=True)(build)


for _name in ("and", "or", "xor"):
    _declare_bitwise(_name)


@rewrite(
    "collect_list array_agg",
    args={"col": ANY},
    examples={"collect_list(1)": [1]},
    display="collect_list",
    is_aggregate=True,
    treats_nulls=True,
)
def collect_list(site: CallSite, value: Expression) -> Expression:
    """The values as an array. NULLs are left out, except with RESPECT NULLS."""
    if site.ignore_nulls is False:
        return resolve_extract(collected(site, row_of(site, value)), Literal("col1", t.STRING), site)
    return collected(site, value)


def _require_no_map(function: str, value: Expression, site: CallSite) -> None:
    if t.holds(value.data_type, t.MapType):
        raise error(
            "DATATYPE_MISMATCH.UNSUPPORTED_INPUT_TYPE", at=site.origin, function=function, type=value.data_type.sql
        )


@rewrite("collect_set", args={"col": ANY}, examples={"collect_set(1)": [1]}, is_aggregate=True, treats_nulls=True)
def collect_set(site: CallSite, value: Expression) -> Expression:
    """The distinct values that are not NULL, as an array in no particular order."""
    _require_no_map("collect_set", value, site)
    return collect_list(replace(site, distinct=True), value)


@rewrite(
    "collect_union",
    args={"col": ARRAY._replace(for_null=None)},
    examples={"collect_union(array(1, NULL, 1))": [1]},
    is_aggregate=True,
    treats_nulls=True,
)
def collect_union(site: CallSite, arrays: Expression) -> Expression:
    """The distinct elements of all the arrays, in no particular order."""
    _require_no_map("collect_union", arrays, site)
    union = apply(site, "array_distinct", apply(site, "flatten", collected(replace(site, distinct=True), arrays)))
    return union if site.ignore_nulls is False else apply(site, "array_compact", union)
