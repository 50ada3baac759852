"""The statements that create, drop, list and describe functions."""

from __future__ import annotations

from dataclasses import replace

from sparksql.catalog.definitions import SqlFunction
from sparksql.catalog.names import SESSION, Name, check_storable, lasting_name, matching, temporary_name
from sparksql.catalog.records import StoredFunction
from sparksql.catalog.views import lasting_settings
from sparksql.catalyst import commands as c
from sparksql.catalyst import types as t
from sparksql.catalyst.function import CallSite
from sparksql.catalyst.plans import LogicalPlan, Values
from sparksql.errors import error, unsupported
from sparksql.functions.entries import ENTRIES
from sparksql.functions.registry import BUILT_IN
from sparksql.functions.usage import built_in_names, usage
from sparksql.settings import Settings
from sparksql.sql.commands.base import Context, result, runs
from sparksql.storage.access import is_confined


def _name(context: Context, parts: tuple[str, ...], temporary: bool) -> Name:
    return temporary_name(parts, SESSION, Settings()) if temporary else lasting_name(parts, context.catalog.database)


def _is_kept(context: Context, name: Name, command: c.CreateFunction | c.CreatePythonFunction) -> bool:
    is_kept = not command.replace and context.catalog.has_function(name)
    if is_kept and not command.if_not_exists:
        raise error("ROUTINE_ALREADY_EXISTS", name=name)
    return is_kept


@runs
def create_function(context: Context, command: c.CreateFunction) -> None:
    """Checks the definition, and fixes the types of its result."""
    name, catalog, resolver = (
        _name(context, command.name, command.temporary),
        context.catalog,
        context.catalog.resolver(),
    )
    if _is_kept(context, name, command):
        return
    function = SqlFunction(command.definition, context.settings, context.parameters, resolver.reads, catalog.database)
    routine = resolver.analyzed_routine(name, function)
    if routine.reads_data and command.definition.reads_data is False:
        raise error("INVALID_SQL_FUNCTION_DATA_ACCESS", name=name)
    body = routine.body
    if name.is_temporary:
        returns = body.schema if isinstance(body, LogicalPlan) else body.data_type
        catalog.own_functions[name] = function._replace(definition=replace(command.definition, returns=returns))
        return
    settings = lasting_settings(context.settings)
    again = resolver.parse(command.text, Settings(settings), {})  # for the variables that IDENTIFIER reads
    if context.parameters and isinstance(again, c.CreateFunction):  # it fails if the text needs them
        resolver.analyzed_routine(name, function._replace(definition=again.definition, parameters={}))
    resolver.check_lasts_as_long_as(name)
    columns = body.schema if isinstance(body, LogicalPlan) else t.StructType([t.StructField("value", body.data_type)])
    _store(context, StoredFunction(name, command.text, columns, catalog.database, settings), command)


@runs
def create_python_function(context: Context, command: c.CreatePythonFunction) -> None:
    """A lasting one keeps only the name of its code, which each process that calls it imports."""
    if is_confined():
        raise error("PYTHON_FUNCTION_NOT_ALLOWED")
    name = _name(context, command.name, command.temporary)
    if _is_kept(context, name, command):
        return
    function = context.catalog.shared.load_python(name.name, command.target)
    if name.is_temporary:
        return context.catalog.register_python(name.name, function)
    if command.target.startswith("__main__."):
        raise unsupported("a lasting function from __main__, which is another module in each process")
    text = f"CREATE FUNCTION {t.quoted(name.name)} AS '{command.target}'"
    _store(context, StoredFunction(name, text, t.StructType([]), name.database), command)


def _store(context: Context, function: StoredFunction, command: c.CreateFunction | c.CreatePythonFunction) -> None:
    check_storable(function.name.name)
    with context.warehouse.store.locked():
        context.warehouse.database(function.name.database)
        if not _is_kept(context, function.name, command):
            context.warehouse.store.put_function(function)


@runs
def drop_function(context: Context, command: c.DropFunction) -> None:
    name = _name(context, command.name, command.temporary)
    if not context.catalog.has_function(name):
        if len(command.name) == 1 and name.name in ENTRIES:
            raise error("FORBIDDEN_OPERATION", operation="DROP", name=name.name)
        if not command.if_exists:
            raise error("ROUTINE_NOT_FOUND", name=name)
    elif name.is_temporary:
        del context.catalog.own_functions[name]
    else:
        context.warehouse.store.drop_function(name)


@runs
def refresh_function(context: Context, command: c.RefreshFunction) -> None:
    """There is nothing to refresh, since each statement reads the store."""
    if not context.catalog.has_function(name := _name(context, command.name, temporary=False)):
        raise error("ROUTINE_NOT_FOUND", name=name)


@runs
def show_functions(context: Context, command: c.ShowFunctions) -> Values:
    names = [] if command.scope == "USER" else matching(built_in_names(), command.pattern)
    if command.scope != "SYSTEM":
        own = context.catalog.functions_in(context.database(command.database))
        names += [".".join(name.parts) for name in own if matching([name.name, ".".join(name.parts)], command.pattern)]
    return result(zip(sorted(set(names))), function=t.STRING)


@runs
def describe_function(context: Context, command: c.DescribeFunction) -> Values:
    text = command.name.lower()
    name = None if text in built_in_names() else context.catalog.find_function(tuple(text.split(".")))
    if name is not None:
        lines = [f"Function: {name.name}", "Usage: N/A."]
        if isinstance(function := context.catalog.function(name), SqlFunction):
            lines = _sql_function_lines(name, function, command.extended)
        return result(zip(lines), function_desc=t.STRING)
    is_syntax = text in built_in_names() and text not in ENTRIES
    entry = None if is_syntax else BUILT_IN.entry(text, CallSite(context.settings))
    lines = [f"Function: {text}", f"Usage: {usage(text)}"]
    if command.extended and entry is not None:
        examples = "".join(f"\n      > SELECT {call};\n       {value}" for call, value in entry.examples.items())
        lines.append(f"Extended Usage:\n    Examples:{examples}")
    return result(zip(lines), function_desc=t.STRING)


def _sql_function_lines(name: Name, function: SqlFunction, extended: bool) -> list[str]:
    definition, returns = function.definition, function.definition.returns or t.NULL
    is_table = isinstance(definition.body, LogicalPlan)
    facts = {
        "Function": [".".join(name.parts)],
        "Type": ["TABLE" if is_table else "SCALAR"],
        "Input": _aligned([(each.name, each.data_type) for each in definition.parameters]) or ["()"],
        "Returns": _aligned([(f.name, f.dataType) for f in returns])
        if is_table and isinstance(returns, t.StructType)
        else [returns.sql],
    }
    if extended:
        facts |= {"Comment": [definition.comment]} if definition.comment else {}
        facts["Body"] = [definition.body_text]
    width = max(map(len, facts)) + 2
    return [
        f"{title + ':' if not row else '':{width}}{text}" for title in facts for row, text in enumerate(facts[title])
    ]


def _aligned(columns: list[tuple[str, t.DataType]]) -> list[str]:
    width = max((len(name) for name, _ in columns), default=0)
    return [f"{name:{width}} {data_type.sql}" for name, data_type in columns]
