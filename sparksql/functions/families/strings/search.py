"""Finding and replacing one string within another."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Call, CaseWhen, Comparison, Expression, IsNull, Literal, Or, int_literal
from sparksql.catalyst.function import CallSite
from sparksql.columnar.arrays import from_numpy
from sparksql.columnar.values import from_numbers, list_parts, scalar_of
from sparksql.errors import error
from sparksql.functions.entries import primitive, rewrite, scalar
from sparksql.functions.families.strings.text import Text
from sparksql.functions.signature import optional, uniform
from sparksql.functions.vectors import Integers, are_constant, broadcast, integers, per_row, pick

ZERO, ONE = int_literal(0), int_literal(1)


def _bytes(value: Any) -> Any:
    return value.as_buffer().to_pybytes() if isinstance(value, pa.Scalar) else value.view(pa.binary())


def _test(source: Any, part: Any, vectorised: Callable[..., pa.Array], test: Callable[..., bool]) -> pa.Array:
    if are_constant(part):
        return vectorised(source, _bytes(part))
    return per_row(test, t.BOOLEAN, *map(_bytes, broadcast(source, part)))


@scalar(
    "startswith",
    args={"str": t.STRING, "prefix": t.STRING},
    returns=t.BOOLEAN,
    examples={"startswith('harbour', 'har')": True},
    takes_scalars=True,
)
def startswith(source: Any, prefix: Any) -> pa.Array:
    """Whether the string begins with `prefix`."""
    return _test(source, prefix, pc.starts_with, bytes.startswith)


@scalar(
    "endswith",
    args={"str": t.STRING, "suffix": t.STRING},
    returns=t.BOOLEAN,
    examples={"endswith('harbour', 'har')": False},
    takes_scalars=True,
)
def endswith(source: Any, suffix: Any) -> pa.Array:
    """Whether the string ends with `suffix`."""
    return _test(source, suffix, pc.ends_with, bytes.endswith)


@scalar(
    "contains",
    args={"left": t.STRING, "right": t.STRING},
    returns=t.BOOLEAN,
    examples={"contains('harbour', 'rb')": True},
    takes_scalars=True,
)
def contains(source: Any, part: Any) -> pa.Array:
    """Whether `right` occurs in `left`."""
    if are_constant(part):
        return pc.match_substring(source, _bytes(part))
    text, needles = map(Text, broadcast(source, part))
    counts = np.diff(np.searchsorted(text.find_all(needles), text.offsets))
    return from_numpy((counts > 0) | (np.diff(needles.offsets) == 0))


@scalar(
    "replace",
    args={"src": t.STRING, "search": t.STRING, "replace": optional(t.STRING, Literal("", t.STRING))},
    returns=t.STRING,
    examples={"replace('a-b-c', '-', '+')": "a+b+c", "replace('a-b-c', '-')": "abc"},
    takes_scalars=True,
)
def replace(source: Any, search: Any, replacement: Any) -> pa.Array:
    """Replaces or removes every occurrence of `search`."""
    if are_constant(search, replacement):
        return pc.replace_substring(source, _bytes(search), _bytes(replacement)) if _bytes(search) else source
    return per_row(
        lambda text, old, new: text.replace(old, new) if old else text, t.STRING, source, search, replacement
    )


def _nth_occurrence(text: Text, needles: Text, lower: Integers, upper: Integers, count: Integers) -> Integers:
    """Where a needle begins for the nth time from `lower` up, or if `count` is negative from `upper` down; else -1."""
    found = text.find_all(needles)
    first, end = np.searchsorted(found, lower), np.searchsorted(found, upper, side="right")
    index = np.where(count > 0, first + count - 1, end + count)
    return np.append(found, -1)[np.where((index >= first) & (index < end), index, -1)]


def _occurrence_may_be_invalid(call: Call) -> bool:
    return not (isinstance(call.args[3], Literal) and (call.args[3].value or 0) > 0)


@primitive("instr", fails=_occurrence_may_be_invalid)
def position_of(source: pa.Array, needle: pa.Array, start: pa.Array, occurrence: pa.Array) -> pa.Array:
    text, needles, position, count = Text(source), Text(needle), integers(start), integers(occurrence)
    if count.min() < 1:
        raise error("INVALID_PARAMETER_VALUE.OCCURRENCE", occurrence=count.min())
    offsets, starts = text.characters()
    first, last = offsets[:-1], offsets[1:]
    lower = np.where(position > 0, np.minimum(first + position - 1, last), first)
    upper = np.maximum(last + np.minimum(position, -1) + 1, first)
    if starts is not None:
        lower, upper = starts[lower], starts[upper]
    found = _nth_occurrence(text, needles, lower, upper - 1, count * np.sign(position))
    index = found if starts is None else np.searchsorted(starts, found)
    is_empty = np.diff(needles.offsets) == 0
    return from_numbers(np.select([is_empty, found < 0], [1, 0], index - first + 1), pa.int32())


@primitive("first_position", uniform=frozenset({1}))
def _first_position(source: pa.Array, needle: str) -> pa.Array:
    found, text = integers(pc.find_substring(source, needle)), Text(source)
    offsets, starts = text.characters()
    if starts is not None:
        found = np.where(found < 0, -1, np.searchsorted(starts, text.offsets[:-1] + found) - offsets[:-1])
    return from_numbers(found + 1, pa.int32())


def _position(site: CallSite, source: Expression, needle: Expression, *rest: Expression) -> Expression:
    if rest == (ONE, ONE) and isinstance(needle, Literal) and needle.value and needle.value.isprintable():
        return _first_position.call(site, [source, needle], t.INT)
    return position_of.call(site, [source, needle, *rest], t.INT)


def _instr_title(args: Sequence[str]) -> str:
    return f"instr({', '.join(args)}{', 1' * (len(args) == 3)})"


@rewrite(
    "instr",
    args={"str": t.STRING, "substr": t.STRING, "start": optional(t.INT, ONE), "occurrence": optional(t.INT, ONE)},
    display=_instr_title,
    examples={"instr('banana', 'an')": 2, "instr('banana', 'a', -1, 2)": 4},
)
def instr(site: CallSite, *args: Expression) -> Expression:
    """The position from 1 of `substr`, or 0. A negative `start` counts from the end and searches backwards."""
    return _position(site, *args)


@rewrite(
    "locate position",
    args={"substr": t.STRING, "str": t.STRING, "pos": optional(t.INT, ONE)},
    examples={"locate('an', 'banana', 3)": 4},
)
def locate(site: CallSite, needle: Expression, source: Expression, pos: Expression) -> Expression:
    """The position from 1 of the first `substr` at or after `pos`, or 0."""
    if isinstance(pos, Literal) and (pos.value or 0) > 0:
        return _position(site, source, needle, pos, ONE)
    found = position_of.call(site, [source, needle, pos, ONE], t.INT)
    is_known = Or((Comparison(">", pos, ZERO), IsNull(found)))
    return CaseWhen((IsNull(pos), is_known), (ZERO, found), ZERO)


@scalar(
    "substring_index",
    args={"str": t.STRING, "delim": t.STRING, "count": t.INT},
    returns=t.STRING,
    examples={"substring_index('a.b.c', '.', 2)": "a.b", "substring_index('a.b.c', '.', -1)": "c"},
)
def substring_index(source: pa.Array, delimiter: pa.Array, count: pa.Array) -> pa.Array:
    """What precedes the nth delimiter, or if `count` is negative, what follows the nth from the end."""
    text, needles, n = Text(source), Text(delimiter), integers(count)
    first, last, sizes = text.offsets[:-1], text.offsets[1:], np.diff(needles.offsets)
    found = _nth_occurrence(text, needles, first, last - 1, n)
    begin = np.where((n < 0) & (found >= 0), found + sizes, first)
    end = np.select([(n == 0) | (sizes == 0), (n > 0) & (found >= 0)], [first, found], last)
    return text.ranges(begin, end)


def _part_may_be_zero(call: Call) -> bool:
    return not (isinstance(call.args[2], Literal) and call.args[2].value)


@scalar(
    "split_part",
    args={"src": t.STRING, "delimiter": uniform(t.STRING), "partNum": t.INT},
    returns=t.STRING,
    examples={"split_part('a.b.c', '.', 2)": "b", "split_part('a.b.c', '.', -4)": ""},
    gives_null=True,
    fails=_part_may_be_zero,
)
def split_part(source: pa.Array, delimiter: str, part: pa.Array) -> pa.Array:
    """The nth part between delimiters, from the end if `partNum` is negative, or an empty string."""
    n = integers(part)
    if not n.all():
        raise error("INVALID_INDEX_OF_ZERO")
    offsets, parts = list_parts(pc.split_pattern(source, delimiter)) if delimiter else (np.arange(len(n) + 1), source)
    index = np.where(n > 0, offsets[:-1] + n - 1, offsets[1:] + n)
    return pc.coalesce(pick(parts, index, (index >= offsets[:-1]) & (index < offsets[1:])), scalar_of("", t.STRING))


def _place_in_set(item: str, listed: str) -> int:
    items = listed.split(",")
    return items.index(item) + 1 if item in items else 0


@scalar(
    "find_in_set",
    args={"str": t.STRING, "str_array": t.STRING},
    returns=t.INT,
    examples={"find_in_set('b', 'a,b,c')": 2},
)
def find_in_set(item: pa.Array, listed: pa.Array) -> pa.Array:
    """The position from 1 of a string in a list separated by commas, or 0."""
    return per_row(_place_in_set, t.INT, item, listed)
