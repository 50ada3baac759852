"""PySpark's SQL and DataFrame API. Its methods only build plans; `sparksql.execution` runs them."""

import importlib
import importlib.util
from typing import TYPE_CHECKING, Any

from sparksql.sql import functions as functions
from sparksql.sql import types as types
from sparksql.sql.catalog import Catalog
from sparksql.sql.column import Column
from sparksql.sql.context import HiveContext, SQLContext
from sparksql.sql.dataframe import DataFrame, DataFrameNaFunctions, DataFrameStatFunctions
from sparksql.sql.group import GroupedData
from sparksql.sql.observation import Observation
from sparksql.sql.readwriter import DataFrameReader, DataFrameWriter, DataFrameWriterV2
from sparksql.sql.row import Row
from sparksql.sql.session import SparkSession
from sparksql.sql.types import VariantVal
from sparksql.sql.utils import is_remote
from sparksql.sql.window import Window, WindowSpec

if TYPE_CHECKING:
    from sparksql.sql.merge import MergeIntoWriter
    from sparksql.sql.pandas.group_ops import PandasCogroupedOps
    from sparksql.sql.udf import UDFRegistration
    from sparksql.sql.udtf import UDTFRegistration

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
    "MergeIntoWriter",
    "Observation",
    "PandasCogroupedOps",
    "Row",
    "SQLContext",
    "SparkSession",
    "UDFRegistration",
    "UDTFRegistration",
    "VariantVal",
    "Window",
    "WindowSpec",
    "is_remote",
]

# These load on first use.
_HOMES = {
    "MergeIntoWriter": "merge",
    "PandasCogroupedOps": "pandas.group_ops",
    "UDFRegistration": "udf",
    "UDTFRegistration": "udtf",
}


def __getattr__(name: str) -> Any:
    """Also gives each submodule, since importing PySpark's package imports them all."""
    if name in _HOMES:
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name.isidentifier() and name.islower() and importlib.util.find_spec(f"{__name__}.{name}"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"sparksql.sql has no `{name}`")
