"""What the first records of a file say: its separator, the names of its columns, and whether a title stands above."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from sparksql.catalyst import types as t
from sparksql.columnar.values import internal_values
from sparksql.errors import error
from sparksql.sources.csv.chunks import Chunk
from sparksql.sources.csv.options import Mode, ReadOptions

# The first records as some options read them, if there are any.
Sampler: TypeAlias = Callable[[ReadOptions], Chunk | None]

_OTHER_SEPARATORS = ";\t|"
_SAMPLED_ROWS = 100


def with_detected_separator(options: ReadOptions, sample: Sampler) -> ReadOptions:
    """Another separator wins over the comma if it gives more columns, and the rows agree with the header."""
    if not options.detects_separator or (first := sample(options)) is None:
        return options
    counts = first.records.counts[:_SAMPLED_ROWS]
    best, columns = options, counts[0] if (counts == counts[0]).all() else 1
    for separator in _OTHER_SEPARATORS:
        other = options.with_separator(separator)
        if separator.encode() not in first.records.data or separator == first.records.syntax.dialect.quote:
            continue
        if (chunk := sample(other)) is None:
            continue
        own = chunk.records.counts[:_SAMPLED_ROWS]
        agreeing = (own == own[0]).mean()
        if own[0] > columns and (agreeing == 1 or (counts[0] == 1 and agreeing >= 0.5)):
            best, columns = other, own[0]
        elif counts[0] == own[0] == 1 and best is options and _is_table_below_title(chunk):
            best = other
    return best


def _is_table_below_title(chunk: Chunk) -> bool:
    """Rather than one column whose values hold the separator."""
    counts = chunk.records.counts[:_SAMPLED_ROWS]
    below = counts[(counts > 1).argmax() :]
    if chunk.origin is None or chunk.origin.path.rpartition("/")[2].startswith("part-"):
        return False
    is_sentence = any(mark in chunk.shown(0) for mark in " =")
    return len(below) > 1 and below[0] > (1 if is_sentence else 2) and bool((below == below[0]).all())


def _cells(chunk: Chunk, row: int) -> list[str | None]:
    return internal_values(chunk.records.record(row), t.STRING)


def check_no_title(chunk: Chunk, options: ReadOptions) -> None:
    """A title has fewer fields than the table below it, or is padded with empty ones."""
    counts = chunk.records.counts[:_SAMPLED_ROWS]
    if options.mode is not Mode.UNSET or len(counts) < 2:
        return
    width, header = Counter(counts[1:].tolist()).most_common(1)[0][0], _cells(chunk, 0)
    is_padded = not any(header[1:]) and (len(header) > 2 or (len(header) == 2 and not header[0]))
    if not is_padded and len(header) >= width:
        return
    for row in np.flatnonzero(counts == width).tolist():
        if any((cells := _cells(chunk, row))[1 if is_padded else len(header) :]) and (is_padded or all(cells)):
            skipped = chunk.origin.line_number(chunk.line_of(row)) - 1 if chunk.origin else row
            advice = f"If the header is line {skipped + 1}, set the option skipRows to {skipped}; otherwise set mode"
            raise chunk.failure(0, f"looks like a title, since it names fewer columns than follow. {advice}")


def column_names(chunk: Chunk, options: ReadOptions) -> list[str]:
    """A name that is missing becomes `_c` and its place, and one that stands twice gets its place too."""
    if not options.has_header:
        return [f"_c{place}" for place in range(chunk.records.counts[0])]
    names = _cells(chunk, 0)
    folded = [name if name is None or options.is_case_sensitive else name.lower() for name in names]
    uses = Counter(folded)
    return [
        f"_c{place}" if not name else f"{name}{place}" if uses[key] > 1 else name
        for place, (name, key) in enumerate(zip(names, folded))
    ]


def check_names(chunk: Chunk, expected: Sequence[str], options: ReadOptions) -> None:
    """Columns are read by position, so another header would put values under the wrong names."""
    found, wanted = column_names(chunk, options), list(expected)
    if not options.is_case_sensitive:
        found, wanted = [name.lower() for name in found], [name.lower() for name in wanted]
    if found != wanted:
        problem = f"is the header {chunk.shown(0)}, where the columns are {', '.join(expected)}"
        if options.enforces_schema is None:
            advice = "Read such files one by one and use unionByName, or set enforceSchema to true to go by position"
            raise chunk.failure(0, f"{problem}. {advice}")
        path = chunk.origin.path if chunk.origin else "the strings"
        raise error("FAILED_READ_FILE.NO_HINT", path=path, cause=f"its first record {problem}")
