"""A range of a text file as blocks of whole lines in UTF-8, whatever the file's compression and encoding."""

from __future__ import annotations

import codecs
import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.columnar.values import Numbers, numbers
from sparksql.errors import PySparkException, error
from sparksql.functions.families.records.bytes import pieces_of
from sparksql.settings import files as file_settings
from sparksql.sources.options import Options
from sparksql.storage.compression import content, is_compressed
from sparksql.storage.files import InputFile
from sparksql.storage.lines import count_line_ends, line_chunks, line_start, overlaps_itself, whole_lines

BLOCK_BYTES = 1 << 23
LONGEST_LINE = 1 << 30
_ONE_BYTE_ENCODINGS = ("ascii", "iso8859", "cp125", "koi8", "mac-")
_LOOKS_WIDE = re.compile(rb"\xff\xfe|\xfe\xff|\0\0\xfe\xff|(?:[^\0]\0){4}|(?:\0[^\0]){4}|(?:[^\0]\0\0\0){2}")


def encoding_of(options: Options) -> str:
    """Python's name for it."""
    given = options.text("encoding") or options.text("charset") or "UTF-8"
    try:
        "".encode(given)  # refuses codecs that are not for text
        return codecs.lookup(given).name.removesuffix("-sig")
    except (LookupError, ValueError):
        known = "UTF-8, UTF-16, ISO-8859-1, windows-1252 and the others that Python does"
        raise error("INVALID_PARAMETER_VALUE.CHARSET", function="encoding", charset=given, known=known) from None


def line_separator_of(options: Options) -> str | None:
    if (text := options.text("lineSep")) == "":
        raise error("INVALID_FILE_OPTION", option="lineSep", value=text, expected="at least one character")
    return text


def one_string(data: bytes) -> pa.Array:
    """An array of one value. The bytes are not copied."""
    return pa.Array.from_buffers(
        pa.string(), 1, [None, pa.py_buffer(np.array([0, len(data)], np.int32)), pa.py_buffer(data)]
    )


class Block(NamedTuple):
    """Whole lines with their ends, as valid UTF-8 with no byte order mark. The last line of a file may lack its end."""

    data: bytes
    path: str
    separator: bytes | None  # None for \n, \r\n or \r
    is_first: bool  # in its file
    lines_before: Callable[[], int]  # slow: it reads the file again, and so is for errors

    def line_bounds(self) -> tuple[Numbers, Numbers]:
        """Where each line starts, and where it stops before its end."""
        data, values = self.data, np.frombuffer(self.data, np.uint8)
        if self.separator is not None and len(self.separator) > 1:
            lengths = numbers(pc.binary_length(pc.split_pattern(one_string(data), self.separator).values))[:-1]
            after = np.cumsum(lengths + len(self.separator))
            stops = after - len(self.separator)
        elif self.separator is not None or b"\r" not in data:
            stops = np.flatnonzero(values == ord(self.separator or b"\n"))
            after = stops + 1
        else:
            marks = np.flatnonzero((values == ord("\n")) | (values == ord("\r")))
            is_pair = (np.diff(marks) == 1) & (values[marks[:-1]] == ord("\r")) & (values[marks[1:]] == ord("\n"))
            stops, after = marks[np.append(True, ~is_pair)], marks[np.append(~is_pair, True)] + 1
        starts = np.append(0, after)
        return (starts[:-1], stops) if starts[-1] == len(data) else (starts, np.append(stops, len(data)))

    def lines(self) -> pa.Array:
        """Without their ends. Empty lines are kept, so that row `n` is line `n` of the block."""
        return pieces_of(self.data, *self.line_bounds())

    def line_number(self, row: int = 0) -> int:
        """In the file, counted from 1."""
        return self.lines_before() + row + 1

    def row_at(self, offset: int) -> int:
        """The line of the block that holds this byte."""
        return count_line_ends(self.data[:offset], self.separator)

    def failure(self, row: int, problem: str) -> PySparkException:
        """`problem` continues "line 7 ...", and should end with what to do. `ignoreCorruptFiles` does not hide it."""
        cause = f"line {self.line_number(row)} {problem}"
        return error("FAILED_READ_FILE.MALFORMED_LINE", path=self.path, cause=cause)


class TextLayout(NamedTuple):
    """How the bytes of a file are lines. Tasks get it pickled."""

    encoding: str = "utf-8"
    separator: bytes | None = None  # in UTF-8
    replaces_bad_bytes: bool = False

    @classmethod
    def of(cls, options: Options) -> TextLayout:
        separator = line_separator_of(options)
        is_lenient = options.settings[file_settings.SPARK_DEFAULTS]
        return cls(encoding_of(options), None if separator is None else separator.encode(), is_lenient)

    def can_split(self, path: str) -> bool:
        """Whether the start of a line can be found without reading all before it."""
        is_simple = self.encoding == "utf-8" or self.encoding.startswith(_ONE_BYTE_ENCODINGS)
        is_findable = self.separator is None or (self.separator.isascii() and not overlaps_itself(self.separator))
        return is_simple and is_findable and not is_compressed(path)

    def blocks(
        self, file: InputFile, start: int = 0, stop: int | None = None, size: int = BLOCK_BYTES
    ) -> Iterator[Block]:
        """The lines that start in a range of the file, in blocks of about `size` bytes. None is empty."""
        if self.can_split(file.path):
            is_last = stop is None or stop >= file.version.size
            start = line_start(file, start, self.separator)
            stop = file.version.size if stop is None or is_last else line_start(file, stop, self.separator)
        else:
            assert start == 0
            stop = None
        for number, data in enumerate(self._lines(file, start, stop, size)):
            before = partial(self._count_lines, file.path, start, stop, size, number)
            block = self._checked(Block(data, file.path, self.separator, start == number == 0, before))
            if block.data:
                yield block

    def whole(self, file: InputFile) -> Block:
        """All of a file as one block, which may be empty."""
        parts, size = [], 0
        for block in self.blocks(file):
            parts.append(block.data)
            if (size := size + len(block.data)) > LONGEST_LINE:
                raise OSError("it is to be read as one value, and holds more than 1 GB")
        return Block(b"".join(parts), file.path, self.separator, True, int)

    def _lines(self, file: InputFile, start: int, stop: int | None, size: int) -> Iterator[bytes]:
        chunks = content(file, size) if stop is None else line_chunks(file, start, stop, size, self.separator)
        chunks = chunks if self.encoding == "utf-8" else _recoded(chunks, self.encoding)
        return whole_lines(chunks, self.separator, LONGEST_LINE)

    def _count_lines(self, path: str, start: int, stop: int | None, size: int, blocks: int) -> int:
        with InputFile(path) as file:
            before = self._lines(file, 0, start, BLOCK_BYTES) if start else ()
            own = itertools.islice(self._lines(file, start, stop, size), blocks)
            return sum(count_line_ends(data, self.separator) for data in itertools.chain(before, own))

    def _checked(self, block: Block) -> Block:
        if block.is_first:
            if self.encoding == "utf-8" and not self.replaces_bad_bytes and _LOOKS_WIDE.match(block.data):
                raise block.failure(0, "is not UTF-8, and looks like UTF-16 or UTF-32. Set the option encoding")
            block = block._replace(data=block.data.removeprefix(codecs.BOM_UTF8))
        if _is_utf8(block.data):
            return block
        if self.replaces_bad_bytes:
            return block._replace(data=block.data.decode(errors="replace").encode())
        advice = "Set the option encoding to that of the file, such as windows-1252"
        raise block.failure(block.row_at(_first_bad_byte(block.data)), f"is not {self.encoding.upper()}. {advice}")


def _is_utf8(data: bytes) -> bool:
    try:
        if not data.isascii():
            one_string(data).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def _first_bad_byte(data: bytes) -> int:
    try:
        data.decode()
    except UnicodeDecodeError as failure:
        return failure.start
    return len(data)


def _mark_bad_bytes(failure: UnicodeError) -> tuple[str, int]:
    assert isinstance(failure, UnicodeDecodeError)
    return "\udcff", failure.end


codecs.register_error("sparksql.mark", _mark_bad_bytes)


def _recoded(chunks: Iterable[bytes], encoding: str) -> Iterator[bytes]:
    """In UTF-8. What is not valid in the encoding becomes a byte that is not valid there either."""
    chunks = filter(None, chunks)
    first = next(chunks, b"")
    if encoding in ("utf-16", "utf-32"):  # as in Java, they are big-endian unless a mark says otherwise
        encoding += "-le" if first.startswith(codecs.BOM_UTF16_LE) else "-be"
    for text in codecs.iterdecode(itertools.chain([first], chunks), encoding, "sparksql.mark"):
        yield text.encode(errors="surrogateescape")
