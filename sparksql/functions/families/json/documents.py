"""One JSON document as Python values, read as leniently as Spark reads it, and written back as Spark writes it.

An object is a tuple of pairs, since its keys may repeat, and an array is a list. A number with a fraction or an
exponent is a `Decimal`. Whatever follows the first value of a text is passed over.
"""

from __future__ import annotations

import decimal
import functools
import json
import math
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from sparksql.errors import unsupported

MALFORMED, BLANK = object(), object()
_DEEPEST = 200
_SPACES = " \t\r\n"
_STRING = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'"""
_TOKEN = re.compile(rf"""(?s){_STRING}|/\*.*?(?:\*/|\Z)|//[^\n\r]*|([^\s"',:/\[\]{{}}]++)(\s*+:)?|["'].*""")
_BRACKET_OR_STRING = re.compile(rf"""(?s){_STRING}|["'].*|[\[\]{{}}]""")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_NEEDS_SURROGATES = r"[\ud800-\udfff\U00010000-\U0010ffff]"
_INFINITIES = {"+INF": "Infinity", "+Infinity": "Infinity", "-INF": "-Infinity"}
_ESCAPES = {code: f"\\u{code:04X}" for code in range(32)} | {
    ord(character): "\\" + letter for character, letter in zip('"\\\b\t\n\f\r', '"\\btnfr')
}


class Dialect(NamedTuple):
    """What is allowed beyond standard JSON."""

    single_quotes: bool = True
    control_characters: bool = True
    non_numbers: bool = False
    comments: bool = False
    bare_names: bool = False
    leading_zeros: bool = False
    any_escape: bool = False
    lone_surrogates: bool = False  # otherwise each becomes a question mark


def _refuse(word: str) -> float:
    raise ValueError(word)


def _standard_string(dialect: Dialect, token: str) -> str:
    def escape(match: re.Match[str]) -> str:
        if match[1] is None:
            return '\\"'
        needless = dialect.single_quotes and match[1] == "'"
        return match[1] if needless or (dialect.any_escape and match[1] not in '"\\/bfnrtu') else match[0]

    return '"' + re.sub(r'(?s)\\(.)|"', escape, token[1:-1]) + '"'


def _standard_token(dialect: Dialect, match: re.Match[str]) -> str:
    token, word, colon = match[0], match[1], match[2]
    if word is None:
        if token[0] == "/":
            return " " if dialect.comments else token
        is_string = re.fullmatch(_STRING, token, re.DOTALL) and (token[0] == '"' or dialect.single_quotes)
        return _standard_string(dialect, token) if is_string else token
    if colon:
        return f'"{word}":' if dialect.bare_names and re.fullmatch(r"[\w$@#*+-]+", word) else token
    return re.sub(r"^(-?)0+(?=\d)", r"\1", word) if dialect.leading_zeros else _INFINITIES.get(word, word)


def _check_depth(text: str) -> None:
    depth = 0
    for token in _BRACKET_OR_STRING.findall(text):
        depth += (token in "[{") - (token in "]}")
        if depth > _DEEPEST:
            raise unsupported(f"JSON that is nested more than {_DEEPEST} levels deep")


def _without_lone_surrogates(value: Any) -> Any:
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    return type(value)(map(_without_lone_surrogates, value)) if isinstance(value, list | tuple) else value


@functools.cache
def reader(dialect: Dialect) -> Callable[[str], Any]:
    """From a text to its value, or to `MALFORMED` or `BLANK`."""
    decode = json.JSONDecoder(
        object_pairs_hook=tuple,
        parse_float=decimal.Decimal,
        parse_constant=float if dialect.non_numbers else _refuse,
        strict=not dialect.control_characters,
    ).raw_decode

    def attempt(text: str) -> Any:
        try:
            value, end = decode(text)
        except (ValueError, decimal.InvalidOperation):
            return MALFORMED
        if text[0] not in '{["' and text[end : end + 1] not in _SPACES:
            return MALFORMED
        if dialect.lone_surrogates or "\\u" not in text or not _SURROGATE_ESCAPE.search(text):
            return value
        return _without_lone_surrogates(value)

    def read(text: str) -> Any:
        if not (text := text.lstrip(_SPACES)):
            return BLANK
        if not text.isascii():
            text = text.encode(errors="surrogateescape").decode(errors="replace")
        if len(text) > _DEEPEST and text.count("[") + text.count("{") > _DEEPEST:
            _check_depth(text)
        if (value := attempt(text)) is not MALFORMED:
            return value
        standard = _TOKEN.sub(functools.partial(_standard_token, dialect), text).lstrip(_SPACES)
        return attempt(standard) if standard else BLANK

    return read


def quoted(text: str) -> str:
    return f'"{text.translate(_ESCAPES)}"'


def _utf16_escapes(match: re.Match[str]) -> str:
    return "\\u" + match[0].encode("utf-16be", "surrogatepass").hex(" ", 2).upper().replace(" ", "\\u")


def _copied(text: str) -> str:
    return quoted(text) if text.isascii() else re.sub(_NEEDS_SURROGATES, _utf16_escapes, quoted(text))


def _double_text(value: float) -> str:
    if not math.isfinite(value):
        return f'"{json.dumps(value)}"'
    if not value or 1e-3 <= abs(value) < 1e7:
        return repr(value)
    shortest = decimal.Decimal(repr(abs(value)))
    digits = "".join(map(str, shortest.as_tuple().digits)).rstrip("0")
    return f"{'-' * (value < 0)}{digits[0]}.{digits[1:] or 0}E{shortest.adjusted()}"


def written(value: Any) -> str:
    """With no white space. A number with a fraction passes through a double, and emoji are escaped."""
    if isinstance(value, str):
        return _copied(value)
    if isinstance(value, tuple):
        return "{" + ",".join([f"{_copied(key)}:{written(part)}" for key, part in value]) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(written, value)) + "]"
    if isinstance(value, decimal.Decimal | float):
        return _double_text(float(value))
    return "null" if value is None else str(value).lower()


def as_text(value: Any) -> str | None:
    """A string as it is, and any other value as JSON."""
    return value if value is None or isinstance(value, str) else written(value)
