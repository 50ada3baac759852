"""Arrow's JSON reader, for the batches in which it finds what Spark would: sound objects, with the expected types."""

from __future__ import annotations

import re

import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.columnar.values import is_true, is_valid, scalar_of, spread
from sparksql.functions.families.strings.text import Text

_FEW_ROWS = 16
_LARGEST_BATCH = 1 << 30
_NON_NUMBER = re.compile(rb"(?:NaN|Inf(?:inity)?)\s*[,\]}]")  # Arrow has other spellings of these than Spark


class Lines:
    """The texts of a batch, one on each line."""

    def __init__(self, data: pa.Buffer, texts: pa.Array) -> None:
        self.data, self.texts = data, texts

    @staticmethod
    def of(texts: pa.Array) -> Lines | None:
        """No sound object can span two lines that start with `{` and end with `}`, so each line has at least one."""
        present = texts.drop_null()
        if len(present) < _FEW_ROWS or present.nbytes > _LARGEST_BATCH:
            return None
        if not is_true(pc.and_(pc.starts_with(present, "{"), pc.ends_with(present, "}"))).all():
            return None
        data = Text(pc.binary_join_element_wise(present, scalar_of("", t.STRING), scalar_of("\n", t.STRING))).data
        raw = data.tobytes()
        if b"\0" in raw or ((b"NaN" in raw or b"Inf" in raw) and _NON_NUMBER.search(raw)):
            return None
        return Lines(pa.py_buffer(data), texts)

    def read(self, form: pa.StructType) -> pa.Array | None:
        """One struct for each text, unless some text needs Spark's own rules."""
        import pyarrow.json

        reading = pyarrow.json.ReadOptions(use_threads=False, block_size=self.data.size + 1)
        parsing = pyarrow.json.ParseOptions(explicit_schema=pa.schema(form), unexpected_field_behavior="ignore")
        try:
            table = pyarrow.json.read_json(pa.BufferReader(self.data), reading, parsing)
            table.validate(full=True)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            return None
        if table.num_rows != len(self.texts) - self.texts.null_count:
            return None
        structs = table.to_struct_array().combine_chunks()
        return spread(structs, is_valid(self.texts)) if self.texts.null_count else structs

    def text_at(self, keys: tuple[str, ...]) -> pa.Array | None:
        """The values under a chain of keys, if they are all strings, all integers or all booleans."""
        for form in (pa.string(), pa.int64(), pa.bool_()):
            for key in reversed(keys):
                form = pa.struct([(key, form)])
            if (found := self.read(form)) is not None:
                return pc.struct_field(found, [0] * len(keys)).cast(pa.string())
        return None
