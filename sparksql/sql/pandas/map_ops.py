"""The DataFrame's methods that hand its rows to the user's Python. What they need is imported on use."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Self

from sparksql.catalyst.python import TableArgument
from sparksql.catalyst.types import StructType
from sparksql.errors import unsupported
from sparksql.sql.dataframe.base import Frame
from sparksql.sql.table_arg import TableArg


class PythonMethods(Frame):
    def mapInPandas(
        self, func: Callable[..., Any], schema: StructType | str, barrier: bool = False, profile: object = None
    ) -> Self:
        """`func` takes an iterator of pandas frames for each partition, and yields frames of any length."""
        return self._mapped("mapInPandas", func, schema, barrier)

    def mapInArrow(
        self, func: Callable[..., Any], schema: StructType | str, barrier: bool = False, profile: object = None
    ) -> Self:
        """`func` takes an iterator of Arrow record batches for each partition, and yields batches of any length."""
        return self._mapped("mapInArrow", func, schema, barrier)

    def _mapped(self, method: str, func: Callable[..., Any], schema: StructType | str, barrier: bool) -> Self:
        from sparksql.sql.pandas.mapping import mapped_partitions

        if barrier:
            raise unsupported("tasks that wait for each other in a barrier stage")
        return self._derive(mapped_partitions(method, self, func, schema))

    def asTable(self) -> TableArg:
        """This DataFrame as the argument of a table function."""
        return TableArg(TableArgument(self._leaf))
