"""Sends a DataFrame's rows to whatever writes their format: files, a Delta table or a connector."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from sparksql.catalyst.plans import Repartition
from sparksql.errors import unsupported
from sparksql.sources.formats import connector_for, is_delta
from sparksql.sources.options import Options
from sparksql.sql.arguments import illegal

if TYPE_CHECKING:
    import pyarrow as pa

    from sparksql.core.task import TaskContext
    from sparksql.sources.connector import Write
    from sparksql.sql.dataframe.base import Frame


def save_rows(
    frame: Frame, format: str, path: str | None, mode: str, partition_by: Sequence[str], options: Mapping[str, str]
) -> None:
    session = frame._session
    if (connector := connector_for(format, session._views.connectors)) is not None:
        if partition_by:
            raise unsupported(f"partitionBy with the format {format}")
        given = Options({**options, "path": path} if path else options, session._settings)
        if (write := connector.write(given, frame._plan.schema, mode)) is not None:
            run_write(frame, write)
        return
    is_stored = format.lower() != "noop"
    if is_stored and not path:
        raise illegal("path", path, "the folder to write to")
    if is_delta(format):
        from sparksql.sources.delta.log import Log
        from sparksql.sql.commands.base import Context
        from sparksql.sql.delta.writing import save

        log = Log(path or "", Options(options, session._settings))
        return save(Context(session, {}), log, frame._plan, mode, partition_by)
    from sparksql.execution.write import write_files

    with frame._execution() as query:
        write_files(query, format, path or "", mode, partition_by, options)
    if is_stored:
        session.catalog.refreshByPath(path or "")


def run_write(frame: Frame, write: Write) -> None:
    from sparksql.execution.batches import plain_batches

    data_types = [column.data_type for column in frame._plan.output]
    finished: dict[int, Any] = {}  # a failed job gives no results

    def task(batches: Iterator[pa.RecordBatch], context: TaskContext) -> Any:
        finished[context.partition] = message = write.task(plain_batches(batches, data_types), context)
        return message

    with frame._execution(Repartition(1, (), frame._plan) if write.needs_one_task else None) as query:
        try:
            finished.update(enumerate(messages := query.run(task)))
            write.commit(messages)
        except BaseException:
            count = query.physical.rdd.num_partitions if "physical" in vars(query) else 0
            write.abort([finished.get(partition) for partition in range(count)])
            raise
