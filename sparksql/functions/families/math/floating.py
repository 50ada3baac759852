"""Roots, powers, logarithms and trigonometry, all on doubles."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Expression, Literal
from sparksql.catalyst.function import CallSite
from sparksql.columnar.arrays import from_numpy
from sparksql.columnar.values import Numbers, from_numbers, numbers, only_where
from sparksql.functions.entries import primitive, rewrite, scalar
from sparksql.functions.families.math.strict import strict_exp, strict_log
from sparksql.functions.signature import TypeClass, optional

TWO_DOUBLES = {"col1": t.DOUBLE, "col2": t.DOUBLE}
SIGNED = TypeClass("a number or an interval", lambda found: isinstance(found, t.AnsiIntervalType), (t.DOUBLE,))


def _declare(
    name: str, compute: Callable[[pa.Array], pa.Array], doc: str, example: tuple[float, float], title: str = ""
) -> None:
    def kernel(col: pa.Array) -> pa.Array:
        return compute(col)

    kernel.__doc__ = doc
    examples = {f"{name}({example[0]})": example[1]}
    declare = scalar(
        name,
        args={"col": t.DOUBLE},
        returns=t.DOUBLE,
        examples=examples,
        display=title or name.upper(),
        gives_null=True,
    )
    declare(kernel)


def _numpy(compute: Callable[[Numbers], Numbers]) -> Callable[[pa.Array], pa.Array]:
    return lambda col: from_numpy(compute(numbers(col)))


def _reciprocal(compute: Callable[[pa.Array], pa.Array]) -> Callable[[pa.Array], pa.Array]:
    return lambda col: from_numpy(1 / numbers(compute(col)))


def _above(bound: float, compute: Callable[[pa.Array], pa.Array]) -> Callable[[pa.Array], pa.Array]:
    return lambda col: only_where(compute(col), ~(numbers(col) <= bound))


def _log2(col: pa.Array) -> pa.Array:
    # Spark divides, so some powers of two give a result that is one bit off.
    return from_numpy(strict_log(numbers(col)) / math.log(2))


_declare("sqrt", pc.sqrt, "The square root. That of a negative number is NaN.", (6.25, 2.5))
_declare("cbrt", _numpy(np.cbrt), "The cube root.", (-8, -2.0))
_declare("exp", _numpy(strict_exp), "Euler's number to this power.", (0, 1.0))
_declare("expm1", pc.expm1, "`exp(col) - 1`, which stays accurate near zero.", (0, 0.0))
_declare("ln", _above(0, _numpy(strict_log)), "The natural logarithm, or NULL for zero and below.", (1, 0.0), "ln")
_declare("log2", _above(0, _log2), "The logarithm to base 2, or NULL for zero and below.", (4, 2.0))
_declare("log10", _above(0, pc.log10), "The logarithm to base 10, or NULL for zero and below.", (1000, 3.0))
_declare("log1p", _above(-1, pc.log1p), "`ln(1 + col)`, which stays accurate near zero.", (0, 0.0))
_declare("sin", pc.sin, "The sine of an angle in radians.", (0, 0.0))
_declare("cos", pc.cos, "The cosine of an angle in radians.", (0, 1.0))
_declare("tan", pc.tan, "The tangent of an angle in radians.", (0, 0.0))
_declare("cot", _reciprocal(pc.tan), "The cotangent of an angle in radians.", (0, math.inf))
_declare("sec", _reciprocal(pc.cos), "The secant of an angle in radians.", (0, 1.0))
_declare("csc", _reciprocal(pc.sin), "The cosecant of an angle in radians.", (0, math.inf))
_declare("asin", pc.asin, "The angle in radians that has this sine.", (1, math.pi / 2))
_declare("acos", pc.acos, "The angle in radians that has this cosine.", (-1, math.pi))
_declare("atan", pc.atan, "The angle in radians that has this tangent.", (1, math.pi / 4))
_declare("sinh", pc.sinh, "The hyperbolic sine.", (0, 0.0))
_declare("cosh", pc.cosh, "The hyperbolic cosine.", (0, 1.0))
_declare("tanh", pc.tanh, "The hyperbolic tangent.", (100, 1.0))
_declare("asinh", pc.asinh, "The inverse of `sinh`.", (0, 0.0))
_declare("acosh", pc.acosh, "The inverse of `cosh`.", (1, 0.0))
_declare("atanh", pc.atanh, "The inverse of `tanh`.", (0, 0.0))
_declare("degrees", _numpy(np.degrees), "An angle in radians, as degrees.", (math.pi, 180.0))
_declare("radians", _numpy(np.radians), "An angle in degrees, as radians.", (180, math.pi))
_declare(
    "rint", _numpy(np.rint), "The nearest whole number, as a double. Halves go to the even one.", (2.5, 2.0), "rint"
)


@rewrite("e", args={}, display="E", examples={"e()": math.e})
def e(site: CallSite) -> Expression:
    """Euler's number."""
    return Literal(math.e, t.DOUBLE)


@rewrite("pi", args={}, display="PI", examples={"pi()": math.pi})
def pi(site: CallSite) -> Expression:
    """The ratio of a circle's circumference to its diameter."""
    return Literal(math.pi, t.DOUBLE)


@primitive("log", gives_null=True)
def logarithm(base: pa.Array, value: pa.Array) -> pa.Array:
    outside = (numbers(base) <= 0) | (numbers(value) <= 0)
    return from_numbers(strict_log(numbers(value)) / strict_log(numbers(base)), pa.float64(), ~outside)


@rewrite(
    "log",
    args={"arg1": t.DOUBLE, "arg2": optional(t.DOUBLE)},
    display=lambda args: f"LOG({', '.join(('E()', *args)[-2:])})",
    examples={"log(3, 9)": 2.0, "log(1)": 0.0, "log(0)": None},
)
def log(site: CallSite, *args: Expression) -> Expression:
    """The logarithm of `arg2` to base `arg1`, or the natural one of a single argument. Zero and below give NULL."""
    return logarithm.call(site, (e(site), *args)[-2:], t.DOUBLE)


@primitive("pow")
def raise_to(base: pa.Array, exponent: pa.Array) -> pa.Array:
    # C gives 1 here, and Java NaN.
    undefined = ~np.isfinite(numbers(exponent)) & (np.abs(numbers(base)) == 1)
    return from_numpy(np.where(undefined, math.nan, numbers(pc.power(base, exponent))))


@rewrite("power", args=TWO_DOUBLES, display="POWER", examples={"power(2, 10)": 1024.0})
@rewrite("pow", args=TWO_DOUBLES, examples={"pow(9, 0.5)": 3.0})
def power(site: CallSite, base: Expression, exponent: Expression) -> Expression:
    """`col1` to the power `col2`."""
    return raise_to.call(site, [base, exponent], t.DOUBLE)


@scalar("atan2", args=TWO_DOUBLES, returns=t.DOUBLE, display="ATAN2", examples={"atan2(0, -1)": math.pi})
def atan2(y: pa.Array, x: pa.Array) -> pa.Array:
    """The angle in radians from the x axis to the point with y = `col1` and x = `col2`."""
    return pc.atan2(*[from_numpy(numbers(side) + 0.0) for side in (y, x)])  # adding zero clears the sign of -0.0


@scalar("hypot", args=TWO_DOUBLES, returns=t.DOUBLE, display="HYPOT", examples={"hypot(5, 12)": 13.0})
def hypot(left: pa.Array, right: pa.Array) -> pa.Array:
    """The square root of the sum of both squares, without overflow on the way."""
    return pc.hypot(left, right)


@primitive("sign", gives_null=True)
def sign_of(col: pa.Array) -> pa.Array:
    values = numbers(col)
    return from_numbers(np.copysign(np.sign(values), values), pa.float64())


@rewrite("signum", args={"col": SIGNED}, display="SIGNUM", examples={"signum(0)": 0.0})
@rewrite("sign", args={"col": SIGNED}, examples={"sign(-7)": -1.0})
def sign(site: CallSite, col: Expression) -> Expression:
    """-1.0, 0.0 or 1.0, for a negative, zero or positive number or interval."""
    return sign_of.call(site, [col], t.DOUBLE)
