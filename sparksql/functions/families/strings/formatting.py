"""Values as text, in the manner of Java's `Formatter` and `DecimalFormat`."""

from __future__ import annotations

import decimal
import math
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.catalyst.coercion import cast_to
from sparksql.catalyst.expressions import Expression, Literal
from sparksql.catalyst.function import CallSite
from sparksql.columnar.arrays import from_numpy
from sparksql.columnar.values import Mask, from_internal_values, internal_values, repeat, scalar_of
from sparksql.errors import error, unsupported
from sparksql.functions.entries import primitive, rewrite, scalar
from sparksql.functions.families.casts import per_value
from sparksql.functions.families.strings import fixed_point
from sparksql.functions.families.strings.slices import joined
from sparksql.functions.families.strings.text import Text
from sparksql.functions.signature import ANY, NUMERIC, TypeClass, repeated, uniform
from sparksql.functions.vectors import patched, per_row

_SPECIFIER = r"%(?:(\d+)\$)?([-#+ 0,(<]*)(\d+)?(?:\.(\d+))?([a-zA-Z%]?)"
_NUMBER_PATTERN = r"([^#0,.;'%‰¤]*)([#,]*[0,]*)(?:(\.)(0*)(#*))?([^#0,.;'%‰¤E]*)"
_FLAGS_OF = {"s": "-", "b": "-", "c": "-", "d": "-+ 0,(", "x": "-#0", "o": "-#0", "f": "-+ 0,(", "e": "-+ 0("}
_MOST_DECIMALS = 340


class _Specifier(NamedTuple):
    flags: str
    width: int
    precision: int | None
    conversion: str

    def column(self, values: pa.Array, shown: pa.Array, data_type: t.DataType) -> pa.Array:
        """`shown` holds the values cast to strings."""

        def each(rows: pa.Array) -> pa.Array:
            pairs = zip(internal_values(values.take(rows), data_type), internal_values(shown.take(rows), t.STRING))
            return from_internal_values([self._text(*pair, data_type) for pair in pairs], t.STRING)

        texts, rare = self._usual(values, shown, data_type)
        if self.width:
            texts = (pc.ascii_rpad if "-" in self.flags else pc.ascii_lpad)(texts, self.width)
        return per_value.patched(texts, rare, from_numpy(np.arange(len(values))), each)

    def _usual(self, values: pa.Array, shown: pa.Array, data_type: t.DataType) -> tuple[pa.Array, Mask]:
        """The texts before spaces are added, and the rows for which they are not right."""
        if self.conversion == "s" and self.precision is None:
            text = Text(shown := pc.coalesce(shown, scalar_of("null", t.STRING)))
            return shown, text.rows_with(text.data > 0x7F) if self.width else np.zeros(len(shown), np.bool_)
        decimals = 0 if self.conversion == "d" else 6 if self.precision is None else self.precision
        fits = isinstance(data_type, t.IntegralType if self.conversion == "d" else t.FLOATING_TYPES)
        if fits and set(self.conversion + self.flags) <= set("df-0,") and decimals <= fixed_point.MOST_DECIMALS:
            return fixed_point.fixed_point(values, decimals, "," in self.flags, self.width * ("0" in self.flags))
        return pa.nulls(len(shown), pa.string()), np.ones(len(shown), np.bool_)

    def _text(self, value: Any, shown: str | None, data_type: t.DataType) -> str:
        kind = self.conversion.lower()
        if kind == "b":
            text = str(value is not None and value is not False).lower()[: self.precision]
        elif value is None or kind == "s":
            text = ("null" if shown is None else shown)[: self.precision]
        elif kind == "c" and data_type in (t.BYTE, t.SHORT, t.INT) and 0 <= value <= 0x10FFFF:
            text = chr(value)
        elif kind in "dxo" and isinstance(data_type, t.IntegralType):
            text = self._integer(value, data_type.bits)
        elif kind in "fe" and isinstance(data_type, t.FLOATING_TYPES):
            text = self._floating(value)
        else:
            raise error("INVALID_FORMAT_STRING", problem=f"%{self.conversion} cannot show the {data_type.sql} {shown}")
        width = self.width if text.isascii() else self.width - sum(one > "\uffff" for one in text)  # in UTF-16 units
        text = text.ljust(width) if "-" in self.flags else text.rjust(width)
        return text.upper() if self.conversion.isupper() else text

    def _filled(self, before: str, digits: str, after: str = "") -> str:
        return before + digits.rjust(self.width - len(before + after) if "0" in self.flags else 0, "0") + after

    def _signs(self, negative: bool) -> tuple[str, str]:
        if negative:
            return ("(", ")") if "(" in self.flags else ("-", "")
        return "+" if "+" in self.flags else " " if " " in self.flags else "", ""

    def _integer(self, value: int, bits: int) -> str:
        kind = self.conversion.lower()
        if kind != "d":
            prefix = ("0x" if kind == "x" else "0") if "#" in self.flags else ""
            return self._filled(prefix, format(value % (1 << bits), kind))
        before, after = self._signs(value < 0)
        return self._filled(before, format(abs(value), "," if "," in self.flags else ""), after)

    def _floating(self, value: float) -> str:
        before, after = self._signs(math.copysign(1, value) < 0)
        if not math.isfinite(value):
            return "NaN" if math.isnan(value) else f"{before}Infinity{after}"
        kind, precision = self.conversion.lower(), 6 if self.precision is None else self.precision
        # Java rounds the shortest text of the double, half up.
        with decimal.localcontext(rounding=decimal.ROUND_HALF_UP):
            digits = format(decimal.Decimal(repr(abs(value))), f"{',' * (',' in self.flags)}.{precision}{kind}")
        if kind == "e":
            mantissa, exponent = digits.split("e")
            digits = f"{mantissa}e{int(exponent) if value else 0:+03d}"
        return self._filled(before, digits, after)


def _parse_format(template: str, count: int) -> list[str | tuple[int, _Specifier]]:
    """Literal text, and specifiers with the places of their arguments."""
    parts: list[str | tuple[int, _Specifier]] = []
    end, following, place = 0, 0, -1
    for match in re.finditer(_SPECIFIER, template):
        parts.append(template[end : match.start()])
        end, (index, flags, width, precision, conversion) = match.end(), match.groups("")
        kind, again, flags = conversion.lower(), "<" in flags, flags.replace("<", "")
        if match[0] in ("%%", "%n"):
            parts.append("%" if kind == "%" else "\n")
            continue
        if kind in ("g", "a", "h", "t", "%") or (kind in ("f", "e") and "#" in flags):
            raise unsupported(f"the format specifier {match[0]}")
        if (
            conversion not in (*_FLAGS_OF, *"SBCXE")
            or not set(flags) <= set(_FLAGS_OF[kind])
            or any(set(pair) <= set(flags) for pair in ("-0", "+ "))
            or (not width and ("-" in flags or "0" in flags))
            or (precision and kind in "cdxo")
        ):
            raise error("INVALID_FORMAT_STRING", problem=f"{match[0]} is not a valid specifier")
        if not again:
            place, following = (int(index) - 1, following) if index else (following, following + 1)
        if not 0 <= place < count:
            raise error("INVALID_FORMAT_STRING", problem=f"{match[0]} has no argument")
        parts.append((place, _Specifier(flags, int(width or 0), int(precision) if precision else None, conversion)))
    return [*parts, template[end:]]


@primitive(
    "format_string", uniform=frozenset({0}), strict=False, gives_null=lambda call: call.args[0].nullable, fails=True
)
def formatted(template: str | None, *arrays: pa.Array, data_types: tuple[t.DataType, ...], rows: int) -> pa.Array:
    """`arrays` holds the arguments, and then each of them as a string."""
    if template is None:
        return pa.nulls(rows, pa.string())
    pieces = []
    for part in _parse_format(template, len(data_types)):
        if isinstance(part, str):
            pieces.append(repeat(Literal(part, t.STRING), rows))
        else:
            place, specifier = part
            pieces.append(specifier.column(arrays[place], arrays[len(data_types) + place], data_types[place]))
    return joined(*pieces)


@rewrite(
    "format_string printf",
    args={"format": t.STRING, "cols": repeated(ANY, required=False)},
    examples={"format_string('%-3s|%03d|%.1f', 'a', 7, 2.25D)": "a  |007|2.3"},
)
def format_string(site: CallSite, template: Expression, *cols: Expression) -> Expression:
    """Fills the specifiers `%s`, `%d`, `%f`, `%e`, `%x`, `%o`, `%b` and `%c`, with flags, width and precision."""
    if isinstance(template, Literal) and "%0$" in (template.value or ""):
        raise error("INVALID_PARAMETER_VALUE.ZERO_INDEX", at=site.origin)
    data_types = tuple(col.data_type for col in cols)
    for data_type in data_types:
        # Spark shows the internal form of other types, such as a date's number of days.
        if not isinstance(data_type, t.NumericType | t.StringType | t.BooleanType | t.NullType):
            raise unsupported(f"format_string of a value of type {data_type.sql}; cast it to STRING", site.origin)
    args = [template, *cols, *(cast_to(col, t.STRING, site) for col in cols)]
    return formatted.call(site, args, t.STRING, data_types=data_types)


def _number_format(pattern: str) -> Callable[[Any], str]:
    match = re.fullmatch(_NUMBER_PATTERN, pattern)
    if match is None or match[2].endswith(",") or not (match[2] or match[4] or match[5]):
        raise unsupported(f"the number format '{pattern}'")
    prefix, whole_part, point, required, optional, suffix = match.groups("")
    group = len(whole_part.rpartition(",")[2]) if "," in whole_part else 0
    decimals, least_whole = len(required + optional), whole_part.count("0")
    if point and not least_whole and not required:
        least_whole, required = (1, "") if whole_part else (0, "0")

    def text(value: Any) -> str:
        if value != value:
            return "NaN"
        exact = decimal.Decimal(str(value))
        sign = "-" if exact.is_signed() else ""
        if exact.is_infinite():
            return f"{sign}{prefix}∞{suffix}"
        if -int(exact.as_tuple().exponent) > decimals:
            exact = decimal.Decimal(value)  # the double's own value decides a tie
        with decimal.localcontext(rounding=decimal.ROUND_HALF_EVEN):
            whole, _, fraction = f"{exact.copy_abs():.{decimals}f}".partition(".")
        fraction = fraction.rstrip("0").ljust(len(required), "0")
        whole = whole.lstrip("0").rjust(max(least_whole, not fraction), "0")
        if group:
            whole = ",".join(whole[max(end - group, 0) : end] for end in range(len(whole), 0, -group)[::-1])
        return f"{sign}{prefix}{whole}{point if fraction or not decimals else ''}{fraction}{suffix}"

    return text


@scalar(
    "format_number",
    args={
        "col": TypeClass(NUMERIC.name, NUMERIC.accepts, for_null=t.DOUBLE),
        "d": uniform(TypeClass("an INT or a string", lambda found: found in (t.INT, t.STRING), for_null=t.INT)),
    },
    returns=t.STRING,
    examples={"format_number(1234567.891, 2)": "1,234,567.89", "format_number(0.5, '#.00')": ".50"},
    gives_null=True,
    fails=True,
)
def format_number(col: pa.Array, d: int | str) -> pa.Array:
    """A number with commas between thousands and `d` decimals, or in a pattern of `#`, `0`, `,` and `.`."""
    if isinstance(d, str):
        return per_row(_number_format(d or "#,##0"), t.STRING, col)
    if d < 0:
        return pa.nulls(len(col), pa.string())
    if d > _MOST_DECIMALS:
        raise unsupported(f"format_number with more than {_MOST_DECIMALS} decimals")
    each = _number_format(f"#,##0.{'0' * d}".rstrip("."))
    if d > fixed_point.MOST_DECIMALS:
        return per_row(each, t.STRING, col)
    return patched(*fixed_point.fixed_point(col, d, grouped=True), each, t.STRING, col)
