"""Single values of a record, to and from their text."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Mode
from sparksql.columnar.arrays import arrow_type, from_numpy
from sparksql.columnar.values import (
    Mask,
    from_fields,
    from_numbers,
    internal_values,
    is_true,
    is_valid,
    only_where,
    scalar_of,
)
from sparksql.errors import error
from sparksql.functions.families.casts import cast_array
from sparksql.functions.families.casts.binary_styles import BINARY_STYLES
from sparksql.functions.families.datetimes.parsing import parse_times, parse_timestamps
from sparksql.functions.families.datetimes.printing import print_timestamps
from sparksql.functions.families.records.bytes import bytes_of
from sparksql.functions.families.records.options import FormatOptions
from sparksql.functions.vectors import integers, per_row

_PATTERNS: dict[t.DataType, tuple[str, str]] = {  # the option, and the pattern that is written without it
    t.DATE: ("dateFormat", "yyyy-MM-dd"),
    t.TIMESTAMP: ("timestampFormat", "yyyy-MM-dd'T'HH:mm:ss.SSSXXX"),
    t.TIMESTAMP_NTZ: ("timestampNTZFormat", "yyyy-MM-dd'T'HH:mm:ss.SSS"),
}
_ENDS_IN_ZONE = r":\d+:\d+(\.\d*)?\s*[^\d.\s]"
_DECIMAL = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
_NOT_JAVA_FLOAT = r"(?i)^\s*([+-]?inf(inity)?|nan)\s*$"
_JAVA_FLOAT_WORD = r"^\s*[+-]?(Infinity|NaN)\s*$"


def matches(texts: pa.Array, pattern: str) -> Mask:
    return is_true(pc.match_substring_regex(texts, pattern))


def pattern_option(data_type: t.DataType) -> str | None:
    if isinstance(data_type, t.TimeType):
        return "timeFormat"
    return _PATTERNS[data_type][0] if data_type in _PATTERNS else None


def has_pattern(data_type: t.DataType, options: FormatOptions) -> bool:
    return (name := pattern_option(data_type)) is not None and options.get(name) is not None


def _read_plainly(texts: pa.Array, data_type: t.DataType) -> pa.Array | None:
    """Arrow reads digits, signs, points and exponents as Spark does. None if there is anything else."""
    data = bytes_of(texts)[1]
    is_plain = data - ord("-") <= ord("9") - ord("-")
    if isinstance(data_type, t.FLOATING_TYPES):
        is_plain |= (data | 32 == ord("e")) | (data == ord("+"))
    try:
        return texts.cast(arrow_type(data_type)) if is_plain.all() else None
    except pa.ArrowInvalid:
        return None


def read_values(texts: pa.Array, data_type: t.DataType, options: FormatOptions) -> pa.Array:
    """NULL where a text is not a value of the type. Numbers are read more strictly than by a cast."""
    if data_type == t.NULL:
        return pa.nulls(len(texts))
    is_binary_number = isinstance(data_type, (t.IntegralType, *t.FLOATING_TYPES))
    if is_binary_number and (values := _read_plainly(texts, data_type)) is not None:
        return values
    if isinstance(data_type, t.DatetimeType) and (pattern := options.get(_PATTERNS[data_type][0])) is not None:
        return _read_moments(texts, pattern, data_type, options.zone)
    if isinstance(data_type, t.TimeType) and (pattern := options.get("timeFormat")) and texts.null_count < len(texts):
        nanos, fits = parse_times(texts, pattern)
        unit = 10 ** (9 - data_type.precision)
        return from_numbers(nanos // unit * unit, arrow_type(data_type), fits & is_valid(texts))
    if data_type == t.TIMESTAMP_NTZ:
        texts = only_where(texts, ~matches(texts, _ENDS_IN_ZONE))
    elif data_type == t.BOOLEAN:
        texts = only_where(texts, matches(texts, "^(?i:true|false)$"))
    elif isinstance(data_type, t.IntegralType):
        texts = only_where(texts, matches(texts, r"^[+-]?\d+$"))
    elif isinstance(data_type, t.DecimalType):
        texts = pc.replace_substring(texts, ",", "")
        texts = only_where(texts, matches(texts, f"^{_DECIMAL}$"))
    elif isinstance(data_type, t.FLOATING_TYPES) and (words := matches(texts, _NOT_JAVA_FLOAT)).any():
        texts = only_where(texts, ~words | matches(texts, _JAVA_FLOAT_WORD))
    return cast_array(texts, t.STRING, data_type, Mode.TRY, options.zone)


def _read_moments(texts: pa.Array, pattern: str, data_type: t.DataType, zone: str) -> pa.Array:
    if texts.null_count == len(texts):
        return pa.nulls(len(texts), arrow_type(data_type))
    parsed_type = t.TIMESTAMP_NTZ if data_type == t.DATE else data_type
    micros, fits = parse_timestamps(texts, pattern, zone if data_type == t.TIMESTAMP else None)
    moments = from_numbers(micros, arrow_type(parsed_type), fits & is_valid(texts))
    return cast_array(moments, parsed_type, data_type, Mode.TRY, zone)


def write_values(array: pa.Array, data_type: t.DataType, options: FormatOptions) -> pa.Array:
    if data_type == t.BINARY:
        return per_row(BINARY_STYLES[options.binary_style], t.STRING, array)
    if isinstance(data_type, t.TimeType) and (pattern := options.get("timeFormat")) and array.null_count < len(array):
        micros, nanos = np.divmod(integers(array), 1000)
        return only_where(print_timestamps(micros, pattern, "UTC", nanos), is_valid(array))
    is_plain_date = data_type == t.DATE and not has_pattern(data_type, options)
    if is_plain_date or not isinstance(data_type, t.DatetimeType) or array.null_count == len(array):
        return cast_array(array, data_type, t.STRING, Mode.LEGACY, options.zone)
    zone = options.zone if data_type == t.TIMESTAMP else "UTC"
    micros = integers(cast_array(array, data_type, t.TIMESTAMP, Mode.LEGACY, zone))
    texts = print_timestamps(micros, pattern := options.text(*_PATTERNS[data_type]), zone)
    if options.is_careful and not has_pattern(data_type, options) and (is_finer := micros % 1000 != 0).any():
        texts = pc.if_else(from_numpy(is_finer), print_timestamps(micros, pattern.replace("SSS", "S" * 6), zone), texts)
    return only_where(texts, is_valid(array))


def or_else(texts: pa.Array, default: str) -> pa.Array:
    return pc.coalesce(texts, scalar_of(default, t.STRING)) if texts.null_count else texts


def without_corrupt_column(data_type: t.StructType, options: FormatOptions) -> t.StructType:
    return t.StructType([field for field in data_type.fields if field.name != options.corrupt_column])


def check_records(texts: pa.Array, malformed: Mask, options: FormatOptions) -> None:
    if options.fails_fast and malformed.any():
        record = internal_values(texts.slice(int(malformed.argmax()), 1), t.STRING)[0]
        raise error("MALFORMED_RECORD_IN_PARSING.WITHOUT_SUGGESTION", record=record[:200])


def finished_records(
    texts: pa.Array, fields: list[pa.Array], malformed: Mask, data_type: t.StructType, options: FormatOptions
) -> pa.Array:
    """Structs from all fields but the one for corrupt records, which gets the text of each malformed one."""
    check_records(texts, malformed, options)
    given = iter(fields)
    corrupt = pc.if_else(from_numpy(malformed), texts, scalar_of(None, t.STRING))
    columns = [corrupt if field.name == options.corrupt_column else next(given) for field in data_type.fields]
    return from_fields(columns, is_valid(texts), arrow_type(data_type))
