"""Cached records, in the form that is quickest to read and that no reader can change.

PySpark pickles its cache, so a function may change the records that it is given. Here immutable records are simply
shared, common mutable ones are copied for each reader, and only the rest is pickled.
"""

from __future__ import annotations

import pickle
import sys
from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any, NamedTuple

from sparksql.core.pickling import dumps
from sparksql.rdd.batches import ATOMS, size_of

_MOST_LEVELS = 6
_MOST_COLUMNS = 32
_VALUE_CLASSES = {("decimal", "Decimal"), *(("datetime", name) for name in ("date", "datetime", "time", "timedelta"))}


class Frozen(NamedTuple):
    reader: Callable[[Any], Iterable[Any]]
    content: Any
    size: int

    def thaw(self) -> Iterable[Any]:
        return self.reader(self.content)


def freeze(records: list[Any], level: int = 0) -> Frozen:
    if _are_immutable(records):
        return Frozen(iter, records, size_of(records))
    kinds = set(map(type, records))
    if kinds == {tuple} and level < _MOST_LEVELS and len(records[0]) <= _MOST_COLUMNS and _agree(map(len, records)):
        columns = [freeze(list(column), level + 1) for column in zip(*records)]
        return Frozen(_zipped, columns, sum(column.size for column in columns))
    if kinds == {list} and _are_immutable(list(chain.from_iterable(records))):
        return Frozen(_lists, list(map(tuple, records)), size_of(records))
    if kinds == {dict} and _are_immutable(
        [*chain.from_iterable(records), *chain.from_iterable(map(dict.values, records))]
    ):
        return Frozen(_dicts, list(map(dict.copy, records)), size_of(records))
    numpy = sys.modules.get("numpy")
    is_vector = numpy and kinds == {numpy.ndarray} and records[0].ndim == 1 and records[0].dtype.kind in "biufc"
    if numpy and is_vector and _agree((vector.shape, vector.dtype) for vector in records):
        matrix = numpy.array(records, records[0].dtype)
        return Frozen(_rows, matrix, matrix.nbytes)
    return pickled(records)


def pickled(records: list[Any]) -> Frozen:
    data = dumps(records)
    return Frozen(pickle.loads, data, len(data))


def _agree(values: Iterable[object]) -> bool:
    return len(set(values)) == 1


def _are_immutable(values: list[Any]) -> bool:
    for _ in range(_MOST_LEVELS):
        kinds = set(map(type, values))
        containers = {kind for kind in kinds if not _is_atom(kind)}
        if not all(map(_is_fixed_container, containers)):
            return False
        if not containers:
            return True
        values = list(
            chain.from_iterable(values if kinds == containers else [v for v in values if type(v) in containers])
        )
    return False


def _is_atom(kind: type) -> bool:
    if kind in ATOMS or (kind.__module__, kind.__name__) in _VALUE_CLASSES:
        return True
    numpy = sys.modules.get("numpy")
    return numpy is not None and issubclass(kind, numpy.number | numpy.bool_)


def _is_fixed_container(kind: type) -> bool:
    """Tuples and their subclasses that take no new attributes, as named tuples and Rows."""
    return issubclass(kind, tuple | frozenset) and (not kind.__dictoffset__ or "__setattr__" in vars(kind))


def _zipped(columns: list[Frozen]) -> Iterable[tuple[Any, ...]]:
    return zip(*[column.thaw() for column in columns])


def _lists(tuples: list[tuple[Any, ...]]) -> Iterable[list[Any]]:
    return map(list, tuples)


def _dicts(dicts: list[dict[Any, Any]]) -> Iterable[dict[Any, Any]]:
    return map(dict.copy, dicts)


def _rows(matrix: Any) -> Iterable[Any]:
    return iter(matrix.copy())
