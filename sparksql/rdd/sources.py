"""The methods of `SparkContext` that make RDDs."""

from __future__ import annotations

import builtins
import weakref
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any, TypeVar, cast

from sparksql.core.rdd import new_rdd_id
from sparksql.core.runtime import Runtime
from sparksql.errors import error
from sparksql.rdd import arguments, nodes, reading
from sparksql.rdd.api import RDD, needs_hadoop
from sparksql.rdd.base import Lineage
from sparksql.rdd.batches import in_batches
from sparksql.rdd.closures import Pickled
from sparksql.rdd.nodes import Node, Stored
from sparksql.rdd.pairs import concatenate
from sparksql.settings import core
from sparksql.storage.configuration import Courier
from sparksql.storage.paths import refuse_keys

if TYPE_CHECKING:
    from sparksql.rdd.context import SparkContext

T = TypeVar("T")

_LONGEST_RUN = 1024


class SourceMethods:
    _runtime: Runtime

    @property
    def defaultParallelism(self) -> int:
        settings = self._runtime.settings
        return (
            settings[core.DEFAULT_PARALLELISM]
            if settings.is_set(core.DEFAULT_PARALLELISM)
            else self._runtime.parallelism
        )

    @property
    def defaultMinPartitions(self) -> int:
        return min(self.defaultParallelism, 2)

    def _rdd(self, origin: Node | Callable[[], Node]) -> RDD[Any]:
        return RDD(cast("SparkContext", self), origin)

    def emptyRDD(self) -> RDD[Any]:
        return self._rdd(nodes.source("EmptyRDD", [], iter))

    def range(self, start: int, end: int | None = None, step: int = 1, numSlices: int | None = None) -> RDD[int]:
        return self.parallelize(
            builtins.range(0, start, step) if end is None else builtins.range(start, end, step), numSlices
        )

    def parallelize(self, c: Iterable[T], numSlices: int | None = None) -> RDD[T]:
        """The items as they are now, cut where PySpark cuts them."""
        count = self.defaultParallelism if numSlices is None else arguments.count("numSlices", int(numSlices))
        if isinstance(c, builtins.range):
            edges = [len(c) * number // count for number in builtins.range(count + 1)]
            return self._rdd(nodes.source("ParallelCollectionRDD", [c[a:b] for a, b in pairwise(edges)], iter))
        items = list(c)
        run = max(1, min(len(items) // count, _LONGEST_RUN))
        runs = -(-len(items) // run)
        edges = [runs * number // count * run for number in builtins.range(count + 1)]
        stored = Stored("A parallelized collection", self._runtime.workers.transport, f"items-{new_rdd_id()}", True)
        pieces = (
            (partition, Pickled(batch.records, "the collection").data)
            for partition, (start, stop) in enumerate(pairwise(edges))
            for batch in in_batches(items[start:stop])
        )
        stored.transport.put(stored.name, 0, pieces)
        weakref.finalize(stored, stored.transport.drop, stored.name, 1).atexit = False
        return self._rdd(Node("ParallelCollectionRDD", count, (), stored))

    def union(self, rdds: Sequence[Lineage[Any]]) -> RDD[Any]:
        """RDDs that are partitioned alike stay so."""
        for rdd in rdds:
            if not isinstance(rdd, RDD):
                raise error("NOT_EXPECTED_TYPE", name="other", expected="an RDD", actual=type(rdd).__name__)
        parents = [rdd._node for rdd in rdds]
        if rdds and rdds[0].partitioner and all(rdd.partitioner == rdds[0].partitioner for rdd in rdds):
            return rdds[0]._new(nodes.zipped("PartitionerAwareUnionRDD", parents, concatenate), rdds[0].partitioner)
        return self._rdd(nodes.union(parents))

    def _files(
        self, name: str, paths: str, cut: Callable[..., Sequence[Any]], least: int | None, read: Callable[[Any], Any]
    ) -> RDD[Any]:
        """The files are listed when the RDD is first used."""
        paths = arguments.path_text("path", paths)
        count = self.defaultMinPartitions if least is None else arguments.count("minPartitions", least, 0)
        refuse_keys(paths)
        read = partial(reading.with_store_settings, Courier(), read)
        return self._rdd(lambda: nodes.source(name, cut(reading.list_files(paths), count), read)).setName(paths)

    def textFile(self, name: str, minPartitions: int | None = None, use_unicode: bool = True) -> RDD[str]:
        """The lines of UTF-8 files, folders and globs, separated by commas. Without `use_unicode`, as bytes."""
        return self._files("textFile", name, reading.byte_splits, minPartitions, partial(reading.lines, use_unicode))

    def wholeTextFiles(
        self, path: str, minPartitions: int | None = None, use_unicode: bool = True
    ) -> RDD[tuple[str, str]]:
        """Each file's URI and text."""
        read = partial(reading.whole_texts, use_unicode)
        return self._files("wholeTextFiles", path, reading.file_groups, minPartitions, read)

    def binaryFiles(self, path: str, minPartitions: int | None = None) -> RDD[tuple[str, bytes]]:
        return self._files("binaryFiles", path, reading.file_groups, minPartitions, reading.whole_bytes)

    def binaryRecords(self, path: str, recordLength: int) -> RDD[bytes]:
        length = arguments.count("recordLength", recordLength)
        cut = partial(reading.byte_splits, unit=length)
        return self._files("binaryRecords", path, cut, 1, partial(reading.fixed_records, length))

    def pickleFile(self, name: str, minPartitions: int | None = None) -> RDD[Any]:
        """What `saveAsPickleFile` wrote, with a partition for each file. Unpickling runs code: trust the files."""
        return self._files("pickleFile", name, lambda found, _: [[e.path] for e in found], 1, reading.pickled_records)

    def sequenceFile(
        self,
        path: str,
        keyClass: str | None = None,
        valueClass: str | None = None,
        keyConverter: str | None = None,
        valueConverter: str | None = None,
        minSplits: int | None = None,
        batchSize: int = 0,
    ) -> RDD[tuple[Any, Any]]:
        """The pairs in Hadoop's sequence files, which name their own classes."""
        from sparksql.rdd.hadoop_formats import reader

        read = reader("SequenceFileInputFormat", (keyConverter, valueConverter), {})
        return self._files("sequenceFile", path, reading.file_groups, minSplits, read)

    def hadoopFile(
        self,
        path: str,
        inputFormatClass: str,
        keyClass: str,
        valueClass: str,
        keyConverter: str | None = None,
        valueConverter: str | None = None,
        conf: dict[str, str] | None = None,
        batchSize: int = 0,
    ) -> RDD[tuple[Any, Any]]:
        """Reads whole files in Hadoop's formats for text, sequence files, Avro and Parquet."""
        from sparksql.rdd.hadoop_formats import reader

        read = reader(inputFormatClass, (keyConverter, valueConverter), conf or {})
        return self._files("hadoopFile", path, reading.file_groups, None, read)

    newAPIHadoopFile = hadoopFile
    hadoopRDD = newAPIHadoopRDD = needs_hadoop
