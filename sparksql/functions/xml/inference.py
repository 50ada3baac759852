"""The type that XML elements suggest."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from sparksql.catalyst import types as t
from sparksql.columnar.values import internal_values
from sparksql.functions.families.casts.spellings import read_decimal
from sparksql.functions.families.csv.inference import Guess, Guesser, combined
from sparksql.functions.families.records.inference import decimal_type, merged, struct_of
from sparksql.functions.families.records.values import matches
from sparksql.functions.families.xml.documents import check_depth
from sparksql.functions.xml.elements import Conventions, Item

_FIRST_VALUES = 4
_NUMBERS_ONLY_IN_CSV = r"^-?Inf$|[\d.][dDfF]$|^\s|\s$"


class Shape:
    """What the items of one name have shown so far: the type of the plain ones, and the members of the others."""

    def __init__(self, conventions: Conventions, timestamp: t.DataType, name: str = "") -> None:
        self._conventions, self._timestamp, self._name = conventions, timestamp, name
        self._guess, self._repeats = Guess(), False
        self._members: dict[str, Shape] = {}

    def _member(self, name: str) -> Shape:
        if (key := self._conventions.folded(name)) not in self._members:
            self._members[key] = Shape(self._conventions, self._timestamp, name)
        return self._members[key]

    def add_records(self, items: Sequence[Item | None], depth: int = 0) -> None:
        check_depth(depth)
        conventions = self._conventions
        for name, (rows, parts) in conventions.members(items, conventions.ignores_case).items():
            member = self._member(name)
            member._repeats |= len(set(rows)) < len(rows)
            are_plain = [
                isinstance(p, str) or not (len(p) or (conventions.takes_attributes and p.keys())) for p in parts
            ]
            if not all(are_plain):
                member.add_records([part for part, is_plain in zip(parts, are_plain) if not is_plain], depth + 1)
            if member._guess.data_type != t.STRING:
                member._add_values([part for part, is_plain in zip(parts, are_plain) if is_plain])

    def _add_values(self, items: Sequence[Item]) -> None:
        options, texts = self._conventions.options, self._conventions.texts(items)
        if not options.flag("inferSchema", True) or matches(texts, _NUMBERS_ONLY_IN_CSV).any():
            self._guess = Guess(t.STRING) if matches(texts, "(?s).").any() else self._guess
            return
        guesser = Guesser(options, self._timestamp)
        guess = guesser.of_texts(texts[:_FIRST_VALUES], Guess())
        if guess.data_type != t.STRING:
            guess = guesser.of_texts(texts, Guess())
        if guess.data_type == t.DOUBLE and options.flag("prefersDecimal"):
            values = [read_decimal(text) for text in internal_values(texts.unique(), t.STRING) if text]
            guess = Guess(functools.reduce(merged, [t.DOUBLE if v is None else decimal_type(v) for v in values]))
        elif isinstance(guess.data_type, t.DecimalType) and not (options.is_careful or options.flag("prefersDecimal")):
            guess = Guess(t.DOUBLE)
        self._guess = combined(self._guess, guess, options)

    def absorb(self, other: Shape) -> Shape:
        self._guess = combined(self._guess, other._guess, self._conventions.options)
        self._repeats |= other._repeats
        for member in other._members.values():
            self._member(member._name).absorb(member)
        return self

    def struct_type(self) -> t.StructType:
        return struct_of({member._name: member._field_type() for member in self._members.values()})

    def _field_type(self) -> t.DataType:
        """Plain values can join structs only as their text. Otherwise all are strings, which hold no attributes."""
        conventions, options = self._conventions, self._conventions.options
        has_text = conventions.folded(conventions.value_name) in self._members
        has_attributes = any(member._name.startswith(conventions.prefix) for member in self._members.values())
        found: t.DataType
        if not self._members:
            found = t.LONG if (found := self._guess.settled(options)) == t.INT else found
        elif self._guess.data_type == t.NULL:
            found = self.struct_type()
        elif has_text or (has_attributes and options.is_careful):
            text = self._member(conventions.value_name)
            text._guess = combined(text._guess, self._guess, options)
            found = self.struct_type()
        else:
            found = t.STRING
        return t.ArrayType(found) if self._repeats else found
