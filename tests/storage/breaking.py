"""Writes that break off at a chosen step, on any store. As a script, it makes one write or many."""

import contextlib
import itertools
import os
import signal
import sys
from unittest import mock

from sparksql.storage import files, local, paths, snapshot, writers
from sparksql.storage.commit import Placement, Staging, is_taken, stage_file

OLD = {"a=1/b=1/old", "a=2/b=1/old", "a=2/b=2/old"}
NEW = {"a=2/b=1/new", "a=3/b=1/new"}
# Each has the placement, the folders that it is told to replace, and the files before, written and after.
MODES = {
    "create": (Placement.CREATE, [], set(), NEW, NEW),
    "append": (Placement.ADD, [], OLD, NEW, OLD | NEW),
    "append one": (Placement.ADD, [], OLD, {"a=2/b=1/new"}, OLD | {"a=2/b=1/new"}),
    "overwrite": (Placement.REPLACE, [], OLD, NEW, NEW),
    "dynamic": (Placement.REPLACE_FOLDERS, [], OLD, NEW, OLD - {"a=2/b=1/old"} | NEW),
    "static": (Placement.REPLACE_FOLDERS, ["a=2".__eq__], OLD, {"a=2/b=3/new"}, {"a=1/b=1/old", "a=2/b=3/new"}),
    "truncate one": (Placement.REPLACE_FOLDERS, ["a=2".__eq__], OLD, set(), {"a=1/b=1/old"}),
    "truncate some": (Placement.REPLACE_FOLDERS, [bool, "b=1".__eq__], OLD, set(), {"a=2/b=2/old"}),
}
_CHANGES = ("write_whole", "create_folder", "move", "remove_file", "remove_folder", "remove_if_empty")
_STEPS = [(local, "exchange"), (os, "link"), *((files, name) for name in _CHANGES)]


class Killed(BaseException):
    pass


def write(target, placement, names, levels=()):
    with Staging(str(target), placement) as staging:
        staged = [stage_file(staging.folder, name) for name in sorted(names)]
        for file in (*staged, stage_file(staging.folder, "a=9/b=9/of a task that was tried again")):
            files.create_file(file.path).close()
        staging.commit(staged, levels)


def seen(target):
    """The data files that our readers find."""

    def look(view):
        found, pending = set(), view.expand(target)
        while pending:
            entry = pending.pop()
            if entry.is_folder:
                pending += [each for each in view.list_folder(entry.path) if not paths.is_hidden(each.name)]
            else:
                found.add(entry.path[len(target) + 1 :])
        return found

    return snapshot.whole(look)


def stored(target):
    """All files, as any other program finds them."""
    entries = files.list_folder(target, recursive=True) if files.entry_at(target) else []
    return {entry.path[len(target) + 1 :] for entry in entries if not entry.is_folder} - {"_SUCCESS"}


@contextlib.contextmanager
def at_each_step(before):
    def wrapped(real):
        return lambda *arguments, **options: before(lambda: real(*arguments, **options))

    with contextlib.ExitStack() as patches:
        for module, name in _STEPS:
            patches.enter_context(mock.patch.object(module, name, wrapped(getattr(module, name))))
        yield


def killed_at(step):
    """Nothing changes from that step on, not even in handlers."""
    steps = itertools.count()

    def before(go):
        if next(steps) >= step:
            raise Killed
        return go()

    return at_each_step(before)


def check_kills(folder, mode, is_whole_for_all=False, stride=1):
    placement, levels, before, written, after = MODES[mode]
    outcomes = []
    for step in itertools.count(0, stride):
        target = f"{folder}/{step}/t"
        files.create_folder(f"{folder}/{step}")
        for name in before:
            if files.has_folders(target):
                files.create_folder(f"{target}/{os.path.dirname(name)}")
            files.write_whole(f"{target}/{name}", b"")
        try:
            with killed_at(step):
                write(target, placement, written, levels)
        except Killed:
            outcomes.append(seen(target))
        else:
            assert stored(target) == after
            break
        assert outcomes[-1] in (before, after)
        assert not is_whole_for_all or stored(target) == outcomes[-1]
        assert is_taken(target) == bool(outcomes[-1])
        with earlier_writers_dead():
            write(target, Placement.ADD, {"a=4/b=1/next"})
        assert stored(target) == outcomes[-1] | {"a=4/b=1/next"}
        assert [entry.name for entry in files.list_folder(f"{folder}/{step}")] == ["t"]
    assert outcomes == sorted(outcomes, key=lambda files: files == after)
    assert outcomes[0] == before
    assert outcomes[-1] == after or stride > 1


@contextlib.contextmanager
def earlier_writers_dead():
    made, real = [], writers.new_id
    with mock.patch.multiple(
        writers, new_id=lambda: made.append(real()) or made[-1], is_dead=lambda write_id: write_id not in made
    ):
        yield


def main(target, task, argument, can_swap="swap"):
    local.flush = lambda path: None
    if can_swap != "swap":
        local.exchange = lambda one, other: False
    if task == "append":
        for number in range(5):
            write(target, Placement.ADD, {f"a={a}/{argument}-{number}" for a in (1, 2)})
        return
    placement, levels, _, written, _ = MODES[task]
    name = argument.split()[0]
    real, calls = getattr(files, name), itertools.count(int(argument.split()[1]), -1)
    setattr(files, name, lambda *given: real(*given) if next(calls) else os.kill(os.getpid(), signal.SIGKILL))
    write(target, placement, written, levels)


if __name__ == "__main__":
    main(*sys.argv[1:])
