"""Single bytes of text, in generated code."""

from __future__ import annotations

import functools
import operator

from sparksql.codegen.ir import I8, I64, Pointer, Value


def byte_at(data: Value | Pointer, place: Value | int) -> Value:
    """`data` is an address, or a pointer to bytes."""
    return (data if isinstance(data, Pointer) else data.pointer(I8))[place].to(I64, signed=False)


def is_one_of(byte: Value, characters: str) -> Value:
    return functools.reduce(operator.or_, [byte.eq(ord(character)) for character in characters])


def is_between(byte: Value, first: str, last: str) -> Value:
    return (byte - ord(first)).below(ord(last) - ord(first) + 1)
