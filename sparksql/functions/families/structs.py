"""Adds, replaces and drops the fields of a struct, for `Column.withField` and `Column.dropFields`.

The struct stands only once in the resulting call, so a long chain of changes stays as long as it was written.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeAlias

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Call, Expression
from sparksql.catalyst.function import CallSite
from sparksql.catalyst.parser import parse_name
from sparksql.columnar.arrays import arrow_type
from sparksql.columnar.values import from_fields, is_valid
from sparksql.errors import error
from sparksql.functions.arguments import constant
from sparksql.functions.entries import primitive, rewrite
from sparksql.functions.families.extraction import field_position
from sparksql.functions.signature import ANY, TEXT, TypeClass, repeated, unexpected_type
from sparksql.settings import language

_STRUCT = TypeClass("a struct", lambda found: isinstance(found, t.StructType))

# Each field of the result: the position that it had, or None for the new value.
_Layout: TypeAlias = tuple[int | None, ...]


def _rebuilt(
    structs: pa.Array, value: pa.Array | None, path: Sequence[int], layout: _Layout, form: pa.DataType
) -> pa.Array:
    fields = [structs.field(position) for position in range(structs.type.num_fields)]
    if path:
        fields[path[0]] = _rebuilt(fields[path[0]], value, path[1:], layout, form.field(path[0]).type)
    else:
        fields = [value if position is None else fields[position] for position in layout]
    return from_fields(fields, is_valid(structs), form)


def _is_nullable(call: Call) -> bool:
    return call.args[0].nullable


@primitive("update_fields", strict=False, gives_null=_is_nullable)
def _updated(
    structs: pa.Array, value: pa.Array | None = None, *, path: tuple[int, ...], layout: _Layout, data_type: t.DataType
) -> pa.Array:
    return _rebuilt(structs, value, path, layout, arrow_type(data_type))


def _update(site: CallSite, struct: Expression, name: Expression, value: Expression | None) -> Expression:
    *parents, last = parse_name(text) if (text := constant("update_fields", "name", name, site)) else ("",)
    levels, path = [struct.data_type], []
    for parent in parents:
        path.append(field_position(_checked(levels[-1], struct, site), parent, site))
        levels.append(_checked(levels[-1], struct, site).fields[path[-1]].dataType)
    fields = _checked(levels.pop(), struct, site).fields
    fold = str if site.settings[language.CASE_SENSITIVE] else str.lower
    layout = tuple([None if fold(field.name) == fold(last) else place for place, field in enumerate(fields)])
    if value is None:
        layout = tuple([place for place in layout if place is not None])
        if not layout:
            raise error("DATATYPE_MISMATCH.CANNOT_DROP_ALL_FIELDS", at=site.origin)
    else:
        layout = layout if None in layout else (*layout, None)
        fields = [*fields, t.StructField(last, value.data_type, value.nullable)]
    result = t.StructType([fields[-1 if place is None else place] for place in layout])
    for level, place, parent in reversed(list(zip(levels, path, parents))):
        fields = list(_checked(level, struct, site).fields)
        fields[place] = t.StructField(parent, result, fields[place].nullable)
        result = t.StructType(fields)
    return _updated.call(site, [struct] if value is None else [struct, value], result, path=tuple(path), layout=layout)


def _checked(found: t.DataType, struct: Expression, site: CallSite) -> t.StructType:
    if not isinstance(found, t.StructType):
        raise unexpected_type("update_fields", 0, struct, "a struct at each step of the field's name", site)
    return found


def _change_title(struct: str, name: str, change: str) -> str:
    parents = parse_name(name)[:-1] if name else ()
    for depth in range(len(parents), 0, -1):
        change = f"WithField(update_fields({'.'.join((struct, *parents[:depth]))}, {change}))"
    return change


def _title(changes: Callable[[Sequence[str]], list[tuple[str, str]]]) -> Callable[[Sequence[str]], str]:
    def title(args: Sequence[str]) -> str:
        # The title of a nested change repeats the struct's, so that of a long chain would double at each link.
        inner = args[0] if len(args[0]) < 1000 else "..."
        return f"update_fields({args[0]}, {', '.join(_change_title(inner, *change) for change in changes(args))})"

    return title


@rewrite(
    "with_field",
    args={"col": _STRUCT, "name": TEXT, "value": ANY},
    examples={"with_field(named_struct('a', 1), 'b', 2).b": 2},
    display=_title(lambda args: [(args[1], f"WithField({args[2]})")]),
)
def with_field(site: CallSite, col: Expression, name: Expression, value: Expression) -> Expression:
    """A struct with a field added or replaced. Dots in the name lead into inner structs."""
    return _update(site, col, name, value)


@rewrite(
    "drop_fields",
    args={"col": _STRUCT, "names": repeated(TEXT)},
    examples={"to_json(drop_fields(named_struct('a', 1, 'b', 2), 'a'))": '{"b":2}'},
    display=_title(lambda args: [(name, "dropfield()") for name in args[1:]]),
)
def drop_fields(site: CallSite, col: Expression, *names: Expression) -> Expression:
    """A struct without the named fields. Those that do not exist are ignored."""
    for name in names:
        col = _update(site, col, name, None)
    return col


@primitive("unwrap_udt")
def _unwrapped(values: pa.Array) -> pa.Array:
    return values


@rewrite(
    "unwrap_udt",
    args={"col": TypeClass("a user-defined type", lambda found: isinstance(found, t.UserDefinedType), for_null=t.NULL)},
    examples={"unwrap_udt(NULL)": None},
)
def unwrap_udt(site: CallSite, value: Expression) -> Expression:
    """A value of a user-defined type, as the SQL value that stores it."""
    found = value.data_type
    return _unwrapped.call(site, [value], found.sqlType()) if isinstance(found, t.UserDefinedType) else value
