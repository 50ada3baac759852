"""The facts about a table or a view that SHOW and DESCRIBE give, with secrets hidden."""

from __future__ import annotations

import time
from collections.abc import Mapping
from typing import Any

from sparksql.catalog.collations import other_properties
from sparksql.catalog.names import CATALOG, Name
from sparksql.catalog.partitions import location_of, values_of
from sparksql.catalog.records import COMMENT, DEFAULT_TEXT, Partition, StoredView, Table
from sparksql.catalog.views import TemporaryView
from sparksql.catalyst import types as t
from sparksql.catalyst.collations.tags import DEFAULT_PROPERTY
from sparksql.settings.ui import HIDDEN, shown_value
from sparksql.sql.commands.base import Context
from sparksql.sql.commands.views import evolved
from sparksql.storage.paths import with_scheme
from sparksql.version import __version__


def shown(texts: Mapping[str, str], context: Context) -> dict[str, str]:
    """As in Spark, a URL counts as a secret, since a password in it may have any form."""
    return {k: HIDDEN if k.lower() == "url" else shown_value(k, text, context.settings) for k, text in texts.items()}


def shown_time(seconds: float) -> str:
    return time.strftime("%a %b %d %H:%M:%S %Z %Y", time.localtime(seconds))


def described(context: Context, parts: tuple[str, ...]) -> tuple[Name, TemporaryView | Table | StoredView]:
    name, found = context.find(parts)
    context.catalog.check_visible(name)
    if isinstance(found, Table):
        return name, context.warehouse.as_logged(found, context.settings)
    return name, evolved(context, found) if isinstance(found, StoredView) else found


def details_of(context: Context, name: Name, found: TemporaryView | Table | StoredView) -> dict[str, Any]:
    """By title, in Spark's order. A value is text, a number, a tuple of columns or a mapping."""
    if not isinstance(found, Table | StoredView):
        return (
            {"Database": name.database, "Table": name.name, "Type": "VIEW"}
            if name.database
            else {"Table": name.name, "Type": "VIEW"}
        )
    details: dict[str, Any] = {"Catalog": CATALOG, "Database": name.database, "Table": name.name}
    details |= {
        "Created Time": shown_time(found.created),
        "Last Access": "UNKNOWN",
        "Created By": f"sparksql {__version__}",
    }
    properties = dict(sorted(shown(other_properties(found.properties), context).items()))
    if isinstance(found, StoredView):
        details |= {
            "Type": "VIEW",
            "Comment": found.comment,
            "Collation": found.properties.get(DEFAULT_PROPERTY),
            "View Text": found.text,
            "View Original Text": found.text,
            "View Schema Mode": found.mode,
            "View Catalog and Namespace": f"{CATALOG}.{found.database}",
            "View Query Output Columns": found.query_columns,
            "Table Properties": properties,
        }
    else:
        details |= {"Type": "MANAGED" if found.is_managed else "EXTERNAL", "Provider": found.format}
        details |= zip(("Num Buckets", "Bucket Columns", "Sort Columns"), found.buckets or ())
        sizes = [f"{found.statistics[unit]} {unit}" for unit in ("bytes", "rows") if unit in found.statistics]
        details |= {"Comment": found.comment, "Collation": found.properties.get(DEFAULT_PROPERTY)}
        details |= {"Table Properties": properties, "Statistics": ", ".join(sizes)}
        details |= storage_details(context, found, found.location)
        details["Partition Provider"] = "Catalog" if found.partition_by else None
    return {title: value for title, value in details.items() if value}


def storage_details(context: Context, table: Table, location: str) -> dict[str, Any]:
    details: dict[str, Any] = {"Location": with_scheme(location)}
    details |= zip(("Stored As", "InputFormat", "OutputFormat", "Serde Library"), table.hive or ())
    details["Storage Properties"] = shown(table.options, context)
    return {title: value for title, value in details.items() if value}


def partition_details(context: Context, table: Table, partition: Partition) -> dict[str, Any]:
    values = values_of(table, partition.folder)
    return {"Partition Values": values, **storage_details(context, table, location_of(table, partition))}


def as_text(value: Any) -> str:
    if isinstance(value, Mapping):
        return f"[{', '.join(f'{key}={text}' for key, text in value.items())}]"
    return f"[{', '.join(f'`{column}`' for column in value)}]" if isinstance(value, tuple) else str(value)


def type_as_json(data_type: t.DataType) -> dict[str, Any]:
    match data_type:
        case t.ArrayType():
            element = type_as_json(data_type.elementType)
            return {"name": "array", "element_type": element, "element_nullable": data_type.containsNull}
        case t.MapType():
            parts = {"key_type": type_as_json(data_type.keyType), "value_type": type_as_json(data_type.valueType)}
            return {"name": "map", **parts, "value_nullable": data_type.valueContainsNull}
        case t.StructType():
            return {"name": "struct", "fields": [field_as_json(field) for field in data_type]}
        case t.DecimalType():
            return {"name": "decimal", "precision": data_type.precision, "scale": data_type.scale}
        case t.AnsiIntervalType():
            first, last = data_type.units[data_type.startField], data_type.units[data_type.endField]
            return {"name": "interval", "start_unit": first, "end_unit": last}
        case t.TextType():
            return {"name": "string", "collation": data_type.collation}
    return {"name": "timestamp_ltz" if data_type == t.TIMESTAMP else data_type.simpleString()}


def field_as_json(field: t.StructField) -> dict[str, Any]:
    notes = {
        title: field.metadata[key]
        for title, key in (("comment", COMMENT), ("default", DEFAULT_TEXT))
        if key in field.metadata
    }
    return {"name": field.name, "type": type_as_json(field.dataType), "nullable": field.nullable, **notes}
