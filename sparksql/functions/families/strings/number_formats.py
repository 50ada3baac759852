"""Decimals to and from text in a format such as `S$999,990.99`."""

from __future__ import annotations

import functools
import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Expression, Literal, Mode
from sparksql.catalyst.function import CallSite
from sparksql.columnar.arrays import from_numpy
from sparksql.columnar.values import internal_values, is_true, is_valid, numbers, only_where
from sparksql.errors import error
from sparksql.functions.arguments import Args, constant
from sparksql.functions.entries import primitive, rewrite
from sparksql.functions.families.casts import cast_array
from sparksql.functions.families.casts.to_text import concatenated
from sparksql.functions.families.records.values import or_else
from sparksql.functions.families.strings.text import Text, from_bytes

_ARGS: Args = {"col": t.STRING, "format": t.STRING}
_LAYOUT = r"(S|MI)?(\$)?([09,]*)(\.)?([09]*)(S|MI)?(PR)?"
_FAULTS = (  # in the order in which Spark looks for them
    ("EMPTY", r"^$", "is empty"),
    ("WRONG_NUM_DIGIT", r"^[^09]*$", "has no digit"),
    ("UNEXPECTED_TOKEN", r"^(?!(?:[09,.$S]|MI|PR)*$)", "has a character other than 0 9 , G . D $ S MI and PR"),
    ("CUR_MUST_BEFORE_DIGIT", r"^[^$]*[09,][^$]*\$", "has a digit before its $"),
    ("CUR_MUST_BEFORE_DEC", r"^[^$]*\.[^$]*\$", "has its point before its $"),
    ("CONT_THOUSANDS_SEPS", r"^[^.]*(?:(?<![09]),|,(?![09]))", "has a separator that is not between digits"),
    ("THOUSANDS_SEPS_MUST_BEFORE_DEC", r"\..*,", "has a separator after its point"),
    ("WRONG_NUM_TOKEN", r"([.$S]|MI|PR).*\1", "repeats its point, its $ or a sign"),
    ("UNEXPECTED_TOKEN", rf"^(?!{_LAYOUT}$)", "has its parts in the wrong order"),
)
_LONGEST = 200
_DIGIT = "1"  # stands for any digit of the number in a template
_SIGNS = {"": "", "S": "[+-]?", "MI": "-?"}


class NumberFormat(NamedTuple):
    """Each part as it is written, or empty."""

    leading_sign: str
    dollar: str
    whole: str
    point: str
    fraction: str
    trailing_sign: str
    brackets: str

    @property
    def whole_digits(self) -> int:
        return len(self.whole.replace(",", ""))


def number_format(function: str, given: Expression, site: CallSite) -> NumberFormat | None:
    text = constant(function, "format", given, site)
    if text is None:
        return None
    spelled = text.upper().replace("G", ",").replace("D", ".")
    if len(text) > _LONGEST:
        problem = f"is longer than {_LONGEST} characters"
        raise error("INVALID_FORMAT.UNEXPECTED_TOKEN", at=site.origin, format=text[:_LONGEST], problem=problem)
    for name, fault, problem in _FAULTS:
        if re.search(fault, spelled, re.DOTALL):
            raise error(f"INVALID_FORMAT.{name}", at=site.origin, format=text, problem=problem)
    return NumberFormat(*re.findall(_LAYOUT, spelled)[0])


def _digits(least: int, most: int) -> str:
    return rf"(?:\s*\d){{{least},{most}}}\s*"


def _syntax(layout: NumberFormat) -> str:
    """A group that begins with 0 must be full. The groups before the first such one may be left out."""
    whole, needed = "", False
    for group in layout.whole.split(",") if layout.whole else ():
        before = whole and (f"{whole}," if needed else f"(?:{whole},)?")
        whole, needed = before + _digits(len(group) * (group[0] == "0"), len(group)), needed or group[0] == "0"
    fraction = _digits(0, len(layout.fraction)) if layout.fraction else ""
    number = _SIGNS[layout.leading_sign] + re.escape(layout.dollar) + whole + rf"(?:\.{fraction})?" * bool(layout.point)
    number += _SIGNS[layout.trailing_sign]
    return f"^(?:<{number}>|{number})$" if layout.brackets else f"^{number}$"


@primitive("to_number", fails=True)
def _read(col: pa.Array, *, layout: NumberFormat, mode: Mode, data_type: t.DataType) -> pa.Array:
    digits = only_where(col, is_true(pc.match_substring_regex(col, _syntax(layout))))
    sizes = cast_array(pc.replace_substring_regex(digits, r"[^\d.]+", ""), t.STRING, data_type, Mode.TRY, None)
    if mode is not Mode.TRY and sizes.null_count:
        text = internal_values(col.slice(int(is_valid(sizes).argmin()), 1), t.STRING)[0]
        raise error("INVALID_FORMAT.MISMATCH_INPUT", text=text, format="".join(layout))
    negative = pc.match_substring_regex(col, "^[^->]*[->](?:[^->]*[->][^->]*[->])?[^->]*$")
    return pc.if_else(negative, pc.negate(sizes), sizes)


def _to_number(site: CallSite, col: Expression, given: Expression, mode: Mode) -> Expression:
    if (layout := number_format("to_number", given, site)) is None:
        return Literal(None, t.DecimalType(10, 0))
    if (precision := layout.whole_digits + len(layout.fraction)) > t.MAX_PRECISION:
        raise error("DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION", at=site.origin, precision=precision)
    return _read.call(site, [col], t.DecimalType(precision, len(layout.fraction)), layout=layout, mode=mode)


@rewrite("to_number", args=_ARGS, examples={"string(to_number('$1,234.5-', '$9,999.99S'))": "-1234.50"})
def to_number(site: CallSite, col: Expression, given: Expression) -> Expression:
    """Reads a decimal in a format of digits (`0`, `9`), commas, a point, `$` and a sign (`S`, `MI`, `PR`)."""
    return _to_number(site, col, given, Mode.ANSI)


@rewrite("try_to_number", args=_ARGS, examples={"try_to_number('12', '000')": None})
def try_to_number(site: CallSite, col: Expression, given: Expression) -> Expression:
    """Like `to_number`, but text that does not fit gives NULL."""
    return _to_number(site, col, given, Mode.TRY)


def _whole_text(layout: NumberFormat, digits: str) -> str:
    groups, start = [], 0
    for group in layout.whole.split(",") if layout.whole else ():
        part, start = digits[start : start + len(group)], start + len(group)
        groups.append(part.replace(" ", "0") if group[0] == "0" else part)
    return functools.reduce(lambda text, part: text + ("," if text[-1].isdigit() else " ") + part, groups or [""])


def _sign_text(sign: str, negative: bool) -> str:
    return sign and ("-" if negative else "+" if sign == "S" else " ")


def _template(layout: NumberFormat, negative: bool, whole: str, fraction: str) -> str:
    """The text around the digits of a number. Its length depends on the format alone."""
    digits = _whole_text(layout, whole.rjust(layout.whole_digits))
    text = "<" * (negative and bool(layout.brackets)) + _sign_text(layout.leading_sign, negative) + layout.dollar
    if not layout.dollar:  # the sign moves up to the first digit
        padding = len(digits) - len(digits.lstrip(" "))
        text, digits = " " * padding + text, digits[padding:]
    text += digits
    if layout.point:
        text = text[:-1] + "0" if text.endswith(" ") else text
        text += "." + fraction if fraction else " "
    for mark in (_sign_text(layout.trailing_sign, negative), layout.brackets and (">" if negative else "  ")):
        kept = text.rstrip(" ")
        text = kept + mark + text[len(kept) :]
    return text


@primitive("format_decimal")
def _write(col: pa.Array, *, layout: NumberFormat, source: t.DataType) -> pa.Array:
    before, after = layout.whole_digits, len(layout.fraction)
    texts = or_else(cast_array(col, source, t.STRING, Mode.ANSI, None), "0")
    sign, whole, fraction = pc.extract_regex(texts, r"(?P<sign>-?)0*(?P<whole>\d*)\.?(?P<fraction>\d*?)0*$").flatten()
    counts = numbers(pc.binary_length(whole))
    fits = (counts <= before) & (numbers(pc.binary_length(fraction)) <= after)
    digits = concatenated(pc.ascii_lpad(whole, before, "0"), pc.ascii_rpad(fraction, after, "0"))
    shapes = 2 * np.where(fits, counts, -1) + numbers(pc.binary_length(sign))
    width = len(_template(layout, False, "", "0" * after))
    result = np.empty((len(col), width), np.uint8)
    for shape in np.unique(shapes).tolist():
        (count, negative), rows = divmod(shape, 2), shapes == shape
        marks = ("#" * before, "#" * after) if count < 0 else (_DIGIT * count, _DIGIT * after)
        template = np.frombuffer(_template(layout, bool(negative), *marks).encode(), np.uint8)
        result[rows] = template
        if count >= 0:
            own = Text(digits.filter(from_numpy(rows))).data.reshape(-1, before + after)
            result[np.ix_(rows, template == ord(_DIGIT))] = own[:, before - count :]
    return from_bytes(width * np.arange(len(col) + 1), result.ravel(), pa.string())


def formatted_number(site: CallSite, col: Expression, given: Expression) -> Expression:
    if (layout := number_format("to_char", given, site)) is None:
        return Literal(None, t.STRING)
    return _write.call(site, [col], t.STRING, layout=layout, source=col.data_type)
