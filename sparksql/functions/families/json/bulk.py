"""Arrow's JSON reader, for the batches in which it finds what Spark would: sound objects, with the expected types."""

from __future__ import annotations

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from sparksql.columnar.values import is_true, is_valid, only_where, spread
from sparksql.functions.families.casts.to_text import concatenated
from sparksql.functions.families.collections.lists import Lists
from sparksql.functions.families.records.values import matches, or_else
from sparksql.functions.families.strings.text import Text
from sparksql.functions.vectors import pick

_FEW_ROWS = 16
_LARGEST_BATCH = 1 << 30
_READ_OTHERWISE = r"\x00|(NaN|Inf|Infinity|-0)\s*[,\]}]"  # what may mean something else to Arrow than to Spark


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
        if matches(present, _READ_OTHERWISE).any():
            return None
        data = Text(concatenated(present, "\n")).data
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

    def text_at(self, steps: Sequence[str | int]) -> pa.Array | None:
        """The values under a chain of keys and indexes, if they are all strings, all integers or all booleans."""
        for form in (pa.string(), pa.int64(), pa.bool_()):
            for step in reversed(steps):
                form = pa.struct([(step, form)]) if isinstance(step, str) else pa.list_(form)
            if (found := self.read(form)) is not None:
                return _followed(found, steps)
        return None


def _followed(found: pa.Array, steps: Sequence[str | int]) -> pa.Array:
    """A null under a key counts as absent, but one in an array is the text `null`."""
    for step in steps:
        if isinstance(step, str):
            found = found.flatten()[0]
            present = is_valid(found)
        else:
            lists = Lists.of(found)
            present = lists.lengths > step
            found = pick(lists.elements, lists.offsets[:-1] + step, present)
    return only_where(or_else(found.cast(pa.string()), "null"), present)
