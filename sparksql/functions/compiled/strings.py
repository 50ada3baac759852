"""Emitters of string tests and substrings. None of them copies bytes."""

from __future__ import annotations

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Call, Literal
from sparksql.codegen import text
from sparksql.codegen.datum import Datum, Span, any_null
from sparksql.codegen.ir import BOOL, Value, Variable
from sparksql.codegen.numbers import Site
from sparksql.functions.compiled.attach import emitter

_MOST_PIECES = 8


def _has_prefix(string: Datum, prefix: Datum) -> Value:
    return text.matches_if(string.size >= prefix.size, string.value, prefix.value, prefix.size)


def _has_suffix(string: Datum, suffix: Datum) -> Value:
    start = string.value + string.size - suffix.size
    return text.matches_if(string.size >= suffix.size, start, suffix.value, suffix.size)


@emitter("startswith")
def starts_with(site: Site, string: Datum, prefix: Datum) -> Datum:
    return Datum(t.BOOLEAN, _has_prefix(string, prefix), any_null(string, prefix))


@emitter("endswith")
def ends_with(site: Site, string: Datum, suffix: Datum) -> Datum:
    return Datum(t.BOOLEAN, _has_suffix(string, suffix), any_null(string, suffix))


@emitter("contains")
def contains(site: Site, string: Datum, part: Datum) -> Datum:
    found = text.find_bytes.emit(site.code, string.value, string.size, part.value, part.size)
    return Datum(t.BOOLEAN, found >= 0, any_null(string, part))


def _split_pattern(call: Call) -> Call | None:
    """A constant pattern whose only special character is % becomes the pieces between them."""
    string, pattern = call.args
    if not isinstance(pattern, Literal) or pattern.value is None:
        return None
    pieces = pattern.value.split("%")
    if "_" in pattern.value or dict(call.options)["escape"] in pattern.value or len(pieces) > _MOST_PIECES:
        return None
    anchors = (("anchored", (bool(pieces[0]), bool(pieces[-1]))),)
    return call.replace(args=(string, *(Literal(piece, t.STRING) for piece in pieces)), options=anchors)


@emitter("like", prepare=_split_pattern)
def like(site: Site, string: Datum, first: Datum, *rest: Datum) -> Datum:
    if not rest:
        return Datum(t.BOOLEAN, text.equal(string.value, string.size, first.value, first.size), string.null)
    code, (*middle, last) = site.code, rest
    matches = Variable(code, 0, BOOL)
    with code.block() as differs:
        start, stop = string.value + first.size, string.value + string.size - last.size
        differs.jump_if(start > stop)
        for anchored, test, piece in zip(site.options["anchored"], (_has_prefix, _has_suffix), (first, last)):
            if anchored:
                differs.jump_if(~test(string, piece))
        for piece in middle:
            found = text.find_bytes.emit(code, start, stop - start, piece.value, piece.size)
            differs.jump_if(found < 0)
            start = start + found + piece.size
        matches.set(1)
    return Datum(t.BOOLEAN, matches.get(), string.null)


def _length(string: Datum) -> Value:
    if string.type == t.BINARY:
        return string.size
    return text.count_characters.emit(string.code, string.value, string.size)


@emitter("length")
def length(site: Site, string: Datum) -> Datum:
    return Datum(site.type, _length(string), string.null, Span(0, Span.of_bits(32).high))


@emitter("substring")
def substring(site: Site, string: Datum, position: Datum, count: Datum) -> Datum:
    code = site.code
    first = Variable(code, (position.value - 1).max(0))
    with code.when(position.value < 0):
        first.set(_length(string) + position.value)
    start = first.get().max(0)
    kept = (first.get() + count.value - start).max(0)

    def bytes_of(address: Value, size: Value, characters: Value) -> Value:
        if string.type == t.BINARY:
            return characters.min(size)
        return text.size_of_characters(address, size, characters)

    skipped = bytes_of(string.value, string.size, start)
    size = bytes_of(string.value + skipped, string.size - skipped, kept)
    return Datum(site.type, string.value + skipped, any_null(string, position, count), length=size)
