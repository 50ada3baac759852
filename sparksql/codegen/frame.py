"""The frame: one array of named 64-bit slots, through which Python and a loop exchange everything."""

from __future__ import annotations

import enum
from typing import Any

from sparksql.codegen.ir import I64, Code, Pointer, Type, Value

VECTOR = 2048  # rows that pass from stage to stage at a time; their row numbers stay in the first-level cache


class Status(enum.IntEnum):
    """What a loop returns. Anything lower stands for one of its failures."""

    DONE = 0
    PAUSED = -1  # it has run for a while, and gives the task a chance to stop
    FULL = -2  # the sink has no room for another vector
    NEEDS_BYTES = -3  # the sink has no room for a string, in the middle of a vector


FIRST_FAILURE = -4


class Unit:
    """The functions of one loop, and what they note for their caller in `facts`."""

    def __init__(self, module: Any) -> None:
        self.module = module
        self.slots: dict[str, int] = {}
        self.scratch: dict[str, int] = {}  # bytes of each buffer that only the loop uses
        self.failures: list[Any] = []
        self.memos: dict[str, list[str]] = {}  # name: the dictionary columns on whose codes it is keyed
        self.facts: dict[str, Any] = {
            "slots": self.slots,
            "scratch": self.scratch,
            "failures": self.failures,
            "memos": self.memos,
        }
        self._functions = 0

    def new_stage(self) -> Stage:
        self._functions += 1
        stage = Stage(self, f"stage{self._functions}", 2)
        stage.function.linkage = "internal"
        return stage


class Stage(Code):
    """A function of the frame and, but for the entry, of a count of rows. It gives a count or a `Status`."""

    def __init__(self, unit: Unit, name: str, arity: int) -> None:
        super().__init__(unit.module, name, arity)
        self.unit, self.name = unit, name
        self._loaded: dict[str, Value] = {}
        with self.at_entry():
            self._frame = self.args[0].pointer(I64)

    @property
    def count(self) -> Value:
        return self.args[1]

    def cell(self, name: str) -> Pointer:
        """A slot that the loop changes."""
        return self._frame + self.unit.slots.setdefault(name, len(self.unit.slots))

    def slot(self, name: str) -> Value:
        """A slot's value when the stage starts."""
        if name not in self._loaded:
            with self.at_entry():
                self._loaded[name] = self.cell(name)[0]
        return self._loaded[name]

    def array(self, name: str, element: Type) -> Pointer:
        return self.slot(name).pointer(element)

    def scratch(self, name: str, element: Type) -> Pointer:
        """A vector that lasts from call to call."""
        self.unit.scratch[name] = (VECTOR + 1) * element.width // 8
        return self.array(name, element)

    def run(self, stage: Stage, count: Value) -> Value:
        """Calls a stage, and passes on its status if it gives one."""
        result = self.call(stage.name, self.args[0], count)
        self.give_if(result < 0, result)
        return result

    def failure(self, operation: int, name: str, values: dict[str, str]) -> int:
        self.unit.failures.append([operation, name, values])
        return FIRST_FAILURE + 1 - len(self.unit.failures)
