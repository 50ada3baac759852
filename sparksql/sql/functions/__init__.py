"""PySpark's `functions`: one for each entry of the registry, and the few special ones of `special`."""

from __future__ import annotations

import difflib
import importlib
from collections.abc import Callable
from typing import Any

from sparksql.errors import error
from sparksql.sql.functions import generated, special

# These load the machinery of worker processes, so they are imported on use.
_HOMES = {
    **dict.fromkeys(("udf", "call_udf", "UserDefinedFunction"), "udf"),
    **dict.fromkeys(("pandas_udf", "arrow_udf", "PandasUDFType", "ArrowUDFType"), "pandas.functions"),
    **dict.fromkeys(("udtf", "arrow_udtf", "UserDefinedTableFunction", "SkipRestOfInputTableException"), "udtf"),
    **dict.fromkeys(("AnalyzeArgument", "AnalyzeResult"), "udtf"),
    **dict.fromkeys(("OrderingColumn", "PartitioningColumn", "SelectedColumn"), "udtf"),
}
# `import *` leaves these out, or they would hide Python's own.
_NOT_STARRED = ("chr", "localtime", "random", "uuid")


def _names() -> list[str]:
    return sorted({*generated.names(), *special.names(), *_HOMES})


def __dir__() -> list[str]:
    return _names()


def __getattr__(name: str) -> Callable[..., Any]:
    if name == "__all__":
        return [each for each in _names() if each not in _NOT_STARRED]  # type: ignore[return-value]
    if name.startswith("__"):
        raise AttributeError(name)
    if name in _HOMES:
        function = getattr(importlib.import_module(f"sparksql.sql.{_HOMES[name]}"), name)
    elif name in special.names():
        function = getattr(special, name)
    elif name in generated.names():
        function = generated.function_named(name)
    else:
        near = ", ".join(difflib.get_close_matches(name, _names(), n=3))
        hint = f" (the nearest: {near})" if near else ""
        raise error("ATTRIBUTE_NOT_SUPPORTED", owner="sparksql", kind=f"function{hint}", name=name)
    globals()[name] = function
    return function
