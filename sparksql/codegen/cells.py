"""The state of a group table: one record per group, with its keys and the fields of its accumulators side by side.

All zeros is the state of a group with no rows, and nothing in it is a pointer: strings are offsets into one arena.
"""

from __future__ import annotations

from typing import NamedTuple

from sparksql.catalyst import types as t
from sparksql.codegen.buffers import VIEW_BITS
from sparksql.codegen.datum import Datum, Span, exact, is_exact, register_of
from sparksql.codegen.frame import Stage, Status
from sparksql.codegen.ir import BOOL, I8, I64, Pointer, Type, Value, Variable, integer

# The fields of the array in the slot "table".
GROUPS, ROWS, ARENA_USED, BYTES_WANTED = range(4)


class Field(NamedTuple):
    """If it is nullable, it also has one flag per group: set for a value or, in a key, for a NULL."""

    type: t.DataType
    nullable: bool = True

    @property
    def bits(self) -> int:
        if isinstance(self.type, t.BYTES_TYPES):
            return VIEW_BITS
        if is_exact(self.type):
            return Span.of_type(self.type).storage_bits
        return 8 if self.type == t.BOOLEAN else 32 if self.type == t.FLOAT else 64

    @property
    def element(self) -> Type:
        return register_of(self.type) if isinstance(self.type, t.FLOATING_TYPES) else integer(self.bits)


class Cell:
    """One group's value of one field."""

    def __init__(self, stage: Stage, name: str, field: Field, group: Value, is_key: bool = False) -> None:
        self.stage, self.name, self.field, self.group, self._is_key = stage, name, field, group, is_key

    def _place(self, part: str, element: Type) -> Pointer:
        """The field's slot holds its address in the first record."""
        return (self.stage.array(self.name + part, I8) + self.group * self.stage.slot("record.size")).of(element)

    def _load(self, part: str, element: Type) -> Value:
        return self._place(part, element)[0]

    def _store(self, part: str, element: Type, value: Value) -> None:
        self._place(part, element)[0] = value

    def get(self) -> Datum:
        data_type, null = self.field.type, None
        if self.field.nullable:
            null = self._load(".flags", I8).eq(int(self._is_key))
        value = self._load("", self.field.element)
        if isinstance(data_type, t.BYTES_TYPES):
            return Datum(data_type, self.stage.slot("arena") + value.to(I64), null, length=(value >> 64).to(I64))
        if is_exact(data_type):
            return exact(data_type, value, null, Span.of_type(data_type))
        return Datum(data_type, value.to(BOOL) if data_type == t.BOOLEAN else value, null)

    def set(self, datum: Datum) -> None:
        """Storing a string may interrupt the stage, which then runs again from its first row."""
        self._store("", self.field.element, datum.value if datum.length is None else self._keep_bytes(datum))
        if self.field.nullable and (datum.null is not None or not self._is_key):
            self._store(".flags", I8, datum.is_null if self._is_key else ~datum.is_null)

    def _keep_bytes(self, datum: Datum) -> Value:
        stage, table = self.stage, self.stage.array("table", I64)
        start, length = table[ARENA_USED], datum.is_null.choose(0, datum.size)
        with stage.when(start + length > stage.slot("arena.size"), likely=False):
            table[BYTES_WANTED] = start + length
            stage.give(Status.NEEDS_BYTES)
        stage.call("memcpy", stage.slot("arena") + start, datum.value, length)
        table[ARENA_USED] = start + length
        return start.to(self.field.element, signed=False) | (length.to(self.field.element) << 64)


class RegisterCell(Cell):
    """The only group's value of a field, held in registers while a stage runs."""

    def __init__(self, stage: Stage, name: str, field: Field) -> None:
        super().__init__(stage, name, field, stage.value(0))
        self._parts: dict[str, tuple[Type, Variable]] = {}

    def _variable(self, part: str, element: Type) -> Variable:
        if part not in self._parts:
            with self.stage.at_entry():
                self._parts[part] = element, Variable(self.stage, super()._load(part, element))
        return self._parts[part][1]

    def _load(self, part: str, element: Type) -> Value:
        return self._variable(part, element).get()

    def _store(self, part: str, element: Type, value: Value) -> None:
        self._variable(part, element).set(value.to(element))

    def write_back(self) -> None:
        for part, (element, variable) in self._parts.items():
            super()._store(part, element, variable.get())
