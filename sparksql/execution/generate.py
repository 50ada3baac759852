"""Takes arrays and maps apart into rows. However many elements a row has, each batch that it gives stays small."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.generators import ELEMENT, POSITION, Generate
from sparksql.catalyst.plans import ONE_ROW
from sparksql.codegen.taking import take_values
from sparksql.columnar.arrays import BATCH_ROWS, from_numpy, make_batch
from sparksql.columnar.values import Mask, Numbers, list_parts, only_where
from sparksql.core.task import TaskContext
from sparksql.execution.physical import Batches, PhysicalPlan
from sparksql.functions.families.collections.spans import spanning
from sparksql.functions.vectors import Integers, integers, offsets_of, pick

_MOST_REPEATED_BYTES = 1 << 26


def generate(child: PhysicalPlan, plan: Generate) -> PhysicalPlan:
    place = child.output.index(plan.source)
    carried = [position for position, column in enumerate(child.output) if column != plan.source]
    alone = plan.replace(child=ONE_ROW)  # a task that goes to another machine must not carry the plan's sources

    def run(batches: Batches, partition: int, task: TaskContext) -> Batches:
        for batch in batches:
            for made in _rows(alone, batch.column(place), [batch.column(position) for position in carried]):
                task.check_killed()
                yield made

    details = [plan.source, plan.columns, "outer" if plan.outer else None]
    return PhysicalPlan("Generate", details, [child], plan.output, child.rdd.map_partitions("Generate", run))


def _rows(plan: Generate, source: pa.Array, carried: Sequence[pa.Array]) -> Batches:
    if isinstance(plan.source.data_type, t.IntegralType):
        offsets, elements = offsets_of(np.maximum(integers(source), 0)), None
    else:
        offsets, elements = list_parts(source)
    lengths = np.diff(offsets)
    is_filled = lengths > 0
    is_padded = plan.outer and not is_filled.all()
    starts = offsets_of(np.maximum(lengths, 1)) if is_padded else offsets
    values = [_part(elements, part, column.data_type) for part, column in zip(plan.parts, plan.columns)]
    if len(lengths) and POSITION not in plan.parts and (lengths == 1).all():  # as with windows that do not overlap
        yield make_batch([*carried, *[value[: len(lengths)] for value in values if value is not None]], len(lengths))
        return
    if not (carried or is_padded or POSITION in plan.parts):
        for start in range(0, total := int(offsets[-1]), BATCH_ROWS):
            count = min(BATCH_ROWS, total - start)
            yield make_batch([value.slice(start, count) for value in values if value is not None], count)
        return
    for start, stop, first, edges in _stretches(starts, carried):
        spans, owners = (edges - start).astype(np.int32), slice(first, first + len(edges) - 1)
        rows = spanning(spans, np.arange(owners.start, owners.stop), 0)
        valid = _all_but(spans[:-1][~is_filled[owners]], stop - start) if is_padded else None
        skipped = edges[:-1] - starts[owners]  # by the first row, in earlier stretches
        columns = [take_values(column, rows) for column in carried]
        for value in values:
            if value is None:
                columns.append(from_numpy(spanning(spans, skipped, 1), valid))
            elif valid is None:
                columns.append(value[start:stop])
            else:
                columns.append(
                    _padded(value, spanning(spans, (offsets[owners] + skipped) * is_filled[owners], 1), valid)
                )
        yield make_batch(columns, stop - start)


def _all_but(places: Numbers, count: int) -> Mask:
    mask = np.ones(count, np.bool_)
    mask[places] = False
    return mask


def _padded(elements: pa.Array, places: Numbers, valid: Mask) -> pa.Array:
    if not len(elements) or elements.type.num_fields:  # a NULL row would still get the children of the first element
        return pick(elements, places, valid)
    return only_where(take_values(elements, places), valid)


def _part(elements: pa.Array, part: int, data_type: t.DataType) -> pa.Array | None:
    if part == POSITION:
        return None
    if data_type == t.NULL:
        return pa.nulls(len(elements))
    return elements if part == ELEMENT else elements.flatten()[part]


def _stretches(starts: Integers, carried: Sequence[pa.Array]) -> Iterator[tuple[int, int, int, Integers]]:
    """Cuts the output into ranges, each with its first input row and where that one and the next start and end."""
    wide = [
        column
        for column in carried
        if not (pa.types.is_primitive(column.type) or isinstance(column, pa.DictionaryArray | pa.Decimal128Array))
    ]
    start, total, size = 0, int(starts[-1]), BATCH_ROWS
    while start < total:
        stop = min(start + size, total)
        first, last = np.searchsorted(starts, (start, stop - 1), "right") - 1
        edges: Integers = starts[first : last + 2].copy()
        edges[0], edges[-1] = start, stop
        most = int(np.diff(edges).max()) if wide else 1
        if most > 1 and most * sum(column[first : last + 1].nbytes for column in wide) > _MOST_REPEATED_BYTES:
            size = (stop - start) // 2
        else:
            yield start, stop, int(first), edges
            start, size = stop, min(2 * size, BATCH_ROWS)
