"""Finds the rows of a large batch that have a match, with an automaton."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from sparksql.codegen.match_codes import Answer
from sparksql.columnar.arrays import from_numpy
from sparksql.columnar.values import Mask, Numbers, is_true
from sparksql.functions.families.patterns.matching import Regex, regex

LEAST_COMPILED_ROWS = 2048  # RE2 is done with fewer before any code is loaded
_SAMPLE_ROWS = 128


def _answers(source: pa.Array, found: Regex) -> Numbers | None:
    from sparksql.functions.compiled.automata import answers_of
    from sparksql.functions.families.patterns.automaton import automaton_of

    automaton = None if found.steps is None else automaton_of(found.steps)
    return None if automaton is None else answers_of(automaton, source)


def with_match(source: pa.Array, pattern: str, otherwise: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """`otherwise` gets the rows that the automaton leaves undecided, or all if it is of no use."""
    if len(source) < LEAST_COMPILED_ROWS or (answers := _answers(source, regex(pattern))) is None:
        return otherwise(source)
    undecided = np.flatnonzero(answers == Answer.UNKNOWN.value)
    if 4 * len(undecided) > 3 * len(source):
        return otherwise(source)
    if len(undecided):
        answers[undecided] = is_true(otherwise(source.take(from_numpy(undecided))))
    return from_numpy(answers.view(np.bool_))


def worth_searching(source: pa.Array, found: Regex) -> Mask:
    """Leaves out rows with no match, unless the first rows show that there are few such."""
    sample = _answers(source[:_SAMPLE_ROWS], found)
    pays = sample is not None and 4 * np.count_nonzero(sample) <= 3 * len(sample)
    answers = _answers(source, found) if pays else None
    return np.ones(len(source), np.bool_) if answers is None else answers != Answer.NO.value
