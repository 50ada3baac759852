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

# Spark's own types for sums leave room for as many rows. Merging the tasks' sums is always checked.
_ROWS_PER_TASK = 1 << 33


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
                site.fail_if(overflowed, "ARITHMETIC_OVERFLOW", type=site.type.sql)
        if len(cells) == 2:
            if len(args) == 2:
                _set_value(cells[1], cells[1].get().value | args[1].value)
            with site.code.when(cells[1].get().value, likely=False):
                total.set(total.get()._replace(null=site.code.value(1, BOOL)))

    def _add(self, site: Site, total: Cell, term: Datum) -> Value:
        before, allowed = total.get().value, Span.of_type(site.type)
        if site.type == t.DOUBLE or term.span.magnitude * _ROWS_PER_TASK <= allowed.high:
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


class _Bitwise(_Accumulator):
    def __init__(self, operation: Any) -> None:
        self._operation = operation

    def update(self, site: Site, cells: Sequence[Cell], args: Sequence[Datum]) -> None:
        with _unless_null(site, args[0]):
            before, bits = cells[0].get(), args[0].value
            _set_value(cells[0], before.is_null.choose(bits, self._operation(before.value, bits)))


class _Comoment(_Accumulator):
    """The sum of the products of two deviations from their means, by Welford's and Chan's stable updates."""

    def fields(self, result: t.DataType, args: Sequence[t.DataType], options: dict[str, Any]) -> list[Field]:
        return [Field(t.DOUBLE), *[Field(t.DOUBLE, nullable=False)] * 3]  # and the count and both means

    def update(self, site: Site, cells: Sequence[Cell], args: Sequence[Datum]) -> None:
        with _unless_null(site, *args):
            moment, count, mean_x, mean_y = (cell.get().value for cell in cells)
            count = count + 1
            delta_x, delta_y = args[0].value - mean_x, args[1].value - mean_y
            moment = moment + delta_x * (delta_y - delta_y / count)
            for cell, value in zip(cells, (moment, count, mean_x + delta_x / count, mean_y + delta_y / count)):
                _set_value(cell, value)

    def merge(self, site: Site, cells: Sequence[Cell], others: Sequence[Datum]) -> None:
        with _unless_null(site, others[0]):
            moment, count, mean_x, mean_y = (cell.get().value for cell in cells)
            other_moment, other_count, other_x, other_y = (other.value.to(F64) for other in others)
            total = count + other_count
            delta_x, delta_y, share = other_x - mean_x, other_y - mean_y, other_count / total
            moment = moment + other_moment + count * share * delta_x * delta_y
            for cell, value in zip(cells, (moment, total, mean_x + delta_x * share, mean_y + delta_y * share)):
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
    "bit_and": _Bitwise(operator.and_),
    "bit_or": _Bitwise(operator.or_),
    "bit_xor": _Bitwise(operator.xor),
    "comoment": _Comoment(),
    "collect_list": _Collect(),
}.items():
    primitive_named(_name).compiled_form = _accumulator
