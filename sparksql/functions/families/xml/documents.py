"""One XML document as a tree. No entity of its own is expanded, and nothing outside the text is read."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING, NoReturn

from sparksql.errors import unsupported

if TYPE_CHECKING:
    from xml.parsers.expat import XMLParserType

ROOT, ELEMENT, ATTRIBUTE, TEXT, COMMENT, INSTRUCTION = "root", "element", "attribute", "text", "comment", "instruction"
_DEEPEST = 200


class Node:
    """`place` ascends in the order of the document. The root and elements have no `value`."""

    __slots__ = ("attributes", "children", "kind", "name", "parent", "place", "value")

    def __init__(self, kind: str, name: str, value: str | None, parent: Node | None, place: int) -> None:
        self.kind, self.name, self.value, self.parent, self.place = kind, name, value, parent, place
        self.attributes: list[Node] = []
        self.children: list[Node] = []

    @property
    def local_name(self) -> str:
        return self.name.rpartition(":")[2]

    def descendants(self) -> Iterator[Node]:
        pending = self.children[::-1]
        while pending:
            yield (node := pending.pop())
            pending += node.children[::-1]

    def ancestors(self) -> Iterator[Node]:
        node = self
        while node.parent is not None:
            yield (node := node.parent)

    def text(self) -> str:
        if self.value is not None:
            return self.value
        return "".join([node.value or "" for node in self.descendants() if node.kind == TEXT])


def _refuse_entities(*_: object) -> NoReturn:
    raise unsupported("XML that declares entities or refers to declarations outside itself")


def new_parser(encoding: str | None = None) -> XMLParserType:
    from xml.parsers import expat

    parser = expat.ParserCreate(encoding)
    parser.EntityDeclHandler = parser.SkippedEntityHandler = _refuse_entities
    return parser


def check_depth(depth: int) -> None:
    if depth > _DEEPEST:
        raise unsupported(f"XML that is nested more than {_DEEPEST} levels deep")


def read_document(text: str) -> Node | None:
    """The root, or None if the text is malformed."""
    from xml.parsers import expat

    places = itertools.count(1)
    open_nodes, pieces = [Node(ROOT, "", None, None, 0)], list[str]()

    def end_text() -> None:
        if pieces:
            open_nodes[-1].children.append(Node(TEXT, "", "".join(pieces), open_nodes[-1], next(places)))
            pieces.clear()

    def add(kind: str, name: str, value: str | None) -> Node:
        end_text()
        open_nodes[-1].children.append(node := Node(kind, name, value, open_nodes[-1], next(places)))
        return node

    def start(name: str, attributes: dict[str, str]) -> None:
        check_depth(len(open_nodes))
        open_nodes.append(element := add(ELEMENT, name, None))
        element.attributes = [
            Node(ATTRIBUTE, key, value, element, next(places)) for key, value in sorted(attributes.items())
        ]

    def end(_: str) -> None:
        end_text()
        open_nodes.pop()

    parser = new_parser()
    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, end, pieces.append
    parser.CommentHandler = lambda comment: add(COMMENT, "", comment)
    parser.ProcessingInstructionHandler = lambda target, data: add(INSTRUCTION, target, data)
    try:
        parser.Parse(text, True)
    except (expat.ExpatError, UnicodeError):
        return None
    return open_nodes[0]
