"""Makes `import pyspark` give sparksql.

`pyspark.X` is `sparksql.X` itself wherever that exists, so a new module needs no entry here.
"""

from __future__ import annotations

import importlib
import importlib.util
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from sparksql.version import SPARK_VERSION

_ROOTS = {"pyspark": "sparksql", "delta": "sparksql.delta", "graphframes": "sparksql.graph"}
_RDD_HOMES = {
    "rdd": "rdd",
    "context": "rdd.context",
    "broadcast": "rdd.shared",
    "files": "rdd.tasks",
    "status": "rdd.status",
}
# The modules that go by other names here.
_MOVED = {
    **{f"pyspark.{core}{name}": f"sparksql.{home}" for name, home in _RDD_HOMES.items() for core in ("", "core.")},
    **{
        f"pyspark.sql.classic.{name}": f"sparksql.sql.{name}" for name in ("column", "dataframe", "table_arg", "window")
    },
    "delta.tables": "sparksql.delta",
    "pyspark.accumulators": "sparksql.rdd.shared",
    "pyspark.cloudpickle": "cloudpickle",
    "pyspark.conf": "sparksql.rdd.conf",
    "pyspark.errors.exceptions.base": "sparksql.errors.exceptions",
    "pyspark.errors.exceptions.captured": "sparksql.errors.exceptions",
    "pyspark.resultiterable": "sparksql.rdd.grouping",
    "pyspark.sql.functions.builtin": "sparksql.sql.functions",
    "pyspark.statcounter": "sparksql.rdd.statistics",
    "pyspark.taskcontext": "sparksql.rdd.tasks",
}
# These get a module of their own, which shows that of ours, if any: they give Spark's version in place of ours, and
# importing what is in them must not replace a member of ours.
_VIEWS = {"pyspark": "sparksql", "pyspark.version": None, "pyspark.core": None, "pyspark.sql.classic": None}
_NOT_STARRED = ("alias_pyspark", "connect")


def _view(name: str) -> ModuleType:
    view = ModuleType(name)
    view.__spec__ = ModuleSpec(name, None, is_package=True)
    vars(view).update(__path__=[], __version__=SPARK_VERSION)
    if home := _VIEWS[name]:
        shown = importlib.import_module(home)

        def member(key: str) -> Any:
            # PySpark's own start imports most of its modules, so code takes them for granted.
            found = counterpart(f"{name}.{key}") if key.islower() and not key.startswith("__") else None
            return found or getattr(shown, key)

        starred = [key for key in shown.__all__ if key not in _NOT_STARRED]
        vars(view).update(__getattr__=member, __dir__=lambda: starred, __all__=starred, __file__=shown.__file__)
    return view


def _home(name: str) -> str | None:
    """The name of our module for one of PySpark's or GraphFrames'."""
    root, dot, rest = name.partition(".")
    if name in _MOVED or root not in _ROOTS:
        return _MOVED.get(name)
    home = _ROOTS[root] + dot + rest
    try:
        return home if importlib.util.find_spec(home) else None
    except ModuleNotFoundError as failure:
        if not f"{home}.".startswith(f"{failure.name}."):
            raise
        return None


def counterpart(name: str) -> ModuleType | None:
    """What importing a module of PySpark or GraphFrames gives under the alias."""
    if name in _VIEWS:
        return sys.modules[name] if is_aliased() and name in sys.modules else _view(name)
    home = _home(name)
    return importlib.import_module(home) if home else None


class _AliasImporter:
    """Answers for every name under `pyspark`, so that none is loaded a second time or from an installed PySpark."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name.partition(".")[0] not in _ROOTS:
            return None
        if name not in _VIEWS and _home(name) is None:
            raise ModuleNotFoundError(f"sparksql has no counterpart of the module {name}", name=name)
        return ModuleSpec(name, self)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, placeholder: ModuleType) -> None:
        # An import gives whatever stands in sys.modules afterwards, and leaves that module's own name and spec alone.
        name = placeholder.__name__
        module = sys.modules[name] = _view(name) if name in _VIEWS else importlib.import_module(str(_home(name)))
        if not hasattr(module, "__path__") and any(other.startswith(f"{name}.") for other in _MOVED):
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
