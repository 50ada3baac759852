"""The RDD, put together from one class per topic."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, NoReturn, TypeVar

from sparksql.errors import error, unsupported
from sparksql.errors.jvm import jvm_attribute
from sparksql.rdd.persistence import PersistenceMethods
from sparksql.rdd.statistics import BoundedFloat, StatisticalMethods

__all__ = ["RDD", "BoundedFloat", "PipelinedRDD", "RDDBarrier"]

T = TypeVar("T", covariant=True)
U = TypeVar("U")


def needs_hadoop(*args: object, **kwargs: object) -> NoReturn:
    raise unsupported("Hadoop's input and output formats, which are Java classes; use text, pickle or Parquet files")


class RDD(StatisticalMethods[T], PersistenceMethods[T]):
    """Records in partitions. Transformations give new RDDs, and only actions run anything."""

    _jrdd = jvm_attribute("_jrdd", "Use the RDD's own methods, such as toDebugString().")

    def toDF(self, schema: Any = None, sampleRatio: float | None = None) -> Any:
        """`spark.createDataFrame` of this RDD, in the current session."""
        create = self.ctx._runtime.create_data_frame
        if create is None:
            raise error("NO_ACTIVE_OR_DEFAULT_SESSION")
        return create(self, schema, sampleRatio)

    def barrier(self) -> RDDBarrier[T]:
        return RDDBarrier(self)

    def getResourceProfile(self) -> None:
        return None

    def withResources(self, profile: object) -> NoReturn:
        raise unsupported("resource profiles")

    saveAsHadoopDataset = saveAsHadoopFile = saveAsNewAPIHadoopDataset = saveAsNewAPIHadoopFile = needs_hadoop


PipelinedRDD = RDD


class RDDBarrier(Generic[T]):
    """Its tasks run as any others do, so they cannot wait for each other: `BarrierTaskContext` is refused."""

    def __init__(self, rdd: RDD[T]) -> None:
        self.rdd = rdd

    def mapPartitions(self, f: Callable[[Iterator[T]], Iterable[U]], preservesPartitioning: bool = False) -> RDD[U]:
        return self.rdd.mapPartitions(f, preservesPartitioning)

    def mapPartitionsWithIndex(
        self, f: Callable[[int, Iterator[T]], Iterable[U]], preservesPartitioning: bool = False
    ) -> RDD[U]:
        return self.rdd.mapPartitionsWithIndex(f, preservesPartitioning)
