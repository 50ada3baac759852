"""Finds the uses of what we lack in a program's syntax tree, without running it.

It follows values from imports, annotations and assignments, by what PySpark's methods are declared to give. Where it
cannot tell what a value is, it reports only names that are PySpark's own coinage, such as `writeStream`.
"""

from __future__ import annotations

import ast
from collections import ChainMap
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from sparksql.moving import api

_ROOTS = ("pyspark", "graphframes")
_JVM_BRIDGE = "py4j"
_NO_JVM = "needs a JVM. sparksql raises the exceptions of pyspark.errors in place of Py4J's"
# What shells, notebooks and fixtures provide.
_CUSTOMARY = {
    "spark": "pyspark.sql.SparkSession",
    "spark_session": "pyspark.sql.SparkSession",
    "sc": "pyspark.core.context.SparkContext",
    "sqlContext": "pyspark.sql.SQLContext",
}
_FOREIGN = "foreign"  # comes from another library
# Private in PySpark, but much used.
_JVM_HANDLES = {
    "_jc": "pyspark.sql.Column",
    "_jdf": "pyspark.sql.DataFrame",
    "_jrdd": "pyspark.core.rdd.RDD",
    "_jsparkSession": _CUSTOMARY["spark"],
    "_jvm": _CUSTOMARY["sc"],
}
_WITH_COLUMNS_AS_MEMBERS = ("pyspark.sql.DataFrame", "pyspark.sql.Column")


class Finding(NamedTuple):
    line: int
    gap: api.Gap


class Scanner(ast.NodeVisitor):
    """One for each file, whose cells it scans in turn. Visiting an expression gives the path of its module or class."""

    def __init__(self) -> None:
        self._names: ChainMap[str, str | None] = ChainMap()
        self._fields: dict[str, str | None] = {}  # of `self`
        self._starred: list[str] = []
        self._own: set[str] = set()
        self._findings: list[Finding] = []

    def scan(self, tree: ast.AST) -> list[Finding]:
        for node in ast.walk(tree):
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
                self._own.add(node.name)
            elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
                self._own.add(node.attr)
        self._findings = []
        self.visit(tree)
        return sorted(set(self._findings))

    def _report(self, line: int | None, gap: api.Gap | None) -> bool:
        if gap is not None:
            self._findings.append(Finding(line or 1, gap))
        return gap is not None

    def _module(self, name: str, line: int) -> str:
        root = name.partition(".")[0]
        if root == _JVM_BRIDGE:
            self._report(line, api.Gap(root, _NO_JVM))
        return name if root in _ROOTS and not self._report(line, api.missing_module(name)) else _FOREIGN

    def _member(self, owner: str, name: str, line: int | None) -> str | None:
        """What follows from a gap counts as foreign, so that each gap is reported once."""
        known = api.members(owner)
        if owner == _FOREIGN or api.ours(owner) is None:
            return _FOREIGN
        if api.is_class(owner) and name not in known and name not in (*_JVM_HANDLES, "_gateway"):
            return "pyspark.sql.Column" if owner in _WITH_COLUMNS_AS_MEMBERS else None
        if name.startswith("__") or self._report(line, api.gap(owner, name)):
            return _FOREIGN
        if name in known or api.is_class(owner):
            return known.get(name)
        return (
            f"{owner}.{name}"
            if name.islower() and api.ours(f"{owner}.{name}")
            else api.path_of(getattr(api.ours(owner), name))
        )

    def visit_Import(self, node: ast.Import) -> None:
        for each in node.names:
            found, root = self._module(each.name, each.lineno), each.name.partition(".")[0]
            self._names[each.asname or root] = found if each.asname else root if root == "pyspark" else _FOREIGN

    def visit_ImportFrom(self, node: ast.ImportFrom) -> None:
        module = _FOREIGN if node.level else self._module(str(node.module), node.lineno)
        is_ours = not node.level and str(node.module).partition(".")[0] in _ROOTS
        for each in node.names:
            if each.name == "*":
                self._starred.append(module)
            else:
                # Another of the user's modules may well hand on a DataFrame.
                found = self._member(module, each.name, each.lineno) if is_ours else None
                self._names[each.asname or each.name] = found

    def visit_Name(self, node: ast.Name) -> str | None:
        if not isinstance(node.ctx, ast.Load):
            self._names[node.id] = None
        elif node.id in self._names:
            return self._names[node.id] or _CUSTOMARY.get(node.id)
        elif node.id not in self._own:
            for module in self._starred:
                if node.id in api.members(module):
                    return self._member(module, node.id, node.lineno)
        return _CUSTOMARY.get(node.id)

    def visit_Attribute(self, node: ast.Attribute) -> str | None:
        return self._chain(node)

    def visit_Call(self, node: ast.Call) -> str | None:
        return self._chain(node)

    def _chain(self, node: ast.expr) -> str | None:
        """Without recursion, since a chain of calls may be thousands long."""
        steps: list[ast.Attribute | ast.Call] = []
        while isinstance(node, ast.Attribute | ast.Call):
            steps.append(node)
            node = node.value if isinstance(node, ast.Attribute) else node.func
        found = self.visit(node)
        for step in reversed(steps):
            if isinstance(step, ast.Call):
                for argument in (*step.args, *step.keywords):
                    self.visit(argument)
            elif not isinstance(step.ctx, ast.Load):
                return None
            elif found is not None:
                found = self._member(found, step.attr, step.end_lineno)
            elif _is_field(step) or step.attr in _CUSTOMARY:
                found = self._fields.get(step.attr) or _CUSTOMARY.get(step.attr)
            else:
                found = self._guess(step)
        return found

    def _guess(self, node: ast.Attribute) -> str | None:
        name = node.attr
        if name in _JVM_HANDLES and name not in self._own:
            return self._member(_JVM_HANDLES[name], name, node.end_lineno)
        if name in self._own or name.islower() or not name[0].islower() or not (owners := api.owners_of(name)):
            return None
        if all(api.gap(owner, name) for owner in owners):
            return self._member(owners[0], name, node.end_lineno)
        gives = {api.members(owner).get(name) for owner in owners}
        return gives.pop() if len(gives) == 1 else None

    def _annotated(self, node: ast.expr | None) -> str | None:
        match node:
            case ast.Constant(str(name)):
                return self._names.get(name)
            case ast.BinOp(kind, ast.BitOr(), ast.Constant(None)) | ast.Subscript(ast.Name("Optional"), kind):
                return self._annotated(kind)
            case ast.Subscript(generic):
                found = self._annotated(generic)
                return None if found == _FOREIGN else found
        return None if node is None else self.visit(node)

    def _bind(self, target: ast.expr, value: str | None) -> None:
        self.visit(target)
        if isinstance(target, ast.Name):
            self._names[target.id] = value
        elif isinstance(target, ast.Attribute) and _is_field(target):
            self._fields[target.attr] = value or self._fields.get(target.attr)

    def visit_Assign(self, node: ast.Assign) -> None:
        value = self.visit(node.value)
        for target in node.targets:
            self._bind(target, value)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        value = self.visit(node.value) if node.value else None
        self._bind(node.target, self._annotated(node.annotation) or value)

    def visit_withitem(self, node: ast.withitem) -> None:
        value = self.visit(node.context_expr)
        if node.optional_vars:
            self._bind(node.optional_vars, value)

    @contextmanager
    def _inside(self, arguments: ast.arguments) -> Iterator[None]:
        for default in filter(None, (*arguments.defaults, *arguments.kw_defaults)):
            self.visit(default)
        listed = (*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs)
        self._names = self._names.new_child({each.arg: self._annotated(each.annotation) for each in listed})
        yield
        self._names = self._names.parents

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        for decorator in node.decorator_list:
            self.visit(decorator)
        self._names[node.name] = self._annotated(node.returns)
        with self._inside(node.args):
            for statement in node.body:
                self.visit(statement)

    def visit_AsyncFunctionDef(self, node: ast.AsyncFunctionDef) -> None:
        self.visit_FunctionDef(node)

    def visit_Lambda(self, node: ast.Lambda) -> None:
        with self._inside(node.args):
            self.visit(node.body)


def _is_field(node: ast.Attribute) -> bool:
    return isinstance(node.value, ast.Name) and node.value.id in ("self", "cls")
