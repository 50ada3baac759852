"""A regular expression as a deterministic automaton over UTF-8, which tells only whether there is a match."""

from __future__ import annotations

import bisect
import functools
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sparksql.codegen.match_codes import TABLE_BYTES, Action, Answer
from sparksql.columnar.values import Numbers
from sparksql.functions.families.patterns.charsets import END, LINE_ENDS, WORD, CharSet, between, union
from sparksql.functions.families.patterns.steps import UNBOUNDED, Step, required_texts

_MOST_STATES, _MOST_TABLE_ROWS = 1024, 2048
_MOST_WORK = 200_000  # edges followed while building, which takes some tens of milliseconds
_ROW_WORDS = TABLE_BYTES + 8  # not a power of two, so that the rows spread over the cache
_WORD_EDGES = {Action.WORD_EDGE, Action.NO_WORD_EDGE}
_ALWAYS = {Action.MARK, Action.FORK, Action.JUMP}
_MIRRORED = {Action.START: Action.END, Action.END: Action.START}
# Each first byte of a character, the least code point that it could begin, and how many it could.
_FIRST_BYTES = [
    (mark + number, number << bits, 1 << bits)
    for mark, count, bits in ((0, 128, 0), (0xC0, 32, 6), (0xE0, 16, 12), (0xF0, 5, 18))
    for number in range(count)
]


class Automaton(NamedTuple):
    """A state is the address of a row of `table`, which holds the next state for each byte and then an `Answer`.

    The byte 0xFF stands for the end of the text. The first rows are final, one for each answer, and the start follows.
    """

    table: Numbers
    backwards: bool
    required: list[bytes]  # every match holds each of these


class _TooLarge(Exception):
    pass


class _Edge(NamedTuple):
    source: int
    target: int
    action: Action
    members: CharSet = ()


def _edges(steps: Sequence[Step]) -> Iterator[_Edge]:
    """A node is the place before a step, or between the rounds of one."""
    fresh = itertools.count(len(steps) + 1)
    for node, (action, operand, members, least, most) in enumerate(steps):
        if action is Action.MANY:
            nodes = [node, *itertools.islice(fresh, least + 1 if most == UNBOUNDED else most)]
            yield from (_Edge(*pair, Action.ONE, members) for pair in itertools.pairwise(nodes))
            yield from (_Edge(enough, node + 1, Action.JUMP) for enough in nodes[least:])
            if most == UNBOUNDED:
                yield _Edge(nodes[-1], nodes[-1], Action.ONE, members)
            continue
        if action in (Action.FORK, Action.JUMP):
            yield _Edge(node, node + 1 + operand, action)
        if action is not Action.JUMP:
            yield _Edge(node, node + 1, Action.END if action is Action.LAST_LINE_END else action, members)


class _Alphabet:
    """Numbers the kinds of characters that no set tells apart."""

    def __init__(self, sets: Iterable[CharSet]) -> None:
        distinct = set(sets)
        self._cuts = sorted({0, *(cut for members in distinct for pair in members for cut in pair)} - {END})
        if len(distinct) * len(self._cuts) > _MOST_WORK:
            raise _TooLarge
        inside = [np.searchsorted(np.ravel(members), self._cuts, side="right") % 2 for members in distinct]
        numbers: dict[bytes, int] = {}
        self._kinds = [numbers.setdefault(row.tobytes(), len(numbers)) for row in np.transpose(inside)]
        self.size = len(numbers)
        self.kinds_in = {members: set(itertools.compress(self._kinds, row)) for members, row in zip(distinct, inside)}

    def kind(self, first: int, count: int = 1) -> int | None:
        """Of a range of code points, unless they differ."""
        start, stop = bisect.bisect_right(self._cuts, first), bisect.bisect_left(self._cuts, first + count)
        return self._kinds[start - 1] if start == stop else None


class _Graph:
    def __init__(self, steps: Sequence[Step], backwards: bool) -> None:
        self.first, self.last = (len(steps), 0) if backwards else (0, len(steps))
        self._leaving: dict[int, list[_Edge]] = defaultdict(list)
        self._work = 0
        for edge in _edges(steps):
            if backwards:
                edge = _Edge(edge.target, edge.source, _MIRRORED.get(edge.action, edge.action), edge.members)
            self._leaving[edge.source].append(edge)
        self.is_anchored = self.takers([self.first], {Action.END, *_WORD_EDGES}) == []

    def spend(self, work: int) -> None:
        self._work += work
        if self._work > _MOST_WORK:
            raise _TooLarge

    def takers(self, nodes: Iterable[int], holding: set[Action]) -> list[_Edge] | None:
        """The edges that could take the next character where these assertions hold, or None after a match."""
        pending, passable, found = list(nodes), _ALWAYS | holding, []
        seen = set(pending)
        for node in pending:
            for edge in self._leaving[node]:
                if edge.action is Action.ONE:
                    found.append(edge)
                elif edge.action in passable and edge.target not in seen:
                    seen.add(edge.target)
                    pending.append(edge.target)
        self.spend(2 * len(seen))
        return None if self.last in seen else found


def _moves(graph: _Graph, alphabet: _Alphabet, words: CharSet) -> Numbers:
    """For each state, the next one by the kind of character, and then at the end of the text."""
    word_kinds = alphabet.kinds_in[words]
    sides = [(False, set(range(alphabet.size)) - word_kinds), (True, word_kinds)][: 1 + bool(words)]
    restart = [] if graph.is_anchored else [graph.first]
    states = [(frozenset([graph.first]), False)]  # the nodes reached, and whether by a character of a word
    numbers: dict[tuple[frozenset[int], bool], int] = {}
    moves = [[int(answer)] * (alphabet.size + 1) for answer in Answer]
    for place, (nodes, after_word) in enumerate(states):
        start, row = set() if place else {Action.START}, [int(Answer.YES)] * (alphabet.size + 1)
        edge_before = {after_word: Action.NO_WORD_EDGE, not after_word: Action.WORD_EDGE}
        if graph.takers(nodes, {*start, Action.END, edge_before[False]}) is not None:
            row[-1] = Answer.NO
        for is_word, kinds in sides:
            if (takers := graph.takers(nodes, {*start, edge_before[is_word]})) is None:
                continue
            reached = {kind: list(restart) for kind in kinds}
            for edge in takers:
                for kind in alphabet.kinds_in[edge.members] & kinds:
                    reached[kind].append(edge.target)
            graph.spend(len(kinds) + sum(map(len, reached.values())))
            for kind, targets in reached.items():
                if targets and (state := (frozenset(targets), is_word)) not in numbers:
                    numbers[state] = len(Answer) + len(states)
                    states.append(state)
                row[kind] = numbers[state] if targets else Answer.NO
        if len(states) > _MOST_STATES:
            raise _TooLarge
        moves.append(row)
    return np.array(moves)


def _by_bytes(moves: Numbers, alphabet: _Alphabet, backwards: bool) -> Numbers:
    """A character moves the state at the first byte that tells its kind, and its other bytes change nothing.

    Bytes that do not tell yet lead to a copy of all states. With no room for one, or backwards, the answer is unknown.
    """
    count, layers = len(moves), list[Numbers]()

    def add_layer(fill: Callable[[Numbers], None]) -> Numbers:
        states = np.arange(count) + count * len(layers)
        layers.append(np.repeat(states[:, None], _ROW_WORDS, axis=1))
        fill(layers[-1])
        return states

    def after(first: int, size: int) -> Numbers | int:
        if (kind := alphabet.kind(first, size)) is not None:
            return moves[:, kind]
        if backwards or count * (len(layers) + 1) > _MOST_TABLE_ROWS or len(layers) > 32:
            return Answer.UNKNOWN

        def continuations(layer: Numbers) -> None:
            for number in range(64):
                layer[:, 0x80 + number] = after(first + number * (size >> 6), size >> 6)

        return add_layer(continuations)

    def first_bytes(layer: Numbers) -> None:
        layer[:, 0xFF] = moves[:, -1]
        for byte, first, size in _FIRST_BYTES:
            layer[:, byte] = after(first, size)

    add_layer(first_bytes)
    for layer in layers[1:]:
        layer[:, 0xFF] = Answer.UNKNOWN
    table = np.concatenate(layers)
    table[: len(Answer)] = np.arange(len(Answer))[:, None]
    return table


@functools.lru_cache(maxsize=32)
def automaton_of(steps: tuple[Step, ...]) -> Automaton | None:
    """None if it would be too large. It leaves a line break unknown if there is a `$`, as it does é beside `\\b`."""
    actions = {step.action for step in steps}
    words = between(WORD) if actions & _WORD_EDGES else ()
    doubtful = union([(0x80, END)] if words else [], between(LINE_ENDS) if Action.LAST_LINE_END in actions else [])
    try:
        ahead, back = _Graph(steps, False), _Graph(steps, True)
        backwards = back.is_anchored and not ahead.is_anchored
        alphabet = _Alphabet([words, doubtful, *(step.members for step in steps)])
        moves = _moves(back if backwards else ahead, alphabet, words)
    except _TooLarge:
        return None
    moves[:, list(alphabet.kinds_in[doubtful])] = Answer.UNKNOWN
    table = _by_bytes(moves, alphabet, backwards)
    table *= table.strides[0]
    table += table.ctypes.data
    table[: len(Answer), TABLE_BYTES] = list(Answer)
    return Automaton(table, backwards, [text.encode(errors="surrogatepass") for text in required_texts(steps)])
