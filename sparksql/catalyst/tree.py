"""Immutable trees whose children, copying and equality derive from annotated fields.

A subclass of `Node` lists its fields as a frozen dataclass would. A field that is annotated with a node class
(`X`, `X | None`, `tuple[X, ...]` or a tuple of such tuples) holds subtrees. Those of the node's own family
(expressions under an expression, plans under a plan) are its `children`; the others are its `foreign` nodes.
Nothing here recurses, so a tree may be thousands of levels deep.
"""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import field
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, Self, TypeVar, dataclass_transform, overload

from sparksql.errors import Origin

N = TypeVar("N", bound="Node")
M = TypeVar("M", bound="Node")
T = TypeVar("T")

_SAFE_RECURSION_HEIGHT = 40
_NODE_CLASSES: dict[str, type[Node]] = {}
_remember = setattr  # not through `__dict__`, which Python would first have to make, and then to collect


class _Subtrees(NamedTuple):
    """A field that holds nodes, inside `depth` levels of tuples."""

    position: int
    name: str
    depth: int
    optional: bool

    def unpacking(self) -> str:
        if self.depth == 0:
            return f"*(() if {self.name} is None else ({self.name},))" if self.optional else self.name
        items = f"({self.name} or ())" if self.optional else self.name
        return f"*{items}" if self.depth == 1 else f"*[node for row in {items} for node in row]"


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
class _Fields:
    """Tells type checkers that subclasses are built like dataclasses."""


class Node(_Fields):
    """A tree node. `origin`, its place in the SQL text, is left out of equality."""

    if TYPE_CHECKING:
        origin: Origin | None = field(default=None, kw_only=True)
        children: tuple[Any, ...] = field(init=False)
        foreign: tuple[Any, ...] = field(init=False)
        values: tuple[Any, ...] = field(init=False)  # of all fields, in order
        kinds: int = field(init=False)  # one bit for each class found in this tree, foreign nodes included
        height: int = field(init=False)
        _hash: int | None = field(init=False)
    else:
        _hash = None

    field_names: ClassVar[tuple[str, ...]] = ()
    kind: ClassVar[int] = 0  # this class's own bit
    _own_kinds: ClassVar[int] = 0
    _family: ClassVar[type[Node]]
    _annotations: ClassVar[dict[str, str]] = {}
    _child_fields: ClassVar[tuple[_Subtrees, ...]]
    _foreign_fields: ClassVar[tuple[_Subtrees, ...]]

    def __init_subclass__(cls) -> None:
        cls.kind = 1 << len(_NODE_CLASSES)
        _NODE_CLASSES[f"{cls.__module__}.{cls.__qualname__}"] = cls
        cls._own_kinds = kinds_of(base for base in cls.__mro__ if issubclass(base, Node))
        if Node in cls.__bases__:
            cls._family = cls
        own = {name: str(text) for name, text in inspect.get_annotations(cls).items()}
        cls._annotations = cls._annotations | {
            name: text
            for name, text in own.items()
            if not text.startswith(("ClassVar", "typing.ClassVar")) and name not in ("children", "foreign")
        }
        cls.field_names = tuple(cls._annotations)
        cls.__match_args__ = cls.field_names  # type: ignore[misc, assignment]

        # Writing the constructor on first use keeps imports quick, and lets a field name a later class.
        def construct_first(self: Node, *args: Any, **kwargs: Any) -> None:
            cls.__init__ = _write_constructor(cls)  # type: ignore[method-assign]
            cls.__init__(self, *args, **kwargs)

        cls.__init__ = construct_first  # type: ignore[method-assign]

    def contains(self, *classes: type[Node]) -> bool:
        """Whether any of the classes occurs in this tree, foreign nodes included. Takes constant time."""
        return bool(self.kinds & kinds_of(classes))

    def replace(self, **changes: Any) -> Self:
        origin = changes.pop("origin", self.origin)
        values = list(map(changes.pop, self.field_names, self.values))
        return type(self)(*values, origin=origin, **changes)

    def with_children(self, children: Sequence[Any]) -> Self:
        """A copy with other children, or this very node if they are the same objects."""
        return self._refilled(self._child_fields, self.children, children)

    def with_foreign(self, foreign: Sequence[Any]) -> Self:
        return self._refilled(self._foreign_fields, self.foreign, foreign)

    def _refilled(self, fields: tuple[_Subtrees, ...], old: Sequence[Node], new: Sequence[Node]) -> Self:
        for before, after in zip(old, new):
            if before is not after:
                break
        else:
            return self
        values, taken = list(self.values), 0
        for position, _, depth, _ in fields:
            value = values[position]
            if value is None:
                continue
            if depth == 0:
                values[position] = new[taken]
                taken += 1
            elif depth == 1:
                values[position] = tuple(new[taken : (taken := taken + len(value))])
            else:
                values[position] = tuple([tuple(new[taken : (taken := taken + len(row))]) for row in value])
        return type(self)(*values, origin=self.origin)

    def walk(self, needs: int = -1) -> Iterator[Any]:
        """This node and its descendants, parents first, skipping subtrees that hold none of the kinds in `needs`."""
        pending = [self]
        while pending:
            node = pending.pop()
            if node.kinds & needs:
                yield node
                pending += node.children[::-1]

    def find_all(self, cls: type[M]) -> list[M]:
        return [node for node in self.walk(cls.kind) if isinstance(node, cls)]

    def rewrite(
        self, down: Callable[[Any], Any] | None = None, up: Callable[[Any], Any] | None = None, needs: int = -1
    ) -> Any:
        """Applies `down` to each node before its children, and `up` after them.

        The children of what `down` returns are visited next, unless it is wrapped in `Done`, which also skips `up`.
        Subtrees with none of the kinds in `needs` are skipped, and unchanged subtrees stay the same objects.
        """
        results: list[Any] = []
        pending: list[Any] = [self]
        while pending:
            node = pending.pop()
            if node is None:
                node = pending.pop()
                children = node.children
                if len(children) > 1:
                    node = node._refilled(node._child_fields, children, results[-len(children) :])
                    del results[-len(children) :]
                elif (only := results.pop()) is not children[0]:
                    node = node._refilled(node._child_fields, children, (only,))
            elif not node.kinds & needs:
                results.append(node)
                continue
            else:
                if down is not None:
                    node = down(node)
                    if node.__class__ is Done:
                        results.append(node.node)
                        continue
                if node.children:
                    pending += (node, None, *node.children[::-1])
                    continue
            results.append(node if up is None else up(node))
        return results[0]

    def fold(self, combine: Callable[[Any, list[T]], T], leaves: Container[int] = ()) -> T:
        """Computes `combine(node, results of its children)` from the leaves up. `leaves` adds to them, by `id`."""
        results: list[T] = []
        pending: list[Any] = [self]
        while pending:
            node = pending.pop()
            if node is None:
                node = pending.pop()
                count = len(node.children)
                results[-count:] = [combine(node, results[-count:])]
            elif node.children and id(node) not in leaves:
                pending += (node, None, *node.children[::-1])
            else:
                results.append(combine(node, []))
        return results[0]

    def _identity(self) -> tuple[Any, ...]:
        """What equality compares."""
        return self.values

    def __hash__(self) -> int:
        known = self._hash
        if known is None:
            if self.height > _SAFE_RECURSION_HEIGHT:
                _warm_descendants(self, "_hash", hash)
            known = hash((self.kind, self._identity()))
            _remember(self, "_hash", known)
        return known

    def __eq__(self, other: object) -> bool:
        if self is other:
            return True
        if not isinstance(other, self.__class__) or hash(self) != hash(other):
            return False
        if self.height <= _SAFE_RECURSION_HEIGHT:
            return self._identity() == other._identity()
        pending: list[tuple[Node, Node]] = [(self, other)]
        while pending:
            left, right = pending.pop()
            if left is right:
                continue
            if left.kind != right.kind or len(left.children) != len(right.children):
                return False
            if left._identity() != right.with_children(left.children)._identity():
                return False
            pending += zip(left.children, right.children)
        return True

    def __reduce__(self) -> tuple[Any, ...]:
        if self.height > _SAFE_RECURSION_HEIGHT:
            return _assemble, (_take_apart(self),)
        # Kinds and hashes differ between processes, so they are computed again.
        return type(self), self.values, {"origin": self.origin}

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, self.values))})"


class Done:
    """Wraps a result of `Node.rewrite`'s `down` whose subtree is final."""

    __slots__ = ("node",)

    def __init__(self, node: Node) -> None:
        self.node = node


class derived(Generic[T]):
    """A cached property that may read the same property of the node's children, however deep the tree."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute
        self._name = compute.__name__
        self.__doc__ = compute.__doc__

    @overload
    def __get__(self, node: None, owner: type | None = None) -> Self: ...
    @overload
    def __get__(self, node: Node, owner: type | None = None) -> T: ...
    def __get__(self, node: Node | None, owner: type | None = None) -> T | Self:
        if node is None:
            return self
        if node.height > _SAFE_RECURSION_HEIGHT:
            _warm_descendants(node, self._name, lambda below: getattr(below, self._name, None))
        value = self._compute(node)
        _remember(node, self._name, value)
        return value


def kinds_of(classes: Iterable[type[Node]]) -> int:
    """The `needs` argument that selects these classes."""
    kinds = 0
    for cls in classes:
        kinds |= cls.kind
    return kinds


def _warm_descendants(root: Node, name: str, compute: Callable[[Node], object]) -> None:
    cold, pending = [], list(root.children)
    while pending:
        node = pending.pop()
        if node.height > _SAFE_RECURSION_HEIGHT and name not in node.__dict__:
            cold.append(node)
            pending += node.children
    for node in reversed(cold):
        compute(node)


def _take_apart(root: Node) -> list[tuple[Node, int]]:
    """Shallow nodes, parents first, each with the number of its children that a leaf stands in for."""
    leaf = next(node for node in root.walk() if not node.children)
    parts, pending = [], [root]
    while pending:
        node = pending.pop()
        taken = node.children if node.height > _SAFE_RECURSION_HEIGHT else ()
        parts.append((node.with_children([leaf] * len(taken)), len(taken)))
        pending += taken[::-1]
    return parts


def _assemble(parts: list[tuple[Node, int]]) -> Node:
    built: list[Node] = []
    for node, count in reversed(parts):
        built.append(node.with_children([built.pop() for _ in range(count)]))
    return built[0]


def _write_constructor(cls: type[Node]) -> Any:
    families = {node.__name__: node._family for node in _NODE_CLASSES.values()}
    families["NamedExpression"] = families.get("Expression", Node)
    own: list[_Subtrees] = []
    foreign: list[_Subtrees] = []
    for position, (name, text) in enumerate(cls._annotations.items()):
        if family := next((families[word] for word in re.findall(r"\w+", text) if word in families), None):
            subtrees = _Subtrees(position, name, text.count("tuple["), text.endswith("None"))
            (own if family is cls._family else foreign).append(subtrees)
    cls._child_fields, cls._foreign_fields = tuple(own), tuple(foreign)

    defaults = {name: getattr(cls, name) for name in cls.field_names if hasattr(cls, name)}
    defaults = {name: value for name, value in defaults.items() if not isinstance(value, derived | property)}
    parameters = [f"{name}=_defaults[{name!r}]" if name in defaults else name for name in cls.field_names]
    lines = [
        f"def __init__({', '.join(['self', *parameters])}, *, origin=None):",
        *(f"  self.{name} = {name}" for name in (*cls.field_names, "origin")),
        f"  self.values = ({''.join(f'{name}, ' for name in cls.field_names)})",
        f"  _kinds, _height = {cls._own_kinds}, 0",
    ]
    for attribute, fields in (("children", own), ("foreign", foreign)):
        lines.append(f"  self.{attribute} = _nodes = ({''.join(f'{f.unpacking()}, ' for f in fields)})")
        if fields:
            lines += ["  for _node in _nodes:", "    _kinds |= _node.kinds"]
        if fields and fields is own:
            lines.append("    if _node.height > _height: _height = _node.height")
    lines.append("  self.kinds, self.height = _kinds, _height + 1")
    namespace: dict[str, Any] = {"_defaults": defaults}
    exec("\n".join(lines), namespace)
    return namespace["__init__"]
