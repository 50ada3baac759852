"""A loop: filters, projections and join probes fused in front of a sink.

It is generated as a chain of stages, each a tight loop over a vector of row numbers. Values are read from the columns
only by the stage that needs them.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from sparksql.catalyst import expressions as e
from sparksql.catalyst import types as t
from sparksql.codegen import jit
from sparksql.codegen.columns import Layout
from sparksql.codegen.datum import is_exact
from sparksql.codegen.driver import Chain, Placed, chain_facts
from sparksql.codegen.frame import Stage, Unit
from sparksql.codegen.join_index import IndexForm
from sparksql.codegen.probe import Matching, Probe, ProbeCode
from sparksql.codegen.program import MOST_DEPTH, MOST_OPERATIONS, Operation, Program
from sparksql.codegen.rows import Inputs, column_name
from sparksql.codegen.vectors import Vectors

_MOST_STEPS = 40


class Sink(Protocol):
    """Takes a loop's rows. Its `repr` must tell everything that its code depends on."""

    @property
    def reads(self) -> Sequence[int]:
        """The operations that it needs."""

    def stages(self, unit: Unit, vectors: Vectors, hint: Any) -> list[Stage]:
        """They run in order for each vector. One that gives a status runs again when the loop resumes."""


class Variant(NamedTuple):
    """What is known only once the data is there."""

    layouts: tuple[Layout, ...]
    indexes: tuple[IndexForm, ...]
    hint: Any  # the sink's own


class LoopBuilder:
    """Collects the steps of a loop. All their expressions must be compilable."""

    def __init__(self, columns: Sequence[e.Attribute]) -> None:
        self.program = Program()
        self.steps: list[int | Probe] = []  # a number is the operation of a filter
        self._sources = 0
        self._add_input(columns)

    def _add_input(self, columns: Sequence[e.Attribute]) -> None:
        for position, column in enumerate(columns):
            self.program.columns[column.id] = Operation("Column", column.data_type, detail=(self._sources, position))
        self._sources += 1

    @property
    def is_full(self) -> bool:
        program = self.program
        too_deep = max(program.depths, default=0) > MOST_DEPTH
        return too_deep or len(program.operations) > MOST_OPERATIONS or len(self.steps) > _MOST_STEPS

    def row_number(self, source: int) -> e.Attribute:
        """A column of each row's place in an input, which is NULL where a join found no match."""
        column = e.Attribute("row", t.INT, True, e.new_id())
        self.program.columns[column.id] = Operation("RowNumber", t.INT, detail=(source,))
        return column

    def filter(self, condition: e.Expression) -> None:
        self.steps.append(self.program.bind(condition))

    def project(self, columns: Sequence[e.NamedExpression]) -> None:
        for column in columns:
            if isinstance(column, e.Alias):
                self.program.columns[column.id] = self.program.bind(column.child)

    def probe(
        self,
        build: Sequence[e.Attribute],
        keys: Sequence[tuple[e.Expression, e.Attribute, bool]],
        matching: Matching,
        residual: e.Expression | None = None,
        mark: e.Attribute | None = None,
    ) -> None:
        """Each key is the probing expression, the build side's column, and whether NULL matches NULL."""
        source, bind = self._sources, self.program.bind
        self._add_input(build)
        if mark is not None:
            self.project([e.Alias(e.is_not_null(self.row_number(source)), mark.name, mark.id)])
        probing, built = (tuple([bind(key[side]) for key in keys]) for side in (0, 1))  # type: ignore[arg-type]
        for (key, column, _), number in zip(keys, probing):
            # The probing key is at hand, where the build side's equal one would be a random read.
            is_same = key.data_type == column.data_type and is_exact(column.data_type)
            if is_same and not matching.keeps_unmatched and self.program.operations[number].kind == "Column":
                self.program.columns[column.id] = number
        condition = None if residual is None else bind(residual)
        self.steps.append(Probe(source, matching, probing, built, tuple([key[2] for key in keys]), condition))


class Loop:
    def __init__(self, builder: LoopBuilder, sink: Sink) -> None:
        self.program, self._steps, self.sink = builder.program, builder.steps, sink
        operations = self.program.operations
        self.columns = [(column_name(column), column.detail) for column in self.program.read_columns()]
        self.step_count = len(self._steps)
        self._shape = repr(([operation[:] for operation in operations], self._steps, sink))

    def compile(self, variant: Variant) -> Chain:
        return jit.jit().load_parts(f"{self._shape} {variant}", lambda: self._generate(variant), Chain)

    def _generate(self, variant: Variant) -> tuple[list[Any], dict[str, Any]]:
        unit = Unit()
        layouts = {column[0]: layout for column, layout in zip(self.columns, variant.layouts)}
        vectors = Vectors(Inputs(self.program, layouts, frozenset()))
        levels: list[list[Placed]] = [[]]
        probes = {
            step: ProbeCode(unit, step, variant.indexes[step.source - 1], step.source in self._read_after(place))
            for place, step in enumerate(self._steps)
            if isinstance(step, Probe)
        }
        for place, step in enumerate(self._steps):
            if isinstance(step, Probe):
                parts = probes[step].parts([code for other, code in probes.items() if self._may_test(other, step)])
            else:
                parts = [functools.partial(_filter, unit, step)]
            for part in parts:
                stage, vectors = part(vectors)
                if vectors.level == len(levels):
                    levels.append([])
                levels[-1].append(Placed(stage, place))
        levels.append([Placed(stage, len(self._steps)) for stage in self.sink.stages(unit, vectors, variant.hint)])
        return [stage.module for level in levels for stage, _ in level], unit.facts | chain_facts(levels)

    def _may_test(self, later: Probe, step: Probe) -> bool:
        """Whether the later join's keys are at hand before this one."""
        keys = [self.program.operations[key] for key in later.keys]
        is_early = all(key.kind == "Column" and key.detail[0] < step.source for key in keys)
        return later.source > step.source and is_early

    def _read_after(self, place: int) -> set[int]:
        roots = list(self.sink.reads)
        for step in self._steps[place + 1 :]:
            if isinstance(step, Probe):
                roots += step.keys if step.residual is None else (*step.keys, step.residual)
            else:
                roots.append(step)
        return {self.program.operations[leaf].detail[0] for leaf in self.program.leaves(roots)}


def _filter(unit: Unit, condition: int, vectors: Vectors) -> tuple[Stage, Vectors]:
    return vectors.select(unit, lambda row: row[condition].is_true, vectors.inputs.program.is_short([condition]))
