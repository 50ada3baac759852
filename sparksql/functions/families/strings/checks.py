"""Checking, repairing and hiding the characters of a string."""

from __future__ import annotations

import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Expression, Literal
from sparksql.catalyst.function import CallSite
from sparksql.columnar.arrays import from_numpy
from sparksql.columnar.values import Mask, is_true, is_utf8, is_valid, only_where
from sparksql.errors import error
from sparksql.functions.arguments import Args, constant
from sparksql.functions.entries import primitive, rewrite, scalar
from sparksql.functions.families.casts.to_text import concatenated
from sparksql.functions.families.strings.text import Text, from_bytes
from sparksql.functions.signature import TEXT, optional
from sparksql.functions.vectors import offsets_of, patched, per_row

_STRING: Args = {"str": t.STRING}
_MASKS = {"upperChar": "X", "lowerChar": "x", "digitChar": "n", "otherChar": None}
_MASKED_CATEGORIES = {"Lu": 0, "Ll": 1, "Nd": 2}
_LUHN_DOUBLED = (0, 2, 4, 6, 8, 1, 3, 5, 7, 9)


def _repaired(data: bytes) -> str:
    return data.decode(errors="replace")


def _are_utf8(col: pa.Array) -> Mask:
    if not is_utf8(col):
        return is_true(per_row(lambda data: _repaired(data).encode() == data, t.BOOLEAN, col.view(pa.binary())))
    return np.ones(len(col), np.bool_)


@scalar("is_valid_utf8", args=_STRING, returns=t.BOOLEAN, examples={"is_valid_utf8(X'80')": False}, gives_null=True)
def is_valid_utf8(col: pa.Array) -> pa.Array:
    """Whether the string's bytes are valid UTF-8."""
    return from_numpy(_are_utf8(col))


@scalar(
    "make_valid_utf8", args=_STRING, returns=t.STRING, examples={"make_valid_utf8(X'6180')": "a\ufffd"}, gives_null=True
)
def make_valid_utf8(col: pa.Array) -> pa.Array:
    """The string, with U+FFFD in place of bytes that are not UTF-8."""
    return patched(col, ~_are_utf8(col), _repaired, t.STRING, col.view(pa.binary()))


@scalar(
    "validate_utf8", args=_STRING, returns=t.STRING, examples={"validate_utf8('é')": "é"}, gives_null=True, fails=True
)
def validate_utf8(col: pa.Array) -> pa.Array:
    """The string. It is an error if its bytes are not UTF-8."""
    if not (valid := _are_utf8(col)).all():
        raise error("INVALID_UTF8_STRING", bytes=col.view(pa.binary())[int(valid.argmin())].as_py()[:100])
    return col


@scalar(
    "try_validate_utf8", args=_STRING, returns=t.STRING, examples={"try_validate_utf8(X'80')": None}, gives_null=True
)
def try_validate_utf8(col: pa.Array) -> pa.Array:
    """The string, or NULL if its bytes are not UTF-8."""
    return only_where(col, _are_utf8(col))


@scalar("quote", args={"col": t.STRING}, returns=t.STRING, examples={"""quote("it's")""": r"'it\'s'"}, gives_null=True)
def quote(col: pa.Array) -> pa.Array:
    """The string in single quotes, with a backslash before each of its own."""
    return concatenated("'", pc.replace_substring(col, "'", "\\'"), "'")


def _passes_luhn(text: str) -> bool:
    if not text.isdecimal() or max(text) > "\uffff":
        return False
    digits = list(map(int, reversed(text)))
    return not (sum(digits[::2]) + sum(_LUHN_DOUBLED[digit] for digit in digits[1::2])) % 10


@scalar("luhn_check", args=_STRING, returns=t.BOOLEAN, examples={"luhn_check('4242')": True}, gives_null=True)
def luhn_check(col: pa.Array) -> pa.Array:
    """Whether a string of digits ends with the right check digit, as the number of a credit card does."""
    text = Text(col)
    digits, lengths = text.data - np.uint8(ord("0")), np.diff(text.offsets)
    doubled = (np.repeat(text.offsets[1:], lengths) - np.arange(len(digits))) % 2 == 0
    totals = np.diff(offsets_of(np.where(doubled, np.take(_LUHN_DOUBLED, digits, mode="clip"), digits))[text.offsets])
    passes = from_numpy((totals % 10 == 0) & (lengths > 0) & ~text.rows_with(digits > 9))
    return patched(passes, text.rows_with(text.data > 127) & is_valid(col), _passes_luhn, t.BOOLEAN, col)


@primitive("mask", gives_null=True)
def _masked(col: pa.Array, *, masks: tuple[str | None, ...]) -> pa.Array:
    def hide(character: str) -> str:
        return masks[_MASKED_CATEGORIES.get(unicodedata.category(character), -1)] or character

    def hide_all(text: str) -> str:
        return "".join(map(hide, text))

    table, text = hide_all(bytes(range(128)).decode()), Text(col)
    if not table.isascii():
        return per_row(hide_all, t.STRING, col)
    hidden = from_bytes(text.offsets, np.frombuffer(table.encode(), np.uint8).take(text.data, mode="clip"), pa.string())
    return patched(hidden, text.rows_with(text.data > 127), hide_all, t.STRING, col)


@rewrite(
    "mask",
    args={"str": TEXT, **{name: optional(TEXT, Literal(mask, t.STRING)) for name, mask in _MASKS.items()}},
    examples={"mask('Ab-12')": "Xx-nn", "mask('Ab-12', NULL, '*', '0', '_')": "A*_00"},
    display=lambda args: f"mask({', '.join([*args, *('str', 'X', 'x', 'n', 'NULL')[len(args) :]])})",
    takes_names=True,
)
def mask(site: CallSite, col: Expression, *given: Expression) -> Expression:
    """Replaces capital letters, small letters, digits and the other characters. NULL keeps those of a class."""
    masks = tuple(constant("mask", name, arg, site) for name, arg in zip(_MASKS, given))
    for name, character in zip(_MASKS, masks):
        if character is not None and len(character) != 1:
            raise error("DATATYPE_MISMATCH.INPUT_SIZE_NOT_ONE", at=site.origin, parameter=name)
    return _masked.call(site, [col], t.STRING, masks=masks)
