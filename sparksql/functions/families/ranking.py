"""The functions that exist only over a window: they rank its rows, or fetch a value from another row.

A kernel here takes the `SortedRows` and then its arguments. That of `nth_value` takes the frames instead.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Expression, Literal, int_literal
from sparksql.catalyst.function import CallSite
from sparksql.catalyst.windows import WindowCall, WindowFrame
from sparksql.columnar.arrays import concat_columns, from_numpy
from sparksql.columnar.runs import SortedRows
from sparksql.columnar.values import Numbers, is_valid
from sparksql.functions.arguments import Args, constant
from sparksql.functions.entries import Primitive, primitive, rewrite
from sparksql.functions.families.aggregates import out_of_range
from sparksql.functions.signature import ANY, Signature, TypeClass, optional, repeated

_ROWS_SO_FAR, _UP_TO_TIES = WindowFrame(False, None, 0), WindowFrame(True, None, 0)
_ONLY_INT = TypeClass("INT", lambda found: found == t.INT)
_Ranking = Callable[[SortedRows], Numbers]


def _ranking(
    name: str, data_type: t.DataType, first: float, frame: WindowFrame = _ROWS_SO_FAR
) -> Callable[[_Ranking], _Ranking]:
    """`first` is its value for a lone row."""

    def declare(compute: _Ranking) -> _Ranking:
        form = np.int32 if data_type == t.INT else np.float64
        declared = Primitive(name, lambda rows: from_numpy(compute(rows).astype(form)))

        def build(site: CallSite, *ignored: Expression) -> Expression:
            return WindowCall(declared, (), data_type, False, own_frame=frame, origin=site.origin)

        build.__doc__ = compute.__doc__
        # Spark takes and ignores arguments for the three ranks, and titles them in capitals.
        is_rank = name.endswith("rank")
        args: Args = {"ignored": repeated(ANY, required=False)} if is_rank else {}
        title = f"{name.upper() if is_rank else name}()"
        rewrite(name, args=args, examples={f"{name}() OVER (ORDER BY 1)": first}, display=lambda _: title)(build)
        return compute

    return declare


@_ranking("row_number", t.INT, 1)
def row_number(rows: SortedRows) -> Numbers:
    """The row's place in its window partition, from 1."""
    return rows.places - rows.partitions.start + 1


@_ranking("rank", t.INT, 1)
def rank(rows: SortedRows) -> Numbers:
    """One more than the number of rows that sort before this one. Ties leave a gap after them."""
    return rows.ties.start - rows.partitions.start + 1


@_ranking("dense_rank", t.INT, 1)
def dense_rank(rows: SortedRows) -> Numbers:
    """Like `rank`, but with no gap after ties."""
    return rows.ties_before + 1


@_ranking("percent_rank", t.DOUBLE, 0.0)
def percent_rank(rows: SortedRows) -> Numbers:
    """The share of the partition's other rows that sort before this one."""
    return (rank(rows) - 1) / np.maximum(rows.partitions.stop - rows.partitions.start - 1, 1)


@_ranking("cume_dist", t.DOUBLE, 1.0, _UP_TO_TIES)
def cume_dist(rows: SortedRows) -> Numbers:
    """The share of the partition's rows that do not sort after this one."""
    return (rows.ties.stop - rows.partitions.start) / (rows.partitions.stop - rows.partitions.start)


def _positive(function: str, parameter: str, arg: Expression, site: CallSite) -> int:
    value: int | None = constant(function, parameter, arg, site)
    if value is None or value < 1:
        raise out_of_range(parameter, "above 0", value, site)
    return value


@primitive("ntile")
def _ntile(rows: SortedRows, *, count: int) -> pa.Array:
    place = rows.places - rows.partitions.start
    size, larger = np.divmod(rows.partitions.stop - rows.partitions.start, count)
    tile = np.where(place < larger * (size + 1), place // (size + 1), (place - larger) // np.maximum(size, 1))
    return from_numpy((tile + 1).astype(np.int32))


@rewrite("ntile", args={"n": optional(_ONLY_INT, int_literal(1))}, examples={"ntile(4) OVER (ORDER BY 1)": 1})
def ntile(site: CallSite, count: Expression) -> Expression:
    """Which of `n` nearly equal parts of its partition the row is in, from 1. The first parts are the larger."""
    options = (("count", _positive("ntile", "n", count, site)),)
    return WindowCall(_ntile, (), t.INT, False, options, _ROWS_SO_FAR, origin=site.origin)


def _counted(value: pa.Array, ignore_nulls: bool) -> tuple[Numbers, Numbers]:
    """The places of the rows that count, followed by one past the end, and how many of them lie before each place."""
    if not ignore_nulls or not value.null_count:
        return (places := np.arange(len(value) + 1)), places
    valid = is_valid(value)
    return np.append(np.flatnonzero(valid), len(value)), np.concatenate(([0], np.cumsum(valid)))


@primitive("shift")
def _shift(
    rows: SortedRows, value: pa.Array, default: pa.Array, *, offset: int, ignore_nulls: bool, data_type: t.DataType
) -> pa.Array:
    if not offset:
        return value
    places, before = _counted(value, ignore_nulls)
    wanted = before[:-1] + offset if offset < 0 else before[1:] + (offset - 1)
    source = places[np.clip(wanted, 0, len(places) - 1)]
    found = (wanted >= 0) & (source >= rows.partitions.start) & (source < rows.partitions.stop)
    if default.null_count == len(default):
        return value.take(from_numpy(np.where(found, source, 0), found))
    return concat_columns([value, default], data_type).take(
        from_numpy(np.where(found, source, rows.places + len(value)))
    )


def _declare_shift(name: str, sign: int, where: str) -> None:
    def build(site: CallSite, value: Expression, distance: Expression, default: Expression) -> Expression:
        rows = constant(name, "offset", distance, site)
        if rows is None:
            raise out_of_range("offset", "a number", rows, site)
        like_value = Signature(name, {"col": ANY, "offset": ANY, "default": value.data_type})
        default = like_value.bind([value, distance, default], site)[2]
        options = (("ignore_nulls", bool(site.ignore_nulls)), ("offset", sign * rows))
        nullable, frame = value.nullable or default.nullable, WindowFrame(False, sign * rows, sign * rows)
        return WindowCall(_shift, (value, default), value.data_type, nullable, options, frame, origin=site.origin)

    def title(args: Sequence[str]) -> str:
        return f"{name}({', '.join([*args, *['1', 'NULL'][len(args) - 1 :]])})"

    build.__doc__ = f"The value `offset` rows {where} this one in its window partition, or `default` if there is none."
    args: Args = {
        "col": ANY,
        "offset": optional(t.INT, int_literal(1)),
        "default": optional(ANY, Literal(None, t.NULL)),
    }
    rewrite(name, args=args, examples={f"{name}(5, 1, 0) OVER (ORDER BY 1)": 0}, display=title)(build)


_declare_shift("lag", -1, "before")
_declare_shift("lead", 1, "after")


@primitive("nth_value")
def _nth_value(starts: Numbers, stops: Numbers, value: pa.Array, *, offset: int, ignore_nulls: bool) -> pa.Array:
    places, before = _counted(value, ignore_nulls)
    source = places[np.minimum(before[starts] + (offset - 1), len(places) - 1)]
    return value.take(from_numpy(np.where(source < stops, source, 0), source < stops))


@rewrite(
    "nth_value",
    args={"col": ANY, "offset": t.INT, "ignoreNulls": optional(t.BOOLEAN)},
    examples={"nth_value('a', 1) OVER (ORDER BY 1)": "a"},
    display=lambda args: f"nth_value({args[0]}, {args[1]})",
)
def nth_value(site: CallSite, value: Expression, offset: Expression, skip: Expression | None = None) -> Expression:
    """The value in the frame's row number `offset`, from 1, or NULL if the frame has fewer rows."""
    ignores = bool(site.ignore_nulls or (skip is not None and constant("nth_value", "ignoreNulls", skip, site)))
    options = (("ignore_nulls", ignores), ("offset", _positive("nth_value", "offset", offset, site)))
    return WindowCall(_nth_value, (value,), value.data_type, True, options, origin=site.origin)
