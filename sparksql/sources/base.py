"""What every source of rows provides."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Hashable
from typing import NamedTuple

import pyarrow as pa

from sparksql.catalyst.plans import Scan
from sparksql.catalyst.relation import Statistics
from sparksql.catalyst.types import StructType
from sparksql.core.rdd import BaseRDD
from sparksql.core.runtime import Runtime
from sparksql.settings import Settings


class ScanContext(NamedTuple):
    """What a source needs to plan one scan. It and its tasks count under keys of the form `(scan_id, name)`."""

    runtime: Runtime
    settings: Settings
    scan_id: int
    metrics: Counter[Hashable]  # for what is skipped while planning


class Source(ABC):
    """A `sparksql.catalyst.relation.Relation` that can be read."""

    @property
    @abstractmethod
    def schema(self) -> StructType: ...

    @abstractmethod
    def describe(self) -> str: ...

    @abstractmethod
    def statistics(self, scan: Scan) -> Statistics: ...

    @abstractmethod
    def read(self, scan: Scan, context: ScanContext) -> BaseRDD[pa.RecordBatch]:
        """Batches of the scan's columns, plain or encoded (see `sparksql.columnar.arrays`), in one or more parts."""
