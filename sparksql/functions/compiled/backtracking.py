"""Matches a regular expression as Java does, by backtracking, but only for a few steps per byte.

On everyday patterns this finds groups several times sooner than RE2. A row that needs more steps, or a look at a
character outside ASCII, is left undecided for RE2, so time stays linear.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from sparksql.codegen.ir import I8, I32, I64, Code, Label, Value, Variable
from sparksql.codegen.jit import Helper
from sparksql.codegen.match_codes import STEP_WORDS, TABLE_BYTES, Action, Answer
from sparksql.columnar.arrays import room_for
from sparksql.columnar.values import Mask, Numbers
from sparksql.functions.compiled.characters import byte_at, is_between, is_one_of
from sparksql.functions.families.patterns.steps import Machine

_STEPS_PER_BYTE, _STEPS_PER_ROW = 6, 64
_MOST_CHOICES = 1024
_UNDECIDED_AT_FIRST = 64  # past these, it stops trying once half of the rows were undecided


class Matches(NamedTuple):
    """Row `i` has the records `offsets[i]` to `offsets[i + 1]`. A record is each group's start and stop in the bytes.

    A row's last record is an empty match at its end, unless only the first match was sought and there is one.
    """

    offsets: Numbers
    records: Numbers
    undecided: Mask


class _Attempt:
    """Emits the code that tries the steps at one place of one row."""

    def __init__(self, steps: Value, tables: Value, data: Value, choices: Value, first: Value, end: Value) -> None:
        code = self._code = steps.code
        self._steps, self._tables, self._data, self._first, self._end = steps.pointer(I32), tables, data, first, end
        self._choices = choices.pointer(I32)  # each is a step, and the last and first place to go on from there
        self.budget = Variable(code, (end - first) * _STEPS_PER_BYTE + _STEPS_PER_ROW)
        self._number, self.place, self._depth = (Variable(code, 0) for _ in range(3))
        self._next, self._retreat, self.undecided = Label(code), Label(code), Label(code)

    def run(self, start: Value, record: Value, failed: Label) -> None:
        """Falls through on a match, which ends at `place`. A failure leaves the record as it was."""
        code, marks = self._code, record.pointer(I32)
        self._number.set(0)
        self._depth.set(0)
        self.place.set(start)
        with code.block() as matched:
            self._next.place()
            self.budget.add(-1)
            self.undecided.jump_if((self.budget.get() < 0) | (self._depth.get() >= 3 * _MOST_CHOICES), likely=False)
            step = self._steps + self._number.get() * STEP_WORDS
            action, operand, place = step[0], step[1].to(I64), self.place.get()
            self._number.add(1)
            with code.when(action.eq(Action.ONE)):
                self._retreat.jump_if(place >= self._end)
                answer = self._answer(operand, place)
                self.place.set(place + 1)
                self._next.jump_if(answer.eq(Answer.YES))
                self.undecided.jump_if(answer.eq(Answer.UNKNOWN), likely=False)
                self._retreat.jump()
            with code.when(action.eq(Action.MARK)):
                self._push(~operand, marks[operand], marks[operand])
                marks[operand] = place
                self._next.jump()
            with code.when(action.eq(Action.MANY)):
                self._take_many(operand, place + step[2].to(I64), self._end.min(place + step[3].to(I64)))
            with code.when(action.eq(Action.FORK)):
                self._push(self._number.get() + operand, place, place)
                self._next.jump()
            matched.jump_if(action.eq(Action.ACCEPT))
            with code.when(action.eq(Action.JUMP)):
                self._number.add(operand)
                self._next.jump()
            self._next.jump_if(self._holds(action, place))
            self._retreat.place()
            failed.jump_if(self._depth.get().eq(0))
            choice = self._choices + (self._depth.get() - 3)
            number, last = choice[0].to(I64), choice[1].to(I64)
            self._depth.add((last > choice[2].to(I64)).choose(0, -3))
            choice[1] = last - 1
            with code.when(number < 0):
                marks[~number] = last
                self._retreat.jump()
            self._number.set(number)
            self.place.set(last)
            self._next.jump()

    def _answer(self, table: Value, place: Value) -> Value:
        return byte_at(self._tables + table * TABLE_BYTES, byte_at(self._data, place))

    def _push(self, *choice: Value) -> None:
        for word, value in enumerate(choice):
            self._choices[self._depth.get() + word] = value
        self._depth.add(3)

    def _take_many(self, table: Value, least: Value, most: Value) -> None:
        start = self.place.get()
        with self._code.block() as stopped, self._code.range(start, most) as place:
            answer = self._answer(table, place)
            with self._code.when(answer.ne(Answer.YES), likely=False):
                self.undecided.jump_if(answer.eq(Answer.UNKNOWN), likely=False)
                stopped.jump()
            self.place.set(place + 1)
        stop = self.place.get()
        self.budget.add(start - stop)
        self._retreat.jump_if(stop < least)
        with self._code.when(stop > least):
            self._push(self._number.get(), stop - 1, least)
        self._next.jump()

    def _byte_or_blank(self, place: Value) -> Value:
        byte = Variable(self._code, ord(" "))
        with self._code.when((place >= self._first) & (place < self._end)):
            byte.set(byte_at(self._data, place))
        return byte.get()

    def _holds(self, action: Value, place: Value) -> Value:
        code = self._code
        with code.when(action.eq(Action.START)):
            self._next.jump_if(place.eq(self._first))
            self._retreat.jump()
        after = self._byte_or_blank(place)
        with code.when(action.eq(Action.END) | action.eq(Action.LAST_LINE_END)):
            self._next.jump_if(place.eq(self._end))
            self.undecided.jump_if(action.eq(Action.LAST_LINE_END) & ((after >= 0x80) | is_one_of(after, "\r\n")))
            self._retreat.jump()
        before = self._byte_or_blank(place - 1)
        self.undecided.jump_if((before | after) >= 0x80)
        return (_in_word(before) ^ _in_word(after)).eq(action.eq(Action.WORD_EDGE))


def _in_word(byte: Value) -> Value:
    return is_between(byte | 0x20, "a", "z") | is_between(byte, "0", "9") | byte.eq(ord("_"))


@Helper
def find_matches(
    code: Code,
    steps: Value,
    tables: Value,
    anchored: Value,
    width: Value,
    every: Value,
    data: Value,
    bounds: Value,
    sought: Value,
    first_row: Value,
    rows: Value,
    choices: Value,
    records: Value,
    room: Value,
    offsets: Value,
    undecided: Value,
) -> Value:
    """Gives the row at which the records ran out of room, or `rows`. Table 0 holds the bytes that can start a match."""
    skipped = Variable(code, 0)
    with code.range(first_row, rows) as row:
        first, end, earlier = bounds.pointer(I64)[row], bounds.pointer(I64)[row + 1], offsets.pointer(I64)[row]
        count, start = Variable(code, earlier), Variable(code, byte_at(sought, row).ne(0).choose(first, end + 1))
        attempt = _Attempt(steps, tables, data, choices, first, end)
        exhausted, complete = Label(code), Label(code)

        def blank_record() -> Value:
            code.give_if(count.get() >= room, row)
            record = records + count.get() * width * 4
            with code.range(0, width) as word:
                record.pointer(I32)[word] = end
            return record

        undecided.pointer(I8)[row] = 0
        attempt.undecided.jump_if(skipped.get() > ((row - first_row) >> 1) + _UNDECIDED_AT_FIRST)
        with code.loop():
            record = blank_record()
            with code.loop() as found:
                exhausted.jump_if((start.get() > end) | (anchored.ne(0) & (start.get() > first)))
                with code.block() as promising, code.range(start.get(), end) as place:
                    promising.jump_if(byte_at(tables, byte_at(data, place)).ne(Answer.NO), likely=False)
                    start.set(place + 1)
                with code.block() as failed:
                    attempt.run(start.get(), record, failed)
                    found.jump()
                start.add(1)
            record.pointer(I32)[0], record.pointer(I32)[1] = start.get(), attempt.place.get()
            complete.jump_if(every.eq(0))
            count.add(1)
            start.set(attempt.place.get())
        attempt.undecided.place()
        undecided.pointer(I8)[row] = 1
        skipped.add(1)
        count.set(earlier)
        blank_record()
        exhausted.place()
        complete.place()
        offsets.pointer(I64)[row + 1] = count.get() + 1
    return rows


def search(machine: Machine, groups: int, data: Numbers, bounds: Numbers, every: bool, sought: Mask) -> Matches:
    """For `every` match, the pattern must not match empty text. A group that took no part is empty.

    Rows that are not `sought` count as having no match.
    """
    rows, width = len(bounds) - 1, 2 * groups + 2
    offsets, undecided = np.zeros(rows + 1, np.int64), np.empty(rows, np.bool_)
    choices, records = room_for(3 * _MOST_CHOICES, np.int32), room_for((4 if every else 1) * rows * width, np.int32)
    pattern = machine.steps.ctypes.data, machine.tables.ctypes.data, machine.anchored, width, every
    done = 0
    while True:
        text = data.ctypes.data, bounds.ctypes.data, sought.ctypes.data, done, rows
        results = records.ctypes.data, len(records) // width, offsets.ctypes.data, undecided.ctypes.data
        if (done := find_matches(*pattern, *text, choices.ctypes.data, *results)) == rows:
            return Matches(offsets, records.reshape(-1, width)[: offsets[-1]], undecided)
        records, filled = room_for(2 * len(records), np.int32), records
        records[: len(filled)] = filled
