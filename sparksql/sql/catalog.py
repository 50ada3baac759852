"""`spark.catalog`: views and cached tables."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from sparksql.catalog.session_catalog import CATALOG
from sparksql.catalog.views import DEFAULT, GLOBAL_TEMP, SESSION, View, ViewName, folded
from sparksql.catalyst.ids import canonical
from sparksql.catalyst.parser import parse_name
from sparksql.catalyst.plans import LogicalPlan
from sparksql.catalyst.unresolved import UnresolvedRelation
from sparksql.errors import AnalysisException, error
from sparksql.functions.entries import ENTRIES
from sparksql.storagelevel import StorageLevel

if TYPE_CHECKING:
    from sparksql.execution.cache import CacheManager
    from sparksql.sql.session import SparkSession


class Table(NamedTuple):
    name: str
    catalog: str | None
    namespace: list[str]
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


def matching(names: Iterable[str], pattern: str | None) -> list[str]:
    """The names that a SHOW pattern selects: `*` is any text, `|` parts the choices, and case does not count."""
    if pattern is None:
        return list(names)
    choices = [".*".join(map(re.escape, re.split(r"\*+", choice))) for choice in pattern.strip().split("|")]
    return list(filter(re.compile("|".join(choices), re.IGNORECASE).fullmatch, names))


def _described(view: ViewName) -> Table:
    if view.is_temporary:
        return Table(view.name, None, [view.database] if view.database else [], None, "TEMPORARY", True)
    return Table(view.name, CATALOG, [view.database], None, "VIEW", False)


class Catalog:
    def __init__(self, sparkSession: SparkSession) -> None:
        self._session = sparkSession

    def currentCatalog(self) -> str:
        return CATALOG

    def currentDatabase(self) -> str:
        return DEFAULT

    def databaseExists(self, dbName: str) -> bool:
        return dbName.lower() in (DEFAULT, f"{CATALOG}.{DEFAULT}")

    def listTables(self, dbName: str | None = None, pattern: str | None = None) -> list[Table]:
        """The views of a database, then the session's temporary views."""
        database = DEFAULT if dbName is None or self.databaseExists(dbName) else dbName.lower()
        if database not in (DEFAULT, GLOBAL_TEMP):
            raise error("SCHEMA_NOT_FOUND", name=dbName)
        return [_described(view) for view in self._session._views.views_in(database) if matching([view.name], pattern)]

    listViews = listTables

    def getTable(self, tableName: str) -> Table:
        return _described(self._existing(parse_name(tableName)))

    def tableExists(self, tableName: str, dbName: str | None = None) -> bool:
        parts = parse_name(tableName) if dbName is None else (dbName, tableName)
        return self._session._views.find(parts, self._session._settings) is not None

    def listColumns(self, tableName: str, dbName: str | None = None) -> list[Column]:
        columns = self._plan_of(parse_name(tableName) if dbName is None else (dbName, tableName)).output
        return [Column(column.name, None, column.data_type.simpleString(), column.nullable) for column in columns]

    def functionExists(self, functionName: str, dbName: str | None = None) -> bool:
        return dbName is None and functionName.lower() in ENTRIES

    def dropTempView(self, viewName: str) -> bool:
        """Whether there was such a view. Its cached data goes too."""
        return self._drop(ViewName(SESSION, folded(viewName, self._session._settings)))

    def dropGlobalTempView(self, viewName: str) -> bool:
        return self._drop(ViewName(GLOBAL_TEMP, folded(viewName, self._session._settings)))

    def dropView(self, viewName: str, ifExists: bool = False) -> None:
        if not ifExists or self.tableExists(viewName):
            self._drop(self._existing(parse_name(viewName)))

    def cacheTable(self, tableName: str, storageLevel: StorageLevel | None = None) -> None:
        """Keeps the table's rows once a query has read them."""
        self._cache.cache(self._plan_of(parse_name(tableName)), self._session._settings, tableName)

    def uncacheTable(self, tableName: str) -> None:
        self._cache.uncache(self._plan_of(parse_name(tableName)))

    def isCached(self, tableName: str) -> bool:
        return self._cache.is_cached(self._plan_of(parse_name(tableName)))

    def clearCache(self) -> None:
        self._cache.clear()

    def refreshByPath(self, path: str) -> None:
        """Makes cached data that came from this path be read again."""
        self._cache.refresh_path(path)

    @property
    def _cache(self) -> CacheManager:
        return self._session._application.cache

    def _plan_of(self, parts: tuple[str, ...]) -> LogicalPlan:
        return self._session._analyze(UnresolvedRelation(parts))

    def _existing(self, parts: tuple[str, ...]) -> ViewName:
        name = self._session._views.find(parts, self._session._settings)
        if name is None:
            raise error("TABLE_OR_VIEW_NOT_FOUND", name=".".join(parts), suggestion="")
        return name

    def _check_free(self, name: ViewName) -> None:
        if self._session._views.get(name) is not None:
            raise error(f"{'TEMP_' * name.is_temporary}TABLE_OR_VIEW_ALREADY_EXISTS", name=name)

    def _create(self, name: ViewName, view: View, replace: bool) -> None:
        if not replace:
            self._check_free(name)
        old = self._plan_if_valid(name)
        self._session._views.put(name, view)
        if old is not None and self._cache.is_cached(old):
            new = self._plan_if_valid(name)
            if new is None or canonical(new) != canonical(old):
                self._cache.uncache(old)

    def _drop(self, name: ViewName) -> bool:
        existed = self._session._views.get(name) is not None
        if (plan := self._plan_if_valid(name)) is not None:
            self._cache.uncache(plan)
        self._session._views.drop(name)
        return existed

    def _plan_if_valid(self, name: ViewName) -> LogicalPlan | None:
        try:
            return self._session._views.plan_of(name)
        except AnalysisException:  # what the view reads is gone, which must not keep it from being dropped
            return None
