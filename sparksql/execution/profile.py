"""What each operator of a query has done so far."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

from sparksql.catalyst.display import tree_text
from sparksql.execution.physical import Explained


class OperatorProfile(NamedTuple):
    """`id` is its place in the list, whose first is the root. `seconds` is summed over tasks, without its inputs'."""

    id: int
    inputs: tuple[int, ...]
    name: str
    details: str
    compiled: bool
    rows: int | None
    seconds: float | None
    notes: Mapping[str, int]  # what a scan read and skipped


def profile_of(root: Explained, scans: Sequence[Mapping[Hashable, int]]) -> list[OperatorProfile]:
    nodes, profiles = [root], []
    for place, node in enumerate(nodes):
        inputs = tuple(range(len(nodes), len(nodes) + len(node.inputs)))
        nodes += node.inputs
        notes = (
            {} if node.scan_number is None else {str(name): count for name, count in scans[node.scan_number].items()}
        )
        profiles.append(
            OperatorProfile(place, inputs, node.name, node.details_text, node.compiled, *node.read(), notes)
        )
    return profiles


def counted(rows: int) -> str:
    return "1 row" if rows == 1 else f"{rows:,} rows"


def profile_text(profiles: Sequence[OperatorProfile]) -> str:
    def line(each: OperatorProfile) -> str:
        figures = [] if each.rows is None else [counted(each.rows)]
        figures += [] if each.seconds is None else [f"{each.seconds * 1000:,.1f} ms"]
        figures += [f"{name.replace('_', ' ')} {count:,}" for name, count in sorted(each.notes.items()) if count]
        measured = f" ({', '.join(figures)})" if figures else ""
        return f"{'* ' * each.compiled}{each.name}{measured} {each.details}".rstrip()

    return tree_text(profiles[0], line, lambda each: [profiles[place] for place in each.inputs])
