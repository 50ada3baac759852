"""Spark's first SQL API, which came before `SparkSession`. Each method is one of the session's under its old name."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

from sparksql.errors import unsupported
from sparksql.sql.arguments import Missing
from sparksql.sql.dataframe import DataFrame
from sparksql.sql.session import SparkSession
from sparksql.sql.types import StructType

if TYPE_CHECKING:
    from sparksql.rdd import RDD
    from sparksql.rdd.context import SparkContext


def _of_session(name: str) -> Any:
    return property(lambda self: getattr(self.sparkSession, name))


def _of_catalog(name: str) -> Any:
    return property(lambda self: getattr(self.sparkSession.catalog, name))


class SQLContext:
    """It shares the running session, with its views and settings, unless it is given another."""

    def __init__(self, sparkContext: SparkContext | SparkSession, sparkSession: SparkSession | None = None) -> None:
        if isinstance(sparkContext, SparkSession):
            sparkSession = sparkSession or sparkContext
        else:
            sparkContext._runtime.check_running()
        self.sparkSession = sparkSession or SparkSession.builder.getOrCreate()

    sql, table, range, createDataFrame = map(_of_session, ("sql", "table", "range", "createDataFrame"))
    read, readStream, streams, udf, udtf = map(_of_session, ("read", "readStream", "streams", "udf", "udtf"))
    _sc = _of_session("sparkContext")
    cacheTable, uncacheTable, isCached = map(_of_catalog, ("cacheTable", "uncacheTable", "isCached"))
    clearCache, refreshTable = map(_of_catalog, ("clearCache", "refreshTable"))
    createExternalTable = _of_catalog("createTable")

    @classmethod
    def getOrCreate(cls, sc: SparkContext | None = None) -> Self:
        return cls(sc or SparkSession.builder.getOrCreate())

    def newSession(self) -> Self:
        return type(self)(self.sparkSession.newSession())

    def setConf(self, key: str, value: bool | int | str) -> None:
        self.sparkSession.conf.set(key, value)

    def getConf(self, key: str, defaultValue: Any = Missing.NO_VALUE) -> Any:
        return self.sparkSession.conf.get(key, defaultValue)

    def registerFunction(self, name: str, f: Callable[..., Any], returnType: Any = None) -> Any:
        return self.udf.register(name, f, returnType)

    def registerJavaFunction(self, name: str, javaClassName: str, returnType: Any = None) -> None:
        raise unsupported("Java functions, since it has no JVM. Give a Python function to `registerFunction`")

    def registerDataFrameAsTable(self, df: DataFrame, tableName: str) -> None:
        df.createOrReplaceTempView(tableName)

    registerRDDAsTable = registerDataFrameAsTable

    def dropTempTable(self, tableName: str) -> None:
        self.sparkSession.catalog.dropTempView(tableName)

    def tables(self, dbName: str | None = None) -> DataFrame:
        return self.sql("SHOW TABLES" if dbName is None else f"SHOW TABLES IN `{dbName.replace('`', '``')}`")

    def tableNames(self, dbName: str | None = None) -> list[str]:
        return [row.tableName for row in self.tables(dbName).collect()]

    def inferSchema(self, rdd: RDD[Any], samplingRatio: float | None = None) -> DataFrame:
        return self.createDataFrame(rdd, None, samplingRatio)

    def applySchema(self, rdd: RDD[Any], schema: StructType) -> DataFrame:
        return self.createDataFrame(rdd, schema)

    def parquetFile(self, *paths: str) -> DataFrame:
        return self.read.parquet(*paths)

    def jsonFile(self, path: str, schema: StructType | None = None, samplingRatio: float = 1.0) -> DataFrame:
        return self.read.json(path, schema=schema, samplingRatio=samplingRatio)

    def jsonRDD(self, rdd: RDD[str], schema: StructType | None = None, samplingRatio: float = 1.0) -> DataFrame:
        return self.read.json(rdd, schema=schema, samplingRatio=samplingRatio)


class HiveContext(SQLContext):
    """HiveQL is the same language here, and its tables are those of the session's catalog."""

    hql = hiveql = _of_session("sql")
