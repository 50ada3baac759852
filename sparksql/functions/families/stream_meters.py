"""Tests that tell a stream what passes through them. The findings travel as the metrics of the task."""

from __future__ import annotations

from collections.abc import Hashable

import numpy as np
import pyarrow as pa

from sparksql.columnar.arrays import from_numpy
from sparksql.columnar.values import is_true, is_valid
from sparksql.functions.entries import primitive
from sparksql.functions.partition import current_partition
from sparksql.functions.vectors import integers


@primitive("tally", deterministic=False, strict=False)
def tally(flags: pa.Array, *, key: Hashable) -> pa.Array:
    """Counts the true values under the key. NULL becomes false."""
    chosen = is_true(flags)
    current_partition().metrics[key] += int(np.count_nonzero(chosen))
    return from_numpy(chosen)


@primitive("note_times", deterministic=False, strict=False)
def note_times(moments: pa.Array, *, key: Hashable) -> pa.Array:
    """Is always true. Counts the rows under `(key, least, greatest, mean)`, since metrics can only be added."""
    micros = integers(moments)[is_valid(moments)] if moments.null_count else integers(moments)
    if len(micros):
        current_partition().metrics[key, int(micros.min()), int(micros.max()), int(micros.mean())] += len(micros)
    return from_numpy(np.ones(len(moments), np.bool_))
