"""One variant's tree, to and from JSON."""

from __future__ import annotations

import base64
import decimal
import json
import math
import re
import uuid
from typing import Any

import numpy as np

from sparksql.catalyst.types import MAX_PRECISION
from sparksql.columnar.values import EXACT
from sparksql.columnar.zones import wall_clock_micros
from sparksql.errors import error
from sparksql.functions.families.casts.spellings import DAY_MICROS
from sparksql.functions.families.casts.to_text import date_text, java_float_text
from sparksql.functions.families.variant.encoding import Kind, Tagged, Tree

_ESCAPES = {
    **{code: f"\\u{code:04X}" for code in range(32)},
    **{ord(character): json.dumps(character)[1:-1] for character in '"\\\b\f\n\r\t'},
}
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


def _number(text: str) -> int | decimal.Decimal | float:
    """Exact, unless it has an exponent or more than 38 digits."""
    whole, point, fraction = text.partition(".")
    if "e" in text or "E" in text or max(len((whole + fraction).lstrip("-0")), len(fraction)) > MAX_PRECISION:
        return float(text)
    return int(text) if not point and -(1 << 63) <= int(text) < 1 << 63 else decimal.Decimal(text)


def _no_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")


def _object(fields: list[tuple[str, Tree]]) -> dict[str, Tree]:
    if len(found := dict(fields)) < len(fields):
        raise ValueError("an object has a key twice")
    return found


_DECODER = json.JSONDecoder(
    parse_int=_number, parse_float=_number, parse_constant=_no_constant, object_pairs_hook=_object
)


def read_json(text: str) -> Tree:
    """Raises ValueError for what is not JSON. As in Spark, whatever follows the first value is passed over."""
    text = text.lstrip(" \t\n\r")
    try:
        tree, end = _DECODER.raw_decode(text)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    after = text[end : end + 1]
    if tree is None or isinstance(tree, bool):
        runs_on = after.isalnum() or after == "_"
    else:
        runs_on = not isinstance(tree, dict | list | str) and after not in " \t\n\r"
    if runs_on:
        raise ValueError("the first value does not end")
    if _SURROGATE.search(text):
        json.dumps(tree, ensure_ascii=False, default=str).encode()  # raises for half a pair
    return tree


def malformed(text: str, cause: object) -> Exception:
    return error("MALFORMED_RECORD_IN_PARSING.WITHOUT_SUGGESTION", record=f"{text[:200]} ({cause})")


def write_json(tree: Tree, zone: str) -> str:
    if isinstance(tree, str):
        return f'"{tree.translate(_ESCAPES)}"'
    if isinstance(tree, dict):
        fields = [f'"{key.translate(_ESCAPES)}":{write_json(item, zone)}' for key, item in tree.items()]
        return f"{{{','.join(fields)}}}"
    if isinstance(tree, list):
        return f"[{','.join([write_json(item, zone) for item in tree])}]"
    if tree is None or isinstance(tree, int):
        return "null" if tree is None else str(tree).lower()
    if isinstance(tree, decimal.Decimal):
        return f"{EXACT.normalize(tree):f}"
    if isinstance(tree, bytes):
        return f'"{base64.b64encode(tree).decode()}"'
    kind, value = tree if isinstance(tree, Tagged) else (Kind.DOUBLE, tree)
    if kind in (Kind.DOUBLE, Kind.FLOAT):
        text = java_float_text(value, np.dtype(np.float32 if kind == Kind.FLOAT else np.float64))
        return text if math.isfinite(value) else f'"{text}"'
    return f'"{_tagged_text(kind, value, zone)}"'


def _tagged_text(kind: Kind, value: Any, zone: str) -> str:
    if kind == Kind.UUID:
        return str(uuid.UUID(bytes=value))
    if kind == Kind.DATE:
        return date_text(value)
    local = int(wall_clock_micros(np.array([value]), zone)[0]) if kind == Kind.TIMESTAMP else value
    days, micros = divmod(local, DAY_MICROS)
    seconds, fraction = divmod(micros, 10**6)
    clock = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}" + f".{fraction:06}".rstrip("0").rstrip(
        "."
    )
    if kind == Kind.TIMESTAMP:
        hours, minutes = divmod(abs(local - value) // 60_000_000, 60)
        clock += f"{'-' if local < value else '+'}{hours:02}:{minutes:02}"
    return f"{date_text(days)} {clock}"
