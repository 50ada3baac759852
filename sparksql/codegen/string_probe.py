"""Finds each row's first match in a join on strings, which are slow to hash and far away to compare.

Each read that may miss the cache has a loop of its own, so that many rows wait at once. Keys that come from one
dictionary column are looked up once for each entry.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from sparksql.codegen.frame import Stage
from sparksql.codegen.ir import I8, I32, I64, Label, Pointer, Value, Variable
from sparksql.codegen.join_index import NO_LINK, IndexCode, row_of
from sparksql.codegen.rows import Row, column_name
from sparksql.codegen.vectors import Vectors

_MEMO_BIAS = 2  # makes 0, which stands for an entry not yet seen, of a number that is no link


class StringProbe:
    """Emits the code that fills `links` with each row's first link whose keys are equal."""

    def __init__(self, stage: Stage, vectors: Vectors, source: int, keys: Sequence[int], links: Pointer) -> None:
        self._stage, self._vectors, self._source, self._keys, self._links = stage, vectors, source, keys, links
        self._places, self._count = stage.scratch("sought", I32), Variable(stage, stage.count)
        self._coded: int | None = None
        program, layouts = vectors.inputs.program, vectors.inputs.layouts
        if len(leaves := program.leaves(keys)) == 1:
            column = program.operations[leaf := leaves.pop()]
            if column.kind == "Column" and layouts[column_name(column)].code_bits:
                self._coded, stage.unit.memos[f"links{source}"] = leaf, (column_name(column), 4)

    def find(self, index: IndexCode, build_keys: Sequence[int], compare: Callable[[Row, Label], None]) -> None:
        """`compare` jumps to the label if the keys of a pair differ."""
        stage, links = self._stage, self._links
        if self._coded is not None:
            self._recall()
        self._keep_candidates(index)
        with self._each_sought() as (place, row):
            links[place] = index.first_link(links[place].to(I64))
        with self._each_sought() as (place, row):
            pair = row.joined(self._source, row_of(links[place].to(I64)))
            for key in build_keys:
                if pair[key].length is None:
                    pair.reader(key).prefetch()
                else:
                    pair[key].value.pointer(I8).prefetch()
        with self._each_sought() as (place, row):
            link = Variable(stage, links[place].to(I64))
            with stage.loop() as settled:
                with stage.block() as differs:
                    compare(row.joined(self._source, row_of(link.get())), differs)
                    settled.jump()
                link.set(index.next_link(link.get()))
                settled.jump_if(link.get().eq(NO_LINK))
            links[place] = link.get()
            self._remember(row, link.get())

    @contextmanager
    def _each_sought(self, is_all: bool = False) -> Iterator[tuple[Value, Row]]:
        with self._stage.range(0, self._count.get()) as number:
            place = number if is_all else self._places[number].to(I64)
            yield place, self._vectors.row(self._stage, place)

    def _entry(self, row: Row) -> Pointer:
        assert self._coded is not None
        return self._stage.array(f"links{self._source}", I32) + row.reader(self._coded).memo_index()[0]

    def _remember(self, row: Row, link: Value) -> None:
        if self._coded is not None:
            self._entry(row)[0] = link + _MEMO_BIAS

    def _recall(self) -> None:
        unknown = Variable(self._stage, 0)
        with self._each_sought(is_all=True) as (place, row):
            known = self._entry(row)[0]
            self._links[place], self._places[unknown.get()] = known - _MEMO_BIAS, place
            unknown.add(known.eq(0).to(I64))
        self._count.set(unknown.get())

    def _keep_candidates(self, index: IndexCode) -> None:
        """Their positions stand in `links` for now."""
        kept = Variable(self._stage, 0)
        with self._each_sought(is_all=self._coded is None) as (place, row):
            position = index.position([row[key] for key in self._keys])
            is_present = index.contains(position)
            self._links[place], self._places[kept.get()] = is_present.choose(position, NO_LINK), place
            self._remember(row, self._stage.value(NO_LINK))
            kept.add(is_present.to(I64))
        self._count.set(kept.get())
