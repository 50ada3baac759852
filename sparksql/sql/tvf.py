"""`spark.tvf`: the table-valued functions."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from sparksql.catalyst.unresolved import NamedArgument, TableFunction
from sparksql.errors import error
from sparksql.functions.entries import ENTRIES
from sparksql.functions.registry import BUILT_IN
from sparksql.sql.column import Column, column_of
from sparksql.sql.dataframe import DataFrame

if TYPE_CHECKING:
    from sparksql.sql.session import SparkSession


class TableValuedFunction:
    """Has `range`, and a method for each generator, such as `explode`, which gives its rows as a DataFrame."""

    def __init__(self, session: SparkSession) -> None:
        self._session = session
        self.range = session.range

    @classmethod
    def __dir__(cls) -> list[str]:
        return sorted({"range", "collations", *filter(BUILT_IN.is_generator, ENTRIES)})

    def collations(self) -> DataFrame:
        """The collations under which strings can be compared."""
        return DataFrame._of(self._session, TableFunction("collations", ()))

    def __getattr__(self, name: str) -> Callable[..., DataFrame]:
        if not BUILT_IN.is_generator(name):
            raise error("ATTRIBUTE_NOT_SUPPORTED", owner="sparksql", kind="table-valued function", name=name)

        def function(*args: Column, **named: Column) -> DataFrame:
            by_name = [NamedArgument(key, column_of(value)) for key, value in named.items()]
            return DataFrame._of(self._session, TableFunction(name, (*map(column_of, args), *by_name)))

        return function
