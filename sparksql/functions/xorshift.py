"""Spark's XORShift generator, many values at a time.

A step is linear over the bits of the state, so a table can jump any power of two of steps at once. Jumps give the
starts of many short lanes, which then step side by side.
"""

from __future__ import annotations

import functools

import numpy as np

from sparksql.columnar.values import Numbers
from sparksql.functions.families.hashes.algorithms import Murmur3
from sparksql.functions.families.math.strict import strict_log
from sparksql.functions.partition import current_partition

_LANE_BITS = 4
_SCALA_ARRAY_SEED = 0x3C074A61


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
            scales = np.sqrt(-2 * strict_log(squares[inside]) / squares[inside])
            found = np.concatenate([found, (points[inside] * scales[:, None]).ravel()])
        self._spare_normals = found[count:]
        return found[:count]


def xorshift_of(seed: int, stream: int) -> XorShift:
    """The generator of one call in the partition at hand."""
    partition = current_partition()
    if stream not in partition.streams:
        partition.streams[stream] = XorShift(seed + partition.number)
    return partition.streams[stream]
