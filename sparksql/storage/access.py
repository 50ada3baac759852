"""Confinement: work done for a restricted user reaches only some folders.

It is a context variable and not a setting, so no statement can change it. A job hands it on to its tasks.
"""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Iterator
from contextvars import ContextVar

from sparksql.errors import error
from sparksql.storage.paths import is_remote, is_within, real, resolve

_FOLDERS: ContextVar[tuple[str, ...] | None] = ContextVar("allowed folders", default=None)


def real_folders(paths: Iterable[str]) -> tuple[str, ...]:
    """What `confined_to` takes. Links are followed once, here, so that changing one later opens nothing new."""
    return tuple(real(resolve(path) if "://" in path else path) for path in map(os.fspath, paths))


@contextlib.contextmanager
def confined_to(folders: tuple[str, ...] | None) -> Iterator[None]:
    """None adds no limit."""
    token = _FOLDERS.set(_FOLDERS.get() if folders is None else tuple(filter(allows, folders)))
    try:
        yield
    finally:
        _FOLDERS.reset(token)


def admit(folder: str) -> None:
    """Allows the folder of a managed table too, until the enclosing `confined_to` ends."""
    if (folders := _FOLDERS.get()) is not None:
        _FOLDERS.set((*folders, *real_folders([folder])))


def allowed_folders() -> tuple[str, ...] | None:
    return _FOLDERS.get()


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
    place = real(path) if follow or name in ("", ".") or is_remote(path) else os.path.join(real(parent), name)
    return any(is_within(place, folder) for folder in folders)


def checked(path: str, follow: bool = True) -> str:
    """The path, if it is allowed. The error is the same whether or not anything is there."""
    if not allows(path, follow):
        raise error("PATH_NOT_ALLOWED", path=path)
    return path


def check_opened(descriptor: int, path: str) -> None:
    """Catches a link that was changed between the check and the opening, where the system tells what is open."""
    if is_confined() and os.path.islink(link := f"/proc/self/fd/{descriptor}") and not allows(link):
        raise error("PATH_NOT_ALLOWED", path=path)
