"""Expressions as a list of operations: what generated code depends on, and nothing else.

Column ids become positions, literals become parameters, and equal subexpressions become one operation. So queries
that differ only in names and constants share their code.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NamedTuple

from sparksql.catalyst import expressions as e
from sparksql.catalyst import types as t
from sparksql.catalyst.lambdas import Lambda, LambdaVariable, free_variables
from sparksql.codegen.casts import cast_options, has_cast_emitter
from sparksql.codegen.datum import Span
from sparksql.errors import Origin

MOST_OPERATIONS = 400  # LLVM's time grows faster than a function's size
MOST_DEPTH = 48  # emitting recurses
_MOST_CANDIDATES = 32
_MOST_BUILT = 12  # each is computed for a read of any one
_MOST_STORED_PARTS = 256  # each is described for every batch
_MOST_LAMBDAS = 6  # one that can fail is emitted twice, with all those inside it
_SHORT_KINDS, _MOST_SHORT_OPERATIONS = ("Column", "Literal", "Comparison", "And", "Not", "IsNull"), 7
_WORD = (1 << 64) - 1


class Emitter(NamedTuple):
    """The compiled form of a primitive.

    `emit(site, *arguments)` gives a `Datum`. `prepare` may first put the call in another form, or give None for
    one that only the kernel can run.
    """

    emit: Callable[..., Any]
    prepare: Callable[[e.Call], e.Expression | None] = lambda call: call
    walks: bool = False  # it goes through the elements of an array or map


class Operation(NamedTuple):
    kind: str
    type: t.DataType
    args: tuple[int, ...] = ()
    detail: Any = None
    lazy: bool = False  # it is slow or can fail, so it must be skipped for the rows that do not need it


def emitter_of(node: e.Expression) -> Emitter | None:
    """None unless it calls a built-in function that has one."""
    emitter = getattr(node.function, "emitter", None) if isinstance(node, e.Call) else None
    return emitter if isinstance(emitter, Emitter) else None


def _prepared(node: e.Expression) -> e.Expression | None:
    if not isinstance(node, e.Call) or _is_built(node):
        return node
    if any(isinstance(value, t.DataType) and value.is_collated for _, value in node.options):
        return None  # emitters compare bytes
    emitter = emitter_of(node)
    return None if emitter is None else emitter.prepare(node)


def _is_flat(node: e.Expression) -> bool:
    return not isinstance(node.data_type, t.NESTED_TYPES)


def _is_field(node: e.Expression) -> bool:
    return isinstance(node, e.Call) and node.function.name == "get_struct_field"


def walks_elements(node: e.Expression) -> bool:
    emitter = emitter_of(node)
    return emitter is not None and emitter.walks


def is_compilable(expression: e.Expression) -> bool:
    """Whether it has emitters throughout. A loop builds no nested value: one that it gives is a column or its field."""
    if expression.height > MOST_DEPTH // 2:
        return False
    root = e.unalias(expression)
    if not _is_flat(root):
        while _is_field(root):
            root = root.children[0]
        return isinstance(root, e.Attribute) and not isinstance(root.data_type, t.OpaqueType)
    pending, count, lambdas = [expression], 0, 0
    while pending:
        node = _prepared(pending.pop())
        count, lambdas = count + 1, lambdas + isinstance(node, Lambda)
        if node is None or count > MOST_OPERATIONS // 2 or lambdas > _MOST_LAMBDAS:
            return False
        if isinstance(node, e.Cast) and not has_cast_emitter(node):
            return False
        if isinstance(node, e.In) and len(node.candidates) > _MOST_CANDIDATES:
            return False
        children = _parts(node) if _is_built(node) else node.children
        if children is None or (_is_built(node) and len(children) > _MOST_BUILT):
            return False
        for place, child in enumerate(children):
            if not (_is_flat(child) or _reads_in_place(node, place, child)):
                return False
        pending += children
    return True


def _is_built(node: e.Expression) -> bool:
    """Whether it is a nested value whose parts are listed."""
    if isinstance(node, e.Literal):
        return node.value is not None and not _is_flat(node)
    return isinstance(node, e.Call) and node.function.name in ("array", "named_struct")


def _parts(built: e.Expression) -> Sequence[e.Expression] | None:
    if not isinstance(built, e.Literal):
        return built.children
    kind = built.data_type
    if isinstance(kind, t.StructType):
        return [e.Literal(value, field.dataType) for value, field in zip(built.value, kind)]
    is_short_array = isinstance(kind, t.ArrayType) and len(built.value) <= _MOST_BUILT
    return [e.Literal(value, kind.elementType) for value in built.value] if is_short_array else None  # type: ignore[attr-defined]


def _reads_in_place(node: e.Expression, place: int, nested: e.Expression) -> bool:
    kinds = [nested.data_type] if _is_field(node) else list(t.parts_of(nested.data_type))
    if len(kinds) > _MOST_STORED_PARTS or any(isinstance(kind, t.OpaqueType | t.NullType) for kind in kinds):
        return False
    if isinstance(node, e.Comparison):
        if node.operator not in ("=", "<=>") or len(kinds) > _MOST_BUILT or t.MapType in map(type, kinds):
            return False
    elif not (isinstance(node, e.CaseWhen | e.Coalesce) or _is_built(node)):
        return isinstance(node, e.Call | e.IsNull | e.Alias) and not place
    # These read their operands in any order, and compute them whether they need them or not.
    return not (nested.can_fail or walks_elements(nested))


def _invariants(function: Lambda) -> Iterator[e.Expression]:
    """The parts of its body that are worth computing once for all elements. A column may be a projection."""
    pending = [(function.body, {function.level})]
    while pending:
        node, levels = pending.pop()
        is_whole = _is_flat(node) and (isinstance(node, e.Attribute) or _has_walk(node))
        if is_whole and levels.isdisjoint(_free_levels(node)):
            yield node
        else:
            levels = levels | {node.level} if isinstance(node, Lambda) else levels
            pending += [(child, levels) for child in node.children]


def _has_walk(node: e.Expression) -> bool:
    """Whether it goes through elements, or has a nested operand that does, as in `size(filter(...))`."""
    return walks_elements(node) or any(_has_walk(child) for child in node.children if not _is_flat(child))


def _free_levels(node: e.Expression) -> list[int]:
    return sorted({variable.level for variable in node.fold(free_variables)})


class Program:
    def __init__(self) -> None:
        self.operations: list[Operation] = []
        self.origins: list[Origin | None] = []
        self.depths: list[int] = []
        self.parameters: dict[str, int | bytes] = {}
        self.columns: dict[int, int | Operation] = {}  # by id; an input column is added only once it is used
        self._known: dict[Hashable, int] = {}
        self._lambdas: dict[Hashable, int] = {}
        self._scope: dict[int, int] = {}  # by level, the numbers of the lambdas around what is being bound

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
        if _is_built(expression):
            parts = tuple(map(self.bind, _parts(expression) or ()))
            return self.add(Operation("Built", expression.data_type, parts, lazy=expression.can_fail))
        if isinstance(expression, e.Literal):
            return self._literal(expression)
        if isinstance(expression, LambdaVariable):
            place = self._scope[expression.level], expression.position
            return self.add(Operation("Variable", expression.data_type, detail=place))
        if isinstance(expression, Lambda):
            return self._lambda(expression)
        if (field := self._stored_field(expression)) is not None:
            return self.add(field)
        node = _prepared(expression)
        assert node is not None
        args = self._operands(node)
        detail: Any = None
        if isinstance(node, e.Call):
            detail = (node.function, node.options)
        elif isinstance(node, e.Cast | e.Comparison):
            detail = cast_options(node) if isinstance(node, e.Cast) else node.operator
        below = [self.operations[arg] for arg in args]
        is_slow = walks_elements(node) or any(arg.lazy or isinstance(arg.type, t.BYTES_TYPES) for arg in below)
        operation = Operation(type(node).__name__, node.data_type, args, detail, is_slow or expression.can_fail)
        return self.add(operation, node.origin)

    def _stored_field(self, node: e.Expression) -> Operation | None:
        """The field of a struct column is a column too, whose `detail` goes on with the path to it."""
        root, path = node, list[Hashable]()
        while isinstance(root, e.Call) and _is_field(root):
            path.insert(0, dict(root.options)["position"])
            root = root.args[0]
        if not isinstance(root, e.Attribute):
            return None
        column = self.columns[root.id]
        struct = column if isinstance(column, Operation) else self.operations[column]
        return Operation("Column", node.data_type, detail=(*struct.detail, *path))

    def _lambda(self, function: Lambda) -> int:
        """Lambdas that differ have different variables, since a projected column may be computed inside any of them."""
        outer = self._scope
        number = self._lambdas.setdefault((function, *map(outer.get, _free_levels(function))), len(self._lambdas))
        invariants = list(_invariants(function))
        self._scope = {**outer, function.level: number}
        args = tuple(map(self.bind, (function.body, *invariants)))
        self._scope = outer
        detail = number, function.can_fail, tuple([invariant.can_fail for invariant in invariants])
        return self.add(Operation("Lambda", function.data_type, args, detail, True))

    def _operands(self, node: e.Expression) -> tuple[int, ...]:
        """One that can fail is wrapped in a `Guarded`, which skips it where an operand before it is NULL.

        The guard first computes the columns that the operand reads, or each guard would emit their code again.
        """
        children, is_list = node.children, isinstance(node, e.In)
        args = [self.bind(child) for child in children]
        earlier: list[int] = []
        for place in range(len(args)) if is_list else e.strict_order(node) or ():
            child = children[place]
            if earlier and child.can_fail and not isinstance(child, Lambda):
                inputs = [
                    self.bind(column) for column in dict.fromkeys(child.find_all(e.Attribute)) if _is_flat(column)
                ]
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
            if operation.kind not in _SHORT_KINDS or isinstance(operation.type, (*t.BYTES_TYPES, *t.NESTED_TYPES)):
                return False
            pending, count = [*pending, *operation.args], count + 1
        return not pending

    def read_columns(self) -> list[Operation]:
        """The columns whose values the code may read. A nested one that only passes through is not among them."""
        operands = {arg for operation in self.operations for arg in operation.args}
        return [
            operation
            for number, operation in enumerate(self.operations)
            if operation.kind == "Column" and (number in operands or not isinstance(operation.type, t.NESTED_TYPES))
        ]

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
