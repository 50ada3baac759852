"""Spark's data types. These are also the public classes of `sparksql.sql.types`.

The engine never changes a type. Only users call `StructType.add`, so the API copies a schema that it takes or gives.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, Protocol

from sparksql.errors import PySparkException, error

MAX_PRECISION = 38
MAX_TIME_PRECISION = 9
COLLATIONS = ("UTF8_BINARY", "UTF8_LCASE", "UTF8_BINARY_RTRIM", "UTF8_LCASE_RTRIM")
COLLATION_QUALIFIER = "SYSTEM.BUILTIN."
COLLATIONS_KEY = "__COLLATIONS"  # in a stored field's metadata, so that readers which know no collations see strings
_ICU_NAME = r"(UNICODE|[A-Z]{2})(?:_([A-Z]{4}))?(?:_([A-Z]{3}))?((?:_(?:[CA][IS]|RTRIM)){0,3})"


class ValueForms(Protocol):
    """Converts one value between its Python form and the plain one that PySpark calls internal."""

    def differ(self, data_type: DataType) -> bool: ...

    def to_internal(self, data_type: DataType, value: Any) -> Any: ...

    def from_internal(self, data_type: DataType, value: Any) -> Any: ...


class DataType:
    """Base of all types. Two types are equal if their classes and parameters are."""

    _simple: ClassVar[str | None] = None
    value_forms: ClassVar[ValueForms]  # set by `sparksql.sql.types`, which knows rows

    def _parameters(self) -> tuple[Any, ...]:
        return ()

    @property
    def is_collated(self) -> bool:
        """Whether it is or holds text whose collation is not UTF8_BINARY."""
        return False

    def __eq__(self, other: object) -> bool:
        return self is other or (type(other) is type(self) and self._parameters() == other._parameters())

    def __hash__(self) -> int:
        return hash((type(self), self._parameters()))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, self._parameters()))})"

    @classmethod
    def typeName(cls) -> str:
        return cls.__name__.removesuffix("Type").lower()

    def simpleString(self) -> str:
        return self._simple or self.typeName()

    def jsonValue(self) -> str | dict[str, Any]:
        return self.simpleString() if self._parameters() else self.typeName()

    def json(self) -> str:
        return json.dumps(self.jsonValue(), separators=(",", ":"), sort_keys=True)

    @property
    def sql(self) -> str:
        """The type as SQL spells it."""
        return self.simpleString().upper()

    @classmethod
    def fromDDL(cls, ddl: str) -> DataType:
        """Reads one type, such as `array<int>`, or a list of fields, such as `a INT, b STRING`."""
        from sparksql.catalyst.parser import parse_data_type, parse_schema

        try:
            return parse_data_type(ddl)
        except PySparkException as failure:
            if len(ddl.split()) < 2 and ":" not in ddl:
                raise failure
        return parse_schema(ddl)

    def toNullable(self) -> DataType:
        """The same type, with NULL allowed in every part."""
        return self

    def needConversion(self) -> bool:
        """Whether `toInternal` and `fromInternal` change a value."""
        return self.value_forms.differ(self)

    def toInternal(self, obj: Any) -> Any:
        """A Python value in plain form: a date as days, a timestamp as microseconds, a row as a tuple."""
        return self.value_forms.to_internal(self, obj)

    def fromInternal(self, obj: Any) -> Any:
        """The reverse of `toInternal`."""
        return self.value_forms.from_internal(self, obj)


class NullType(DataType):
    """The type of a bare NULL."""

    @classmethod
    def typeName(cls) -> str:
        return "void"


class AtomicType(DataType):
    """A type with no parts."""


class BooleanType(AtomicType):
    """True or false."""


class NumericType(AtomicType):
    """Any number."""


class IntegralType(NumericType):
    """A signed integer of `bits` bits, whose values all fit a decimal of `digits` digits."""

    bits: ClassVar[int]
    digits: ClassVar[int]


class ByteType(IntegralType):
    _simple, bits, digits = "tinyint", 8, 3


class ShortType(IntegralType):
    _simple, bits, digits = "smallint", 16, 5


class IntegerType(IntegralType):
    _simple, bits, digits = "int", 32, 10


class LongType(IntegralType):
    _simple, bits, digits = "bigint", 64, 20


class FractionalType(NumericType):
    """A number that may have a fraction."""


class FloatType(FractionalType):
    """32-bit floating point. NaN equals itself and is larger than any other value."""


class DoubleType(FractionalType):
    """64-bit floating point. NaN equals itself and is larger than any other value."""


class DecimalType(FractionalType):
    """An exact number of `precision` digits, `scale` of them after the point."""

    def __init__(self, precision: int = 10, scale: int = 0) -> None:
        self.precision, self.scale = precision, scale

    def _parameters(self) -> tuple[Any, ...]:
        return self.precision, self.scale

    def __repr__(self) -> str:
        return f"DecimalType({self.precision},{self.scale})"

    def simpleString(self) -> str:
        return f"decimal({self.precision},{self.scale})"


class TextType(AtomicType):
    """UTF-8 text. Its collation says how it is compared; UTF8_BINARY does that byte by byte."""

    def __init__(self, collation: str | None = None) -> None:
        self.collation = COLLATIONS[0] if collation is None else collation_named(collation)
        self.names_collation = collation is not None  # if not, a DEFAULT COLLATION applies
        self._collated = () if self.collation == COLLATIONS[0] else (self.collation,)

    def _parameters(self) -> tuple[Any, ...]:
        return self._collated

    @property
    def is_collated(self) -> bool:
        return bool(self._collated)

    @property
    def ignores_case(self) -> bool:
        return self.collation.startswith("UTF8_LCASE")

    @property
    def ignores_trailing_spaces(self) -> bool:
        return self.collation.endswith("_RTRIM")

    def isUTF8BinaryCollation(self) -> bool:
        return not self._collated

    def simpleString(self) -> str:
        return " collate ".join((self.typeName(), *self._collated))

    def collated(self, collation: str | None) -> TextType:
        """The same type with another collation."""
        return type(self)(collation)


class StringType(TextType):
    """Text of any length."""


class SizedTextType(TextType):
    """Text of at most `length` characters. Only a table's declared schema has it; in a query it is a string."""

    def __init__(self, length: int, collation: str | None = None) -> None:
        super().__init__(collation)
        self.length = length

    def _parameters(self) -> tuple[Any, ...]:
        return self.length, *self._collated

    def simpleString(self) -> str:
        return " collate ".join((f"{self.typeName()}({self.length})", *self._collated))

    def collated(self, collation: str | None) -> TextType:
        return type(self)(self.length, collation)


class CharType(SizedTextType):
    """Text that is padded with spaces to `length` characters."""


class VarcharType(SizedTextType):
    """Text of at most `length` characters."""


class BinaryType(AtomicType):
    """Bytes."""


class DatetimeType(AtomicType):
    """A date or a timestamp."""


class DateType(DatetimeType):
    """Days since 1970-01-01."""


class TimestampType(DatetimeType):
    """An instant, as microseconds since 1970-01-01 UTC. It is shown in the session's zone."""


class TimestampNTZType(DatetimeType):
    """A wall-clock time with no zone, as microseconds since 1970-01-01 00:00."""

    @classmethod
    def typeName(cls) -> str:
        return "timestamp_ntz"


class TimeType(AtomicType):
    """A time of day, as nanoseconds since midnight, with `precision` digits after the second."""

    def __init__(self, precision: int = 6) -> None:
        self.precision = precision

    def _parameters(self) -> tuple[Any, ...]:
        return (self.precision,)

    def simpleString(self) -> str:
        return f"time({self.precision})"


class AnsiIntervalType(AtomicType):
    """An interval that is written with the units from `startField` to `endField`."""

    units: ClassVar[tuple[str, ...]]

    def __init__(self, startField: int | None = None, endField: int | None = None) -> None:
        self.startField = startField or 0
        self.endField = endField if endField is not None else len(self.units) - 1 if startField is None else startField

    def _parameters(self) -> tuple[Any, ...]:
        return self.startField, self.endField

    def simpleString(self) -> str:
        first, last = self.units[self.startField], self.units[self.endField]
        return f"interval {first}" if first == last else f"interval {first} to {last}"


class YearMonthIntervalType(AnsiIntervalType):
    """A number of months."""

    YEAR, MONTH = range(2)
    units = ("year", "month")


class DayTimeIntervalType(AnsiIntervalType):
    """A number of microseconds."""

    DAY, HOUR, MINUTE, SECOND = range(4)
    units = ("day", "hour", "minute", "second")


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


NULL = NullType()
BOOLEAN = BooleanType()
BYTE = ByteType()
SHORT = ShortType()
INT = IntegerType()
LONG = LongType()
FLOAT = FloatType()
DOUBLE = DoubleType()
STRING = StringType()
BINARY = BinaryType()
DATE = DateType()
TIMESTAMP = TimestampType()
TIMESTAMP_NTZ = TimestampNTZType()
TIME = TimeType()
CALENDAR_INTERVAL = CalendarIntervalType()
VARIANT = VariantType()
# Of a string made from columns of different collations. It can be shown, but neither compared nor stored.
INDETERMINATE = StringType()
INDETERMINATE.collation, INDETERMINATE._collated = "null", ("null",)

CONTAINER_TYPES = (ArrayType, MapType, StructType)
NESTED_TYPES = (*CONTAINER_TYPES, OpaqueType)  # what generated code leaves to Arrow
FLOATING_TYPES = (FloatType, DoubleType)
BYTES_TYPES = (StringType, BinaryType)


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


def collation_named(name: str) -> str:
    """The collation's name as Spark spells it."""
    short = name.upper().removeprefix(COLLATION_QUALIFIER).removeprefix("BUILTIN.")
    if short in COLLATIONS:
        return short
    if not (match := re.fullmatch(_ICU_NAME, short)):
        raise error("COLLATION_INVALID_NAME", name=name, known=", ".join(COLLATIONS))
    language, script, country, modifiers = match.groups("")
    locale = language if language == "UNICODE" else language.lower(), script.title(), country
    return "_".join([*filter(None, locale), *[word for word in ("CI", "AI", "RTRIM") if word in modifiers]])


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


def _with_own_texts(data_type: DataType, path: str, change: Callable[[str, TextType], DataType]) -> DataType:
    """Changes the texts of one field, but not those in a struct inside it, whose fields have metadata of their own."""
    if isinstance(data_type, ArrayType):
        return ArrayType(_with_own_texts(data_type.elementType, f"{path}.element", change), data_type.containsNull)
    if isinstance(data_type, MapType):
        key = _with_own_texts(data_type.keyType, f"{path}.key", change)
        return MapType(key, _with_own_texts(data_type.valueType, f"{path}.value", change), data_type.valueContainsNull)
    return change(path, data_type) if isinstance(data_type, TextType) else data_type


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
