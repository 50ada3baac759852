"""MD5, SHA-1, SHA-2 and Murmur3 as machine code. A call of `hashlib` costs more than hashing a short value."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import TypeAlias

from sparksql.codegen.ir import I8, I32, I64, Code, Label, Pointer, Value, Variable, integer
from sparksql.codegen.jit import Helper
from sparksql.functions.compiled.transcoding import hex_digit, transcoder

_Words: TypeAlias = list[Value]
_PRIMES = [n for n in range(2, 410) if all(n % divisor for divisor in range(2, math.isqrt(n) + 1))]
_MD5_START = (0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476)
_MD5_TURNS = ((7, 12, 17, 22), (5, 9, 14, 20), (4, 11, 16, 23), (6, 10, 15, 21))
# By the bits of a word: the rounds, and the rotations of the two small and the two big sigma functions.
_SHA2 = {
    32: (64, (7, 18, 3), (17, 19, 10), (2, 13, 22), (6, 11, 25)),
    64: (80, (1, 8, 7), (19, 61, 6), (28, 34, 39), (14, 18, 41)),
}


def _root_bits(number: int, degree: int) -> int:
    """The first 64 bits after the point of its root."""
    root = 0
    for bit in range(70, -1, -1):
        if (root | 1 << bit) ** degree <= number << 64 * degree:
            root |= 1 << bit
    return root % (1 << 64)


def _left(word: Value, bits: int) -> Value:
    return word << bits | word >> word.bits - bits


def _md5(state: _Words, block: _Words) -> _Words:
    a, b, c, d = state
    for step in range(64):
        stage = step // 16
        mixed = (
            d ^ b & (c ^ d)
            if stage == 0
            else c ^ d & (b ^ c)
            if stage == 1
            else b ^ c ^ d
            if stage == 2
            else c ^ (b | ~d)
        )
        word = block[(step, 5 * step + 1, 3 * step + 5, 7 * step)[stage] % 16]
        total = a + word + int(abs(math.sin(step + 1)) * (1 << 32)) + mixed
        a, b, c, d = d, b + _left(total, _MD5_TURNS[stage][step % 4]), b, c
    return [a, b, c, d]


def _sha1(state: _Words, block: _Words) -> _Words:
    a, b, c, d, e = state
    for step in range(80):
        if step >= 16:
            block.append(_left(block[-3] ^ block[-8] ^ block[-14] ^ block[-16], 1))
        stage = step // 20
        mixed = d ^ b & (c ^ d) if stage == 0 else b & c | d & (b | c) if stage == 2 else b ^ c ^ d
        total = e + block[step] + math.isqrt((2, 3, 5, 10)[stage] << 60) + mixed + _left(a, 5)
        a, b, c, d, e = total, a, _left(b, 30), c, d
    return [a, b, c, d, e]


def _sha2(state: _Words, block: _Words) -> _Words:
    bits = state[0].bits
    rounds, *turns = _SHA2[bits]

    def sigma(word: Value, kind: int) -> Value:
        first, second, third = turns[kind]
        last = word >> third if kind < 2 else _left(word, bits - third)
        return _left(word, bits - first) ^ _left(word, bits - second) ^ last

    a, b, c, d, e, f, g, h = state
    for step in range(rounds):
        if step >= 16:
            block.append(block[-16] + sigma(block[-15], 0) + block[-7] + sigma(block[-2], 1))
        total = h + block[step] + (_root_bits(_PRIMES[step], 3) >> 64 - bits) + (g ^ e & (f ^ g)) + sigma(e, 3)
        a, b, c, d, e, f, g, h = total + sigma(a, 2) + (a & b | c & (a | b)), a, b, c, d + total, e, f, g
    return [a, b, c, d, e, f, g, h]


def _digest(
    compress: Callable[[_Words, _Words], _Words],
    start: Sequence[int],
    bits: int,
    shown: int,
    code: Code,
    data: Pointer,
    length: Value,
    out: Pointer,
    leave: Label,
) -> int:
    """The first `shown` words in hexadecimal. It pads the last blocks where the result will be."""
    word, size = integer(bits), 2 * bits

    def ordered(value: Value) -> Value:
        return value if compress is _md5 else code.intrinsic("bswap", value.type, [value])

    state = [Variable(code, value, word) for value in start]
    padded = (length + size // 8 + size) & -size
    with code.range(0, padded, size) as place:
        rest = length - place
        with code.when(rest < size):
            code.call("memset", out.address, 0, size)
            with code.when(rest >= 0):
                code.call("memcpy", out.address, (data + place).address, rest)
                out[rest] = -0x80
            with code.when(padded.eq(place + size)):
                (out + (size - 8)).of(I64)[0] = ordered(length << 3)
        block = (rest < size).choose(out.address, (data + place).address).pointer(word)
        results = compress([part.get() for part in state], [ordered(block[n]) for n in range(16)])
        for part, result in zip(state, results):
            part.add(result)
    count = shown * bits // 8
    for n, part in enumerate(state[:shown]):
        (out + count).of(word)[n] = ordered(part.get())
    with code.range(0, count) as place:
        byte = out[place + count].to(I64, signed=False)
        out[place * 2], out[place * 2 + 1] = hex_digit(byte >> 4, "a"), hex_digit(byte & 15, "a")
    return 2 * count


_ROOTS = [math.isqrt(prime << 128) % (1 << 64) for prime in _PRIMES[:16]]
for _name, _algorithm in {
    "md5": (_md5, _MD5_START, 32, 4),
    "sha1": (_sha1, (*_MD5_START, 0xC3D2E1F0), 32, 5),
    "sha224": (_sha2, [root % (1 << 32) for root in _ROOTS[8:]], 32, 7),
    "sha256": (_sha2, [root >> 32 for root in _ROOTS[:8]], 32, 8),
    "sha384": (_sha2, _ROOTS[8:], 64, 6),
    "sha512": (_sha2, _ROOTS[:8], 64, 8),
}.items():
    transcoder(_name)(functools.partial(_digest, *_algorithm))


@Helper
def mix_murmur3(code: Code, data: Value, offsets: Value, rows: Value, states: Value) -> None:
    """Mixes each row's bytes into its state."""
    with code.range(0, rows) as row:
        start, stop = offsets.pointer(I64)[row], offsets.pointer(I64)[row + 1]
        state, tail = Variable(code, states.pointer(I32)[row]), stop - (stop - start & 3)
        for first, last, kind in ((start, tail, I32), (tail, stop, I8)):
            with code.range(first, last, kind.width // 8) as place:
                word = (data + place).pointer(kind)[0].to(I32)
                state.set(_left(state.get() ^ _left(word * 0xCC9E2D51, 15) * 0x1B873593, 13) * 5 + 0xE6546B64)
        states.pointer(I32)[row] = state.get()
