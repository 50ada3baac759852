"""Settings, declared by area. Those that Spark has keep their `spark.*` names; ours start with `sparksql.`."""

from sparksql.settings import (
    binary_formats,
    catalog,
    cluster,
    core,
    documents,
    execution,
    files,
    frames,
    language,
    server,
    streaming,
    text_files,
    ui,
    user_functions,
)
from sparksql.settings.base import DECLARED, Setting, Settings

__all__ = [
    "DECLARED",
    "Setting",
    "Settings",
    "binary_formats",
    "catalog",
    "cluster",
    "core",
    "documents",
    "execution",
    "files",
    "frames",
    "language",
    "server",
    "streaming",
    "text_files",
    "ui",
    "user_functions",
]
