"""Bytes as text and back: hexadecimal, Base64, character sets and URLs."""

from __future__ import annotations

import base64
import binascii
import contextlib
import re
import urllib.parse

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import CaseWhen, Expression, Literal
from sparksql.catalyst.function import CallSite
from sparksql.columnar.values import Numbers
from sparksql.errors import error
from sparksql.functions.arguments import call_entry
from sparksql.functions.entries import primitive, rewrite, scalar
from sparksql.functions.families.strings.bulk import transcoded
from sparksql.functions.families.strings.text import Text, from_bytes
from sparksql.functions.signature import ANY, Signature, either, repeated, uniform, unify
from sparksql.functions.vectors import integers, per_row

_CHARSETS = ("us-ascii", "iso-8859-1", "utf-8", "utf-16be", "utf-16le", "utf-16", "utf-32")
_ENDS = ("be", "le")
_BYTES_AND_CHARSET = Signature("decode", {"col": t.BINARY, "charset": t.STRING})
_BAD_URL_ESCAPE = "%(?![0-9A-Fa-f]{2})"
_BASE64_LINE = 57  # bytes that fill the 76 characters of a line


def _hex_digits(data: bytes) -> Numbers:
    return np.frombuffer(binascii.hexlify(data).upper(), np.uint8)


@scalar(
    "hex",
    args={"col": either(t.LONG, t.BINARY, t.STRING)},
    returns=t.STRING,
    examples={"hex(255)": "FF", "hex('Az')": "417A"},
)
def hexadecimal(col: pa.Array) -> pa.Array:
    """A number, or the bytes of a string, as hexadecimal digits."""
    if col.type != pa.int64():
        text = Text(col)
        return from_bytes(2 * text.offsets, _hex_digits(text.data.tobytes()), pa.string())
    padded = from_bytes(16 * np.arange(len(col) + 1), _hex_digits(integers(col).astype(">i8").tobytes()), pa.string())
    return pc.ascii_lpad(pc.ascii_ltrim(padded, "0"), 1, "0")


def from_hex(text: str) -> bytes | None:
    try:
        return binascii.unhexlify("0" * (len(text) % 2) + text)
    except ValueError:
        return None


@scalar("unhex", args={"col": t.STRING}, returns=t.BINARY, examples={"unhex('417A')": b"Az"}, gives_null=True)
def unhex(col: pa.Array) -> pa.Array:
    """The bytes that hexadecimal digits stand for, or NULL if there are other characters."""
    return transcoded("unhex", from_hex, t.BINARY, col)


def _to_base64(data: bytes) -> bytes:
    if len(data) <= _BASE64_LINE:
        return binascii.b2a_base64(data, newline=False)
    return base64.encodebytes(data)[:-1].replace(b"\n", b"\r\n")


@scalar("base64", args={"col": t.BINARY}, returns=t.STRING, examples={"base64('sea')": "c2Vh"})
def to_base64(col: pa.Array) -> pa.Array:
    """The bytes in Base64, with a line break after every 76 characters."""
    return transcoded("base64", _to_base64, t.BINARY, col, per_byte=2, per_value=4).view(pa.string())


def from_base64(text: str) -> bytes:
    digits, padded, rest = text.partition("=")
    digits = re.sub("[^A-Za-z0-9+/]", "", digits)
    spare = len(digits) % 4
    badly_padded = not spare or (spare == 2 and not rest.startswith("=")) or re.search("[A-Za-z0-9+/]", rest)
    if spare == 1 or (padded and badly_padded):
        raise error("MALFORMED_BASE64", text=text)
    return binascii.a2b_base64(digits + "==")


@scalar("unbase64", args={"col": t.STRING}, returns=t.BINARY, examples={"unbase64('c2Vh')": b"sea"}, fails=True)
def unbase64(col: pa.Array) -> pa.Array:
    """The bytes that Base64 text stands for. Characters outside its alphabet are skipped."""
    return transcoded("unbase64", from_base64, t.BINARY, col)


def _codec(charset: str, function: str) -> str:
    if charset.lower() not in _CHARSETS:
        raise error("INVALID_PARAMETER_VALUE.CHARSET", function=function, charset=charset, known=", ".join(_CHARSETS))
    return charset.lower()


@scalar(
    "encode",
    args={"col": t.STRING, "charset": uniform(t.STRING)},
    returns=t.BINARY,
    examples={"encode('é', 'ISO-8859-1')": b"\xe9"},
    gives_null=True,
    fails=True,
)
def encode(col: pa.Array, charset: str) -> pa.Array:
    """The bytes of a string in US-ASCII, ISO-8859-1, UTF-8, UTF-16, UTF-16BE, UTF-16LE or UTF-32."""
    codec = _codec(charset, "encode")
    if codec == "utf-8":
        return col.view(pa.binary())
    mark = "\ufeff" if codec == "utf-16" else ""
    codec += "be" if codec in ("utf-16", "utf-32") else ""
    try:
        return per_row(lambda text: (text and mark + text).encode(codec), t.BINARY, col)
    except UnicodeError:
        raise error("MALFORMED_CHARACTER_CODING", function="encode", charset=charset) from None


@primitive("decode", uniform=frozenset({1}), gives_null=True, fails=True)
def decoded(col: pa.Array, charset: str) -> pa.Array:
    codec = _codec(charset, "decode")
    if codec == "utf-8":
        with contextlib.suppress(pa.ArrowInvalid):
            return col.cast(pa.string())

    def convert(data: bytes) -> str:
        if codec in ("utf-16", "utf-32") and not data.startswith(tuple("\ufeff".encode(codec + end) for end in _ENDS)):
            return data.decode(codec + "be")
        return data.decode(codec)

    try:
        return per_row(convert, t.STRING, col)
    except UnicodeError:
        raise error("MALFORMED_CHARACTER_CODING", function="decode", charset=charset) from None


@rewrite(
    "decode",
    args={"col": ANY, "charset": repeated(ANY)},
    examples={"decode(X'E9', 'ISO-8859-1')": "é", "decode(2, 1, 'one', 2, 'two', 'many')": "two"},
)
def decode(site: CallSite, col: Expression, *rest: Expression) -> Expression:
    """The text that bytes stand for in a character set.

    With more arguments, which come in pairs, the second of the first pair that begins with `col`. A last single
    argument is the default.
    """
    if len(rest) == 1:
        return decoded.call(site, _BYTES_AND_CHARSET.bind([col, *rest], site), t.STRING)
    tests = tuple(call_entry("<=>", site, col, sought) for sought in rest[:-1:2])
    results = [*rest[1::2], rest[-1] if len(rest) % 2 else Literal(None, t.STRING)]
    *chosen, otherwise = unify("decode", results, site)
    return CaseWhen(tests, tuple(chosen), otherwise)


@scalar(
    "url_encode", args={"str": t.STRING}, returns=t.STRING, examples={"url_encode('a b&c')": "a+b%26c"}, gives_null=True
)
def url_encode(col: pa.Array) -> pa.Array:
    """The string as a value in a URL's query."""
    return transcoded("url_encode", _to_url, t.STRING, col.view(pa.binary()), per_byte=3)


def _to_url(data: bytes) -> str:
    return urllib.parse.quote_plus(data, "*").replace("~", "%7E")


def _from_url(text: str) -> str:
    if re.search(_BAD_URL_ESCAPE, text):
        raise error("CANNOT_DECODE_URL", url=text)
    return urllib.parse.unquote_plus(text)


@scalar(
    "url_decode",
    args={"str": t.STRING},
    returns=t.STRING,
    examples={"url_decode('a+b%26c')": "a b&c"},
    gives_null=True,
    fails=True,
)
def url_decode(col: pa.Array) -> pa.Array:
    """The reverse of `url_encode`."""
    return transcoded("url_decode", _from_url, t.STRING, col)


@scalar(
    "try_url_decode", args={"str": t.STRING}, returns=t.STRING, examples={"try_url_decode('5%')": None}, gives_null=True
)
def try_url_decode(col: pa.Array) -> pa.Array:
    """Like `url_decode`, but a % that starts no escape gives NULL."""
    return transcoded("url_decode", lambda s: None if re.search(_BAD_URL_ESCAPE, s) else _from_url(s), t.STRING, col)
