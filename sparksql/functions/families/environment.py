"""Functions of the query's circumstances instead of its rows: the clock, the partition, and chance."""

from __future__ import annotations

import getpass
import secrets
import time
from contextvars import ContextVar
from typing import Any

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.coercion import cast_to
from sparksql.catalyst.expressions import Call, Expression, Literal, new_id
from sparksql.catalyst.function import CallSite
from sparksql.catalyst.plans import LogicalPlan
from sparksql.catalyst.subqueries import Subquery
from sparksql.columnar.arrays import from_numpy
from sparksql.columnar.values import repeat
from sparksql.errors import error
from sparksql.functions.arguments import constant
from sparksql.functions.entries import Primitive, primitive, rewrite
from sparksql.functions.partition import current_partition
from sparksql.functions.signature import TypeClass, optional
from sparksql.functions.xorshift import xorshift_of
from sparksql.settings import catalog
from sparksql.version import SPARK_VERSION, __version__

_ROW_NUMBER_BITS = 33
SEED = optional(TypeClass("an INT or a BIGINT", (t.INT, t.LONG).__contains__, for_null=t.INT))

LOGGED_IN_USER: ContextVar[str | None] = ContextVar("logged-in user", default=None)  # set by the server


class QueryTime(Call):
    """The moment at which the query starts."""


def _now() -> Literal:
    return Literal(time.time_ns() // 1000, t.TIMESTAMP)


@primitive("query_time")
def _query_time(*, rows: int) -> pa.Array:
    return repeat(_now(), rows)


def fix_query_time(plan: LogicalPlan, now: Literal | None = None) -> LogicalPlan:
    """Gives every reading of the clock in the plan one value."""
    now = now or _now()

    def in_expression(node: Expression) -> Expression:
        if isinstance(node, Subquery):
            return node.replace(plan=fix_query_time(node.plan, now))
        return now if isinstance(node, QueryTime) else node

    def in_plan(node: LogicalPlan) -> LogicalPlan:
        return node.map_expressions(lambda root: root.rewrite(up=in_expression, needs=QueryTime.kind))

    return plan.rewrite(up=in_plan, needs=QueryTime.kind)


@rewrite("current_timestamp now", args={}, examples={"now() = current_timestamp()": True})
def current_timestamp(site: CallSite) -> Expression:
    """The moment at which the query starts."""
    return QueryTime(_query_time, (), t.TIMESTAMP)


@rewrite("current_date curdate", args={}, examples={"current_date() = date(now())": True}, display="current_date")
def current_date(site: CallSite) -> Expression:
    """The date on which the query starts, in the session's time zone."""
    return cast_to(current_timestamp(site), t.DATE, site)


@rewrite("localtimestamp", args={}, examples={"year(localtimestamp()) > 2000": True})
def local_timestamp(site: CallSite) -> Expression:
    """The wall-clock time at which the query starts, in the session's time zone."""
    return cast_to(current_timestamp(site), t.TIMESTAMP_NTZ, site)


@rewrite("current_timezone", args={}, examples={"current_timezone()": "UTC"})
def current_timezone(site: CallSite) -> Expression:
    """The session's time zone."""
    return Literal(site.zone, t.STRING)


@rewrite(
    "current_database current_schema", args={}, examples={"current_database()": "default"}, display="current_schema"
)
def current_database(site: CallSite) -> Expression:
    """The database in which names without a qualifier are looked up."""
    return Literal(site.settings[catalog.DEFAULT_DATABASE], t.STRING)


@rewrite("current_catalog", args={}, examples={"current_catalog()": "spark_catalog"})
def current_catalog(site: CallSite) -> Expression:
    """The name of the session's catalog, which is its only one."""
    return Literal("spark_catalog", t.STRING)


@rewrite("current_path", args={}, examples={"current_path()": "system.builtin,system.session,spark_catalog.default"})
def current_path(site: CallSite) -> Expression:
    """The schemas in which a function's name is looked up, in order."""
    return Literal(f"system.builtin,system.session,spark_catalog.{site.settings[catalog.DEFAULT_DATABASE]}", t.STRING)


@primitive("user_name")
def _user_name(*, rows: int) -> pa.Array:
    # Not a literal from the start, since users share the analyzed plan of a view.
    return repeat(Literal(LOGGED_IN_USER.get() or getpass.getuser(), t.STRING), rows)


@rewrite("current_user session_user user", args={}, examples={"user() = current_user": True})
def current_user(site: CallSite) -> Expression:
    """The user who logged in to the server, or else the account under which the engine runs."""
    return _user_name.call(site, [], t.STRING)


@rewrite("version", args={}, examples={"split(version(), ' ')[0]": SPARK_VERSION})
def version(site: CallSite) -> Expression:
    """The version of Spark that sparksql follows, a space, and its own."""
    return Literal(f"{SPARK_VERSION} sparksql-{__version__}", t.STRING)


@primitive("partition_number", deterministic=False)
def _partition_number(*, rows: int) -> pa.Array:
    return from_numpy(np.full(rows, current_partition().number, np.int32))


@rewrite("spark_partition_id", args={}, examples={"spark_partition_id()": 0}, display="SPARK_PARTITION_ID")
def partition_id(site: CallSite) -> Expression:
    """The number of the row's partition."""
    return _partition_number.call(site, [], t.INT)


@primitive("row_identity", deterministic=False)
def _row_identity(*, rows: int, stream: int) -> pa.Array:
    partition = current_partition()
    start = partition.streams.get(stream, partition.number << _ROW_NUMBER_BITS)
    partition.streams[stream] = start + rows
    return from_numpy(np.arange(start, start + rows, dtype=np.int64))


@rewrite("monotonically_increasing_id", args={}, examples={"monotonically_increasing_id()": 0})
def increasing_id(site: CallSite) -> Expression:
    """A unique, rising number: the partition's number in the upper 31 bits, and the row's place in it below."""
    return _row_identity.call(site, [], t.LONG, stream=new_id())


def generator_of(seed: int, stream: int) -> Any:
    partition = current_partition()
    if stream not in partition.streams:
        partition.streams[stream] = np.random.default_rng([seed % (1 << 64), partition.number])
    return partition.streams[stream]


@primitive("uniform_draws", deterministic=False)
def _uniform_draws(*, rows: int, seed: int, stream: int) -> pa.Array:
    return from_numpy(xorshift_of(seed, stream).uniform(rows))


@primitive("normal_draws", deterministic=False)
def _normal_draws(*, rows: int, seed: int, stream: int) -> pa.Array:
    return from_numpy(xorshift_of(seed, stream).normal(rows))


@primitive("poisson_draws", deterministic=False)
def _poisson_draws(*, rows: int, mean: float, seed: int, stream: int) -> pa.Array:
    return from_numpy(generator_of(seed, stream).poisson(mean, rows))


def poisson_draws(site: CallSite, mean: float, seed: int) -> Expression:
    """How often each row is in a sample with replacement."""
    return _poisson_draws.call(site, [], t.LONG, mean=mean, seed=seed, stream=new_id())


def _draws(kind: Primitive, name: str, site: CallSite, seed: Expression | None) -> Expression:
    """The seed is fixed now, so that a task that runs again draws the same numbers."""
    if seed is not None and not seed.foldable:
        raise error("SEED_EXPRESSION_IS_UNFOLDABLE", at=site.origin, function=name)
    chosen = secrets.randbits(63) if seed is None else constant(name, "seed", seed, site) or 0
    return kind.call(site, [], t.DOUBLE, seed=chosen, stream=new_id())


@rewrite("rand random", args={"seed": SEED}, examples={"rand(7) = rand(7)": True})
def rand(site: CallSite, seed: Expression | None = None) -> Expression:
    """A random number from 0 up to 1. With a seed, each partition draws the numbers that it does in Spark."""
    return _draws(_uniform_draws, "rand", site, seed)


@rewrite("randn", args={"seed": SEED}, examples={"randn(7) = randn(7)": True})
def randn(site: CallSite, seed: Expression | None = None) -> Expression:
    """A random number from the standard normal distribution, seeded as `rand` is."""
    return _draws(_normal_draws, "randn", site, seed)
