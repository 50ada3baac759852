"""Settings of the web UI, and what counts as a secret wherever settings or statements are shown or kept."""

from __future__ import annotations

import re

from sparksql.errors.origin import SECRET_NAME
from sparksql.settings.base import BOOLEAN, COUNT, Kind, Setting, Settings

HIDDEN = "*********(redacted)"


def _port(text: str) -> int:
    if not 0 <= int(text) <= 65535:
        raise ValueError(text)
    return int(text)


def _pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error:
        raise ValueError(text) from None


ENABLED = Setting("spark.ui.enabled", BOOLEAN, "false", "Starts the web UI. The shells and the server turn it on.")
PORT = Setting(
    "spark.ui.port",
    Kind("a port number", _port),
    "4040",
    "The web UI's port on 127.0.0.1. If it is taken, a free one is used. 0 is any free port.",
)
KILL_ENABLED = Setting("spark.ui.killEnabled", BOOLEAN, "true", "Whether the web UI may cancel jobs and queries.")
RETAINED_JOBS = Setting("spark.ui.retainedJobs", COUNT, "1000", "How many ended jobs are remembered.")
RETAINED_TASKS = Setting("spark.ui.retainedTasks", COUNT, "100000", "How many tasks the web UI remembers, in all.")
RETAINED_QUERIES = Setting(
    "spark.sql.ui.retainedExecutions", COUNT, "1000", "How many ended queries the web UI remembers."
)
REDACTION = Setting(
    "spark.redaction.regex",
    Kind("a regular expression", _pattern),
    "(?i)secret|password|token|access[.]?key",
    "A setting whose key or value matches this is a secret, as is one that looks like a key or a login.",
)
SETTINGS = (ENABLED, PORT, KILL_ENABLED, RETAINED_JOBS, RETAINED_TASKS, RETAINED_QUERIES, REDACTION)

# These are secret whatever the setting says: keys of cloud stores and ciphers, and the login in a URL.
_ALWAYS_SECRET = re.compile(rf"{SECRET_NAME}|aes_(?:en|de)crypt|[?&]sig=|://[^\s/:@]*+:[^\s/@]++@", re.IGNORECASE)
_VALUE = re.compile(r"""['"=]|://|\$\{""")


def _names_secret(text: str, settings: Settings) -> bool:
    return text != REDACTION.default and bool(settings[REDACTION].search(text) or _ALWAYS_SECRET.search(text))


def shown_value(key: str, value: str, settings: Settings) -> str:
    """A setting's value, unless it is a secret."""
    return HIDDEN if _names_secret(key, settings) or _names_secret(value, settings) else value


def holds_secret(statement: str, settings: Settings) -> bool:
    """Whether it names a secret and spells out some value. `SELECT password FROM users` does not."""
    return _VALUE.search(statement) is not None and _names_secret(statement, settings)


def cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def shown_text(text: str, settings: Settings, most: int = 20_000) -> str:
    """A statement or a message, cut to a length. One that may hold a secret stops where its first value starts."""
    if (value := _VALUE.search(text)) is not None and _names_secret(text, settings):
        text = f"{text[: value.start()].rstrip()} {HIDDEN}"
    return cut(text, most)
