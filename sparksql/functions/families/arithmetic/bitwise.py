"""Operators and functions on the bits of integers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.catalyst.coercion import cast_to
from sparksql.catalyst.expressions import Expression
from sparksql.catalyst.function import CallSite
from sparksql.columnar.values import Numbers, from_numbers, numbers
from sparksql.errors import error
from sparksql.functions.entries import Primitive, rewrite, scalar
from sparksql.functions.families.arithmetic.operators import OPERANDS, infix, operand_type
from sparksql.functions.signature import INTEGRAL, ParameterLike, TypeClass, either

_SHIFT: dict[str, ParameterLike] = {"col": either(t.INT, t.LONG), "numBits": t.INT}
_BITS = TypeClass("an integer or a boolean", lambda found: isinstance(found, t.IntegralType | t.BooleanType), (), t.INT)


def _declare_operator(symbol: str, name: str, kernel: Any, doc: str, examples: dict[str, object]) -> None:
    operation = Primitive(name, lambda left, right: kernel(left, right), takes_scalars=True)

    def build(site: CallSite, left: Expression, right: Expression) -> Expression:
        common = operand_type(symbol, left.data_type, right.data_type, t.IntegralType, t.INT, site)
        return operation.call(site, [cast_to(left, common, site), cast_to(right, common, site)], common)

    build.__doc__ = doc
    rewrite(symbol, args=OPERANDS, display=infix(symbol), examples=examples)(build)


_declare_operator("&", "bitwise_and", pc.bit_wise_and, "The bits that are set in both.", {"12 & 10": 8})
_declare_operator("|", "bitwise_or", pc.bit_wise_or, "The bits that are set in either.", {"12 | 10": 14})
_declare_operator("^", "bitwise_xor", pc.bit_wise_xor, "The bits that are set in just one.", {"12 ^ 10": 6})


@scalar("~", args={"col": INTEGRAL}, returns=lambda col: col, display=lambda args: f"~{args[0]}", examples={"~5": -6})
def bitwise_not(col: pa.Array) -> pa.Array:
    """Flips every bit."""
    return pc.bit_wise_not(col)


def _declare_shift(
    symbol: str, name: str, shift: Callable[[Numbers, Numbers], Numbers], doc: str, example: tuple[int, int, int]
) -> None:
    def kernel(col: pa.Array, distances: pa.Array) -> pa.Array:
        return from_numbers(shift(numbers(col), numbers(distances) & (col.type.bit_width - 1)), col.type)

    def build(site: CallSite, col: Expression, distance: Expression) -> Expression:
        return operation.call(site, [col, distance], col.data_type)

    operation = Primitive(name, kernel)
    build.__doc__ = f"{doc} The distance counts modulo the number of bits."
    value, distance, result = example
    rewrite(name, args=_SHIFT, examples={f"{name}({value}, {distance})": result})(build)
    rewrite(symbol, args=_SHIFT, display=infix(symbol), examples={f"{value} {symbol} {distance}": result})(build)


def _shift_unsigned(values: Numbers, distances: Numbers) -> Numbers:
    return values.view(f"u{values.itemsize}") >> distances.astype(np.uint8)


_declare_shift("<<", "shiftleft", np.left_shift, "Moves the bits left.", (3, 2, 12))
_declare_shift(">>", "shiftright", np.right_shift, "Moves the bits right and keeps the sign.", (-8, 1, -4))
_declare_shift(">>>", "shiftrightunsigned", _shift_unsigned, "Moves the bits right, behind zeros.", (-1, 28, 15))


@scalar("bit_count", args={"col": _BITS}, returns=t.INT, examples={"bit_count(7)": 3, "bit_count(-1)": 64})
def bit_count(col: pa.Array) -> pa.Array:
    """How many bits are set in the value as a BIGINT."""
    return from_numbers(np.bitwise_count(numbers(col.cast(pa.int64())).view(np.uint64)), pa.int32())


@scalar(
    "bit_get getbit", args={"col": INTEGRAL, "pos": t.INT}, returns=t.BYTE, fails=True, examples={"bit_get(4, 2)": 1}
)
def bit_get(col: pa.Array, pos: pa.Array) -> pa.Array:
    """One bit, counted from 0 at the lowest."""
    positions = numbers(pos)
    outside = positions[(positions < 0) | (positions >= col.type.bit_width)]
    if len(outside):
        raise error("INVALID_PARAMETER_VALUE.BIT_POSITION_RANGE", position=outside[0], bits=col.type.bit_width)
    return from_numbers((numbers(col) >> positions) & 1, pa.int8())
