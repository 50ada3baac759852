"""What every source of rows provides."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Hashable, Iterator
from typing import ClassVar, NamedTuple, NoReturn

import pyarrow as pa

from sparksql.catalyst.plans import LogicalPlan, Scan
from sparksql.catalyst.relation import Relation, Statistics
from sparksql.catalyst.subqueries import Subquery
from sparksql.catalyst.types import StructType
from sparksql.core.rdd import BaseRDD
from sparksql.core.runtime import Runtime
from sparksql.errors import internal_error
from sparksql.settings import Settings
from sparksql.sources.rereads import Rereads
from sparksql.storage.access import checked, is_confined
from sparksql.storage.store import Entry

UNKNOWN_ROWS = 1_000_000  # the estimate for a source that cannot tell


class ScanContext(NamedTuple):
    """What a source needs to plan one scan. It and its tasks count under keys of the form `(scan_id, name)`."""

    runtime: Runtime
    settings: Settings
    scan_id: int
    metrics: Counter[Hashable]  # for what is skipped while planning
    rereads: Rereads | None = None


class Source(ABC):
    """A `sparksql.catalyst.relation.Relation` that can be read."""

    sifts_rows: ClassVar[bool] = False  # whether its scans take tests; see `sparksql.sources.sifting`

    @property
    @abstractmethod
    def schema(self) -> StructType: ...

    @property
    def is_columnar(self) -> bool:
        return False

    @abstractmethod
    def describe(self) -> str: ...

    def known_paths(self) -> Iterator[str]:
        """The files and folders that it has learnt anything from."""
        return iter(())

    def entries(self) -> list[Entry]:
        """The files that hold its rows."""
        return []

    @abstractmethod
    def statistics(self, scan: Scan) -> Statistics: ...

    @abstractmethod
    def read(self, scan: Scan, context: ScanContext) -> BaseRDD[pa.RecordBatch]:
        """Batches of the scan's columns, plain or encoded (see `sparksql.columnar.arrays`), in one or more parts."""


class ChangingSource(Source):
    """A table that each run of a plan opens anew."""

    @abstractmethod
    def opened(self, scan: Scan, settings: Settings) -> LogicalPlan:
        """What stands for the scan, given the table as it is now."""

    @abstractmethod
    def lies_at(self, path: str) -> bool: ...

    def read(self, scan: Scan, context: ScanContext) -> NoReturn:
        raise internal_error(f"the table {self.describe()} was not opened")


def relations_in(plan: LogicalPlan) -> Iterator[Relation]:
    pending = [plan]
    while pending:
        for node in pending.pop().walk():
            if isinstance(node, Scan):
                yield node.relation
            if node.kinds & Subquery.kind:
                pending += [query.plan for each in node.expressions for query in each.find_all(Subquery)]


def check_access(plan: LogicalPlan) -> None:
    """For a plan that somebody else made: its schemas, listings and cached rows do not pass the gate again."""
    for source in relations_in(plan) if is_confined() else ():
        for path in source.known_paths() if isinstance(source, Source) else ():
            checked(path)
