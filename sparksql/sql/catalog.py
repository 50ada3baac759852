"""`spark.catalog`: databases, tables, views, functions and cached data."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from sparksql.catalog import records
from sparksql.catalog.names import CATALOG, GLOBAL_TEMP, SESSION, Name, database_named, folded, matching
from sparksql.catalog.views import TemporaryView
from sparksql.catalyst import commands as c
from sparksql.catalyst import table_commands as tc
from sparksql.catalyst.expressions import Literal
from sparksql.catalyst.ids import canonical
from sparksql.catalyst.parser import parse_name
from sparksql.catalyst.plans import LogicalPlan, Values
from sparksql.catalyst.types import StructType
from sparksql.catalyst.unresolved import UnresolvedRelation
from sparksql.errors import PySparkException, error
from sparksql.functions.entries import ENTRIES
from sparksql.functions.usage import built_in_names, usage
from sparksql.sql.arguments import expect, option_text
from sparksql.sql.commands import run_command
from sparksql.storagelevel import StorageLevel

if TYPE_CHECKING:
    from sparksql.execution.cache import CacheManager
    from sparksql.sql.dataframe import DataFrame
    from sparksql.sql.session import SparkSession


class CatalogMetadata(NamedTuple):
    name: str
    description: str | None


class Database(NamedTuple):
    name: str
    catalog: str | None
    description: str | None
    locationUri: str


class Table(NamedTuple):
    name: str
    catalog: str | None
    namespace: list[str] | None
    description: str | None
    tableType: str
    isTemporary: bool

    @property
    def database(self) -> str | None:
        return self.namespace[0] if self.namespace else None


class Column(NamedTuple):
    name: str
    description: str | None
    dataType: str
    nullable: bool
    isPartition: bool = False
    isBucket: bool = False
    isCluster: bool = False


class Function(NamedTuple):
    name: str
    catalog: str | None
    namespace: list[str] | None
    description: str | None
    className: str
    isTemporary: bool


class TablePartition(NamedTuple):
    partition: str


def _parts(name: str, database: str | None = None) -> tuple[str, ...]:
    expect("name", name, str)
    return parse_name(name) if database is None else (*parse_name(database), name)


class Catalog:
    def __init__(self, sparkSession: SparkSession) -> None:
        self._session = sparkSession

    def _run(self, command: c.Command) -> list[Any]:
        """The rows of its result."""
        rows = cast(Values, run_command(self._session, command)).rows
        return [[cast(Literal, cell).value for cell in row] for row in rows]

    def currentCatalog(self) -> str:
        return CATALOG

    def setCurrentCatalog(self, catalogName: str) -> None:
        self._run(c.SetCatalog(catalogName))

    def listCatalogs(self, pattern: str | None = None) -> list[CatalogMetadata]:
        return [CatalogMetadata(name, None) for name in matching([CATALOG], pattern)]

    def currentDatabase(self) -> str:
        return self._session._views.database

    def setCurrentDatabase(self, dbName: str) -> None:
        self._run(c.UseDatabase(_parts(dbName)))

    def listDatabases(self, pattern: str | None = None) -> list[Database]:
        return [self.getDatabase(name) for (name,) in self._run(c.ShowDatabases(pattern))]

    def getDatabase(self, dbName: str) -> Database:
        facts = dict(self._run(tc.DescribeDatabase(_parts(dbName))))
        return Database(facts["Namespace Name"], CATALOG, facts["Comment"], facts["Location"])

    def databaseExists(self, dbName: str) -> bool:
        return self._session._views.warehouse.store.database(database_named(_parts(dbName))) is not None

    def createDatabase(
        self, dbName: str, ifNotExists: bool = False, properties: Mapping[str, str] | None = None
    ) -> None:
        """The properties `location` and `comment` stand for those clauses."""
        others = dict(properties or {})
        location, comment = others.pop("location", None), others.pop("comment", "")
        self._run(tc.CreateDatabase(_parts(dbName), ifNotExists, location, comment, others))

    def dropDatabase(self, dbName: str, ifExists: bool = False, cascade: bool = False) -> None:
        self._run(tc.DropDatabase(_parts(dbName), ifExists, cascade))

    def listTables(self, dbName: str | None = None, pattern: str | None = None) -> list[Table]:
        """The tables and views of a database, then the session's temporary views."""
        return self._listed(tc.ShowTables(pattern, False, None if dbName is None else _parts(dbName)))

    def listViews(self, dbName: str | None = None, pattern: str | None = None) -> list[Table]:
        return self._listed(tc.ShowTables(pattern, True, None if dbName is None else _parts(dbName)))

    def _listed(self, command: tc.ShowTables) -> list[Table]:
        return [self._described(Name(database, name)) for database, name, _ in self._run(command)]

    def _described(self, name: Name) -> Table:
        found = self._session._views.get(name)
        if not isinstance(found, records.Table | records.StoredView):
            return Table(name.name, None, [name.database] if name.database else [], None, "TEMPORARY", True)
        kind = "VIEW" if isinstance(found, records.StoredView) else "MANAGED" if found.is_managed else "EXTERNAL"
        return Table(name.name, CATALOG, [name.database], found.comment, kind, False)

    def getTable(self, tableName: str) -> Table:
        return self._described(self._session._views.existing(_parts(tableName), self._session._settings))

    def tableExists(self, tableName: str, dbName: str | None = None) -> bool:
        return self._session._views.find(_parts(tableName, dbName), self._session._settings) is not None

    def listColumns(self, tableName: str, dbName: str | None = None) -> list[Column]:
        views, parts = self._session._views, _parts(tableName, dbName)
        found = views.get(views.existing(parts, self._session._settings))
        layout: list[tuple[str, ...]] = []
        if isinstance(found, records.Table):
            layout = [found.partition_by, found.buckets.columns if found.buckets else (), found.cluster_by]
        return [
            Column(
                f.name,
                f.metadata.get(records.COMMENT),
                f.dataType.simpleString(),
                f.nullable,
                *(f.name in names for names in layout),
            )
            for f in (found.schema if isinstance(found, records.Table) else self._plan_of(parts).schema)
        ]

    def listPartitions(self, tableName: str) -> list[TablePartition]:
        return list(map(TablePartition._make, self._run(tc.ShowPartitions(_parts(tableName)))))

    def getTableProperties(self, tableName: str) -> dict[str, str]:
        return dict(self._run(tc.ShowProperties(_parts(tableName))))

    def getCreateTableString(self, tableName: str, asSerde: bool = False) -> str:
        return self._run(tc.ShowCreateTable(_parts(tableName), asSerde))[0][0]

    def createTable(
        self,
        tableName: str,
        path: str | None = None,
        source: str | None = None,
        schema: StructType | None = None,
        description: str | None = None,
        **options: Any,
    ) -> DataFrame:
        """An external table if it has a path. Without a schema, the files there give one."""
        if schema is not None:
            expect("schema", schema, StructType)
        columns = [tc.ColumnDefinition(f.name, f.dataType, True, f.metadata.get(records.COMMENT)) for f in schema or ()]
        texts = {key: option_text(value) for key, value in options.items()}
        clauses = tc.TableClauses(source, texts, None if path is None else str(path), comment=description or None)
        self._run(tc.CreateTable(_parts(tableName), clauses, tuple(columns)))
        return self._session.table(tableName)

    def createExternalTable(
        self,
        tableName: str,
        path: str | None = None,
        source: str | None = None,
        schema: StructType | None = None,
        **options: Any,
    ) -> DataFrame:
        warnings.warn("createExternalTable is the old name of createTable.", FutureWarning, stacklevel=2)
        return self.createTable(tableName, path, source, schema, **options)

    def dropTable(self, tableName: str, ifExists: bool = False, purge: bool = False) -> None:
        self._run(c.DropTable(_parts(tableName), ifExists))

    def dropView(self, viewName: str, ifExists: bool = False) -> None:
        self._run(c.DropTable(_parts(viewName), ifExists, is_view=True))

    def dropTempView(self, viewName: str) -> bool:
        """Whether there was such a view. Its cached data goes too."""
        return self._drop(Name(SESSION, folded(viewName, self._session._settings)))

    def dropGlobalTempView(self, viewName: str) -> bool:
        return self._drop(Name(GLOBAL_TEMP, folded(viewName, self._session._settings)))

    def truncateTable(self, tableName: str) -> None:
        self._run(tc.Truncate(_parts(tableName)))

    def analyzeTable(self, tableName: str, noScan: bool = False) -> None:
        self._run(tc.AnalyzeTable(_parts(tableName), no_scan=noScan))

    def recoverPartitions(self, tableName: str) -> None:
        self._run(tc.RepairTable(_parts(tableName)))

    def listFunctions(self, dbName: str | None = None, pattern: str | None = None) -> list[Function]:
        command = c.ShowFunctions(pattern, database=None if dbName is None else _parts(dbName))
        return [self.getFunction(name) for (name,) in self._run(command)]

    def functionExists(self, functionName: str, dbName: str | None = None) -> bool:
        is_built_in = dbName is None and functionName.lower() in built_in_names()
        return is_built_in or self._session._views.find_function(_parts(functionName, dbName)) is not None

    def getFunction(self, functionName: str) -> Function:
        if (lower := functionName.lower()) in built_in_names():
            return Function(lower, None, None, usage(lower), ENTRIES[lower].family if lower in ENTRIES else "", True)
        if (name := self._session._views.find_function(_parts(functionName))) is None:
            raise error("UNRESOLVED_ROUTINE", name=functionName, near="none")
        if name.is_temporary:
            return Function(name.name, None, None, None, "", True)
        return Function(name.name, CATALOG, [name.database], None, "", False)

    def registerFunction(self, name: str, f: Callable[..., Any], returnType: Any = None) -> Any:
        warnings.warn("registerFunction is the old name of spark.udf.register.", FutureWarning, stacklevel=2)
        return self._session.udf.register(name, f, returnType)

    def cacheTable(self, tableName: str, storageLevel: StorageLevel | None = None) -> None:
        """Keeps the table's rows once a query has read them."""
        self._cache.cache(self._plan_of(_parts(tableName)), self._session._settings, tableName)

    def uncacheTable(self, tableName: str) -> None:
        self._cache.uncache(self._plan_of(_parts(tableName)))

    def isCached(self, tableName: str) -> bool:
        return self._cache.is_cached(self._plan_of(_parts(tableName)))

    def clearCache(self) -> None:
        self._cache.clear()

    def refreshTable(self, tableName: str) -> None:
        """Makes cached data that came from this table be read again."""
        self._run(tc.RefreshTable(_parts(tableName)))

    def refreshByPath(self, path: str) -> None:
        """Makes cached data that came from this path be read again."""
        self._cache.refresh_path(path)

    @property
    def _cache(self) -> CacheManager:
        return self._session._application.cache

    def _plan_of(self, parts: tuple[str, ...]) -> LogicalPlan:
        return self._session._analyze(UnresolvedRelation(parts))

    def _create(self, name: Name, view: TemporaryView, replace: bool) -> None:
        if not replace and self._session._views.get(name) is not None:
            raise error("TEMP_TABLE_OR_VIEW_ALREADY_EXISTS", name=name)
        old = self._plan_if_valid(name)
        self._session._views.put(name, view)
        if old is not None and self._cache.is_cached(old):
            new = self._plan_if_valid(name)
            if new is None or canonical(new) != canonical(old):
                self._cache.uncache(old)

    def _drop(self, name: Name) -> bool:
        existed = self._session._views.get(name) is not None
        if (plan := self._plan_if_valid(name)) is not None:
            self._cache.uncache(plan)
        self._session._views.drop(name)
        self._cache.uncache_table(name)
        return existed

    def _plan_if_valid(self, name: Name) -> LogicalPlan | None:
        try:
            return self._session._views.plan_of(name)
        except PySparkException:  # what the view reads is gone, which must not keep it from being dropped
            return None
