"""The compiled forms of the primitive aggregates. See `sparksql.codegen.grouping.Accumulator`."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Mode
from sparksql.codegen import numbers
from sparksql.codegen.cells import Cell, Field
from sparksql.codegen.datum import Datum, Span, any_null, less
from sparksql.codegen.ir import BOOL, F64, I32, I64, Value
from sparksql.codegen.numbers import Site
from sparksql.functions.entries import primitive_named

# Spark's own types for sums leave room for as many rows. Merging the tasks' sums, or adding to them, is checked.
_ROWS_PER_TASK = 1 << 33
_LARGE = 1 << 20


def _unless_null(site: Site, *data: Datum) -> AbstractContextManager[None]:
    null = any_null(*data)
    return site.code.when(None if null is None else ~null)


def _set_value(cell: Cell, value: Value) -> None:
    cell.set(Datum(cell.field.type, value))


class _Accumulator:
    """By default, the state is one value of the result's type, and merging is the same as updating."""

    def fields(self, result: t.DataType, args: Sequence[t.DataType], options: dict[str, Any]) -> list[Field]:
        return [Field(result)]

    def update(self, site: Site, cells: Sequence[Cell], args: Sequence[Datum]) -> None:
        raise NotImplementedError

    def merge(self, site: Site, cells: Sequence[Cell], others: Sequence[Datum]) -> None:
        self.update(site, cells, others)


class _Count(_Accumulator):
    def fields(self, result: t.DataType, args: Sequence[t.DataType], options: dict[str, Any]) -> list[Field]:
        return [Field(t.LONG, nullable=False)]

    def update(self, site: Site, cells: Sequence[Cell], args: Sequence[Datum]) -> None:
        null = any_null(*args)
        _set_value(cells[0], cells[0].get().value + (1 if null is None else (~null).to(I64)))

    def merge(self, site: Site, cells: Sequence[Cell], others: Sequence[Datum]) -> None:
        _set_value(cells[0], cells[0].get().value + others[0].value)


class _Sum(_Accumulator):
    """Where an overflow gives NULL, a second field remembers it."""

    def fields(self, result: t.DataType, args: Sequence[t.DataType], options: dict[str, Any]) -> list[Field]:
        wraps = options["mode"] is Mode.LEGACY and result == t.LONG
        remembers = result != t.DOUBLE and options["mode"] is not Mode.ANSI and not wraps
        return [Field(result), *[Field(t.BOOLEAN, nullable=False)] * remembers]

    def update(self, site: Site, cells: Sequence[Cell], args: Sequence[Datum]) -> None:
        term, total = args[0], cells[0]
        with _unless_null(site, term):
            overflowed = self._add(site, total, term)
            if len(cells) == 2:
                _set_value(cells[1], cells[1].get().value | overflowed)
            elif site.options["mode"] is Mode.ANSI:
                if isinstance(site.type, t.AnsiIntervalType):
                    site.fail_if(overflowed, "INTERVAL_ARITHMETIC_OVERFLOW.WITH_SUGGESTION")
                else:
                    site.fail_if(overflowed, "ARITHMETIC_OVERFLOW", type=site.type.sql)
        if len(cells) == 2:
            if len(args) == 2:
                _set_value(cells[1], cells[1].get().value | args[1].value)
            with site.code.when(cells[1].get().value, likely=False):
                total.set(total.get()._replace(null=site.code.value(1, BOOL)))

    def _add(self, site: Site, total: Cell, term: Datum) -> Value:
        before, allowed = total.get().value, Span.of_type(site.type)
        has_room = term.span.magnitude * _ROWS_PER_TASK <= allowed.high and not site.options.get("may_be_large")
        if site.type == t.DOUBLE or has_room:
            _set_value(total, before + term.value.to(before.type))
            return site.code.value(0, BOOL)
        after, wrapped = before.with_overflow("add", term.value.to(before.type))
        _set_value(total, after)
        return wrapped | numbers.outside(after, Span.of_bits(after.bits), allowed)


class _Extreme(_Accumulator):
    """The first argument where the last one is least or greatest; they are the same for `min` and `max`."""

    def __init__(self, greatest: bool) -> None:
        self._greatest = greatest

    def fields(self, result: t.DataType, args: Sequence[t.DataType], options: dict[str, Any]) -> list[Field]:
        return [Field(arg) for arg in args]

    def update(self, site: Site, cells: Sequence[Cell], args: Sequence[Datum]) -> None:
        with _unless_null(site, args[-1]):
            best, rank = cells[-1].get(), args[-1]._replace(null=None)
            lower, higher = (best, rank) if self._greatest else (rank, best)
            # Among equal ranks Spark's min_by and max_by keep the last.
            better = less(lower, higher) if len(args) == 1 else ~less(higher, lower)
            with site.code.when(best.is_null | better):
                for cell, arg in zip(cells, [*args[:-1], rank]):
                    cell.set(arg)


class _Edge(_Accumulator):
    """The first or last value. The second field tells a NULL value from none."""

    def __init__(self, last: bool) -> None:
        self._last = last

    def fields(self, result: t.DataType, args: Sequence[t.DataType], options: dict[str, Any]) -> list[Field]:
        return [Field(result), Field(t.BOOLEAN, nullable=False)]

    def update(self, site: Site, cells: Sequence[Cell], args: Sequence[Datum]) -> None:
        counts = ~args[0].is_null if site.options["ignore_nulls"] else site.code.value(1, BOOL)
        self.merge(site, cells, [args[0], Datum(t.BOOLEAN, counts)])

    def merge(self, site: Site, cells: Sequence[Cell], others: Sequence[Datum]) -> None:
        with site.code.when(others[1].value if self._last else others[1].value & ~cells[1].get().value):
            cells[0].set(others[0])
            _set_value(cells[1], site.code.value(1, BOOL))


class _Reduction(_Accumulator):
    """Combines the values by an associative operation."""

    def __init__(self, operation: Any) -> None:
        self._operation = operation

    def update(self, site: Site, cells: Sequence[Cell], args: Sequence[Datum]) -> None:
        with _unless_null(site, args[0]):
            before, term = cells[0].get(), args[0].value
            _set_value(cells[0], before.is_null.choose(term, self._operation(before.value, term)))


class _Comoment(_Accumulator):
    """The sum of the products of two deviations from their means, by Welford's and Chan's stable updates.

    If the first value is large, the others are measured from it, so that the mean's rounding does not swamp them.
    """

    def fields(self, result: t.DataType, args: Sequence[t.DataType], options: dict[str, Any]) -> list[Field]:
        return [Field(t.DOUBLE), *[Field(t.DOUBLE, nullable=False)] * 5]  # and the count, both means and both origins

    def update(self, site: Site, cells: Sequence[Cell], args: Sequence[Datum]) -> None:
        with _unless_null(site, *args):
            x, y = args[0].value, args[1].value
            self._start_at(site, cells, [((first > _LARGE) | (first < -_LARGE)).choose(first, 0) for first in (x, y)])
            moment, count, mean_x, mean_y, origin_x, origin_y = (cell.get().value for cell in cells)
            count = count + 1
            delta_x, delta_y = x - origin_x - mean_x, y - origin_y - mean_y
            moment = moment + delta_x * (delta_y - delta_y / count)
            for cell, value in zip(cells, (moment, count, mean_x + delta_x / count, mean_y + delta_y / count)):
                _set_value(cell, value)

    def merge(self, site: Site, cells: Sequence[Cell], others: Sequence[Datum]) -> None:
        with _unless_null(site, others[0]):
            other_moment, other_count, other_x, other_y, *origins = (other.value.to(F64) for other in others)
            self._start_at(site, cells, origins)
            moment, count, mean_x, mean_y, origin_x, origin_y = (cell.get().value for cell in cells)
            total = count + other_count
            delta_x, delta_y = origins[0] - origin_x + other_x - mean_x, origins[1] - origin_y + other_y - mean_y
            step_x, step_y = delta_x / total, delta_y / total
            moment = moment + other_moment + (count > 0).choose(delta_x * step_y * count * other_count, 0)
            for cell, value in zip(
                cells, (moment, total, mean_x + step_x * other_count, mean_y + step_y * other_count)
            ):
                _set_value(cell, value)

    def _start_at(self, site: Site, cells: Sequence[Cell], origins: Sequence[Value]) -> None:
        with site.code.when(cells[0].get().is_null, likely=False):
            for cell, origin in zip(cells[4:], origins):
                _set_value(cell, origin)


class _Moment(_Accumulator):
    """The sum of the third or fourth powers of the deviations from the mean, by Pébay's update for two parts."""

    def fields(self, result: t.DataType, args: Sequence[t.DataType], options: dict[str, Any]) -> list[Field]:
        # After it come the sums of the lower powers down to the second, the mean and the count.
        return [Field(t.DOUBLE), *[Field(t.DOUBLE, nullable=False)] * options["power"]]

    def update(self, site: Site, cells: Sequence[Cell], args: Sequence[Datum]) -> None:
        zero, one = (Datum(t.DOUBLE, site.code.value(value).to(F64)) for value in (0, 1))
        self.merge(site, cells, [zero._replace(null=args[0].null), *[zero] * (len(cells) - 3), args[0], one])

    def merge(self, site: Site, cells: Sequence[Cell], others: Sequence[Datum]) -> None:
        with _unless_null(site, others[0]):
            n, mean, *own = [cell.get().value for cell in cells[::-1]]
            m, other_mean, *other = [datum.value.to(F64) for datum in others[::-1]]
            delta = other_mean - mean
            step = delta / (n + m)
            spread = (n > 0).choose(delta * step * n * m, 0)
            gains = [spread, step * (spread * (n - m) + (n * other[0] - m * own[0]) * 3)]
            if len(own) == 3:
                even = spread * (n * n - n * m + m * m) + (n * n * other[0] + m * m * own[0]) * 6
                gains.append(step * (step * even + (n * other[1] - m * own[1]) * 4))
            sums = [mine + theirs + gain for mine, theirs, gain in zip(own, other, gains)]
            for cell, value in zip(cells[::-1], (n + m, mean + step * m, *sums)):
                _set_value(cell, value)


class _Collect(_Accumulator):
    """Its argument is a value's number. It notes the value's group, and the values are gathered outside the loop."""

    def update(self, site: Site, cells: Sequence[Cell], args: Sequence[Datum]) -> None:
        with _unless_null(site, args[0]):
            cells[0].stage.array(f"{cells[0].name}.owners", I32)[args[0].value] = cells[0].group


for _name, _accumulator in {
    "count": _Count(),
    "sum": _Sum(),
    "min": _Extreme(greatest=False),
    "max": _Extreme(greatest=True),
    "first": _Edge(last=False),
    "last": _Edge(last=True),
    "product": _Reduction(operator.mul),
    "bit_and": _Reduction(operator.and_),
    "bit_or": _Reduction(operator.or_),
    "bit_xor": _Reduction(operator.xor),
    "moment": _Moment(),
    "comoment": _Comoment(),
    "collect_list": _Collect(),
}.items():
    primitive_named(_name).compiled_form = _accumulator
