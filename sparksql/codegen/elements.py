"""The elements of one array or map inside generated code.

No array is ever built there. One that is made from another, as by `filter`, is a way to go through that other.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from sparksql.catalyst import types as t
from sparksql.codegen.datum import Datum
from sparksql.codegen.ir import Value, Variable


class Function(NamedTuple):
    """A lambda. Each call of `emit` writes its body's code for these parameters."""

    emit: Callable[..., Datum]
    can_fail: bool


class Run(NamedTuple):
    """Elements that can be read by their place. A NULL array has none."""

    size: Value
    read: Callable[[Value, Value | None], Datum]  # where the flag is set it gives NULL, whatever the place

    @contextmanager
    def each(self) -> Iterator[tuple[Datum, Value]]:
        with self.size.code.range(0, self.size) as place:
            yield self.read(place, None), place

    def count(self) -> Value:
        return self.size

    def changed(self, change: Callable[[Datum], Datum]) -> Run:
        """`change` must keep NULL, and must not fail."""
        return Run(self.size, lambda place, absent: change(self.read(place, absent)))


class Stream(NamedTuple):
    """Elements that come one after the other. Each `step` gives an element's new value, and whether it stays."""

    source: Run | Stream
    step: Callable[[Datum, Value], tuple[Datum, Value | None]]
    start: Value  # zero

    @contextmanager
    def each(self) -> Iterator[tuple[Datum, Value]]:
        code = self.start.code
        place = Variable(code, self.start)
        with self.source.each() as (element, old_place):
            element, stays = self.step(element, old_place)
            with code.when(stays):
                yield element, place.get()
                place.add(1)

    def count(self) -> Value:
        total = Variable(self.start.code, self.start)
        with self.source.each() as (element, place):
            stays = self.step(element, place)[1]
            total.add(1 if stays is None else stays.to(self.start.type))
        return total.get()


def elements_of(collection: Datum) -> Any:
    """A `Run` or a `Stream`. A map's elements are structs of a key and a value."""
    parts = collection.parts
    return parts if isinstance(parts, Run | Stream) else parts.elements(collection)


def field_of(struct: Datum, position: int) -> Datum:
    assert isinstance(struct.type, t.StructType)
    return struct.parts.child(position, struct.value, struct.null).datum(struct.type.fields[position].dataType)
