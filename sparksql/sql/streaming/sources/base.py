"""A source stands in a stream's plan. Each run of a query opens it, and asks its reader for batches."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NoReturn

from sparksql.catalyst import expressions as e
from sparksql.catalyst import types as t
from sparksql.catalyst.plans import LogicalPlan, Project, Scan, Union
from sparksql.catalyst.relation import Relation, Statistics
from sparksql.errors import error
from sparksql.sources.base import UNKNOWN_ROWS, ScanContext, Source
from sparksql.sql.streaming.records import Log


class Reader(ABC):
    """An offset is any value that JSON can hold. None stands before the first rows."""

    @abstractmethod
    def latest(self, start: Any, is_limited: bool) -> Any:
        """Where the next batch ends, or `start` if nothing is new. `is_limited` asks it to heed the rate limits."""

    @abstractmethod
    def rows(self, start: Any, end: Any, scan: Scan) -> LogicalPlan:
        """With the scan's columns. They must be the same rows whenever it is asked, also by a later run."""

    def fix_horizon(self) -> None:  # noqa: B027
        """From now on, `latest` goes no further than what is there now."""

    def commit(self, end: Any) -> None:  # noqa: B027
        """The rows up to here have reached the sink."""

    def close(self) -> None:  # noqa: B027
        pass


class StreamSource(Source):
    """What `describe` gives identifies it in a checkpoint."""

    def __init__(self, schema: t.StructType) -> None:
        self._schema = schema

    @property
    def schema(self) -> t.StructType:
        return self._schema

    @abstractmethod
    def open(self, log: Log, resumed: Any) -> Reader:
        """The log is the reader's own part of the checkpoint. `resumed` is the end of the last batch it has fixed."""

    def statistics(self, scan: Scan) -> Statistics:
        return Statistics(UNKNOWN_ROWS, {})

    def read(self, scan: Scan, context: ScanContext) -> NoReturn:
        raise error("CALL_ON_STREAMING_DATASET_UNSUPPORTED", action="run as a batch query")


def nullable(**types: t.DataType) -> t.StructType:
    return t.StructType([t.StructField(name, data_type) for name, data_type in types.items()])


def read_as(scan: Scan, relation: Relation) -> Scan:
    """The scan, of a relation with the same schema."""
    return Scan(relation, scan.columns, scan.ordinals)


def read_by_name(scan: Scan, relation: Relation) -> Scan:
    """The scan, of a relation whose columns may stand in another order. Hidden ones follow them."""
    own, places = scan.relation.schema.names, {name: place for place, name in enumerate(relation.schema.names)}
    shift = len(relation.schema) - len(own)
    return Scan(relation, scan.columns, tuple([places[own[o]] if o < len(own) else o + shift for o in scan.ordinals]))


def computed(scan: Scan, values: Sequence[e.Expression], child: LogicalPlan) -> LogicalPlan:
    """The scan's columns, from a value for each field of the schema."""
    return Project(tuple([e.Alias(values[o], c.name, c.id) for c, o in zip(scan.columns, scan.ordinals)]), child)


def all_of(scans: Sequence[Scan], columns: tuple[e.Attribute, ...]) -> LogicalPlan:
    parts = [scan.replace(columns=tuple([column.replace(id=e.new_id()) for column in columns])) for scan in scans]
    return scans[0] if len(scans) == 1 else Union(tuple(parts), columns)
