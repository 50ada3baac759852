"""Which types convert to which: implicit casts, the common type of several values, and what a cast can lose."""

from __future__ import annotations

from collections.abc import Sequence
from decimal import Decimal

from sparksql.catalyst import types as t
from sparksql.catalyst.collations.tags import Collate, Strength, uncollated
from sparksql.catalyst.expressions import Cast, Expression, Literal, Mode
from sparksql.catalyst.function import CallSite
from sparksql.catalyst.types import MAX_PRECISION, DataType, DecimalType

_NUMERIC_ORDER = (t.BYTE, t.SHORT, t.INT, t.LONG, t.FLOAT, t.DOUBLE)
_DATETIME_ORDER = (t.DATE, t.TIMESTAMP_NTZ, t.TIMESTAMP)
_READ_FROM_STRINGS = (t.NumericType, t.DatetimeType, t.TimeType, t.BinaryType, t.StringType)


def as_decimal(data_type: DataType) -> DecimalType:
    """The narrowest decimal that holds every value of an integral or decimal type."""
    if isinstance(data_type, t.IntegralType):
        return DecimalType(data_type.digits, 0)
    assert isinstance(data_type, DecimalType)
    return data_type


def decimal_operand_type(operand: Expression) -> DecimalType:
    """Beside a decimal, an integer literal counts only the digits that it has, unless it is a TINYINT."""
    if isinstance(operand, Literal) and operand.value is not None and operand.data_type in (t.SHORT, t.INT, t.LONG):
        return DecimalType(len(str(abs(operand.value))), 0)
    return as_decimal(operand.data_type)


def are_decimal_operands(left: DataType, right: DataType) -> bool:
    """Whether one is a decimal, and the other a decimal or an integer."""
    exact = (DecimalType, t.IntegralType)
    return DecimalType in (type(left), type(right)) and isinstance(left, exact) and isinstance(right, exact)


def wider_decimal(left: DecimalType, right: DecimalType) -> DecimalType:
    """Past 38 digits, those before the point are kept and the fraction is cut."""
    whole = max(left.precision - left.scale, right.precision - right.scale)
    scale = min(max(left.scale, right.scale), MAX_PRECISION - whole)
    return DecimalType(whole + scale, scale)


def paired_parts(left: DataType, right: DataType) -> list[tuple[DataType, DataType]] | None:
    """The types directly inside two nested types of one shape, side by side."""
    if isinstance(left, t.ArrayType) and isinstance(right, t.ArrayType):
        return [(left.elementType, right.elementType)]
    if isinstance(left, t.MapType) and isinstance(right, t.MapType):
        return [(left.keyType, right.keyType), (left.valueType, right.valueType)]
    if isinstance(left, t.StructType) and isinstance(right, t.StructType) and len(left) == len(right):
        return [(one.dataType, other.dataType) for one, other in zip(left.fields, right.fields)]
    return None


def same_structure(left: DataType, right: DataType) -> bool:
    """Whether the types are equal but for field names and nullability."""
    parts = paired_parts(left, right)
    return left == right if parts is None else all(same_structure(*pair) for pair in parts)


def wider_type(left: DataType, right: DataType, ansi: bool, promote_strings: bool = True) -> DataType | None:
    """The type in which values of both types meet, as in UNION, CASE and `coalesce`."""
    if left == right or right == t.NULL:
        return left
    if left == t.NULL:
        return right
    if isinstance(left, t.NumericType) and isinstance(right, t.NumericType):
        return _wider_number(left, right, ansi)
    if isinstance(left, t.DatetimeType) and isinstance(right, t.DatetimeType):
        return max(left, right, key=_DATETIME_ORDER.index)
    if isinstance(left, t.StringType) or isinstance(right, t.StringType):
        text, other = (left, right) if isinstance(left, t.StringType) else (right, left)
        return _meet_string(text, other, ansi) if promote_strings else None
    if isinstance(left, t.TimeType) and isinstance(right, t.TimeType):
        return left if left.precision >= right.precision else right
    if isinstance(left, t.AnsiIntervalType) and isinstance(right, type(left)):
        return type(left)(min(left.startField, right.startField), max(left.endField, right.endField))
    return _wider_nested(left, right, ansi, promote_strings)


def _wider_number(left: DataType, right: DataType, ansi: bool) -> DataType:
    if isinstance(left, DecimalType) or isinstance(right, DecimalType):
        if isinstance(left, t.FLOATING_TYPES) or isinstance(right, t.FLOATING_TYPES):
            return t.DOUBLE
        return wider_decimal(as_decimal(left), as_decimal(right))
    wider = max(left, right, key=_NUMERIC_ORDER.index)
    return t.DOUBLE if ansi and wider == t.FLOAT else wider


def _meet_string(text: DataType, other: DataType, ansi: bool) -> DataType | None:
    """Two collations never meet by their types; see `sparksql.catalyst.collations.precedence`."""
    if not isinstance(other, t.AtomicType) or isinstance(other, t.StringType):
        return None
    if not ansi:
        return None if other in (t.BOOLEAN, t.BINARY) else text
    if isinstance(other, t.NumericType):
        return t.LONG if isinstance(other, t.IntegralType) else t.DOUBLE
    return None if isinstance(other, t.AnsiIntervalType) else other


def _wider_nested(left: DataType, right: DataType, ansi: bool, promote_strings: bool) -> DataType | None:
    pairs = paired_parts(left, right)
    if pairs is None:
        return None
    parts, lossy = [], []
    for pair in pairs:
        if (part := wider_type(*pair, ansi, promote_strings)) is None:
            return None
        parts.append(part)
        lossy.append(not all(cast_always_succeeds(side, part) for side in pair))
    if isinstance(left, t.ArrayType) and isinstance(right, t.ArrayType):
        return t.ArrayType(parts[0], left.containsNull or right.containsNull or lossy[0])
    if isinstance(left, t.MapType) and isinstance(right, t.MapType):
        nullable = left.valueContainsNull or right.valueContainsNull or lossy[1]
        return None if lossy[0] else t.MapType(parts[0], parts[1], nullable)
    assert isinstance(left, t.StructType) and isinstance(right, t.StructType)
    fields = []
    for one, other, part, loses in zip(left.fields, right.fields, parts, lossy):
        if one.name.lower() != other.name.lower():
            return None
        fields.append(t.StructField(one.name, part, one.nullable or other.nullable or loses))
    return t.StructType(fields)


def common_type(data_types: Sequence[DataType], ansi: bool, promote_strings: bool = True) -> DataType | None:
    if not ansi:
        # A number and a date meet only as strings, so those go first.
        data_types = sorted(data_types, key=lambda found: not _holds_strings(found))
    common: DataType = t.NULL
    for data_type in data_types:
        wider = wider_type(common, data_type, ansi, promote_strings)
        if wider is None:
            return None
        common = wider
    return common


def _holds_strings(data_type: DataType) -> bool:
    if isinstance(data_type, t.ArrayType):
        return _holds_strings(data_type.elementType)
    return isinstance(data_type, t.StringType)


def comparison_type(left: Expression, right: Expression, ansi: bool) -> DataType | None:
    """The type in which two values are compared."""
    one, other = left.data_type, right.data_type
    if one == other:
        return one
    if are_decimal_operands(one, other):
        return wider_decimal(decimal_operand_type(left), decimal_operand_type(right))
    if not ansi and isinstance(one, t.StringType) != isinstance(other, t.StringType):
        beside = other if isinstance(one, t.StringType) else one
        if isinstance(beside, t.AnsiIntervalType):
            return None
        if isinstance(beside, t.AtomicType):
            return t.DOUBLE if isinstance(beside, DecimalType) else beside
    if paired_parts(one, other) is None:
        return wider_type(one, other, ansi)
    wider = wider_type(one, other, ansi, promote_strings=False)
    if wider is not None and _widens_tightly(one, other):
        return wider
    return one if same_structure(one, other) else None


def _widens_tightly(left: DataType, right: DataType) -> bool:
    """Inside nested operands, a decimal meets only its own type or an integer that fits it."""
    if (parts := paired_parts(left, right)) is not None:
        return all(_widens_tightly(*pair) for pair in parts)
    if left == right or t.NULL in (left, right) or DecimalType not in (type(left), type(right)):
        return True
    pairs = ((left, right), (right, left))
    return any(isinstance(one, t.IntegralType) and cast_always_succeeds(one, other) for one, other in pairs)


def can_cast_implicitly(source: DataType, target: DataType, ansi: bool) -> bool:
    """Whether an argument of type `source` serves a parameter of type `target`."""
    if source in (target, t.NULL):
        return True
    if isinstance(source, t.StringType):
        return isinstance(target, t.AtomicType if ansi else _READ_FROM_STRINGS)
    if isinstance(target, t.StringType):
        return isinstance(source, t.AtomicType | t.CalendarIntervalType)
    if (parts := paired_parts(source, target)) is not None:
        return all(can_cast_implicitly(*pair, ansi) for pair in parts)
    kinds = (t.NumericType, t.DatetimeType, t.TimeType, t.YearMonthIntervalType, t.DayTimeIntervalType)
    return any(isinstance(source, kind) and isinstance(target, kind) for kind in kinds)


def cast_always_succeeds(source: DataType, target: DataType) -> bool:
    """Whether every value converts, with no error and no NULL. Dates beyond the year 294,000 are disregarded."""
    if source == t.VARIANT != target:
        return False  # it may hold JSON's null
    if source in (target, t.NULL) or isinstance(target, t.StringType | t.VariantType):
        return True
    if isinstance(target, t.TimeType):
        return isinstance(source, t.TimeType | t.DatetimeType)
    if isinstance(target, t.FLOATING_TYPES) or target == t.BOOLEAN:
        return isinstance(source, t.NumericType | t.BooleanType | t.TimestampType)
    if isinstance(target, t.IntegralType):
        narrower = isinstance(source, t.IntegralType) and source.bits <= target.bits
        return narrower or source == t.BOOLEAN or (source, target) == (t.TIMESTAMP, t.LONG)
    if isinstance(target, DecimalType) and isinstance(source, t.IntegralType | DecimalType):
        exact = as_decimal(source)
        room = (target.precision - target.scale) - (exact.precision - exact.scale)
        return room > 0 or (room == 0 and target.scale >= exact.scale)
    if (parts := paired_parts(source, target)) is not None:
        return all(cast_always_succeeds(*pair) for pair in parts)
    if target == t.BINARY or isinstance(source, t.AnsiIntervalType):
        return target == t.BINARY or type(source) is type(target)
    return isinstance(source, t.DatetimeType) and isinstance(target, t.DatetimeType)


def cast_can_fail(source: DataType, target: DataType, mode: Mode) -> bool:
    """With ANSI mode off, only casts of intervals and variants raise."""
    if mode is Mode.TRY or cast_always_succeeds(source, target):
        return False
    return mode is Mode.ANSI or any(
        isinstance(part, t.AnsiIntervalType | t.VariantType) for part in (*t.parts_of(source), *t.parts_of(target))
    )


def cast_can_give_null(source: DataType, target: DataType, mode: Mode) -> bool:
    if mode is Mode.LEGACY and isinstance(target, t.IntegralType) and isinstance(source, t.NumericType):
        return False
    if isinstance(source, t.FLOATING_TYPES) and isinstance(target, DecimalType):
        return True  # for NaN and the infinities
    if source != target and (source == t.VARIANT or target == t.CALENDAR_INTERVAL):
        return True
    return mode is not Mode.ANSI and not cast_always_succeeds(source, target)


def new_cast(expression: Expression, target: DataType, site: CallSite, mode: Mode | None = None) -> Cast:
    expression = uncollated(expression) if expression.data_type.is_collated else expression
    parts = (*t.parts_of(expression.data_type), *t.parts_of(target))
    zoned = t.TIMESTAMP in parts or t.VARIANT in parts
    zoned |= isinstance(target, t.DatetimeType) and expression.data_type == t.STRING  # for 'today'
    return Cast(expression, target, mode or site.mode, site.zone if zoned else None, origin=site.origin)


def cast_to(expression: Expression, target: DataType, site: CallSite, mode: Mode | None = None) -> Expression:
    """The expression as a value of `target`. The caller has checked that the cast is allowed."""
    if expression.data_type == target:
        return expression
    if target.is_collated or expression.data_type.is_collated:
        plain = cast_to(uncollated(expression), t.without_collations(target), site, mode)
        return Collate(plain, target, Strength.DEFAULT, origin=site.origin) if target.is_collated else plain
    if isinstance(expression, Literal):
        widened = None if expression.value is None else _widened_number(expression, target)
        if expression.value is None or widened is not None:
            return Literal(widened, target, origin=expression.origin)
    return new_cast(expression, target, site, mode)


def _widened_number(literal: Literal, target: DataType) -> int | float | Decimal | None:
    """A number's value in another type, where that is plain without running a cast."""
    source, value = literal.data_type, literal.value
    if not isinstance(source, t.NumericType):
        return None
    if target == t.DOUBLE:
        return float(value)
    if isinstance(source, t.IntegralType) and isinstance(target, t.IntegralType):
        return value if value.bit_length() < target.bits else None
    if isinstance(target, DecimalType) and not isinstance(source, t.FLOATING_TYPES):
        numerator, denominator = value.as_integer_ratio()
        unscaled, lost = divmod(numerator * 10**target.scale, denominator)
        return None if lost or abs(unscaled) >= 10**target.precision else Decimal(f"{unscaled}E-{target.scale}")
    return None
