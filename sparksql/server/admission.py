"""Who gets in, and what they may reach."""

from __future__ import annotations

import ipaddress
import logging
import os
import socket
import ssl
from collections.abc import Sequence
from typing import NamedTuple

from sparksql.errors import PySparkException, error
from sparksql.server import passwords, peers
from sparksql.storage import access
from sparksql.storage.files import reason
from sparksql.storage.paths import is_remote, is_within

_LOG = logging.getLogger("sparksql.server")


class Login(NamedTuple):
    user: str
    password: bytes


class Admission:
    """Without a password file, only the user who runs the server gets in. With one, only its users do.

    Not even the server's own user is spared a password then, since a tunnel or proxy of theirs brings in anybody.
    """

    def __init__(
        self,
        password_file: str | None = None,
        allowed_paths: Sequence[str] = (),
        certificate: str | None = None,
        key: str | None = None,
    ) -> None:
        self._password_file = password_file and os.path.realpath(password_file)
        is_restricted = password_file is not None or bool(allowed_paths)
        self.folders = access.real_folders(allowed_paths) if is_restricted else None
        for given, folder in zip(allowed_paths, self.folders or ()):
            if not given or not (is_remote(folder) or os.path.exists(folder)):
                raise error("CANNOT_START_SERVER", problem=f"--allow-path names '{given}', which does not exist")
            for secret in filter(None, (password_file, key or certificate)):
                if is_within(os.path.realpath(secret), folder):
                    raise error("CANNOT_START_SERVER", problem=f"{secret} lies in {given}, which clients may reach")
        if password_file is not None:
            passwords.read_users(password_file)
        elif not peers.can_identify_peers():
            problem = "this system does not tell which user a connection comes from. Give --password-file"
            raise error("CANNOT_START_SERVER", problem=problem)
        if key is not None and certificate is None:
            raise error("CANNOT_START_SERVER", problem="--tls-key needs --tls-cert")
        self.tls = None if certificate is None else _tls_context(certificate, key)

    def check_address(self, host: str) -> None:
        if not ipaddress.ip_address(host).is_loopback and not (self._password_file and self.tls):
            problem = f"other machines can reach {host}, so it needs --password-file and --tls-cert"
            raise error("CANNOT_START_SERVER", problem=problem)

    def check(self, connection: socket.socket, login: Login | None) -> str | None:
        """The user's name, if a password proved it. `login` is None for a client that does without SASL."""
        if self._password_file is None:
            if peers.peer_uid(connection) != os.geteuid():
                raise error("LOGIN_FAILED", reason="it serves only the operating-system user who started it")
            return None
        if login is None:
            raise error("LOGIN_FAILED", reason="it needs a user and a password, by SASL PLAIN")
        if not self._is_right(self._password_file, login):
            raise error("LOGIN_FAILED", reason="the user or the password is wrong")
        return login.user

    @staticmethod
    def _is_right(path: str, login: Login) -> bool:
        try:
            return passwords.is_right(path, *login)
        except PySparkException as failure:
            _LOG.error("%s", failure)
            raise error("LOGIN_FAILED", reason="it cannot read its password file") from None


def _tls_context(certificate: str, key: str | None) -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(certificate, key)
    except OSError as failure:
        cause = (
            "they are not a certificate and its key, as PEM" if isinstance(failure, ssl.SSLError) else reason(failure)
        )
        raise error("CANNOT_START_SERVER", problem=f"cannot use {certificate} and its key: {cause}") from None
    return context
