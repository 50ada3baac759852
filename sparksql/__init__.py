"""PySpark's SQL, DataFrames and RDDs in Python, with no JVM.

PYTEST_DONT_REWRITE: or pytest, which loads our plugin, would warn a program that has imported sparksql already.
"""

import importlib
from typing import TYPE_CHECKING, Any

from sparksql.alias import alias_pyspark
from sparksql.version import __version__

if TYPE_CHECKING:
    from sparksql.client import connect
    from sparksql.rdd import RDD, RDDBarrier
    from sparksql.rdd.conf import SparkConf
    from sparksql.rdd.context import SparkContext
    from sparksql.rdd.shared import Accumulator, AccumulatorParam, Broadcast
    from sparksql.rdd.status import SparkJobInfo, SparkStageInfo, StatusTracker
    from sparksql.rdd.tasks import (
        BarrierTaskContext,
        InheritableThread,
        SparkFiles,
        TaskContext,
        inheritable_thread_target,
    )
    from sparksql.serializers import CPickleSerializer, MarshalSerializer
    from sparksql.sql.context import HiveContext, SQLContext
    from sparksql.sql.row import Row
    from sparksql.storagelevel import StorageLevel
    from sparksql.util import keyword_only, since

__all__ = [
    "RDD",
    "Accumulator",
    "AccumulatorParam",
    "BarrierTaskContext",
    "Broadcast",
    "CPickleSerializer",
    "HiveContext",
    "InheritableThread",
    "MarshalSerializer",
    "RDDBarrier",
    "Row",
    "SQLContext",
    "SparkConf",
    "SparkContext",
    "SparkFiles",
    "SparkJobInfo",
    "SparkStageInfo",
    "StatusTracker",
    "StorageLevel",
    "TaskContext",
    "__version__",
    "alias_pyspark",
    "connect",
    "inheritable_thread_target",
    "keyword_only",
    "since",
]

# These load on first use, so that `import sparksql` stays quick.
_NAMES = {
    "client": "connect",
    "rdd": "RDD RDDBarrier",
    "rdd.conf": "SparkConf",
    "rdd.context": "SparkContext",
    "rdd.shared": "Accumulator AccumulatorParam Broadcast",
    "rdd.status": "SparkJobInfo SparkStageInfo StatusTracker",
    "rdd.tasks": "BarrierTaskContext InheritableThread SparkFiles TaskContext inheritable_thread_target",
    "serializers": "CPickleSerializer MarshalSerializer",
    "sql.context": "HiveContext SQLContext",
    "sql.row": "Row",
    "storagelevel": "StorageLevel",
    "util": "keyword_only since",
}
_HOMES = {name: f"sparksql.{home}" for home, names in _NAMES.items() for name in names.split()}
_PACKAGES = ("client", "errors", "rdd", "sql", "testing")


def load_ipython_extension(shell: Any) -> None:
    """`%load_ext sparksql` adds the `%%sparksql` magic."""
    importlib.import_module("sparksql.sql.notebook").register_magic(shell)


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return importlib.import_module(f"sparksql.{name}")
    if name not in _HOMES:
        raise AttributeError(f"sparksql has no `{name}`")
    return getattr(importlib.import_module(_HOMES[name]), name)
