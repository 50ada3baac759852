"""Aggregates over `session_window`. A new row can join two sessions, so the state keeps the rows of the open ones."""

from __future__ import annotations

from collections.abc import Mapping

from sparksql.catalyst import expressions as e
from sparksql.catalyst import plans as p
from sparksql.catalyst.generators import Generate
from sparksql.catalyst.ids import with_new_ids
from sparksql.catalyst.windows import Window
from sparksql.sql.streaming.batch_run import BatchRun
from sparksql.sql.streaming.event_time import EventColumn, is_session
from sparksql.sql.streaming.state import KeyedState, reached
from sparksql.sql.streaming.stateful import Stateful, described, end_of


def _session_key(node: p.Aggregate) -> e.Attribute | None:
    """The column that its input has just made out of the sessions that touch."""
    made = {column.id for column in node.child.aliases} if isinstance(node.child, p.Project) else set()
    keys = [key for key in map(e.unalias, node.keys) if isinstance(key, e.Attribute) and key.id in made]
    return next((key for key in keys if "spark.sessionWindow" in key.metadata), None)


def session_parts(node: p.Aggregate) -> list[p.LogicalPlan]:
    """The nodes from its input down to the one that gives each row a session of its own, or none."""
    parts = [node.child]
    while isinstance(parts[-1], p.Project | Window):
        parts += parts[-1].children
    last = parts[-1]
    if not (isinstance(last, Generate) and isinstance(last.child, p.Project) and _session_key(node)):
        return []
    is_merged = last.output_ids <= node.child.output_ids and any(isinstance(part, Window) for part in parts)
    return parts if is_merged and is_session(e.unalias(last.child.columns[-1])) else []


class Sessions(Stateful):
    name = "sessionWindowStateStoreSaveExec"

    def __init__(self, node: p.Aggregate, mode: str, times: Mapping[int, EventColumn]) -> None:
        columns = session_parts(node)[-1].output
        self.states, self.follows_watermark = [KeyedState(columns, 0, None)], mode == "append"
        self.signature = f"sessions of {described(columns, times)} by {described(node.keys, times)}, {mode}"

    def output(self, run: BatchRun, node: p.Aggregate) -> p.LogicalPlan:
        (state,), (*above, lone), session = self.states, session_parts(node), _session_key(node)
        assert session is not None
        new = self.in_time(run, lone, lone.output[-1]) if self.follows_watermark else lone
        plan: p.LogicalPlan = run.hold(p.Union((state.scan(), with_new_ids(new)), state.new_columns())).scan(
            lone.output
        )
        for part in reversed(above):
            plan = part.with_children([plan])
        plan = run.held_plan(plan)[0]
        is_over = reached(end_of(session, run.site), run.batch.watermark if self.follows_watermark else None)
        state.replace(run, p.Project(lone.output, p.Filter(e.Not(is_over), plan)))
        return node.replace(child=p.Filter(is_over, plan) if self.follows_watermark else plan)
