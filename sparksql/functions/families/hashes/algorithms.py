"""Spark's variants of Murmur3 and xxHash64. Each hashes one value per row, from that row's seed."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Protocol

import numpy as np

from sparksql.columnar.values import Numbers
from sparksql.functions.families.strings.bulk import LEAST_COMPILED_ROWS
from sparksql.functions.families.strings.text import Text
from sparksql.functions.vectors import Integers


class Algorithm(Protocol):
    def of_numbers(self, values: Numbers, seeds: Numbers) -> Numbers:
        """Of unsigned integers of 4 or 8 bytes."""

    def of_bytes(self, text: Text, seeds: Numbers) -> Numbers: ...


def _rotated(values: Numbers, bits: int) -> Numbers:
    return (values << bits) | (values >> (8 * values.itemsize - bits))


def rounds(counts: Integers) -> Iterator[tuple[int, Integers]]:
    """0, 1, 2 and so on, each with the rows whose count is higher."""
    rows, done = np.flatnonzero(counts), 0
    while len(rows):
        yield done, rows
        done += 1
        rows = rows[counts[rows] > done]


def _blocks(text: Text, cursors: Integers, word: str, words: int = 1) -> Iterator[tuple[Integers, Numbers]]:
    """The rows that have a further whole block, and its words. It moves `cursors` past each block."""
    size = np.dtype(word).itemsize
    at_every_byte = np.ndarray(max(len(text.data) - size + 1, 0), word, text.data, strides=(1,))
    for _, rows in rounds((text.offsets[1:] - cursors) // (size * words)):
        yield rows, at_every_byte[cursors[rows] + size * np.arange(words)[:, None]]
        cursors[rows] += size * words


class Murmur3:
    @staticmethod
    def _mixed(state: Numbers, word: Numbers) -> Numbers:
        return _rotated(state ^ (_rotated(word * 0xCC9E2D51, 15) * 0x1B873593), 13) * 5 + 0xE6546B64

    @staticmethod
    def _finished(state: Numbers) -> Numbers:
        state = (state ^ (state >> 16)) * 0x85EBCA6B
        state = (state ^ (state >> 13)) * 0xC2B2AE35
        return state ^ (state >> 16)

    def of_numbers(self, values: Numbers, seeds: Numbers) -> Numbers:
        for shift in range(0, 8 * values.itemsize, 32):
            seeds = self._mixed(seeds, (values >> shift).astype(np.uint32))
        return self._finished(seeds ^ values.itemsize)

    def of_bytes(self, text: Text, seeds: Numbers) -> Numbers:
        state, cursors = seeds.copy(), text.offsets[:-1].copy()
        if len(state) >= LEAST_COMPILED_ROWS:
            from sparksql.functions.compiled.digests import mix_murmur3

            mix_murmur3(text.data.ctypes.data, text.offsets.ctypes.data, len(state), state.ctypes.data)
        else:
            for word in ("<u4", "i1"):  # Spark mixes each last byte in as a signed word of its own
                for rows, block in _blocks(text, cursors, word):
                    state[rows] = self._mixed(state[rows], block[0].astype(np.uint32))
        return self._finished(state ^ np.diff(text.offsets).astype(np.uint32))


_P1, _P2, _P3 = 0x9E3779B185EBCA87, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9
_P4, _P5 = 0x85EBCA77C2B2AE63, 0x27D4EB2F165667C5


class XxHash64:
    @staticmethod
    def _lane(total: Numbers) -> Numbers:
        return _rotated(total, 31) * _P1

    def _mixed(self, state: Numbers, word: Numbers) -> Numbers:
        size, word = word.itemsize, word.astype(np.uint64)
        if size == 8:
            return _rotated(state ^ self._lane(word * _P2), 27) * _P1 + _P4
        return _rotated(state ^ (word * _P1), 23) * _P2 + _P3 if size == 4 else _rotated(state ^ (word * _P5), 11) * _P1

    @staticmethod
    def _finished(state: Numbers) -> Numbers:
        state = (state ^ (state >> 33)) * _P2
        state = (state ^ (state >> 29)) * _P3
        return state ^ (state >> 32)

    def of_numbers(self, values: Numbers, seeds: Numbers) -> Numbers:
        return self._finished(self._mixed(seeds + _P5 + values.itemsize, values))

    def of_bytes(self, text: Text, seeds: Numbers) -> Numbers:
        cursors, lengths = text.offsets[:-1].copy(), np.diff(text.offsets).astype(np.uint64)
        lanes = np.array([seeds + _P1 + _P2, seeds + _P2, seeds, seeds - _P1])
        for rows, block in _blocks(text, cursors, "<u8", len(lanes)):
            lanes[:, rows] = self._lane(lanes[:, rows] + block * _P2)
        merged = np.sum([_rotated(lane, bits) for lane, bits in zip(lanes, (1, 7, 12, 18))], axis=0)
        for lane in lanes:
            merged = (merged ^ self._lane(lane * _P2)) * _P1 + _P4
        state = np.where(lengths >= 32, merged, seeds + _P5) + lengths
        for word in ("<u8", "<u4", "u1"):
            for rows, block in _blocks(text, cursors, word):
                state[rows] = self._mixed(state[rows], block[0])
        return self._finished(state)
