"""Text as sentences of words, split where Java's `BreakIterator` splits it.

The rules are regular expressions over a copy of the text in which a letter stands for each character's class.
"""

from __future__ import annotations

import functools
import re
import unicodedata

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Literal
from sparksql.errors import unsupported
from sparksql.functions.entries import scalar
from sparksql.functions.signature import optional, uniform
from sparksql.functions.vectors import per_row

_IGNORED = "_"
_CLASS_OF_CHARACTER = {
    **dict.fromkeys("\t\r\f\n\u2028", " "),
    **dict.fromkeys("!?。！？", "!"),
    **dict.fromkeys("\"'", "q"),
    **dict.fromkeys("%&¢٪‰‱", "%"),
    **dict.fromkeys("।॥", "|"),
    ".": ".",
    "．": ":",
    ",": ",",
    "٫": ";",
    "#": "$",
    "\u00ad": "-",
    "‧": "-",
    "\u2029": "P",
}
_CLASS_OF_CATEGORY = {
    "Ll": "a",
    "Lu": "A",
    "Lt": "A",
    "Lm": "A",
    "Lo": "A",
    "Mc": "c",
    "Mn": "m",
    "Me": "m",
    "Cf": _IGNORED,
    "Nd": "0",
    "Nl": "0",
    "No": "0",
    "Pd": "-",
    "Pc": "-",
    "Sc": "$",
    "Zs": " ",
    "Ps": "(",
    "Pi": "(",
    "Pe": ")",
    "Pf": ")",
}
_SCRIPTS = {
    "J": re.compile("[\u3005\u4e00-\u9fa5\uf900-\ufa2d]"),  # kanji
    "K": re.compile("[\u30a1-\u30fa\u30fd\u30fe]"),  # katakana
    "H": re.compile("[\u3041-\u3094\u309d\u309e]"),  # hiragana
    "D": re.compile("[\u3099-\u309c\u30fb\u30fc]"),  # the marks of both
}
_SENTENCE_END = re.compile(
    r"P|\| *|![!.:)q]* *P?|(?<![.:])[.:][.:)q]*(?: +(?=[AJKHD])| {2,}(?=a)| *(?=[(q%$;c*-]+[aAJKHD]))"
)
_WORD, _NUMBER = r"(?:(?:[aAc]m*)+(?:[-q.](?:[aAc]m*)+)*\|?)", r"(?:(?:0m*)+(?:[q,;.](?:0m*)+)*)"
_MIXED = rf"(?:{_NUMBER}{_WORD})*(?:{_NUMBER}%?)?"
_TOKEN = re.compile(rf"(?:{_WORD}|[$.]|(?=0)){_MIXED}|D*K[KD]*m*|[HD]+m*|J+m*|.m*")
_NO_LOCALE = uniform(optional(t.STRING, Literal("", t.STRING)))


@functools.lru_cache(4096)
def _class_of(character: str) -> str:
    script = next((name for name, members in _SCRIPTS.items() if members.match(character)), None)
    return script or _CLASS_OF_CHARACTER.get(character) or _CLASS_OF_CATEGORY.get(unicodedata.category(character), "*")


def _pieces(text: str, rule: re.Pattern[str], ignored: str) -> list[str]:
    """The text, cut after each match."""
    classes = list(map(_class_of, text))
    places = [place for place, kind in enumerate(classes) if kind not in ignored] + [len(text)]
    cuts = [places[match.end()] for match in rule.finditer("".join(classes[place] for place in places[:-1]))]
    return [text[start:stop] for start, stop in zip([0, *cuts], [*cuts, len(text)]) if start < stop]


def _sentences(text: str) -> list[list[str]]:
    return [
        [
            word
            for word in _pieces(sentence, _TOKEN, _IGNORED)
            if word[0] <= "\uffff" and (word[0].isalpha() or word[0].isdecimal())
        ]
        for sentence in _pieces(text, _SENTENCE_END, _IGNORED + "m")
    ]


@scalar(
    "sentences",
    args={"string": t.STRING, "language": _NO_LOCALE, "country": _NO_LOCALE},
    returns=t.ArrayType(t.ArrayType(t.STRING, False), False),
    examples={"sentences('Cast off! We sail at 6.30.')": [["Cast", "off"], ["We", "sail", "at", "6.30"]]},
    strict=False,
    gives_null=True,
    fails=True,
)
def sentences(text: pa.Array, language: str | None, country: str | None, *, data_type: t.DataType) -> pa.Array:
    """The words of each sentence, without the punctuation. The rules are the same for all languages."""
    if (language or "").lower() == "th":
        raise unsupported("splitting Thai into words")
    return per_row(_sentences, data_type, text)
