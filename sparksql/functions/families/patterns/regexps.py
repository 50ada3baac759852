"""Functions that search with a regular expression in Java's dialect."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Call, CaseWhen, Comparison, Expression, Literal, int_literal
from sparksql.catalyst.function import CallSite
from sparksql.columnar.arrays import from_numpy
from sparksql.columnar.values import is_valid, scalar_of
from sparksql.errors import error
from sparksql.functions.arguments import Args, constant
from sparksql.functions.entries import primitive, rewrite, scalar
from sparksql.functions.families.casts import per_value
from sparksql.functions.families.collections.lists import Lists, counting
from sparksql.functions.families.patterns import pieces, screening
from sparksql.functions.families.patterns.matching import Regex, literal_regex, may_be_invalid, regex
from sparksql.functions.families.strings.slices import TO_THE_END, character_counts, characters_at, joined
from sparksql.functions.families.strings.text import Text, from_bytes
from sparksql.functions.families.strings.utf8 import repaired, repaired_text
from sparksql.functions.signature import optional, uniform
from sparksql.functions.vectors import are_constant, broadcast, offsets_of, per_row

SEARCH_ARGS: Args = {"str": t.STRING, "regexp": uniform(t.STRING)}
_ONE_CLASS = re.compile(r"(?:\[(?:[^\[\]\\]|\\[dDsSwWtnr\W])+\]|\\[dDsSwW])")
GROUP = optional(uniform(t.INT), int_literal(1))


@primitive("rlike", uniform=frozenset({1}), fails=may_be_invalid)
def has_match(source: pa.Array, pattern: str) -> pa.Array:
    found = regex(pattern)

    def by_library(rest: pa.Array) -> pa.Array:
        vectorised = functools.partial(pc.match_substring_regex, rest, found.re2)
        return found.apply(rest, vectorised, lambda text: found.python.search(text) is not None, t.BOOLEAN)

    return screening.with_match(repaired(source), pattern, by_library)


@rewrite("regexp_like", args=SEARCH_ARGS, display="REGEXP_LIKE", examples={"regexp_like('a1', '^[a-z]+$')": False})
@rewrite("regexp", args=SEARCH_ARGS, display="REGEXP", examples={"regexp('A1', '(?i)a')": True})
@rewrite("rlike", args=SEARCH_ARGS, display="RLIKE", examples={"rlike('a1', '[0-9]')": True})
def rlike(site: CallSite, source: Expression, pattern: Expression) -> Expression:
    """Whether some part of the string matches the regular expression."""
    return has_match.call(site, [source, pattern], t.BOOLEAN)


def _group_may_be_missing(call: Call) -> bool:
    found, group = literal_regex(call), call.args[2]
    return not (found and isinstance(group, Literal) and 0 <= (group.value or 0) <= found.groups)


def _captured(found: Regex, match: re.Match[str] | None, group: int) -> str:
    if match is None:
        return ""
    found.check_group(group)
    return match[group] or ""


@scalar(
    "regexp_extract",
    args={"str": t.STRING, "pattern": uniform(t.STRING), "idx": GROUP},
    returns=t.STRING,
    examples={"regexp_extract('size 12x30', '([0-9]+)x([0-9]+)', 2)": "30"},
    fails=_group_may_be_missing,
)
def regexp_extract(source: pa.Array, pattern: str, group: int) -> pa.Array:
    """What a group captures in the first match, or an empty string. Group 0 is the whole match."""
    return _by_group(source, pattern, group, pieces.first_capture, _extract_first, every=False)


def _by_group(
    source: pa.Array, pattern: str, group: int, build: Callable[..., Any], otherwise: Callable[..., Any], every: bool
) -> pa.Array:
    source, found = repaired(source), regex(pattern)
    if not 0 <= group <= found.groups:
        return otherwise(found, group, source)
    rest = functools.partial(otherwise, found, group)
    return pieces.from_matches(source, found, functools.partial(build, group), rest, every)


def _extract_first(found: Regex, group: int, source: pa.Array) -> pa.Array:
    def vectorised() -> pa.Array:
        return pc.coalesce(pc.extract_regex(source, found.capturing(group)).flatten()[0], scalar_of("", t.STRING))

    return found.apply(
        source,
        vectorised if 0 <= group <= found.groups else None,
        lambda text: _captured(found, found.python.search(text), group),
        t.STRING,
    )


@scalar(
    "regexp_extract_all",
    args={**SEARCH_ARGS, "idx": GROUP},
    returns=t.ArrayType(t.STRING),
    examples={"regexp_extract_all('a1 b22', '[a-z]([0-9]+)')": ["1", "22"]},
    fails=_group_may_be_missing,
)
def regexp_extract_all(source: pa.Array, pattern: str, group: int) -> pa.Array:
    """What a group captures in each match."""
    return _by_group(source, pattern, group, pieces.all_captures, _extract_all, every=True)


def _extract_all(found: Regex, group: int, source: pa.Array) -> pa.Array:
    def between_marks() -> pa.Array:
        marked = pc.replace_substring_regex(source, found.re2, f"\0\\{group}\0")
        parts = Lists.of(pc.split_pattern(marked, "\0"))
        return parts.filtered(counting(parts.lengths) % 2 == 1).array(is_valid(source))

    def exactly(text: str) -> list[str]:
        return [_captured(found, match, group) for match in found.matches(text)]

    can_mark = found.can_replace and 0 <= group <= found.groups < 10 and Text(source).data.all()
    return found.apply(source, between_marks if can_mark else None, exactly, t.ArrayType(t.STRING))


@rewrite("regexp_substr", args=SEARCH_ARGS, examples={"regexp_substr('a12b', '[0-9]+')": "12"})
def regexp_substr(site: CallSite, source: Expression, pattern: Expression) -> Expression:
    """The first match, or NULL if there is none or it is empty."""
    match = regexp_extract.call(site, [source, pattern, int_literal(0)], t.STRING)
    return CaseWhen((Comparison("=", match, Literal("", t.STRING)),), (Literal(None, t.STRING),), match)


@scalar(
    "regexp_count",
    args=SEARCH_ARGS,
    returns=t.INT,
    examples={"regexp_count('a1 b22', '[0-9]+')": 2},
    fails=may_be_invalid,
)
def regexp_count(source: pa.Array, pattern: str) -> pa.Array:
    """The number of matches."""
    found = regex(pattern)

    def by_library(rest: pa.Array) -> pa.Array:
        vectorised = functools.partial(pc.count_substring_regex, rest, found.re2) if found.can_scan else None
        return found.apply(rest, vectorised, lambda text: sum(1 for _ in found.matches(text)), t.INT)

    return pieces.from_matches(repaired(source), found, pieces.match_counts, by_library)


@scalar(
    "regexp_instr",
    args={**SEARCH_ARGS, "idx": optional(t.INT, int_literal(0))},
    returns=t.INT,
    examples={"regexp_instr('ab12', '[0-9]')": 3},
    fails=may_be_invalid,
)
def regexp_instr(source: pa.Array, pattern: str, group: pa.Array) -> pa.Array:
    """The position from 1 of the first match, or 0. As in Spark, `idx` changes nothing."""
    source, found = repaired(source), regex(pattern)

    def by_row(rest: pa.Array) -> pa.Array:
        return per_row(lambda text: match.start() + 1 if (match := found.python.search(text)) else 0, t.INT, rest)

    if not found.can_replace:
        return by_row(source)
    return pieces.from_matches(source, found, pieces.first_positions, by_row, every=False)


@functools.lru_cache(maxsize=256)
def _template(found: Regex, replacement: str) -> tuple[str | int, ...] | None:
    """Text and the numbers of groups, or None if the replacement is malformed."""
    parts: list[str | int] = []
    for part in re.finditer(r"(?s)\\(.)|\$\{(\w+)\}|\$([0-9]+)|([^\\$]+)|.", repaired_text(replacement)):
        escaped, name, digits, text = part.groups()
        if escaped or text:
            parts.append(escaped or text)
        elif name in found.group_numbers:
            parts.append(found.group_numbers[name])
        elif digits and int(digits[0]) <= found.groups:
            # Further digits belong to the number only while such a group exists.
            count = 1
            while count < len(digits) and int(digits[: count + 1]) <= found.groups:
                count += 1
            parts += int(digits[:count]), digits[count:]
        else:
            return None
    return tuple(parts)


def _replace_in(found: Regex, replacement: str, text: str) -> str:
    template, parts, end = _template(found, replacement), [], 0
    for match in found.matches(text):
        if template is None:
            raise error("INVALID_REGEXP_REPLACE", pattern=found.pattern, replacement=replacement)
        parts.append(text[end : match.start()])
        parts += [part if isinstance(part, str) else match[part] or "" for part in template]
        end = match.end()
    return "".join(parts) + text[end:]


def _replace_characters(source: pa.Array, found: Regex, replacement: str) -> pa.Array:
    """In ASCII text, for a pattern that is one class of characters, and a replacement of at most one."""
    text = Text(source)
    matched = np.array([code < 0x80 and bool(found.python.match(chr(code))) for code in range(256)]).take(text.data)
    if replacement:
        return from_bytes(text.offsets, np.where(matched, np.uint8(ord(replacement)), text.data), source.type)
    return from_bytes(offsets_of(~matched)[text.offsets], text.data.compress(~matched), source.type)


def _replace_all(source: Any, found: Regex, replacement: Any) -> pa.Array:
    if not are_constant(replacement):
        return per_row(functools.partial(_replace_in, found), t.STRING, replacement, source)
    text = replacement.as_buffer().to_pybytes().decode(errors="surrogateescape")
    if _ONE_CLASS.fullmatch(found.pattern) and len(text) <= 1 and text.isascii() and text not in ("$", "\\"):
        whole = Text(source)
        usual, wide = _replace_characters(source, found, text), whole.rows_with(whole.data >= 0x80)
        return per_value.patched(usual, wide, source, lambda rest: _replace_by(rest, found, text))
    return _replace_by(source, found, text)


def _replace_by(source: pa.Array, found: Regex, text: str) -> pa.Array:
    otherwise = functools.partial(_replace_with_library, found, text)
    if (template := _template(found, text)) is None or len(template) > pieces.MOST_TEMPLATE_PARTS:
        return otherwise(source)
    return pieces.from_matches(source, found, functools.partial(pieces.with_replacements, template), otherwise)


def _replace_with_library(found: Regex, text: str, source: pa.Array) -> pa.Array:
    template, vectorised = _template(found, text), None
    if found.can_replace and template is not None and found.groups < 10:
        spelled = "".join(part.replace("\\", r"\\") if isinstance(part, str) else rf"\{part}" for part in template)
        vectorised = functools.partial(pc.replace_substring_regex, source, found.re2, spelled)
    return found.apply(source, vectorised, functools.partial(_replace_in, found, text), t.STRING)


def _replacement_may_be_invalid(call: Call) -> bool:
    found, replacement = literal_regex(call), call.args[2]
    return not (found and isinstance(replacement, Literal) and _template(found, replacement.value or "") is not None)


@primitive("regexp_replace", uniform=frozenset({1}), takes_scalars=True, fails=_replacement_may_be_invalid)
def replaced(source: Any, pattern: str, replacement: Any, *, position: int) -> pa.Array:
    source = repaired(broadcast(source, replacement)[0])
    if position == 1:
        return _replace_all(source, regex(pattern), replacement)
    rest = _replace_all(characters_at(source, position, TO_THE_END.value), regex(pattern), replacement)
    reached = from_numpy(character_counts(source) >= position)
    return pc.if_else(reached, joined(characters_at(source, 1, position - 1), rest), source)


@rewrite(
    "regexp_replace",
    args={
        "string": t.STRING,
        "pattern": t.STRING,
        "replacement": t.STRING,
        "position": optional(t.INT, int_literal(1)),
    },
    examples={"regexp_replace('12x30', '([0-9]+)x([0-9]+)', '$2 by $1')": "30 by 12"},
)
def regexp_replace(
    site: CallSite, source: Expression, pattern: Expression, replacement: Expression, position: Expression
) -> Expression:
    """Replaces every match from `position` on. In the replacement, `$1` stands for the first group."""
    if (start := constant("regexp_replace", "position", position, site)) is None:
        return Literal(None, t.STRING)
    if start < 1:
        raise error(
            "DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE", at=site.origin, name="position", range="1 or more", value=start
        )
    return replaced.call(site, [source, pattern, replacement], t.STRING, position=start)
