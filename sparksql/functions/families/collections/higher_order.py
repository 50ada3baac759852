"""Functions that take a lambda. Their kernels see NULL rows too, and give the lambda only the others' elements."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.coercion import cast_to
from sparksql.catalyst.expressions import Call, Expression
from sparksql.catalyst.function import CallSite
from sparksql.catalyst.lambdas import Lambda, OpenLambda, Slot, lambda_of, new_variables
from sparksql.columnar.arrays import arrow_type, from_numpy
from sparksql.columnar.values import Mask, from_list_parts, from_numbers, is_true, is_valid, numbers, spread
from sparksql.errors import PySparkException, error
from sparksql.functions.closures import Closure
from sparksql.functions.entries import primitive, rewrite
from sparksql.functions.families.collections.elements import TYPED_ARRAY, array_type, map_type, meeting_type
from sparksql.functions.families.collections.lists import Lists, counting
from sparksql.functions.families.collections.maps import checked_map, last_key_wins, new_map_type
from sparksql.functions.families.collections.spans import first_of_each
from sparksql.functions.signature import ANY, LAMBDA, MAP, optional, require_order, unexpected_type
from sparksql.functions.vectors import Integers, offsets_of, pick

_INDEX: Slot = t.INT, False
_VARIABLE = "namedlambdavariable()"
_ARRAY_AND_LAMBDA = {"col": TYPED_ARRAY, "f": LAMBDA}
_MAP_AND_LAMBDA = {"col": MAP, "f": LAMBDA}


def closed(function: Expression, *slots: Slot, takes_index: bool = False) -> Lambda:
    """The lambda with these parameters. Any other expression stands for a lambda that ignores them."""
    if not isinstance(function, OpenLambda):
        return lambda_of((), function)
    if takes_index and function.count == len(slots) + 1:
        slots = (*slots, _INDEX)
    if function.count != len(slots):
        condition = "INVALID_LAMBDA_FUNCTION_CALL.NUM_ARGS_MISMATCH"
        raise error(condition, at=function.origin, expected=len(slots), actual=function.count)
    return function.close(slots)


def element_slot(col: Expression) -> Slot:
    return array_type(col).elementType, array_type(col).containsNull


def _entry_slots(col: Expression) -> tuple[Slot, Slot]:
    found = map_type(col)
    return (found.keyType, False), (found.valueType, found.valueContainsNull)


def _predicate(name: str, function: Lambda, site: CallSite) -> Lambda:
    if function.data_type not in (t.BOOLEAN, t.NULL):
        raise unexpected_type(name, 1, function.body, t.BOOLEAN.sql, site)
    return function.replace(body=cast_to(function.body, t.BOOLEAN, site))


def _title(name: str, *parameters: int) -> Callable[[Sequence[str]], str]:
    """`parameters` has a count for each argument: of a lambda's parameters, or else 0."""

    def title(args: Sequence[str]) -> str:
        shown = [
            f"lambdafunction({arg}{f', {_VARIABLE}' * count})" if count and not arg.startswith("lambdaf") else arg
            for arg, count in zip((*args, _VARIABLE), parameters)
        ]
        return f"{name}({', '.join(shown)})"

    return title


def _over_elements(lists: Lists, function: Closure) -> pa.Array:
    places = [from_numbers(counting(lists.lengths), pa.int32())] if function.reads(1) else []
    rows = lists.rows if function.reads_rows else np.broadcast_to(0, len(lists.elements))
    return function(rows, lists.elements, *places)


@primitive("transform")
def transformed(col: pa.Array, function: Closure) -> pa.Array:
    lists = Lists.of(col)
    return Lists(lists.offsets, _over_elements(lists, function)).array(is_valid(col))


@rewrite(
    "transform",
    args=_ARRAY_AND_LAMBDA,
    display=_title("transform", 0, 1),
    examples={"transform(array(1, 2), x -> x * 10)": [10, 20], "transform(array(7, 7), (x, i) -> x + i)": [7, 8]},
)
def transform(site: CallSite, col: Expression, f: Expression) -> Expression:
    """The lambda's value for each element. A second parameter receives the element's index from 0."""
    function = closed(f, element_slot(col), takes_index=True)
    return transformed.call(site, [col, function], t.ArrayType(function.data_type, function.body.nullable))


@primitive("filter")
def filtered(col: pa.Array, test: Closure) -> pa.Array:
    lists = Lists.of(col)
    return lists.filtered(is_true(_over_elements(lists, test))).array(is_valid(col))


@rewrite(
    "filter", args=_ARRAY_AND_LAMBDA, display=_title("filter", 0, 1), examples={"filter(array(1, 2), x -> x > 1)": [2]}
)
def filter_(site: CallSite, col: Expression, f: Expression) -> Expression:
    """The elements for which the lambda is true. A second parameter receives the element's index from 0."""
    test = _predicate("filter", closed(f, element_slot(col), takes_index=True), site)
    return filtered.call(site, [col, test], col.data_type)


def _search_in_turn(lists: Lists, test: Closure, sought: bool) -> tuple[Mask, Mask]:
    found, unknown = np.zeros((2, len(lists.lengths)), np.bool_)
    rows, place = np.flatnonzero(lists.lengths), 0
    while len(rows):
        results = test(rows, pick(lists.elements, lists.offsets[rows] + place))
        found[rows] = is_valid(results) & (is_true(results) == sought)
        unknown[rows] |= ~is_valid(results)
        place += 1
        rows = rows[~found[rows] & (lists.lengths[rows] > place)]
    return found, unknown


@primitive("quantify", gives_null=lambda call: call.args[1].children[0].nullable)
def quantified(col: pa.Array, test: Closure, *, sought: bool) -> pa.Array:
    lists = Lists.of(col)
    try:
        results = _over_elements(lists, test)
    except PySparkException:  # which counts only if no earlier element decides the row
        found, unknown = _search_in_turn(lists, test, sought)
    else:
        known = is_valid(results)
        found, unknown = lists.count(known & (is_true(results) == sought)) > 0, lists.count(~known) > 0
    return from_numpy(found == sought, is_valid(col) & (found | ~unknown))


@rewrite(
    "exists", args=_ARRAY_AND_LAMBDA, display=_title("exists", 0, 1), examples={"exists(array(1, 2), x -> x > 1)": True}
)
def exists(site: CallSite, col: Expression, f: Expression) -> Expression:
    """Whether the lambda is true for some element. If not, a NULL among its values makes the result NULL."""
    return quantified.call(
        site, [col, _predicate("exists", closed(f, element_slot(col)), site)], t.BOOLEAN, sought=True
    )


@rewrite(
    "forall", args=_ARRAY_AND_LAMBDA, display=_title("forall", 0, 1), examples={"forall(array(1), x -> x > 1)": False}
)
def forall(site: CallSite, col: Expression, f: Expression) -> Expression:
    """Whether the lambda is true for all elements. Unless it is false for one, a NULL makes the result NULL."""
    test = _predicate("forall", closed(f, element_slot(col)), site)
    return quantified.call(site, [col, test], t.BOOLEAN, sought=False)


def _fold_is_nullable(call: Call) -> bool:
    return call.args[0].nullable or call.args[3].children[0].nullable


@primitive("fold", strict=False, gives_null=_fold_is_nullable)
def folded(col: pa.Array, start: pa.Array, merge: Closure, finish: Closure) -> pa.Array:
    lists, valid = Lists.of(col), is_valid(col)
    # With the longest arrays first, those that go on are always at the front.
    rows = np.argsort(-lists.lengths, kind="stable")
    firsts, totals, finished = lists.offsets[rows], pick(start, rows), []
    going_on = len(rows) - np.cumsum(np.bincount(lists.lengths))
    for place, count in enumerate(going_on.tolist()):
        if count < len(totals):
            finished.append(pa.concat_arrays([totals[count:]]))  # a copy, which frees the rest
        totals = merge(rows[:count], totals[:count], pick(lists.elements, firsts[:count] + place))
    places = np.empty_like(rows)
    places[rows] = np.arange(len(rows))
    results = finish(np.flatnonzero(valid), pick(pa.concat_arrays(finished[::-1]), places[valid]))
    return results if valid.all() else spread(results, valid)


def _same_shape(one: t.DataType, other: t.DataType) -> bool:
    """Whether the types are equal but for nullability and the names of fields."""

    def shape(data_type: t.DataType) -> list[object]:
        return [
            len(part) if isinstance(part, t.StructType) else type(part) if isinstance(part, t.NESTED_TYPES) else part
            for part in t.parts_of(data_type)
        ]

    return shape(one) == shape(other)


def _declare_fold(name: str) -> None:
    def build(
        site: CallSite, col: Expression, start: Expression, merge: Expression, finish: Expression | None = None
    ) -> Expression:
        """Merges each element in turn into `initialValue`, and gives the result or what `finish` makes of it."""
        total_type = start.data_type.toNullable()
        total: Slot = total_type, True
        step = closed(merge, total, element_slot(col))
        if not _same_shape(step.data_type, total_type):
            raise unexpected_type(name, 2, step.body, total_type.sql, site)
        unchanged = new_variables(["total"], [total])
        last = lambda_of(unchanged, unchanged[0]) if finish is None else closed(finish, total)
        step = step.replace(body=cast_to(step.body, total_type, site))
        return folded.call(site, [col, cast_to(start, total_type, site), step, last], last.data_type)

    rewrite(
        name,
        args={"col": TYPED_ARRAY, "initialValue": ANY, "merge": LAMBDA, "finish": optional(LAMBDA)},
        display=_title(name, 0, 0, 2, 1),
        examples={f"{name}(array(1, 2, 3), 0, (total, x) -> total + x, total -> -total)": -6},
    )(build)


_declare_fold("aggregate")
_declare_fold("reduce")


@primitive("zip_with")
def zipped(left: pa.Array, right: pa.Array, function: Closure) -> pa.Array:
    sides, valid = (Lists.of(left), Lists.of(right)), is_valid(left) & is_valid(right)
    lengths = np.maximum(sides[0].lengths, sides[1].lengths) * valid
    rows, places = np.repeat(np.arange(len(lengths)), lengths), counting(lengths)
    args = [pick(side.elements, side.offsets[rows] + places, places < side.lengths[rows]) for side in sides]
    return Lists(offsets_of(lengths), function(rows, *args)).array(valid)


@rewrite(
    "zip_with",
    args={"left": TYPED_ARRAY, "right": TYPED_ARRAY, "f": LAMBDA},
    display=_title("zip_with", 0, 0, 2),
    examples={"zip_with(array(1, 2), array(10), (x, y) -> x + y)": [11, None]},
)
def zip_with(site: CallSite, left: Expression, right: Expression, f: Expression) -> Expression:
    """The lambda's value for the elements at each position. The shorter array is filled up with NULL."""
    function = closed(f, (array_type(left).elementType, True), (array_type(right).elementType, True))
    return zipped.call(site, [left, right, function], t.ArrayType(function.data_type, function.body.nullable))


@primitive("sort_by_comparator", fails=lambda call: call.args[1].children[0].nullable)
def compared_in_order(col: pa.Array, comparator: Closure) -> pa.Array:
    """A stable merge sort of all rows at once: each element of a right run seeks its place in the left run."""
    lists = Lists.of(col)
    places, order, width = counting(lists.lengths), np.arange(len(lists.elements)), 1
    while width < lists.lengths.max():
        movers = np.flatnonzero(places & width)
        run_starts = movers - (places[movers] & (width - 1))
        low, high = run_starts - width, run_starts.copy()
        while len(seeking := np.flatnonzero(low < high)):
            middle, mover = (low[seeking] + high[seeking]) // 2, movers[seeking]
            signs = comparator(lists.rows[mover], *[pick(lists.elements, order[side]) for side in (mover, middle)])
            if signs.null_count:
                raise error("COMPARATOR_RETURNS_NULL")
            precedes = numbers(signs) < 0
            high[seeking[precedes]], low[seeking[~precedes]] = middle[precedes], middle[~precedes] + 1
        # The running maximum keeps the places distinct even if the comparator contradicts itself.
        targets = np.maximum.accumulate(low) + (movers - run_starts)
        merged, vacant = np.empty_like(order), np.ones(len(order), np.bool_)
        merged[targets], vacant[targets] = order[movers], False
        merged[vacant] = np.delete(order, movers)
        order, width = merged, 2 * width
    return Lists(lists.offsets, pick(lists.elements, order)).array(is_valid(col))


def sort_by_comparator(site: CallSite, col: Expression, comparator: Expression) -> Expression:
    function = closed(comparator, element_slot(col), element_slot(col))
    if function.data_type != t.INT:
        raise error("DATATYPE_MISMATCH.UNEXPECTED_RETURN_TYPE", at=site.origin, actual=function.data_type.sql)
    return compared_in_order.call(site, [col, function], col.data_type)


def _entries(col: pa.Array, key_type: t.DataType) -> tuple[Lists, pa.Array]:
    """The keys and the values."""
    entries = Lists.of(col)
    keys, values = entries.elements.flatten()
    return Lists(entries.offsets, pa.nulls(0) if key_type == t.NULL else keys), values


def _map_of(offsets: Integers, keys: pa.Array, values: pa.Array, valid: Mask, data_type: t.DataType) -> pa.Array:
    return from_list_parts(offsets, [keys, values], valid, arrow_type(data_type))


@primitive("map_filter")
def filtered_map(col: pa.Array, test: Closure, *, data_type: t.MapType) -> pa.Array:
    keys, values = _entries(col, data_type.keyType)
    kept = is_true(test(keys.rows, keys.elements, values))
    keys = keys.filtered(kept)
    return _map_of(keys.offsets, keys.elements, values.filter(from_numpy(kept)), is_valid(col), data_type)


@rewrite(
    "map_filter",
    args=_MAP_AND_LAMBDA,
    display=_title("map_filter", 0, 2),
    examples={"map_filter(map('a', 1, 'b', 2), (k, v) -> v > 1)": {"b": 2}},
)
def map_filter(site: CallSite, col: Expression, f: Expression) -> Expression:
    """The entries for whose key and value the lambda is true."""
    return filtered_map.call(site, [col, _predicate("map_filter", closed(f, *_entry_slots(col)), site)], col.data_type)


@primitive("transform_keys", fails=True)
def with_new_keys(
    col: pa.Array, function: Closure, *, key_type: t.DataType, data_type: t.MapType, last_wins: bool
) -> pa.Array:
    keys, values = _entries(col, key_type)
    return checked_map(
        Lists(keys.offsets, function(keys.rows, keys.elements, values)), values, data_type, last_wins, is_valid(col)
    )


@rewrite(
    "transform_keys",
    args=_MAP_AND_LAMBDA,
    display=_title("transform_keys", 0, 2),
    examples={"transform_keys(map('a', 1), (k, v) -> upper(k))": {"A": 1}},
)
def transform_keys(site: CallSite, col: Expression, f: Expression) -> Expression:
    """The map with the lambda's value in place of each key. The new keys must differ, and none may be NULL."""
    function, found = closed(f, *_entry_slots(col)), map_type(col)
    data_type = new_map_type(site, function.data_type, found.valueType, found.valueContainsNull)
    return with_new_keys.call(site, [col, function], data_type, key_type=found.keyType, last_wins=last_key_wins(site))


@primitive("transform_values")
def with_new_values(col: pa.Array, function: Closure, *, data_type: t.MapType) -> pa.Array:
    keys, values = _entries(col, data_type.keyType)
    return _map_of(keys.offsets, keys.elements, function(keys.rows, keys.elements, values), is_valid(col), data_type)


@rewrite(
    "transform_values",
    args=_MAP_AND_LAMBDA,
    display=_title("transform_values", 0, 2),
    examples={"transform_values(map('a', 1), (k, v) -> v + 1)": {"a": 2}},
)
def transform_values(site: CallSite, col: Expression, f: Expression) -> Expression:
    """The map with the lambda's value in place of each value."""
    function = closed(f, *_entry_slots(col))
    data_type = t.MapType(map_type(col).keyType, function.data_type, function.body.nullable)
    return with_new_values.call(site, [col, function], data_type)


@primitive("map_zip_with")
def zipped_maps(left: pa.Array, right: pa.Array, function: Closure, *, data_type: t.MapType) -> pa.Array:
    valid = is_valid(left) & is_valid(right)
    sides = [_entries(side, data_type.keyType) for side in (left, right)]
    keys = Lists.chained([side_keys for side_keys, _ in sides])
    identities = keys.identities(data_type.keyType)
    kept = first_of_each(identities) & valid[keys.rows]
    distinct, codes = np.unique(identities, return_inverse=True)
    is_left, args = counting(keys.lengths) < sides[0][0].lengths[keys.rows], []
    for belongs, (_, values) in zip((is_left, ~is_left), sides):
        places = np.full(len(distinct), -1)
        places[codes[belongs]] = np.arange(len(values))
        args.append(pick(values, places[codes[kept]], places[codes[kept]] >= 0))
    keys = keys.filtered(kept)
    return _map_of(keys.offsets, keys.elements, function(keys.rows, keys.elements, *args), valid, data_type)


@rewrite(
    "map_zip_with",
    args={"col1": MAP, "col2": MAP, "f": LAMBDA},
    display=_title("map_zip_with", 0, 0, 3),
    examples={"map_zip_with(map('a', 1), map('a', 2, 'b', 3), (k, x, y) -> x + y)": {"a": 3, "b": None}},
)
def map_zip_with(site: CallSite, left: Expression, right: Expression, f: Expression) -> Expression:
    """The lambda's value for each key of either map. It receives the key and both values, with NULL for one missing."""
    found = map_type(left), map_type(right)
    key_type = meeting_type("map_zip_with", found[0].keyType, found[1].keyType, site, "MAP_ZIP_WITH_DIFF_TYPES")
    require_order("map_zip_with", key_type, site)
    maps = [
        cast_to(side, t.MapType(key_type, own.valueType, own.valueContainsNull), site)
        for side, own in zip((left, right), found)
    ]
    function = closed(f, (key_type, False), *[(own.valueType, True) for own in found])
    return zipped_maps.call(site, [*maps, function], t.MapType(key_type, function.data_type, function.body.nullable))
