"""Strings from and to their JSON spelling. The functions fill Arrow's offsets and bytes, and count the bytes."""

from __future__ import annotations

from sparksql.codegen.ir import I8, I32, I64, Code, Operand, Value, Variable, vector
from sparksql.codegen.jit import Helper
from sparksql.functions.compiled.characters import byte_at, is_one_of
from sparksql.functions.compiled.json.layout import CONTAINERS, STRINGS, WORDS, Kind
from sparksql.functions.compiled.json.nodes import Node, each_node
from sparksql.functions.compiled.json.tokens import LANES

SLACK = 3 * LANES  # what `copy_texts` may write past its result
_LETTERS = dict(zip("\b\f\n\r\t", "bfnrt"))
_HIGH, _LOW, _SURROGATE_BITS, _BEYOND_16_BITS = 0xD800, 0xDC00, 10, 0x10000


class _Output:
    def __init__(self, address: Value) -> None:
        self.code, self.address, self.size = address.code, address, Variable(address.code, 0)

    def put(self, *characters: Operand | str) -> None:
        for character in characters:
            self.address.pointer(I8)[self.size.get()] = ord(character) if isinstance(character, str) else character
            self.size.add(1)

    def copy(self, source: Value, length: Value) -> None:
        self.code.call("memcpy", self.address + self.size.get(), source, length)
        self.size.add(length)

    def copy_row(self, offsets: Value, data: Value, row: Value) -> None:
        start, end = (offsets.pointer(I32)[row + step].to(I64) for step in (0, 1))
        self.copy(data + start, end - start)

    def put_utf8(self, point: Value) -> None:
        with self.code.block() as done:
            for extra, (limit, lead) in enumerate(((0x80, 0), (0x800, 0xC0), (_BEYOND_16_BITS, 0xE0), (1 << 21, 0xF0))):
                with self.code.when(point < limit):
                    rest = [((point >> 6 * place) & 0x3F) | 0x80 for place in reversed(range(extra))]
                    self.put((point >> 6 * extra) | lead, *rest)
                    done.jump()

    def put_escape(self, unit: Value) -> None:
        digits = [(unit >> shift) & 15 for shift in (12, 8, 4, 0)]
        self.put("\\", "u", *[digit + (digit < 10).choose(ord("0"), ord("A") - 10) for digit in digits])


def _hexadecimal(data: Value, start: Value) -> Value:
    unit = data.code.value(0)
    for place in range(4):
        digit = byte_at(data, start + place)
        unit = (unit << 4) | ((digit & 15) + (digit >> 6) * 9)
    return unit


def _is_half(point: Value, half: int) -> Value:
    return (point >> _SURROGATE_BITS).eq(half >> _SURROGATE_BITS)


@Helper
def unescape(code: Code, data: Value, start: Value, end: Value, stand_in: Value, out: Value) -> Value:
    """Of the inside of a string that the scanner passed. Half a surrogate pair becomes `stand_in`, unless that is 0."""
    output, place = _Output(out), Variable(code, start)
    with code.loop() as passed, code.block() as taken:
        passed.jump_if((here := place.get()) >= end)
        with code.when(here + LANES <= end):
            window = (data + here).pointer(vector(I8, LANES))[0]
            (out + output.size.get()).pointer(vector(I8, LANES))[0] = window
            plain = window.eq(code.value(ord("\\"), I8).splat(LANES)).lane_flags().trailing_zeros() >> 2
            output.size.add(plain)
            place.add(plain)
            taken.jump_if(plain > 0)
        with code.when((byte := byte_at(data, here)).ne(ord("\\")), likely=True):
            output.put(byte)
            place.add(1)
            taken.jump()
        with code.when((letter := byte_at(data, here + 1)).ne(ord("u"))):
            meant = letter
            for character, name in _LETTERS.items():
                meant = letter.eq(ord(name)).choose(ord(character), meant)
            output.put(meant)
            place.add(2)
            taken.jump()
        point = Variable(code, _hexadecimal(data, here + 2))
        place.add(6)
        with code.when(_is_half(point.get(), _HIGH) & (here + 12 <= end)):
            is_escape = byte_at(data, here + 6).eq(ord("\\")) & byte_at(data, here + 7).eq(ord("u"))
            with code.when(is_escape & _is_half(low := _hexadecimal(data, here + 8), _LOW)):
                point.set(((point.get() - _HIGH) << _SURROGATE_BITS) + (low - _LOW) + _BEYOND_16_BITS)
                place.add(6)
        with code.when((_is_half(point.get(), _HIGH) | _is_half(point.get(), _LOW)) & stand_in.ne(0)):
            output.put(stand_in)
            taken.jump()
        output.put_utf8(point.get())
    return output.size.get()


@Helper
def measure_texts(code: Code, tape: Value, nodes: Value, count: Value, kinds: Value) -> Value:
    total = Variable(code, 0)
    with each_node(tape, nodes, count) as (_, node):
        total.add(node.is_among(kinds).choose(node.end - node.start, 0))
    return total.get()


@Helper
def copy_texts(
    code: Code,
    data: Value,
    size: Value,
    tape: Value,
    nodes: Value,
    count: Value,
    kinds: Value,
    stand_in: Value,
    offsets: Value,
    out: Value,
) -> Value:
    """What a string means, and how any other value is spelled. The result is no longer than `measure_texts` says."""
    output = _Output(out)
    offsets.pointer(I32)[0] = 0
    with each_node(tape, nodes, count, data) as (row, node):
        with code.when(node.is_among(kinds), likely=True), code.block() as copied:
            quote, target = node.is_among(STRINGS).to(I64), out + output.size.get()
            start, end = node.start + quote, node.end - quote
            with code.when(node.kind.eq(Kind.ODD_STRING), likely=False):
                output.size.add(unescape.emit(code, data, start, end, stand_in, target))
                copied.jump()
            with code.when((end - start <= SLACK) & (start + SLACK <= size), likely=True):
                for window in range(SLACK // LANES):
                    target.pointer(vector(I8, LANES))[window] = (data + start).pointer(vector(I8, LANES))[window]
                output.size.add(end - start)
                copied.jump()
            output.copy(data + start, end - start)
        offsets.pointer(I32)[row + 1] = output.size.get()
    return output.size.get()


@Helper
def escape_texts(
    code: Code, bounds: Value, data: Value, count: Value, lead: Value, offsets: Value, out: Value
) -> Value:
    """Also escapes the characters whose first byte is `lead` or more, and with those the halves of surrogate pairs.

    A byte becomes six at most.
    """
    output = _Output(out)
    offsets.pointer(I32)[0] = 0
    with code.range(0, count) as row:
        place, end = Variable(code, bounds.pointer(I64)[row]), bounds.pointer(I64)[row + 1]
        with code.loop() as passed, code.block() as taken:
            passed.jump_if((here := place.get()) >= end)
            byte = byte_at(data, here)
            place.add(1)
            with code.when((byte < ord(" ")) | is_one_of(byte, '"\\'), likely=False):
                _escape_ascii(output, byte)
                taken.jump()
            with code.when((byte >= 0xC0) & (lead <= 0xFF), likely=False):
                extra = (byte >= 0xE0).to(I64) + (byte >= 0xF0).to(I64) + 1
                with code.when(here + extra < end):
                    point = Variable(code, byte & (code.value(0x3F) >> extra))
                    with code.range(here + 1, here + extra + 1) as later:
                        point.set((point.get() << 6) | (byte_at(data, later) & 0x3F))
                    with code.when((byte >= lead) | _is_half(point.get(), _HIGH) | _is_half(point.get(), _LOW)):
                        _escape_point(output, point.get())
                        place.add(extra)
                        taken.jump()
            output.put(byte)
        offsets.pointer(I32)[row + 1] = output.size.get()
    return output.size.get()


def _escape_ascii(output: _Output, byte: Value) -> None:
    letter = byte
    for character, name in _LETTERS.items():
        letter = byte.eq(ord(character)).choose(ord(name), letter)
    with output.code.when(letter >= ord(" ")):
        output.put("\\", letter)
    with output.code.when(letter < ord(" ")):
        output.put_escape(byte)


def _escape_point(output: _Output, point: Value) -> None:
    beyond = point - _BEYOND_16_BITS
    with output.code.when(beyond >= 0):
        output.put_escape((beyond >> _SURROGATE_BITS) + _HIGH)
    output.put_escape((beyond >= 0).choose((beyond & ((1 << _SURROGATE_BITS) - 1)) + _LOW, point))


@Helper
def write_compactly(
    code: Code,
    data: Value,
    tape: Value,
    nodes: Value,
    count: Value,
    key_offsets: Value,
    key_data: Value,
    respelled: Value,
    new_offsets: Value,
    new_data: Value,
    stack: Value,
    offsets: Value,
    out: Value,
) -> Value:
    """With no white space. Values of the `respelled` kinds take the new texts in turn. Keys come with colons."""
    output, taken, depth, containers = _Output(out), Variable(code, 0), Variable(code, 0), stack.pointer(I64)
    offsets.pointer(I32)[0] = 0
    with each_node(tape, nodes, count) as (row, root):
        with code.range(root.place, root.next, WORDS) as place:
            node = Node(tape, place)
            with code.when(depth.get() > 0):
                with code.when(place.ne(containers[depth.get() - 1] + WORDS)):
                    output.put(",")
                with code.when(node.key.ne(0)):
                    output.copy_row(key_offsets, key_data, node.key)
            with code.block() as written:
                with code.when(node.is_among(CONTAINERS)):
                    output.put(byte_at(data, node.start))
                    containers[depth.get()] = place
                    depth.add(1)
                    written.jump()
                with code.when(node.is_among(respelled)):
                    output.copy_row(new_offsets, new_data, taken.get())
                    taken.add(1)
                    written.jump()
                output.copy(data + node.start, node.end - node.start)
            with code.loop() as still_open:
                still_open.jump_if(depth.get().eq(0))
                container = Node(tape, containers[depth.get() - 1])
                still_open.jump_if(container.next > place + WORDS)
                output.put(byte_at(data, container.end - 1))
                depth.add(-1)
        offsets.pointer(I32)[row + 1] = output.size.get()
    return output.size.get()
