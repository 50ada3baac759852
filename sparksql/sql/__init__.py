"""PySpark's SQL and DataFrame API. Its methods only build plans; `sparksql.execution` runs them."""

from sparksql.sql import functions, types
from sparksql.sql.catalog import Catalog
from sparksql.sql.column import Column
from sparksql.sql.context import HiveContext, SQLContext
from sparksql.sql.dataframe import DataFrame, DataFrameNaFunctions, DataFrameStatFunctions
from sparksql.sql.group import GroupedData
from sparksql.sql.observation import Observation
from sparksql.sql.readwriter import DataFrameReader, DataFrameWriter, DataFrameWriterV2
from sparksql.sql.row import Row
from sparksql.sql.session import SparkSession
from sparksql.sql.window import Window, WindowSpec

__all__ = [
    "Catalog",
    "Column",
    "DataFrame",
    "DataFrameNaFunctions",
    "DataFrameReader",
    "DataFrameStatFunctions",
    "DataFrameWriter",
    "DataFrameWriterV2",
    "GroupedData",
    "HiveContext",
    "Observation",
    "Row",
    "SQLContext",
    "SparkSession",
    "Window",
    "WindowSpec",
    "functions",
    "types",
]
