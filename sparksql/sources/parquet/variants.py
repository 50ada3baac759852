"""Variants as Parquet stores them: whole, or *shredded* into typed columns and a remainder."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.columnar.arrays import arrow_type, plain
from sparksql.columnar.types import conform, spark_type
from sparksql.columnar.values import from_fields, from_internal_values, internal_values, is_valid, list_parts
from sparksql.functions.families.variant.encoding import Kind, Tagged, Tree, decode, encode

_TYPED = "typed_value"
_MISSING = object()  # as a field that an object lacks
_TAGS: dict[t.DataType, Kind] = {
    t.DATE: Kind.DATE,
    t.TIMESTAMP: Kind.TIMESTAMP,
    t.TIMESTAMP_NTZ: Kind.TIMESTAMP_NTZ,
    t.FLOAT: Kind.FLOAT,
}


def unshredded(group: pa.StructArray) -> pa.Array:
    parts, valid = dict(zip(group.type.names, group.flatten())), is_valid(group)
    typed, whole = parts.get(_TYPED), parts.get("value")
    if whole is not None and (typed is None or typed.null_count == len(typed)) and whole.null_count == group.null_count:
        return from_fields([plain(part, t.BINARY) for part in (whole, parts["metadata"])], valid, arrow_type(t.VARIANT))
    trees = _trees(group, parts["metadata"].to_pylist())
    pairs = [encode(None if tree is _MISSING else tree) if is_there else None for tree, is_there in zip(trees, valid)]
    return from_internal_values(pairs, t.VARIANT.sqlType())


def _trees(group: pa.StructArray, metadata: Sequence[bytes]) -> list[Tree]:
    parts = dict(zip(group.type.names, group.flatten()))
    trees = _typed_trees(parts[_TYPED], metadata) if _TYPED in parts else [_MISSING] * len(group)
    for row, value in enumerate(parts["value"].to_pylist() if "value" in parts else ()):
        if value is not None:
            rest, typed = decode(value, metadata[row]), trees[row]
            if typed is not _MISSING and not (isinstance(rest, dict) and isinstance(typed, dict)):
                raise OSError("a shredded variant has two values")
            trees[row] = rest if typed is _MISSING else rest | typed
    return trees


def _typed_trees(typed: pa.Array, metadata: Sequence[bytes]) -> list[Tree]:
    trees: list[Tree]
    if pa.types.is_struct(typed.type):
        names, rows = typed.type.names, zip(*[_trees(field, metadata) for field in typed.flatten()])
        trees = [{name: tree for name, tree in zip(names, row) if tree is not _MISSING} for row in rows]
    elif pa.types.is_list(typed.type):
        offsets, elements = list_parts(typed)
        owners = np.repeat(np.arange(len(typed)), np.diff(offsets)).tolist()
        flat = [None if tree is _MISSING else tree for tree in _trees(elements, [metadata[row] for row in owners])]
        trees = [flat[start:stop] for start, stop in itertools.pairwise(offsets.tolist())]
    else:
        data_type = spark_type(typed.type)
        if isinstance(data_type, t.TimeType):
            raise OSError("a variant holds a time of day, for which Spark's variants have no type")
        trees = internal_values(conform(typed, data_type), data_type)
        if tag := Kind.UUID if pa.types.is_fixed_size_binary(typed.type) else _TAGS.get(data_type):
            trees = [Tagged(tag, value) for value in trees]
    return [tree if is_there else _MISSING for tree, is_there in zip(trees, is_valid(typed).tolist())]
