"""The stages that probe a join's index. A join with no keys has all rows in one chain, which makes a nested loop."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from sparksql.codegen.datum import equal, same
from sparksql.codegen.frame import VECTOR, Stage, Unit
from sparksql.codegen.ir import BOOL, I8, I32, I64, Label, Value, Variable
from sparksql.codegen.join_index import NO_LINK, IndexCode, IndexForm, Rows, row_of
from sparksql.codegen.rows import Row
from sparksql.codegen.string_probe import StringProbe
from sparksql.codegen.vectors import Vectors

_MOST_CANDIDATES_PER_CALL = 16 * VECTOR


class Matching(NamedTuple):
    """What becomes of a probing row."""

    matches: Literal["all", "first", "none"]  # which of its matches it comes out with
    keeps_unmatched: bool = False
    at_most_one: bool = False  # a second match is an error
    marks_build: bool = False  # every matched build row is flagged
    is_rough: bool = False  # it only drops rows, and may keep some that have no match


class Probe(NamedTuple):
    source: int  # the input that the build side is
    matching: Matching
    keys: tuple[int, ...]
    build_keys: tuple[int, ...]
    null_safe: tuple[bool, ...]
    residual: int | None


class ProbeCode:
    def __init__(self, unit: Unit, probe: Probe, form: IndexForm, is_read: bool) -> None:
        """`is_read` tells whether a later stage needs the build side's row numbers."""
        self._unit, self._probe, self._form, self._is_read = unit, probe, form, is_read
        self._matching = matching = probe.matching
        one_row_decides = form.rows >= Rows.UNIQUE or not (matching.matches == "all" or matching.marks_build)
        self._compared = [place for place in range(len(probe.keys)) if place != form.lead]
        self.walks_chains = (
            form.lead is None or not one_row_decides or bool(self._compared) or probe.residual is not None
        )

    def _index(self, stage: Stage) -> IndexCode:
        return IndexCode(stage, f"index{self._probe.source}", self._form, self._probe.null_safe)

    def _position(self, row: Row) -> Value:
        return self._index(row.stage).position([row[key] for key in self._probe.keys])

    def _output(self, vectors: Vectors) -> Vectors:
        source, inputs = self._probe.source, vectors.inputs
        if self._matching.keeps_unmatched:
            inputs = inputs._replace(optional=inputs.optional | {source})
        return Vectors(inputs, vectors.level + self.walks_chains, vectors.sources + (source,) * self._is_read, False)

    def parts(self, later: Sequence[ProbeCode]) -> list[Callable[[Vectors], tuple[Stage, Vectors]]]:
        """What emits each of its stages. Before it walks chains, it drops the rows that a `later` join would."""
        matching = self._matching
        parts: list[Callable[[Vectors], tuple[Stage, Vectors]]] = []
        if matching.is_rough and not self._form.hashes_strings:
            return [self._reject_misses]
        if self._probe.keys and not matching.keeps_unmatched and not self._form.hashes_strings:
            parts.append(self._reject_misses)
        if self.walks_chains:
            parts += [other._reject_misses for other in later if other._rejects_quickly]
            parts += [self._find_strings if self._form.hashes_strings else self._find_chains, self._walk_chains]
        elif self._is_read or matching.marks_build or matching.matches == "none":
            parts.append(self._look_up)
        return parts

    @property
    def _rejects_quickly(self) -> bool:
        return self._form.lead is not None and self._form.rows < Rows.COMPLETE and not self._matching.keeps_unmatched

    def _reject_misses(self, vectors: Vectors) -> tuple[Stage, Vectors]:
        is_short = self._form.lead is not None and vectors.inputs.program.is_short(self._probe.keys)
        return vectors.select(self._unit, lambda row: self._index(row.stage).contains(self._position(row)), is_short)

    def _find_chains(self, vectors: Vectors) -> tuple[Stage, Vectors]:
        """With no branch to mispredict, this waits for many rows' memory at once, which walking the chains cannot."""
        stage = self._unit.new_stage()
        index = self._index(stage)
        with vectors.each_row(stage) as (place, row):
            position = self._position(row)
            first = index.first_link(position, index.contains(position))
            stage.scratch(f"chains{vectors.level}", I32)[place] = first
            pair = row.joined(self._probe.source, first.eq(NO_LINK).choose(0, row_of(first)))
            for key in self._compared:
                pair.reader(self._probe.build_keys[key]).prefetch()
        stage.finish(stage.count)
        return stage, vectors

    def _find_strings(self, vectors: Vectors) -> tuple[Stage, Vectors]:
        """Starts each chain at a row with equal keys, and drops the rows that have none."""
        stage, probe = self._unit.new_stage(), self._probe
        chains = stage.scratch(f"chains{vectors.level}", I32)
        search = StringProbe(stage, vectors, probe.source, probe.keys, chains)
        search.find(self._index(stage), probe.build_keys, self._compare_keys)
        if self._matching.keeps_unmatched:
            stage.finish(stage.count)
            return stage, vectors
        output, kept = vectors._replace(dense=False), Variable(stage, 0)
        with vectors.each_row(stage) as (place, row):
            first = chains[kept.get()] = chains[place]
            output.store(stage, kept.get(), row.numbers)
            kept.add(first.ne(NO_LINK).to(I64))
        stage.finish(kept.get())
        return stage, output

    def _look_up(self, vectors: Vectors) -> tuple[Stage, Vectors]:
        stage, output, matching = self._unit.new_stage(), self._output(vectors), self._matching
        index, kept = self._index(stage), Variable(stage, 0)
        with vectors.each_row(stage) as (_, row):
            position = self._position(row)
            found = index.contains(position) if matching.keeps_unmatched else stage.value(1, BOOL)
            match = found.choose(row_of(index.first_link(position)), -1)
            if matching.marks_build:
                with stage.when(found):
                    stage.array("marks", I8)[match] = 1
            output.store(stage, kept.get(), {**row.numbers, self._probe.source: match})
            kept.add((~found).to(I64) if matching.matches == "none" else 1)
        stage.finish(kept.get())
        return stage, output

    def _walk_chains(self, vectors: Vectors) -> tuple[Stage, Vectors]:
        """Stops when its vector is full or it has worked for a while, and goes on from there in the next call."""
        stage, output, matching = self._unit.new_stage(), self._output(vectors), self._matching
        index, level = self._index(stage), output.level
        saved = {name: stage.cell(f"{name}{level}") for name in ("cursor", "resuming", "candidate", "matched")}
        place, resuming, candidate, matched = variables = [Variable(stage, cell[0]) for cell in saved.values()]
        written, fuel = Variable(stage, 0), Variable(stage, _MOST_CANDIDATES_PER_CALL)

        def write(row: Row, match: Value) -> None:
            output.store(stage, written.get(), {**row.numbers, self._probe.source: match})
            written.add(1)

        with stage.loop() as stop:
            stop.jump_if(place.get() >= stage.count)
            row = vectors.row(stage, place.get())
            first = stage.scratch(f"chains{vectors.level}", I32)[place.get()].to(I64)
            with stage.when(resuming.get().eq(0), likely=True):
                candidate.set(first)
                matched.set(0)
            resuming.set(1)
            with stage.loop() as chain_end:
                stop.jump_if(written.get().eq(VECTOR) | fuel.get().eq(0), likely=False)
                match = row_of(candidate.get())
                chain_end.jump_if(candidate.get().eq(NO_LINK))
                candidate.set(index.next_link(candidate.get()))
                fuel.add(-1)
                with stage.block() as no_match:
                    pair = row.joined(self._probe.source, match)
                    if self._form.hashes_strings:
                        with stage.when(match.ne(row_of(first))), pair.branch():
                            self._compare_keys(pair, no_match)
                    else:
                        self._compare_keys(pair, no_match)
                    self._test(pair, no_match, chain_end)
                    if matching.at_most_one:
                        stage.give_if(matched.get().ne(0), stage.failure(-1, "SCALAR_SUBQUERY_TOO_MANY_ROWS", {}))
                    matched.set(1)
                    if matching.matches != "none":
                        write(row, match)
                    if matching.matches != "all" and not matching.marks_build:
                        chain_end.jump()
            if matching.keeps_unmatched:
                with stage.when(matched.get().eq(0)):
                    write(row, stage.value(-1))
            place.add(1)
            resuming.set(0)
        for cell, variable in zip(saved.values(), variables):
            cell[0] = variable.get()
        stage.finish(written.get())
        return stage, output

    def _compare_keys(self, pair: Row, no_match: Label) -> None:
        probe = self._probe
        for place in self._compared:
            compare = same if probe.null_safe[place] else equal
            no_match.jump_if(~compare(pair[probe.keys[place]], pair[probe.build_keys[place]]))

    def _test(self, pair: Row, no_match: Label, chain_end: Label) -> None:
        probe, stage = self._probe, pair.stage
        if self._matching.marks_build:
            mark = stage.array("marks", I8) + pair.numbers[probe.source]
            if self._matching.matches == "none":
                # With no residual, the row that set this mark set those of the rest of the chain too.
                (chain_end if probe.residual is None else no_match).jump_if(mark[0].ne(0))
        if probe.residual is not None:
            no_match.jump_if(~pair[probe.residual].is_true)
        if self._matching.marks_build:
            mark[0] = 1
