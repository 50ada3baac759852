"""The server's limits. Those in `LIMITS` are read once, when it starts."""

import math

from sparksql.settings.base import COUNT, SIZE, Kind, Setting

_UNITS = {"ms": 0.001, "s": 1, "min": 60, "m": 60, "h": 3600, "d": 86_400}
LONGEST_SECONDS = 365 * 86_400


def _seconds(text: str) -> float:
    text = text.strip().lower()
    unit = next((unit for unit in _UNITS if text.endswith(unit)), "")
    seconds = float(text.removesuffix(unit)) * _UNITS.get(unit, 1)
    if math.isnan(seconds):
        raise ValueError(text)
    return min(max(seconds, 0), LONGEST_SECONDS)


DURATION = Kind("a time such as 30s, 5m or 4h", _seconds)

QUERY_TIMEOUT = Setting(
    "spark.sql.thriftServer.queryTimeout",
    DURATION,
    "0",
    "How long a statement may run on the server; 0 is no limit. A client can shorten the server's value, not lift it.",
)
MAX_CONNECTIONS = Setting("sparksql.server.maxConnections", COUNT, "200", "The most clients connected at once.")
MAX_SESSIONS = Setting("sparksql.server.maxSessions", COUNT, "16", "The most sessions on one connection.")
MAX_OPERATIONS = Setting(
    "sparksql.server.maxOperations", COUNT, "256", "The most statements and results open on one connection."
)
MAX_RUNNING = Setting("sparksql.server.maxRunningStatements", COUNT, "256", "The most statements running at once.")
MAX_MESSAGE_SIZE = Setting(
    "sparksql.server.maxMessageSize", SIZE, "16m", "The largest request. A larger one closes its connection."
)
MAX_RESULT_SIZE = Setting(
    "sparksql.server.maxResultSize", SIZE, "32g", "The largest result of one statement, in memory and on disk."
)
IDLE_TIMEOUT = Setting(
    "sparksql.server.idleTimeout",
    DURATION,
    "4h",
    "A connection that asks nothing and runs nothing for this long is closed; 0 is no limit.",
)
LOGIN_TIMEOUT = Setting(
    "sparksql.server.loginTimeout", DURATION, "10s", "How long a new connection may take to log in; 0 is no limit."
)
DRAIN_TIMEOUT = Setting(
    "sparksql.server.drainTimeout", DURATION, "30s", "How long a stopping server waits for statements and fetches."
)

LIMITS = (
    MAX_CONNECTIONS,
    MAX_SESSIONS,
    MAX_OPERATIONS,
    MAX_RUNNING,
    MAX_MESSAGE_SIZE,
    MAX_RESULT_SIZE,
    IDLE_TIMEOUT,
    LOGIN_TIMEOUT,
    DRAIN_TIMEOUT,
)
