"""Estimates how many distinct values a column has, from the smallest of their hashes or from a sample."""

from __future__ import annotations

import math

import numpy as np
import pyarrow as pa

from sparksql.columnar.values import Numbers

_KEPT = 1 << 10  # gives an error of about 3%
_PROBES = 1 << 12
_WORD = 8
_ODD = np.uint64(0x9E3779B97F4A7C15)


class DistinctSketch:
    def __init__(self) -> None:
        self._smallest: Numbers = np.empty(0, np.uint32)

    def add(self, integers: Numbers) -> None:
        hashes = _hashes(integers)
        if len(self._smallest) == _KEPT:
            hashes = hashes[hashes < self._smallest[-1]]
        # A column with few values has usually shown them all already, and sorting it again would be wasted.
        if len(hashes) > 2 * _PROBES and np.isin(hashes[:: len(hashes) // _PROBES], self._smallest).all():
            return
        self._keep(hashes)

    def merge(self, other: DistinctSketch) -> None:
        self._keep(other._smallest)

    def _keep(self, hashes: Numbers) -> None:
        ordered = np.sort(np.concatenate([self._smallest, hashes]))
        self._smallest = ordered[np.concatenate([[True], ordered[1:] != ordered[:-1]])[: len(ordered)]][:_KEPT].copy()

    @property
    def estimate(self) -> float:
        if len(self._smallest) < _KEPT:
            return len(self._smallest)
        return (_KEPT - 1) * 2.0**32 / int(self._smallest[-1])


def _hashes(integers: Numbers) -> Numbers:
    """The same for a value at any width."""
    hashes = integers.astype(np.uint32)
    if integers.itemsize == _WORD:
        hashes += ((integers.view(np.int64) + (1 << 31)) >> 32).astype(np.uint32) * np.uint32(0x85EBCA6B)
    for factor in (0x7FEB352D, 0x846CA68B):
        hashes ^= hashes >> 16
        hashes *= np.uint32(factor)
    return hashes


def fingerprints(strings: pa.Array) -> Numbers:
    """An integer for each of some strings, from its length and from eight bytes each of its start, middle and end."""
    is_large = strings.type in (pa.large_string(), pa.large_binary())
    kind = np.dtype(np.int64 if is_large else np.int32)
    offsets = np.frombuffer(strings.buffers()[1], kind, len(strings) + 1, strings.offset * kind.itemsize)
    data = np.concatenate([np.frombuffer(strings.buffers()[2] or b"", np.uint8), np.zeros(_WORD, np.uint8)])
    words = np.ndarray(len(data) - _WORD + 1, "<u8", data, strides=(1,))
    starts, lengths = offsets[:-1], np.diff(offsets)
    slack = np.maximum(lengths - _WORD, 0)
    foreign_bits = (8 * np.maximum(_WORD - lengths, 0)).astype(np.uint64)  # those of the strings that follow
    result = lengths.astype(np.uint64)
    for places in (starts, starts + slack // 2, starts + slack):
        result = (result ^ (result >> np.uint64(29)) ^ (words[places] << foreign_bits)) * _ODD
    return result


def population(seen: int, draws: int, most: int) -> float:
    """How many equally likely values there are, if so many different ones were seen in so many draws."""
    low, high = float(seen), float(max(seen, most))
    while high > low * 1.01:
        middle = math.sqrt(low * high)
        low, high = (middle, high) if -middle * math.expm1(-draws / middle) < seen else (low, middle)
    return low
