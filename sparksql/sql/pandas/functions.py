"""`pandas_udf` and `arrow_udf`."""

from __future__ import annotations

import functools
from typing import Any

from sparksql.catalyst.types import DataType
from sparksql.errors import error
from sparksql.sql.python.hints import Hints
from sparksql.sql.udf import KINDS, ArrowUDFType, PandasUDFType, UserDefinedFunction, name_of, require_pandas

__all__ = ["ArrowUDFType", "PandasUDFType", "arrow_udf", "pandas_udf"]


def pandas_udf(f: Any = None, returnType: DataType | str | int | None = None, functionType: int | None = None) -> Any:
    """Makes a function of columns from one of pandas series. It serves as a decorator too.

    The type hints tell whether it maps series to a series, an iterator of them to another, or series to one value.
    """
    require_pandas("pandas_udf")
    return _vectorised("pandas", f, returnType, functionType)


def arrow_udf(f: Any = None, returnType: DataType | str | int | None = None, functionType: int | None = None) -> Any:
    """Like `pandas_udf`, for a function of Arrow arrays."""
    return _vectorised("arrow", f, returnType, functionType)


def _vectorised(library: str, function: Any, returns: Any, kind: int | None) -> Any:
    is_decorator = function is None or isinstance(function, str | DataType)
    if is_decorator and function is not None:
        returns, kind = function, returns if kind is None else kind
    if returns is None:
        raise error("ARGUMENT_REQUIRED", name="returnType", when=f"for `{library}_udf`")
    kinds = KINDS[library]
    if kind is not None and kind not in vars(kinds).values():
        raise error("INVALID_PANDAS_UDF_TYPE", value=kind)
    if is_decorator:
        return functools.partial(_vectorised, library, returns=returns, kind=kind)
    name, hints = name_of(function), Hints(function)
    if kind is None:
        described = hints.kind(library) if hints.are_given else "SCALAR"
        if described is None:
            raise error("UNSUPPORTED_SIGNATURE", signature=hints.signature, maker=f"{library}_udf")
        kind = getattr(kinds, described)
    if kind in (kinds.SCALAR, kinds.SCALAR_ITER) and hints.signature is not None and not hints.parameters:
        raise error("INVALID_PANDAS_UDF", problem=f"`{name}` needs an argument, which tells how many rows there are")
    return UserDefinedFunction(function, returns, evalType=kind)
