"""Settings, declared by area. Those that Spark has keep their `spark.*` names; ours start with `sparksql.`."""

from sparksql.settings import catalog, core, execution, files, frames, language, server, ui, user_functions
from sparksql.settings.base import DECLARED, Setting, Settings

__all__ = [
    "DECLARED",
    "Setting",
    "Settings",
    "catalog",
    "core",
    "execution",
    "files",
    "frames",
    "language",
    "server",
    "ui",
    "user_functions",
]
