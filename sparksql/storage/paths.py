"""From a user's text to the absolute paths that the rest of the engine handles.

A local path starts with a slash. A remote one is a URI, such as `s3a://bucket/folder`, with nothing escaped.
"""

from __future__ import annotations

import os
import re

from sparksql.errors import error, unsupported

RESERVED_PREFIX = ".sparksql-"  # of all that a write keeps beside the data
STAGING_PREFIX = RESERVED_PREFIX + "staging-"
STORE_KINDS = {"s3": "s3", "s3a": "s3", "s3n": "s3", "gs": "gs", "abfs": "abfs", "abfss": "abfs", "hdfs": "hdfs"}

_URI = re.compile(r"([a-zA-Z][a-zA-Z0-9+.-]*):(?://([^/]*)|(?=/))(.*)", re.DOTALL)
# A secret key may hold slashes.
_HOLDS_KEY = re.compile(r"://(?:[^/:@\[]*:(?!\d+/)[^@]*@|.*[?&](?:sig|X-Amz-Signature)=)", re.DOTALL)
_AUTHORITY = re.compile(r"(?:[\w$-]+@)?\w[\w.-]*(?::\d+)?|\[[\da-fA-F:]+\](?::\d+)?", re.ASCII)


def refuse_keys(text: str) -> None:
    """Paths are shown in plans and errors."""
    if _HOLDS_KEY.search(text):
        raise error("INVALID_PATH", path="given", problem="it holds a key, which belongs in the store's settings")


def without_scheme(text: str) -> str:
    """The local path in a path or a `file:` URI, or a remote URI. As in Hadoop, `%` and `~` stand for themselves."""
    refuse_keys(text)
    if not text or "\0" in text:
        raise error("INVALID_PATH", path=repr(text), problem="it holds a NUL" if text else "it is empty")
    uri = _URI.fullmatch(text)
    if uri is None:
        return text
    scheme, host, path = uri[1].lower(), uri[2], uri[3]
    if scheme in STORE_KINDS:
        return _remote_root(scheme, host, text) + path
    if scheme != "file":
        raise unsupported(f"the file system '{scheme}'; use a local path, or one of file, {', '.join(STORE_KINDS)}")
    if host not in (None, "", "localhost") or not path:
        raise error("INVALID_PATH", path=repr(text), problem="a file: URI has the form file:///folder/name")
    return path


def _remote_root(scheme: str, host: str | None, text: str) -> str:
    from sparksql.storage.configuration import default_file_system

    if not host and (default := _URI.fullmatch(default_file_system())) and default[1] == scheme:
        host = default[2]
    if not host or not _AUTHORITY.fullmatch(host) or ("@" in host) != (STORE_KINDS[scheme] == "abfs"):
        form = {"hdfs": "host:port", "abfs": "container@account.dfs.core.windows.net"}.get(
            STORE_KINDS[scheme], "bucket"
        )
        raise error("INVALID_PATH", path=repr(text), problem=f"it must start as {scheme}://{form}/")
    return f"{scheme}://{host}"


def is_remote(path: str) -> bool:
    return not path.startswith("/") and path.partition("://")[0] in STORE_KINDS and "://" in path


def split_root(path: str) -> tuple[str, str]:
    """The scheme and host, which a local path lacks, and the rest."""
    if not is_remote(path):
        return "", path
    scheme, _, rest = path.partition("://")
    host, slash, rest = rest.partition("/")
    return f"{scheme}://{host}", slash + rest


def resolve(text: str) -> str:
    root, path = split_root(without_scheme(text))
    path = "/" + os.path.abspath(path or "/").lstrip("/")
    return root + path.rstrip("/") if root else path


def parent(path: str) -> str:
    """That of a root is the root."""
    root, rest = split_root(path)
    return root + os.path.dirname(rest).rstrip("/") if root else os.path.dirname(path)


def real(path: str) -> str:
    """The one name of a place that links or other schemes reach too. It is for comparing."""
    if not is_remote(path):
        return os.path.realpath(path)
    scheme, _, rest = path.partition("://")
    return f"{STORE_KINDS[scheme]}://{rest}"


def with_scheme(path: str) -> str:
    """As Hadoop prints a path."""
    return path if is_remote(path) else f"file:{path}"


def is_hidden(name: str) -> bool:
    """Whether readers pass over a file or folder. A partition column's name may start with an underscore."""
    return name.startswith(".") or (name.startswith("_") and "=" not in name) or name.endswith("._COPYING_")


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def overlap(one: str, other: str) -> bool:
    """Whether a change to one path can change what the other holds, under whatever links they are reached."""
    pairs = [(one, other), (real(one), real(other))]
    return any(is_within(left, right) or is_within(right, left) for left, right in pairs)
