"""The growth of a cumulative counter from row to row."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Expression
from sparksql.catalyst.function import CallSite
from sparksql.catalyst.windows import WindowCall, WindowFrame
from sparksql.columnar.runs import SortedRows
from sparksql.columnar.values import is_true, is_valid, only_where, scalar_of
from sparksql.errors import error
from sparksql.functions.comparisons import compare
from sparksql.functions.entries import primitive, rewrite
from sparksql.functions.signature import NUMERIC, TypeClass, optional
from sparksql.functions.vectors import pick

_COUNTER = TypeClass("a number", NUMERIC.accepts, for_null=t.DOUBLE)
_MOMENT = TypeClass("a timestamp", (t.TIMESTAMP, t.TIMESTAMP_NTZ).__contains__, for_null=t.TIMESTAMP)


@primitive("counter_diff")
def _growth(rows: SortedRows, counter: pa.Array, start: pa.Array | None = None, *, data_type: t.DataType) -> pa.Array:
    if is_true(compare("<", counter, scalar_of(0, data_type), data_type)).any():
        raise error("COUNTER_DIFF_NEGATIVE_COUNTER_VALUE")
    counted = is_valid(counter)
    earlier = np.append(-1, np.maximum.accumulate(np.where(counted, rows.places, -1))[:-1])
    follows = counted & (earlier >= rows.partitions.start)
    before = pick(counter, earlier, follows)
    goes_on = is_true(compare(">=", counter, before, data_type))
    if start is not None:
        start_before = pick(start, earlier, follows)
        if is_true(pc.less(start, start_before)).any():
            raise error("COUNTER_DIFF_START_TIME_DECREASED")
        goes_on = goes_on & ~is_true(pc.greater(start, start_before))
    if isinstance(data_type, t.DecimalType):  # Arrow wants room for one more digit
        before = before.cast(pa.decimal256(data_type.precision, data_type.scale))
    return only_where(pc.subtract(counter, before), goes_on).cast(counter.type)


@rewrite(
    "counter_diff",
    args={"value": _COUNTER, "startTime": optional(_MOMENT)},
    examples={"counter_diff(5) OVER (ORDER BY 1)": None},
)
def counter_diff(site: CallSite, *args: Expression) -> Expression:
    """How much a counter has grown since its previous value. NULL after a reset: it fell, or `startTime` moved on."""
    frame = WindowFrame(False, None, 0)
    return WindowCall(_growth, args, args[0].data_type, True, own_frame=frame, origin=site.origin)
