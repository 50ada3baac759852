"""Keeps data from steering the terminal that shows it."""

import re

# Each stands for one character in one cell, so that text which is lined up stays so.
_PICTURES = {chr(code): chr(0x2400 + code) for code in range(0x20)} | {"\x7f": "\u2421"}
_OTHERS = r"\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069"  # the last ones reverse the text that follows
_IN_LINES = re.compile(rf"[\x00-\x08\x0b-\x1f{_OTHERS}]")
_IN_ONE_LINE = re.compile(rf"[\x00-\x1f{_OTHERS}]")
_SPELLED = {"\n": r"\n", "\r": r"\r", "\t": r"\t"}


def visible(text: str, one_line: bool = False) -> str:
    """The text with a symbol for each control code. Line breaks and tabs stay, unless it must be `one_line`."""
    if one_line:
        return _IN_ONE_LINE.sub(lambda found: _SPELLED.get(found[0]) or _PICTURES.get(found[0], "\ufffd"), text)
    return _IN_LINES.sub(lambda found: _PICTURES.get(found[0], "\ufffd"), text)
