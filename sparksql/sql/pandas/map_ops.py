"""The DataFrame's methods that hand its rows to the user's Python. What they need is imported on use."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Self

from sparksql.catalyst.python import TableArgument
from sparksql.catalyst.types import StructType
from sparksql.sql.dataframe.base import Frame
from sparksql.sql.table_arg import TableArg


class PythonMethods(Frame):
    """`barrier` changes nothing: a function that tries to wait for other tasks is refused when it asks to."""

    def mapInPandas(
        self, func: Callable[..., Any], schema: StructType | str, barrier: bool = False, profile: object = None
    ) -> Self:
        """`func` takes an iterator of pandas frames for each partition, and yields frames of any length."""
        return self._mapped("mapInPandas", func, schema)

    def mapInArrow(
        self, func: Callable[..., Any], schema: StructType | str, barrier: bool = False, profile: object = None
    ) -> Self:
        """`func` takes an iterator of Arrow record batches for each partition, and yields batches of any length."""
        return self._mapped("mapInArrow", func, schema)

    def _mapped(self, method: str, func: Callable[..., Any], schema: StructType | str) -> Self:
        from sparksql.sql.pandas.mapping import mapped_partitions

        return self._derive(mapped_partitions(method, self, func, schema))

    def asTable(self) -> TableArg:
        """This DataFrame as the argument of a table function."""
        return TableArg(TableArgument(self._leaf))
