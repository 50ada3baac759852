"""The nodes of a tape as values of a given type.

A value of the wrong kind is *lost*. It is NULL in a struct, and an array or map that holds it is lost too. Whatever
holds a lost value, however deep, is *flawed*.
"""

from __future__ import annotations

import binascii
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Mode
from sparksql.columnar.arrays import arrow_type, from_numpy, plain
from sparksql.columnar.values import Mask, from_fields, from_list_parts, from_numbers, is_valid, only_where
from sparksql.columnar.zones import instant_micros
from sparksql.functions.compiled import csv
from sparksql.functions.compiled.json import layout
from sparksql.functions.compiled.json.layout import Allowed, Kind, bits_of
from sparksql.functions.compiled.json.nodes import read_times
from sparksql.functions.families.casts import cast_array
from sparksql.functions.families.casts.per_value import convert_each
from sparksql.functions.families.casts.spellings import DAY_MICROS
from sparksql.functions.families.csv.values import read_texts
from sparksql.functions.families.records.options import FormatOptions
from sparksql.functions.families.records.values import (
    check_records,
    finished_records,
    has_pattern,
    read_values,
    without_corrupt_column,
)
from sparksql.functions.families.variant.parsing import parse_variants
from sparksql.functions.json.spelling import as_text, compact, filled, floats
from sparksql.functions.json.tape import Nodes, Tape, allowed_by, call
from sparksql.functions.vectors import offsets_of, per_row, pick

_POWERS = 10 ** np.arange(19)
_MICROS = 10**6


class Column(NamedTuple):
    array: pa.Array
    lost: Mask
    flawed: Mask


class Misfit(NamedTuple):
    """Where a lost value starts and ends in the text, and the column that it was for."""

    start: int
    end: int
    column: str
    data_type: t.DataType


def _from_base64(text: str) -> bytes | None:
    try:
        return b"".join([binascii.a2b_base64(line, strict_mode=True) for line in text.split()])
    except ValueError:
        return None


def _integers(nodes: Nodes, lowest: int, highest: int, form: pa.DataType, unit: int = 1) -> pa.Array:
    digits, scales = nodes.digits()
    fits = (scales == 0) & (digits >= lowest) & (digits <= highest)
    return from_numbers(digits if unit == 1 else digits * unit, form, fits)


def _decimals(nodes: Nodes, data_type: t.DecimalType) -> pa.Array:
    digits, scales = nodes.digits()
    shifts = data_type.scale - scales.astype(np.int64)
    free_digits = min(data_type.precision, len(_POWERS) - 1) - shifts
    limits = _POWERS.take(free_digits, mode="clip")
    exact = (scales >= 0) & (shifts >= 0) & (free_digits >= 0) & (digits < limits) & (digits > -limits)
    found = plain(from_numbers(digits * _POWERS.take(shifts, mode="clip") * exact, pa.int64(), exact), data_type)
    if (others := nodes.are(layout.FINITE_NUMBERS) & ~exact).any():
        return filled(found, others, cast_array(nodes[others].texts(), t.STRING, data_type, Mode.TRY, None))
    return found


def _usual_moments(nodes: Nodes, data_type: t.DataType, zone: str) -> pa.Array:
    """Of the strings in a plain ISO 8601 form."""
    values, shapes = np.empty(len(nodes), np.int64), np.empty(len(nodes), np.int8)
    call(read_times, nodes.tape.data, nodes.tape.words, nodes.places, len(nodes), values, shapes)
    if data_type == t.DATE:
        return from_numbers(values, pa.date32(), shapes == csv.DATE)
    micros = np.where(shapes == csv.DATE, values * DAY_MICROS, values)
    has_zone = shapes == csv.UTC_TIME
    if data_type == t.TIMESTAMP_NTZ:
        return from_numbers(micros, arrow_type(data_type), (shapes >= 0) & ~has_zone)
    return from_numbers(np.where(has_zone, micros, instant_micros(micros, zone)), arrow_type(data_type), shapes >= 0)


def _variants(nodes: Nodes) -> pa.Array:
    """JSON's null is a variant too. What is spelled in a lenient way is read from its standard form."""
    found = parse_variants(nodes.spellings(), strict=False)
    if (lenient := nodes.are(layout.VALUES) & ~is_valid(found)).any():
        return filled(found, lenient, parse_variants(compact(nodes[lenient]), strict=False))
    return found


class Reader:
    """Reads from one tape, and notes the first misfit of each column.

    If `is_verbatim`, a string takes any other value just as it is spelled. If `is_strict`, a byte does not wrap around
    and an empty string, which Spark loses unless it is read as text, is a NULL.
    """

    def __init__(self, options: FormatOptions, is_verbatim: bool = False, is_strict: bool = False) -> None:
        self._options, self._is_verbatim, self._is_strict = options, is_verbatim, is_strict
        self._nulls = layout.NULLS | bits_of(Kind.EMPTY_STRING) * is_strict
        self.misfits: list[Misfit] = []

    def column(self, nodes: Nodes, data_type: t.DataType, name: str = "") -> Column:
        nothing = np.zeros(len(nodes), np.bool_)
        if data_type == t.NULL or (data_type != t.VARIANT and not nodes.kinds & ~layout.NULLS):
            return Column(pa.nulls(len(nodes), arrow_type(data_type)), nothing, nothing)
        if isinstance(data_type, t.UserDefinedType):
            return self.column(nodes, data_type.sqlType(), name)
        if isinstance(data_type, t.StructType):
            fields, flawed = self.fields(nodes, data_type, f"{name}." * bool(name))
            fits = nodes.are(layout.OBJECTS)
            array = from_fields(fields, fits, arrow_type(data_type))
        elif isinstance(data_type, t.ArrayType | t.MapType):
            array, fits, flawed = self._collections(nodes, data_type, name)
        else:
            array = self._atoms(nodes, data_type)
            if not array.null_count:
                return Column(array, nothing, nothing)
            fits, flawed = is_valid(array), nothing
        present = ~nodes.are(self._nulls)
        if (misfits := present & ~fits).any():
            first = nodes[[misfits.argmax()]]
            self.misfits.append(
                Misfit(int(first.word(layout.START)[0]), int(first.word(layout.END)[0]), name, data_type)
            )
        lost = present & ~is_valid(array)
        return Column(array, lost, flawed | lost)

    def fields(self, nodes: Nodes, data_type: t.StructType, prefix: str = "") -> tuple[list[pa.Array], Mask]:
        """Their values, and the flawed rows."""
        return self.columns(nodes.members(data_type.names), len(nodes), data_type, prefix)

    def columns(
        self, members: Sequence[Nodes], rows: int, data_type: t.StructType, prefix: str = ""
    ) -> tuple[list[pa.Array], Mask]:
        """As `fields`, from the nodes of each."""
        arrays, flawed = [], np.zeros(rows, np.bool_)
        for nodes, field in zip(members, data_type.fields):
            column = self.column(nodes, field.dataType, prefix + field.name)
            arrays.append(column.array)
            flawed |= column.flawed
        return arrays, flawed

    def records(self, nodes: Nodes, data_type: t.StructType) -> tuple[list[pa.Array], Mask]:
        """The fields, and the malformed rows."""
        if self._options.get("singleVariantColumn") is None:
            fields, flawed = self.fields(nodes, data_type)
            return fields, flawed | ~nodes.are(layout.OBJECTS)
        variants = self.column(nodes, t.VARIANT, self._options.text("singleVariantColumn", "")).array
        return [variants] * len(data_type), ~is_valid(variants)

    def _collections(self, nodes: Nodes, data_type: t.ArrayType | t.MapType, name: str) -> tuple[pa.Array, Mask, Mask]:
        """With the rows that are of the right kind, and the flawed ones. A document is an array of its values."""
        kinds = layout.OBJECTS if isinstance(data_type, t.MapType) else layout.ARRAYS | layout.DOCUMENTS
        offsets, children = nodes.children(kinds)
        if isinstance(data_type, t.MapType):
            keys, inner = (
                [pick(nodes.tape.key_texts(), children.keys)],
                self.column(children, data_type.valueType, name),
            )
        else:
            keys, inner = [], self.column(children, data_type.elementType, name)
        valid = fits = nodes.are(kinds)
        flawed = np.zeros(len(nodes), np.bool_)
        if inner.flawed.any():
            flawed, lost = (np.diff(offsets_of(marks)[offsets]) > 0 for marks in (inner.flawed, inner.lost))
            valid = fits & ~lost
        return from_list_parts(offsets, [*keys, inner.array], valid, arrow_type(data_type)), fits, flawed

    def _atoms(self, nodes: Nodes, data_type: t.DataType) -> pa.Array:
        form = arrow_type(data_type)
        if data_type == t.STRING:
            return nodes.texts() if self._is_verbatim else as_text(nodes)
        if data_type == t.VARIANT:
            return _variants(nodes)
        if data_type == t.BOOLEAN:
            return from_numpy(nodes.are(bits_of(Kind.TRUE)), nodes.are(layout.BOOLEANS))
        if isinstance(data_type, t.IntegralType):
            limit = 1 << data_type.bits - 1
            takes_unsigned = data_type == t.BYTE and not self._is_strict
            return _integers(nodes, -limit, (limit << takes_unsigned) - 1, form)
        found = self._from_numbers(nodes, data_type) if nodes.kinds & layout.NUMBERS else None
        if not nodes.kinds & layout.STRINGS:
            return pa.nulls(len(nodes), form) if found is None else found
        if isinstance(data_type, t.DatetimeType) and not has_pattern(data_type, self._options):
            from_strings = _usual_moments(nodes, data_type, self._options.zone)
            if (others := nodes.are(layout.STRINGS) & ~is_valid(from_strings)).any():
                from_strings = filled(from_strings, others, self._from_strings(nodes[others].texts(), data_type))
        else:
            from_strings = self._from_strings(nodes.texts(layout.STRINGS), data_type)
        return from_strings if found is None else pc.coalesce(found, from_strings)

    def _from_numbers(self, nodes: Nodes, data_type: t.DataType) -> pa.Array | None:
        if isinstance(data_type, t.FLOATING_TYPES):
            return floats(nodes, data_type)
        if isinstance(data_type, t.DecimalType):
            return _decimals(nodes, data_type)
        most = ((1 << 63) - 1) // _MICROS
        return _integers(nodes, -most, most, arrow_type(data_type), _MICROS) if data_type == t.TIMESTAMP else None

    def _from_strings(self, texts: pa.Array, data_type: t.DataType) -> pa.Array:
        options = self._options
        if isinstance(data_type, t.FLOATING_TYPES):
            words = layout.NON_NUMBER_WORDS if Allowed.NON_NUMBERS in allowed_by(options) else ()
            return convert_each(texts, t.STRING, data_type, {word: float(word) for word in words}.get)
        if data_type == t.BINARY:
            return per_row(_from_base64, t.BINARY, texts)
        found = (read_texts if isinstance(data_type, t.DecimalType) else read_values)(texts, data_type, options)
        counts_days = data_type == t.DATE and options.get("dateFormat") is None and not self._is_strict
        if counts_days and found.null_count > texts.null_count:  # as Spark 1.5 wrote dates
            return pc.coalesce(found, read_values(texts, t.INT, options).view(pa.date32()))
        return found


def parsed(strings: pa.Array, data_type: t.DataType, options: FormatOptions) -> pa.Array:
    """As `from_json` reads them."""
    documents = Tape.of(strings, allowed_by(options)).documents
    roots, reader = documents.first_children(), Reader(options)
    blank = documents.are(layout.DOCUMENTS) & (roots.places == 0)
    if isinstance(data_type, t.StructType):
        fields, malformed = reader.records(roots, without_corrupt_column(data_type, options))
        return only_where(finished_records(strings, fields, malformed & ~blank, data_type, options), ~blank)
    if isinstance(data_type, t.ArrayType) and isinstance(data_type.elementType, t.StructType):
        roots = Nodes(roots.tape, np.where(roots.are(layout.OBJECTS), documents.places, roots.places))
    array, _, flawed = reader.column(roots, data_type)
    check_records(strings, (flawed | ~is_valid(array)) & ~blank, options)
    return array
