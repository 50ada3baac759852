"""The sink that finds each row's group and updates its accumulators.

The hash table is open-addressed. A slot holds 32 bits of the hash above the group's number plus one, so the table can
grow without reading a key. The lowest of those bits tells whether the key has a NULL in it.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

from sparksql.catalyst import types as t
from sparksql.codegen.cells import ARENA_USED, GROUPS, ROWS, Cell, Field, RegisterCell, short_or_long
from sparksql.codegen.datum import Datum, any_null, hash_of, normalized
from sparksql.codegen.frame import Stage, Status, Unit
from sparksql.codegen.group_memo import Digit, memo_index
from sparksql.codegen.hashing import mix
from sparksql.codegen.ir import I8, I32, I64, Code, Value, Variable
from sparksql.codegen.jit import Helper
from sparksql.codegen.numbers import Site
from sparksql.codegen.rows import Row
from sparksql.codegen.vectors import Vectors

_ACCUMULATORS_PER_STAGE = 8
_CACHED_BYTES = 1 << 18
_LOW_HALF = (1 << 32) - 1


class Accumulator(Protocol):
    """The compiled form of a primitive aggregate. Its first field is its result."""

    def fields(self, result: t.DataType, args: Sequence[t.DataType], options: dict[str, Any]) -> list[Field]: ...

    def update(self, site: Site, cells: Sequence[Cell], args: Sequence[Datum]) -> None:
        """Takes in one row."""

    def merge(self, site: Site, cells: Sequence[Cell], others: Sequence[Datum]) -> None:
        """Takes in the fields of another state, which came from later rows."""


class Accumulation(NamedTuple):
    operation: int  # holds the primitive, its options and its arguments
    filter: int | None
    fields: tuple[Field, ...]
    merges: bool

    @property
    def keeps_strings(self) -> bool:
        return any(isinstance(field.type, t.BYTES_TYPES) for field in self.fields)


def field_name(accumulation: int, field: int) -> str:
    return f"state{accumulation}.{field}"


class Hint(NamedTuple):
    digits: tuple[Digit, ...] | None  # of a memo to ask first
    may_be_large: bool  # the states hold more than rows of the present encodings would add up to
    packs_strings: bool  # the same for all loops of a table
    fetches_ahead: bool


class Grouping(NamedTuple):
    keys: tuple[int, ...]
    accumulations: tuple[Accumulation, ...]

    @property
    def reads(self) -> Sequence[int]:
        parts = [number for each in self.accumulations for number in (each.operation, each.filter)]
        return [*self.keys, *(number for number in parts if number is not None)]

    def stages(self, unit: Unit, vectors: Vectors, hint: Hint) -> list[Stage]:
        unit.packs_strings = hint.packs_strings
        room = unit.new_stage()
        table = room.array("table", I64)
        room.give_if(table[GROUPS] + room.count * bool(self.keys) > room.slot("capacity"), Status.FULL)
        table[ROWS] = table[ROWS] + room.count
        room.finish()
        stages = [room]
        if self.keys:
            keyed = vectors.narrowed(self.keys)
            if hint.digits is not None:
                stages.append(self._recall(unit, keyed, hint.digits))
            stages += self._find(unit, keyed, hint.digits is not None, hint.fetches_ahead)

        # A stage that stores strings may run twice over a row, which does no harm to min, max, first and last alone.
        # Merging one state at a time is as quick, and its code is nearly always compiled already.
        alone = [place for place, each in enumerate(self.accumulations) if each.keeps_strings or each.merges]
        plain = [place for place in range(len(self.accumulations)) if place not in alone]
        chunks = [
            plain[first : first + _ACCUMULATORS_PER_STAGE] for first in range(0, len(plain), _ACCUMULATORS_PER_STAGE)
        ]
        chunks += [[place] for place in alone]
        return stages + [self._accumulate(unit, vectors, chunk, hint) for chunk in chunks]

    def _key_values(self, row: Row) -> list[Datum]:
        return [normalized(row[key]) for key in self.keys]

    def _tag(self, row: Row) -> Value:
        keys = self._key_values(row)
        null = any_null(*keys)
        tag = (hash_of(row.stage, [_as_number(row.stage, key) for key in keys]) >> 33) << 1
        return tag if null is None else tag | null.to(I64)

    def _recall(self, unit: Unit, vectors: Vectors, digits: Sequence[Digit]) -> Stage:
        """Notes the places of the rows that the memo does not know, and their entries."""
        stage = unit.new_stage()
        missed = Variable(stage, 0)
        with vectors.each_row(stage) as (place, row):
            index = memo_index(row, digits)
            known = stage.array("memo", I32)[index]
            stage.scratch("found", I32)[place] = known - 1
            with stage.when(known.eq(0), likely=False):
                stage.scratch("misses", I32)[missed.get()] = place
                stage.scratch("misses.entries", I32)[missed.get()] = index
                missed.add(1)
        stage.cell("missed")[0] = missed.get()
        stage.finish()
        return stage

    def _find(self, unit: Unit, vectors: Vectors, after_memo: bool, fetches_ahead: bool) -> list[Stage]:
        """Hashing a whole vector first lets the slots, then the records and then their strings arrive side by side."""

        def count(stage: Stage) -> Value:
            return stage.slot("missed") if after_memo else stage.count

        def place_of(stage: Stage, number: Value) -> Value:
            return stage.scratch("misses", I32)[number].to(I64) if after_memo else number

        hashing = unit.new_stage()
        with hashing.range(0, count(hashing)) as number:
            tag = self._tag(vectors.row(hashing, place_of(hashing, number)))
            hashing.scratch("tags", I32)[number] = tag
            (hashing.array("slots", I64) + (tag >> hashing.slot("shift"))).prefetch()
        hashing.finish()

        fetching = [self._fetch_ahead(unit, vectors, count)] if fetches_ahead else []

        finding = unit.new_stage()
        with finding.range(0, count(finding)) as number:
            place, tag = place_of(finding, number), finding.scratch("tags", I32)[number].to(I64, signed=False)
            group = finding.scratch("found", I32)[place] = self._find_or_add(vectors.row(finding, place), tag)
            if after_memo:
                entry = finding.scratch("misses.entries", I32)[number].to(I64)
                finding.array("memo", I32)[entry] = (entry < finding.slot("memo.size")).choose(group + 1, 0)
        finding.finish()
        return [hashing, *fetching, finding]

    def _fetch_ahead(self, unit: Unit, vectors: Vectors, count: Callable[[Stage], Value]) -> Stage:
        stage = unit.new_stage()
        rows, table = count(stage), stage.array("table", I64)
        stage.give_if(table[GROUPS] * stage.slot("record.size") + table[ARENA_USED] < _CACHED_BYTES, 0, None)

        def likely_group(number: Value) -> Value:
            tag = stage.scratch("tags", I32)[number].to(I64, signed=False)
            slot = stage.array("slots", I64)[tag >> stage.slot("shift")]
            return (slot >> 32).eq(tag).choose((slot & _LOW_HALF) - 1, 0)

        with stage.range(0, rows) as number:
            record = stage.array("records", I8) + likely_group(number) * stage.slot("record.size")
            record.prefetch()
            (record + (stage.slot("record.size") - 1)).prefetch()
        fields = {f"key{n}": Field(vectors.inputs.program.operations[key].type) for n, key in enumerate(self.keys)}
        if strings := [(name, field) for name, field in fields.items() if isinstance(field.type, t.BYTES_TYPES)]:
            with stage.when(table[ARENA_USED] >= _CACHED_BYTES), stage.range(0, rows) as number:
                for name, field in strings:
                    string = Cell(stage, name, field, likely_group(number)).get()
                    for offset in (0, string.size >> 1, string.size - 1):
                        (string.value + offset).pointer(I8).prefetch()
        stage.finish()
        return stage

    def _find_or_add(self, row: Row, tag: Value) -> Value:
        stage, keys = row.stage, self._key_values(row)
        slots, table = stage.array("slots", I64), stage.array("table", I64)
        place, group = Variable(stage, tag >> stage.slot("shift")), Variable(stage, 0)

        with stage.loop() as found:
            slot = slots[place.get()]
            with stage.when(slot.eq(0)):
                group.set(table[GROUPS])
                for cell, key in zip(_key_cells(stage, keys, group.get()), keys):
                    cell.set(key)
                table[GROUPS] = group.get() + 1
                slots[place.get()] = (tag << 32) | (group.get() + 1)
                found.jump()
            with stage.block() as other_key:
                other_key.jump_if((slot >> 32).ne(tag))
                group.set((slot & _LOW_HALF) - 1)
                for cell, key in zip(_key_cells(stage, keys, group.get()), keys):
                    other_key.jump_if(~cell.holds(key, any_null(*keys) is not None), likely=False)
                found.jump()
            place.set((place.get() + 1) & stage.slot("mask"))
        return group.get()

    def _accumulate(self, unit: Unit, vectors: Vectors, chunk: Sequence[int], hint: Hint) -> Stage:
        stage = unit.new_stage()
        in_registers: list[RegisterCell] = []
        reads = Grouping((), tuple([self.accumulations[number] for number in chunk])).reads
        with vectors.narrowed(reads).each_row(stage) as (place, row):
            group = stage.scratch("found", I32)[place].to(I64) if self.keys else stage.value(0)
            for number in chunk:
                each = self.accumulations[number]
                named = [(field_name(number, n), field) for n, field in enumerate(each.fields)]
                cells: Sequence[Cell]
                if self.keys or each.keeps_strings:
                    cells = [Cell(stage, name, field, group) for name, field in named]
                else:
                    in_registers += (cells := [RegisterCell(stage, name, field) for name, field in named])
                if each.filter is None:
                    _apply(row, each, cells, hint)
                else:
                    with stage.when(row[each.filter].is_true), row.branch():
                        _apply(row, each, cells, hint)
        for cell in in_registers:
            cell.write_back()
        stage.finish()
        return stage


def _as_number(stage: Stage, key: Datum) -> Datum:
    """For a hash. That of a short string takes no call and no loop."""
    if key.length is None or not stage.unit.packs_strings:
        return key
    word = short_or_long(
        stage, key, lambda short: mix((short >> 64).to(I64), short.to(I64)), lambda: hash_of(key.code, [key]), I64
    )
    return Datum(t.LONG, word, key.null)


def _key_cells(stage: Stage, keys: Sequence[Datum], group: Value) -> list[Cell]:
    return [Cell(stage, f"key{place}", Field(key.type), group, is_key=True) for place, key in enumerate(keys)]


def _apply(row: Row, each: Accumulation, cells: Sequence[Cell], hint: Hint) -> None:
    operation = row.inputs.program.operations[each.operation]
    function, options = operation.detail
    take_in = function.emitter.merge if each.merges else function.emitter.update
    take_in(
        row.site(each.operation, dict(options, may_be_large=hint.may_be_large)),
        cells,
        [row[arg] for arg in operation.args],
    )


@Helper
def rehash(code: Code, old: Value, old_count: Value, new: Value, shift: Value, mask: Value) -> None:
    code.call("memset", new, 0, (mask + 1) * 8)
    with code.range(0, old_count) as old_place:
        slot = old.pointer(I64)[old_place]
        with code.when(slot.ne(0)):
            place = Variable(code, (slot >> 32) >> shift)
            with code.loop() as free:
                free.jump_if(new.pointer(I64)[place.get()].eq(0))
                place.set((place.get() + 1) & mask)
            new.pointer(I64)[place.get()] = slot
