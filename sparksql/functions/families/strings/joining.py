"""Joining and reversing. `concat` and `reverse` also take arrays."""

from __future__ import annotations

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.catalyst.coercion import cast_to
from sparksql.catalyst.expressions import CaseWhen, Comparison, Expression, Literal, Mode, int_literal
from sparksql.catalyst.function import CallSite
from sparksql.columnar.values import is_valid, only_where
from sparksql.errors import error
from sparksql.functions.entries import primitive, rewrite, scalar
from sparksql.functions.families.collections.lists import Lists
from sparksql.functions.families.collections.reshaping import concat_arrays, reversed_elements
from sparksql.functions.families.strings.slices import joined
from sparksql.functions.families.strings.text import STRING_OR_BINARY, Text, alike
from sparksql.functions.signature import TEXT, TypeClass, optional, repeated
from sparksql.functions.vectors import integers, pick
from sparksql.settings import language

STRINGS = t.ArrayType(t.STRING)
SEQUENCE = TypeClass(
    "a string, a binary value or an array", lambda found: isinstance(found, t.BinaryType | t.ArrayType), (t.STRING,)
)
ARRAY_OF_STRINGS = TypeClass(
    "an array of strings", lambda found: isinstance(found, t.ArrayType) and found.elementType == t.STRING, (STRINGS,)
)
ONE_OR_MANY_STRINGS = TypeClass("a string or an array of strings", ARRAY_OF_STRINGS.accepts, (t.STRING, STRINGS))


@primitive("concat", takes_scalars=True)
def concatenated(*parts: Any) -> pa.Array:
    return joined(*parts)


@rewrite(
    "concat",
    args={"cols": repeated(SEQUENCE, required=False)},
    examples={"concat('a', 1, 'b')": "a1b", "concat(array(1), array(2, 3))": [1, 2, 3]},
)
def concat(site: CallSite, *cols: Expression) -> Expression:
    """Strings, binary values or arrays, one after the other. It is NULL if any of them is."""
    if any(isinstance(col.data_type, t.ArrayType) for col in cols):
        return concat_arrays(site, cols)
    as_string = site.settings[language.CONCAT_BINARY_AS_STRING]
    parts = [cast_to(col, t.STRING, site) for col in cols] if as_string else alike(cols, site)
    return concatenated.call(site, parts, parts[0].data_type) if parts else Literal("", t.STRING)


def _join_elements(array: pa.Array, separator: Any) -> pa.Array:
    lists = Lists.of(array)
    present = lists.filtered(is_valid(lists.elements)) if lists.elements.null_count else lists
    return only_where(pc.binary_join(present.array(), separator), present.lengths > 0)


@scalar(
    "concat_ws",
    args={"sep": t.STRING, "cols": repeated(ONE_OR_MANY_STRINGS, required=False)},
    returns=t.STRING,
    examples={"concat_ws('-', 'a', NULL, array('b', 'c'))": "a-b-c"},
    strict=False,
    gives_null=lambda call: call.args[0].nullable,
)
def concat_ws(separator: pa.Array, *cols: pa.Array) -> pa.Array:
    """Strings and the elements of arrays, with `sep` between them. NULLs are left out."""
    parts = [_join_elements(col, separator) if pa.types.is_list(col.type) else col for col in cols]
    if parts and not any(part.null_count for part in parts):
        return pc.binary_join_element_wise(*parts, separator)
    # Arrow's own skipping of NULLs loses the rows that hold nothing else.
    lists = Lists.across(parts, len(separator), pa.string())
    return pc.binary_join(lists.filtered(is_valid(lists.elements)).array(), separator)


@scalar(
    "array_join",
    args={"col": ARRAY_OF_STRINGS, "delimiter": TEXT, "null_replacement": optional(TEXT)},
    returns=t.STRING,
    examples={"array_join(array('a', NULL, 'c'), '-')": "a-c", "array_join(array('a', NULL), '-', '?')": "a-?"},
)
def array_join(col: pa.Array, delimiter: pa.Array, null_replacement: pa.Array | None = None) -> pa.Array:
    """The elements with `delimiter` between them. NULLs are left out unless they have a replacement."""
    lists = Lists.of(col)
    if null_replacement is None:
        lists = lists.filtered(is_valid(lists.elements))
    else:
        lists = Lists(lists.offsets, pc.coalesce(lists.elements, pick(null_replacement, lists.rows)))
    return pc.binary_join(lists.array(), delimiter)


@primitive("reverse")
def reversed_characters(col: pa.Array) -> pa.Array:
    if col.type == pa.binary() or Text(col).is_ascii:
        return pc.binary_reverse(col.view(pa.binary())).view(col.type)
    return pc.utf8_reverse(col)


@rewrite("reverse", args={"col": SEQUENCE}, examples={"reverse('été!')": "!été", "reverse(array(1, 2))": [2, 1]})
def reverse(site: CallSite, col: Expression) -> Expression:
    """The characters, bytes or elements, from the last to the first."""
    kernel = reversed_elements if isinstance(col.data_type, t.ArrayType) else reversed_characters
    return kernel.call(site, [col], col.data_type)


@primitive("elt_index", gives_null=True)
def checked_index(n: pa.Array, *, count: int, mode: Mode) -> pa.Array:
    index = integers(n)
    outside = (index < 1) | (index > count)
    if mode is Mode.ANSI and outside.any():
        raise error("INVALID_ARRAY_INDEX", index=index[outside][0], size=count)
    return n


@rewrite("elt", args={"n": t.INT, "inputs": repeated(STRING_OR_BINARY)}, examples={"elt(2, 'a', 'b', 'c')": "b"})
def elt(site: CallSite, n: Expression, *inputs: Expression) -> Expression:
    """The nth of the other arguments, counting from 1."""
    choices = alike(inputs, site)
    index = checked_index.call(site, [n], t.INT, count=len(choices))
    tests = tuple(Comparison("=", index, int_literal(place + 1)) for place in range(len(choices)))
    return CaseWhen(tests, tuple(choices), Literal(None, choices[0].data_type))
