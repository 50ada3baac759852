"""The base of all types, and the types that have no parts."""

from __future__ import annotations

import json
import re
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
# Of a string made from columns of different collations. It can be shown, but neither compared nor stored.
INDETERMINATE = StringType()
INDETERMINATE.collation, INDETERMINATE._collated = "null", ("null",)


FLOATING_TYPES = (FloatType, DoubleType)
BYTES_TYPES = (StringType, BinaryType)
