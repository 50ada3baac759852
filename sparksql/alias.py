"""Makes `import pyspark` give sparksql."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType

_SAME_NAMES = """
    errors storagelevel sql sql.catalog sql.column sql.conf sql.dataframe sql.functions sql.group sql.readwriter
    sql.pandas sql.pandas.functions sql.pandas.group_ops sql.pandas.map_ops sql.table_arg sql.udf sql.udtf
    sql.avro sql.avro.functions sql.session sql.types sql.utils sql.window
    sql.context sql.observation sql.plot sql.tvf testing testing.utils
"""
_RDD_HOMES = {
    "rdd": "rdd",
    "context": "rdd.context",
    "broadcast": "rdd.shared",
    "files": "rdd.tasks",
    "status": "rdd.status",
}
MODULES = {
    "pyspark": "sparksql",
    **{f"pyspark.{name}": f"sparksql.{name}" for name in _SAME_NAMES.split()},
    **{f"pyspark.{core}{name}": f"sparksql.{home}" for name, home in _RDD_HOMES.items() for core in ("", "core.")},
    "pyspark.sql.classic": "sparksql.sql",
    "pyspark.sql.classic.column": "sparksql.sql.column",
    "pyspark.sql.classic.dataframe": "sparksql.sql.dataframe",
    "pyspark.core": "sparksql.core",
    "pyspark.accumulators": "sparksql.rdd.shared",
    "pyspark.conf": "sparksql.rdd.conf",
    "pyspark.resultiterable": "sparksql.rdd.grouping",
    "pyspark.statcounter": "sparksql.rdd.statistics",
    "pyspark.taskcontext": "sparksql.rdd.tasks",
    "pyspark.errors.exceptions": "sparksql.errors.exceptions",
    "pyspark.errors.exceptions.base": "sparksql.errors.exceptions",
    "pyspark.errors.exceptions.captured": "sparksql.errors.exceptions",
    "pyspark.sql.functions.builtin": "sparksql.sql.functions",
}


class _AliasImporter:
    """Answers for every name under `pyspark`, so that none is loaded a second time or from an installed PySpark."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name.partition(".")[0] != "pyspark":
            return None
        if name not in MODULES:
            raise ModuleNotFoundError(f"sparksql has no counterpart of the module {name}", name=name)
        return ModuleSpec(name, self)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, placeholder: ModuleType) -> None:
        # An import gives whatever stands in sys.modules afterwards, and leaves that module's own name and spec alone.
        name = placeholder.__name__
        module = sys.modules[name] = importlib.import_module(MODULES[name])
        if not hasattr(module, "__path__") and any(other.startswith(f"{name}.") for other in MODULES):
            module.__path__ = []


_IMPORTER = _AliasImporter()


def is_aliased() -> bool:
    return _IMPORTER in sys.meta_path


def alias_pyspark() -> None:
    """From now on, `pyspark` and its submodules are sparksql's in this process. Call it before importing them."""
    if is_aliased():
        return
    if "pyspark" in sys.modules:
        from sparksql.errors import error

        raise error("PYSPARK_ALREADY_IMPORTED")
    sys.meta_path.insert(0, _IMPORTER)
