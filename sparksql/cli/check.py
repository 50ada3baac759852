"""`sparksql check`, which lists what a code base uses of PySpark and we lack."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sparksql.cli.control_codes import visible
from sparksql.errors import error

_HAS_GAPS, _INCOMPLETE = 1, 2


def add_command(commands: Any) -> None:
    check = commands.add_parser(
        "check",
        help="list the PySpark calls that sparksql lacks",
        description="Lists the PySpark imports and calls that sparksql lacks, without running the code. "
        "The exit status is 1 if there are any, and else 2 if a file could not be read.",
    )
    check.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="a script, a notebook or a folder")
    check.set_defaults(run=_run)


def _lines(path: Path) -> Iterator[tuple[str, int]]:
    """What to say about a file, each with the exit status that it calls for."""
    from sparksql.moving.programs import pieces
    from sparksql.moving.scan import Scanner

    scanner = Scanner()
    for cell, tree, line in pieces(path):
        place = f"{path}:cell {cell}" if cell else path
        if isinstance(tree, str):
            yield f"{place}:{line}: not checked: {tree}", _INCOMPLETE
            continue
        try:
            yield from ((f"{place}:{line}: {gap.name} {gap.problem}", _HAS_GAPS) for line, gap in scanner.scan(tree))
        except RecursionError:
            yield f"{place}:{line}: not checked: it is nested too deeply", _INCOMPLETE


def _run(arguments: argparse.Namespace) -> None:
    from sparksql.moving.programs import files_under

    for path in arguments.paths:
        if not path.exists():
            raise error("PATH_NOT_FOUND", path=path)
    files = list(dict.fromkeys(file for path in arguments.paths for file in files_under(path)))
    statuses = []
    for file in files:
        for text, status in _lines(file):
            print(visible(text))
            statuses.append(status)
    unread = f", not checked: {statuses.count(_INCOMPLETE)}" if _INCOMPLETE in statuses else ""
    print(f"Files: {len(files)}, uses of what sparksql lacks: {statuses.count(_HAS_GAPS)}{unread}", file=sys.stderr)
    if statuses:
        sys.stdout.flush()
        raise SystemExit(min(statuses))
