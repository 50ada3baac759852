"""Functions that choose among their arguments."""

from __future__ import annotations

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.catalyst.coercion import cast_to
from sparksql.catalyst.expressions import (
    Call,
    CaseWhen,
    Coalesce,
    ComparisonOperator,
    Expression,
    Literal,
    int_literal,
    is_not_null,
)
from sparksql.catalyst.function import CallSite
from sparksql.functions.comparisons import compare
from sparksql.functions.entries import Primitive, rewrite
from sparksql.functions.families.predicates import FLOATING, comparison, isnan
from sparksql.functions.signature import ANY, repeated, require_order, unexpected_type, unify

_PAIR = {"col1": ANY, "col2": ANY}


def _case(name: str, conditions: Sequence[Expression], results: Sequence[Expression], site: CallSite) -> Expression:
    """The last result is the ELSE."""
    for place, condition in enumerate(conditions):
        if condition.data_type != t.BOOLEAN:
            raise unexpected_type(name, 2 * place, condition, t.BOOLEAN.sql, site)
    *unified, otherwise = unify(name, results, site)
    return CaseWhen(tuple(conditions), tuple(unified), otherwise, origin=site.origin)


def _case_title(args: Sequence[str]) -> str:
    branches = "".join(f" WHEN {condition} THEN {result}" for condition, result in zip(args[::2], args[1::2]))
    return f"CASE{branches}{f' ELSE {args[-1]}' if len(args) % 2 else ''} END"


@rewrite(
    "when",
    args={"condition": ANY, "value": repeated(ANY)},
    display=_case_title,
    examples={"CASE WHEN 1 > 2 THEN 'a' WHEN 2 > 1 THEN 'b' END": "b", "CASE WHEN false THEN 1 END": None},
)
def when(site: CallSite, *args: Expression) -> Expression:
    """The value after the first true condition, or else the ELSE value or NULL."""
    otherwise = args[-1] if len(args) % 2 else Literal(None, t.NULL)
    return _case("CASE", args[: len(args) - 1 : 2], [*args[1::2], otherwise], site)


@rewrite(
    "if",
    args={"condition": ANY, "then": ANY, "otherwise": ANY},
    display=lambda args: f"(IF({', '.join(args)}))",
    examples={"if(1 < 2, 'yes', 'no')": "yes", "if(NULL, 1, 2)": 2},
)
def if_else(site: CallSite, condition: Expression, then: Expression, otherwise: Expression) -> Expression:
    """`then` if the condition is true, and `otherwise` if it is false or NULL."""
    typed = cast_to(condition, t.BOOLEAN, site) if condition.data_type == t.NULL else condition
    return _case("if", [typed], [then, otherwise], site)


@rewrite("coalesce", args={"cols": repeated(ANY)}, examples={"coalesce(NULL, 2, 3)": 2})
@rewrite("nvl ifnull", args=_PAIR, examples={"nvl(NULL, 2)": 2, "ifnull(1, 2)": 1})
def coalesce(site: CallSite, *cols: Expression) -> Expression:
    """The first argument that is not NULL."""
    return Coalesce(tuple(unify("coalesce", cols, site)), origin=site.origin)


@rewrite("zeroifnull", args={"col": ANY}, examples={"zeroifnull(NULL)": 0})
def zeroifnull(site: CallSite, col: Expression) -> Expression:
    """The value, or 0 in place of NULL."""
    return coalesce(site, col, int_literal(0))


@rewrite("nvl2", args={**_PAIR, "col3": ANY}, examples={"nvl2(NULL, 'some', 'none')": "none"})
def nvl2(site: CallSite, col1: Expression, col2: Expression, col3: Expression) -> Expression:
    """`col2` if `col1` is not NULL, or else `col3`."""
    return _case("nvl2", [is_not_null(col1)], [col2, col3], site)


@rewrite("nullif", args=_PAIR, examples={"nullif(4, 4)": None, "nullif(4, 5)": 4})
def nullif(site: CallSite, col1: Expression, col2: Expression) -> Expression:
    """`col1`, or NULL if it equals `col2`."""
    return CaseWhen((comparison("=", col1, col2, site),), (Literal(None, col1.data_type),), col1, origin=site.origin)


@rewrite("nullifzero", args={"col": ANY}, examples={"nullifzero(0)": None})
def nullifzero(site: CallSite, col: Expression) -> Expression:
    """The value, or NULL in place of 0."""
    return nullif(site, col, int_literal(0))


@rewrite("nanvl", args=dict.fromkeys(_PAIR, FLOATING), examples={"nanvl(double('NaN'), 1)": 1.0})
def nanvl(site: CallSite, col1: Expression, col2: Expression) -> Expression:
    """`col1`, or `col2` in place of NaN."""
    if isinstance(col2, Literal) and col2.value is None:
        col2 = Literal(None, col1.data_type)
    return _case("nanvl", [isnan.call(site, [col1], t.BOOLEAN)], [col2, col1], site)


def _declare_extreme(name: str, beats: ComparisonOperator, doc: str, examples: dict[str, object]) -> None:
    def kernel(*cols: pa.Array, data_type: t.DataType) -> pa.Array:
        best = cols[0]
        for col in cols[1:]:
            best = pc.if_else(pc.coalesce(compare(beats, col, best, data_type), pc.is_null(best)), col, best)
        return best

    def build(site: CallSite, *cols: Expression) -> Expression:
        unified = unify(name, cols, site, promote_strings=False)
        require_order(name, unified[0].data_type, site)
        return extreme.call(site, unified, unified[0].data_type)

    def all_nullable(call: Call) -> bool:
        return all(arg.nullable for arg in call.args)

    extreme = Primitive(name, kernel, strict=False, gives_null=all_nullable)
    build.__doc__ = doc
    rewrite(name, args={"col": ANY, "cols": repeated(ANY)}, examples=examples)(build)


_declare_extreme("greatest", ">", "The largest argument that is not NULL.", {"greatest(3, NULL, 8)": 8})
_declare_extreme("least", "<", "The smallest argument that is not NULL.", {"least('b', NULL, 'a')": "a"})


@rewrite("typeof", args={"col": ANY}, examples={"typeof(1.5)": "decimal(2,1)"})
def typeof(site: CallSite, col: Expression) -> Expression:
    """The name of the value's type."""
    return Literal(col.data_type.simpleString(), t.STRING, origin=site.origin)
