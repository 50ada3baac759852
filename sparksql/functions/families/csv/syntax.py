r"""Where a quoted field ends, and what it holds. It works on bytes, and is exact but slow: see `tokens` for the rest.

Spark knows one way to put a quote inside quotes, by default `\"`. A *tolerant* syntax also knows `""`, and reads each
field in the first of these ways that ends it properly:

1. as Spark writes it: every backslash escapes a quote or a backslash;
2. as RFC 4180 has it: quotes are doubled, and backslashes are data;
3. with both `\"` and `""` for a quote.
"""

from __future__ import annotations

import enum
import re
from typing import NamedTuple

from sparksql.errors import error, unsupported
from sparksql.functions.families.csv.dialect import Dialect
from sparksql.lazy import cached_property

NO_BYTE = b"\xff"  # UTF-8 uses none of the bytes from 0xF8 up


class Breaks(enum.Enum):
    """Whether a quoted field may hold line breaks."""

    NEVER = enum.auto()
    IF_CLOSED = enum.auto()  # only if a quote then ends it properly
    ALWAYS = enum.auto()


class Spans(NamedTuple):
    """The bytes in which separators and line ends are data."""

    edges: list[int]  # by turns where one starts and stops
    unclosed: list[int]  # the opening quotes that nothing closes
    undecided: int | None  # the start of a field whose end needs more data


class Syntax:
    """Each character of the dialect is one byte here. Those that are longer get a stand-in, by `shortened`."""

    def __init__(
        self,
        dialect: Dialect,
        line_end: bytes | None = NO_BYTE,
        breaks: Breaks = Breaks.NEVER,
        is_tolerant: bool = False,
        keeps_double_backslashes: bool = False,
    ) -> None:
        r"""`keeps_double_backslashes` is for a tolerant field with no `\"`, which may or may not be Spark's."""
        self.dialect, self.breaks, self.is_tolerant = dialect, breaks, is_tolerant
        self.keeps_double_backslashes = keeps_double_backslashes
        self.stand_ins: dict[bytes, bytes] = {}
        self.line_ends = b"\n\r" if line_end is None else self._one_byte(line_end)
        self.separator = self._one_byte(dialect.separator.encode())
        self.quote, self.escape, self._second_escape, self.comment = (
            b"\xf8" if character == "\0" else self._one_byte(character.encode())
            for character in (dialect.quote, dialect.escape, dialect.second_escape, dialect.comment)
        )
        self.specials = self.quote + self.escape + self._second_escape  # what may need unescaping
        self.allows_doubled_quotes = is_tolerant or self.escape == self.quote
        self.boundaries = self.separator + self.line_ends
        self.spaces = bytes(byte for byte in range(33) if byte not in self.boundaries)

    def _one_byte(self, text: bytes) -> bytes:
        return text if len(text) == 1 else self.stand_ins.setdefault(text, bytes([0xFE - len(self.stand_ins)]))

    def shortened(self, data: bytes) -> bytes:
        for text, stand_in in self.stand_ins.items():
            data = data.replace(text, stand_in)
        return data

    def restored(self, data: bytes) -> bytes:
        for text, stand_in in self.stand_ins.items():
            data = data.replace(stand_in, text)
        return data

    def spelled(self, pattern: str) -> str:
        """Q is the quote, E the escape and F its own escape, B ends a field, N a line, W is a space, C a comment."""
        meanings = {"Q": self.quote, "E": self.escape, "F": self._second_escape, "C": self.comment}
        meanings |= {"B": self.boundaries, "N": self.line_ends, "W": self.spaces}
        letters = {ord(name): "".join(f"\\x{byte:02x}" for byte in value) for name, value in meanings.items()}
        return pattern.translate(letters)

    def _compiled(self, pattern: str) -> re.Pattern[bytes]:
        return re.compile(self.spelled(pattern).encode())

    def _inside(self, is_one_line: bool) -> str:
        """Spark's reading, up to the first quote that is not escaped."""
        pairs = "QQ" if self.escape == self.quote else "EQ|FE|E|F"
        return f"(?:[^QEF{'N' * is_one_line}]++|{pairs})*+"

    @property
    def _proper_insides(self) -> list[str]:
        stop = "N" * (self.breaks is Breaks.NEVER)
        if not self.is_tolerant:
            return [self._inside(self.breaks is Breaks.NEVER)]
        return [f"(?:[^QE{stop}]++|E[QE])*+", f"(?:[^Q{stop}]++|QQ)*+", f"(?:[^QE{stop}]++|EQ|QQ|E)*+"]

    def _field(self, is_last: bool) -> re.Pattern[bytes]:
        is_one_line, rule = self.breaks is not Breaks.ALWAYS, self.dialect.stray_rule
        cut_off = "" if is_last else r"|\Z"
        ways = [f"{inside}(?:Q[W]*+(?=[B]){cut_off})" for inside in self._proper_insides]
        inside = self._inside(is_one_line)
        if rule == "STOP_AT_CLOSING_QUOTE":
            ways.append(f"{inside}(?:Q(?![W]*+[B]){inside})*+(?:Q[W]*+|())")
        else:
            ways.append(f"{inside}(?:Q[^B]*+|())")
        opening = "(?<![^B])[W]*+Q" if self.dialect.leading else "Q(?<![^B]Q)"
        comment = "|C(?<![^N]C)[^N]*+" * (self.dialect.comment != "\0")
        return self._compiled(f"{opening}(?:{'|'.join(ways)}){comment}")

    @cached_property
    def _fields(self) -> tuple[re.Pattern[bytes], re.Pattern[bytes]]:
        return self._field(is_last=False), self._field(is_last=True)

    def spans(self, data: bytes, is_last: bool) -> Spans:
        """The data starts at the start of a field, and ends with a line end."""
        edges: list[int] = []
        unclosed: list[int] = []
        for match in self._fields[is_last].finditer(data):
            start, stop = match.span()
            if stop == len(data) and not is_last:
                return Spans(edges, unclosed, start)
            if match.lastindex:
                unclosed.append(start)
            edges += (start, min(stop, len(data) - 1))
        return Spans(edges, unclosed, None)

    @cached_property
    def _landmark(self) -> re.Pattern[bytes]:
        return self._compiled(r"(?s).*(?:(?<=[B])(?=Q[^BQW])|(?<=[^BQEW]Q)(?=[B]))")

    def last_landmark(self, data: bytes) -> int | None:
        """The last place that lies outside quotes, whatever came before: at a quote that can only open or close."""
        found = self._landmark.match(data, 0, data.rfind(self.quote) + 2)
        return found.end() if found else None

    @cached_property
    def _readings(self) -> list[re.Pattern[bytes]]:
        return [self._compiled(f"Q({inside})Q[W]*") for inside in self._proper_insides]

    @cached_property
    def _escapes(self) -> list[re.Pattern[bytes]]:
        """For each reading, what is dropped."""
        if self.is_tolerant:
            return [self._compiled(pattern) for pattern in ("E([QE])", "Q(Q)", "[EQ](Q)")]
        return [self._compiled("Q(Q)" if self.escape == self.quote else "(?:E(?=Q)|F(?=E))([QE])")]

    @cached_property
    def _improper(self) -> re.Pattern[bytes]:
        return self._compiled(f"(?s)Q({self._inside(is_one_line=False)})(Q*)(.*)")

    def unquoted(self, field: bytes) -> bytes | None:
        """The value of a field that starts with a quote."""
        for way, (reading, escapes) in enumerate(zip(self._readings, self._escapes)):
            if match := reading.fullmatch(field):
                if self.keeps_double_backslashes and way == 0 and self.quote not in match[1]:
                    return match[1]
                return escapes.sub(rb"\1", match[1])
        match = self._improper.fullmatch(field)
        assert match is not None
        inside, quotes, rest = self._escapes[0].sub(rb"\1", match[1]), match[2], match[3]
        if not quotes:
            is_cut_off = (len(field) - len(field.rstrip(self.escape))) % 2 == 1 and self.escape != self.quote
            return self.quote if field == self.quote else inside[:-1] if is_cut_off else inside
        if not rest.strip(self.spaces):
            return inside + quotes[1:]
        match self.dialect.stray_rule:
            case "STOP_AT_DELIMITER":
                return self.quote + inside + quotes + (rest.rstrip(self.spaces) if self.dialect.trailing else rest)
            case "STOP_AT_CLOSING_QUOTE":
                closed = rest.rstrip(self.spaces)
                return (
                    inside + quotes + self._escapes[0].sub(rb"\1", closed[:-1] if closed.endswith(self.quote) else rest)
                )
            case "SKIP_VALUE":
                return None
            case "RAISE_ERROR":
                record = self.restored(field[:200]).decode(errors="replace")
                raise error("MALFORMED_CSV_RECORD", record=record, problem="a quote that is not escaped")
        raise unsupported("a quote that is not escaped, where unescapedQuoteHandling is BACK_TO_DELIMITER")
