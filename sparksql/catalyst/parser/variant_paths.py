"""The path in `v:a.b[0]`."""

from __future__ import annotations

from sparksql.catalyst.parser.cursor import Cursor
from sparksql.catalyst.parser.lexer import NUMBER, STRING


def read_variant_path(cursor: Cursor) -> tuple[str, str | None]:
    """What follows the colon, as a path for `variant_get`, and its last key, which names the column."""
    path, key = "$", None
    while path == "$" or cursor.key in (".", "["):
        if cursor.at("[", NUMBER) and cursor.accept("["):
            path += f"[{cursor.take()}]"
            cursor.expect("]")
            continue
        if cursor.at("[", STRING) and cursor.accept("["):
            key = cursor.string()
            cursor.expect("]")
        else:
            if path != "$":
                cursor.expect(".")
            key = cursor.name()
        path += f".{key}" if key.isidentifier() else f'["{key}"]' if "'" in key else f"['{key}']"
    return path, key
