"""Translates Java's regular expressions for our own matcher, for RE2, and for Python's `re`, which can do most."""

from __future__ import annotations

import re
from typing import NamedTuple

from sparksql.codegen.match_codes import Action
from sparksql.errors import PySparkException, error, unsupported
from sparksql.functions.families.patterns import charsets, steps
from sparksql.functions.families.patterns.charsets import CharSet, between, complement, union
from sparksql.functions.families.patterns.steps import Step, Steps

_MOST_NESTING = 100
_CONTROLS = dict(zip("tnrfae", "\t\n\r\f\a\x1b"))
_SHORTHANDS = {
    "d": "09",
    "w": charsets.WORD,
    "s": "\t\r  ",
    "v": "\n\r\x85\x85\u2028\u2029",
    "h": "\t\t  \xa0\xa0\u1680\u1680\u180e\u180e\u2000\u200a\u202f\u202f\u205f\u205f\u3000\u3000",
}
_POSIX = {
    "Lower": "az",
    "Upper": "AZ",
    "ASCII": "\0\x7f",
    "Alpha": "AZaz",
    "Digit": "09",
    "Alnum": "09AZaz",
    "Punct": "!/:@[`{~",
    "Graph": "!~",
    "Print": " ~",
    "Blank": "\t\t  ",
    "Cntrl": "\0\x1f\x7f\x7f",
    "XDigit": "09AFaf",
    "Space": "\t\r  ",
}
_ROUNDS = {"?": (0, 1), "*": (0, None), "+": (1, None)}
_BREAK = r"(?:[\r\x85\u2028\u2029]|(?<!\r)\n)"


class Forms(NamedTuple):
    """One expression for each engine. A form is None where its engine lacks a feature."""

    re2: str | None
    python: str
    can_be_empty: bool
    steps: Steps = None

    def within(self, before: str, after: str) -> Forms:
        re2 = None if self.re2 is None else before + self.re2 + after
        return Forms(re2, before + self.python + after, self.can_be_empty, self.steps)


# RE2's forms of these two hold only for text with no line break, and only for ASCII text.
_END_OF_LAST_LINE = Forms(r"\z", rf"(?=(?:\r\n|{_BREAK})?\Z)", True, (Step(Action.LAST_LINE_END),))
_WORD_EDGE = Forms(r"\b", r"\b", True, (Step(Action.WORD_EDGE),))
_ASSERTIONS = {
    "A": Forms(r"\A", r"\A", True, (Step(Action.START),)),
    "z": Forms(r"\z", r"\Z", True, (Step(Action.END),)),
    "Z": _END_OF_LAST_LINE,
    "b": _WORD_EDGE,
    "B": Forms(r"\B", r"(?!\b)", True, (Step(Action.NO_WORD_EDGE),)),
}
_START_OF_LINE = Forms(None, r"(?:\A|(?<=[\n\x85\u2028\u2029])|(?<=\r)(?!\n))(?!\Z)", True)
_END_OF_LINE = Forms(None, rf"(?={_BREAK}|\Z)", True)


def _joined(parts: list[Forms], separator: str, can_be_empty: bool) -> Forms:
    re2 = [part.re2 for part in parts if part.re2 is not None]
    whole = separator.join(re2) if len(re2) == len(parts) else None
    combined = (steps.first_of if separator else steps.in_sequence)(*[part.steps for part in parts])
    return Forms(whole, separator.join(part.python for part in parts), can_be_empty, combined)


def _one_of(members: CharSet) -> Forms:
    re2, python = (charsets.written(members, code) for code in (r"\x{{{:x}}}", r"\U{:08x}"))
    return Forms(re2, python, False, (Step(Action.ONE, members=members),))


class Translation:
    """Reads a pattern. In `forms`, the nth group is named `gn`."""

    def __init__(self, pattern: str) -> None:
        self.pattern = pattern
        self.groups = 0
        self.group_numbers: dict[str, int] = {}
        self._flags: set[str] = set()
        self._place = self._depth = 0
        self._text = re.sub(r"(?s)\\Q(.*?)(?:\\E|\Z)|\\.", self._unquoted, pattern)
        self.forms = self._alternatives()
        if self._place < len(self._text):
            raise self._invalid("a ) closes no group")

    @staticmethod
    def _unquoted(match: re.Match[str]) -> str:
        return match[0] if match[1] is None else "".join(rf"\x{{{ord(one):x}}}" for one in match[1])

    def _invalid(self, problem: str) -> PySparkException:
        return error("INVALID_PARAMETER_VALUE.PATTERN", pattern=self.pattern, problem=problem)

    def _refused(self, construct: str) -> PySparkException:
        return unsupported(f"{construct} in the regular expression '{self.pattern}'")

    def _peek(self, syntax: str) -> re.Match[str] | None:
        return re.compile(syntax, re.DOTALL | re.ASCII).match(self._text, self._place)

    def _take(self, syntax: str) -> re.Match[str] | None:
        if match := self._peek(syntax):
            self._place = match.end()
        return match

    def _next(self, problem: str) -> str:
        if self._place == len(self._text):
            raise self._invalid(problem)
        self._place += 1
        return self._text[self._place - 1]

    def _descend(self) -> None:
        self._depth += 1
        if self._depth > _MOST_NESTING:
            raise self._refused(f"more than {_MOST_NESTING} levels of brackets")

    def _alternatives(self) -> Forms:
        branches = [self._sequence()]
        while self._take(r"\|"):
            branches.append(self._sequence())
        return _joined(branches, "|", any(branch.can_be_empty for branch in branches))

    def _sequence(self) -> Forms:
        parts = []
        while self._peek("[^|)]"):
            if flags := self._take(r"\(\?([a-zA-Z-]*)\)"):
                self._set_flags(flags[1])
            else:
                parts.append(self._repeated(self._atom()))
        return _joined(parts, "", all(part.can_be_empty for part in parts))

    def _repeated(self, atom: Forms) -> Forms:
        count = self._take(r"(?:[?*+]|\{(\d+)(?:,(\d*))?\})([?+]?)")
        if count is None:
            return atom
        if count[2] and int(count[2]) < int(count[1]):
            raise self._invalid(f"the range {count[0]} is backwards")
        re2, python, can_be_empty, body = atom.within("(?:", f"){count[0]}")
        least, most = _ROUNDS.get(count[0][0]) or (int(count[1]), None if count[2] == "" else int(count[2] or count[1]))
        # RE2 differs on what a group captures in a last, empty round.
        differs = count[3] == "+" or (can_be_empty and count[0][0] != "?")
        rounds = None if differs else steps.repeated(body, least, most, greedy=not count[3])
        return Forms(None if differs else re2, python, can_be_empty or not least, rounds)

    def _atom(self) -> Forms:
        if self._take(r"\("):
            return self._group()
        if self._take(r"\."):
            return _one_of(complement(() if "s" in self._flags else between(charsets.LINE_ENDS)))
        if self._take(r"\^"):
            return _START_OF_LINE if "m" in self._flags else _ASSERTIONS["A"]
        if self._take(r"\$"):
            return _END_OF_LINE if "m" in self._flags else _END_OF_LAST_LINE
        if assertion := self._take(r"\\([AzZbB])"):
            return _ASSERTIONS[assertion[1]]
        if self._take(r"\\R"):
            return _joined([Forms(r"\r\n", r"\r\n", False), _one_of(between(_SHORTHANDS["v"]))], "|", False).within(
                "(?:", ")"
            )
        if refused := self._take(r"\\[GXN]|\{\d+,?\d*\}"):
            raise self._refused(refused[0])
        if self._peek(r"\\[1-9k]"):
            return self._reference()
        if stray := self._peek("[?*+{]"):
            raise self._invalid(f"{stray[0]} repeats nothing")
        return _one_of(self._class() if self._take(r"\[") else self._named_set() or self._range(self._character()))

    def _set_flags(self, letters: str) -> None:
        on, _, off = letters.partition("-")
        if not set(on + off) <= set("imsudxU"):
            raise self._invalid(f"(?{letters}) holds an unknown flag")
        if not set(on) <= set("imsu"):
            raise self._refused(f"(?{letters})")
        self._flags = (self._flags | set(on)) - set(off)

    def _group(self) -> Forms:
        self._descend()
        outer_flags, number = self._flags, 0
        if special := self._take(r"\?(?:<?[=!]|>)"):
            opening = f"({special[0]}"
        elif flags := self._take(r"\?([a-zA-Z-]*):"):
            self._set_flags(flags[1])
            opening = "(?:"
        else:
            number = self.groups = self.groups + 1
            opening, name = f"(?P<g{self.groups}>", self._take(r"\?<([a-zA-Z][a-zA-Z0-9]*)>")
            if name and self.group_numbers.setdefault(name[1], self.groups) != self.groups:
                raise self._invalid(f"two groups are named {name[1]}")
        group = self._alternatives().within(opening, ")")
        self._next("a group is not closed")
        self._flags, self._depth = outer_flags, self._depth - 1
        if special:
            return Forms(None, group.python, True)
        return group._replace(steps=steps.captured(group.steps, number)) if number else group

    def _reference(self) -> Forms:
        if named := self._take(r"\\k(?:<(\w+)>)?"):
            if (number := self.group_numbers.get(named[1])) is None:
                raise self._invalid(f"{named[0]} names no group")
        else:
            number = int(self._text[self._place + 1])
            self._place += 2
            while (digit := self._peek(r"\d")) and 10 * number + int(digit[0]) <= self.groups:
                number, self._place = 10 * number + int(digit[0]), digit.end()
        casing = "" if "i" not in self._flags else "i" if "u" in self._flags else "ai"
        return Forms(None, f"(?{casing}:(?P=g{number}))", True)

    def _range(self, first: int, last: int | None = None) -> CharSet:
        members = ((first, (first if last is None else last) + 1),)
        return charsets.in_either_case(members, "u" in self._flags) if "i" in self._flags else members

    def _character(self) -> int:
        if pair := self._take(r"(?i:\\(?-i:u)(d[89ab][\da-f]{2})\\(?-i:u)(d[c-f][\da-f]{2}))"):
            return ord(bytes.fromhex(pair[1] + pair[2]).decode("utf-16-be"))
        if code := self._take(r"\\(?:x([\da-fA-F]{2})|x\{([\da-fA-F]+)\}|u([\da-fA-F]{4}))"):
            if (value := int(code[1] or code[2] or code[3], 16)) >= charsets.END:
                raise self._invalid(f"{code[0]} is not a character")
            return value
        if octal := self._take(r"\\0([0-3][0-7]{2}|[0-7]{1,2})"):
            return int(octal[1], 8)
        if control := self._take(r"\\c(.)"):
            return ord(control[1]) ^ 64
        if not self._take(r"\\"):
            return ord(self._next("a [ is not closed"))
        escaped = self._next("it ends with a backslash")
        if escaped.isascii() and escaped.isalnum() and escaped not in _CONTROLS:
            raise self._invalid(f"\\{escaped} is not an escape")
        return ord(_CONTROLS.get(escaped, escaped))

    def _named_set(self) -> CharSet | None:
        if shorthand := self._take(r"\\([dwsvhDWSVH])"):
            members = between(_SHORTHANDS[shorthand[1].lower()])
            return complement(members) if shorthand[1].isupper() else members
        if not (named := self._take(r"\\([pP])(?:\{([^}]*)\}|(\w))")):
            return None
        name = named[2] or named[3] or ""
        if "i" in self._flags:
            name = "Alpha" if name in ("Lower", "Upper") else name
            if name.removeprefix("Is") in ("Ll", "Lu", "Lt"):
                raise self._refused(f"{named[0]} under (?i)")
        # RE2 leaves unassigned code points out of the category C.
        known = re.fullmatch(r"(?:Is)?([LMNPSZ][a-z]?|C[cfos])|Is([A-Z][a-z]{2,})", name)
        found = between(_POSIX[name]) if name in _POSIX else known and charsets.unicode_property(known[1] or known[2])
        if not found:
            raise self._refused(named[0])
        return complement(found) if named[1] == "P" else found

    def _class(self) -> CharSet:
        self._descend()
        negated = self._take(r"\^")
        members = self._class_members()
        while self._take("&&"):
            if self._peek(r"[]&]"):
                raise self._refused("&& with an empty side")
            members = charsets.intersection(members, self._class_members())
        self._next("a [ is not closed")
        self._depth -= 1
        return complement(members) if negated else members

    def _class_members(self) -> CharSet:
        if self._peek("&&"):
            raise self._refused("&& with an empty side")
        items: list[CharSet] = []
        while not items or not self._peek(r"\]|&&"):
            if self._take(r"\["):
                items.append(self._class())
            elif named := self._named_set():
                items.append(named)
            else:
                first = last = self._character()
                if self._take(r"-(?![][])") and (last := self._character()) < first:
                    raise self._invalid("a range of characters is backwards")
                items.append(self._range(first, last))
        return union(*items)
