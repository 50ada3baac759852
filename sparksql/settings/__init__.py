"""Settings, declared by area. Those that Spark has keep their `spark.*` names; ours start with `sparksql.`."""

from sparksql.settings import core, execution, files, language, server, ui
from sparksql.settings.base import DECLARED, Setting, Settings

__all__ = ["DECLARED", "Setting", "Settings", "core", "execution", "files", "language", "server", "ui"]
