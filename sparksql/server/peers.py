"""Which operating-system user is at the other end of a loopback connection."""

from __future__ import annotations

import contextlib
import ipaddress
import os
import socket
import struct

_TABLES = {4: "/proc/net/tcp", 6: "/proc/net/tcp6"}
_ESTABLISHED = "01"
_READINGS = 3  # the system's table may skip a line while other connections come and go


def can_identify_peers() -> bool:
    return os.access(_TABLES[4], os.R_OK)


def _spelled(address: tuple[str, int], version: int) -> str | None:
    """As the table of that IP version writes it. Java reaches IPv4 addresses through IPv6 sockets."""
    host = ipaddress.ip_address(address[0])
    if host.version > version:
        return None
    packed = host.packed if host.version == version else bytes(10) + b"\xff\xff" + host.packed
    return "".join(f"{word:08X}" for (word,) in struct.iter_unpack("=I", packed)) + f":{address[1]:04X}"


def peer_uid(connection: socket.socket) -> int | None:
    """The owner of the socket that mirrors ours, or None if there is none on this machine."""
    ends = connection.getpeername(), connection.getsockname()
    for _ in range(_READINGS):
        for version, path in _TABLES.items():
            wanted = " {} {} ".format(*(_spelled(end, version) for end in ends))
            with contextlib.suppress(OSError), open(path, encoding="ascii") as table:
                for line in table:
                    if wanted in line:
                        _, _, _, state, _, _, _, uid, _, inode, *_ = line.split()
                        # A socket that its process has closed has no inode, and may be listed as root's.
                        if state == _ESTABLISHED and inode != "0":
                            return int(uid)
    return None
