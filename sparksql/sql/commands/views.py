"""The statements that create and alter views."""

from __future__ import annotations

import dataclasses

from sparksql.catalog.collations import inherited, query_settings
from sparksql.catalog.names import GLOBAL_TEMP, SESSION, Name, check_distinct, lasting_name, temporary_name
from sparksql.catalog.records import COMMENT, StoredView, Table
from sparksql.catalog.resolver import Resolver
from sparksql.catalog.views import QueryView, lasting_settings
from sparksql.catalyst import commands as c
from sparksql.catalyst import table_commands as tc
from sparksql.catalyst import types as t
from sparksql.catalyst import unresolved as u
from sparksql.catalyst.collations.tags import DEFAULT_KEY, DEFAULT_PROPERTY, default_text
from sparksql.catalyst.expressions import Alias, Literal
from sparksql.catalyst.plans import LogicalPlan, Sort
from sparksql.errors import error
from sparksql.settings import Settings, catalog
from sparksql.sql.commands.base import Context, runs

_SELF_NAMING = (Alias, Literal, u.UnresolvedAttribute, u.UnresolvedExtract, u.Star, u.UnresolvedCast)


@runs
def create_view(context: Context, command: c.CreateView) -> None:
    if command.temporary:
        name = temporary_name(command.name, GLOBAL_TEMP if command.is_global else SESSION, context.settings)
        resolver, query_columns, schema = _checked(context, name, command)
        settings = query_settings(context.settings, command.notes.properties)
        given = command.query, settings, context.parameters, resolver.reads, context.catalog.database
        return context.session.catalog._create(name, QueryView(*given, query_columns, schema), command.replace)
    name = lasting_name(command.name, context.catalog.database)
    properties = inherited(command.notes.properties, context.warehouse.database(name.database).properties)
    notes = dataclasses.replace(command.notes, properties=properties)
    view = _stored(context, name, dataclasses.replace(command, notes=notes))
    with context.warehouse.store.locked():
        found = context.warehouse.find(name)
        if found is not None and command.if_not_exists:
            return
        if isinstance(found, Table) and command.replace:
            raise error("EXPECT_VIEW_NOT_TABLE.NO_ALTERNATIVE", name=name)
        if found is None or not command.replace:
            context.warehouse.check_free(name)
        _put(context, view)


def _put(context: Context, view: StoredView) -> None:
    if (old := context.session.catalog._plan_if_valid(view.name)) is not None:
        context.cache.uncache(old)
    context.warehouse.store.put_table(view)


def _checked(context: Context, name: Name, command: c.CreateView) -> tuple[Resolver, tuple[str, ...], t.StructType]:
    """What the query has read, the names of its columns, and the view's own columns."""
    resolver = context.catalog.resolver()
    settings = query_settings(context.settings, command.notes.properties)
    columns = resolver.analyze(command.query, settings, context.parameters).output
    if command.replace and resolver.plans.get(name) is not None:
        raise error("RECURSIVE_VIEW", name=name)
    resolver.check_lasts_as_long_as(name)
    query_columns = tuple(column.name for column in columns)
    titles = command.column_names or query_columns
    if len(titles) != len(columns):
        problem = "NOT_ENOUGH_DATA_COLUMNS" if len(titles) > len(columns) else "TOO_MANY_DATA_COLUMNS"
        raise error(
            f"CREATE_VIEW_COLUMN_ARITY_MISMATCH.{problem}", name=name, expected=len(titles), actual=len(columns)
        )
    check_distinct(titles, context.settings)
    fields = [
        t.StructField(title, column.data_type, column.nullable, None if comment is None else {COMMENT: comment})
        for title, column, comment in zip(titles, columns, command.notes.column_comments or [None] * len(titles))
    ]
    return resolver, query_columns, t.StructType(fields)


def _stored(context: Context, name: Name, command: c.CreateView) -> StoredView:
    resolver, query_columns, schema = _checked(context, name, command)
    notes = command.notes
    settings = dict(query_settings(Settings(lasting_settings(context.settings)), notes.properties).texts)
    query = resolver.parse(notes.text, Settings(settings), {})  # for the variables that IDENTIFIER reads
    if context.parameters and isinstance(query, LogicalPlan):
        resolver.analyze(query, context.settings, {})  # which fails if the text needs them
    resolver.check_lasts_as_long_as(name)
    if command.column_names is None:
        _check_aliases(command.query, query_columns, name)
    mode = notes.mode or ("COMPENSATION" if context.settings[catalog.VIEW_COMPENSATION] else "BINDING")
    if mode == "EVOLUTION" and command.column_names is not None:
        mode = "TYPE EVOLUTION"
    meaning = context.catalog.database, settings, tuple(dict.fromkeys(resolver.reads.values()))
    return StoredView(name, schema, notes.text, query_columns, mode, *meaning, notes.comment, notes.properties)


def _check_aliases(query: LogicalPlan, titles: tuple[str, ...], name: Name) -> None:
    """The title of a computed column might not be the same in a later version."""
    while isinstance(query, u.With | u.Distinct | u.UnresolvedLimit | Sort):
        query = query.child
    if isinstance(query, u.Select) and len(query.items) == len(titles):
        for item, title in zip(query.items, titles):
            if "(" in title and not isinstance(item, _SELF_NAMING):
                raise error("CREATE_PERMANENT_VIEW_WITHOUT_ALIAS", at=item.origin, name=name)


@runs
def create_view_using(context: Context, command: c.CreateViewUsing) -> None:
    name = temporary_name(command.name, GLOBAL_TEMP if command.is_global else SESSION, context.settings)
    frame = context.session.read.format(command.format).options(**dict(command.options)).load(schema=command.schema)
    context.session.catalog._create(name, frame._plan, command.replace)


@runs
def alter_view_query(context: Context, command: tc.AlterViewQuery) -> None:
    name, found = context.find(command.name)
    if isinstance(found, Table):
        raise error("EXPECT_VIEW_NOT_TABLE.NO_ALTERNATIVE", name=name)
    notes = c.ViewNotes(command.text)
    if isinstance(found, StoredView):
        notes = c.ViewNotes(command.text, (), found.comment, found.properties, found.mode)
    elif isinstance(found, QueryView) and DEFAULT_KEY in found.settings.texts:
        notes = c.ViewNotes(command.text, properties={DEFAULT_PROPERTY: default_text(found.settings).collation})
    is_global = name.database == GLOBAL_TEMP
    create_view(context, c.CreateView(name.parts, command.query, None, name.is_temporary, is_global, True, notes=notes))


@runs
def alter_view_mode(context: Context, command: tc.AlterViewMode) -> None:
    name, found = context.find(command.name)
    if isinstance(found, Table):
        raise error("EXPECT_VIEW_NOT_TABLE.NO_ALTERNATIVE", name=name)
    if not isinstance(found, StoredView):
        raise error("UNSUPPORTED_FEATURE.TEMPORARY_VIEW_WITH_SCHEMA_BINDING_MODE")
    _put(context, dataclasses.replace(evolved(context, found), mode=command.mode))


def evolved(context: Context, view: StoredView) -> StoredView:
    """With the columns that it has come to have."""
    if "EVOLUTION" not in view.mode or (plan := context.session.catalog._plan_if_valid(view.name)) is None:
        return view
    notes = {field.name: field.metadata for field in view.schema}
    schema = t.StructType([t.StructField(f.name, f.dataType, f.nullable, notes.get(f.name)) for f in plan.schema])
    query_columns = tuple(schema.names) if view.mode == "EVOLUTION" else view.query_columns
    return dataclasses.replace(view, schema=schema, query_columns=query_columns)
