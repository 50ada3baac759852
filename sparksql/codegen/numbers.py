"""Exact arithmetic in generated code. Spans choose the narrowest registers and remove needless overflow checks."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, Protocol

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Mode
from sparksql.codegen.datum import Datum, Span, any_flag, any_null, exact
from sparksql.codegen.ir import BOOL, I64, I128, Code, Value, Variable, integer
from sparksql.codegen.jit import Helper

_OPERATIONS: dict[str, Callable[[Any, Any], Any]] = {"add": operator.add, "sub": operator.sub, "mul": operator.mul}
OUT_OF_RANGE = "NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION"


class Site(Protocol):
    """The operation that is being emitted."""

    @property
    def code(self) -> Code: ...

    @property
    def type(self) -> t.DataType: ...

    @property
    def options(self) -> dict[str, Any]: ...

    def fail_if(self, condition: Value, name: str, **values: str) -> None:
        """Ends the query with the error of that name."""


def reject(site: Site, result: Datum, invalid: Value, name: str, **values: str) -> Datum:
    """Where `invalid` holds for a value that is not NULL: an error in ANSI mode, and otherwise NULL."""
    if site.options["mode"] is not Mode.ANSI:
        return result._replace(null=any_flag(result.null, invalid))
    site.fail_if(invalid if result.null is None else invalid & ~result.null, name, **values)
    return result


def outside(value: Value, known: Span, allowed: Span) -> Value:
    too_low = value < allowed.low if known.low < allowed.low else None
    too_high = value > allowed.high if known.high > allowed.high else None
    found = any_flag(too_low, too_high)
    return value.code.value(0, BOOL) if found is None else found


def fit(site: Site, number: Datum, name: str, **values: str) -> Datum:
    """The number as a value of the site's type. In legacy mode an integer that does not fit wraps around."""
    allowed = Span.of_type(site.type)
    if number.span.within(allowed):
        return number._replace(type=site.type)
    if site.options["mode"] is Mode.LEGACY and isinstance(site.type, t.IntegralType):
        return exact(site.type, number.value.to(integer(site.type.bits)), number.null, allowed)
    narrowed = exact(site.type, number.value, number.null, number.span.union(Span(0, 0)).clamp(allowed))
    return reject(site, narrowed, outside(number.value, number.span, allowed), name, **values)


def fit_decimal(site: Site, number: Datum) -> Datum:
    return fit(site, number, OUT_OF_RANGE, type=site.type.sql)


def constant(code: Code, number: int) -> Datum:
    span = Span(number, number)
    return Datum(t.LONG, code.value(number, span.register), None, span)


def combine(operation: str, left: Datum, right: Datum) -> Datum:
    """The exact result of add, sub or mul, in a register as wide as it needs."""
    apply = _OPERATIONS[operation]
    corners = [apply(a, b) for a in left.span for b in right.span]
    span = Span(min(corners), max(corners))
    register = span.union(left.span).union(right.span).register
    if operation == "mul" and register.width > 128:
        value = _wide_product(left.value, right.value, register)
    else:
        value = apply(left.value.to(register), right.value.to(register))
    return exact(left.type, value, any_null(left, right), span)


def _fits_word(value: Value) -> Value:
    return value.to(I64).to(value.type).eq(value)


def _wide_product(left: Value, right: Value, register: Any) -> Value:
    """Wide types mostly hold small values, whose product takes two instructions."""
    code = left.code
    product = Variable(code, (left.to(I64).to(I128) * right.to(I64).to(I128)).to(register))
    with code.when(~(_fits_word(left) & _fits_word(right)), likely=False):
        product.set(left.to(register) * right.to(register))
    return product.get()


def _wide_division(bits: int) -> Helper:
    """LLVM leaves 128-bit division to a library that the process may lack, and does wider ones a bit at a time."""

    def divide(code: Code, dividend: Value, divisor: Value) -> None:
        kind = integer(bits)
        a, b = dividend.pointer(kind)[0], divisor.pointer(kind)[0]
        whole, rest, quotient = b.abs(), Variable(code, a.abs()), Variable(code, 0, kind)
        dropped = (whole.bit_length() - 31).max(0)
        top = (whole >> dropped.to(kind)).to(I64) + (dropped > 0).to(I64)
        # Each round takes off about 30 bits of the quotient. Rounding the divisor's top up keeps it from overshooting.
        with code.loop() as done:
            done.jump_if(rest.get() < whole)
            skipped = (rest.get().bit_length() - 63).max(0)
            estimate, shift = (rest.get() >> skipped.to(kind)).to(I64) / top, skipped - dropped
            step = ((estimate >> (-shift).max(0)).to(kind) << shift.max(0).to(kind)).max(1)
            quotient.add(step)
            rest.add(-(step * whole))
        dividend.pointer(kind)[0] = ((a ^ b) < 0).choose(-quotient.get(), quotient.get())

    return Helper(divide, f"divide{bits}")


_WIDE_DIVISIONS = {bits: _wide_division(bits) for bits in (128, 256, 512)}


def divide(dividend: Datum, divisor: Datum) -> tuple[Datum, Datum]:
    """The quotient, rounded towards zero, and the remainder. Both are arbitrary where the divisor is zero."""
    code, null = dividend.code, any_null(dividend, divisor)
    quotients = Span(-dividend.span.magnitude, dividend.span.magnitude)
    register = quotients.union(divisor.span).register
    a, b = dividend.value.to(register), divisor.value.to(register)
    b = (b.eq(0) if null is None else b.eq(0) | null).choose(1, b)
    if register == I64:
        quotient = a / b
    elif dividend.value.type == divisor.value.type == I64:  # only the smallest value over -1 is too wide
        negates = b.to(I64).eq(-1)
        quotient = negates.choose(-a, (a.to(I64) / negates.choose(1, b.to(I64))).to(register))
    else:
        found = Variable(code, 0, register)
        with code.block() as done:
            with code.when(_fits_word(a) & _fits_word(b) & a.to(I64).ne(Span.of_bits(64).low), likely=True):
                found.set((a.to(I64) / b.to(I64)).to(register))
                done.jump()
            operands = Variable(code, a), Variable(code, b)
            _WIDE_DIVISIONS[register.width].emit(code, *(operand.address for operand in operands))
            found.set(operands[0].get())
        quotient = found.get()
    if divisor.span.low > 0:
        quotients = Span(-(quotients.high // divisor.span.low), quotients.high // divisor.span.low)
    most = min(dividend.span.magnitude, divisor.span.magnitude)
    remainder = exact(dividend.type, a - quotient * b, null, Span(-most, most))
    return exact(dividend.type, quotient, null, quotients), remainder


def divide_rounding(dividend: Datum, divisor: Datum, rounding: str = "half_up") -> Datum:
    quotient, remainder = divide(dividend, divisor)
    register = Span(-2 * divisor.span.magnitude, 2 * divisor.span.magnitude).register
    twice, whole = remainder.value.to(register).abs() << 1, divisor.value.to(register).abs()
    negative = (dividend.value < 0) ^ (divisor.value < 0)
    if rounding == "half_up":
        away = twice >= whole
    elif rounding == "half_even":
        away = (twice > whole) | (twice.eq(whole) & quotient.value.to(BOOL))
    else:
        away = twice.ne(0) & (negative if rounding == "floor" else ~negative)
    return combine("add", quotient, Datum(t.LONG, away.choose(negative.choose(-1, 1), 0), None, Span(-1, 1)))


def shift_point(number: Datum, digits: int, rounding: str = "half_up") -> Datum:
    """The number times ten to the power of `digits`."""
    if digits == 0:
        return number
    power = constant(number.code, 10 ** abs(digits))
    return combine("mul", number, power) if digits > 0 else divide_rounding(number, power, rounding)


def scale_of(data_type: t.DataType) -> int:
    return data_type.scale if isinstance(data_type, t.DecimalType) else 0
