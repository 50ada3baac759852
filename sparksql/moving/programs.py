"""The Python in a code base: its scripts, and the cells of its notebooks."""

from __future__ import annotations

import ast
import json
import os
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

_SUFFIXES = (".py", ".ipynb")
_NOT_THE_USERS = ("node_modules", "site-packages", "__pycache__")
# A magic, a shell command or a call for help, with the assignment that may come before it.
_IPYTHON_LINE = re.compile(r"(\s*(?:[\w., ]+=\s*)?)(?:%(?:time|timeit) +(?!-)(.*)|[%!?].*|[\w.]+\?\??\s*)")
_CELL_MAGICS_OF_PYTHON = ("capture", "prun", "pyspark", "python", "spark", "time", "timeit")


class Piece(NamedTuple):
    """A script, or a notebook's cell, which is counted from 1. `tree` is the reason if it cannot be read."""

    cell: int | None
    tree: ast.AST | str
    line: int = 1


def files_under(path: Path) -> Iterator[Path]:
    """Leaves out hidden folders and installed packages."""
    if not path.is_dir():
        yield path
        return

    def fail(failure: OSError) -> None:
        raise failure

    for folder, folders, names in os.walk(path, onerror=fail):
        inner = (name for name in folders if not name.startswith(".") and name not in _NOT_THE_USERS)
        folders[:] = sorted(name for name in inner if not os.path.exists(Path(folder, name, "pyvenv.cfg")))
        found = (Path(folder, name) for name in sorted(names) if name.endswith(_SUFFIXES) and name[0] != ".")
        yield from filter(Path.is_file, found)


def _parsed(cell: int | None, source: str | bytes) -> Piece:
    try:
        with warnings.catch_warnings(action="ignore"):
            return Piece(cell, ast.parse(source))
    except SyntaxError as failure:
        return Piece(cell, failure.msg, failure.lineno or 1)
    except (ValueError, RecursionError, MemoryError) as failure:
        return Piece(cell, str(failure) or "it is nested too deeply")


def _cell(number: int, source: str) -> Piece:
    """Blanks out the lines of IPython's own syntax, each as the parser stumbles on it."""
    lines = source.split("\n")
    if magic := re.match(r"\s*%%(\w+)|\s*%(md|r|scala|sh|sql)\b", source):
        lines = lines if magic[1] in _CELL_MAGICS_OF_PYTHON else []
    while isinstance((piece := _parsed(number, "\n".join(lines))).tree, str) and piece.line <= len(lines):
        place = piece.line - 1
        if (match := _IPYTHON_LINE.fullmatch(lines[place].rstrip("\r"))) is None:
            break
        is_continued, lines[place] = lines[place].endswith("\\"), match[1] + (match[2] or "None")
        while is_continued and not match[2] and (place := place + 1) < len(lines):
            is_continued, lines[place] = lines[place].endswith("\\"), ""
    return piece


def pieces(path: Path) -> list[Piece]:
    try:
        data = path.read_bytes()
    except OSError as failure:
        return [Piece(None, failure.strerror or str(failure))]
    if path.suffix != ".ipynb":
        return [_parsed(None, data)]
    try:
        cells = enumerate(json.loads(data)["cells"], 1)
        sources = [(number, "".join(cell["source"])) for number, cell in cells if cell["cell_type"] == "code"]
    except (ValueError, LookupError, TypeError, RecursionError):
        return [Piece(None, "it is not a notebook in Jupyter's format 4")]
    return [_cell(number, source) for number, source in sources]
