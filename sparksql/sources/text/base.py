"""What the sources of text-like files share: they are cut at the ends of lines, and read as blocks."""

from __future__ import annotations

import contextlib
import functools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeAlias, TypeVar

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.core.rdd import SourceRDD
from sparksql.core.remote import portable
from sparksql.core.runtime import Runtime
from sparksql.core.task import TaskContext
from sparksql.errors import PySparkException
from sparksql.settings import files as file_settings
from sparksql.sources.files import FileSource
from sparksql.sources.listing import Located
from sparksql.sources.options import Options
from sparksql.sources.scanning import FileScan, Piece, PieceReader, Request, Share, reading
from sparksql.sources.text.blocks import BLOCK_BYTES, Block, TextLayout
from sparksql.storage.compression import is_compressed
from sparksql.storage.files import Entry, InputFile

T = TypeVar("T")
U = TypeVar("U")

# Batches from the blocks of one piece of a file.
BlockParser: TypeAlias = Callable[[Iterator[Block]], Iterator[pa.RecordBatch]]

SAMPLE_BYTES = 1 << 16
_USUAL_COMPRESSION = 4


def block_bytes(limit: int | None) -> int:
    """Less is read at a time for a query that wants few rows."""
    return BLOCK_BYTES if limit is None else min(BLOCK_BYTES, max(SAMPLE_BYTES, limit * 256))


@contextlib.contextmanager
def opened(entry: Entry) -> Iterator[InputFile]:
    with InputFile(entry.path) as file, file.reading():
        if file.version.size < entry.size:
            raise OSError("it has become shorter since it was listed")
        yield file


class BlockReader(PieceReader):
    """With `is_whole`, each file is one block. With `one_task`, its blocks all go to one parser."""

    def __init__(
        self,
        layout: TextLayout,
        parse: BlockParser | None = None,
        limit: int | None = None,
        is_whole: bool = False,
        one_task: bool = False,
    ) -> None:
        self.layout, self._parse, self._is_whole, self._one_task = layout, parse, is_whole, one_task
        self._block_bytes = block_bytes(limit)

    def is_splittable(self, file: Entry) -> bool:
        return not (self._is_whole or self._one_task) and self.layout.can_split(file.path)

    def blocks(self, piece: Piece, task: TaskContext | None = None) -> Iterator[Block]:
        with opened(piece.file) as file:
            if self._is_whole:
                yield self.layout.whole(file)
                return
            stop = piece.start + piece.length
            for block in self.layout.blocks(
                file, piece.start, None if stop >= piece.file.size else stop, self._block_bytes
            ):
                if task:
                    task.check_killed()
                yield block

    def read(self, piece: Piece, task: TaskContext) -> Iterator[pa.RecordBatch]:
        assert self._parse is not None
        return self._parse(self.blocks(piece, task))


class TextFileSource(FileSource):
    """A format gives `_infer_schema`, with the help of `survey`, and a `_reader` that is usually a `BlockReader`."""

    def __init__(self, paths: Sequence[str], options: Options, schema: t.StructType | None) -> None:
        self.layout = TextLayout.of(options)
        self._line_bytes: float | None = None
        super().__init__(paths, options, schema)

    def survey(self, reader: BlockReader, look: Callable[[Iterator[Block]], T]) -> list[T]:
        """For inference: what `look` finds in the blocks of each piece of each file, in order. It runs as a job."""
        return self.survey_pieces(reader, functools.partial(_look_at_blocks, reader, look))

    def survey_pieces(self, reader: PieceReader, look: Callable[[Piece, TaskContext | None], T]) -> list[T]:
        parts: list[list[T]] = self.survey_tasks(reader, functools.partial(_alone, look), list)
        return [found for part in parts for found in part]

    def survey_tasks(
        self,
        reader: PieceReader,
        read: Callable[[Piece, TaskContext | None], Iterable[U]],
        look: Callable[[Iterator[U]], T],
    ) -> list[T]:
        """What `look` finds in all that `read` gives for the pieces of each task."""
        settings, runtime = self.options.settings, Runtime.shared()
        scan = FileScan(Request(0, t.StructType([]), (), (), None, settings), reader, None, self._ignored(settings))
        selected = self.index.select(lambda folders: folders).files
        most_bytes, cores = max(1, settings[file_settings.MAX_PARTITION_BYTES]), runtime.parallelism if runtime else 1
        tasks = scan.tasks(selected, lambda file: (), most_bytes, cores, Counter())
        read_all = functools.partial(_read_shares, read, scan.ignored)
        if runtime is None:
            return [look(read_all(shares, None)) for shares in tasks]
        rdd = SourceRDD(f"Infer the schema of {self.describe()}", tasks, read_all)
        return runtime.run_job(rdd, portable(functools.partial(_looked_at, look)))

    def _estimated_rows(self, selected: Sequence[Located]) -> float:
        """From the length of the first lines."""
        if self._line_bytes is None and selected:
            self._line_bytes = self._sampled_line_bytes(selected[0].entry.path)
        sizes = [file.entry.size * (_USUAL_COMPRESSION if is_compressed(file.entry.path) else 1) for file in selected]
        return sum(sizes) / self._line_bytes if self._line_bytes else super()._estimated_rows(selected)

    def _sampled_line_bytes(self, path: str) -> float:
        # The scan reports a failure, if it gets that far.
        with contextlib.suppress(PySparkException), reading(path), InputFile(path) as file:
            for block in self.layout.blocks(file, size=SAMPLE_BYTES):
                return len(block.data) / len(block.line_bounds()[0])
        return 0


def _look_at_blocks(
    reader: BlockReader, look: Callable[[Iterator[Block]], T], piece: Piece, task: TaskContext | None
) -> T:
    return look(reader.blocks(piece, task))


def _alone(look: Callable[[Piece, TaskContext | None], T], piece: Piece, task: TaskContext | None) -> list[T]:
    return [look(piece, task)]


def _read_shares(
    read: Callable[[Piece, TaskContext | None], Iterable[U]],
    ignored: Sequence[str],
    shares: Sequence[Share],
    task: TaskContext | None,
) -> Iterator[U]:
    for share in shares:
        with reading(share.piece.file.path, ignored):
            yield from read(share.piece, task)


def _looked_at(look: Callable[[Iterator[U]], T], items: Iterator[U], task: TaskContext) -> T:
    return look(items)
