"""Emitters of arithmetic on integers, floats and decimals."""

from __future__ import annotations

import functools
import operator

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Call, Mode
from sparksql.codegen import numbers
from sparksql.codegen.datum import Datum, Span, any_null
from sparksql.codegen.numbers import Site, combine, fit_decimal, scale_of, shift_point
from sparksql.functions.compiled.attach import emitter

_MOST_USEFUL_DIGITS = t.MAX_PRECISION + 1


def _on_numbers(call: Call) -> Call | None:
    return call if isinstance(call.data_type, t.NumericType) else None


def _on_integers(call: Call) -> Call | None:
    return call if isinstance(call.data_type, t.IntegralType) else None


def _overflow(site: Site) -> str:
    return "BINARY_ARITHMETIC_OVERFLOW" if site.type in (t.BYTE, t.SHORT) else "ARITHMETIC_OVERFLOW"


def binary(operation: str, site: Site, left: Datum, right: Datum) -> Datum:
    """Add, sub or mul of two integers or two floats."""
    null = any_null(left, right)
    if isinstance(site.type, t.FLOATING_TYPES):
        return Datum(site.type, getattr(operator, operation)(left.value, right.value), null)
    result = combine(operation, left, right)
    if result.value.bits == 64:
        return numbers.fit(site, result, _overflow(site), type=site.type.sql)
    wrapped, overflowed = left.value.with_overflow(operation, right.value)
    result = Datum(site.type, wrapped, null, Span.of_bits(64))
    if site.options["mode"] is Mode.LEGACY:
        return result
    return numbers.reject(site, result, overflowed, _overflow(site), type=site.type.sql)


def _decimal_binary(operation: str, site: Site, left: Datum, right: Datum) -> Datum:
    if operation == "mul":
        scale = scale_of(left.type) + scale_of(right.type)
    else:
        left, right, scale = _at_one_scale(left, right)
    return fit_decimal(site, shift_point(combine(operation, left, right), scale_of(site.type) - scale))


for _name, _operation in (("add", "add"), ("subtract", "sub"), ("multiply", "mul")):
    emitter(_name, prepare=_on_numbers)(functools.partial(binary, _operation))
    emitter(f"decimal_{_name}")(functools.partial(_decimal_binary, _operation))


def _at_one_scale(left: Datum, right: Datum) -> tuple[Datum, Datum, int]:
    scale = max(scale_of(left.type), scale_of(right.type))
    return shift_point(left, scale - scale_of(left.type)), shift_point(right, scale - scale_of(right.type)), scale


def _checked_divisor(site: Site, dividend: Datum, divisor: Datum, condition: str = "DIVIDE_BY_ZERO") -> Datum:
    return numbers.reject(site, divisor._replace(null=any_null(dividend, divisor)), divisor.value.eq(0), condition)


@emitter("divide")
def divide(site: Site, left: Datum, right: Datum) -> Datum:
    right = _checked_divisor(site, left, right)
    return Datum(site.type, left.value / right.value, right.null)


@emitter("decimal_divide")
def decimal_divide(site: Site, left: Datum, right: Datum) -> Datum:
    digits = scale_of(site.type) - scale_of(left.type) + scale_of(right.type)
    right = _checked_divisor(site, left, right)
    dividend, divisor = shift_point(left, max(digits, 0)), shift_point(right, max(-digits, 0))
    return fit_decimal(site, numbers.divide_rounding(dividend, divisor))


@emitter("integral_divide")
@emitter("decimal_integral_divide")
def integral_divide(site: Site, left: Datum, right: Datum) -> Datum:
    dividend, divisor, _ = _at_one_scale(left, _checked_divisor(site, left, right))
    quotient, _ = numbers.divide(dividend, divisor)
    if isinstance(left.type, t.DecimalType):  # Spark keeps the low 64 bits, even in ANSI mode
        site.options["mode"] = Mode.LEGACY
    return numbers.fit(site, quotient, "ARITHMETIC_OVERFLOW", type=site.type.sql)


@emitter("remainder", prepare=_on_integers)
@emitter("decimal_remainder")
def remainder(site: Site, left: Datum, right: Datum) -> Datum:
    dividend, divisor, scale = _at_one_scale(left, _checked_divisor(site, left, right, "REMAINDER_BY_ZERO"))
    _, rest = numbers.divide(dividend, divisor)
    rest = shift_point(rest, scale_of(site.type) - scale)
    span = rest.span.clamp(Span.of_type(site.type))
    return Datum(site.type, rest.value.to(span.register), rest.null, span)


@emitter("negative", prepare=_on_numbers)
def negative(site: Site, number: Datum) -> Datum:
    if isinstance(site.type, t.FLOATING_TYPES):
        return number._replace(value=-number.value)
    negated = combine("sub", numbers.constant(site.code, 0), number)
    return numbers.fit(site, negated, "ARITHMETIC_OVERFLOW", type=site.type.sql)


@emitter("abs", prepare=_on_numbers)
def absolute(site: Site, number: Datum) -> Datum:
    if isinstance(site.type, t.FLOATING_TYPES):
        return number._replace(value=number.value.abs())
    span = Span(0, number.span.magnitude)
    magnitude = number._replace(value=number.value.to(span.register).abs(), span=span)
    return numbers.fit(site, magnitude, "ARITHMETIC_OVERFLOW", type=site.type.sql)


@emitter("decimal_round")
def decimal_round(site: Site, number: Datum) -> Datum:
    digits = max(min(site.options["digits"], scale_of(number.type)), -_MOST_USEFUL_DIGITS)
    rounded = shift_point(number, digits - scale_of(number.type), site.options["rounding"])
    return fit_decimal(site, shift_point(rounded, scale_of(site.type) - digits))
