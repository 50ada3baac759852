"""Vectors of row numbers, which are all that one stage of a loop hands to the next."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from sparksql.codegen.columns import Neighbours
from sparksql.codegen.frame import Stage, Unit
from sparksql.codegen.ir import I32, I64, Value, Variable
from sparksql.codegen.rows import Inputs, Row


class Vectors(NamedTuple):
    """Where a stage finds its rows: one vector for each of `sources`, or, if dense, a run of the batch's rows.

    Stages that give at most one row for each that they take work in place. The others start a new level.
    """

    inputs: Inputs
    level: int = 0
    sources: tuple[int, ...] = (0,)
    dense: bool = True

    def row(self, stage: Stage, place: Value) -> Row:
        if self.dense:
            return Row(stage, self.inputs, {0: stage.slot("start") + place})
        numbers = {source: stage.scratch(f"rows{self.level}.{source}", I32)[place].to(I64) for source in self.sources}
        return Row(stage, self.inputs, numbers)

    def store(self, stage: Stage, place: Value, numbers: Mapping[int, Value]) -> None:
        for source in self.sources:
            stage.scratch(f"rows{self.level}.{source}", I32)[place] = numbers[source]

    def narrowed(self, reads: Sequence[int]) -> Vectors:
        """Without the inputs that these operations do not read, so that more loops can share a stage's code."""
        program = self.inputs.program
        wanted = {program.operations[leaf].detail[0] for leaf in program.leaves(reads)}
        return self._replace(sources=tuple([source for source in self.sources if source in wanted]))

    @contextmanager
    def each_row(self, stage: Stage) -> Iterator[tuple[Value, Row]]:
        with stage.range(0, stage.count) as place:
            yield place, self.row(stage, place)

    def select(self, unit: Unit, keep: Callable[[Row], Value], is_short: bool = False) -> tuple[Stage, Vectors]:
        """A stage that keeps some rows. It stores every row and counts those that pass, so it does not branch.

        A test that `is_short` has a few instructions and no branch, so the loop around it would cost as much.
        """
        stage, result = unit.new_stage(), self._replace(dense=False)
        kept, unrolled = Variable(stage, 0), stage.value(0)

        def test(row: Row) -> None:
            passes = keep(row)
            result.store(stage, kept.get(), row.numbers)
            kept.add(passes.to(I64))

        if is_short and self.dense:
            unrolled = stage.count & -Neighbours.COUNT
            with stage.range(0, unrolled, Neighbours.COUNT) as first:
                neighbours = Neighbours(stage, stage.slot("start") + first)
                for place in range(Neighbours.COUNT):
                    row = self.row(stage, first + place)
                    row.among = neighbours, place
                    test(row)
        with stage.range(unrolled, stage.count) as number:
            test(self.row(stage, number))
        stage.finish(kept.get())
        return stage, result
