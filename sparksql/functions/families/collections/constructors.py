"""Arrays and structs made from other values."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Alias, Attribute, Call, Expression, Literal, OuterReference, unalias
from sparksql.catalyst.function import CallSite
from sparksql.columnar.arrays import arrow_type
from sparksql.columnar.values import from_fields, is_valid
from sparksql.errors import error
from sparksql.functions.arguments import size_varies, wrong_count
from sparksql.functions.entries import primitive, rewrite
from sparksql.functions.evaluator import evaluate_constant
from sparksql.functions.families.collections.elements import array_type
from sparksql.functions.families.collections.lists import Lists, checked_offsets, counting
from sparksql.functions.families.extraction import GET_ARRAY_STRUCT_FIELDS, GET_STRUCT_FIELD
from sparksql.functions.signature import ANY, ARRAY, ONLY_INT, repeated, unify
from sparksql.functions.vectors import integers, pick

ANY_VALUES = {"cols": repeated(ANY, required=False)}


@primitive("array", strict=False)
def new_array(*cols: pa.Array, rows: int) -> pa.Array:
    return Lists.across(cols, rows, pa.null()).array()


@rewrite("array", args=ANY_VALUES, examples={"array(1, NULL, 3)": [1, None, 3]})
def array(site: CallSite, *cols: Expression) -> Expression:
    """An array of the values, in their common type."""
    elements = unify("array", cols, site)
    element_type = elements[0].data_type if elements else t.NULL
    return new_array.call(site, elements, t.ArrayType(element_type, any(element.nullable for element in elements)))


@primitive("named_struct", strict=False)
def new_struct(*cols: pa.Array, rows: int, data_type: t.DataType) -> pa.Array:
    return from_fields(cols, np.ones(rows, np.bool_), arrow_type(data_type))


def _struct_of(site: CallSite, names: Sequence[str], values: Sequence[Expression]) -> Expression:
    fields = [t.StructField(name, value.data_type, value.nullable) for name, value in zip(names, values)]
    return new_struct.call(site, values, t.StructType(fields))


def _own_name(col: Expression) -> str | None:
    if isinstance(col, Attribute | Alias | OuterReference):
        return col.name
    if isinstance(col, Call) and col.function in (GET_STRUCT_FIELD, GET_ARRAY_STRUCT_FIELDS):
        parent, position = col.args[0].data_type, dict(col.options)["position"]
        fields = parent.elementType if isinstance(parent, t.ArrayType) else parent
        assert isinstance(fields, t.StructType) and isinstance(position, int)
        return fields.names[position]
    return None


@rewrite("struct", args=ANY_VALUES, examples={"struct(1, 'a').col2": "a"})
def struct(site: CallSite, *cols: Expression) -> Expression:
    """A struct of the values. A field takes its column's name, or else is called `col1`, `col2` and so on."""
    names = [_own_name(col) or f"col{place + 1}" for place, col in enumerate(cols)]
    return _struct_of(site, names, [unalias(col) for col in cols])


@rewrite("named_struct", args=ANY_VALUES, examples={"named_struct('x', 1, 'y', 2).y": 2})
def named_struct(site: CallSite, *cols: Expression) -> Expression:
    """A struct from names and values in turn."""
    if len(cols) % 2:
        raise wrong_count("named_struct", "an even number of", len(cols), site)
    if not all(name.foldable and name.data_type == t.STRING for name in cols[::2]):
        raise error("DATATYPE_MISMATCH.CREATE_NAMED_STRUCT_WITHOUT_FOLDABLE_STRING", at=site.origin)
    names = [evaluate_constant(name).value for name in cols[::2]]
    if None in names:
        raise error("DATATYPE_MISMATCH.UNEXPECTED_NULL", at=site.origin, what="The name of a field")
    return _struct_of(site, names, cols[1::2])


@primitive("array_repeat", strict=False, gives_null=lambda call: call.args[1].nullable, fails=size_varies)
def repeated_element(col: pa.Array, count: pa.Array) -> pa.Array:
    lengths = np.maximum(integers(count), 0)
    offsets = checked_offsets(lengths)
    return Lists(offsets, pick(col, np.repeat(np.arange(len(col)), lengths))).array(is_valid(count))


@rewrite("array_repeat", args={"col": ANY, "count": ONLY_INT}, examples={"array_repeat('a', 2)": ["a", "a"]})
def array_repeat(site: CallSite, col: Expression, count: Expression) -> Expression:
    """An array that holds the value `count` times."""
    return repeated_element.call(site, [col, count], t.ArrayType(col.data_type, col.nullable))


@primitive("arrays_zip")
def zipped(*cols: pa.Array, data_type: t.ArrayType) -> pa.Array:
    parts = [Lists.of(col) for col in cols]
    lengths = np.max([part.lengths for part in parts], axis=0)
    rows, places = np.repeat(np.arange(len(lengths)), lengths), counting(lengths)
    fields = [pick(part.elements, part.offsets[rows] + places, places < part.lengths[rows]) for part in parts]
    return Lists(checked_offsets(lengths), from_fields(fields, None, arrow_type(data_type.elementType))).array()


@rewrite(
    "arrays_zip",
    args={"cols": repeated(ARRAY, required=False)},
    examples={"arrays_zip(array(1, 2), array('a'))['1']": ["a", None]},
)
def arrays_zip(site: CallSite, *cols: Expression) -> Expression:
    """An array of structs, of which the nth holds the nth element of each array. Shorter arrays give NULLs."""
    fields = [
        t.StructField(_own_name(col) or str(place), array_type(col).elementType) for place, col in enumerate(cols)
    ]
    data_type = t.ArrayType(t.StructType(fields), False)
    return zipped.call(site, [unalias(col) for col in cols], data_type) if cols else Literal((), data_type)
