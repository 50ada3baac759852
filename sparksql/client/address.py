"""A server's URL, in the JDBC driver's form: `jdbc:hive2://host:port/database;options?settings#variables`."""

from __future__ import annotations

import re
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from sparksql.client.errors import InterfaceError

_SCHEMES = ("hive2", "hive", "sparksql")
_DEFAULT_PORT = 10000
# Every login uses SASL, and the server takes that whatever other clients choose.
_OPTIONS = {"user": None, "password": None, "ssl": ("true", "false"), "auth": None, "transportmode": ("binary",)}


class Address(NamedTuple):
    host: str
    port: int
    user: str | None
    password: str | None
    tls: bool
    configuration: dict[str, str]  # as OpenSession takes it


def _pairs(text: str) -> dict[str, str]:
    pairs = [part.partition("=") for part in text.split(";") if part]
    return {unquote(key): unquote(value) for key, _, value in pairs}


def parse_url(url: str) -> Address:
    """Its errors never quote the URL, which may hold a password."""
    url = url.strip().removeprefix("jdbc:")
    url = re.sub(r"^([^/;]*//[^/;?#]*);", r"\1/;", url if "://" in url else f"hive2://{url}")
    try:
        parts = urlsplit(url)
        host, port = parts.hostname, parts.port
    except ValueError:
        host = None
    if not host or parts.scheme not in _SCHEMES:
        raise InterfaceError("A server's URL has the form jdbc:hive2://HOST:PORT.")
    database, _, rest = parts.path.removeprefix("/").partition(";")
    options = {key.lower(): value for key, value in _pairs(rest).items()}
    for key, value in options.items():
        choices = _OPTIONS.get(key, ())
        if choices is not None and value.lower() not in choices:
            known = "user, password, ssl=true, ssl=false and auth"
            raise InterfaceError(f"The URL has an option that this client cannot follow. It knows {known}.")
    configuration = {
        "use:database": unquote(database) or "default",
        **{f"set:hiveconf:{key}": value for key, value in _pairs(parts.query).items()},
        **{f"set:hivevar:{key}": value for key, value in _pairs(parts.fragment).items()},
    }
    user = options.get("user", parts.username and unquote(parts.username))
    password = options.get("password", parts.password and unquote(parts.password))
    tls = options.get("ssl", "").lower() == "true"
    return Address(host, _DEFAULT_PORT if port is None else port, user, password, tls, configuration)
