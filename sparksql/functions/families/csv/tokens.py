"""Cuts CSV text into records and fields, with no loop over them where its quotes are regular."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.columnar.arrays import from_numpy
from sparksql.columnar.values import Mask, Numbers, is_true, is_valid, numbers, only_where, scalar_of, spread
from sparksql.functions.families.casts.per_value import convert_each, patched
from sparksql.functions.families.csv.syntax import NO_BYTE, Breaks, Syntax
from sparksql.functions.families.records.bytes import bytes_of, has_any_byte, pieces_of
from sparksql.functions.families.records.values import or_else

LEAST_COMPILED_BYTES = 1 << 19
_NONE = np.empty(0, np.int64)


class Records(NamedTuple):
    """Field `n` of the data lies between the bytes at `edges[n]` and `edges[n + 1]`."""

    syntax: Syntax
    data: bytes  # shortened, and ending with a line end
    edges: Numbers
    firsts: Numbers  # each record's first field
    counts: Numbers  # and how many it has
    has_quotes: bool
    unclosed: Numbers  # the places of opening quotes that nothing closes

    @property
    def rows(self) -> int:
        return len(self.firsts)

    @property
    def values(self) -> Numbers:
        return np.frombuffer(self.data, np.uint8)

    def select(self, rows: Mask | slice) -> Records:
        return self._replace(firsts=self.firsts[rows], counts=self.counts[rows])

    def bounds(self) -> tuple[Numbers, Numbers]:
        """Where each record starts and stops."""
        return self.edges[self.firsts] + 1, self.edges[self.firsts + self.counts]

    def texts(self) -> pa.Array:
        """Each record as it was written."""
        return self._restored(pieces_of(self.data, *self.bounds()))

    def has_unclosed_quote(self) -> Mask:
        starts, stops = self.bounds()
        return np.searchsorted(self.unclosed, starts) < np.searchsorted(self.unclosed, stops)

    def column(self, place: int) -> pa.Array:
        """NULL where a record is too short, or its field is empty or the `nullValue`."""
        is_there = self.counts > place
        if is_there.all():
            fields = self.firsts + place
            return self._read(self.edges[fields] + 1, self.edges[fields + 1])
        fields = self.firsts + np.minimum(place, self.counts - 1)
        stops = self.edges[fields + 1]
        return self._read(np.where(is_there, self.edges[fields] + 1, stops), stops)

    def record(self, row: int) -> pa.Array:
        """The fields of one record."""
        edges = self.edges[self.firsts[row] :][: self.counts[row] + 1]
        return self._read(edges[:-1] + 1, edges[1:])

    def _read(self, starts: Numbers, stops: Numbers) -> pa.Array:
        dialect, values = self.syntax.dialect, self.values
        if dialect.leading:
            trimmed = pc.ascii_ltrim(pieces_of(self.data, starts, stops), dialect.leading)
            starts = stops - numbers(pc.binary_length(trimmed))
        is_quoted = (values[starts] == ord(self.syntax.quote)) if self.has_quotes else np.zeros(len(starts), np.bool_)
        texts = self._unquoted(starts, stops, is_quoted) if is_quoted.any() else pieces_of(self.data, starts, stops)
        if dialect.trailing:
            texts = patched(texts, ~is_quoted, texts, lambda bare: pc.ascii_rtrim(bare, dialect.trailing))
        texts = self._restored(texts)
        is_empty = numbers(pc.binary_length(texts)) == 0
        if dialect.empty:
            texts = pc.if_else(
                from_numpy(is_empty & is_quoted & is_valid(texts)), scalar_of(dialect.empty, t.STRING), texts
            )
        is_null = is_empty & ~is_quoted if dialect.empty or dialect.null else is_empty
        if dialect.null:
            is_null |= is_true(pc.equal(texts, scalar_of(dialect.null, t.STRING)))
        return only_where(texts, ~is_null)

    def _unquoted(self, starts: Numbers, stops: Numbers, is_quoted: Mask) -> pa.Array:
        syntax = self.syntax
        is_closed = is_quoted & (stops - starts > 1) & (self.values[stops - 1] == ord(syntax.quote))
        texts = pieces_of(self.data, starts + is_closed, stops - is_closed)
        is_odd = is_quoted & ~is_closed
        if (may_have_escapes := is_closed & has_any_byte(texts, syntax.specials)).any():
            unescaped = _unescaped(syntax, texts.filter(from_numpy(may_have_escapes)).view(pa.binary()))
            texts = pc.if_else(
                from_numpy(may_have_escapes), spread(unescaped.view(pa.string()), may_have_escapes), texts
            )
            is_odd |= ~is_valid(texts)
        if not is_odd.any():
            return texts
        one_by_one = functools.partial(convert_each, source=t.BINARY, target=t.BINARY, convert=syntax.unquoted)
        whole = pieces_of(self.data, starts, stops).view(pa.binary())
        return patched(texts.view(pa.binary()), is_odd, whole, one_by_one).view(pa.string())

    def _restored(self, texts: pa.Array) -> pa.Array:
        for text, stand_in in self.syntax.stand_ins.items():
            if (bytes_of(texts)[1] == ord(stand_in)).any():
                texts = pc.replace_substring(texts.view(pa.binary()), stand_in, text).view(pa.string())
        return texts


def _unescaped(syntax: Syntax, insides: pa.Array) -> pa.Array:
    """What stands between quotes, where it is written wholly in Spark's way or wholly in the RFC's. Otherwise NULL."""
    quote, escape = syntax.quote, syntax.escape
    values = pa.nulls(len(insides), pa.binary())
    if syntax.allows_doubled_quotes:
        is_rfc = is_true(pc.match_substring_regex(insides, syntax.spelled("^(?:[^Q]|QQ)*$")))
        values = only_where(pc.replace_substring(insides, quote + quote, quote), is_rfc)
    if escape == quote or syntax.dialect.second_escape != syntax.dialect.escape:
        return values
    is_sparks = has_any_byte(insides, escape)
    if syntax.keeps_double_backslashes:
        is_sparks &= has_any_byte(insides, quote)
    if is_sparks.any():
        is_sparks &= is_true(pc.match_substring_regex(insides, syntax.spelled("^(?:[^QE]|E[QE])*$")))

    def in_sparks_way(texts: pa.Array) -> pa.Array:
        for old, new in ((escape + escape, NO_BYTE), (escape + quote, quote), (NO_BYTE, escape)):
            texts = pc.replace_substring(texts, old, new)
        return texts

    return patched(values, is_sparks, insides, in_sparks_way)


def is_large(data: bytes) -> bool:
    return len(data) >= LEAST_COMPILED_BYTES


def _is_any(values: Numbers, wanted: Sequence[int]) -> Mask:
    found = values == wanted[0]
    for byte in wanted[1:]:
        found |= values == byte
    return found


def _regular_spans(syntax: Syntax, data: bytes) -> Numbers | None:
    """The places of the quotes, by turns opening and closing, if all stand where every reading takes them for that."""
    values, quote, escape = np.frombuffer(data, np.uint8), ord(syntax.quote), ord(syntax.escape)
    quotes, escaped = np.flatnonzero(values == quote), _NONE
    if escape != quote and (values[quotes - 1] == escape).any():
        runs = np.flatnonzero(np.diff(values == escape, prepend=False))  # by turns where one starts and stops
        after_odd_runs = runs[1::2][(runs[1::2] - runs[::2]) % 2 == 1]
        is_quote = values[after_odd_runs] == quote
        escaped = after_odd_runs[is_quote]
        quotes = np.delete(quotes, np.searchsorted(quotes, escaped))
        fields, with_lone_escape = (np.searchsorted(quotes, places) for places in (escaped, after_odd_runs[~is_quote]))
        if (fields % 2 == 0).any() or np.isin(fields, with_lone_escape).any():
            return None
    if len(quotes) % 2:
        return None
    allows_doubled = syntax.allows_doubled_quotes and not len(escaped)
    neighbours = syntax.boundaries + syntax.quote * allows_doubled
    # Before the first byte stands the last, which is a line end.
    if _is_any(values[quotes[::2] - 1], neighbours).all() and _is_any(values[quotes[1::2] + 1], neighbours).all():
        return quotes
    return None


def _outside(marks: Numbers, spans: Numbers) -> Mask | None:
    """Which marks lie in no span. None if all do."""
    places = np.searchsorted(marks, spans)
    if (places[::2] == places[1::2]).all():
        return None
    runs = np.diff(places, prepend=0, append=len(marks))
    return np.repeat(np.arange(len(runs)) % 2 == 0, runs)


def _may_be_regular(syntax: Syntax, data: bytes) -> bool:
    return syntax.dialect.second_escape == syntax.dialect.escape and syntax.comment not in data


def _fields(syntax: Syntax, data: bytes, is_last: bool) -> tuple[Numbers, Numbers, Numbers]:
    """Their edges, the first one of each record and of what follows the last, and the unclosed quotes."""
    values, line_ends = np.frombuffer(data, np.uint8), [byte for byte in syntax.line_ends if byte in data]
    marks = np.flatnonzero(_is_any(values, [*syntax.separator, *line_ends]))
    is_end, unclosed = _is_any(values[marks], line_ends), _NONE
    if syntax.quote in data:
        spans = _regular_spans(syntax, data) if _may_be_regular(syntax, data) else None
        outside = None if spans is None else _outside(marks, spans)
        if spans is None or (outside is not None and syntax.breaks is Breaks.NEVER and (is_end & ~outside).any()):
            found = syntax.spans(data, is_last)
            places = found.edges if found.undecided is None else [*found.edges, found.undecided, len(data)]
            outside, unclosed = _outside(marks, np.array(places, np.int64)), np.array(found.unclosed, np.int64)
        if outside is not None:
            marks, is_end = marks[outside], is_end[outside]
    edges = np.empty(len(marks) + 1, np.int32)
    edges[0], edges[1:] = -1, marks
    return edges, np.append(0, np.flatnonzero(is_end) + 1), unclosed


def _compiled_fields(syntax: Syntax, data: bytes, is_last: bool) -> tuple[Numbers, Numbers, Numbers] | None:
    if not is_large(data) or (syntax.quote in data and not _may_be_regular(syntax, data)):
        return None
    from sparksql.functions.compiled.csv_columns import regular_fields

    found = regular_fields(syntax, np.frombuffer(data, np.uint8))
    return None if found is None or (is_last and found[0][-1] < len(data) - 1) else (*found, _NONE)


def tokenize(syntax: Syntax, data: bytes, is_last: bool = True) -> tuple[Records, bytes]:
    """The records of whole lines, empty ones too, and the lines that are left because a quote is still open."""
    data = syntax.shortened(data)
    size = len(data)
    if not data or data[-1] not in syntax.line_ends:
        data += syntax.line_ends[:1]
    edges, firsts, unclosed = _compiled_fields(syntax, data, is_last) or _fields(syntax, data, is_last)
    records = Records(syntax, data, edges, firsts[:-1], np.diff(firsts), syntax.quote in data, unclosed)
    return records, syntax.restored(data[edges[firsts[-1]] + 1 : size])


def tokenize_strings(syntax: Syntax, texts: pa.Array) -> Records:
    """One record from each string, and an empty one from a NULL. The syntax has the default line end."""
    texts = or_else(texts, "").view(pa.binary())
    if len(stray := bytes_of(texts)[1]) and stray.max() >= 0xF8:
        texts = pc.replace_substring_regex(texts, r"[\xf8-\xff]", "\ufffd".encode())
    lines = pc.binary_join_element_wise(texts, scalar_of(b"", t.BINARY), scalar_of(NO_BYTE, t.BINARY))
    return tokenize(syntax, bytes_of(lines)[1].tobytes())[0].select(slice(len(texts)))


def with_content(records: Records, keeps_spaces: bool = False, keeps_separators: bool = False) -> Records:
    """Without comments, empty lines and, unless they are to be kept, lines of only spaces, tabs and the like."""
    dialect = records.syntax.dialect
    if dialect.comment == "\0" and (keeps_separators or max(dialect.separator) > " ") and (records.counts > 1).all():
        return records
    starts, stops = records.bounds()
    first_bytes = records.values[starts]
    is_dropped = (starts == stops) | (first_bytes == ord(records.syntax.comment))
    if not keeps_spaces and (may_be_blank := ~is_dropped & (first_bytes <= 32)).any():
        may_be_blank &= (records.counts == 1) | (not keeps_separators)
        is_dropped[may_be_blank] = ~is_true(
            pc.match_substring_regex(records.select(may_be_blank).texts(), r"[^\x00- ]")
        )
    return records.select(~is_dropped) if is_dropped.any() else records
