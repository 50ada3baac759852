"""What calls give on one engine. The same code serves PySpark and sparksql, so it imports neither."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from sql_tests.results import error_name

ERROR = "error"
_SETTINGS = {
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.timeType.enabled": "true",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",  # compiling would take most of Spark's time
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.subexpressionElimination.enabled": "false",
}


class Call(NamedTuple):
    function: str
    kind: str  # scalar, aggregate, window, generator or table
    template: str  # `{0}` stands for the first of the columns
    columns: tuple[tuple[str, ...], ...] = ()  # their values, as SQL

    def __str__(self) -> str:
        return self.template.format(*[f"[{' | '.join(values)}]" for values in self.columns])

    def by_rows(self) -> list[Call]:
        """A call for each row but the last, which is NULL and stays in all."""
        pairs = [tuple((values[row], values[-1]) for values in self.columns) for row in range(self.rows - 1)]
        return [self._replace(columns=columns) for columns in pairs if len(pairs) > 1]

    @property
    def rows(self) -> int:
        return len(self.columns[0]) if self.columns else 1


Outcome = list[str]  # the type and each row's value, or ERROR and its condition


def source(calls: Sequence[Call]) -> str:
    """A query with the column `v0` for the first call, `v1` for the second, and so on."""
    names = {values: f"c{n}" for n, values in enumerate(dict.fromkeys(c for call in calls for c in call.columns))}
    texts = [call.template.format(*map(names.get, call.columns)) for call in calls]
    rows = ", ".join(f"({', '.join([str(row), *(values[row] for values in names)])})" for row in range(calls[0].rows))
    table = f"VALUES {rows} AS t({', '.join(['id', *names.values()])})"
    if calls[0].kind == "table":
        return f"SELECT struct(g.*) AS v0 FROM {table}, LATERAL {texts[0]} AS g"
    if calls[0].kind == "generator":
        return f"SELECT struct(*) AS v0 FROM (SELECT {texts[0]} FROM {table})"
    return f"SELECT {', '.join(f'{text} AS v{n}' for n, text in enumerate(texts))} FROM {table}"


def _call_java(method: Any, *args: str) -> Any:
    """Calls it as py4j does. PySpark would spend a tenth of a second on translating an exception."""
    from py4j.protocol import CALL_COMMAND_NAME, END_COMMAND_PART, get_return_value

    command = CALL_COMMAND_NAME + method.command_header + method._build_args(*args)[0] + END_COMMAND_PART
    return get_return_value(method.gateway_client.send_command(command), method.gateway_client)


def _frame(session: Any, query: str) -> Any:
    if not type(session).__module__.startswith("pyspark."):
        return session.sql(query)
    from pyspark.sql import DataFrame

    frame = _call_java(session._jsparkSession.sql, query)
    _call_java(frame.queryExecution().optimizedPlan)  # Spark's optimizer computes a projection of VALUES
    return DataFrame(frame, session)


def _run(session: Any, calls: Sequence[Call]) -> Iterator[tuple[Call, Outcome]]:
    # Text holds every type, and bytes hold every text.
    shown = ", ".join(f"typeof(v{n}), binary(string(v{n}))" for n in range(len(calls)))
    try:
        rows = _frame(session, f"SELECT {shown} FROM ({source(calls)})").collect()
    except Exception as failure:
        if isinstance(failure, ConnectionError) or type(failure).__name__ == "Py4JNetworkError":
            raise
        if len(calls) == 1:
            yield calls[0], [ERROR, error_name(failure)]
        else:
            for part in _in_batches(calls, -(-len(calls) // 6)):
                yield from _run(session, part)
        return
    for n, call in enumerate(calls):
        values = [row[2 * n + 1] for row in rows]
        texts = ["NULL" if value is None else repr(value.decode(errors="backslashreplace")) for value in values]
        yield call, [rows[0][2 * n] if rows else "no rows", *texts]


def _in_batches(calls: Sequence[Call], size: int) -> Iterator[Sequence[Call]]:
    return (calls[start : start + size] for start in range(0, len(calls), size))


def _shape(call: Call) -> tuple[str, int]:
    return call.kind, call.rows


def outcomes(
    spark: Any, calls: Sequence[Call], ansi: bool, failing: Collection[Call]
) -> Iterator[tuple[Call, Outcome]]:
    """Calls share queries, but for those that are expected to fail. A query that fails is split."""
    session = spark.newSession()
    for key, value in (_SETTINGS | {"spark.sql.ansi.enabled": str(ansi).lower()}).items():
        session.conf.set(key, value)
    for (kind, _), group in itertools.groupby(sorted(calls, key=_shape), _shape):
        alike = list(group)
        yield from (pair for call in alike if call in failing for pair in _run(session, [call]))
        for batch in _in_batches(
            [call for call in alike if call not in failing], 1 if kind in ("generator", "table") else 36
        ):
            yield from _run(session, batch)
