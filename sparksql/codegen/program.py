"""Expressions as a list of operations: what generated code depends on, and nothing else.

Column ids become positions, literals become parameters, and equal subexpressions become one operation. So queries
that differ only in names and constants share their code.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

from sparksql.catalyst import expressions as e
from sparksql.catalyst import types as t
from sparksql.codegen.casts import cast_options, has_cast_emitter
from sparksql.codegen.datum import Span
from sparksql.errors import Origin

MOST_OPERATIONS = 400  # LLVM's time grows faster than a function's size
MOST_DEPTH = 48  # emitting recurses
_MOST_CANDIDATES = 32
_SHORT_KINDS, _MOST_SHORT_OPERATIONS = ("Column", "Literal", "Comparison", "And", "Not", "IsNull"), 7
_WORD = (1 << 64) - 1


class Emitter(NamedTuple):
    """The compiled form of a primitive.

    `emit(site, *arguments)` gives a `Datum`. `prepare` may first put the call in another form, or give None for
    one that only the kernel can run.
    """

    emit: Callable[..., Any]
    prepare: Callable[[e.Call], e.Call | None] = lambda call: call


class Operation(NamedTuple):
    kind: str
    type: t.DataType
    args: tuple[int, ...] = ()
    detail: Any = None
    lazy: bool = False  # it is slow or can fail, so it must be skipped for the rows that do not need it


def _prepared(node: e.Expression) -> e.Expression | None:
    if not isinstance(node, e.Call):
        return node
    emitter = getattr(node.function, "emitter", None)
    return emitter.prepare(node) if isinstance(emitter, Emitter) else None


def is_compilable(expression: e.Expression) -> bool:
    """Whether it has emitters throughout. A nested column can only pass through a loop, so it counts as having none."""
    if expression.height > MOST_DEPTH // 2:
        return False
    for count, node in enumerate(expression.walk()):
        if count > MOST_OPERATIONS // 2 or isinstance(node.data_type, t.NESTED_TYPES) or _prepared(node) is None:
            return False
        if isinstance(node, e.Cast) and not has_cast_emitter(node):
            return False
        if isinstance(node, e.In) and len(node.candidates) > _MOST_CANDIDATES:
            return False
    return True


class Program:
    def __init__(self) -> None:
        self.operations: list[Operation] = []
        self.origins: list[Origin | None] = []
        self.depths: list[int] = []
        self.parameters: dict[str, int | bytes] = {}
        self.columns: dict[int, int | Operation] = {}  # by id; an input column is added only once it is used
        self._known: dict[Hashable, int] = {}

    def add(self, operation: Operation, origin: Origin | None = None, identity: Hashable = None) -> int:
        number = self._known.setdefault(identity or operation, len(self.operations))
        if number == len(self.operations):
            self.operations.append(operation)
            self.origins.append(origin)
            self.depths.append(1 + max([self.depths[arg] for arg in operation.args], default=0))
        return number

    def bind(self, expression: e.Expression) -> int:
        """The operation that computes a compilable expression."""
        if isinstance(expression, e.Attribute):
            column = self.columns[expression.id]
            return self.add(column) if isinstance(column, Operation) else column
        if isinstance(expression, e.Alias):
            return self.bind(expression.child)
        if isinstance(expression, e.Literal):
            return self._literal(expression)
        node = _prepared(expression)
        assert node is not None
        args = self._operands(node)
        detail: Any = None
        if isinstance(node, e.Call):
            detail = (node.function, node.options)
        elif isinstance(node, e.Cast | e.Comparison):
            detail = cast_options(node) if isinstance(node, e.Cast) else node.operator
        below = [self.operations[arg] for arg in args]
        lazy = expression.can_fail or any(arg.lazy or isinstance(arg.type, t.BYTES_TYPES) for arg in below)
        return self.add(Operation(type(node).__name__, node.data_type, args, detail, lazy), node.origin)

    def _operands(self, node: e.Expression) -> tuple[int, ...]:
        """One that can fail is wrapped in a `Guarded`, which skips it where an operand before it is NULL.

        The guard first computes the columns that the operand reads, or each guard would emit their code again.
        """
        children, is_list = node.children, isinstance(node, e.In)
        args = [self.bind(child) for child in children]
        earlier: list[int] = []
        for place in range(len(args)) if is_list else e.strict_order(node) or ():
            child = children[place]
            if earlier and child.can_fail:
                inputs = [self.bind(column) for column in dict.fromkeys(child.find_all(e.Attribute))]
                guard = Operation("Guarded", child.data_type, (args[place], *earlier, *inputs), len(earlier), True)
                args[place] = self.add(guard)
            if child.nullable and not (is_list and place):
                earlier.append(args[place])
        return tuple(args)

    def _literal(self, literal: e.Literal) -> int:
        value, data_type = literal.value, literal.data_type
        if value is None:
            return self.add(Operation("Null", data_type))
        name, span = f"parameter{len(self.operations)}", None
        parameters: dict[str, int | bytes]
        if isinstance(data_type, t.BYTES_TYPES):
            value = value.encode() if isinstance(value, str) else bytes(value)
            parameters = {name: value, f"{name}.length": len(value)}
        elif isinstance(data_type, t.FLOATING_TYPES):
            parameters = {name: struct.unpack("q", struct.pack("d", value))[0]}
        else:
            if isinstance(data_type, t.DecimalType):
                numerator, denominator = value.as_integer_ratio()
                value = numerator * 10**data_type.scale // denominator
            span = Span.of_bits(max(16, Span(value, value).storage_bits))
            parameters = {name: value & _WORD, f"{name}.high": value >> 64}
        number = self.add(Operation("Literal", data_type, detail=span), identity=literal)
        if name == f"parameter{number}":
            self.parameters |= parameters
        return number

    def is_short(self, roots: Sequence[int]) -> bool:
        """Whether these operations only read and compare a few numbers."""
        pending, count = list(roots), 0
        while pending and count < _MOST_SHORT_OPERATIONS:
            operation = self.operations[pending.pop()]
            if operation.kind not in _SHORT_KINDS or isinstance(operation.type, t.BYTES_TYPES):
                return False
            pending, count = [*pending, *operation.args], count + 1
        return not pending

    def leaves(self, roots: Sequence[int]) -> set[int]:
        """The columns and row numbers that these operations read."""
        found, pending = set(), list(roots)
        seen = set(pending)
        while pending:
            operation = self.operations[number := pending.pop()]
            if operation.kind in ("Column", "RowNumber"):
                found.add(number)
            pending += (fresh := set(operation.args) - seen)
            seen |= fresh
        return found
