"""Lists the public names of the installed PySpark, for `sparksql check`: `python docs/make_pyspark_names.py`.

It needs pyspark, pandas and NumPy, but no Java. `sparksql/moving/api.py` describes the file that it writes.
"""

from __future__ import annotations

import importlib
import inspect
import pkgutil
import re
import sys
from collections.abc import Iterator
from fnmatch import fnmatch
from types import ModuleType
from typing import Any

import pyspark

from sparksql.moving.api import NAMES_FILE
from sparksql.moving.members import function_of, own_members

# The modules whose contents PySpark's API reference covers.
DOCUMENTED = """
    accumulators conf core.* errors logger ml ml.[!_]* mllib mllib.[!_]* profiler resource resultiterable statcounter
    storagelevel streaming streaming.context streaming.dstream streaming.kinesis streaming.listener taskcontext testing
    sql sql.avro.functions sql.catalog sql.column sql.conf sql.context sql.dataframe sql.datasource sql.functions
    sql.functions.partitioning sql.group sql.merge sql.observation sql.plot sql.protobuf.functions sql.readwriter
    sql.session sql.streaming sql.streaming.listener sql.streaming.query sql.streaming.readwriter sql.streaming.state
    sql.streaming.stateful_processor sql.table_arg sql.tvf sql.types sql.udf sql.udtf sql.window
"""
# Libraries that are listed as a whole.
WHOLE = "pandas pipelines sql.connect ml.connect ml.deepspeed ml.torch"
INTERNAL = "*.tests* *.common *.wrapper *.dl_util *._*"
# Members whose annotations don't name what they give.
GIVES = {
    "SparkSession.builder": "SparkSession.Builder",
    "SparkSession.Builder": "SparkSession.Builder",
    "DataFrame.transform": "DataFrame",
}


def matches(name: str, patterns: str) -> bool:
    return any(fnmatch(name, f"pyspark.{pattern}") for pattern in patterns.split())


def modules(package: ModuleType) -> Iterator[ModuleType]:
    yield package
    for found in pkgutil.iter_modules(getattr(package, "__path__", []), f"{package.__name__}."):
        if matches(found.name, WHOLE) or matches(found.name, INTERNAL):
            continue
        if any(f"pyspark.{pattern}".startswith(f"{found.name}.") for pattern in DOCUMENTED.split()) or matches(
            found.name, DOCUMENTED
        ):
            yield from modules(importlib.import_module(found.name))


def exports(module: ModuleType) -> dict[str, Any]:
    own = [name for name, value in vars(module).items() if is_from(value, module.__name__)]
    names = [name for name in getattr(module, "__all__", own) if not name.startswith("_")]
    return {name: getattr(module, name) for name in names if not inspect.ismodule(getattr(module, name, module))}


def is_from(value: object, module: str) -> bool:
    return (inspect.isclass(value) or inspect.isfunction(value)) and f"{value.__module__}.".startswith(f"{module}.")


class Listing:
    def __init__(self) -> None:
        self.modules = {module.__name__: exports(module) for module in modules(pyspark)}
        # A class goes by its shortest public path.
        self.paths: dict[type, str] = {}
        for module in sorted(self.modules, key=lambda name: (name == "pyspark", name.count("."), name)):
            for name, value in self.modules[module].items():
                if inspect.isclass(value) and is_from(value, "pyspark"):
                    self.paths.setdefault(value, f"{module}.{name}")
        self.paths[pyspark.sql.SparkSession.Builder] = "pyspark.sql.SparkSession.Builder"
        self.by_name = {kind.__qualname__: path for kind, path in reversed(self.paths.items())}

    def gives(self, value: object, owner: type | None = None, name: str = "") -> str:
        if owner and (known := GIVES.get(f"{owner.__qualname__}.{name}")):
            return self.by_name[known]
        if inspect.isclass(value):
            return self.paths.get(value, "")
        function = function_of(value)
        returned = function.__annotations__.get("return", "") if function else ""
        if inspect.isclass(returned):
            return self.paths.get(returned, "")
        title = re.sub(r"^(pyspark\.[a-z_.]+)?|\[.*", "", returned if isinstance(returned, str) else "")
        nearby = getattr(sys.modules[function.__module__], title, None) if function and title else None
        if title == "Self" and owner:
            return self.paths[owner]
        return self.paths.get(nearby, "") if inspect.isclass(nearby) else self.by_name.get(title, "")

    def class_line(self, kind: type) -> Iterator[str]:
        listed = [base for base in kind.__mro__[1:] if base in self.paths]
        covered = {each for base in listed for each in base.__mro__}
        yield from (f"<{self.paths[base]}" for base in listed if not any(base in each.__mro__[1:] for each in listed))
        own = [base for base in kind.__mro__ if base not in covered and is_from(base, "pyspark")]
        for name in sorted({name for base in own for name in own_members(base) if not name.startswith("_")}):
            yield entry(name, self.gives(inspect.getattr_static(kind, name, None), kind, name))

    def lines(self) -> Iterator[str]:
        yield from (f"pyspark.{name}" for name in WHOLE.split())
        for module, names in self.modules.items():
            yield " ".join([module, *(entry(name, self.gives(names[name])) for name in sorted(names))])
        for kind, path in self.paths.items():
            yield " ".join([path, *self.class_line(kind)])


def entry(name: str, gives: str) -> str:
    return f"{name}:{gives}" if gives else name


if __name__ == "__main__":
    text = "".join(f"{line}\n" for line in sorted(Listing().lines()))
    NAMES_FILE.write_text(re.sub(r"(?<=[:<])pyspark\.", "", text), encoding="utf-8")
