"""The scan of files, whatever their format.

A format's `PieceReader` says how a file is cut into pieces, and how a piece becomes batches of its stored columns. The
rest is here: tasks, the columns that no file stores, limits, metrics and failures.
"""

from __future__ import annotations

import contextlib
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, TypeAlias

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Expression
from sparksql.columnar.arrays import make_batch
from sparksql.core.task import TaskContext
from sparksql.errors import PySparkException
from sparksql.settings import Settings
from sparksql.sources.listing import Located, read_failure
from sparksql.sources.rereads import Rereads
from sparksql.sources.splits import balanced_runs
from sparksql.storage.files import Entry, for_each

Metrics: TypeAlias = Counter[Hashable]

_LEAST_PIECE_BYTES = 4 << 20
_LEAST_TASK_WEIGHT = 1 << 17
_OPENING_WEIGHT = 1 << 15


class Piece(NamedTuple):
    """A range of a file's bytes. It stands for the records that begin in it."""

    file: Entry
    start: int
    length: int
    parts: tuple[int, ...] = ()  # its row groups or stripes, where the format chose them
    note: Any = None  # from `cut` to `read`


class Cut(NamedTuple):
    """A piece with the bytes to read of it and the work that it takes, which is also counted in bytes."""

    piece: Piece
    size: int
    weight: int


class Request(NamedTuple):
    """What one scan wants of each file."""

    scan_id: int
    schema: t.StructType  # the stored columns, in the order in which batches hold them; there may be none
    column_ids: tuple[int, ...]  # by which the filters know them
    filters: tuple[Expression, ...]  # rows that fail one may be left out
    limit: int | None  # no task takes more rows
    settings: Settings  # as they are when the query runs
    row_index: bool = False  # whether batches end in a further column, of each row's place in its file
    is_steady: bool = False  # whether cuts must be the same whichever columns are read
    output_ids: tuple[int | None, ...] = ()  # for each of the scan's columns, the id of the stored one that it is
    rereads: Rereads | None = None
    later_uses: Mapping[int, int] = {}  # of the columns that `rereads` wants, by id


class PieceReader(ABC):
    """A format's part in one scan. Tasks share it, and may get it pickled.

    An `OSError` or an error of Arrow's in either method means that the file is missing or damaged.
    """

    counts_bytes: ClassVar[bool] = False  # whether it counts `files_read` and `bytes_read` itself

    def is_splittable(self, file: Entry) -> bool:
        return False

    def cut(self, file: Entry, piece_bytes: int, metrics: Metrics) -> Iterable[Cut]:
        """Runs while the query is planned. Neighbours with `parts` that go to one task are read as one piece."""
        step = piece_bytes if file.size > piece_bytes and self.is_splittable(file) else max(1, file.size)
        for start in range(0, max(1, file.size), step):
            length = min(step, file.size - start)
            yield Cut(Piece(file, start, length), length, length + _OPENING_WEIGHT)

    @abstractmethod
    def read(self, piece: Piece, task: TaskContext) -> Iterator[pa.RecordBatch]:
        """Batches of the request's columns by position, plain or encoded. `make_batch` also makes one of no columns."""


@contextlib.contextmanager
def reading(path: str, ignored: Sequence[str] = (), on_ignored: Callable[[], None] | None = None) -> Iterator[None]:
    """Turns a failure into a FAILED_READ_FILE error. One of the `ignored` conditions only ends the block."""
    try:
        try:
            yield
        except (MemoryError, PySparkException):
            raise
        except (OSError, pa.ArrowException) as failure:
            raise read_failure(path, failure) from None
    except PySparkException as failure:
        if failure.getCondition() not in ignored:
            raise
        if on_ignored:
            on_ignored()


class Share(NamedTuple):
    """A piece, and the values of its file's partition columns, by level."""

    piece: Piece
    values: tuple[Any, ...]


# One column of a scan, from the share and a batch of its stored columns.
ColumnMaker: TypeAlias = Callable[[Share, pa.RecordBatch], pa.Array]


class FileScan(NamedTuple):
    """What all tasks of one scan share."""

    request: Request
    reader: PieceReader
    makers: Sequence[ColumnMaker] | None  # None if the stored columns are all that is wanted
    ignored: tuple[str, ...]

    def _reading(self, file: Entry, metrics: Metrics) -> contextlib.AbstractContextManager[None]:
        return reading(file.path, self.ignored, lambda: metrics.update([(self.request.scan_id, "files_ignored")]))

    def tasks(
        self,
        files: Sequence[Located],
        values_of: Callable[[Located], tuple[Any, ...]],
        most_bytes: int,
        cores: int,
        metrics: Metrics,
    ) -> list[list[Share]]:
        """Whole rounds of tasks for the cores, of about equal work. Rows keep the order of their files."""
        total = sum([file.entry.size for file in files])
        even_bytes = -(-total // (cores * max(1, -(-total // (most_bytes * cores)))))
        piece_bytes = min(most_bytes, max(_LEAST_PIECE_BYTES, even_bytes))
        entries = {file.entry.path: file.entry for file in files}

        def cut_file(path: str) -> tuple[list[Cut], Metrics]:
            own: list[Cut] = []
            counts: Metrics = Counter()
            with self._reading(entries[path], counts):
                own = list(self.reader.cut(entries[path], piece_bytes, counts))
            return own, counts

        cuts: list[Cut] = []
        shares: list[Share] = []
        for file, (own, counts) in zip(files, for_each(cut_file, [file.entry.path for file in files])):
            values = values_of(file)
            metrics.update(counts)
            cuts += own
            shares += [Share(cut.piece, values) for cut in own]
        weights = [cut.weight for cut in cuts]
        rounds = -(-sum([cut.size for cut in cuts]) // (most_bytes * cores))
        count = rounds * cores if rounds > 1 else min(cores, max(1, sum(weights) // _LEAST_TASK_WEIGHT))
        return list(map(_joined, balanced_runs(shares, weights, max(1, min(count, len(shares))))))

    def read(self, shares: Sequence[Share], task: TaskContext) -> Iterator[pa.RecordBatch]:
        scan_id, remaining = self.request.scan_id, self.request.limit
        for share in shares:
            task.check_killed()
            piece = share.piece
            with self._reading(piece.file, task.metrics):
                if not self.reader.counts_bytes:
                    task.metrics[scan_id, "files_read"] += piece.start == 0
                    task.metrics[scan_id, "bytes_read"] += piece.length
                for batch in self.reader.read(piece, task):
                    task.check_killed()
                    if not (rows := batch.num_rows):
                        continue
                    task.metrics[scan_id, "rows_read"] += rows
                    makers = self.makers
                    yield make_batch(batch.columns if makers is None else [make(share, batch) for make in makers], rows)
                    if remaining is not None and (remaining := remaining - rows) <= 0:
                        return


def _joined(run: Sequence[Share]) -> list[Share]:
    shares: list[Share] = []
    for share in run:
        piece, last = share.piece, shares[-1].piece if shares else None
        # A path that was given twice is read twice, and its parts then begin again.
        if last and last.parts and piece.parts and last.file is piece.file and last.parts[-1] < piece.parts[0]:
            length = piece.start + piece.length - last.start
            shares[-1] = share._replace(piece=last._replace(length=length, parts=last.parts + piece.parts))
        else:
            shares.append(share)
    return shares
