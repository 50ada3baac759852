"""Stages that prepare features."""

from sparksql.ml.feature.assembling import SQLTransformer, VectorAssembler, VectorSizeHint, VectorSlicer
from sparksql.ml.feature.categories import (
    IndexToString,
    OneHotEncoder,
    OneHotEncoderModel,
    StringIndexer,
    StringIndexerModel,
)
from sparksql.ml.feature.indexing import VectorIndexer, VectorIndexerModel
from sparksql.ml.feature.numbers import Binarizer, Bucketizer, Imputer, ImputerModel, QuantileDiscretizer
from sparksql.ml.feature.projections import (
    DCT,
    PCA,
    PCAModel,
    VarianceThresholdSelector,
    VarianceThresholdSelectorModel,
)
from sparksql.ml.feature.scaling import (
    ElementwiseProduct,
    MaxAbsScaler,
    MaxAbsScalerModel,
    MinMaxScaler,
    MinMaxScalerModel,
    Normalizer,
    RobustScaler,
    RobustScalerModel,
    StandardScaler,
    StandardScalerModel,
)
from sparksql.ml.feature.terms import IDF, CountVectorizer, CountVectorizerModel, HashingTF, IDFModel
from sparksql.ml.feature.words import NGram, RegexTokenizer, StopWordsRemover, Tokenizer

__all__ = [
    "DCT",
    "IDF",
    "PCA",
    "Binarizer",
    "Bucketizer",
    "CountVectorizer",
    "CountVectorizerModel",
    "ElementwiseProduct",
    "HashingTF",
    "IDFModel",
    "Imputer",
    "ImputerModel",
    "IndexToString",
    "MaxAbsScaler",
    "MaxAbsScalerModel",
    "MinMaxScaler",
    "MinMaxScalerModel",
    "NGram",
    "Normalizer",
    "OneHotEncoder",
    "OneHotEncoderModel",
    "PCAModel",
    "QuantileDiscretizer",
    "RegexTokenizer",
    "RobustScaler",
    "RobustScalerModel",
    "SQLTransformer",
    "StandardScaler",
    "StandardScalerModel",
    "StopWordsRemover",
    "StringIndexer",
    "StringIndexerModel",
    "Tokenizer",
    "VarianceThresholdSelector",
    "VarianceThresholdSelectorModel",
    "VectorAssembler",
    "VectorIndexer",
    "VectorIndexerModel",
    "VectorSizeHint",
    "VectorSlicer",
]
