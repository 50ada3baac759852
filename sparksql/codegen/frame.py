"""The frame: one array of named 64-bit slots, through which Python and a loop exchange everything."""

from __future__ import annotations

import enum
from typing import Any, TypeAlias

from sparksql.codegen.ir import ENTRY, I64, Code, Pointer, Type, Value, new_module

VECTOR = 2048  # rows that pass from stage to stage at a time; their row numbers stay in the first-level cache


class Status(enum.IntEnum):
    """What a loop returns. Anything lower stands for one of its failures."""

    DONE = 0
    PAUSED = -1  # it has run for a while, and gives the task a chance to stop
    FULL = -2  # the sink has no room for another vector
    NEEDS_BYTES = -3  # the sink has no room for a string, in the middle of a vector


FIRST_FAILURE = -4
Failure: TypeAlias = tuple[int, str, dict[str, Any]]  # an operation or -1, a condition and its values


class Unit:
    """The stages of one loop, and what they note for their caller in `facts`."""

    def __init__(self) -> None:
        self.scratch: dict[str, int] = {}  # bytes of each buffer that only the loop uses
        self.memos: dict[str, tuple[str, int]] = {}  # name: a dictionary column, and the bytes kept for each entry
        self.packs_strings = True  # short ones into a group's record, which is slow to compile
        self.facts: dict[str, Any] = {"scratch": self.scratch, "memos": self.memos}

    def new_stage(self) -> Stage:
        return Stage(self, new_module())


class Stage(Code):
    """A function of the frame, its bindings and a count of rows. It gives a count or a `Status`.

    It numbers its slots and failures itself, and the bindings tell each slot's place in the frame. So its code names
    no column and no neighbour, and serves every loop that has a stage like it.
    """

    def __init__(self, unit: Unit, module: Any) -> None:
        super().__init__(module, ENTRY, 3)
        self.unit = unit
        self.cells: dict[str, Pointer] = {}
        self.failures: list[Failure] = []
        self._loaded: dict[str, Value] = {}
        with self.at_entry():
            self._frame, self._bindings = (arg.pointer(I64) for arg in self.args[:2])

    @property
    def count(self) -> Value:
        return self.args[2]

    def cell(self, name: str) -> Pointer:
        """A slot that the loop changes."""
        if name not in self.cells:
            with self.at_entry():
                self.cells[name] = self._frame + self._bindings[len(self.cells)]
        return self.cells[name]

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

    def failure(self, operation: int, name: str, values: dict[str, str]) -> int:
        self.failures.append((operation, name, values))
        return FIRST_FAILURE + 1 - len(self.failures)
