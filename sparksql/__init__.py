"""PySpark's SQL, DataFrames and RDDs in Python, with no JVM."""

import importlib
from typing import TYPE_CHECKING, Any

from sparksql.alias import alias_pyspark
from sparksql.version import __version__

if TYPE_CHECKING:
    from sparksql.client import connect
    from sparksql.sql.row import Row
    from sparksql.storagelevel import StorageLevel

__all__ = ["Row", "StorageLevel", "__version__", "alias_pyspark", "connect"]

# These load on first use, so that `import sparksql` stays quick.
_HOMES = {"connect": "sparksql.client", "Row": "sparksql.sql.row", "StorageLevel": "sparksql.storagelevel"}
_PACKAGES = ("client", "errors", "sql")


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return importlib.import_module(f"sparksql.{name}")
    if name not in _HOMES:
        raise AttributeError(f"sparksql has no `{name}`")
    return getattr(importlib.import_module(_HOMES[name]), name)
