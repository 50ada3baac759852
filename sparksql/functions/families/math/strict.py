"""`ln` and `exp` by the method of Java's StrictMath, which Spark uses. Others differ in the last digit."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from sparksql.columnar.values import Numbers

_LN2_HIGH, _LN2_LOW = 6.93147180369123816490e-01, 1.90821492927058770002e-10
_LOG_ODD = (1.479819860511658591e-01, 1.818357216161805012e-01, 2.857142874366239149e-01, 6.666666666666735130e-01)
_LOG_EVEN = (1.531383769920937332e-01, 2.222219843214978396e-01, 3.999999999940941908e-01)
_EXP_TERMS = (
    4.13813679705723846039e-08,
    -1.65339022054652515390e-06,
    6.61375632143793436117e-05,
    -2.77777777770155933842e-03,
    1.66666666666666019037e-01,
)
_VALUES_IN_CACHE = 8192


def _series(terms: Sequence[float], at: Numbers) -> Numbers:
    """The terms stand from the highest power down to the first."""
    total = terms[0] * at
    for term in terms[1:]:
        total += term
        total *= at
    return total


def _where_ordinary(
    values: Numbers, is_ordinary: Numbers, strict: Callable[[Numbers], Numbers], other: Callable[[Numbers], Numbers]
) -> Numbers:
    results = np.empty(len(values))
    with np.errstate(all="ignore"):
        for start in range(0, len(values), _VALUES_IN_CACHE):
            results[start : start + _VALUES_IN_CACHE] = strict(values[start : start + _VALUES_IN_CACHE])
        results[~is_ordinary] = other(values[~is_ordinary])
    return results


def _log(values: Numbers) -> Numbers:
    mantissa, exponent = np.frexp(values)
    top = (mantissa.view(np.int64) >> 32) & 0xFFFFF
    is_high = top >= 0x6A09C
    f, k = mantissa * (2.0 - is_high) - 1, exponent - 1.0 + is_high
    s = f / (2 + f)
    z = s * s
    w = z * z
    series = z * (_series(_LOG_ODD[:-1], w) + _LOG_ODD[-1]) + _series(_LOG_EVEN, w)
    half_square, low = 0.5 * f * f, k * _LN2_LOW
    is_far = (top >= 0x6147A) & (top <= 0x6B851)
    lost = np.where(is_far, half_square - (s * (half_square + series) + low), s * (f - series) - low)
    near = np.flatnonzero(((top + 2) & 0xFFFFF) < 3)
    lost[near] = f[near] * f[near] * (0.5 - f[near] * (1 / 3)) - low[near]
    return k * _LN2_HIGH - (lost - f)


def _exp(values: Numbers) -> Numbers:
    top = np.abs(values).view(np.int64) >> 32
    k = np.trunc(1.44269504088896338700 * values + np.copysign(0.5, values)) * (top > 0x3FD62E42)
    high, low = values - k * _LN2_HIGH, k * _LN2_LOW
    rest = high - low
    c = rest - _series(_EXP_TERMS, rest * rest)
    return np.ldexp(1 - ((low - rest * c / (2 - c)) - high), k.astype(np.int32))


def strict_log(values: Numbers) -> Numbers:
    return _where_ordinary(values, (values > 0) & (values < np.inf), _log, np.log)


def strict_exp(values: Numbers) -> Numbers:
    size = np.abs(values)
    return _where_ordinary(values, (size >= 2.0**-28) & (size < 746), _exp, np.exp)
