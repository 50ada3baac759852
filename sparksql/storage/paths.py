"""From a user's text to the absolute paths that the rest of the engine handles."""

from __future__ import annotations

import os
import re

from sparksql.errors import error, unsupported

STAGING_PREFIX = ".sparksql-staging-"

_URI = re.compile(r"([a-zA-Z][a-zA-Z0-9+.-]*):(?://([^/]*)|(?=/))(.*)", re.DOTALL)


def without_scheme(text: str) -> str:
    """The local path in a path or a `file:` URI. As in Hadoop, `%` and `~` stand for themselves."""
    if not text or "\0" in text:
        raise error("INVALID_PATH", path=repr(text), problem="it holds a NUL" if text else "it is empty")
    uri = _URI.fullmatch(text)
    if uri is None:
        return text
    scheme, host, path = uri.groups()
    if scheme.lower() != "file":
        raise unsupported(f"the file system '{scheme}'; use a local path or a file: URI")
    if host not in (None, "", "localhost") or not path:
        raise error("INVALID_PATH", path=repr(text), problem="a file: URI has the form file:///folder/name")
    return path


def resolve(text: str) -> str:
    return "/" + os.path.abspath(without_scheme(text)).lstrip("/")


def is_hidden(name: str) -> bool:
    """Whether readers pass over a file or folder. A partition column's name may start with an underscore."""
    return name.startswith(".") or (name.startswith("_") and "=" not in name) or name.endswith("._COPYING_")


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def overlap(one: str, other: str) -> bool:
    """Whether a change to one path can change what the other holds, under whatever links they are reached."""
    pairs = [(one, other), (os.path.realpath(one), os.path.realpath(other))]
    return any(is_within(left, right) or is_within(right, left) for left, right in pairs)
