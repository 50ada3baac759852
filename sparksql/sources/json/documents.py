"""Some scanned JSON documents, which are lines, files or strings: their records, and what is wrong with them."""

from __future__ import annotations

import codecs
import re

import numpy as np
import pyarrow as pa

from sparksql.columnar.arrays import from_numpy, room_for
from sparksql.columnar.values import Mask, Numbers
from sparksql.errors import PySparkException, error
from sparksql.functions.compiled.json import layout
from sparksql.functions.compiled.json.layout import Allowed
from sparksql.functions.compiled.json.tokens import find_line_breaks
from sparksql.functions.json.reading import Misfit
from sparksql.functions.json.tape import Nodes, Tape, call
from sparksql.sources.records import OTHER_MODES
from sparksql.sources.text.blocks import BLOCK_BYTES, Block

_SHOWN_BYTES, _SHORT_LINE = 60, 16
_OPTIONS_BY_TEXT = {
    (b"//", b"/*"): "allowComments",
    tuple(bytes([code]) for code in range(32)): "allowUnquotedControlChars",
    (b"\\",): "allowBackslashEscapingAnyCharacter",
}


def _line_bounds(block: Block, data: Numbers) -> tuple[Numbers, Numbers]:
    """Faster than the block's own. It may add blank lines, which hold no record."""
    breaks = room_for(min(len(data), BLOCK_BYTES) // _SHORT_LINE, np.int64)
    if block.separator is not None or (count := call(find_line_breaks, data, len(data), breaks, len(breaks))) < 0:
        return block.line_bounds()
    return np.append(0, breaks[:count] + 1), np.append(breaks[:count], len(data))


def _advice(before: bytes, rest: bytes, is_line: bool) -> str:
    """From the text on both sides of a fault."""
    if before.rstrip().endswith(b",") and rest[:1] in b"]}":
        return "JSON allows no comma after the last value. "
    options = [name for starts, name in _OPTIONS_BY_TEXT.items() if rest.startswith(starts)]
    options += ["allowUnquotedFieldNames"] * (rest[:1].isalpha() and before.rstrip().endswith(b"{"))
    options += ["allowNumericLeadingZeros"] * bool(re.search(rb"(?<![\d.])0\d+$", before))
    options += ["multiLine"] * (is_line and rest[:1] in b":]}" and b"{" not in before)
    return "".join([f"It may need the option {name}. " for name in options])


class Documents:
    """A record is a document's value, or an element of it if it is an array. All records must be objects."""

    def __init__(self, tape: Tape, block: Block | None = None, is_whole: bool = False) -> None:
        self.tape, self._block, self._is_whole = tape, block, is_whole
        self._nodes = nodes = tape.documents
        _, values = nodes.children(layout.DOCUMENTS)
        if values.kinds & layout.ARRAYS:
            elements = values.children(layout.ARRAYS)[1].places
            values = Nodes(tape, np.sort(np.append(values.places[~values.are(layout.ARRAYS)], elements), kind="stable"))
        self.values = values

    @staticmethod
    def of_block(block: Block, is_whole: bool, allowed: Allowed) -> Documents:
        data = np.frombuffer(block.data, np.uint8)
        starts, ends = (np.array([0]), np.array([len(data)])) if is_whole else _line_bounds(block, data)
        # Files that were joined have a byte order mark in the middle.
        for row in np.flatnonzero(data.take(starts, mode="clip") == codecs.BOM_UTF8[0]) if len(data) else ():
            starts[row] += len(codecs.BOM_UTF8) * block.data.startswith(codecs.BOM_UTF8, starts[row], ends[row])
        return Documents(Tape(data, starts, ends, allowed), block, is_whole)

    def __len__(self) -> int:
        return len(self._nodes)

    def owners(self, nodes: Nodes) -> Numbers:
        """The document of each node."""
        return np.searchsorted(self._nodes.places, nodes.places, "right") - 1

    def broken(self, record_kinds: int = layout.OBJECTS) -> Mask:
        """The documents that are not JSON, or have a record of another kind."""
        broken = ~self._nodes.are(layout.DOCUMENTS)
        if self.values.kinds & ~record_kinds:
            broken[self.owners(self.values[~self.values.are(record_kinds)])] = True
        return broken

    def records(self) -> Nodes:
        """A broken document stands as one record, which is no object."""
        if not (broken := self.broken()).any():
            return self.values
        sound = self.values.places[~broken[self.owners(self.values)]]
        return Nodes(self.tape, np.sort(np.append(sound, self._nodes.places[broken]), kind="stable"))

    def roots(self) -> Nodes:
        """The values of the documents, whatever their kinds, and each malformed document itself."""
        values = self._nodes.children(layout.DOCUMENTS)[1].places
        return Nodes(self.tape, np.sort(np.append(values, self._nodes.places[~self._nodes.are(layout.DOCUMENTS)])))

    def texts(self, rows: Numbers, valid: Mask) -> pa.Array:
        """Of the documents in these rows, as a dictionary, since one file may be the text of many records."""
        used, codes = np.unique(rows[valid], return_inverse=True)
        indices = np.zeros(len(rows), np.int32)
        indices[valid] = codes
        entries = self.tape.pieces(self.tape.starts[used], self.tape.ends[used])
        return pa.DictionaryArray.from_arrays(from_numpy(indices, valid), entries)

    def fault(self, row: int) -> PySparkException:
        """Of a broken document."""
        node = self._nodes[[row]]
        if node.kinds == layout.DOCUMENTS:
            own = self.values[(self.owners(self.values) == row) & ~self.values.are(layout.OBJECTS)]
            start, end = (int(own.word(word)[0]) for word in (layout.START, layout.END))
            return self._failure(start, f"has {self._shown(start, end)} where an object should be. {OTHER_MODES}")
        start, place, end = int(self.tape.starts[row]), int(node.word(layout.END)[0]), int(self.tape.ends[row])
        if node.keys[0] > layout.DEEPEST:
            return self._failure(place, f"is nested more than {layout.DEEPEST:,} levels deep")
        if place >= end:
            spans = "If a value spans several lines, set the option multiLine to true. "
            advice = "" if self._is_whole or self._block is None else spans
            return self._failure(max(start, end - 1), f"ends in the middle of a value. {advice}{OTHER_MODES}")
        before, rest = bytes(self.tape.data[start:place][-_SHOWN_BYTES:]), bytes(self.tape.data[place:end][:2])
        advice = _advice(before, rest, is_line=self._block is not None and not self._is_whole)
        shown = self._shown(max(start, place - _SHOWN_BYTES // 2), end)
        return self._failure(place, f"is not JSON at column {self._column(place)}, near {shown}. {advice}{OTHER_MODES}")

    def misfit(self, misfit: Misfit) -> PySparkException:
        value = f"{self._shown(misfit.start, misfit.end)} for the column `{misfit.column}`"
        return self._failure(
            misfit.start, f"has {value}, which is not a value of {misfit.data_type.sql}. {OTHER_MODES}"
        )

    def _shown(self, start: int, end: int) -> str:
        text = bytes(self.tape.data[start : min(end, start + _SHOWN_BYTES)]).decode(errors="ignore")
        return " ".join(text.split()) + "..." * (end - start > _SHOWN_BYTES)

    def _column(self, place: int) -> int:
        start = self.tape.starts[np.searchsorted(self.tape.starts, place, "right") - 1]
        return len(bytes(self.tape.data[start:place]).rpartition(b"\n")[2].decode(errors="replace")) + 1

    def _failure(self, place: int, problem: str) -> PySparkException:
        if self._block is None:
            return error("MALFORMED_RECORD_IN_PARSING.WITHOUT_SUGGESTION", record=f"a string {problem}.")
        return self._block.failure(self._block.row_at(place), problem)
