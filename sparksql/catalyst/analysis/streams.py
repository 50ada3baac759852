"""The steps of a stream."""

from __future__ import annotations

from sparksql.catalyst.analysis.context import Analysis
from sparksql.catalyst.analysis.scope import Resolved, sealed
from sparksql.catalyst.streams import StreamStep


def resolve_step(analysis: Analysis, node: StreamStep, source: Resolved) -> Resolved:
    return sealed(node.with_children([source.plan]), source.scope.lineage)
