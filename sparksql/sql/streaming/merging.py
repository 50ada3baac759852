"""How an aggregate's result over earlier batches and its result over a new one combine."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from sparksql.catalyst import expressions as e
from sparksql.catalyst import types as t
from sparksql.catalyst.function import CallSite
from sparksql.errors import unsupported
from sparksql.functions.entries import PRIMITIVES
from sparksql.functions.families.aggregates import COMOMENT, COUNT, MOMENT, SUM, apply

Parts = Callable[[e.AggregateCall], e.Expression]  # one side's result of a call

_OPERATORS = {
    "count": "+",
    "product": "*",
    "bit_and": "&",
    "bit_or": "|",
    "bit_xor": "^",
    "min": "least",
    "max": "greatest",
    "collect_list": "concat",
}
_OTHERS = ("sum", "first", "last", "comoment", "moment")
_TAKE_DISTINCT = ("min", "max", "bit_and", "bit_or", "collect_list")


def check_mergeable(call: e.AggregateCall) -> None:
    name = call.function.name
    if name not in _OPERATORS and name not in _OTHERS:
        raise unsupported(f"the aggregate {name} on a stream", call.origin)
    if call.distinct and name not in _TAKE_DISTINCT:
        raise unsupported(f"{name} with DISTINCT on a stream; use dropDuplicates first", call.origin)


def merged(call: e.AggregateCall, old: Parts, new: Parts, site: CallSite) -> e.Expression:
    """It may ask both sides for other calls too. An old result is NULL if the group is new."""
    rows = _rows_of(call)
    if call.function.name == "count":
        return apply(site, "+", e.Coalesce((old(call), call.value_when_empty)), new(call))
    none = e.Literal(0, t.LONG)
    is_empty = e.Comparison("=", e.Coalesce((old(rows), none)), none), e.Comparison("=", new(rows), none)
    return e.CaseWhen(is_empty, (new(call), old(call)), _of_both(call, old, new, site))


def _rows_of(call: e.AggregateCall) -> e.AggregateCall:
    """Counts the rows that the call does not pass over."""
    name, tested = call.function.name, call.args
    if name in ("min", "max"):
        tested = tested[-1:]
    elif name in ("first", "last") and not dict(call.options)["ignore_nulls"]:
        tested = ()
    elif name == "sum":
        tested = tested[:1]
    return e.AggregateCall(COUNT, tested, t.LONG, filter=call.filter)


def _of_both(call: e.AggregateCall, old: Parts, new: Parts, site: CallSite) -> e.Expression:
    name = call.function.name
    if name in ("first", "last"):
        return old(call) if name == "first" else new(call)
    if name == "sum":
        add = PRIMITIVES["decimal_add" if isinstance(call.data_type, t.DecimalType) else "add"]
        return add.call(site, [old(call), new(call)], call.data_type, mode=dict(call.options)["mode"])
    if name in ("comoment", "moment"):
        return _Moments(call, old, new, site).merged()
    if name in ("min", "max") and len(call.args) > 1:
        rank = call.replace(args=call.args[-1:], data_type=call.args[-1].data_type)
        return e.CaseWhen(
            (e.Comparison("<=" if name == "min" else ">=", new(rank), old(rank)),), (new(call),), old(call)
        )
    both = apply(site, _OPERATORS[name], old(call), new(call))
    return apply(site, "array_distinct", both) if name == "collect_list" and call.distinct else both


class _Moments:
    """Sums of powers of deviations, by Chan's and Pébay's formulas for two parts."""

    def __init__(self, call: e.AggregateCall, old: Parts, new: Parts, site: CallSite) -> None:
        self._call, self._old, self._new, self._site = call, old, new, site
        self._n, self._m = (e.Cast(side(_rows_of(call)), t.DOUBLE) for side in (old, new))

    def _fold(self, operator: str, terms: Sequence[e.Expression | int]) -> e.Expression:
        result, *rest = (e.Literal(float(term), t.DOUBLE) if isinstance(term, int) else term for term in terms)
        for term in rest:
            result = apply(self._site, operator, result, term)
        return result

    def _sum(self, *terms: e.Expression) -> e.Expression:
        return self._fold("+", terms)

    def _times(self, *terms: e.Expression | int) -> e.Expression:
        return self._fold("*", terms)

    def _shift(self, value: e.Expression) -> e.Expression:
        """From the old mean to the new rows' mean."""
        complete = e.all_of([*e.conjuncts(self._call.filter), *map(e.is_not_null, dict.fromkeys(self._call.args))])
        total = e.AggregateCall(SUM, (value,), t.DOUBLE, (("mode", e.Mode.ANSI),), filter=complete)
        means = [self._fold("/", [side(total), rows]) for side, rows in ((self._new, self._m), (self._old, self._n))]
        return self._fold("-", means)

    def _crossed(self, lower: e.AggregateCall, n: e.Expression, m: e.Expression) -> list[e.Expression]:
        return [self._times(n, self._new(lower)), self._times(m, self._old(lower))]

    def merged(self) -> e.Expression:
        call, n, m, times = self._call, self._n, self._m, self._times
        x = call.args[0]
        step = self._fold("/", [self._shift(x), self._sum(n, m)])
        gain = spread = times(self._shift(call.args[1] if call.function is COMOMENT else x), step, n, m)
        if call.function is MOMENT:
            squares = e.AggregateCall(COMOMENT, (x, x), t.DOUBLE, filter=call.filter)
            if dict(call.options)["power"] == 3:
                uneven = times(self._fold("-", self._crossed(squares, n, m)), 3)
                gain = times(step, self._sum(times(spread, self._fold("-", [n, m])), uneven))
            else:
                weights = self._sum(times(n, n), times(n, m, -1), times(m, m))
                even = self._sum(
                    times(spread, weights), times(self._sum(*self._crossed(squares, times(n, n), times(m, m))), 6)
                )
                uneven = times(self._fold("-", self._crossed(call.replace(options=(("power", 3),)), n, m)), 4)
                gain = times(step, self._sum(times(step, even), uneven))
        return self._sum(self._old(call), self._new(call), gain)
