"""Comparisons, logic and tests for NULL and NaN."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import expressions as e
from sparksql.catalyst import types as t
from sparksql.catalyst.coercion import cast_to, comparison_type, same_structure
from sparksql.catalyst.expressions import ComparisonOperator, Expression
from sparksql.catalyst.function import CallSite
from sparksql.columnar.values import to_scalar
from sparksql.functions.entries import rewrite, scalar
from sparksql.functions.families.arithmetic.operators import OPERANDS, infix
from sparksql.functions.signature import ANY, ParameterLike, either, mismatched_operands, repeated, require_order, unify

FLOATING = either(t.DOUBLE, t.FLOAT)
INEQUALITIES = ("<", "<=", ">", ">=")


def _whole_bound(operator: str, bound: Decimal, bound_is_left: bool) -> int | None:
    """An integer is above 2.5 if it is above 2, and below 2.5 if it is below 3."""
    whole = math.floor(bound) if (operator in (">", "<=")) != bound_is_left else math.ceil(bound)
    return whole if operator in INEQUALITIES and whole.bit_length() < t.LONG.bits else None


def _is_decimal_bound(bound: t.DataType, value: t.DataType) -> bool:
    return isinstance(bound, t.DecimalType) and isinstance(value, t.IntegralType)


def bounded_titles(operator: str, titles: Sequence[str], types: Sequence[t.DataType]) -> list[str]:
    """In a column's name, a decimal literal that bounds an integer stands as the whole number that it comes to."""
    shown = list(titles)
    for place, title in enumerate(titles):
        if _is_decimal_bound(types[place], types[1 - place]) and re.fullmatch(r"-?\d+\.\d+", title):
            whole = _whole_bound(operator, Decimal(title), bound_is_left=place == 0)
            shown[place] = title if whole is None else str(whole)
    return shown


def comparison(operator: ComparisonOperator, left: Expression, right: Expression, site: CallSite) -> Expression:
    sides = [left, right]
    for place, side in enumerate(sides):
        if isinstance(side, e.Literal) and side.value and _is_decimal_bound(side.data_type, sides[1 - place].data_type):
            whole = _whole_bound(operator, side.value, bound_is_left=place == 0)
            sides[place] = side if whole is None else e.Literal(whole, t.LONG)
    left, right = sides
    one, other = left.data_type, right.data_type
    common = comparison_type(left, right, site.ansi)
    if common is None and not site.ansi and operator in ("=", "<=>") and t.BOOLEAN in (one, other):
        common = next((side for side in (one, other) if isinstance(side, t.NumericType)), None)
    if common is None:
        raise mismatched_operands(operator, one, other, site)
    require_order(operator, common, site)
    return e.Comparison(operator, cast_to(left, common, site), cast_to(right, common, site), origin=site.origin)


def _declare_comparison(names: str, operator: ComparisonOperator, doc: str, examples: dict[str, object]) -> None:
    def build(site: CallSite, left: Expression, right: Expression) -> Expression:
        return comparison(operator, left, right, site)

    build.__doc__ = doc
    rewrite(names, args=OPERANDS, display=None if names.isidentifier() else infix(operator), examples=examples)(build)


_NULL_SAFE = "Whether the values are equal or both NULL. It is never NULL."
_declare_comparison(
    "= ==", "=", "Whether the values are equal. NaN equals itself.", {"1 = 1.0": True, "1 = NULL": None}
)
_declare_comparison("<=>", "<=>", _NULL_SAFE, {"NULL <=> NULL": True, "1 <=> NULL": False})
_declare_comparison("equal_null", "<=>", _NULL_SAFE, {"equal_null(NULL, NULL)": True})
_declare_comparison("<", "<", "Whether `left` is smaller. NaN is the largest number.", {"'a' < 'b'": True})
_declare_comparison("<=", "<=", "Whether `left` is smaller or equal.", {"2 <= 2": True})
_declare_comparison(">", ">", "Whether `left` is larger. NaN is the largest number.", {"double('NaN') > 1E308": True})
_declare_comparison(">=", ">=", "Whether `left` is larger or equal.", {"1 >= 2": False})


@rewrite("!= <>", args=OPERANDS, display=lambda args: f"(NOT ({args[0]} = {args[1]}))", examples={"1 != 2": True})
def not_equal(site: CallSite, left: Expression, right: Expression) -> Expression:
    """Whether the values differ."""
    return e.Not(comparison("=", left, right, site), origin=site.origin)


@rewrite("between", args={"col": ANY, "lower": ANY, "upper": ANY}, examples={"3 BETWEEN 1 AND 3": True})
def between(site: CallSite, col: Expression, lower: Expression, upper: Expression) -> Expression:
    """Whether the value lies between the bounds or equals one."""
    return e.And((comparison(">=", col, lower, site), comparison("<=", col, upper, site)), origin=site.origin)


@rewrite(
    "in",
    args={"col": ANY, "candidates": repeated(ANY, required=False)},
    display=lambda args: f"({args[0]} IN ({', '.join(args[1:])}))",
    examples={"2 IN (1, 2)": True, "3 IN (1, NULL)": None},
)
def is_in(site: CallSite, col: Expression, *candidates: Expression) -> Expression:
    """Whether the value equals a candidate. If none does, a NULL among them makes the result NULL."""
    if isinstance(col.data_type, t.NESTED_TYPES) and all(
        same_structure(c.data_type, col.data_type) for c in candidates
    ):
        value, *others = (cast_to(arg, col.data_type, site) for arg in (col, *candidates))
    else:
        value, *others = unify("in", [col, *candidates], site)
    require_order("in", value.data_type, site)
    return e.In(value, tuple(others), origin=site.origin) if others else e.FALSE


def _booleans(operator: str, terms: tuple[Expression, ...], site: CallSite) -> tuple[Expression, ...]:
    has_boolean = any(term.data_type == t.BOOLEAN for term in terms[:2])
    for place, term in enumerate(terms):
        found = term.data_type
        if found not in (t.BOOLEAN, t.NULL) and not (found == t.STRING and site.ansi and has_boolean):
            beside = terms[1 - place].data_type if place < 2 else t.BOOLEAN
            raise mismatched_operands(operator, found, found if beside == t.NULL else beside, site)
    return tuple(cast_to(term, t.BOOLEAN, site) for term in terms)


_TERMS: dict[str, ParameterLike] = {"left": ANY, "right": repeated(ANY)}


@rewrite("and", args=_TERMS, display=infix("AND"), examples={"true AND NULL": None, "false AND NULL": False})
def both(site: CallSite, *terms: Expression) -> Expression:
    """False if any term is false, or else NULL if any is NULL."""
    return e.And(_booleans("AND", terms, site), origin=site.origin)


@rewrite("or", args=_TERMS, display=infix("OR"), examples={"true OR NULL": True, "false OR NULL": None})
def one_of(site: CallSite, *terms: Expression) -> Expression:
    """True if any term is true, or else NULL if any is NULL."""
    return e.Or(_booleans("OR", terms, site), origin=site.origin)


@rewrite("not !", args={"col": t.BOOLEAN}, display=lambda args: f"(NOT {args[0]})", examples={"NOT true": False})
def opposite(site: CallSite, col: Expression) -> Expression:
    """True for false, and false for true."""
    return e.Not(col, origin=site.origin)


@rewrite("isnull", args={"col": ANY}, display=lambda args: f"({args[0]} IS NULL)", examples={"isnull(NULL)": True})
def isnull(site: CallSite, col: Expression) -> Expression:
    """Whether the value is NULL."""
    return e.IsNull(col, origin=site.origin)


@rewrite(
    "isnotnull", args={"col": ANY}, display=lambda args: f"({args[0]} IS NOT NULL)", examples={"isnotnull(0)": True}
)
def isnotnull(site: CallSite, col: Expression) -> Expression:
    """Whether the value is not NULL."""
    return e.Not(e.IsNull(col), origin=site.origin)


@scalar(
    "isnan",
    args={"col": FLOATING},
    returns=t.BOOLEAN,
    strict=False,
    examples={"isnan(double('NaN'))": True, "isnan(NULL)": False},
)
def isnan(col: pa.Array) -> pa.Array:
    """Whether the value is NaN. NULL is not."""
    return pc.coalesce(pc.is_nan(col), to_scalar(e.FALSE))
