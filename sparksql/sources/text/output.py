"""Writes lines of text, compressed and encoded as the options say."""

from __future__ import annotations

import codecs
import contextlib
from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.columnar.values import scalar_of
from sparksql.errors import error
from sparksql.sources.options import Options
from sparksql.sources.text.blocks import encoding_of, line_separator_of
from sparksql.storage.compression import SUFFIXES, create_compressed, suffix_of_codec

_BATCH_ROWS = 1 << 14


class LinesOutput(ABC):
    """An `Output` for a format that writes each row as a line."""

    suffix: ClassVar[str]  # such as ".csv"

    def __init__(self, schema: t.StructType, options: Options) -> None:
        self.schema = schema
        self.encoding, self.line_end = encoding_of(options), line_separator_of(options) or "\n"
        codec = options.text("compression") or options.text("codec") or "none"
        if (compression := suffix_of_codec(codec)) is None:
            known = ", ".join(["none", *SUFFIXES])
            raise error("CODEC_NOT_AVAILABLE.WITH_AVAILABLE_CODECS_SUGGESTION", codec=codec, known=known)
        self.compression, self.extension = compression, self.suffix + compression

    @abstractmethod
    def lines(self, rows: pa.RecordBatch) -> pa.Array:
        """From plain columns, a string for each row, without its end. A NULL is left out."""

    def opening(self) -> str:
        """What every file starts with, with its line ends."""
        return ""

    def closing(self) -> str:
        return ""

    def open(self, path: str) -> LinesFile:
        return LinesFile(path, self)


class LinesFile:
    def __init__(self, path: str, output: LinesOutput) -> None:
        self._output, self._sink = output, create_compressed(path, output.compression)
        # As in Java, UTF-16 is big-endian with a mark, and UTF-32 without one.
        encoding = output.encoding + "-be" * (output.encoding in ("utf-16", "utf-32"))
        self._encoder = None if encoding == "utf-8" else codecs.getincrementalencoder(encoding)()
        self._mark = "\ufeff" * (output.encoding == "utf-16")
        self._has_opening = False

    def _write(self, data: bytes | pa.Buffer) -> None:
        if not self._has_opening:
            self._has_opening = True
            self._write((self._mark + self._output.opening()).encode())
        try:
            self._sink.write(data if self._encoder is None else self._encoder.encode(str(data, "utf-8")))
        except UnicodeError as failure:
            value = failure.object[failure.start]  # type: ignore[attr-defined]
            raise OSError(f"{value!r} cannot be written in the encoding {self._output.encoding}") from None

    def write(self, rows: pa.Table) -> None:
        end, nothing = scalar_of(self._output.line_end, t.STRING), scalar_of("", t.STRING)
        for batch in rows.to_batches(_BATCH_ROWS):
            if batch.num_rows:
                lines = pc.binary_join_element_wise(self._output.lines(batch), nothing, end)
                _, offsets, data = lines.buffers()
                self._write(data[: np.frombuffer(offsets, np.int32)[len(lines)]])

    def close(self) -> None:
        self._write(self._output.closing().encode())
        self._sink.close()

    def abandon(self) -> None:
        with contextlib.suppress(OSError, pa.ArrowException):
            self._sink.close()
