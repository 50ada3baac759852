"""The state of a group table: one record per group, with its keys and the fields of its accumulators side by side.

All zeros is the state of a group with no rows, and nothing in it is a pointer: a string is a start in one arena and
a length or, if it is short, its own bytes below a last one that has its length and the sign.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from sparksql.catalyst import types as t
from sparksql.codegen import text
from sparksql.codegen.buffers import VIEW_BITS
from sparksql.codegen.datum import Datum, Span, any_null, equal, exact, is_exact, register_of, same
from sparksql.codegen.frame import Stage, Status
from sparksql.codegen.ir import BOOL, I8, I32, I64, I128, Code, Pointer, Type, Value, Variable, integer
from sparksql.codegen.jit import Helper

# The fields of the array in the slot "table".
GROUPS, ROWS, ARENA_USED, BYTES_WANTED = range(4)
_MOST_SHORT_BYTES, _IS_SHORT = 15, 0x80


def short_or_long(
    stage: Stage, string: Datum, if_short: Callable[[Value], Value], if_long: Callable[[], Value], kind: Type
) -> Value:
    """`if_short` gets the string as a cell holds it. NULL counts as empty."""
    if not stage.unit.packs_strings:
        return if_long()
    code, address, length = string.code, string.value, string.is_null.choose(0, string.size)
    result, low, high = Variable(code, 0, kind), Variable(code, 0), Variable(code, 0)
    with code.block() as done:
        with code.when(length > _MOST_SHORT_BYTES):
            result.set(if_long())
            done.jump()
        with code.block() as loaded:
            # Two loads that overlap cover several lengths, and read nothing past the end.
            with code.when(length >= 8):
                low.set(address.pointer(I64)[0])
                high.set((address + length - 8).pointer(I64)[0] >> 8 >> (-length + _MOST_SHORT_BYTES) * 8)
                loaded.jump()
            for element, starts in ((I32, (code.value(0), length - 4)), (I8, (code.value(0), length >> 1, length - 1))):
                with code.when(length >= element.width // 8):
                    for start in starts:
                        low.set(low.get() | (address + start).pointer(element)[0].to(I64, signed=False) << start * 8)
                    loaded.jump()
        result.set(if_short(_joined(low.get(), high.get() | (length | _IS_SHORT) << 56)))
    return result.get()


def _joined(low: Value, high: Value) -> Value:
    return low.to(I128, signed=False) | (high.to(I128) << 64)


def _view(cell: Pointer, arena: Value) -> tuple[Value, Value]:
    """The address and length of the string in a cell."""
    start, length = cell.of(I64)[0], cell.of(I64)[1]
    is_short = length < 0
    return is_short.choose(cell.address, arena + start), is_short.choose((length >> 56) ^ _IS_SHORT, length)


@Helper
def view_strings(code: Code, cells: Value, size: Value, count: Value, arena: Value, views: Value) -> None:
    """Of cells that lie `size` bytes apart."""
    with code.range(0, count) as group:
        views.pointer(I128)[group] = _joined(*_view((cells + group * size).pointer(I64), arena))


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
        if isinstance(data_type, t.BYTES_TYPES):
            address, length = _view(self._place("", I128), self.stage.slot("arena"))
            return Datum(data_type, address, null, length=length)
        value = self._load("", self.field.element)
        if is_exact(data_type):
            return exact(data_type, value, null, Span.of_type(data_type))
        return Datum(data_type, value.to(BOOL) if data_type == t.BOOLEAN else value, null)

    def holds(self, key: Datum, may_be_null: bool) -> Value:
        own = self.get() if may_be_null else self.get()._replace(null=None)
        if key.length is None:
            return (equal if any_null(own, key) is None else same)(own, key)
        held = self._load("", I128)

        def is_same_long() -> Value:
            address = self.stage.slot("arena") + held.to(I64)
            return text.equal(address, (held >> 64).to(I64), key.value, key.is_null.choose(0, key.size))

        return short_or_long(self.stage, key, held.eq, is_same_long, BOOL) & own.is_null.eq(key.is_null)

    def set(self, datum: Datum) -> None:
        """Storing a string may interrupt the stage, which then runs again from its first row."""
        self._store("", self.field.element, datum.value if datum.length is None else self._keep_bytes(datum))
        if self.field.nullable and (datum.null is not None or not self._is_key):
            self._store(".flags", I8, datum.is_null if self._is_key else ~datum.is_null)

    def clear(self) -> None:
        self._store("", self.field.element, self.stage.value(0, self.field.element))
        if self.field.nullable:
            self._store(".flags", I8, self.stage.value(0, I8))

    def _keep_bytes(self, datum: Datum) -> Value:
        return short_or_long(self.stage, datum, lambda short: short, lambda: self._add_to_arena(datum), I128)

    def _add_to_arena(self, datum: Datum) -> Value:
        stage, table = self.stage, self.stage.array("table", I64)
        start, length = table[ARENA_USED], datum.is_null.choose(0, datum.size)
        with stage.when(start + length > stage.slot("arena.size"), likely=False):
            table[BYTES_WANTED] = start + length
            stage.give(Status.NEEDS_BYTES)
        stage.call("memcpy", stage.slot("arena") + start, datum.value, length)
        table[ARENA_USED] = start + length
        return _joined(start, length)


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
