"""Positions in SQL text."""

from __future__ import annotations

import re
from typing import NamedTuple

_KEY_IN_URI = re.compile(r"""(?<=://)[^\s/:@]*+:(?!\d+/)[^\s@]{1,300}+(?=@)|(?<=[?&]sig=)[^\s&'"`]+""")
# A part of a name that marks its value as a secret, whatever the settings say.
SECRET_NAME = r"(?:api|account|access|private|encryption)[._-]?key|credential|passphrase|passwd|\bpwd\b|authorization"
_NAMED_SECRET = re.compile(
    rf"(?:password|secret|token|{SECRET_NAME})[\w.-]{{0,200}}+"
    r"""(?:['"`]?(?:\s*+=\s*+|\s++)(?:'((?:[^'\\]|\\.)*+)|"([^"]*+))|=([^\s&;'"]++))""",
    re.IGNORECASE,
)
_EXCERPT_MARGIN = 80


def _masked(match: re.Match[str]) -> str:
    """With stars for the group that has matched, or for all."""
    start, stop = match.span(match.lastindex or 0)
    return match.string[match.start() : start] + "*" * (stop - start)


class Origin(NamedTuple):
    """The characters `text[start:stop]` of a statement."""

    text: str
    start: int
    stop: int

    @property
    def line(self) -> int:
        """Counted from 1."""
        return self.text.count("\n", 0, self.start) + 1

    @property
    def column(self) -> int:
        """Counted from 0, as Spark's `pos` is."""
        return self.start - self.text.rfind("\n", 0, self.start) - 1

    @property
    def fragment(self) -> str:
        return self.text[self.start : self.stop]

    def excerpt(self) -> str:
        """The line that holds the position, cut to a readable length, with carets below the spot."""
        line_start = self.start - self.column
        line_stop = self.text.find("\n", self.start)
        line_stop = len(self.text) if line_stop < 0 else line_stop
        first = max(line_start, self.start - _EXCERPT_MARGIN)
        last = min(line_stop, self.start + 2 * _EXCERPT_MARGIN)
        carets = " " * (self.start - first) + "^" * max(1, min(self.stop, last) - self.start)
        shown = _NAMED_SECRET.sub(_masked, _KEY_IN_URI.sub(_masked, self.text))[first:last].replace("\t", " ")
        return f"== SQL (line {self.line}, position {self.column + 1}) ==\n{shown}\n{carets}"
