"""The compiled JSON scanner agrees with Python's parser, on sound and on damaged text."""

import ctypes
import json
import mmap
import random
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparksql.catalyst import types as t
from sparksql.columnar.values import from_internal_values
from sparksql.functions.compiled.json import layout
from sparksql.functions.compiled.json.layout import Allowed
from sparksql.functions.families.records.options import FormatOptions
from sparksql.functions.json.reading import Reader
from sparksql.functions.json.spelling import compact
from sparksql.functions.json.tape import Tape

quick = settings(derandomize=True, deadline=None, max_examples=40, database=None)
texts = st.text('ab"\\/\n\0\x7fé€😀 ', max_size=20)
atoms = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | texts
values = st.recursive(atoms, lambda inner: st.lists(inner) | st.dictionaries(texts, inner), max_leaves=8)
STANDARD = Allowed(0)
SAMPLE = '{"ab": [1, -0.5e+3, 12345678901, true, null, {}], "a\\u00e9": {"ab": "x\\n\\ud83d\\ude00 and more"},"c":0}'
RECORD = '{"a":0,"b":-10,"c":0.25,"d":"","a key of over sixteen bytes" : 123456789012345,"e":"x","f":-0.12345678}'


def scanned(documents, allowed=STANDARD):
    return Tape.of(from_internal_values(documents, t.STRING), allowed).documents


def rewritten(documents, allowed=STANDARD):
    return compact(scanned(documents, allowed).first_children()).to_pylist()


def damaged(count, sample=SAMPLE):
    chance = random.Random(7)
    for _ in range(count):
        text = sample
        for _ in range(chance.randint(1, 2)):
            place = chance.randrange(1, len(text))
            text = text[:place] + chance.choice(["", *'{}[]",:\\0.e-u/é \n']) + text[place + chance.randint(0, 2) :]
        yield text[: chance.randint(1, 4 * len(text))]


@quick
@given(st.lists(values, min_size=1, max_size=4), st.booleans(), st.sampled_from([None, 1]))
def test_values_come_back(documents, escapes, indent):
    written = [json.dumps(document, ensure_ascii=escapes, indent=indent) for document in documents]
    assert list(map(json.loads, rewritten(written))) == documents


def test_damaged_text_is_judged_as_python_judges_it():
    documents = list(damaged(5000))
    for text, found in zip(documents, rewritten(documents), strict=True):
        try:
            expected = json.JSONDecoder().raw_decode(text)[0]
        except ValueError:
            expected = None
        assert (found and json.loads(found.replace('"Infinity"', "1e999").replace('"-Infinity"', "-1e999"))) == expected


def outline(documents):
    """All that the tape says of each document, with places counted from the document's start."""
    tape = documents.tape
    nodes = tape.words[: tape.node_count * layout.WORDS].reshape(-1, layout.WORDS).tolist()
    for root, first in zip(documents.places.tolist(), tape.starts.tolist()):
        found = []
        for head, start, end, after in nodes[root // layout.WORDS : nodes[root // layout.WORDS][-1] // layout.WORDS]:
            kind, key = layout.Kind(head & layout.KIND_MASK), head >> layout.KIND_BITS
            kind = kind.STRING if kind is kind.ODD_STRING and b"\\" not in bytes(tape.data[start:end]) else kind
            found.append(
                (kind, key if kind is kind.MALFORMED else tape.names[key], start - first, end - first, after - root)
            )
        yield found


@pytest.mark.parametrize("allowed", [STANDARD, ~STANDARD])
@pytest.mark.parametrize("sample", [SAMPLE, RECORD])
def test_a_document_reads_the_same_after_others_with_its_keys(sample, allowed):
    documents = list(damaged(400, sample))
    together = list(outline(scanned([text for document in documents for text in (sample, document)], allowed)))
    assert together[1::2] == [next(outline(scanned([document], allowed))) for document in documents]


def test_nothing_is_read_past_the_text():
    """The page after the text may not be touched, so a stray read would end the process."""
    memory = np.frombuffer(mmap.mmap(-1, 2 * mmap.PAGESIZE), np.uint8)
    assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(memory.ctypes.data + mmap.PAGESIZE), mmap.PAGESIZE, 0) == 0
    lenient = '{a: \'b\\\'\', /* c */ "ab": [007, +INF, "2024-01-31"] // d\n}'
    whole = []
    for text in (SAMPLE, RECORD, lenient):
        for size in range(len(text) + 1):
            both = (text + text[:size]).encode()
            data = memory[mmap.PAGESIZE - len(both) : mmap.PAGESIZE]
            data[:] = np.frombuffer(both, np.uint8)
            roots = Tape(data, [0, len(text)], [len(text), len(both)], ~Allowed(0)).documents.first_children()
            whole += [size] * (compact(roots).null_count == 0)
            roots.children(layout.OBJECTS)[1].digits()
    assert whole == [len(SAMPLE), len(RECORD), len(lenient)]


@pytest.mark.parametrize(
    ("flag", "text", "standard"),
    [
        (Allowed.SINGLE_QUOTES, """{'a"': "\\'"}""", """{"a\\"":"'"}"""),
        (Allowed.CONTROL_CHARACTERS, '["a\tb"]', '["a\\tb"]'),
        (Allowed.NON_NUMBERS, "[NaN, -INF]", '["NaN","-Infinity"]'),
        (Allowed.COMMENTS, "/**/[1 /* / */, // x\n 2]", "[1,2]"),
        (Allowed.BARE_NAMES, '[{a: 1}, {"a": 2}, {ab: 3}]', '[{"a":1},{"a":2},{"ab":3}]'),
        (Allowed.LEADING_ZEROS, "[007, -00, 01.5]", "[7,0,1.5]"),
        (Allowed.ANY_ESCAPE, '["\\q\\é"]', '["qé"]'),
    ],
)
def test_each_leniency_needs_its_flag(flag, text, standard):
    assert rewritten([text], flag) == [standard]
    assert rewritten([text], ~flag) == [None]


def test_the_tape_and_the_keys_grow():
    documents = [json.dumps({f"k{n}": [0] * 40 for n in range(600)}, separators=(",", ":"))]
    assert rewritten(documents) == documents


def test_the_limit_of_nesting():
    deepest = "[" * layout.DEEPEST + "]" * layout.DEEPEST
    assert rewritten([deepest, f"[{deepest}]", "[" * 100_000]) == [deepest, None, None]


def test_numbers_are_exact():
    chance = random.Random(7)

    def digits(most):
        return str(chance.randrange(10 ** chance.randint(1, most)))

    spellings = [
        chance.choice(["", "-"]) + digits(20) + chance.choice(["", f".{digits(20)}", f".0{digits(4)}e-{digits(3)}"])
        for _ in range(3000)
    ]
    spellings += [
        f"{sign}{digits(9)}.{digits(9)}{power}" for sign in ("", "-") for power in ("", "E1") for _ in range(200)
    ]
    spellings += ["9223372036854775807", "9223372036854775808", "-9223372036854775808", "-9223372036854775809"]
    roots, reader = scanned(spellings).first_children(), Reader(FormatOptions((), "UTC"))
    doubles, longs, decimals = (
        reader.column(roots, kind).array.to_pylist() for kind in (t.DOUBLE, t.LONG, t.DecimalType(12, 4))
    )
    assert doubles == list(map(float, spellings))
    assert longs == [int(s) if s.lstrip("-").isdigit() and -(2**63) <= int(s) < 2**63 else None for s in spellings]
    fitting = [number if abs(number) < Decimal("99999999.99995") else None for number in map(Decimal, spellings)]
    assert decimals == [None if n is None else n.quantize(Decimal("0.0001"), "ROUND_HALF_UP") for n in fitting]
