"""Columns whose values are each one Avro datum."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa

from sparksql.columnar.arrays import arrow_type
from sparksql.columnar.values import from_fields, spread
from sparksql.errors import error
from sparksql.functions.avro.decoding import column_of, resolved
from sparksql.functions.avro.shapes import Shape
from sparksql.functions.avro.wire import Malformed, Wire


def from_messages(messages: pa.Array, written: Shape, wanted: Shape, fails_fast: bool) -> pa.Array:
    """Unless it fails, a malformed record gives a struct of NULLs, and any other malformed value NULL."""
    wire, is_sound = Wire(written), np.ones(len(messages), np.bool_)

    def give_up(row: int, failure: Malformed) -> None:
        if fails_fast:
            raise error("MALFORMED_AVRO_MESSAGE", cause=failure) from None
        is_sound[row] = False

    values: dict[int, Any] = {}
    for row, message in enumerate(messages.to_pylist()):
        try:
            values[row] = wire.read(message)[0]
        except Malformed as failure:
            give_up(row, failure)
    try:
        column = column_of(list(values.values()), written)
    except Malformed:
        for row, value in values.items():
            try:
                column_of([value], written)
            except Malformed as failure:
                give_up(row, failure)
        column = column_of([value for row, value in values.items() if is_sound[row]], written)
    column = spread(column if wanted is written else resolved(column, written, wanted), is_sound)
    if wanted.kind != "record":
        return column
    return from_fields(column.flatten(), np.ones(len(column), np.bool_), arrow_type(wanted.data_type))
