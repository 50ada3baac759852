"""The hints in `/*+ ... */` after SELECT."""

from __future__ import annotations

from sparksql.catalyst.expressions import Expression
from sparksql.catalyst.parser.cursor import Cursor
from sparksql.catalyst.parser.fragments import read_values
from sparksql.catalyst.parser.lexer import END, hint_spans


def read_hints(cursor: Cursor) -> list[tuple[str, tuple[Expression, ...]]]:
    """Those between the token just passed and the next, each with its parameters."""
    start, stop = cursor.tokens[cursor.index - 1].stop, cursor.tokens[cursor.index].start
    hints = []
    for span in hint_spans(cursor.text, start, stop):
        inside = Cursor(cursor.text, cursor.settings, *span)
        inside.nesting = cursor.nesting
        while True:
            name, parameters = inside.name(), tuple[Expression, ...]()
            if inside.accept("("):
                parameters = read_values(inside)
                inside.expect(")")
            hints.append((name, parameters))
            if not inside.accept(",") and inside.key == END:
                break
    return hints
