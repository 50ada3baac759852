"""Random values beyond plain numbers. With a seed they are the ones that Spark draws, except for `shuffle`."""

from __future__ import annotations

import secrets
import string
from collections.abc import Hashable

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.coercion import cast_to, wider_decimal
from sparksql.catalyst.expressions import Expression, Literal, new_id
from sparksql.catalyst.function import CallSite
from sparksql.columnar.values import is_valid
from sparksql.errors import error
from sparksql.functions.arguments import call_entry, constant
from sparksql.functions.entries import primitive, rewrite
from sparksql.functions.families.collections.lists import Lists
from sparksql.functions.families.environment import SEED, generator_of, rand
from sparksql.functions.families.strings.text import from_bytes
from sparksql.functions.partition import current_partition
from sparksql.functions.signature import ANY, ARRAY, NUMERIC, TypeClass, optional
from sparksql.functions.vectors import pick
from sparksql.functions.xorshift import xorshift_of

_BOUND = TypeClass(NUMERIC.name, NUMERIC.accepts, for_null=t.DOUBLE)
_UUID_LENGTH = 36
_DRAWN_AT_ONCE = 1 << 18
_ALPHANUMERIC = string.digits + string.ascii_letters


def _seeded(function: str, seed: Expression | None, site: CallSite) -> dict[str, Hashable]:
    is_literal = isinstance(seed, Literal) and seed.data_type in (t.INT, t.LONG, t.NULL)
    if seed is not None and function != "randstr" and not is_literal:
        raise error("INVALID_PARAMETER_VALUE.LONG", at=site.origin, function=function, parameter="seed")
    chosen = secrets.randbits(128) if seed is None else constant(function, "seed", seed, site) or 0
    return {"seed": chosen, "stream": new_id()}


def _twister(seed: int, stream: int) -> np.random.RandomState:
    """A Mersenne Twister seeded with the high word and then the low one, and with more if the seed has them."""
    partition = current_partition()
    if stream not in partition.streams:
        seed += partition.number
        count = 2 if seed < 1 << 64 else 4
        partition.streams[stream] = np.random.RandomState([(seed >> 32 * n) % (1 << 32) for n in range(count)][::-1])
    return partition.streams[stream]


@primitive("uuid", deterministic=False)
def _uuids(*, rows: int, seed: int, stream: int) -> pa.Array:
    words = _twister(seed, stream).randint(1 << 32, size=(rows, 4), dtype=np.uint32)
    words[:, 1] = words[:, 1] & 0xFFFF0FFF | 0x4000
    words[:, 2] = words[:, 2] & 0x3FFFFFFF | 0x80000000
    digits = np.frombuffer(words.astype(">u4").tobytes().hex().encode(), np.uint8).reshape(rows, 32)
    characters = np.insert(digits, [8, 12, 16, 20], ord("-"), axis=1)
    return from_bytes(_UUID_LENGTH * np.arange(rows + 1), characters.ravel(), pa.string())


@rewrite("uuid", args={"seed": optional(ANY)}, examples={"length(uuid())": 36}, display=lambda _: "uuid()")
def uuid(site: CallSite, seed: Expression | None = None) -> Expression:
    """A random UUID, of version 4."""
    return _uuids.call(site, [], t.STRING, **_seeded("uuid", seed, site))


@primitive("randstr", deterministic=False)
def _random_strings(*, rows: int, length: int, seed: int, stream: int) -> pa.Array:
    if rows * length >= 1 << 31:
        raise pa.ArrowCapacityError("the strings of one batch exceed 2 GiB")
    generator, alphabet = xorshift_of(seed, stream), np.frombuffer(_ALPHANUMERIC.encode(), np.uint8)
    characters = np.empty(rows * length, np.uint8)
    for start in range(0, len(characters), _DRAWN_AT_ONCE):
        part = characters[start : start + _DRAWN_AT_ONCE]
        part[:] = alphabet[np.abs(np.fmod(generator.states(len(part)).astype(np.int32), len(alphabet)))]
    return from_bytes(length * np.arange(rows + 1), characters, pa.string())


@rewrite("randstr", args={"length": t.INT, "seed": SEED}, examples={"length(randstr(5))": 5})
def randstr(site: CallSite, length: Expression, seed: Expression | None = None) -> Expression:
    """A string of random digits and ASCII letters."""
    if (count := constant("randstr", "length", length, site) or 0) < 0:
        raise error(
            "DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE", at=site.origin, name="length", range="0 or more", value=count
        )
    return _random_strings.call(site, [], t.STRING, length=count, **_seeded("randstr", seed, site))


@primitive("shuffle", deterministic=False)
def _shuffled(col: pa.Array, *, seed: int, stream: int) -> pa.Array:
    lists = Lists.of(col)
    order = generator_of(seed, stream).permutation(len(lists.elements))
    order = order[np.argsort(lists.rows[order], kind="stable")]
    return Lists(lists.offsets, pick(lists.elements, order)).array(is_valid(col))


@rewrite(
    "shuffle",
    args={"col": ARRAY, "seed": optional(ANY)},
    examples={"sort_array(shuffle(array(1, 2, 3)))": [1, 2, 3]},
    display=lambda args: f"shuffle({args[0]})",
)
def shuffle(site: CallSite, col: Expression, seed: Expression | None = None) -> Expression:
    """The elements of an array in a random order."""
    return _shuffled.call(site, [col], col.data_type, **_seeded("shuffle", seed, site))


def _wider(left: t.DataType, right: t.DataType) -> t.DataType:
    if isinstance(left, t.IntegralType) and isinstance(right, t.IntegralType):
        return left if left.bits > right.bits else right
    for kind in (t.DOUBLE, t.FLOAT):
        if kind in (left, right):
            return kind
    if isinstance(left, t.DecimalType) and isinstance(right, t.DecimalType):
        return left if wider_decimal(left, right) == left else right
    return left if isinstance(left, t.DecimalType) else right


@rewrite("uniform", args={"min": _BOUND, "max": _BOUND, "seed": SEED}, examples={"uniform(3, 4)": 3})
def uniform(site: CallSite, least: Expression, most: Expression, seed: Expression | None = None) -> Expression:
    """A random number from `min` up to `max`, which is an integer if both of them are."""
    data_type = _wider(least.data_type, most.data_type)
    if None in (constant("uniform", "min", least, site), constant("uniform", "max", most, site)):
        return Literal(None, data_type)
    if seed is not None:
        constant("uniform", "seed", seed, site)
    start, stop = cast_to(least, t.DOUBLE, site), cast_to(most, t.DOUBLE, site)
    distance = call_entry("*", site, call_entry("-", site, stop, start), rand(site, seed))
    return cast_to(call_entry("+", site, start, distance), data_type, site)
