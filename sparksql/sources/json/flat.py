"""The quick way through a block whose lines are all flat records. Any other block is scanned as `Documents`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sparksql.columnar.arrays import room_for
from sparksql.columnar.values import Numbers
from sparksql.functions.compiled.json import flat, layout
from sparksql.functions.json.tape import BaseTape, Nodes, call
from sparksql.functions.vectors import offsets_of
from sparksql.sources.text.blocks import Block

LEAST_BYTES = 1 << 16  # for less, a second scanner is not worth loading
_KEY_ROOM, _SAMPLED_BYTES = 1 << 11, 1 << 15
_ABSENT = layout.bits_of(layout.Kind.ABSENT)


class FlatRecords(NamedTuple):
    rows: int
    kinds: dict[str, int]  # of the values under each name
    members: list[Nodes]  # for each wanted name


def flat_records(block: Block, names: Sequence[str] = ()) -> FlatRecords | None:
    """None also if the records have very many keys, or lack most of the wanted ones."""
    if block.separator is not None or len(block.data) < LEAST_BYTES:
        return None
    data, spelled = np.frombuffer(block.data, np.uint8), [name.encode(errors="surrogatepass") for name in names]
    wanted = np.frombuffer(b"".join(spelled), np.uint8), offsets_of(np.array([len(name) for name in spelled], np.int64))
    sample = block.data[:_SAMPLED_BYTES]
    room = (sample.count(b"\n") + 1) * len(data) * 5 // (len(sample) * 4) if names else len(data)
    while (cells := 1 + room * len(names)) <= len(data) // 2:
        keys, facts = np.zeros(_KEY_ROOM * layout.WORDS_PER_KEY, np.int32), np.zeros((_KEY_ROOM, flat.FACTS), np.int64)
        words, bits = room_for(cells * layout.WORDS, np.int32), np.full(cells, _ABSENT, np.uint16)
        words[: layout.WORDS] = 0
        given = data, len(data), keys, _KEY_ROOM, facts, *wanted, len(names)
        if (rows := call(flat.scan_flat_lines, *given, room, words, bits)) >= 0:
            tape = BaseTape(data, words, cells, keys)
            kinds = dict(zip(tape.names[1:], facts[1 : tape.key_count, flat.KINDS].tolist()))
            starts = range(1, cells, room)
            return FlatRecords(rows, kinds, [_column(tape, first, bits[first : first + rows]) for first in starts])
        if rows != layout.TAPE_FULL:
            break
        room *= 2
    return None


def _column(tape: BaseTape, first: int, bits: Numbers) -> Nodes:
    nodes = Nodes(tape, np.arange(first * layout.WORDS, (first + len(bits)) * layout.WORDS, layout.WORDS), bits)
    if nodes.kinds & _ABSENT:
        nodes.places *= bits != _ABSENT
    return nodes
