"""Arrow arrays from the buffers that generated code has filled."""

from __future__ import annotations

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.codegen import text
from sparksql.codegen.datum import is_exact
from sparksql.columnar.arrays import INTEGER_OF_WIDTH, arrow_type

VIEW_BITS = 128  # a string's start and length


def fixed_array(data_type: t.DataType, bits: int, rows: int, validity: pa.Buffer | None, values: pa.Buffer) -> pa.Array:
    """A plain array if the values have the type's full width, and otherwise an encoded one."""
    if data_type == t.NULL:
        return pa.nulls(rows)
    kind = arrow_type(data_type)
    if is_exact(data_type) and kind.bit_width != bits:
        kind = INTEGER_OF_WIDTH[bits]
    return pa.Array.from_buffers(kind, rows, [validity, values])


def string_array(data_type: t.DataType, rows: int, validity: pa.Buffer | None, views: int, base: int = 0) -> pa.Array:
    """Copies the strings that the views at the address `views` point to."""
    size = text.total_length(views, rows)
    wide = size >= 1 << 31
    offsets, data = pa.allocate_buffer((rows + 1) * (8 if wide else 4)), pa.allocate_buffer(size)
    text.pack_strings(base, views, rows, offsets.address, wide, data.address)
    large = pa.large_string() if data_type == t.STRING else pa.large_binary()
    return pa.Array.from_buffers(large if wide else arrow_type(data_type), rows, [validity, offsets, data])
