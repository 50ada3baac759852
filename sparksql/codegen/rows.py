"""Emits the operations of a program for one row, each at most once and only where it is needed."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from operator import or_
from typing import Any, NamedTuple

from sparksql.catalyst import types as t
from sparksql.codegen import text
from sparksql.codegen.casts import emit_cast
from sparksql.codegen.columns import ColumnReader, Layout, Neighbours
from sparksql.codegen.datum import (
    Choice,
    Datum,
    Span,
    any_flag,
    any_null,
    equal,
    exact,
    less,
    null_of,
    register_of,
    same,
)
from sparksql.codegen.elements import Function, built, equal_throughout, missing, picked
from sparksql.codegen.frame import VECTOR, Stage
from sparksql.codegen.ir import BOOL, F64, I8, I32, I64, I128, Value, Variable, integer
from sparksql.codegen.program import Operation, Program

_MEMO_KNOWN, _MEMO_TRUE, _MEMO_NULL = 4, 1, 2
RECALLED_ROWS = "recalled"  # starts the name of scratch that must be zero when a batch starts


def column_name(operation: Operation) -> str:
    return "column" + ".".join(map(str, operation.detail))


class OperationSite(NamedTuple):
    """Implements `numbers.Site`."""

    code: Stage
    number: int
    type: t.DataType
    options: dict[str, Any]

    def fail_if(self, condition: Value, name: str, **values: str | Value) -> None:
        """A number that is known only now goes by a slot, and has None for its text."""
        with self.code.when(condition, likely=False):
            for key, value in values.items():
                if isinstance(value, Value):
                    self.code.cell(f"failed.{key}")[0] = value
            texts: dict[str, Any] = {key: None if isinstance(value, Value) else value for key, value in values.items()}
            self.code.give(self.code.failure(self.number, name, texts))


class Inputs(NamedTuple):
    """What a loop reads. Input 0 is the batch, and each later one the build side of a join."""

    program: Program
    layouts: Mapping[str, Layout]
    optional: frozenset[int]  # the inputs whose row number is -1 where there was no match


class Row:
    """A row number in each input."""

    def __init__(self, stage: Stage, inputs: Inputs, numbers: Mapping[int, Value]) -> None:
        self.stage, self.inputs, self.numbers = stage, inputs, numbers
        self._operations = inputs.program.operations
        self._known: dict[int, Datum] = {}
        self._in_memo = False
        self._variables: dict[int, Sequence[Datum]] = {}  # of the lambdas that are being emitted
        self._deferred: dict[int, tuple[Variable, Choice]] = {}  # their invariants that can fail, and whether each ran
        self.among: tuple[Neighbours, int] | None = None  # with its place there

    def joined(self, source: int, number: Value) -> Row:
        """This row beside a row of a build side, in code that only this row's code leads to."""
        row = Row(
            self.stage, self.inputs._replace(optional=self.inputs.optional - {source}), {**self.numbers, source: number}
        )
        row._known = dict(self._known)
        return row

    @contextmanager
    def branch(self) -> Iterator[None]:
        """What is computed in code that may be skipped is forgotten after it."""
        known = dict(self._known)
        yield
        self._known = known

    def reader(self, number: int) -> ColumnReader:
        operation = self._operations[number]
        source, name = operation.detail[0], column_name(operation)
        if self.among:
            return self.among[0].reader(name, self.inputs.layouts[name], self.among[1])
        row, absent = self.numbers[source], None
        if source in self.inputs.optional:
            row, absent = row.max(0), row < 0
        return ColumnReader(self.stage, name, self.inputs.layouts[name], row, absent)

    def is_coded(self, number: int) -> bool:
        operation = self._operations[number]
        return operation.kind == "Column" and self.inputs.layouts[column_name(operation)].code_bits > 0

    def site(self, number: int, options: Mapping[str, Any]) -> OperationSite:
        return OperationSite(self.stage, number, self._operations[number].type, dict(options))

    def __getitem__(self, number: int) -> Datum:
        if number not in self._known:
            operation = self._operations[number]
            may_recall = operation.lazy and not self._in_memo and not self._variables
            walks = may_recall and operation.kind == "Call" and operation.detail[0].emitter.walks
            is_test = may_recall and operation.type == t.BOOLEAN
            leaves = list(self.inputs.program.leaves([number])) if is_test or walks else []
            sources = {self._operations[leaf].detail[0] for leaf in leaves}
            if number in self._deferred:
                self._known[number] = self._once_if_needed(number, *self._deferred[number])
            elif is_test and len(leaves) == 1 and self.is_coded(leaves[0]):
                self._known[number] = self._once_per_entry(number, self.reader(leaves[0]))
            elif walks and len(sources) == 1 and not isinstance(operation.type, t.NESTED_TYPES):
                self._known[number] = self._once_per_row(number, self.numbers[sources.pop()])
            else:
                self._known[number] = self._compute(number)
        return self._known[number]

    def _once_per_entry(self, number: int, column: ColumnReader) -> Datum:
        """A test of one dictionary column runs when an entry first turns up, so unused entries cannot fail it."""
        stage = self.stage
        stage.unit.memos[f"memo{number}"] = column.name, 1
        memo = stage.array(f"memo{number}", I8) + column.memo_index()[0]
        flags = Variable(stage, memo[0].to(I64))
        with stage.when(flags.get().eq(0), likely=False), self.branch():
            self._in_memo = True
            result = self._compute(number)
            self._in_memo = False
            flags.set(result.is_null.choose(_MEMO_NULL, result.value.choose(_MEMO_TRUE, 0)) | _MEMO_KNOWN)
            memo[0] = flags.get()
        null = None if result.null is None else (flags.get() & _MEMO_NULL).ne(0)
        return Datum(t.BOOLEAN, flags.get().to(BOOL), null)

    def _once_per_row(self, number: int, row: Value) -> Datum:
        """Going through elements is too slow to do in each stage that needs it, so a vector of results is kept."""
        stage, place, mark = self.stage, row & (VECTOR - 1), (row + 2).to(I32)
        marks = stage.scratch(f"{RECALLED_ROWS}{number}", I32) + place

        def kept(name: str, like: Value) -> Any:
            bits = 64 if like.is_float else max(8, like.bits)
            return (stage.scratch(f"result{number}.{name}", integer(bits)) + place).of(like.type)

        with stage.when(marks[0].ne(mark)), self.branch():
            result = self._compute(number)
            parts = {"value": result.value, "null": result.is_null, "length": result.length}
            for name, part in parts.items():
                if part is not None:
                    kept(name, part)[0] = part
            marks[0] = mark
        value, null, length = (None if part is None else kept(name, part)[0] for name, part in parts.items())
        return result._replace(value=value, null=None if result.null is None else null, length=length)  # type: ignore[arg-type]

    def _once_if_needed(self, number: int, has_run: Variable, result: Choice) -> Datum:
        with self.stage.when(~has_run.get(), likely=False), self.branch():
            result.set(self._compute(number))
            has_run.set(1)
        return result.datum()

    def _operand(self, number: int) -> Datum | Function:
        kind, _, args, detail, _ = self._operations[number]
        if kind != "Lambda":
            return self[number]
        own, can_fail, failing = detail
        deferred = {}
        for invariant, must_wait in zip(args[1:], failing):
            if must_wait:
                data_type = self._operations[invariant].type
                deferred[invariant] = Variable(self.stage, 0, BOOL), Choice(self.stage, data_type)
            else:
                self[invariant]

        def emit(*parameters: Datum) -> Datum:
            outer = self._variables, self._deferred
            self._variables, self._deferred = {**self._variables, own: parameters}, deferred | self._deferred
            with self.branch():
                result = self[args[0]]
            self._variables, self._deferred = outer
            return result

        return Function(emit, can_fail)

    def _compute(self, number: int) -> Datum:
        kind, data_type, args, detail, _ = self._operations[number]
        match kind:
            case "Column":
                return self.reader(number).datum(data_type)
            case "RowNumber":
                found = self.numbers[detail[0]]
                return Datum(
                    data_type, found, found < 0 if detail[0] in self.inputs.optional else None, Span.of_bits(32)
                )
            case "Variable":
                return self._variables[detail[0]][detail[1]]
            case "Null":
                return missing(self.stage, data_type)
            case "Built":
                return built(self.stage, data_type, [self[arg] for arg in args])
            case "CaseWhen" | "Coalesce" if isinstance(data_type, t.NESTED_TYPES):
                return self._first_nested(data_type, args, len(args) // 2 if kind == "CaseWhen" else 0)
            case "Literal":
                with self.stage.at_entry():
                    return self._parameter(f"parameter{number}", data_type, detail)
            case "Not":
                return self[args[0]]._replace(value=~self[args[0]].value)
            case "IsNull":
                return Datum(data_type, self[args[0]].is_null)
            case "Comparison":
                return _compare(detail, self[args[0]], self[args[1]])
            case "And" | "Or":
                terms = [(self._operations[arg].lazy, lambda arg=arg: self[arg]) for arg in args]
                return self._connect(terms, deciding=kind == "Or")
            case "In":
                value = self[args[0]]
                if value.length is not None and {self._operations[arg].kind for arg in args[1:]} == {"Literal"}:
                    return self._among_strings(value, [self[arg] for arg in args[1:]])
                lazy = [self._operations[arg].lazy for arg in args[1:]]
                tests = [lambda arg=arg: _compare("=", value, self[arg]) for arg in args[1:]]
                return self._connect(list(zip(lazy, tests)), deciding=True)
            case "CaseWhen":
                count = len(args) // 2
                return self._first(data_type, list(zip(args[:count], args[count:])), args[-1])
            case "Coalesce":
                return self._first(data_type, [(None, arg) for arg in args[:-1]], args[-1])
            case "Guarded":
                return self._unless_null(args[0], args[1 : 1 + detail], args[1 + detail :])
            case "Cast":
                return emit_cast(self.site(number, dict(detail)), self[args[0]])
        function, options = detail
        return function.emitter.emit(self.site(number, dict(options)), *map(self._operand, args))

    def _among_strings(self, sought: Datum, constants: Sequence[Datum]) -> Datum:
        """Compares fingerprints without a branch. Only a long string that passes has its bytes compared."""
        stage = self.stage
        with stage.at_entry():
            words = [text.fingerprint_of.emit(stage, constant.value, constant.size) for constant in constants]
        own = text.fingerprint(sought.value, sought.size)
        found = Variable(stage, functools.reduce(or_, [own.eq(word) for word in words]))
        with stage.block() as end:
            end.jump_if(own >= 0)
            for word, constant in zip(words, constants):
                with stage.when(own.eq(word)):
                    end.jump_if(equal(sought, constant))
            found.set(0)
        return Datum(t.BOOLEAN, found.get(), sought.null)

    def _unless_null(self, operand: int, earlier: Sequence[int], inputs: Sequence[int]) -> Datum:
        skipped = any_null(*[self[number] for number in earlier])
        if skipped is None or operand in self._known:
            return self[operand]
        for number in inputs:
            self[number]
        stage, data_type = self.stage, self._operations[operand].type
        result = Choice(stage, data_type)
        with stage.block() as end:
            with stage.when(~skipped, likely=True), self.branch():
                result.take(self[operand], end)
            result.take(null_of(stage, data_type), end)
        return result.datum()

    def _parameter(self, name: str, data_type: t.DataType, span: Span) -> Datum:
        word = self.stage.slot(name)
        if isinstance(data_type, t.BYTES_TYPES):
            return Datum(data_type, word, length=self.stage.slot(f"{name}.length"))
        if isinstance(data_type, t.FLOATING_TYPES):
            return Datum(data_type, word.reinterpret(F64).to(register_of(data_type)))
        if data_type == t.BOOLEAN:
            return Datum(data_type, word.ne(0))
        if span.storage_bits > 64:
            word = word.to(I128, signed=False) | (self.stage.slot(f"{name}.high").to(I128) << 64)
        return exact(data_type, word, None, span.clamp(Span.of_type(data_type)))

    def _connect(self, terms: Sequence[tuple[bool, Callable[..., Datum]]], deciding: bool) -> Datum:
        """Three-valued OR, which `deciding` true settles, or AND. Only lazy terms cost a branch."""
        stage, nullable = self.stage, False
        decided, unknown = Variable(stage, 0, BOOL), Variable(stage, 0, BOOL)
        with self.branch(), stage.block() as end:
            for place, (lazy, emit) in enumerate(terms):
                if lazy and place:
                    end.jump_if(decided.get())
                term = emit()
                decided.set(decided.get() | (term.is_true if deciding else term.is_false))
                if term.null is not None:
                    nullable = True
                    unknown.set(unknown.get() | term.null)
        value = decided.get() if deciding else ~decided.get()
        return Datum(t.BOOLEAN, value, unknown.get() & ~decided.get() if nullable else None)

    def _first(self, data_type: t.DataType, branches: Sequence[tuple[int | None, int]], otherwise: int) -> Datum:
        """The result of the first branch whose condition holds or, with no condition, whose result is not NULL."""
        stage = self.stage
        result = Choice(stage, data_type)
        with self.branch(), stage.block() as end:
            for condition, outcome in branches:
                taken = ~self[outcome].is_null if condition is None else self[condition].is_true
                with stage.when(taken), self.branch():
                    result.take(self[outcome] if condition is not None else self[outcome]._replace(null=None), end)
            result.take(self[otherwise], end)
        return result.datum()

    def _first_nested(self, data_type: t.DataType, args: Sequence[int], conditions: int) -> Datum:
        """The same for nested results. Those cannot fail, and cost little until they are read, so all are at hand."""
        stage, options = self.stage, [self[arg] for arg in args[conditions:]]
        which = Variable(stage, 0)
        with self.branch(), stage.block() as end:
            for place, option in enumerate(options[:-1]):
                end.jump_if(self[args[place]].is_true if conditions else ~option.is_null)
                which.set(place + 1)
        return picked(which.get(), options, data_type)


def _compare(operator: str, left: Datum, right: Datum) -> Datum:
    if isinstance(left.type, t.NESTED_TYPES):
        is_equal, null = equal_throughout(left, right), left.is_null | right.is_null
        if operator == "=":
            return Datum(t.BOOLEAN, is_equal, any_null(left, right))
        return Datum(t.BOOLEAN, null.choose(left.is_null & right.is_null, is_equal))
    if operator == "<=>":
        return Datum(t.BOOLEAN, same(left, right))
    if operator == "=":
        return Datum(t.BOOLEAN, equal(left, right), any_null(left, right))
    ordered = less(left, right) if operator in ("<", ">=") else less(right, left)
    return Datum(t.BOOLEAN, ordered if operator in ("<", ">") else ~ordered, any_flag(left.null, right.null))
