"""The entry point: `SparkSession.builder.getOrCreate()`."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

from sparksql.catalog.names import SESSION, Name
from sparksql.catalog.session_catalog import SessionCatalog
from sparksql.catalyst.commands import Command
from sparksql.catalyst.expressions import Attribute, Literal, new_id
from sparksql.catalyst.parser import parse_name
from sparksql.catalyst.plans import LogicalPlan, Range, Scan
from sparksql.catalyst.types import LONG, StructType
from sparksql.catalyst.unresolved import UnresolvedRelation
from sparksql.columnar.zones import machine_time_zone
from sparksql.core.masters import master_text
from sparksql.core.runtime import Runtime
from sparksql.errors import error
from sparksql.settings import Settings, catalog, core, language
from sparksql.sql.application import SESSIONS, Application
from sparksql.sql.arguments import expect, illegal, option_text, partition_count
from sparksql.sql.catalog import Catalog
from sparksql.sql.commands import run_command
from sparksql.sql.conf import READ_AT_START, RuntimeConfig, check_setting
from sparksql.sql.conversion.from_python import to_literal
from sparksql.sql.conversion.sources import SchemaLike, local_source
from sparksql.sql.dataframe import DataFrame
from sparksql.sql.operations import Operations
from sparksql.sql.parameters import Placeholders, constant
from sparksql.sql.readwriter import DataFrameReader
from sparksql.sql.tvf import TableValuedFunction
from sparksql.version import SPARK_VERSION

if TYPE_CHECKING:
    from sparksql.rdd.context import SparkContext
    from sparksql.sql.datasource import DataSourceRegistration
    from sparksql.sql.udf import UDFRegistration
    from sparksql.sql.udtf import UDTFRegistration

T = TypeVar("T")


class Builder:
    """Gathers settings for `getOrCreate`."""

    def __init__(self) -> None:
        self._options: dict[str, str] = {}

    def config(
        self, key: str | None = None, value: Any = None, conf: Any = None, *, map: Mapping[str, Any] | None = None
    ) -> Self:
        """Takes one key and value, a `map` of them, or a `conf` with a `getAll` method."""
        pairs = conf.getAll() if conf is not None else map.items() if map is not None else [(key, value)]
        for name, given in pairs:
            expect("key", name, str)
            self._options[str(name)] = option_text(given)
        return self

    def master(self, master: object) -> Self:
        """Such as `local[4]` or `dask://HOST:PORT`, or a `distributed.Client`."""
        return self.config(core.MASTER.key, master_text(master))

    def appName(self, name: str) -> Self:
        return self.config(core.APP_NAME.key, name)

    def enableHiveSupport(self) -> Self:
        """Changes nothing, since tables last without it."""
        return self

    def remote(self, url: str) -> Self:
        """Takes only a local master, since there is no Spark Connect server to reach."""
        return self.master(url)

    def create(self) -> SparkSession:
        """A new session with these settings, even if one is running."""
        with SESSIONS.lock:
            if SESSIONS.default is None:
                return self.getOrCreate()
            session = SESSIONS.default.newSession()
        self._apply_to(session)
        return session

    def getOrCreate(self) -> SparkSession:
        """The running session with these settings applied, or a new session if none is running."""
        for key, text in self._options.items():
            check_setting(key, text)
        with SESSIONS.lock:
            session = SESSIONS.default
            if session is None:
                session = SparkSession(_new_application(self._options))
            self._apply_to(session)
            SESSIONS.activate(session)
            return session

    def _apply_to(self, session: SparkSession) -> None:
        for key, value in self._options.items():
            if key not in READ_AT_START and key != core.MASTER.key:
                session.conf.set(key, value)
            elif value != session.conf.get(key):
                warnings.warn(f"{key} keeps its value, since a session is running already.", stacklevel=3)


def _new_application(options: Mapping[str, str]) -> Application:
    """On the runtime of a running `SparkContext`, if there is one."""
    with Runtime.starting:
        runtime = Runtime.shared()
        texts = {
            language.TIME_ZONE.key: machine_time_zone(),
            **(runtime.settings.texts if runtime else Runtime.submitted),
        }
        for key, text in texts.items():
            check_setting(key, text)
        fixed = {*READ_AT_START, core.MASTER.key} - {place.key for place in catalog.PLACES} if runtime else set()
        settings = Settings(texts | {key: text for key, text in options.items() if key not in fixed})
        runtime = runtime or Runtime.start_shared(settings)
    runtime.create_data_frame = lambda *arguments: SparkSession.active().createDataFrame(*arguments)
    return Application(runtime, settings)


class classproperty(Generic[T]):
    """A property that is read from the class, and computed each time."""

    def __init__(self, fget: Callable[[Any], T]) -> None:
        self.fget = fget

    def __get__(self, instance: object, owner: type | None = None) -> T:
        return self.fget(owner)


class SparkSession(Operations):
    """Runs SQL and makes DataFrames. It has its own settings and temporary views."""

    Builder = Builder
    builder = classproperty(lambda cls: Builder())
    version = SPARK_VERSION

    def __init__(self, application: Application | SparkContext) -> None:
        if not isinstance(application, Application):
            application._runtime.check_running()
            with SESSIONS.lock:
                default = SESSIONS.default
                self._start(default._application if default else _new_application({}))
                SESSIONS.activate(self)
        else:
            self._start(application)

    def _start(self, application: Application) -> None:
        self._application = application
        self._views = SessionCatalog(application.catalog, application.settings)
        self.conf = RuntimeConfig(application.settings)
        self.catalog = Catalog(self)

    @property
    def sparkContext(self) -> SparkContext:
        from sparksql.rdd.context import SparkContext

        return SparkContext._of(self._application.runtime)

    @property
    def _settings(self) -> Settings:
        return self.conf._settings

    def _analyze(self, plan: LogicalPlan, parameters: Mapping[str | int, Literal] | None = None) -> LogicalPlan:
        return self._views.analyze(plan, self._settings, parameters)

    @classmethod
    def getActiveSession(cls) -> SparkSession | None:
        """The session that this thread started or used last."""
        return SESSIONS.active

    @classmethod
    def active(cls) -> SparkSession:
        """This thread's session, or else the process's."""
        session = SESSIONS.active or SESSIONS.default
        if session is None:
            raise error("NO_ACTIVE_OR_DEFAULT_SESSION")
        return session

    def newSession(self) -> SparkSession:
        """A session with its own settings and temporary views, which shares the runtime and the cached data."""
        return SparkSession(self._application)

    def stop(self) -> None:
        """Cancels running queries and frees all memory and spilled files, for every session of the runtime."""
        with SESSIONS.lock:
            if not self._application.runtime.stopped:
                self._application.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.stop()

    def sql(self, sqlQuery: str, args: Mapping[str, Any] | Sequence[Any] | None = None, **kwargs: Any) -> DataFrame:
        """Runs a command at once, or gives the DataFrame of a query.

        `args` is a dict for `:name` markers or a list for `?` markers. Keyword arguments fill `{name}` placeholders
        with DataFrames, columns or values.
        """
        expect("sqlQuery", sqlQuery, str)
        if args is not None:
            expect("args", args, dict, list, tuple)
        values: dict[str | int, Any] = dict(args.items() if isinstance(args, Mapping) else enumerate(args or ()))
        if not kwargs:
            return self._run(sqlQuery, values)
        placeholders = Placeholders()
        text = placeholders.vformat(sqlQuery, (), kwargs)
        try:
            for name, plan in placeholders.views.items():
                self._views.put(Name(SESSION, name), plan)
            return self._run(text, values | placeholders.values)
        finally:
            for name in placeholders.views:
                self._views.drop(Name(SESSION, name))

    def _run(self, text: str, values: Mapping[str | int, Any]) -> DataFrame:
        resolver, settings = self._views.resolver(), self._settings
        parameters = {
            key: constant(key, value, lambda written: resolver.constant(written, settings, {}))
            for key, value in values.items()
        }
        statement = resolver.parse(text, settings, parameters)
        if isinstance(statement, Command):
            return DataFrame(self, run_command(self, statement, parameters))
        frame = DataFrame(self, self._analyze(statement, parameters), statement)
        frame._text = text
        return frame

    def table(self, tableName: str) -> DataFrame:
        expect("tableName", tableName, str)
        return DataFrame(self, self._analyze(UnresolvedRelation(parse_name(tableName))))

    def range(self, start: int, end: int | None = None, step: int = 1, numPartitions: int | None = None) -> DataFrame:
        """The BIGINT column `id`, from `start` up to but not including `end`; with one argument, from 0 up to that."""
        bounds = (0, start, step) if end is None else (start, end, step)
        first, stop, step = (to_literal(int(bound)).value for bound in bounds)
        if step == 0:
            raise illegal("step", step, "any other number")
        partitions = None if numPartitions is None else partition_count(numPartitions)
        return DataFrame(self, Range(Attribute("id", LONG, False, new_id()), first, stop, step, partitions))

    def createDataFrame(
        self, data: Any, schema: SchemaLike = None, samplingRatio: float | None = None, verifySchema: bool = True
    ) -> DataFrame:
        """Takes tuples, lists, dicts or Rows, an RDD of them, a pandas DataFrame, a NumPy array or an Arrow table.

        `schema` is a type, its text, or the columns' names. Every value is checked, whatever `verifySchema` says.
        An RDD's types are inferred from its first 100 rows and the share `samplingRatio` of the rest.
        """
        SESSIONS.activate(self)
        if (rdds := sys.modules.get("sparksql.rdd")) and isinstance(data, rdds.RDD):
            from sparksql.sql.rdd_bridge import RddSource

            return DataFrame(self, Scan.of(RddSource(data, schema, samplingRatio)))
        return DataFrame(self, Scan.of(local_source(data, schema, self._settings)))

    def emptyDataFrame(self, schema: StructType | str) -> DataFrame:
        return self.createDataFrame([], schema)

    @property
    def udf(self) -> UDFRegistration:
        from sparksql.sql.udf import UDFRegistration

        return UDFRegistration(self)

    @property
    def udtf(self) -> UDTFRegistration:
        from sparksql.sql.udtf import UDTFRegistration

        return UDTFRegistration(self)

    @property
    def dataSource(self) -> DataSourceRegistration:
        from sparksql.sql.datasource import DataSourceRegistration

        return DataSourceRegistration(self)

    @property
    def tvf(self) -> TableValuedFunction:
        return TableValuedFunction(self)

    @property
    def read(self) -> DataFrameReader:
        return DataFrameReader(self)
