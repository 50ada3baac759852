"""The statements about databases, and about the one catalog that holds them."""

from __future__ import annotations

import getpass
import os
from collections.abc import Mapping
from dataclasses import replace

from sparksql.catalog.collations import other_properties
from sparksql.catalog.names import CATALOG, DEFAULT, GLOBAL_TEMP, Name, database_named, matching
from sparksql.catalog.records import Database
from sparksql.catalyst import commands as c
from sparksql.catalyst import table_commands as tc
from sparksql.catalyst.collations.tags import DEFAULT_PROPERTY
from sparksql.catalyst.plans import Values
from sparksql.catalyst.types import STRING
from sparksql.errors import error
from sparksql.functions.families.environment import LOGGED_IN_USER
from sparksql.sql.commands.base import Context, result, runs
from sparksql.sql.commands.details import shown
from sparksql.storage.paths import with_scheme


def changed(properties: Mapping[str, str], changes: Mapping[str, str | None]) -> dict[str, str]:
    """None removes a property."""
    return {key: value for key, value in {**properties, **changes}.items() if value is not None}


@runs
def create_database(context: Context, command: tc.CreateDatabase) -> None:
    warehouse, name = context.warehouse, database_named(command.name)
    location = os.path.join(warehouse.location, f"{name}.db")
    if command.location is not None:
        location = warehouse.given_location(command.location, warehouse.location)
    owner = LOGGED_IN_USER.get() or getpass.getuser()
    warehouse.create_database(
        Database(name, location, command.comment, command.properties, owner), command.if_not_exists
    )


@runs
def alter_database(context: Context, command: tc.AlterDatabase) -> None:
    warehouse = context.warehouse
    with warehouse.store.locked():
        database = warehouse.database(database_named(command.name))
        if command.location is not None:
            database = replace(database, location=warehouse.given_location(command.location, warehouse.location))
        if command.comment is not None:
            database = replace(database, comment=command.comment)
        warehouse.store.put_database(replace(database, properties=changed(database.properties, command.properties)))


@runs
def drop_database(context: Context, command: tc.DropDatabase) -> None:
    name, store = database_named(command.name), context.warehouse.store
    if command.if_exists and store.database(name) is None:
        return
    tables = store.tables(context.database(command.name))
    context.warehouse.drop_database(name, command.cascade, context.settings)
    for table in tables:
        context.cache.uncache_table(Name(name, table))


@runs
def use_database(context: Context, command: c.UseDatabase) -> None:
    if (name := database_named(command.name)) == GLOBAL_TEMP:
        raise error("RESERVED_DATABASE_NAME", name=name)
    context.catalog.database = DEFAULT if name == CATALOG else context.database(command.name)


@runs
def set_catalog(context: Context, command: c.SetCatalog) -> None:
    if command.name.lower() != CATALOG:
        raise error("CATALOG_NOT_FOUND", name=command.name)


@runs
def show_catalogs(context: Context, command: c.ShowCatalogs) -> Values:
    return result(zip(matching([CATALOG], command.pattern)), catalog=STRING)


@runs
def show_current_database(context: Context, command: c.ShowCurrentDatabase) -> Values:
    return result([(CATALOG, context.catalog.database)], catalog=STRING, namespace=STRING)


@runs
def show_databases(context: Context, command: c.ShowDatabases) -> Values:
    is_in_database = command.inside and database_named(command.inside) != CATALOG and context.database(command.inside)
    names = [] if is_in_database else context.warehouse.store.databases()
    return result(zip(matching(names, command.pattern)), namespace=STRING)


@runs
def describe_database(context: Context, command: tc.DescribeDatabase) -> Values:
    database = context.warehouse.database(database_named(command.name))
    rows = [
        ("Catalog Name", CATALOG),
        ("Namespace Name", database.name),
        ("Comment", database.comment),
        ("Location", with_scheme(database.location)),
        *[("Collation", value) for key, value in database.properties.items() if key == DEFAULT_PROPERTY],
        *[("Owner", database.owner)] * bool(database.owner),
    ]
    if command.extended:
        properties = shown(other_properties(database.properties), context)
        pairs = ", ".join(f"({key},{value})" for key, value in sorted(properties.items()))
        rows.append(("Properties", pairs and f"({pairs})"))
    return result(rows, info_name=STRING, info_value=STRING)
