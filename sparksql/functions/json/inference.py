"""The one type that holds the values of some nodes."""

from __future__ import annotations

import functools
from collections.abc import Collection, Iterator, Mapping
from decimal import Decimal
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.columnar.values import internal_values, is_valid, numbers
from sparksql.errors import unsupported
from sparksql.functions.compiled.json import layout
from sparksql.functions.compiled.json.layout import Kind, bits_of
from sparksql.functions.families.casts.spellings import read_decimal
from sparksql.functions.families.records.inference import decimal_type, merged, struct_of
from sparksql.functions.families.records.options import FormatOptions
from sparksql.functions.families.records.values import read_values
from sparksql.functions.json.tape import Nodes

Path: TypeAlias = tuple[str | None, ...]  # names of fields, and None for the elements of an array

DEEPEST = 200
MOST_NAMES = 50_000
_DOUBLE_DIGITS = 17
_FEW_VALUES = 4
_TEXTS = layout.STRINGS & ~bits_of(Kind.EMPTY_STRING)
_FRACTIONS, _ODD_INTEGERS = bits_of(Kind.FRACTION), bits_of(Kind.ODD_INTEGER)
_PLAIN_TYPES = {
    layout.BOOLEANS: t.BOOLEAN,
    bits_of(Kind.INTEGER): t.LONG,
    bits_of(Kind.FRACTION, Kind.NON_NUMBER): t.DOUBLE,
    _TEXTS: t.STRING,
}


def _members_by_name(objects: Nodes, names: Collection[str]) -> Iterator[tuple[str, Nodes]]:
    _, members = objects.children(layout.OBJECTS, names)
    if len(names) == 1:
        yield next(iter(names)), members
        return
    groups = {name: number for number, name in enumerate(names)}
    numbers_of = np.array([groups.get(name, 0) for name in objects.tape.names], np.uint16).take(members.keys)
    members, start = members[np.argsort(numbers_of, kind="stable")], 0
    for name, stop in zip(groups, np.cumsum(np.bincount(numbers_of)).tolist()):
        yield name, members[start:stop]
        start = stop


def _decimal_of(texts: pa.Array) -> t.DataType:
    """STRING if one of them is no decimal."""
    found: t.DataType = t.NULL
    for text in internal_values(texts.unique(), t.STRING):
        if (number := read_decimal(text)) is None or (kind := decimal_type(number)) == t.DOUBLE:
            return t.STRING
        found = merged(found, kind)
    return found


class Inference:
    """It notes the paths of keys that stand twice in an object, and those of integers that a double would round."""

    def __init__(self, options: FormatOptions, timestamp: t.DataType) -> None:
        self._options, self._timestamp = options, timestamp
        self._prefers_decimal, self._infers_timestamp = options.flag("prefersDecimal"), options.flag("inferTimestamp")
        self._as_strings = (layout.BOOLEANS | layout.NUMBERS) * options.flag("primitivesAsString")
        by_value = _ODD_INTEGERS | (_FRACTIONS | _TEXTS) * self._prefers_decimal | _TEXTS * self._infers_timestamp
        self._by_value = layout.CONTAINERS | by_value & ~self._as_strings  # kinds that do not alone give the type
        self.repeated: set[Path] = set()
        self.inexact: set[Path] = set()

    def type_of(self, nodes: Nodes, path: Path = ()) -> t.DataType:
        if len(path) > DEEPEST:
            raise unsupported(f"inferring the type of JSON that is nested more than {DEEPEST} levels deep")
        found, kinds = self._type_of_kinds(nodes.kinds), nodes.kinds & self._by_value
        if kinds & _TEXTS:
            found = merged(found, self._text_type(nodes.only(_TEXTS).texts()))
        if kinds & _ODD_INTEGERS:
            found = merged(found, self._integer_type(nodes.only(_ODD_INTEGERS), path))
        if kinds & _FRACTIONS:
            found = merged(found, self._fraction_type(nodes.only(_FRACTIONS)))
        if kinds & layout.ARRAYS and found != t.STRING:
            found = merged(found, t.ArrayType(self.type_of(nodes.children(layout.ARRAYS)[1], (*path, None))))
        if kinds & layout.OBJECTS and found != t.STRING:
            found = merged(found, self.struct_of(nodes, path))
        return found

    def struct_of(self, objects: Nodes, path: Path = ()) -> t.StructType:
        if objects.tape.key_count > MOST_NAMES:
            raise unsupported(f"inferring a schema from more than {MOST_NAMES:,} JSON keys (give one with a MAP)")
        kinds = objects.member_kinds()
        self.repeated |= {(*path, name) for name, found in kinds.items() if found & layout.REPEATED}
        fields = {name: self._type_of_kinds(found) for name, found in kinds.items()}
        if names := [name for name, found in kinds.items() if found & self._by_value]:
            for name, members in _members_by_name(objects, dict.fromkeys(names)):
                fields[name] = self.type_of(members, (*path, name))
        return struct_of(fields)

    def struct_of_kinds(self, kinds: Mapping[str, int]) -> t.StructType | None:
        """From the kinds under each name. None if it depends on the values."""
        if any(found & self._by_value for found in kinds.values()):
            return None
        return struct_of({name: self._type_of_kinds(found) for name, found in kinds.items()})

    def _type_of_kinds(self, kinds: int) -> t.DataType:
        found: list[t.DataType] = [
            data_type for bits, data_type in _PLAIN_TYPES.items() if kinds & bits & ~self._by_value
        ]
        return t.STRING if kinds & self._as_strings else functools.reduce(merged, found or [t.NULL])

    def _text_type(self, texts: pa.Array) -> t.DataType:
        if len(texts) > _FEW_VALUES and self._text_type(texts[:_FEW_VALUES]) == t.STRING:
            return t.STRING
        if self._prefers_decimal and (found := _decimal_of(texts)) != t.STRING:
            return found
        read = np.zeros(len(texts), np.bool_)
        for data_type in dict.fromkeys((self._timestamp, t.TIMESTAMP)) if self._infers_timestamp else ():
            if (read := read | is_valid(read_values(texts, data_type, self._options))).all():
                return data_type
        return t.STRING

    def _integer_type(self, nodes: Nodes, path: Path) -> t.DataType:
        digits, scales = nodes.digits()
        with np.errstate(invalid="ignore"):
            if (digits.astype(np.float64).astype(np.int64) != digits).any():
                self.inexact.add(path)
        found = t.LONG if (scales == 0).any() else t.NULL
        if not (huge := scales < 0).any():
            return found
        texts = pc.ascii_ltrim(nodes[huge].texts(), "-0")
        if numbers(pc.binary_length(pc.ascii_rtrim(texts, "0"))).max() > _DOUBLE_DIGITS:
            self.inexact.add(path)
        return merged(found, decimal_type(Decimal(1).scaleb(min(int(numbers(pc.binary_length(texts)).max()), 99) - 1)))

    def _fraction_type(self, nodes: Nodes) -> t.DataType:
        digits, scales = nodes.digits()
        usual = (scales >= 0) & (scales <= 18) & (digits > -1 << 63)
        found = _decimal_of(nodes[~usual].texts())
        if usual.any():
            scale, whole = (
                int(scales[usual].max()),
                (np.abs(digits[usual]) // 10 ** scales[usual].astype(np.int64)).max(),
            )
            found = merged(found, t.DecimalType(scale + len(str(whole).lstrip("0")), scale))
        return t.DOUBLE if found == t.STRING else found
