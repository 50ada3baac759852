"""The columns of a scan that no file stores: those of partition folders, `_metadata` and `input_file_name()`."""

from __future__ import annotations

import functools
import re
import urllib.parse
from collections.abc import Callable, Collection
from typing import Any

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Literal
from sparksql.catalyst.file_facts import METADATA
from sparksql.columnar.arrays import arrow_type, from_numpy
from sparksql.columnar.values import from_fields, repeat
from sparksql.sources.scanning import ColumnMaker, Piece, Share
from sparksql.storage.files import Entry
from sparksql.storage.paths import with_scheme

ROW_INDEX = "row_index"

_UNSAFE_IN_URI = re.compile(r"""[\s\x00-\x1f"#%<>?\[\\\]^`{|}\x7f-\x9f]""")


def _escaped(path: str) -> str:
    """As Java writes a URI, with letters of any script left as they are."""
    return _UNSAFE_IN_URI.sub(lambda match: urllib.parse.quote(match[0]), path)


def uri_of(path: str) -> str:
    return _escaped(f"file://{path}" if path.startswith("/") else path)


def modified_micros(file: Entry) -> int:
    return file.modified_ns // 1_000_000 * 1000  # Spark knows only milliseconds


_METADATA_FIELDS: dict[str, tuple[t.DataType, Callable[[Piece], Any]]] = {
    "file_path": (t.STRING, lambda piece: _escaped(with_scheme(piece.file.path))),
    "file_name": (t.STRING, lambda piece: _escaped(piece.file.name)),
    "file_size": (t.LONG, lambda piece: piece.file.size),
    "file_block_start": (t.LONG, lambda piece: piece.start),
    "file_block_length": (t.LONG, lambda piece: piece.length),
    "file_modification_time": (t.TIMESTAMP, lambda piece: modified_micros(piece.file)),
}
_FUNCTIONS: dict[str, tuple[t.DataType, Callable[[Piece], Any]]] = {
    "input_file_name": (t.STRING, lambda piece: uri_of(piece.file.path)),
    "input_file_block_start": _METADATA_FIELDS["file_block_start"],
    "input_file_block_length": _METADATA_FIELDS["file_block_length"],
}


def hidden_fields(taken_names: Collection[str], has_row_index: bool) -> list[t.StructField]:
    """In the order that `sparksql.catalyst.file_facts` gives."""
    name = METADATA
    while name in taken_names:
        name = f"_{name}"
    fields = [t.StructField(field, data_type, False) for field, (data_type, _) in _METADATA_FIELDS.items()]
    metadata = t.StructType(fields + [t.StructField(ROW_INDEX, t.LONG, False)] * has_row_index)
    functions = [t.StructField(function, data_type, False) for function, (data_type, _) in _FUNCTIONS.items()]
    return [t.StructField(name, metadata, False), *functions]


def hidden_column(field: t.StructField) -> ColumnMaker:
    if isinstance(field.dataType, t.StructType):
        return functools.partial(_metadata_column, field.dataType)
    return functools.partial(_function_column, field.name)


def _metadata_column(data_type: t.StructType, share: Share, batch: pa.RecordBatch) -> pa.Array:
    fields = [
        batch.column(batch.num_columns - 1)
        if field.name == ROW_INDEX
        else repeat(Literal(_METADATA_FIELDS[field.name][1](share.piece), field.dataType), batch.num_rows)
        for field in data_type
    ]
    return from_fields(fields, None, arrow_type(data_type))


def _function_column(name: str, share: Share, batch: pa.RecordBatch) -> pa.Array:
    data_type, value_of = _FUNCTIONS[name]
    value = Literal(value_of(share.piece), data_type)
    if data_type != t.STRING:
        return repeat(value, batch.num_rows)
    return pa.DictionaryArray.from_arrays(from_numpy(np.zeros(batch.num_rows, np.int8)), repeat(value, 1), safe=False)


def partition_column(level: int, data_type: t.DataType, share: Share, batch: pa.RecordBatch) -> pa.Array:
    return repeat(Literal(share.values[level], data_type), batch.num_rows)
