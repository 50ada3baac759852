"""A stage as bytes for a host. It holds no machine code, since each host compiles for its own CPU."""

from __future__ import annotations

import io
import pickle
from collections.abc import Callable
from typing import Any, NamedTuple

import pyarrow as pa

from sparksql.catalyst.expressions import new_id
from sparksql.cluster.kept import DriverSource
from sparksql.cluster.shelf import Shelf
from sparksql.core.blocks import Block
from sparksql.core.codecs import reduce_batch
from sparksql.core.jobs import Task
from sparksql.core.rdd import SourceRDD
from sparksql.core.remote import Gauge
from sparksql.core.shipping import StagePickler
from sparksql.errors import error
from sparksql.functions.families.environment import LOGGED_IN_USER
from sparksql.storage import access, configuration

_MOST_CARRIED_BYTES = 64 << 10


class Circumstances(NamedTuple):
    """What a task on the driver's threads would find around it."""

    folders: tuple[str, ...] | None
    user: str | None
    stores: configuration.Snapshot
    last_column_id: int

    @staticmethod
    def here() -> Circumstances:
        return Circumstances(access.allowed_folders(), LOGGED_IN_USER.get(), configuration.snapshot(), new_id())

    def around(self, work: Callable[[], Any]) -> Any:
        """Call it in a context of its own."""
        while new_id() < self.last_column_id:  # operators that spill make columns, which must not be taken for others
            pass
        LOGGED_IN_USER.set(self.user)
        configuration.CARRIED.set(self.stores)
        with access.confined_to(self.folders):
            return work()


class _Pickler(StagePickler):
    shelf: Shelf
    gauges: list[Gauge]

    def reducer_override(self, value: Any) -> Any:
        if type(value) is pa.RecordBatch:
            return reduce_batch(value)
        if isinstance(value, Gauge):
            self.gauges.append(value)
        elif isinstance(value, SourceRDD) and value.id in self.included and _holds_rows(value):
            self.shelf.sources[value.id] = value
            return DriverSource, (value.id, value.num_partitions)
        return super().reducer_override(value)


def _holds_rows(source: SourceRDD[Any]) -> bool:
    items = [item for split in source.splits for item in (split if type(split) is list else [split])]
    carried = sum(item.nbytes for item in items if type(item) is pa.RecordBatch)
    return carried > _MOST_CARRIED_BYTES or Block in map(type, items)


def pickle_for_hosts(task: Task, shelf: Shelf) -> tuple[bytes, list[Gauge]]:
    """For the threads of hosts. The gauges are those whose copies `unpickle_stage` gives, in the same order."""
    file = io.BytesIO()
    pickler = _Pickler(file, pickle.HIGHEST_PROTOCOL)
    pickler.shelf, pickler.gauges = shelf, []
    try:
        pickler.dump_stage(task)
    except (pickle.PicklingError, TypeError, ValueError) as failure:
        raise error("CANNOT_PICKLE", what=f"the stage that ends in {task.stage.rdd.name!r}", cause=failure) from None
    pickler.dump((pickler.gauges, task.job.variables.copy().run(Circumstances.here)))
    return file.getvalue(), pickler.gauges


def unpickle_stage(data: bytes) -> tuple[Any, list[Gauge], Circumstances]:
    unpickler = pickle.Unpickler(io.BytesIO(data))
    return unpickler.load(), *unpickler.load()
