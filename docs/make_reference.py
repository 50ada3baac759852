"""Writes the reference pages from the registries: `python docs/make_reference.py`."""

from __future__ import annotations

import inspect
import itertools
from collections.abc import Iterable, Sequence
from pathlib import Path

from sparksql.errors.catalog import all_conditions
from sparksql.functions.entries import Entry
from sparksql.functions.registry import ENTRIES
from sparksql.settings import DECLARED

FOLDER = Path(__file__).parent / "reference"
NOTICE = "`docs/make_reference.py` writes this page from the source."


def _table(titles: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [
        titles,
        ["---"] * len(titles),
        *([" ".join(cell.split()).replace("|", "\\|") for cell in row] for row in rows),
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _code(text: str) -> str:
    return f"`` {text} ``" if "`" in text else f"`{text}`" if text else ""


def _function_row(entries: list[Entry]) -> list[str]:
    signature = entries[0].signature
    parameters = [
        (name if parameter.required else f"[{name}]") + ", ..." * parameter.repeats
        for name, parameter in zip(signature.names, signature.parameters)
    ]
    calls = [f"{entries[0].name}({', '.join(parameters)})", *(entry.name for entry in entries[1:])]
    examples = [f"{_code(call)} gives {_code(_value(value))}" for call, value in entries[0].examples.items()]
    return [", ".join(map(_code, calls)), inspect.cleandoc(entries[0].doc or ""), examples[0] if examples else ""]


def _value(value: object) -> str:
    if value is None or isinstance(value, bool):
        return {None: "NULL", True: "true", False: "false"}[value]
    return repr(value) if isinstance(value, str) else str(value)


def functions() -> str:
    sections = ["# Functions", NOTICE]
    ordered = sorted(ENTRIES.values(), key=lambda entry: entry.family)
    for family, entries in itertools.groupby(ordered, lambda entry: entry.family):
        synonyms: dict[object, list[Entry]] = {}
        for entry in entries:
            synonyms.setdefault(entry.build, []).append(entry)
        rows = [_function_row(group) for group in sorted(synonyms.values(), key=lambda group: group[0].name)]
        sections += [f"## {family.replace('_', ' ').capitalize()}", _table(["Function", "Meaning", "Example"], rows)]
    return "\n\n".join(sections)


def settings() -> str:
    rows = [
        [_code(key), _code(setting.default) if isinstance(setting.default, str) else "", setting.doc]
        for key, setting in sorted(DECLARED.items())
    ]
    return "\n\n".join(["# Settings", NOTICE, _table(["Setting", "Default", "Meaning"], rows)])


def errors() -> str:
    rows = [
        [_code(name), each.exception.__name__, each.sql_state or "", each.template.replace("<", "&lt;")]
        for name, each in sorted(all_conditions().items())
    ]
    about = "`getCondition()` and `getSqlState()` give these. Conditions keep Spark's names; the messages are our own."
    return "\n\n".join(["# Errors", f"{about} {NOTICE}", _table(["Condition", "Class", "SQLSTATE", "Message"], rows)])


def pages() -> dict[Path, str]:
    return {FOLDER / f"{page.__name__}.md": page() + "\n" for page in (functions, settings, errors)}


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
