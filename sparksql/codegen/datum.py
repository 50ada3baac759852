"""SQL values inside generated code, and how they compare and hash."""

from __future__ import annotations

from typing import Any, NamedTuple

from sparksql.catalyst import types as t
from sparksql.codegen import text
from sparksql.codegen.hashing import mix
from sparksql.codegen.ir import BOOL, F32, F64, I32, I64, I128, Code, Label, Type, Value, Variable, integer

_NULL_HASH = 0x5BD1E9955BD1E995
_REGISTERS: dict[t.DataType, Type] = {t.BOOLEAN: BOOL, t.FLOAT: F32, t.DOUBLE: F64}


class Span(NamedTuple):
    """The least and greatest value that an exact number can have. It decides widths, and which checks are needed."""

    low: int
    high: int

    @staticmethod
    def of_bits(bits: int) -> Span:
        return Span(-(1 << (bits - 1)), (1 << (bits - 1)) - 1)

    @staticmethod
    def of_type(data_type: t.DataType) -> Span:
        if isinstance(data_type, t.DecimalType):
            return Span(1 - 10**data_type.precision, 10**data_type.precision - 1)
        if isinstance(data_type, t.IntegralType):
            return Span.of_bits(data_type.bits)
        if isinstance(data_type, t.NullType):
            return Span(0, 0)
        return Span.of_bits(32 if isinstance(data_type, t.DateType | t.YearMonthIntervalType) else 64)

    @property
    def magnitude(self) -> int:
        return max(-self.low, self.high)

    @property
    def storage_bits(self) -> int:
        needed = max(self.high.bit_length() if self.high > 0 else 0, (~self.low).bit_length() if self.low < 0 else 0)
        return max(8, 1 << needed.bit_length())

    @property
    def register(self) -> Type:
        return integer(max(64, self.storage_bits))

    def within(self, other: Span) -> bool:
        return other.low <= self.low and self.high <= other.high

    def union(self, other: Span) -> Span:
        return Span(min(self.low, other.low), max(self.high, other.high))

    def clamp(self, other: Span) -> Span:
        return Span(max(self.low, other.low), min(self.high, other.high))


class Datum(NamedTuple):
    """One value. Under a NULL, `value` is arbitrary, though a string's bytes can still be read.

    An exact number (integer, decimal, date, time or interval) is an integer in `span.register`. A string or binary is
    an address with a `length`. A nested value is a row of the stored array `parts`, or has its elements as `parts`.
    """

    type: t.DataType
    value: Value
    null: Value | None = None  # None: never NULL
    span: Span = Span(0, 0)
    length: Value | None = None
    parts: Any = None

    @property
    def code(self) -> Code:
        return self.value.code

    @property
    def is_true(self) -> Value:
        return self.value if self.null is None else self.value & ~self.null

    @property
    def is_false(self) -> Value:
        return ~self.value if self.null is None else ~(self.value | self.null)

    @property
    def is_null(self) -> Value:
        return self.code.value(0, BOOL) if self.null is None else self.null

    @property
    def size(self) -> Value:
        assert self.length is not None
        return self.length


def is_exact(data_type: t.DataType) -> bool:
    return not isinstance(data_type, (t.BooleanType, *t.FLOATING_TYPES, *t.BYTES_TYPES, *t.NESTED_TYPES))


def register_of(data_type: t.DataType) -> Type:
    """A register that holds any value of the type."""
    if is_exact(data_type):
        return Span.of_type(data_type).register
    return _REGISTERS.get(data_type, I64)


def exact(data_type: t.DataType, value: Value, null: Value | None, span: Span) -> Datum:
    return Datum(data_type, value.to(span.register), null, span)


def null_of(code: Code, data_type: t.DataType) -> Datum:
    kind = I64 if is_exact(data_type) else register_of(data_type)
    length = code.value(0) if isinstance(data_type, t.BYTES_TYPES) else None
    return Datum(data_type, code.value(0, kind), code.value(1, BOOL), length=length)


class Choice:
    """A value that one of several branches, or rounds of a loop, supplies. It starts as NULL."""

    def __init__(self, code: Code, data_type: t.DataType) -> None:
        self._type, self._register = data_type, register_of(data_type)
        self._value, self._length = Variable(code, 0, self._register), Variable(code, 0)
        self._null = Variable(code, 1, BOOL)
        self._span, self._nullable = Span(0, 0), False

    def set(self, datum: Datum, only_if: Value | None = None) -> None:
        parts = (datum.value.to(self._register), datum.is_null, datum.length)
        for variable, part in zip((self._value, self._null, self._length), parts):
            if part is not None:
                variable.set(part if only_if is None else only_if.choose(part, variable.get()))
        self._span, self._nullable = self._span.union(datum.span), self._nullable or datum.null is not None

    def take(self, datum: Datum, end: Label) -> None:
        self.set(datum)
        end.jump()

    def datum(self) -> Datum:
        """After all the code that sets it, of which some must have run."""
        return self._read(self._null.get() if self._nullable else None, self._span)

    def so_far(self) -> Datum:
        return self._read(self._null.get(), Span.of_type(self._type))

    def _read(self, null: Value | None, span: Span) -> Datum:
        if is_exact(self._type):
            return exact(self._type, self._value.get(), null, span)
        length = self._length.get() if isinstance(self._type, t.BYTES_TYPES) else None
        return Datum(self._type, self._value.get(), null, length=length)


def any_flag(*flags: Value | None) -> Value | None:
    """Whether one is set, where None is never set."""
    found = None
    for flag in flags:
        if flag is not None:
            found = flag if found is None else found | flag
    return found


def any_null(*data: Datum) -> Value | None:
    return any_flag(*(datum.null for datum in data))


def _aligned(left: Datum, right: Datum) -> tuple[Value, Value]:
    if not is_exact(left.type):
        return left.value, right.value
    register = left.span.union(right.span).register
    return left.value.to(register), right.value.to(register)


def is_nan(value: Value) -> Value:
    return value.ne(value)


def equal(left: Datum, right: Datum) -> Value:
    """Of values that are not NULL. NaN equals NaN."""
    if left.length is not None:
        return text.equal(left.value, left.size, right.value, right.size)
    a, b = _aligned(left, right)
    return a.eq(b) | (is_nan(a) & is_nan(b)) if a.is_float else a.eq(b)


def same(left: Datum, right: Datum) -> Value:
    """Like `equal`, but NULL is the same as NULL and as nothing else."""
    null = any_null(left, right)
    values_equal = equal(left, right)
    return values_equal if null is None else null.choose(left.is_null & right.is_null, values_equal)


def less(left: Datum, right: Datum) -> Value:
    """Of values that are not NULL. NaN is the greatest."""
    if left.length is not None:
        return text.less(left.value, left.size, right.value, right.size)
    a, b = _aligned(left, right)
    if a.is_float:
        return (a < b) | (is_nan(b) & ~is_nan(a))
    return ~a & b if a.type == BOOL else a < b


def normalized(datum: Datum) -> Datum:
    """With one NaN and one zero, as keys need."""
    if not datum.value.is_float:
        return datum
    return datum._replace(value=is_nan(datum.value).choose(float("nan"), datum.value + 0.0))


def hash_of(code: Code, keys: list[Datum], seed: Value | int = 0) -> Value:
    """64 well-mixed bits that depend on the values alone, not on how they are stored."""
    state = code.value(seed)
    for key in keys:
        value = normalized(key).value
        if key.length is not None:
            word = text.hash_bytes.emit(code, value, key.length)
        elif value.is_float:
            word = value.reinterpret(I64 if value.type == F64 else I32).to(I64)
        elif value.bits > 64:
            word = value.to(I64)
            word = word + ((value.to(I128) - word.to(I128)) >> 64).to(I64) * _NULL_HASH
        else:
            word = value.to(I64)
        state = mix(state, word if key.null is None else key.null.choose(_NULL_HASH, word))
    return state
