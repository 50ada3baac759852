"""The password file: one `user:scrypt$salt$hash` on each line."""

from __future__ import annotations

import hashlib
import hmac
import os
import re
import secrets
import stat
import tempfile
import threading

from sparksql.errors import error
from sparksql.storage.files import reason

_NAME = r"[\w.@+][\w.@+-]{0,127}"
_LINE = re.compile(rf"({_NAME}):scrypt\$([0-9a-f]{{32}})\$([0-9a-f]{{64}})")
_NOBODY = ("0" * 32, "")  # a login of an unknown user takes as long as any other
_HASHING = threading.Semaphore(2)  # each takes 32 MB and a core


def _hashed(password: bytes, salt: str) -> str:
    with _HASHING:
        key = hashlib.scrypt(password, salt=bytes.fromhex(salt), n=1 << 15, r=8, p=1, maxmem=64 << 20, dklen=32)
    return key.hex()


def read_users(path: str) -> dict[str, tuple[str, str]]:
    """Each user's salt and hash."""
    try:
        with open(path, encoding="utf-8-sig") as file:
            if os.fstat(file.fileno()).st_mode & (stat.S_IWGRP | stat.S_IWOTH):
                raise error("INVALID_PASSWORD_FILE", path=path, problem="others may write it. Run chmod 600 on it")
            lines = file.read().splitlines()
    except (OSError, UnicodeDecodeError) as failure:
        raise error("INVALID_PASSWORD_FILE", path=path, problem=reason(failure)) from None
    users = {}
    for number, line in enumerate(map(str.strip, lines), 1):
        if match := _LINE.fullmatch(line):
            users[match[1]] = (match[2], match[3])
        elif line:
            problem = f"line {number} is not a user with a hashed password. Add users with `sparksql passwd`"
            raise error("INVALID_PASSWORD_FILE", path=path, problem=problem)
    return users


def is_right(path: str, user: str, password: bytes) -> bool:
    """Reads the file each time, so that a change holds for the next login."""
    salt, expected = read_users(path).get(user, _NOBODY)
    return hmac.compare_digest(_hashed(password, salt), expected)


def set_password(path: str, user: str, password: str) -> None:
    if not re.fullmatch(_NAME, user):
        problem = "a user's name has up to 128 letters, digits and characters of . @ + - _"
        raise error("INVALID_PASSWORD_FILE", path=path, problem=problem)
    if not password or "\0" in password:
        raise error("INVALID_PASSWORD_FILE", path=path, problem="a password must not be empty or hold a NUL")
    salt = secrets.token_hex(16)
    users = read_users(path) if os.path.exists(path) else {}
    _write(path, users | {user: (salt, _hashed(password.encode(errors="surrogateescape"), salt))})


def remove_user(path: str, user: str) -> None:
    users = read_users(path)
    if users.pop(user, None) is None:
        raise error("INVALID_PASSWORD_FILE", path=path, problem=f"it has no user {user}")
    _write(path, users)


def _write(path: str, users: dict[str, tuple[str, str]]) -> None:
    """A running server sees the old file or the new one, and only its owner can read either."""
    target = os.path.realpath(path)
    with tempfile.TemporaryDirectory(dir=os.path.dirname(target)) as folder:
        new = os.path.join(folder, "new")
        with open(os.open(new, os.O_WRONLY | os.O_CREAT, 0o600), "w", encoding="utf-8") as file:
            file.writelines(f"{user}:scrypt${salt}${key}\n" for user, (salt, key) in users.items())
            file.flush()
            os.fsync(file.fileno())
            if os.path.exists(target):
                os.fchown(file.fileno(), os.stat(target).st_uid, -1)
        os.replace(new, target)
