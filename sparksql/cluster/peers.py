"""How a task on a cluster writes its map output, and reads blocks wherever they are."""

from __future__ import annotations

import contextlib
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from sparksql.cluster.access import Access
from sparksql.cluster.flight import Download, Missing, Unreachable, Want, download
from sparksql.cluster.pieces import ENCODED, worth_sending
from sparksql.cluster.shelf import Shelf, output_key, output_name
from sparksql.core.remote import OutputTable, Written, host_of
from sparksql.core.shuffle import BroadcastDependency, BucketSize, ShuffleDependency, ShufflePart
from sparksql.core.task import BlockKey, BlockMissing, FetchFailed, TaskContext, WorkerLost
from sparksql.errors import error

_MOST_WAITING_BYTES = 16 << 20


def unreachable_host(failure: BaseException | None) -> str | None:
    """The host that a failed task could not reach."""
    return getattr(failure, "unreachable", None)


def _lost(failure: Any, cause: Exception, place: str, task: TaskContext) -> Exception:
    failure.unreachable = host_of(place) if isinstance(cause, Unreachable) else None
    return task.doom(failure)


class ClusterPeers(NamedTuple):
    """It is pickled for a task in a worker process."""

    place: str
    task_id: int
    inputs: Mapping[int, OutputTable]
    driver: str
    access: Access
    folder: str

    def write_shuffle(
        self, shuffle: ShuffleDependency, pieces: Iterable[tuple[int, Any]], task: TaskContext
    ) -> Written:
        rows, sizes, checksum = Counter[int](), Counter[int](), 0

        def encoded() -> Iterator[tuple[int, Any]]:
            nonlocal checksum
            for bucket, piece in worth_sending(pieces, min(_MOST_WAITING_BYTES, task.memory.limit // 16)):
                data = shuffle.codec.encode(piece)
                checksum = zlib.crc32(data, checksum ^ bucket)
                rows[bucket] += getattr(piece, "num_rows", 0)
                sizes[bucket] += len(data)
                yield bucket, data
            task.check_killed()

        if self.place == host_of(self.place):
            block = task.blocks.new_block(ENCODED)
            for bucket, data in encoded():
                block.add(data, bucket)
            task.blocks.put(output_key(shuffle.id, self.task_id), block)
        else:
            Shelf(self.folder, task.blocks).files.put(output_name(shuffle.id), self.task_id, encoded())
        task.metrics["shuffle_bytes_written"] += sizes.total()
        return Written({bucket: BucketSize(rows[bucket], size) for bucket, size in sizes.items()}, checksum)

    def read_shuffle(self, shuffle: ShuffleDependency, part: ShufflePart, task: TaskContext) -> Iterator[Any]:
        """Each other host is asked once, for all that it holds."""
        shelf, table, host = Shelf(self.folder, task.blocks), self.inputs[shuffle.id], host_of(self.place)
        keeps_copies = isinstance(shuffle, BroadcastDependency)
        outputs: list[tuple[int, str, int, Want, bool]] = []
        remote: dict[str, list[Want]] = defaultdict(list)
        for number in part.map_partitions or range(len(table)):
            if (output := table[number]) is None:
                raise task.doom(FetchFailed(shuffle.id, number))
            place, writer = output
            is_file = place != host_of(place)
            name = ("file", output_name(shuffle.id)) if is_file else ("output", shuffle.id)
            want: Want = (*name, writer, part.buckets.start, part.buckets.stop)
            is_here = host_of(place) == host if is_file else task.blocks.get(output_key(shuffle.id, writer)) is not None
            outputs.append((number, host_of(place), writer, want, is_here))
            if not is_here:
                remote[host_of(place)].append(want)

        with contextlib.ExitStack() as running:
            downloads = {
                holder: running.enter_context(
                    contextlib.closing(Download(holder, wants, self.access, task.check_killed))
                )
                for holder, wants in remote.items()
            }
            for number, holder, writer, want, is_here in outputs:
                try:
                    pieces = shelf.pieces(want) if is_here else downloads[holder].pieces()
                    if keeps_copies and not is_here:
                        copy = task.blocks.new_block(ENCODED)
                        for data in pieces:
                            copy.add(data)
                        pieces = task.blocks.put_first(output_key(shuffle.id, writer), copy).read()
                    for data in pieces:
                        task.check_killed()
                        yield shuffle.codec.decode(data)
                except (Missing, Unreachable) as cause:
                    raise _lost(FetchFailed(shuffle.id, number), cause, holder, task) from None

    def read_cached(self, place: str, key: BlockKey, task: TaskContext) -> Iterator[Any]:
        want = ("cached", place, *key)
        try:
            if host_of(place) == host_of(self.place):
                yield from Shelf(self.folder, task.blocks).pieces(want)
            else:
                yield from download(place, want, self.access, task.check_killed)
        except (Missing, Unreachable) as cause:
            raise _lost(BlockMissing(key), cause, place, task) from None

    def from_driver(self, want: Want, task: TaskContext) -> Iterator[Any]:
        """Raises `Missing` for what the driver has let go."""
        try:
            yield from download(self.driver, want, self.access, task.check_killed)
        except Unreachable as cause:
            reason = f"it could not reach the driver ({cause})"
            failure = error("CLUSTER_WORKER_LOST", raises=WorkerLost, worker=host_of(self.place), cause=reason)
            raise _lost(failure, cause, self.driver, task) from None
