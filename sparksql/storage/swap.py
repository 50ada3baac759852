"""Commits on a local disk, in one step that every reader sees whole.

The smallest folder that holds all changes is built anew beside the target, with hard links to the files that stay,
and the two are swapped.
"""

from __future__ import annotations

import contextlib
import os
import shutil
from collections.abc import Collection, Iterator

from sparksql.storage import access, files, local, paths, writers
from sparksql.storage.journal import JOURNAL
from sparksql.storage.paths import STAGING_PREFIX

_MOST_LINKS, _LINKS_PER_NEW_FILE = 10_000, 10


def publish(new: str, target: str, added: Collection[str], replaced: Collection[str]) -> bool:
    """Brings the `added` files from `new` into `target`, and drops what its `replaced` folders hold.

    Those are relative paths. False means that it cannot be done in one step, and that the target is unchanged.
    """
    changes = {*replaced, *(_first_change(target, name, replaced) for name in added)}
    if not changes:
        return True
    top = os.path.commonpath(list(changes))
    source, old = (os.path.join(folder, top).rstrip("/") for folder in (new, target))
    access.checked(old, follow=False)
    try:
        if not os.path.lexists(old):
            files.move(source, old)
        elif paths.is_within(source, old) or _holds_working_folder(old):
            return False
        elif top in replaced:
            return _replace(source, old)
        else:
            dropped = {os.path.join(target, name) for name in replaced}
            return _merge(source, old, dropped, _MOST_LINKS + _LINKS_PER_NEW_FILE * len(added))
    except OSError:  # such as a mount point, or a file that only its owner may link
        return False
    return True


def _first_change(target: str, name: str, replaced: Collection[str]) -> str:
    """The outermost path on the way to a new file that is replaced or new."""
    path = ""
    for part in name.split("/"):
        if path in replaced or not os.path.lexists(os.path.join(target, path).rstrip("/")):
            break
        path = os.path.join(path, part)
    return path


def _holds_working_folder(path: str) -> bool:
    with contextlib.suppress(FileNotFoundError):
        return paths.is_within(os.getcwd(), path)
    return False


def _replace(source: str, old: str) -> bool:
    if not os.path.lexists(source):
        files.create_folder(os.path.dirname(source))
        files.move(old, source)
        return True
    if os.path.isdir(old):
        if any(
            name.startswith(STAGING_PREFIX) and not writers.has_left(name, STAGING_PREFIX) for name in os.listdir(old)
        ):
            return False  # another write is under way in it
        _copy_rights(old, source)
    return local.exchange(source, old)


def _copy_rights(old: str, new: str) -> None:
    """A private folder stays private, and a shared one shared."""
    wanted, present = os.stat(old), os.stat(new)
    if (wanted.st_uid, wanted.st_gid) != (present.st_uid, present.st_gid):
        os.chown(new, wanted.st_uid, wanted.st_gid)
    shutil.copystat(old, new)
    os.utime(new)


def _kept(old: str, dropped: Collection[str]) -> Iterator[os.DirEntry[str]]:
    """A folder comes before what it holds."""
    pending = [old]
    while pending:
        with os.scandir(pending.pop()) as entries:
            for entry in entries:
                if entry.path not in dropped and not writers.has_left(entry.name, STAGING_PREFIX):
                    yield entry
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(entry.path)


def _merge(source: str, old: str, dropped: Collection[str], most_links: int) -> bool:
    if os.path.islink(old):
        return False
    kept: dict[str, bool] = {}  # whether each is a folder
    for entry in _kept(old, dropped):
        is_busy = entry.name == "_temporary" or (entry.name.startswith(paths.RESERVED_PREFIX) and entry.name != JOURNAL)
        if is_busy or len(kept) == most_links:
            return False
        kept[entry.path[len(old) :]] = entry.is_dir(follow_symlinks=False)
    os.makedirs(source, exist_ok=True)
    for name, is_folder in kept.items():
        if is_folder:
            os.makedirs(source + name, exist_ok=True)
        else:
            os.link(old + name, source + name, follow_symlinks=False)
    folders = [name for name, is_folder in kept.items() if is_folder]
    for name in ("", *folders, *(path[len(old) :] for path in dropped)):
        if os.path.isdir(source + name):
            _copy_rights(old + name, source + name)
    if not local.exchange(source, old):
        return False
    _catch_up(source, old, kept, {source + path[len(old) :] for path in dropped})
    return True


def _catch_up(former: str, present: str, linked: Collection[str], dropped: Collection[str]) -> None:
    """Another program takes no lock, so it may have added or removed a file while the links were made."""
    with contextlib.suppress(OSError):
        now = {entry.path[len(former) :] for entry in _kept(former, dropped)}
        for name in sorted(now.difference(linked)):
            with contextlib.suppress(OSError):  # it has moved with its folder
                os.rename(former + name, present + name)
        for name in set(linked) - now:
            with contextlib.suppress(OSError):
                os.unlink(present + name)
