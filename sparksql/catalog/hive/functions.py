"""Our records of functions, to and from the metastore's. Like Spark, we keep a definition among the resources."""

from __future__ import annotations

import getpass
import json
from typing import Any

from sparksql.catalog.hive import parameters as p
from sparksql.catalog.hive.connection import structs
from sparksql.catalog.names import Name
from sparksql.catalog.records import StoredFunction
from sparksql.catalyst import types as t
from sparksql.settings import language

_OURS, _SPARKS = "sparksqlFunction.", "sqlFunction."  # in the place of a class's name
_DIGITS = 3  # that number each piece


def encoded(function: StoredFunction) -> Any:
    fields = [function.text, function.returns.jsonValue(), function.database, dict(function.settings)]
    pieces = [f"{number:0{_DIGITS}}{piece}" for number, piece in enumerate(p.pieces(json.dumps(fields)))]
    return structs.Function(
        function.name.name,
        function.name.database,
        _OURS,
        getpass.getuser(),
        structs.PrincipalType.USER,
        int(function.created),
        structs.FunctionType.JAVA,
        [structs.ResourceUri(structs.ResourceType.FILE, piece) for piece in pieces],
    )


def decoded(stored: Any) -> StoredFunction:
    name = Name(stored.dbName, stored.functionName)
    head, settings = f"CREATE FUNCTION {t.quoted(name.name)}", {language.SUBSTITUTE_VARIABLES.key: "false"}
    if stored.className not in (_OURS, _SPARKS):  # it is never taken for the name of a Python module
        text = f"{head} AS {json.dumps(stored.className)} USING JAR"
        return StoredFunction(name, text, t.StructType([]), name.database, settings, stored.createTime)
    given = json.loads("".join([piece[_DIGITS:] for piece in sorted(each.uri for each in stored.resourceUris)]))
    if stored.className == _OURS:
        return StoredFunction(name, given[0], t.StructType.fromJson(given[1]), given[2], given[3], stored.createTime)
    parts = {key.removeprefix(_SPARKS): text for key, text in given.items()}
    is_table, returns = parts["isTableFunc"] == "true", parts["returnType"]
    columns = t.DataType.fromDDL(returns if is_table else f"value {returns}")
    assert isinstance(columns, t.StructType)
    body = parts.get("expression") or parts["query"]
    text = f"{head}({parts.get('inputParam', '')}) RETURNS {'TABLE' if is_table else returns} RETURN {body}"
    settings = {k.removeprefix("sqlConfig."): v for k, v in given.items() if k.startswith("sqlConfig.")} | settings
    database = given.get("catalogAndNamespace.part.1", name.database)
    return StoredFunction(name, text, columns, database, settings, stored.createTime)
