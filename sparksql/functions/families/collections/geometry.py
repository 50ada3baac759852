"""Lengths, distances and angles of vectors, computed in doubles. A NULL element makes the result NULL."""

from __future__ import annotations

import math

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Literal
from sparksql.columnar.values import Numbers, from_numbers, is_valid, numbers
from sparksql.errors import error
from sparksql.functions.arguments import Args
from sparksql.functions.entries import scalar
from sparksql.functions.families.collections.lists import Lists
from sparksql.functions.signature import TypeClass, optional, uniform

VECTOR = TypeClass("ARRAY<FLOAT>", lambda found: isinstance(found, t.ArrayType) and found.elementType == t.FLOAT)
_PAIR: Args = {"left": VECTOR, "right": VECTOR}
_NORM: Args = {"vector": VECTOR, "degree": optional(uniform(TypeClass("FLOAT", t.FLOAT.__eq__)), Literal(2.0, t.FLOAT))}


class _Vectors:
    def __init__(self, array: pa.Array) -> None:
        self.lists = Lists.of(array)
        self.values = numbers(self.lists.elements).astype(np.float64)
        self.valid = self.lists.count(~is_valid(self.lists.elements)) == 0

    def totals(self, terms: Numbers) -> Numbers:
        return np.bincount(self.lists.rows, terms, len(self.valid))

    def norms(self, degree: float) -> Numbers:
        if degree == math.inf:
            largest = np.zeros(len(self.valid))
            np.maximum.at(largest, self.lists.rows, np.abs(self.values))
            return largest
        if degree not in (1, 2):
            raise error("INVALID_VECTOR_NORM_DEGREE", degree=degree)
        return self.totals(np.abs(self.values) ** degree) ** (1 / degree)


def _pair(*arrays: pa.Array) -> tuple[_Vectors, _Vectors]:
    left, right = map(_Vectors, arrays)
    if (differs := left.lists.lengths != right.lists.lengths).any():
        row = differs.argmax()
        raise error("VECTOR_DIMENSION_MISMATCH", left=left.lists.lengths[row], right=right.lists.lengths[row])
    return left, right


@scalar(
    "vector_inner_product",
    args=_PAIR,
    returns=t.FLOAT,
    examples={"vector_inner_product(array(1F, 2F), array(3F, 4F))": 11.0},
    gives_null=True,
    fails=True,
)
@np.errstate(all="ignore")
def inner_product(*arrays: pa.Array) -> pa.Array:
    """The sum of the products of the elements."""
    left, right = _pair(*arrays)
    return from_numbers(left.totals(left.values * right.values), pa.float32(), left.valid & right.valid)


@scalar(
    "vector_l2_distance",
    args=_PAIR,
    returns=t.FLOAT,
    examples={"vector_l2_distance(array(0F, 0F), array(3F, 4F))": 5.0},
    gives_null=True,
    fails=True,
)
@np.errstate(all="ignore")
def distance(*arrays: pa.Array) -> pa.Array:
    """The Euclidean distance."""
    left, right = _pair(*arrays)
    return from_numbers(np.sqrt(left.totals((left.values - right.values) ** 2)), pa.float32(), left.valid & right.valid)


@scalar(
    "vector_cosine_similarity",
    args=_PAIR,
    returns=t.FLOAT,
    examples={"vector_cosine_similarity(array(1F, 0F), array(0F, 2F))": 0.0},
    gives_null=True,
    fails=True,
)
@np.errstate(all="ignore")
def cosine_similarity(*arrays: pa.Array) -> pa.Array:
    """The cosine of the angle between two vectors, or NULL if either has no length."""
    left, right = _pair(*arrays)
    sizes = left.norms(2) * right.norms(2)
    cosines = left.totals(left.values * right.values) / sizes
    return from_numbers(cosines, pa.float32(), left.valid & right.valid & (sizes != 0))


@scalar(
    "vector_norm",
    args=_NORM,
    returns=t.FLOAT,
    examples={"vector_norm(array(3F, -4F), 1F)": 7.0},
    gives_null=True,
    fails=True,
)
@np.errstate(all="ignore")
def norm(col: pa.Array, degree: float) -> pa.Array:
    """The length of a vector, by the norm of degree 1, 2 or infinity."""
    vectors = _Vectors(col)
    return from_numbers(vectors.norms(degree), pa.float32(), vectors.valid)


@scalar(
    "vector_normalize",
    args=_NORM,
    returns=t.ArrayType(t.FLOAT),
    examples={"vector_normalize(array(1F, 3F), 1F)": [0.25, 0.75]},
    gives_null=True,
    fails=True,
)
@np.errstate(all="ignore")
def normalized(col: pa.Array, degree: float) -> pa.Array:
    """The vector divided by its `vector_norm`, or NULL if that is 0."""
    vectors = _Vectors(col)
    lists, norms = vectors.lists, vectors.norms(degree)
    elements = from_numbers(vectors.values / norms[lists.rows], pa.float32())
    return Lists(lists.offsets, elements).array(vectors.valid & ((norms != 0) | (lists.lengths == 0)))
