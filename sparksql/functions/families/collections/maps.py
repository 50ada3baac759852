"""Making maps and taking them apart."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.coercion import common_type
from sparksql.catalyst.expressions import Expression, Literal
from sparksql.catalyst.function import CallSite
from sparksql.columnar.arrays import arrow_type
from sparksql.columnar.values import Mask, from_fields, from_list_parts, internal_values, is_valid, repeat
from sparksql.errors import error
from sparksql.functions.arguments import types_differ, wrong_count
from sparksql.functions.entries import primitive, rewrite, scalar
from sparksql.functions.families.collections.constructors import ANY_VALUES, array
from sparksql.functions.families.collections.elements import MAP_OR_NULL, array_type, may_hold_null
from sparksql.functions.families.collections.lists import Lists
from sparksql.functions.signature import ARRAY, MAP, TypeClass, unify
from sparksql.functions.vectors import pick
from sparksql.settings import frames


def _holds_pairs(found: t.DataType) -> bool:
    return (
        isinstance(found, t.ArrayType) and isinstance(found.elementType, t.StructType) and len(found.elementType) == 2
    )


def last_key_wins(site: CallSite) -> bool:
    return site.settings[frames.DUPLICATE_MAP_KEYS] == "LAST_WIN"


def checked_map(
    keys: Lists, values: pa.Array, data_type: t.MapType, last_wins: bool, valid: Mask | None = None
) -> pa.Array:
    if keys.elements.null_count:
        raise error("NULL_MAP_KEY")
    keys = keys.normalized(data_type.keyType)
    first, _ = keys.compared(data_type.keyType)
    if last_wins and not first.all():  # a key keeps its first place, and takes its last value
        identities = keys.identities(data_type.keyType)
        order = np.argsort(identities, kind="stable")
        last = order[np.searchsorted(identities[order], identities[first], side="right") - 1]
        keys, values = keys.filtered(first), pick(values, last)
    elif not first.all():
        repeated_key = keys.elements.slice(int(np.argmin(first)), 1)
        raise error("DUPLICATED_MAP_KEY", key=internal_values(repeated_key, data_type.keyType)[0])
    valid = np.ones(len(keys.lengths), np.bool_) if valid is None else valid
    return from_list_parts(keys.offsets, [keys.elements, values], valid, arrow_type(data_type))


def new_map_type(site: CallSite, key_type: t.DataType, value_type: t.DataType, nullable: bool) -> t.MapType:
    if not t.is_orderable(key_type):
        raise error("DATATYPE_MISMATCH.INVALID_MAP_KEY_TYPE", at=site.origin, type=key_type.sql)
    return t.MapType(key_type, value_type, nullable)


@primitive("map_from_arrays", fails=True)
def paired(keys: pa.Array, values: pa.Array, *, data_type: t.MapType, last_wins: bool) -> pa.Array:
    key_lists, value_lists = Lists.of(keys), Lists.of(values)
    if (key_lists.lengths != value_lists.lengths).any():
        raise error("MAP_KEYS_AND_VALUES_DIFFER_IN_NUMBER")
    return checked_map(key_lists, value_lists.elements, data_type, last_wins)


@rewrite(
    "map_from_arrays",
    args={"col1": ARRAY, "col2": ARRAY},
    examples={"map_from_arrays(array('a', 'b'), array(1, 2))": {"a": 1, "b": 2}},
)
def map_from_arrays(site: CallSite, keys: Expression, values: Expression) -> Expression:
    """A map from an array of keys and an array of values."""
    held = array_type(values)
    data_type = new_map_type(site, array_type(keys).elementType, held.elementType, held.containsNull)
    return paired.call(site, [keys, values], data_type, last_wins=last_key_wins(site))


def _side(site: CallSite, cols: Sequence[Expression], condition: str) -> Expression:
    data_types = [col.data_type for col in cols]
    if common_type(data_types, site.ansi) is None:
        raise types_differ(condition, "map", data_types, site)
    return array(site, *cols)


@rewrite("map", args=ANY_VALUES, examples={"map('a', 1, 'b', NULL)": {"a": 1, "b": None}})
def new_map(site: CallSite, *cols: Expression) -> Expression:
    """A map from keys and values in turn. Keys must differ, and none may be NULL."""
    if len(cols) % 2:
        raise wrong_count("map", "an even number of", len(cols), site)
    keys = _side(site, cols[::2], "CREATE_MAP_KEY_DIFF_TYPES")
    return map_from_arrays(site, keys, _side(site, cols[1::2], "CREATE_MAP_VALUE_DIFF_TYPES"))


@primitive("map_from_entries", gives_null=may_hold_null, fails=True)
def from_entries(*cols: pa.Array, data_type: t.MapType, last_wins: bool) -> pa.Array:
    """One map from the entries of all arguments, which are maps or arrays of pairs."""
    entries = Lists.chained([Lists.of(col) for col in cols])
    whole = entries.count(~is_valid(entries.elements)) == 0
    entries = entries.filtered(whole[entries.rows])
    keys, values = entries.elements.flatten()
    return checked_map(Lists(entries.offsets, keys), values, data_type, last_wins, whole)


@rewrite(
    "map_from_entries",
    args={"col": TypeClass("an array of structs with two fields", _holds_pairs)},
    examples={"map_from_entries(array(struct('a', 1)))": {"a": 1}},
)
def map_from_entries(site: CallSite, col: Expression) -> Expression:
    """A map from an array of structs that each hold a key and a value."""
    pair = array_type(col).elementType
    assert isinstance(pair, t.StructType)
    key, value = pair.fields
    data_type = new_map_type(site, key.dataType, value.dataType, value.nullable)
    return from_entries.call(site, [col], data_type, last_wins=last_key_wins(site))


@rewrite("map_concat", args=ANY_VALUES, examples={"map_concat(map('a', 1), map('b', 2))": {"a": 1, "b": 2}})
def map_concat(site: CallSite, *cols: Expression) -> Expression:
    """The entries of all the maps. No key may occur twice."""
    if not all(MAP.accepts(col.data_type) for col in cols):
        raise types_differ("MAP_CONCAT_DIFF_TYPES", "map_concat", [col.data_type for col in cols], site)
    maps = unify("map_concat", cols, site)
    if not maps:
        return Literal((), t.MapType(t.STRING, t.STRING))
    return from_entries.call(site, maps, maps[0].data_type, last_wins=last_key_wins(site))


def _part(col: pa.Array, side: int) -> pa.Array:
    entries = Lists.of(col)
    return Lists(entries.offsets, entries.elements.field(side)).array()


@scalar(
    "map_keys",
    args={"col": MAP_OR_NULL},
    returns=lambda found: t.ArrayType(found.keyType),
    examples={"map_keys(map('a', 1))": ["a"]},
)
def map_keys(col: pa.Array, *, data_type: t.ArrayType) -> pa.Array:
    """The keys, as an array."""
    if data_type.elementType == t.NULL:
        return repeat(Literal((), data_type), len(col))
    return _part(col, 0)


@scalar(
    "map_values",
    args={"col": MAP_OR_NULL},
    returns=lambda found: t.ArrayType(found.valueType),
    examples={"map_values(map('a', 1))": [1]},
)
def map_values(col: pa.Array) -> pa.Array:
    """The values, as an array."""
    return _part(col, 1)


def _entries_type(found: t.MapType) -> t.DataType:
    key = t.StructField("key", found.keyType, False)
    return t.ArrayType(t.StructType([key, t.StructField("value", found.valueType, found.valueContainsNull)]), False)


@scalar(
    "map_entries", args={"col": MAP_OR_NULL}, returns=_entries_type, examples={"map_entries(map('a', 1)).key": ["a"]}
)
def map_entries(col: pa.Array, *, data_type: t.ArrayType) -> pa.Array:
    """The entries, as an array of structs with the fields `key` and `value`."""
    entries = Lists.of(col)
    return Lists(
        entries.offsets, from_fields(entries.elements.flatten(), None, arrow_type(data_type.elementType))
    ).array()
