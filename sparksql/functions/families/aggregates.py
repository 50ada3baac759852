"""Aggregate functions. Each is a primitive with an accumulator, or an expression over such primitives."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from sparksql.catalyst import expressions as e
from sparksql.catalyst import types as t
from sparksql.catalyst.coercion import cast_to
from sparksql.catalyst.expressions import Expression, Literal, Mode
from sparksql.catalyst.function import CallSite
from sparksql.errors import unsupported
from sparksql.functions.arguments import call_entry, constant
from sparksql.functions.entries import PRIMITIVES, Primitive, rewrite
from sparksql.functions.signature import ANY, INTEGRAL, ParameterLike, TypeClass, optional, repeated, require_order

COUNT, SUM, MIN, MAX, FIRST, LAST, COMOMENT, COLLECT_LIST = map(
    Primitive, ("count", "sum", "min", "max", "first", "last", "comoment", "collect_list")
)
_SUMMABLE = TypeClass(
    "a number or an interval", lambda found: isinstance(found, t.NumericType | t.AnsiIntervalType), (t.DOUBLE,)
)
_SUM_HEADROOM, _AVERAGE_DIGITS = 10, 4


def apply(site: CallSite, name: str, *args: Expression) -> Expression:
    """A scalar function of the results of aggregates."""
    return call_entry(name, CallSite(site.settings, site.origin), *args)


def unless(condition: Expression, value: Expression) -> Expression:
    return e.CaseWhen((condition,), (Literal(None, value.data_type),), value)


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
    found = value.data_type
    if isinstance(found, t.DecimalType):
        total: t.DataType = t.DecimalType(min(found.precision + _SUM_HEADROOM, t.MAX_PRECISION), found.scale)
    elif isinstance(found, t.AnsiIntervalType):
        total, mode = found, Mode.TRY if mode is Mode.TRY else Mode.ANSI
    else:
        total = t.DOUBLE if floating or isinstance(found, t.FLOATING_TYPES) else t.LONG
    return SUM.aggregate(site, [value], total, mode=mode)


@rewrite("sum", args={"col": _SUMMABLE}, examples={"sum(2)": 2}, is_aggregate=True)
def sum_(site: CallSite, value: Expression) -> Expression:
    """The sum of the values that are not NULL."""
    return _sum(site, value, site.mode)


@rewrite("try_sum", args={"col": _SUMMABLE}, examples={"try_sum(2)": 2}, is_aggregate=True)
def try_sum(site: CallSite, value: Expression) -> Expression:
    """Like `sum`, but NULL on overflow."""
    return _sum(site, value, Mode.TRY)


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


@rewrite("avg mean", args={"col": _SUMMABLE}, examples={"avg(3)": 3.0}, is_aggregate=True)
def average(site: CallSite, value: Expression) -> Expression:
    """The mean of the values that are not NULL."""
    return _average(site, value, site.mode)


@rewrite("try_avg", args={"col": _SUMMABLE}, examples={"try_avg(3)": 3.0}, is_aggregate=True)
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


@rewrite("min_by", args={"col": ANY, "ord": ANY}, examples={"min_by('a', 2)": "a"}, is_aggregate=True)
def min_by(site: CallSite, value: Expression, rank: Expression) -> Expression:
    """The value in the row where `ord` is least."""
    return _extreme(MIN, site, [value, rank])


@rewrite("max_by", args={"col": ANY, "ord": ANY}, examples={"max_by('a', 2)": "a"}, is_aggregate=True)
def max_by(site: CallSite, value: Expression, rank: Expression) -> Expression:
    """The value in the row where `ord` is greatest."""
    return _extreme(MAX, site, [value, rank])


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
    ignores = bool(site.ignore_nulls or asked)
    return which.aggregate(site, [value], value.data_type, ignore_nulls=ignores)


def _declare_edge(name: str, which: Primitive) -> None:
    def build(site: CallSite, value: Expression, ignore_nulls: Expression | None = None) -> Expression:
        return _edge(which, site, value, ignore_nulls)

    build.__doc__ = f"The {which.name} value to arrive, which may be NULL unless `ignorenulls` is true."
    args: dict[str, ParameterLike] = {"col": ANY, "ignorenulls": optional(t.BOOLEAN)}
    rewrite(name, args=args, examples={f"{name}(7)": 7}, display=lambda a: f"{name}({a[0]})", is_aggregate=True)(build)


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
)
def collect_list(site: CallSite, value: Expression) -> Expression:
    """The values that are not NULL, as an array."""
    if site.ignore_nulls is False:
        raise unsupported("RESPECT NULLS in collect_list and collect_set", site.origin)
    return COLLECT_LIST.aggregate(site, [value], t.ArrayType(value.data_type, False))


@rewrite("collect_set", args={"col": ANY}, examples={"collect_set(1)": [1]}, is_aggregate=True)
def collect_set(site: CallSite, value: Expression) -> Expression:
    """The distinct values that are not NULL, as an array in no particular order."""
    require_order("collect_set", value.data_type, site)
    return collect_list(replace(site, distinct=True), value)
