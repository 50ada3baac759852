"""Records as a folder of files. The folder appears whole or not at all."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, nullcontext
from functools import partial
from typing import Any, TypeAlias

from sparksql.core.pickling import dumps
from sparksql.core.task import TaskContext
from sparksql.errors import error, unsupported
from sparksql.rdd.base import Lineage
from sparksql.rdd.batches import in_batches
from sparksql.rdd.reading import PICKLE_FILE_MARK
from sparksql.rdd.steps import Step
from sparksql.storage import files
from sparksql.storage.commit import Placement, StagedFile, Staging, stage_file
from sparksql.storage.compression import SUFFIXES, create_compressed, suffix_of_codec
from sparksql.storage.configuration import Courier
from sparksql.storage.paths import is_remote, resolve

Encoder: TypeAlias = Callable[[Iterator[Any]], Iterable[bytes]]


def suffix_for(codec: str | None) -> str:
    """Takes the name of a Hadoop codec's class, or a short name such as gzip."""
    if (suffix := suffix_of_codec(codec or "none")) is None:
        raise unsupported(f"the compression '{codec}' for an RDD; use {', '.join(SUFFIXES)}")
    return suffix


def text_lines(records: Iterator[Any]) -> Iterator[bytes]:
    for batch, _ in in_batches(records):
        yield b"\n".join([record if isinstance(record, bytes) else str(record).encode() for record in batch]) + b"\n"


def pickles(records: Iterator[Any]) -> Iterator[bytes]:
    yield PICKLE_FILE_MARK
    yield from (dumps(batch.records) for batch in in_batches(records))
    yield dumps(None)


def save(rdd: Lineage[Any], path: str, suffix: str, encode: Encoder) -> None:
    target = resolve(path)
    try:
        staging = Staging(target, Placement.CREATE)
        workers = rdd.ctx._runtime.workers
        with nullcontext() if is_remote(target) else workers.removed_if_killed(staging.folder), staging:
            step = Step(partial(_write_partition, Courier(), staging.folder, suffix, encode))
            staging.commit(rdd._gather(rdd._followed_by("save", step)))
    except FileExistsError:
        raise error("OUTPUT_FOLDER_EXISTS", path=target) from None
    except OSError as failure:
        raise error("TASK_WRITE_FAILED", path=target, cause=files.reason(failure)) from None


def _write_partition(
    courier: object,
    folder: str,
    suffix: str,
    encode: Encoder,
    records: Iterator[Any],
    partition: int,
    task: TaskContext,
) -> list[StagedFile]:
    staged, chunks = stage_file(folder, f"part-{partition:05}{suffix}"), encode(records)
    with closing(create_compressed(staged.path, suffix)) as stream:
        for chunk in chunks:
            stream.write(chunk)
    return [staged]
