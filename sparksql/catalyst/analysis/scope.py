"""The names that can be used above a plan."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Container, Iterable, Sequence
from itertools import compress, count
from typing import TYPE_CHECKING, NamedTuple

from sparksql.catalyst import plans
from sparksql.catalyst.analysis.frames import NO_FRAMES, Lineage
from sparksql.catalyst.expressions import Attribute, Expression, references_of
from sparksql.catalyst.generators import Generate
from sparksql.catalyst.hints import JoinHint
from sparksql.catalyst.subqueries import LateralJoin
from sparksql.catalyst.windows import Window
from sparksql.errors import Origin, PySparkException, error
from sparksql.lazy import cached_property

if TYPE_CHECKING:
    from sparksql.catalyst.analysis.grouping import Grouping

_MOST_SUGGESTIONS = 5
_SCANS_BEFORE_INDEXING = 2
_MOST_COMPARED_CHARACTERS = 100
PASSES_COLUMNS_ON = (
    plans.Project,
    plans.Filter,
    plans.Sort,
    plans.Limit,
    plans.Repartition,
    plans.Observed,
    plans.Join,
    Generate,
    JoinHint,
    LateralJoin,
    Window,
)


class Scope:
    """A plan's `columns`, and others that `expose` can bring up from inside it.

    - `hidden` columns are the keys that a USING join merged. Only a qualified name finds them.
    - `below` is the input of a select list. Filters and sorts may use the columns that the list left out.
    - `grouping` is there if the plan aggregates. Filters and sorts may use its keys, and further aggregates.
    - `starred` is what `*` stands for, which leaves out what the select list's own generators make.
    """

    __slots__ = ("below", "columns", "grouping", "hidden", "lineage", "starred")

    def __init__(
        self,
        columns: Sequence[Attribute],
        lineage: Lineage = NO_FRAMES,
        hidden: Sequence[Attribute] = (),
        below: Scope | None = None,
        grouping: Grouping | None = None,
    ) -> None:
        self.columns, self.lineage, self.hidden, self.below, self.grouping = columns, lineage, hidden, below, grouping
        self.starred = columns


class Resolved(NamedTuple):
    plan: plans.LogicalPlan
    scope: Scope


def sealed(plan: plans.LogicalPlan, lineage: Lineage = NO_FRAMES) -> Resolved:
    """A plan of which only the output can be named."""
    return Resolved(plan, Scope(plan.output, lineage))


class NameIndex:
    """Finds columns by name in constant time. `key` gives the form in which names are compared."""

    def __init__(self, columns: Sequence[Attribute], key: Callable[[str], str]) -> None:
        self._key, self._columns = key, columns  # held, since an index is found by their identity
        self._scans_left = _SCANS_BEFORE_INDEXING

    @cached_property
    def by_name(self) -> dict[str, list[Attribute]]:
        found: dict[str, list[Attribute]] = {}
        for column in self._columns:
            found.setdefault(self._key(column.name), []).append(column)
        return found

    def _named(self, name: str) -> list[Attribute] | None:
        """A DataFrame call seeks only a name or two among what may be thousands of columns."""
        wanted = self._key(name)
        self._scans_left -= 1
        if self._scans_left < 0:
            return self.by_name.get(wanted)
        return [self._columns[place] for place in self.places({wanted})]

    @cached_property
    def _keys(self) -> list[str]:
        return list(map(self._key, [column.name for column in self._columns]))

    def places(self, wanted: Container[str]) -> list[int]:
        """Where the columns stand whose name has one of these keys."""
        return list(compress(count(), map(wanted.__contains__, self._keys)))

    def find(self, parts: Sequence[str], at: Origin | None, qualified: bool = False) -> tuple[Attribute, int] | None:
        """The column that a dotted name starts with, and the place of its own name among the parts.

        The longest qualifier wins, so `a.b` is the column b of the table a before it is the field b of the column a.
        """
        for place in range(len(parts) - 1, qualified - 1, -1):
            found = self._named(parts[place])
            if found and place:
                key, qualifier, table = self._key, parts[:place], self._key(parts[place - 1])
                found = [column for column in found if column.qualifier and key(column.qualifier[-1]) == table]
                found = [column for column in found if is_qualified_by(column, qualifier, key)]
            if found:
                if len(found) > 1 and any(column.id != found[0].id for column in found):
                    candidates = ", ".join(sorted(quoted((*column.qualifier, column.name)) for column in found))
                    raise error("AMBIGUOUS_REFERENCE", at=at, name=quoted(parts[: place + 1]), candidates=candidates)
                return found[0], place
        return None


def is_qualified_by(column: Attribute, qualifier: Sequence[str], key: Callable[[str], str]) -> bool:
    own = column.qualifier[-len(qualifier) :]
    return own == qualifier or list(map(key, own)) == list(map(key, qualifier))


def quoted(parts: Iterable[str]) -> str:
    return ".".join(f"`{part.replace('`', '``')}`" for part in parts)


def nearest(name: Sequence[str], candidates: Iterable[Sequence[str]]) -> str:
    """The candidates that are most like a dotted name, as text."""

    def text(parts: Sequence[str]) -> str:
        return ".".join(parts[-len(name) :]).lower()[:_MOST_COMPARED_CHARACTERS]

    matcher = difflib.SequenceMatcher(b=text(name))

    def distance(candidate: Sequence[str]) -> float:
        matcher.set_seq1(text(candidate))
        return -matcher.ratio()

    return ", ".join(map(quoted, sorted(dict.fromkeys(candidates), key=distance)[:_MOST_SUGGESTIONS]))


def unknown_column(parts: Sequence[str], columns: Sequence[Attribute], at: Origin | None) -> PySparkException:
    if not columns:
        return error("UNRESOLVED_COLUMN.WITHOUT_SUGGESTION", at=at, objectName=quoted(parts))
    names = [(*column.qualifier[-1:], column.name) if len(parts) > 1 else (column.name,) for column in columns]
    return error("UNRESOLVED_COLUMN.WITH_SUGGESTION", at=at, objectName=quoted(parts), proposal=nearest(parts, names))


def expose(plan: plans.LogicalPlan, readers: Iterable[Expression]) -> plans.LogicalPlan:
    """Widens the projections in a plan until it outputs those of its inner columns that the expressions read."""
    for wanted in sorted(references_of(readers) - plan.output_ids):
        plan = _with_column(plan, wanted)
    return plan


def _with_column(root: plans.LogicalPlan, wanted: int) -> plans.LogicalPlan:
    path: list[tuple[plans.LogicalPlan, int]] = []
    pending = [(root, 0, 0)]
    while pending:
        node, place, depth = pending.pop()
        path[depth:] = [(node, place)]
        if any(column.id == wanted for column in node.output):
            break
        if isinstance(node, PASSES_COLUMNS_ON):
            pending += [(child, place, depth + 1) for place, child in enumerate(node.children)]
    else:
        return root
    node, place = path.pop()
    for parent, parent_place in reversed(path):
        if isinstance(parent, plans.Project):
            added = next(column for column in node.output if column.id == wanted)
            node = plans.Project((*parent.columns, added), node, origin=parent.origin)
        else:
            node = parent.with_children((*parent.children[:place], node, *parent.children[place + 1 :]))
        place = parent_place
    return node


def trimmed(plan: plans.LogicalPlan, columns: Sequence[Attribute]) -> plans.LogicalPlan:
    """Takes away what `expose` added."""
    return plan if len(plan.output) == len(columns) else plans.Project(tuple(columns), plan)
