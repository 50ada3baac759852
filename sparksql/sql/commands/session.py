"""The statements about the session itself: its settings, its cache, and EXPLAIN."""

from __future__ import annotations

from sparksql.catalog.definitions import variable_key
from sparksql.catalog.records import Table
from sparksql.catalog.table_source import TableSource
from sparksql.catalyst import commands as c
from sparksql.catalyst import table_commands as tc
from sparksql.catalyst.plans import Values
from sparksql.catalyst.types import STRING
from sparksql.catalyst.unresolved import UnresolvedRelation
from sparksql.errors import error
from sparksql.settings import DECLARED
from sparksql.settings.ui import shown_value
from sparksql.sources.base import relations_in
from sparksql.sql.commands.base import Context, result, runs
from sparksql.sql.commands.inserts import rows_to_insert
from sparksql.sql.commands.views import create_view
from sparksql.sql.conf import default_of
from sparksql.sql.dataframe import DataFrame


@runs
def explain(context: Context, command: c.Explain) -> Values:
    statement = command.statement
    if isinstance(statement, c.Command):
        text = f"== Physical Plan ==\nExecute {type(statement).__name__}\n"
        if isinstance(statement, tc.Insert | tc.InsertDirectory | tc.CreateTable) and statement.query is not None:
            rows = (
                rows_to_insert(context, statement)
                if isinstance(statement, tc.Insert)
                else context.analyze(statement.query)
            )
            text += "\n" + context.frame(rows)._explanation(command.mode)
    else:
        text = DataFrame(context.session, context.analyze(statement), statement)._explanation(command.mode)
    return result([[text]], nullable=["plan"], plan=STRING)


@runs
def set_setting(context: Context, command: c.SetSetting) -> Values:
    conf, settings, key, value = context.session.conf, context.settings, command.key, command.value
    if key is None:
        rows = [(name, shown_value(name, text, settings)) for name, text in sorted(conf.getAll.items())]
        return result(rows, key=STRING, value=STRING)
    if value is not None:
        if variable_key(tuple(key.split(".")), settings) in context.catalog.variables:
            raise error("UNSUPPORTED_FEATURE.SET_VARIABLE_USING_SET", name=key)
        conf.set(key, value)
    text = conf.get(key, default_of(key))
    shown = "<undefined>" if text is None else value or shown_value(key, text, settings)
    return result([(key, shown)], key=STRING, value=STRING)


@runs
def list_settings(context: Context, command: c.ListSettings) -> Values:
    conf = context.session.conf
    rows = [(key, shown_value(key, conf.get(key), context.settings), DECLARED[key].doc, "") for key in sorted(DECLARED)]
    return result(rows, (), **dict.fromkeys(("key", "value", "meaning", "Since version"), STRING))


@runs
def reset_setting(context: Context, command: c.ResetSetting) -> None:
    context.session.conf._reset(command.key)


@runs
def cache_table(context: Context, command: c.CacheTable) -> None:
    if command.query is not None:
        create_view(context, c.CreateView(command.name, command.query, temporary=True))
    try:
        plan = context.analyze(UnresolvedRelation(command.name))
        context.cache.cache(plan, context.settings, ".".join(command.name), eager=not command.lazy)
    except BaseException:
        if command.query is not None:
            context.session.catalog._drop(context.catalog.existing(command.name, context.settings))
        raise


@runs
def uncache_table(context: Context, command: c.UncacheTable) -> None:
    if not command.if_exists or context.catalog.find(command.name, context.settings):
        context.cache.uncache(context.analyze(UnresolvedRelation(command.name)))


@runs
def clear_cache(context: Context, command: c.ClearCache) -> None:
    context.cache.clear()


@runs
def refresh_path(context: Context, command: c.RefreshPath) -> None:
    context.cache.refresh_path(command.path)


@runs
def refresh_table(context: Context, command: tc.RefreshTable) -> None:
    from sparksql.sources.files import FileSource
    from sparksql.storage.globs import fixed_folder

    _, found = context.find(command.name)
    if isinstance(found, Table):
        return context.cache.refresh_path(found.location)
    for source in relations_in(context.analyze(UnresolvedRelation(command.name))):
        if isinstance(source, TableSource):
            context.cache.refresh_path(source.table.location)
        elif isinstance(source, FileSource):
            for pattern in source.index.patterns:
                context.cache.refresh_path(fixed_folder(pattern))
            source.refresh()
