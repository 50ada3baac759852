"""The elements of an array or map, and the fields of a struct, inside generated code.

No array is ever written to memory there. One that is made from another, as by `filter`, is a way to go through
that other.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from sparksql.catalyst import types as t
from sparksql.codegen.datum import Choice, Datum, any_flag, null_of, same
from sparksql.codegen.ir import BOOL, Code, Value, Variable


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

    def length(self) -> Value:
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

    def length(self) -> Value:
        total = Variable(self.start.code, self.start)
        with self.source.each() as (element, place):
            stays = self.step(element, place)[1]
            total.add(1 if stays is None else stays.to(self.start.type))
        return total.get()


class _Built(NamedTuple):
    """The `parts` of a struct or an array whose fields or elements are at hand. A NULL has none."""

    values: Sequence[Datum]

    def field(self, struct: Datum, position: int, data_type: t.DataType) -> Datum:
        return self.values[position] if self.values else missing(struct.code, data_type)

    def elements(self, array: Datum, data_type: t.DataType) -> Run:
        def read(place: Value, absent: Value | None) -> Datum:
            return _null_if(absent, picked(place, self.values, data_type))

        return Run(array.code.value(len(self.values)), read)


class _Picked(NamedTuple):
    """The `parts` of a nested value whose `value` tells which of these it is."""

    options: Sequence[Datum]

    def field(self, struct: Datum, position: int, data_type: t.DataType) -> Datum:
        return picked(struct.value, [field_of(option, position) for option in self.options], data_type)

    def elements(self, collection: Datum, data_type: t.DataType) -> Run:
        which, runs = collection.value, list(map(elements_of, self.options))

        def read(place: Value, absent: Value | None) -> Datum:
            options = [run.read(place, any_flag(absent, which.ne(number))) for number, run in enumerate(runs)]
            return picked(which, options, data_type)

        size = which.code.value(0)
        for number, run in enumerate(runs):
            size = which.eq(number).choose(run.size, size)
        return Run(size, read)


def built(code: Code, data_type: t.DataType, values: Sequence[Datum]) -> Datum:
    return Datum(data_type, code.value(0), parts=_Built(values))


def missing(code: Code, data_type: t.DataType) -> Datum:
    """NULL, of any type."""
    if isinstance(data_type, t.NESTED_TYPES):
        return _null_if(code.value(1, BOOL), built(code, data_type, ()))
    return null_of(code, data_type)


def _null_if(flag: Value | None, datum: Datum) -> Datum:
    return datum._replace(null=any_flag(flag, datum.null))


def picked(which: Value, options: Sequence[Datum], data_type: t.DataType) -> Datum:
    """The option at a place, without a branch. None of them may be a `Stream`."""
    if not options:
        return missing(which.code, data_type)
    is_nested = isinstance(data_type, t.NESTED_TYPES)
    choice = Choice(which.code, t.LONG if is_nested else data_type)
    for number, option in enumerate(options):
        choice.set(option, only_if=which.eq(number))
    return Datum(data_type, which, choice.datum().null, parts=_Picked(options)) if is_nested else choice.datum()


def elements_of(collection: Datum) -> Any:
    """A `Run` or a `Stream`. A map's elements are structs of a key and a value."""
    parts, kind = collection.parts, collection.type
    if isinstance(parts, Run | Stream):
        return parts if collection.null is None or isinstance(parts, Stream) else _empty_if(collection.null, parts)
    if isinstance(kind, t.MapType):
        kind = t.ArrayType(t.StructType([t.StructField("key", kind.keyType), t.StructField("value", kind.valueType)]))
    assert isinstance(kind, t.ArrayType)
    return _empty_if(collection.is_null, parts.elements(collection, kind.elementType))


def _empty_if(flag: Value, run: Run) -> Run:
    return run._replace(size=flag.choose(0, run.size))


def field_of(struct: Datum, position: int) -> Datum:
    assert isinstance(struct.type, t.StructType)
    return _null_if(struct.null, struct.parts.field(struct, position, struct.type.fields[position].dataType))


def equal_throughout(left: Datum, right: Datum) -> Value:
    """Of structs or arrays that are not NULL. Inside them, NULL equals NULL."""
    code = left.code
    result = Variable(code, 0, BOOL)

    def differ(one: Datum, other: Datum) -> Value:
        if not isinstance(one.type, t.NESTED_TYPES):
            return ~same(one, other)
        return ~(one.is_null | other.is_null).choose(one.is_null & other.is_null, equal_throughout(one, other))

    with code.block() as unequal:
        if isinstance(left.type, t.StructType):
            for position in range(len(left.type)):
                unequal.jump_if(differ(field_of(left, position), field_of(right, position)))
        else:
            one, other = elements_of(left), elements_of(right)
            unequal.jump_if(one.size.ne(other.size))
            with one.each() as (element, place):
                unequal.jump_if(differ(element, other.read(place, None)))
        result.set(1)
    return result.get()
