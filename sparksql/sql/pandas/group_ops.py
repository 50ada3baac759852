"""The methods of grouped data that hand each group to the user's Python. What they need is imported on use."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Generic, NoReturn, TypeVar

from sparksql.catalyst.expressions import Expression
from sparksql.catalyst.types import DataType, StructType
from sparksql.errors import error, unsupported
from sparksql.sql.arguments import expect

if TYPE_CHECKING:
    from sparksql.sql.dataframe.base import Frame
    from sparksql.sql.udf import UserDefinedFunction

F = TypeVar("F", bound="Frame")


class _Applying(Generic[F]):
    @property
    def _sides(self) -> list[tuple[F, Sequence[Expression]]]:
        raise NotImplementedError

    def applyInPandas(self, func: Callable[..., Any], schema: StructType | str) -> F:
        """`func` takes each group as a pandas frame, after its key if it has a parameter for that, and gives one."""
        return self._applied("applyInPandas", func, schema)

    def applyInArrow(self, func: Callable[..., Any], schema: StructType | str) -> F:
        """Like `applyInPandas`, with Arrow tables."""
        return self._applied("applyInArrow", func, schema)

    def _applied(self, method: str, func: Callable[..., Any], schema: DataType | str) -> F:
        from sparksql.sql.pandas.mapping import mapped_groups

        return self._sides[0][0]._derive(mapped_groups(method, self._sides, func, schema))


class PandasGroupedOpsMixin(_Applying[F]):
    _frame: F
    _kind: str
    _keys: tuple[Expression, ...]

    @property
    def _sides(self) -> list[tuple[F, Sequence[Expression]]]:
        if self._kind != "GroupBy":
            raise error("INVALID_PANDAS_UDF", problem="only the groups of a plain `groupBy` can be mapped")
        return [(self._frame, self._keys)]

    def apply(self, udf: UserDefinedFunction) -> F:
        """`applyInPandas`, for a `pandas_udf` of the kind `GROUPED_MAP`."""
        from sparksql.sql.udf import PandasUDFType

        if getattr(udf, "evalType", None) != PandasUDFType.GROUPED_MAP:
            raise error("INVALID_PANDAS_UDF", problem="`apply` takes a pandas_udf of the kind GROUPED_MAP")
        return self._applied("applyInPandas", udf.func, udf.returnType)

    def cogroup(self, other: PandasGroupedOpsMixin[F]) -> PandasCogroupedOps[F]:
        """Pairs these groups with those of another DataFrame that have the same key."""
        expect("other", other, PandasGroupedOpsMixin)
        return PandasCogroupedOps(self, other)

    def applyInPandasWithState(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise unsupported("functions that keep a state for each group of a stream")

    transformWithState = transformWithStateInPandas = applyInPandasWithState


class PandasCogroupedOps(_Applying[F]):
    """Its functions take two groups, of which one is empty if its DataFrame lacks the key."""

    def __init__(self, gd1: PandasGroupedOpsMixin[F], gd2: PandasGroupedOpsMixin[F]) -> None:
        self._groups = gd1, gd2

    @property
    def _sides(self) -> list[tuple[F, Sequence[Expression]]]:
        return [side for groups in self._groups for side in groups._sides]
