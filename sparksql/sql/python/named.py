"""The functions that `CREATE FUNCTION name AS 'module.callable'` names."""

from __future__ import annotations

import datetime
import decimal
import functools
import pkgutil
import re
import types
import typing
from typing import Any

from sparksql.catalyst import types as t
from sparksql.catalyst.python import UserFunction
from sparksql.errors import error
from sparksql.sql.python.hints import Hints
from sparksql.sql.udf import KINDS, UserDefinedFunction
from sparksql.sql.udtf import UserDefinedTableFunction

_TARGET = re.compile(r"[^\W\d]\w*(\.[^\W\d]\w*)+")
_HINTED: dict[Any, t.DataType] = {
    bool: t.BOOLEAN,
    int: t.LONG,
    float: t.DOUBLE,
    str: t.STRING,
    bytes: t.BINARY,
    decimal.Decimal: t.DecimalType(38, 18),
    datetime.date: t.DATE,
    datetime.datetime: t.TIMESTAMP,
    datetime.timedelta: t.DayTimeIntervalType(),
}


def load_function(name: str, target: str) -> UserFunction:
    """Imports the module, which runs its code."""
    try:
        if not _TARGET.fullmatch(target):
            raise ValueError("that is not a dotted name")
        found = pkgutil.resolve_name(target)
        if not callable(found):
            raise TypeError("it is not callable")
        return _function(name, found)
    except (Exception, SystemExit) as failure:
        problem = f"{type(failure).__name__}: {failure}".rstrip(".")
        raise error("CANNOT_LOAD_FUNCTION_CLASS", name=name, target=target, problem=problem) from failure


@functools.lru_cache(256)
def _function(name: str, found: Any) -> UserFunction:
    if isinstance(found, UserDefinedFunction | UserDefinedTableFunction):
        return type(found)(found.func, found.returnType, name, found.evalType, found.deterministic)  # type: ignore[arg-type]
    if isinstance(found, type) and hasattr(found, "eval"):
        return UserDefinedTableFunction(found, None, name)
    hints = Hints(found)
    if any(map(hints.kind, KINDS)):
        raise TypeError("it works on batches, so pandas_udf or arrow_udf must give its type")
    if hints.result is None:
        return UserDefinedFunction(found, t.STRING, name)
    return UserDefinedFunction(found, _hinted_type(typing.get_type_hints(found)["return"]), name)


def _hinted_type(hint: Any) -> t.DataType:
    kind, parts = typing.get_origin(hint), [part for part in typing.get_args(hint) if part is not types.NoneType]
    if kind in (types.UnionType, typing.Union) and len(parts) == 1:
        return _hinted_type(parts[0])
    if kind is list and parts:
        return t.ArrayType(_hinted_type(parts[0]))
    if kind is dict and parts:
        return t.MapType(_hinted_type(parts[0]), _hinted_type(parts[1]))
    if hint not in _HINTED:
        raise TypeError(f"no SQL type stands for the hint {hint}, so udf must give one")
    return _HINTED[hint]
