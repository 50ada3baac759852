"""The arithmetic operators: which primitive each pair of types calls for."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from types import UnionType

from sparksql.catalyst import types as t
from sparksql.catalyst.coercion import are_decimal_operands, cast_to, decimal_operand_type, new_cast, wider_type
from sparksql.catalyst.expressions import And, Call, CaseWhen, Comparison, Expression, Literal, Mode, int_literal
from sparksql.catalyst.function import CallSite
from sparksql.functions.entries import ENTRIES, Primitive, TypedTitle, rewrite
from sparksql.functions.families.arithmetic import calendar_intervals, numeric, temporal, times_of_day
from sparksql.functions.signature import ANY, TypeClass, mismatched_operands, optional
from sparksql.settings import language

OPERANDS = {"left": ANY, "right": ANY}
_SIGNED = TypeClass(
    "a number or an interval", lambda found: isinstance(found, t.NumericType | t.AnsiIntervalType), (t.DOUBLE,)
)
_NEGATABLE = _SIGNED._replace(accepts=lambda found: _SIGNED.accepts(found) or found == t.CALENDAR_INTERVAL)
_PRIMITIVES = {
    "+": (numeric.ADD, numeric.DECIMAL_ADD),
    "-": (numeric.SUBTRACT, numeric.DECIMAL_SUBTRACT),
    "*": (numeric.MULTIPLY, numeric.DECIMAL_MULTIPLY),
    "/": (numeric.DIVIDE, numeric.DECIMAL_DIVIDE),
    "%": (numeric.REMAINDER, numeric.DECIMAL_REMAINDER),
    "div": (numeric.INTEGRAL_DIVIDE, numeric.DECIMAL_INTEGRAL_DIVIDE),
}


def infix(symbol: str) -> Callable[[Sequence[str]], str]:
    """Titles such as `(a + b)`. More operands group from the left."""
    return lambda args: "(" * (len(args) - 1) + args[0] + "".join(f" {symbol} {arg})" for arg in args[1:])


def operand_type(
    symbol: str, left: t.DataType, right: t.DataType, accepted: type | UnionType, for_null: t.DataType, site: CallSite
) -> t.DataType:
    """The one type that both operands take. With ANSI mode off, a string counts as a double."""
    if not site.ansi:
        left, right = (t.DOUBLE if side == t.STRING else side for side in (left, right))
    common = wider_type(left, right, site.ansi)
    if common == t.NULL:
        return for_null
    if common is not None and isinstance(common, accepted):
        return common
    kinds = {type(left), type(right)}
    promoted = t.StringType in kinds or kinds == {t.DecimalType, t.DoubleType}
    raise mismatched_operands(symbol, *((common, common) if common and promoted else (left, right)), site)


def arithmetic(symbol: str, left: Expression, right: Expression, site: CallSite, mode: Mode) -> Expression:
    """`left symbol right`, for one of `+ - * / % div`."""
    one, other = left.data_type, right.data_type
    if not (isinstance(one, t.NumericType) and isinstance(other, t.NumericType)):
        for resolve in (times_of_day.resolve, calendar_intervals.resolve, temporal.resolve):
            if (found := resolve(symbol, left, right, site, mode)) is not None:
                return found
    if symbol == "div":
        common = operand_type(symbol, one, other, t.IntegralType | t.DecimalType, t.LONG, site)
    else:
        common = operand_type(symbol, one, other, t.NumericType, t.DOUBLE, site)
    if symbol == "/" and one == t.NULL:
        common = t.DOUBLE
    on_numbers, on_decimals = _PRIMITIVES[symbol]
    if isinstance(common, t.DecimalType):
        if not are_decimal_operands(one, other):
            left, right = cast_to(left, common, site), cast_to(right, common, site)
        return _decimal_call(on_decimals, left, right, site, mode)
    result = {"/": t.DOUBLE, "div": t.LONG}.get(symbol, common)
    operands = []
    for operand in (left, right):
        typed = cast_to(operand, common, site, mode) if operand.data_type == t.STRING else operand
        operands.append(cast_to(typed, result, site))
    return on_numbers.call(site, operands, result, mode=mode)


def _decimal_call(operation: Primitive, left: Expression, right: Expression, site: CallSite, mode: Mode) -> Call:
    one, other = decimal_operand_type(left), decimal_operand_type(right)
    result: t.DataType = t.LONG
    if operation is not numeric.DECIMAL_INTEGRAL_DIVIDE:
        result = numeric.decimal_result_type(operation, one, other, site.settings[language.DECIMAL_PRECISION_LOSS])
    return operation.call(site, [cast_to(left, one, site), cast_to(right, other, site)], result, mode=mode)


@rewrite("+", args=OPERANDS, display=infix("+"), examples={"1 + 2": 3, "string(DATE '2024-02-28' + 2)": "2024-03-01"})
def plus(site: CallSite, left: Expression, right: Expression) -> Expression:
    """The sum of two numbers or intervals, or a date or timestamp moved forward."""
    return arithmetic("+", left, right, site, site.mode)


@rewrite(
    "-",
    args={"left": ANY, "right": optional(ANY)},
    display=lambda args: infix("-")(args) if args[1:] else f"(- {args[0]})",
    examples={"5 - 7": -2, "-(5 - 7)": 2},
)
def minus(site: CallSite, left: Expression, right: Expression | None = None) -> Expression:
    """The difference of two numbers, intervals, dates or timestamps, or a date or timestamp moved back.

    Before one operand, it is `negative`.
    """
    if right is None:
        return negative(site, *ENTRIES["negative"].signature.bind([left], site))
    return arithmetic("-", left, right, site, site.mode)


@rewrite("*", args=OPERANDS, display=infix("*"), examples={"6 * 7": 42})
def times(site: CallSite, left: Expression, right: Expression) -> Expression:
    """The product of a number and a number or an interval."""
    return arithmetic("*", left, right, site, site.mode)


def _quotient_title(args: Sequence[str], types: Sequence[t.DataType]) -> str:
    return f"divide_interval({', '.join(args)})" if t.CALENDAR_INTERVAL in types else infix("/")(args)


@rewrite("/", args=OPERANDS, display=TypedTitle(_quotient_title), examples={"7 / 2": 3.5})
def over(site: CallSite, left: Expression, right: Expression) -> Expression:
    """Divides a number or an interval. The quotient of two integers is a double."""
    return arithmetic("/", left, right, site, site.mode)


@rewrite("div", args=OPERANDS, display=infix("div"), examples={"-7 div 2": -3})
def div(site: CallSite, left: Expression, right: Expression) -> Expression:
    """The quotient of two integers, decimals or intervals, rounded toward zero."""
    return arithmetic("div", left, right, site, site.mode)


@rewrite("%", args=OPERANDS, display=infix("%"), examples={"-7 % 2": -1})
@rewrite("mod", args=OPERANDS, examples={"mod(7, -2)": 1})
def mod(site: CallSite, left: Expression, right: Expression) -> Expression:
    """The remainder, which has the sign of `left`."""
    return arithmetic("%", left, right, site, site.mode)


@rewrite("pmod", args={"dividend": ANY, "divisor": ANY}, examples={"pmod(-7, 3)": 2, "pmod(7, 3)": 1})
def pmod(site: CallSite, dividend: Expression, divisor: Expression) -> Expression:
    """The remainder, which is not negative if the divisor is positive."""
    remainder = arithmetic("%", dividend, divisor, site, site.mode)
    assert isinstance(remainder, Call)
    data_type, divisor = remainder.data_type, remainder.args[1]
    negative = Comparison("<", remainder, cast_to(int_literal(0), data_type, site))
    if isinstance(data_type, t.DecimalType):
        raised = numeric.DECIMAL_ADD.call(site, [remainder, divisor], data_type, mode=site.mode)
    else:
        raised = numeric.ADD.call(site, [remainder, divisor], data_type, mode=Mode.LEGACY)
    if isinstance(data_type, t.FLOATING_TYPES):
        return CaseWhen((negative,), (numeric.REMAINDER.call(site, [raised, divisor], data_type),), remainder)
    positive = Comparison(">", divisor, cast_to(int_literal(0), divisor.data_type, site))
    return CaseWhen((And((negative, positive)),), (raised,), remainder)


@rewrite("try_add", args=OPERANDS, examples={"try_add(1, 2)": 3, "try_add(2147483647, 1)": None})
def try_add(site: CallSite, left: Expression, right: Expression) -> Expression:
    """`left + right`, or NULL on overflow."""
    return arithmetic("+", left, right, site, Mode.TRY)


@rewrite("try_subtract", args=OPERANDS, examples={"try_subtract(-2147483647, 2)": None})
def try_subtract(site: CallSite, left: Expression, right: Expression) -> Expression:
    """`left - right`, or NULL on overflow."""
    return arithmetic("-", left, right, site, Mode.TRY)


@rewrite("try_multiply", args=OPERANDS, examples={"try_multiply(65536, 65536)": None})
def try_multiply(site: CallSite, left: Expression, right: Expression) -> Expression:
    """`left * right`, or NULL on overflow."""
    return arithmetic("*", left, right, site, Mode.TRY)


@rewrite("try_divide", args=OPERANDS, examples={"try_divide(1, 4)": 0.25, "try_divide(1, 0)": None})
def try_divide(site: CallSite, left: Expression, right: Expression) -> Expression:
    """`left / right`, or NULL on overflow or if `right` is zero."""
    return arithmetic("/", left, right, site, Mode.TRY)


@rewrite("try_mod", args=OPERANDS, examples={"try_mod(7, 4)": 3, "try_mod(7, 0)": None})
def try_mod(site: CallSite, left: Expression, right: Expression) -> Expression:
    """`left % right`, or NULL if `right` is zero."""
    return arithmetic("%", left, right, site, Mode.TRY)


@rewrite("negative", args={"col": _NEGATABLE}, examples={"negative(3)": -3})
def negative(site: CallSite, col: Expression) -> Expression:
    """A number or an interval with the other sign."""
    if col.data_type == t.CALENDAR_INTERVAL:
        return calendar_intervals.NEGATE.call(site, [col], col.data_type)
    operation = temporal.NEGATE_INTERVAL if isinstance(col.data_type, t.AnsiIntervalType) else numeric.NEGATIVE
    return operation.call(site, [col], col.data_type)


@rewrite("positive", args={"col": _NEGATABLE}, display=lambda args: f"(+ {args[0]})", examples={"positive(-3)": -3})
def positive(site: CallSite, col: Expression) -> Expression:
    """The number or interval itself."""
    # The result is no literal, which would count fewer digits beside a decimal.
    return new_cast(col, col.data_type, site) if isinstance(col, Literal) else col


@rewrite("abs", args={"col": _SIGNED}, examples={"abs(-3)": 3})
def absolute(site: CallSite, col: Expression) -> Expression:
    """A number or an interval without its sign."""
    operation = temporal.ABS_INTERVAL if isinstance(col.data_type, t.AnsiIntervalType) else numeric.ABS
    return operation.call(site, [col], col.data_type)
