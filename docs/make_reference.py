"""Writes the reference pages, the compatibility page and the stub of `functions`: `python docs/make_reference.py`."""

from __future__ import annotations

import functools
import inspect
import itertools
import re
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from sparksql.errors.catalog import all_conditions
from sparksql.functions.entries import Entry
from sparksql.functions.registry import ENTRIES
from sparksql.moving import api
from sparksql.settings import DECLARED
from sparksql.sql import functions as public

FOLDER = Path(__file__).parent / "reference"
STUB = Path(__file__).parent.parent / "sparksql" / "sql" / "functions" / "__init__.pyi"
COMPATIBILITY = Path(__file__).with_name("compatibility.md")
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


def _gaps() -> str:
    """A member that a class lacks because its base class does is listed once, with the base."""
    owners: dict[str, tuple[list[str], list[str]]] = {}
    for path, name, gap in api.all_gaps():
        if not any(name in api.members(base) and api.gap(base, name) for base in api.bases(path)):
            title = path.rpartition(".")[2] if api.is_class(path) else path
            owners.setdefault(title, ([], []))[gap.problem != api.MISSING].append(name)
    rows = [[_code(title), *(", ".join(map(_code, sorted(names))) for names in both)] for title, both in owners.items()]
    return _table(["In", "Absent", "There, but refused"], rows)


def _sections_on_differences() -> str:
    links = []
    for page in sorted(set(COMPATIBILITY.parent.glob("*.md")) - {COMPATIBILITY}):
        text = page.read_text(encoding="utf-8")
        for heading in re.findall(r"(?im)^##+ (.*\bdiffer.*spark.*)$", text):
            anchor = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            links.append(f"- {text.splitlines()[0].lstrip('# ')}: [{heading}]({page.name}#{anchor})")
    return "\n".join(links)


def compatibility() -> str:
    """`compatibility.in` holds what introspection cannot tell."""
    text = COMPATIBILITY.with_suffix(".in").read_text(encoding="utf-8")
    return text.replace("<gaps>", _gaps()).replace("<sections>", _sections_on_differences())


def _definition(name: str, function: Any) -> str:
    parameters = [
        f"*{each.name}: Any"
        if each.kind is each.VAR_POSITIONAL
        else f"{each.name}: Any{' = ...' * (each.default is None)}"
        for each in inspect.signature(function).parameters.values()
    ]
    summary = " ".join(function.__doc__.partition("\n\n")[0].split()).replace("\\", "\\\\").replace('"', "'")
    doc = textwrap.fill(f'"""{summary}"""', 120, initial_indent=" " * 4, subsequent_indent=" " * 4)
    return f"def {name}({', '.join(parameters)}) -> Column:\n{doc}"


def stub() -> str:
    """What editors and type checkers read in place of `functions`, whose members are made on first use."""
    imports, definitions = [], []
    for name in dir(public):
        member = getattr(public, name)
        if isinstance(member, functools.partial):
            definitions.append(f"def {name}(*args: Any, **kwargs: Any) -> Column: ...")
        elif member.__module__ == public.__name__ and hasattr(member, "__signature__"):
            definitions.append(_definition(name, member))
        else:
            imports.append(f"from {member.__module__} import {name} as {name}")
    head = f"# {NOTICE.replace('page', 'file')}\n# fmt: off\n# ruff: noqa\nfrom typing import Any\n"
    if "Column" not in dir(public):
        imports.append("from sparksql.sql.column import Column as Column")
    return "\n".join([head, *sorted(imports), "", *definitions])


def pages() -> dict[Path, str]:
    reference = {FOLDER / f"{page.__name__}.md": page() + "\n" for page in (functions, settings, errors)}
    return reference | {STUB: stub() + "\n", COMPATIBILITY: compatibility()}


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
