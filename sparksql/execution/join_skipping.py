"""Tells a scan which keys the small side of its join holds, so that it skips folders, row groups and batches."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import expressions as e
from sparksql.catalyst import plans as p
from sparksql.catalyst import types as t
from sparksql.catalyst.optimizer import properties
from sparksql.columnar.arrays import plain
from sparksql.columnar.values import internal_values
from sparksql.execution.small_sides import SideTooLarge, SmallSides
from sparksql.sources.files import FileSource

_LEAST_SCANNED_ROWS = 20_000_000  # of one column. Below this, a vain attempt costs a noticeable share of the scan
_DEAR_SCANNED_ROWS = 200_000_000  # worth an attempt even if the estimates promise little
_FOLDER_DEARNESS = 100
_LEAST_ROWS_PER_SIDE_ROW = 50
_MOST_KEPT_SHARE = 0.7
_MOST_LISTED_KEYS = 2000  # of more, only the range is told
_MOST_STEPS = 40
_KEY_TYPES = (t.IntegralType, t.DateType, t.TimestampType, t.TimestampNTZType, t.StringType)
# The sides, 0 being the left, whose rows count for nothing unless they have a match.
_NEEDS_MATCH = {p.JoinType.INNER: (0, 1), p.JoinType.SEMI: (0, 1), p.JoinType.RIGHT: (0,), p.JoinType.FULL: ()}


class _Way(NamedTuple):
    """Down to the scan that a column comes from."""

    path: list[tuple[p.LogicalPlan, int]]
    scan: p.Scan
    column: e.Attribute


def with_join_keys_in_scans(plan: p.LogicalPlan, sides: SmallSides) -> p.LogicalPlan:
    def visit(node: p.LogicalPlan) -> p.LogicalPlan:
        if isinstance(node, p.Join):
            for large, way, key in _chances(node, sides):
                with contextlib.suppress(SideTooLarge):
                    return _told(node, large, way, key, sides)
        return node

    return plan.rewrite(up=visit, needs=p.Join.kind)


def _chances(join: p.Join, sides: SmallSides) -> Iterator[tuple[int, _Way, e.Attribute]]:
    estimator = sides.estimator
    for large in _NEEDS_MATCH.get(join.how, (1,)):
        small = join.children[1 - large]
        for pair in properties.join_keys(join):
            key, way = (pair.right, pair.left)[large], _way_down(join.children[large], (pair.left, pair.right)[large])
            if way is None or pair.operator != "=" or not isinstance(key, e.Attribute):
                continue
            rows = estimator.rows(way.scan)
            if rows < _LEAST_SCANNED_ROWS / _dearness(way) or not isinstance(key.data_type, _KEY_TYPES):
                continue
            stored = way.scan.relation.statistics(way.scan).columns.get(way.column.id)
            if stored and stored.is_clustered and sides.takes(small, rows / _LEAST_ROWS_PER_SIDE_ROW):
                scanned = estimator.column(way.scan, way.column.id).distinct or 0
                is_dear = rows * _dearness(way) >= _DEAR_SCANNED_ROWS and small.contains(p.Filter)
                if is_dear or (estimator.column(small, key.id).distinct or scanned) <= _MOST_KEPT_SHARE * scanned:
                    yield large, way, key


def _dearness(way: _Way) -> int:
    """Folders are worth skipping sooner, since each has files to list and open."""
    relation, ordinals = way.scan.relation, dict(zip([column.id for column in way.scan.columns], way.scan.ordinals))
    is_by_folder = isinstance(relation, FileSource) and relation.is_partition_column(ordinals[way.column.id])
    return _FOLDER_DEARNESS if is_by_folder else len(ordinals)


def _way_down(plan: p.LogicalPlan, column: e.Expression) -> _Way | None:
    """Through operators that give no row with a key for a row that lacks it."""
    path: list[tuple[p.LogicalPlan, int]] = []
    while isinstance(column, e.Attribute) and len(path) < _MOST_STEPS:
        side = 0
        if isinstance(plan, p.Scan):
            return _Way(path, plan, column)
        if not properties.all_deterministic(plan.expressions):
            return None
        if isinstance(plan, p.Project):
            column = properties.definitions(plan.columns).get(column.id, column)
        elif isinstance(plan, p.Join):
            side = int(column.id in plan.right.output_ids)
            is_from_left = column.id in plan.left.output_ids and plan.how not in (p.JoinType.RIGHT, p.JoinType.FULL)
            if not (is_from_left or (side and plan.how is p.JoinType.INNER)):
                return None
        elif not isinstance(plan, p.Filter):
            return None
        path.append((plan, side))
        plan = plan.children[side]
    return None


def _told(join: p.Join, large: int, way: _Way, key: e.Attribute, sides: SmallSides) -> p.LogicalPlan:
    small, batch = sides.run(join.children[1 - large])
    place = [column.id for column in small.output].index(key.id)
    hint = _among(way.column, plain(batch.column(place), key.data_type).drop_null())
    plan: p.LogicalPlan = way.scan.replace(filters=(*way.scan.filters, hint))
    sides.estimator.assume(plan, sides.estimator.estimate(way.scan))
    for parent, side in reversed(way.path):
        plan = parent.with_children([plan if at == side else child for at, child in enumerate(parent.children)])
    return join.with_children([small, plan] if large else [plan, small])


def _among(column: e.Attribute, keys: pa.Array) -> e.Expression:
    def literals(values: pa.Array) -> list[e.Literal]:
        return [e.Literal(value, column.data_type) for value in internal_values(values, column.data_type)]

    # The first few keys often show that there are too many, at a fraction of the cost.
    for part in (keys[: 2 * _MOST_LISTED_KEYS], keys):
        if len(distinct := part.unique()) > _MOST_LISTED_KEYS:
            break
    else:
        return e.In(column, tuple(literals(distinct)))
    low, high = literals(pa.concat_arrays([pa.repeat(bound, 1) for bound in pc.min_max(keys).values()]))
    return e.all_of([e.Comparison(">=", column, low), e.Comparison("<=", column, high)])
