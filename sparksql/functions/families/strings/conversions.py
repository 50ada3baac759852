"""Conversions to and from text whose format is an argument."""

from __future__ import annotations

import base64
import re
from collections.abc import Sequence

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.coercion import as_decimal, cast_to
from sparksql.catalyst.expressions import Expression, Literal, Mode
from sparksql.catalyst.function import CallSite
from sparksql.errors import error
from sparksql.functions.arguments import Args, call_entry, constant
from sparksql.functions.entries import TypedTitle, primitive, rewrite, scalar
from sparksql.functions.families.strings.bulk import transcoded
from sparksql.functions.families.strings.encodings import from_base64, from_hex
from sparksql.functions.families.strings.number_formats import formatted_number
from sparksql.functions.signature import ANY, optional, unexpected_type
from sparksql.functions.vectors import per_row

_BINARY_ARGS: Args = {"col": t.STRING, "format": optional(t.STRING)}
_BASE64 = "(?:[A-Za-z0-9+/]{4})*+(?:[A-Za-z0-9+/]{2}(?:==)?|[A-Za-z0-9+/]{3}=?)?"
_DECIMAL_OF: dict[t.DataType, t.DecimalType] = {t.FLOAT: t.DecimalType(14, 7), t.DOUBLE: t.DecimalType(30, 15)}
_BASE32_DIGITS = "[^A-Za-z2-7]"


def _bytes_as_text(site: CallSite, col: Expression, given: Expression) -> Expression:
    if not given.foldable:
        raise error("NON_FOLDABLE_ARGUMENT", at=site.origin, function="to_char", parameter="format", type="STRING")
    if (name := constant("to_char", "format", given, site)) is None:
        raise error("INVALID_PARAMETER_VALUE.NULL", at=site.origin, function="to_char", parameter="format")
    if (name := name.strip().lower()) == "utf-8":
        return call_entry("decode", site, col, Literal(name, t.STRING))
    if name not in ("hex", "base64"):
        raise error("INVALID_PARAMETER_VALUE.BINARY_FORMAT", at=site.origin, format=name)
    return call_entry(name, site, col)


def _title(args: Sequence[str], data_types: Sequence[t.DataType]) -> str:
    if data_types[0] == t.BINARY:
        name = args[1].strip().lower()
        return f"decode({args[0]}, utf-8)" if name == "utf-8" else f"{name}({args[0]})"
    return (
        f"{'date_format' if isinstance(data_types[0], t.DatetimeType | t.TimeType) else 'to_char'}({', '.join(args)})"
    )


@rewrite(
    "to_char to_varchar",
    args={"col": ANY, "format": t.STRING},
    display=TypedTitle(_title),
    examples={"to_char(DATE '2024-08-17', 'd.M.y')": "17.8.2024", "to_char(-1234.5, '9,999.99S')": "1,234.50-"},
)
def to_char(site: CallSite, col: Expression, given: Expression) -> Expression:
    """A number in a format of `to_number`, a date in one of `date_format`, or bytes as `hex`, `base64` or `utf-8`."""
    if isinstance(col.data_type, t.DatetimeType | t.TimeType):
        return call_entry("date_format", site, col, given)
    if col.data_type == t.BINARY:
        return _bytes_as_text(site, col, given)
    if isinstance(col.data_type, t.IntegralType | t.DecimalType):
        target = as_decimal(col.data_type)
    else:
        target = _DECIMAL_OF.get(col.data_type, t.DecimalType(t.MAX_PRECISION, 18))
    if not isinstance(col.data_type, t.NumericType | t.StringType | t.NullType):
        raise unexpected_type("to_char", 0, col, "a number, a date, a timestamp or bytes", site)
    return formatted_number(site, cast_to(col, target, site), given)


def _from_strict_base64(text: str) -> bytes | None:
    before_padding, mark, rest = text.partition("=")
    digits = "".join(before_padding.split()) + mark + rest
    return from_base64(digits) if re.fullmatch(_BASE64, digits) else None


@primitive("to_binary", gives_null=True, fails=True)
def _decoded(col: pa.Array, *, name: str, mode: Mode) -> pa.Array:
    decode = from_hex if name == "hex" else _from_strict_base64

    def convert(text: str) -> bytes | None:
        if (data := decode(text)) is None and mode is not Mode.TRY:
            raise error("CONVERSION_INVALID_INPUT", text=text, format=name)
        return data

    return transcoded("unhex", convert, t.BINARY, col) if name == "hex" else per_row(convert, t.BINARY, col)


def _to_binary(site: CallSite, col: Expression, given: Expression | None, mode: Mode) -> Expression:
    name = "hex" if given is None else constant("to_binary", "format", given, site)
    if name is not None and name.lower() in ("utf-8", "utf8"):
        return cast_to(col, t.BINARY, site)
    if name is not None and name.lower() in ("hex", "base64"):
        return _decoded.call(site, [col], t.BINARY, name=name.lower(), mode=mode)
    if name is None or mode is Mode.TRY:
        return Literal(None, t.BINARY)
    raise error("DATATYPE_MISMATCH.INVALID_ARG_VALUE", at=site.origin, value=name, allowed="hex, base64 or utf-8")


@rewrite("to_binary", args=_BINARY_ARGS, examples={"to_binary('c2Vh', 'base64')": b"sea"})
def to_binary(site: CallSite, col: Expression, given: Expression | None = None) -> Expression:
    """The bytes that text stands for in the format `hex`, which is the default, `base64` or `utf-8`."""
    return _to_binary(site, col, given, Mode.ANSI)


@rewrite("try_to_binary", args=_BINARY_ARGS, examples={"try_to_binary('sea')": None})
def try_to_binary(site: CallSite, col: Expression, given: Expression | None = None) -> Expression:
    """Like `to_binary`, but text that does not fit gives NULL."""
    return _to_binary(site, col, given, Mode.TRY)


@scalar("to_base32", args={"col": t.BINARY}, returns=t.STRING, examples={"to_base32('sea')": "ONSWC==="})
def to_base32(col: pa.Array) -> pa.Array:
    """The bytes in Base32."""
    return transcoded("base32", base64.b32encode, t.BINARY, col, per_byte=2, per_value=8).view(pa.string())


def _from_base32(text: str) -> bytes:
    digits = re.sub(_BASE32_DIGITS, "", text.partition("=")[0])
    data = base64.b32decode(digits + "A" * (-len(digits) % 8), casefold=True)
    if len(digits) % 8 == 1:  # of a last digit that stands alone, Spark makes a byte with its three high bits
        return data[:-5] + bytes([data[-5] >> 5])
    return data[: len(digits) * 5 // 8]


@scalar("from_base32", args={"col": t.STRING}, returns=t.BINARY, examples={"from_base32('ONSWC===')": b"sea"})
def from_base32(col: pa.Array) -> pa.Array:
    """The bytes that Base32 text stands for. Characters outside its alphabet are skipped."""
    return per_row(_from_base32, t.BINARY, col)
