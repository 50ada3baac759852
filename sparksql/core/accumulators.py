"""Values that tasks on workers add to, and that the driver sums."""

from __future__ import annotations

import copy
import itertools
import pickle
import threading
import weakref
from typing import Any

from sparksql.core.pickling import dumps

_new_id = itertools.count().__next__
_in_driver: weakref.WeakValueDictionary[int, Tally] = weakref.WeakValueDictionary()
_in_worker: weakref.WeakValueDictionary[int, Tally] = weakref.WeakValueDictionary()
_with_additions: list[Tally] = []
_merging = threading.RLock()


class Tally:
    """`rule` has `zero(value)` and `addInPlace(one, other)`. A copy in a worker holds what was added to it there."""

    def __init__(self, value: Any, rule: Any) -> None:
        self.aid, self.accum_param = _new_id(), rule
        self._value, self._zero = value, rule.zero(copy.deepcopy(value))
        self._is_copy = self._has_additions = False
        _in_driver[self.aid] = self

    def add(self, term: Any) -> None:
        if not self._has_additions:
            if not self._is_copy:
                with _merging:
                    self._value = self.accum_param.addInPlace(self._value, term)
                return
            _with_additions.append(self)  # first, since the task may be killed at any point
            self._value, self._has_additions = copy.deepcopy(self._zero), True
        self._value = self.accum_param.addInPlace(self._value, term)

    def __reduce__(self) -> tuple[Any, ...]:
        return _copy, (type(self), self.aid, self._zero, self.accum_param)


def _copy(kind: type[Tally], aid: int, zero: Any, rule: Any) -> Tally:
    tally = _in_driver.get(aid) or _in_worker.get(aid)
    if tally is None:
        tally = _in_worker[aid] = kind.__new__(kind)
        tally.aid, tally.accum_param, tally._zero, tally._value = aid, rule, zero, zero
        tally._is_copy, tally._has_additions = True, False
    return tally


def take_additions() -> list[tuple[Tally, Any]]:
    """What was added in this worker since the last call."""
    additions = [(tally, tally._value) for tally in _with_additions]
    for tally, _ in additions:
        tally._has_additions = False
    _with_additions.clear()
    return additions


def put_back(additions: list[tuple[Tally, Any]]) -> None:
    for tally, value in additions:
        tally.add(value)


def take_updates() -> bytes | None:
    """The additions, for the driver."""
    additions = take_additions()
    return dumps([(tally.aid, value) for tally, value in additions]) if additions else None


def apply_updates(updates: bytes) -> None:
    for aid, value in pickle.loads(updates):
        if tally := _in_driver.get(aid):
            tally.add(value)
