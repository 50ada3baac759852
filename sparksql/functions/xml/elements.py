"""XML text as elements, and the members of elements by name.

The members of an element are its child elements, its attributes under a prefix, and its own text under `_VALUE`.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers.expat import ExpatError

import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.columnar.values import from_internal_values, is_true, only_where, scalar_of
from sparksql.functions.families.records.options import FormatOptions
from sparksql.functions.families.xml.documents import check_depth, new_parser

_SPACES = " \t\r\n"
_CURSOR = ""  # no element has this name

Item: TypeAlias = Element | str  # a string is an attribute or text


class Growth:
    """The tree of a document as far as it has been fed. Expat builds it with no call into Python."""

    def __init__(self, encoding: str | None = None) -> None:
        self._builder, self._parser = TreeBuilder(), new_parser(encoding)
        self._root = self._builder.start(_CURSOR, {})
        parser = self._parser
        parser.buffer_text, parser.specified_attributes = True, True
        parser.StartElementHandler, parser.EndElementHandler = self._builder.start, self._builder.end
        parser.CharacterDataHandler = self._builder.data

    def feed(self, data: bytes | str, is_last: bool) -> ExpatError | None:
        """After the last data or a fault, only the elements that were left open end in the cursor."""
        fault = None
        try:
            self._parser.Parse(data, is_last)
        except ExpatError as failure:
            fault = failure
        if fault or is_last:
            self._builder.start(_CURSOR, {})
        return fault

    def outermost(self) -> Element | None:
        """If it is whole."""
        return self._root[0] if len(self._root) > 1 else None

    def take(self, name: str, ignores_prefix: bool) -> Iterator[Element]:
        """Removes all that is surely whole, and gives the elements of this name in it that lie within no other."""

        def is_wanted(element: Element) -> bool:
            return element.tag == name or (ignores_prefix and element.tag.rpartition(":")[2] == name)

        parent, depth = self._root, 0
        while len(parent) and not is_wanted(parent):
            pending = parent[:-1][::-1]
            del parent[:-1]
            while pending:
                if is_wanted(element := pending.pop()):
                    yield element
                else:
                    pending += element[::-1]
            parent = parent[0]
            check_depth(depth := depth + 1)


def element_of(text: str) -> Element | None:
    """None if it is malformed. What follows it is passed over."""
    growth = Growth("utf-8")
    growth.feed(text.encode(errors="surrogateescape"), True)
    return growth.outermost()


def markup(element: Element, depth: int = 0) -> str:
    """As Spark gives it, which escapes nothing."""
    attributes = "".join([f' {name}="{value}"' for name, value in element.items()])
    return f"<{element.tag}{attributes}>{_content(element, depth)}</{element.tag}>"


def _content(element: Element, depth: int = 0) -> str:
    check_depth(depth)
    return (element.text or "") + "".join([markup(child, depth + 1) + (child.tail or "") for child in element])


class Members(NamedTuple):
    """Those of one name, each with the row of its element."""

    rows: list[int]
    items: list[Item]


class Conventions:
    """What the options say of how elements stand for values."""

    def __init__(self, options: FormatOptions, ignores_case: bool) -> None:
        self.options, self.ignores_case = options, ignores_case
        self.value_name, self.prefix = options.text("valueTag", "_VALUE"), options.text("attributePrefix", "_")
        self.takes_attributes, self.ignores_namespace = (
            not options.flag("excludeAttribute"),
            options.flag("ignoreNamespace"),
        )
        self._trims, self._null = options.flag("ignoreSurroundingSpaces", True), options.get("nullValue")

    def folded(self, name: str) -> str:
        return name.lower() if self.ignores_case else name

    def _local(self, name: str) -> str:
        return name.rpartition(":")[2] if self.ignores_namespace else name

    def members(self, items: Sequence[Item | None], ignores_case: bool) -> dict[str, Members]:
        """Where spellings of a name differ in case only, the first counts."""
        found: defaultdict[str, Members] = defaultdict(lambda: Members([], []))
        spellings: dict[str, str] = {}

        def under(name: str) -> Members:
            return found[spellings.setdefault(name.lower() if ignores_case else name, name)]

        def add(name: str, row: int, text: str) -> None:
            (members := under(name)).rows.append(row)
            members.items.append(text)

        by_tag: dict[str, Members] = {}
        for row, item in enumerate(items):
            if item is None:
                continue
            if (text := item if isinstance(item, str) else item.text) and text.strip(_SPACES):
                add(self.value_name, row, text)
            if isinstance(item, str):
                continue
            for name, value in item.items() if self.takes_attributes else ():
                add(self.prefix + self._local(name), row, value)
            for child in item:
                rows, children = by_tag.get(child.tag) or by_tag.setdefault(child.tag, under(self._local(child.tag)))
                rows.append(row)
                children.append(child)
                if (text := child.tail) and text.strip(_SPACES):
                    add(self.value_name, row, text)
        return found

    def texts(self, items: Sequence[Item | None]) -> pa.Array:
        """An element that has others gives their markup."""
        found = [
            item if item is None or isinstance(item, str) else _content(item) if len(item) else item.text or ""
            for item in items
        ]
        texts = from_internal_values(found, t.STRING)
        texts = pc.ascii_trim(texts, _SPACES) if self._trims else texts
        return (
            texts
            if self._null is None
            else only_where(texts, ~is_true(pc.equal(texts, scalar_of(self._null, t.STRING))))
        )
