"""The string functions whose results depend on the collation. Each rewrites a call of the plain function.

Under UTF8_LCASE a match begins and ends between two characters of the searched string. As only `İ` folds to two
characters, rows without one can be searched in their folded form, where each character keeps its place.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.catalyst.collations.tags import Collate
from sparksql.catalyst.expressions import Call, CaseWhen, Comparison, Expression, Literal
from sparksql.catalyst.function import CallSite
from sparksql.columnar.values import is_true
from sparksql.errors import unsupported
from sparksql.functions.arguments import call_entry
from sparksql.functions.collations.keys import folded, folded_text, key_of
from sparksql.functions.entries import PRIMITIVES, Primitive, primitive
from sparksql.functions.families.strings import search
from sparksql.functions.families.strings.slices import character_counts, characters_at
from sparksql.functions.families.strings.utf8 import repaired, repaired_text
from sparksql.functions.vectors import broadcast, integers, patched, per_row

Rewrite: TypeAlias = Callable[[Call, t.StringType, CallSite], Expression]

_DOTTED_I, _FOLDED_DOTTED_I = "İ", "i\u0307"
# They fold to a letter whose capital is another: final sigma, the signs for ohm, kelvin and angstrom, and so on.
_ODD_FORMS = "\u03c2\u03f4\u1e9e\u2126\u212a\u212b"
_LETTER = r"[^\W\d_\u3040-\u9fff]"
_WORD_PART = r"(?:[^\W\u3040-\u9fff]|[\u0300-\u036f])"
_WORD = re.compile(
    rf"[^\W_\u3040-\u9fff](?:{_WORD_PART}|(?<={_LETTER})[.:'\u2019\xb7](?={_LETTER})|(?<=\d)[.,;'\u2019](?=\d))*"
)


def _spellings(character: str) -> list[str]:
    """The characters that fold as this one does."""
    small = folded_text(character)
    forms = dict.fromkeys((character, small, small.upper(), small.title(), *_ODD_FORMS))
    return [form for form in forms if len(form) == 1 and folded_text(form) == small]


def _one_of(characters: list[str]) -> str:
    return "[" + "".join(f"\\x{ord(c):02x}" if c.isascii() else c for c in characters) + "]"


@functools.lru_cache(maxsize=256)
def _regex_for(needle: str) -> str:
    """Matches what folds as the needle does. RE2, Python and Java read it alike."""
    pieces = folded_text(repaired_text(needle)).split(_FOLDED_DOTTED_I)
    dotted = f"(?:{_DOTTED_I}|[iI]\u0307)"
    return dotted.join("".join(_one_of(_spellings(character)) for character in piece) for piece in pieces)


def _starts(text: str, needle: str) -> list[re.Match[str]]:
    """Every match, overlapping ones too, as group 1."""
    return list(re.finditer(f"(?=({_regex_for(needle)}))", text))


def _run(name: str, *args: object) -> pa.Array:
    kernel = PRIMITIVES[name].kernel
    assert kernel is not None
    return kernel(*args)


def _exact_where_dotted(
    usual: pa.Array, exactly: Callable[..., object], data_type: t.DataType, source: pa.Array, *others: pa.Array
) -> pa.Array:
    return patched(usual, is_true(pc.match_substring(source, _DOTTED_I)), exactly, data_type, source, *others)


def _declare_test(name: str, template: str) -> Primitive:
    def exactly(text: str, needle: str) -> bool:
        return re.search(template.format(_regex_for(needle)), text) is not None

    def kernel(source: pa.Array | pa.Scalar, needle: pa.Array | pa.Scalar) -> pa.Array:
        texts, needles = broadcast(source, needle)
        sought = folded(needles) if isinstance(needle, pa.Array) else folded(needles[:1])[0]
        return _exact_where_dotted(_run(name, folded(texts), sought), exactly, t.BOOLEAN, texts, needles)

    return Primitive(f"lcase_{name}", kernel, takes_scalars=True)


_TESTS = {
    name: _declare_test(name, template)
    for name, template in (("contains", "{}"), ("startswith", r"\A{}"), ("endswith", r"{}\Z"))
}


def _nth_position(text: str, needle: str, start: int, occurrence: int) -> int:
    places = [match.start() + 1 for match in _starts(text, needle)]
    if start < 0:
        places = [place for place in reversed(places) if place <= len(text) + start + 1]
    else:
        places = [place for place in places if place >= start > 0]
    return 1 if not needle else places[occurrence - 1] if occurrence <= len(places) else 0


@primitive("lcase_instr", fails=search.position_of.fails)
def _position(source: pa.Array, needle: pa.Array, start: pa.Array, occurrence: pa.Array) -> pa.Array:
    usual = _run("instr", folded(source), folded(needle), start, occurrence)
    return _exact_where_dotted(usual, _nth_position, t.INT, source, needle, start, occurrence)


def _up_to_delimiter(text: str, delimiter: str, count: int) -> str:
    if not delimiter or not count:
        return ""
    found = _starts(text, delimiter)
    if abs(count) > len(found):
        return text
    return text[: found[count - 1].start()] if count > 0 else text[found[count].end(1) :]


@primitive("lcase_substring_index")
def _substring_index(source: pa.Array, delimiter: pa.Array, count: pa.Array) -> pa.Array:
    lengths = character_counts(_run("substring_index", folded(source), folded(delimiter), count))
    usual = characters_at(source, np.where(integers(count) < 0, -lengths, 1), lengths)
    return _exact_where_dotted(usual, _up_to_delimiter, t.STRING, source, delimiter, count)


@primitive("lcase_replace", uniform=frozenset({1, 2}))
def _replace(source: pa.Array, needle: str, replacement: str) -> pa.Array:
    if not needle:
        return source
    return pc.replace_substring_regex(repaired(source), _regex_for(needle), replacement.replace("\\", "\\\\"))


@primitive("lcase_split_part", uniform=frozenset({1}), gives_null=True, fails=search.split_part.fails)
def _split_part(source: pa.Array, delimiter: str, part: pa.Array) -> pa.Array:
    if not delimiter:
        return _run("split_part", source, delimiter, part)
    # No valid string holds this byte, so it can stand for every spelling of the delimiter.
    marked = pc.replace_substring_regex(repaired(source), _regex_for(delimiter), b"\xff")
    return _run("split_part", marked, b"\xff", part)


@primitive("lcase_translate", uniform=frozenset({1, 2}))
def _translate(source: pa.Array, matching: str, replace: str) -> pa.Array:
    old, new = "", ""
    for character, change in zip(matching, replace.ljust(len(matching), "\0")):
        # Without the odd forms, an ASCII table stays ASCII, which is much faster.
        forms = [c for c in _spellings(character) if c.isascii() or is_true(pc.match_substring(source, c)).any()]
        old, new = old + "".join(forms), new + change * len(forms)
        if character == _DOTTED_I:
            source = pc.replace_substring_regex(source, "[iI]\u0307", _DOTTED_I)
            old, new = old + character, new + change
    return _run("translate", source, old, new)


@primitive("collated_trim", uniform=frozenset({1}))
def _trim(source: pa.Array, characters: str, *, kind: str, text: t.StringType) -> pa.Array:
    if not characters:
        return source
    spelled = [_regex_for(c) if text.ignores_case else _one_of([c]) for c in repaired_text(characters)]
    run, source = f"(?:{'|'.join(sorted(spelled, key=len, reverse=True))})+", repaired(source)
    if kind != "rtrim":
        source = pc.replace_substring_regex(source, f"(?s)^{run}(.*)", r"\1")
    if kind != "ltrim":  # spaces that the collation ignores stay, and do not stop the trimming
        source = pc.replace_substring_regex(source, f"{run}({' *' * text.ignores_trailing_spaces})$", r"\1")
    return source


def _capitalized(text: str) -> str:
    return _WORD.sub(lambda word: word[0].capitalize(), text)


@primitive("lcase_initcap")
def _initcap(source: pa.Array) -> pa.Array:
    has_others = is_true(pc.match_substring_regex(source, "[^0-9A-Za-z ]"))
    return patched(_run("initcap", source), has_others, _capitalized, t.STRING, source)


@primitive("lcase_letters")
def _letters(source: pa.Array) -> pa.Array:
    """Folds each character to one, as `_` in a pattern counts them."""
    return folded(pc.replace_substring(source, _DOTTED_I, "i"))


@primitive("lcase_regex")
def _as_regex(needles: pa.Array) -> pa.Array:
    return per_row(_regex_for, t.STRING, needles)


def _text(value: str) -> Literal:
    return Literal(value, t.STRING)


def _searching(lcase: Primitive, *trimmed: int) -> Rewrite:
    """`trimmed` are the places of the arguments whose trailing spaces may not count."""

    def rewrite(call: Call, text: t.StringType, site: CallSite) -> Expression:
        args = [
            call_entry("rtrim", site, arg) if text.ignores_trailing_spaces and place in trimmed else arg
            for place, arg in enumerate(call.args)
        ]
        return call.replace(function=lcase if text.ignores_case else call.function, args=tuple(args))

    return rewrite


def _finding_first(call: Call, text: t.StringType, site: CallSite) -> Expression:
    general = search.position_of.call(site, [*call.args, search.ONE, search.ONE], t.INT)
    return REWRITES["instr"](general, text, site)


def _trimming(call: Call, text: t.StringType, site: CallSite) -> Expression:
    if call.args[1] == _text(" "):
        return call
    return call.replace(function=_trim, options=(*call.options, ("text", text)))


def _finding_in_set(call: Call, text: t.StringType, site: CallSite) -> Expression:
    item, listed = call.args
    if text.ignores_trailing_spaces:
        listed = call_entry("regexp_replace", site, listed, _text(r" +(,|\z)"), _text("$1"))
    return call.replace(args=tuple(key_of(Collate(arg, text)) for arg in (item, listed)))


def _liking(call: Call, text: t.StringType, site: CallSite) -> Expression:
    escape = str(dict(call.options)["escape"])
    if escape.lower() != escape.upper():
        raise unsupported("a letter as the ESCAPE character of LIKE under UTF8_LCASE", site.origin)
    return call.replace(args=tuple(_letters.call(site, [arg], t.STRING) for arg in call.args))


def _matching(call: Call, text: t.StringType, site: CallSite) -> Expression:
    """An empty pattern stays so, since `split` gives it a meaning of its own."""
    source, pattern, *others = call.args
    if isinstance(pattern, Literal):
        pattern = pattern.replace(value=pattern.value and f"(?ui){pattern.value}")
    else:
        flagged = call_entry("concat", site, _text("(?ui)"), pattern)
        pattern = CaseWhen((Comparison("=", pattern, _text("")),), (pattern,), flagged)
    return call.replace(args=(source, pattern, *others))


def _splitting_into_map(call: Call, text: t.StringType, site: CallSite) -> Expression:
    """Under UTF8_LCASE the delimiters are no regular expressions, and keys repeat whatever their case."""
    source, *delimiters = call.args
    args = (source, *[_as_regex.call(site, [delimiter], t.STRING) for delimiter in delimiters])
    return call.replace(args=args, options=(*call.options, ("data_type", t.MapType(text, text))))


# By the name of the plain primitive.
REWRITES: dict[str, Rewrite] = {
    **{name: _searching(test, 0, 1) for name, test in _TESTS.items()},
    "instr": _searching(_position, 1),
    "first_position": _finding_first,
    "substring_index": _searching(_substring_index, 1),
    "split_part": _searching(_split_part, 1),
    "replace": _searching(_replace),
    "translate": _searching(_translate),
    "initcap": _searching(_initcap),
    "trim": _trimming,
    "find_in_set": _finding_in_set,
    "like": _liking,
    "str_to_map": _splitting_into_map,
    **dict.fromkeys(("rlike", "split", "regexp_replace", "regexp_extract", "regexp_extract_all"), _matching),
    **dict.fromkeys(("regexp_count", "regexp_instr"), _matching),
}
