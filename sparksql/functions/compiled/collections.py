"""Emitters that read structs, arrays and maps where they lie."""

from __future__ import annotations

from collections.abc import Callable

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Call, CaseWhen, Comparison, Expression, In, Literal, Mode
from sparksql.catalyst.lambdas import lambda_of, new_variables
from sparksql.codegen.datum import Choice, Datum, Span, any_flag, any_null, equal, less
from sparksql.codegen.elements import Function, Run, Stream, elements_of, field_of
from sparksql.codegen.ir import BOOL, Value, Variable
from sparksql.codegen.rows import OperationSite as Site
from sparksql.functions.compiled.attach import emitter
from sparksql.functions.entries import primitive_named

_COUNTS = Span(0, Span.of_bits(32).high)
_MOST_CASES = 16
_STREAMS = ("transform", "filter", "array_compact")


def _is_run(call: Call) -> Call | None:
    """For a call that needs the elements of its first argument by their places."""
    source = call.args[0]
    return None if isinstance(source, Call) and source.function.name in _STREAMS else call


def _has_flat_operand(call: Call) -> Call | None:
    return None if isinstance(call.args[-1].data_type, t.NESTED_TYPES) else call


def _has_flat_result(call: Call) -> Call | None:
    return None if isinstance(call.data_type, t.NESTED_TYPES) else call


def _array(site: Site, elements: Run | Stream, null: Value | None) -> Datum:
    return Datum(site.type, site.code.value(0), null, parts=elements)


def _number(place: Value) -> Datum:
    return Datum(t.INT, place, None, _COUNTS)


def _present(datum: Datum) -> Value | None:
    return None if datum.null is None else ~datum.null


def _and(condition: Value, other: Value | None) -> Value:
    return condition if other is None else condition & other


@emitter("get_struct_field")
def struct_field(site: Site, struct: Datum) -> Datum:
    return field_of(struct, site.options["position"])


def _fields(site: Site, collection: Datum, position: int) -> Datum:
    return _array(site, elements_of(collection).changed(lambda entry: field_of(entry, position)), collection.null)


emitter("get_array_struct_fields", prepare=_is_run)(lambda site, array: _fields(site, array, site.options["position"]))
emitter("map_keys")(lambda site, entries: _fields(site, entries, 0))
emitter("map_values")(lambda site, entries: _fields(site, entries, 1))


@emitter("array_size")
def size(site: Site, collection: Datum) -> Datum:
    return _number(elements_of(collection).length())._replace(null=collection.null)


def _element_at(site: Site, array: Datum, elements: Run, index: Datum, place: Value, condition: str) -> Datum:
    null, is_outside = any_null(array, index), ~place.below(elements.size)
    if site.options["mode"] is not Mode.ANSI:
        return elements.read(place, any_flag(null, is_outside))
    site.fail_if(is_outside if null is None else is_outside & ~null, condition, index=index.value, size=elements.size)
    return elements.read(place, null)


@emitter("get_array_item", prepare=_is_run)
def item(site: Site, array: Datum, index: Datum) -> Datum:
    return _element_at(site, array, elements_of(array), index, index.value, "INVALID_ARRAY_INDEX")


def _place_of(position: Value, elements: Run) -> Value:
    return (position > 0).choose(position - 1, elements.size + position)


@emitter("element_at", prepare=_is_run)
def element_at(site: Site, array: Datum, position: Datum) -> Datum:
    elements, null = elements_of(array), any_null(array, position)
    site.fail_if(_and(position.value.eq(0), None if null is None else ~null), "INVALID_INDEX_OF_ZERO")
    place = _place_of(position.value, elements)
    return _element_at(site, array, elements, position, place, "INVALID_ARRAY_INDEX_IN_ELEMENT_AT")


@emitter("slice", prepare=_is_run)
def slice_of(site: Site, array: Datum, start: Datum, length: Datum) -> Datum:
    elements, null = elements_of(array), any_null(array, start, length)
    is_known = None if null is None else ~null
    site.fail_if(_and(start.value.eq(0), is_known), "INVALID_PARAMETER_VALUE.START")
    site.fail_if(_and(length.value < 0, is_known), "INVALID_PARAMETER_VALUE.LENGTH", length=length.value)
    first = _place_of(start.value, elements)
    count = _and(first >= 0, is_known).choose((elements.size - first).min(length.value).max(0), 0)
    return _array(site, Run(count, lambda place, absent: elements.read(first + place, absent)), null)


def _search(site: Site, elements: Run | Stream, test: Callable[[Datum], Datum]) -> tuple[Value, Value | None]:
    """The place of the first element that passes or -1, and whether the test was NULL for one before it."""
    code = site.code
    found, unknown = Variable(code, -1), Variable(code, 0, BOOL)
    with code.block() as done, elements.each() as (element, place):
        passes = test(element)
        with code.when(passes.is_true):
            found.set(place)
            done.jump()
        unknown.set(unknown.get() | passes.is_null)
    return found.get(), None if passes.null is None else unknown.get()


def _equal_to(value: Datum) -> Callable[[Datum], Datum]:
    return lambda element: Datum(t.BOOLEAN, equal(element, value), element.null)


def _whether(found: Value, unknown: Value | None, null: Value | None) -> Datum:
    return Datum(t.BOOLEAN, found >= 0, any_flag(null, None if unknown is None else unknown & (found < 0)))


def _as_cases(call: Call) -> Expression | None:
    """A constant map has one case for each entry."""
    entries, key = call.args
    if not (isinstance(entries, Literal) and 0 < len(entries.value or ()) <= _MOST_CASES):
        return _has_flat_operand(call)
    tests = tuple([Comparison("=", key, Literal(known, key.data_type)) for known, _ in entries.value])
    results = tuple([Literal(value, call.data_type) for _, value in entries.value])
    return CaseWhen(tests, results, Literal(None, call.data_type))


@emitter("get_map_value", prepare=_as_cases, walks=True)
def map_value(site: Site, entries: Datum, key: Datum) -> Datum:
    elements = elements_of(entries)
    place, _ = _search(site, elements.changed(lambda entry: field_of(entry, 0)), _equal_to(key))
    return field_of(elements.read(place, any_flag(place < 0, key.null)), 1)


@emitter("array_contains", prepare=_has_flat_operand, walks=True)
def contains(site: Site, array: Datum, value: Datum) -> Datum:
    return _whether(*_search(site, elements_of(array), _equal_to(value)), any_null(array, value))


@emitter("array_position", prepare=_has_flat_operand, walks=True)
def position_of(site: Site, array: Datum, value: Datum) -> Datum:
    place, _ = _search(site, elements_of(array), _equal_to(value))
    return Datum(t.LONG, place + 1, any_null(array, value), _COUNTS)


@emitter("quantify", walks=True)
def quantify(site: Site, array: Datum, test: Function) -> Datum:
    def as_sought(result: Datum) -> Datum:
        return result if site.options["sought"] else result._replace(value=~result.value)

    found, unknown = _search(site, elements_of(array), lambda element: as_sought(test.emit(element)))
    return as_sought(_whether(found, unknown, array.null))


def _as_search(call: Call) -> Call | None:
    """With one constant array, it asks whether an element of the other is among the constants."""
    constant, other = call.args if isinstance(call.args[0], Literal) else call.args[::-1]
    if not (isinstance(constant, Literal) and constant.value and isinstance(other.data_type, t.ArrayType)):
        return None
    element_type = other.data_type.elementType
    variables = new_variables(["element"], [(element_type, True)])
    test = lambda_of(variables, In(variables[0], tuple([Literal(value, element_type) for value in constant.value])))
    return call.replace(function=primitive_named("quantify"), args=(other, test), options=(("sought", True),))


emitter("arrays_overlap", prepare=_as_search, walks=True)(quantify)


@emitter("array_extreme", prepare=_has_flat_result, walks=True)
def extreme(site: Site, array: Datum) -> Datum:
    best = Choice(site.code, site.type)
    with elements_of(array).each() as (element, _), site.code.when(_present(element)):
        held = best.so_far()
        is_better = less(element, held) if site.options["smallest"] else less(held, element)
        best.set(element, only_if=is_better | held.is_null)
    return best.datum()._replace(null=best.so_far().null)


@emitter("fold", walks=True)
def fold(site: Site, array: Datum, start: Datum, merge: Function, finish: Function) -> Datum:
    total, result = Choice(site.code, start.type), Choice(site.code, site.type)
    total.set(start)
    with elements_of(array).each() as (element, _):
        total.set(merge.emit(total.so_far(), element))
    with site.code.when(_present(array)):
        result.set(finish.emit(total.so_far()))
    return result.datum()._replace(null=result.so_far().null)


def _stream(site: Site, array: Datum, step: Callable[..., tuple[Datum, Value | None]], can_fail: bool) -> Datum:
    elements = Stream(elements_of(array), step, site.code.value(0))
    if can_fail:  # whoever reads the elements may stop early
        elements.length()
    return _array(site, elements, array.null)


@emitter("transform", walks=True)
def transform(site: Site, array: Datum, function: Function) -> Datum:
    return _stream(
        site, array, lambda element, place: (function.emit(element, _number(place)), None), function.can_fail
    )


@emitter("filter", walks=True)
def filter_(site: Site, array: Datum, test: Function) -> Datum:
    return _stream(
        site, array, lambda element, place: (element, test.emit(element, _number(place)).is_true), test.can_fail
    )


@emitter("array_compact", walks=True)
def compact(site: Site, array: Datum) -> Datum:
    return _stream(site, array, lambda element, _: (element, _present(element)), can_fail=False)
