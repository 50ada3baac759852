"""Stages that turn text into arrays of words."""

from __future__ import annotations

import functools

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.columnar.arrays import from_numpy
from sparksql.errors import error, unsupported
from sparksql.functions.vectors import offsets_of, pick
from sparksql.ml import columns
from sparksql.ml.base import Transformer
from sparksql.ml.batches import lengths_of, lists_of, row_numbers
from sparksql.ml.linalg.vectors import Array
from sparksql.ml.param import Rule, at_least, param
from sparksql.ml.param.shared import ManyToMany, OneToOne
from sparksql.sql import Column, DataFrame
from sparksql.sql import functions as F

_WORDS = t.ArrayType(t.STRING)
_ENGLISH = """
a about above after again against all am an and any are aren't as at be because been before being below between both but
by can can't cannot could couldn't did didn't do does doesn't doing don don't down during each few for from further had
hadn't has hasn't have haven't having he he'd he'll he's her here here's hers herself him himself his how how's i i'd
i'll i'm i've if in into is isn't it it's its itself just let's me more most mustn't my myself no nor not now of off on
once only or other ought our ours ourselves out over own s same shan't she she'd she'll she's should shouldn't so some
such t than that that's the their theirs them themselves then there there's these they they'd they'll they're they've
this those through to too under until up very was wasn't we we'd we'll we're we've were weren't what what's when when's
where where's which while who who's whom why why's will with won't would wouldn't you you'd you'll you're you've your
yours yourself yourselves
"""


def word_arrays(dataset: DataFrame, name: str) -> Column:
    return columns.typed(
        dataset,
        name,
        "arrays of strings",
        lambda found: isinstance(found, t.ArrayType) and isinstance(found.elementType, t.StringType),
    )


def flattened(lists: pa.Array, name: str) -> tuple[pa.Array, Array]:
    """All words, and the row of each."""
    if lists.null_count:
        raise error("INVALID_ML_DATA", problem=f"`{name}` holds a NULL")
    return lists.flatten(), row_numbers(lengths_of(lists))


def _regrouped(words: pa.Array, rows: Array, count: int) -> pa.Array:
    return lists_of(offsets_of(np.bincount(rows, minlength=count)), words)


def _text(dataset: DataFrame, name: str) -> Column:
    return columns.typed(dataset, name, "strings", lambda found: isinstance(found, t.StringType))


def _tokens(name: str, pieces: Column, least_length: int) -> Column:
    """Like Java's `split`, it drops the empty pieces at the end, unless the text itself is empty."""

    def trimmed(lists: pa.Array) -> pa.Array:
        words, rows = flattened(lists, name)
        lengths, ends = pc.utf8_length(words).to_numpy(), np.zeros(len(lists), np.int64)
        filled = np.flatnonzero((lengths > 0) | (lengths_of(lists) == 1)[rows])
        np.maximum.at(ends, rows[filled], filled + 1)
        kept = (np.arange(len(rows)) < ends[rows]) & (lengths >= least_length)
        return _regrouped(words.filter(from_numpy(kept)), rows[kept], len(lists))

    return columns.applied(trimmed, _WORDS, pieces)


class Tokenizer(Transformer, OneToOne):
    """Lowers the text, and splits it at each white space character."""

    def _transform(self, dataset: DataFrame) -> DataFrame:
        pieces = F.split(F.lower(_text(dataset, self.getInputCol())), r"\s")
        return columns.appended(dataset, self.getOutputCol(), _tokens(self.getInputCol(), pieces, 0))


class RegexTokenizer(Transformer, OneToOne):
    pattern = param(str, "a regular expression in Java's syntax", r"\s+")
    gaps = param(bool, "whether the pattern matches the gaps, not the tokens", True)
    minTokenLength = param(int, "the length of the shortest token", 1, at_least(0))
    toLowercase = param(bool, "whether the text is lowered first", True)

    def _transform(self, dataset: DataFrame) -> DataFrame:
        p, text = self._values, _text(dataset, self.getInputCol())
        text = F.lower(text) if p.toLowercase else text
        pieces = F.split(text, p.pattern) if p.gaps else F.regexp_extract_all(text, F.lit(p.pattern), 0)
        return columns.appended(dataset, p.outputCol, _tokens(p.inputCol, pieces, p.minTokenLength))


def _without(stop_words: pa.Array, is_case_sensitive: bool, name: str, lists: pa.Array) -> pa.Array:
    words, rows = flattened(lists, name)
    compared, stop_words = (each if is_case_sensitive else pc.utf8_lower(each) for each in (words, stop_words))
    kept = pc.invert(pc.is_in(compared, stop_words))
    return _regrouped(words.filter(kept), rows[kept.to_numpy(zero_copy_only=False)], len(lists))


class StopWordsRemover(Transformer, ManyToMany):
    stopWords = param(list[str], "the words to remove", _ENGLISH.split())
    caseSensitive = param(bool, "whether case matters", False)
    locale = param(
        str,
        "the language whose rules lower the words",
        "en_US",
        Rule("one with no rules of its own for case", lambda name: name[:2] not in ("tr", "az", "lt")),
    )

    @staticmethod
    def loadDefaultStopWords(language: str) -> list[str]:
        if language != "english":
            raise unsupported(f"a list of {language} stop words")
        return _ENGLISH.split()

    def _transform(self, dataset: DataFrame) -> DataFrame:
        for name, output in self._pairs():
            remove = functools.partial(
                _without, pa.array(self.getStopWords(), pa.string()), self.getCaseSensitive(), name
            )
            dataset = columns.appended(dataset, output, columns.applied(remove, _WORDS, word_arrays(dataset, name)))
        return dataset


class NGram(Transformer, OneToOne):
    n = param(int, "the number of words in each", 2, at_least(1))

    def _transform(self, dataset: DataFrame) -> DataFrame:
        name, n = self.getInputCol(), self.getN()

        def grams(lists: pa.Array) -> pa.Array:
            words, rows = flattened(lists, name)
            starts = np.flatnonzero(rows[n - 1 :] == rows[: max(len(rows) - n + 1, 0)])
            parts = [pick(words, starts + step) for step in range(n)]
            joined = pc.binary_join_element_wise(*parts, " ", null_handling="replace", null_replacement="null")
            return _regrouped(joined, rows[starts], len(lists))

        column = columns.applied(grams, t.ArrayType(t.STRING, False), word_arrays(dataset, name))
        return columns.appended(dataset, self.getOutputCol(), column)
