"""Carries out the statements that are not queries. Each module here declares its commands with `runs`."""

from __future__ import annotations

import functools
import importlib
import pkgutil
from collections.abc import Mapping
from typing import TYPE_CHECKING

from sparksql.catalyst.commands import Command
from sparksql.catalyst.expressions import Literal
from sparksql.catalyst.plans import LogicalPlan

if TYPE_CHECKING:
    from sparksql.sql.session import SparkSession


@functools.cache
def _load_runners() -> None:
    for module in pkgutil.iter_modules(__path__, f"{__name__}."):
        importlib.import_module(module.name)


def run_command(
    session: SparkSession, command: Command, parameters: Mapping[str | int, Literal] | None = None
) -> LogicalPlan:
    """Gives a plan of its result rows."""
    from sparksql.sql.commands.base import Context, result
    from sparksql.sql.commands.connected import runner_for

    _load_runners()
    context = Context(session, parameters or {})
    rows = runner_for(context, command)(context, command)
    return result() if rows is None else rows
