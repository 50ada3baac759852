"""Reads and writes `.test` files. README.md describes the format."""

from __future__ import annotations

import itertools
import re
from dataclasses import dataclass, field
from pathlib import Path

RESULT_MARK = "----"

_HEADER = re.compile(r"statement|query(?: (?:ordered|rowsort|exact))*|query error \S+")
_GAP = re.compile(r"gap((?: \w+)*): *(\S.*)")


@dataclass
class Case:
    """One block of a file. A block of comments alone has no `sql`, and one that is not recorded yet has no `header`."""

    line: int
    comments: list[str] = field(default_factory=list)
    gap_reason: str = ""
    gap_variants: list[str] = field(default_factory=list)
    header: list[str] = field(default_factory=list)
    sql: str = ""
    result: list[str] = field(default_factory=list)  # the schema, then the rows

    @property
    def is_statement(self) -> bool:
        return self.header == ["statement"]

    @property
    def error(self) -> str | None:
        return self.header[2] if self.header[1:2] == ["error"] else None

    @property
    def is_recorded(self) -> bool:
        return bool(self.is_statement or self.error or self.result)

    def is_gap(self, variant: str) -> bool:
        return bool(self.gap_reason) and (not self.gap_variants or variant in self.gap_variants)

    def text(self) -> str:
        gap = self.gap_reason and f"{' '.join(['gap', *self.gap_variants])}: {self.gap_reason}"
        result = [RESULT_MARK, *self.result] if self.result else []
        return "\n".join(filter(None, [*self.comments, gap, " ".join(self.header), self.sql, *result]))


def read_cases(path: Path) -> list[Case]:
    numbered = enumerate(path.read_text(encoding="utf-8").split("\n"), start=1)
    blocks = [
        list(lines) for filled, lines in itertools.groupby(numbered, lambda pair: bool(pair[1].strip())) if filled
    ]
    return [_parse(path, piece) for block in blocks for piece in _split_at_semicolons(block)]


def write_cases(path: Path, cases: list[Case]) -> None:
    path.write_text("\n\n".join(case.text() for case in cases) + "\n", encoding="utf-8")


def _split_at_semicolons(block: list[tuple[int, str]]) -> list[list[tuple[int, str]]]:
    pieces: list[list[tuple[int, str]]] = [[]]
    for place, (number, text) in enumerate(block):
        if text == RESULT_MARK:
            pieces[-1] += block[place:]
            break
        ends = text.rstrip().endswith(";") and not text.startswith("#")
        pieces[-1].append((number, text.rstrip()[:-1] if ends else text))
        if ends and [line for _, line in block[place + 1 : place + 2]] != [RESULT_MARK]:
            pieces.append([])
    return [piece for piece in pieces if piece]


def _parse(path: Path, block: list[tuple[int, str]]) -> Case:
    lines = [text for _, text in block]
    case = Case(block[0][0])
    while lines and lines[0].startswith("#"):
        case.comments.append(lines.pop(0))
    case.line += len(case.comments)
    if lines and (gap := _GAP.fullmatch(lines[0])):
        case.gap_variants, case.gap_reason = gap[1].split(), gap[2]
        del lines[0]
    if lines and _HEADER.fullmatch(lines[0].strip()):
        case.header = lines.pop(0).split()
    elif lines and re.match(r"(gap|query|statement)\b", lines[0]):
        raise ValueError(f"{path}:{case.line}: '{lines[0]}' is neither a header nor a gap with a reason")
    end = lines.index(RESULT_MARK) if RESULT_MARK in lines else len(lines)
    case.sql, case.result = "\n".join(lines[:end]), lines[end + 1 :]
    if not case.sql and (case.header or case.gap_reason or case.result):
        raise ValueError(f"{path}:{case.line}: this case has no SQL")
    return case
