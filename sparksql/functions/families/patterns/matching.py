"""Runs a Java regular expression over a column, with RE2 where it gives Java's answer and else with Python's `re`."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Call, Literal
from sparksql.columnar.values import Mask, repeat
from sparksql.errors import PySparkException, error, unsupported
from sparksql.functions.families.patterns.steps import Machine, machine_of
from sparksql.functions.families.strings.text import Text
from sparksql.functions.families.strings.utf8 import repaired_text
from sparksql.functions.vectors import patched, per_row

_MOST_COMPILED_GROUPS = 16
_ENDS_LINE_BREAK = np.isin(np.arange(256), list(b"\n\r\x85\xa8\xa9"))


class Regex:
    def __init__(self, pattern: str) -> None:
        from sparksql.functions.families.patterns.dialect import Translation

        translation = Translation(repaired_text(pattern))
        self.pattern, self.groups, self.group_numbers = pattern, translation.groups, translation.group_numbers
        self.re2, python, can_be_empty, self.steps = translation.forms
        try:
            self.python = re.compile(python)
        except (re.error, OverflowError) as problem:
            raise unsupported(f"the regular expression '{pattern}' ({getattr(problem, 'msg', problem)})") from None
        try:
            pc.match_substring_regex(repeat(Literal("", t.STRING), 1), self.re2 or "")
        except pa.ArrowInvalid:  # past RE2's limits of size
            self.re2 = None
        self._assertions = set(re.findall(r"\\([AzbB])", self.re2 or ""))
        # Arrow steps past an empty match otherwise than Java, and cuts off what precedes the next search.
        self.can_replace = not can_be_empty
        self.can_scan = self.can_replace and not self._assertions - {"z"}

    @functools.cached_property
    def machine(self) -> Machine | None:
        return None if self.steps is None or self.groups > _MOST_COMPILED_GROUPS else machine_of(self.steps)

    def capturing(self, group: int) -> str:
        """RE2's form with one group, which is named `g`."""
        assert self.re2 is not None
        only = re.sub(r"\(\?P<g(\d+)>", lambda found: "(?P<g>" if int(found[1]) == group else "(?:", self.re2)
        return only if group else f"(?P<g>{only})"

    def check_group(self, group: int) -> None:
        if not 0 <= group <= self.groups:
            raise error("INVALID_PARAMETER_VALUE.REGEX_GROUP_INDEX", groups=self.groups, index=group)

    def matches(self, text: str) -> Iterator[re.Match[str]]:
        """Unlike `finditer`, it does not try again at the place of an empty match."""
        place = 0
        while place <= len(text) and (match := self.python.search(text, place)):
            yield match
            place = match.end() + (match.end() == match.start())

    def apply(
        self,
        source: pa.Array,
        vectorised: Callable[[], pa.Array] | None,
        exactly: Callable[[str], Any],
        data_type: t.DataType,
    ) -> pa.Array:
        if vectorised is None or self.re2 is None:
            return per_row(exactly, data_type, source)
        if not self._assertions - {"A"}:
            return vectorised()
        return patched(vectorised(), self._beyond_re2(Text(source)), exactly, data_type, source)

    def _beyond_re2(self, text: Text) -> Mask:
        """Java's `$` also matches before a last line break, and its words have letters outside ASCII."""
        rows = np.zeros(len(text.offsets) - 1, np.bool_)
        if "z" in self._assertions and len(text.data):
            rows |= _ENDS_LINE_BREAK.take(text.data.take(text.offsets[1:] - 1)) & (np.diff(text.offsets) > 0)
            wide = np.flatnonzero(rows)  # é and other letters end in the same bytes as U+0085, U+2028 and U+2029
            last, before = (text.data.take(text.offsets[wide + 1] - back, mode="clip") for back in (1, 2))
            rows[wide] = (last < 0x80) | (before == np.where(last == 0x85, 0xC2, 0x80))
        if self._assertions & {"b", "B"} and not text.is_ascii:
            rows |= text.rows_with(text.data >= 0x80)
        return rows


regex = functools.lru_cache(maxsize=256)(Regex)


def literal_regex(call: Call, place: int = 1) -> Regex | None:
    """The call's pattern, if it is a valid constant."""
    pattern = call.args[place]
    try:
        return regex(pattern.value or "") if isinstance(pattern, Literal) else None
    except PySparkException:
        return None


def may_be_invalid(call: Call) -> bool:
    return literal_regex(call) is None
