"""What only a local Linux file system offers: atomic swaps, and memory maps that cannot be cut from under us."""

from __future__ import annotations

import contextlib
import ctypes
import errno
import fcntl
import functools
import mmap
import os
import signal
import sys
from collections.abc import Iterator

_AT_CURRENT_FOLDER, _RENAME_EXCHANGE = -100, 2
_STATFS_WORDS = 32
_SYNC_FILE_RANGE_WRITE = 2
# ext4, XFS, Btrfs, tmpfs and overlayfs. On a network or FUSE file system a lease does not bind the other side.
_LEASE_BINDS = (0xEF53, 0x58465342, 0x9123683E, 0x01021994, 0x794C7630)


@functools.cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)


def exchange(one: str, other: str) -> bool:
    """Swaps two paths in one step. False means that this system cannot, and nothing has changed."""
    if not hasattr(_libc(), "renameat2"):
        return False
    here = _AT_CURRENT_FOLDER
    if _libc().renameat2(here, os.fsencode(one), here, os.fsencode(other), _RENAME_EXCHANGE) == 0:
        return True
    code = ctypes.get_errno()
    if code in (errno.EINVAL, errno.ENOSYS, errno.EOPNOTSUPP):
        return False
    raise OSError(code, os.strerror(code), other)


def flush(path: str) -> None:
    """Waits until a file is on disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def start_flush(path: str) -> None:
    """Has the disk begin on what is written so far, where the system can, so that `flush` has less to wait for."""
    if hasattr(_libc(), "sync_file_range"):
        with contextlib.suppress(OSError), open(path, "rb", buffering=0) as file:  # `flush` reports a failure
            whole_file = ctypes.c_int64(0), ctypes.c_int64(0)
            _libc().sync_file_range(file.fileno(), *whole_file, _SYNC_FILE_RANGE_WRITE)


def memory_map(descriptor: int) -> mmap.mmap:
    """Touching a page past the end of a file that was cut kills the process, so read it only under a `lease`."""
    return mmap.mmap(descriptor, 0, access=mmap.ACCESS_READ)


def can_lease(descriptor: int) -> bool:
    """Linux grants a lease to the file's owner, while nobody has it open for writing."""
    if sys.platform != "linux":
        return False
    status = (ctypes.c_ulong * _STATFS_WORDS)()
    if _libc().fstatfs(descriptor, status) != 0 or status[0] not in _LEASE_BINDS:
        return False
    try:
        with lease(descriptor):
            return True
    except OSError:
        return False


def is_being_written(path: str) -> bool:
    """Whether a process has it open for writing. False wherever the system grants no lease."""
    if sys.platform != "linux":
        return False
    try:
        with open(path, "rb") as file, lease(file.fileno()):
            return False
    except OSError as failure:
        return failure.errno is None


@contextlib.contextmanager
def lease(descriptor: int) -> Iterator[None]:
    """Makes whoever would cut the file, or open it for writing, wait until the end of the block."""
    # The system announces a waiting writer with SIGIO, which would end the process. SIGURG is ignored.
    fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
    try:
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except BlockingIOError:
        raise OSError("it was opened for writing while it was being read") from None
    try:
        yield
    finally:
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
