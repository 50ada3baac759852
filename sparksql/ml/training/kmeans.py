"""Lloyd's iterations, from centers that k-means|| picks."""

from __future__ import annotations

import functools
from types import SimpleNamespace

import numpy as np

from sparksql.errors import error
from sparksql.ml.batches import Rows, densified, sparse, squared_norms, sums_by
from sparksql.ml.linalg.vectors import Array
from sparksql.ml.training.blocks import Blocks, Examples, inverse

_PRODUCT_CELLS = 1 << 18  # of one matrix product, whose result then stays in the processor's cache
_LOCAL_TRIES, _LOCAL_ITERATIONS = 3, 30


def unit_rows(rows: Rows) -> Rows:
    if not (norms := np.sqrt(squared_norms(rows))).all():
        raise error("INVALID_ML_DATA", problem="a vector of zeros has no cosine distance")
    return rows / norms[:, None] if isinstance(rows, np.ndarray) else sparse.csr_array(rows * (1 / norms)[:, None])


def nearest(rows: Rows, centers: Array) -> Array:
    """The number of the center that is nearest to each row."""
    # Distances are taken from the centers' mean, or features far from zero would drown them in rounding.
    middle = centers.mean(axis=0)
    offsets = centers - middle
    factors, terms = np.ascontiguousarray(-2 * offsets.T), squared_norms(offsets) + 2 * offsets @ middle
    step = (
        max(_PRODUCT_CELLS // centers.size, 1024)
        if isinstance(rows, np.ndarray)
        else _PRODUCT_CELLS // len(centers) + 1
    )
    chosen = np.empty(rows.shape[0], np.int32)
    for start in range(0, len(chosen), step):
        scores = rows[start : start + step] @ factors
        scores += terms
        chosen[start : start + step] = scores.argmin(axis=1)
    return chosen


def _distances(rows: Rows, centers: Array) -> Array:
    """Squared, from each row to its nearest center."""
    chosen = nearest(rows, centers)
    if isinstance(rows, np.ndarray):
        offsets = centers.take(chosen, axis=0)
        offsets -= rows
        return squared_norms(offsets)
    owners = np.repeat(np.arange(len(chosen)), np.diff(rows.indptr))
    products = np.bincount(owners, rows.data * centers[chosen[owners], rows.indices], len(chosen))
    return np.maximum(squared_norms(rows) - 2 * products + squared_norms(centers)[chosen], 0)


def _sums(centers: Array, block: Examples) -> tuple[Array, Array]:
    chosen = nearest(block.x, centers)
    return sums_by(chosen, len(centers), block.w, block.x), np.bincount(chosen, block.w, len(centers))


def _moved(centers: Array, sums: Array, weights: Array) -> Array:
    return np.where(weights[:, None] > 0, sums * inverse(weights)[:, None], centers)


def _drawn(blocks: Blocks[Examples], count: int, keys: tuple[int, int], centers: Array | None = None) -> Array:
    """Rows without replacement, by their weight times their squared distance from the centers."""

    def least(clocks: Array, rows: Rows) -> tuple[Array, Array]:
        first = np.argpartition(clocks, count)[:count] if len(clocks) > count else np.arange(len(clocks))
        first = first[np.isfinite(clocks[first])]
        return clocks[first], densified(rows[first])

    def race(block: Examples) -> tuple[Array, Array]:
        rates = block.w if centers is None else block.w * _distances(block.x, centers)
        with np.errstate(divide="ignore"):
            return least(block.random(*keys).standard_exponential(len(rates)) / rates, block.x)

    return blocks.sum(race, lambda one, other: least(*map(np.concatenate, zip(one, other))))[1]


def _condensed(candidates: Examples, k: int, random: np.random.Generator) -> tuple[float, Array]:
    """The cost and the centers of k-means++ on the weighted candidates."""
    points, weights = candidates.x, candidates.w
    picked, distances = list[int](), np.ones(len(points))
    while len(picked) < k and (odds := weights * distances).any():
        picked.append(random.choice(len(points), p=odds / odds.sum()))
        to_latest = squared_norms(points - points[picked[-1]])
        distances = np.minimum(distances, to_latest) if len(picked) > 1 else to_latest
    centers = points[picked]
    for _ in range(_LOCAL_ITERATIONS):
        former, centers = centers, _moved(centers, *_sums(centers, candidates))
        if np.array_equal(former, centers):
            break
    return float(weights @ _distances(points, centers)), centers


def _distinct(points: Array) -> Array:
    """`np.unique` is slow for long rows."""
    return np.array(list({point.tobytes(): point for point in points + 0.0}.values()))


def _first_centers(blocks: Blocks[Examples], p: SimpleNamespace) -> Array:
    if p.initMode == "random":
        return _distinct(_drawn(blocks, p.k, (p.seed, 0)))
    points = _drawn(blocks, 1, (p.seed, 0))
    for step in range(p.initSteps):
        points = _distinct(np.concatenate([points, _drawn(blocks, 2 * p.k, (p.seed, step + 1), points)]))
    if len(points) <= p.k:
        return points
    weights = blocks.sum(lambda block: np.bincount(nearest(block.x, points), block.w, len(points)))
    candidates, random = Examples(points, weights, weights, (0, 0)), np.random.default_rng(p.seed % 2**63)
    return min((_condensed(candidates, p.k, random) for _ in range(_LOCAL_TRIES)), key=lambda tried: tried[0])[1]


def clustered(blocks: Blocks[Examples], p: SimpleNamespace) -> tuple[Array, float, int]:
    """The centers, their cost and the number of iterations. For cosine distance, the rows have unit length."""
    centers, iterations, is_cosine = _first_centers(blocks, p), 0, p.distanceMeasure == "cosine"
    while iterations < p.maxIter:
        former, centers = centers, _moved(centers, *blocks.sum(functools.partial(_sums, centers)))
        centers, iterations = unit_rows(centers) if is_cosine else centers, iterations + 1
        if squared_norms(centers - former).max() <= (2 * p.tol if is_cosine else p.tol**2):
            break
    cost = blocks.sum(lambda block: np.einsum("i,i", block.w, _distances(block.x, centers)))
    return centers, float(cost / 2 if is_cosine else cost), iterations
