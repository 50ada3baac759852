"""The mixing step of all hashes."""

from __future__ import annotations

from sparksql.codegen.ir import I64, I128, Value

_GOLDEN_RATIO = 0x9E3779B97F4A7C15
_ODD_MULTIPLIER = 0x2545F4914F6CDD1D


def mix(state: Value, word: Value) -> Value:
    """Folds a 128-bit product, so that every input bit reaches the high and the low bits of the result."""
    product = ((state * _ODD_MULTIPLIER) ^ word).to(I128, signed=False) * _GOLDEN_RATIO
    return product.to(I64) ^ (product >> 64).to(I64)
