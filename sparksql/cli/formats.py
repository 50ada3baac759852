"""Writes a result to standard output as it arrives, in one of the formats that programs and documents take."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.cli.control_codes import visible
from sparksql.settings import Settings
from sparksql.sql.conversion.to_text import column_texts, table_text

_ROWS_IN_A_GRID = 10_000
_ROWS_AT_A_TIME = 1 << 14
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")


class Result(NamedTuple):
    """The batches have plain columns. `settings` give the time zone."""

    schema: t.StructType
    batches: Iterator[pa.RecordBatch]
    settings: Settings


def _slices(batches: Iterable[pa.RecordBatch], rows: int = _ROWS_AT_A_TIME) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        for start in range(0, batch.num_rows, rows):
            yield batch.slice(start, rows)


def _write_exactly(data: memoryview) -> None:
    """A file or a program gets every byte. A terminal would obey some of them."""
    if sys.stdout.isatty():
        sys.stdout.write(visible(str(data, "utf-8")))
    else:
        sys.stdout.flush()
        sys.stdout.buffer.write(data)


def _write_csv(result: Result) -> None:
    from sparksql.cli.encoding import LineEncoder

    encoder = LineEncoder(result.schema, result.settings)
    _write_exactly(encoder.csv_header())
    for batch in _slices(result.batches):
        _write_exactly(encoder.csv(batch))


def _write_json(result: Result) -> None:
    from sparksql.cli.encoding import LineEncoder

    encoder = LineEncoder(result.schema, result.settings)
    for batch in _slices(result.batches):
        _write_exactly(encoder.json(batch))


def _write_grids(result: Result) -> None:
    """A grid needs its widest value first, so a long result is several grids."""
    held: list[pa.RecordBatch] = []
    rows, is_first = 0, True

    def write(table: pa.Table) -> None:
        sys.stdout.write(visible(table_text(table, result.schema, result.settings)))

    for batch in _slices(result.batches, _ROWS_IN_A_GRID):
        held.append(batch)
        rows += batch.num_rows
        if rows >= _ROWS_IN_A_GRID:
            table = pa.Table.from_batches(held)
            write(table.slice(0, _ROWS_IN_A_GRID))
            held, rows, is_first = table.slice(_ROWS_IN_A_GRID).to_batches(), rows - _ROWS_IN_A_GRID, False
    if rows:
        write(pa.Table.from_batches(held))
    elif is_first:
        write(pa.Table.from_arrays([pa.nulls(0)] * len(result.schema), result.schema.names))


def _rows(result: Result) -> Iterator[tuple[str, ...]]:
    for batch in _slices(result.batches):
        yield from zip(*column_texts(batch, result.schema, result.settings))


def _write_markdown(result: Result) -> None:
    def write(cells: Iterable[str]) -> None:
        escaped = (re.sub(r"\r\n?|\n", "<br>", _MARKUP.sub(r"\\\g<0>", cell)) for cell in cells)
        sys.stdout.write(visible(f"| {' | '.join(escaped)} |\n"))

    write(result.schema.names)
    write("---:" if isinstance(field.dataType, t.NumericType) else "---" for field in result.schema)
    for row in _rows(result):
        write(row)
    sys.stdout.write("\n")  # or the next table would go on from this one


def _write_records(result: Result) -> None:
    names = [visible(name, one_line=True) for name in result.schema.names]
    width = max(map(len, names))
    for number, row in enumerate(_rows(result), 1):
        lines = [f"{name:{width}} | {visible(cell, one_line=True)}\n" for name, cell in zip(names, row)]
        sys.stdout.write(f"-[ row {number} ]".ljust(width + 24, "-") + "\n" + "".join(lines))


WRITERS: dict[str, Callable[[Result], None]] = {
    "table": _write_grids,
    "vertical": _write_records,
    "csv": _write_csv,
    "json": _write_json,
    "markdown": _write_markdown,
}
