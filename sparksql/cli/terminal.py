"""Tables, errors and remarks drawn for a person at a terminal. Nothing here reads data as markup."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa
from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from sparksql.catalyst import types as t
from sparksql.cli.control_codes import visible
from sparksql.cli.formats import Result
from sparksql.columnar.values import is_valid
from sparksql.sql.conversion.to_text import column_texts

_FAINT = "bright_black"
_BORDER = 3  # cells that a column takes beside its text
_NARROWEST_TEXT = 16
_EXCERPT = re.compile(r"\n(== SQL .* ==)\n(.*)\n( *)(\^+)(?=\n|\Z)")


class _Column(NamedTuple):
    title: str
    type_name: str
    cells: list[Text]
    is_number: bool
    widest: int
    narrowest: int


def _console(stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def _columns(result: Result, room: int) -> list[_Column]:
    cells: list[list[Text]] = [[] for _ in result.schema]
    for batch in result.batches:
        for found, column, texts in zip(cells, batch.columns, column_texts(batch, result.schema, result.settings)):
            found += _cells(column, texts, room)
    columns = []
    for field, found in zip(result.schema, cells):
        title, kind = visible(field.name[:room], one_line=True), field.dataType
        type_name = kind.typeName() if isinstance(kind, t.NESTED_TYPES) else kind.simpleString()
        values = max((cell.cell_len for cell in found), default=0)
        widest = max(values, cell_len(title), len(type_name))
        # Part of a number or a date would mislead, so only text is cut.
        is_text = isinstance(kind, (*t.BYTES_TYPES, *t.NESTED_TYPES))
        narrowest = min(widest, _NARROWEST_TEXT if is_text else max(values, _NARROWEST_TEXT), room - _BORDER - 5)
        columns.append(_Column(title, type_name, found, isinstance(kind, t.NumericType), widest, max(narrowest, 1)))
    return columns


def _cells(column: pa.Array, texts: Sequence[str], room: int) -> list[Text]:
    kept = 4 * room  # enough to fill the line, even with marks that take no cell
    return [
        Text(visible(text[:kept], one_line=True), "" if is_value else f"italic {_FAINT}")
        for text, is_value in zip(texts, is_valid(column))
    ]


def _that_fit(columns: Sequence[_Column], room: int) -> tuple[Sequence[_Column], Sequence[_Column]]:
    """The first and the last columns. Those between them are left out."""
    if sum(column.narrowest + _BORDER for column in columns) <= room:
        return columns, []
    room -= 1 + _BORDER
    first, last = 0, len(columns)
    while True:
        from_start = first <= len(columns) - last
        room -= columns[first if from_start else last - 1].narrowest + _BORDER
        if room < 0:
            return columns[: max(first, 1)], columns[last:]
        first, last = (first + 1, last) if from_start else (first, last - 1)


def _widths(columns: Sequence[_Column], room: int) -> list[int]:
    """The widest columns give way first."""
    for limit in range(room, 0, -1):
        widths = [max(column.narrowest, min(column.widest, limit)) for column in columns]
        if sum(widths) + _BORDER * len(columns) <= room:
            return widths
    return [column.narrowest for column in columns]


def draw_table(result: Result) -> bool:
    """Whether every column and value was shown whole."""
    console = _console()
    room = console.width - 1
    columns = _columns(result, room)
    first, last = _that_fit(columns, room)
    shown = [*first, *last]
    if len(shown) < len(columns):
        shown.insert(len(first), _Column("…", "", [Text("…", _FAINT)] * len(columns[0].cells), False, 1, 1))
    widths = _widths(shown, room)
    table = Table(box=box.ROUNDED, border_style=_FAINT, header_style="")
    for column, width in zip(shown, widths):
        title = Text.assemble((column.title, "bold"), "\n", (column.type_name, _FAINT))
        table.add_column(title, justify="right" if column.is_number else "left", width=width, no_wrap=True)
    for row in zip(*[column.cells for column in shown]):
        table.add_row(*row)
    console.print(table)
    is_cut = any(cell.cell_len > width for column, width in zip(shown, widths) for cell in column.cells)
    return len(first) + len(last) == len(columns) and not is_cut


def draw_remark(text: str) -> None:
    _console(stderr=True).print(Text(visible(text), _FAINT), soft_wrap=True)


def draw_error(message: str) -> None:
    """Takes an error's text, which is all that a server sends."""
    console, message = _console(stderr=True), visible(message)
    excerpt = _EXCERPT.search(message)
    text = Text(message[: excerpt.start()] if excerpt else message)
    text.highlight_regex(r"\A\[[\w.]+\]", "bold red")
    text.highlight_regex(r"SQLSTATE: \w{5}", _FAINT)
    console.print(text)
    if excerpt is None:
        return
    heading, line, indent, carets = excerpt.groups()
    before, spot, after = line[: len(indent)], line[len(indent) :][: len(carets)], line[len(indent) + len(carets) :]
    # A line that wrapped would part the carets from their spot.
    while cell_len(before) > max(console.width // 2, console.width - cell_len(spot + after), 1):
        before = f"…{before[2:]}"
    console.print(Text(heading, _FAINT))
    console.print(Text.assemble(before, (spot, "bold"), after), no_wrap=True, overflow="ellipsis")
    console.print(
        Text(" " * cell_len(before) + "^" * max(1, cell_len(spot)), "bold red"), no_wrap=True, overflow="crop"
    )
    if rest := message[excerpt.end() :].strip():
        console.print(Text(rest), soft_wrap=True)
