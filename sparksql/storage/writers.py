"""Names for writes, from which another process can tell that a write has died."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
import re
import time
import uuid

_ID = re.compile(r"([0-9a-f]{12})-(\d{1,9})-(\d+)-[0-9a-f]{12}")
_LONGEST_WRITE_SECONDS = 7 * 24 * 3600


@functools.cache
def _machine() -> str:
    """Equal only among processes that see the same process ids."""
    facts = [os.uname().nodename]
    with contextlib.suppress(OSError), open("/proc/sys/kernel/random/boot_id") as boot:
        facts += [boot.read(), os.readlink("/proc/self/ns/pid")]
    if len(facts) == 1:
        facts.append(str(uuid.getnode()))
    return hashlib.sha256(" ".join(facts).encode()).hexdigest()[:12]


def new_id() -> str:
    return f"{_machine()}-{os.getpid()}-{int(time.time())}-{uuid.uuid4().hex[:12]}"


def has_left(name: str, prefix: str) -> bool:
    """Whether a name is the prefix and the id of a dead write."""
    return name.startswith(prefix) and is_dead(name.removeprefix(prefix))


def is_dead(write_id: str) -> bool:
    """Its process has ended, if it ran on this machine. Otherwise, it began a week ago."""
    match = _ID.fullmatch(write_id)
    if not match:
        return False
    if match[1] != _machine():
        return time.time() - int(match[3]) > _LONGEST_WRITE_SECONDS
    try:
        os.kill(int(match[2]), 0)  # sends nothing
    except OSError as failure:
        return isinstance(failure, ProcessLookupError)
    return False
