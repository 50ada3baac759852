"""What must hold across the whole source, and between it and the docs."""

import ast
import functools
import importlib
import itertools
import re
import runpy
import string
from collections import Counter
from fnmatch import filter as matching
from pathlib import Path
from typing import NamedTuple

from sparksql.errors.catalog import all_conditions

PROJECT = Path(__file__).resolve().parent.parent
SOURCE = PROJECT / "sparksql"
CONDITIONS = SOURCE / "errors" / "conditions"

# The functions that take a condition's name and its values, and the name's place among their arguments.
RAISERS = {"error": 0, "errors.error": 0, "site.fail_if": 1}


class Raise(NamedTuple):
    place: str
    pattern: str  # the condition's name, with * for what is not known before the code runs
    values: set[str] | None


def spellings(node, scopes):
    """The strings that an expression may give."""
    match node:
        case ast.Constant(str(text)):
            return {text}
        case ast.IfExp(_, body, otherwise):
            return spellings(body, scopes) | spellings(otherwise, scopes)
        case ast.FormattedValue(value):
            return spellings(value, scopes)
        case ast.JoinedStr(parts):
            return set(map("".join, itertools.product(*(spellings(part, scopes) for part in parts))))
        case ast.Name() if values := assigned(node, scopes):
            return set().union(*(spellings(value, scopes) for value in values))
    return {"*"}


def assigned(name, scopes):
    """The values that the name was given since it was last read, or else the last value that it was given."""
    for nodes in scopes:
        above = sorted(
            (n for n in nodes if getattr(n, "end_lineno", name.lineno) < name.lineno), key=lambda n: n.lineno
        )
        reads = [n.lineno for n in above if isinstance(n, ast.Name) and n.id == name.id and isinstance(n.ctx, ast.Load)]
        if found := [n for n in above if isinstance(n, ast.Assign) and ast.unparse(n.targets[0]) == name.id]:
            return [n.value for n in found if n.lineno > max(reads, default=0)] or [found[-1].value]
    return []


def value_names(call, scopes):
    names = set()
    for keyword in call.keywords:
        if keyword.arg:
            names.add(keyword.arg)
            continue
        match isinstance(keyword.value, ast.Name) and assigned(keyword.value, scopes):
            case [ast.Dict(keys)] if all(isinstance(key, ast.Constant) for key in keys):
                names.update(key.value for key in keys)
            case _:
                return None
    return names - {"at", "raises"}


@functools.cache
def modules():
    return {path: ast.parse(path.read_text(encoding="utf-8")) for path in sorted(SOURCE.rglob("*.py"))}


@functools.cache
def raises():
    found = []
    for path, module in modules().items():
        for top in module.body:
            for definition in top.body if isinstance(top, ast.ClassDef) else [top]:
                nodes = list(ast.walk(definition))
                scopes = [nodes, module.body]
                for call in (node for node in nodes if isinstance(node, ast.Call)):
                    place = RAISERS.get(ast.unparse(call.func))
                    if place is not None and place < len(call.args):
                        where = f"{path.relative_to(PROJECT)}:{call.lineno}"
                        patterns = spellings(call.args[place], scopes) - {"*"}
                        found += [Raise(where, pattern, value_names(call, scopes)) for pattern in sorted(patterns)]
    return found


def placeholders(condition):
    return {name for _, name, _, _ in string.Formatter().parse(all_conditions()[condition].template) if name}


def test_each_error_names_a_declared_condition():
    assert len(raises()) > 100
    assert [each for each in raises() if not matching(all_conditions(), each.pattern)] == []


def test_each_error_passes_the_values_of_its_template():
    def lacks_values(each):
        conditions = matching(all_conditions(), each.pattern)
        return each.values is not None and conditions and not any(placeholders(c) <= each.values for c in conditions)

    assert list(filter(lacks_values, raises())) == []


def test_no_condition_is_declared_twice():
    in_modules, in_text = Counter(), Counter()
    for path in CONDITIONS.glob("[!_]*.py"):
        in_modules.update(list(importlib.import_module(f"sparksql.errors.conditions.{path.stem}").CONDITIONS))
        dicts = [node for node in ast.walk(modules()[path]) if isinstance(node, ast.Dict)]
        in_text.update(key.value for node in dicts for key in node.keys if isinstance(key, ast.Constant))
    assert [name for name in all_conditions() if (in_modules | in_text)[name] > 1] == []


def test_no_condition_is_unused():
    outside = [module for path, module in modules().items() if path.parent != CONDITIONS]
    used = {node.value for module in outside for node in ast.walk(module) if isinstance(node, ast.Constant)}
    used.update(name for each in raises() for name in matching(all_conditions(), each.pattern))
    assert [name for name in all_conditions() if name not in used] == []


def test_paths_cited_in_docs_exist():
    docs = [*PROJECT.glob("*.md"), *PROJECT.glob("[!.]*/README.md"), *PROJECT.glob("docs/**/*.md")]
    folders = {path.name for base in (PROJECT, SOURCE) for path in base.iterdir() if path.is_dir()}
    made_by_commands = tuple(line for line in (PROJECT / ".gitignore").read_text().split() if line.endswith("/"))
    missing = []
    for doc in docs:
        text = doc.read_text(encoding="utf-8")
        for link in re.findall(r"\]\((?!\w+:)([^)#\s]+)[^)]*\)", re.sub(r"(?s)```.*?```|`[^`]*`", "", text)):
            if not (doc.parent / link).exists():
                missing.append((doc.name, link))
        for code in re.findall(r"(?s)```.*?```|`[^`]*`", text):
            for path in re.findall(r"(?<![\w./-])[\w.]+/[\w./*-]*", code):
                is_ours = path.partition("/")[0] in folders and not path.startswith(made_by_commands)
                if is_ours and not any(any(base.glob(path.rstrip("/."))) for base in (PROJECT, SOURCE)):
                    missing.append((doc.name, path))
    assert docs
    assert missing == []


def test_the_reference_pages_are_current():
    pages = runpy.run_path(str(PROJECT / "docs" / "make_reference.py"))["pages"]()
    stale = [path.name for path, text in pages.items() if path.read_text(encoding="utf-8") != text]
    assert not stale, "run python docs/make_reference.py"
