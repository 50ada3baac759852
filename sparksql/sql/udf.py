"""Functions of columns that are written in Python, and `spark.udf`."""

from __future__ import annotations

import functools
import importlib.util
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, Self, overload

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Expression
from sparksql.catalyst.python import Argument, DirectName, Shape, UserFunction, ValueBody
from sparksql.catalyst.unresolved import NamedArgument, UnresolvedFunction
from sparksql.core.lending import Shipped
from sparksql.errors import error, unsupported
from sparksql.lazy import cached_property
from sparksql.settings import Setting, Settings, user_functions
from sparksql.sql.application import SESSIONS
from sparksql.sql.arguments import expect, wrong_type
from sparksql.sql.column import Column, ColumnOrName, column_of, expanded
from sparksql.sql.conversion.sources import engine_type
from sparksql.sql.python import values
from sparksql.sql.python.forms import ArrowForm
from sparksql.sql.python.hints import Hints
from sparksql.sql.python.pandas_form import PandasForm

if TYPE_CHECKING:
    from sparksql.sql.session import SparkSession

_PICKLED_ROWS, _ARROW_ROWS = 100, 101


class PandasUDFType:
    """The kinds of `pandas_udf`, for a function without type hints."""

    SCALAR, GROUPED_MAP, GROUPED_AGG, SCALAR_ITER, GROUPED_AGG_ITER = 200, 201, 202, 204, 217


class ArrowUDFType:
    """The kinds of `arrow_udf`, for a function without type hints."""

    SCALAR, SCALAR_ITER, GROUPED_AGG, GROUPED_AGG_ITER = 250, 251, 252, 254


KINDS: dict[str, Any] = {"pandas": PandasUDFType, "arrow": ArrowUDFType}
_VECTORISED: dict[str, tuple[Shape, type[values.Function]]] = {
    "SCALAR": (Shape.SCALAR, values.PerBatch),
    "SCALAR_ITER": (Shape.ITERATOR, values.PerPartition),
    "GROUPED_AGG": (Shape.AGGREGATE, values.PerGroup),
    "GROUPED_AGG_ITER": (Shape.AGGREGATE, values.PerGroupInBatches),
}
_EVALUATIONS: dict[int, tuple[Shape, type[values.Function], type[ArrowForm]]] = {
    _PICKLED_ROWS: (Shape.SCALAR, values.PerPickledRow, ArrowForm),
    _ARROW_ROWS: (Shape.SCALAR, values.PerRow, ArrowForm),
    **{getattr(PandasUDFType, kind): (*how, PandasForm) for kind, how in _VECTORISED.items()},
    **{getattr(ArrowUDFType, kind): (*how, ArrowForm) for kind, how in _VECTORISED.items()},
}


def shipped(code: Any, name: str) -> Shipped:
    """The user's code as it is now, for `sparksql.core.lending`."""
    from sparksql.rdd.closures import Pickled

    pickled = Pickled(code, f"`{name}`")
    return Shipped(pickled.data, pickled.needed)


def name_of(function: Any) -> str:
    if not callable(function):
        raise wrong_type("func", "callable", function)
    return getattr(function, "__name__", type(function).__name__)


def require_pandas(method: str) -> None:
    if importlib.util.find_spec("pandas") is None:
        raise error("PACKAGE_NOT_INSTALLED", what=method, extra="pandas")


def uses_arrow(chosen: bool | None, default: Setting[bool]) -> bool:
    """As in Spark, a function that is made before any session does without."""
    session = SESSIONS.active or SESSIONS.default
    return session is not None and session._settings[default] if chosen is None else chosen


def arguments_of(
    args: Sequence[Any], kwargs: Mapping[str, Any], convert: Callable[[Any], Expression] = column_of
) -> tuple[Expression, ...]:
    return (*map(convert, expanded(args)), *[NamedArgument(name, convert(value)) for name, value in kwargs.items()])


class UserDefinedFunction(UserFunction):
    """Called with columns, it gives a column. Its function is pickled when it is first used, and `func` is that."""

    def __init__(
        self,
        func: Callable[..., Any],
        returnType: t.DataType | str = t.STRING,
        name: str | None = None,
        evalType: int = _PICKLED_ROWS,
        deterministic: bool = True,
    ) -> None:
        own_name = name_of(func)
        expect("returnType", returnType, t.DataType, str)
        functools.update_wrapper(self, func, updated=())
        self.func, self.evalType, self.deterministic, self._declared = func, evalType, deterministic, returnType
        self.name = self.__name__ = name or own_name

    @cached_property
    def returnType(self) -> t.DataType:
        return t.DataType.fromDDL(self._declared) if isinstance(self._declared, str) else self._declared

    @cached_property
    def data_type(self) -> t.DataType:
        return engine_type(self.returnType)

    @property
    def shape(self) -> Shape:  # type: ignore[override]
        return _EVALUATIONS[self.evalType][0]

    @cached_property
    def _code(self) -> Shipped:
        if self.evalType not in _EVALUATIONS:
            raise error("INVALID_UDF_EVAL_TYPE", name=self.name)
        return shipped(self.func, self.name)

    @cached_property
    def _direct_name(self) -> DirectName:
        _ = self._code, self.data_type
        return DirectName.of(self)

    def value_body(self, arguments: Sequence[Argument], settings: Settings) -> ValueBody:
        _, body, form = _EVALUATIONS[self.evalType]
        keywords = tuple([argument.keyword for argument in arguments if argument.keyword])
        if keywords and body in (values.PerPartition, values.PerGroupInBatches):
            raise error("NAMED_PARAMETERS_NOT_SUPPORTED", function=self.name)
        data_types = tuple([argument.data_type for argument in arguments])
        return body(self._code, self.name, data_types, keywords, self.data_type, form.of(settings))

    def __call__(self, *args: ColumnOrName, **kwargs: ColumnOrName) -> Column:
        return Column(UnresolvedFunction(self._direct_name, arguments_of(args, kwargs)))

    def asNondeterministic(self) -> Self:
        """Says that equal arguments may give different results, so that no call is shared, repeated or moved."""
        self.deterministic = False
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.func, self._declared, self.name, self.evalType, self.deterministic)


@overload
def udf(
    f: Callable[..., Any], returnType: t.DataType | str = ..., *, useArrow: bool | None = None
) -> UserDefinedFunction: ...
@overload
def udf(
    f: t.DataType | str | None = None, returnType: t.DataType | str = ..., *, useArrow: bool | None = None
) -> Callable[[Callable[..., Any]], UserDefinedFunction]: ...
def udf(f: Any = None, returnType: t.DataType | str = t.STRING, *, useArrow: bool | None = None) -> Any:
    """Makes a function of columns from one of Python values. It serves as a decorator too, with or without a type.

    A function with the type hints of a `pandas_udf` or an `arrow_udf` becomes one.
    """
    if f is None or isinstance(f, str | t.DataType):
        return functools.partial(udf, returnType=returnType if f is None else f, useArrow=useArrow)
    if useArrow is None:
        hints = Hints(f)
        for library, kinds in KINDS.items():
            if kind := hints.kind(library):
                return UserDefinedFunction(f, returnType, evalType=getattr(kinds, kind))
    by_arrow = uses_arrow(useArrow, user_functions.UDF_USES_ARROW)
    return UserDefinedFunction(f, returnType, evalType=_ARROW_ROWS if by_arrow else _PICKLED_ROWS)


def call_udf(udfName: str, *cols: ColumnOrName) -> Column:
    """Calls a function that `spark.udf.register` has named."""
    expect("udfName", udfName, str)
    return Column(UnresolvedFunction(udfName.lower(), arguments_of(cols, {})))


class UDFRegistration:
    """`spark.udf`, which names functions for the session's SQL."""

    def __init__(self, sparkSession: SparkSession) -> None:
        self.sparkSession = sparkSession

    def register(
        self, name: str, f: Callable[..., Any], returnType: t.DataType | str | None = None
    ) -> UserDefinedFunction:
        """Takes a Python function with its type, STRING by default, or what `udf` and its kin make."""
        expect("name", name, str)
        if not isinstance(f, UserDefinedFunction):
            function = UserDefinedFunction(f, t.STRING if returnType is None else returnType, name)
        elif returnType is None:
            function = UserDefinedFunction(f.func, f.returnType, name, f.evalType, f.deterministic)
        else:
            raise error("CANNOT_SPECIFY_RETURN_TYPE_FOR_UDF", name=f.name)
        _ = function._direct_name
        register(self.sparkSession, name, function)
        return function

    def registerJavaFunction(self, name: str, javaClassName: str, returnType: object = None) -> NoReturn:
        raise unsupported("functions of the JVM; write the function in Python and pass it to spark.udf.register")

    registerJavaUDAF = registerJavaFunction


def register(session: SparkSession, name: str, function: UserFunction) -> None:
    """As a temporary function of the session, in the place of any other of this name."""
    session._views.register_python(name.lower(), function)
