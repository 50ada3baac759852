"""The records of a piece of a file, although a line break within quotes ends none.

Two tasks agree on the border between their pieces because both find it in the same way, from the nearest quote before
it whose role is certain. The first task, which knows where its own records start, then checks that the border is true.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from sparksql.errors import PySparkException, error
from sparksql.functions.families.csv.syntax import Breaks, Syntax
from sparksql.functions.families.csv.tokens import Records, tokenize, with_content
from sparksql.sources.text.blocks import Block, TextLayout
from sparksql.storage.compression import raw_chunks
from sparksql.storage.files import InputFile
from sparksql.storage.lines import count_line_ends, line_start, whole_lines

LONGEST_RECORD = 128 << 20
_LOOK_BACK_BYTES = (1 << 16, 1 << 22)
_LOOK_AHEAD_BYTES = 1 << 16
_NO_BORDER = "has a quoted value of many lines whose end a second task cannot find. Set multiLine to true"
_TOO_LONG = "opens a quote that is not closed within 128 MB. If no value holds a line break, set multiLine to false"


class Chunk(NamedTuple):
    """Records, and where they come from. Strings come from no file."""

    records: Records
    origin: Block | None  # holds the records' text

    def line_of(self, row: int) -> int:
        """In the origin, counted from 0."""
        start = self.records.bounds()[0][row]
        separator = self.origin.separator if self.origin else None
        return count_line_ends(self.records.syntax.restored(self.records.data[:start]), separator)

    def failure(self, row: int, problem: str) -> PySparkException:
        """`problem` continues "line 7 ..."."""
        if self.origin is not None:
            return self.origin.failure(self.line_of(row), problem)
        return error("FAILED_READ_FILE.MALFORMED_LINE", path="the strings", cause=f"{self.shown(row)} {problem}")

    def shown(self, row: int) -> str:
        return shown(self.records.select(slice(row, row + 1)).texts()[0].as_py())


def shown(text: str) -> str:
    return repr(text if len(text) <= 80 else text[:77] + "...")


def _rest_of_record(syntax: Syntax, head: bytes, following: Iterator[bytes]) -> int:
    """How many of the following bytes belong to the last record of `head`, which is whole lines."""
    if not head or syntax.quote not in syntax.shortened(head) or not (head := tokenize(syntax, head, False)[1]):
        return 0
    known, data = len(syntax.shortened(head)), bytearray(head)
    while True:
        tried = len(data)
        for more in following:
            data += more
            if len(data) >= 2 * tried:
                break
        is_last = len(data) < 2 * tried or len(data) > LONGEST_RECORD
        records = tokenize(syntax, bytes(data), is_last)[0]
        ends = records.bounds()[1] + 1
        if (row := np.searchsorted(ends, known)) < len(ends):
            end = ends[row] + (records.data[ends[row] - 1 : ends[row] + 1] == b"\r\n" and len(syntax.line_ends) > 1)
            return min(len(syntax.restored(records.data[:end])), len(data)) - len(head)


def record_start(file: InputFile, offset: int, syntax: Syntax, layout: TextLayout) -> int:
    """Where the first record starts that does not start before the offset."""
    offset = line_start(file, offset, layout.separator)
    if syntax.breaks is Breaks.NEVER or offset in (0, file.version.size):
        return offset
    for distance in _LOOK_BACK_BYTES:
        start = line_start(file, max(0, offset - distance), layout.separator)
        head = syntax.shortened(file.read_at(start, offset - start))
        if start == 0:
            head = head.removeprefix(b"\xef\xbb\xbf")
            break
        if (landmark := syntax.last_landmark(head)) is not None:
            head = head[landmark:]
            break
    return offset + _rest_of_record(syntax, syntax.restored(head), _lines_from(file, offset, layout))


def _lines_from(file: InputFile, offset: int, layout: TextLayout) -> Iterator[bytes]:
    return whole_lines(raw_chunks(file, offset, file.version.size, _LOOK_AHEAD_BYTES), layout.separator)


def _shifted(before: Callable[[], int], lines: int) -> int:
    return before() + lines


def _part(block: Block, start: int) -> Block:
    lines = count_line_ends(block.data[:start], block.separator)
    return block._replace(data=block.data[start:], lines_before=functools.partial(_shifted, block.lines_before, lines))


def _without_lines(blocks: Iterator[Block], count: int) -> Iterator[Block]:
    for block in blocks:
        starts = block.line_bounds()[0]
        if count < len(starts):
            return itertools.chain([_part(block, int(starts[count]))], blocks)
        count -= len(starts)
    return blocks


def _with_plain_breaks(blocks: Iterator[Block]) -> Iterator[Block]:
    r"""Under multiLine, Spark reads the \r\n within the quotes of a Windows file as \n."""
    is_from_windows = None
    for block in blocks:
        if is_from_windows is None:
            is_from_windows = block.data.partition(b"\n")[0].endswith(b"\r")
        yield block._replace(data=block.data.replace(b"\r\n", b"\n")) if is_from_windows else block


def _before(block: Block, data: bytes) -> int:
    return block.lines_before() - count_line_ends(data, block.separator)


def chunks_of(
    syntax: Syntax, blocks: Iterator[Block], skipped_lines: int = 0, following: Iterator[bytes] | None = None
) -> Iterator[Chunk]:
    """With no empty lines or comments. `following` is the rest of the file, if the blocks do not reach its end."""
    is_multi_line = syntax.breaks is Breaks.ALWAYS
    blocks = _without_lines(blocks, skipped_lines) if skipped_lines else blocks
    blocks = _with_plain_breaks(blocks) if is_multi_line and len(syntax.line_ends) > 1 else blocks

    def chunk(records: Records, origin: Block) -> Chunk:
        return Chunk(with_content(records, is_multi_line, syntax.is_tolerant), origin)

    waiting, tried, block = b"", 0, None
    for block in blocks:
        if waiting:
            block = block._replace(data=waiting + block.data, lines_before=functools.partial(_before, block, waiting))
            if len(waiting := block.data) < min(2 * tried, LONGEST_RECORD):
                continue
        records, waiting = tokenize(syntax, block.data, syntax.breaks is Breaks.NEVER)
        if len(waiting) >= LONGEST_RECORD:  # a field such as "C:\" waits for a further quote that it does not need
            records, waiting = tokenize(syntax, block.data)
            if len(records.unclosed):
                raise Chunk(records, block).failure(int(records.has_unclosed_quote().argmax()), _TOO_LONG)
        tried = len(waiting)
        yield chunk(records, block)
    if block is not None and waiting:
        block = _part(block, len(block.data) - len(waiting))
        if following is not None and _rest_of_record(syntax, waiting, following):
            raise block.failure(0, _NO_BORDER)
        yield chunk(tokenize(syntax, waiting)[0], block)


def piece_chunks(
    file: InputFile, start: int, stop: int, syntax: Syntax, layout: TextLayout, skipped_lines: int, block_bytes: int
) -> Iterator[Chunk]:
    """The records that start in a range of the file."""
    start = record_start(file, start, syntax, layout)
    if stop >= file.version.size:
        return chunks_of(syntax, layout.blocks(file, start, None, block_bytes), skipped_lines)
    if (stop := record_start(file, stop, syntax, layout)) < start:
        raise error("FAILED_READ_FILE.MALFORMED_LINE", path=file.path, cause=f"near byte {stop} it {_NO_BORDER}")
    return chunks_of(
        syntax, layout.blocks(file, start, stop, block_bytes), skipped_lines, _lines_from(file, stop, layout)
    )
