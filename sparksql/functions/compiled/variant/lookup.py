"""Finds a key in many objects. The bytes may come from a damaged file, so every read is checked."""

from __future__ import annotations

from sparksql.codegen.ir import I8, I64, Code, Pointer, Value, Variable
from sparksql.codegen.jit import Helper
from sparksql.functions.compiled.characters import byte_at
from sparksql.functions.families.variant.encoding import OBJECT

DAMAGED = 1


def unsigned_at(code: Code, data: Pointer, place: Value, width: Value) -> Value:
    number = Variable(code, byte_at(data, place))
    with code.range(1, width) as ahead:
        number.set(number.get() | (byte_at(data, place + ahead) << (ahead * 8)))
    return number.get()


class Keys:
    """The metadata of one row. The function gives DAMAGED for what lies outside it."""

    def __init__(self, code: Code, data: Pointer, start: Value, limit: Value) -> None:
        self._code, self._data, self._limit = code, data, limit
        code.give_if(start >= limit, DAMAGED)
        self._width = (byte_at(data, start) >> 6) + 1
        self._offsets = start + 1 + self._width
        code.give_if(self._offsets > limit, DAMAGED)
        self._count = unsigned_at(code, data, start + 1, self._width)
        self._texts = self._offsets + (self._count + 1) * self._width
        code.give_if(self._texts > limit, DAMAGED)

    def text(self, number: Value) -> tuple[Pointer, Value]:
        """A key's first byte and its length."""
        code, width = self._code, self._width
        code.give_if(number >= self._count, DAMAGED)
        start, stop = (unsigned_at(code, self._data, self._offsets + (number + more) * width, width) for more in (0, 1))
        code.give_if((start > stop) | (self._texts + stop > self._limit), DAMAGED)
        return self._data + (self._texts + start), stop - start


class Holder:
    """The header of an object or an array."""

    def __init__(self, code: Code, data: Pointer, place: Value, limit: Value) -> None:
        self._code, self._data = code, data
        head = byte_at(data, place)
        self.is_object = (head & 3).eq(OBJECT)
        count_width = (head & self.is_object.choose(0x40, 0x10)).eq(0).choose(1, 4)
        self._id_width, self._width = self.is_object.choose(((head >> 4) & 3) + 1, 0), ((head >> 2) & 3) + 1
        self._ids = place + 1 + count_width
        code.give_if(self._ids > limit, DAMAGED)
        self.count = unsigned_at(code, data, place + 1, count_width)
        self._offsets = self._ids + self.count * self._id_width
        self._body = self._offsets + (self.count + 1) * self._width
        code.give_if(self._body > limit, DAMAGED)

    def key_number(self, position: Value) -> Value:
        return unsigned_at(self._code, self._data, self._ids + position * self._id_width, self._id_width)

    def part(self, position: Value) -> Value:
        return self._body + unsigned_at(self._code, self._data, self._offsets + position * self._width, self._width)


@Helper
def find_fields(
    code: Code,
    values: Value,
    value_offsets: Value,
    metadata: Value,
    metadata_offsets: Value,
    rows: Value,
    places: Value,
    key: Value,
    key_length: Value,
    count: Value,
    found: Value,
) -> None:
    """Writes the place of each field that exists. Writers disagree on the order of keys, so all are tried."""
    data, bounds = values.pointer(I8), metadata_offsets.pointer(I64)
    with code.range(0, count) as node, code.block() as done:
        row, place = rows.pointer(I64)[node], places.pointer(I64)[node]
        done.jump_if(place < 0)
        done.jump_if((byte_at(data, place) & 3).ne(OBJECT))
        holder = Holder(code, data, place, value_offsets.pointer(I64)[row + 1])
        keys = Keys(code, metadata.pointer(I8), bounds[row], bounds[row + 1])
        with code.range(0, holder.count) as position, code.block() as other:
            text, length = keys.text(holder.key_number(position))
            other.jump_if(length.ne(key_length))
            with code.range(0, length) as index:
                other.jump_if(text[index].ne(key.pointer(I8)[index]))
            found.pointer(I64)[node] = holder.part(position)
            done.jump()
