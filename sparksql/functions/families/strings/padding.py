"""Trimming, padding and repeating."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Expression, Literal
from sparksql.catalyst.function import CallSite
from sparksql.columnar.arrays import from_numpy
from sparksql.functions.arguments import Args, size_varies
from sparksql.functions.entries import TypedTitle, primitive, rewrite, scalar
from sparksql.functions.families.strings.slices import character_counts, characters_at, joined
from sparksql.functions.families.strings.text import STRING_OR_BINARY, alike
from sparksql.functions.signature import optional
from sparksql.functions.vectors import integers

SPACE = Literal(" ", t.STRING)
TRIM_ARGS: Args = {"trim": optional(t.STRING), "col": t.STRING}
PAD_ARGS: Args = {"col": STRING_OR_BINARY, "len": t.INT, "pad": optional(STRING_OR_BINARY)}


@primitive("trim", uniform=frozenset({1}))
def trimmed(source: pa.Array, characters: str, *, kind: str) -> pa.Array:
    return pc.call_function(
        f"{'ascii' if characters.isascii() else 'utf8'}_{kind}", [source], pc.TrimOptions(characters)
    )


def _trim(site: CallSite, args: Sequence[Expression], kind: str) -> Expression:
    characters, source = (SPACE, *args)[-2:]
    return trimmed.call(site, [source, characters], t.STRING, kind=kind)


def _trim_title(name: str, side: str) -> Callable[[Sequence[str]], str]:
    return lambda args: f"{name}({args[0]})" if len(args) == 1 else f"TRIM({side} {args[0]} FROM {args[1]})"


@rewrite(
    "trim",
    args=TRIM_ARGS,
    display=_trim_title("trim", "BOTH"),
    examples={"trim('  ab ')": "ab", "trim(BOTH '*-' FROM '-*ab*')": "ab"},
)
def trim(site: CallSite, *args: Expression) -> Expression:
    """Removes spaces, or the characters of `trim`, from both ends."""
    return _trim(site, args, "trim")


@rewrite("ltrim", args=TRIM_ARGS, display=_trim_title("ltrim", "LEADING"), examples={"ltrim('  ab ')": "ab "})
def ltrim(site: CallSite, *args: Expression) -> Expression:
    """Removes spaces, or the characters of `trim`, from the start."""
    return _trim(site, args, "ltrim")


@rewrite("rtrim", args=TRIM_ARGS, display=_trim_title("rtrim", "TRAILING"), examples={"rtrim('  ab ')": "  ab"})
def rtrim(site: CallSite, *args: Expression) -> Expression:
    """Removes spaces, or the characters of `trim`, from the end."""
    return _trim(site, args, "rtrim")


@rewrite("btrim", args={"str": t.STRING, "trim": optional(t.STRING)}, examples={"btrim('-*ab*', '*-')": "ab"})
def btrim(site: CallSite, *args: Expression) -> Expression:
    """Removes spaces, or the characters of `trim`, from both ends."""
    return _trim(site, args[::-1], "trim")


@primitive("pad", fails=size_varies)
def padded(source: pa.Array, width: pa.Array, pad: pa.Array, *, at_start: bool) -> pa.Array:
    lengths, pad_lengths = character_counts(source), character_counts(pad)
    missing = np.maximum(integers(width) - lengths, 0) * (pad_lengths > 0)
    filling = pc.binary_repeat(pad, from_numpy(-(-missing // np.maximum(pad_lengths, 1))))
    if (pad_lengths > 1).any():
        filling = characters_at(filling, 1, missing)
    if (lengths > integers(width)).any():
        source = characters_at(source, 1, integers(width))
    return joined(filling, source) if at_start else joined(source, filling)


def _pad(site: CallSite, col: Expression, width: Expression, pad: Expression | None, at_start: bool) -> Expression:
    if pad is None:
        pad = SPACE if col.data_type == t.STRING else Literal(b"\0", t.BINARY)
    col, pad = alike([col, pad], site)
    return padded.call(site, [col, width, pad], col.data_type, at_start=at_start)


def _pad_title(name: str) -> TypedTitle:
    def title(args: Sequence[str], data_types: Sequence[t.DataType]) -> str:
        default = "X'00'" if t.BINARY in data_types[:1] else " "
        return f"{name}({', '.join((*args, default)[:3])})"

    return TypedTitle(title)


@rewrite("lpad", args=PAD_ARGS, display=_pad_title("lpad"), examples={"lpad('7', 3, '0')": "007"})
def lpad(site: CallSite, col: Expression, width: Expression, pad: Expression | None = None) -> Expression:
    """Fills the start with `pad`, or with spaces, up to `len` characters. A longer string is cut."""
    return _pad(site, col, width, pad, at_start=True)


@rewrite("rpad", args=PAD_ARGS, display=_pad_title("rpad"), examples={"rpad('ab', 5, '.:')": "ab.:."})
def rpad(site: CallSite, col: Expression, width: Expression, pad: Expression | None = None) -> Expression:
    """Fills the end with `pad`, or with spaces, up to `len` characters. A longer string is cut."""
    return _pad(site, col, width, pad, at_start=False)


@scalar(
    "repeat",
    args={"col": t.STRING, "n": t.INT},
    returns=t.STRING,
    examples={"repeat('ab', 3)": "ababab"},
    fails=size_varies,
)
def repeat(col: pa.Array, n: pa.Array) -> pa.Array:
    """The string `n` times over."""
    return pc.binary_repeat(col, from_numpy(np.maximum(integers(n), 0)))


@rewrite("space", args={"n": t.INT}, examples={"space(2)": "  "})
def space(site: CallSite, n: Expression) -> Expression:
    """A string of `n` spaces."""
    return repeat.call(site, [SPACE, n], t.STRING)
