"""Arrays, maps, structs and the types that are held as them, with their JSON, DDL and printed forms."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import Any

from sparksql.catalyst.types.atomic import (
    BINARY,
    COLLATIONS,
    COLLATIONS_KEY,
    INDETERMINATE,
    INT,
    LONG,
    AtomicType,
    DataType,
    TextType,
)
from sparksql.errors import error


class ArrayType(DataType):
    def __init__(self, elementType: DataType, containsNull: bool = True) -> None:
        self.elementType, self.containsNull = elementType, containsNull

    def _parameters(self) -> tuple[Any, ...]:
        return self.elementType, self.containsNull

    @property
    def is_collated(self) -> bool:
        return self.elementType.is_collated

    def simpleString(self) -> str:
        return f"array<{self.elementType.simpleString()}>"

    def jsonValue(self) -> dict[str, Any]:
        return {"type": "array", "elementType": self.elementType.jsonValue(), "containsNull": self.containsNull}

    @property
    def sql(self) -> str:
        return f"ARRAY<{self.elementType.sql}>"

    def toNullable(self) -> ArrayType:
        return ArrayType(self.elementType.toNullable())

    @classmethod
    def fromJson(cls, json: dict[str, Any]) -> ArrayType:
        return cls(from_json_value(json["elementType"]), json["containsNull"])


class MapType(DataType):
    def __init__(self, keyType: DataType, valueType: DataType, valueContainsNull: bool = True) -> None:
        self.keyType, self.valueType, self.valueContainsNull = keyType, valueType, valueContainsNull

    def _parameters(self) -> tuple[Any, ...]:
        return self.keyType, self.valueType, self.valueContainsNull

    @property
    def is_collated(self) -> bool:
        return self.keyType.is_collated or self.valueType.is_collated

    def simpleString(self) -> str:
        return f"map<{self.keyType.simpleString()},{self.valueType.simpleString()}>"

    def jsonValue(self) -> dict[str, Any]:
        return {
            "type": "map",
            "keyType": self.keyType.jsonValue(),
            "valueType": self.valueType.jsonValue(),
            "valueContainsNull": self.valueContainsNull,
        }

    @property
    def sql(self) -> str:
        return f"MAP<{self.keyType.sql}, {self.valueType.sql}>"

    def toNullable(self) -> MapType:
        return MapType(self.keyType.toNullable(), self.valueType.toNullable())

    @classmethod
    def fromJson(cls, json: dict[str, Any]) -> MapType:
        return cls(from_json_value(json["keyType"]), from_json_value(json["valueType"]), json["valueContainsNull"])


class StructField(DataType):
    def __init__(
        self, name: str, dataType: DataType, nullable: bool = True, metadata: dict[str, Any] | None = None
    ) -> None:
        self.name, self.dataType, self.nullable, self.metadata = name, dataType, nullable, metadata or {}

    def _parameters(self) -> tuple[Any, ...]:
        return self.name, self.dataType, self.nullable

    def __eq__(self, other: object) -> bool:
        return isinstance(other, StructField) and super().__eq__(other) and self.metadata == other.metadata

    __hash__ = DataType.__hash__

    def simpleString(self) -> str:
        return f"{self.name}:{self.dataType.simpleString()}"

    def jsonValue(self) -> dict[str, Any]:
        collations: dict[str, str] = {}

        def noted(path: str, text: TextType) -> DataType:
            if text == INDETERMINATE:
                raise error("INDETERMINATE_COLLATION_IN_SCHEMA", column=path)
            if text.is_collated:
                collations[path] = f"{'spark' if text.collation in COLLATIONS else 'icu'}.{text.collation}"
            return text.collated(None)

        kind = _with_own_texts(self.dataType, self.name, noted).jsonValue()
        metadata = {**self.metadata, COLLATIONS_KEY: collations} if collations else self.metadata
        return {"name": self.name, "type": kind, "nullable": self.nullable, "metadata": metadata}

    def with_noted_collations(self) -> StructField:
        """A stored field, with the collations that its metadata names moved into its type."""
        metadata = dict(self.metadata)
        if not (collations := metadata.pop(COLLATIONS_KEY, None)):
            return self

        def collated(path: str, text: TextType) -> DataType:
            return text.collated(collations[path].partition(".")[2]) if path in collations else text

        return StructField(self.name, _with_own_texts(self.dataType, self.name, collated), self.nullable, metadata)

    @property
    def sql(self) -> str:
        return f"{self.name}: {self.dataType.sql}{'' if self.nullable else ' NOT NULL'}"

    @classmethod
    def fromJson(cls, json: dict[str, Any]) -> StructField:
        stored = cls(json["name"], from_json_value(json["type"]), json.get("nullable", True), json.get("metadata"))
        return stored.with_noted_collations()


class StructType(DataType):
    def __init__(self, fields: list[StructField] | None = None) -> None:
        self.fields = list(fields or ())

    def _parameters(self) -> tuple[Any, ...]:
        return tuple(self.fields)

    @property
    def is_collated(self) -> bool:
        return any(field.dataType.is_collated for field in self.fields)

    def __repr__(self) -> str:
        return f"StructType({self.fields!r})"

    def __iter__(self) -> Iterator[StructField]:
        return iter(self.fields)

    def __len__(self) -> int:
        return len(self.fields)

    def __getitem__(self, key: str | int | slice) -> Any:
        if isinstance(key, str):
            return {field.name: field for field in reversed(self.fields)}[key]
        return StructType(self.fields[key]) if isinstance(key, slice) else self.fields[key]

    @property
    def names(self) -> list[str]:
        return [field.name for field in self.fields]

    def fieldNames(self) -> list[str]:
        return self.names

    def simpleString(self) -> str:
        return f"struct<{','.join(field.simpleString() for field in self.fields)}>"

    def jsonValue(self) -> dict[str, Any]:
        return {"type": "struct", "fields": [field.jsonValue() for field in self.fields]}

    @property
    def sql(self) -> str:
        return f"STRUCT<{', '.join(field.sql for field in self.fields)}>"

    def add(
        self,
        field: str | StructField,
        data_type: str | DataType | None = None,
        nullable: bool = True,
        metadata: dict[str, Any] | None = None,
    ) -> StructType:
        """Appends a field to this very type, and returns it."""
        if not isinstance(field, StructField):
            if data_type is None:
                raise error("ARGUMENT_REQUIRED", name="data_type", when="with a field's name")
            field_type = from_json_value(data_type) if isinstance(data_type, str) else data_type
            field = StructField(field, field_type, nullable, metadata)
        self.fields.append(field)
        return self

    def toNullable(self) -> StructType:
        return StructType([StructField(f.name, f.dataType.toNullable(), True, f.metadata) for f in self.fields])

    @classmethod
    def fromJson(cls, json: dict[str, Any]) -> StructType:
        return cls([StructField.fromJson(field) for field in json["fields"]])

    def toDDL(self) -> str:
        return ",".join(f"{quoted(f.name)} {_ddl(f.dataType)}{'' if f.nullable else ' NOT NULL'}" for f in self.fields)

    def treeString(self, maxDepth: int | None = None) -> str:
        """The text of `printSchema`, down to `maxDepth` levels if that is above zero."""
        return "".join(f"{line}\n" for line in ("root", *_tree_lines(self, " |", maxDepth or -1)))


class OpaqueType(DataType):
    """A type whose values are held as those of `sqlType()`, with parts that a query cannot name."""

    @classmethod
    def sqlType(cls) -> DataType:
        raise error("NOT_IMPLEMENTED", problem=f"{cls.__name__} must define the class method `sqlType`.")


class CalendarIntervalType(OpaqueType):
    """Months, days and microseconds, none of which is a fixed number of another."""

    @classmethod
    def typeName(cls) -> str:
        return "interval"

    @classmethod
    def sqlType(cls) -> StructType:
        return StructType([StructField("months", INT), StructField("days", INT), StructField("microseconds", LONG)])


class VariantType(OpaqueType, AtomicType):
    """Semi-structured data, in the binary encoding that Parquet specifies."""

    @classmethod
    def sqlType(cls) -> StructType:
        return StructType([StructField("value", BINARY), StructField("metadata", BINARY)])


class UserDefinedType(OpaqueType):
    """A type for a Python class, whose objects name it in their attribute `__UDT__`.

    A subclass defines `sqlType`, `module`, `serialize` and `deserialize`.
    """

    @classmethod
    def typeName(cls) -> str:
        return cls.__name__.lower()

    @classmethod
    def module(cls) -> str:
        """The module from which the subclass can be imported."""
        return cls.__module__

    @classmethod
    def scalaUDT(cls) -> str:
        """The name of the JVM class under which Spark stores the type, if it has one."""
        return ""

    def serialize(self, obj: Any) -> Any:
        """The object as a Python value of `sqlType()`."""
        raise error("NOT_IMPLEMENTED", problem=f"{type(self).__name__} must define `serialize`.")

    def deserialize(self, datum: Any) -> Any:
        """The reverse of `serialize`."""
        raise error("NOT_IMPLEMENTED", problem=f"{type(self).__name__} must define `deserialize`.")

    def simpleString(self) -> str:
        return "udt"

    @property
    def sql(self) -> str:
        return self.sqlType().sql

    def jsonValue(self) -> dict[str, Any]:
        names = {"class": self.scalaUDT(), "pyClass": f"{self.module()}.{type(self).__name__}"}
        return {"type": "udt", **{k: name for k, name in names.items() if name}, "sqlType": self.sqlType().jsonValue()}

    @classmethod
    def fromJson(cls, json: dict[str, Any]) -> UserDefinedType:
        """The subclass must be loaded already: a stored schema never makes us import or unpickle anything."""
        pending = [UserDefinedType]
        while pending:
            pending += (kind := pending.pop()).__subclasses__()
            same_in_spark = kind.scalaUDT() and kind.scalaUDT() == json.get("class")
            if same_in_spark or f"{kind.module()}.{kind.__name__}" == json.get("pyClass"):
                return kind()
        raise error("CANNOT_PARSE_DATATYPE", value=f"{json.get('pyClass')}, whose module must be imported first")


CALENDAR_INTERVAL = CalendarIntervalType()
VARIANT = VariantType()


CONTAINER_TYPES = (ArrayType, MapType, StructType)
NESTED_TYPES = (*CONTAINER_TYPES, OpaqueType)  # what generated code leaves to Arrow


def _with_own_texts(data_type: DataType, path: str, change: Callable[[str, TextType], DataType]) -> DataType:
    """Changes the texts of one field, but not those in a struct inside it, whose fields have metadata of their own."""
    if isinstance(data_type, ArrayType):
        return ArrayType(_with_own_texts(data_type.elementType, f"{path}.element", change), data_type.containsNull)
    if isinstance(data_type, MapType):
        key = _with_own_texts(data_type.keyType, f"{path}.key", change)
        return MapType(key, _with_own_texts(data_type.valueType, f"{path}.value", change), data_type.valueContainsNull)
    return change(path, data_type) if isinstance(data_type, TextType) else data_type


def quoted(name: str) -> str:
    """The name as SQL text, in backticks if it needs them."""
    return name if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) else f"`{name.replace('`', '``')}`"


def from_json_value(value: str | dict[str, Any]) -> DataType:
    """The inverse of `jsonValue`."""
    if isinstance(value, str):
        return DataType.fromDDL(value)
    if value.get("type") == "udt":
        return UserDefinedType.fromJson(value)
    nested = next((kind for kind in CONTAINER_TYPES if kind.typeName() == value.get("type")), None)
    if nested is None:
        raise error("CANNOT_PARSE_DATATYPE", value=value)
    return nested.fromJson(value)


def _ddl(data_type: DataType) -> str:
    """Like `sql`, but with field names quoted so that the text can be read back."""
    if isinstance(data_type, ArrayType):
        return f"ARRAY<{_ddl(data_type.elementType)}>"
    if isinstance(data_type, MapType):
        return f"MAP<{_ddl(data_type.keyType)}, {_ddl(data_type.valueType)}>"
    if isinstance(data_type, StructType):
        fields = (f"{quoted(f.name)}: {_ddl(f.dataType)}{'' if f.nullable else ' NOT NULL'}" for f in data_type)
        return f"STRUCT<{', '.join(fields)}>"
    return data_type.sql


def _tree_lines(data_type: DataType, indent: str, levels: int) -> Iterator[str]:
    parts: list[tuple[str, DataType, str]] = []
    if isinstance(data_type, ArrayType):
        parts = [("element", data_type.elementType, f" (containsNull = {data_type.containsNull})")]
    elif isinstance(data_type, MapType):
        note = f" (valueContainsNull = {data_type.valueContainsNull})"
        parts = [("key", data_type.keyType, ""), ("value", data_type.valueType, note)]
    elif isinstance(data_type, StructType):
        parts = [(field.name, field.dataType, f" (nullable = {field.nullable})") for field in data_type]
    for name, part, note in parts if levels else ():
        title = part.typeName() if isinstance(part, NESTED_TYPES) else part.jsonValue()
        if isinstance(part, UserDefinedType) and part.scalaUDT():
            title = part.simpleString()
        yield f"{indent}-- {name}: {title}{note.replace('True', 'true').replace('False', 'false')}"
        yield from _tree_lines(part, f"{indent}    |", levels - 1)
