"""A small typed layer over llvmlite's IR builder: values with operators, pointers, variables and control flow."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

from llvmlite import ir

Type: TypeAlias = Any
Operand: TypeAlias = "Value | int | float"

ENTRY = "entry"  # the one function of a module
BOOL, I8, I16, I32, I64, I128 = (ir.IntType(bits) for bits in (1, 8, 16, 32, 64, 128))
F32, F64 = ir.FloatType(), ir.DoubleType()
_POINTER = ir.PointerType()


def integer(bits: int) -> Type:
    return ir.IntType(bits)


def vector(element: Type, lanes: int) -> Type:
    return ir.VectorType(element, lanes)


class Value:
    """A number in a register. Integers are signed and wrap around; a Python operand takes the other's type."""

    __slots__ = ("code", "raw")

    def __init__(self, code: Code, raw: Any) -> None:
        self.code, self.raw = code, raw

    @property
    def type(self) -> Type:
        return self.raw.type

    @property
    def bits(self) -> int:
        return self.raw.type.width

    @property
    def is_float(self) -> bool:
        return isinstance(self.raw.type, ir.FloatType | ir.DoubleType)

    def _apply(self, instruction: str, other: Operand) -> Value:
        emit = getattr(self.code.builder, f"f{instruction}" if self.is_float else instruction)
        return Value(self.code, emit(self.raw, self.code.value(other, self.type).raw))

    def _compare(self, operator: str, other: Operand) -> Value:
        emit = self.code.builder.fcmp_ordered if self.is_float else self.code.builder.icmp_signed
        return Value(self.code, emit(operator, self.raw, self.code.value(other, self.type).raw))

    def __add__(self, other: Operand) -> Value:
        return self._apply("add", other)

    def __sub__(self, other: Operand) -> Value:
        return self._apply("sub", other)

    def __mul__(self, other: Operand) -> Value:
        return self._apply("mul", other)

    def __truediv__(self, other: Operand) -> Value:
        """Rounds integers towards zero. The divisor must not be 0, nor -1 under the smallest value."""
        return self._apply("div" if self.is_float else "sdiv", other)

    def __and__(self, other: Operand) -> Value:
        return self._apply("and_", other)

    def __or__(self, other: Operand) -> Value:
        return self._apply("or_", other)

    def __xor__(self, other: Operand) -> Value:
        return self._apply("xor", other)

    def __lshift__(self, other: Operand) -> Value:
        return self._apply("shl", other)

    def __rshift__(self, other: Operand) -> Value:
        """Shifts zeros in."""
        return self._apply("lshr", other)

    def shift_keeping_sign(self, other: Operand) -> Value:
        return self._apply("ashr", other)

    def __invert__(self) -> Value:
        return Value(self.code, self.code.builder.not_(self.raw))

    def __neg__(self) -> Value:
        return Value(self.code, (self.code.builder.fneg if self.is_float else self.code.builder.neg)(self.raw))

    def __lt__(self, other: Operand) -> Value:
        return self._compare("<", other)

    def __le__(self, other: Operand) -> Value:
        return self._compare("<=", other)

    def __gt__(self, other: Operand) -> Value:
        return self._compare(">", other)

    def __ge__(self, other: Operand) -> Value:
        return self._compare(">=", other)

    def __bool__(self) -> bool:
        raise TypeError("a generated value is known only when the code runs")

    def eq(self, other: Operand) -> Value:
        return self._compare("==", other)

    def ne(self, other: Operand) -> Value:
        return ~self.eq(other)

    def below(self, other: Operand) -> Value:
        """Unsigned less-than."""
        return Value(self.code, self.code.builder.icmp_unsigned("<", self.raw, self.code.value(other, self.type).raw))

    def to(self, target: Type, signed: bool = True) -> Value:
        """Converts the number. A boolean becomes 0 or 1, and a float out of range the nearest integer."""
        builder = self.code.builder
        signed = signed and self.type != BOOL
        if self.type == target:
            return self
        if not isinstance(target, ir.IntType):
            from_integer = builder.sitofp if signed else builder.uitofp
            convert = (builder.fpext if target == F64 else builder.fptrunc) if self.is_float else from_integer
        elif self.is_float:
            return self.code.intrinsic("fptosi.sat", target, [self], [target, self.type])
        else:
            convert = builder.trunc if target.width < self.bits else builder.sext if signed else builder.zext
        return Value(self.code, convert(self.raw, target))

    def reinterpret(self, target: Type) -> Value:
        return Value(self.code, self.code.builder.bitcast(self.raw, target))

    def choose(self, if_true: Operand, if_false: Operand) -> Value:
        """Selects without a branch. Two Python operands give an I64."""
        kind = next((operand.type for operand in (if_true, if_false) if isinstance(operand, Value)), I64)
        chosen = self.code.builder.select(self.raw, *(self.code.value(x, kind).raw for x in (if_true, if_false)))
        return Value(self.code, chosen)

    def min(self, other: Operand) -> Value:
        return (self < other).choose(self, other)

    def max(self, other: Operand) -> Value:
        return (self > other).choose(self, other)

    def abs(self) -> Value:
        return self.code.intrinsic("fabs", self.type, [self]) if self.is_float else (self < 0).choose(-self, self)

    def count_ones(self) -> Value:
        return self.code.intrinsic("ctpop", self.type, [self])

    def bit_length(self) -> Value:
        """As an I64."""
        return -self.code.intrinsic("ctlz", self.type, [self, self.code.value(0, BOOL)]).to(I64) + self.bits

    def trailing_zeros(self) -> Value:
        return self.code.intrinsic("cttz", self.type, [self, self.code.value(0, BOOL)])

    def with_overflow(self, operation: str, other: Value) -> tuple[Value, Value]:
        """The wrapped result of add, sub or mul, and whether it wrapped."""
        pair = getattr(self.code.builder, f"s{operation}_with_overflow")(self.raw, other.raw)
        result, overflowed = (Value(self.code, self.code.builder.extract_value(pair, place)) for place in (0, 1))
        return result, overflowed

    def splat(self, lanes: int) -> Value:
        builder, kind = self.code.builder, vector(self.type, lanes)
        first = builder.insert_element(kind(ir.Undefined), self.raw, I32(0))
        return Value(self.code, builder.shuffle_vector(first, kind(ir.Undefined), vector(I32, lanes)(None)))

    def narrow_lanes(self, element: Type) -> Value:
        return Value(self.code, self.code.builder.trunc(self.raw, vector(element, self.type.count)))

    def lane_flags(self) -> Value:
        """Of 16 booleans, an I64 with one bit set in every fourth place. Unlike a 16-bit mask, ARM gets it quickly."""
        builder = self.code.builder
        pairs = builder.bitcast(builder.sext(self.raw, vector(I8, 16)), vector(I16, 8))
        nibbles = builder.trunc(builder.lshr(pairs, vector(I16, 8)([4] * 8)), vector(I8, 8))
        return Value(self.code, builder.bitcast(nibbles, I64)) & 0x1111111111111111

    def pointer(self, element: Type) -> Pointer:
        """This I64 as an address."""
        return Pointer(self.code, self.code.builder.inttoptr(self.raw, _POINTER), element)


def side_by_side(values: Sequence[Value]) -> Value:
    """A vector with these lanes."""
    code, lanes = values[0].code, vector(values[0].type, len(values))(ir.Undefined)
    for place, value in enumerate(values):
        lanes = code.builder.insert_element(lanes, value.raw, I32(place))
    return Value(code, lanes)


class Pointer:
    """An array in memory, which need not be aligned."""

    __slots__ = ("code", "element", "raw")

    def __init__(self, code: Code, raw: Any, element: Type) -> None:
        self.code, self.raw, self.element = code, raw, element

    def __add__(self, index: Value | int) -> Pointer:
        offset = self.code.value(index, I64).to(I64).raw
        return Pointer(self.code, self.code.builder.gep(self.raw, [offset], source_etype=self.element), self.element)

    def __getitem__(self, index: Value | int) -> Value:
        return Value(self.code, self.code.builder.load((self + index).raw, typ=self.element, align=1))

    def __setitem__(self, index: Value | int, value: Operand) -> None:
        self.code.builder.store(self.code.value(value, self.element).to(self.element).raw, (self + index).raw, align=1)

    def of(self, element: Type) -> Pointer:
        return Pointer(self.code, self.raw, element)

    @property
    def address(self) -> Value:
        return Value(self.code, self.code.builder.ptrtoint(self.raw, I64))

    def bit(self, index: Value) -> Value:
        """Reads from a bitmap in Arrow's order."""
        return (self.of(I8)[index >> 3].to(I64) >> (index & 7)).to(BOOL)

    def append_bit(self, index: Value, bit: Value) -> None:
        """Writes to a bitmap that is filled from the start; later bits of the same byte are cleared."""
        place, bytes_ = index & 7, self.of(I8)
        kept = bytes_[index >> 3].to(I64) & ((self.code.value(1) << place) - 1)
        bytes_[index >> 3] = kept | (bit.to(I64) << place)

    def prefetch(self) -> None:
        options = [self.code.value(option, I32) for option in (0, 3, 1)]  # for reading, keep it cached, data
        self.code.intrinsic("prefetch", ir.VoidType(), [Value(self.code, self.raw), *options], [_POINTER])


class Variable:
    """A local that can be assigned. LLVM turns it into a register."""

    def __init__(self, code: Code, initial: Operand, kind: Type = I64) -> None:
        initial = code.value(initial, kind)
        self._code, self._type = code, initial.type
        with code.at_entry():
            self._place = code.builder.alloca(initial.type)
        self.set(initial)

    def get(self) -> Value:
        return Value(self._code, self._code.builder.load(self._place, typ=self._type))

    def set(self, value: Operand) -> None:
        self._code.builder.store(self._code.value(value, self._type).raw, self._place)

    def add(self, amount: Operand) -> None:
        self.set(self.get() + amount)

    @property
    def address(self) -> Value:
        return Value(self._code, self._code.builder.ptrtoint(self._place, I64))


class Label:
    """A place to jump to."""

    def __init__(self, code: Code) -> None:
        self._code, self.block = code, code.builder.append_basic_block()

    def jump(self) -> None:
        self._code.builder.branch(self.block)
        self._code.builder.position_at_end(self._code.builder.append_basic_block())

    def jump_if(self, condition: Value, likely: bool | None = None) -> None:
        builder = self._code.builder
        rest = builder.append_basic_block()
        branch = builder.cbranch(condition.raw, self.block, rest)
        if likely is not None:
            branch.set_weights([99, 1] if likely else [1, 99])
        builder.position_at_end(rest)

    def place(self) -> None:
        """The code that follows starts at this label."""
        self._code.builder.branch(self.block)
        self._code.builder.position_at_end(self.block)


class Code:
    """One function under construction. It takes and returns I64s."""

    def __init__(self, module: Any, name: str, arity: int) -> None:
        self.module = module
        self.function = ir.Function(module, ir.FunctionType(I64, [I64] * arity), name)
        self.function.attributes.add("nounwind")
        self.args = [Value(self, arg) for arg in self.function.args]
        self._entry, body = self.function.append_basic_block(), self.function.append_basic_block()
        self.builder = ir.IRBuilder(self._entry)
        self.builder.branch(body)
        self.builder.position_at_end(body)

    def value(self, operand: Operand, kind: Type = I64) -> Value:
        if isinstance(operand, Value):
            return operand
        return Value(self, ir.Constant(kind, int(operand) if isinstance(kind, ir.IntType) else float(operand)))

    @contextmanager
    def at_entry(self) -> Iterator[None]:
        """Code written here runs once, before all the rest."""
        outer, self.builder = self.builder, ir.IRBuilder(self._entry)
        if outer.block is self._entry:
            self.builder = outer
        else:
            self.builder.position_before(self._entry.terminator)
        yield
        self.builder = outer

    @contextmanager
    def block(self) -> Iterator[Label]:
        """Gives the label of the block's end."""
        end = Label(self)
        yield end
        end.place()

    @contextmanager
    def when(self, condition: Value | None, likely: bool | None = None) -> Iterator[None]:
        """None stands for true."""
        with self.block() as end:
            if condition is not None:
                end.jump_if(~condition, None if likely is None else not likely)
            yield

    @contextmanager
    def loop(self) -> Iterator[Label]:
        """Repeats until the code jumps to the label."""
        start, end = Label(self), Label(self)
        start.place()
        yield end
        start.jump()
        end.place()

    @contextmanager
    def range(self, start: Operand, stop: Operand, step: int = 1) -> Iterator[Value]:
        counter = Variable(self, start)
        with self.block() as end:
            end.jump_if(counter.get() >= stop if step > 0 else counter.get() <= stop)
            body = Label(self)
            body.place()
            yield counter.get()
            counter.add(step)
            body.jump_if(counter.get() < stop if step > 0 else counter.get() > stop)

    def give(self, result: Operand) -> None:
        """Returns from the function."""
        self.builder.ret(self.value(result).to(I64).raw)
        self.builder.position_at_end(self.builder.append_basic_block())

    def give_if(self, condition: Value, result: Operand, likely: bool | None = False) -> None:
        with self.when(condition, likely):
            self.give(result)

    def finish(self, result: Operand = 0) -> None:
        self.builder.ret(self.value(result).to(I64).raw)

    def call(self, name: str, *args: Operand, result: Type = I64) -> Value:
        """Calls a function of this module, a helper or the C library. On 64-bit machines an address passes as I64."""
        function = self.module.globals.get(name)
        if function is None:
            function = ir.Function(self.module, ir.FunctionType(result, [I64] * len(args)), name)
        return Value(self, self.builder.call(function, [self.value(arg).to(I64).raw for arg in args]))

    def call_at(self, address: Value, *args: Value) -> Value:
        target = self.builder.inttoptr(address.raw, ir.FunctionType(I64, [I64] * len(args)).as_pointer())
        return Value(self, self.builder.call(target, [arg.raw for arg in args]))

    def intrinsic(self, name: str, result: Type, args: Sequence[Value], overloads: Sequence[Type] = ()) -> Value:
        suffix = "".join(f".{kind.intrinsic_name}" for kind in overloads or [result])
        function = self.module.globals.get(full_name := f"llvm.{name}{suffix}")
        if function is None:
            function = ir.Function(self.module, ir.FunctionType(result, [arg.type for arg in args]), full_name)
        return Value(self, self.builder.call(function, [arg.raw for arg in args]))


def new_module() -> Any:
    return ir.Module()
