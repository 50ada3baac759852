"""Derives calls of each function from its examples and its signature, with edge values in place of the arguments."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sparksql.catalyst.parser import parse_data_type
from sparksql.functions.entries import Entry
from sparksql.functions.signature import LAMBDA, Parameter, TypeClass
from sql_tests.edge_values import PROBED, SIZES, VALUES
from sql_tests.outcomes import Call

_OPERATORS = "+ - * / % div = == <=> < <= > >= != <> & | ^ << >> >>>"
# For what is not written as a plain call, and for forms that no example shows. Arguments stand in «».
_WRITTEN = {
    **{operator: [f"(«7» {operator} «2»)"] for operator in _OPERATORS.split()},
    **{name: [f"(«true» {name} «false»)"] for name in ("and", "or")},
    **{name: [f"({name} «true»)"] for name in ("not", "!")},
    **{name: [f"{name}(«0.5») WITHIN GROUP (ORDER BY «4»)"] for name in ("percentile_cont", "percentile_disc")},
    **{name: [f"{name}(«'a'»)", f"{name}(«'a'», «', '»)"] for name in ("listagg", "string_agg")},
    "sql_keywords": ["sql_keywords()"],
    "raise_error": ["if(id < 9, NULL, raise_error(«'no'»))", "raise_error(«'no'»)"],
    "~": ["(~ «5»)"],
    ":": ["""(«parse_json('{"a": [4, 5]}')»):a[1]"""],
    "between": ["(«3» BETWEEN «1» AND «3»)"],
    "in": ["(«2» IN («1», «2»))"],
    "when": ["CASE WHEN «false» THEN «'a'» ELSE «'b'» END"],
    "extract": [f"extract({unit} FROM «DATE '2024-08-17'»)" for unit in ("YEAR", "SECOND")],
    "timestampadd": [f"timestampadd({unit}, «5», «TIMESTAMP '2024-08-17 19:05:00'»)" for unit in ("HOUR", "MONTH")],
    "timestampdiff": [f"timestampdiff({unit}, «'2024-01-31'», «'2024-03-30'»)" for unit in ("SECOND", "MONTH")],
    "to_char": ["to_char(«12.5», «'999.99'»)", "to_char(«DATE '2024-08-17'», «'d.M.y'»)"],
    "decode": ["decode(«X'E9'», «'ISO-8859-1'»)", "decode(«2», «1», «'a'», «'b'»)"],
    "format_string": [
        f"format_string(«'%{letter}'», «{value}»)" for letter, value in (("s", 1), ("d", 1), ("f", "1D"))
    ],
    "trim": ["trim(«'  ab '»)", "trim(«'*-'», «'-*ab*'»)"],
    "array_sort": ["array_sort(«array(2, NULL, 1)»)"],
    # Spark runs out of memory on an extreme precision or slide, so those stay as they are.
    "approx_count_distinct": ["approx_count_distinct(«'a'»)", "approx_count_distinct(«'a'», 0.1)"],
    "window": [
        f"window(«TIMESTAMP '2024-08-17 19:22'», {more})" for more in ("'1 hour'", "'3 days', '2 days', '1 hour'")
    ],
    "window_time": ["window_time(window(«TIMESTAMP '2024-08-17 19:22'», '1 hour'))"],
    "aes_encrypt": ["aes_encrypt(«'sea'», «'0123456789abcdef'», «'ECB'», «'PKCS'»)"],
}
# The positions from which on an integer sets the size of the result or of a buffer.
_SIZED = {
    **dict.fromkeys(["space", "randstr", "sequence", "stack"], 0),
    **dict.fromkeys(["repeat", "array_repeat", "array_insert", "lpad", "rpad", "format_number"], 1),
    **dict.fromkeys(["round", "bround", "ceil", "ceiling", "floor", "histogram_numeric", "lag", "lead"], 1),
    **dict.fromkeys(["min_by", "max_by"], 2),
}
_TOKEN = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|[(),]""")


class Seed(NamedTuple):
    """A valid call. `{0}` in its template stands for its first argument."""

    template: str
    args: tuple[str, ...]


def _escaped(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


def seed_of(marked: str) -> Seed:
    pieces = re.split("[«»]", marked)
    return Seed("".join(f"{{{n // 2}}}" if n % 2 else _escaped(p) for n, p in enumerate(pieces)), tuple(pieces[1::2]))


def _arguments(example: str, names: Sequence[str]) -> list[str] | None:
    opening = re.search(rf"\b(?:{'|'.join(map(re.escape, names))})\(", example)
    if opening is None:
        return None
    args, start, depth = [], opening.end(), 0
    for token in _TOKEN.finditer(example, start):
        if not depth and token[0] in ",)":
            args.append(example[start : token.start()].strip())
            start = token.end()
            if token[0] == ")":
                break
        depth += (token[0] == "(") - (token[0] == ")")
    return list(filter(None, args))


_data_type = functools.cache(parse_data_type)


def _accepts(parameter: Parameter, kind: str) -> bool:
    accepted = parameter.accepted
    return accepted.accepts(_data_type(kind)) if isinstance(accepted, TypeClass) else accepted == _data_type(kind)


def _filler(parameter: Parameter) -> str | None:
    """A value for an optional parameter that no example passes."""
    if parameter.accepted is LAMBDA or parameter.repeats:
        return None
    if parameter.default is not None and isinstance(parameter.default.value, str):
        return repr(parameter.default.value)
    return next((VALUES[kind][0] for kind in ("int", *VALUES) if _accepts(parameter, kind)), None)


def kind_of(entry: Entry) -> str:
    if " OVER " in next(iter(entry.examples)):
        return "window"
    if entry.name.startswith(("variant_explode", "sql_keywords")):
        return "table"
    gives_rows = entry.is_generator or entry.family == "time_windows"
    return "aggregate" if entry.is_aggregate else "generator" if gives_rows else "scalar"


def seeds(entry: Entry, aliases: Sequence[str]) -> list[Seed]:
    """The examples, shortest first, and one call with all optional arguments."""
    if entry.name in _WRITTEN:
        return list(map(seed_of, _WRITTEN[entry.name]))
    found = [args for example in entry.examples if (args := _arguments(example, aliases)) is not None]
    found.sort(key=len)
    if found:
        longest = max(found, key=len)
        found.append([*longest, *itertools.takewhile(bool, map(_filler, entry.signature.parameters[len(longest) :]))])
    suffix = " OVER (ORDER BY id)" * (kind_of(entry) == "window")
    marked = dict.fromkeys(", ".join(arg if "->" in arg else f"«{arg}»" for arg in args) for args in found)
    return [seed_of(f"{entry.name}({args}){suffix}") for args in marked]


class Deriver:
    def __init__(self, session: Any, entry: Entry) -> None:
        self._session, self._entry, self._kind = session, entry, kind_of(entry)

    def calls(self, seeds: Sequence[Seed], is_alias: bool) -> list[Call]:
        """An alias meets the edge values of its example's types only."""
        calls, varied = [], 0
        for seed in seeds:
            calls.append(self._call(seed, {}))
            if seed.args:
                calls.append(self._call(seed, {place: (arg, "NULL") for place, arg in enumerate(seed.args)}))
            first = varied if varied < len(seed.args) else 0  # a longer form varies only the arguments that it adds
            for place in range(first, len(seed.args)):
                calls += self._vary(seed, place, is_alias)
            if not first and len(seed.args) > 1 and not is_alias and self._entry.name not in _SIZED:
                calls += self._vary_pairs(seed)
            varied = len(seed.args)
        return list(dict.fromkeys(calls))

    def _call(self, seed: Seed, changes: dict[int, Any]) -> Call:
        """A change is a literal, or a tuple of a column's values."""
        args = [changes.get(place, arg) for place, arg in enumerate(seed.args)]
        columns = tuple(arg for arg in args if isinstance(arg, tuple))
        texts = [f"{{{columns.index(arg)}}}" if isinstance(arg, tuple) else _escaped(arg) for arg in args]
        template = seed.template.replace("{{", "{{{{").replace("}}", "}}}}").format(*texts)
        return Call(self._entry.name, self._kind, template, columns)

    def _type(self, text: str) -> str | None:
        """None if the analyzer refuses it."""
        try:
            return self._session.sql(f"SELECT {text} FROM VALUES (0) AS t(id)").schema[0].dataType.simpleString()
        except Exception:
            return None

    def _takes(self, seed: Seed, places: Sequence[int], kind: str) -> bool:
        """Whether these parameters take the type as it is."""
        if not all(_accepts(self._entry.signature.parameter(place), kind) for place in places):
            return False
        return self._type(str(self._call(seed, dict.fromkeys(places, VALUES[kind][0])))) is not None

    def _vary(self, seed: Seed, place: int, is_alias: bool) -> Iterator[Call]:
        own, is_size = self._type(seed.args[place]), place >= _SIZED.get(self._entry.name, len(seed.args))
        yield self._call(seed, {place: "NULL"})
        for kind, values in VALUES.items():
            if kind == own or (not is_alias and not is_size and self._takes(seed, [place], kind)):
                edges = SIZES if is_size and kind == "int" else values
                if kind == own or self._kind == "scalar":
                    yield from (self._call(seed, {place: value}) for value in [*edges, f"CAST(NULL AS {kind})"])
                if self._kind == "aggregate":
                    yield from (self._call(seed, {place: (edges[0], value, "NULL", value)}) for value in edges[1:])
                else:
                    yield self._call(seed, {place: (*edges, "NULL")})
            elif kind in PROBED and not is_alias:
                yield self._call(seed, {place: values[0]})

    def _vary_pairs(self, seed: Seed) -> Iterator[Call]:
        """Two arguments of one type, both extreme."""
        for kind, values in VALUES.items():
            if self._takes(seed, [0, 1], kind):
                pairs = [*zip(values[1:], values[1:]), *itertools.pairwise(values)]
                yield self._call(seed, dict(enumerate(zip(*pairs, ("NULL", "NULL")))))
