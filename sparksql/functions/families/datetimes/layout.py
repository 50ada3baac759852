"""Java's patterns for dates and times, such as `yyyy-MM-dd`, as far as Spark allows them."""

from __future__ import annotations

import functools
import re
from typing import NamedTuple

from sparksql.errors import PySparkException, error, unsupported
from sparksql.functions.families.datetimes import calendar

_MOST_LETTERS = {
    **dict.fromkeys("Fa", 1),
    **dict.fromkeys("dHhKkmsV", 2),
    **dict.fromkeys("GMLEQqOz", 4),
    **dict.fromkeys("XxZ", 5),
    "D": 3,
    "y": 6,
    "S": 9,
    "g": 19,
}
_KNOWN_TO_SPARK_2 = "GyMdkHmsSEDFwWahKzZYuXL"


class Token(NamedTuple):
    """A letter that stands `width` times, a bracket around an optional part, or literal text with no letter."""

    letter: str
    width: int = 0
    text: str = ""

    @property
    def names(self) -> tuple[str, ...]:
        """The words for its values in order, unless it is written as a number."""
        if self.letter == "a":
            return "AM", "PM"
        if self.letter == "G":
            return ("Before Christ", "Anno Domini") if self.width == 4 else ("BC", "AD")
        if self.letter in ("Q", "q") and self.width > 2:
            ordinals = ("1st", "2nd", "3rd", "4th")
            return tuple(f"{nth} quarter" if self.width == 4 else f"Q{nth[0]}" for nth in ordinals)
        if self.letter == "E" or (self.letter in ("M", "L") and self.width > 2):
            names = calendar.WEEKDAYS if self.letter == "E" else calendar.MONTHS
            return names if self.width == 4 else tuple(name[:3] for name in names)
        return ()


def _invalid(pattern: str, letters: str, problem: str, in_spark_2: bool) -> PySparkException:
    """Spark's condition depends on whether its version 2 had the function, and took the pattern."""
    if in_spark_2 and set(letters) <= set(_KNOWN_TO_SPARK_2) and "XXXX" not in letters:
        condition = "INCONSISTENT_BEHAVIOR_CROSS_VERSION.DATETIME_PATTERN_RECOGNITION"
    elif re.search("[YWwuec]", letters):
        condition = "INCONSISTENT_BEHAVIOR_CROSS_VERSION.DATETIME_WEEK_BASED_PATTERN"
    elif re.search("[ABnNp]", letters):
        condition = "INVALID_DATETIME_PATTERN.ILLEGAL_CHARACTER"
    else:
        condition = f"INVALID_DATETIME_PATTERN.{'LENGTH' if re.search('q{5}|Q{5}', letters) else 'WITH_SUGGESTION'}"
    return error(condition, pattern=pattern, problem=problem)


@functools.lru_cache(maxsize=256)
def tokens_of(pattern: str, parsing: bool, in_spark_2: bool = True) -> tuple[Token, ...]:
    """Every `[` among them has its `]`."""
    letters = re.sub("'[^']*'|[^A-Za-z']", "", pattern)
    tokens, depth = [], 0
    for match in re.finditer(r"(?s)([A-Za-z])\1*|'((?:[^']|'')*)'|.", pattern):
        written, letter = match[0], match[1]
        depth += (written == "[") - (written == "]")
        if letter:
            if len(written) > _MOST_LETTERS.get(letter, 0) or written in ("V", "OO", "OOO"):
                raise _invalid(pattern, letters, f"{written} is not a field", in_spark_2)
            if parsing and letter in "EFqQ":
                raise _invalid(pattern, letters, f"{written} can be written but not read", in_spark_2)
            if parsing and (written == "zzzz" or letter == "g"):
                raise unsupported(f"reading {written} in the pattern '{pattern}'")
            tokens.append(Token(letter, len(written)))
        elif match[2] is not None:
            tokens.append(Token("", text=match[2].replace("''", "'") or "'"))
        elif written in "'#{}" or depth < 0:
            raise _invalid(pattern, letters, f"{written} must stand in quotes", in_spark_2)
        else:
            tokens.append(Token(written) if written in "[]" else Token("", text=written))
    return (*tokens, *[Token("]")] * depth)
