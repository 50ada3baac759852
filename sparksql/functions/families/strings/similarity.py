"""How alike two strings are."""

from __future__ import annotations

import collections
import itertools
import operator

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.functions.entries import scalar
from sparksql.functions.vectors import per_row

_LONGEST_PREFIX, _PREFIX_WEIGHT = 4, 0.1


def _jaro_winkler(*texts: str) -> float:
    left, right = sorted((memoryview(text.encode("utf-16le", "replace")).cast("H") for text in texts), key=len)
    reach = max(len(right) // 2 - 1, 0)
    unmatched: dict[int, collections.deque[int]] = collections.defaultdict(collections.deque)
    for place, unit in enumerate(right):
        unmatched[unit].append(place)
    matches = []  # places in `right`, in the order of `left`
    for place, unit in enumerate(left):
        places = unmatched[unit]
        while places and places[0] < place - reach:
            places.popleft()
        if places and places[0] <= place + reach:
            matches.append(places.popleft())
    if not (count := len(matches)):
        return float(not right)
    misplaced = sum(right[one] != right[other] for one, other in zip(matches, sorted(matches)))
    jaro = (count / len(left) + count / len(right) + (count - misplaced / 2) / count) / 3
    prefix = sum(itertools.takewhile(bool, map(operator.eq, left[:_LONGEST_PREFIX], right)))
    return jaro + prefix * _PREFIX_WEIGHT * (1 - jaro)


@scalar(
    "jaro_winkler_similarity",
    args={"left": t.STRING, "right": t.STRING},
    returns=t.DOUBLE,
    examples={"jaro_winkler_similarity('abcdef', 'bcadef')": 11 / 12},
)
def jaro_winkler_similarity(left: pa.Array, right: pa.Array) -> pa.Array:
    """From 0 for strings with nothing in common to 1 for equal ones. A common beginning counts extra."""
    return per_row(_jaro_winkler, t.DOUBLE, left, right)
