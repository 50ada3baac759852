"""What every part of the DataFrame stands on: its plan, its columns, and the way to derive and to run it."""

from __future__ import annotations

import copy
import itertools
import re
import sys
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Self, TypeVar

from sparksql.catalog.names import folded
from sparksql.catalog.table_source import open_tables
from sparksql.catalyst.expressions import Attribute, Expression, Literal, alias
from sparksql.catalyst.ids import canonical, shapes_of
from sparksql.catalyst.parser import parse_name
from sparksql.catalyst.plans import LogicalPlan, Values
from sparksql.catalyst.streams import is_streaming
from sparksql.catalyst.types import StructType
from sparksql.catalyst.unresolved import (
    Analyzed,
    FrameColumn,
    MaybeOuter,
    Select,
    Star,
    UnresolvedAttribute,
    UnresolvedExtract,
)
from sparksql.columnar.values import internal_values
from sparksql.errors import AnalysisException, error
from sparksql.errors.jvm import jvm_attribute
from sparksql.lazy import cached_property
from sparksql.settings import frames
from sparksql.sources.base import Source, relations_in
from sparksql.sql.arguments import expect, wrong_type
from sparksql.sql.column import Column, named, value_of

if TYPE_CHECKING:
    from sparksql.execution.query import QueryExecution
    from sparksql.sql.context import SQLContext
    from sparksql.sql.session import SparkSession

T = TypeVar("T")

_COLUMN_IS_MISSING = ("UNRESOLVED_COLUMN", "MISSING_ATTRIBUTES")
_PATTERN = re.compile(r"(?:(.+)\.)?`(.+)`", re.DOTALL)
_next_number = itertools.count(1).__next__


class Frame:
    _jdf = jvm_attribute("_jdf", "Use df.explain(), df.schema and df.toArrow().")
    _text: str | None = None  # the SQL that made it

    def __init__(self, session: SparkSession, plan: LogicalPlan | None, parsed: LogicalPlan | None = None) -> None:
        self._session = session
        if plan is not None:
            self._plan = plan
        self._parsed = parsed
        self._number = _next_number()
        self._scan_metrics: list[Counter[Hashable]] = []

    @classmethod
    def _of(cls, session: SparkSession, plan: LogicalPlan) -> Self:
        """A plan that reads outer columns is analyzed only with the DataFrame that has them."""
        try:
            return cls(session, session._analyze(plan), plan)
        except AnalysisException as problem:
            if plan.contains(MaybeOuter) and str(problem.getCondition()).startswith(_COLUMN_IS_MISSING):
                return cls(session, None, plan)
            raise

    @cached_property
    def _plan(self) -> LogicalPlan:
        """The analyzed plan."""
        assert self._parsed is not None
        return self._session._analyze(self._parsed)

    @property
    def _leaf(self) -> LogicalPlan:
        if self._parsed is not None and "_plan" not in self.__dict__:
            return self._parsed
        return Analyzed(self._plan, self._number)

    def _derive(self, plan: LogicalPlan) -> Self:
        return self._of(self._session, plan)

    def _select(self, items: Iterable[Expression]) -> Self:
        return self._derive(Select(tuple(items), self._leaf))

    def _reference(self, column: Attribute, name: str | None = None) -> Expression:
        return FrameColumn(column.name if name is None else name, column.id, self._number)

    def _at_position(self, position: int) -> Expression:
        """Counted from 1."""
        if position < 1:
            raise error("ZERO_INDEX")
        return self._reference(self._plan.output[position - 1])

    def _folded(self, name: str) -> str:
        return folded(name, self._session._settings)

    @property
    def isStreaming(self) -> bool:
        return is_streaming(self._plan)

    def _refuse_stream(self, action: str) -> None:
        if self.isStreaming:
            raise error("CALL_ON_STREAMING_DATASET_UNSUPPORTED", action=action)

    def _query(self, plan: LogicalPlan | None = None) -> QueryExecution:
        from sparksql.execution.query import QueryExecution

        self._refuse_stream("run as a batch query")
        application = self._session._application
        with_cached = application.cache.use_cached(self._plan if plan is None else plan)
        if "IPython" in sys.modules:
            from sparksql.sql.notebook import show_progress

            show_progress(application.runtime)
        query = QueryExecution(with_cached, application.runtime, self._session._settings, self._text)
        query.job_properties = self._session._job_properties()
        return query

    @contextmanager
    def _execution(self, plan: LogicalPlan | None = None) -> Iterator[QueryExecution]:
        """For one action on this DataFrame, which may run a plan derived from its own."""
        query = self._query(plan)
        try:
            yield query
        finally:
            self._scan_metrics = query.scan_metrics

    def _literals(self) -> list[list[Literal]]:
        """Runs the query, and gives the values of each column."""
        with self._execution() as query:
            arrays = [chunks.combine_chunks() for chunks in query.to_table().columns]
        data_types = [column.data_type for column in self._plan.output]
        return [[Literal(v, kind) for v in internal_values(array, kind)] for array, kind in zip(arrays, data_types)]

    @property
    def sparkSession(self) -> SparkSession:
        return self._session

    @property
    def sql_ctx(self) -> SQLContext:
        from sparksql.sql.context import SQLContext

        return SQLContext(self._session)

    @cached_property
    def schema(self) -> StructType:
        return copy.deepcopy(self._plan.schema)

    @property
    def columns(self) -> list[str]:
        return [column.name for column in self._plan.output]

    @property
    def dtypes(self) -> list[tuple[str, str]]:
        return [(column.name, column.data_type.simpleString()) for column in self._plan.output]

    def printSchema(self, level: int | None = None) -> None:
        print(self._plan.schema.treeString(level))

    def isLocal(self) -> bool:
        """Whether the rows stand in the plan itself, as those of a command or of VALUES do."""
        return isinstance(self._plan, Values)

    def inputFiles(self) -> list[str]:
        """The URI of each file under the paths that the query reads."""
        from sparksql.sources.hidden import uri_of

        plan = open_tables(self._plan, self._session._settings)
        sources = [relation for relation in relations_in(plan) if isinstance(relation, Source)]
        paths = [entry.path for source in sources for entry in source.entries()]
        return list(map(uri_of, dict.fromkeys(paths)))

    def metadataColumn(self, colName: str) -> Column:
        """The hidden column `_metadata` of the files that it reads, even if a stored column has that name."""
        from sparksql.catalyst.analysis.metadata import metadata_of_frame

        expect("colName", colName, str)
        return Column(metadata_of_frame(self._plan, colName))

    def sameSemantics(self, other: Frame) -> bool:
        """Whether the two plans differ in nothing but names."""
        return canonical(self._plan) == canonical(checked_frame(other)._plan)

    def semanticHash(self) -> int:
        """A 32-bit number that DataFrames with the same semantics share, within this process."""
        return hash((shapes_of(self._plan)[id(self._plan)], canonical(self._plan))) % (1 << 32) - (1 << 31)

    def transform(self, func: Callable[..., T], *args: Any, **kwargs: Any) -> T:
        """`func(df, *args, **kwargs)`, for use in a chain of calls."""
        return func(self, *args, **kwargs)

    @cached_property
    def _columns_by_name(self) -> dict[str, dict[int, Attribute]]:
        found: dict[str, dict[int, Attribute]] = {}
        for column in self._plan.output:
            found.setdefault(column.name.lower(), {})[column.id] = column
        return found

    def _columns_named(self, name: str) -> list[Attribute]:
        alike = self._columns_by_name.get(name.lower(), {}).values()
        return [column for column in alike if self._folded(column.name) == self._folded(name)]

    def colRegex(self, colName: str) -> Column:
        """The columns whose whole name matches a regular expression, which stands in backticks."""
        expect("colName", colName, str)
        if match := _PATTERN.fullmatch(colName):
            return Column(Star(parse_name(match[1]) if match[1] else (), pattern=match[2]))
        return self._column(colName)

    def _item(self, name: str) -> Column:
        return self.colRegex(name) if self._session._settings[frames.REGEX_COLUMN_NAMES] else self._column(name)

    def _column(self, name: str) -> Column:
        """The named column, tied to this DataFrame so that a join can tell it from another of the same name."""
        unresolved = named(name)
        if not isinstance(unresolved, UnresolvedAttribute):
            own = tuple(map(self._reference, self._plan.output)) if name == "*" else None
            return Column(unresolved, own)
        parts = unresolved.parts
        if len(parts) == 1 and len(found := self._columns_named(parts[0])) == 1:
            return Column(self._reference(found[0], parts[0]))
        self._select([unresolved])  # raises if the name is unknown or ambiguous
        for start in reversed(range(len(parts))):
            qualifier = list(map(self._folded, parts[:start]))
            for column in self._columns_named(parts[start]):
                if list(map(self._folded, column.qualifier[len(column.qualifier) - start :])) == qualifier:
                    value = self._reference(column, parts[start])
                    for field in parts[start + 1 :]:
                        value = UnresolvedExtract(value, value_of(field))
                    return Column(value if start == len(parts) - 1 else alias(value, parts[-1]))
        return Column(unresolved)

    def __getattr__(self, name: str) -> Column:
        if name.startswith("__") or "_plan" not in self.__dict__:
            raise AttributeError(name)
        if isinstance(failed := getattr(type(self), name, None), property):
            return failed.__get__(self)  # raises its own error again
        if not any(column.name == name for column in self._columns_named(name)):
            raise error("ATTRIBUTE_NOT_SUPPORTED", owner="This sparksql DataFrame", kind="column or method", name=name)
        return self._column(f"`{name.replace('`', '``')}`")

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *filter(str.isidentifier, self.columns)})

    def _ipython_key_completions_(self) -> list[str]:
        return self.columns

    def __repr__(self) -> str:
        return f"DataFrame[{', '.join(map(': '.join, self.dtypes))}]"


def checked_frame(other: object) -> Frame:
    if not isinstance(other, Frame):
        raise wrong_type("other", "DataFrame", other)
    return other
