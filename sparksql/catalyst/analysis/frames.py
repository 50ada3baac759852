"""Follows `df["name"]` from the DataFrame that it was taken from to the plan that uses it.

The column's id changes on the way through a union, `dropDuplicates` or the right side of a self-join.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from sparksql.catalyst.unresolved import FrameColumn


class Occurrence(NamedTuple):
    """The id that a column has by one way through the plan.

    In `df.join(df.filter(...))` both sides hold `df`, but the left one is `df`, so the right one is `outranked`.
    """

    id: int
    outranked: bool = False


class Lineage:
    """The DataFrames that a plan is made of. A step is a DataFrame, a change of ids, or a join of two inputs."""

    __slots__ = ("_traced", "frame", "has_twins", "inputs", "new_ids")

    def __init__(
        self,
        inputs: tuple[Lineage, ...] = (),
        frame: int | None = None,
        new_ids: Mapping[int, int] | None = None,
        has_twins: bool = False,
    ) -> None:
        self.inputs, self.frame, self.new_ids = inputs, frame, new_ids
        self.has_twins: bool = has_twins or any(below.has_twins for below in inputs)  # it holds a self-join
        self._traced: dict[tuple[int, int], list[Occurrence]] = {}

    def renamed(self, new_ids: Mapping[int, int], has_twins: bool = False) -> Lineage:
        return self if self is NO_FRAMES else Lineage((self,), new_ids=new_ids, has_twins=has_twins)

    def joined(self, right: Lineage) -> Lineage:
        return self if self is NO_FRAMES and right is NO_FRAMES else Lineage((self, right))

    def trace(self, column: FrameColumn) -> list[Occurrence]:
        """Remembers the answer, so that the next DataFrame in a chain need look only one step down."""
        key = column.frame, column.id
        results: list[list[Occurrence]] = []
        pending = [(self, False)]
        while pending:
            step, inputs_done = pending.pop()
            if inputs_done:
                first = len(results) - len(step.inputs)
                results[first:] = [step._combine(results[first:], column.frame)]
            elif step.frame == column.frame:
                results.append([Occurrence(column.id)])
            elif key in step._traced:
                results.append(step._traced[key])
            else:
                pending += [(step, True), *[(below, False) for below in reversed(step.inputs)]]
        if self is not NO_FRAMES:
            self._traced[key] = results[0]
        return results[0]

    def _combine(self, sides: list[list[Occurrence]], frame: int) -> list[Occurrence]:
        is_frame = [below._is(frame) for below in self.inputs]
        new_ids = self.new_ids or {}
        return [
            Occurrence(new_ids.get(found.id, found.id), found.outranked or (any(is_frame) and not is_frame[place]))
            for place, side in enumerate(sides)
            for found in side
        ]

    def _is(self, frame: int) -> bool:
        return (self if self.new_ids is None else self.inputs[0]).frame == frame


NO_FRAMES = Lineage()
