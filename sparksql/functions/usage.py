"""The built-in functions as SHOW FUNCTIONS and DESCRIBE FUNCTION know them."""

from __future__ import annotations

import inspect

from sparksql.functions.entries import ENTRIES

# The parser or the analyzer takes these, so they have no entry.
_SYNTAX = {
    "case": "CASE [value] WHEN test THEN result ... [ELSE result] END - The result of the first test that holds.",
    "cast": "cast(value AS type) - The value as one of that type.",
    "grouping": "grouping(col) - 1 if the row's grouping set leaves the column out, and otherwise 0.",
    "grouping_id": "grouping_id(col, ...) - The bits that `grouping` gives for the columns, as one number.",
    "range": "range([start,] end[, step[, numSlices]]) - A table of the numbers from `start` up to before `end`.",
    "||": "left || right - The two strings, binary values or arrays, joined.",
}


def built_in_names() -> set[str]:
    return {*ENTRIES, *_SYNTAX}


def usage(name: str) -> str:
    if (entry := ENTRIES.get(name)) is None:
        return _SYNTAX[name]
    return f"{name}({', '.join(entry.signature.names)}) - {inspect.cleandoc(entry.doc or '')}"
