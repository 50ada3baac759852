"""Reads CSV, JSON or XML records that an RDD or a DataFrame holds as strings."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from sparksql.catalyst import types as t
from sparksql.catalyst.optimizer.estimator import Estimator
from sparksql.catalyst.plans import Scan
from sparksql.errors import error
from sparksql.rdd import RDD
from sparksql.sources.formats import strings_source
from sparksql.sources.options import Options
from sparksql.sql.arguments import expect
from sparksql.sql.dataframe import DataFrame

if TYPE_CHECKING:
    from sparksql.sql.session import SparkSession


def read_strings(
    session: SparkSession,
    given: RDD[Any] | DataFrame,
    format: str,
    options: Mapping[str, object],
    schema: t.StructType | None,
) -> DataFrame:
    expect("path", given, str, list, RDD, DataFrame)
    if isinstance(given, RDD):
        rows = given.map(lambda record: (record.decode() if isinstance(record, bytes) else str(record),))
        given = session.createDataFrame(rows, "value STRING")
    fields = given.schema.fields
    if len(fields) != 1:
        raise error("DATAFRAME_INPUT_NOT_SINGLE_COLUMN", count=len(fields))
    if not isinstance(fields[0].dataType, t.StringType):
        raise error("DATAFRAME_INPUT_NOT_STRING_TYPE", type=fields[0].dataType.sql)
    query = given._query()
    count, runtime = Estimator().rows(query.optimized), query.context.runtime
    source = strings_source(format)(query.rdd, count, runtime, Options(options, session._settings), schema)
    return DataFrame(session, Scan.of(source))
