"""Runs one expression node on the values of its children.

A kernel is spared what it can be. Constants are computed once, and a dictionary's entries once each. A strict kernel
need not carry NULLs over to its result, and if it can fail it never sees one.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Call, Cast, Comparison, Expression, In, Literal, Not
from sparksql.catalyst.python import PythonCall
from sparksql.columnar.arrays import arrow_type, concat_columns, from_numpy, plain
from sparksql.columnar.values import internal_values, is_valid, numbers, only_where, repeat, spread, to_scalar
from sparksql.errors import internal_error
from sparksql.functions.closures import Closure
from sparksql.functions.comparisons import compare, constant_candidates, equality_keys, is_among
from sparksql.functions.entries import Primitive
from sparksql.functions.families.casts import cast_array
from sparksql.functions.families.casts.spellings import read_relative_moment

Value: TypeAlias = Any  # a Literal that holds for all rows, or an array, plain or encoded


def as_array(value: Value, data_type: t.DataType, rows: int) -> pa.Array:
    return repeat(value, rows) if isinstance(value, Literal) else plain(value, data_type)


def as_operand(value: Value, data_type: t.DataType) -> Any:
    """A plain array or an Arrow scalar."""
    return to_scalar(value) if isinstance(value, Literal) else plain(value, data_type)


def invoke(node: Expression, args: Sequence[Value], rows: int) -> Value:
    """For `In`, whose candidates must be literals, `args` holds the value alone."""
    if isinstance(node, PythonCall):
        columns = [repeat(arg, rows) if isinstance(arg, Literal) else arg for arg in args]
        return node.function.body.evaluate(columns, rows)
    varying = [place for place, arg in enumerate(args) if not isinstance(arg, Literal)]
    if _is_strict(node) and any(isinstance(arg, Literal) and arg.value is None for arg in args):
        return Literal(None, node.data_type)
    if not isinstance(node, Call) or _may_share_results(node):
        if not varying:
            return Literal(internal_values(_run(node, args, 1), node.data_type)[0], node.data_type)
        if len(varying) == 1 and isinstance(args[varying[0]], pa.DictionaryArray):
            return _run_per_entry(node, list(args), varying[0])
    return _run(node, args, rows)


def invoke_with_lambdas(node: Call, args: Sequence[Value], rows: int) -> pa.Array:
    """The kernel gets all rows, since its lambdas know them by their places."""
    assert isinstance(node.function, Primitive)
    return _run_kernel(node, node.function, args, rows)


def _may_share_results(node: Call) -> bool:
    assert isinstance(node.function, Primitive)
    return node.function.deterministic and node.function.shares_results


def _is_strict(node: Expression) -> bool:
    if isinstance(node, Call):
        return node.function.strict
    return node.operator != "<=>" if isinstance(node, Comparison) else not isinstance(node, In) or bool(node.candidates)


def _run_per_entry(node: Expression, args: list[Value], place: int) -> pa.Array:
    entries, codes = args[place].dictionary, args[place].indices
    # Comparing an unused entry does no harm, and costs less than finding the used ones.
    if not isinstance(node, Comparison | In) or len(entries) > len(codes):
        used = np.zeros(len(entries), np.bool_)
        used[numbers(codes.drop_null() if codes.null_count else codes)] = True
        if not used.all():
            entries = entries.filter(from_numpy(used))
            codes = from_numpy(np.cumsum(used, dtype=np.int32) - 1).take(codes)
    if not len(entries) or (codes.null_count and not _is_strict(node)):
        codes = from_numpy(np.where(is_valid(codes), numbers(codes), np.int32(len(entries))))
        entries = pa.concat_arrays([entries, pa.nulls(1, entries.type)])
    args[place] = entries
    results = _run(node, args, len(entries))
    if not isinstance(node.data_type, t.BYTES_TYPES):
        return results.take(codes)
    distinct = plain(results, node.data_type).dictionary_encode()
    if len(distinct.dictionary) < len(results):
        codes = distinct.indices.take(codes)
    return pa.DictionaryArray.from_arrays(codes, distinct.dictionary, safe=False)


def _run(node: Expression, args: Sequence[Value], rows: int) -> pa.Array:
    if isinstance(node, Call):
        assert isinstance(node.function, Primitive)
        if node.function.kernel is None:
            return _run_compiled(node, args, rows)
        return _run_call(node, node.function, args, rows)
    if isinstance(node, Cast):
        return _run_cast(node, args[0], rows)
    if isinstance(node, Comparison):
        data_type = node.left.data_type
        if rows == 1 or isinstance(data_type, t.NESTED_TYPES):
            left, right = (as_array(arg, data_type, rows) for arg in args)
        else:
            left, right = (as_operand(arg, data_type) for arg in args)
        return compare(node.operator, left, right, data_type)
    if isinstance(node, In):
        data_type = node.value.data_type
        return is_among(as_array(args[0], data_type, rows), constant_candidates(node), data_type)
    if isinstance(node, Not):
        return pc.invert(as_array(args[0], t.BOOLEAN, rows))
    raise internal_error(f"{type(node).__name__} cannot be evaluated on a batch")


def _run_cast(node: Cast, arg: Value, rows: int) -> pa.Array:
    source, target = node.child.data_type, node.data_type
    if isinstance(arg, Literal) and source == t.STRING and isinstance(target, t.DatetimeType):
        moment = read_relative_moment(arg.value, target, node.zone or "UTC")
        if moment is not None:
            return repeat(Literal(moment, target), rows)
    return cast_array(as_array(arg, source, rows), source, target, node.mode, node.zone)


def _run_compiled(node: Call, args: Sequence[Value], rows: int) -> pa.Array:
    from sparksql.codegen.single import run_compiled

    return run_compiled(node, [repeat(arg, rows) if isinstance(arg, Literal) else arg for arg in args])


def _select(args: Sequence[Value], positions: pa.Array) -> list[Value]:
    return [arg if isinstance(arg, Literal) else arg.take(positions) for arg in args]


def _run_call(node: Call, function: Primitive, args: Sequence[Value], rows: int) -> pa.Array:
    with_nulls = [arg for arg in args if function.strict and not isinstance(arg, Literal) and arg.null_count]
    if not with_nulls:
        return _run_per_uniform_value(node, function, args, rows)
    valid = functools.reduce(np.logical_and, map(is_valid, with_nulls))
    if not valid.any():
        return pa.nulls(rows, arrow_type(node.data_type))
    if not function.can_fail(node):
        return only_where(_run_per_uniform_value(node, function, args, rows), valid)
    positions = from_numpy(np.flatnonzero(valid))
    return spread(_run_per_uniform_value(node, function, _select(args, positions), len(positions)), valid)


def _run_per_uniform_value(node: Call, function: Primitive, args: Sequence[Value], rows: int) -> pa.Array:
    places = [place for place in function.uniform if place < len(args) and not isinstance(args[place], Literal)]
    if not places:
        return _run_kernel(node, function, args, rows)
    codes = [_value_codes(args[place], node.args[place].data_type) for place in places]
    order = np.lexsort(codes)
    changes = functools.reduce(np.logical_or, [np.diff(code[order]) != 0 for code in codes])
    pieces = []
    for group in np.split(order, np.flatnonzero(changes) + 1):
        chosen = _select(args, from_numpy(group))
        for place in places:
            data_type = node.args[place].data_type
            chosen[place] = Literal(internal_values(chosen[place].slice(0, 1), data_type)[0], data_type)
        if function.strict and any(chosen[place].value is None for place in places):
            pieces.append(pa.nulls(len(group), arrow_type(node.data_type)))
        else:
            pieces.append(_run_kernel(node, function, chosen, len(group)))
    return concat_columns(pieces, node.data_type).take(from_numpy(np.argsort(order)))


def _value_codes(array: pa.Array, data_type: t.DataType) -> Any:
    keys = equality_keys(array, data_type) if isinstance(data_type, t.NESTED_TYPES) else plain(array, data_type)
    return numbers(keys.dictionary_encode(null_encoding="encode").indices)


def _run_kernel(node: Call, function: Primitive, args: Sequence[Value], rows: int) -> pa.Array:
    assert function.kernel is not None
    scalars = function.takes_scalars and not all(isinstance(arg, Literal) for arg in args)
    inputs = []
    for place, (arg, child) in enumerate(zip(args, node.args)):
        if place in function.uniform:
            inputs.append(arg.value)
        elif isinstance(arg, Closure | pa.ListViewArray):
            inputs.append(arg)
        else:
            inputs.append(as_operand(arg, child.data_type) if scalars else as_array(arg, child.data_type, rows))
    offered = (("data_type", node.data_type), ("rows", rows), *node.options)
    result = function.kernel(*inputs, **{name: value for name, value in offered if name in function.keywords})
    if isinstance(result, pa.Scalar):
        return pa.repeat(result, rows)
    return result.combine_chunks() if isinstance(result, pa.ChunkedArray) else result
