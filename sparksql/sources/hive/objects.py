"""JsonSerDe. It differs from our JSON files in that names ignore case and a map's keys may be of any simple type."""

from __future__ import annotations

from collections.abc import Iterator

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Mode
from sparksql.columnar.arrays import make_batch
from sparksql.functions.families.casts import cast_array
from sparksql.sources.hive.properties import Properties
from sparksql.sources.json.documents import Documents
from sparksql.sources.json.format import JsonFormat
from sparksql.sources.json.writer import JsonOutput
from sparksql.sources.options import Options
from sparksql.sources.text.blocks import Block


def _as_parsed(data_type: t.DataType) -> t.DataType:
    match data_type:
        case t.StructType():
            return _fields_as_parsed(data_type)
        case t.ArrayType():
            return t.ArrayType(_as_parsed(data_type.elementType))
        case t.MapType():
            return t.MapType(t.STRING, _as_parsed(data_type.valueType))
    return data_type


def _fields_as_parsed(schema: t.StructType) -> t.StructType:
    return t.StructType([t.StructField(field.name.lower(), _as_parsed(field.dataType)) for field in schema])


class _CaseBlindFormat(JsonFormat):
    def _documents(self, texts: Block | pa.Array) -> Documents:
        documents = super()._documents(texts)
        tape = documents.tape
        tape.names = [name.lower() for name in tape.names]
        return documents


class ObjectParser:
    """Tasks get it pickled."""

    def __init__(self, properties: Properties, options: Options, schema: t.StructType, wanted: t.StructType) -> None:
        self._zone, self._wanted, self._schema = properties.values.zone, wanted, _fields_as_parsed(schema)
        given = {"timeZone": self._zone, "mode": None if properties.is_strict else "PERMISSIVE"}
        self._format = _CaseBlindFormat(Options(given, options.settings), self._schema, is_decoded=False)

    def __call__(self, blocks: Iterator[Block]) -> Iterator[pa.RecordBatch]:
        parsed = _fields_as_parsed(self._wanted)
        for batch in self._format.batches(parsed, self._schema, blocks):
            columns = [
                cast_array(column, source.dataType, target.dataType, Mode.ANSI, self._zone)
                for column, source, target in zip(batch.columns, parsed, self._wanted)
            ]
            yield make_batch(columns, batch.num_rows)


def object_output(properties: Properties, options: Options, schema: t.StructType) -> JsonOutput:
    moments = dict.fromkeys(("timestampFormat", "timestampNTZFormat"), "yyyy-MM-dd HH:mm:ss.SSSSSS")
    given = {"timeZone": properties.values.zone, "ignoreNullFields": "false", **moments}
    return JsonOutput(schema, Options(given, options.settings))
