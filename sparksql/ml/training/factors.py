"""Alternating least squares. The ratings stay in their partitions, once by user and once by item."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sparksql.ml.batches import sparse, squared_norms
from sparksql.ml.linalg.vectors import Array
from sparksql.ml.training.blocks import Blocks
from sparksql.sql import DataFrame

_BLOCK_CELLS = 1 << 21
_NONNEGATIVE_SWEEPS = 50


class Factors(NamedTuple):
    ids: Array  # ascending
    values: Array


class _Ratings(NamedTuple):
    """All ratings of some users, or of some items."""

    owners: Array
    starts: Array
    others: Array
    values: Array


def _grouped(ratings: DataFrame, own: str, other: str, partitions: int, rank: int) -> Blocks[_Ratings]:
    def build(batches: Iterator[list[pa.Array]], partition: int) -> Iterator[_Ratings]:
        if not (parts := list(batches)):
            return
        owners, others, values = (pa.concat_arrays(arrays).to_numpy() for arrays in zip(*parts))
        order = np.lexsort((others, owners))
        owners, starts = np.unique(owners[order], return_index=True)
        others, values, starts = others[order], values[order], np.append(starts, len(order))
        cells = starts[:-1] * rank + np.arange(len(owners)) * rank**2
        bounds = [0, *np.flatnonzero(np.diff(cells // _BLOCK_CELLS)) + 1, len(owners)]
        for first, end in itertools.pairwise(bounds):
            rows = slice(starts[first], starts[end])
            yield _Ratings(owners[first:end], starts[first : end + 1] - starts[first], others[rows], values[rows])

    return Blocks.of(ratings.select(own, other, "rating").repartition(partitions, own), build)


def _nonnegative(squares: Array, products: Array, start: Array) -> Array:
    """Coordinate descent, for all systems at once."""
    values = np.maximum(start, 0)
    for _, at in itertools.product(range(_NONNEGATIVE_SWEEPS), range(values.shape[1])):
        slope = np.einsum("ij,ij->i", squares[:, at], values) - products[:, at]
        values[:, at] = np.maximum(values[:, at] - slope / squares[:, at, at], 0)
    return values


def _solved(fixed: Factors, shared: Array, p: SimpleNamespace, block: _Ratings) -> list[tuple[Array, Array]]:
    rows, count = fixed.values[np.searchsorted(fixed.ids, block.others)].astype(float), len(block.values)
    by_owner = sparse.csr_array((np.ones(count), np.arange(count), block.starts), (len(block.owners), count))

    def summed(weights: Array) -> Array:
        by_owner.data = weights
        return by_owner @ rows

    confidence, targets, counted = np.ones(count), block.values, np.diff(block.starts)
    if p.implicitPrefs:
        confidence, liked = p.alpha * np.abs(block.values), block.values > 0
        targets, counted = (1 + confidence) * liked, np.add.reduceat(liked.astype(int), block.starts[:-1])
    squares = np.stack([summed(confidence * column) for column in rows.T], axis=1) + shared
    squares += (p.regParam * counted + 1e-10)[:, None, None] * np.eye(p.rank)
    values = np.linalg.solve(squares, (products := summed(targets))[..., None])[..., 0]
    return [(block.owners, (_nonnegative(squares, products, values) if p.nonnegative else values).astype(np.float32))]


def _fitted_to(fixed: Factors, blocks: Blocks[_Ratings], p: SimpleNamespace) -> Factors:
    shared = fixed.values.T.astype(float) @ fixed.values if p.implicitPrefs else np.zeros((p.rank, p.rank))
    ids, values = map(np.concatenate, zip(*blocks.sum(functools.partial(_solved, fixed, shared, p))))
    order = np.argsort(ids)
    return Factors(ids[order], values[order])


def factorized(ratings: DataFrame, p: SimpleNamespace) -> tuple[Factors, Factors]:
    """Of the users and of the items, from the columns `user`, `item` and `rating`."""
    with (
        _grouped(ratings, "user", "item", p.numUserBlocks, p.rank) as by_user,
        _grouped(ratings, "item", "user", p.numItemBlocks, p.rank) as by_item,
    ):
        ids = np.sort(np.concatenate(by_user.sum(lambda block: [block.owners])))
        start = np.random.default_rng(p.seed % 2**63).normal(size=(len(ids), p.rank))
        users = Factors(ids, (np.abs(start) if p.nonnegative else start) / np.sqrt(squared_norms(start))[:, None])
        for _ in range(p.maxIter):
            items = _fitted_to(users, by_item, p)
            users = _fitted_to(items, by_user, p)
    return users, items
