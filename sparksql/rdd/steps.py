"""Narrow steps, fused into one chain of iterators that runs no Python code but the user's."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, groupby
from typing import Any, NamedTuple

from sparksql.core.rdd import NarrowDependency
from sparksql.core.worker import WorkerTask
from sparksql.errors import error
from sparksql.rdd.closures import Pickled
from sparksql.rdd.nodes import Node

_MOST_STEPS_IN_A_NODE = 24


class Step(NamedTuple):
    """Applies `apply(function, records)`; or, with no `apply`, `function(records, partition, task)`."""

    function: Callable[..., Any]
    apply: Callable[[Any, Iterator[Any]], Iterator[Any]] | None = None


def flat_map(function: Callable[[Any], Iterable[Any]], records: Iterator[Any]) -> Iterator[Any]:
    return chain.from_iterable(map(function, records))


def map_values(function: Callable[[Any], Any], pairs: Iterator[Any]) -> Iterator[Any]:
    return ((pair[0], function(pair[1])) for pair in pairs)


def flat_map_values(function: Callable[[Any], Iterable[Any]], pairs: Iterator[Any]) -> Iterator[Any]:
    return ((pair[0], value) for pair in pairs for value in function(pair[1]))


def key_by(function: Callable[[Any], Any], records: Iterator[Any]) -> Iterator[Any]:
    return ((function(record), record) for record in records)


def pipeline(name: str, parent: Node, steps: Sequence[Step]) -> Node:
    """The functions are pickled now, with the values that their variables have now."""
    for start in range(0, len(steps), _MOST_STEPS_IN_A_NODE):
        some = steps[start : start + _MOST_STEPS_IN_A_NODE]
        produce = partial(_run, Pickled([tuple(step) for step in some], "the function"))
        parent = Node(name, parent.num_partitions, [NarrowDependency(parent)], produce, len(some) + 1)
    return parent


def _run(steps: Pickled, inputs: Sequence[Any], partition: int, task: WorkerTask) -> Iterator[Any]:
    """Each task unpickles its own functions, so that what one changes in their variables reaches no other."""
    records = inputs[0].rdd.compute(partition, task)
    for is_by_record, run in groupby(steps.load(), lambda step: step[1] is not None):
        if is_by_record:
            records = _by_record(run, records)
            continue
        for function, _ in run:
            records = iter(function(records, partition, task))
    return records


def _by_record(steps: Iterable[Any], records: Iterator[Any]) -> Iterator[Any]:
    """`map` and `filter` take a StopIteration from the user's function for the end of the data, so check it was."""
    has_ended = False

    def note_end() -> Iterator[Any]:
        nonlocal has_ended
        has_ended = True
        yield from ()

    def check_end() -> Iterator[Any]:
        if not has_ended:
            raise error("STOP_ITERATION_OCCURRED")
        yield from ()

    records = chain(records, note_end())
    for function, apply in steps:
        records = apply(function, records)
    return chain(records, check_end())
