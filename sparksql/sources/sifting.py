"""Tests a batch's rows before its other columns are decoded, so that those are decoded only for the rows that pass.

The operators above a scan leave it their tests in the task's notes. They still apply them, so a scan may ignore any.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from sparksql.columnar.arrays import from_numpy, make_batch
from sparksql.columnar.values import Numbers
from sparksql.core.task import TaskContext

_SAMPLE_ROWS = 1 << 12
_LEAST_ROWS = 1 << 14
_MOST_SHARE_OF_ONE_TEST, _MOST_SHARE = 0.6, 0.15  # of the rows that pass
_FIRST_PAUSE = 8  # batches


class RowTest(NamedTuple):
    columns: tuple[int, ...]  # by their places in the output of the operator that gets it
    passing: Callable[[pa.RecordBatch], Numbers | None]  # ascending, or None if it cannot tell yet

    def moved(self, places: Sequence[int | None]) -> RowTest | None:
        """None if one of its columns has no new place."""
        columns = tuple([place for column in self.columns if (place := places[column]) is not None])
        return self._replace(columns=columns) if len(columns) == len(self.columns) else None


@contextmanager
def offering(tests: Sequence[RowTest], inboxes: Iterable[Hashable], task: TaskContext) -> Iterator[None]:
    task.notes |= dict.fromkeys(inboxes, tests)
    try:
        yield
    finally:
        for inbox in inboxes:
            task.notes.pop(inbox, None)


def offered(inbox: Hashable, places: Sequence[int | None], task: TaskContext) -> list[RowTest]:
    """`places` tell where the receiver has each column of its output from."""
    return [moved for test in task.notes.get(inbox, ()) if (moved := test.moved(places))]


class LazyBatch(Protocol):
    rows: int
    undecoded: list[int]  # the columns that cost less for fewer rows

    def columns(self, keys: Sequence[int], chosen: Numbers | None) -> dict[int, pa.Array]:
        """None stands for all rows."""


class Sieve:
    """One task's use of its tests. It tries them on a few rows, and pauses ever longer while too many pass."""

    def __init__(self, tests: Sequence[RowTest]) -> None:
        self._tests, self._useful = tests, list[RowTest]()
        self._pause, self._next_pause = 0, _FIRST_PAUSE

    def sift(self, batch: LazyBatch, keys: Collection[int]) -> tuple[dict[int, pa.Array], Numbers | None]:
        """These columns of the chosen rows, and those rows. There may be no columns if there are no rows."""
        if self._tests and not self._useful and batch.undecoded and batch.rows >= _LEAST_ROWS:
            if self._pause:
                self._pause -= 1
            else:
                self._try_on_sample(batch)
        rows = _Rows(batch, None)
        for test in self._useful:
            if rows.is_worth(test):
                rows.keep(test)
        if self._useful and batch.undecoded and rows.count > 2 * _MOST_SHARE * batch.rows:
            self._give_up()
            rows = _Rows(batch, None)  # the pipeline drops them without copying the rest
        return rows.columns(keys) if rows.count else {}, rows.chosen

    def _try_on_sample(self, batch: LazyBatch) -> None:
        rows, is_final = _Rows(batch, np.arange(_SAMPLE_ROWS, dtype=np.int32)), True
        for test in self._tests:
            before = rows.count
            if before and not rows.is_worth(test):
                continue
            is_final &= not before or rows.keep(test)
            if rows.count <= _MOST_SHARE_OF_ONE_TEST * before:
                self._useful.append(test)
        if rows.count > _MOST_SHARE * _SAMPLE_ROWS:
            self._useful = []
            if is_final:
                self._give_up()
        elif not is_final:
            self._useful = list(self._tests)

    def _give_up(self) -> None:
        self._useful, self._pause, self._next_pause = [], self._next_pause, 4 * self._next_pause


class _Rows:
    """The rows of a batch that have passed so far."""

    def __init__(self, batch: LazyBatch, chosen: Numbers | None) -> None:
        self._batch, self.chosen = batch, chosen
        self.count = batch.rows if chosen is None else len(chosen)
        self._arrays: dict[int, pa.Array] = {}

    def columns(self, keys: Collection[int]) -> dict[int, pa.Array]:
        self._arrays |= self._batch.columns([key for key in keys if key not in self._arrays], self.chosen)
        return {key: self._arrays[key] for key in keys}

    def is_worth(self, test: RowTest) -> bool:
        """Whether any column would be decoded after it."""
        needed = {*self._arrays, *test.columns}
        return self.count > 0 and not needed.issuperset(self._batch.undecoded)

    def keep(self, test: RowTest) -> bool:
        """Whether the test could tell."""
        arrays = self.columns(test.columns)
        passed = test.passing(make_batch([arrays[key] for key in test.columns], self.count))
        if passed is not None and len(passed) < self.count:
            # The batch keeps its whole columns, so those are narrowed only once, in the end.
            picked, numbers = {} if self.chosen is None else self._arrays, from_numpy(passed)
            self.chosen, self.count = passed if self.chosen is None else self.chosen.take(passed), len(passed)
            self._arrays = {key: array.take(numbers) for key, array in picked.items()}
        return passed is not None
