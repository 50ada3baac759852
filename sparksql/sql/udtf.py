"""Table functions that are written in Python, and `spark.udtf`."""

from __future__ import annotations

import copy
import functools
import inspect
import traceback
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Expression, SortOrder, alias
from sparksql.catalyst.parser import parse_expression
from sparksql.catalyst.python import Argument, Body, DirectName, Layout, Shape, TableNeeds, UserFunction
from sparksql.catalyst.unresolved import TableFunction, UnresolvedAttribute
from sparksql.columnar.values import repeat
from sparksql.core.lending import Shipped
from sparksql.errors import PySparkException, error
from sparksql.lazy import cached_property
from sparksql.settings import Settings, user_functions
from sparksql.sql.arguments import expect
from sparksql.sql.column import ColumnOrName, column_of
from sparksql.sql.conversion.sources import engine_type
from sparksql.sql.conversion.to_python import ColumnReader
from sparksql.sql.python.forms import ArrowForm
from sparksql.sql.python.tables import BatchTable, RowTable, SkipRestOfInputTableException
from sparksql.sql.python.values import with_keywords
from sparksql.sql.table_arg import TableArg
from sparksql.sql.udf import arguments_of, register, shipped, uses_arrow

if TYPE_CHECKING:
    from sparksql.sql.dataframe import DataFrame
    from sparksql.sql.session import SparkSession

__all__ = [
    "AnalyzeArgument",
    "AnalyzeResult",
    "OrderingColumn",
    "PartitioningColumn",
    "SelectedColumn",
    "SkipRestOfInputTableException",
    "UDTFRegistration",
    "UserDefinedTableFunction",
    "arrow_udtf",
    "udtf",
]

_PICKLED_ROWS, _ARROW_ROWS, _BATCHES = 300, 301, 302


@dataclass(frozen=True)
class AnalyzeArgument:
    """What `analyze` learns of one argument. Only a constant has a `value`."""

    dataType: t.DataType
    value: Any
    isTable: bool
    isConstantExpression: bool


@dataclass(frozen=True)
class PartitioningColumn:
    """A column or an expression of the table, in SQL."""

    name: str


@dataclass(frozen=True)
class OrderingColumn:
    name: str
    ascending: bool = True
    overrideNullsFirst: bool | None = None


@dataclass(frozen=True)
class SelectedColumn:
    name: str
    alias: str = ""


@dataclass
class AnalyzeResult:
    """What `analyze` gives. A constructor with a parameter gets it, with whatever a subclass has added."""

    schema: t.StructType
    withSinglePartition: bool = False
    partitionBy: Sequence[PartitioningColumn] = ()
    orderBy: Sequence[OrderingColumn] = ()
    select: Sequence[SelectedColumn] = ()


class UserDefinedTableFunction(UserFunction):
    """Called with columns and at most one table, it gives a DataFrame."""

    shape = Shape.TABLE

    def __init__(
        self,
        func: type,
        returnType: t.StructType | str | None,
        name: str | None = None,
        evalType: int = _PICKLED_ROWS,
        deterministic: bool = False,
    ) -> None:
        if not isinstance(func, type):
            raise error("INVALID_UDTF_HANDLER_TYPE", type=type(func).__name__)
        analyze = inspect.getattr_static(func, "analyze", None)
        for condition, applies in (
            ("INVALID_UDTF_NO_EVAL", not hasattr(func, "eval")),
            ("INVALID_UDTF_RETURN_TYPE", returnType is None and not isinstance(analyze, staticmethod)),
            ("INVALID_UDTF_BOTH_RETURN_TYPE_AND_ANALYZE", returnType is not None and analyze is not None),
            ("INVALID_ARROW_UDTF_WITH_ANALYZE", evalType == _BATCHES and analyze is not None),
        ):
            if applies:
                raise error(condition, name=func.__name__)
        self.func, self.evalType, self.deterministic, self._declared = func, evalType, deterministic, returnType
        self.name, self.reads_single_rows = name or func.__name__, evalType != _BATCHES

    @cached_property
    def returnType(self) -> t.StructType | None:
        declared = t.DataType.fromDDL(self._declared) if isinstance(self._declared, str) else self._declared
        if declared is not None and not isinstance(declared, t.StructType):
            raise error("UDTF_RETURN_TYPE_MISMATCH", name=self.name, type=declared)
        return declared

    @cached_property
    def _code(self) -> Shipped:
        _ = self.returnType
        return shipped(self.func, self.name)

    def asDeterministic(self) -> Self:
        """Says that equal arguments give equal rows."""
        self.deterministic = True
        return self

    def __call__(self, *args: ColumnOrName | TableArg | DataFrame, **kwargs: Any) -> DataFrame:
        from sparksql.sql.dataframe import DataFrame
        from sparksql.sql.session import SparkSession

        def argument(value: Any) -> Expression:
            value = value.asTable() if isinstance(value, DataFrame) else value
            return value._argument if isinstance(value, TableArg) else column_of(value)

        _ = self._code
        call = TableFunction(DirectName.of(self), arguments_of(args, kwargs, argument))
        return DataFrame._of(SparkSession.active(), call)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.func, self._declared, self.name, self.evalType, self.deterministic)

    def table_needs(self, arguments: Sequence[Argument], settings: Settings) -> TableNeeds:
        result = self._analyzed(arguments) if self.returnType is None else AnalyzeResult(self.returnType)
        analysis = shipped(result, f"{self.name}.analyze(...)") if self.returnType is None else None
        schema, form = engine_type(result.schema), ArrowForm.of(settings)

        def body(given: Sequence[Argument], key_types: Sequence[t.DataType]) -> Body:
            kind, by_arrow = BatchTable if self.evalType == _BATCHES else RowTable, self.evalType != _PICKLED_ROWS
            bare = tuple([argument._replace(constant=None) for argument in given])
            return kind(self._code, self.name, form, by_arrow, schema, analysis, bare, tuple(key_types))

        keys = tuple([parse_expression(column.name, settings) for column in result.partitionBy])
        orders = tuple([_order(column, settings) for column in result.orderBy])
        layout = Layout(keys, orders, result.withSinglePartition)
        selected = tuple([self._selected(column, settings) for column in result.select])
        if keys and layout.is_single:
            raise self._invalid("both a single partition and keys to divide by")
        if orders and not layout.divides:
            raise self._invalid("an order without keys or a single partition")
        if (layout.divides or selected) and not any(argument.is_table for argument in arguments):
            raise self._invalid("a table's columns or partitions, but the call has no table")
        return TableNeeds(schema, body, layout, selected)

    def _invalid(self, problem: str) -> PySparkException:
        return error("TABLE_VALUED_FUNCTION_REQUIRED_METADATA_INVALID", name=self.name, problem=problem)

    def _selected(self, column: SelectedColumn, settings: Settings) -> Expression:
        value = parse_expression(column.name, settings)
        if not column.alias and not isinstance(value, UnresolvedAttribute):
            condition = "UDTF_INVALID_REQUESTED_SELECTED_EXPRESSION_FROM_ANALYZE_METHOD_REQUIRES_ALIAS"
            raise error(condition, name=self.name, text=column.name)
        return alias(value, column.alias) if column.alias else value

    def _analyzed(self, arguments: Sequence[Argument]) -> AnalyzeResult:
        condition = "TABLE_VALUED_FUNCTION_FAILED_TO_ANALYZE_IN_PYTHON"
        keywords = [argument.keyword for argument in arguments if argument.keyword]
        described = list(map(_described, arguments))
        try:
            result = with_keywords(self.func.analyze, keywords)(*described)  # type: ignore[attr-defined]
        except Exception as failure:
            problem = "".join(traceback.format_exception_only(failure)).strip()
            raise error(condition, name=self.name, problem=problem) from failure
        if not isinstance(result, AnalyzeResult) or not isinstance(result.schema, t.StructType):
            raise error(
                condition, name=self.name, problem="It must give an AnalyzeResult whose schema is a StructType."
            )
        return result


def _described(argument: Argument) -> AnalyzeArgument:
    constant = argument.constant
    value = None if constant is None else ColumnReader().read(repeat(constant, 1), constant.data_type)[0]
    return AnalyzeArgument(copy.deepcopy(argument.data_type), value, argument.is_table, constant is not None)


def _order(column: OrderingColumn, settings: Settings) -> SortOrder:
    nulls_first = column.ascending if column.overrideNullsFirst is None else column.overrideNullsFirst
    return SortOrder(parse_expression(column.name, settings), column.ascending, nulls_first)


def udtf(cls: type | None = None, *, returnType: t.StructType | str | None = None, useArrow: bool | None = None) -> Any:
    """Makes a table function of a class whose `eval` yields rows. It serves as a decorator too."""
    if cls is None:
        return functools.partial(udtf, returnType=returnType, useArrow=useArrow)
    by_arrow = uses_arrow(useArrow, user_functions.UDTF_USES_ARROW)
    return UserDefinedTableFunction(cls, returnType, evalType=_ARROW_ROWS if by_arrow else _PICKLED_ROWS)


def arrow_udtf(cls: type | None = None, *, returnType: t.StructType | str | None = None) -> Any:
    """Like `udtf`, but `eval` takes Arrow arrays and record batches, and yields tables or record batches."""
    if cls is None:
        return functools.partial(arrow_udtf, returnType=returnType)
    return UserDefinedTableFunction(cls, returnType, evalType=_BATCHES)


class UDTFRegistration:
    """`spark.udtf`, which names table functions for the session's SQL."""

    def __init__(self, sparkSession: SparkSession) -> None:
        self.sparkSession = sparkSession

    def register(self, name: str, f: UserDefinedTableFunction) -> UserDefinedTableFunction:
        expect("name", name, str)
        if not isinstance(f, UserDefinedTableFunction):
            raise error("CANNOT_REGISTER_UDTF", name=name)
        function = UserDefinedTableFunction(f.func, f.returnType, name, f.evalType, f.deterministic)
        _ = function._code
        register(self.sparkSession, name, function)
        return function
