"""Methods that keep a DataFrame: under a name, in memory or in files."""

from __future__ import annotations

from typing import Self

from sparksql.catalog.names import GLOBAL_TEMP, SESSION, temporary_name
from sparksql.catalyst.parser import parse_name
from sparksql.catalyst.plans import Scan
from sparksql.errors import error
from sparksql.sources.checkpoint import CheckpointSource, Held, hold
from sparksql.sql.arguments import expect
from sparksql.sql.dataframe.base import Frame
from sparksql.sql.readwriter import DataFrameWriter, DataFrameWriterV2
from sparksql.storagelevel import StorageLevel


class KeepingMethods(Frame):
    _level = StorageLevel.MEMORY_AND_DISK_DESER

    def _create_view(self, name: str, database: str, replace: bool) -> None:
        expect("name", name, str)
        view = temporary_name(parse_name(name), database, self._session._settings)
        self._session.catalog._create(view, self._plan, replace)

    def createTempView(self, name: str) -> None:
        self._create_view(name, SESSION, replace=False)

    def createOrReplaceTempView(self, name: str) -> None:
        self._create_view(name, SESSION, replace=True)

    registerTempTable = registerAsTable = createOrReplaceTempView

    def createGlobalTempView(self, name: str) -> None:
        """Every session of the process sees it, as `global_temp.name`."""
        self._create_view(name, GLOBAL_TEMP, replace=False)

    def createOrReplaceGlobalTempView(self, name: str) -> None:
        self._create_view(name, GLOBAL_TEMP, replace=True)

    def cache(self) -> Self:
        """Keeps the rows, from the first action that reads them, for every query that holds this plan."""
        return self.persist()

    def persist(self, storageLevel: StorageLevel = StorageLevel.MEMORY_AND_DISK_DESER) -> Self:
        """As `cache`. At every level but NONE, rows stay in memory while there is room and go to disk after."""
        expect("storageLevel", storageLevel, StorageLevel)
        self._refuse_stream("be cached")
        if storageLevel != StorageLevel.NONE and not self.is_cached:
            self._session._application.cache.cache(self._plan, self._session._settings)
            self._level = storageLevel
        return self

    def unpersist(self, blocking: bool = False) -> Self:
        self._session._application.cache.uncache(self._plan)
        return self

    @property
    def is_cached(self) -> bool:
        return self._session._application.cache.is_cached(self._plan)

    @property
    def storageLevel(self) -> StorageLevel:
        return self._level if self.is_cached else StorageLevel.NONE

    def localCheckpoint(self, eager: bool = True, storageLevel: StorageLevel | None = None) -> Self:
        """The rows as they are now, or at their first use, without the plan that made them."""
        self._refuse_stream("be checkpointed")

        def compute() -> list[Held]:
            with self._execution() as query:
                return query.run(hold)

        source = CheckpointSource(self._plan.schema, self._session._application.runtime.blocks, compute)
        if eager:
            source.materialise()
        # Columns keep their ids, so that `df.a` still finds its column, unless one id stands twice.
        columns = self._plan.output
        scan = Scan(source, columns, tuple(range(len(columns))))
        return type(self)(self._session, scan if len(self._plan.output_ids) == len(columns) else Scan.of(source))

    def checkpoint(self, eager: bool = True) -> Self:
        """As `localCheckpoint`, whose rows last as long as the session. Spark's checkpoint folder must be set."""
        if self._session.sparkContext.getCheckpointDir() is None:
            raise error("CHECKPOINT_DIRECTORY_NOT_SET")
        return self.localCheckpoint(eager)

    def saveAsParquetFile(self, path: str) -> None:
        self.write.parquet(path)

    @property
    def write(self) -> DataFrameWriter:
        self._refuse_stream("use write")
        return DataFrameWriter(self)

    def writeTo(self, table: str) -> DataFrameWriterV2:
        self._refuse_stream("use writeTo")
        return DataFrameWriterV2(self, table)
