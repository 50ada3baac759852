"""Confinement: work done for a restricted user reaches only some folders.

It is a context variable and not a setting, so no statement can change it. A job hands it on to its tasks.
"""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Iterator
from contextvars import ContextVar

from sparksql.errors import error
from sparksql.storage.paths import is_within

_FOLDERS: ContextVar[tuple[str, ...] | None] = ContextVar("allowed folders", default=None)


def real_folders(paths: Iterable[str]) -> tuple[str, ...]:
    """What `confined_to` takes. Links are followed once, here, so that changing one later opens nothing new."""
    return tuple(map(os.path.realpath, paths))


@contextlib.contextmanager
def confined_to(folders: tuple[str, ...] | None) -> Iterator[None]:
    """None adds no limit."""
    token = _FOLDERS.set(_FOLDERS.get() if folders is None else tuple(filter(allows, folders)))
    try:
        yield
    finally:
        _FOLDERS.reset(token)


def is_confined() -> bool:
    return _FOLDERS.get() is not None


def allows(path: str, follow: bool = True) -> bool:
    """Without `follow`, a link at the end of the path stands for itself, as it does in a move."""
    folders = _FOLDERS.get()
    if folders is None:
        return True
    # A way out and back in would tell whether the folders outside exist.
    if ".." in path.split("/"):
        return False
    parent, name = os.path.split(path)
    real = os.path.realpath(path) if follow or name in ("", ".") else os.path.join(os.path.realpath(parent), name)
    return any(is_within(real, folder) for folder in folders)


def checked(path: str, follow: bool = True) -> str:
    """The path, if it is allowed. The error is the same whether or not anything is there."""
    if not allows(path, follow):
        raise error("PATH_NOT_ALLOWED", path=path)
    return path


def check_opened(descriptor: int, path: str) -> None:
    """Catches a link that was changed between the check and the opening, where the system tells what is open."""
    if is_confined() and os.path.islink(link := f"/proc/self/fd/{descriptor}") and not allows(link):
        raise error("PATH_NOT_ALLOWED", path=path)
