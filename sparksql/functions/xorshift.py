"""Spark's XORShift generator, many values at a time.

A step is linear over the bits of the state, so a table can jump any power of two of steps at once. Jumps give the
starts of many short lanes, which then step side by side.
"""

from __future__ import annotations

import functools

import numpy as np

from sparksql.columnar.values import Numbers
from sparksql.functions.families.hashes.algorithms import Murmur3
from sparksql.functions.partition import current_partition

_LANE_BITS = 4
_SCALA_ARRAY_SEED = 0x3C074A61

# The series and the two parts of ln 2 with which Java's StrictMath computes a logarithm.
_ODD_TERMS = (1.479819860511658591e-01, 1.818357216161805012e-01, 2.857142874366239149e-01, 6.666666666666735130e-01)
_EVEN_TERMS = (1.531383769920937332e-01, 2.222219843214978396e-01, 3.999999999940941908e-01)
_LN2_HIGH, _LN2_LOW = 6.93147180369123816490e-01, 1.90821492927058770002e-10


def _step(states: Numbers) -> Numbers:
    states = states ^ (states << 21)
    states ^= states >> 35
    return states ^ (states << 4)


@functools.cache
def _jump_table(power: int) -> Numbers:
    """For each byte of a state and each value of that byte, what it has become after 2 ** power steps."""
    if power == 0:
        return _step(np.arange(256, dtype=np.uint64) << (8 * np.arange(8, dtype=np.uint64))[:, None])
    return _jumped(_jump_table(power - 1).ravel(), power - 1).reshape(8, 256)


def _jumped(states: Numbers, power: int) -> Numbers:
    parts = states.astype("<u8").view(np.uint8).reshape(-1, 8)
    return np.bitwise_xor.reduce(_jump_table(power)[np.arange(8)[:, None], parts.T])


def _strict_log(values: Numbers) -> Numbers:
    """For normal, positive numbers. NumPy's logarithm may differ in the last digit."""
    mantissa, exponent = np.frexp(values)
    top = (mantissa.view(np.int64) >> 32) & 0xFFFFF
    is_high = top >= 0x6A09C
    f, k = np.where(is_high, mantissa, 2 * mantissa) - 1, exponent - 1.0 + is_high
    s = f / (2 + f)
    z = s * s
    w = z * z
    series = z * np.polyval(_ODD_TERMS, w) + w * np.polyval(_EVEN_TERMS, w)
    half_square, low = 0.5 * f * f, k * _LN2_LOW
    lost = np.where(
        (top >= 0x6147A) & (top <= 0x6B851), half_square - (s * (half_square + series) + low), s * (f - series) - low
    )
    lost = np.where(((top + 2) & 0xFFFFF) < 3, f * f * (0.5 - 0.33333333333333333 * f) - low, lost)
    return k * _LN2_HIGH - (lost - f)


class XorShift:
    def __init__(self, seed: int) -> None:
        words = np.frombuffer((seed % (1 << 64)).to_bytes(8, "big"), "<u8")
        low = Murmur3().of_numbers(words, np.full(1, _SCALA_ARRAY_SEED, np.uint32))
        high = Murmur3().of_numbers(words, low)
        self._state = (high.astype(np.uint64) << 32) | low
        self._spare_normals = np.empty(0)

    def states(self, count: int) -> Numbers:
        if not count:
            return self._state[:0]
        lanes, power = self._state, _LANE_BITS
        while len(lanes) << _LANE_BITS < count:
            lanes, power = np.concatenate([lanes, _jumped(lanes, power)]), power + 1
        lanes = lanes[: -(-count >> _LANE_BITS)]
        steps = np.empty((min(count, 1 << _LANE_BITS), len(lanes)), np.uint64)
        for place in range(len(steps)):
            steps[place] = lanes = _step(lanes)
        found = steps.T.ravel()[:count]
        self._state = found[-1:].copy()
        return found

    def uniform(self, count: int) -> Numbers:
        states = self.states(2 * count).view(np.int64)
        return (((states[::2] & ((1 << 26) - 1)) << 27) + (states[1::2] & ((1 << 27) - 1))) * 2.0**-53

    def normal(self, count: int) -> Numbers:
        """By the polar method, in which each point that falls inside the unit circle gives two values."""
        found = self._spare_normals
        while len(found) < count:
            points = 2 * self.uniform(2 * ((count - len(found)) * 2 // 3 + 4)).reshape(-1, 2) - 1
            squares = points[:, 0] * points[:, 0] + points[:, 1] * points[:, 1]
            inside = (squares < 1) & (squares > 0)
            scales = np.sqrt(-2 * _strict_log(squares[inside]) / squares[inside])
            found = np.concatenate([found, (points[inside] * scales[:, None]).ravel()])
        self._spare_normals = found[count:]
        return found[:count]


def xorshift_of(seed: int, stream: int) -> XorShift:
    """The generator of one call in the partition at hand."""
    partition = current_partition()
    if stream not in partition.streams:
        partition.streams[stream] = XorShift(seed + partition.number)
    return partition.streams[stream]
