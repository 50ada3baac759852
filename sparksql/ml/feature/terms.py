"""Stages that count and weigh terms."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.columnar.types import spark_type
from sparksql.errors import error
from sparksql.functions.families.hashes.algorithms import Murmur3, rounds
from sparksql.functions.families.hashes.rows import row_hash
from sparksql.functions.families.strings.text import Text
from sparksql.ml import columns
from sparksql.ml.base import Estimator, Model, Transformer
from sparksql.ml.batches import VECTOR, Rows, VectorBatch, lengths_of, sparse, vector_array
from sparksql.ml.feature.mapping import VectorMapper
from sparksql.ml.feature.scaling import scaled
from sparksql.ml.feature.words import flattened, word_arrays
from sparksql.ml.linalg import DenseVector
from sparksql.ml.linalg.vectors import Array
from sparksql.ml.param import at_least, param
from sparksql.ml.param.shared import OneToOne
from sparksql.ml.training.blocks import examples
from sparksql.sql import DataFrame
from sparksql.sql import functions as F

_HASH_SEED = 42


def _counts(rows: Array, terms: Array, shape: tuple[int, int]) -> Rows:
    return sparse.coo_array((np.ones(len(rows)), (rows, terms)), shape).tocsr()


def _hashes(words: pa.Array) -> Array:
    """The standard Murmur3, which takes a string's last bytes as one word, unlike SQL's `hash`."""
    text, state = Text(words), np.full(len(words), _HASH_SEED, np.uint32)
    data, starts, lengths = np.append(text.data, np.zeros(4, np.uint8)), text.offsets[:-1], np.diff(text.offsets)
    word_at = np.ndarray(len(data) - 3, "<u4", data, strides=(1,))
    for step, rows in rounds(lengths // 4):
        state[rows] = Murmur3._mixed(state[rows], word_at[starts[rows] + 4 * step])
    tail = (word_at[starts + lengths // 4 * 4] & ((1 << 8 * (lengths % 4)) - 1)).astype(np.uint32) * 0xCC9E2D51
    state ^= (tail << 15 | tail >> 17) * 0x1B873593
    return Murmur3._finished(state ^ lengths.astype(np.uint32)).view(np.int32)


class HashingTF(Transformer, OneToOne):
    numFeatures = param(int, "the size of the vectors", 1 << 18, at_least(1))
    binary = param(bool, "whether each count is at most 1", False)

    def _indices(self, terms: pa.Array, data_type: t.DataType) -> Array:
        if isinstance(data_type, t.StringType):
            hashes = np.where(terms.is_valid().to_numpy(zero_copy_only=False), _hashes(terms), _HASH_SEED)
        else:
            assert row_hash.kernel
            hashes = row_hash.kernel(terms, data_types=(data_type,), data_type=t.INT).to_numpy()
        return hashes % self.getNumFeatures()

    def indexOf(self, term: Any) -> int:
        terms = pa.array([term], pa.int32() if type(term) is int else None)
        return int(self._indices(terms, spark_type(terms.type))[0])

    def _transform(self, dataset: DataFrame) -> DataFrame:
        name, size = self.getInputCol(), self.getNumFeatures()
        kinds = t.StringType | t.IntegralType | t.DoubleType | t.BooleanType
        column = columns.typed(
            dataset, name, "arrays of terms", lambda found: isinstance(getattr(found, "elementType", None), kinds)
        )
        data_type: Any = columns.field_of(dataset, name).dataType

        def count(lists: pa.Array) -> pa.Array:
            terms, rows = flattened(lists, name)
            counts = _counts(rows, self._indices(terms, data_type.elementType), (len(lists), size))
            return vector_array(counts.sign() if self.getBinary() else counts)

        return columns.appended(
            dataset, self.getOutputCol(), columns.applied(count, VECTOR, column), {"num_attrs": size}
        )


class _CountParams(OneToOne):
    minTF = param(float, "the least count in a document, or below 1 the least share of its words", 1.0, at_least(0))
    minDF = param(float, "the fewest documents with a term, or below 1 their least share", 1.0, at_least(0))
    maxDF = param(float, "the most documents with a term, or below 1 their greatest share", float(2**63), at_least(0))
    vocabSize = param(int, "the most terms", 1 << 18, at_least(1))
    binary = param(bool, "whether each count is at most 1", False)


class CountVectorizerModel(Model, _CountParams):
    vocabulary: list[str]

    @classmethod
    def from_vocabulary(
        cls,
        vocabulary: Sequence[str],
        inputCol: str,
        outputCol: str | None = None,
        minTF: float | None = None,
        binary: bool | None = None,
    ) -> Self:
        model = cls(inputCol=inputCol, minTF=minTF, binary=binary, vocabSize=len(vocabulary))
        return (model._set(outputCol=outputCol) if outputCol else model)._having(vocabulary=list(vocabulary))

    def _transform(self, dataset: DataFrame) -> DataFrame:
        p, name, vocabulary = self._values, self.getInputCol(), pa.array(self.vocabulary, pa.string())

        def count(lists: pa.Array) -> pa.Array:
            words, rows = flattened(lists, name)
            terms = pc.index_in(words, vocabulary)
            rows = rows[terms.is_valid().to_numpy(zero_copy_only=False)]
            counts = _counts(rows, terms.drop_null().to_numpy(), (len(lists), len(vocabulary)))
            least = p.minTF if p.minTF >= 1 else np.repeat(p.minTF * lengths_of(lists), np.diff(counts.indptr))
            counts.data[counts.data < least] = 0
            counts.eliminate_zeros()
            return vector_array(counts.sign() if p.binary else counts)

        column = columns.applied(count, VECTOR, word_arrays(dataset, name))
        return columns.appended(dataset, p.outputCol, column, {"num_attrs": len(vocabulary)})


class CountVectorizer(Estimator[CountVectorizerModel], _CountParams):
    """The vocabulary holds the most frequent terms first, and equally frequent ones by alphabet."""

    def _fit(self, dataset: DataFrame) -> CountVectorizerModel:
        p, words = self._values, word_arrays(dataset, self.getInputCol())
        documents = dataset.count() if min(p.minDF, p.maxDF) < 1 else 0
        least, most = (bound * documents if bound < 1 else bound for bound in (p.minDF, p.maxDF))
        if most < least:
            raise error("INVALID_ML_PARAM", name="maxDF", problem="must not be below `minDF`")

        def counted(arrays: Any) -> DataFrame:
            return dataset.select(F.explode(arrays).alias("term")).dropna().groupBy("term").count()

        terms = counted(words)
        if least > 1 or most < _CountParams.maxDF.default:
            common = counted(F.array_distinct(words)).where(F.col("count").between(least, most))
            terms = terms.join(common, "term", "semi")
        vocabulary = terms.orderBy(F.desc("count"), "term").limit(p.vocabSize).toArrow().column(0).to_pylist()
        return self._model(CountVectorizerModel, vocabulary=vocabulary)


class _IDFParams(OneToOne):
    minDocFreq = param(int, "the fewest documents that a term must be in to count", 0, at_least(0))


class IDFModel(Model, VectorMapper, _IDFParams):
    idf: DenseVector
    docFreq: list[int]
    numDocs: int

    def _input_size(self) -> int:
        return len(self.idf)

    def _mapped(self, batch: VectorBatch) -> pa.Array:
        return scaled(batch, self.idf.values)


class IDF(Estimator[IDFModel], _IDFParams):
    def _fit(self, dataset: DataFrame) -> IDFModel:
        documents, found = examples(dataset, self.getInputCol()).sum(lambda b: (len(b.w), (b.x > 0).sum(axis=0)))
        found = np.where(found >= self.getMinDocFreq(), found, 0) if self.getMinDocFreq() else found
        idf = np.where(found >= self.getMinDocFreq(), np.log((documents + 1) / (found + 1)), 0)
        return self._model(IDFModel, idf=DenseVector(idf), docFreq=found.tolist(), numDocs=documents)
