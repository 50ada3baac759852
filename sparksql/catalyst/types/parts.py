"""Looking at the parts of a type, and changing them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from sparksql.catalyst.types.atomic import (
    STRING,
    DataType,
    SizedTextType,
    StringType,
    TextType,
)
from sparksql.catalyst.types.nested import (
    ArrayType,
    MapType,
    OpaqueType,
    StructField,
    StructType,
    UserDefinedType,
)


def parts_of(data_type: DataType) -> Iterator[DataType]:
    """The type and all the types inside it."""
    pending = [data_type]
    while pending:
        yield (part := pending.pop())
        if isinstance(part, ArrayType):
            pending.append(part.elementType)
        elif isinstance(part, MapType):
            pending += (part.keyType, part.valueType)
        elif isinstance(part, StructType):
            pending += (field.dataType for field in part.fields)


def with_leaves(data_type: DataType, change: Callable[[DataType], DataType]) -> Any:
    """The type with `change` applied to each part that is no array, map or struct."""
    if isinstance(data_type, ArrayType):
        return ArrayType(with_leaves(data_type.elementType, change), data_type.containsNull)
    if isinstance(data_type, MapType):
        key, value = with_leaves(data_type.keyType, change), with_leaves(data_type.valueType, change)
        return MapType(key, value, data_type.valueContainsNull)
    if isinstance(data_type, StructType):
        return StructType(
            [StructField(f.name, with_leaves(f.dataType, change), f.nullable, f.metadata) for f in data_type]
        )
    return change(data_type)


def without_lengths(data_type: DataType) -> Any:
    """The type as a query sees it, with STRING for each CHAR and VARCHAR."""

    def as_string(leaf: DataType) -> DataType:
        if not isinstance(leaf, SizedTextType):
            return leaf
        return StringType(leaf.collation) if leaf.names_collation else STRING

    return with_leaves(data_type, as_string)


def with_collation(data_type: DataType, text: StringType) -> Any:
    """The type with `text` for each string in it."""
    return with_leaves(data_type, lambda leaf: text if isinstance(leaf, StringType) else leaf)


def without_collations(data_type: DataType) -> Any:
    if not data_type.is_collated:
        return data_type
    return with_leaves(data_type, lambda leaf: leaf.collated(None) if isinstance(leaf, TextType) else leaf)


def with_default_collation(data_type: DataType, default: StringType) -> Any:
    """The type as declared where text without COLLATE has the collation of `default`."""

    def completed(leaf: DataType) -> DataType:
        is_open = isinstance(leaf, TextType) and not (leaf.names_collation or leaf.is_collated)
        return leaf.collated(default.collation) if isinstance(leaf, TextType) and is_open else leaf

    return with_leaves(data_type, completed) if default.is_collated else data_type


def storage_type(data_type: DataType) -> Any:
    """The type with each opaque part replaced by what holds it. Both have the same Arrow form."""
    return with_leaves(data_type, lambda leaf: storage_type(leaf.sqlType()) if isinstance(leaf, OpaqueType) else leaf)


def holds(data_type: DataType, kind: type[DataType]) -> bool:
    """Whether the type, or any type inside it, is of this class."""
    return any(isinstance(part, kind) for part in parts_of(data_type))


def is_orderable(data_type: DataType) -> bool:
    return all(
        is_orderable(part.sqlType())
        if isinstance(part, UserDefinedType)
        else not isinstance(part, MapType | OpaqueType)
        for part in parts_of(data_type)
    )
